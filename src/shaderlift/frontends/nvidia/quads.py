"""Instructions that work within a quad: its shuffles, FSWZADD, and moves under a lane mask."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO

_WITHIN_QUAD: Final = 0x1C03  # SHFL's segment mask and clamp.
_INDEX: Final = 0
_BUTTERFLY: Final = 3

# What FSWZADD does in a lane, in two bits; the first lane has the top two.
_NEGATE_FIRST: Final = 1
_NEGATE_SECOND: Final = 2
_SECOND_ALONE: Final = 3
# With the neighbour's value first, and then with it second.
_ACROSS: Final = 0x99
_DOWN: Final = 0xA5
_ACROSS_REVERSED: Final = 0x66
_DOWN_REVERSED: Final = 0x5A


def quad_shuffle(t: Thread, mode: i64, v: Value, lane: Value, control: Value) -> Value:
    """The result of a SHFL that stays within the quad and so is always in range; -1 for any other."""
    b = t.b
    if t.program.stage != "ps" and not t.stage.quads.all_active:
        return -1
    source = b.fn.bits(lane)
    if b.fn.bits(control) != _WITHIN_QUAD or not 0 <= source <= 3:
        return -1
    if mode == _INDEX:
        return b.quad(ops.QUAD_READ, v, source)
    if mode == _BUTTERFLY:
        return b.quad(ops.QUAD_SWAP, v, source) if source else v
    return -1


def masked(t: Thread, mask: i64, new: Value, old: Value) -> Value:
    return t.stage.quads.move(mask, new, old)


def swizzled_add(t: Thread, pattern: i64, x: Value, y: Value, mode: i64) -> Value:
    """FSWZADD. With a value and its neighbour's it is a derivative, which needs no subgroup operation."""
    b, quads = t.b, t.stage.quads
    if t.program.stage == "ps" and mode & ops.ROUNDING == ops.NEAREST:
        for forward, reverse, op, distance in (
            (_ACROSS, _ACROSS_REVERSED, ops.DDX, 1),
            (_DOWN, _DOWN_REVERSED, ops.DDY, 2),
        ):
            if pattern in (forward, reverse):
                x_is_neighbour = _is_swap_of(t, x, y, distance)
                if x_is_neighbour or _is_swap_of(t, y, x, distance):
                    change = b.derivative(op, y if x_is_neighbour else x, ops.FINE)
                    return change if x_is_neighbour == (pattern == forward) else b.fneg(change)
    first = b.select(quads.in_lanes(_lanes(pattern, _NEGATE_FIRST)), b.fneg(x), x)
    first = b.select(quads.in_lanes(_lanes(pattern, _SECOND_ALONE)), ZERO, first)
    return b.fadd(first, b.select(quads.in_lanes(_lanes(pattern, _NEGATE_SECOND)), b.fneg(y), y), mode)


def _is_swap_of(t: Thread, swapped: Value, v: Value, distance: i64) -> bool:
    fn = t.b.fn
    if fn.is_const(v):
        return swapped == v
    return fn.op(swapped) == ops.QUAD_SWAP and fn.imm(swapped) == distance and fn.arg(swapped, 0) == v


def _lanes(pattern: i64, operation: i64) -> i64:
    mask: i64 = 0
    for lane in range(i64(4)):
        if pattern >> (6 - 2 * lane) & 3 == operation:
            mask |= 1 << lane
    return mask
