"""System registers, shuffles, votes and barriers."""

from typing import Final

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.operands import Handler, source_b
from shaderlift.frontends.nvidia import quads, warp
from shaderlift.frontends.nvidia.thread import PT, RZ, Thread
from shaderlift.ir.ops import TRUE, ZERO

_WARP: Final = 32
_SYNC: Final = 0
_REDUCE: Final = 2
_COUNT: Final = 0
_ALL: Final = 1
_RESULT: Final = 1
_TRAP: Final = 3


def lift_s2r(t: Thread, i: Instruction) -> None:
    t.set_reg(i.get(F.D), warp.system_register(t, i.get(F.MODE)))


def lift_shfl(t: Thread, i: Instruction) -> None:
    mode, operand = i.get(F.MODE), source_b(t, i)
    control = t.b.const(i.get(F.MASK)) if i.has(F.MASK) else t.reg(i.get(F.C))
    # Other lanes read this one's register, whatever its guard.
    own = ZERO if i.get(F.A) == RZ else t.registers.read(i.get(F.A))
    v, in_range = quads.quad_shuffle(t, mode, own, operand, control), TRUE
    if v < 0:
        v, in_range = warp.shuffle(t.b, mode, own, operand, control)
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
    """Barriers that all threads wait at cannot overlap, so their numbers do not matter."""
    b, threads = t.b, t.shader.threads()
    if t.program.stage != "cs":
        raise t.refusal("only a compute shader has barriers")
    if i.get(F.MODE) != _SYNC and i.get(F.MODE) != _REDUCE:
        raise t.refusal("a host's barrier cannot be arrived at without waiting")
    count = b.fn.bits(source_b(t, i))
    if count == _WARP and threads > _WARP and i.get(F.MODE) == _SYNC:
        t.branch_on_guard()
        warp.warp_barrier(t)
        return
    if count != 0 and count != (threads + 31) & -32:
        raise t.refusal("a host's barrier cannot wait for a part of the workgroup other than one warp")
    t.branch_on_guard()
    if i.get(F.MODE) == _SYNC:
        warp.workgroup_barrier(t)
        return
    v = warp.count_at_barrier(t, t.pred(i.get(F.PC)))
    if i.get(F.COMBINE) != _COUNT:
        v = b.as_mask(b.ieq(v, b.const(threads)) if i.get(F.COMBINE) == _ALL else b.ine(v, ZERO))
    b.set(t.barrier_variable(), v)


def lift_b2r(t: Thread, i: Instruction) -> None:
    if i.get(F.MODE) != _RESULT:
        raise t.refusal("a host's barriers have no state to read")
    v = t.b.get(t.barrier_variable())
    t.set_reg(i.get(F.D), v)
    t.set_pred(i.get(F.P), t.b.ine(v, ZERO))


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
