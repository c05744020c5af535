"""Samples, gathers and level queries."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources import conversions, cube
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.state import parts
from shaderlift.frontends.rdna2.resources.views import View
from shaderlift.ir import ops, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.resources import Resource

# Every host takes constant offsets in this range.
_LEAST_OFFSET: Final = -8
_MOST_OFFSET: Final = 7
_GATHER_ORDER: Final = ((0, 1), (1, 1), (1, 0), (0, 0))


@final
class Request:
    """An instruction's operands, in the new function."""

    def __init__(self, form: i64, coordinates: list[Value]) -> None:
        self.form = form
        self.coordinates: Final = coordinates
        self.direction: list[Value] = []  # What a cube's coordinates were made from, if that is known.
        self.divergent = False  # The lanes of a quad may have different descriptors.
        self.offsets: Value = NONE
        self.reference: Value = NONE
        self.lod: Value = NONE
        self.bias: Value = NONE
        self.clamp: Value = NONE
        self.gradient_x: list[Value] = []
        self.gradient_y: list[Value] = []


def _padded(values: list[Value], count: i64) -> list[Value]:
    return values if len(values) == count else [values[i] if i < len(values) else ZERO for i in range(count)]


@final
class Sampling:
    """One instruction, on one image with one sampler."""

    def __init__(
        self, b: Builder, request: Request, view: View, sampler: Resource, sampler_element: Value, unnormalized: bool
    ) -> None:
        image = view.image
        self.b: Final = b
        self.request: Final = request
        self.image: Final = image
        self.element = view.element
        self.sampler: Final = sampler
        self.sampler_element = sampler_element
        self.lod, self.bias, self.clamp = request.lod, request.bias, request.clamp
        axes = image.axes()
        if image.multisampled or (image.compare and image.dim == resources.DIM_3D):
            raise TranslationError(f"Vulkan cannot sample a {image.view()} image in this way", b.origin)
        self.layer: Value = NONE
        self.gradient_x, self.gradient_y = request.gradient_x, request.gradient_y
        if image.dim == resources.DIM_CUBE:
            self.position = self._cube_direction()
        else:
            self.position = _padded(request.coordinates, axes)
            self.layer = request.coordinates[axes] if image.layered else NONE
            if self.gradient_x:
                self.gradient_x, self.gradient_y = _padded(self.gradient_x, axes), _padded(self.gradient_y, axes)
            if unnormalized:
                self.position = self._divided(self.position, ZERO)
                self.gradient_x, self.gradient_y = (
                    self._divided(self.gradient_x, ZERO),
                    self._divided(self.gradient_y, ZERO),
                )

    def _cube_direction(self) -> list[Value]:
        b, request = self.b, self.request
        if request.direction:
            self.layer = request.direction[3] if len(request.direction) > 3 else NONE
            return request.direction[:3]
        number = b.to_integer(b.fadd(b.fmax(request.coordinates[2], ZERO), b.number(0.5)), False)
        face, middle = b.masked(number, 7), b.number(1.5)
        self.layer = b.to_float(b.shr(number, b.const(3)), False)
        if self.gradient_x:
            self.gradient_x = cube.on_face(b, face, self.gradient_x[0], self.gradient_x[1], ZERO)
            self.gradient_y = cube.on_face(b, face, self.gradient_y[0], self.gradient_y[1], ZERO)
        s, t = b.fsub(request.coordinates[0], middle), b.fsub(request.coordinates[1], middle)
        if request.offsets:
            size, offsets = self._size(self._nearest_level(), 0), self._offsets(2)
            s, t = (
                b.fadd(s, b.fdiv(b.to_float(offsets[0], True), size)),
                b.fadd(t, b.fdiv(b.to_float(offsets[1], True), size)),
            )
        # Just over a half, so that a point on an edge stays on the guest's face.
        return cube.on_face(b, face, s, t, b.const(0x3F000001))

    def _size(self, level: Value, axis: i64) -> Value:
        b = self.b
        return b.to_float(b.extract(b.image_size(self.image, level, self.element), axis), False)

    def _divided(self, texels: list[Value], level: Value) -> list[Value]:
        return [self.b.fdiv(texels[axis], self._size(level, axis)) for axis in range(len(texels))]

    def _offsets(self, count: i64) -> list[Value]:
        return [self.b.field(self.request.offsets, 8 * axis, 6, True) for axis in range(count)]

    def _coordinates(self, position: list[Value]) -> Value:
        return parts(self.b, [*position, self.layer] if self.layer else position)

    def _settle_lod(self) -> None:
        """The host has an implicit level only in pixel shaders, and only if the whole quad has one image."""
        b, stage = self.b, self.b.shader.stage
        if self.lod or self.gradient_x or (stage == "ps" and not self.request.divergent):
            return
        if stage == "cs" or stage == "ps":
            self.gradient_x = [self._across_quad(v, 1) for v in self.position]
            self.gradient_y = [self._across_quad(v, 2) for v in self.position]
        else:
            self.lod = b.fmax(self.bias or ZERO, self.clamp) if self.clamp else self.bias or ZERO
            self.clamp = NONE
        self.bias = NONE

    def _across_quad(self, v: Value, lane: i64) -> Value:
        b = self.b
        if b.shader.stage == "ps":
            change = b.derivative(ops.DDX if lane == 1 else ops.DDY, v)
        else:
            change = b.fsub(b.quad(ops.QUAD_READ, v, lane), b.quad(ops.QUAD_READ, v, 0))
        return b.fmul(change, b.unary(ops.EXP2, self.bias)) if self.bias else change

    def _footprint(self, gradient: list[Value]) -> Value:
        b = self.b
        total: Value = ZERO
        for axis in range(len(gradient)):
            texels = b.fmul(gradient[axis], self._size(ZERO, axis if axis < self.image.size_parts() else 0))
            total = b.ffma(texels, texels, total)
        return total

    def _unclamped_lod(self) -> Value:
        b = self.b
        if self.lod:
            return self.lod
        if self.gradient_x:
            larger = b.fmax(self._footprint(self.gradient_x), self._footprint(self.gradient_y))
            return b.fmul(b.unary(ops.LOG2, larger), b.number(0.5))
        lod = b.extract(self._query(), 1)
        return b.fadd(lod, self.bias) if self.bias else lod

    def _query(self) -> Value:
        position = parts(self.b, self.position)
        return self.b.query_lod(self.image, self.sampler, position, self.element, self.sampler_element)

    def _nearest_level(self) -> Value:
        b = self.b
        if self.lod == ZERO or (self.image.dim == resources.DIM_CUBE and not self.lod):
            return ZERO
        lod = b.fmin(b.fmax(self._unclamped_lod(), b.fmax(self.clamp or ZERO, ZERO)), b.number(15.0))
        level = b.to_integer(b.fadd(lod, b.number(0.5)), False)
        return b.umin(level, b.offset(b.image_levels(self.image, self.element), -1))

    def _apply_offsets(self, constant_only: bool) -> Value:
        """The op's operand, or NONE with the position moved instead."""
        b = self.b
        if not self.request.offsets or self.request.offsets == ZERO or self.image.dim == resources.DIM_CUBE:
            return NONE
        offsets = self._offsets(len(self.position))
        taken = True
        for offset in offsets:
            bits = b.fn.bits(offset)
            if bits >= 0 or constant_only:
                taken = taken and bits >= 0 and _LEAST_OFFSET <= (bits ^ 0x80000000) - 0x80000000 <= _MOST_OFFSET
        if taken:
            return parts(b, offsets)
        moves = self._divided([b.to_float(offset, True) for offset in offsets], self._nearest_level())
        self.position = [b.fadd(self.position[axis], moves[axis]) for axis in range(len(moves))]
        return NONE

    def _finish(self, texel: list[Value], mask: i64) -> list[Value]:
        chosen = [texel[channel] for channel in range(len(texel)) if mask >> channel & 1]
        if self.request.form & p.HALVES:
            return conversions.to_halves(self.b, chosen, self.image.texel != resources.FLOAT)
        return chosen

    def sample(self) -> list[Value]:
        b = self.b
        self._settle_lod()
        offset = self._apply_offsets(True)
        result = b.sample(
            self.image,
            self.sampler,
            self._coordinates(self.position),
            self.request.reference,
            offset,
            self.lod,
            self.bias,
            parts(b, self.gradient_x) if self.gradient_x else NONE,
            parts(b, self.gradient_y) if self.gradient_x else NONE,
            self.clamp,
            self.element,
            self.sampler_element,
        )
        mask = self.request.form & p.COUNT
        texel = [b.extract(result, 0 if self.image.compare else i) if mask >> i & 1 else NONE for i in range(4)]
        return self._finish(texel, mask)

    def query(self) -> list[Value]:
        b = self.b
        self._settle_lod()
        if b.shader.stage == "ps":
            result = self._query()
            return self._finish([b.extract(result, 0), b.extract(result, 1), ZERO, ZERO], self.request.form & p.COUNT)
        lod = self._unclamped_lod()
        last = b.to_float(b.offset(b.image_levels(self.image, self.element), -1), False)
        return self._finish([b.fmin(b.fmax(lod, ZERO), last), lod, ZERO, ZERO], self.request.form & p.COUNT)

    def gather(self, one_level: bool) -> list[Value]:
        b, image, request = self.b, self.image, self.request
        if image.dim != resources.DIM_2D and (image.dim != resources.DIM_CUBE or not one_level):
            raise TranslationError(f"Vulkan cannot gather from this level of a {image.view()} image", b.origin)
        channel: i64 = 0
        while not request.form >> channel & 1:
            channel += 1
        if not one_level or request.form & p.HORIZONTAL:
            self._settle_lod()
            return self._finish(self._gather_by_samples(channel), 15)
        self.lod = ZERO
        offset = self._apply_offsets(False)
        result = b.gather(
            image,
            self.sampler,
            self._coordinates(self.position),
            i64(0) if image.compare else channel,
            request.reference,
            offset,
            self.element,
            self.sampler_element,
        )
        return self._finish([b.extract(result, index) for index in range(4)], 15)

    def _gather_by_samples(self, channel: i64) -> list[Value]:
        """Vulkan gathers only from the first level, but a sample at a texel's centre gives that texel."""
        b, request = self.b, self.request
        level = self._nearest_level()
        half = b.number(0.5)
        corner = [
            b.unary(ops.FLOOR, b.fsub(b.fmul(self.position[axis], self._size(level, axis)), half)) for axis in range(2)
        ]
        if request.offsets:
            offsets = self._offsets(2)
            corner = [b.fadd(corner[axis], b.to_float(offsets[axis], True)) for axis in range(2)]
        texels: list[Value] = []
        for index in range(4):
            x, y = (index - 1, 0) if request.form & p.HORIZONTAL else _GATHER_ORDER[index]
            centre = self._divided([b.fadd(corner[0], b.number(x + 0.5)), b.fadd(corner[1], b.number(y + 0.5))], level)
            result = b.sample(
                self.image,
                self.sampler,
                self._coordinates(centre),
                request.reference,
                lod=b.to_float(level, False),
                element=self.element,
                sampler_element=self.sampler_element,
            )
            texels.append(b.extract(result, i64(0) if self.image.compare else channel))
        return texels
