"""Follows a lane that the wave may take another way than it would go alone, until the two ways meet.

On the way the lane must have no effect. Each value that it gets is tracked as a copy of one that it had before, so
that at the meeting point we know which phis cannot tell the ways apart.

Most branches are harmless to any lane without the vote's bit, whatever else holds. Those are found first, from the
inside out, and later walks step over them, so that deep nests take linear time.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import BOOL, NONE, TRUE
from shaderlift.ir.rewrite import edge_index, edge_target
from shaderlift.passes.masks.facts import BY_QUADS, IN_CONTEXT, INVALID, KEPT, OPEN, Facts
from shaderlift.passes.masks.logic import ALWAYS, NEVER, WALKED, Truth

_NEW: Final = -1  # A value that is no copy.
_FAILED: Final = -1
_MET: Final = -2

# Summaries of an IF, and of its phis.
_HARMLESS: Final = 1
_HAS_DERIVATIVES: Final = 2
_DIFFERS: Final = 4


def vote_of(fn: Function, branch: Value) -> Value:
    """The vote that an IF tests, perhaps negated, or NONE."""
    vote = fn.arg(branch, 0)
    if fn.op(vote) == ops.NOT:
        vote = fn.arg(vote, 0)
    return vote if fn.op(vote) == ops.VOTE_ANY else NONE


def _stops(facts: Facts) -> vec[i64]:
    """For each value, the next that a walk must look at."""
    fn = facts.fn
    stops = vec[i64]([0] * (fn.size + 1))
    stop = fn.size - 1
    for v in range(fn.size, 0, -1):
        op = fn.op(v) if v < fn.size else ops.NOP
        if op > ops.PARAM and facts.uses[v]:
            matters = facts.traits(v) & (ops.STRUCTURE | ops.EFFECT | ops.CONVERGENT) != 0
            if matters or fn.type(v) == BOOL or facts.takes_derivatives(v):
                stop = v
        stops[v] = stop
    return stops


@final
class IdleWalk:
    """An entry of `_values`, `_arrived` or `_entered` counts only if its upper bits have the number of this walk."""

    def __init__(self, facts: Facts) -> None:
        self.facts: Final = facts
        self.fn: Final = facts.fn
        self.logic: Final = facts.logic
        size = facts.fn.size
        self._walk: i64 = 0
        self._values: Final = vec[i64]([0] * size)  # A boolean's truth, or what a value is a copy of; plus 1.
        self._arrived: Final = vec[i64](
            [0] * size
        )  # The same for a phi over the edges so far; for a marker, their lanes.
        self._entered: Final = vec[i64]([0] * size)  # The lanes at a loop's head; for a phi there, that it changes.
        self._stops: Final = _stops(facts)
        self._start: Value = NONE
        self._first_new: Value = NONE  # Values from here on have been computed again since the start.
        self._culprit: Value = NONE
        self._doubt: Truth = NEVER
        self._path: Truth = NEVER
        self._alone: Truth = ALWAYS  # No other lane has swayed a vote, so this is the lone lane's own way.
        self._matches: dict[int, int] = {}  # For each read of a waterfall, whether it gave this lane's value.
        self._summaries = vec[i64]()
        self._mask: Value = NONE  # While summarising: the one value of which anything is known.
        self._is_vague = False  # The summary would miss what a walk that knows more might see.
        self.saw_derivatives = False

    def forget_summaries(self) -> None:
        self._summaries = vec[i64]()

    def _summarise(self) -> None:
        fn, facts = self.fn, self.facts
        self._summaries = vec[i64]([0] * fn.size)
        end = self._stops[1]
        while end < fn.size - 1:
            vote = vote_of(fn, fn.imm(end)) if fn.op(end) == ops.END_IF else NONE
            if vote and not facts.verdicts[vote] & (KEPT | IN_CONTEXT) and fn.arg(vote, 0) > TRUE:
                self._mask, self._is_vague = fn.arg(vote, 0), False
                if self._both_ways(fn.imm(end), vote, ALWAYS) and not self._is_vague:
                    self._summaries[fn.imm(end)] = _HARMLESS | (_HAS_DERIVATIVES if self.saw_derivatives else 0)
            end = self._stops[end + 1]
        self._mask = NONE

    def after_vote(self, branch: Value, vote: Value, doubt: Truth, more: Truth) -> bool:
        """Whether the lanes in `doubt`, which do not vote for it, come to no harm on either side of an IF.

        `more` is what else is known of them.
        """
        fn = self.fn
        if not len(self._summaries):
            self._summarise()
        if not self._summaries[branch]:
            return self._both_ways(branch, vote, self.logic.and_(doubt, more))
        self._begin(branch, vote, doubt)
        end = fn.imm(branch)
        for position in range(fn.count(end)):
            if self._summaries[fn.arg(end, position)]:
                self._doubt_phi(fn.arg(end, position))
        self.facts.doubts[end] = ALWAYS
        self.saw_derivatives = self._summaries[branch] & _HAS_DERIVATIVES != 0
        return True

    def _both_ways(self, branch: Value, vote: Value, doubt: Truth) -> bool:
        self._begin(branch, vote, doubt)
        if self._mask:
            self._values[self._mask] = self._walk + NEVER + 1
        swayed = self.logic.atom(WALKED)
        self._alone = self.logic.not_(swayed)
        self._split(branch, swayed if self.fn.arg(branch, 0) == vote else self._alone)
        return self._run(branch + 1)

    def after_reads(self, reads: list[Value], lanes: Truth) -> bool:
        """Whether these lanes just go round the loop again when the first lane's values are not all their own."""
        if not len(self._summaries):
            self._summarise()
        self._begin(reads[0], reads[0], lanes)
        own: Truth = ALWAYS
        for read in reads:
            self._matches[read] = self.logic.atom(WALKED)
            own = self.logic.and_(own, self._matches[read])
        self._doubt = self._path = self.logic.without(lanes, own)
        return self._run(reads[0])

    def _begin(self, start: Value, culprit: Value, doubt: Truth) -> None:
        self._walk += 1 << 32
        self._start, self._culprit, self._doubt, self._path = start, culprit, doubt, doubt
        self._first_new = start
        self._alone = NEVER
        self._matches.clear()
        self.saw_derivatives = False

    def _get(self, table: vec[i64], v: Value, absent: i64) -> i64:
        entry = table[v] - self._walk
        return entry - 1 if entry >= 0 else absent

    def _known(self, v: Value) -> Truth:
        return self._get(self._values, v, i64(_NEW) if self._mask and v > TRUE else self.facts.truths[v])

    def _truth(self, v: Value) -> Truth:
        truth = self._known(v)
        if truth == _NEW and self._values[v] < self._walk and self.fn.op(v) == ops.NOT:
            return self.logic.not_(self._truth(self.fn.arg(v, 0)))
        if truth == _NEW:
            truth = self.logic.atom(0 if self._values[v] < self._walk else WALKED)
            self._values[v] = self._walk + truth + 1
        return self.logic.given(truth, self._path)

    def _copy_of(self, v: Value) -> Value:
        """The walk passes selects by, and looks into one only when a phi needs it."""
        fn = self.fn
        while True:
            op = fn.op(v)
            if op == ops.PHI and self._values[v] >= self._walk:
                return self._values[v] - self._walk - 1
            if (v < self._first_new or op <= ops.PARAM) and self._mask:
                return fn.arg(v, 2) if op == ops.SELECT and fn.arg(v, 0) == self._mask else v
            if v < self._first_new or op <= ops.PARAM:
                return self.facts.origin(v, self._doubt)
            chooser = self._truth(fn.arg(v, 0)) if op == ops.SELECT else i64(_NEW)
            if chooser != NEVER and chooser != ALWAYS:
                self._is_vague |= chooser != _NEW
                return _NEW
            v = fn.arg(v, 2 - chooser)
            self.logic.spend(1)

    def _run(self, v: Value) -> bool:
        fn, logic = self.fn, self.logic
        while 0 <= v < fn.size and not logic.exhausted:
            v = self._stops[v]
            op = fn.op(v)
            if op <= ops.RETURN:
                v = self._control(v, op)
            else:
                v = v + 1 if self._path == NEVER or self._step(v, op) else i64(_FAILED)
            logic.spend(1)
            if self._mask and self._is_vague:
                return False
        return v == _MET

    def _step(self, v: Value, op: i64) -> bool:
        fn, facts, logic = self.fn, self.facts, self.logic
        result: i64 = _NEW
        if op == ops.AND and (self._is_never(fn.arg(v, 0)) or self._is_never(fn.arg(v, 1))):
            result = NEVER
        elif op == ops.SELECT:
            result = logic.choose(self._truth(fn.arg(v, 0)), self._truth(fn.arg(v, 1)), self._truth(fn.arg(v, 2)))
        elif op == ops.NOT:
            result = logic.not_(self._truth(fn.arg(v, 0)))
        elif op == ops.AND or op == ops.OR or op == ops.XOR:
            x, y = self._truth(fn.arg(v, 0)), self._truth(fn.arg(v, 1))
            result = logic.and_(x, y) if op == ops.AND else logic.or_(x, y) if op == ops.OR else logic.xor(x, y)
        elif op == ops.VOTE_ANY or facts.is_masked_read(v):
            if facts.verdicts[v] & KEPT:
                return False
            result = self._take_part(v, op)
        elif op == ops.IEQ and self._matches:
            result = self._match(fn.arg(v, 0), fn.arg(v, 1))
            result = self._match(fn.arg(v, 1), fn.arg(v, 0)) if result == _NEW else result
        elif op >= ops.LOAD_UNIFORM or op <= ops.GUEST_EFFECT:
            if facts.is_observed(v, facts.traits(v)) and not facts.is_unneeded(v):
                return False
            self.saw_derivatives |= facts.takes_derivatives(v)
        self._values[v] = self._walk + (i64(_NEW) if result > ALWAYS and logic.is_large(result) else result) + 1
        return True

    def _is_never(self, v: Value) -> bool:
        return self._known(v) != _NEW and self._truth(v) == NEVER

    def _take_part(self, v: Value, op: i64) -> i64:
        """A vote or a read that is no longer the wave's. It must know that this lane may count in the wave's."""
        facts, logic = self.facts, self.logic
        mask = self.fn.arg(v, 0 if op == ops.VOTE_ANY else 1)
        own = self._truth(mask)
        if own != NEVER and self._mask:
            self._is_vague = True
        elif own != NEVER and v not in self._matches:
            if v < self._start:
                facts.rule(v, OPEN)
            facts.verdicts[v] |= OPEN
        if op != ops.VOTE_ANY:
            return _NEW
        self.saw_derivatives |= facts.verdicts[v] & BY_QUADS != 0
        swayed = logic.atom(WALKED)
        self._alone = logic.without(self._alone, swayed)
        return logic.or_(own, swayed)

    def _match(self, read: Value, other: Value) -> i64:
        if read not in self._matches:
            return _NEW
        own = self._copy_of(other)
        is_own = other == self.fn.arg(read, 0) or (own != _NEW and own == self._copy_of(self.fn.arg(read, 0)))
        return self._matches[read] if is_own else _NEW

    def _split(self, branch: Value, condition: Truth) -> None:
        self._arrived[branch] = self._walk + self.logic.without(self._path, condition) + 1
        self._path = self.logic.and_(self._path, condition)

    def _control(self, v: Value, op: i64) -> Value:
        """Gives the next value to visit."""
        fn = self.fn
        if op == ops.IF or op == ops.SWITCH or op == ops.LOOP:
            if self._path == NEVER:
                return fn.imm(v) + 1
            if op == ops.LOOP:
                self._send(v)
                return self._repeat(v)
            self._split(v, self._condition(v) if op == ops.IF else i64(NEVER))
            return fn.arm_end(v) if self._path == NEVER and op == ops.IF else v + 1
        if op == ops.RETURN:
            return i64(_FAILED) if self._path != NEVER else v + 1
        opener = fn.imm(v)
        if self._mask and opener < self._start and self._path != NEVER:
            return _FAILED  # It leaves the IF that is being summarised.
        self._send(v)
        if op == ops.ELSE or op == ops.CASE:
            self._path = self._get(self._arrived, opener, NEVER)
            self._split(opener, self.logic.atom(WALKED) if op == ops.CASE and fn.count(v) else i64(ALWAYS))
            return fn.arm_end(v) if self._path == NEVER else v + 1
        if op == ops.BREAK or op == ops.CONTINUE:
            return v + 1
        if op == ops.END_LOOP:
            following = self._repeat(opener)
            if following:
                return following
        return self._join(v, opener)

    def _condition(self, branch: Value) -> Truth:
        """Of an IF. One that is harmless to this lane is taken the lone lane's way."""
        fn = self.fn
        self._entered[branch] = 0
        vote = vote_of(fn, branch) if self._summaries[branch] else NONE
        if not vote or self._truth(fn.arg(vote, 0)) != NEVER:
            return self._truth(fn.arg(branch, 0))
        self._entered[branch] = self._walk
        self.saw_derivatives |= self._summaries[branch] & _HAS_DERIVATIVES != 0
        return NEVER if fn.arg(branch, 0) == vote else ALWAYS

    def _send(self, marker: Value) -> None:
        fn, logic, path = self.fn, self.logic, self._path
        edge = edge_index(fn, marker)
        if edge >= 0 and path != NEVER:
            owner = edge_target(fn, marker)
            before = self._get(self._arrived, owner, NEVER)
            # Trips round a loop may leave it under the same conditions with different results.
            this_edge = (
                path
                if logic.and_(before, path) == NEVER
                else logic.and_(path, logic.or_(logic.not_(before), logic.atom(WALKED)))
            )
            logic.spend(fn.count(owner))
            for position in range(fn.count(owner)):
                phi = fn.arg(owner, position)
                if self.facts.uses[phi]:
                    earlier = self._get(self._arrived, phi, _NEW)
                    if fn.type(phi) == BOOL:
                        sent = self._truth(fn.arg(phi, edge))
                        if before != NEVER and sent != earlier:
                            sent = logic.given(logic.choose(this_edge, sent, earlier), logic.or_(before, path))
                            sent = logic.atom(WALKED) if logic.is_large(sent) else sent
                    else:
                        sent = self._copy_of(fn.arg(phi, edge))
                        sent = i64(_NEW) if before != NEVER and sent != earlier else sent
                    self._arrived[phi] = self._walk + sent + 1
            self._arrived[owner] = self._walk + logic.or_(before, path) + 1
        self._path = NEVER

    def _take_arrivals(self, owner: Value) -> Truth:
        lanes = self._get(self._arrived, owner, NEVER)
        self._arrived[owner] = 0
        return lanes

    def _repeat(self, loop: Value) -> Value:
        """Takes the lanes that have come to a loop's head. Gives NONE if another trip would show nothing new."""
        fn, logic = self.fn, self.logic
        lanes = self._take_arrivals(loop)
        if lanes == NEVER:
            return NONE
        entered = self._get(self._entered, loop, NEVER)
        if loop < self._start and entered == NEVER and lanes == self._doubt:
            return self._meet_at_head(loop)
        if self._matches and loop < self._start:
            return _FAILED
        if (entered != NEVER or loop < self._start) and logic.and_(lanes, self._alone) != NEVER:
            return _FAILED  # With no other lane to end it, the loop might not end.
        changed = entered == NEVER
        for position in range(fn.count(loop)):
            phi = fn.arg(loop, position)
            if not self.facts.uses[phi]:
                continue
            sent = self._get(self._arrived, phi, _NEW)
            last = fn.op(fn.arg(phi, fn.count(phi) - 1))
            is_counter = fn.type(phi) != BOOL and last > ops.RETURN and last != ops.SELECT
            varies = is_counter or self._entered[phi] == self._walk
            if (
                entered != NEVER
                and not varies
                and not self._is_same(phi, sent, self._get(self._values, phi, _NEW), lanes)
            ):
                self._entered[phi] = self._walk
                varies = changed = True
            if varies:
                self._values[phi] = self._walk + (logic.atom(WALKED) if fn.type(phi) == BOOL else i64(_NEW)) + 1
            elif entered == NEVER:
                self._values[phi] = self._walk + sent + 1
        if not changed:
            return NONE
        self._first_new = min(self._first_new, loop)
        self._path = lanes if entered == NEVER else entered
        self._entered[loop] = self._walk + self._path + 1
        return loop + 1

    def _is_same(self, phi: Value, x: i64, y: i64, lanes: Truth) -> bool:
        return x == y or (self.fn.type(phi) == BOOL and self.logic.and_(self.logic.xor(x, y), lanes) == NEVER)

    def _join(self, end: Value, opener: Value) -> Value:
        fn = self.fn
        self._path = self._take_arrivals(end)
        if fn.op(end) == ops.END_LOOP:
            if self._path != NEVER:
                self._path = self.logic.or_(self._path, self._get(self._entered, opener, NEVER))
            self._entered[opener] = 0
            if self._matches and opener < self._start:
                return _FAILED
        has_met = opener <= self._start and self._path == self._doubt and not self._matches
        was_skipped = fn.op(end) == ops.END_IF and self._entered[opener] == self._walk
        for position in range(fn.count(end) if self._path != NEVER else i64(0)):
            phi = fn.arg(end, position)
            if not self.facts.uses[phi]:
                continue
            self._values[phi] = self._walk + _NEW + 1 if was_skipped and self._summaries[phi] else self._arrived[phi]
            if has_met and self._mask:
                self._summaries[phi] = _DIFFERS if self._tells_ways_apart(phi) else 0
            elif has_met and self._tells_ways_apart(phi):
                self._doubt_phi(phi)
        if not has_met:
            return i64(_FAILED) if self._mask and opener == self._start else end + 1
        if not self._mask:
            self.facts.doubts[end] = ALWAYS
        return _MET

    def _doubt_phi(self, phi: Value) -> None:
        self._blame(phi)
        self.facts.doubts[phi] = self.logic.or_(self.facts.doubts[phi], self._doubt)

    def _tells_ways_apart(self, phi: Value) -> bool:
        sent = self._get(self._arrived, phi, _NEW)
        if self.fn.type(phi) != BOOL:
            return sent == _NEW
        return self.logic.flags(self.logic.and_(sent, self._doubt)) & WALKED != 0

    def _meet_at_head(self, loop: Value) -> Value:
        fn, facts = self.fn, self.facts
        for position in range(fn.count(loop)):
            phi = fn.arg(loop, position)
            if not facts.uses[phi]:
                continue
            if self._matches:  # The lone lane has not left the head, so the trip must have changed nothing.
                before = facts.truths[phi] if fn.type(phi) == BOOL else facts.origin(phi, self._doubt)
                differs = not self._is_same(phi, self._get(self._arrived, phi, _NEW), before, self._doubt)
            else:
                differs = self._tells_ways_apart(phi)
            if differs:
                self._blame(phi)
                facts.rule(phi, INVALID)
        facts.doubts[loop] = facts.doubts[fn.imm(loop)] = ALWAYS
        return _MET

    def _blame(self, phi: Value) -> None:
        self.facts.culprits = append(append(self.facts.culprits, phi), self._culprit)
