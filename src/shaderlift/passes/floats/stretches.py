"""One guard for a whole stretch of arithmetic that keeps denormal singles.

The stretch runs with the host's own ops. A few of its values are checked to be zero or not very small, chosen so that
if they are, no op of the stretch met a denormal. Otherwise a branch does the stretch again, an exact op at a time.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.shader import Shader
from shaderlift.passes.floats.grains import UNKNOWN, ZERO_GRAIN, Grains
from shaderlift.passes.floats.modes import ModeLowering, Plan
from shaderlift.passes.floats.terms import SINGLE

_CHECKED: Final[i64] = -36  # A checked value is zero, or at least 2 to this power.
_LOWEST: Final[i64] = -126
_FRACTION_BITS: Final[i64] = 23
_LONGEST: Final = 96  # A stretch's inputs stay in registers until it ends.
_REPEATABLE: Final = ops.HAS_MODE | ops.UNTYPED | ops.FUSED


@final
class StretchLowering(ModeLowering):
    def __init__(self, shader: Shader, old: Function, plan: Plan, grains: Grains, uneven: vec[i64]) -> None:
        super().__init__(shader, old, plan, grains, uneven)
        self.stretch: list[Value] = []
        self.outside_uses: Final = vec[i64]([-1] * old.size)  # -1 for a value that is not in the stretch.
        self.least: Value = ops.NONE  # The least rank of a checked value.
        # If the checks hold: the exponents of each value's least size other than zero, and of its grain.
        self.bounds: dict[int, tuple[i64, i64]] = {}

    def control(self, v: Value) -> None:
        self._end_stretch()
        super().control(v)

    def operands(self, v: Value) -> vec[i64]:
        if self.old.op(v) == ops.RETURN:
            self._end_stretch()
        return super().operands(v)

    def rewrite(self, v: Value) -> Value:
        if len(self.stretch) >= _LONGEST:
            self._end_stretch()
        if self._is_guarded(v) and self._make_safe(v):
            self._join(v)
            return self.copy(v)
        if self._follows_stretch(v):
            if self._is_repeatable(v):
                self._join(v)
                self._inherit_bounds(v)
            else:
                self._end_stretch()
        return self.lower(v)

    def _is_guarded(self, v: Value) -> bool:
        """Whether it is an op on singles that is the host's own unless a denormal goes in or comes out."""
        old = self.old
        op, mode = old.op(v), old.detail(v)
        if op < ops.FADD or op > ops.FLEU or old.type(old.arg(v, 0)) == ops.F64:
            return False
        if not self.plan.emulates(op, SINGLE):
            return False
        if op == ops.FNEG or op == ops.FABS:
            return len(self.stretch) > 0 and not self.grains.is_normal(v, SINGLE)
        if mode & (ops.KEEP | ops.ROUNDING) != ops.KEEP or op in (ops.FDOT, ops.FDIV, ops.EXP2, ops.FRACT):
            return False
        if op <= ops.FFMA:
            has_zero = old.bits(old.arg(v, 1)) & 0x7FFFFFFF == 0 or old.bits(old.arg(v, 0)) & 0x7FFFFFFF == 0
            return not has_zero and not (
                self.grains.is_coarse(v, SINGLE) and self.grains.operands_are_normal(v, SINGLE)
            )
        return not self.grains.operands_are_normal(v, SINGLE) and (len(self.stretch) > 0 or op < ops.FEQ)

    def _follows_stretch(self, v: Value) -> bool:
        for position in range(self.old.count(v) if self.stretch else i64(0)):
            if self.outside_uses[self.old.arg(v, position)] >= 0:
                return True
        return False

    def _is_repeatable(self, v: Value) -> bool:
        old = self.old
        op = old.op(v)
        if op < ops.SELECT or op > ops.F2S or TRAITS[op] & ~_REPEATABLE or op in (ops.UDIV, ops.UREM, ops.FDIV):
            return False
        return old.type(v) != ops.F64 and not (TRAITS[op] & ops.HAS_MODE and old.detail(v) & ops.ROUNDING)

    def _join(self, v: Value) -> None:
        for position in range(self.old.count(v)):
            if self.outside_uses[self.old.arg(v, position)] > 0:
                self.outside_uses[self.old.arg(v, position)] -= 1
        self.outside_uses[v] = self.live.uses[v]
        self.stretch.append(v)

    def _end_stretch(self) -> None:
        b, stretch = self.b, self.stretch
        if not stretch:
            return
        leaving = [v for v in stretch if self.outside_uses[v]]
        if self.least:
            variables = [b.temporary(self.copies[v]) for v in leaving]
            b.begin_if(b.ult(self.least, b.const(2 * SINGLE.power(_CHECKED) - 1)))
            for v in stretch:
                self.copies[v] = self.lower(v)
            for at in range(len(leaving)):
                b.set(variables[at], self.copies[leaving[at]])
            b.end_if()
            for at in range(len(leaving)):
                self.copies[leaving[at]] = b.take(variables[at])
        for v in stretch:
            self.outside_uses[v] = -1
        self.stretch, self.least, self.bounds = [], ops.NONE, {}

    def _without_sign(self, v: Value) -> Value:
        while self.old.op(v) == ops.FNEG or self.old.op(v) == ops.FABS:
            v = self.old.arg(v, 0)
        return v

    def _bounds(self, v: Value) -> tuple[i64, i64]:
        v = self._without_sign(v)
        if v in self.bounds:
            return self.bounds[v]
        grain, bits = self.grains.grains[v], self.old.bits(v)
        if bits >= 0 and grain != UNKNOWN and grain != ZERO_GRAIN:
            return (bits >> _FRACTION_BITS & 0xFF) - SINGLE.bias, grain
        size = max(grain, _LOWEST) if self.grains.is_normal(v, SINGLE) else UNKNOWN
        return size, max(grain, size - _FRACTION_BITS)

    def _result_bounds(self, v: Value, operands: list[tuple[i64, i64]]) -> tuple[i64, i64]:
        old = self.old
        op = old.op(v)
        size, grain = operands[0]
        if op == ops.FMUL or op == ops.FFMA:
            size, grain = size + operands[1][0], grain + operands[1][1]
        if op == ops.FADD or op == ops.FSUB or op == ops.FFMA:
            size = grain = max(min(grain, operands[-1][1]), self.grains.grains[v])
        elif op == ops.FMIN or op == ops.FMAX:
            size, grain = min(size, operands[1][0]), min(grain, operands[1][1])
        elif op == ops.FSAT:
            size, grain = min(size, 0), min(grain, 0)
        elif op == ops.SQRT:
            size, grain = size // 2 - 1, UNKNOWN
        elif op > ops.FABS:
            size, grain = max(self.grains.grains[v], _LOWEST), self.grains.grains[v]
        size = min(size, ZERO_GRAIN)
        return size, min(max(grain, size - _FRACTION_BITS), ZERO_GRAIN)

    def _make_safe(self, v: Value) -> bool:
        """Checks operands, the least known first, until the op can meet no denormal. False if no checks can do that."""
        sources = [self._without_sign(self.old.arg(v, position)) for position in range(self.old.count(v))]
        known = [self._bounds(source) for source in sources]
        checked: list[Value] = []
        while True:
            result = self._result_bounds(v, known)
            if result[0] >= _LOWEST and min([size for size, _ in known]) >= _LOWEST:
                break
            weakest: i64 = -1
            for at in range(len(sources)):
                improves = known[at][0] < _CHECKED and not self.old.is_const(sources[at])
                if improves and (weakest < 0 or self._weakness(at, known) < self._weakness(weakest, known)):
                    weakest = at
            if weakest < 0:
                return False
            checked.append(sources[weakest])
            better = _CHECKED, max(known[weakest][1], _CHECKED - _FRACTION_BITS)
            known = [better if sources[at] == sources[weakest] else known[at] for at in range(len(sources))]
        for source in checked:
            position = sources.index(source)
            self.bounds[source] = known[position]
            self._check(self.operand(v, position))  # The source itself may not have left an earlier stretch.
        self.bounds[v] = result
        return True

    def _weakness(self, position: i64, known: list[tuple[i64, i64]]) -> i64:
        """Lower for an operand that is more in need of a check. An addend that is coarse enough never is."""
        size, grain = known[position]
        return ZERO_GRAIN if position == 2 and grain >= _LOWEST else size

    def _check(self, x: Value) -> None:
        b = self.b
        rank = b.offset(b.shl(x, ops.ONE), -1)  # Zero wraps round to the highest.
        self.least = b.umin(self.least, rank) if self.least else rank

    def _inherit_bounds(self, v: Value) -> None:
        old = self.old
        if ops.FADD <= old.op(v) <= ops.FMUL and old.detail(v) & ops.KEEP:
            self.bounds[v] = self._result_bounds(v, [self._bounds(old.arg(v, 0)), self._bounds(old.arg(v, 1))])
        elif old.op(v) == ops.SELECT:
            first, second = self._bounds(self.old.arg(v, 1)), self._bounds(self.old.arg(v, 2))
            self.bounds[v] = min(first[0], second[0]), min(first[1], second[1])
