"""Scalar arithmetic, shifts, bit fields and comparisons."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes, wide
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import LITERAL, M0, SGPR_COUNT
from shaderlift.frontends.rdna2.variants import OPERATION, SIGNED, SWAP
from shaderlift.frontends.rdna2.wave import SCC_ADD_OVERFLOW, SCC_NONZERO, SCC_SUBTRACT_OVERFLOW, Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, ONE, U32, ZERO

# Parts of a variant.
INVERT: Final = 0x400
CARRY_IN: Final = 0x800
READS_RELATIVE: Final = 1
WRITES_RELATIVE: Final = 2


def source(wave: Wave, inst: Inst, index: i64) -> Value:
    if index == 1 and inst.opcode.format == opcodes.SOPK:
        signed = inst.opcode.variant & SIGNED
        return wave.b.const(f.SOP_IMMEDIATE.signed(inst.word) if signed else f.SOP_IMMEDIATE.of(inst.word))
    code = inst.src1 if index else inst.src0
    return wave.b.const(inst.literal) if code == LITERAL else wave.scalar(code)


def pair(wave: Wave, inst: Inst, index: i64) -> tuple[Value, Value]:
    """A source of either width; the high word of a 32-bit one is 0."""
    kind = inst.opcode.source_type(index)
    if kind == opcodes.B32:
        return source(wave, inst, index), ZERO
    return wave.scalar_pair(inst.source(index), inst.literal, kind == opcodes.I64)


def write(wave: Wave, inst: Inst, low: Value, high: Value = ZERO) -> None:
    if inst.opcode.dst == 1:
        wave.set_sgpr(inst.dst, low)
    else:
        wave.set_pair(inst.dst, low, high)


def write_and_test(wave: Wave, inst: Inst, low: Value, high: Value = ZERO) -> None:
    write(wave, inst, low, high)
    wave.defer_scc(SCC_NONZERO, low, high if inst.opcode.dst == 2 else ZERO)


def add_with_carry(b: Builder, x: Value, y: Value, carry: Value) -> tuple[Value, Value]:
    partial, extra = b.iadd(x, y), b.as_integer(carry)
    # Either addition can wrap: comparing only the total misses -1 + -1 + 1.
    return b.iadd(partial, extra), b.or_(b.carry(x, y), b.carry(partial, extra))


def subtract_with_borrow(b: Builder, x: Value, y: Value, borrow: Value) -> tuple[Value, Value]:
    total = b.isub(b.isub(x, y), b.as_integer(borrow))
    return total, b.ult(x, y) if borrow == FALSE else b.select(borrow, b.ule(x, y), b.ult(x, y))


def add(wave: Wave, inst: Inst) -> None:
    variant = inst.opcode.variant
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    adds = variant & OPERATION == ops.IADD
    if variant & SIGNED:
        wave.set_sgpr(inst.dst, wave.b.iadd(x, y) if adds else wave.b.isub(x, y))
        wave.defer_scc(SCC_ADD_OVERFLOW if adds else SCC_SUBTRACT_OVERFLOW, x, y)
        return
    carry = wave.scc() if variant & CARRY_IN else FALSE
    total, carry = add_with_carry(wave.b, x, y, carry) if adds else subtract_with_borrow(wave.b, x, y, carry)
    wave.set_sgpr(inst.dst, total)
    wave.set_scc(carry)


def shift_and_add(wave: Wave, inst: Inst) -> None:
    b, by = wave.b, inst.opcode.variant
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    shifted = b.shl(x, b.const(by))
    wave.set_sgpr(inst.dst, b.iadd(shifted, y))
    wave.set_scc(b.or_(b.ine(b.shr(x, b.const(32 - by)), ZERO), b.carry(shifted, y)))


def binary(wave: Wave, inst: Inst) -> None:
    """An IR op that leaves SCC alone."""
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    wave.set_sgpr(inst.dst, integer_op(wave.b, inst.opcode.variant & OPERATION, x, y))


def integer_op(b: Builder, op: i64, x: Value, y: Value = -1) -> Value:
    if op == ops.UMAX:
        return b.umax(x, y)
    if op == ops.SMIN or op == ops.SMAX:
        return b.smin(x, y) if op == ops.SMIN else b.smax(x, y)
    return b.build(op, ops.BOOL if op >= ops.IEQ else U32, x, y, -1, 0, 0, 0xFFFFFFFF)


def extreme(wave: Wave, inst: Inst) -> None:
    b, op = wave.b, inst.opcode.variant
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    wave.set_sgpr(inst.dst, integer_op(b, op, x, y))
    if op == ops.UMAX or op == ops.SMAX:
        x, y = y, x
    wave.set_scc(b.slt(x, y) if op == ops.SMIN or op == ops.SMAX else b.ult(x, y))


def absolute(wave: Wave, inst: Inst) -> None:
    x = source(wave, inst, 0)
    write_and_test(wave, inst, wave.b.iabs(wave.b.isub(x, source(wave, inst, 1)) if inst.opcode.sources == 2 else x))


def compare(wave: Wave, inst: Inst) -> None:
    b, variant = wave.b, inst.opcode.variant
    if inst.opcode.type0 == opcodes.B64:
        low, high = pair(wave, inst, 0)
        other_low, other_high = pair(wave, inst, 1)
        if other_low == ZERO and other_high == ZERO and _is_vote(wave, inst):
            equal = b.not_(wave.any(wave.mask_bit(inst.src0)))
        else:
            equal = b.and_(b.ieq(low, other_low), b.ieq(high, other_high))
        wave.set_scc(equal if variant == ops.IEQ else b.not_(equal))
        return
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    op = variant & OPERATION
    if op <= ops.INE and y == ZERO and _is_vote(wave, inst):
        some = wave.any(wave.mask_bit(inst.src0))
        wave.set_scc(some if op == ops.INE else b.not_(some))
    else:
        wave.set_scc(integer_op(b, op, y, x) if variant & SWAP else integer_op(b, op, x, y))


def _is_vote(wave: Wave, inst: Inst) -> bool:
    """Whether comparing the first source with 0 asks if any lane is in a mask."""
    if opcodes.dwords(inst.opcode.type0) * 32 != wave.size or inst.src0 > 127:
        return False
    return wave.program.holds_masks[inst.src0] != 0 and wave.is_lane_mask(wave.mask_bit(inst.src0))


def test_bit(wave: Wave, inst: Inst) -> None:
    b = wave.b
    low, high = pair(wave, inst, 0)
    place = source(wave, inst, 1)
    if inst.opcode.type0 != opcodes.B32:
        low = b.select(b.ieq(b.masked(place, 32), ZERO), low, high)
    wave.set_scc(b.ieq(b.masked(b.shr(low, b.masked(place, 31)), 1), b.const(inst.opcode.variant)))


def shift(wave: Wave, inst: Inst) -> None:
    low, high = pair(wave, inst, 0)
    count = source(wave, inst, 1)
    if inst.opcode.dst == 1:
        low = wide.shift(wave.b, inst.opcode.variant, low, wave.b.masked(count, 31))
    else:
        low, high = wide.shift64(wave.b, inst.opcode.variant, low, high, count)
    write_and_test(wave, inst, low, high)


def field_mask(wave: Wave, inst: Inst) -> None:
    b = wave.b
    width, offset = source(wave, inst, 0), source(wave, inst, 1)
    if inst.opcode.dst == 1:
        write(wave, inst, b.shl(wide.low_bits(b, b.masked(width, 31)), b.masked(offset, 31)))
    else:
        low, high = wide.shift64(b, ops.SHL, b.const(-1), b.const(-1), width)
        low, high = wide.shift64(b, ops.SHL, b.inot(low), b.inot(high), offset)
        write(wave, inst, low, high)


def extract_field(wave: Wave, inst: Inst) -> None:
    b, signed = wave.b, inst.opcode.variant & SIGNED != 0
    low, high = pair(wave, inst, 0)
    control = source(wave, inst, 1)
    width = b.field(control, 16, 7)
    if inst.opcode.dst == 1:
        write_and_test(wave, inst, wide.extract_field(b, low, b.masked(control, 31), width, signed))
        return
    low, high = wide.shift64(b, ops.SAR if signed else ops.SHR, low, high, control)
    low = wide.extract_field(b, low, ZERO, width, signed)
    high = wide.extract_field(b, high, ZERO, b.smax(b.offset(width, -32), ZERO), signed)
    if signed:
        high = b.select(b.ule(width, b.const(32)), b.sar(low, b.const(31)), high)
    write_and_test(wave, inst, low, high)


def sign_extend(wave: Wave, inst: Inst) -> None:
    write(wave, inst, wave.b.field(source(wave, inst, 0), 0, inst.opcode.variant, True))


def pack(wave: Wave, inst: Inst) -> None:
    """The variant has a bit for each source that gives its high half."""
    b, variant = wave.b, inst.opcode.variant
    low = b.field(source(wave, inst, 0), 16 * (variant & 1), 16)
    high = source(wave, inst, 1)
    write(wave, inst, b.ior(low, b.masked(high, 0xFFFF0000) if variant & 2 else b.shl(high, b.const(16))))


def reverse(wave: Wave, inst: Inst) -> None:
    b = wave.b
    low, high = pair(wave, inst, 0)
    write(wave, inst, b.bitrev(low if inst.opcode.dst == 1 else high), b.bitrev(low))


def _inverted(wave: Wave, inst: Inst) -> tuple[Value, Value]:
    low, high = pair(wave, inst, 0)
    if inst.opcode.variant & INVERT:
        return wave.b.inot(low), high if inst.opcode.type0 == opcodes.B32 else wave.b.inot(high)
    return low, high


def count_bits(wave: Wave, inst: Inst) -> None:
    low, high = _inverted(wave, inst)
    write_and_test(wave, inst, wave.b.iadd(wave.b.popcount(low), wave.b.popcount(high)))


def lowest_bit(wave: Wave, inst: Inst) -> None:
    b = wave.b
    low, high = _inverted(wave, inst)
    write(wave, inst, b.find_lsb(low) if high == ZERO else wide.first_of_two(b, b.find_lsb(low), b.find_lsb(high)))


def leading_bits(wave: Wave, inst: Inst) -> None:
    b = wave.b
    low, high = pair(wave, inst, 0)
    signed = inst.opcode.variant & SIGNED != 0
    if inst.opcode.type0 == opcodes.B32:
        write(wave, inst, wide.leading_zeros(b, b.find_smsb(low) if signed else b.find_umsb(low)))
        return
    sign = b.sar(high, b.const(31)) if signed else ZERO
    upper, lower = b.find_umsb(b.ixor(high, sign)), b.find_umsb(b.ixor(low, sign))
    write(wave, inst, wide.first_of_two(b, wide.leading_zeros(b, upper), wide.leading_zeros(b, lower)))


def set_bit(wave: Wave, inst: Inst) -> None:
    b = wave.b
    place = source(wave, inst, 0)
    low, high = wide.shift64(b, ops.SHL, ONE, ZERO, b.masked(place, 31) if inst.opcode.dst == 1 else place)
    old_low, old_high = wave.scalar_pair(inst.dst, 0, False) if inst.opcode.dst == 2 else (wave.sgpr(inst.dst), ZERO)
    if inst.opcode.variant:
        write(wave, inst, b.ior(old_low, low), b.ior(old_high, high))
    else:
        write(wave, inst, b.iand(old_low, b.inot(low)), b.iand(old_high, b.inot(high)))


def any_in_quad(b: Builder, word: Value) -> Value:
    """The lowest bit of each four, set if any of them is."""
    word = b.ior(word, b.shr(word, ONE))
    return b.masked(b.ior(word, b.shr(word, b.const(2))), 0x11111111)


def _gather_quads(b: Builder, word: Value) -> Value:
    word = any_in_quad(b, word)
    for by, keep in ((3, 0x03030303), (6, 0x000F000F), (12, 0xFF)):
        word = b.masked(b.ior(word, b.shr(word, b.const(by))), keep)
    return word


def quad_mask(wave: Wave, inst: Inst) -> None:
    b = wave.b
    low, high = pair(wave, inst, 0)
    write_and_test(wave, inst, b.ior(_gather_quads(b, low), b.shl(_gather_quads(b, high), b.const(8))))


def _doubled(b: Builder, half: Value) -> Value:
    for by, keep in ((8, 0x00FF00FF), (4, 0x0F0F0F0F), (2, 0x33333333), (1, 0x55555555)):
        half = b.masked(b.ior(half, b.shl(half, b.const(by))), keep)
    return b.imul(half, b.const(3))


def replicate_bits(wave: Wave, inst: Inst) -> None:
    b, x = wave.b, source(wave, inst, 0)
    write(wave, inst, _doubled(b, b.field(x, 0, 16)), _doubled(b, b.field(x, 16, 16)))


def relative_offsets(wave: Wave, split: bool) -> tuple[Value, Value]:
    """What M0 adds to the number of the source, and of the destination."""
    m0 = wave.sgpr(M0)
    return (wave.b.field(m0, 0, 10), wave.b.field(m0, 16, 10)) if split else (m0, m0)


def relative_range(wave: Wave, offset: Value, room: i64) -> tuple[i64, i64]:
    """The offsets that there may be, from and before, if there is room for so many."""
    known = wave.fn.bits(offset)
    if known >= room or room <= 0:
        raise wave.refuse("a relative register is out of range")
    return (known, known + 1) if known >= 0 else (0, min(wave.fn.ones(offset) + 1, room))


def move_relative(wave: Wave, inst: Inst) -> None:
    b, variant = wave.b, inst.opcode.variant
    from_offset, to_offset = relative_offsets(wave, variant == READS_RELATIVE | WRITES_RELATIVE)
    low, high = pair(wave, inst, 0)
    words = [low, high][: inst.opcode.dst]
    for part in range(len(words) if variant & READS_RELATIVE else 0):
        first, end = relative_range(wave, from_offset, SGPR_COUNT - inst.src0 - part)
        for offset in range(first, end):
            words[part] = b.select(
                b.ieq(from_offset, b.const(offset)), wave.sgpr(inst.src0 + part + offset), words[part]
            )
    for part in range(len(words)):
        chooser = to_offset if variant & WRITES_RELATIVE else ZERO
        first, end = relative_range(wave, chooser, SGPR_COUNT - inst.dst - part if chooser != ZERO else i64(1))
        for offset in range(first, end):
            register = inst.dst + part + offset
            wave.set_sgpr(register, b.select(b.ieq(chooser, b.const(offset)), words[part], wave.sgpr(register)))
