"""Follows the lanes of the lone program, in which each vote that is not kept is the lane's own bit.

Where the wave might go another way than the lane, `idle` says which phis then differ. Those are invalid in such lanes,
and so is what comes of them. If an invalid value reaches an effect, the votes behind it are kept, and another round
follows. So does one if a phi at a loop's head proves less than was assumed.
"""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import BOOL, NONE
from shaderlift.passes.masks import phis
from shaderlift.passes.masks.blame import keep_culprits
from shaderlift.passes.masks.facts import BY_QUADS, KEPT, OPEN, SCALAR, SKIPPED, TAKEN, UNIFORM, Facts
from shaderlift.passes.masks.idle import IdleWalk, vote_of
from shaderlift.passes.masks.logic import ALWAYS, NEVER, UNSURE, VARYING, Truth
from shaderlift.passes.masks.lone import Lone

_MOST_ROUNDS: Final = 16
_LONGEST_PATH: Final[i64] = 8


def analyse(facts: Facts) -> bool:
    """Fills in the facts. False if that would take too long, and nothing in them can be trusted."""
    idle = IdleWalk(facts)
    for number in range(_MOST_ROUNDS):
        walk = _Round(facts, idle, number == 0)
        walk.run()
        if len(walk.lone.wrong):
            keep_culprits(facts, walk.lone.wrong)
        if facts.settled or facts.logic.exhausted:
            return not facts.logic.exhausted and not len(walk.lone.wrong)
        if facts.kept_more:
            idle.forget_summaries()
        facts.begin_again()
    return False


@final
@mypyc_attr(acyclic=True)
class _Construct:
    def __init__(self, opener: Value, entry: Truth, last_atom: Truth) -> None:
        self.opener: Final = opener
        self.entry = entry  # The lanes that come to it.
        # In a deep nest, what is known of them is set aside until its end; and all that has been since the last loop.
        self.aside: Truth = ALWAYS
        self.aside_in_loop: Truth = ALWAYS
        self.mask: Value = NONE  # What an IF's vote is on.
        self.last_atom: Final = last_atom  # The newest from before it.
        self.waiting: Truth = NEVER  # The lanes for the arms that are still to come.
        self.is_scalar = True  # The wave goes through it as one.
        self.is_varying = False  # A switch that lanes may disagree on.


@final
class _Round:
    """Following idle lanes is the costly part. So the first round rehearses each loop without, to learn of its phis."""

    def __init__(self, facts: Facts, idle: IdleWalk, rehearses: bool) -> None:
        self.facts: Final = facts
        self.fn: Final = facts.fn
        self.logic: Final = facts.logic
        self.lone: Final = Lone(facts)
        self.idle: Final = idle
        self.constructs: Final[list[_Construct]] = []
        self.loops: Final[list[_Construct]] = []
        self.waterfall_end: Value = NONE  # Masked reads before this have been checked, with the first of their group.
        self.rehearsed: Value = NONE if rehearses else facts.fn.size  # Loops up to here need no rehearsal.
        self.is_rehearsing = False
        self.was_settled = True  # Before the rehearsal.

    def run(self) -> None:
        fn, lone, outline, verdicts = self.fn, self.lone, self.facts.outline, self.facts.verdicts
        v = outline.after(NONE)
        while v < fn.size:
            op = fn.op(v)
            if op <= ops.RETURN:
                if self.logic.exhausted:
                    return
                v = self._control(v, op)
                continue
            is_plain = (ops.IADD <= op < ops.LOAD_UNIFORM or op == ops.EXTRACT) and fn.type(v) != BOOL
            if lone.path != NEVER and not (is_plain and lone.step_plain(v)):
                if op != ops.READ_FIRST or verdicts[v] & KEPT or fn.count(v) == 1 or not self._read_own(v):
                    lone.step(v, op)
            v = outline.after(v)

    def _read_own(self, v: Value) -> bool:
        """Whether a masked read may give the lane's own value: all have the same, or a waterfall makes it so."""
        facts, logic, lone = self.facts, self.logic, self.lone
        read, mask = self.fn.arg(v, 0), lone.truth(self.fn.arg(v, 1))
        invalid = lone.invalid(read)
        if not facts.kind(read) & SCALAR:
            lanes = logic.and_(lone.path, mask)
            agreed = facts.kind(read) | facts.kind(facts.origin(read, lanes)) & ~SCALAR
            is_alike = v < self.waterfall_end or (agreed != 0 and not facts.verdicts[v] & OPEN)
            if logic.flags(mask) & UNSURE or not (is_alike or self._is_waterfall(v, lanes)):
                facts.keep(v)
                return False
            invalid = logic.or_(invalid, logic.not_(mask))
        facts.truths[v], facts.kinds[v] = invalid, UNIFORM
        return True

    def _is_waterfall(self, first: Value, lanes: Truth) -> bool:
        fn, facts = self.fn, self.facts
        reads: list[Value] = []
        v = first
        while fn.op(v) > ops.RETURN:
            if facts.is_masked_read(v):
                if fn.arg(v, 1) != fn.arg(first, 1):
                    break
                reads.append(v)
            self.logic.spend(1)
            v = facts.outline.stop_after(v)
        if not self.loops or not self.idle.after_reads(reads, lanes):
            return False
        self.waterfall_end = v
        return True

    def _control(self, v: Value, op: i64) -> Value:
        """Gives the next value to visit."""
        lone, logic, outline = self.lone, self.logic, self.facts.outline
        if op == ops.IF or op == ops.LOOP or op == ops.SWITCH:
            if lone.path == NEVER:
                return outline.after(self.fn.imm(v))
            self._open(v, op)
            return outline.after(v)
        if op == ops.BREAK or op == ops.CONTINUE:
            lone.path = logic.and_(lone.path, self.constructs[-1].aside_in_loop)
        self.facts.truths[v], lone.path = lone.path, NEVER
        if op == ops.ELSE or op == ops.CASE:
            construct = self.constructs[-1]
            chosen = ALWAYS
            if op == ops.CASE and self.fn.count(v):
                chosen = logic.atom(VARYING if construct.is_varying else i64(0))
            lone.path = logic.and_(construct.waiting, chosen)
            construct.waiting = logic.without(construct.waiting, chosen)
        elif op == ops.END_LOOP:
            loop = self.loops.pop()
            self.constructs.pop()
            self._check_head(loop)
            if self.is_rehearsing and not self.loops and self._ends_rehearsal(loop):
                return loop.opener
            self._close(v, loop)
        elif op == ops.END_IF or op == ops.END_SWITCH:
            self._close(v, self.constructs.pop())
        return outline.after(v)

    def _open(self, v: Value, op: i64) -> None:
        facts, logic, lone = self.facts, self.logic, self.lone
        construct = _Construct(v, lone.path, logic.last_atom)
        if op != ops.LOOP and len(self.constructs) > 0:
            construct.aside_in_loop = self.constructs[-1].aside_in_loop
        self.constructs.append(construct)
        if op == ops.LOOP:
            self._open_loop(construct)
            return
        chooser = self.fn.arg(v, 0)
        construct.is_scalar = facts.kind(chooser) & SCALAR != 0
        taken = NEVER
        if op == ops.IF:
            vote = vote_of(self.fn, v)
            taken = self._condition(v, chooser, vote)
            if taken <= ALWAYS:
                facts.choices[v] = TAKEN if taken else SKIPPED
            elif logic.size(lone.path) > _LONGEST_PATH:
                self._set_aside(construct)
            construct.mask = self.fn.arg(vote, 0) if vote else NONE
        else:
            lone.require(chooser)
            construct.is_varying = not facts.kind(chooser)
        construct.waiting = logic.without(lone.path, taken)
        lone.path = logic.and_(lone.path, taken)

    def _open_loop(self, loop: _Construct) -> None:
        if not self.is_rehearsing and loop.opener > self.rehearsed:
            self.is_rehearsing, self.was_settled = True, self.facts.settled
        self.loops.append(loop)
        phi = self.facts.outline.next_phi(loop.opener)
        while phi:
            phis.assume_head(self.lone, phi)
            phi = self.facts.outline.next_phi(phi)

    def _check_head(self, loop: _Construct) -> None:
        facts = self.facts
        is_divergent = phis.diverges(facts, loop.opener, phis.arriving(facts, loop.opener))
        phi = facts.outline.next_phi(loop.opener)
        while phi:
            phis.check_head(self.lone, phi, loop.is_scalar, is_divergent)
            phi = facts.outline.next_phi(phi)

    def _ends_rehearsal(self, loop: _Construct) -> bool:
        """Prepares to walk a loop again, unless the round has failed anyway. Then the rest of it is a rehearsal."""
        facts = self.facts
        if facts.kept_more or len(self.lone.wrong):
            facts.settled = False
            return False
        self.is_rehearsing, self.rehearsed = False, self.fn.imm(loop.opener)
        facts.forget(loop.opener, facts.outline.after(self.rehearsed))
        facts.settled = self.was_settled
        self.lone.path, self.waterfall_end = loop.entry, NONE
        return True

    def _set_aside(self, construct: _Construct) -> None:
        """Keeps only what says that the lanes are active, so that the work for a value does not grow with the depth."""
        kept, path = ALWAYS, self.lone.path
        depth: i64 = len(self.constructs)
        for outer in range(depth - 1, max(depth - 4 * _LONGEST_PATH, -1), -1):
            truth = self.facts.truths[self.constructs[outer].mask]
            if truth > ALWAYS and self.logic.given(truth, path) == ALWAYS:
                kept = truth
                break
        construct.aside = path
        if len(self.loops) > 0:
            construct.aside_in_loop = self.logic.and_(construct.aside_in_loop, path)
        self.lone.path = construct.entry = kept

    def _surely(self, v: Value) -> Truth:
        """A boolean that is valid in the lanes that are here, without the atoms that stand for where it is not."""
        logic, path, truth = self.logic, self.lone.path, self.facts.truths[v]
        return logic.given(
            logic.exists(logic.and_(path, truth), UNSURE) if logic.flags(truth) & UNSURE else truth, path
        )

    def _condition(self, branch: Value, chooser: Value, vote: Value) -> Truth:
        """The lanes that take an IF."""
        facts, fn, logic, lone = self.facts, self.fn, self.logic, self.lone
        doubt = logic.and_(lone.path, facts.doubts[vote])
        if not lone.require(chooser if doubt == NEVER else fn.arg(vote, 0)):
            return logic.atom(VARYING)
        if doubt == NEVER:
            return self._surely(chooser)
        own = self._surely(fn.arg(vote, 0))
        if not self.is_rehearsing:
            if not self.idle.after_vote(branch, vote, doubt, self.constructs[-1].aside_in_loop):
                facts.keep(vote)
                return logic.atom(0)
            own = self._with_quads(branch, vote, own)
        return own if vote == chooser else logic.not_(own)

    def _with_quads(self, branch: Value, vote: Value, own: Truth) -> Truth:
        """The lanes that have a vote's bit, and any that go along with them for a derivative."""
        facts, logic = self.facts, self.logic
        # A loop that all its lanes leave at once needs no vote. Any other way of parting would break up a quad.
        is_whole = own <= ALWAYS and self.fn.op(self.fn.scope(branch)) == ops.LOOP
        if self.idle.lane.saw_derivatives and not is_whole and not facts.verdicts[vote] & BY_QUADS:
            facts.verdicts[vote] |= BY_QUADS
            if own <= ALWAYS:  # The branches around it have yet to learn of this.
                facts.settled = False
        if facts.verdicts[vote] & BY_QUADS:
            return logic.or_(own, logic.and_(facts.doubts[vote], logic.atom(VARYING)))
        return own

    def _close(self, end: Value, construct: _Construct) -> None:
        facts, lone = self.facts, self.lone
        lanes = phis.arriving(facts, end)
        lone.path = construct.entry if self.fn.op(end) == ops.END_LOOP and lanes != NEVER else lanes
        if not construct.is_scalar and lone.path != construct.entry and len(self.loops) > 0:
            self.loops[-1].is_scalar = False
        phi = facts.outline.next_phi(end) if lanes != NEVER else NONE
        is_divergent = phi != NONE and phis.diverges(facts, end, lone.path)
        while phi:
            self.logic.spend(1)
            phis.merge(lone, phi, construct.is_scalar, is_divergent, construct.last_atom, construct.aside)
            phi = facts.outline.next_phi(phi)
        lone.path = self.logic.and_(lone.path, construct.aside)
