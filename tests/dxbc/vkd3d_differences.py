"""Where libvkd3d-shader 1.2 gives other results than ours, and what the Direct3D 11.3 specification says of each."""

import re

from shaderlift.frontends.dxbc.syntax import listing

# A pattern in the listing, and the reason. The first that matches is given.
REASONS = (
    (r"[-|]r\S+ \{min", "vkd3d drops the modifier of a minimum-precision operand (22.18)"),
    (r"^f32tof16", "vkd3d rounds to the nearest half, and 3.2.2 says toward zero"),
    (r"^imul [ro]|^umul [ro]", "vkd3d leaves out the high word of a product (22.12.6)"),
    (r"^resinfo\S*_rcpfloat", "vkd3d does not implement _rcpFloat (22.4.14)"),
    (r"^(ubfe|ibfe|bfi) [^,]*, r", "vkd3d lets a field run past bit 31 (22.11.2, 22.11.11)"),
    (r"^sample_c\w*_aoffimmi\w*\((?!0,0,0)", "vkd3d drops the offset of a comparing sample (22.4.19)"),
    (r"^dcl_indexrange v", "vkd3d ignores the index of a pixel shader's input (22.3.30)"),
    (r"^add \[precise", "vkd3d lets the driver cancel precise sums (22.19.2)"),
    (r"^store_structured [^,]*, [^,]*, [rc]", "an offset past its structure is undefined (22.4.13): we may drop it"),
    (r"\bx\d+\[r", "an index past an x# is undefined (7.3): we read 0"),
)


def explain(code):
    text = "\n".join(line.strip() for _, line in listing(code))
    return next((reason for pattern, reason in REASONS if re.search(pattern, text, re.MULTILINE)), "")
