"""Moves, selects, and instructions on predicates and the condition code."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.flags import condition, read_flag, write_flag, write_integer
from shaderlift.frontends.maxwell.operands import Handler, source_a, source_b
from shaderlift.frontends.nvidia import quads
from shaderlift.frontends.nvidia.integers import combine, pack_flags, unpack_flag
from shaderlift.frontends.nvidia.thread import PT, Thread
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import ZERO

_ALL_LANES: Final = 15
_FLAGS: Final = 4  # Of the condition code, as P2R and R2P see it.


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
    write_integer(t, i, b.select(combined(t, i, p), b.const(i64(ONE_BITS) if i.flag(F.BF) else ALL_BITS), ZERO))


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
    flags = [read_flag(t, n) for n in range(_FLAGS)] if i.flag(F.MODE) else [t.pred(n) for n in range(PT)]
    t.set_reg(i.get(F.D), pack_flags(t.b, source_a(t, i), flags, source_b(t, i), 8 * i.get(F.B_PART)))


def lift_r2p(t: Thread, i: Instruction) -> None:
    word, mask, first = source_a(t, i), source_b(t, i), 8 * i.get(F.B_PART)
    for index in range(i64(_FLAGS if i.flag(F.MODE) else PT)):
        if not t.b.fn.ones(mask) >> index & 1:
            continue
        if i.flag(F.MODE):
            write_flag(t, index, unpack_flag(t.b, word, mask, first, index, read_flag(t, index)))
        else:
            t.set_pred(index, unpack_flag(t.b, word, mask, first, index, t.pred(index)))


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
