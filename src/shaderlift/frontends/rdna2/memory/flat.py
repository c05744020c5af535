"""Global, scratch and flat instructions."""

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.memory import access
from shaderlift.frontends.rdna2.memory.lockstep import keep_in_step
from shaderlift.frontends.rdna2.memory.places import Place, lds_place, scratch_place
from shaderlift.frontends.rdna2.memory.shared import send_to_lds
from shaderlift.frontends.rdna2.memory.spills import move_spills, moves_spills
from shaderlift.frontends.rdna2.operands import NO_ADDRESS, NULL
from shaderlift.frontends.rdna2.variants import ATOMIC, BY_LANE
from shaderlift.frontends.rdna2.wave import PRIVATE_APERTURE, SHARED_APERTURE, Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64
from shaderlift.ir.ops import FALSE, NONE, ZERO


def _transfer(wave: Wave, inst: Inst, place: Place, data: list[Value]) -> None:
    opcode, target = inst.opcode, f.FLAT_VDST.of(inst.word)
    if opcode.variant & ATOMIC:
        old = place.atomic(access.atomic_kind(wave, inst), data[: opcode.dst], data[opcode.dst :])
        if f.FLAT_GLC.of(inst.word):
            access.write_vgprs(wave, target, old)
    elif opcode.data:
        access.store(wave, inst, place, data)
    elif f.FLAT_LDS.of(inst.word):
        send_to_lds(wave, access.load(wave, inst, place, 1, target)[0], f.FLAT_OFFSET.signed(inst.word))
    else:
        access.write_vgprs(wave, target, access.load(wave, inst, place, opcode.dst, target))


def _global_place(wave: Wave, inst: Inst, low: Value, high: Value, offset: i64) -> Place:
    is_volatile = f.FLAT_GLC.of(inst.word) != 0 and not inst.opcode.variant & ATOMIC
    return Place(wave, None, low, high, offset, ops.VOLATILE if is_volatile else i64(0))


def _addressed(wave: Wave, inst: Inst) -> Place:
    b, word = wave.b, inst.word
    base, register, offset = f.FLAT_SADDR.of(word), f.FLAT_ADDR.of(word), f.FLAT_OFFSET.signed(word)
    has_base = base != NULL and base != NO_ADDRESS
    if inst.opcode.format == opcodes.SCRATCH:
        return scratch_place(
            wave, wave.sgpr(base) if has_base else wave.vgpr(register) if base == NULL else ZERO, offset
        )
    if not has_base and not inst.opcode.variant & BY_LANE:
        return _global_place(wave, inst, wave.vgpr(register), wave.vgpr(register + 1), offset)
    low, high = wave.scalar_pair(base if has_base else i64(NULL), 0, False)
    index = b.shl(wave.lane_id(), b.const(2)) if inst.opcode.variant & BY_LANE else wave.vgpr(register)
    low, high = add64(b, low, high, index, ZERO)
    return _global_place(wave, inst, low, high, offset)


def lift_flat(wave: Wave, inst: Inst) -> None:
    if f.FLAT_LDS.of(inst.word):
        if inst.opcode.data or inst.opcode.dst != 1 or inst.opcode.format == opcodes.FLAT:
            raise wave.refuse("only a global or scratch load of up to a dword can go to LDS")
        keep_in_step(wave, inst, NONE)
    data = access.read_vgprs(wave, f.FLAT_DATA.of(inst.word), inst.opcode.data)
    if inst.opcode.format == opcodes.FLAT:
        _lift_generic(wave, inst, data)
        return
    place = _addressed(wave, inst)
    wave.begin_active()
    _transfer(wave, inst, place, data)
    wave.end_active()
    if inst.opcode.format == opcodes.SCRATCH and f.FLAT_SADDR.of(inst.word) != NULL:
        register = (f.FLAT_DATA if inst.opcode.data else f.FLAT_VDST).of(inst.word)
        if moves_spills(wave, inst, register):
            move_spills(wave, inst, register, wave.b.offset(place.low, place.offset))


def _lift_generic(wave: Wave, inst: Inst, data: list[Value]) -> None:
    """The high word says which memory is meant, among those that the program has."""
    b, register = wave.b, f.FLAT_ADDR.of(inst.word)
    low, high, offset = wave.vgpr(register), wave.vgpr(register + 1), f.FLAT_OFFSET.of(inst.word) & 0x7FF
    in_lds = b.ieq(high, b.const(SHARED_APERTURE)) if wave.lds_bytes > 0 and wave.has_workgroup() else FALSE
    in_scratch = b.ieq(high, b.const(PRIVATE_APERTURE)) if wave.job.local_memory > 0 else FALSE
    if in_lds != FALSE:
        keep_in_step(wave, inst, NONE)
    wave.begin_active()
    b.begin_if(in_lds)
    if in_lds != FALSE:
        _transfer(wave, inst, lds_place(wave, low, offset), data)
    b.begin_else()
    b.begin_if(in_scratch)
    if in_scratch != FALSE:
        _transfer(wave, inst, scratch_place(wave, low, offset), data)
    b.begin_else()
    _transfer(wave, inst, _global_place(wave, inst, low, high, offset), data)
    b.end_if()
    b.end_if()
    wave.end_active()
