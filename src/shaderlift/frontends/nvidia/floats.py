"""Floating-point operations that Maxwell and Ampere define alike."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import F64, FALSE, FLUSH, TRUE, ZERO

# MUFU's functions.
COS: Final = 0
SIN: Final = 1
EX2: Final = 2
LG2: Final = 3
RCP: Final = 4
RSQ: Final = 5
RCP64H: Final = 6
RSQ64H: Final = 7
SQRT: Final = 8

# A relation is the set of outcomes for which it holds.
_LESS: Final = 1
_EQUAL: Final = 2
_GREATER: Final = 4
_ORDERED: Final = 7
_UNORDERED: Final = 8

_EXPONENT: Final = 0x7F800000


def rounding(code: i64) -> i64:
    """The IR's name for RN, RM, RP or RZ."""
    return ops.NEAREST if code == 0 else ops.DOWNWARD if code == 1 else ops.UPWARD if code == 2 else ops.TOWARD_ZERO


def compare_float(b: Builder, relation: i64, x: Value, y: Value, mode: i64) -> Value:
    unordered = relation & _UNORDERED != 0
    relation &= _ORDERED
    if relation == 0 or relation == _ORDERED:
        if unordered == (relation != 0):
            return TRUE if unordered else FALSE
        either = b.or_(b.is_nan(x), b.is_nan(y))
        return either if unordered else b.not_(either)
    if relation == _EQUAL:
        return b.fcompare(ops.FEQU if unordered else ops.FEQ, x, y, mode)
    if relation == _LESS | _GREATER:
        return b.fcompare(ops.FNEU if unordered else ops.FNE, x, y, mode)
    if relation & _GREATER:
        x, y = y, x
    if relation & _EQUAL:
        return b.fcompare(ops.FLEU if unordered else ops.FLE, x, y, mode)
    return b.fcompare(ops.FLTU if unordered else ops.FLT, x, y, mode)


def min_max(b: Builder, x: Value, y: Value, minimum: Value, mode: i64) -> Value:
    """The lesser where `minimum` holds, else the greater. A NaN loses, and -0 is less than +0."""
    low = ZERO if minimum == FALSE else _order_zeros(b, b.fmin(x, y, mode), x, y, True, mode)
    high = ZERO if minimum == TRUE else _order_zeros(b, b.fmax(x, y, mode), x, y, False, mode)
    return b.select(minimum, low, high)


def is_magnitude(fn: Function, v: Value, depth: i64 = 2) -> bool:
    """Whether `v` is plainly neither below zero nor -0."""
    if fn.op(v) == ops.FMAX and depth:
        return is_magnitude(fn, fn.arg(v, 0), depth - 1) and is_magnitude(fn, fn.arg(v, 1), depth - 1)
    return fn.op(v) == ops.FABS or 0 <= fn.bits(v) < _EXPONENT


def _order_zeros(b: Builder, result: Value, x: Value, y: Value, minimum: bool, mode: i64) -> Value:
    """The IR leaves open which of two zeros wins."""
    fn = b.fn
    if fn.bits(x) >= 0:
        x, y = y, x
    if y == ZERO and not minimum:
        return b.fabs(result)
    if mode & ops.LOOSE or (fn.bits(y) >= 0 and fn.bits(y) & _EXPONENT != 0):
        return result
    if is_magnitude(fn, x) and is_magnitude(fn, y):
        return result
    equal = b.fcompare(ops.FEQ, x, y, mode)
    if fn.type(x) == F64:
        x, y = b.f64_word(x, 1), b.f64_word(y, 1)
        return b.select(equal, b.pack_f64(b.f64_word(result, 0), b.ior(x, y) if minimum else b.iand(x, y)), result)
    sign = b.masked(b.ior(x, y) if minimum else b.iand(x, y), 0x80000000)
    return b.select(
        equal, b.ior(b.fabs(result), sign) if mode & FLUSH else b.ior(x, y) if minimum else b.iand(x, y), result
    )


def has_zero_factor(t: Thread, x: Value, y: Value) -> Value:
    """Where FMZ makes a product +0, even of infinity or NaN."""
    b = t.b
    if t.loose or (t.job.float_controls and t.job.target != "glsl"):
        return b.or_(b.fcompare(ops.FEQ, x, ZERO, FLUSH), b.fcompare(ops.FEQ, y, ZERO, FLUSH))
    # A driver that need not keep the sign of a zero takes `x == 0 ? 0 : x` for `x`.
    return b.or_(b.ieq(b.masked(x, _EXPONENT), ZERO), b.ieq(b.masked(y, _EXPONENT), ZERO))


def fmz_factors(t: Thread, x: Value, y: Value) -> tuple[Value, Value]:
    """Both +0 if either is zero."""
    vanishes = has_zero_factor(t, x, y)
    return t.b.select(vanishes, ZERO, x), t.b.select(vanishes, ZERO, y)


def fused(t: Thread, x: Value, y: Value, z: Value, mode: i64, fmz: bool) -> Value:
    """FFMA, whose product may be the one that completes an interpolation."""
    if t.stage.passes_w:
        interpolated = t.stage.cancel_w(x, y)
        if interpolated >= 0:
            return t.b.fadd(interpolated, z, mode)
    if fmz:
        x, y = fmz_factors(t, x, y)
    return t.b.ffma(x, y, z, mode)


def product(t: Thread, x: Value, y: Value, exponent: i64, mode: i64, fmz: bool) -> Value:
    """FMUL, likewise. The scale comes in the order in which no step overflows unless the result does."""
    b = t.b
    if exponent:
        scale = b.const((127 + exponent) << 23)
        v = b.fmul(b.fmul(x, scale, mode), y, mode) if exponent < 0 else b.fmul(b.fmul(x, y, mode), scale, mode)
    else:
        v = t.stage.cancel_w(x, y) if t.stage.passes_w else i64(-1)
        if v >= 0:
            return v
        v = b.fmul(x, y, mode)
    return b.select(has_zero_factor(t, x, y), ZERO, v) if fmz else v


def mufu(b: Builder, function: i64, x: Value, loose: i64 = 0) -> Value:
    """Angles are in radians. The 64H functions take and give the high word of a double."""
    mode = FLUSH | loose
    if function == RCP:
        return b.rcp(x, mode)
    if function == RSQ:
        return b.unary(ops.RSQRT, x, mode)
    if function == RCP64H or function == RSQ64H:
        wide = b.pack_f64(ZERO, x)
        return b.f64_word(b.rcp(wide, mode) if function == RCP64H else b.unary(ops.RSQRT, wide, mode), 1)
    if function == EX2 or function == LG2:
        return b.unary(ops.EXP2 if function == EX2 else ops.LOG2, x, mode)
    return b.unary(ops.SQRT if function == SQRT else ops.SIN if function == SIN else ops.COS, x, mode)


def needs_slow_division(b: Builder, x: Value, y: Value) -> Value:
    """FCHK. With both magnitudes between 2^-40 and 2^40, no step of the quick division leaves the normal range."""
    smallest: i64 = (127 - 40) << 23
    distance = b.umax(b.offset(b.masked(x, 0x7FFFFFFF), -smallest), b.offset(b.masked(y, 0x7FFFFFFF), -smallest))
    return b.ult(b.const(80 << 23), distance)
