"""Moves data between VGPRs and a place, as an opcode's variant says. The caller has masked off inactive lanes."""

from mypy_extensions import i64

from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.memory.places import Place
from shaderlift.frontends.rdna2.variants import BYTE, HIGH_HALF, LOW_HALF, OPERATION, SHORT, SIGNED
from shaderlift.frontends.rdna2.vector.operands import merged_half
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value


def read_vgprs(wave: Wave, first: i64, count: i64) -> list[Value]:
    return [wave.vgpr(first + index) for index in range(count)]


def write_vgprs(wave: Wave, first: i64, values: list[Value]) -> None:
    for index in range(len(values)):
        wave.set_vgpr(first + index, values[index])


def load(wave: Wave, inst: Inst, place: Place, count: i64, target: i64) -> list[Value]:
    """The new contents of the registers from `target` on."""
    b, variant = wave.b, inst.opcode.variant
    if not variant & (BYTE | SHORT):
        return [place.moved(4 * index).load() for index in range(count)]
    size: i64 = 1 if variant & BYTE else 2
    v = b.field(place.load(size), 0, 8 * size, variant & SIGNED != 0)
    if variant & (LOW_HALF | HIGH_HALF):
        v = merged_half(b, wave.vgpr(target), b.masked(v, 0xFFFF), 1 if variant & HIGH_HALF else 0)
    return [v]


def store(wave: Wave, inst: Inst, place: Place, data: list[Value]) -> None:
    variant = inst.opcode.variant
    if variant & (BYTE | SHORT):
        place.store(wave.b.shr(data[0], wave.b.const(16 if variant & HIGH_HALF else 0)), 1 if variant & BYTE else 2)
        return
    for index in range(len(data)):
        place.moved(4 * index).store(data[index])


def atomic_kind(wave: Wave, inst: Inst) -> i64:
    kind = inst.opcode.variant & OPERATION
    return ops.ATOMIC_FADD_FLUSH if kind == ops.ATOMIC_FADD and wave.mode32 & ops.FLUSH else kind
