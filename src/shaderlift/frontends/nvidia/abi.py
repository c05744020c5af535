"""Where a driver puts a shader's resources: the `nvn`, `deko3d` and `cuda` ABIs."""

from typing import Final, final

from mypy_extensions import i64

# What the ABI keeps in a word of a constant bank.
UNKNOWN: Final = 0
COMBINED: Final = 1
TEXTURE: Final = 2
SAMPLER: Final = 3
IMAGE: Final = 4

_NVN_COMBINED: Final = 0x20
_NVN_IMAGES: Final = 0x120
_NVN_TEXTURES: Final = 0x168
_NVN_SAMPLERS: Final = 0x568
_NVN_END: Final = 0x668
_NVN_STORAGE: Final = {"vs": 0x110, "hs": 0x210, "ds": 0x310, "gs": 0x410, "ps": 0x510, "cs": 0x310}

_DEKO3D_TABLES: Final = {"vs": 0x10, "hs": 0x1B0, "ds": 0x350, "gs": 0x4F0, "ps": 0x690, "cs": 0xA0}
_DEKO3D_IMAGES: Final = 0x80
_DEKO3D_STORAGE: Final = 0xA0

_COMBINED_SLOTS: Final = 32
_NVN_IMAGE_SLOTS: Final = 9
_NVN_TEXTURE_SLOTS: Final = 128
_DEKO3D_IMAGE_SLOTS: Final = 8


@final
class Abi:
    """One ABI, for one stage. Offsets are in bytes."""

    def __init__(self, name: str, stage: str) -> None:
        self.name = name
        self.is_nvn = name == "nvn"
        self.is_cuda = name == "cuda"
        # The bank of the handle offset in a Maxwell instruction, and the distance between neighbouring handles.
        self.handle_bank: i64 = 2 if self.is_nvn else 0
        self.handle_stride: i64 = 4 if name == "deko3d" else 8
        self._table: i64 = _DEKO3D_TABLES[stage]
        # In bank 0: sixteen times a 64-bit address, a 32-bit size and padding. CUDA has no such table.
        self.storage_base: i64 = (
            i64(-1) if self.is_cuda else _NVN_STORAGE[stage] if self.is_nvn else self._table + _DEKO3D_STORAGE
        )

    def role(self, bank: i64, offset: i64) -> i64:
        if bank != self.handle_bank or self.is_cuda:
            return UNKNOWN
        if self.is_nvn:
            if offset < _NVN_COMBINED or offset >= _NVN_END:
                return UNKNOWN
            if offset >= _NVN_TEXTURES:
                return SAMPLER if offset >= _NVN_SAMPLERS else TEXTURE
            return IMAGE if offset >= _NVN_IMAGES else COMBINED
        if offset < self._table or offset >= self._table + _DEKO3D_STORAGE:
            return UNKNOWN
        return IMAGE if offset >= self._table + _DEKO3D_IMAGES else COMBINED

    def table_length(self, bank: i64, offset: i64) -> i64:
        """The slots in the table that this handle is in; 0 if it is in none."""
        role = self.role(bank, offset)
        if role == IMAGE:
            return _NVN_IMAGE_SLOTS if self.is_nvn else _DEKO3D_IMAGE_SLOTS
        return _COMBINED_SLOTS if role == COMBINED else _NVN_TEXTURE_SLOTS if role == TEXTURE else i64(0)

    def slot(self, bank: i64, offset: i64) -> i64:
        """The key in the job's `tex` or `img` for the handle in that word, or -1."""
        if self.is_cuda:
            return offset >> 2 if bank == 0 else i64(-1)
        role = self.role(bank, offset)
        if role in (UNKNOWN, SAMPLER):
            return -1
        if self.is_nvn:
            first: i64 = _NVN_COMBINED if role == COMBINED else _NVN_IMAGES if role == IMAGE else _NVN_TEXTURES
            return (offset - first) >> 3
        return (offset - self._table - (_DEKO3D_IMAGES if role == IMAGE else 0)) >> 2
