"""Makes the lone program from the facts."""

from typing import Final, final

from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, TRUE, ZERO
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.passes.masks.facts import BY_QUADS, FIRST_LANE, KEPT, TAKEN, Facts

_ONE: Final = 0x3F800000


@final
class LaneRewriter(Rewriter):
    def __init__(self, shader: Shader, facts: Facts) -> None:
        super().__init__(shader, shader.main)
        self.facts: Final = facts

    def rewrite(self, v: Value) -> Value:
        facts, old, b = self.facts, self.old, self.b
        if facts.known[v]:
            return facts.known[v]
        if facts.choices[v]:
            return self.operand(v, facts.choices[v] - 1)
        op = old.op(v)
        if op == ops.VOTE_ANY and not facts.verdicts[v] & KEPT:
            return self._any_in_quad(self.operand(v, 0)) if facts.verdicts[v] & BY_QUADS else self.operand(v, 0)
        if op == ops.READ_FIRST and old.count(v) == 2:
            if not facts.verdicts[v] & KEPT:
                return self.new(self._own_value(v))
            return self._first_in_mask(self.operand(v, 0), self.operand(v, 1))
        if op >= ops.LANE_ID and facts.is_unneeded(v):
            return b.ballot(FALSE) if op == ops.BALLOT else b.zero(old.type(v))
        if op == ops.LANE_BIT and old.detail(v) == FIRST_LANE:
            return b.ine(b.masked(self.operand(v, 0), 1), ZERO)
        return self.copy(v)

    def _own_value(self, read: Value) -> Value:
        """Only the lanes of the mask use it, so a write under that mask need not keep the other lanes' values."""
        old, v = self.old, self.old.arg(read, 0)
        return (
            old.arg(v, 1)
            if old.op(v) == ops.SELECT and old.arg(v, 0) == old.arg(read, 1) and not self.facts.kind(v)
            else v
        )

    def _first_in_mask(self, v: Value, mask: Value) -> Value:
        b = self.b
        if mask == TRUE:
            return b.read_first(v)
        ballot = b.ballot(mask)
        lane = b.find_lsb(b.extract(ballot, 0))
        if self.shader.wave == 64:
            lane = b.umin(lane, b.ior(b.find_lsb(b.extract(ballot, 1)), b.const(32)))
        return b.shuffle(v, b.smax(lane, ZERO))

    def _any_in_quad(self, bit: Value) -> Value:
        """By derivatives, which need no subgroup operation."""
        b = self.b
        for op in (ops.DDX, ops.DDY):
            change = b.derivative(op, b.select(bit, b.const(_ONE), ZERO), ops.FINE)
            bit = b.or_(bit, b.fcompare(ops.FNEU, change, ZERO))
        return bit

    def control(self, v: Value) -> None:
        facts, old = self.facts, self.old
        op = old.op(v)
        if op == ops.IF and facts.choices[v]:
            self.b.begin_if(TRUE if facts.choices[v] == TAKEN else FALSE)
            return
        super().control(v)
        if op == ops.END_IF or op == ops.LOOP or op == ops.END_LOOP or op == ops.END_SWITCH:
            for position in range(old.count(v)):
                phi = old.arg(v, position)
                if facts.known[phi]:
                    self.copies[phi] = facts.known[phi]
