"""What each op gives in the lone program, for the lanes that come to it."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops, ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import BOOL, FALSE, NONE, TRUE
from shaderlift.ir.resources import LOCAL
from shaderlift.ir.rewrite import edge_index
from shaderlift.passes.masks.facts import AGREED, BY_QUADS, KEPT, OPEN, SCALAR, UNIFORM, Facts
from shaderlift.passes.masks.logic import ALWAYS, NEVER, UNSURE, VARYING, Truth

_DEEPEST_SELECTOR: Final[i64] = 12
_UNKNOWN: Final[i64] = -1


@final
class Lone:
    def __init__(self, facts: Facts) -> None:
        self.facts: Final = facts
        self.fn: Final = facts.fn
        self.logic: Final = facts.logic
        self.path: Truth = ALWAYS  # The lanes that are here.
        self.wrong = vec[i64]()  # Values that reach an effect where they may be invalid.

    def truth(self, v: Value) -> Truth:
        """A boolean, in the lanes that are here."""
        return self.logic.given(self.facts.truths[v], self.path)

    def kind(self, v: Value) -> i64:
        """In the lanes that are here, which may agree on a boolean where others would not."""
        kind = self.facts.kinds[v]
        if not kind and self.fn.type(v) == BOOL and not self.logic.flags(self.truth(v)) & VARYING:
            return AGREED
        return kind

    def invalid(self, v: Value) -> Truth:
        """Where, among the lanes that are here, the lone lane's value may not be the wave's."""
        logic, truth = self.logic, self.facts.truths[v]
        if self.fn.type(v) == BOOL:
            if not logic.flags(truth) & UNSURE:
                return NEVER
            truth = logic.and_(logic.exists(truth, UNSURE), logic.exists(logic.not_(truth), UNSURE))
        return logic.given(truth, self.path)

    def require(self, v: Value) -> bool:
        """Whether a value is valid in the lanes that are here. If not, the round has failed."""
        if self.invalid(v) == NEVER:
            return True
        self.wrong = append(self.wrong, v)
        return False

    def set_truth(self, v: Value, truth: Truth, kind: i64, invalid: Truth = NEVER) -> None:
        facts, logic = self.facts, self.logic
        if invalid != NEVER:
            truth = logic.choose(invalid, logic.atom(UNSURE | VARYING), truth)
        if logic.is_large(truth):
            truth = logic.atom(logic.flags(truth))
        facts.truths[v] = truth
        facts.kinds[v] = UNIFORM if kind & SCALAR else i64(0) if logic.flags(truth) & VARYING else AGREED
        if truth <= ALWAYS:
            facts.known[v] = TRUE if truth else FALSE

    def step_plain(self, v: Value) -> bool:
        """The quick way for arithmetic on valid operands, which is most of a shader. False if one is not valid."""
        fn, truths, kinds = self.fn, self.facts.truths, self.facts.kinds
        kind = UNIFORM
        first = fn.first(v)
        for at in range(first, first + fn.count(v)):
            operand = fn.operands[at]
            if truths[operand] != NEVER:
                return False
            kind &= kinds[operand]
        kinds[v] = kind
        return True

    def step(self, v: Value, op: i64) -> None:
        """Any op but a marker, or a masked read that gives the lane's own value."""
        if op == ops.SELECT:
            self._select(v)
        elif ops.NOT <= op <= ops.XOR:
            self._combine(v, op)
        elif op == ops.VOTE_ANY and not self.facts.verdicts[v] & KEPT:
            self._vote(v)
        else:
            self._compute(v, op)

    def _compute(self, v: Value, op: i64) -> None:
        facts, fn = self.facts, self.fn
        kind, invalid = UNIFORM, NEVER
        for position in range(fn.count(v)):
            operand = fn.arg(v, position)
            is_mask = ops.GUEST_VALUE <= op <= ops.GUEST_READ and fn.type(operand) == BOOL
            kind &= facts.kinds[operand] | (AGREED if is_mask else i64(0))
            if facts.truths[operand] != NEVER:
                invalid = self.logic.or_(invalid, self.invalid(operand))
        if op >= ops.LOAD_UNIFORM or op <= ops.GUEST_EFFECT:
            traits = facts.shader.traits_of(fn, v)
            if traits & ops.ON_WAVE and facts.is_unneeded(v):
                invalid = ALWAYS
            elif invalid != NEVER and facts.is_observed(v, traits):
                for position in range(fn.count(v)):
                    self.require(fn.arg(v, position))
                invalid = NEVER
            kind = self._own_kind(v, op, traits, kind)
        if fn.type(v) != BOOL:
            facts.truths[v], facts.kinds[v] = invalid, kind
            return
        truth = self._equality(fn.arg(v, 0), fn.arg(v, 1)) if op == ops.IEQ else _UNKNOWN
        self.set_truth(v, self.logic.atom(i64(0) if kind else VARYING) if truth == _UNKNOWN else truth, kind, invalid)

    def _own_kind(self, v: Value, op: i64, traits: i64, of_operands: i64) -> i64:
        fn, shader = self.fn, self.facts.shader
        if traits & ops.PLACEHOLDER:
            return of_operands if self.facts.placeholders.uniform >> fn.detail(v) & 1 else i64(0)
        if op == ops.LOAD_INPUT:
            return UNIFORM if shader.ports[fn.imm(v)].builtin == ports.WORKGROUP_ID else i64(0)
        if op == ops.GLOBAL_LOAD or (op == ops.LOAD and shader.resources[fn.imm(v)].kind != LOCAL):
            return i64(0) if fn.detail(v) & ops.VOLATILE else of_operands
        if op == ops.SHUFFLE:
            return self.facts.kinds[fn.arg(v, 1)]
        if traits & ops.PER_LANE:
            return 0
        return UNIFORM if traits & ops.ON_WAVE else of_operands

    def _equality(self, x: Value, y: Value) -> Truth:
        if self._reads_own(x, y) or self._reads_own(y, x):
            return ALWAYS
        truth = self._equals_constant(x, y, _DEEPEST_SELECTOR) if self.fn.is_const(y) else _UNKNOWN
        return truth if truth == _UNKNOWN else self.logic.given(truth, self.path)

    def _reads_own(self, read: Value, other: Value) -> bool:
        """Whether `read` is a masked read that gives the lane's own value, and `other` is that value."""
        facts, fn = self.facts, self.fn
        if not facts.is_masked_read(read) or facts.verdicts[read] & KEPT:
            return False
        lanes = self.logic.and_(self.path, facts.truths[fn.arg(read, 1)])
        return facts.origin(fn.arg(read, 0), lanes) == facts.origin(other, lanes)

    def _equals_constant(self, v: Value, constant: Value, depth: i64) -> Truth:
        """Where a phi of constants is that one. Such a selector tells which way lanes came, and so what they hold."""
        fn, logic, outline, truths = self.fn, self.logic, self.facts.outline, self.facts.truths
        op = fn.op(v)
        if op != ops.SELECT and op != ops.PHI:
            return ALWAYS if v == constant else NEVER if op == ops.CONST else _UNKNOWN
        logic.spend(fn.count(v))
        if depth == 0 or logic.exhausted:
            return _UNKNOWN
        if op == ops.SELECT:
            x = self._equals_constant(fn.arg(v, 1), constant, depth - 1)
            y = _UNKNOWN if x == _UNKNOWN else self._equals_constant(fn.arg(v, 2), constant, depth - 1)
            return _UNKNOWN if y == _UNKNOWN else logic.choose(truths[fn.arg(v, 0)], x, y)
        if fn.op(fn.imm(v)) == ops.LOOP or fn.op(fn.imm(v)) == ops.END_LOOP:
            return _UNKNOWN
        truth = NEVER
        marker = outline.first_edge(fn.imm(v))
        while marker:
            if truths[marker] != NEVER:
                sent = self._equals_constant(fn.arg(v, edge_index(fn, marker)), constant, depth - 1)
                if sent == _UNKNOWN:
                    return _UNKNOWN
                truth = logic.choose(truths[marker], sent, truth)
            marker = outline.next_edge(marker)
        return truth

    def _select(self, v: Value) -> None:
        facts, fn, logic, kinds = self.facts, self.fn, self.logic, self.facts.kinds
        condition, x, y = fn.arg(v, 0), fn.arg(v, 1), fn.arg(v, 2)
        chooser = self.truth(condition)
        scalar = kinds[condition] & kinds[x] & kinds[y] & SCALAR
        if chooser <= ALWAYS:
            facts.choices[v] = 3 - chooser
            x = y = x if chooser else y
        if fn.type(v) == BOOL:
            self.set_truth(v, logic.choose(chooser, self.truth(x), self.truth(y)), scalar)
            return
        flags = logic.flags(chooser)
        kinds[v] = UNIFORM if scalar else i64(0) if flags & VARYING else kinds[x] & kinds[y] & AGREED
        invalid = logic.choose(chooser, facts.truths[x], facts.truths[y])
        if flags & UNSURE:
            invalid = logic.or_(logic.exists(invalid, UNSURE), self.invalid(condition))
        if invalid != NEVER:
            invalid = logic.given(invalid, self.path)
            facts.truths[v] = ALWAYS if logic.is_large(invalid) else invalid

    def _combine(self, v: Value, op: i64) -> None:
        facts, fn, logic = self.facts, self.fn, self.logic
        x, kind = self.truth(fn.arg(v, 0)), facts.kind(fn.arg(v, 0))
        if op == ops.NOT:
            self.set_truth(v, logic.not_(x), kind)
            return
        y = self.truth(fn.arg(v, 1))
        truth = logic.and_(x, y) if op == ops.AND else logic.or_(x, y) if op == ops.OR else logic.xor(x, y)
        truth = logic.given(truth, self.path)
        self.set_truth(v, truth, kind & facts.kind(fn.arg(v, 1)))
        if truth == x or truth == y:
            facts.choices[v] = 1 if truth == x else 2

    def _vote(self, v: Value) -> None:
        """The lane's own bit. It is in doubt where the lane lacks it and another lane may have it."""
        facts, logic = self.facts, self.logic
        mask = self.fn.arg(v, 0)
        own, doubt = self.truth(mask), NEVER
        if not facts.kind(mask) & SCALAR:
            others = ALWAYS if facts.verdicts[v] & OPEN else logic.exists(logic.and_(self.path, own), VARYING)
            doubt = logic.given(logic.without(others, logic.exists(own, UNSURE)), self.path)
        facts.doubts[v] = doubt
        self.set_truth(v, own, SCALAR, doubt)
        if facts.verdicts[v] & BY_QUADS:
            facts.known[v] = NONE
