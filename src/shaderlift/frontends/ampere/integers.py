"""Integer arithmetic: sums with their carries, products, comparisons and the byte-wise operations."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.operands import (
    Handler,
    negates_c,
    predicate,
    source_a,
    source_b,
    source_c,
    wide,
    wide_flag,
    write,
    write_predicate,
)
from shaderlift.frontends.ampere.templates import IMMEDIATE
from shaderlift.frontends.nvidia.integers import (
    EQUAL,
    GREATER,
    LESS,
    combine,
    compare_int,
    funnel_left,
    less,
    min_max_int,
)
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, ZERO


@final
class _Sum:
    """A sum of words, and whether it has carried at least once, and twice."""

    def __init__(self, b: Builder, counts_twice: bool) -> None:
        self.b: Final = b
        self.counts_twice = counts_twice
        self.total: Value = ZERO
        self.once: Value = FALSE
        self.twice: Value = FALSE

    def add(self, v: Value) -> None:
        self._carry(self.b.carry(self.total, v))
        self.total = self.b.iadd(self.total, v)

    def subtract(self, v: Value) -> None:
        """The chip adds `~v + 1`, which carries unless it borrows."""
        self._carry(self.b.ule(v, self.total))
        self.total = self.b.isub(self.total, v)

    def _carry(self, carry: Value) -> None:
        if self.counts_twice:
            self.twice = self.b.or_(self.twice, self.b.and_(self.once, carry))
        self.once = self.b.or_(self.once, carry)


def _plus(b: Builder, x: Value, y: Value, negated: bool) -> Value:
    return b.isub(x, y) if negated else b.iadd(x, y)


def _add_three(t: Thread, i: Instruction, x: Value, y: Value, z: Value, negated: i64, two_carries: bool) -> None:
    """Bits 0 to 2 of `negated` go with the addends. With `.X` they invert, and the carries come in."""
    b = t.b
    first: Value = ZERO
    second: Value = ZERO
    if i.flag(F.EXTENDED):
        x, y, z = b.inot(x) if negated & 1 else x, b.inot(y) if negated & 2 else y, b.inot(z) if negated & 4 else z
        negated = 0
        first = b.as_integer(predicate(t, i, F.PP))
        if two_carries:
            second = b.as_integer(predicate(t, i, F.PQ))
    elif negated & 1:
        x, y = y, x
        negated = (negated & 4) | 2 | ((negated >> 1) & 1)
    counts_twice = two_carries and i.get(F.PV) != PT
    if i.get(F.PU) == PT and not counts_twice:
        total = _plus(b, b.ineg(x) if negated & 1 else x, y, negated & 2 != 0)
        if z != ZERO:
            total = _plus(b, total, z, negated & 4 != 0)
        write(t, i, b.iadd(b.iadd(total, first), second) if first != ZERO or second != ZERO else total)
        return
    adder = _Sum(b, counts_twice)
    for index in range(i64(3)):
        term = x if index == 0 else y if index == 1 else z
        if (negated >> index) & 1:
            adder.subtract(term)
        elif term != ZERO:
            adder.add(term)
    if first != ZERO or second != ZERO:
        adder.add(b.iadd(first, second))
    write(t, i, adder.total)
    write_predicate(t, i, F.PU, adder.once)
    if counts_twice:
        write_predicate(t, i, F.PV, adder.twice)


def lift_iadd3(t: Thread, i: Instruction) -> None:
    negated = i.get(F.NEG_A) | (2 if wide_flag(i, F.NEG_B) else 0) | i.get(F.NEG_C) << 2
    _add_three(t, i, source_a(t, i), wide(t, i), source_c(t, i), negated, True)


def lift_lea(t: Thread, i: Instruction) -> None:
    b = t.b
    x, count = source_a(t, i), b.const(i.get(F.LEA_SHIFT))
    if not i.flag(F.HIGH):
        x = b.shl(x, count)
    elif i.flag(F.SIGN_EXTEND):
        x = b.sar(x, b.const(min(32 - i.get(F.LEA_SHIFT), 31)))
    else:
        x = funnel_left(b, x, source_c(t, i), count)
    negated = i.get(F.NEG_A) | (2 if wide_flag(i, F.NEG_B) else 0)
    _add_three(t, i, x, source_b(t, i), ZERO, negated, False)


def lift_imad(t: Thread, i: Instruction) -> None:
    b = t.b
    x, z = source_a(t, i), source_c(t, i)
    product = ZERO if x == ZERO else b.imul(x, source_b(t, i))
    if i.flag(F.EXTENDED):
        total = b.iadd(b.iadd(product, b.inot(z) if negates_c(i) else z), b.as_integer(predicate(t, i, F.PP)))
    else:
        total = _plus(b, product, z, negates_c(i))
    write(t, i, total)


def _high_product(b: Builder, x: Value, y: Value, signed: bool) -> Value:
    if not signed:
        return b.umulhi(x, y)
    factor = b.fn.bits(y)
    if 1 < factor < 0x80000000 and factor & (factor - 1) == 0:
        count: i64 = 32
        while factor > 1:
            factor >>= 1
            count -= 1
        return b.sar(x, b.const(count))
    return b.smulhi(x, y)


def lift_imad_wide(t: Thread, i: Instruction) -> None:
    """Also IMAD.HI, which keeps the high word alone."""
    b = t.b
    x, y = source_a(t, i), source_b(t, i)
    low, high = b.imul(x, y), _high_product(b, x, y, i.flag(F.SIGNED))
    add_low, add_high = source_c(t, i), source_c(t, i, 1)
    carry_in: Value = b.as_integer(predicate(t, i, F.PP)) if i.flag(F.EXTENDED) else ZERO
    if negates_c(i):
        add_low, add_high = b.inot(add_low), b.inot(add_high)
        if not i.flag(F.EXTENDED):
            carry_in = b.const(1)
    carry = b.carry(low, add_low)
    low = b.iadd(low, add_low)
    if carry_in != ZERO:
        carry = b.or_(carry, b.carry(low, carry_in))
        low = b.iadd(low, carry_in)
    partial = b.iadd(high, add_high)
    if i.get(F.PU) != PT:
        write_predicate(t, i, F.PU, b.or_(b.carry(high, add_high), b.carry(partial, b.as_integer(carry))))
    high = b.iadd(partial, b.as_integer(carry))
    if i.form.operation == operations.IMAD_HI:
        write(t, i, high)
    else:
        write(t, i, low)
        write(t, i, high, 1)


def lift_iadd3_64(t: Thread, i: Instruction) -> None:
    b = t.b
    if i.get(F.PU) != PT or i.get(F.PV) != PT:
        raise t.refusal("the carries of a 64-bit sum are not supported")
    low: Value = ZERO
    high: Value = ZERO
    for index in range(i64(3)):
        if index == 0:
            x, y, negated = source_a(t, i), source_a(t, i, 1), i.flag(F.NEG_A)
        elif index == 1:
            x, negated = wide(t, i), wide_flag(i, F.NEG_B)
            y = b.sar(x, b.const(31)) if i.form.wide == IMMEDIATE else wide(t, i, 1)
        else:
            x, y, negated = source_c(t, i), source_c(t, i, 1), i.flag(F.NEG_C)
        carry = b.as_integer(b.ult(low, x) if negated else b.carry(low, x))
        low, high = _plus(b, low, x, negated), _plus(b, _plus(b, high, y, negated), carry, negated)
    write(t, i, low)
    write(t, i, high, 1)


def set_predicates(t: Thread, i: Instruction, holds: Value) -> None:
    """The results of a SETP: the comparison and its opposite, each combined with a third predicate."""
    operation, other = i.get(F.COMBINE), predicate(t, i, F.PP)
    write_predicate(t, i, F.PU, combine(t.b, operation, holds, other))
    if i.get(F.PV) != PT:
        write_predicate(t, i, F.PV, combine(t.b, operation, t.b.not_(holds), other))


def lift_isetp(t: Thread, i: Instruction) -> None:
    b = t.b
    x, y, relation = source_a(t, i), wide(t, i), i.get(F.INT_RELATION)
    holds = compare_int(b, relation, x, y, i.flag(F.SIGNED))
    if i.flag(F.COMPARE_EXTENDED):
        # Where the high words are equal, the low words' comparison decides.
        below = predicate(t, i, F.PR)
        if relation == EQUAL or relation == LESS | GREATER:
            holds = b.and_(holds, below) if relation == EQUAL else b.or_(holds, below)
        else:
            holds = b.select(b.ieq(x, y), below, holds)
    set_predicates(t, i, holds)


def lift_imnmx(t: Thread, i: Instruction) -> None:
    write(t, i, min_max_int(t.b, source_a(t, i), wide(t, i), i.flag(F.SIGNED), predicate(t, i, F.PP)))


def lift_iabs(t: Thread, i: Instruction) -> None:
    write(t, i, t.b.iabs(wide(t, i)))


def lift_vabsdiff(t: Thread, i: Instruction) -> None:
    b = t.b
    x, y = source_a(t, i), source_b(t, i)
    distance = b.select(less(b, x, y, i.flag(F.SIGNED)), b.isub(y, x), b.isub(x, y))
    write(t, i, b.iadd(distance, source_c(t, i)))


def lift_vabsdiff4(t: Thread, i: Instruction) -> None:
    b = t.b
    x, y, signed, accumulates = source_a(t, i), source_b(t, i), i.flag(F.SIGNED), i.flag(F.ACCUMULATE)
    total = source_c(t, i) if accumulates else ZERO
    for byte in range(i64(4)):
        distance = b.iabs(b.isub(b.field(x, 8 * byte, 8, signed), b.field(y, 8 * byte, 8, signed)))
        total = b.iadd(total, distance if accumulates else b.shl(distance, b.const(8 * byte)))
    write(t, i, total)


def lift_idp(t: Thread, i: Instruction) -> None:
    """Four bytes by four bytes, or two shorts by the low or the high two bytes."""
    b = t.b
    x, y, total, mode = source_a(t, i), wide(t, i), source_c(t, i), i.get(F.DOT_MODE)
    if negates_c(i):
        total = b.ineg(total)
    width: i64 = 16 if mode else 8
    for index in range(32 // width):
        factor = b.field(y, 8 * (index + (mode & 2)), 8, i.flag(F.DOT_B_SIGNED))
        total = b.iadd(total, b.imul(b.field(x, width * index, width, i.flag(F.SIGNED)), factor))
    write(t, i, total)


HANDLERS: Final[dict[int, Handler]] = {
    operations.IADD3: lift_iadd3,
    operations.IADD3_64: lift_iadd3_64,
    operations.LEA: lift_lea,
    operations.IMAD: lift_imad,
    operations.IMAD_WIDE: lift_imad_wide,
    operations.IMAD_HI: lift_imad_wide,
    operations.ISETP: lift_isetp,
    operations.IMNMX: lift_imnmx,
    operations.IABS: lift_iabs,
    operations.VABSDIFF: lift_vabsdiff,
    operations.VABSDIFF4: lift_vabsdiff4,
    operations.IDP: lift_idp,
}
