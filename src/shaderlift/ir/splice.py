"""Changes a few ops of a function without building the rest again, which is several times quicker than `Rewriter`."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE, NOP, ONE, VOID
from shaderlift.ir.shader import Shader


@final
class Splicer:
    """For values in rising order: `before(v)`, emit with `b`, perhaps `replace`. Then `finish`.

    New code has no control flow, and uses the function's own values as operands. What follows it is not folded again.
    """

    def __init__(self, shader: Shader, fn: Function) -> None:
        self.shader: Final = shader
        self.fn: Final = fn
        self.b: Final = Builder(shader, 0)
        self.b.continue_in(fn)
        self._size: Final[i64] = fn.size
        # Threes of an old value, the first new one that goes before it, and what replaces it or -1.
        self._edits = vec[i64]()
        self._arm_end: Value = NONE

    def before(self, v: Value) -> None:
        b, fn = self.b, self.fn
        self._edits = append(append(append(self._edits, v), fn.size), -1)
        self._close_arm()
        b.scope, b.origin, b.last_marker = fn.scope(v), fn.origin(v), fn.size - 1
        # The builder reuses values of the arms that it sees as open.
        self._arm_end = fn.arm_end(b.scope)
        fn.set_arm_end(b.scope, NONE)

    def replace(self, new: Value) -> None:
        """`new` stands for the value last given to `before`; NONE for the op just emitted, if that has no result."""
        self._edits[len(self._edits) - 1] = new if new else self.fn.size - 1

    def finish(self) -> None:
        """Moves the new code into the room that `Builder.leave_room` left, or else copies the function."""
        self._close_arm()
        self._edits = append(append(append(self._edits, self._size), self.fn.size), -1)
        self.fn.analysis = None
        if self._fits():
            self._move()
        else:
            self._copy()

    def _close_arm(self) -> None:
        self.fn.set_arm_end(self.b.scope, self._arm_end)

    def _fits(self) -> bool:
        edits, fn = self._edits, self.fn
        for at in range(0, len(edits) - 3, 3):
            v, count, new = edits[at], edits[at + 4] - edits[at + 1], edits[at + 2]
            if new < 0 and not count:
                continue
            if not count or new != edits[at + 4] - 1 or count > v:
                return False
            for place in range(v - count + 1, v):
                if not fn.is_room(place):
                    return False
        return True

    def _move(self) -> None:
        edits, fn, size = self._edits, self.fn, self._size
        places = vec[i64]([0] * (fn.size - size))
        for at in range(0, len(edits) - 3, 3):
            end = edits[at + 4]
            for v in range(edits[at + 1], end):
                place = places[v - size] = edits[at] + 1 - (end - v)
                fn.move(v, place)
                for position in range(fn.count(place)):
                    operand = fn.arg(place, position)
                    if operand >= size:
                        fn.set_arg(place, position, places[operand - size])
        fn.size = size

    def _copy(self) -> None:
        edits, old = self._edits, self.fn
        order, places = vec[i64](), vec[i64]([0] * old.size)
        v: Value = ONE + 1
        for at in range(0, len(edits), 3):
            while v < edits[at]:
                if old.op(v) != NOP:
                    order = append(order, v)
                v += 1
            if at + 3 < len(edits):
                for added in range(edits[at + 1], edits[at + 4]):
                    order = append(order, added)
                if edits[at + 2] >= 0:
                    old.set_head(v, NOP, VOID, 0)
        for v in range(ONE + 1):
            places[v] = v
        for index in range(len(order)):
            places[order[index]] = ONE + 1 + index
        for at in range(0, len(edits), 3):
            if edits[at + 2] >= 0:
                places[edits[at]] = places[edits[at + 2]]
        new = Function(old.name, len(order) + 8)
        new.index, new.parameters, new.results, new.traits = old.index, old.parameters, old.results, old.traits
        for v in order:
            op, first, count, at = old.op(v), old.first(v), old.count(v), new.operand_count
            imm, fact = old.imm(v), old.ones(v)
            if op == ops.PHI or ops.IF <= op <= ops.END_SWITCH:
                imm = places[imm]
                if op != ops.PHI:
                    fact = places[fact]
            new.add(old.head(v), imm, count, places[old.scope(v)] | old.origin(v) << 32, fact)
            for position in range(count):
                new.operands[at + position] = places[old.operands[first + position]]
        if old.index < 0:
            self.shader.main = new
        else:
            self.shader.routines[old.index] = new
