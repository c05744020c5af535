"""The data formats that descriptors and `tbuffer` instructions number."""

from typing import Final, final

from mypy_extensions import i64

UNORM: Final = 0
SNORM: Final = 1
USCALED: Final = 2
SSCALED: Final = 3
UINT: Final = 4
SINT: Final = 5
FLOAT: Final = 6

_KIND_NAMES: Final = ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "SFLOAT"]

# The first number, the channels' widths from bit 0 up, the first and last kind, and Vulkan's name for the layout.
_RUNS: Final[list[tuple[int, list[int], int, int, str]]] = [
    (1, [8], UNORM, SINT, "R8_*"),
    (7, [16], UNORM, FLOAT, "R16_*"),
    (14, [8, 8], UNORM, SINT, "R8G8_*"),
    (20, [32], UINT, FLOAT, "R32_*"),
    (23, [16, 16], UNORM, FLOAT, "R16G16_*"),
    (30, [11, 11, 10], UNORM, SINT, ""),
    (36, [11, 11, 10], FLOAT, FLOAT, "B10G11R11_UFLOAT_PACK32"),
    (37, [10, 11, 11], UNORM, FLOAT, ""),
    (44, [2, 10, 10, 10], UNORM, SINT, ""),
    (50, [10, 10, 10, 2], UNORM, SINT, "A2B10G10R10_*_PACK32"),
    (56, [8, 8, 8, 8], UNORM, SINT, "R8G8B8A8_*"),
    (62, [32, 32], UINT, FLOAT, "R32G32_*"),
    (65, [16, 16, 16, 16], UNORM, FLOAT, "R16G16B16A16_*"),
    (72, [32, 32, 32], UINT, FLOAT, "R32G32B32_*"),
    (75, [32, 32, 32, 32], UINT, FLOAT, "R32G32B32A32_*"),
]
BUFFER_FORMATS: Final = 78

_IMAGE_ONLY_NAMES: Final = {
    128: "R8_SRGB",
    129: "R8G8_SRGB",
    130: "R8G8B8A8_SRGB",
    132: "E5B9G9R9_UFLOAT_PACK32",
    133: "B5G6R5_UNORM_PACK16",
    134: "A1B5G5R5_UNORM_PACK16",
    136: "A4B4G4R4_UNORM_PACK16",
    140: "R32_SFLOAT",
    169: "BC1_RGBA_UNORM_BLOCK",
    170: "BC1_RGBA_SRGB_BLOCK",
    171: "BC2_UNORM_BLOCK",
    172: "BC2_SRGB_BLOCK",
    173: "BC3_UNORM_BLOCK",
    174: "BC3_SRGB_BLOCK",
    175: "BC4_UNORM_BLOCK",
    176: "BC4_SNORM_BLOCK",
    177: "BC5_UNORM_BLOCK",
    178: "BC5_SNORM_BLOCK",
    179: "BC6H_UFLOAT_BLOCK",
    180: "BC6H_SFLOAT_BLOCK",
    181: "BC7_UNORM_BLOCK",
    182: "BC7_SRGB_BLOCK",
}
# Depth and stencil pairs, subsampled colour, FMASK and video formats whose texels are unsigned integers.
_IMAGE_ONLY_UINT: Final = [142, 144, 145, 149, 153, *range(156, 169), *range(266, 285, 2), 290]
_IMAGE_ONLY_SINT: Final = 291


@final
class Format:
    """A format that buffers can have. Number 0, which is invalid, has no channels."""

    def __init__(self, widths: list[int], kind: i64, layout_name: str) -> None:
        self.widths: Final = widths
        self.kind = kind
        self.channels: i64 = len(widths)
        self.size: i64 = sum(widths) // 8
        self.layout_name = layout_name

    def integer(self) -> bool:
        return self.kind == UINT or self.kind == SINT


def _expand_runs() -> list[Format]:
    formats = [Format([], UNORM, "")]
    for _, widths, first_kind, last_kind, name in _RUNS:
        formats.extend(Format(widths, kind, name) for kind in range(first_kind, last_kind + 1))
    return formats


FORMATS: Final = _expand_runs()


def texel_type(number: i64) -> str:
    """What a shader sees of an image in this format: `float`, `uint` or `sint`."""
    if number < BUFFER_FORMATS:
        kind = FORMATS[number].kind
        return "uint" if kind == UINT else "sint" if kind == SINT else "float"
    return "uint" if number in _IMAGE_ONLY_UINT else "sint" if number == _IMAGE_ONLY_SINT else "float"


def vulkan_format(number: i64) -> str:
    """Vulkan's name for the format, without `VK_FORMAT_`, or "" when it has none with the channels in this order."""
    if number < BUFFER_FORMATS:
        return FORMATS[number].layout_name.replace("*", _KIND_NAMES[FORMATS[number].kind])
    return _IMAGE_ONLY_NAMES.get(number, "")
