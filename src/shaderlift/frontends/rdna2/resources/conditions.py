"""What the masks imply about selects and phis.

A vector write keeps the register's old value in inactive lanes, so a value often merges with junk that the lanes which
use it never see.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.ops import NONE
from shaderlift.ir.rewrite import edge_index
from shaderlift.passes.masks.logic import ALWAYS, NEVER, Logic, Truth

_MOST_FORKS: Final = 4
_HOPEFUL_ROUNDS: Final = 4


@final
class Conditions:
    """Each boolean as a function of the comparisons behind it. Within a loop, those are the present trip's."""

    def __init__(self, fn: Function) -> None:
        self.fn: Final = fn
        self.logic: Final = Logic(20_000 + 100 * fn.size, fn.size // 8)
        self.truths: Final = zeros(fn.size)  # For the marker that opens an arm: what holds in it.
        self.truths[NONE] = self.truths[ops.TRUE] = ALWAYS
        # A mask at a loop's head is taken to stay within the lanes that it entered with, until it is seen not to.
        self._widening: Final[set[int]] = set()
        for number in range(_HOPEFUL_ROUNDS + 1):
            self._is_hopeful = number < _HOPEFUL_ROUNDS
            if self._describe():
                break

    def _describe(self) -> bool:
        """False if a mask has proved to widen."""
        fn, known = self.fn, len(self._widening)
        arm: Value = NONE
        for v in range(ops.ONE, fn.size):
            op = fn.op(v)
            if fn.type(v) == ops.BOOL:
                truth = self._define(v)
                self.truths[v] = self.logic.atom(0) if self.logic.is_large(truth) else truth
            elif ops.IF <= op <= ops.END_SWITCH:
                self.truths[v] = self._arm(v)
                if (op == ops.CONTINUE or op == ops.END_LOOP) and self._is_hopeful:
                    self._check_head(v, self.truths[arm])
                arm = next_arm(fn, v, arm)
        return len(self._widening) == known

    def _check_head(self, marker: Value, lanes: Truth) -> None:
        fn, logic, truths = self.fn, self.logic, self.truths
        loop, edge = fn.imm(marker), edge_index(fn, marker)
        for position in range(fn.count(loop) if edge >= 0 else i64(0)):
            phi = fn.arg(loop, position)
            sent = fn.arg(phi, edge)
            if fn.type(phi) == ops.BOOL and sent != phi:
                if sent > marker or logic.without(logic.and_(truths[sent], lanes), truths[fn.arg(phi, 0)]) != NEVER:
                    self._widening.add(phi)

    def _define(self, v: Value) -> Truth:
        fn, logic, truths = self.fn, self.logic, self.truths
        op = fn.op(v)
        if op == ops.NOT:
            return logic.not_(truths[fn.arg(v, 0)])
        if op == ops.AND or op == ops.OR or op == ops.XOR:
            x, y = truths[fn.arg(v, 0)], truths[fn.arg(v, 1)]
            return logic.and_(x, y) if op == ops.AND else logic.or_(x, y) if op == ops.OR else logic.xor(x, y)
        if op == ops.PHI and fn.source(v) < v:
            return truths[fn.source(v)]
        if op == ops.PHI and fn.op(fn.imm(v)) == ops.LOOP:
            narrows = self._is_hopeful and fn.arg(v, 0) < v and v not in self._widening
            return logic.and_(truths[fn.arg(v, 0)] if narrows else ALWAYS, logic.atom(0))
        condition, first = self._chooser(v)
        if condition and max(condition, fn.arg(v, first), fn.arg(v, first + 1)) < v:
            return logic.choose(truths[condition], truths[fn.arg(v, first)], truths[fn.arg(v, first + 1)])
        return logic.atom(0)

    def _arm(self, marker: Value) -> Truth:
        fn, logic = self.fn, self.logic
        op = fn.op(marker)
        opener = fn.imm(marker) if op == ops.ELSE or op == ops.CASE else marker
        outer = self.at(opener)
        if op == ops.IF or op == ops.ELSE:
            condition = self.truths[fn.arg(opener, 0)]
            return logic.and_(outer, condition) if op == ops.IF else logic.without(outer, condition)
        return outer

    def _chooser(self, v: Value) -> tuple[Value, i64]:
        """The condition of a select or of an if's phi, and the operand that it takes if that holds; else NONE."""
        fn = self.fn
        if fn.op(v) == ops.SELECT:
            return fn.arg(v, 0), 1
        if fn.op(v) == ops.PHI and fn.op(fn.imm(v)) == ops.END_IF and fn.count(v) == 2:
            return fn.arg(fn.imm(fn.imm(v)), 0), 0
        return NONE, 0

    def at(self, v: Value) -> Truth:
        """What holds where an op runs."""
        return self.truths[self.fn.scope(v)]

    def wanted(self, v: Value, active: Value) -> Truth:
        """What holds in the lanes that keep an op's result."""
        return self.logic.and_(self.at(v), self.truths[active])

    def taking(self, merge: Value, position: i64, lanes: Truth) -> Truth:
        """Those of the lanes in which a select or a phi may take this operand."""
        condition, first = self._chooser(merge)
        if not condition:
            return lanes
        truth = self.truths[condition]
        return self.logic.and_(lanes, truth) if position == first else self.logic.without(lanes, truth)

    def as_seen(self, v: Value, lanes: Truth, depth: i64 = _MOST_FORKS) -> Value:
        """`v` without the merges that these lanes do not see. It may be out of scope."""
        fn, logic = self.fn, self.logic
        while True:
            v = fn.source(v)
            condition, first = self._chooser(v)
            if not condition:
                return v
            taken, other = logic.and_(lanes, self.truths[condition]), logic.without(lanes, self.truths[condition])
            if logic.exhausted:
                return v
            if taken != NEVER and other != NEVER:
                break
            v = fn.arg(v, first + 1 if other else first)
        if depth:
            seen = self.as_seen(fn.arg(v, first), taken, depth - 1)
            if seen == self.as_seen(fn.arg(v, first + 1), other, depth - 1):
                return seen
        return v


def next_arm(fn: Function, marker: Value, arm: Value) -> Value:
    """The marker that opens the arm which follows this one, given the arm that it ends."""
    op = fn.op(marker)
    if op == ops.END_IF or op == ops.END_LOOP or op == ops.END_SWITCH:
        return fn.scope(fn.imm(marker))
    return arm if op == ops.BREAK or op == ops.CONTINUE else marker
