"""LDS and GDS instructions."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import variants, wide
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.memory import access
from shaderlift.frontends.rdna2.memory.lockstep import keep_in_step
from shaderlift.frontends.rdna2.memory.places import Place, gds_place, lds_place
from shaderlift.frontends.rdna2.operands import EXEC, M0
from shaderlift.frontends.rdna2.vector.lanes import first_active
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE, ZERO

# Parts of a variant.
TWO: Final = 0x10000  # It reaches two places, each with its own offset in elements...
STRIDE_64: Final = 0x20000  # ... or in 64s of them.
WIDE: Final = 0x40000


def _place(wave: Wave, inst: Inst, address: Value, offset: i64) -> Place:
    if f.DS_GDS.of(inst.word):
        return gds_place(wave, wave.b.iadd(address, wave.b.shr(wave.sgpr(M0), wave.b.const(16))), offset)
    return lds_place(wave, address, offset)


def _lane_address(wave: Wave) -> Value:
    b = wave.b
    return b.iadd(b.shl(wave.lane_id(), b.const(2)), b.masked(wave.sgpr(M0), 0xFFFF))


def _places(wave: Wave, inst: Inst) -> list[Place]:
    word, opcode = inst.word, inst.opcode
    address = _lane_address(wave) if opcode.variant & variants.BY_LANE else wave.vgpr(f.DS_ADDR.of(word))
    keep_in_step(wave, inst, address)
    if not opcode.variant & TWO:
        return [_place(wave, inst, address, f.DS_OFFSET.of(word))]
    step = 4 * (opcode.data if opcode.data else opcode.dst >> 1) * (64 if opcode.variant & STRIDE_64 else 1)
    return [_place(wave, inst, address, step * field.of(word)) for field in (f.DS_OFFSET0, f.DS_OFFSET1)]


def _data(wave: Wave, inst: Inst) -> list[list[Value]]:
    count = inst.opcode.data
    second = access.read_vgprs(wave, f.DS_DATA1.of(inst.word), count if inst.opcode.sources == 3 else i64(0))
    return [access.read_vgprs(wave, f.DS_DATA0.of(inst.word), count), second]


def read(wave: Wave, inst: Inst) -> None:
    """Inactive lanes read too, which is harmless."""
    places, target = _places(wave, inst), f.DS_VDST.of(inst.word)
    values: list[Value] = []
    for place in places:
        values += access.load(wave, inst, place, inst.opcode.dst // len(places), target)
    access.write_vgprs(wave, target, values)


def write(wave: Wave, inst: Inst) -> None:
    places, data = _places(wave, inst), _data(wave, inst)
    wave.begin_active()
    for index in range(len(places)):
        access.store(wave, inst, places[index], data[index])
    wave.end_active()


def update(wave: Wave, inst: Inst) -> None:
    places, data = _places(wave, inst), _data(wave, inst)
    if inst.opcode.variant & variants.SWAP:  # Here, what to compare with comes first.
        data.reverse()
    old: list[Value] = []
    wave.begin_active()
    for index in range(len(places)):
        old += places[index].atomic(access.atomic_kind(wave, inst), data[index], data[1])
    access.write_vgprs(wave, f.DS_VDST.of(inst.word), old[: inst.opcode.dst])
    wave.end_active()


def update_from_memory(wave: Wave, inst: Inst) -> None:
    """The `src2` forms, whose operand is a signed number of dwords away, given by the offset or by the address."""
    b, offset = wave.b, f.DS_OFFSET.of(inst.word)
    address = wave.vgpr(f.DS_ADDR.of(inst.word))
    keep_in_step(wave, inst, NONE)
    distance = b.field(address, 17, 15, True) if offset >> 15 else b.field(b.const(offset), 0, 15, True)
    address = b.masked(address, 0x1FFFF) if offset >> 15 else address
    origin = _place(wave, inst, b.iadd(address, b.shl(distance, b.const(2))), 0)
    data = access.load(wave, inst, origin, 2 if inst.opcode.variant & WIDE else 1, 0)
    wave.begin_active()
    _place(wave, inst, address, 0).atomic(access.atomic_kind(wave, inst), data, [])
    wave.end_active()


def count(wave: Wave, inst: Inst) -> None:
    """ds_append and ds_consume: the counter moves by the number of active lanes, and all get its old value."""
    b = wave.b
    keep_in_step(wave, inst, NONE)
    base = ZERO if f.DS_GDS.of(inst.word) else b.masked(wave.sgpr(M0), 0xFFFF)
    place = _place(wave, inst, base, f.DS_OFFSET.of(inst.word))
    lanes, is_first = b.const(1), TRUE
    if not wave.solo:
        low, high = wave.sgpr(EXEC), wave.sgpr(EXEC + 1) if wave.size == 64 else ZERO
        lanes = b.iadd(b.popcount(low), b.popcount(high))
        is_first = b.ieq(wave.lane_id(), wide.first_of_two(b, b.find_lsb(low), b.find_lsb(high)))
    old = b.temporary(ZERO)
    wave.begin_active(is_first)
    b.set(old, place.atomic(inst.opcode.variant, [lanes], [])[0])
    wave.end_active()
    wave.set_vgpr(f.DS_VDST.of(inst.word), first_active(wave, b.take(old)))


def send_to_lds(wave: Wave, v: Value, offset: i64) -> None:
    """Where a vector memory load with the `lds` bit puts its dword."""
    lds_place(wave, _lane_address(wave), offset).store(v)
