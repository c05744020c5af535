"""Arithmetic on pairs of halves and of bfloats. Either is held as the f32 of the same value."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.floats import NAN, extreme
from shaderlift.frontends.ampere.operands import Handler, modified, wide, wide_flag
from shaderlift.frontends.ampere.templates import IMMEDIATE
from shaderlift.frontends.nvidia.floats import compare_float, fmz_factors, has_zero_factor
from shaderlift.frontends.nvidia.integers import combine
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import SIGN_BIT
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FLUSH, KEEP, ONE, ZERO

_PLACE_A: Final = 0
_PLACE_B: Final = 1
_PLACE_C: Final = 2
_HIGH_HALF: Final = 0xFFFF0000
_HALF_ONE: Final = 0x3C00


def bfloat(b: Builder, word: Value, lane: i64) -> Value:
    return b.masked(word, _HIGH_HALF) if lane else b.shl(word, b.const(16))


def round_bfloat(b: Builder, x: Value, direction: i64) -> Value:
    """The sixteen bits of an f32 rounded to a bfloat."""
    bias: Value = ZERO
    if direction == ops.NEAREST:
        bias = b.offset(b.field(x, 16, 1), 0x7FFF)
    elif direction != ops.TOWARD_ZERO:
        bias = b.select(b.slt(x, ZERO) if direction == ops.DOWNWARD else b.sle(ZERO, x), b.const(0xFFFF), ZERO)
    return b.shr(b.select(b.is_nan(x), b.const(NAN), b.iadd(x, bias)), b.const(16))


def rectified(b: Builder, x: Value) -> Value:
    """RELU, which keeps a NaN."""
    return b.select(b.and_(b.slt(x, ZERO), b.not_(b.is_nan(x))), ZERO, x)


def _on_bfloats(i: Instruction) -> bool:
    return (i.form.operation == operations.HFMA2 or i.form.operation == operations.HMNMX2) and i.flag(F.BFLOAT)


def _flushes(i: Instruction) -> bool:
    operation = i.form.operation
    multiplies = operation == operations.HFMA2 or operation == operations.HFMA2_MMA or operation == operations.HMUL2
    return i.flag(F.FTZ) or (multiplies and i.flag(F.FMZ))


def _operand(t: Thread, i: Instruction, place: i64, lane: i64, allows_abs: bool = True) -> Value:
    b = t.b
    if place == _PLACE_A:
        word, swizzle, absolute, negated = t.reg(i.get(F.RA)), i.get(F.SWIZZLE_A), i.flag(F.ABS_A), i.flag(F.NEG_A)
    elif place == _PLACE_B:
        word, absolute, negated = wide(t, i), wide_flag(i, F.ABS_B), wide_flag(i, F.NEG_B)
        swizzle = i64(0) if i.form.wide == IMMEDIATE else i.get(F.SWIZZLE_B)
    else:
        word, swizzle = t.reg(i.get(F.RC)), i.get(F.SWIZZLE_C)
        absolute, negated = i.flag(F.HALF_ABS_C), i.flag(F.HALF_NEG_C)
    if i.form.operation == operations.HFMA2_MMA:
        swizzle = 0
    part = swizzle & 1 if swizzle else lane
    v = bfloat(b, word, part) if _on_bfloats(i) else b.half(word, part)
    if lane and i.form.operation == operations.HFMA2 and i.flag(F.NEGATE_HIGH):
        if place == _PLACE_C if i.form.swapped else place == _PLACE_B and i.form.wide != IMMEDIATE:
            v = b.fneg(v)
    if _flushes(i) and not _on_bfloats(i):
        v = b.round_half(v, FLUSH)
    return modified(t, v, absolute and allows_abs, negated)


def _mode(t: Thread, i: Instruction) -> i64:
    return t.float_mode(_flushes(i))


def _write(t: Thread, i: Instruction, low: Value, high: Value) -> None:
    b = t.b
    if i.flag(F.SAT):
        low, high = b.fsat(low), b.fsat(high)
    t.set_reg(i.get(F.RD), b.pack_half(low, high))


def _sum(t: Thread, i: Instruction, lane: i64) -> Value:
    return t.b.fadd(_operand(t, i, _PLACE_A, lane), _operand(t, i, _PLACE_B, lane), t.loose)


def lift_hadd2(t: Thread, i: Instruction) -> None:
    b = t.b
    if not i.flag(F.HALF_TO_F32):
        _write(t, i, b.round_half(_sum(t, i, 0), _mode(t, i)), b.round_half(_sum(t, i, 1), _mode(t, i)))
        return
    if t.reg(i.get(F.RA)) != ZERO and wide(t, i) != ZERO:
        raise t.refusal("HADD2.F32 is supported only as a conversion, with an addend of zero")
    t.set_reg(i.get(F.RD), b.fsat(_sum(t, i, 0)) if i.flag(F.SAT) else _sum(t, i, 0))


def _product(t: Thread, i: Instruction, lane: i64) -> Value:
    b = t.b
    x, y = _operand(t, i, _PLACE_A, lane), _operand(t, i, _PLACE_B, lane)
    product = b.round_half(b.fmul(x, y, t.loose), _mode(t, i))
    return b.select(has_zero_factor(t, x, y), ZERO, product) if i.flag(F.FMZ) else product


def lift_hmul2(t: Thread, i: Instruction) -> None:
    _write(t, i, _product(t, i, 0), _product(t, i, 1))


def _fused_bfloat(b: Builder, x: Value, y: Value, z: Value, mode: i64) -> Value:
    """An f32 that rounds to the same bfloat as `x * y + z`: one that lands on a tie moves toward the exact sum."""
    total, product = b.ffma(x, y, z, mode), b.fmul(x, y, mode)
    added = b.fsub(total, product, mode)
    error = b.fadd(b.fsub(product, b.fsub(total, added, mode), mode), b.fsub(z, added, mode), mode)
    tie = b.and_(b.ieq(b.masked(total, 0xFFFF), b.const(0x8000)), b.fcompare(ops.FNE, error, ZERO, mode))
    return b.select(tie, b.iadd(total, b.ior(b.sar(b.ixor(total, error), b.const(31)), ONE)), total)


def _fused(t: Thread, i: Instruction, lane: i64) -> Value:
    b = t.b
    x, y, z = _operand(t, i, _PLACE_A, lane), _operand(t, i, _PLACE_B, lane), _operand(t, i, _PLACE_C, lane)
    if i.form.swapped:
        y, z = z, y
    if i.flag(F.FMZ):
        x, y = fmz_factors(t, x, y)
    if _on_bfloats(i):
        result = _fused_bfloat(b, x, y, z, FLUSH if _flushes(i) else KEEP)
    else:
        result = b.ffma_half(x, y, z, _mode(t, i))
    return rectified(b, result) if i.flag(F.HALF_RELU) else result


def lift_hfma2(t: Thread, i: Instruction) -> None:
    b = t.b
    low, high = _fused(t, i, 0), _fused(t, i, 1)
    if not _on_bfloats(i):
        _write(t, i, low, high)
        return
    if i.flag(F.SAT):
        low, high = b.fsat(low, KEEP), b.fsat(high, KEEP)
    low, high = round_bfloat(b, low, ops.NEAREST), round_bfloat(b, high, ops.NEAREST)
    t.set_reg(i.get(F.RD), b.ior(low, b.shl(high, b.const(16))))


def _extreme(t: Thread, i: Instruction, lane: i64) -> Value:
    b = t.b
    mode = _mode(t, i) if _on_bfloats(i) else t.loose
    result = extreme(t, i, _operand(t, i, _PLACE_A, lane), _operand(t, i, _PLACE_B, lane), mode)
    if not i.flag(F.XOR_SIGN):
        return result
    signs = b.ixor(_operand(t, i, _PLACE_A, lane, False), _operand(t, i, _PLACE_B, lane, False))
    return b.ior(b.masked(result, ~SIGN_BIT), b.masked(signs, SIGN_BIT))


def lift_hmnmx2(t: Thread, i: Instruction) -> None:
    b = t.b
    low, high = _extreme(t, i, 0), _extreme(t, i, 1)
    if _on_bfloats(i):
        t.set_reg(i.get(F.RD), b.ior(b.shr(low, b.const(16)), b.masked(high, _HIGH_HALF)))
    else:
        t.set_reg(i.get(F.RD), b.pack_half(low, high))


def _compare(t: Thread, i: Instruction, lane: i64) -> Value:
    x, y = _operand(t, i, _PLACE_A, lane), _operand(t, i, _PLACE_B, lane)
    return compare_float(t.b, i.get(F.FLOAT_RELATION), x, y, t.loose)


def lift_hset2(t: Thread, i: Instruction) -> None:
    b = t.b
    truth: i64 = _HALF_ONE if i.flag(F.HALF_BOOLEAN_FLOAT) else 0xFFFF
    result: Value = ZERO
    for lane in range(i64(2)):
        holds = combine(b, i.get(F.HALF_COMBINE), _compare(t, i, lane), t.pred(i.get(F.PP)))
        result = b.ior(result, b.select(holds, b.const(truth << 16 * lane), ZERO))
    t.set_reg(i.get(F.RD), result)


def lift_hsetp2(t: Thread, i: Instruction) -> None:
    b = t.b
    operation, other = i.get(F.HALF_COMBINE), t.pred(i.get(F.PP))
    low, high = combine(b, operation, _compare(t, i, 0), other), combine(b, operation, _compare(t, i, 1), other)
    if i.flag(F.HALF_BOTH):
        low = b.and_(low, high)
        high = b.not_(low)
    t.set_pred(i.get(F.PU), low)
    t.set_pred(i.get(F.PV), high)


HANDLERS: Final[dict[int, Handler]] = {
    operations.HADD2: lift_hadd2,
    operations.HMUL2: lift_hmul2,
    operations.HFMA2: lift_hfma2,
    operations.HFMA2_MMA: lift_hfma2,
    operations.HMNMX2: lift_hmnmx2,
    operations.HSET2: lift_hset2,
    operations.HSETP2: lift_hsetp2,
}
