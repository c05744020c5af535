"""Whether the hardware's i and j can affect a result, or only linger in lanes that never look at them again."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.conditions import next_arm
from shaderlift.frontends.rdna2.resources.selection import Selection
from shaderlift.frontends.rdna2.resources.tracing import placeholder
from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Value, zeros
from shaderlift.ir.rewrite import edge_index, edge_target
from shaderlift.passes.masks.logic import ALWAYS, NEVER, Truth

_ROUNDS: Final = 4


def weights_matter(selection: Selection, wakes_helpers: bool) -> bool:
    """True also where it cannot be told."""
    flow = _Flow(selection, wakes_helpers)
    for _ in range(_ROUNDS):
        flow.run()
        if flow.observed or flow.logic.exhausted:
            return True
        if flow.settled:
            return False
    return True


@final
class _Flow:
    """For each value, the lanes in which it depends on a weight."""

    def __init__(self, selection: Selection, wakes_helpers: bool) -> None:
        self.selection: Final = selection
        self.fn: Final = selection.fn
        self.conditions = selection.conditions()
        self.logic: Final = self.conditions.logic
        self.depends = vec[i64]()
        self.spreading: set[int] = set()  # The phis of loops that may come to depend on one in more lanes.
        self.working: Truth = ALWAYS
        for v in range(0 if wakes_helpers else self.fn.size):
            if self.fn.op(v) == ops.IS_HELPER:  # A helper that is never woken has no weights to speak of.
                self.working = self.logic.not_(self.conditions.truths[v])
                break
        self.observed = False
        self.settled = True

    def run(self) -> None:
        fn, logic, selection = self.fn, self.logic, self.selection
        self.depends = zeros(fn.size)
        self.settled = True
        arm: Value = ops.NONE
        loops: i64 = 0
        demoted: Truth = NEVER
        for v in range(fn.size):
            op = fn.op(v)
            if op < ops.IF:
                continue
            lanes = self.conditions.truths[arm]
            if op < ops.RETURN:
                if op == ops.IF or op == ops.SWITCH:
                    self._observe(self.depends[fn.arg(v, 0)] if selection.uses[v] else i64(NEVER), lanes)
                else:
                    self._cross(v, lanes)
                loops += 1 if op == ops.LOOP else -1 if op == ops.END_LOOP else 0
                arm = next_arm(fn, v, arm)
            elif selection.uses[v] and not selection.hoisted[v]:
                self.depends[v] = self._of(v)
                if op == ops.DEMOTE and not loops and self._only_under_ifs(v):
                    demoted = logic.or_(demoted, lanes)
                elif TRAITS[op] & ops.EFFECT:
                    self._observe(self.depends[v], logic.without(lanes, demoted))

    def _only_under_ifs(self, v: Value) -> bool:
        fn = self.fn
        scope = fn.scope(v)
        while scope and fn.op(scope) != ops.CASE:
            scope = fn.scope(fn.imm(scope) if fn.op(scope) == ops.ELSE else scope)
        return not scope

    def _observe(self, depends: Truth, lanes: Truth) -> None:
        self.observed |= self.logic.and_(depends, lanes) != NEVER

    def _cross(self, marker: Value, lanes: Truth) -> None:
        """Pass what a marker's edge carries on to the phis."""
        fn, logic = self.fn, self.logic
        edge = edge_index(fn, marker)
        if edge < 0:
            return
        owner = edge_target(fn, marker)
        for position in range(fn.count(owner)):
            phi = fn.arg(owner, position)
            if not self.selection.uses[phi]:
                continue
            arriving = logic.and_(lanes, self.depends[fn.arg(phi, edge)])
            if fn.op(owner) != ops.LOOP or marker == owner:
                self.depends[phi] = i64(ALWAYS) if phi in self.spreading else logic.or_(self.depends[phi], arriving)
            elif logic.without(arriving, self.depends[phi]) != NEVER:
                self.spreading.add(phi)
                self.settled = False

    def _of(self, v: Value) -> Truth:
        fn, logic, depends, truths = self.fn, self.logic, self.depends, self.conditions.truths
        op = fn.op(v)
        if placeholder(fn, v) == p.BARYCENTRIC:
            return self.working
        if op == ops.SELECT:
            condition = fn.arg(v, 0)
            chosen = logic.choose(truths[condition], depends[fn.arg(v, 1)], depends[fn.arg(v, 2)])
            return logic.or_(depends[condition], chosen)
        if op == ops.AND or op == ops.OR:
            x, y = fn.arg(v, 0), fn.arg(v, 1)
            return logic.or_(logic.and_(depends[x], self._open(y, op)), logic.and_(depends[y], self._open(x, op)))
        union: Truth = NEVER
        for position in range(fn.count(v)):
            union = logic.or_(union, depends[fn.arg(v, position)])
        return union

    def _open(self, v: Value, op: i64) -> Truth:
        """Where one operand of an `and` or an `or` leaves the result to the other."""
        truth = self.conditions.truths[v]
        return self.logic.or_(truth if op == ops.AND else self.logic.not_(truth), self.depends[v])
