"""The header that the PS5's AGC library keeps beside a shader's code.

It is read as a game stores it, where each pointer is an offset from the pointer's own place.
"""

from typing import Final, final

from shaderlift.errors import TranslationError
from shaderlift.job import Job

_MAGIC: Final = b"1234"
_VERSION: Final = 0x18
_TYPES: Final = ["cs", "ps", "gs", "hs", "gs_front", "hs_front", "gs_back", "hs_back", "fetch"]
_DIRECT_RESOURCES: Final = [
    "gds_counter_range",
    "resource_table",
    "fetch_shader",
    "streamout_table",
    "internal_table",
    "extended_user_data",
    "gs_flags",
    "gds_memory_range",
    "vertex_buffer_table",
    "stereo_x_offset",
    "vertex_attribute_table",
]
_DESCRIPTOR_CLASSES: Final = ["read_only", "read_write", "sampler", "constant_buffer"]
_GEOMETRY_ENABLED: Final = 0x20
_TESSELLATION_ENABLED: Final = 0x4

# Dword offsets within each register space. Registers that hold addresses are left out: the library patches them.
_SHADER_REGISTERS: Final = {
    0x00A: "SPI_SHADER_PGM_RSRC1_PS",
    0x00B: "SPI_SHADER_PGM_RSRC2_PS",
    0x08A: "SPI_SHADER_PGM_RSRC1_GS",
    0x08B: "SPI_SHADER_PGM_RSRC2_GS",
    0x10A: "SPI_SHADER_PGM_RSRC1_HS",
    0x10B: "SPI_SHADER_PGM_RSRC2_HS",
    0x207: "COMPUTE_NUM_THREAD_X",
    0x208: "COMPUTE_NUM_THREAD_Y",
    0x209: "COMPUTE_NUM_THREAD_Z",
    0x212: "COMPUTE_PGM_RSRC1",
    0x213: "COMPUTE_PGM_RSRC2",
}
_CONTEXT_REGISTERS: Final = {
    0x08F: "CB_SHADER_MASK",
    0x1B1: "SPI_VS_OUT_CONFIG",
    0x1B3: "SPI_PS_INPUT_ENA",
    0x1B4: "SPI_PS_INPUT_ADDR",
    0x1B6: "SPI_PS_IN_CONTROL",
    0x1B8: "SPI_BARYC_CNTL",
    0x1C3: "SPI_SHADER_POS_FORMAT",
    0x1C4: "SPI_SHADER_Z_FORMAT",
    0x1C5: "SPI_SHADER_COL_FORMAT",
    0x1FF: "GE_MAX_OUTPUT_PER_SUBGROUP",
    0x203: "DB_SHADER_CONTROL",
    0x206: "PA_CL_VTE_CNTL",
    0x207: "PA_CL_VS_OUT_CNTL",
    0x291: "VGT_GS_ONCHIP_CNTL",
    0x29B: "VGT_GS_OUT_PRIM_TYPE",
    0x2A1: "VGT_PRIMITIVEID_EN",
    0x2A6: "VGT_DRAW_PAYLOAD_CNTL",
    0x2AB: "VGT_ESGS_RING_ITEMSIZE",
    0x2CE: "VGT_GS_MAX_VERT_OUT",
    0x2D3: "GE_NGG_SUBGRP_CNTL",
    0x2D5: "VGT_SHADER_STAGES_EN",
    0x2D6: "VGT_LS_HS_CONFIG",
    0x2DB: "VGT_TF_PARAM",
    0x2E4: "VGT_GS_INSTANCE_CNT",
}
_FIRST_INPUT_CONTROL: Final = 0x191
_COMPUTE_WAVE32: Final = 0x8000  # In the dispatch modifier, which has the bits of COMPUTE_DISPATCH_INITIATOR.


def _bad_header(problem: str) -> TranslationError:
    return TranslationError(f"the AGC header {problem}", kind="BadJob")


@final
class Semantic:
    """An input or output of a shader: the game's number for it, and the attribute or parameter that carries it."""

    def __init__(self, word: int) -> None:
        self.semantic = word & 0xFF
        self.slot = word >> 8 & 0xFF
        self.components = word >> 16 & 15
        self.half = word >> 20 & 3 != 0
        self.flat = word >> 22 & 1 != 0
        self.linear = word >> 23 & 1 != 0
        self.custom = word >> 24 & 1 != 0
        self.default = word >> 28 & 3


@final
class AgcHeader:
    """The fields that the public emulators describe.

    `direct` gives the user SGPR of each table and range. `descriptors` lists (class, slot, dword offset in the user
    data, size flag) for the descriptors that the library places.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        if data[:4] != _MAGIC:
            raise _bad_header("does not begin with `1234`")
        if self._number(4, 4) != _VERSION:
            raise _bad_header(f"has version {self._number(4, 4):#x}, and only {_VERSION:#x} is known")
        type_number = self._number(0x5A, 1)
        if type_number >= len(_TYPES):
            raise _bad_header(f"has the unknown shader type {type_number}")
        self.type = _TYPES[type_number]
        self.code_size = self._number(0x44, 4)
        self.scratch_bytes = 4 * self._number(0x54, 2)
        self.inputs = [Semantic(word) for word in self._array(0x30, self._number(0x50, 4), 4)]
        self.outputs = [Semantic(word) for word in self._array(0x38, self._number(0x56, 2), 4)]
        self.regs: dict[str, int] = {}
        self.dispatch_modifier = 0
        self.direct: dict[str, int] = {}
        self.descriptors: list[tuple[str, int, int, bool]] = []
        self.extended_user_data = 0
        self.resource_table = 0
        self._read_registers()
        self._read_user_data()

    def stage(self, regs: dict[str, int]) -> str:
        """The job's stage. What AGC calls a geometry shader is any NGG program."""
        if self.type.endswith(("_front", "_back")) or self.type == "fetch":
            raise _bad_header(f"is that of a `{self.type}` part: give that of the whole shader")
        if self.type != "gs":
            return self.type
        enabled = regs.get("VGT_SHADER_STAGES_EN", 0)
        return "gs" if enabled & _GEOMETRY_ENABLED else "ds" if enabled & _TESSELLATION_ENABLED else "vs"

    def _number(self, at: int, size: int) -> int:
        if at < 0 or at + size > len(self._data):
            raise _bad_header(f"has {len(self._data)} bytes and refers to byte {at:#x}; its pointers must be offsets")
        return int.from_bytes(self._data[at : at + size], "little")

    def _target(self, pointer: int) -> int:
        """Where a pointer leads, or 0 for a null one."""
        distance = self._number(pointer, 8)
        return (pointer + distance) % (1 << 64) if distance else 0

    def _array(self, pointer: int, count: int, size: int) -> list[int]:
        start = self._target(pointer)
        if count and not start:
            raise _bad_header(f"counts {count} entries behind the null pointer at {pointer:#x}")
        return [self._number(start + size * index, size) for index in range(count)]

    def _read_registers(self) -> None:
        context = self._array(0x18, self._number(0x5B, 1), 8)
        specials = self._target(0x28)
        if specials:
            self.dispatch_modifier = self._number(specials + 16, 4)
            if self.type.startswith(("gs", "hs")):
                context += [self._number(specials + 8, 8), self._number(specials + 32, 8)]
        for pair in context:
            offset = pair & 0xFFFFFFFF
            if offset in _CONTEXT_REGISTERS:
                self.regs[_CONTEXT_REGISTERS[offset]] = pair >> 32
            elif 0 <= offset - _FIRST_INPUT_CONTROL < 32:
                self.regs[f"SPI_PS_INPUT_CNTL_{offset - _FIRST_INPUT_CONTROL}"] = pair >> 32
        for pair in self._array(0x20, self._number(0x5C, 1), 8):
            if pair & 0xFFFFFFFF in _SHADER_REGISTERS:
                self.regs[_SHADER_REGISTERS[pair & 0xFFFFFFFF]] = pair >> 32

    def _read_user_data(self) -> None:
        layout = self._target(8)
        if not layout:
            return
        self.extended_user_data = self._number(layout + 0x28, 2)
        self.resource_table = self._number(layout + 0x2A, 2)
        for index, sgpr in enumerate(self._array(layout, self._number(layout + 0x2C, 2), 2)):
            if sgpr != 0xFFFF:
                self.direct[_DIRECT_RESOURCES[index] if index < len(_DIRECT_RESOURCES) else str(index)] = sgpr
        for index, name in enumerate(_DESCRIPTOR_CLASSES):
            count = self._number(layout + 0x2E + 2 * index, 2)
            for slot, entry in enumerate(self._array(layout + 8 + 8 * index, count, 2)):
                if entry & 0x7FFF != 0x7FFF:
                    self.descriptors.append((name, slot, entry & 0x7FFF, entry >> 15 != 0))


def with_header(job: Job) -> Job:
    """The job with what its `header` says. The job's own fields and registers go first."""
    header = AgcHeader(job.header)
    regs = header.regs | job.regs
    fields: dict[str, object] = {"regs": regs, "stage": job.stage or header.stage(regs)}
    if job.local_memory < 0:
        fields["local_memory"] = header.scratch_bytes
    if header.type == "cs" and not job.wave:
        fields["wave"] = 32 if header.dispatch_modifier & _COMPUTE_WAVE32 else 64
    return job.replace(**fields)
