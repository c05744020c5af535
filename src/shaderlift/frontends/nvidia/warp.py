"""What passes between the threads of a warp or a workgroup."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.nvidia.quads import quad_shuffle
from shaderlift.frontends.nvidia.thread import RZ, Thread
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import TRUE, ZERO

# SHFL's modes. The last is the butterfly.
_INDEX: Final = 0
_UP: Final = 1
_DOWN: Final = 2

# What a barrier works out from its threads' predicates.
NO_REDUCTION: Final = -1
_COUNT: Final = 0
_ALL: Final = 1

_WARP: Final = 32


def shuffle(t: Thread, mode: i64, register: i64, operand: Value, control: Value) -> tuple[Value, Value]:
    """The value, and whether its lane is in range. `control` is the clamp, with the segment mask from bit 8."""
    b = t.b
    # Other lanes read this one's register, whatever its guard.
    v = ZERO if register == RZ else t.registers.read(register)
    in_quad = quad_shuffle(t, mode, v, operand, control)
    if in_quad >= 0:
        return in_quad, TRUE
    lane = b.lane_id()
    operand = b.masked(operand, 31)
    segment = b.field(control, 8, 5)
    within = b.ixor(segment, b.const(31))
    first = b.iand(lane, segment)
    bound = b.ior(first, b.iand(control, within))
    if mode == _UP:
        source = b.isub(lane, operand)
        in_range = b.sle(bound, source)
    else:
        if mode == _INDEX:
            source = b.ior(first, b.iand(operand, within))
        else:
            source = b.iadd(lane, operand) if mode == _DOWN else b.ixor(lane, operand)
        in_range = b.ule(source, bound)
    return b.shuffle(v, b.select(in_range, source, lane)), in_range


def vote(b: Builder, mode: i64, p: Value) -> Value:
    """ALL, ANY or EQ, for 0, 1 or 2."""
    if mode == 0:
        return b.vote_all(p)
    return b.vote_any(p) if mode == 1 else b.or_(b.vote_all(p), b.not_(b.vote_any(p)))


def _workgroup_barrier(t: Thread) -> None:
    if t.b.scope != ops.NONE:
        t.shader.barriers_count = "threads" if t.program.ampere else "waves"
    t.b.barrier(ops.WAIT_WORKGROUP | ops.ORDER_SHARED | ops.ORDER_BUFFERS)


def warp_barrier(t: Thread) -> None:
    t.b.wave_barrier(ops.ORDER_SHARED | ops.ORDER_BUFFERS)


def memory_barrier(t: Thread, device_wide: bool) -> None:
    if t.program.stage == "cs":
        t.b.barrier(ops.ORDER_SHARED | ops.ORDER_BUFFERS | (ops.DEVICE_WIDE if device_wide else i64(0)))
    else:
        t.b.barrier(ops.ORDER_BUFFERS | ops.DEVICE_WIDE)


def _count_at_barrier(t: Thread, p: Value) -> Value:
    """Wait for the workgroup, and give the number of its threads in which `p` holds."""
    b, counter = t.b, t.arrays.counter()
    # The first wait lets every thread finish reading the count of the barrier before.
    _workgroup_barrier(t)
    b.atomic(ops.ATOMIC_EXCHANGE, counter, ZERO, ZERO)
    _workgroup_barrier(t)
    b.atomic(ops.ATOMIC_ADD, counter, ZERO, b.as_integer(p))
    _workgroup_barrier(t)
    return b.load(counter, ZERO)


def barrier(t: Thread, threads: i64, reduction: i64, predicate: i64) -> None:
    """BAR, for so many threads: 0 for all, or -1 if the code computes it.

    Barriers that all threads wait at cannot overlap, so their numbers do not matter.
    """
    b = t.b
    if t.program.stage != "cs":
        raise t.refusal("only a compute shader has barriers")
    if threads >= t.shader.threads() + _WARP:
        raise t.refusal(f"the barrier waits for {threads} threads, and the job's `local` gives fewer")
    is_partial = threads != 0 and threads < t.shader.threads()
    if is_partial and (threads != _WARP or reduction != NO_REDUCTION):
        raise t.refusal("a host's barrier cannot wait for a part of the workgroup other than one warp")
    t.branch_on_guard()
    if is_partial:
        warp_barrier(t)
    elif reduction == NO_REDUCTION:
        _workgroup_barrier(t)
    elif reduction == _ALL:  # Threads that have ended do not count.
        b.set(t.barrier_variable(), b.as_mask(b.ieq(_count_at_barrier(t, b.not_(t.pred(predicate))), ZERO)))
    else:
        count = _count_at_barrier(t, t.pred(predicate))
        b.set(t.barrier_variable(), count if reduction == _COUNT else b.as_mask(b.ine(count, ZERO)))


def read_barrier(t: Thread, register: i64, predicate: i64) -> None:
    """B2R.RESULT."""
    result = t.b.get(t.barrier_variable())
    t.set_reg(register, result)
    t.set_pred(predicate, t.b.ine(result, ZERO))
