"""Instructions that reach a texture or a typed view by integer coordinates, and those that ask its size."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.arithmetic import load_vector, vector_of
from shaderlift.frontends.dxbc.sampling import residency_detail, select_channels, store_status, store_swizzled
from shaderlift.frontends.dxbc.stage import FLOAT_ONE
from shaderlift.frontends.dxbc.thread import Thread
from shaderlift.frontends.dxbc.views import View
from shaderlift.ir import resources as res
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ONE, TRUE, ZERO
from shaderlift.ir.resources import Resource

R32_FORMATS: Final = ("R32Float", "R32Sint", "R32Uint")
RESINFO_RECIPROCAL: Final = 1
RESINFO_UINT: Final = 2


def _has_levels(image: Resource) -> bool:
    return image.kind == res.TEXTURE and image.dim != res.DIM_BUFFER and not image.multisampled


def _needs_checks(t: Thread, image: Resource) -> bool:
    if image.dim == res.DIM_BUFFER:
        t.b.shader.relies_on_robust_buffers |= t.job.robust_buffers
        return not t.job.robust_buffers
    t.b.shader.relies_on_robust_images |= t.job.robust_images
    return not t.job.robust_images


def _level_exists(t: Thread, view: View, level: Value) -> Value:
    if level == ZERO:
        return TRUE
    return t.b.ult(level, t.b.image_levels(view.resource, view.element) if _has_levels(view.resource) else ONE)


def _within(t: Thread, view: View, position: i64, level: Value) -> Value:
    """Whether the coordinates that were loaded for a source are inside a level."""
    b = t.b
    size = b.image_size(view.resource, level, view.element)
    inside: Value = TRUE
    for axis in range(view.resource.size_parts()):
        inside = b.and_(inside, b.ult(t.source(position, axis), b.extract(size, axis)))
    return inside


def lift_texel_load(t: Thread) -> None:
    """ld, ldms and ld_uav_typed."""
    b = t.b
    program = t.program
    at: i64 = 2 if program.opcode >= op.GATHER4_S else 1
    view = t.view(at + 1)
    image = view.resource
    unordered = program.opcode == op.LD_UAV_TYPED or program.opcode == op.LD_UAV_TYPED_S
    if image.kind != (res.IMAGE if unordered else res.TEXTURE) or image.dim == res.DIM_CUBE:
        raise program.refuse("the instruction cannot load from that kind of resource")
    if image.multisampled != (program.count > at + 2):
        raise program.refuse("a multisampled texture is loaded by ldms, and no other")
    count = image.size_parts()
    t.load(at, (1 << count) - 1 | (8 if _has_levels(image) else 0))
    if program.texel_offsets:
        for axis in range(image.axes()):
            t.sources[4 * at + axis] = b.offset(t.source(at, axis), program.texel_offset(axis))
    level = t.source(at, 3) if _has_levels(image) else NONE
    sample = t.scalar(at + 2) if image.multisampled else NONE
    inside: Value = TRUE
    if _needs_checks(t, image):
        if level:
            inside = _level_exists(t, view, level)
            level = b.select(inside, level, ZERO)
        inside = b.and_(inside, _within(t, view, at, level))
        for axis in range(count):
            t.sources[4 * at + axis] = b.select(inside, t.source(at, axis), ZERO)
    if unordered:
        _choose_format(t, view)
        texel = b.image_load(image, vector_of(t, at, count), NONE, view.element, residency_detail(t))
    else:
        texel = b.fetch(image, vector_of(t, at, count), level, sample, view.element, residency_detail(t))
    select_channels(t, at + 1, image, texel)
    if inside != TRUE:
        for lane in range(i64(4)):
            if t.mask(0) >> lane & 1:
                outside = _missing_alpha(t, view) if program.operands[at + 1].component(lane) == 3 else ZERO
                t.results[lane] = b.select(inside, t.results[lane], outside)
    t.store(0)
    store_status(t, texel)


def _stated_format(t: Thread, view: View) -> str:
    """What the job's `tex` or `img` says of a view in space 0, or ""."""
    if ":" in view.resource.slot or view.resource.array != 1:
        return ""
    unordered = view.resource.kind == res.IMAGE
    t.b.shader.depend_on(f"{'img' if unordered else 'tex'}.{view.first}")
    state = (t.job.img if unordered else t.job.tex).get(view.first)
    return "" if state is None or state.fmt == "Unknown" else state.fmt


def _missing_alpha(t: Thread, view: View) -> Value:
    """Alpha out of range: 0, or 1 for a format that has none."""
    stated = _stated_format(t, view)
    if not stated or "A" in stated:
        return ZERO
    return t.b.const(FLOAT_ONE) if view.resource.texel == res.FLOAT else ONE


def _choose_format(t: Thread, view: View) -> None:
    """For a view that is read."""
    image = view.resource
    if image.format != "Unknown":
        return
    stated = _stated_format(t, view)
    if stated:
        if (res.UINT if stated.endswith("Uint") else res.SINT if stated.endswith("Sint") else res.FLOAT) != image.texel:
            raise t.program.refuse(f"the job's `img` gives {image.slot} the format {stated}, which is not of its type")
        image.format = stated
    elif not t.job.formatless_reads or t.job.target == "glsl":
        # Unless the container says that the shader needs more, Direct3D lets it read only these.
        if not t.outline.reads_more_formats and "normalized" not in image.origin:
            image.format = R32_FORMATS[image.texel]
        elif not t.job.formatless_reads:
            raise t.program.refuse(f"the host needs the format of {image.slot}: give it in the job field `img`")


def _begin_change(t: Thread, view: View, position: i64) -> Value:
    """Open an `if` for coordinates that are in range, and give them."""
    coordinates = load_vector(t, position, view.resource.size_parts())
    t.b.begin_if(_within(t, view, position, NONE) if _needs_checks(t, view.resource) else TRUE)
    return coordinates


def lift_texel_store(t: Thread) -> None:
    view = t.view(0)
    if view.resource.kind != res.IMAGE:
        raise t.program.refuse("the view is not typed")
    texel = load_vector(t, 2, 4)
    t.b.image_store(view.resource, _begin_change(t, view, 1), texel, NONE, view.element)
    t.b.end_if()


def texel_atomic(t: Thread, view: View, position: i64, kind: i64, v: Value, expected: Value) -> Value:
    b = t.b
    image = view.resource
    if image.texel == res.FLOAT:
        raise t.program.refuse("an atomic needs an integer view")
    image.format = R32_FORMATS[image.texel]
    old = b.temporary(ZERO)
    b.set(old, b.image_atomic(kind, image, _begin_change(t, view, position), v, expected, NONE, view.element))
    b.end_if()
    return b.take(old)


def lift_resinfo(t: Thread) -> None:
    b = t.b
    view = t.view(2)
    image = view.resource
    form = t.program.token >> 11 & 3
    if view.shape <= tk.BUFFER or view.shape >= tk.RAW_BUFFER or form > RESINFO_UINT:
        raise t.program.refuse("resinfo is for textures, and gives floats, reciprocals or integers")
    level = t.scalar(1)
    exists = _level_exists(t, view, level)
    size = b.image_size(image, b.select(exists, level, ZERO) if _has_levels(image) else NONE, view.element)
    extents = image.size_parts() - (1 if image.layered else 0)
    for axis in range(i64(4)):
        v: Value = ZERO
        if axis == 3:
            v = b.image_levels(image, view.element) if _has_levels(image) else ONE
        elif axis < image.size_parts():
            v = b.select(exists, b.extract(size, axis), ZERO)
        if form != RESINFO_UINT:
            v = b.to_float(v, False)
        t.results[axis] = b.rcp(v) if form == RESINFO_RECIPROCAL and axis < extents else v
    store_swizzled(t, 2, t.results[0], t.results[1], t.results[2], t.results[3])
