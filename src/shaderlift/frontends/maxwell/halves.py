"""Arithmetic on pairs of halves."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.floats import FMZ
from shaderlift.frontends.maxwell.operands import Handler, source_a, source_b, source_c, with_signs
from shaderlift.frontends.maxwell.predicates import combined
from shaderlift.frontends.nvidia.floats import compare_float, fmz_factors
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO

# Of a source, the first two are "as it is" and "one single for both"; then the low half twice, and the high.
_SINGLE: Final = 1
_BOTH_LOW: Final = 2
# Of a result: both halves, the low one as a single, or one half put into the destination.
_MERGE_LOW: Final = 2
_MERGE_HIGH: Final = 3

_ADD: Final = 0
_MULTIPLY: Final = 1
_FUSED: Final = 2


def _half(t: Thread, i: Instruction, word: Value, swizzle: i64, lane: i64) -> Value:
    if swizzle == _SINGLE:
        return word
    v = t.b.half(word, lane if swizzle == 0 else swizzle - _BOTH_LOW)
    return t.b.round_half(v, t.float_mode(True)) if i.flag(F.FLUSH) else v


def _a(t: Thread, i: Instruction, lane: i64) -> Value:
    return with_signs(t, i, _half(t, i, source_a(t, i), i.get(F.A_PART), lane), F.ABS_A, F.NEG_A)


def _b(t: Thread, i: Instruction, lane: i64) -> Value:
    return with_signs(t, i, _half(t, i, source_b(t, i), i.get(F.B_PART), lane), F.ABS_B, F.NEG_B)


def _lane(t: Thread, i: Instruction, operation: i64, lane: i64) -> Value:
    b, mode = t.b, t.float_mode(i.flag(F.FLUSH))
    x, y = _a(t, i, lane), _b(t, i, lane)
    if i.get(F.FLUSH) == FMZ:
        x, y = fmz_factors(t, x, y)
    if operation == _FUSED:
        z = _half(t, i, source_c(t, i), i.get(F.C_PART), lane)
        z = b.fneg(z) if i.flag(F.NEG_C) else z
        if i.get(F.A_PART) == _SINGLE or i.get(F.B_PART) == _SINGLE or i.get(F.C_PART) == _SINGLE:
            v = b.round_half(b.ffma(x, y, z, t.loose), mode)
        else:
            v = b.ffma_half(x, y, z, mode)
    else:
        v = b.round_half(b.fadd(x, y, t.loose) if operation == _ADD else b.fmul(x, y, t.loose), mode)
    return b.fsat(v) if i.flag(F.SAT) else v


def _arithmetic(t: Thread, i: Instruction, operation: i64) -> None:
    b, merge, register = t.b, i.get(F.MERGE), i.get(F.D)
    if merge == _SINGLE:
        v = _lane(t, i, operation, 0)
    elif merge == _MERGE_LOW:
        v = b.ior(b.masked(t.reg(register), 0xFFFF0000), b.pack_half(_lane(t, i, operation, 0), ZERO))
    elif merge == _MERGE_HIGH:
        v = b.bfi(t.reg(register), b.pack_half(_lane(t, i, operation, 1), ZERO), b.const(16), b.const(16))
    else:
        v = b.pack_half(_lane(t, i, operation, 0), _lane(t, i, operation, 1))
    t.set_reg(register, v)


def lift_hadd2(t: Thread, i: Instruction) -> None:
    _arithmetic(t, i, _ADD)


def lift_hmul2(t: Thread, i: Instruction) -> None:
    _arithmetic(t, i, _MULTIPLY)


def lift_hfma2(t: Thread, i: Instruction) -> None:
    _arithmetic(t, i, _FUSED)


def _compare(t: Thread, i: Instruction, lane: i64) -> Value:
    return combined(t, i, compare_float(t.b, i.get(F.RELATION), _a(t, i, lane), _b(t, i, lane), 0))


def lift_hset2(t: Thread, i: Instruction) -> None:
    b = t.b
    truth: i64 = 0x3C00 if i.flag(F.BF) else 0xFFFF
    low = b.select(_compare(t, i, 0), b.const(truth), ZERO)
    t.set_reg(i.get(F.D), b.ior(low, b.select(_compare(t, i, 1), b.const(truth << 16), ZERO)))


def lift_hsetp2(t: Thread, i: Instruction) -> None:
    first, second = _compare(t, i, 0), _compare(t, i, 1)
    if i.flag(F.H_AND):
        first = t.b.and_(first, second)
        second = t.b.not_(first)
    t.set_pred(i.get(F.Q), second)
    t.set_pred(i.get(F.P), first)


HANDLERS: Final[dict[str, Handler]] = {
    "HADD2": lift_hadd2,
    "HADD2_32I": lift_hadd2,
    "HMUL2": lift_hmul2,
    "HMUL2_32I": lift_hmul2,
    "HFMA2": lift_hfma2,
    "HFMA2_32I": lift_hfma2,
    "HSET2": lift_hset2,
    "HSETP2": lift_hsetp2,
}
