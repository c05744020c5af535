"""Texel formats, named as Vulkan names them without the prefix."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache

from shaderlift.runner.errors import CaseError

_NUMERIC = "UNORM|SNORM|USCALED|SSCALED|UINT|SINT|SFLOAT|UFLOAT|SRGB"
_PLAIN = re.compile(rf"((?:[RGBADSE]\d+)+)_({_NUMERIC})(_S8_UINT)?(_PACK\d+)?")
_COMPRESSED = re.compile(rf"BC([1-7])H?(?:_RGBA?)?_({_NUMERIC})_BLOCK")


@dataclass(frozen=True)
class Format:
    name: str
    channels: tuple[tuple[str, int], ...]
    """Letters and widths: by rising address, or from the top bit down when `packed`. Empty when compressed."""
    numeric: str
    size: int
    """Bytes in a block. A stencil plane that goes with depth is not counted."""
    block: int = 1
    """Texels along each side of a block."""
    packed: bool = False
    depth: bool = False
    stencil: bool = False

    @property
    def integer(self) -> bool:
        return self.numeric in ("UINT", "SINT")


@cache
def parse_format(name: str) -> Format:
    if match := _COMPRESSED.fullmatch(name):
        return Format(name, (), match[2], 8 if match[1] in "14" else 16, block=4)
    match = _PLAIN.fullmatch(name)
    if not match or name.startswith("D24"):
        raise CaseError(f"{name!r} is not a texel format that can be run")
    channels = tuple((letter, int(bits)) for letter, bits in re.findall(r"(\D)(\d+)", match[1]))
    size = sum(bits for _, bits in channels) // 8
    return Format(name, channels, match[2], size, 1, bool(match[4]), name[0] == "D", "S8_UINT" in name)
