"""Branch conditions, waits, barriers and the hardware registers."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import EXEC, EXEC_HI, VCC
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.state import CODE_HIGH, CODE_LOW
from shaderlift.frontends.rdna2.wave import DX10_CLAMP, FP16_OVERFLOW, IEEE, PRIVATE_APERTURE, SHARED_APERTURE, Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64
from shaderlift.ir.ops import FALSE, ZERO

_MODE: Final = 1
_MEMORY_BASES: Final = 15
_FLAT_SCRATCH_LOW: Final = 20
_FLAT_SCRATCH_HIGH: Final = 21
_KNOWN_MODE_BITS: Final = 0xFF | DX10_CLAMP | IEEE | FP16_OVERFLOW
_TRAP_PRESENT: Final = 0x40
_TRAP_REGISTERS: Final = {
    "cs": ["COMPUTE_PGM_RSRC2"],
    "ps": ["SPI_SHADER_PGM_RSRC2_PS"],
    "hs": ["SPI_SHADER_PGM_RSRC2_HS"],
}
_SUBVECTOR_BEGIN: Final = 27


def branch_condition(wave: Wave, inst: Inst) -> Value:
    b, number = wave.b, inst.opcode.number
    if inst.opcode.format == opcodes.SOPK:
        return _subvector_begin(wave, inst) if number == _SUBVECTOR_BEGIN else _subvector_end(wave, inst)
    if number > opcodes.LAST_MASK_BRANCH:
        return FALSE  # No debugger is attached.
    holds = wave.scc() if number < 6 else wave.any_set(VCC if number < 8 else EXEC)
    return holds if number & 1 else b.not_(holds)


def _subvector_begin(wave: Wave, inst: Inst) -> Value:
    """Runs the low half first, and saves the high one; with no low half, only the high one runs."""
    b = wave.b
    low, high = wave.sgpr(EXEC), wave.sgpr(EXEC_HI)
    no_low, nothing = b.ieq(low, ZERO), b.ieq(b.ior(low, high), ZERO)
    wave.set_sgpr(inst.dst, b.select(nothing, wave.sgpr(inst.dst), b.select(no_low, ZERO, high)))
    wave.set_sgpr(EXEC_HI, b.select(no_low, high, ZERO))
    return nothing


def _subvector_end(wave: Wave, inst: Inst) -> Value:
    b = wave.b
    low, high, saved = wave.sgpr(EXEC), wave.sgpr(EXEC_HI), wave.sgpr(inst.dst)
    ran_high = b.ine(high, ZERO)
    again = b.and_(b.not_(ran_high), b.ine(saved, ZERO))
    wave.set_pair(EXEC, b.select(ran_high, saved, b.select(again, ZERO, low)), b.select(again, saved, high))
    wave.set_sgpr(inst.dst, b.select(again, low, saved))
    return again


def drop_pixels(wave: Wave, inst: Inst) -> None:
    """In place of a branch that ends a wave with no pixel left. A pixel that would take it alone is dead."""
    b = wave.b
    if wave.shader.stage != "ps":
        raise wave.refuse("branches to a pixel shader's export, and the job's `stage` is not ps")
    tests_exec = inst.opcode.key == opcodes.S_CBRANCH_EXECZ
    if not tests_exec and wave.kept:
        dead, live = wave.removed, wave.kept
    else:
        live = wave.active() if tests_exec else wave.scc()
        dead = b.not_(live)
    b.begin_if(dead)
    b.effect(ops.DEMOTE)
    b.end_if()
    wave.live.add(live)


def code_address(wave: Wave, offset: i64, leads_to_data: bool = False) -> tuple[Value, Value]:
    """The guest address of a place in the code. If `regs` has the program's, that is read at each draw."""
    b, guest, code = wave.b, wave.guest, wave.program.code
    register = guest.program_register.format("LO")
    if register in wave.job.regs:
        low, high = guest.shifted_address(register, guest.program_register.format("HI"), None)
    elif code.memory is not None:
        wave.shader.depend_on("code_address")
        low, high = b.const(code.address & 0xFFFFFFFF), b.const(code.address >> 32)
    else:
        high = b.emit(ops.GUEST_VALUE, ops.U32, -1, -1, -1, 0, p.CODE_HIGH) if leads_to_data else b.const(CODE_HIGH)
        return b.const(CODE_LOW + offset), high
    offset -= code.entry
    return add64(b, low, high, b.const(offset), b.const(offset >> 32))


def get_pc(wave: Wave, inst: Inst) -> None:
    wave.guest.address_reads.append(inst.offset)
    low, high = code_address(wave, inst.offset + 4, True)
    wave.code_highs.add(high)
    wave.set_pair(inst.dst, low, high)


def nothing(wave: Wave, inst: Inst) -> None:
    """Hints about timing, caches and tracing."""


def trap(wave: Wave, inst: Inst) -> None:
    """Without a trap handler, the hardware passes over it."""
    for name in _TRAP_REGISTERS.get(wave.job.stage or "cs", ["SPI_SHADER_PGM_RSRC2_GS", "SPI_SHADER_PGM_RSRC2_VS"]):
        if wave.guest.register(name) & _TRAP_PRESENT:
            raise wave.refuse(f"{name} says that there is a trap handler, which we do not run")


def barrier(wave: Wave, inst: Inst) -> None:
    if wave.has_workgroup():
        wave.b.barrier(ops.WAIT_WORKGROUP | ops.ORDER_SHARED | (ops.ORDER_BUFFERS if wave.program.stores else i64(0)))
        wave.lds_history = 0


def wait_for_stores(wave: Wave, inst: Inst) -> None:
    """Also a cache invalidation, after which loads see what others have stored."""
    if not wave.program.stores:
        return
    wave.b.barrier(ops.ORDER_BUFFERS | ops.DEVICE_WIDE)
    # A compiler leaves s_barrier out when the group is one wave, and only its fences remain.
    if wave.has_workgroup() and wave.shader.threads() <= wave.size and not wave.program.has_barrier:
        wave.b.wave_barrier(ops.ORDER_BUFFERS | (ops.ORDER_SHARED if wave.program.uses_lds else i64(0)))


def _set_mode(wave: Wave, bits: i64, low: i64, width: i64) -> None:
    mask = ((1 << width) - 1) << low
    if bits << low & mask & ~_KNOWN_MODE_BITS & 0xFFFFFFFF:
        raise wave.refuse("turns on exceptions, debugging or skipping in the MODE register")
    wave.set_mode(wave.mode & ~mask | bits << low & mask & _KNOWN_MODE_BITS)


def set_mode_field(wave: Wave, inst: Inst) -> None:
    """The variant is the lowest of the field's four bits."""
    _set_mode(wave, f.SOP_IMMEDIATE.of(inst.word), inst.opcode.variant, 4)


def set_register(wave: Wave, inst: Inst) -> None:
    place = f.SOP_IMMEDIATE.of(inst.word)
    if place & 63 == _FLAT_SCRATCH_LOW or place & 63 == _FLAT_SCRATCH_HIGH:
        return  # Wherever it points, scratch is the lane's own memory.
    if place & 63 != _MODE:
        raise wave.refuse("only MODE and FLAT_SCRATCH can be set")
    bits = inst.literal if inst.opcode.takes_literal else wave.fn.bits(wave.sgpr(inst.dst))
    if bits < 0:
        raise wave.refuse("sets the float mode from a value that is only known at run time")
    _set_mode(wave, bits, place >> 6 & 31, min((place >> 11) + 1, 32 - (place >> 6 & 31)))


def get_register(wave: Wave, inst: Inst) -> None:
    place = f.SOP_IMMEDIATE.of(inst.word)
    if place & 63 != _MODE and place & 63 != _MEMORY_BASES:
        raise wave.refuse("only MODE and SH_MEM_BASES can be read; the others describe AMD's hardware")
    bits = wave.mode if place & 63 == _MODE else i64(SHARED_APERTURE | PRIVATE_APERTURE >> 16)
    wave.set_sgpr(inst.dst, wave.b.const(bits >> (place >> 6 & 31) & ((2 << (place >> 11)) - 1)))
