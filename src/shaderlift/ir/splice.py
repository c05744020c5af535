"""Changes a few ops of a function without building the rest again, which is several times quicker than `Rewriter`."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import NONE, ONE
from shaderlift.ir.shader import Shader


@final
class Splicer:
    """For live values in rising order: `before(v)`, emit with `b`, perhaps `replace`. Then `finish`.

    New code has no control flow, and uses the function's own values as operands. What follows it is not folded again.
    A value whose count in `uses` is set to 0 is left out.
    """

    def __init__(self, shader: Shader, fn: Function) -> None:
        self.shader: Final = shader
        self.fn: Final = fn
        self.uses: Final = liveness(shader, fn).uses
        self.b: Final = Builder(shader, 0)
        self.b.continue_in(fn)
        self._size = fn.size
        self._anchors = vec[i64]()  # Pairs of an old value and the first new one that goes before it.
        self._replacements = vec[i64]()  # Pairs of an old value and what stands for it.
        self._arm_end: Value = NONE

    def before(self, v: Value) -> None:
        b, fn = self.b, self.fn
        self._anchors = append(append(self._anchors, v), fn.size)
        self._close_arm()
        b.scope, b.origin, b.last_marker = fn.scope(v), fn.origin(v), fn.size - 1
        # The builder reuses values of the arms that it sees as open.
        self._arm_end = fn.arm_end(b.scope)
        fn.set_arm_end(b.scope, NONE)

    def replace(self, v: Value, new: Value) -> None:
        """`new` is NONE for an op without a result."""
        self.uses[v] = 0
        self._replacements = append(append(self._replacements, v), new)

    def finish(self) -> Function:
        """Copies the live values, in their new order, to a function that takes the old one's place."""
        self._close_arm()
        old, order = self.fn, self._order()
        places = vec[i64]([0] * old.size)
        for v in range(ONE + 1):
            places[v] = v
        for index in range(len(order)):
            places[order[index]] = ONE + 1 + index
        for index in range(0, len(self._replacements), 2):
            places[self._replacements[index]] = places[self._replacements[index + 1]]
        new = Function(old.name, len(order) + 8)
        new.index, new.parameters, new.results, new.traits = old.index, old.parameters, old.results, old.traits
        for v in order:
            op, first, count = old.op(v), old.first(v), old.count(v)
            imm, fact = old.imm(v), old.ones(v)
            if op == ops.PHI or ops.IF <= op <= ops.END_SWITCH:
                imm = places[imm]
                if op != ops.PHI:
                    fact = places[fact]
                if op == ops.LOOP or op == ops.END_IF or op == ops.END_LOOP or op == ops.END_SWITCH:
                    count = self._drop_dead_phis(v)
            at = new.operand_count
            new.add(old.head(v), imm, count, places[old.scope(v)] | old.origin(v) << 32, fact)
            for position in range(count):
                new.operands[at + position] = places[old.operands[first + position]]
        if old.index < 0:
            self.shader.main = new
        else:
            self.shader.routines[old.index] = new
        return new

    def _close_arm(self) -> None:
        self.fn.set_arm_end(self.b.scope, self._arm_end)

    def _order(self) -> vec[i64]:
        anchors, uses = append(append(self._anchors, self._size), self.fn.size), self.uses
        order = vec[i64]([0] * self.fn.size)
        length: i64 = 0
        v: Value = ONE + 1
        for index in range(0, len(anchors), 2):
            while v < anchors[index]:
                if uses[v] or self.fn.is_const(v):
                    order[length] = v
                    length += 1
                v += 1
            if index + 2 < len(anchors):
                for added in range(anchors[index + 1], anchors[index + 3]):
                    order[length] = added
                    length += 1
        return order[:length]

    def _drop_dead_phis(self, owner: Value) -> i64:
        fn = self.fn
        kept: i64 = 0
        for position in range(fn.count(owner)):
            if self.uses[fn.arg(owner, position)]:
                fn.set_arg(owner, kept, fn.arg(owner, position))
                kept += 1
        return kept
