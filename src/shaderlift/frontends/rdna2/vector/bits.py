"""Moves, logic and bit manipulation."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import decoder, wide
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import VGPR
from shaderlift.frontends.rdna2.scalar.arithmetic import (
    READS_RELATIVE,
    WRITES_RELATIVE,
    integer_op,
    relative_offsets,
    relative_range,
)
from shaderlift.frontends.rdna2.variants import OPERATION
from shaderlift.frontends.rdna2.vector import operands
from shaderlift.frontends.rdna2.vector.lanes import fetch
from shaderlift.frontends.rdna2.vector.operands import first_vgpr, is_signed, modified, source, word, write
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO

SPLIT: Final = 4  # M0 has an offset for each of the two registers.
# Variants of `two_steps`: its first op. The second is in the low byte.
AFTER_SHIFT: Final = 0x400
AFTER_ADD: Final = 0x800
AFTER_AND: Final = 0x1000
AFTER_XOR: Final = 0x2000


def move(wave: Wave, inst: Inst) -> None:
    write(wave, inst, modified(wave.b, inst, 0, word(wave, inst, 0)))


def choose(wave: Wave, inst: Inst) -> None:
    b = wave.b
    x, y = modified(b, inst, 0, word(wave, inst, 0)), modified(b, inst, 1, word(wave, inst, 1))
    write(wave, inst, b.select(operands.mask_source(wave, inst), y, x))


def swap(wave: Wave, inst: Inst) -> None:
    other = first_vgpr(wave, inst)
    x, y = wave.vgpr(other), wave.vgpr(inst.dst)
    wave.set_vgpr(inst.dst, x)
    wave.set_vgpr(other, y)


def _read_relative(wave: Wave, base: i64, chooser: Value, every_lane: bool = False) -> Value:
    b = wave.b
    first, end = relative_range(wave, chooser, wave.vgpr_count - base)
    v: Value = ZERO
    for offset in range(first, end):
        held = wave.vgpr_all(base + offset) if every_lane else wave.vgpr(base + offset)
        v = held if offset == first else b.select(b.ieq(chooser, b.const(offset)), held, v)
    return v


def _write_relative(wave: Wave, inst: Inst, base: i64, chooser: Value, v: Value) -> None:
    b = wave.b
    first, end = relative_range(wave, chooser, wave.vgpr_count - base)
    for offset in range(first, end):
        new = operands.placed(wave, inst, v, base + offset) if inst.form == decoder.SDWA else v
        wave.set_vgpr(base + offset, b.select(b.ieq(chooser, b.const(offset)), new, wave.vgpr(base + offset)))


def move_relative(wave: Wave, inst: Inst) -> None:
    variant = inst.opcode.variant
    from_offset, to_offset = relative_offsets(wave, variant & SPLIT != 0)
    if not variant & READS_RELATIVE:
        v = word(wave, inst, 0)
    elif inst.form >= decoder.DPP16:
        wave.enabled = wave.active()  # DPP has been applied to the register that is named, so start again.
        fetch(wave, inst, _read_relative(wave, inst.src0 - VGPR, from_offset, True))
        v = wave.fetched
    else:
        v = _read_relative(wave, first_vgpr(wave, inst), from_offset)
        v = operands.selected(wave, inst, 0, v) if inst.form == decoder.SDWA else v
    _write_relative(
        wave, inst, inst.dst, to_offset if variant & WRITES_RELATIVE else ZERO, modified(wave.b, inst, 0, v)
    )


def swap_relative(wave: Wave, inst: Inst) -> None:
    from_offset, to_offset = relative_offsets(wave, True)
    other = first_vgpr(wave, inst)
    x, y = _read_relative(wave, other, from_offset), _read_relative(wave, inst.dst, to_offset)
    _write_relative(wave, inst, inst.dst, to_offset, x)
    _write_relative(wave, inst, other, from_offset, y)


def unary(wave: Wave, inst: Inst) -> None:
    op = inst.opcode.variant
    v = integer_op(wave.b, op, source(wave, inst, 0))
    write(wave, inst, wide.leading_zeros(wave.b, v) if op == ops.FIND_UMSB or op == ops.FIND_SMSB else v)


def equivalence(wave: Wave, inst: Inst) -> None:
    write(wave, inst, wave.b.inot(wave.b.ixor(source(wave, inst, 0), source(wave, inst, 1))))


def two_steps(wave: Wave, inst: Inst) -> None:
    b, variant = wave.b, inst.opcode.variant
    x, y, z = source(wave, inst, 0), source(wave, inst, 1), source(wave, inst, 2)
    if variant & AFTER_SHIFT:
        v = b.shl(x, b.masked(y, 31))
    else:
        v = b.iadd(x, y) if variant & AFTER_ADD else b.iand(x, y) if variant & AFTER_AND else b.ixor(x, y)
    op = variant & OPERATION
    write(wave, inst, integer_op(b, op, v, b.masked(z, 31) if op == ops.SHL else z))


def count_bits(wave: Wave, inst: Inst) -> None:
    write(wave, inst, wave.b.iadd(wave.b.popcount(source(wave, inst, 0)), source(wave, inst, 1)))


def extract_field(wave: Wave, inst: Inst) -> None:
    b = wave.b
    offset, width = b.masked(source(wave, inst, 1), 31), b.masked(source(wave, inst, 2), 31)
    write(wave, inst, wide.extract_field(b, source(wave, inst, 0), offset, width, is_signed(inst)))


def field_mask(wave: Wave, inst: Inst) -> None:
    b = wave.b
    write(wave, inst, b.shl(wide.low_bits(b, b.masked(source(wave, inst, 0), 31)), b.masked(source(wave, inst, 1), 31)))


def blend(wave: Wave, inst: Inst) -> None:
    b = wave.b
    mask, x, y = source(wave, inst, 0), source(wave, inst, 1), source(wave, inst, 2)
    if wave.fn.is_const(mask):
        write(wave, inst, b.ior(b.iand(x, mask), b.iand(y, b.inot(mask))))
    else:
        write(wave, inst, b.ixor(y, b.iand(mask, b.ixor(x, y))))


def align(wave: Wave, inst: Inst) -> None:
    """The variant is 3 if the count is in bytes."""
    b = wave.b
    count = b.masked(b.shl(source(wave, inst, 2), b.const(inst.opcode.variant)), 31)
    write(wave, inst, wide.funnel_right(b, source(wave, inst, 1), source(wave, inst, 0), count))


def _chosen_byte(b: Builder, low: Value, high: Value, choice: Value) -> Value:
    """0 to 7 are bytes, 8 to 11 the signs of the odd ones, 12 is 0, and more is 0xff."""
    is_byte = b.ult(choice, b.const(8))
    holder = b.select(b.ieq(b.iand(choice, b.select(is_byte, b.const(4), b.const(2))), ZERO), low, high)
    byte = b.ubfe(holder, b.shl(b.masked(choice, 3), b.const(3)), b.const(8))
    sign = b.masked(b.sbfe(holder, b.offset(b.shl(b.masked(choice, 1), b.const(4)), 15), b.const(1)), 0xFF)
    fixed = b.select(b.ieq(choice, b.const(12)), ZERO, b.const(0xFF))
    return b.select(is_byte, byte, b.select(b.ult(choice, b.const(12)), sign, fixed))


def permute_bytes(wave: Wave, inst: Inst) -> None:
    b = wave.b
    high, low, choices = source(wave, inst, 0), source(wave, inst, 1), source(wave, inst, 2)
    total: Value = ZERO
    for at in range(4):
        total = b.ior(total, b.shl(_chosen_byte(b, low, high, b.field(choices, 8 * at, 8)), b.const(8 * at)))
    write(wave, inst, total)
