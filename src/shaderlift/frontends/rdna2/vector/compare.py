"""Comparisons. A variant has a bit for each outcome that makes one true."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.vector import operands
from shaderlift.frontends.rdna2.vector.conversions import half_source_bits
from shaderlift.frontends.rdna2.vector.operands import is_signed, mode_for, pair, source, write_mask
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import less64
from shaderlift.ir.ops import FALSE, TRUE, ZERO

LESS: Final = 1
EQUAL: Final = 2
GREATER: Final = 4
UNORDERED: Final = 8
WRITES_EXEC: Final = 16


def _write(wave: Wave, inst: Inst, truth: Value) -> None:
    if inst.opcode.variant & WRITES_EXEC:
        wave.set_exec(wave.b.and_(wave.enabled, truth))
    else:
        write_mask(wave, inst, truth)


def floats(wave: Wave, inst: Inst) -> None:
    b, variant = wave.b, inst.opcode.variant
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    relation = variant & 7
    if relation == 0 or relation == 7:
        truth = b.select(b.or_(b.is_nan(x), b.is_nan(y)), b.boolean(variant & UNORDERED != 0), b.boolean(relation != 0))
    else:
        op: i64 = ops.FLE if relation & EQUAL else ops.FLT
        if relation == EQUAL or relation == LESS | GREATER:
            op = ops.FEQ if relation == EQUAL else ops.FNE
        elif relation & GREATER:
            x, y = y, x
        mode = mode_for(wave, inst.opcode.type0) & ~ops.ROUNDING
        truth = b.fcompare(op + ops.FEQU - ops.FEQ if variant & UNORDERED else op, x, y, mode)
    _write(wave, inst, truth)


def integers(wave: Wave, inst: Inst) -> None:
    b, relation, signed = wave.b, inst.opcode.variant & 7, is_signed(inst)
    is_wide = opcodes.dwords(inst.opcode.type0) == 2
    x, x_high = pair(wave, inst, 0) if is_wide else (source(wave, inst, 0), ZERO)
    y, y_high = pair(wave, inst, 1) if is_wide else (source(wave, inst, 1), ZERO)
    if relation & GREATER:
        x, x_high, y, y_high = y, y_high, x, x_high
    if relation == 0 or relation == 7:
        truth = b.boolean(relation != 0)
    elif relation == EQUAL:
        truth = b.and_(b.ieq(x, y), b.ieq(x_high, y_high))
    elif relation == LESS | GREATER:
        truth = b.or_(b.ine(x, y), b.ine(x_high, y_high))
    elif is_wide:
        truth = (
            b.not_(less64(b, y, y_high, x, x_high, signed))
            if relation & EQUAL
            else less64(b, x, x_high, y, y_high, signed)
        )
    elif relation & EQUAL:
        truth = b.sle(x, y) if signed else b.ule(x, y)
    else:
        truth = b.slt(x, y) if signed else b.ult(x, y)
    _write(wave, inst, truth)


def classes(wave: Wave, inst: Inst) -> None:
    """The mask's bits are the two NaNs, and then from -infinity up to +infinity."""
    b, kind = wave.b, inst.opcode.type0
    sign: i64 = 0x8000 if kind == opcodes.F16 else 0x80000000
    normal: i64 = 0x400 if kind == opcodes.F16 else 0x800000 if kind == opcodes.F32 else 0x100000
    if kind == opcodes.F16:
        bits = half_source_bits(wave, inst, 0)
    else:
        low, bits = pair(wave, inst, 0) if kind == opcodes.F64 else (ZERO, operands.word(wave, inst, 0))
        bits = b.masked(bits, sign - 1) if inst.abs & 1 else bits
        bits = b.ior(b.ixor(bits, b.const(sign if inst.neg & 1 else i64(0))), b.as_integer(b.ine(low, ZERO)))
    size, infinity = b.masked(bits, sign - 1), sign - normal
    is_negative = b.ule(b.const(sign), bits)
    mask = source(wave, inst, 1)
    truth = b.select(b.ult(size, b.const(infinity + normal // 2)), _has(wave, mask, 0), _has(wave, mask, 1))
    ends = [infinity + 1, infinity, normal, 1]
    for step in range(4):
        holds = b.select(is_negative, _has(wave, mask, 2 + step), _has(wave, mask, 9 - step))
        truth = b.select(b.ult(size, b.const(ends[step])), holds, truth)
    _write(wave, inst, truth)


def _has(wave: Wave, mask: Value, bit: i64) -> Value:
    known = wave.fn.bits(mask)
    if known >= 0:
        return TRUE if known >> bit & 1 else FALSE
    return wave.b.ine(wave.b.masked(mask, 1 << bit), ZERO)
