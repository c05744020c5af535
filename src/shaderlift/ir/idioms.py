"""Short sequences of ops that several guests need."""

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F64, NONE, ZERO
from shaderlift.ir.resources import Resource


def saturating_integer(b: Builder, x: Value, signed: bool) -> Value:
    """A float truncated to the nearest 32-bit integer that there is; NaN gives 0."""
    if b.fn.type(x) == F64:
        low = b.const64(0, 0xC1E00000 if signed else 0)
        high = b.const64(0xFFC00000, 0x41DFFFFF) if signed else b.const64(0xFFE00000, 0x41EFFFFF)
        result = b.to_integer(b.fmin(b.fmax(x, low), high), signed)
    else:
        too_high = b.fcompare(ops.FLE, b.const(0x4F000000 if signed else 0x4F800000), x)
        result = b.to_integer(b.fmax(x, b.const(0xCF000000 if signed else 0)), signed)
        result = b.select(too_high, b.const(0x7FFFFFFF if signed else -1), result)
    return b.select(b.is_nan(x), ZERO, result) if signed else result


def multiply_zero_wins(b: Builder, x: Value, y: Value, mode: i64) -> Value:
    """The product in which zero times anything is +0."""
    return b.select(either_is_zero(b, x, y, mode), ZERO, b.fmul(x, y, mode))


def either_is_zero(b: Builder, x: Value, y: Value, mode: i64) -> Value:
    mode &= ~ops.ROUNDING
    return b.or_(b.fcompare(ops.FEQ, x, ZERO, mode), b.fcompare(ops.FEQ, y, ZERO, mode))


def add64(b: Builder, low: Value, high: Value, other_low: Value, other_high: Value) -> tuple[Value, Value]:
    return b.iadd(low, other_low), b.iadd(b.iadd(high, other_high), b.as_integer(b.carry(low, other_low)))


def less64(b: Builder, low: Value, high: Value, other_low: Value, other_high: Value, signed: bool) -> Value:
    upper = b.slt(high, other_high) if signed else b.ult(high, other_high)
    return b.select(b.ieq(high, other_high), b.ult(low, other_low), upper)


def word_index(b: Builder, address: Value) -> Value:
    """The word that holds a byte.

    Where that is exact, the constant part stays last, so that neighbouring accesses share the rest.
    """
    fn = b.fn
    if fn.op(address) == ops.IADD:
        addend = fn.bits(fn.arg(address, 1))
        if addend > 0 and not addend & 3 and fn.ones(fn.arg(address, 0)) + addend < 1 << 32:
            return b.offset(b.shr(fn.arg(address, 0), b.const(2)), addend >> 2)
    return b.shr(address, b.const(2))


def bit_in_word(b: Builder, address: Value, size: i64) -> Value:
    """Where an aligned byte or short starts in its word."""
    return b.shl(b.masked(address, 4 - size), b.const(3))


def narrow_part(b: Builder, word: Value, address: Value, size: i64, signed: bool) -> Value:
    """The aligned byte or short at an address, from the word that holds it."""
    bit, width = bit_in_word(b, address, size), b.const(8 * size)
    return b.sbfe(word, bit, width) if signed else b.ubfe(word, bit, width)


def store_narrow(
    b: Builder, memory: Resource, word: Value, address: Value, size: i64, v: Value, element: Value = NONE
) -> None:
    """Put the low byte or short of `v` at an address in that word, and leave its neighbours alone."""
    bit, mask = bit_in_word(b, address, size), b.const((1 << 8 * size) - 1)
    b.store_bits(memory, word, b.shl(b.iand(v, mask), bit), b.shl(mask, bit), element)
