"""Integer coordinates in textures and images: the host's render scale, and the edges."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.nvidia.descriptors import CANNOT_RESCALE, NEEDS_SCALE, WRITTEN
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops, ports, support
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE, ZERO
from shaderlift.ir.resources import DIM_2D, DIM_BUFFER, Resource

# 1 + 2^-20. A host's division may fall just short of a whole quotient.
_JUST_OVER_ONE: Final = 0x3F800008


def vector(b: Builder, parts: list[Value]) -> Value:
    count = len(parts)
    return b.vector(
        parts[0],
        parts[1] if count > 1 else i64(-1),
        parts[2] if count > 2 else i64(-1),
        parts[3] if count > 3 else i64(-1),
    )


def scale_of(t: Thread, resource: Resource, written: bool = False) -> Value:
    """The host's scale for a resource that is addressed in texels, or NONE if it has none."""
    b, buffer, stage = t.b, t.stage.support, t.program.stage
    scalable = resource.dim == DIM_2D and resource.array == 1 and stage in ("vs", "ps", "cs")
    resource.flags |= NEEDS_SCALE | (WRITTEN if written else 0) | (0 if scalable and not written else CANNOT_RESCALE)
    if buffer is None or not scalable:
        return NONE
    index = b.ordinal(resource)
    if stage == "vs":
        index = b.iadd(index, b.uniform_word(buffer, 4 * support.FRAGMENT_SCALE_COUNT))
    return b.load_uniform(buffer, b.offset(b.umin(index, b.const(support.SCALES - 2)), support.RENDER_SCALE + 1), ZERO)


def rescale(t: Thread, resource: Resource, coordinates: list[Value], written: bool = False) -> list[Value]:
    """The guest's coordinates as the host's."""
    b = t.b
    scale = scale_of(t, resource, written)
    if not scale:
        return coordinates
    size = b.fabs(scale)
    unscaled = b.fcompare(ops.FEQ, scale, b.const(ONE_BITS))
    scaled = coordinates.copy()
    for axis in range(i64(2)):
        place = b.fmul(b.to_float(coordinates[axis], True), size)
        if t.program.stage == "ps":
            # A negative scale keeps the fragment's place within its block of host pixels.
            own = b.builtin(ports.FRAG_COORD, axis)
            within = b.fsub(own, b.fmul(size, b.unary(ops.FLOOR, b.fdiv(own, size))))
            place = b.fadd(place, b.select(b.fcompare(ops.FLT, scale, ZERO), within, ZERO))
        scaled[axis] = b.select(unscaled, coordinates[axis], b.to_integer(place, True))
    return scaled


def guest_size(b: Builder, size: Value, scale: Value) -> Value:
    """A width or height of the host's, as the guest believes it to be."""
    if not scale:
        return size
    return b.to_integer(b.fmul(b.fdiv(b.to_float(size, False), b.fabs(scale)), b.const(_JUST_OVER_ONE)), False)


def host_checks_bounds(t: Thread, resource: Resource) -> bool:
    """Whether the host itself gives zeros outside the resource. If so, the module is made to require that."""
    if resource.dim == DIM_BUFFER:
        t.shader.relies_on_robust_buffers |= t.job.robust_buffers
        return t.job.robust_buffers
    t.shader.relies_on_robust_images |= t.job.robust_images
    return t.job.robust_images


def inside(b: Builder, coordinates: list[Value], size: Value) -> Value:
    """Whether the coordinates, with any layer, name a texel."""
    within: Value = TRUE
    for axis in range(len(coordinates)):
        within = b.and_(within, b.ult(coordinates[axis], b.extract(size, axis)))
    return within


def clamped(b: Builder, coordinates: list[Value], size: Value) -> list[Value]:
    """The nearest texel."""
    return [
        b.smax(b.smin(coordinates[axis], b.offset(b.extract(size, axis), -1)), ZERO) for axis in range(len(coordinates))
    ]
