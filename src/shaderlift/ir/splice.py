"""Changes a few ops of a function without building the rest again, which is several times quicker than `Rewriter`."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.ops import NONE, NOP, ONE, VOID
from shaderlift.ir.shader import Shader


@final
class Splicer:
    """For values in rising order: `before(v)`, emit with `b`, perhaps `replace`. Then `finish`.

    New code uses the function's own values as operands, but not the one that it replaces.
    What follows it is not folded again.
    """

    def __init__(self, shader: Shader, fn: Function) -> None:
        self.shader: Final = shader
        self.fn: Final = fn
        self.b: Final = Builder(shader, 0)
        self.b.continue_in(fn)
        self._size: Final[i64] = fn.size
        # Threes of an old value, the first new one that goes before it, and what replaces it or -1.
        self._edits = vec[i64](capacity=60)
        self._arm_end: Value = NONE
        self._operand_count: Final[i64] = fn.operand_count
        self._anchor: Value = NONE  # Of the edit that is being made, whose code starts at `_first`.
        self._first: Value = NONE

    def before(self, v: Value) -> None:
        b, fn = self.b, self.fn
        self._record(-1)
        self._anchor, self._first = v, fn.size
        b.origin, b.last_marker, b.last_placed = fn.origin(v), fn.size - 1, NONE
        if fn.scope(v) != b.scope:
            # The builder reuses values of the arms that it sees as open.
            self._close_arm()
            b.scope = fn.scope(v)
            self._arm_end = fn.arm_end(b.scope)
            fn.set_arm_end(b.scope, NONE)

    def replace(self, new: Value) -> None:
        """`new` stands for the value last given to `before`; NONE if that has no result."""
        self._record(new)

    def finish(self) -> None:
        """Moves the new code into the room that `Builder.leave_room` left, or else copies the function."""
        self._record(-1)
        self._close_arm()
        if not len(self._edits):
            return
        self.b.settle()
        self._edits = append(append(append(self._edits, self._size), self.fn.size), -1)
        self.fn.analysis = None
        places = self._places_in_room()
        if len(places):
            self._move(places)
        else:
            self._copy()

    def _record(self, new: Value) -> None:
        if self._anchor and (new >= 0 or self._first < self.fn.size):
            self._edits = append(append(append(self._edits, self._anchor), self._first), new)
        self._anchor = NONE

    def _close_arm(self) -> None:
        self.fn.set_arm_end(self.b.scope, self._arm_end)

    def _places_in_room(self) -> vec[i64]:
        """Where each new value can go, or nothing. The last takes the place of the value that is replaced."""
        edits, fn, size = self._edits, self.fn, self._size
        places = vec[i64]([0] * (fn.size - size + 1))
        for at in range(0, len(edits) - 3, 3):
            place, v = edits[at], edits[at + 4] - 1
            is_free = edits[at + 2] >= 0
            while v >= edits[at + 1]:
                if ops.PHI <= fn.op(v) <= ops.RETURN:
                    return vec[i64]()
                if is_free:
                    places[v - size] = place
                    v -= 1
                elif place != edits[at] and (place <= ONE or not fn.is_const(place)):
                    return vec[i64]()
                place -= 1
                is_free = fn.is_room(place)
        return places

    def _move(self, places: vec[i64]) -> None:
        edits, fn, size = self._edits, self.fn, self._size
        renamed = vec[i64]()
        for at in range(0, len(edits) - 3, 3):
            v, new = edits[at], edits[at + 2]
            if new >= 0:
                fn.set_head(v, NOP, VOID, 0)
            if new >= size and places[new - size] == v:
                continue
            if new > 0:
                if not len(renamed):
                    renamed = zeros(size)
                renamed[v] = places[new - size] if new >= size else renamed[new] or new
        operands = fn.operands
        for at in range(self._operand_count if not len(renamed) else i64(0), fn.operand_count):
            operand = operands[at]
            if operand >= size:
                operands[at] = places[operand - size]
            elif len(renamed) and renamed[operand]:
                operands[at] = renamed[operand]
        for v in range(size, fn.size):
            fn.move(v, places[v - size])
        fn.size = size

    def _copy(self) -> None:
        edits, old = self._edits, self.fn
        order, places = vec[i64](capacity=old.size), zeros(old.size)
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
        new.outlined = old.outlined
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
