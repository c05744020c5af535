"""The system registers that say where a thread is, and the clock."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops, ports
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import NONE, ONE, ZERO

_THREAD_ROOM: Final[i64] = 8  # For numbering threads by their subgroups.

_LANE: Final = 0
_CLOCK: Final = 1
_VIRTUAL_ID: Final = 3
_THREAD: Final = 32
_THREAD_X: Final = 33
_GROUP_X: Final = 37
_GROUP_THREADS: Final = 40
_STACK_LIMIT: Final = 55
_EQUAL_MASK: Final = 56
_LESS_MASK: Final = 57
_AT_MOST_MASK: Final = 58
_AT_LEAST_MASK: Final = 60  # 59 is the lanes above this one.
_CLOCK_LOW: Final = 80
_CLOCK_HIGH: Final = 81


def _thread_id(t: Thread, axis: i64) -> Value:
    """Known to be below the workgroup's size, which bounds the memory that it can index."""
    size: i64 = t.program.local[axis]
    if size == 1:
        return ZERO
    ones: i64 = 1
    while ones < size - 1:
        ones = ones << 1 | 1
    t.b.leave_room(_THREAD_ROOM)
    return t.b.emit(ops.LOAD_INPUT, ops.U32, NONE, -1, -1, t.shader.builtin(ports.LOCAL_ID).index, axis, ones)


def system_register(t: Thread, number: i64) -> Value:
    b = t.b
    of_stage = t.stage.system_register(number)
    if of_stage >= 0:
        return of_stage
    if number == _LANE:
        return b.lane_id()
    if _EQUAL_MASK <= number <= _AT_LEAST_MASK:
        if number == _EQUAL_MASK:
            return b.shl(ONE, b.lane_id())
        upper = b.shl(b.const(ALL_BITS if number == _LESS_MASK or number == _AT_LEAST_MASK else i64(-2)), b.lane_id())
        return b.inot(upper) if number == _LESS_MASK or number == _AT_MOST_MASK else upper
    if number == _CLOCK or number == _CLOCK_LOW or number == _CLOCK_HIGH:
        return b.extract(b.emit(ops.CLOCK, ops.PARTS), 1 if number == _CLOCK_HIGH else 0)
    if t.program.stage == "cs":
        if _THREAD_X <= number < _THREAD_X + 3:
            return _thread_id(t, number - _THREAD_X)
        if _GROUP_X <= number < _GROUP_X + 3:
            return b.builtin(ports.WORKGROUP_ID, number - _GROUP_X)
        if number == _THREAD:
            upper = b.ior(b.shl(_thread_id(t, 1), b.const(16)), b.shl(_thread_id(t, 2), b.const(26)))
            return b.ior(_thread_id(t, 0), upper)
        if number == _STACK_LIMIT and t.program.abi.is_cuda:
            return ZERO
        if number == _GROUP_THREADS:
            return b.const(t.shader.threads())
        if number == _VIRTUAL_ID:
            # The lane, and from bit 8 the warp. Every workgroup is on multiprocessor 0.
            thread = b.builtin(ports.LOCAL_INDEX)
            return b.ior(b.masked(thread, 31), b.shl(b.shr(thread, b.const(5)), b.const(8)))
    raise t.refusal("this system register has no meaning on a host, or none in this stage")
