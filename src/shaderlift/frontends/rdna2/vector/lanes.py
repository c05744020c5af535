"""Instructions that move data between lanes, or count them."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import decoder, operands, wide
from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import VGPR
from shaderlift.frontends.rdna2.survey import constant_lane, swizzles_within_quads
from shaderlift.frontends.rdna2.vector.operands import first_vgpr, source, word, write
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import FALSE, NONE, ONE, TRUE, U32, ZERO

_IDENTITY: Final = 0xE4  # A quad pattern has two bits for each lane's source.
# Differences of two quad patterns, minuend << 8 | subtrahend, as the op and its detail.
_DERIVATIVES: Final[dict[int, tuple[int, int]]] = {
    0x5500: (ops.DDX, ops.COARSE),
    0xAA00: (ops.DDY, ops.COARSE),
    0xF5A0: (ops.DDX, ops.FINE),
    0xEE44: (ops.DDY, ops.FINE),
}


def _from_lane(wave: Wave, v: Value, lane: Value, missing: Value) -> tuple[Value, Value]:
    """Another lane's value, or `missing` if that lane is inactive; and whether it is active."""
    there = wave.is_active(lane)
    return wave.b.select(there, wave.read_lane(v, lane), missing), there


def _quad_lane(wave: Wave, pattern: i64) -> Value:
    b, lane = wave.b, wave.lane_id()
    return b.ior(b.masked(lane, ~3), b.ubfe(b.const(pattern), b.shl(b.masked(lane, 3), ONE), b.const(2)))


def _within_quad(wave: Wave, v: Value, pattern: i64) -> Value:
    b, first = wave.b, pattern & 3
    if pattern == _IDENTITY:
        return v
    if wave.shader.stage != "ps":
        return wave.read_lane(v, _quad_lane(wave, pattern))
    if pattern == first * 0x55:
        found = b.quad(ops.QUAD_READ, v, first)
    elif pattern == _IDENTITY ^ first * 0x55:
        found = b.quad(ops.QUAD_SWAP, v, first)
    else:
        found = wave.read_lane(v, _quad_lane(wave, pattern))
    wave.quad_reads[found] = (v, pattern)
    return found


def _has_whole_quads(wave: Wave) -> bool:
    """A pixel shader that wakes its helpers reads a quad as derivatives do: to no purpose if part of it is off."""
    return wave.shader.stage == "ps" and wave.program.uses_wqm


def derivative(wave: Wave, x: Value, y: Value) -> Value:
    """`x - y` as DDX or DDY, if that is what it is; else NONE."""
    if x not in wave.quad_reads or y not in wave.quad_reads:
        return NONE
    (v, left), (other, right) = wave.quad_reads[x], wave.quad_reads[y]
    found = _DERIVATIVES.get(left << 8 | right)
    return wave.b.derivative(found[0], v, found[1]) if found is not None and v == other else NONE


def _row_source(wave: Wave, control: i64) -> tuple[Value, Value]:
    """The lane that DPP16 reads, and whether that is within the row."""
    b, lane = wave.b, wave.lane_id()
    kind, count = control >> 4, control & 15
    row, place = b.masked(lane, ~15), b.masked(lane, 15)
    if control < 0x100:
        return _quad_lane(wave, control), TRUE
    if 0x10 <= kind <= 0x12 and count:
        place = b.offset(place, count if kind == 0x10 else -count)
        return b.ior(row, b.masked(place, 15)), TRUE if kind == 0x12 else b.ult(place, b.const(16))
    if control == 0x140 or control == 0x141 or kind == 0x16:
        return b.ixor(lane, b.const(count if kind == 0x16 else 7 if count else 15)), TRUE
    if kind == 0x15:
        return b.ior(row, b.const(count)), TRUE
    raise wave.refuse(f"DPP control {control:#x} is reserved")


def _is_in(b: Builder, mask: i64, place: Value, places: i64) -> Value:
    if ~mask & (1 << places) - 1 == 0:
        return TRUE
    return b.ine(b.masked(b.shr(b.const(mask), place), 1), ZERO) if mask else FALSE


def fetch_first_source(wave: Wave, inst: Inst) -> None:
    """Before the handler of a DPP instruction: brings its first source, and narrows the lanes that it writes."""
    any_lane = f.DPP_FETCH_INACTIVE.of(inst.word) != 0
    if inst.form == decoder.DPP8:
        any_lane = f.VOP_SRC0.of(inst.word) == operands.DPP8_FETCH_INACTIVE
    fetch(wave, inst, wave.vgpr_all(inst.src0 - VGPR) if any_lane else wave.vgpr(inst.src0 - VGPR))


def fetch(wave: Wave, inst: Inst, v: Value) -> None:
    b, bits, lane = wave.b, inst.word, wave.lane_id()
    if inst.form == decoder.DPP8:
        any_lane = f.VOP_SRC0.of(bits) == operands.DPP8_FETCH_INACTIVE
        place = b.ubfe(b.const(f.DPP8_LANES.of(bits)), b.imul(b.masked(lane, 7), b.const(3)), b.const(3))
        other = b.ior(b.masked(lane, ~7), place)
        wave.fetched = wave.read_lane(v, other) if any_lane else _from_lane(wave, v, other, ZERO)[0]
        return
    control, any_lane = f.DPP_CONTROL.of(bits), f.DPP_FETCH_INACTIVE.of(bits) != 0
    other, valid = _row_source(wave, control)
    if not any_lane and not (control < 0x100 and _has_whole_quads(wave)):
        valid = b.and_(valid, wave.is_active(other))
    v = _within_quad(wave, v, control) if control < 0x100 else wave.read_lane(v, other)
    in_row = _is_in(b, f.DPP_ROW_MASK.of(bits), b.shr(lane, b.const(4)), wave.size >> 4)
    writes = b.and_(in_row, _is_in(b, f.DPP_BANK_MASK.of(bits), b.field(lane, 2, 2), 4))
    if f.DPP_BOUND_CONTROL.of(bits):
        wave.fetched = b.select(valid, v, ZERO)
    else:
        wave.fetched, writes = v, b.and_(writes, valid)
    wave.enabled = b.and_(wave.enabled, writes)


def _scalar_source(wave: Wave, inst: Inst, index: i64) -> Value:
    if inst.source(index) >= VGPR:
        raise wave.refuse(f"source {index} must be a scalar")
    return word(wave, inst, index)


def permute_rows(wave: Wave, inst: Inst) -> None:
    """v_permlane16, and with a variant of 16, v_permlanex16. `op_sel` holds FI and BOUND_CTRL."""
    b, lane = wave.b, wave.lane_id()
    choices = b.select(b.ieq(b.masked(lane, 8), ZERO), _scalar_source(wave, inst, 1), _scalar_source(wave, inst, 2))
    place = b.ubfe(choices, b.shl(b.masked(lane, 7), b.const(2)), b.const(4))
    other = b.ior(b.ixor(b.masked(lane, ~15), b.const(inst.opcode.variant)), place)
    v = wave.vgpr_all(first_vgpr(wave, inst))
    if inst.opsel & 1:
        write(wave, inst, wave.read_lane(v, other))
    else:
        write(wave, inst, _from_lane(wave, v, other, ZERO if inst.opsel & 2 else wave.vgpr(inst.dst))[0])


def first_active(wave: Wave, v: Value) -> Value:
    """The value in the first active lane, or in lane 0 if none is. The masks pass lowers this two-operand form."""
    if wave.solo or wave.fn.is_const(v):
        return v
    return wave.b.emit(ops.READ_FIRST, U32, v, wave.active())


def read_first_lane(wave: Wave, inst: Inst) -> None:
    wave.set_sgpr(inst.dst, first_active(wave, wave.vgpr_all(first_vgpr(wave, inst))))


def read_lane(wave: Wave, inst: Inst) -> None:
    v, lane = wave.vgpr_all(first_vgpr(wave, inst)), constant_lane(inst, wave.size)
    if lane in wave.program.spills.get(inst.src0 - VGPR, []):
        wave.set_sgpr(inst.dst, wave.b.get(wave.spill(inst.src0 - VGPR, lane)))
    else:
        wave.set_sgpr(inst.dst, wave.read_lane(v, wave.b.masked(_scalar_source(wave, inst, 1), wave.size - 1)))


def write_lane(wave: Wave, inst: Inst) -> None:
    """It ignores EXEC."""
    b = wave.b
    v, lane = _scalar_source(wave, inst, 0), b.masked(_scalar_source(wave, inst, 1), wave.size - 1)
    wave.init_vgpr(inst.dst, b.select(b.ieq(wave.lane_id(), lane), v, wave.vgpr_all(inst.dst)))
    for spilled in wave.program.spills.get(inst.dst, []):
        chosen = b.ieq(lane, b.const(spilled))
        if chosen != FALSE:
            variable = wave.spill(inst.dst, spilled)
            b.set(variable, v if chosen == TRUE else b.select(chosen, v, b.get(variable)))


def count_below(wave: Wave, inst: Inst) -> None:
    """v_mbcnt: the mask's bits below this lane, plus the second source. The variant is the mask's first lane."""
    b, fn, lane, first = wave.b, wave.fn, wave.lane_id(), inst.opcode.variant
    mask, addend = source(wave, inst, 0), source(wave, inst, 1)
    below = b.umin(lane, b.const(32))
    if first and wave.size == 32:
        total = addend
    elif fn.bits(mask) == ALL_BITS:
        total = lane if first and addend == below else b.iadd(b.isub(lane, below) if first else below, addend)
    else:
        lower, in_first = wide.low_bits(b, b.masked(lane, 31)), b.ult(lane, b.const(32))
        counted = b.select(in_first, ZERO, lower) if first else b.select(in_first, lower, b.const(-1))
        total = b.iadd(b.popcount(b.iand(mask, counted)), addend)
    write(wave, inst, total)


def _swizzled_lane(wave: Wave, pattern: i64) -> Value:
    b, lane = wave.b, wave.lane_id()
    mask = pattern & 31
    if pattern >= 0xE000:  # For an FFT.
        place = b.ior(b.shr(b.shr(b.bitrev(lane), b.const(27)), b.popcount(b.const(mask))), b.masked(lane, mask))
    elif pattern >= 0xC000:  # A rotation.
        by = pattern >> 5 & 31
        place = b.ior(b.masked(lane, mask), b.masked(b.offset(lane, -by if pattern & 0x400 else by), 31 & ~mask))
    elif pattern >= 0x8000:
        return _quad_lane(wave, pattern & 0xFF)
    else:
        place = b.ixor(b.ior(b.masked(lane, mask), b.const(pattern >> 5 & 31)), b.const(pattern >> 10))
    return b.ior(b.masked(lane, 32), place)


def swizzle(wave: Wave, inst: Inst) -> None:
    pattern = f.DS_OFFSET.of(inst.word)
    v = wave.vgpr(f.DS_ADDR.of(inst.word))
    if swizzles_within_quads(pattern) and _has_whole_quads(wave):
        quad = pattern & 0xFF
        if pattern < 0x8000:
            quad = (_IDENTITY & (pattern & 3) * 0x55 | (pattern >> 5 & 3) * 0x55) ^ (pattern >> 10 & 3) * 0x55
        v = _within_quad(wave, v, quad)
    else:
        v = _from_lane(wave, v, _swizzled_lane(wave, pattern), ZERO)[0]
    wave.set_vgpr(f.DS_VDST.of(inst.word), v)


def _addressed_lane(wave: Wave, inst: Inst) -> Value:
    """Within the lane's own half of the wave."""
    b = wave.b
    address = b.offset(wave.vgpr(f.DS_ADDR.of(inst.word)), f.DS_OFFSET.of(inst.word))
    return b.ior(b.masked(wave.lane_id(), 32), b.field(address, 2, 5))


def pull(wave: Wave, inst: Inst) -> None:
    v = wave.vgpr(f.DS_DATA0.of(inst.word))
    wave.set_vgpr(f.DS_VDST.of(inst.word), _from_lane(wave, v, _addressed_lane(wave, inst), ZERO)[0])


def push(wave: Wave, inst: Inst) -> None:
    """Each lane finds who sends to it by matching its number bit by bit. The highest sender wins, and none gives 0."""
    b, lane = wave.b, wave.lane_id()
    target, in_first = _addressed_lane(wave, inst), b.ult(lane, b.const(32))
    senders = _own_half(b, wave.active(), in_first)
    for bit in range(5):
        ones = _own_half(b, b.ine(b.masked(target, 1 << bit), ZERO), in_first)
        senders = b.iand(senders, b.ixor(ones, b.offset(b.field(lane, bit, 1), -1)))
    sender = b.ior(b.masked(lane, 32), b.masked(b.find_umsb(senders), 31))
    v = wave.read_lane(wave.vgpr(f.DS_DATA0.of(inst.word)), sender)
    wave.set_vgpr(f.DS_VDST.of(inst.word), b.select(b.ieq(senders, ZERO), ZERO, v))


def _own_half(b: Builder, bit: Value, in_first: Value) -> Value:
    ballot = b.ballot(bit)
    return b.select(in_first, b.extract(ballot, 0), b.extract(ballot, 1))
