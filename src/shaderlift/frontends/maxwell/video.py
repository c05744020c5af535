"""The video instructions: arithmetic on bytes, halves or words of either sign, exact until saturated or merged."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import write_integer
from shaderlift.frontends.maxwell.multiplies import high_product
from shaderlift.frontends.maxwell.operands import Handler, source_a, source_b, source_c
from shaderlift.frontends.maxwell.predicates import write_predicates
from shaderlift.frontends.maxwell.tables.integers import QUAD_A_BYTES, QUAD_B_BYTES
from shaderlift.frontends.nvidia.integers import (
    EQUAL,
    GREATER,
    LESS,
    clamp_int,
    compare_int,
    funnel_left,
    funnel_right,
    min_max_int,
    shift_left,
    shift_right,
)
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE, ONE, TRUE, ZERO

_FIRST_HALF: Final = 4
_WHOLE: Final = 6
# The second operation. Those before ACCUMULATE merge into the high half, the low half, byte 0 or byte 2.
_ACCUMULATE: Final = 4
_MINIMUM: Final = 5
_MAXIMUM: Final = 6


@final
class _Number:
    """An integer of up to 64 bits. Unless `high` is given, it is `low` read as signed or as unsigned."""

    def __init__(self, low: Value, signed: bool, high: Value = NONE) -> None:
        self.low = low
        self.signed = signed
        self.high = high

    def high_word(self, b: Builder) -> Value:
        if self.high != NONE:
            return self.high
        return b.sar(self.low, b.const(31)) if self.signed else ZERO

    def fits(self, b: Builder, signed: bool) -> bool:
        """Whether `low`, read this way, is the whole number."""
        return self.high == NONE and (self.signed == signed or b.fn.ones(self.low) < 0x80000000)


def _source(b: Builder, v: Value, part: i64, signed: bool) -> _Number:
    if part < _FIRST_HALF:
        v = b.field(v, 8 * part, 8, signed)
    elif part < _WHOLE:
        v = b.field(v, 16 * (part - _FIRST_HALF), 16, signed)
    return _Number(v, signed)


def _a(t: Thread, i: Instruction) -> _Number:
    return _source(t.b, source_a(t, i), i.get(F.A_PART), i.flag(F.SIGNED))


def _b(t: Thread, i: Instruction) -> _Number:
    return _source(t.b, source_b(t, i), i.get(F.B_PART), i.flag(F.B_SIGNED))


def _sum(b: Builder, x: _Number, y: _Number) -> _Number:
    high = b.iadd(b.iadd(x.high_word(b), y.high_word(b)), b.as_integer(b.carry(x.low, y.low)))
    return _Number(b.iadd(x.low, y.low), True, high)


def _difference(b: Builder, x: _Number, y: _Number) -> _Number:
    high = b.isub(b.isub(x.high_word(b), y.high_word(b)), b.as_integer(b.ult(x.low, y.low)))
    return _Number(b.isub(x.low, y.low), True, high)


def _compare(b: Builder, relation: i64, x: _Number, y: _Number) -> Value:
    for signed in (True, False):
        if x.fits(b, signed) and y.fits(b, signed):
            return compare_int(b, relation, x.low, y.low, signed)
    x_high, y_high = x.high_word(b), y.high_word(b)
    by_high = compare_int(b, relation, x_high, y_high, True)
    return b.select(b.ieq(x_high, y_high), compare_int(b, relation, x.low, y.low, False), by_high)


def _select(b: Builder, p: Value, x: _Number, y: _Number) -> _Number:
    return _Number(b.select(p, x.low, y.low), True, b.select(p, x.high_word(b), y.high_word(b)))


def _extreme(b: Builder, x: _Number, y: _Number, minimum: bool) -> _Number:
    for signed in (True, False):
        if x.fits(b, signed) and y.fits(b, signed):
            return _Number(min_max_int(b, x.low, y.low, signed, TRUE if minimum else FALSE), signed)
    return _select(b, _compare(b, LESS if minimum else GREATER, x, y), x, y)


def _saturated(b: Builder, x: _Number, bits: i64, signed: bool) -> _Number:
    if x.high == NONE:
        return _Number(clamp_int(b, x.low, x.signed, bits, signed), signed)
    sign = b.sar(x.high, b.const(31))
    fits = b.ieq(x.high, b.sar(x.low, b.const(31)) if signed else ZERO)
    word = b.select(fits, x.low, b.ixor(sign, b.const(0x7FFFFFFF)) if signed else b.inot(sign))
    return _Number(clamp_int(b, word, signed, bits, signed), signed)


def _finish(t: Thread, i: Instruction, x: _Number) -> None:
    b, second, signed, other = t.b, i.get(F.MERGE), i.flag(F.TO_SIGNED), source_c(t, i)
    bits: i64 = 16 if second < 2 else 8 if second < _ACCUMULATE else 32
    if i.flag(F.SAT):
        x = _saturated(b, x, bits, signed)
    v = x.low
    if second < _ACCUMULATE:
        v = b.bfi(other, v, b.const(16 if second == 0 or second == 3 else 0), b.const(bits))
    elif second == _ACCUMULATE:
        v = b.iadd(v, other)
    elif second == _MINIMUM or second == _MAXIMUM:
        v = _extreme(b, x, _Number(other, signed), second == _MINIMUM).low
    write_integer(t, i, v)


def lift_vadd(t: Thread, i: Instruction) -> None:
    b, x, y = t.b, _a(t, i), _b(t, i)
    if i.flag(F.NEG_A) != i.flag(F.NEG_B):
        _finish(t, i, _difference(b, y, x) if i.flag(F.NEG_A) else _difference(b, x, y))
    else:
        _finish(t, i, _sum(b, _sum(b, x, y), _Number(ONE, False)) if i.flag(F.NEG_A) else _sum(b, x, y))


def lift_vabsdiff(t: Thread, i: Instruction) -> None:
    b, x, y = t.b, _a(t, i), _b(t, i)
    distance = _difference(b, _extreme(b, x, y, False), _extreme(b, x, y, True))
    _finish(t, i, _Number(distance.low, False) if x.signed == y.signed else distance)


def lift_vmnmx(t: Thread, i: Instruction) -> None:
    _finish(t, i, _extreme(t.b, _a(t, i), _b(t, i), not i.flag(F.MX)))


def _shift_count(t: Thread, i: Instruction) -> Value:
    count = _b(t, i).low
    return t.b.masked(count, 31) if i.flag(F.W) else t.b.umin(count, t.b.const(32))


def lift_vshl(t: Thread, i: Instruction) -> None:
    b, x, count = t.b, _a(t, i), _shift_count(t, i)
    high = funnel_left(b, x.low, x.high_word(b), count)
    # An unsigned word shifted by 32 needs a 65th bit. Any large positive number does as well.
    _finish(t, i, _Number(shift_left(b, x.low, count), True, high if x.signed else b.umin(high, b.const(0x7FFFFFFF))))


def lift_vshr(t: Thread, i: Instruction) -> None:
    x = _a(t, i)
    _finish(t, i, _Number(shift_right(t.b, x.low, _shift_count(t, i), x.signed), x.signed))


def lift_vset(t: Thread, i: Instruction) -> None:
    _finish(t, i, _Number(t.b.as_integer(_compare(t.b, i.get(F.RELATION), _a(t, i), _b(t, i))), False))


def lift_vsetp(t: Thread, i: Instruction) -> None:
    relation = i.get(F.RELATION) & (LESS | EQUAL) | GREATER * i.get(F.RELATION_HIGH)
    write_predicates(t, i, _compare(t.b, relation, _a(t, i), _b(t, i)))


def lift_vmad(t: Thread, i: Instruction) -> None:
    b, x, y, negate, subtract = t.b, _a(t, i), _b(t, i), i.flag(F.NEG_A), i.flag(F.NEG_C)
    signed = x.signed or y.signed or negate != subtract
    high = high_product(b, x.low, x.signed, y.low, y.signed)
    if i.flag(F.SAT) and not x.signed and not y.signed:
        # It saturates all the same, and now has room for a sign.
        high = b.umin(high, b.const(0x3FFFFFFF))
    total, addend = _Number(b.imul(x.low, y.low), True, high), _Number(source_c(t, i), signed)
    if negate != subtract:
        total = _difference(b, addend, total) if negate else _difference(b, total, addend)
    else:
        total = _sum(b, _sum(b, total, addend), _Number(ONE if negate else ZERO, False))
    if i.flag(F.SCALE):
        count = b.const(8 * i.get(F.SCALE) - 1)
        total = _Number(funnel_right(b, total.low, total.high, count, True), True, b.sar(total.high, count))
    write_integer(t, i, _saturated(b, total, 32, signed).low if i.flag(F.SAT) else total.low)


def _chosen_byte(t: Thread, i: Instruction, choices: str, choice: i64, default: str, lane: i64, signed: bool) -> Value:
    """A selector has a digit for each lane, the highest first, that counts through the bytes of both registers."""
    byte: i64 = int((choices.split(",")[choice] or default)[4 - lane])
    return t.b.field(source_b(t, i) if byte > 3 else source_a(t, i), 8 * (byte & 3), 8, signed)


def lift_vabsdiff4(t: Thread, i: Instruction) -> None:
    if i.form.b_form != F.FORM_REGISTER:
        raise t.refusal("how an immediate fills the four lanes is not known")
    b, result, lanes = t.b, source_c(t, i), i.get(F.MASK) | i.get(F.MASK_HIGH) << 2
    for lane in range(i64(4)):
        if lanes >> lane & 1:
            x = _chosen_byte(t, i, QUAD_A_BYTES, i.get(F.A_PART), ".3210", lane, i.flag(F.SIGNED))
            y = _chosen_byte(t, i, QUAD_B_BYTES, i.get(F.B_PART), ".7654", lane, i.flag(F.B_SIGNED))
            v = b.iabs(b.isub(x, y))
            if i.flag(F.SAT):
                v = clamp_int(b, v, False, 8, i.flag(F.TO_SIGNED))
            result = b.iadd(result, v) if i.flag(F.MERGE) else b.bfi(result, v, b.const(8 * lane), b.const(8))
    write_integer(t, i, result)


HANDLERS: Final[dict[str, Handler]] = {
    "VADD": lift_vadd,
    "VABSDIFF": lift_vabsdiff,
    "VABSDIFF4": lift_vabsdiff4,
    "VMNMX": lift_vmnmx,
    "VMAD": lift_vmad,
    "VSHL": lift_vshl,
    "VSHR": lift_vshr,
    "VSET": lift_vset,
    "VSETP": lift_vsetp,
}
