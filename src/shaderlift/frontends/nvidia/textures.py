"""Texture instructions. Maxwell and Ampere encode them differently, but agree on their operands and their meaning."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.nvidia import cubes, texels
from shaderlift.frontends.nvidia.descriptors import DIMENSION, LAYERED, MULTISAMPLED, axes_of, is_uniform
from shaderlift.frontends.nvidia.handle import Handle
from shaderlift.frontends.nvidia.handles import bound_handle, traced_handles
from shaderlift.frontends.nvidia.texels import vector
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F32, FALSE, NONE, ONE, TRUE, ZERO
from shaderlift.ir.resources import DIM_1D, DIM_2D, DIM_3D, DIM_BUFFER, DIM_CUBE, IMAGE, Resource

# What an access does.
SAMPLE: Final = 0
FETCH: Final = 1
GATHER: Final = 2
GRADIENT: Final = 3
LOD_QUERY: Final = 4
SIZE_QUERY: Final = 5
SAMPLES_QUERY: Final = 6

# Where the level of detail comes from.
AUTOMATIC: Final = 0
LEVEL_ZERO: Final = 1
BIASED: Final = 2
EXPLICIT: Final = 3

# Texel offsets. The value is also the number of registers that hold them.
ONE_OFFSET: Final = 1
FOUR_OFFSETS: Final = 2

_FAULT: Final = 4  # The place among an access's results of whether a sparse texture lacked the texel.


@final
class Access:
    """An instruction, as its front end decoded it."""

    def __init__(self, kind: i64, shape: i64, mask: i64) -> None:
        self.kind = kind
        self.shape = shape
        self.mask = mask  # The components that are wanted.
        # The place of the handle. With a bank of -1 it is `handle`, or else the first source of its register group.
        self.bank: i64 = -1
        self.word: i64 = 0
        self.handle: Value = NONE
        self.level: i64 = AUTOMATIC
        self.clamps_level = False
        self.clamps_texel = False
        self.offsets: i64 = 0
        self.compare = False
        self.channel: i64 = 0
        self.halves = False  # Results are rounded and packed two to a register.
        self.half_rounding: i64 = ops.NEAREST
        self.fault: i64 = PT
        # The sources are in two runs of registers. In a short form they are shared out evenly between the two.
        self.first: i64 = RZ
        self.second: i64 = RZ
        self.short = False
        self.short_split: i64 = 0  # How many are in the first run, where it is not the usual number.


@final
class _Sources:
    """The operands of an access, read from its registers."""

    def __init__(self, t: Thread, access: Access) -> None:
        b, kind = t.b, access.kind
        axes = axes_of(access.shape)
        layered = access.shape & LAYERED != 0
        in_register: i64 = 1 if access.bank < 0 and not access.handle else 0
        self.handle = access.handle
        self.coordinates: list[Value] = []
        self.gradients: list[Value] = []
        self.layer: Value = NONE
        self.level: Value = NONE
        self.least_level: Value = NONE
        self.offsets: list[Value] = []
        self.reference: Value = NONE
        self.sample: Value = NONE
        if kind >= SIZE_QUERY or kind == GRADIENT:
            if in_register:
                self.handle = t.reg(access.first)
            at = access.first + in_register
            if kind >= SIZE_QUERY:
                self.level = t.reg(at)
                return
            self.coordinates = [t.reg(at + axis) for axis in range(axes)]
            self.gradients = [t.reg(access.second + index) for index in range(2 * axes)]
            if layered:
                self.layer = b.masked(t.reg(at + axes), 0xFFFF)
            if access.offsets:
                self.offsets = [b.shr(t.stage.guesses.as_constant(t.reg(at + axes), t.offset), b.const(16))]
            return

        leading: i64 = 1 if layered or access.clamps_level else 0
        has_level: i64 = 1 if access.level >= BIASED else 0
        has_last: i64 = 1 if access.compare or access.shape & MULTISAMPLED else 0
        split = leading + axes
        count = split + in_register + has_level + access.offsets + has_last
        if access.short:
            if count > 4:
                raise t.refusal("a short form has at most four sources")
            split = access.short_split or (2 if count > 2 else 1)
        words = [t.reg(access.first + at if at < split else access.second + at - split) for at in range(count)]
        if layered:
            self.layer = b.masked(words[0], 0xFFFF)
        if access.clamps_level:
            self.least_level = b.fmul(b.to_float(b.field(words[0], 16, 12), False), b.number(1 / 256))
        at = leading + axes
        self.coordinates = words[leading:at]
        if in_register:
            self.handle = words[at]
        at += in_register
        if has_level:
            self.level = words[at]
        at += has_level
        self.offsets = [t.stage.guesses.as_constant(word, t.offset) for word in words[at : at + access.offsets]]
        if access.compare:
            self.reference = words[count - 1]
        elif has_last:
            self.sample = words[count - 1]


def execute(t: Thread, access: Access, register: i64, second_register: i64 = -1) -> None:
    """Results go to the registers from one on, or if there is a second, two components to each run."""
    results = _results(t, access)
    first_run: i64 = i64(4) if second_register < 0 else 1 if access.halves else 2
    for index in range(len(results)):
        t.set_reg(register + index if index < first_run else second_register + index - first_run, results[index])


def _results(t: Thread, access: Access) -> list[Value]:
    """The contents of the destination registers, in order."""
    _check(t, access)
    _apply_guard(t, access)
    b = t.b
    sources = _Sources(t, access)
    if access.shape & DIMENSION == DIM_CUBE and not sources.gradients:
        sources.coordinates = cubes.direction(b, sources.coordinates)
    if access.bank >= 0:
        handles = bound_handle(t, access.bank, access.word)
    else:
        handles = traced_handles(t, sources.handle, False)
    # Each is read by every lane, since a branch would upset the derivatives.
    results = _with_handle(t, access, sources, handles[-1])
    for handle in handles[:-1]:
        others = _with_handle(t, access, sources, handle)
        results = [b.select(handle.condition, others[index], results[index]) for index in range(len(results))]
    t.set_pred(access.fault, results[_FAULT])
    wanted = [results[component] for component in range(4) if access.mask >> component & 1]
    if not access.halves:
        return wanted
    halves = [b.round_half(v, access.half_rounding | ops.KEEP) for v in wanted] + [ZERO]
    return [b.pack_half(halves[at], halves[at + 1]) for at in range(0, len(wanted), 2)]


def _check(t: Thread, access: Access) -> None:
    dimension = access.shape & DIMENSION
    if dimension == DIM_3D and (access.shape & LAYERED or access.compare):
        raise t.refusal("a 3D texture has no layers and no depth comparison")
    if dimension == DIM_CUBE and (access.offsets or access.kind == FETCH):
        raise t.refusal("a cube has no texel offsets and no integer coordinates")
    if access.kind == GATHER and dimension not in (DIM_2D, DIM_CUBE):
        raise t.refusal("only a 2D texture or a cube can be gathered")
    if access.shape & MULTISAMPLED and (dimension != DIM_2D or access.level == EXPLICIT):
        raise t.refusal("a multisampled texture is 2D and has one level")
    if access.kind == LOD_QUERY and (t.program.stage != "ps" or access.mask > 3):
        raise t.refusal("a host gives only the two levels of detail, and only to a fragment shader")
    if access.kind == SAMPLES_QUERY and access.mask != 4:
        raise t.refusal("of a texture's type, a host gives only the number of samples")


def _apply_guard(t: Thread, access: Access) -> None:
    """A quad keeps its derivatives only if all its lanes sample, so a guard that may split one becomes a select."""
    guard = t.branched or t.guard
    if guard == TRUE:
        return
    derived = access.kind == LOD_QUERY or (access.kind == SAMPLE and access.level in (AUTOMATIC, BIASED))
    if derived and t.program.stage == "ps" and not is_uniform(t.b.fn, guard):
        t.end_guard()
        t.guard_with(guard)
    else:
        t.branch_on_guard()


def _with_handle(t: Thread, access: Access, sources: _Sources, handle: Handle) -> list[Value]:
    """Four components and the fault. Components that are not wanted are ZERO."""
    b, descriptors, kind = t.b, t.stage.descriptors, access.kind
    if kind == SIZE_QUERY:
        return _size(t, access, sources, handle)
    if kind == SAMPLES_QUERY:
        texture = descriptors.queried(handle, DIM_2D | MULTISAMPLED)
        count = b.image_samples(texture, descriptors.element(handle, texture)) if texture.multisampled else ONE
        return [ZERO, ZERO, count, ZERO, FALSE]
    if kind == FETCH:
        return _fetch(t, access, sources, handle)
    view = _View(t, handle, descriptors.texture(handle, access.shape, access.compare))
    if kind == LOD_QUERY:
        levels = view.levels(t, sources.coordinates)
        return [
            _fixed_point(t, b.extract(levels, 1, F32)),
            _fixed_point(t, b.extract(levels, 0, F32)),
            ZERO,
            ZERO,
            FALSE,
        ]
    if kind == GATHER:
        return _gather(t, access, sources, view)
    return _components(t, access, _sample(t, access, sources, view), access.compare)


@final
class _View:
    """A texture with its sampler."""

    def __init__(self, t: Thread, handle: Handle, texture: Resource) -> None:
        descriptors = t.stage.descriptors
        self.texture: Final = texture
        self.element = descriptors.element(handle, texture)
        self.sampler = descriptors.sampler(handle)
        self.sampler_element = descriptors.sampler_element(handle, self.sampler)

    def levels(self, t: Thread, coordinates: list[Value]) -> Value:
        return t.b.query_lod(self.texture, self.sampler, vector(t.b, coordinates), self.element, self.sampler_element)


def _detail(access: Access) -> i64:
    return i64(0) if access.fault == PT else ops.SPARSE


def _components(t: Thread, access: Access, texel: Value, single: bool) -> list[Value]:
    b = t.b
    results = [ZERO, ZERO, ZERO, ZERO, FALSE]
    for component in range(i64(4)):
        if access.mask >> component & 1:
            results[component] = b.extract(texel, i64(0) if single else component)
    if access.fault != PT:
        results[_FAULT] = b.not_(b.emit(ops.IS_RESIDENT, ops.BOOL, b.extract(texel, 4)))
    return results


def _fixed_point(t: Thread, level: Value) -> Value:
    """With 8 bits on each side of the point."""
    b = t.b
    bounded = b.fmin(b.fmax(b.fmul(level, b.number(256.0)), b.number(-32768.0)), b.number(32767.0))
    return b.to_integer(b.unary(ops.ROUND, bounded), True)


def _position(t: Thread, coordinates: list[Value], layer: Value) -> Value:
    return vector(t.b, [*coordinates, t.b.to_float(layer, False)] if layer else coordinates)


def _sample(t: Thread, access: Access, sources: _Sources, view: _View) -> Value:
    b, coordinates = t.b, sources.coordinates
    level: Value = sources.level if access.level == EXPLICIT else ZERO if access.level == LEVEL_ZERO else NONE
    bias: Value = sources.level if access.level == BIASED else NONE
    gradients = sources.gradients
    if t.stage.quads.all_active and access.level == AUTOMATIC and not gradients:
        gradients = t.stage.quads.gradients(coordinates)
    offset: Value = NONE
    if sources.offsets and sources.offsets[0] != ZERO:
        steps = [b.field(sources.offsets[0], 4 * axis, 4, True) for axis in range(len(coordinates))]
        if b.fn.is_const(sources.offsets[0]):
            offset = vector(b, steps)
        else:
            coordinates = _moved(t, view, coordinates, steps, _level_used(t, view, coordinates, level, bias, gradients))
    return b.sample(
        view.texture,
        view.sampler,
        _position(t, coordinates, sources.layer),
        sources.reference,
        offset,
        level,
        bias,
        vector(b, gradients[0::2]) if gradients else NONE,
        vector(b, gradients[1::2]) if gradients else NONE,
        sources.least_level if not level else NONE,
        view.element,
        view.sampler_element,
        _detail(access),
    )


def _level_used(
    t: Thread, view: _View, coordinates: list[Value], level: Value, bias: Value, gradients: list[Value]
) -> Value:
    """The level nearest to the one that a sample will read."""
    b = t.b
    if gradients:
        size = b.image_size(view.texture, ZERO, view.element)
        squares = [ZERO, ZERO]
        for index in range(len(gradients)):
            step = b.fmul(gradients[index], b.to_float(b.extract(size, index >> 1), False))
            squares[index & 1] = b.fadd(squares[index & 1], b.fmul(step, step))
        level = b.fmul(b.unary(ops.LOG2, b.fmax(squares[0], squares[1])), b.number(0.5))
    elif not level and t.program.stage == "ps":
        levels = view.levels(t, coordinates)
        level = b.fadd(b.extract(levels, 1, F32), bias) if bias else b.extract(levels, 0, F32)
    if level <= ZERO:
        return ZERO
    nearest = b.to_integer(b.unary(ops.ROUND, b.fmin(b.fmax(level, ZERO), b.number(31.0))), False)
    return b.umin(nearest, b.offset(b.image_levels(view.texture, view.element), -1))


def _moved(t: Thread, view: _View, coordinates: list[Value], steps: list[Value], level: Value) -> list[Value]:
    """Hosts take only constant offsets in a sample, so others move the coordinates."""
    b = t.b
    size = b.image_size(view.texture, level, view.element)
    return [
        b.fadd(coordinates[axis], b.fdiv(b.to_float(steps[axis], True), b.to_float(b.extract(size, axis), False)))
        for axis in range(len(coordinates))
    ]


def _gather(t: Thread, access: Access, sources: _Sources, view: _View) -> list[Value]:
    b, coordinates = t.b, sources.coordinates.copy()
    if t.job.gather_bias:
        size = b.image_size(view.texture, ZERO, view.element)
        nudge = b.const((126 - t.job.gather_bias) << 23)
        for axis in range(i64(2)):
            coordinates[axis] = b.fadd(coordinates[axis], b.fdiv(nudge, b.to_float(b.extract(size, axis), False)))
    position = _position(t, coordinates, sources.layer)
    if access.offsets != FOUR_OFFSETS:
        packed = sources.offsets[0] if access.offsets else ZERO
        return _components(t, access, _gather_once(t, access, sources, view, position, packed, 0), False)
    # Each component is the first texel of its own footprint, which a gather gives last.
    results = [ZERO, ZERO, ZERO, ZERO, FALSE]
    for component in range(i64(4)):
        if access.mask >> component & 1:
            texel = _gather_once(t, access, sources, view, position, sources.offsets[component >> 1], component & 1)
            results[component] = b.extract(texel, 3)
            results[_FAULT] = b.or_(results[_FAULT], _components(t, access, texel, True)[_FAULT])
    return results


def _gather_once(
    t: Thread, access: Access, sources: _Sources, view: _View, position: Value, packed: Value, half: i64
) -> Value:
    b = t.b
    offset: Value = NONE
    if packed != ZERO:
        offset = b.vector(b.field(packed, 16 * half, 6, True), b.field(packed, 16 * half + 8, 6, True))
    channel: i64 = i64(0) if access.compare else access.channel
    return b.gather(
        view.texture,
        view.sampler,
        position,
        channel,
        sources.reference,
        offset,
        view.element,
        view.sampler_element,
        _detail(access),
    )


def _fetch(t: Thread, access: Access, sources: _Sources, handle: Handle) -> list[Value]:
    """Outside the texture there are zeros."""
    b, descriptors, shape = t.b, t.stage.descriptors, access.shape
    if shape == DIM_1D and access.level != EXPLICIT and not access.offsets and descriptors.is_buffer(handle):
        shape = DIM_BUFFER
    texture = descriptors.texture(handle, shape, False)
    element = descriptors.element(handle, texture)
    coordinates = sources.coordinates.copy()
    if access.offsets:
        for axis in range(len(coordinates)):
            coordinates[axis] = b.iadd(coordinates[axis], b.field(sources.offsets[0], 4 * axis, 4, True))
    if sources.layer:
        coordinates.append(sources.layer)
    coordinates = texels.rescale(t, texture, coordinates)
    level: Value = NONE if shape == DIM_BUFFER or texture.multisampled else sources.level or ZERO
    present: Value = TRUE
    if access.clamps_texel or not texels.host_checks_bounds(t, texture):
        if level > ZERO:
            wanted, level = level, b.umin(level, b.offset(b.image_levels(texture, element), -1))
            present = b.ieq(wanted, level)
        size = b.image_size(texture, level, element)
        if access.clamps_texel:
            coordinates, present = texels.clamped(b, coordinates, size), TRUE
        else:
            present = b.and_(present, texels.inside(b, coordinates, size))
            if shape == DIM_BUFFER:
                coordinates = [b.select(present, coordinates[0], ZERO)]
    texel = b.fetch(texture, vector(b, coordinates), level, sources.sample, element, _detail(access))
    results = _components(t, access, texel, False)
    for component in range(4):
        results[component] = b.select(present, results[component], ZERO)
    return results


def _size(t: Thread, access: Access, sources: _Sources, handle: Handle) -> list[Value]:
    """The size as GLSL orders it, then ones, and last the number of levels."""
    b, descriptors = t.b, t.stage.descriptors
    texture = descriptors.queried(handle, DIM_2D)
    element = descriptors.element(handle, texture)
    has_levels = texture.kind != IMAGE and texture.dim != DIM_BUFFER and not texture.multisampled
    results = [ONE, ONE, ONE, ONE, FALSE]
    size = b.image_size(texture, sources.level if has_levels else NONE, element)
    scale = texels.scale_of(t, texture)
    for axis in range(texture.size_parts()):
        if access.mask >> axis & 1:
            results[axis] = texels.guest_size(b, b.extract(size, axis), scale if axis < 2 else NONE)
    if has_levels and access.mask & 8:
        results[3] = b.image_levels(texture, element)
    return results
