"""The registers that every graphics stage starts with."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.wave import DEFAULT_MODE, Wave, mode_of
from shaderlift.ir import ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import TRUE

MERGED_USER_DATA: Final = 8  # The first user SGPR of a merged stage.
_LDS_GRANULE: Final = 512

# VGT_SHADER_STAGES_EN.
TESSELLATION: Final = 0x4
GEOMETRY: Final = 0x20
NGG: Final = 0x2000
FAST_LAUNCH: Final = 0x180000
PASSTHROUGH: Final = 0x2000000

# By hardware stage: RSRC1, RSRC2, and the code's address, which a merged stage names for its first half.
_REGISTERS: Final = {
    stage: (f"SPI_SHADER_PGM_RSRC1_{stage}", f"SPI_SHADER_PGM_RSRC2_{stage}", f"SPI_SHADER_PGM_{{}}_{first}")
    for stage, first in (("PS", "PS"), ("VS", "VS"), ("GS", "ES"), ("HS", "LS"))
}


def new_wave(program: Program, guest: Guest, stage: str, first_user: i64, solo: bool) -> Wave:
    """A wave with its float mode and user data, and every lane active."""
    rsrc1, rsrc2, guest.program_register = _REGISTERS[stage]
    word = guest.register(rsrc1, -1)
    guest.solo = solo
    wave = Wave(program, guest.job, guest.b, guest, i64(DEFAULT_MODE) if word < 0 else mode_of(word), solo)
    for index in range(guest.user_count(rsrc2)):
        wave.set_sgpr(first_user + index, guest.user_word(index))
    if first_user:
        wave.set_sgpr(0, guest.live_register("SPI_SHADER_USER_DATA_ADDR_LO_" + stage, 0))
        wave.set_sgpr(1, guest.live_register("SPI_SHADER_USER_DATA_ADDR_HI_" + stage, 0))
    wave.set_exec(TRUE)
    return wave


def begin_workgroup(wave: Wave, lanes: i64) -> None:
    """Make the host's workgroup the whole waves that hold so many lanes."""
    wave.shader.workgroup = [int((lanes + wave.size - 1) & -wave.size), 1, 1]


def give_lds(wave: Wave, granules: i64) -> None:
    """As much as RSRC2 asks for, or the job if that is more."""
    wave.lds_bytes = max(granules * _LDS_GRANULE, wave.job.shared)


def merged_wave_info(wave: Wave, first_half: Value, second_half: Value) -> Value:
    """s3: this wave's share of the lanes of each half, its index, and the number of waves."""
    b, size = wave.b, wave.b.const(wave.size)
    waves = wave.shader.threads() // wave.size
    index = b.udiv(b.builtin(ports.LOCAL_INDEX), size) if waves > 1 else b.const(0)
    start = b.imul(index, size)
    counts = b.ior(_share(b, first_half, start, size), b.shl(_share(b, second_half, start, size), b.const(8)))
    return b.ior(counts, b.ior(b.shl(b.masked(index, 15), b.const(24)), b.const(waves << 28)))


def _share(b: Builder, lanes: Value, start: Value, size: Value) -> Value:
    return b.umin(b.isub(lanes, b.umin(lanes, start)), size)
