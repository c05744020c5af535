"""Scalar memory instructions."""

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.resources import forms, state
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.descriptors import BOUNDS_RAW
from shaderlift.frontends.rdna2.resources.tracing import placeholder
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops, ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO


def read_sgprs(wave: Wave, first: i64, count: i64) -> list[Value]:
    return [wave.sgpr(first + index) for index in range(count)]


def lift_smem(wave: Wave, inst: Inst) -> None:
    traits = forms.traits_of(inst.opcode)
    if not traits & (forms.LOADS | forms.STORES | forms.UPDATES):
        _lift_other(wave, inst)
        return
    b, word = wave.b, inst.word
    base, first = 2 * f.SMEM_SBASE.of(word), f.SMEM_SDATA.of(word)
    offset = wave.scalar(f.SMEM_SOFFSET.of(word))
    form = traits & forms.FORM | (f.SMEM_OFFSET.signed(word) & -4) * (1 << p.OFFSET_SHIFT)
    if not traits & forms.LOADS:
        _lift_write(wave, inst, traits, form, offset)
        return
    if not traits & forms.THROUGH_BUFFER and _load_from_code(wave, inst, offset, traits & p.COUNT):
        return
    # The scalar cache does not follow stores, so only a load that goes round it can see the shader's own.
    emptied = wave.guest.scalar_cache_emptied or (wave.program.empties_scalar_cache and len(b.loops) > 0)
    fresh = wave.program.stores and (f.SMEM_GLC.of(word) != 0 or emptied)
    op = ops.GUEST_READ if fresh else ops.GUEST_VALUE
    form |= p.COHERENT if fresh else 0
    if traits & forms.THROUGH_BUFFER:
        buffer = state.descriptor(b, read_sgprs(wave, base, 4))
        loaded = state.emit(b, op, p.SCALAR_BUFFER_LOAD, [buffer, NONE, ZERO, offset], form)
    else:
        loaded = b.emit(op, ops.PARTS, wave.sgpr(base), wave.sgpr(base + 1), offset, form, p.SCALAR_LOAD)
    for index in range(traits & p.COUNT):
        wave.set_sgpr(first + index, b.extract(loaded, index))


def _load_from_code(wave: Wave, inst: Inst, offset: Value, count: i64) -> bool:
    """Words at a fixed place beside the code become constants, so that they may be a descriptor. False if not so."""
    fn, code, base = wave.fn, wave.program.code, 2 * f.SMEM_SBASE.of(inst.word)
    low = wave.sgpr(base)
    if not fn.is_const(low) or not fn.is_const(offset) or placeholder(fn, wave.sgpr(base + 1)) != p.CODE_HIGH:
        return False
    at = fn.bits(low) - state.CODE_LOW + fn.bits(offset) + f.SMEM_OFFSET.signed(inst.word) & -4
    for start, data in code.constants:
        if 0 <= at - start <= len(data) - 4 * count:
            for index in range(count):
                bits = i64(read_u32_le(data, at - start + 4 * index))
                wave.set_sgpr(f.SMEM_SDATA.of(inst.word) + index, wave.b.const(bits))
            return True
    return False


def _lift_write(wave: Wave, inst: Inst, traits: i64, form: i64, offset: Value) -> None:
    """A store or an atomic, as a vector one through a raw buffer, in one lane."""
    b = wave.b
    base, first = 2 * f.SMEM_SBASE.of(inst.word), f.SMEM_SDATA.of(inst.word)
    size = b.const(-1)
    low, high = wave.sgpr(base), wave.sgpr(base + 1)
    if traits & forms.THROUGH_BUFFER:
        size = b.imul(wave.sgpr(base + 2), b.umax(b.field(high, 16, 14), b.const(1)))
    elif form < 0:
        moved = b.offset(low, form >> p.OFFSET_SHIFT)
        low, high, form = moved, b.isub(high, b.as_integer(b.ult(low, moved))), form & forms.FORM
    buffer = state.descriptor(b, [low, b.masked(high, 0xFFFF), size, b.const(BOUNDS_RAW << 28)])
    operands = [buffer, NONE, ZERO, offset, *read_sgprs(wave, first, inst.opcode.data)]
    if traits & forms.STORES:
        state.emit(b, ops.GUEST_EFFECT, p.BUFFER_STORE, operands, form | p.COHERENT)
        return
    results = [b.temporary(ZERO) for _ in range(inst.opcode.dst)]
    b.begin_if(ops.TRUE if wave.solo else b.ieq(b.lane_id(), b.read_first(b.lane_id())))
    old = state.emit(b, ops.GUEST_EFFECT, p.BUFFER_ATOMIC, operands, form)
    for index in range(inst.opcode.dst):
        b.set(results[index], b.extract(old, index))
    b.end_if()
    for index in range(inst.opcode.dst):
        result = b.take(results[index])
        if f.SMEM_GLC.of(inst.word):
            wave.set_sgpr(first + index, result if wave.solo else b.read_first(result))


def _lift_other(wave: Wave, inst: Inst) -> None:
    name = inst.opcode.name
    if inst.opcode.role == opcodes.EMPTIES_CACHE:
        wave.guest.scalar_cache_emptied = True
    elif name.endswith("time"):
        clock = wave.b.emit(ops.CLOCK, ops.PARTS)
        for index in range(2):
            word = wave.b.extract(clock, index)
            wave.set_sgpr(f.SMEM_SDATA.of(inst.word) + index, word if wave.solo else wave.b.read_first(word))
    elif name == "s_get_waveid_in_workgroup":
        b = wave.b
        index = b.udiv(b.builtin(ports.LOCAL_INDEX), b.const(wave.size)) if wave.has_workgroup() else ZERO
        wave.set_sgpr(f.SMEM_SDATA.of(inst.word), index)
    # The rest prefetch, write back or discard lines of a cache, which changes no defined result.
