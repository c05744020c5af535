"""Instructions that sample a texture, and those about the samples of a pixel."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.arithmetic import load_vector
from shaderlift.frontends.dxbc.thread import Thread
from shaderlift.ir import ops, ports
from shaderlift.ir import resources as res
from shaderlift.ir.function import Value
from shaderlift.ir.ops import F32, NONE, ONE, U32, ZERO
from shaderlift.ir.resources import Resource

SIXTEENTH: Final = 0x3D800000
# The standard patterns for 1, 2, 4, 8 and 16 samples, one after another, so that n samples start at n.
# A byte is x, then y, in sixteenths of a pixel from its centre, as signed hex digits.
SAMPLE_PATTERNS: Final = bytes.fromhex("00 00 44cc ea6ea226 1df351dbb59f3779 11fdd24fbe25533be609caa4807c6798")
SAMPLE_POSITIONS: Final = b"".join([place.to_bytes(4, "little") for place in SAMPLE_PATTERNS])


def lift_sample(t: Thread) -> None:
    b = t.b
    opcode = t.program.opcode
    sparse = opcode >= op.GATHER4_S
    at: i64 = 2 if sparse else 1
    view = t.view(at + 1)
    texture = _filtered(t, view.resource)
    sampler = t.view(at + 2)
    coordinates = load_vector(t, at, texture.axes() + (1 if texture.layered else 0))
    reference: Value = NONE
    lod: Value = NONE
    bias: Value = NONE
    gradient_x: Value = NONE
    gradient_y: Value = NONE
    min_lod: Value = NONE
    if opcode == op.SAMPLE_C or opcode == op.SAMPLE_C_CL_S:
        reference = _reference(t, at + 3, texture, sampler.resource)
    elif opcode == op.SAMPLE_C_LZ or opcode == op.SAMPLE_C_LZ_S:
        reference = _reference(t, at + 3, texture, sampler.resource)
        lod = ZERO
    elif opcode == op.SAMPLE_L or opcode == op.SAMPLE_L_S:
        lod = t.scalar(at + 3)
    elif opcode == op.SAMPLE_B or opcode == op.SAMPLE_B_CL_S:
        bias = t.scalar(at + 3)
    elif opcode == op.SAMPLE_D or opcode == op.SAMPLE_D_CL_S:
        gradient_x = load_vector(t, at + 3, texture.axes())
        gradient_y = load_vector(t, at + 4, texture.axes())
    derivatives = t.registers.derivatives
    # GLSL has no comparing sample of a cube array by gradients.
    if not (lod or gradient_x or (reference and view.shape == tk.TEXTURE_CUBE_ARRAY)):
        if derivatives.needs_gradients(coordinates, texture.axes()):
            scale = b.unary(ops.EXP2, bias, ops.LOOSE) if bias else NONE
            gradient_x = derivatives.gradient(ops.DDX, coordinates, texture.axes(), scale)
            gradient_y = derivatives.gradient(ops.DDY, coordinates, texture.axes(), scale)
            bias = NONE
    last = t.program.count - 1
    if opcode >= op.SAMPLE_CL_S and t.program.operands[last].kind != tk.NULL:
        min_lod = t.scalar(last)
        if min_lod == ZERO:  # What fxc passes when the source has no clamp.
            min_lod = NONE
    texel = b.sample(
        texture,
        sampler.resource,
        coordinates,
        reference,
        _constant_offset(t, texture),
        lod,
        bias,
        gradient_x,
        gradient_y,
        min_lod,
        view.element,
        sampler.element,
        residency_detail(t),
    )
    if reference:
        t.store_all(0, b.extract(texel, 0, F32))
    else:
        select_channels(t, at + 1, texture, texel)
        t.store(0)
    store_status(t, texel)


def lift_gather(t: Thread) -> None:
    b = t.b
    opcode = t.program.opcode
    address: i64 = 2 if opcode >= op.GATHER4_S else 1
    programmable = op.GATHER4_PO <= opcode <= op.GATHER4_PO_C or opcode >= op.GATHER4_PO_S
    at = address + (2 if programmable else 1)
    view = t.view(at)
    texture = view.resource
    if (
        texture.kind != res.TEXTURE
        or texture.multisampled
        or (texture.dim != res.DIM_2D and texture.dim != res.DIM_CUBE)
    ):
        raise t.program.refuse("only a 2D or cube texture can be gathered")
    sampler = t.view(at + 1)
    coordinates = load_vector(t, address, texture.axes() + (1 if texture.layered else 0))
    offset = _constant_offset(t, texture)
    if programmable:
        if offset or texture.dim == res.DIM_CUBE:
            raise t.program.refuse("a programmable offset is for a 2D texture, without an immediate one")
        t.load(address + 1, 3)
        offset = b.vector(b.field(t.source(address + 1, 0), 0, 6, True), b.field(t.source(address + 1, 1), 0, 6, True))
    reference: Value = NONE
    channel = t.program.operands[at + 1].component(0)
    if t.program.count > at + 2:
        if channel:
            raise t.program.refuse("a comparing gather reads only red")
        reference = _reference(t, at + 2, texture, sampler.resource)
    texel = b.gather(
        texture, sampler.resource, coordinates, channel, reference, offset, view.element, sampler.element,
        residency_detail(t),
    )  # fmt: skip
    select_channels(t, at, texture, texel)
    t.store(0)
    store_status(t, texel)


def lift_lod(t: Thread) -> None:
    view = t.view(2)
    texture = _filtered(t, view.resource)
    sampler = t.view(3)
    levels = t.b.query_lod(texture, sampler.resource, load_vector(t, 1, texture.axes()), view.element, sampler.element)
    store_swizzled(t, 2, t.b.extract(levels, 0, F32), t.b.extract(levels, 1, F32), ZERO, ZERO)


def _filtered(t: Thread, texture: Resource) -> Resource:
    if texture.kind != res.TEXTURE or texture.multisampled or texture.dim == res.DIM_BUFFER:
        raise t.program.refuse("a buffer or a multisampled texture cannot be sampled")
    return texture


def _reference(t: Thread, position: i64, texture: Resource, sampler: Resource) -> Value:
    if texture.dim == res.DIM_3D or texture.texel != res.FLOAT:
        raise t.program.refuse("a 3D or integer texture cannot be compared with")
    texture.compare = True
    sampler.compare = True
    return t.scalar(position)


def _constant_offset(t: Thread, texture: Resource) -> Value:
    program, b = t.program, t.b
    axes = texture.axes()
    if program.texel_offsets >> 9 & (1 << 4 * axes) - 1 == 0:
        return NONE
    if texture.dim == res.DIM_CUBE:
        raise program.refuse("a cube has no texel offsets")
    return b.vector(
        b.const(program.texel_offset(0)),
        b.const(program.texel_offset(1)) if axes > 1 else i64(-1),
        b.const(program.texel_offset(2)) if axes > 2 else i64(-1),
    )


def residency_detail(t: Thread) -> i64:
    """SPARSE, if the instruction reports whether its memory is mapped."""
    return ops.SPARSE if t.program.opcode >= op.GATHER4_S and t.mask(1) else i64(0)


def is_resident(t: Thread, texel: Value) -> Value:
    return t.b.emit(ops.IS_RESIDENT, ops.BOOL, t.b.extract(texel, 4))


def store_status(t: Thread, texel: Value) -> None:
    """A status is opaque to the shader. Ours is the answer that check_access_fully_mapped will give."""
    if residency_detail(t):
        t.program.token &= ~tk.SATURATE
        t.store_all(1, t.b.as_mask(is_resident(t, texel)))


def select_channels(t: Thread, position: i64, texture: Resource, texel: Value) -> None:
    """Put a texel in the results, by the swizzle of the resource at `position`."""
    operand = t.program.operands[position]
    mask = t.mask(0)
    for lane in range(i64(4)):
        if mask >> lane & 1:
            t.results[lane] = t.b.extract(texel, operand.component(lane), F32 if texture.texel == res.FLOAT else U32)


def store_swizzled(t: Thread, position: i64, x: Value, y: Value, z: Value, w: Value) -> None:
    for lane in range(i64(4)):
        component = t.program.operands[position].component(lane)
        t.results[lane] = x if component == 0 else y if component == 1 else z if component == 2 else w
    t.store(0)


def _sample_count(t: Thread) -> Value:
    if t.program.operands[1].kind == tk.RASTERIZER:
        t.b.shader.depend_on("samples")
        if t.job.samples:
            return t.b.const(t.job.samples)
        return t.b.uniform_word(t.views.host_table("rasterizer", 1), 0)
    view = t.view(1)
    if not view.resource.multisampled:
        raise t.program.refuse("the texture is not multisampled")
    return t.b.image_samples(view.resource, view.element)


def lift_sample_info(t: Thread) -> None:
    count = _sample_count(t)
    store_swizzled(t, 1, count if t.program.token & 0x800 else t.b.to_float(count, False), ZERO, ZERO, ZERO)


def lift_sample_position(t: Thread) -> None:
    b = t.b
    count = _sample_count(t)
    sample = t.scalar(2)
    known = b.and_(b.ult(sample, count), b.ule(count, b.const(16)))
    place = b.select(known, b.iadd(count, sample), ONE)
    position = b.load(t.views.table("sample_positions", SAMPLE_POSITIONS), place)
    store_swizzled(t, 1, _sixteenths(t, position, 4), _sixteenths(t, position, 0), ZERO, ZERO)


def _sixteenths(t: Thread, word: Value, offset: i64) -> Value:
    return t.b.fmul(t.b.to_float(t.b.field(word, offset, 4, True), True), t.b.const(SIXTEENTH))


def lift_evaluate(t: Thread) -> None:
    b = t.b
    program = t.program
    sample: Value = NONE
    x: Value = NONE
    y: Value = NONE
    if program.opcode == op.EVAL_SAMPLE_INDEX:
        sample = t.scalar(2)
    elif program.opcode == op.EVAL_SNAPPED:
        t.load(2, 3)
        x = _sixteenths(t, t.source(2, 0), 0)
        y = _sixteenths(t, t.source(2, 1), 0)
    operand = program.operands[1]
    inputs = t.outline.linkage.inputs
    mask = t.mask(0)
    t.load(1, mask)  # The result for an input that is not interpolated.
    number, start, end = t.candidates(operand)
    for lane in range(i64(4)):
        if mask >> lane & 1 == 0:
            continue
        v = t.source(1, lane)
        for index in range(start, end):
            register = inputs.registers[index]
            if register is None:
                continue
            component = operand.component(lane)
            port = register.port
            builtin = inputs.builtins[4 * index + component]
            if builtin:
                port = b.shader.ports[(builtin >> 4) - 1]
                component = builtin & 15
                if port.builtin == ports.FRAG_COORD and not number:
                    raise program.refuse("the position cannot be evaluated")
            if port is None or port.number != res.FLOAT or port.builtin == ports.FRAG_COORD:
                continue
            if port.interpolation != ports.FLAT and component < port.components:
                evaluated = t.modified(b.interpolate(port, component, sample, x, y), operand.modifier)
                v = b.select(b.ieq(number, b.const(index)), evaluated, v) if number else evaluated
        t.results[lane] = v
    t.store(0)
