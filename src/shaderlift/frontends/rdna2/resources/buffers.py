"""MUBUF and MTBUF instructions."""

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.memory.alignment import is_aligned
from shaderlift.frontends.rdna2.memory.lockstep import keep_in_step
from shaderlift.frontends.rdna2.memory.shared import send_to_lds
from shaderlift.frontends.rdna2.memory.spills import move_spills, moves_spills
from shaderlift.frontends.rdna2.resources import forms, state
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.smem import read_sgprs
from shaderlift.frontends.rdna2.scalar.control import wait_for_stores
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO


def lift_buffer(wave: Wave, inst: Inst) -> None:
    b, word = wave.b, inst.word
    traits = forms.traits_of(inst.opcode)
    if not traits & (forms.LOADS | forms.STORES | forms.UPDATES):
        wait_for_stores(wave, inst)
        return
    form = traits & forms.FORM | f.MUBUF_OFFSET.of(word) << p.OFFSET_SHIFT
    if traits & p.TYPED:
        form |= f.MTBUF_FORMAT.of(word) << p.FORMAT_SHIFT
    if traits & p.FORMATTED and traits & forms.LOW_HALF:
        form |= p.HALVES
    if f.MUBUF_GLC.of(word) and wave.program.stores:
        form |= p.COHERENT
    address, indexed = f.MUBUF_VADDR.of(word), f.MUBUF_IDXEN.of(word)
    operands = [
        state.descriptor(b, read_sgprs(wave, 4 * f.MUBUF_SRSRC.of(word), 4)),
        wave.vgpr(address) if indexed else NONE,
        wave.vgpr(address + indexed) if f.MUBUF_OFFEN.of(word) else ZERO,
        wave.scalar(f.MUBUF_SOFFSET.of(word)),
    ]
    if not traits & (p.FORMATTED | p.BYTE | forms.UPDATES):
        size: i64 = 2 if traits & p.SHORT else 4
        aligned = is_aligned(wave, operands[p.VECTOR_OFFSET], size) and is_aligned(
            wave, operands[p.SCALAR_OFFSET], size
        )
        form |= p.UNALIGNED if f.MUBUF_OFFSET.of(word) & size - 1 or not aligned else 0
    data = f.MUBUF_VDATA.of(word)
    for index in range(inst.opcode.data):
        operands.append(wave.vgpr(data + index))
    if traits & forms.HIGH_HALF and traits & forms.STORES:
        operands[p.FIRST_DATA] = b.shr(operands[p.FIRST_DATA], b.const(16))
    if traits & forms.LOADS:
        # Inactive lanes may load too, where that is harmless. The last operand is for where it is not.
        _receive(wave, inst, traits, state.emit(b, ops.GUEST_READ, p.BUFFER_LOAD, [*operands, wave.active()], form))
    else:
        _write(wave, inst, traits, operands, form)
    if not indexed and not f.MUBUF_OFFEN.of(word) and moves_spills(wave, inst, data):
        frame = b.udiv(operands[p.SCALAR_OFFSET], b.const(wave.size))
        move_spills(wave, inst, data, b.offset(frame, f.MUBUF_OFFSET.of(word)), 4 * f.MUBUF_SRSRC.of(word))


def _write(wave: Wave, inst: Inst, traits: i64, operands: list[Value], form: i64) -> None:
    b, word = wave.b, inst.word
    wave.begin_active()
    if traits & forms.STORES:
        state.emit(b, ops.GUEST_EFFECT, p.BUFFER_STORE, operands, form)
    else:
        old = state.emit(b, ops.GUEST_EFFECT, p.BUFFER_ATOMIC, operands, form)
        for index in range(inst.opcode.dst * f.MUBUF_GLC.of(word)):
            wave.set_vgpr(f.MUBUF_VDATA.of(word) + index, b.extract(old, index))
    wave.end_active()


def _receive(wave: Wave, inst: Inst, traits: i64, loaded: Value) -> None:
    b, data, count = wave.b, f.MUBUF_VDATA.of(inst.word), inst.opcode.dst
    if not traits & p.TYPED and f.MUBUF_LDS.of(inst.word):
        if count != 1:
            raise wave.refuse("only a load of up to a dword can go to LDS")
        keep_in_step(wave, inst, NONE)
        wave.begin_active()
        send_to_lds(wave, b.extract(loaded, 0), f.MUBUF_OFFSET.of(inst.word))
        wave.end_active()
        return
    for index in range(count):
        v = b.extract(loaded, index)
        if traits & forms.LOW_HALF and index == count - 1 and traits & 1:
            v = b.bfi(wave.vgpr(data + index), v, b.const(16 if traits & forms.HIGH_HALF else 0), b.const(16))
        wave.set_vgpr(data + index, v)
    if f.MUBUF_TFE.of(inst.word):
        wave.set_vgpr(data + count, ZERO)  # All memory is resident.
