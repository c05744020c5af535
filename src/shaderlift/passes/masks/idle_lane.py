"""The values of a lane that the wave may take another way than it would go alone.

A boolean is a function of the atoms. Any other value is tracked as a copy of one that the lane had before.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Value, zeros
from shaderlift.ir.ops import BOOL, NONE, TRUE
from shaderlift.passes.masks.facts import BY_QUADS, KEPT, OPEN, Facts
from shaderlift.passes.masks.logic import ALWAYS, NEVER, VARYING, WALKED, Truth

NEW: Final[i64] = -1  # A value that is no copy, or a boolean that has no function yet.


@final
class Table:
    """A number for each value, -1 or more. It is cleared in one step, as there are many short walks."""

    def __init__(self, size: i64) -> None:
        self._entries: Final = zeros(size)
        self._base: i64 = 1  # Entries below it are from earlier walks.

    def clear(self) -> None:
        self._base += 1 << 32

    def has(self, v: Value) -> bool:
        return self._entries[v] >= self._base

    def get(self, v: Value, absent: i64) -> i64:
        entry = self._entries[v] - self._base
        return entry - 1 if entry >= 0 else absent

    def put(self, v: Value, number: i64) -> None:
        self._entries[v] = self._base + number + 1

    def remove(self, v: Value) -> None:
        self._entries[v] = 0


@final
class IdleLane:
    def __init__(self, facts: Facts) -> None:
        self.facts: Final = facts
        self.fn: Final = facts.fn
        self.logic: Final = facts.logic
        self.values: Final = Table(facts.fn.size)  # Of this walk's booleans and phis.
        self.start: Value = NONE
        self.first_new: Value = NONE  # Values from here on have been computed again since the start.
        self.doubt: Truth = NEVER  # The lanes that the walk began with.
        self.path: Truth = NEVER  # Those that are here.
        self.alone: Truth = NEVER  # No other lane has swayed a vote, so this is the lone lane's own way.
        self.in_waterfall = False
        self.matches: Final[dict[int, int]] = {}  # For each read of the waterfall, whether it gave this lane's value.
        self.mask: Value = NONE  # In a summary: the one value of which anything is known, that it is false.
        self.is_vague = False  # The summary would miss what a walk that knows more might see.
        self.saw_derivatives = False

    def begin(self, start: Value, doubt: Truth, mask: Value = NONE) -> None:
        self.values.clear()
        self.start = self.first_new = start
        self.doubt = self.path = doubt
        self.alone, self.mask = NEVER, mask
        if self.in_waterfall:
            self.matches.clear()
        self.in_waterfall = self.is_vague = self.saw_derivatives = False
        if mask:
            self.values.put(mask, NEVER)

    def truth(self, v: Value) -> Truth:
        truth = self._known(v)
        return self.logic.given(self._name(v) if truth == NEW else truth, self.path)

    def _known(self, v: Value) -> Truth:
        return self.values.get(v, NEW if self.mask and v > TRUE else self.facts.truths[v])

    def _name(self, v: Value) -> Truth:
        """A function for a boolean that has none yet."""
        is_walked = self.values.has(v)
        if not is_walked and self.fn.op(v) == ops.NOT:
            return self.logic.not_(self.truth(self.fn.arg(v, 0)))
        truth = self.logic.atom(WALKED if is_walked else VARYING)
        self.values.put(v, truth)
        return truth

    def copy_of(self, v: Value) -> Value:
        """The walk passes selects by, and looks into one only when a phi needs it."""
        fn = self.fn
        while True:
            op = fn.op(v)
            if op == ops.PHI and self.values.has(v):
                return self.values.get(v, NEW)
            if v < self.first_new or op <= ops.PARAM:
                if not self.mask:
                    return self.facts.origin(v, self.doubt)
                return fn.arg(v, 2) if op == ops.SELECT and fn.arg(v, 0) == self.mask else v
            if op != ops.SELECT:
                return NEW
            chooser = self.truth(fn.arg(v, 0))
            if chooser > ALWAYS:
                self.is_vague |= self.logic.flags(chooser) & VARYING != 0  # It depends on what came before the walk.
                return NEW
            v = fn.arg(v, 2 - chooser)
            self.logic.spend(1)

    def step(self, v: Value, op: i64) -> bool:
        """False if the op has an effect, or other lanes see that this one runs it."""
        fn, facts, logic = self.fn, self.facts, self.logic
        result = NEW
        if op == ops.AND and (self._is_never(fn.arg(v, 0)) or self._is_never(fn.arg(v, 1))):
            result = NEVER
        elif op == ops.SELECT:
            result = logic.choose(self.truth(fn.arg(v, 0)), self.truth(fn.arg(v, 1)), self.truth(fn.arg(v, 2)))
        elif op == ops.NOT:
            result = logic.not_(self.truth(fn.arg(v, 0)))
        elif ops.AND <= op <= ops.XOR:
            x, y = self.truth(fn.arg(v, 0)), self.truth(fn.arg(v, 1))
            result = logic.and_(x, y) if op == ops.AND else logic.or_(x, y) if op == ops.OR else logic.xor(x, y)
        elif op == ops.VOTE_ANY or facts.is_masked_read(v):
            if facts.verdicts[v] & KEPT:
                return False
            result = self._take_part(v, op)
        elif op == ops.IEQ and self.in_waterfall:
            result = self._match(fn.arg(v, 0), fn.arg(v, 1))
            result = self._match(fn.arg(v, 1), fn.arg(v, 0)) if result == NEW else result
        elif op >= ops.LOAD_UNIFORM or op <= ops.GUEST_EFFECT:
            if facts.is_observed(v, facts.shader.traits_of(fn, v)) and not facts.is_unneeded(v):
                return False
            self.saw_derivatives |= facts.takes_derivatives(v)
        if fn.type(v) == BOOL:
            self.values.put(v, NEW if result > ALWAYS and logic.is_large(result) else result)
        return True

    def _is_never(self, v: Value) -> bool:
        truth = self._known(v)
        return truth != NEW and self.logic.given(truth, self.path) == NEVER

    def _take_part(self, v: Value, op: i64) -> Truth:
        """A vote or a read that is no longer the wave's. It must know that this lane may count in the wave's."""
        facts, logic = self.facts, self.logic
        own = self.truth(self.fn.arg(v, 0 if op == ops.VOTE_ANY else 1))
        if own != NEVER and self.mask:
            self.is_vague = True
        elif own != NEVER and not (self.in_waterfall and v in self.matches):
            if v < self.start:
                facts.rule(v, OPEN)
            facts.verdicts[v] |= OPEN
        if op != ops.VOTE_ANY:
            return NEW
        self.saw_derivatives |= facts.verdicts[v] & BY_QUADS != 0
        swayed = logic.atom(WALKED)
        self.alone = logic.without(self.alone, swayed)
        return logic.or_(own, swayed)

    def _match(self, read: Value, other: Value) -> Truth:
        if read not in self.matches:
            return NEW
        own = self.copy_of(other)
        is_own = other == self.fn.arg(read, 0) or (own != NEW and own == self.copy_of(self.fn.arg(read, 0)))
        return self.matches[read] if is_own else NEW
