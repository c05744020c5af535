"""Logic, shifts and bit fields."""

from typing import Final

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import IS_ZERO, read_flag, write_integer
from shaderlift.frontends.maxwell.operands import Handler, source_a, source_b, source_c
from shaderlift.frontends.nvidia.integers import (
    funnel_count,
    funnel_left,
    funnel_right,
    leading_one,
    lop3,
    permute,
    shift_left,
    shift_right,
)
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, TRUE, ZERO

_HIGH_WORD: Final = 1
_SIGNED_64: Final = 3


def _inverted_b(t: Thread, i: Instruction) -> Value:
    return t.b.inot(source_b(t, i)) if i.flag(F.NEG_B) else source_b(t, i)


def _write_logic(t: Thread, i: Instruction, v: Value) -> None:
    test = i.get(F.TEST)
    if i.get(F.P) != PT:
        outcome = FALSE if test == 0 else TRUE if test == 1 else t.b.ieq(v, ZERO) if test == 2 else t.b.ine(v, ZERO)
        if test > 1 and i.flag(F.X):
            # The test is of this word together with the lower ones.
            lower = read_flag(t, IS_ZERO)
            outcome = t.b.and_(outcome, lower) if test == 2 else t.b.or_(outcome, t.b.not_(lower))
        t.set_pred(i.get(F.P), outcome)
    write_integer(t, i, v)


def lift_lop(t: Thread, i: Instruction) -> None:
    b, operation, y = t.b, i.get(F.MODE), _inverted_b(t, i)
    x = b.inot(source_a(t, i)) if i.flag(F.NEG_A) else source_a(t, i)
    if operation < 3:
        y = b.iand(x, y) if operation == 0 else b.ior(x, y) if operation == 1 else b.ixor(x, y)
    _write_logic(t, i, y)


def lift_lop3(t: Thread, i: Instruction) -> None:
    _write_logic(t, i, lop3(t.b, source_a(t, i), source_b(t, i), source_c(t, i), i.get(F.MASK)))


def _refuse_extended(t: Thread, extended: bool) -> None:
    if extended:
        raise t.refusal("how a shift passes bits through the condition code is not known")


def _count(t: Thread, i: Instruction) -> Value:
    return t.b.masked(source_b(t, i), 31) if i.flag(F.W) else source_b(t, i)


def lift_shl(t: Thread, i: Instruction) -> None:
    _refuse_extended(t, i.flag(F.X))
    write_integer(t, i, shift_left(t.b, source_a(t, i), _count(t, i)))


def _reversed_a(t: Thread, i: Instruction) -> Value:
    return t.b.bitrev(source_a(t, i)) if i.flag(F.BREV) else source_a(t, i)


def lift_shr(t: Thread, i: Instruction) -> None:
    _refuse_extended(t, i.flag(F.EXTEND))
    write_integer(t, i, shift_right(t.b, _reversed_a(t, i), _count(t, i), i.flag(F.SIGNED)))


def lift_shf(t: Thread, i: Instruction) -> None:
    _refuse_extended(t, i.get(F.EXTEND) > _HIGH_WORD)
    b, low, high, signed = t.b, source_a(t, i), source_c(t, i), i.get(F.MODE) == _SIGNED_64
    count = funnel_count(b, source_b(t, i), 64 if i.flag(F.MODE) else 32, i.flag(F.W))
    if not i.flag(F.RIGHT):
        write_integer(t, i, funnel_left(b, low, high, count))
    elif i.get(F.EXTEND) == _HIGH_WORD:
        write_integer(t, i, shift_right(b, high, count, signed))
    else:
        write_integer(t, i, funnel_right(b, low, high, count, signed))


def _within_word(b: Builder, start: Value, count: Value) -> Value:
    """The count of a field, cut off at the top of the word."""
    return b.umin(count, b.isub(b.const(32), start))


def lift_bfe(t: Thread, i: Instruction) -> None:
    b, x, place = t.b, _reversed_a(t, i), source_b(t, i)
    # Bits past the top are zeros, or copies of the sign.
    start = b.umin(b.field(place, 0, 8), b.const(31 if i.flag(F.SIGNED) else 32))
    count = _within_word(b, start, b.field(place, 8, 8))
    write_integer(t, i, b.sbfe(x, start, count) if i.flag(F.SIGNED) else b.ubfe(x, start, count))


def lift_bfi(t: Thread, i: Instruction) -> None:
    b, place = t.b, source_b(t, i)
    start = b.umin(b.field(place, 0, 8), b.const(32))
    write_integer(t, i, b.bfi(source_c(t, i), source_a(t, i), start, _within_word(b, start, b.field(place, 8, 8))))


def lift_flo(t: Thread, i: Instruction) -> None:
    write_integer(t, i, leading_one(t.b, _inverted_b(t, i), i.flag(F.SIGNED), i.flag(F.SH)))


def lift_popc(t: Thread, i: Instruction) -> None:
    t.set_reg(i.get(F.D), t.b.popcount(_inverted_b(t, i)))


def lift_prmt(t: Thread, i: Instruction) -> None:
    t.set_reg(i.get(F.D), permute(t.b, source_a(t, i), source_c(t, i), source_b(t, i), i.get(F.MODE)))


HANDLERS: Final[dict[str, Handler]] = {
    "LOP": lift_lop,
    "LOP32I": lift_lop,
    "LOP3": lift_lop3,
    "SHL": lift_shl,
    "SHR": lift_shr,
    "SHF": lift_shf,
    "BFE": lift_bfe,
    "BFI": lift_bfi,
    "FLO": lift_flo,
    "POPC": lift_popc,
    "PRMT": lift_prmt,
}
