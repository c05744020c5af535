"""Surface instructions: loads, stores and atomics on storage images."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.nvidia import atomics, texels
from shaderlift.frontends.nvidia.descriptors import COHERENT, LAYERED, UNKNOWN_FORMAT, axes_of
from shaderlift.frontends.nvidia.handle import Handle
from shaderlift.frontends.nvidia.handles import bound_handle, traced_handles
from shaderlift.frontends.nvidia.texels import vector
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE, TRUE, ZERO
from shaderlift.ir.resources import DIM_1D, DIM_2D, DIM_3D, DIM_BUFFER, SINT, Resource

# By the dimension field, which both chips share.
SHAPES: Final = [DIM_1D, DIM_BUFFER, DIM_1D | LAYERED, DIM_2D, DIM_2D | LAYERED, DIM_3D]

# The size of a raw access, numbered as in the instruction.
CONVERTED: Final = -1
_WORD: Final = 4
_FORMATS: Final = (
    "R8Uint",
    "R8Sint",
    "R16Uint",
    "R16Sint",
    "R32Uint",
    "R32G32Uint",
    "R32G32B32A32Uint",
    "R32G32B32A32Uint",
)
_BYTES_LOG2: Final = (0, 0, 1, 1, 2, 3, 4, 4)

# Beside those in `atomics.py`: the type that takes its sign from the image, and the operation with its own opcode.
BY_FORMAT: Final = 6
COMPARE_AND_SWAP: Final = -1


@final
class Surface:
    """An instruction, as its front end decoded it."""

    def __init__(self, shape: i64, coordinates: i64) -> None:
        self.shape = shape
        self.coordinates = coordinates  # The first register.
        # The place of the handle, or with a bank of -1 the handle itself.
        self.bank: i64 = -1
        self.word: i64 = 0
        self.handle: Value = NONE
        self.size: i64 = CONVERTED
        self.mask: i64 = 15  # The channels of an access that converts.
        self.in_bytes = False  # x counts bytes, not texels.
        self.clamps = False  # Outside the image, the nearest texel is meant. Otherwise nothing is.
        self.coherent = False
        self.fault: i64 = PT


@final
class _Texel:
    """Where an access goes, in one of the images that its handle may be."""

    def __init__(self, t: Thread, surface: Surface, handle: Handle, form: str, written: bool) -> None:
        b, descriptors = t.b, t.stage.descriptors
        image: Resource = descriptors.image(handle, surface.shape, form)
        if surface.coherent:
            image.coherent = True
            image.flags |= COHERENT
        self.image: Final = image
        self.element = descriptors.element(handle, image)
        coordinates = [t.reg(surface.coordinates + axis) for axis in range(axes_of(surface.shape))]
        if surface.in_bytes:
            coordinates[0] = b.sar(coordinates[0], b.const(_BYTES_LOG2[surface.size]))
        if image.layered:
            coordinates.append(t.reg(surface.coordinates + len(coordinates)))
        coordinates = texels.rescale(t, image, coordinates, written)
        self.present: Value = TRUE
        if surface.clamps:
            coordinates = texels.clamped(b, coordinates, b.image_size(image, NONE, self.element))
        elif not texels.host_checks_bounds(t, image):
            self.present = texels.inside(b, coordinates, b.image_size(image, NONE, self.element))
            if image.dim == DIM_BUFFER and not written:
                coordinates = [b.select(self.present, coordinates[0], ZERO)]
        self.coordinates = vector(b, coordinates)


def _handles(t: Thread, surface: Surface) -> list[Handle]:
    if surface.bank >= 0:
        return bound_handle(t, surface.bank, surface.word)
    return traced_handles(t, surface.handle, True)


def _format(surface: Surface) -> str:
    return UNKNOWN_FORMAT if surface.size == CONVERTED else _FORMATS[surface.size]


def _channels(surface: Surface) -> list[int]:
    """The channel that each register is."""
    if surface.size == CONVERTED:
        return [channel for channel in range(4) if surface.mask >> channel & 1]
    return list(range(1 << max(_BYTES_LOG2[surface.size] - 2, 0)))


def load(t: Thread, surface: Surface, register: i64) -> None:
    """The guard must already be a branch, here and for the two below."""
    b, channels = t.b, _channels(surface)
    results = [ZERO] * len(channels)
    fault: Value = FALSE
    handles = _handles(t, surface)
    for handle in handles:
        chosen = TRUE if handle is handles[0] else handle.condition
        at = _Texel(t, surface, handle, _format(surface), False)
        texel = b.image_load(at.image, at.coordinates, NONE, at.element, i64(0) if surface.fault == PT else ops.SPARSE)
        for index in range(len(channels)):
            v = b.select(at.present, b.extract(texel, channels[index]), ZERO)
            results[index] = b.select(chosen, v, results[index])
        if surface.fault != PT:
            fault = b.select(chosen, b.not_(b.emit(ops.IS_RESIDENT, ops.BOOL, b.extract(texel, 4))), fault)
    for index in range(len(results)):
        t.set_reg(register + index, results[index])
    t.set_pred(surface.fault, fault)


def store(t: Thread, surface: Surface, register: i64) -> None:
    b, channels = t.b, _channels(surface)
    texel = [ZERO, ZERO, ZERO, ZERO]
    for index in range(len(channels)):
        texel[channels[index]] = t.reg(register + index)
    if 0 <= surface.size < _WORD:
        texel[0] = b.field(texel[0], 0, 8 << _BYTES_LOG2[surface.size], surface.size & 1 != 0)
    for handle in _handles(t, surface):
        at = _Texel(t, surface, handle, _format(surface), True)
        # Hosts drop a store outside an image, but not one outside a buffer.
        b.begin_if(b.and_(handle.condition, at.present) if at.image.dim == DIM_BUFFER else handle.condition)
        b.image_store(at.image, at.coordinates, vector(b, texel), NONE, at.element)
        b.end_if()


def atomic(t: Thread, surface: Surface, operation: i64, kind: i64, operand: i64, register: i64 = RZ) -> None:
    """`operand` is a register; a compare-and-swap has what it expects there, and the new value in the next."""
    b = t.b
    if kind not in (atomics.U32, atomics.S32, atomics.F32, atomics.HALVES, BY_FORMAT):
        raise t.refusal("64-bit atomics on images are not supported")
    if surface.fault != PT:
        raise t.refusal("a host's atomic does not say whether the texel was resident")
    surface.size = _WORD
    swaps = operation == COMPARE_AND_SWAP
    expected: Value = t.reg(operand) if swaps else NONE
    v = t.reg(operand + 1 if swaps else operand)
    old = b.temporary(ZERO)
    for handle in _handles(t, surface):
        form = "R32Sint" if kind == atomics.S32 else "R32Uint"
        if kind == BY_FORMAT:
            form = t.stage.descriptors.atomic_format(handle)
        at = _Texel(t, surface, handle, form, True)
        code = _atomic_code(t, operation, kind, at.image.texel == SINT)
        b.begin_if(b.and_(handle.condition, at.present))
        b.set(old, b.image_atomic(code, at.image, at.coordinates, v, expected, NONE, at.element))
        b.end_if()
    t.set_reg(register, b.take(old))


def _atomic_code(t: Thread, operation: i64, kind: i64, signed: bool) -> i64:
    if operation == COMPARE_AND_SWAP:
        return ops.ATOMIC_COMPARE_EXCHANGE
    if kind == atomics.F32 or kind == atomics.HALVES:
        return atomics.atomic_kind(t, operation, kind)
    # Only the order of two texels depends on their sign.
    code = atomics.atomic_kind(t, operation, atomics.U32)
    return atomics.atomic_kind(t, operation, atomics.S32) if signed and code <= ops.ATOMIC_UMAX else code
