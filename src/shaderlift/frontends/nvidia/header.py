"""The shader program header (SPH) that precedes a graphics shader. NVIDIA publishes its layout in open-gpu-doc."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia import addresses

MAXWELL_SIZE: Final = 0x50
AMPERE_SIZE: Final = 0x80

# How a fragment input is interpolated.
UNUSED: Final = 0
CONSTANT: Final = 1
PERSPECTIVE: Final = 2
SCREEN_LINEAR: Final = 3

POINT_LIST: Final = 1
LINE_STRIP: Final = 6
TRIANGLE_STRIP: Final = 7

# Shader type 0 is the first half of a vertex shader that culls before it fetches.
_STAGES: Final = ("vs", "vs", "hs", "ds", "gs", "ps")
_PIXEL: Final = 5
_NVN_PROGRAM_MAGIC: Final = 0x12345678

# Where the maps start, in bits. They follow the attribute space, a bit or two for each word of it.
_INPUT_MAP: Final = 160
_OUTPUT_MAP: Final = 400
_PIXEL_GENERIC_MAP: Final = 192
_PIXEL_CLIP_MAP: Final = 464
_PIXEL_TEXTURE_MAP: Final = 480
_MAPPED_BYTES: Final = 0x3C0


@final
class Header:
    def __init__(self, code: bytes, start: i64, size: i64) -> None:
        if len(code) - start < size:
            raise TranslationError(f"the code ends inside its {size:#x}-byte program header", len(code))
        common: i64 = i64(read_u32_le(code, start))
        if common == _NVN_PROGRAM_MAGIC:
            raise TranslationError("this is a whole NVN program; the code starts at its byte 0x30", start)
        shader_type: i64 = (common >> 10) & 15
        if shader_type > _PIXEL or common & 31 != (2 if shader_type == _PIXEL else 1):
            hint = "a compute shader has none and needs `stage` cs, and another guest's bare code needs `isa`"
            raise TranslationError(f"not a shader program header: {hint}", start)
        self._code: Final = code
        self._start = start
        self.stage: str = _STAGES[shader_type]
        self.passthrough = self._bits(24, 1) != 0 and self.stage == "gs"
        self.local_bytes: i64 = self._bits(32, 24) + self._bits(64, 24)
        self.patch_words: i64 = self._bits(56, 8)
        self.threads_per_primitive: i64 = self._bits(88, 8)
        self.output_topology: i64 = self._bits(120, 4)
        self.max_output_vertices: i64 = self._bits(128, 12)
        pixel = shader_type == _PIXEL
        self.colour_mask: i64 = self._bits(576, 32) if pixel else i64(0)
        self.writes_sample_mask = pixel and self._bits(608, 1) != 0
        self.writes_depth = pixel and self._bits(609, 1) != 0

    def _bits(self, first: i64, count: i64) -> i64:
        """No field straddles two words."""
        word: i64 = i64(read_u32_le(self._code, self._start + (first >> 5) * 4))
        one: i64 = 1
        return (word >> (first & 31)) & ((one << count) - 1)

    def reads(self, address: i64) -> bool:
        """Whether a stage before the rasterizer takes the attribute at this byte address."""
        return address < _MAPPED_BYTES and self._bits(_INPUT_MAP + (address >> 2), 1) != 0

    def writes(self, address: i64) -> bool:
        """Whether a stage before the rasterizer passes that attribute on."""
        return address < _MAPPED_BYTES and self._bits(_OUTPUT_MAP + (address >> 2), 1) != 0

    def written_components(self, address: i64) -> i64:
        """A bit for each of the four attributes from there that it passes on."""
        return self._bits(_OUTPUT_MAP + (address >> 2), 4)

    def interpolation(self, address: i64) -> i64:
        """How a fragment shader takes a generic attribute, a colour or a texture coordinate."""
        if addresses.GENERIC <= address < addresses.BACK_COLOURS:
            return self._bits(_PIXEL_GENERIC_MAP + ((address - addresses.GENERIC) >> 1), 2)
        if addresses.TEXTURE_COORDINATES <= address < addresses.VIEWPORT_MASK:
            return self._bits(_PIXEL_TEXTURE_MAP + ((address - addresses.TEXTURE_COORDINATES) >> 1), 2)
        if addresses.CLIP_DISTANCES <= address < addresses.POINT_COORD:
            return (
                PERSPECTIVE if self._bits(_PIXEL_CLIP_MAP + ((address - addresses.CLIP_DISTANCES) >> 2), 1) else UNUSED
            )
        return UNUSED
