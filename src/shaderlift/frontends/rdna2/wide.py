"""Arithmetic on 64-bit integers held as pairs, and bit tricks that several handlers share."""

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ONE, ZERO


def shift(b: Builder, op: i64, x: Value, count: Value) -> Value:
    """SHL, SHR or SAR, by a count below 32."""
    return b.shl(x, count) if op == ops.SHL else b.shr(x, count) if op == ops.SHR else b.sar(x, count)


def funnel_right(b: Builder, low: Value, high: Value, count: Value) -> Value:
    """The low word of a pair shifted right by a count below 32."""
    by = b.fn.bits(count)
    if by >= 0:
        return b.ior(b.shr(low, count), b.shl(high, b.const(32 - by))) if by else low
    return b.ior(b.shr(low, count), b.shl(b.shl(high, ONE), b.ixor(count, b.const(31))))


def shift64(b: Builder, op: i64, low: Value, high: Value, count: Value) -> tuple[Value, Value]:
    """SHL, SHR or SAR by the low six bits of a count."""
    small = b.masked(count, 31)
    within = b.ieq(b.masked(count, 32), ZERO)
    if op == ops.SHL:
        moved = b.shl(low, small)
        carried = b.shr(b.shr(low, ONE), b.ixor(small, b.const(31)))
        return b.select(within, moved, ZERO), b.select(within, b.ior(b.shl(high, small), carried), moved)
    moved = shift(b, op, high, small)
    fill = b.sar(high, b.const(31)) if op == ops.SAR else ZERO
    return b.select(within, funnel_right(b, low, high, small), moved), b.select(within, moved, fill)


def pick(b: Builder, values: list[Value], index: Value) -> Value:
    """The value at an index, or the first if there is none there."""
    chosen = values[0]
    for position in range(1, len(values)):
        chosen = b.select(b.ieq(index, b.const(position)), values[position], chosen)
    return chosen


def low_bits(b: Builder, count: Value) -> Value:
    """A mask of fewer than 32 bits."""
    return b.offset(b.shl(ONE, count), -1)


def extract_field(b: Builder, x: Value, offset: Value, width: Value, signed: bool) -> Value:
    """`width` bits from an offset below 32. Past bit 31 they are zeros, or copies of the sign."""
    room = b.isub(b.const(32), offset)
    width = b.umin(width, room)
    return b.sbfe(x, offset, width) if signed else b.ubfe(x, offset, width)


def leading_zeros(b: Builder, highest: Value) -> Value:
    """From the place of the highest bit; -1 stays -1."""
    return b.ior(b.ixor(highest, b.const(31)), b.sar(highest, b.const(31)))


def first_of_two(b: Builder, first: Value, second: Value) -> Value:
    """A bit's place in a pair, from its places in the two words, each -1 for none."""
    return b.umin(first, b.ior(second, b.const(32)))
