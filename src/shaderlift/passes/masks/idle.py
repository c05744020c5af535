"""Follows a lane that the wave may take another way than it would go alone, until the two ways meet.

On the way the lane must have no effect, and at the meeting point we note the phis that can tell the ways apart.

Most branches are harmless to any lane without the vote's bit, whatever else holds. Those are summarised first, from
the inside out, and later walks step over them, so that deep nests take linear time.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.ops import BOOL, NONE, TRUE
from shaderlift.ir.rewrite import edge_index, edge_target
from shaderlift.passes.masks.facts import IN_CONTEXT, INVALID, KEPT, Facts
from shaderlift.passes.masks.idle_lane import NEW, IdleLane, Table
from shaderlift.passes.masks.logic import ALWAYS, NEVER, WALKED, Truth

# In place of the next value to visit.
_FAILED: Final[i64] = -1
_MET: Final[i64] = -2

# Summaries of an IF, and of its phis.
_HARMLESS: Final[i64] = 1
_HAS_DERIVATIVES: Final[i64] = 2
_DIFFERS: Final[i64] = 4


def vote_of(fn: Function, branch: Value) -> Value:
    """The vote that an IF tests, perhaps negated, or NONE."""
    vote = fn.arg(branch, 0)
    if fn.op(vote) == ops.NOT:
        vote = fn.arg(vote, 0)
    return vote if fn.op(vote) == ops.VOTE_ANY else NONE


@final
class IdleWalk:
    def __init__(self, facts: Facts) -> None:
        self.facts: Final = facts
        self.fn: Final = facts.fn
        self.logic: Final = facts.logic
        self.outline: Final = facts.outline
        self.lane: Final = IdleLane(facts)
        # A phi's value over the edges so far, the lanes at the marker that owns it, and those that wait for an arm.
        self._arrived: Final = Table(facts.fn.size)
        # The lanes at a loop's head. It also has the phis there that change, and the IFs that were stepped over.
        self._entered: Final = Table(facts.fn.size)
        self._culprit: Value = NONE
        self._summaries = vec[i64]()

    def forget_summaries(self) -> None:
        self._summaries = vec[i64]()

    def after_vote(self, branch: Value, vote: Value, doubt: Truth, more: Truth) -> bool:
        """Whether the lanes in `doubt`, which do not vote for it, come to no harm on either side of an IF.

        `more` is what else is known of them.
        """
        if not len(self._summaries):
            self._summarise()
        if not self._summaries[branch]:
            self._begin(branch, vote, self.logic.and_(doubt, more), NONE)
            return self._both_ways(branch, vote)
        self._begin(branch, vote, doubt, NONE)
        end = self.fn.imm(branch)
        phi = self.outline.next_phi(end)
        while phi:
            if self._summaries[phi]:
                self._doubt_phi(phi)
            phi = self.outline.next_phi(phi)
        self.facts.doubts[end] = ALWAYS
        self.lane.saw_derivatives = self._summaries[branch] & _HAS_DERIVATIVES != 0
        return True

    def after_reads(self, reads: list[Value], lanes: Truth) -> bool:
        """Whether these lanes just go round the loop again when the first lane's values are not all their own."""
        lane, logic = self.lane, self.logic
        if not len(self._summaries):
            self._summarise()
        self._begin(reads[0], reads[0], lanes, NONE)
        lane.in_waterfall = True
        own = ALWAYS
        for read in reads:
            lane.matches[read] = matches = logic.atom(WALKED)
            own = logic.and_(own, matches)
        lane.doubt = lane.path = logic.without(lanes, own)
        return self._run(reads[0])

    def _summarise(self) -> None:
        fn, lane = self.fn, self.lane
        self._summaries = zeros(fn.size)
        end = self.outline.stop_after(NONE)
        while end < fn.size:
            vote = vote_of(fn, fn.imm(end)) if fn.op(end) == ops.END_IF else NONE
            if vote and not self.facts.verdicts[vote] & (KEPT | IN_CONTEXT) and fn.arg(vote, 0) > TRUE:
                branch = fn.imm(end)
                self._begin(branch, vote, ALWAYS, fn.arg(vote, 0))
                if self._both_ways(branch, vote):
                    self._summaries[branch] = _HARMLESS | (_HAS_DERIVATIVES if lane.saw_derivatives else i64(0))
            end = self.outline.stop_after(end)

    def _begin(self, start: Value, culprit: Value, doubt: Truth, mask: Value) -> None:
        self.lane.begin(start, doubt, mask)
        self._arrived.clear()
        self._entered.clear()
        self._culprit = culprit

    def _both_ways(self, branch: Value, vote: Value) -> bool:
        swayed = self.logic.atom(WALKED)
        self.lane.alone = self.logic.not_(swayed)
        self._split(branch, swayed if self.fn.arg(branch, 0) == vote else self.lane.alone)
        return self._run(self.outline.stop_after(branch))

    def _run(self, v: Value) -> bool:
        fn, logic, lane = self.fn, self.logic, self.lane
        while 0 <= v < fn.size and not logic.exhausted:
            op = fn.op(v)
            if op <= ops.RETURN:
                v = self._control(v, op)
            else:
                v = self.outline.stop_after(v) if lane.path == NEVER or lane.step(v, op) else _FAILED
            logic.spend(1)
            if lane.mask and lane.is_vague:
                return False
        return v == _MET

    def _split(self, opener: Value, condition: Truth) -> None:
        lane = self.lane
        self._arrived.put(opener, self.logic.without(lane.path, condition))
        lane.path = self.logic.and_(lane.path, condition)

    def _into_arm(self, marker: Value) -> Value:
        return self.fn.arm_end(marker) if self.lane.path == NEVER else self.outline.stop_after(marker)

    def _control(self, v: Value, op: i64) -> Value:
        """Gives the next value to visit."""
        fn, lane, outline = self.fn, self.lane, self.outline
        if op == ops.IF or op == ops.SWITCH or op == ops.LOOP:
            if lane.path == NEVER:
                return outline.stop_after(fn.imm(v))
            if op == ops.LOOP:
                self._send(v)
                return self._repeat(v)
            self._split(v, self._condition(v) if op == ops.IF else NEVER)
            return self._into_arm(v)
        if op == ops.RETURN:
            return _FAILED if lane.path != NEVER else outline.stop_after(v)
        opener = fn.imm(v)
        if lane.path != NEVER:
            if lane.mask and opener < lane.start:
                return _FAILED  # It leaves the IF that is being summarised.
            self._send(v)
        if op == ops.ELSE or op == ops.CASE:
            lane.path = self._arrived.get(opener, NEVER)
            self._split(opener, self.logic.atom(WALKED) if op == ops.CASE and fn.count(v) else ALWAYS)
            return self._into_arm(v)
        if op == ops.BREAK or op == ops.CONTINUE:
            return outline.stop_after(v)
        following = self._repeat(opener) if op == ops.END_LOOP else NONE
        return following if following else self._join(v, opener)

    def _condition(self, branch: Value) -> Truth:
        """Of an IF. One that is harmless to this lane is taken the lone lane's way."""
        fn, lane = self.fn, self.lane
        self._entered.remove(branch)
        vote = vote_of(fn, branch) if self._summaries[branch] else NONE
        if not vote or lane.truth(fn.arg(vote, 0)) != NEVER:
            return lane.truth(fn.arg(branch, 0))
        self._entered.put(branch, ALWAYS)
        lane.saw_derivatives |= self._summaries[branch] & _HAS_DERIVATIVES != 0
        return NEVER if fn.arg(branch, 0) == vote else ALWAYS

    def _send(self, marker: Value) -> None:
        """Takes the lanes that are here along a marker's edge."""
        fn, logic, lane, arrived = self.fn, self.logic, self.lane, self._arrived
        edge, path = edge_index(fn, marker), lane.path
        if edge >= 0:
            owner = edge_target(fn, marker)
            before = arrived.get(owner, NEVER)
            both = logic.or_(before, path)
            this_edge = path
            if logic.and_(before, path) != NEVER:
                # Trips round a loop may leave it under the same conditions with different results.
                this_edge = logic.and_(path, logic.or_(logic.not_(before), logic.atom(WALKED)))
            phi = self.outline.next_phi(owner)
            while phi:
                is_boolean = fn.type(phi) == BOOL
                sent = lane.truth(fn.arg(phi, edge)) if is_boolean else lane.copy_of(fn.arg(phi, edge))
                if before != NEVER and sent != arrived.get(phi, NEW):
                    if is_boolean:
                        sent = logic.given(logic.choose(this_edge, sent, arrived.get(phi, NEW)), both)
                        sent = logic.atom(WALKED) if logic.is_large(sent) else sent
                    else:
                        sent = NEW
                arrived.put(phi, sent)
                logic.spend(1)
                phi = self.outline.next_phi(phi)
            arrived.put(owner, both)
        lane.path = NEVER

    def _take_arrivals(self, owner: Value) -> Truth:
        lanes = self._arrived.get(owner, NEVER)
        self._arrived.remove(owner)
        return lanes

    def _repeat(self, loop: Value) -> Value:
        """Takes the lanes that have come to a loop's head. Gives NONE if another trip would show nothing new."""
        lane = self.lane
        lanes = self._take_arrivals(loop)
        if lanes == NEVER:
            return NONE
        entered = self._entered.get(loop, NEVER)
        is_around_start = loop < lane.start
        if is_around_start and entered == NEVER and lanes == lane.doubt:
            return self._meet_at_head(loop)
        if is_around_start and lane.in_waterfall:
            return _FAILED
        if (entered != NEVER or is_around_start) and self.logic.and_(lanes, lane.alone) != NEVER:
            return _FAILED  # With no other lane to end it, the loop might not end.
        changed = entered == NEVER
        phi = self.outline.next_phi(loop)
        while phi:
            changed |= self._enter_phi(phi, lanes, entered == NEVER)
            phi = self.outline.next_phi(phi)
        if not changed:
            return NONE
        lane.first_new = min(lane.first_new, loop)
        lane.path = lanes if entered == NEVER else entered
        self._entered.put(loop, lane.path)
        return self.outline.stop_after(loop)

    def _enter_phi(self, phi: Value, lanes: Truth, is_first_trip: bool) -> bool:
        """Sets a phi at a loop's head for the next trip. True if it has just proved to change."""
        fn, values = self.fn, self.lane.values
        sent, is_boolean = self._arrived.get(phi, NEW), fn.type(phi) == BOOL
        last = fn.op(fn.arg(phi, fn.count(phi) - 1))
        is_counter = not is_boolean and last > ops.RETURN and last != ops.SELECT
        varied = is_counter or self._entered.has(phi)
        changes = not is_first_trip and not varied and not self._is_same(phi, sent, values.get(phi, NEW), lanes)
        if changes:
            self._entered.put(phi, ALWAYS)
        if varied or changes:
            values.put(phi, self.logic.atom(WALKED) if is_boolean else NEW)
        elif is_first_trip:
            values.put(phi, sent)
        return changes

    def _is_same(self, phi: Value, x: i64, y: i64, lanes: Truth) -> bool:
        return x == y or (self.fn.type(phi) == BOOL and self.logic.and_(self.logic.xor(x, y), lanes) == NEVER)

    def _join(self, end: Value, opener: Value) -> Value:
        fn, lane = self.fn, self.lane
        lane.path = self._take_arrivals(end)
        if fn.op(end) == ops.END_LOOP:
            if lane.path != NEVER:
                lane.path = self.logic.or_(lane.path, self._entered.get(opener, NEVER))
            self._entered.remove(opener)
            if lane.in_waterfall and opener < lane.start:
                return _FAILED
        if opener <= lane.start and lane.path == lane.doubt and not lane.in_waterfall:
            return self._meet(end)
        if lane.mask and opener == lane.start:
            return _FAILED
        was_skipped = self._entered.has(opener)
        phi = self.outline.next_phi(end) if lane.path != NEVER else NONE
        while phi:
            lane.values.put(phi, NEW if was_skipped and self._summaries[phi] else self._arrived.get(phi, NEW))
            phi = self.outline.next_phi(phi)
        return self.outline.stop_after(end)

    def _meet(self, end: Value) -> Value:
        phi = self.outline.next_phi(end)
        while phi:
            if self.lane.mask:
                self._summaries[phi] = _DIFFERS if self._tells_ways_apart(phi) else i64(0)
            elif self._tells_ways_apart(phi):
                self._doubt_phi(phi)
            phi = self.outline.next_phi(phi)
        if not self.lane.mask:
            self.facts.doubts[end] = ALWAYS
        return _MET

    def _meet_at_head(self, loop: Value) -> Value:
        facts, lane = self.facts, self.lane
        phi = self.outline.next_phi(loop)
        while phi:
            if lane.in_waterfall:  # The lone lane has not left the head, so the trip must have changed nothing.
                before = facts.truths[phi] if self.fn.type(phi) == BOOL else facts.origin(phi, lane.doubt)
                differs = not self._is_same(phi, self._arrived.get(phi, NEW), before, lane.doubt)
            else:
                differs = self._tells_ways_apart(phi)
            if differs:
                facts.blame(phi, self._culprit)
                facts.rule(phi, INVALID)
            phi = self.outline.next_phi(phi)
        facts.doubts[loop] = facts.doubts[self.fn.imm(loop)] = ALWAYS
        return _MET

    def _tells_ways_apart(self, phi: Value) -> bool:
        sent = self._arrived.get(phi, NEW)
        if self.fn.type(phi) != BOOL:
            return sent == NEW
        return (
            self.logic.flags(sent) & WALKED != 0
            and self.logic.flags(self.logic.and_(sent, self.lane.doubt)) & WALKED != 0
        )

    def _doubt_phi(self, phi: Value) -> None:
        self.facts.blame(phi, self._culprit)
        self.facts.doubts[phi] = self.logic.or_(self.facts.doubts[phi], self.lane.doubt)
