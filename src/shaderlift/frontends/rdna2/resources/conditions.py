"""What the masks imply about selects and phis.

A vector write keeps the register's old value in inactive lanes, so a value often merges with junk that the lanes which
use it never see.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE
from shaderlift.passes.masks.logic import ALWAYS, NEVER, Logic, Truth

_MOST_FORKS: Final = 4
_MOST_TERMS: Final = 16


@final
class Conditions:
    """Each boolean as a function of the comparisons behind it. Within a loop, those are the present trip's."""

    def __init__(self, fn: Function) -> None:
        self.fn: Final = fn
        self.logic: Final = Logic(20_000 + 100 * fn.size, fn.size // 8)
        self.truths: Final = vec[i64]([0] * fn.size)  # For the marker that opens an arm: what holds in it.
        self.truths[NONE] = self.truths[ops.TRUE] = ALWAYS
        for v in range(ops.ONE, fn.size):
            if fn.type(v) == ops.BOOL:
                truth = self._define(v)
                self.truths[v] = self.logic.atom(0) if self.logic.is_large(truth) else truth
            elif ops.IF <= fn.op(v) <= ops.CASE:
                self.truths[v] = self._arm(v)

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
        if op == ops.PHI and fn.op(fn.imm(v)) == ops.LOOP and fn.arg(v, 0) < v and self._only_narrows(v):
            return logic.and_(truths[fn.arg(v, 0)], logic.atom(0))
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

    def _only_narrows(self, phi: Value) -> bool:
        """Whether each trip of a loop hands a mask on with no lane added."""
        fn = self.fn
        for edge in range(1, fn.count(phi)):
            terms = [fn.arg(phi, edge)]
            for term in terms:
                if fn.op(fn.source(term)) == ops.AND and len(terms) < _MOST_TERMS:
                    terms += [fn.arg(fn.source(term), 0), fn.arg(fn.source(term), 1)]
            if phi not in terms:
                return False
        return True
