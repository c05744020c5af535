"""Integer arithmetic, at 16, 32 and 64 bits and packed. `clamp` saturates where the hardware has that."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import opcodes, wide
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import NULL, VGPR
from shaderlift.frontends.rdna2.scalar.arithmetic import add_with_carry, integer_op, subtract_with_borrow
from shaderlift.frontends.rdna2.variants import OPERATION, SWAP
from shaderlift.frontends.rdna2.vector import operands
from shaderlift.frontends.rdna2.vector.conversions import clamped
from shaderlift.frontends.rdna2.vector.operands import is_signed, pair, result, source, write_mask, write_pair
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64
from shaderlift.ir.ops import FALSE, NONE, ZERO

# Variants.
NARROW_24: Final = 0x400
HIGH: Final = 0x800
MASKED: Final = 0x1000


def _is_short(inst: Inst) -> bool:
    return inst.opcode.result != opcodes.B32


def _saturated(b: Builder, low: Value, high: Value, signed: bool) -> Value:
    """A 64-bit integer brought within 32 bits."""
    if not signed:
        return b.select(b.ieq(high, ZERO), low, b.const(-1))
    limit = b.ixor(b.sar(high, b.const(31)), b.const(0x7FFFFFFF))
    return b.select(b.ieq(high, b.sar(low, b.const(31))), low, limit)


def _extension(b: Builder, v: Value, signed: bool) -> Value:
    return b.sar(v, b.const(31)) if signed else ZERO


def add(wave: Wave, inst: Inst) -> None:
    """IADD or ISUB, perhaps with a carry out and a carry in."""
    b, opcode = wave.b, inst.opcode
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    if opcode.variant & SWAP:
        x, y = y, x
    adds = opcode.variant & OPERATION == ops.IADD
    carry: Value = FALSE
    if opcode.sources == 3:
        carry = operands.mask_source(wave, inst)
    if not inst.clamp and (not opcode.has_carry or inst.sdst == NULL):
        total = b.iadd(x, y) if adds else b.isub(x, y)
        if carry != FALSE:
            total = b.iadd(total, b.as_integer(carry)) if adds else b.isub(total, b.as_integer(carry))
        result(wave, inst, total)
        return
    total, carry = add_with_carry(b, x, y, carry) if adds else subtract_with_borrow(b, x, y, carry)
    if inst.clamp and _is_short(inst):
        total = clamped(b, total, 16, is_signed(inst))
    elif inst.clamp and is_signed(inst):
        overflow = b.xor(b.slt(total, x), b.slt(y, ZERO)) if adds else b.xor(b.slt(total, ZERO), b.slt(x, y))
        total = b.select(overflow, b.ixor(b.sar(x, b.const(31)), b.const(0x7FFFFFFF)), total)
    elif inst.clamp:
        total = b.select(carry, b.const(-1 if adds else 0), total)
    result(wave, inst, total)
    if opcode.has_carry:
        write_mask(wave, inst, carry)


def multiply(wave: Wave, inst: Inst) -> None:
    """The low or HIGH word of a product, plus a third source if there is one."""
    b, opcode, signed = wave.b, inst.opcode, is_signed(inst)
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    if opcode.variant & NARROW_24:
        x, y = b.field(x, 0, 24, signed), b.field(y, 0, 24, signed)
    if opcode.variant & HIGH:
        result(wave, inst, b.smulhi(x, y) if signed else b.umulhi(x, y))
        return
    z = source(wave, inst, 2) if opcode.sources == 3 else ZERO
    total = b.iadd(b.imul(x, y), z)
    if inst.clamp and (opcode.sources == 3 or opcode.variant & NARROW_24):
        if _is_short(inst):
            total = clamped(b, total, 16, True) if signed else b.umin(total, b.const(0xFFFF))
        else:
            high = b.smulhi(x, y) if signed else b.umulhi(x, y)
            total = _saturated(b, total, add64(b, b.imul(x, y), high, z, _extension(b, z, signed))[1], signed)
    result(wave, inst, total)


def multiply_wide(wave: Wave, inst: Inst) -> None:
    """32 bits times 32 plus 64. The mask gets bit 64 of the exact sum."""
    b, signed = wave.b, is_signed(inst)
    x, y = source(wave, inst, 0), source(wave, inst, 1)
    z, z_high = pair(wave, inst, 2)
    product, product_high = b.imul(x, y), b.smulhi(x, y) if signed else b.umulhi(x, y)
    if inst.sdst == NULL and not inst.clamp:
        low, high = add64(b, z, z_high, product, product_high)
        write_pair(wave, inst, low, high)
        return
    low = b.iadd(z, product)
    high, top = add_with_carry(b, z_high, product_high, b.carry(z, product))
    if signed:
        top = b.xor(top, b.slt(b.ixor(z_high, product_high), ZERO))
    if inst.clamp:
        overflow = b.xor(top, b.slt(high, ZERO)) if signed else top
        limit = b.as_mask(b.not_(top)) if signed else b.const(-1)
        low, high = (
            b.select(overflow, limit, low),
            b.select(overflow, b.ixor(limit, b.const(0x80000000 if signed else 0)), high),
        )
    write_pair(wave, inst, low, high)
    write_mask(wave, inst, top)


def binary(wave: Wave, inst: Inst) -> None:
    """An IR op, over two sources or three."""
    b, op = wave.b, inst.opcode.variant & OPERATION
    v = integer_op(b, op, source(wave, inst, 0), source(wave, inst, 1))
    result(wave, inst, integer_op(b, op, v, source(wave, inst, 2)) if inst.opcode.sources == 3 else v)


def median(wave: Wave, inst: Inst) -> None:
    b = wave.b
    least: i64 = ops.SMIN if is_signed(inst) else ops.UMIN
    most: i64 = ops.SMAX if is_signed(inst) else ops.UMAX
    x, y, z = source(wave, inst, 0), source(wave, inst, 1), source(wave, inst, 2)
    upper = integer_op(b, least, x, integer_op(b, most, y, z))
    result(wave, inst, integer_op(b, most, integer_op(b, least, y, z), upper))


def shift(wave: Wave, inst: Inst) -> None:
    """The count comes first."""
    b, op = wave.b, inst.opcode.variant & OPERATION
    count = source(wave, inst, 0)
    if inst.opcode.dst == 2:
        low, high = pair(wave, inst, 1)
        low, high = wide.shift64(b, op, low, high, count)
        write_pair(wave, inst, low, high)
    else:
        result(wave, inst, wide.shift(b, op, source(wave, inst, 1), b.masked(count, 15 if _is_short(inst) else 31)))


def _sum(b: Builder, inst: Inst, terms: list[Value], start: Value) -> Value:
    """`start` plus the terms, which with `clamp` saturates once, at the end."""
    signed = is_signed(inst)
    low, high = start, _extension(b, start, signed)
    for term in terms:
        low, high = add64(b, low, high, term, _extension(b, term, signed)) if inst.clamp else (b.iadd(low, term), NONE)
    return _saturated(b, low, high, signed) if inst.clamp else low


def dot(wave: Wave, inst: Inst) -> None:
    """The variant is the width of an element."""
    b, width, signed = wave.b, inst.opcode.variant & OPERATION, is_signed(inst)
    terms: list[Value] = []
    for part in range(32 // width):
        if width == 16:
            x, y = operands.packed_source(wave, inst, 0, part), operands.packed_source(wave, inst, 1, part)
        else:
            x = b.field(source(wave, inst, 0), part * width, width, signed)
            y = b.field(source(wave, inst, 1), part * width, width, signed)
        terms.append(b.imul(x, y))
    result(wave, inst, _sum(b, inst, terms, source(wave, inst, 2) if inst.opcode.sources == 3 else wave.vgpr(inst.dst)))


def _differences(b: Builder, variant: i64, x: Value, y: Value) -> Value:
    """The sum of the elements' distances; with MASKED, not of those where `y` has 0."""
    width = variant & OPERATION
    total: Value = ZERO
    for part in range(32 // width):
        left, right = b.field(x, part * width, width), b.field(y, part * width, width)
        distance = b.isub(b.umax(left, right), b.umin(left, right))
        total = b.iadd(total, b.select(b.ieq(right, ZERO), ZERO, distance) if variant & MASKED else distance)
    return total


def differences(wave: Wave, inst: Inst) -> None:
    b, variant = wave.b, inst.opcode.variant
    total = _differences(b, variant, source(wave, inst, 0), source(wave, inst, 1))
    result(wave, inst, _sum(b, inst, [b.shl(total, b.const(16)) if variant & HIGH else total], source(wave, inst, 2)))


def sliding_differences(wave: Wave, inst: Inst) -> None:
    """Four sums, over the first source's bytes from 0, 1, 2 and 3 on."""
    b = wave.b
    low, high = pair(wave, inst, 0)
    reference = source(wave, inst, 1)
    sums = [
        _differences(b, inst.opcode.variant, wide.funnel_right(b, low, high, b.const(8 * at)), reference)
        for at in range(4)
    ]
    if inst.opcode.dst == 4:
        if inst.src2 < VGPR:
            raise wave.refuse("the four sums must be in vector registers")
        sums = [_sum(b, inst, [sums[at]], wave.vgpr(inst.src2 - VGPR + at)) for at in range(4)]
        for at in range(4):
            wave.set_vgpr(inst.dst + at, sums[at])
        return
    low, high = pair(wave, inst, 2)
    for at in range(4):
        total = b.iadd(sums[at], b.field(high if at > 1 else low, 16 * (at & 1), 16))
        sums[at] = b.umin(total, b.const(0xFFFF)) if inst.clamp else b.masked(total, 0xFFFF)
    write_pair(wave, inst, operands.joined(b, sums[0], sums[1]), operands.joined(b, sums[2], sums[3]))


def average_bytes(wave: Wave, inst: Inst) -> None:
    """The third source says which bytes round up."""
    b = wave.b
    x, y, z = source(wave, inst, 0), source(wave, inst, 1), source(wave, inst, 2)
    unlike = b.ixor(x, y)
    floor = b.iadd(b.iand(x, y), b.masked(b.shr(unlike, b.const(1)), 0x7F7F7F7F))
    result(wave, inst, b.iadd(floor, b.masked(b.iand(unlike, z), 0x01010101)))
