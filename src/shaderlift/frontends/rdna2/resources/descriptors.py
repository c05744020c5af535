"""The fields of the three kinds of descriptor: V# (buffer), T# (image) and S# (sampler)."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources.formats import texel_type, vulkan_format

# How a buffer checks its bounds.
BOUNDS_INDEX_AND_OFFSET: Final = 0
BOUNDS_INDEX: Final = 1
BOUNDS_NOT_EMPTY: Final = 2
BOUNDS_RAW: Final = 3

SWIZZLE_ENABLE: Final = 0x80000000  # In dword 1 of a V#; the rest are in dword 3.
DST_SEL: Final = 0xFFF
BUFFER_FORMAT: Final = 0x7F000
INDEX_STRIDE: Final = 0x600000
ADD_TID_ENABLE: Final = 0x800000
BOUNDS_MODE: Final = 0x30000000
IMAGE_FORMAT: Final = 0x1FF00000  # In dword 1 of a T#.
FORCE_UNNORMALIZED: Final = 0x8000  # In dword 0 of an S#.

SELECT_ONE: Final = 1
SELECT_X: Final = 4
SAME_CHANNELS: Final = 0xFAC  # The `dst_sel` that changes nothing.
UNBOUNDED: Final = 0xFFFFFFFF

# A T#'s type less 8, which is also how an instruction numbers its `dim`.
IMAGE_TYPES: Final = ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dms", "2dmsarray"]

_SELECTORS: Final = "01??rgba"
_WRAPS: Final = ["repeat", "mirror", "clamp", "mirror_once", "clamp", "mirror_once", "border", "mirror_once"]
_COMPARES: Final = ["never", "less", "equal", "lequal", "greater", "notequal", "gequal", "always"]
_BORDERS: Final = ["transparent_black", "opaque_black", "opaque_white", "custom"]
_MIP_FILTERS: Final = ["none", "nearest", "linear", "nearest"]
_REDUCTIONS: Final = ["average", "min", "max", "average"]


def canonical(address: int) -> int:
    """A descriptor's 48-bit address as the 64-bit pointer that has it."""
    return address | 0xFFFF << 48 if address >> 47 else address


def view_can_show(view: str, image_type: str) -> bool:
    """Whether a view of this type can be made of an image of that type."""
    if view.startswith("cube"):
        return image_type == "cube"
    if image_type == "cube":
        return view == "2darray" or view == "2d"
    return view.removesuffix("array") == image_type.removesuffix("array")


@final
class BufferDescriptor:
    """A V#."""

    def __init__(self, words: list[int]) -> None:
        self.words = words
        self.address = canonical(words[0] | (words[1] & 0xFFFF) << 32)
        self.stride = words[1] >> 16 & 0x3FFF
        self.swizzled = words[1] & SWIZZLE_ENABLE != 0
        self.records = words[2]
        self.bounds = words[3] >> 28 & 3

    @property
    def format(self) -> str:
        return vulkan_format(self.words[3] >> 12 & 0x7F)

    @property
    def scalar_size(self) -> int:
        """The bytes that `s_buffer_load` can reach."""
        return min(self.records * max(self.stride, 1), UNBOUNDED)

    def vector_size(self, reach: int) -> int:
        """The bytes that vector instructions can reach, if their offsets end at `reach` within a record."""
        if self.records == 0:
            return 0
        if self.bounds == BOUNDS_RAW and not (self.swizzled and self.stride):
            return self.records
        if self.bounds == BOUNDS_NOT_EMPTY or (self.bounds == BOUNDS_INDEX and reach == UNBOUNDED):
            return UNBOUNDED
        if self.swizzled:
            group = 8 << (self.words[3] >> 21 & 3)
            return min(-(-self.records // group) * group * self.stride, UNBOUNDED)
        beyond = 0 if reach == UNBOUNDED else max(reach - self.stride, 0)
        return min(self.records * self.stride + beyond, UNBOUNDED)


@final
class ImageDescriptor:
    """A T#. `type` is "" for a null descriptor and for anything else that is not an image."""

    def __init__(self, words: list[int]) -> None:
        self.words = words
        self.address = canonical((words[0] | (words[1] & 0xFF) << 32) << 8)
        self.type = IMAGE_TYPES[words[3] >> 28 & 7] if words[3] >> 31 and self.address else ""
        self.format_number: i64 = words[1] >> 20 & 0x1FF

    @property
    def format(self) -> str:
        return vulkan_format(self.format_number)

    @property
    def texel(self) -> str:
        return texel_type(self.format_number)

    @property
    def size(self) -> tuple[int, int, int]:
        """Width, height and depth of level 0."""
        width = (self.words[1] >> 30 | (self.words[2] & 0xFFF) << 2) + 1
        return width, (self.words[2] >> 14 & 0x3FFF) + 1, (self.words[4] & 0x1FFF) + 1 if self.type == "3d" else 1

    @property
    def samples(self) -> int:
        return 1 << (self.words[3] >> 16 & 15) if "ms" in self.type else 1

    @property
    def levels(self) -> tuple[int, int]:
        """The view's first level and its number of levels."""
        if "ms" in self.type:
            return 0, 1
        first = self.words[3] >> 12 & 15
        return first, max((self.words[3] >> 16 & 15) - first + 1, 1)

    @property
    def layers(self) -> tuple[int, int]:
        """The view's first layer and its number of layers. A cube's faces are layers."""
        if self.type == "3d":
            return 0, 1
        first = self.words[4] >> 16 & 0x1FFF
        if self.type == "cube" or self.type.endswith("array"):
            return first, max((self.words[4] & 0x1FFF) - first + 1, 1)
        return first, 1

    @property
    def min_lod(self) -> float:
        return (self.words[1] >> 8 & 0xFFF) / 256

    @property
    def swizzle(self) -> str:
        """`dst_sel` as four of `rgba01`."""
        return "".join([_SELECTORS[self.words[3] >> shift & 7].replace("?", "0") for shift in (0, 3, 6, 9)])


@final
class SamplerDescriptor:
    """An S#."""

    def __init__(self, words: list[int]) -> None:
        self.words = words
        self.wrap: Final = [_WRAPS[words[0] >> shift & 7] for shift in (0, 3, 6)]
        self.anisotropy = 1 << min(words[0] >> 9 & 7, 4) if words[2] & 0xA00000 else 1
        self.compare = _COMPARES[words[0] >> 12 & 7]
        self.reduction = _REDUCTIONS[words[0] >> 29 & 3]
        self.min_lod = (words[1] & 0xFFF) / 256
        self.max_lod = (words[1] >> 12 & 0xFFF) / 256
        self.bias = ((words[2] & 0x3FFF ^ 0x2000) - 0x2000) / 256
        self.mag = "linear" if words[2] >> 20 & 1 else "nearest"
        self.min = "linear" if words[2] >> 22 & 1 else "nearest"
        self.mip = _MIP_FILTERS[words[2] >> 26 & 3]
        self.border = _BORDERS[words[3] >> 30]
        self.border_index = words[3] & 0xFFF
