"""Conversions between integers and floats of every width, and those that pack two results into a word."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.floats import half_source
from shaderlift.frontends.ampere.halves import rectified, round_bfloat
from shaderlift.frontends.ampere.operands import (
    Handler,
    double_wide,
    float_wide,
    source_a,
    source_b,
    source_c,
    wide,
    wide_pair,
)
from shaderlift.frontends.nvidia.conversions import float_to_int, float_to_int64, int64_to_float, integral, to_half
from shaderlift.frontends.nvidia.floats import rounding
from shaderlift.frontends.nvidia.integers import clamp_int
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F32, F64, FLUSH, KEEP, ZERO

# The sizes of a source or a result.
_SHORT: Final = 1
_WORD: Final = 2
_PAIR: Final = 3

_LARGEST_HALF: Final = 0x477FE000
_LARGEST_BFLOAT: Final = 0x7F7F0000


def _mode(i: Instruction) -> i64:
    """FTZ is about f32 alone."""
    touches_word = i.get(F.SOURCE_SIZE) == _WORD or (
        i.form.operation == operations.F2F and i.get(F.RESULT_SIZE) == _WORD
    )
    return (FLUSH if i.flag(F.FTZ) and touches_word else KEEP) | rounding(i.get(F.ROUNDING))


def _float_source(t: Thread, i: Instruction) -> Value:
    size = i.get(F.SOURCE_SIZE)
    return half_source(t, i) if size == _SHORT else double_wide(t, i) if size == _PAIR else float_wide(t, i)


def _write_float(t: Thread, i: Instruction, v: Value) -> None:
    size = i.get(F.RESULT_SIZE)
    if size == _PAIR:
        t.set_double(i.get(F.RD), v)
    else:
        t.set_reg(i.get(F.RD), t.b.pack_half(v, ZERO) if size == _SHORT else v)


def lift_f2f(t: Thread, i: Instruction) -> None:
    b = t.b
    x, size, mode = _float_source(t, i), i.get(F.RESULT_SIZE), _mode(i)
    if i.flag(F.RESULT_BFLOAT):
        x = round_bfloat(b, b.fmul(x, b.const(ONE_BITS), FLUSH) if mode & FLUSH else x, mode & ops.ROUNDING)
    elif size == _SHORT:
        x = to_half(b, x, mode)
    elif size == _PAIR:
        x = b.widen(x, mode)
    elif i.get(F.SOURCE_SIZE) == _PAIR:
        x = b.narrow(x, mode)
    _write_float(t, i, x)


def lift_frnd(t: Thread, i: Instruction) -> None:
    _write_float(t, i, integral(t.b, _float_source(t, i), _mode(i)))


def lift_f2i(t: Thread, i: Instruction) -> None:
    """A NaN gives the top bit, or with NTZ zero."""
    b = t.b
    x, size, signed, to_zero = _float_source(t, i), i.get(F.RESULT_SIZE), i.flag(F.RESULT_SIGNED), i.flag(F.NTZ)
    if size == _PAIR:
        low, high = float_to_int64(b, x, signed, _mode(i))
        t.set_reg(i.get(F.RD), low)
        t.set_reg(i.get(F.RD) + 1, b.select(b.is_nan(x), ZERO, high) if to_zero else high)
        return
    bits: i64 = 8 << size
    result = float_to_int(b, x, bits, signed, _mode(i))
    if to_zero == (i.get(F.SOURCE_SIZE) == _PAIR):
        top: i64 = 1 << (bits - 1)
        result = b.select(b.is_nan(x), ZERO if to_zero else b.const(-top if signed else top), result)
    t.set_reg(i.get(F.RD), result)


def lift_i2f(t: Thread, i: Instruction) -> None:
    b = t.b
    x, size, signed = wide(t, i), i.get(F.SOURCE_SIZE), i.flag(F.SOURCE_SIGNED)
    direction = rounding(i.get(F.ROUNDING))
    kind: i64 = F64 if i.get(F.RESULT_SIZE) == _PAIR else F32
    if size == _PAIR:
        low, high = wide_pair(t, i)
        x = int64_to_float(b, low, high, signed, kind, direction)
    else:
        if size != _WORD:
            x = b.field(x, i.get(F.SOURCE_PART) * (8 << size), 8 << size, signed)
        x = b.to_float(x, signed, direction if size == _WORD else i64(0), kind)
    # An integer that an f32 cannot hold is far past the largest half, so rounding twice does no harm.
    _write_float(t, i, b.round_half(x, direction) if i.get(F.RESULT_SIZE) == _SHORT else x)


def _saturated(b: Builder, i: Instruction, x: Value) -> Value:
    kind = i.get(F.NARROW_TYPE)
    bits: i64 = 16 if kind & 2 else 8
    return b.masked(clamp_int(b, x, True, bits, kind & 1 != 0), (1 << bits) - 1)


def lift_i2i(t: Thread, i: Instruction) -> None:
    t.set_reg(i.get(F.RD), _saturated(t.b, i, wide(t, i)))


def _above(t: Thread, i: Instruction) -> Value:
    """The half of the third source that goes above sixteen packed bits."""
    rest = source_c(t, i)
    return t.b.masked(rest, 0xFFFF0000) if i.flag(F.PACK_HIGH) else t.b.shl(rest, t.b.const(16))


def lift_i2ip(t: Thread, i: Instruction) -> None:
    b = t.b
    high, low = _saturated(b, i, source_a(t, i)), _saturated(b, i, wide(t, i))
    if i.get(F.NARROW_TYPE) & 2:
        t.set_reg(i.get(F.RD), b.ior(low, b.shl(high, b.const(16))))
    else:
        t.set_reg(i.get(F.RD), b.ior(b.ior(low, b.shl(high, b.const(8))), _above(t, i)))


def _float_to_byte(b: Builder, i: Instruction, x: Value) -> Value:
    signed = i.get(F.NARROW_TYPE) != 0
    byte = float_to_int(b, x, 8, signed, KEEP | rounding(i.get(F.ROUNDING)))
    if signed and i.flag(F.PACK_RELU):
        byte = b.smax(byte, ZERO)
    return b.masked(byte if i.flag(F.PACK_NTZ) else b.select(b.is_nan(x), b.const(0x80), byte), 0xFF)


def lift_f2ip(t: Thread, i: Instruction) -> None:
    b = t.b
    high, low = _float_to_byte(b, i, source_a(t, i)), _float_to_byte(b, i, source_b(t, i))
    t.set_reg(i.get(F.RD), b.ior(b.ior(low, b.shl(high, b.const(8))), _above(t, i)))


def _narrowed(b: Builder, i: Instruction, x: Value) -> Value:
    """A half, or the bits of a bfloat."""
    if i.flag(F.PACK_RELU):
        x = rectified(b, x)
    if i.flag(F.PACK_FINITE):
        largest = b.const(_LARGEST_BFLOAT if i.flag(F.PACK_BFLOAT) else _LARGEST_HALF)
        x = b.select(b.fcompare(ops.FLT, largest, b.fabs(x)), b.ior(largest, b.masked(x, 0x80000000)), x)
    direction = rounding(i.get(F.PACK_ROUNDING))
    return round_bfloat(b, x, direction) if i.flag(F.PACK_BFLOAT) else to_half(b, x, KEEP | direction)


def lift_f2fp(t: Thread, i: Instruction) -> None:
    b = t.b
    low = _narrowed(b, i, source_b(t, i))
    if i.flag(F.PACK_MERGE):
        packed = b.ior(low if i.flag(F.PACK_BFLOAT) else b.pack_half(low, ZERO), _above(t, i))
    else:
        high = _narrowed(b, i, source_a(t, i))
        packed = b.ior(low, b.shl(high, b.const(16))) if i.flag(F.PACK_BFLOAT) else b.pack_half(low, high)
    t.set_reg(i.get(F.RD), packed)


HANDLERS: Final[dict[int, Handler]] = {
    operations.F2F: lift_f2f,
    operations.FRND: lift_frnd,
    operations.F2I: lift_f2i,
    operations.I2F: lift_i2f,
    operations.I2FP: lift_i2f,
    operations.I2I: lift_i2i,
    operations.I2IP: lift_i2ip,
    operations.F2IP: lift_f2ip,
    operations.F2FP: lift_f2fp,
}
