"""Between the bits of a formatted element and the channels that a shader sees."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import formats
from shaderlift.frontends.rdna2.resources.descriptors import SELECT_ONE, SELECT_X
from shaderlift.frontends.rdna2.resources.formats import Format
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import saturating_integer
from shaderlift.ir.ops import ONE, ZERO

ONE_BITS: Final = 0x3F800000


def one(b: Builder, integer: bool) -> Value:
    return ONE if integer else b.const(ONE_BITS)


def _highest(b: Builder, width: Value, signed: bool) -> Value:
    return b.shr(b.const(0x7FFFFFFF if signed else -1), b.isub(b.const(32), width))


def _highest_float(b: Builder, width: Value, signed: bool) -> Value:
    highest = _highest(b, width, signed)
    return b.number(float(b.fn.bits(highest))) if b.fn.is_const(highest) else b.to_float(highest, False)


def decode_channel(b: Builder, kind: i64, word: Value, low: Value, width: Value) -> Value:
    """A channel of fewer than 32 bits."""
    if kind == formats.FLOAT:
        if b.fn.bits(width) == 16 and b.fn.is_const(low):
            return b.half(word, b.fn.imm(low) >> 4)
        # The smaller floats are halves without the sign and the lowest bits.
        return b.half(b.shl(b.ubfe(word, low, width), b.isub(b.const(15), b.umin(width, b.const(15)))), 0)
    signed = kind & 1 != 0
    bits = b.sbfe(word, low, width) if signed else b.ubfe(word, low, width)
    if kind >= formats.UINT:
        return bits
    number = b.to_float(bits, signed)
    if kind >= formats.USCALED:
        return number
    number = b.fdiv(number, _highest_float(b, width, signed))
    return b.fmax(number, b.number(-1.0)) if signed else number


def encode_channel(b: Builder, kind: i64, v: Value, width: Value) -> Value:
    """The bits of a channel of fewer than 32 bits, with anything above them."""
    if kind == formats.FLOAT:
        half = b.pack_half(b.round_half(v), ZERO)
        if b.fn.bits(width) == 16:
            return half
        positive = b.pack_half(b.round_half(b.fmax(v, ZERO), ops.TOWARD_ZERO), ZERO)
        small = b.shr(b.select(b.is_nan(v), b.const(0x7FFF), b.masked(positive, 0x7FFF)), b.isub(b.const(15), width))
        return b.select(b.ieq(width, b.const(16)), half, small)
    signed = kind & 1 != 0
    highest = _highest(b, width, signed)
    if kind <= formats.SNORM:
        unit = b.select(b.is_nan(v), ZERO, b.fmin(b.fmax(v, b.number(-1.0)), b.number(1.0))) if signed else b.fsat(v)
        return b.to_integer(b.unary(ops.ROUND, b.fmul(unit, _highest_float(b, width, signed))), signed)
    if kind <= formats.SSCALED:
        v = saturating_integer(b, v, signed)
    return b.smax(b.smin(v, highest), b.inot(highest)) if signed else b.umin(v, highest)


def decode(b: Builder, layout: Format, words: list[Value], channel: i64) -> Value:
    """A channel that the format has."""
    low: i64 = 0
    for earlier in range(channel):
        low += layout.widths[earlier]
    width: i64 = layout.widths[channel]
    word = words[low >> 5]
    return word if width == 32 else decode_channel(b, layout.kind, word, b.const(low & 31), b.const(width))


def encode(b: Builder, layout: Format, channels: list[Value]) -> list[Value]:
    words: list[Value] = []
    low: i64 = 0
    for channel in range(layout.channels):
        width: i64 = layout.widths[channel]
        if not low & 31:
            words.append(ZERO)
        if width == 32:
            words[-1] = channels[channel]
        else:
            bits = encode_channel(b, layout.kind, channels[channel], b.const(width))
            words[-1] = b.bfi(words[-1], bits, b.const(low & 31), b.const(width))
        low += width
    return words


def selector(selectors: i64, channel: i64) -> i64:
    return selectors >> 3 * channel & 7


def select_channel(b: Builder, selectors: i64, channel: i64, texel: list[Value], integer: bool) -> Value:
    """What `dst_sel` gives for one channel."""
    chosen = selector(selectors, channel)
    return texel[chosen - SELECT_X] if chosen >= SELECT_X else one(b, integer) if chosen == SELECT_ONE else ZERO


def unselect(selectors: i64, channels: list[Value]) -> list[Value]:
    """For a store, `dst_sel` backwards: each of memory's channels takes the first that a load would put it in."""
    texel: list[Value] = [ZERO, ZERO, ZERO, ZERO]
    for channel in range(len(channels) - 1, -1, -1):
        chosen = selector(selectors, channel)
        if chosen >= SELECT_X:
            texel[chosen - SELECT_X] = channels[channel]
    return texel


def to_halves(b: Builder, channels: list[Value], integer: bool) -> list[Value]:
    """The registers of a `d16` load."""
    words: list[Value] = []
    for index in range(0, len(channels), 2):
        low, high = channels[index], channels[index + 1] if index + 1 < len(channels) else ZERO
        if integer:
            words.append(b.bfi(low, high, b.const(16), b.const(16)))
        else:
            words.append(b.pack_half(b.round_half(low), b.round_half(high)))
    return words


def from_halves(b: Builder, words: list[Value], count: i64, integer: bool, signed: bool) -> list[Value]:
    """The channels of a `d16` store."""
    if integer:
        return [b.field(words[index >> 1], 16 * (index & 1), 16, signed) for index in range(count)]
    return [b.half(words[index >> 1], index & 1) for index in range(count)]
