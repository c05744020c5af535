"""Moves, selects, and instructions on predicates and the condition code."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import condition, is_read, read_flag, write_flag, write_integer
from shaderlift.frontends.maxwell.operands import Handler, source_a, source_b
from shaderlift.frontends.nvidia import quads
from shaderlift.frontends.nvidia.integers import combine
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import FALSE, ZERO

_ALL_LANES: Final = 15
_ONE_AS_FLOAT: Final = 0x3F800000


def combined(t: Thread, i: Instruction, p: Value) -> Value:
    """An outcome joined with the instruction's last predicate."""
    return combine(t.b, i.get(F.COMBINE), p, t.pred(i.get(F.PC)))


def write_predicates(t: Thread, i: Instruction, p: Value) -> None:
    """The second destination is made from the opposite outcome."""
    first = combined(t, i, p)
    if i.get(F.Q) != PT:
        t.set_pred(i.get(F.Q), combined(t, i, t.b.not_(p)))
    t.set_pred(i.get(F.P), first)


def write_truth(t: Thread, i: Instruction, p: Value) -> None:
    b = t.b
    write_integer(t, i, b.select(combined(t, i, p), b.const(i64(_ONE_AS_FLOAT) if i.flag(F.BF) else ALL_BITS), ZERO))


def lift_mov(t: Thread, i: Instruction) -> None:
    v, lanes = source_b(t, i), i.get(F.MASK)
    if lanes != _ALL_LANES:
        v = quads.masked(t, lanes, v, t.reg(i.get(F.D)))
    t.set_reg(i.get(F.D), v)


def lift_sel(t: Thread, i: Instruction) -> None:
    t.set_reg(i.get(F.D), t.b.select(t.pred(i.get(F.PC)), source_a(t, i), source_b(t, i)))


def _two_predicates(t: Thread, i: Instruction) -> Value:
    return combine(t.b, i.get(F.MODE), t.pred(i.get(F.PA)), t.pred(i.get(F.PB)))


def lift_pset(t: Thread, i: Instruction) -> None:
    write_truth(t, i, _two_predicates(t, i))


def lift_psetp(t: Thread, i: Instruction) -> None:
    write_predicates(t, i, _two_predicates(t, i))


def lift_cset(t: Thread, i: Instruction) -> None:
    write_truth(t, i, condition(t, i.get(F.CONDITION)))


def lift_csetp(t: Thread, i: Instruction) -> None:
    write_predicates(t, i, condition(t, i.get(F.CONDITION)))


def lift_p2r(t: Thread, i: Instruction) -> None:
    b, of_flags, first = t.b, i.flag(F.MODE), 8 * i.get(F.B_PART)
    mask = b.masked(source_b(t, i), 0xFF)
    bits: Value = ZERO
    for index in range(i64(4 if of_flags else PT)):
        if b.fn.ones(mask) >> index & 1:
            p = read_flag(t, index) if of_flags else t.pred(index)
            bits = b.ior(bits, b.select(p, b.const(1 << (first + index)), ZERO))
    mask = b.shl(mask, b.const(first))
    t.set_reg(i.get(F.D), b.ior(b.iand(source_a(t, i), b.inot(mask)), b.iand(bits, mask)))


def lift_r2p(t: Thread, i: Instruction) -> None:
    b, first = t.b, 8 * i.get(F.B_PART)
    bits, mask = source_a(t, i), source_b(t, i)
    for index in range(i64(4 if i.flag(F.MODE) else PT)):
        chosen = b.ine(b.masked(mask, 1 << index), ZERO)
        if chosen == FALSE:
            continue
        bit = b.ine(b.masked(bits, 1 << (first + index)), ZERO)
        if not i.flag(F.MODE):
            t.set_pred(index, b.select(chosen, bit, t.pred(index)))
        elif is_read(t, index):
            write_flag(t, index, b.select(chosen, bit, read_flag(t, index)))


HANDLERS: Final[dict[str, Handler]] = {
    "MOV": lift_mov,
    "MOV32I": lift_mov,
    "SEL": lift_sel,
    "PSET": lift_pset,
    "PSETP": lift_psetp,
    "CSET": lift_cset,
    "CSETP": lift_csetp,
    "P2R": lift_p2r,
    "R2P": lift_r2p,
}
