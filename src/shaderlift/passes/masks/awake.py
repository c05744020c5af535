"""Follows the lanes of the lone program, in which each vote that is not kept is the lane's own bit.

Where the wave might go another way than the lane, `idle` says which phis then differ. Those are invalid in such lanes,
and so is what comes of them. If an invalid value reaches an effect, the votes behind it are kept, and we start again.
Phis at a loop's head are first taken to be like what enters the loop, and another round follows if one is not.
"""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops, ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import BOOL, FALSE, NONE, TRUE
from shaderlift.ir.resources import LOCAL
from shaderlift.ir.rewrite import edge_index, edge_target
from shaderlift.passes.masks import facts as f
from shaderlift.passes.masks.facts import AGREED, KEPT, SCALAR, Facts
from shaderlift.passes.masks.idle import IdleWalk, vote_of
from shaderlift.passes.masks.logic import ALWAYS, NEVER, UNSURE, VARYING, Truth

_MOST_ROUNDS: Final = 16
_LONGEST_PATH: Final = 8
_DEEPEST_SELECTOR: Final = 12
_UNKNOWN: Final = -1
_UNIFORM: Final = SCALAR | AGREED


def analyse(facts: Facts) -> bool:
    """Fills in the facts. False if that would take too long, and nothing in them can be trusted."""
    walk = _AwakeWalk(facts)
    for _ in range(_MOST_ROUNDS):
        if not walk.run():
            return False
        if facts.settled and not walk.has_put_off:
            return True
        walk.is_guessing = False
    return False


def _mark_constants(facts: Facts) -> bool:
    """Also tells whether there is a loop."""
    fn, kinds = facts.fn, facts.kinds
    has_loop = False
    for v in range(fn.size):
        op = fn.op(v)
        if op <= ops.CONST:
            kinds[v] = _UNIFORM
        elif op == ops.LOOP and facts.uses[v]:
            has_loop = True
    return has_loop


@final
class _Construct:
    def __init__(self, opener: Value, entry: Truth, atoms: i64) -> None:
        self.opener: Final = opener
        self.entry = entry  # The lanes that come to it.
        # In a deep nest, what is known of them is set aside until its end; and all that has been since the last loop.
        self.aside: Truth = ALWAYS
        self.aside_in_loop: Truth = ALWAYS
        self.mask: Value = NONE  # What an IF's vote is on.
        self.atoms: Final = atoms  # How many there were before it.
        self.waiting: Truth = NEVER  # The lanes for the arms that are still to come.
        self.is_scalar = True  # The wave goes through it as one.
        self.is_varying = False  # A switch that lanes may disagree on.
        self.exits = vec[i64]()  # Edges to its end: the edge's number, and then its lanes.
        self.repeats = vec[i64]()


@final
class _AwakeWalk:
    def __init__(self, facts: Facts) -> None:
        self.facts: Final = facts
        self.fn: Final = facts.fn
        self.logic: Final = facts.logic
        self.idle: IdleWalk | None = None
        self.path: Truth = ALWAYS
        self.constructs: Final[list[_Construct]] = []
        self.loops: Final[list[_Construct]] = []
        self.joins: Final[dict[int, _Construct]] = {}  # The ifs and switches that have ended, by their end.
        self.wrong = vec[i64]()  # Values that reach an effect where they may be invalid.
        self.kept_more = False
        self.waterfall_end: Value = NONE  # Masked reads before this have been checked, with the first of their group.
        self.is_first_round = True
        # Following idle lanes is the costly part, so a first round only learns of the phis at loops' heads.
        self.is_guessing = _mark_constants(facts)
        self.has_put_off = False

    def run(self) -> bool:
        """One round. False if the analysis cannot go on."""
        facts, fn, logic = self.facts, self.fn, self.logic
        self._reset()
        uses = facts.uses
        v: Value = 0
        while v < fn.size and not logic.exhausted:
            op = fn.op(v)
            if op > ops.PARAM and uses[v]:
                if op <= ops.RETURN:
                    v = self._control(v, op)
                elif self.path != NEVER and not self._is_plain(v, op):
                    self._step(v, op)
            v += 1
        if len(self.wrong):
            self._keep_culprits()
        return not logic.exhausted and (len(self.wrong) == 0 or not facts.settled)

    def _is_plain(self, v: Value, op: i64) -> bool:
        """The quick way for arithmetic on valid operands, which is most of a shader."""
        fn, truths, kinds = self.fn, self.facts.truths, self.facts.kinds
        if (op != ops.EXTRACT and not ops.IADD <= op < ops.LOAD_UNIFORM) or fn.type(v) == BOOL:
            return False
        kind: i64 = _UNIFORM
        for position in range(fn.count(v)):
            operand = fn.arg(v, position)
            if truths[operand] != NEVER:
                return False
            kind &= kinds[operand]
        kinds[v] = kind
        return True

    def _reset(self) -> None:
        facts = self.facts
        if not self.is_first_round:
            truths, kinds, choices, doubts, known = facts.truths, facts.kinds, facts.choices, facts.doubts, facts.known
            for v in range(self.fn.size):
                truths[v] = kinds[v] = choices[v] = doubts[v] = known[v] = 0
                if self.kept_more:  # What made a phi less than its entry may be gone.
                    facts.verdicts[v] &= ~(f.OPEN | f.INVALID)
            _mark_constants(facts)
            facts.truths[TRUE] = ALWAYS
            facts.culprits = vec[i64]()
            self.joins.clear()
        if self.kept_more and self.idle is not None:
            self.idle.forget_summaries()
        facts.settled = True
        self.is_first_round = self.kept_more = self.has_put_off = False
        self.path = ALWAYS
        self.wrong = vec[i64]()
        self.waterfall_end = NONE

    def _walker(self) -> IdleWalk:
        if self.idle is None:
            self.idle = IdleWalk(self.facts)
        return self.idle

    def _keep(self, v: Value) -> None:
        self.facts.rule(v, KEPT)
        self.kept_more = True

    def _keep_culprits(self) -> None:
        facts, fn = self.facts, self.fn
        work = self.wrong[:]
        seen: set[int] = set()
        needed: list[int] = []
        culprits: list[int] = []
        while len(work):
            work, v = pop(work)
            if v in seen or not facts.is_tainted(v):
                continue
            seen.add(v)
            if fn.op(v) == ops.VOTE_ANY or facts.is_masked_read(v):
                culprits.append(v)
            if facts.is_unneeded(v):
                needed.append(v)
            for position in range(fn.count(v)):
                work = append(work, fn.arg(v, position))
        for at in range(0, len(facts.culprits), 2):
            if facts.culprits[at] in seen:
                culprits.append(facts.culprits[at + 1])
        # The votes may be innocent, so they get another round.
        coarse = [vote for vote in culprits if fn.op(vote) == ops.VOTE_ANY and not facts.verdicts[vote] & f.IN_CONTEXT]
        for culprit in needed or coarse or culprits:
            facts.rule(culprit, f.IN_CONTEXT if coarse and not needed else KEPT)
            self.kept_more = True

    def _truth(self, v: Value) -> Truth:
        return self.logic.given(self.facts.truths[v], self.path)

    def _invalid(self, v: Value, lanes: Truth) -> Truth:
        """Where, among these lanes, the lone lane's value may not be the wave's."""
        logic, truth = self.logic, self.facts.truths[v]
        if self.fn.type(v) != BOOL:
            return logic.given(truth, lanes)
        if not logic.flags(truth) & UNSURE:
            return NEVER
        return logic.given(logic.and_(logic.exists(truth, UNSURE), logic.exists(logic.not_(truth), UNSURE)), lanes)

    def _require(self, v: Value) -> bool:
        if self.facts.truths[v] == NEVER or self._invalid(v, self.path) == NEVER:
            return True
        self.wrong = append(self.wrong, v)
        return False

    def _unsure_where(self, invalid: Truth, truth: Truth) -> Truth:
        return truth if invalid == NEVER else self.logic.choose(invalid, self.logic.atom(UNSURE | VARYING), truth)

    def _set_truth(self, v: Value, truth: Truth, kind: i64) -> None:
        facts = self.facts
        if self.logic.is_large(truth):
            truth = self.logic.atom(self.logic.flags(truth))
        facts.truths[v] = truth
        facts.kinds[v] = _UNIFORM if kind & SCALAR else 0 if self.logic.flags(truth) & VARYING else AGREED
        if truth <= ALWAYS:
            facts.known[v] = TRUE if truth else FALSE

    def _kind(self, v: Value) -> i64:
        kind = self.facts.kind(v)
        if not kind and self.fn.type(v) == BOOL and not self.logic.flags(self._truth(v)) & VARYING:
            return AGREED
        return kind

    def _step(self, v: Value, op: i64) -> None:
        facts, fn = self.facts, self.fn
        if op == ops.SELECT:
            self._select(v)
        elif ops.NOT <= op <= ops.XOR:
            self._combine(v, op)
        elif op == ops.VOTE_ANY and not facts.verdicts[v] & KEPT:
            self._vote(v)
        elif op != ops.READ_FIRST or facts.verdicts[v] & KEPT or fn.count(v) == 1 or not self._read_own(v):
            self._compute(v, op)

    def _compute(self, v: Value, op: i64) -> None:
        facts, fn = self.facts, self.fn
        kind: i64 = _UNIFORM
        invalid: Truth = NEVER
        for position in range(fn.count(v)):
            operand = fn.arg(v, position)
            kind &= facts.kind(operand)
            if facts.truths[operand] != NEVER:
                invalid = self.logic.or_(invalid, self._invalid(operand, self.path))
        if op >= ops.LOAD_UNIFORM or op <= ops.GUEST_EFFECT:
            traits = facts.traits(v)
            if traits & ops.ON_WAVE and facts.is_unneeded(v):
                invalid = ALWAYS
            elif facts.is_observed(v, traits):
                for position in range(fn.count(v) if invalid != NEVER else i64(0)):
                    self._require(fn.arg(v, position))
                invalid = NEVER
            kind = self._own_kind(v, op, traits, kind)
        if fn.type(v) != BOOL:
            facts.truths[v], facts.kinds[v] = invalid, kind
        elif op == ops.IEQ and (self._is_own(fn.arg(v, 0), fn.arg(v, 1)) or self._is_own(fn.arg(v, 1), fn.arg(v, 0))):
            self._set_truth(v, self._unsure_where(invalid, ALWAYS), kind)
        else:
            is_test = op == ops.IEQ and fn.is_const(fn.arg(v, 1))
            truth = self._equals(fn.arg(v, 0), fn.arg(v, 1), _DEEPEST_SELECTOR) if is_test else i64(_UNKNOWN)
            truth = self.logic.atom(0 if kind else VARYING) if truth == _UNKNOWN else self.logic.given(truth, self.path)
            self._set_truth(v, self._unsure_where(invalid, truth), kind)

    def _equals(self, v: Value, constant: Value, depth: i64) -> Truth:
        """Where a phi of constants is that one. Such a selector tells which way lanes came, and so what they hold."""
        fn, logic = self.fn, self.logic
        if fn.op(v) == ops.SELECT and depth > 0 and not logic.exhausted:
            logic.spend(1)
            x = self._equals(fn.arg(v, 1), constant, depth - 1)
            y = i64(_UNKNOWN) if x == _UNKNOWN else self._equals(fn.arg(v, 2), constant, depth - 1)
            return i64(_UNKNOWN) if y == _UNKNOWN else logic.choose(self.facts.truths[fn.arg(v, 0)], x, y)
        if fn.op(v) != ops.PHI:
            return ALWAYS if v == constant else NEVER if fn.is_const(v) else _UNKNOWN
        edges = self.joins.get(fn.imm(v))
        logic.spend(fn.count(v))
        if edges is None or depth == 0 or logic.exhausted:
            return _UNKNOWN
        truth: Truth = NEVER
        for at in range(0, len(edges.exits), 2):
            sent = self._equals(fn.arg(v, edges.exits[at]), constant, depth - 1)
            if sent == _UNKNOWN:
                return _UNKNOWN
            truth = logic.choose(edges.exits[at + 1], sent, truth)
        return truth

    def _own_kind(self, v: Value, op: i64, traits: i64, of_operands: i64) -> i64:
        fn, shader = self.fn, self.facts.shader
        if traits & ops.PLACEHOLDER:
            return of_operands if self.facts.placeholders.uniform >> fn.detail(v) & 1 else i64(0)
        if op == ops.LOAD_INPUT:
            return _UNIFORM if shader.ports[fn.imm(v)].builtin == ports.WORKGROUP_ID else 0
        if op == ops.GLOBAL_LOAD or (op == ops.LOAD and shader.resources[fn.imm(v)].kind != LOCAL):
            return i64(0) if fn.detail(v) & ops.VOLATILE else of_operands
        if op == ops.SHUFFLE:
            return self.facts.kind(fn.arg(v, 1))
        if traits & ops.PER_LANE:
            return 0
        return i64(_UNIFORM) if traits & ops.ON_WAVE else of_operands

    def _select(self, v: Value) -> None:
        facts, fn, logic = self.facts, self.fn, self.logic
        condition, x, y = fn.arg(v, 0), fn.arg(v, 1), fn.arg(v, 2)
        chooser = self._truth(condition)
        scalar = facts.kind(condition) & facts.kind(x) & facts.kind(y) & SCALAR
        if chooser <= ALWAYS:
            facts.choices[v] = 3 - chooser
            x = y = x if chooser else y
        if fn.type(v) == BOOL:
            self._set_truth(v, logic.choose(chooser, self._truth(x), self._truth(y)), scalar)
            return
        agreed = i64(0) if logic.flags(chooser) & VARYING else facts.kind(x) & facts.kind(y) & AGREED
        facts.kinds[v] = i64(_UNIFORM) if scalar else agreed
        invalid = logic.choose(chooser, facts.truths[x], facts.truths[y])
        if logic.flags(chooser) & UNSURE:
            invalid = logic.or_(logic.exists(invalid, UNSURE), self._invalid(condition, self.path))
        invalid = logic.given(invalid, self.path)
        facts.truths[v] = i64(ALWAYS) if logic.is_large(invalid) else invalid

    def _combine(self, v: Value, op: i64) -> None:
        facts, fn, logic = self.facts, self.fn, self.logic
        x, kind = self._truth(fn.arg(v, 0)), facts.kind(fn.arg(v, 0))
        if op == ops.NOT:
            self._set_truth(v, logic.not_(x), kind)
            return
        y = self._truth(fn.arg(v, 1))
        truth = logic.and_(x, y) if op == ops.AND else logic.or_(x, y) if op == ops.OR else logic.xor(x, y)
        truth = logic.given(truth, self.path)
        self._set_truth(v, truth, kind & facts.kind(fn.arg(v, 1)))
        if truth == x or truth == y:
            facts.choices[v] = 1 if truth == x else 2

    def _vote(self, v: Value) -> None:
        facts, logic = self.facts, self.logic
        mask = self.fn.arg(v, 0)
        own = self._truth(mask)
        doubt: Truth = NEVER
        if not facts.kind(mask) & SCALAR:
            others = i64(ALWAYS) if facts.verdicts[v] & f.OPEN else logic.exists(logic.and_(self.path, own), VARYING)
            doubt = logic.given(logic.without(others, logic.exists(own, UNSURE)), self.path)
        facts.doubts[v] = doubt
        self._set_truth(v, self._unsure_where(doubt, own), SCALAR)
        if facts.verdicts[v] & f.BY_QUADS:
            facts.known[v] = NONE

    def _read_own(self, v: Value) -> bool:
        """Whether a masked read may give the lane's own value: all have the same, or a waterfall makes it so."""
        facts, fn, logic = self.facts, self.fn, self.logic
        mask = self._truth(fn.arg(v, 1))
        lanes = logic.and_(self.path, mask)
        source = facts.origin(fn.arg(v, 0), lanes)
        is_scalar = facts.kind(fn.arg(v, 0)) & SCALAR != 0
        if not is_scalar and logic.flags(mask) & UNSURE:
            self._keep(v)
            return False
        agreed = facts.kind(fn.arg(v, 0)) | facts.kind(source) & ~SCALAR
        if not is_scalar and v >= self.waterfall_end and (not agreed or facts.verdicts[v] & f.OPEN):
            if not self._is_waterfall(v, lanes):
                self._keep(v)
                return False
        invalid = self._invalid(fn.arg(v, 0), self.path)
        facts.truths[v] = invalid if is_scalar else logic.or_(invalid, logic.not_(mask))
        facts.kinds[v] = _UNIFORM
        return True

    def _is_waterfall(self, first: Value, lanes: Truth) -> bool:
        fn, facts = self.fn, self.facts
        reads: list[Value] = []
        v = first
        while not ops.IF <= fn.op(v) <= ops.RETURN:
            if facts.uses[v] and facts.is_masked_read(v):
                if fn.arg(v, 1) != fn.arg(first, 1):
                    break
                reads.append(v)
            v += 1
        self.logic.spend(v - first)
        if not self.loops or not self._walker().after_reads(reads, lanes):
            return False
        self.waterfall_end = v
        return True

    def _is_own(self, read: Value, other: Value) -> bool:
        """Whether a read that gives the lane's own value is compared with that value."""
        facts, fn = self.facts, self.fn
        if not facts.is_masked_read(read) or facts.verdicts[read] & KEPT:
            return False
        lanes = self.logic.and_(self.path, facts.truths[fn.arg(read, 1)])
        return facts.origin(fn.arg(read, 0), lanes) == facts.origin(other, lanes)

    def _control(self, v: Value, op: i64) -> Value:
        """Gives the value to go on after."""
        fn, logic = self.fn, self.logic
        if op == ops.IF or op == ops.LOOP or op == ops.SWITCH:
            if self.path == NEVER:
                return fn.imm(v)
            self._open(v, op)
        elif op == ops.RETURN:
            self.path = NEVER
        else:
            construct = self.loops[-1] if op == ops.BREAK or op == ops.CONTINUE else self.constructs[-1]
            self._send(v, construct)
            if op == ops.ELSE or op == ops.CASE:
                chosen = (
                    logic.atom(VARYING if construct.is_varying else 0)
                    if op == ops.CASE and fn.count(v)
                    else i64(ALWAYS)
                )
                self.path = logic.and_(construct.waiting, chosen)
                construct.waiting = logic.without(construct.waiting, chosen)
            elif op != ops.BREAK and op != ops.CONTINUE:
                self._close(v, construct)
        return v

    def _open(self, v: Value, op: i64) -> None:
        facts, logic = self.facts, self.logic
        construct = _Construct(v, self.path, logic.atoms)
        if op != ops.LOOP and len(self.constructs) > 0:
            construct.aside_in_loop = self.constructs[-1].aside_in_loop
        self.constructs.append(construct)
        if op == ops.LOOP:
            self.loops.append(construct)
            self._assume_head(v)
            return
        chooser = self.fn.arg(v, 0)
        construct.is_scalar = facts.kind(chooser) & SCALAR != 0
        taken: Truth = NEVER
        if op == ops.IF:
            taken = self._condition(v, chooser)
            if taken <= ALWAYS:
                facts.choices[v] = f.TAKEN if taken else f.SKIPPED
            elif logic.size(self.path) > _LONGEST_PATH:
                self._set_aside(construct)
            vote = vote_of(self.fn, v)
            construct.mask = self.fn.arg(vote, 0) if vote else NONE
        else:
            self._require(chooser)
            construct.is_varying = not facts.kind(chooser)
        construct.waiting = logic.without(self.path, taken)
        self.path = logic.and_(self.path, taken)

    def _set_aside(self, construct: _Construct) -> None:
        """Keeps only what says that the lanes are active, so that the work for a value does not grow with the depth."""
        kept: Truth = ALWAYS
        for outer in range(len(self.constructs) - 1, max(len(self.constructs) - 4 * _LONGEST_PATH, -1), -1):
            truth = self.facts.truths[self.constructs[outer].mask]
            if truth > ALWAYS and self.logic.given(truth, self.path) == ALWAYS:
                kept = truth
                break
        construct.aside = self.path
        if len(self.loops) > 0:
            construct.aside_in_loop = self.logic.and_(construct.aside_in_loop, self.path)
        self.path = construct.entry = kept

    def _condition(self, branch: Value, chooser: Value) -> Truth:
        facts, fn, logic = self.facts, self.fn, self.logic
        vote = vote_of(fn, branch)
        negated = vote != chooser
        doubt = logic.and_(self.path, facts.doubts[vote])
        if doubt == NEVER or not self._require(fn.arg(vote, 0)):
            is_sure = self._require(chooser) if doubt == NEVER else False
            truth = logic.exists(logic.and_(self.path, facts.truths[chooser]), UNSURE)
            return logic.given(truth, self.path) if is_sure else logic.atom(VARYING)
        own = logic.given(logic.exists(logic.and_(self.path, facts.truths[fn.arg(vote, 0)]), UNSURE), self.path)
        if self.is_guessing:
            self.has_put_off = True
            return logic.not_(own) if negated else own
        walker = self._walker()
        if not walker.after_vote(branch, vote, doubt, self.constructs[-1].aside_in_loop):
            self._keep(vote)
            return logic.atom(0)
        # A loop that all its lanes leave at once needs no vote. Any other way of parting would break up a quad.
        is_whole = own <= ALWAYS and fn.op(fn.scope(branch)) == ops.LOOP
        if walker.saw_derivatives and not is_whole and not facts.verdicts[vote] & f.BY_QUADS:
            facts.verdicts[vote] |= f.BY_QUADS
            if own <= ALWAYS:  # The branches around it have yet to learn of this.
                facts.settled = False
        if facts.verdicts[vote] & f.BY_QUADS:
            own = logic.or_(own, logic.and_(facts.doubts[vote], logic.atom(VARYING)))
        return logic.not_(own) if negated else own

    def _send(self, marker: Value, construct: _Construct) -> None:
        edge = edge_index(self.fn, marker)
        if edge >= 0 and self.path != NEVER:
            if construct is not self.constructs[-1]:
                self.path = self.logic.and_(self.path, self.constructs[-1].aside_in_loop)
            if edge_target(self.fn, marker) == construct.opener:
                construct.repeats = append(append(construct.repeats, edge), self.path)
            else:
                construct.exits = append(append(construct.exits, edge), self.path)
        self.path = NEVER

    def _close(self, end: Value, construct: _Construct) -> None:
        fn, logic = self.fn, self.logic
        self.constructs.pop()
        is_loop = fn.op(end) == ops.END_LOOP
        if is_loop:
            self.loops.pop()
            self._check_head(construct)
        else:
            self.joins[end] = construct
        lanes = self._lanes(construct.exits)
        self.path = construct.entry if is_loop and lanes != NEVER else lanes
        if self.loops and not construct.is_scalar and self.path != construct.entry:
            self.loops[-1].is_scalar = False
        is_divergent = self._diverges(construct.exits, self.path) or self.facts.doubts[end] != NEVER
        logic.spend(fn.count(end))
        for position in range(fn.count(end) if lanes != NEVER else i64(0)):
            if self.facts.uses[fn.arg(end, position)]:
                self._merge(fn.arg(end, position), construct, is_loop, is_divergent)
        self.path = logic.and_(self.path, construct.aside)

    def _lanes(self, edges: vec[i64]) -> Truth:
        lanes: Truth = NEVER
        for at in range(1, len(edges), 2):
            lanes = self.logic.or_(lanes, edges[at])
        return lanes

    def _diverges(self, edges: vec[i64], lanes: Truth) -> bool:
        for at in range(1, len(edges), 2):
            if self.logic.flags(self.logic.given(edges[at], lanes)) & VARYING:
                return True
        return False

    def _is_scalar(self, phi: Value, construct: _Construct) -> bool:
        """Over every edge, since the wave takes some that the lone lane does not."""
        for edge in range(self.fn.count(phi)):
            if not self.facts.kind(self.fn.arg(phi, edge)) & SCALAR:
                return False
        return construct.is_scalar

    def _merge(self, phi: Value, construct: _Construct, is_loop: bool, is_divergent: bool) -> None:
        facts, fn, logic, edges = self.facts, self.fn, self.logic, construct.exits
        truth: Truth = NEVER
        agreed: i64 = AGREED
        only: Value = NONE
        for at in range(0, len(edges), 2):
            operand = fn.arg(phi, edges[at])
            sent = logic.given(facts.truths[operand], edges[at + 1])
            truth = logic.choose(edges[at + 1], sent, truth) if at and sent != truth else sent
            agreed &= facts.kind(operand)
            only = operand if at == 0 or operand == only else NONE
        truth = logic.given(truth, self.path)
        doubt = facts.doubts[phi]
        if doubt != NEVER:
            doubt = logic.given(doubt, logic.and_(self.path, construct.aside))
        scalar: i64 = _UNIFORM if self._is_scalar(phi, construct) else 0
        # What a loop's atoms say holds for one trip, and lanes leave on different trips.
        if is_loop and doubt != NEVER:
            doubt = ALWAYS
        is_stale = is_loop and logic.newest(truth) > construct.atoms
        if fn.type(phi) == BOOL:
            if is_stale:
                truth = logic.atom(logic.flags(truth) | (VARYING if is_divergent and not scalar else 0))
            self._set_truth(phi, self._unsure_where(doubt, truth), scalar)
            return
        facts.truths[phi] = i64(ALWAYS) if is_stale or logic.is_large(truth) else logic.or_(truth, doubt)
        is_copy = only != NONE and (only < construct.opener or not is_loop)
        facts.kinds[phi] = scalar if scalar or (is_divergent and not is_copy) else agreed
        if is_copy and doubt == NEVER:
            facts.choices[phi] = edges[0] + 1

    def _assume_head(self, loop: Value) -> None:
        facts, fn, logic = self.facts, self.fn, self.logic
        for position in range(fn.count(loop)):
            phi = fn.arg(loop, position)
            if not facts.uses[phi]:
                continue
            verdict, first = facts.verdicts[phi], fn.arg(phi, 0)
            kind = self._kind(first) & ~(SCALAR if verdict & f.NOT_SCALAR else 0)
            kind = kind if kind & SCALAR or not verdict & f.DIVERGES else i64(0)
            invalid = i64(ALWAYS) if verdict & f.INVALID else self._invalid(first, self.path)
            if fn.type(phi) != BOOL:
                facts.truths[phi], facts.kinds[phi] = invalid, kind
            elif verdict & (f.CHANGES | f.INVALID):
                self._set_truth(phi, self._unsure_where(invalid, logic.atom(0 if kind else VARYING)), kind)
            else:
                self._set_truth(phi, self._truth(first), kind)

    def _check_head(self, construct: _Construct) -> None:
        facts, fn, logic, loop, edges = self.facts, self.fn, self.logic, construct.opener, construct.repeats
        is_divergent = self._diverges(edges, self._lanes(edges)) or facts.doubts[loop] != NEVER
        for position in range(fn.count(loop)):
            phi = fn.arg(loop, position)
            if not facts.uses[phi]:
                continue
            if facts.kinds[phi] & SCALAR and not self._is_scalar(phi, construct):
                facts.rule(phi, f.NOT_SCALAR)
            is_steady = fn.type(phi) == BOOL and not facts.verdicts[phi] & (f.CHANGES | f.INVALID)
            for at in range(0, len(edges), 2):
                sent = fn.arg(phi, edges[at])
                self.path = edges[at + 1]
                if is_steady and logic.and_(logic.xor(facts.truths[sent], facts.truths[phi]), self.path) == NEVER:
                    continue
                if is_steady:
                    facts.rule(phi, f.CHANGES)
                if (
                    (is_divergent or not self._kind(sent))
                    and facts.kinds[phi]
                    and (facts.verdicts[phi] & f.NOT_SCALAR or not facts.kinds[phi] & SCALAR)
                ):
                    facts.rule(phi, f.DIVERGES)
                invalid = self._invalid(sent, self.path)
                if (
                    invalid != NEVER
                    and logic.and_(logic.without(invalid, self._invalid(phi, self.path)), self.path) != NEVER
                ):
                    facts.rule(phi, f.INVALID)
