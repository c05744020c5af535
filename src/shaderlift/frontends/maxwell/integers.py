"""Integer addition and comparison, with their chains through the condition code."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import (
    CARRY,
    DOUBLE_CARRY,
    IN_WINDOW,
    IS_ZERO,
    OVERFLOW,
    SIGN,
    is_read,
    read_flag,
    write_flag,
    write_flags,
    write_integer,
)
from shaderlift.frontends.maxwell.operands import Handler, source_a, source_b, source_c
from shaderlift.frontends.maxwell.predicates import write_predicates, write_truth
from shaderlift.frontends.maxwell.products import whole_high_product
from shaderlift.frontends.nvidia.integers import (
    EQUAL,
    GREATER,
    LESS,
    at_most,
    compare_int,
    funnel_left,
    less,
    min_max_int,
)
from shaderlift.frontends.nvidia.memory import WINDOW_OFFSET_BITS
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE, TRUE, ZERO

_SHIFT_RIGHT: Final = 1
_SHIFT_LEFT: Final = 2
_LOW_WORD: Final = 1
_HIGH_WORD: Final = 3


def add(t: Thread, i: Instruction, x: Value, y: Value, negate_x: bool, negate_y: bool) -> Value:
    """Write a sum. A negation is a complement and a carry in, for which `.X` takes the flag; two mean "plus one"."""
    b = t.b
    if negate_x and not negate_y:
        x, y = y, x
    subtracts = negate_x != negate_y
    if i.flag(F.X):
        if negate_x and negate_y:
            raise t.refusal("PO and X both give the carry in")
        return add_with_carry(t, i, x, b.inot(y) if subtracts else y, read_flag(t, CARRY))
    if not subtracts:
        return add_with_carry(t, i, x, y, TRUE if negate_x else FALSE)
    difference = b.isub(x, y)
    carry = b.ule(y, x) if i.flag(F.CC) and is_read(t, CARRY) else FALSE
    return _finish_sum(t, i, x, b.inot(y) if _needs_overflow(t, i) else NONE, difference, carry)


def add_with_carry(t: Thread, i: Instruction, x: Value, y: Value, carry_in: Value) -> Value:
    b = t.b
    total = b.iadd(x, y)
    carries = i.flag(F.CC) and is_read(t, CARRY)
    carry = b.carry(x, y) if carries else FALSE
    if carry_in != FALSE:
        one = b.as_integer(carry_in)
        if carries:
            carry = b.or_(carry, b.carry(total, one))
        total = b.iadd(total, one)
    return _finish_sum(t, i, x, y, total, carry)


def _needs_overflow(t: Thread, i: Instruction) -> bool:
    return i.flag(F.SAT) or (i.flag(F.CC) and is_read(t, OVERFLOW))


def _finish_sum(t: Thread, i: Instruction, x: Value, y: Value, total: Value, carry: Value) -> Value:
    b = t.b
    overflow: Value = FALSE
    if _needs_overflow(t, i):
        overflow = b.slt(b.iand(b.ixor(x, total), b.ixor(y, total)), ZERO)
        if i.flag(F.SAT):
            total = b.select(overflow, b.ixor(b.sar(x, b.const(31)), b.const(0x7FFFFFFF)), total)
    write_integer(t, i, total, carry, overflow)
    return total


def lift_iadd(t: Thread, i: Instruction) -> None:
    add(t, i, source_a(t, i), source_b(t, i), i.flag(F.NEG_A), i.flag(F.NEG_B))


def lift_iscadd(t: Thread, i: Instruction) -> None:
    scaled = t.b.shl(source_a(t, i), t.b.const(i.get(F.SHIFT)))
    add(t, i, scaled, source_b(t, i), i.flag(F.NEG_A), i.flag(F.NEG_B))


def lift_lea(t: Thread, i: Instruction) -> None:
    """Its predicate is false for an address in the shared window."""
    b, shift, base = t.b, t.b.const(i.get(F.SHIFT)), source_b(t, i)
    low = source_a(t, i)
    if not i.flag(F.HI):
        total = add(t, i, b.shl(low, shift), base, i.flag(F.NEG_A), False)
        if i.get(F.P) != PT or (i.flag(F.CC) and is_read(t, IN_WINDOW)):
            shared = b.ieq(b.masked(total, ~WINDOW_OFFSET_BITS), t.constant(0, 0)) if t.reads_shared_window else FALSE
            if i.flag(F.CC):
                write_flag(t, IN_WINDOW, shared)
            t.set_pred(i.get(F.P), b.not_(shared))
        return
    high = funnel_left(b, low, source_c(t, i), shift)
    if i.flag(F.NEG_A) and not i.flag(F.X):
        total = add_with_carry(t, i, base, b.inot(high), b.ieq(b.shl(low, shift), ZERO))
    else:
        total = add(t, i, high, base, i.flag(F.NEG_A), False)
    if i.get(F.P) != PT:
        if not i.flag(F.X):
            raise t.refusal("the predicate of LEA.HI needs the low word's test, which only X gives it")
        t.set_pred(i.get(F.P), b.not_(b.and_(read_flag(t, IN_WINDOW), b.ieq(total, ZERO))))


def _addend(b: Builder, v: Value, half: i64) -> Value:
    return v if half == 0 else b.field(v, 16 * (half - 1), 16)


def lift_iadd3(t: Thread, i: Instruction) -> None:
    b, shift = t.b, i.get(F.MODE)
    x = _addend(b, source_a(t, i), i.get(F.A_PART))
    y = _addend(b, source_b(t, i), i.get(F.B_PART))
    z = _addend(b, source_c(t, i), i.get(F.C_PART))
    if shift == _SHIFT_RIGHT:
        if i.flag(F.NEG_A) or i.flag(F.NEG_B) or i.flag(F.X):
            raise t.refusal("what RS does to a negated or extended sum is not known")
        whole = NONE if i.flag(F.NEG_C) or i.flag(F.CC) else whole_high_product(t, i, x, y, z)
        if whole != NONE:
            t.set_reg(i.get(F.D), whole)
            return
        shifted = b.ior(b.shr(b.iadd(x, y), b.const(16)), b.select(b.carry(x, y), b.const(0x10000), ZERO))
        add(t, i, shifted, z, False, i.flag(F.NEG_C))
    elif i.flag(F.CC) or i.flag(F.X):
        if shift == _SHIFT_LEFT:
            raise t.refusal("what LS does to the carries is not known")
        _add_three_with_carries(t, i, x, y, z)
    else:
        total = b.iadd(b.ineg(x) if i.flag(F.NEG_A) else x, b.ineg(y) if i.flag(F.NEG_B) else y)
        if shift == _SHIFT_LEFT:
            total = b.shl(total, b.const(16))
        t.set_reg(i.get(F.D), b.isub(total, z) if i.flag(F.NEG_C) else b.iadd(total, z))


def _add_three_with_carries(t: Thread, i: Instruction, x: Value, y: Value, z: Value) -> None:
    b = t.b
    carry_in = b.const(i.get(F.NEG_A) + i.get(F.NEG_B) + i.get(F.NEG_C))
    if i.flag(F.X):
        carry_in = b.iadd(b.as_integer(read_flag(t, CARRY)), b.select(read_flag(t, DOUBLE_CARRY), b.const(2), ZERO))
    total = b.inot(x) if i.flag(F.NEG_A) else x
    odd: Value = FALSE
    double: Value = FALSE
    for addend in [b.inot(y) if i.flag(F.NEG_B) else y, b.inot(z) if i.flag(F.NEG_C) else z, carry_in]:
        if i.flag(F.CC):
            carry = b.carry(total, addend)
            double = b.or_(double, b.and_(odd, carry))
            odd = b.xor(odd, carry)
        total = b.iadd(total, addend)
    write_integer(t, i, total, odd)
    if i.flag(F.CC):
        write_flag(t, DOUBLE_CARRY, double)


def _compare(t: Thread, i: Instruction) -> Value:
    b, relation, signed = t.b, i.get(F.RELATION), i.flag(F.SIGNED)
    x, y = source_a(t, i), source_b(t, i)
    if not i.flag(F.X) or relation == 0 or relation == LESS | EQUAL | GREATER:
        return compare_int(b, relation, x, y, signed)
    # These are the high words, and the flags come from subtracting the low ones.
    negated = relation & GREATER != 0
    if negated:
        relation ^= LESS | EQUAL | GREATER
    holds: Value = FALSE
    if relation & LESS:
        holds = b.select(read_flag(t, CARRY), less(b, x, y, signed), at_most(b, x, y, signed))
    if relation & EQUAL:
        holds = b.or_(holds, b.and_(b.ieq(x, y), read_flag(t, IS_ZERO)))
    return b.not_(holds) if negated else holds


def lift_iset(t: Thread, i: Instruction) -> None:
    write_truth(t, i, _compare(t, i))


def lift_isetp(t: Thread, i: Instruction) -> None:
    write_predicates(t, i, _compare(t, i))


def lift_icmp(t: Thread, i: Instruction) -> None:
    holds = compare_int(t.b, i.get(F.RELATION), source_c(t, i), ZERO, i.flag(F.SIGNED))
    t.set_reg(i.get(F.D), t.b.select(holds, source_a(t, i), source_b(t, i)))


def lift_imnmx(t: Thread, i: Instruction) -> None:
    """Wide numbers go high word first. The flags say whether they are equal so far, and if not which is less."""
    b, word, signed, minimum = t.b, i.get(F.EXTEND), i.flag(F.SIGNED), t.pred(i.get(F.PC))
    x, y = source_a(t, i), source_b(t, i)
    if word == 0:
        write_integer(t, i, min_max_int(b, x, y, signed, minimum))
        return
    undecided = TRUE if word == _HIGH_WORD else read_flag(t, IS_ZERO)
    is_less = b.select(undecided, less(b, x, y, signed), read_flag(t, SIGN))
    result = b.select(b.xor(is_less, minimum), y, x)
    if word == _LOW_WORD:
        write_integer(t, i, result)
        return
    if i.flag(F.CC):
        write_flags(t, b.and_(undecided, b.ieq(x, y)), is_less)
    t.set_reg(i.get(F.D), result)


HANDLERS: Final[dict[str, Handler]] = {
    "IADD": lift_iadd,
    "IADD32I": lift_iadd,
    "IADD3": lift_iadd3,
    "ISCADD": lift_iscadd,
    "ISCADD32I": lift_iscadd,
    "LEA": lift_lea,
    "ISET": lift_iset,
    "ISETP": lift_isetp,
    "ICMP": lift_icmp,
    "IMNMX": lift_imnmx,
}
