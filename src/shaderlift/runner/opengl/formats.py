"""OpenGL's names for texel and vertex formats."""

from __future__ import annotations

from typing import NamedTuple

from shaderlift.runner.errors import UnsupportedError
from shaderlift.runner.formats import Format, parse_format
from shaderlift.runner.opengl.context import constant


class Layout(NamedTuple):
    internal: int
    channels: int
    scalar: int


_SUFFIXES = {"UNORM": "", "SNORM": "_SNORM", "UINT": "UI", "SINT": "I", "SFLOAT": "F"}
_IRREGULAR = {
    "R8G8B8A8_SRGB": "SRGB8_ALPHA8 RGBA UNSIGNED_BYTE",
    "B8G8R8A8_SRGB": "SRGB8_ALPHA8 BGRA UNSIGNED_BYTE",
    "B8G8R8A8_UNORM": "RGBA8 BGRA UNSIGNED_BYTE",
    "A2B10G10R10_UNORM_PACK32": "RGB10_A2 RGBA UNSIGNED_INT_2_10_10_10_REV",
    "A2B10G10R10_UINT_PACK32": "RGB10_A2UI RGBA_INTEGER UNSIGNED_INT_2_10_10_10_REV",
    "B10G11R11_UFLOAT_PACK32": "R11F_G11F_B10F RGB UNSIGNED_INT_10F_11F_11F_REV",
    "E5B9G9R9_UFLOAT_PACK32": "RGB9_E5 RGB UNSIGNED_INT_5_9_9_9_REV",
    "R5G6B5_UNORM_PACK16": "RGB565 RGB UNSIGNED_SHORT_5_6_5",
    "D16_UNORM": "DEPTH_COMPONENT16 DEPTH_COMPONENT UNSIGNED_SHORT",
    "D32_SFLOAT": "DEPTH_COMPONENT32F DEPTH_COMPONENT FLOAT",
    "D32_SFLOAT_S8_UINT": "DEPTH32F_STENCIL8 DEPTH_STENCIL FLOAT_32_UNSIGNED_INT_24_8_REV",
    "S8_UINT": "STENCIL_INDEX8 STENCIL_INDEX UNSIGNED_BYTE",
}


def _letters(texel: Format) -> str:
    return "".join(letter for letter, _ in texel.channels)


def scalar_type(texel: Format) -> int:
    """The type of a vertex attribute's or a texel's numbers."""
    unsigned = "" if texel.numeric in ("SNORM", "SINT", "SSCALED") else "UNSIGNED_"
    if _letters(texel) == "ABGR" and texel.channels[0][1] == 2:
        return constant(f"{unsigned}INT_2_10_10_10_REV")
    if texel.name == "B10G11R11_UFLOAT_PACK32":
        return constant("UNSIGNED_INT_10F_11F_11F_REV")
    if texel.packed or _letters(texel) not in ("R", "RG", "RGB", "RGBA", "BGRA") or texel.channels[0][1] > 32:
        raise UnsupportedError(f"{texel.name} cannot be run on OpenGL")
    bits = texel.channels[0][1]
    if texel.numeric == "SFLOAT":
        return constant("HALF_FLOAT" if bits == 16 else "FLOAT")
    return constant(unsigned + {8: "BYTE", 16: "SHORT", 32: "INT"}[bits])


def layout(name: str) -> Layout:
    if name in _IRREGULAR:
        return Layout(*map(constant, _IRREGULAR[name].split()))
    texel = parse_format(name)
    letters = _letters(texel)
    if texel.packed or texel.numeric not in _SUFFIXES or not letters.startswith("R"):
        raise UnsupportedError(f"{name} cannot be run on OpenGL")
    internal = constant(f"{letters}{texel.channels[0][1]}{_SUFFIXES[texel.numeric]}")
    channels = constant(("RED" if letters == "R" else letters) + ("_INTEGER" if texel.integer else ""))
    return Layout(internal, channels, scalar_type(texel))
