"""MIMG instructions, and the arithmetic that prepares a cube's coordinates."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.resources import forms, state
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.smem import read_sgprs
from shaderlift.frontends.rdna2.vector import operands
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE, ONE, ZERO

_GET_RESINFO: Final = 0x0E
_LANE_MASK_SHIFT: Final = 12
_GET_LOD: Final = 0x60
_FIRST_CUBE_KEY: Final = 0x144

_TYPE_3D: Final = 10
_TYPE_CUBE: Final = 11
_TYPE_1D_ARRAY: Final = 12
_TYPE_2D_ARRAY: Final = 13
_TYPE_MULTISAMPLED: Final = 14


@final
class _Address:
    """Reads an instruction's address registers in order."""

    def __init__(self, wave: Wave, inst: Inst, floats: bool, whole_quad: bool) -> None:
        self.wave = wave
        self.inst: Final = inst
        self.floats = floats
        self.whole_quad = whole_quad  # Derivatives take the coordinates of inactive lanes too.
        self.position: i64 = 0
        self.pending: Value = NONE  # A dword whose upper half comes next.

    def dword(self) -> Value:
        wave, inst, position = self.wave, self.inst, self.position
        self.position += 1
        self.pending = NONE
        listed = f.MIMG_NSA.of(inst.word)
        if listed and position > 4 * listed:
            raise wave.refuse("lists fewer address registers than it reads")
        register = inst.nsa(position) if listed and position else f.MIMG_VADDR.of(inst.word) + position
        return wave.vgpr_all(register) if self.whole_quad else wave.vgpr(register)

    def next(self, halves: bool) -> Value:
        if not halves:
            return self.dword()
        b = self.wave.b
        upper: i64 = 1 if self.pending else 0
        word = self.pending or self.dword()
        self.pending = NONE if upper else word
        return b.half(word, upper) if self.floats else b.field(word, 16 * upper, 16)

    def group(self, count: i64, halves: bool) -> Value:
        """A tuple that starts at a dword."""
        self.pending = NONE
        return state.parts(self.wave.b, [self.next(halves) for _ in range(count)])


def _bit_count(mask: i64) -> i64:
    return (mask & 1) + (mask >> 1 & 1) + (mask >> 2 & 1) + (mask >> 3)


def lift_image(wave: Wave, inst: Inst) -> None:
    b, word = wave.b, inst.word
    traits = forms.traits_of(inst.opcode)
    short = f.MIMG_R128.of(word)
    words = read_sgprs(wave, 4 * f.MIMG_SRSRC.of(word), 4 if short else 8)
    if short:
        words += [ZERO, ZERO, ZERO, ZERO]
    mask = f.MIMG_DMASK.of(word)
    if inst.opcode.number == _GET_RESINFO:
        _query_size(wave, inst, words)
        return
    form = traits & forms.FORM | (mask or 1) | f.MIMG_DIM.of(word) << p.DIM_SHIFT
    form |= (p.HALVES if f.MIMG_D16.of(word) else 0) | (p.UNNORMALIZED if f.MIMG_UNORM.of(word) else 0)
    channels = i64(4) if traits & (forms.GATHERS | p.FOUR_SAMPLES) else _bit_count(mask or 1)
    dwords = (channels + 1) >> 1 if form & p.HALVES else channels
    image = state.descriptor(b, words)
    if traits & (forms.SAMPLES | forms.GATHERS):
        _sample(wave, inst, traits, form, image, dwords)
    else:
        _access(wave, inst, traits, form, image, dwords)


def _sample(wave: Wave, inst: Inst, traits: i64, form: i64, image: Value, dwords: i64) -> None:
    b, word = wave.b, inst.word
    dim, halves = f.MIMG_DIM.of(word), f.MIMG_A16.of(word) != 0
    implicit = not traits & (forms.HAS_LOD | forms.LEVEL_ZERO | forms.HAS_GRADIENTS)
    address = _Address(wave, inst, True, implicit)
    offsets = address.dword() if traits & forms.HAS_OFFSETS else NONE
    bias = address.next(halves) if traits & forms.HAS_BIAS else NONE
    reference = address.dword() if traits & forms.HAS_REFERENCE else NONE
    gradient_x: Value = NONE
    gradient_y: Value = NONE
    if traits & forms.HAS_GRADIENTS:
        gradient_x = address.group(forms.GRADIENTS[dim], traits & forms.HALF_GRADIENTS != 0)
        gradient_y = address.group(forms.GRADIENTS[dim], traits & forms.HALF_GRADIENTS != 0)
    coordinates = address.group(forms.COORDINATES[dim], halves)
    lod = address.next(halves) if traits & forms.HAS_LOD else ZERO if traits & forms.LEVEL_ZERO else NONE
    clamp = address.next(halves) if traits & forms.HAS_CLAMP else NONE
    words = read_sgprs(wave, 4 * f.MIMG_SSAMP.of(word), 4)
    if traits & forms.ADJUSTS:
        words[3] = _without_lane_mask(b.fn, words[3])
    sampler = state.descriptor(b, words)
    kind = p.IMAGE_GATHER if traits & forms.GATHERS else p.IMAGE_SAMPLE
    kind = p.IMAGE_LOD if inst.opcode.number == _GET_LOD else kind
    values = [image, sampler, coordinates, lod, wave.active(), offsets, reference, bias, clamp, gradient_x, gradient_y]
    _receive(wave, inst, state.emit(b, ops.GUEST_READ, kind, values, form), dwords)


def _without_lane_mask(fn: Function, word: Value) -> Value:
    """The console's `_a` samples take a mask of quads in an S#'s last dword, from bit 12. It changes no texel."""
    if fn.op(word) == ops.IOR:
        for side in range(2):
            if fn.op(fn.arg(word, side)) == ops.SHL and fn.bits(fn.arg(fn.arg(word, side), 1)) == _LANE_MASK_SHIFT:
                return fn.arg(word, 1 - side)
    return word


def _access(wave: Wave, inst: Inst, traits: i64, form: i64, image: Value, dwords: i64) -> None:
    b, word = wave.b, inst.word
    halves, first = f.MIMG_A16.of(word) != 0, f.MIMG_VDATA.of(word)
    address = _Address(wave, inst, False, False)
    coordinates = address.group(forms.COORDINATES[f.MIMG_DIM.of(word)], halves)
    values = [image, NONE, coordinates, address.next(halves) if traits & forms.HAS_LOD else ZERO, wave.active()]
    if f.MIMG_GLC.of(word) and wave.program.stores:
        form |= p.COHERENT
    if not traits & forms.LOADS:
        values.append(state.parts(b, [wave.vgpr(first + index) for index in range(dwords)]))
    if traits & forms.UPDATES and dwords != (2 if traits & forms.COMPARES else 1):
        raise wave.refuse("64-bit image atomics are not implemented")
    if traits & forms.LOADS:
        _receive(wave, inst, state.emit(b, ops.GUEST_READ, p.IMAGE_LOAD, values, form), dwords)
        return
    wave.begin_active()
    if traits & forms.STORES:
        state.emit(b, ops.GUEST_EFFECT, p.IMAGE_STORE, values, form)
    else:
        old = state.emit(b, ops.GUEST_EFFECT, p.IMAGE_ATOMIC, values, form)
        if f.MIMG_GLC.of(word):
            wave.set_vgpr(first, b.extract(old, 0))
    wave.end_active()


def _receive(wave: Wave, inst: Inst, result: Value, dwords: i64) -> None:
    first = f.MIMG_VDATA.of(inst.word)
    for index in range(dwords):
        wave.set_vgpr(first + index, wave.b.extract(result, index))
    if f.MIMG_TFE.of(inst.word) or f.MIMG_LWE.of(inst.word):
        wave.set_vgpr(first + dwords, ZERO)  # Every texel is resident.


def _query_size(wave: Wave, inst: Inst, words: list[Value]) -> None:
    """From the descriptor's bits, as the hardware does, so that the image need not be bound."""
    b = wave.b
    kind = b.field(words[3], 28, 4)
    multisampled = b.ule(b.const(_TYPE_MULTISAMPLED), kind)
    base = b.select(multisampled, ZERO, b.field(words[3], 12, 4))
    levels = b.select(multisampled, ONE, b.offset(b.isub(b.field(words[3], 16, 4), base), 1))
    lod = _Address(wave, inst, False, False).next(f.MIMG_A16.of(inst.word) != 0)
    shift = b.iadd(base, b.masked(lod, 15))
    width = b.ior(b.field(words[1], 30, 2), b.shl(b.field(words[2], 0, 12), b.const(2)))
    last = b.field(words[4], 0, 13)
    sizes = [b.umax(b.shr(b.offset(size, 1), shift), ONE) for size in (width, b.field(words[2], 14, 14), last)]
    layers = b.offset(b.isub(last, b.field(words[4], 16, 13)), 1)
    layered = b.or_(b.ieq(b.ior(kind, b.const(2)), b.const(_TYPE_2D_ARRAY | 2)), b.ieq(kind, b.const(_TYPE_CUBE)))
    row = b.ieq(kind, b.const(_TYPE_1D_ARRAY))
    sizes[1] = b.select(row, layers, sizes[1])
    sizes[2] = b.select(b.ieq(kind, b.const(_TYPE_3D)), sizes[2], b.select(b.or_(layered, row), layers, ONE))
    exists = b.ine(kind, ZERO)
    inside = b.and_(exists, b.ult(lod, levels))
    results = [b.select(inside, size, ZERO) for size in sizes] + [b.select(exists, levels, ZERO)]
    mask = f.MIMG_DMASK.of(inst.word) or 1
    chosen = [results[channel] for channel in range(4) if mask >> channel & 1]
    _receive(wave, inst, state.parts(b, chosen), len(chosen))


def lift_cube(wave: Wave, inst: Inst) -> None:
    """Left as a placeholder, so that a sample can take the direction that went in."""
    x, y, z = operands.source(wave, inst, 0), operands.source(wave, inst, 1), operands.source(wave, inst, 2)
    which = inst.opcode.key - _FIRST_CUBE_KEY
    operands.result(wave, inst, wave.b.emit(ops.GUEST_VALUE, ops.F32, x, y, z, which, p.CUBE))
