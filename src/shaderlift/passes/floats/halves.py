"""Half precision, on singles that hold the same values."""

from typing import Final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.passes.floats import denormals, soft
from shaderlift.passes.floats.rounding import odd_sum
from shaderlift.passes.floats.terms import SIGN, SINGLE, Real, Word, call_real

_LOWEST: Final = -14
_FRACTION_BITS: Final = 10
_LARGEST: Final = 0x477FE000  # 65504
_INTEGRAL_OPS: Final = (ops.ROUND, ops.TRUNC, ops.CEIL, ops.FLOOR)


def _round(operands: list[Real], mode: i64) -> Real:
    x, rounding = operands[0], mode & ops.ROUNDING
    unit = (x.top() & SINGLE.exponent_mask).at_least(SINGLE.power(_LOWEST)) - (_FRACTION_BITS << SINGLE.exponent_shift)
    counted = denormals.visible(x) if rounding >= ops.UPWARD and not mode & ops.FLUSH else x
    units = (counted * x.constant(x.top().number(2 * SINGLE.power(0)) - unit)).apply(_INTEGRAL_OPS[rounding])
    size = (units * x.constant(unit)).top() & SIGN - 1
    beyond = size.at_least(SINGLE.exponent_mask)  # NaN stays itself.
    if rounding != ops.NEAREST:
        beyond = (x.size_below(SINGLE.bias + 1) & ~soft.rounds_away(x.top(), size.number(rounding))).pick(
            _LARGEST, beyond
        )
    size = size.above(_LARGEST).pick(beyond, size)
    if mode & ops.FLUSH:
        size = size.below(SINGLE.power(_LOWEST)).pick(0, size)
    return x.constant(size | x.top() & SIGN)


def round_half(x: Real, mode: i64) -> Real:
    return call_real("round_to_half", _round, [x], mode & (ops.ROUNDING | ops.FLUSH))


def _fma(operands: list[Real], mode: i64) -> Real:
    product, z = operands[0] * operands[1], operands[2]  # A single holds the product exactly.
    total = odd_sum(product, z)
    if mode & ops.ROUNDING == ops.DOWNWARD:
        total = total.unless(soft.is_zero(total.bits()), total.constant((product.top() | z.top()) & SIGN))
    return round_half(total, mode)


def fma(operands: list[Real], mode: i64) -> Real:
    return call_real("half_fma", _fma, operands, mode & (ops.ROUNDING | ops.FLUSH))


def is_half(fn: Function, v: Value) -> bool:
    """Whether a single plainly holds a half."""
    while fn.op(v) in (ops.FNEG, ops.FABS, ops.FSAT):
        v = fn.arg(v, 0)
    if fn.is_const(v):
        size = fn.bits(v) & SIGN - 1
        return size == 0 or (SINGLE.power(_LOWEST) <= size <= _LARGEST and size & 0x1FFF == 0)
    if fn.op(v) == ops.EXTRACT:
        return fn.op(fn.arg(v, 0)) == ops.UNPACK_HALF
    return fn.op(v) == ops.ROUND_HALF or fn.op(v) == ops.FFMA_HALF


def flushed(x: Real) -> Real:
    return x.unless(x.size_below(_LOWEST), x.constant(x.top() & SIGN))


def _to_bits(operands: list[Real], mode: i64) -> Real:
    x = operands[0]
    # Added to a half, a denormal's count of units ends up in the sum's lowest bits.
    units = (x.magnitude() + x.power(-1)).top() - SINGLE.power(-1) | x.top() >> 16 & 0x8000
    return x.constant(x.size_below(_LOWEST).pick(units, Word(x.b, x.b.pack_half(x.v, ops.ZERO))))


def pack_keeping(low: Real, high: Real) -> Word:
    """PACK_HALF for a host that may flush denormal halves."""
    return call_real("half_bits", _to_bits, [low]).top() | call_real("half_bits", _to_bits, [high]).top() << 16


def _from_bits(operands: list[Real], mode: i64) -> Real:
    b, bits = operands[0].b, operands[0].top()
    units = Real(b, b.to_float((bits & 0x3FF).v, False))
    tiny = (units * units.power(_LOWEST - _FRACTION_BITS)).signed_like(bits << 16)
    return Real(b, b.extract(b.unpack_half(bits.v), 0, ops.F32)).unless((bits & 0x7C00).equals(0), tiny)


def unpack_keeping(bits: Word) -> Real:
    """The half in the low 16 bits, for the same host."""
    return call_real("half_value", _from_bits, [Real(bits.b, bits.v)])
