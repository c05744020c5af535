"""What passes between threads: votes, shuffles, reductions and barriers; and the system registers."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import Instruction
from shaderlift.frontends.ampere.facts import (
    CROSSES_LANES,
    LOCAL_WINDOW,
    LOCAL_WINDOW_HIGH,
    SHARED_WINDOW,
    SHARED_WINDOW_HIGH,
    program_does,
)
from shaderlift.frontends.ampere.operands import Handler, wide
from shaderlift.frontends.nvidia.system_registers import system_register
from shaderlift.frontends.nvidia.thread import PT, RZ, URZ, Thread
from shaderlift.frontends.nvidia.warp import NO_REDUCTION, barrier, read_barrier, shuffle, vote, warp_barrier
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import ALL_BITS, Function, Value
from shaderlift.ir.ops import NONE, ONE, TRUE, U32, ZERO
from shaderlift.ir.shader import Shader

_ZERO_REGISTER: Final = 255
_REDUX_SUM: Final = 3
_REDUX_MIN: Final = 4
_COUNT_IN_REGISTER: Final = 4
_CLOCK_LOW: Final = 80


def _ballot(t: Thread, p: Value) -> Value:
    mask = t.b.extract(t.b.ballot(p), 0)
    return t.b.iand(mask, t.members) if t.members else mask


def _share_uniform(t: Thread, i: Instruction, with_predicate: bool) -> None:
    """A uniform register is the warp's: lanes that the guard held back get what the others wrote."""
    b = t.b
    if i.get(F.GUARD) == PT:
        return
    t.end_guard()
    writers = b.extract(b.ballot(t.pred(i.get(F.GUARD))), 0)
    lane = b.select(b.ine(writers, ZERO), b.find_lsb(writers), b.lane_id())
    t.set_uniform(i.get(F.URD), b.shuffle(t.uniform(i.get(F.URD)), lane))
    if with_predicate:
        t.set_uniform_pred(i.get(F.PU), b.ine(b.shuffle(b.as_integer(t.uniform_pred(i.get(F.PU))), lane), ZERO))


def lift_vote(t: Thread, i: Instruction) -> None:
    b = t.b
    t.branch_on_guard()
    p, mode = t.pred(i.get(F.PP)), i.get(F.VOTE_MODE)
    outcome: Value = TRUE
    if i.get(F.PU) != PT and t.members:
        none, every = b.ieq(_ballot(t, p), ZERO), b.ieq(_ballot(t, b.not_(p)), ZERO)
        outcome = every if mode == 0 else b.not_(none) if mode == 1 else b.or_(none, every)
    elif i.get(F.PU) != PT:
        outcome = vote(b, mode, p)
    if i.form.uniform:
        if i.get(F.URD) != URZ:
            t.set_uniform(i.get(F.URD), _ballot(t, p))
        t.set_uniform_pred(i.get(F.PU), outcome)
        _share_uniform(t, i, True)
    else:
        if i.get(F.RD) != RZ:
            t.set_reg(i.get(F.RD), _ballot(t, p))
        t.set_pred(i.get(F.PU), outcome)


def lift_shfl(t: Thread, i: Instruction) -> None:
    b, layout = t.b, i.form.layout
    lane = b.const(i.get(F.SHUFFLE_LANE)) if layout >= 4 else t.reg(i.get(F.RB))
    control = b.const(i.get(F.SHUFFLE_CLAMP)) if layout & 2 else t.reg(i.get(F.RC))
    v, in_range = shuffle(t, i.get(F.SHUFFLE_MODE), i.get(F.RA), lane, control)
    t.set_reg(i.get(F.RD), v)
    t.set_pred(i.get(F.PU), in_range)


def lift_redux(t: Thread, i: Instruction) -> None:
    b, operation = t.b, i.get(F.REDUX_OPERATION)
    t.branch_on_guard()
    if operation >= _REDUX_MIN:
        kind = (ops.ATOMIC_SMIN if i.flag(F.SIGNED) else ops.ATOMIC_UMIN) + operation - _REDUX_MIN
    else:
        kind = ops.ATOMIC_ADD if operation == _REDUX_SUM else ops.ATOMIC_AND + operation
    v = t.reg(i.get(F.RA))
    if t.members:
        # One group after another, as the warp runs them.
        result = b.temporary(ZERO)
        b.begin_loop()
        in_turn = b.ieq(b.read_first(t.members), t.members)
        b.begin_if(in_turn)
        b.set(result, b.reduce(kind, v))
        b.end_if()
        b.break_if(in_turn)
        b.end_loop()
        t.set_uniform(i.get(F.URD), b.take(result))
    else:
        t.set_uniform(i.get(F.URD), b.reduce(kind, v))
    _share_uniform(t, i, False)


def _matching_lanes(shader: Shader) -> Function:
    """The running lanes that hold the same word, found a bit at a time."""
    known = shader.routine("match_any")
    if known is not None:
        return known
    b = Builder(shader, 32, "match_any")
    v = b.parameter(U32)
    lanes, bit = b.temporary(b.extract(b.ballot(TRUE), 0)), b.temporary(ONE)
    b.begin_loop()
    is_set = b.ine(b.iand(v, b.get(bit)), ZERO)
    others = b.extract(b.ballot(is_set), 0)
    b.set(lanes, b.iand(b.get(lanes), b.select(is_set, others, b.inot(others))))
    b.set(bit, b.shl(b.get(bit), ONE))
    b.break_if(b.ieq(b.get(bit), ZERO))
    b.end_loop()
    b.take(bit)
    return b.finish_routine([b.take(lanes)])


def lift_match(t: Thread, i: Instruction) -> None:
    b = t.b
    t.branch_on_guard()
    lanes = t.members if t.members else b.const(ALL_BITS)
    for part in range(1 + i.get(F.MATCH_PAIR)):
        lanes = b.iand(lanes, b.call(_matching_lanes(t.shader), [t.reg(i.get(F.RA) + part)])[0])
    if not i.flag(F.MATCH_ANY):
        same = b.ieq(lanes, _ballot(t, TRUE))
        lanes = b.select(same, lanes, ZERO)
        t.set_pred(i.get(F.PU), same)
    t.set_reg(i.get(F.RD), lanes)


def lift_r2ur(t: Thread, i: Instruction) -> None:
    """Where the code never looks across its warp, it cannot tell a thread's own value from the first thread's.

    The predicate says in which threads the two differ.
    """
    v = own = t.reg(i.get(F.RA))
    if i.get(F.PU) != PT:
        t.branch_on_guard()
        v = t.b.read_first(own)
        t.set_pred(i.get(F.PU), t.b.ine(v, own))
    elif program_does(i, CROSSES_LANES) and i.get(F.GUARD) == PT:
        v = t.b.read_first(own)
    t.set_uniform(i.get(F.URD), v)
    _share_uniform(t, i, False)


def lift_warpsync(t: Thread, i: Instruction) -> None:
    """Structured code has met already. With EXCLUSIVE, the threads that name one mask go on by themselves."""
    members = wide(t, i) if i.flag(F.EXCLUSIVE) else NONE
    if members and (i.get(F.GUARD) != PT or i.get(F.PP) != PT):
        raise t.refusal("a conditional WARPSYNC.EXCLUSIVE is not supported")
    t.members = NONE if t.b.fn.bits(members) == ALL_BITS else members
    if t.program.stage == "cs":
        t.branch_on_guard()
        warp_barrier(t)


def lift_nop(t: Thread, i: Instruction) -> None:
    """This is what is left of a warp's barrier where the compiler knows that the warp runs together."""
    if t.program.stage == "cs" and i.get(F.GUARD) == PT:
        warp_barrier(t)


def lift_bar(t: Thread, i: Instruction) -> None:
    threads = t.b.fn.bits(t.reg(i.get(F.RB))) if i.form.layout == _COUNT_IN_REGISTER else i.get(F.BARRIER_THREADS)
    barrier(t, threads, i.get(F.BARRIER_REDUCTION) if i.get(F.BARRIER_MODE) else i64(NO_REDUCTION), i.get(F.PP))


def lift_b2r(t: Thread, i: Instruction) -> None:
    read_barrier(t, i.get(F.RD), i.get(F.PU))


def _system_register(t: Thread, number: i64) -> Value:
    if number == _ZERO_REGISTER:
        return ZERO
    if t.program.abi.is_cuda and (number == LOCAL_WINDOW_HIGH or number == SHARED_WINDOW_HIGH):
        return t.constant(0, 4 + (LOCAL_WINDOW if number == LOCAL_WINDOW_HIGH else SHARED_WINDOW))
    return system_register(t, number)


def lift_s2r(t: Thread, i: Instruction) -> None:
    v = _system_register(t, i.get(F.SYSTEM_REGISTER))
    if i.form.uniform_guard:
        t.set_uniform(i.get(F.URD), v)
    else:
        t.set_reg(i.get(F.RD), v)


def lift_cs2r(t: Thread, i: Instruction) -> None:
    number = i.get(F.SYSTEM_REGISTER)
    b = t.b
    if not i.flag(F.SYSTEM_PAIR):
        t.set_reg(i.get(F.RD), _system_register(t, number))
        return
    if number != _ZERO_REGISTER and number != _CLOCK_LOW:
        raise t.refusal("this pair of system registers has no meaning on a host")
    pair = b.emit(ops.CLOCK, ops.PARTS) if number == _CLOCK_LOW else NONE
    for part in range(i64(2)):
        t.set_reg(i.get(F.RD) + part, b.extract(pair, part) if pair else ZERO)


def lift_bmov_read(t: Thread, i: Instruction) -> None:
    """A subroutine saves a convergence barrier only to put it back, and structured code has none."""
    t.set_reg(i.get(F.RD), ZERO)


def lift_nothing(t: Thread, i: Instruction) -> None:
    """Scheduling, caching and convergence, which change no result."""


HANDLERS: Final[dict[int, Handler]] = {
    operations.VOTE: lift_vote,
    operations.SHFL: lift_shfl,
    operations.REDUX: lift_redux,
    operations.MATCH: lift_match,
    operations.R2UR: lift_r2ur,
    operations.WARPSYNC: lift_warpsync,
    operations.NOP: lift_nop,
    operations.BAR: lift_bar,
    operations.B2R: lift_b2r,
    operations.S2R: lift_s2r,
    operations.CS2R: lift_cs2r,
    operations.BMOV_READ: lift_bmov_read,
    operations.BMOV_WRITE: lift_nothing,
    operations.BRA: lift_nothing,  # BRA.DIV alone comes here.
    operations.BSSY: lift_nothing,
    operations.BSYNC: lift_nothing,
    operations.BREAK: lift_nothing,
    operations.YIELD: lift_nothing,
    operations.NANOSLEEP: lift_nothing,
    operations.DEPBAR: lift_nothing,
    operations.LDGDEPBAR: lift_nothing,
    operations.ERRBAR: lift_nothing,
    operations.PMTRIG: lift_nothing,
    operations.CCTL: lift_nothing,
}
