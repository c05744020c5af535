"""What a buffer load, store or atomic does at its place."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources import conversions, formats
from shaderlift.frontends.rdna2.resources import descriptors as d
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.formats import FORMATS, Format
from shaderlift.frontends.rdna2.resources.places import BufferPlace
from shaderlift.frontends.rdna2.resources.runtime_formats import RuntimeFormat
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import TRUE, ZERO


def format_bits(form: i64) -> i64:
    """The bits of a V#'s dword 3 that say what an access's data means."""
    if not form & p.FORMATTED or form & p.TYPED:
        return 0
    return d.BUFFER_FORMAT | (1 << 3 * (form & p.COUNT)) - 1


def _raw_size(form: i64) -> i64:
    if form & (p.BYTE | p.SHORT):
        return 1 if form & p.BYTE else 2
    return i64(8) if form & p.WIDE else 4 * max(form & p.COUNT, 1)


@final
class Element:
    """The data of one access, given dword 3 of its V#."""

    def __init__(self, b: Builder, form: i64, word3: i64) -> None:
        self.b: Final = b
        self.form = form
        self.count = form & p.COUNT
        self.layout: Format | None = None
        self.selectors: i64 = i64(d.SAME_CHANNELS) if form & p.TYPED else word3 & d.DST_SEL
        self.size = _raw_size(form)
        if form & p.FORMATTED:
            number = (form >> p.FORMAT_SHIFT if form & p.TYPED else word3 >> 12) & 0x7F
            if number >= formats.BUFFER_FORMATS:
                raise TranslationError(f"buffer format {number} does not exist", b.origin)
            self.layout = FORMATS[number]
            self.size = FORMATS[number].size

    def _is_unaligned(self, place: BufferPlace) -> bool:
        """Formatted elements are aligned to their size, up to a dword, and other accesses need not be."""
        if self.layout is not None or self.size == 1 or not (place.odd or self.form & p.UNALIGNED):
            return False
        return self.b.fn.ones(place.byte) & min(self.size, 4) - 1 != 0

    def load(self, place: BufferPlace) -> list[Value]:
        b, layout, size = self.b, self.layout, self.size
        if self._is_unaligned(place):
            words = [place.load_unaligned(index, min(size, 4)) for index in range((size + 3) >> 2)]
            return words if size > 2 else [b.field(words[0], 0, 16, self.form & p.SIGNED != 0)]
        if layout is None and size < 4:
            word, width = place.load(0), b.const(8 * size)
            return [
                b.sbfe(word, place.bit(size), width) if self.form & p.SIGNED else b.ubfe(word, place.bit(size), width)
            ]
        words = [place.load(index) for index in range((size + 3) >> 2)]
        if layout is None:
            return words
        if 0 < size < 4:
            words[0] = b.shr(words[0], place.bit(size))
        return self.select(
            layout, [conversions.decode(b, layout, words, channel) for channel in range(layout.channels)]
        )

    def select(self, layout: Format, texel: list[Value]) -> list[Value]:
        """The registers that a formatted load fills, from the channels that memory has."""
        b, integer = self.b, layout.integer()
        selectors = self.selectors if layout.channels else i64(0)
        for channel in range(layout.channels, 4):
            texel.append(conversions.one(b, integer) if channel == 3 and not self.form & p.TYPED else ZERO)
        channels = [conversions.select_channel(b, selectors, channel, texel, integer) for channel in range(self.count)]
        return conversions.to_halves(b, channels, integer) if self.form & p.HALVES else channels

    def store(self, place: BufferPlace, data: list[Value]) -> None:
        b, layout = self.b, self.layout
        if layout is not None:
            if self.form & p.HALVES:
                data = conversions.from_halves(b, data, self.count, layout.integer(), layout.kind == formats.SINT)
            data = conversions.encode(b, layout, conversions.unselect(self.selectors, data))
        aligned: Value = TRUE
        if self._is_unaligned(place):
            aligned = b.ieq(b.masked(place.byte, min(self.size, 4) - 1), ZERO)
        b.begin_if(aligned)
        if 0 < self.size < 4:
            place.store_narrow(data[0], self.size)
        else:
            place.store(data)
        if aligned != TRUE:
            b.begin_else()
            for index in range(len(data)):
                place.store_unaligned(index, data[index], min(self.size, 4))
        b.end_if()


def update(place: BufferPlace, form: i64, data: list[Value]) -> list[Value]:
    """An atomic, which outside the bounds does nothing and gives 0."""
    width: i64 = 2 if form & p.WIDE else 1
    return place.atomics().update(form >> p.ATOMIC_SHIFT & 31, data[:width], data[width:], place.reaches(width - 1))


def load_in_any_format(place: BufferPlace, form: i64, word3: Value) -> list[Value]:
    b = place.b
    layout = RuntimeFormat(b, word3)
    words = [place.load(index, b.ult(b.const(4 * index), layout.size)) for index in range(4)]
    words[0] = b.shr(words[0], b.select(b.ult(layout.size, b.const(4)), place.bit(1), ZERO))
    return layout.decode(words, form & p.COUNT, form & p.HALVES != 0)


def store_in_any_format(place: BufferPlace, form: i64, word3: Value, data: list[Value]) -> None:
    b = place.b
    layout = RuntimeFormat(b, word3)
    words = layout.encode(data, form & p.COUNT, form & p.HALVES != 0)
    for size in range(1, 3):
        b.begin_if(b.ieq(layout.size, b.const(size)))
        place.store_narrow(words[0], size)
        b.end_if()
    for index in range(4):
        b.begin_if(b.and_(place.reaches(index), b.ule(b.const(4 * index + 4), layout.size)))
        place.put(index, words[index])
        b.end_if()
