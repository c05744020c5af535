"""System registers, shuffles, votes and barriers."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.operands import Handler, source_b
from shaderlift.frontends.nvidia import warp
from shaderlift.frontends.nvidia.system_registers import system_register
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread

_SYNC: Final = 0
_REDUCE: Final = 2
_RESULT: Final = 1
_TRAP: Final = 3


def lift_s2r(t: Thread, i: Instruction) -> None:
    t.set_reg(i.get(F.D), system_register(t, i.get(F.MODE)))


def lift_shfl(t: Thread, i: Instruction) -> None:
    mode, operand = i.get(F.MODE), source_b(t, i)
    control = t.b.const(i.get(F.MASK)) if i.has(F.MASK) else t.reg(i.get(F.C))
    v, in_range = warp.shuffle(t, mode, i.get(F.A), operand, control)
    t.set_reg(i.get(F.D), v)
    t.set_pred(i.get(F.P), in_range)


def lift_vote(t: Thread, i: Instruction) -> None:
    if i.flag(F.VTG):
        # It tells the clipper which vertices are outside, for conditions that `flags.condition` takes as false.
        return
    t.branch_on_guard()
    b, p = t.b, t.pred(i.get(F.PC))
    if i.get(F.D) != RZ:
        t.set_reg(i.get(F.D), b.extract(b.ballot(p), 0))
    if i.get(F.P) != PT:
        t.set_pred(i.get(F.P), warp.vote(b, i.get(F.MODE), p))


def lift_bar(t: Thread, i: Instruction) -> None:
    if i.get(F.MODE) != _SYNC and i.get(F.MODE) != _REDUCE:
        raise t.refusal("a host's barrier cannot be arrived at without waiting")
    reduction = i.get(F.COMBINE) if i.get(F.MODE) == _REDUCE else i64(warp.NO_REDUCTION)
    warp.barrier(t, t.b.fn.bits(source_b(t, i)), reduction, i.get(F.PC))


def lift_b2r(t: Thread, i: Instruction) -> None:
    if i.get(F.MODE) != _RESULT:
        raise t.refusal("a host's barriers have no state to read")
    warp.read_barrier(t, i.get(F.D), i.get(F.P))


def lift_bpt(t: Thread, i: Instruction) -> None:
    if i.get(F.MODE) != _TRAP:
        raise t.refusal("breakpoints need a debugger")
    t.shader.note("a trap ends only its own thread, where the guest would end the whole launch")
    t.b.return_()


def lift_nothing(t: Thread, i: Instruction) -> None:
    """For instructions that only pace the pipeline."""


HANDLERS: Final[dict[str, Handler]] = {
    "S2R": lift_s2r,
    "CS2R": lift_s2r,
    "SHFL": lift_shfl,
    "VOTE": lift_vote,
    "BAR": lift_bar,
    "B2R": lift_b2r,
    "BPT": lift_bpt,
    "NOP": lift_nothing,
    "DEPBAR": lift_nothing,
}
