"""Formatted buffer accesses through a V# whose format only the shader sees."""

from struct import pack
from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.memory.arrays import only_array
from shaderlift.frontends.rdna2.resources import conversions, formats
from shaderlift.frontends.rdna2.resources.descriptors import SELECT_ONE, SELECT_X
from shaderlift.frontends.rdna2.wide import pick
from shaderlift.ir import resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ONE, ZERO
from shaderlift.ir.resources import Resource


def _table(b: Builder) -> Resource:
    """A word for each format: four widths of 6 bits, the kind in 3, and the size in bytes in 5."""
    table = only_array(b.shader, resources.TABLE, "buffer_formats")
    if table.data:
        return table
    rows = [0] * 128
    for number, layout in enumerate(formats.FORMATS):
        rows[number] = int(layout.kind) << 24 | int(layout.size) << 27
        for channel, width in enumerate(layout.widths):
            rows[number] |= width << 6 * channel
    table.data = pack("<128I", *rows)
    return table


@final
class RuntimeFormat:
    def __init__(self, b: Builder, word3: Value) -> None:
        self.b: Final = b
        self.word3 = word3
        row = b.load(_table(b), b.field(word3, 12, 7))
        self.widths: Final = [b.field(row, 6 * channel, 6) for channel in range(4)]
        self.kind = b.field(row, 24, 3)
        self.size = b.field(row, 27, 5)
        self.integer = b.ieq(b.shr(self.kind, ONE), b.const(formats.UINT >> 1))

    def _narrow(self, width: Value) -> Value:
        """A width for which the narrow conversions are defined."""
        return self.b.umax(self.b.umin(width, self.b.const(16)), ONE)

    def decode(self, words: list[Value], count: i64, halves: bool) -> list[Value]:
        b = self.b
        one = b.select(self.integer, ONE, b.const(conversions.ONE_BITS))
        texel: list[Value] = []
        low: Value = ZERO
        for channel in range(4):
            width = self.widths[channel]
            word, start = pick(b, words, b.shr(low, b.const(5))), b.masked(low, 31)
            kinds = [conversions.decode_channel(b, kind, word, start, self._narrow(width)) for kind in range(7)]
            value = b.select(b.ieq(width, b.const(32)), word, pick(b, kinds, self.kind))
            texel.append(b.select(b.ieq(width, ZERO), one if channel == 3 else ZERO, value))
            low = b.iadd(low, width)
        channels: list[Value] = []
        for channel in range(count):
            chosen = b.select(b.ieq(self.size, ZERO), ZERO, b.field(self.word3, 3 * channel, 3))
            constant = b.select(b.ieq(chosen, b.const(SELECT_ONE)), one, ZERO)
            channels.append(b.select(b.ult(chosen, b.const(SELECT_X)), constant, pick(b, texel, b.masked(chosen, 3))))
        if not halves:
            return channels
        integers, floats = conversions.to_halves(b, channels, True), conversions.to_halves(b, channels, False)
        return [b.select(self.integer, integers[index], floats[index]) for index in range(len(floats))]

    def encode(self, data: list[Value], count: i64, halves: bool) -> list[Value]:
        b = self.b
        if halves:
            views = [conversions.from_halves(b, data, count, view > 0, view == 2) for view in range(3)]
            view = b.select(self.integer, b.offset(self.kind, 1 - formats.UINT), ZERO)
            data = [pick(b, [each[index] for each in views], view) for index in range(count)]
        words: list[Value] = [ZERO, ZERO, ZERO, ZERO]
        low: Value = ZERO
        for channel in range(4):
            v: Value = ZERO
            for given in range(count - 1, -1, -1):
                v = b.select(b.ieq(b.field(self.word3, 3 * given, 3), b.const(SELECT_X + channel)), data[given], v)
            width = self.widths[channel]
            kinds = [conversions.encode_channel(b, kind, v, self._narrow(width)) for kind in range(7)]
            bits = b.select(b.ieq(width, b.const(32)), v, pick(b, kinds, self.kind))
            for index in range(channel + 1):
                here = b.ieq(b.shr(low, b.const(5)), b.const(index))
                words[index] = b.select(here, b.bfi(words[index], bits, b.masked(low, 31), width), words[index])
            low = b.iadd(low, width)
        return words
