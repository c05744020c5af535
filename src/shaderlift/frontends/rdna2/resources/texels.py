"""Image loads, stores and atomics."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.memory.atomics import Atomics
from shaderlift.frontends.rdna2.resources import conversions
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.state import parts
from shaderlift.frontends.rdna2.resources.views import FIRST_MULTISAMPLED, View
from shaderlift.ir import resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE, ZERO

_RAW_BITS: Final = {"R8Uint": 8, "R16Uint": 16}


@final
class Texel(Atomics):
    """The texel that an instruction names, in one view."""

    def __init__(self, b: Builder, form: i64, view: View, given: list[Value], lod: Value, robust: bool) -> None:
        super().__init__(b)
        image = view.image
        self.form = form
        self.view = view
        self.image: Final = image
        self.robust = robust
        self.integer = image.texel != resources.FLOAT
        self.lod = lod if image.kind == resources.TEXTURE and not image.multisampled else NONE
        supplied = len(given) - 1 if form >> p.DIM_SHIFT & 7 >= FIRST_MULTISAMPLED else len(given)
        self.sample = NONE if not image.multisampled else given[-1] if supplied < len(given) else ZERO
        self.position: Final = [given[axis] if axis < supplied else ZERO for axis in range(image.size_parts())]

    def _inside(self) -> Value:
        b, element = self.b, self.view.element
        if self.robust:
            b.shader.relies_on_robust_images = True
            return TRUE
        size = b.image_size(self.image, self.lod, element)
        inside: Value = TRUE
        for axis in range(len(self.position)):
            inside = b.and_(inside, b.ult(self.position[axis], b.extract(size, axis)))
        if self.lod and self.lod != ZERO:
            inside = b.and_(inside, b.ult(self.lod, b.image_levels(self.image, element)))
        return inside

    def _read(self, sample: Value) -> list[Value]:
        b, coordinates = self.b, parts(self.b, self.position)
        if self.image.kind == resources.TEXTURE:
            result = b.fetch(self.image, coordinates, self.lod, sample, self.view.element)
        else:
            result = b.image_load(self.image, coordinates, sample, self.view.element)
        return [b.extract(result, channel) for channel in range(4)]

    def load(self, outside: list[Value]) -> list[Value]:
        """`outside` is what each channel gives beyond the edges."""
        b, form = self.b, self.form
        inside = self._inside()
        channels = [channel for channel in range(4) if form >> channel & 1]
        samples = [self.sample]
        if form & p.FOUR_SAMPLES and self.sample:
            samples = [b.ior(b.masked(self.sample, ~3), b.const(index)) for index in range(4)]
        results: list[Value] = []
        for sample in samples:
            texel = self._read(sample)
            for channel in channels[:1] if form & p.FOUR_SAMPLES else channels:
                if form & p.PACKED:
                    bits = _RAW_BITS.get(self.image.format, 32)
                    v = b.field(texel[channel], 0, bits, form & p.SIGNED != 0)
                else:
                    v = conversions.select_channel(b, self.view.selectors, channel, texel, self.integer)
                results.append(b.select(inside, v, outside[channel]))
        if form & p.FOUR_SAMPLES and not self.sample:
            results *= 4
        return conversions.to_halves(b, results, self.integer) if form & p.HALVES else results

    def store(self, data: list[Value]) -> None:
        """The host drops a store outside the image."""
        b, form = self.b, self.form
        written = [channel for channel in range(4) if form >> channel & 1]
        if form & p.HALVES:
            data = conversions.from_halves(b, data, len(written), self.integer, self.image.texel == resources.SINT)
        channels: list[Value] = [ZERO, ZERO, ZERO, ZERO]
        for index in range(len(written)):
            channels[written[index]] = data[index]
        if not form & p.PACKED:
            channels = conversions.unselect(self.view.selectors, channels)
        b.image_store(self.image, parts(b, self.position), parts(b, channels), self.sample, self.view.element)

    def atomic(self, data: list[Value]) -> list[Value]:
        return self.update(self.form >> p.ATOMIC_SHIFT & 31, data[:1], data[1:], self._inside())

    def native(self, kind: i64, data: list[Value], expected: list[Value]) -> list[Value]:
        b, at = self.b, parts(self.b, self.position)
        return [b.image_atomic(kind, self.image, at, data[0], expected[0], self.sample, self.view.element)]
