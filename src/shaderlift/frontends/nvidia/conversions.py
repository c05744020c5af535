"""Conversions between integers and floats, with NVIDIA's saturation and NaN results. A half is held as an f32."""

from mypy_extensions import i64

from shaderlift.frontends.nvidia.integers import funnel_right, shift_left
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import F32, F64, FLUSH, KEEP, ROUNDING, ZERO


def _power_of_two(b: Builder, kind: i64, exponent: i64) -> Value:
    return b.const64(0, (1023 + exponent) << 20) if kind == F64 else b.const((127 + exponent) << 23)


def _kind(b: Builder, x: Value) -> i64:
    return F64 if b.fn.type(x) == F64 else F32


def integral(b: Builder, x: Value, mode: i64) -> Value:
    """Rounded to a whole number, in the mode's direction."""
    direction = mode & ROUNDING
    if direction == ops.NEAREST or direction == ops.TOWARD_ZERO:
        # A denormal becomes zero whether or not it is flushed first.
        return b.unary(ops.ROUND if direction == ops.NEAREST else ops.TRUNC, x)
    return b.unary(ops.FLOOR if direction == ops.DOWNWARD else ops.CEIL, x, mode & (FLUSH | KEEP))


def float_to_int(b: Builder, x: Value, bits: i64, signed: bool, mode: i64) -> Value:
    """To an integer of at most 32 bits, extended to a word. A NaN gives 0, but a double's gives the top bit."""
    kind = _kind(b, x)
    whole = x if mode & ROUNDING == ops.TOWARD_ZERO else integral(b, x, mode)
    magnitude = bits - 1 if signed else bits
    limit = _power_of_two(b, kind, magnitude)
    # The maximum also turns a NaN into the least value.
    result = b.to_integer(b.fmax(whole, b.fneg(limit) if signed else b.zero(kind)), signed)
    result = b.select(b.fcompare(ops.FLE, limit, whole), b.const((1 << magnitude) - 1), result)
    if signed == (kind == F64):
        return result
    return b.select(b.is_nan(x), ZERO if signed else b.const(1 << (bits - 1)), result)


def float_to_int64(b: Builder, x: Value, signed: bool, mode: i64) -> tuple[Value, Value]:
    """The low and high words. A NaN gives the top bit."""
    kind = _kind(b, x)
    whole = integral(b, x, mode)
    magnitude = b.fabs(whole) if signed else b.fmax(whole, b.zero(kind))
    upper = b.unary(ops.TRUNC, b.fmul(magnitude, _power_of_two(b, kind, -32)))
    low = b.to_integer(b.fsub(magnitude, b.fmul(upper, _power_of_two(b, kind, 32))), False)
    high = b.to_integer(upper, False)
    limit = _power_of_two(b, kind, 63 if signed else 64)
    least = b.is_nan(x)
    if signed:
        negative = b.fcompare(ops.FLT, whole, b.zero(kind))
        high = b.select(negative, b.iadd(b.inot(high), b.as_integer(b.ieq(low, ZERO))), high)
        low = b.select(negative, b.ineg(low), low)
        least = b.fcompare(ops.FLEU, whole, b.fneg(limit))
    greatest = b.fcompare(ops.FLE, limit, whole)
    low = b.select(greatest, b.const(ALL_BITS), b.select(least, ZERO, low))
    high = b.select(
        greatest, b.const(i64(0x7FFFFFFF) if signed else ALL_BITS), b.select(least, b.const(0x80000000), high)
    )
    return low, high


def int64_to_float(b: Builder, low: Value, high: Value, signed: bool, kind: i64, direction: i64) -> Value:
    """To an F32 or an F64, rounded once."""
    if kind == F64:
        upper = b.fmul(b.to_float(high, signed, 0, F64), _power_of_two(b, F64, 32))
        return b.fadd(upper, b.to_float(low, False, 0, F64), direction)
    # Keep the top 32 bits, and in the lowest of them whether any other is set.
    if signed:
        fits = b.ieq(high, b.sar(low, b.const(31)))
        dropped = b.select(fits, ZERO, b.offset(b.find_smsb(high), 2))
    else:
        dropped = b.offset(b.find_umsb(high), 1)
    inexact = b.ine(shift_left(b, low, b.isub(b.const(32), dropped)), ZERO)
    top = b.ior(funnel_right(b, low, high, dropped, signed), b.as_integer(inexact))
    return b.fmul(b.to_float(top, signed, direction), b.shl(b.offset(dropped, 127), b.const(23)))


def to_half(b: Builder, x: Value, mode: i64) -> Value:
    """An f32 or a double, rounded once to a half. FLUSH in the mode is about `x`: denormal halves are always kept."""
    direction = mode & ROUNDING
    if b.fn.type(x) == F64:
        # Rounding to odd first makes the second rounding the only one that counts.
        near = b.narrow(x, ops.TOWARD_ZERO | KEEP)
        x = b.ior(near, b.as_integer(b.fcompare(ops.FNE, b.widen(near, KEEP), x, KEEP)))
    elif mode & FLUSH and (direction == ops.UPWARD or direction == ops.DOWNWARD):
        x = b.fmul(x, b.const(ONE_BITS), FLUSH)
    return b.round_half(x, direction | KEEP)
