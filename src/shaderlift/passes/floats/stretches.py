"""One guard for a whole stretch of code that keeps denormal singles.

The stretch runs with the host's own ops. A few of its values are checked to be zero or not very small, chosen so that
if they are, no op of the stretch met a denormal. Otherwise a branch does the stretch again, an exact op at a time.
A stretch takes in whole ifs and loops that have no effect, so that the usual path has no slow code in it.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import ALL_BITS, TRAITS, Function, Value
from shaderlift.ir.liveness import live_phis
from shaderlift.ir.shader import Shader
from shaderlift.passes.floats.grains import Grains
from shaderlift.passes.floats.modes import ModeLowering, Plan
from shaderlift.passes.floats.repeats import Repeats, closes, opens
from shaderlift.passes.floats.sizes import FACTOR, TERM, Sizes
from shaderlift.passes.floats.terms import SIGN, SINGLE

_MOST_INPUTS: Final = 32  # They stay in registers until the stretch ends.


@final
class StretchLowering(ModeLowering):
    def __init__(self, shader: Shader, old: Function, plan: Plan, grains: Grains, uneven: vec[i64]) -> None:
        super().__init__(shader, old, plan, grains, uneven)
        self.repeats: Final = Repeats(shader, old, plan.robust)
        self.sizes: Final = Sizes(old, grains)
        self.stretch: Final[list[Value]] = []  # Ops, and the markers that open constructs.
        self.results: Final[dict[int, int]] = {}  # Their values, each with its last use.
        self.inputs: Final[set[int]] = set()
        self.least: Final[dict[int, int]] = {}  # By power, a variable with the least rank of a value checked for it.
        self.construct_end: Value = ops.NONE  # Of the outermost repeatable construct that was met last.
        self.moments: Final[list[int]] = []  # Of the sizes, at each open construct of the stretch.

    def control(self, v: Value) -> None:
        op = self.old.op(v)
        if v > self.construct_end:
            if opens(op) and self.repeats.is_repeatable(v):
                self.construct_end = self.old.imm(v)
                if self._construct_belongs(v):
                    self._join(v)
            else:
                self._end_stretch(v)
        super().control(v)
        if opens(op) and (self.moments or self.stretch[-1:] == [v]):
            self.moments.append(self.sizes.moment())
            if op == ops.LOOP and (len(self.moments) > 1 or not self.repeats.jumps_are_exact(v, self.results)):
                self._leave_if_failed(v)
        elif self.moments and op != ops.BREAK and op != ops.CONTINUE:
            self.sizes.forget_since(self.moments.pop() if closes(op) else self.moments[-1])

    def operands(self, v: Value) -> vec[i64]:
        if self.old.op(v) == ops.RETURN:
            self._end_stretch(v)
        return super().operands(v)

    def rewrite(self, v: Value) -> Value:
        if v < self.construct_end:
            return self._speculate(v) if self.moments else self.lower(v)
        if len(self.inputs) > _MOST_INPUTS:
            self._end_stretch(v)
        if self._needs_guard(v) or self._follows_stretch(v):
            if self.repeats.is_repeatable(v) and self.old.type(v) != ops.PARTS:
                self._join(v)
                return self._speculate(v)
            self._end_stretch(v)
        elif TRAITS[self.old.op(v)] & ops.EFFECT or self.old.op(v) == ops.CALL:
            self._end_stretch(v)
        return self.lower(v)

    def _may_meet_denormal(self, v: Value) -> bool:
        """Whether it is an op on singles that is the host's own unless a denormal goes in or comes out."""
        old, grains = self.old, self.grains
        op, mode = old.op(v), old.detail(v)
        if op < ops.FADD or op > ops.FLEU or old.type(old.arg(v, 0)) == ops.F64 or not self.plan.emulates(op, SINGLE):
            return False
        if op == ops.FNEG or op == ops.FABS:
            return not grains.is_normal(v, SINGLE)
        if mode & (ops.KEEP | ops.ROUNDING) != ops.KEEP or op in (ops.FDOT, ops.FDIV, ops.EXP2, ops.FRACT):
            return False
        if op > ops.FFMA:
            return not (grains.operands_are_normal(v, SINGLE) or (op == ops.FSAT and self.plan.split))
        has_zero = old.bits(old.arg(v, 1)) & SIGN - 1 == 0 or old.bits(old.arg(v, 0)) & SIGN - 1 == 0
        return not has_zero and not (grains.is_coarse(v, SINGLE) and grains.operands_are_normal(v, SINGLE))

    def _needs_guard(self, v: Value) -> bool:
        """Sign ops and comparisons are so cheap when exact that they start no stretch."""
        op = self.old.op(v)
        return op < ops.FEQ and op != ops.FNEG and op != ops.FABS and self._may_meet_denormal(v)

    def _follows_stretch(self, v: Value) -> bool:
        return bool(self.stretch) and any(operand in self.results for operand in self.repeats.operands(v))

    def _span(self, v: Value) -> list[Value]:
        """An op, or the live ops and markers of a construct."""
        old, uses = self.old, self.live.uses
        last = old.imm(v) if opens(old.op(v)) else v
        return [each for each in range(v, last + 1) if uses[each] and old.op(each) > ops.PARAM]

    def _construct_belongs(self, opener: Value) -> bool:
        return any(self._needs_guard(v) or self._follows_stretch(v) for v in self._span(opener))

    def _join(self, v: Value) -> None:
        old, b = self.old, self.b
        if not self.stretch:
            self.least[FACTOR], self.least[TERM] = b.temporary(b.const(ALL_BITS)), b.temporary(b.const(ALL_BITS))
        self.stretch.append(v)
        results = [v]
        if opens(old.op(v)):
            results = live_phis(old, self.live, old.imm(v))
        else:
            self.inputs.update([x for x in self.repeats.operands(v) if x not in self.results and not old.is_const(x)])
        for result in results:
            self.results[result] = self.repeats.last_uses[result]

    def _speculate(self, v: Value) -> Value:
        """What stands for an op of the stretch if the checks hold."""
        b = self.b
        if self.repeats.may_leave_buffer(v):
            self.shader.speculates_loads = True
        if len(self.moments) > 1 and self._is_directed(v):
            # As in a guest's division of extreme numbers: long, and seldom reached.
            b.set(self.least[FACTOR], ops.ZERO)
            return ops.ZERO
        checks = self.sizes.checks(v, self.copies) if self._may_meet_denormal(v) else None
        if checks is None:
            return self.lower(v)
        for checked, power in checks:
            rank = b.offset(b.shl(self.new(checked), ops.ONE), -1)  # Zero wraps round to the highest.
            b.set(self.least[power], b.umin(b.get(self.least[power]), rank))
        return self.copy(v)

    def _is_directed(self, v: Value) -> bool:
        old = self.old
        return ops.FADD <= old.op(v) <= ops.FFMA and old.type(v) == ops.F32 and old.detail(v) & ops.ROUNDING != 0

    def _failed(self) -> Value:
        b, failed = self.b, ops.FALSE
        for power, least in self.least.items():
            failed = b.or_(failed, b.ult(b.get(least), b.const(2 * SINGLE.power(power) - 1)))
        return failed

    def _leave_if_failed(self, loop: Value) -> None:
        """On wrong values the loop might never end."""
        old, b = self.old, self.b
        phis = live_phis(old, self.live, old.imm(loop))
        b.begin_if(self._failed())
        for index in range(len(phis)):
            b.set(self._carrier(index, old.type(phis[index])), b.zero(old.type(phis[index])))
        b.break_()
        b.end_if()

    def _end_stretch(self, position: Value) -> None:
        b, copies = self.b, self.copies
        if not self.stretch:
            return
        failed = self._failed()
        for least in self.least.values():
            b.take(least)
        if failed != ops.FALSE:
            leaving = {v: b.temporary(copies[v]) for v, last_use in self.results.items() if last_use >= position}
            b.begin_if(failed)
            self._repeat()
            for v, variable in leaving.items():
                b.set(variable, copies[v])
            b.end_if()
            for v in self.results:
                copies[v] = b.take(leaving[v]) if v in leaving else ops.NONE
        self.stretch.clear()
        self.results.clear()
        self.inputs.clear()
        self.sizes.forget_since(0)

    def _repeat(self) -> None:
        old, b = self.old, self.b
        origin = b.origin
        for first in self.stretch:
            for v in self._span(first):
                if old.op(v) <= ops.RETURN:
                    super().control(v)
                else:
                    b.origin = old.origin(v)
                    self.copies[v] = self.lower(v) if b.reachable else b.zero(old.type(v))
        b.origin = origin
