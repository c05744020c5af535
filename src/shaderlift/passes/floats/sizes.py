"""How small the singles of a stretch can be if its checks hold, and which checks keep an op away from denormals."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.passes.floats.grains import UNKNOWN, ZERO_GRAIN, Grains
from shaderlift.passes.floats.terms import SINGLE

# A checked value is zero, or at least 2 to one of these powers.
FACTOR: Final[i64] = -36
TERM: Final[i64] = -100

_LOWEST: Final[i64] = -126
_FRACTION_BITS: Final[i64] = 23
_CANCELLED_BITS: Final[i64] = 49  # A sum with a product that is not zero is at most so far below its larger term.
_LEAST_ROOT: Final[i64] = -65
_DEPTH: Final[i64] = 2

Bounds = tuple[i64, i64]
"""The exponents of a value's least size other than zero, and of its grain."""


@final
class Sizes:
    def __init__(self, fn: Function, grains: Grains) -> None:
        self.fn: Final = fn
        self.grains: Final = grains
        self._known: Final[dict[int, Bounds]] = {}
        self._replaced: Final[list[tuple[Value, Bounds]]] = []

    def moment(self) -> i64:
        return len(self._replaced)

    def forget_since(self, moment: i64) -> None:
        while len(self._replaced) > moment:
            v, bounds = self._replaced.pop()
            self._known[v] = bounds

    def checks(self, v: Value, copies: vec[i64]) -> list[tuple[Value, i64]] | None:
        """The values to check, each with its power, so that the op meets no denormal. None if no checks can do that.

        Only a value that has a copy can be checked.
        """
        moment, found = self.moment(), []
        while not self._is_safe(v):
            checked, power = self._next_check(v, copies)
            if not checked:
                self.forget_since(moment)
                return None
            bare = self._without_sign(checked)
            self._learn(bare, (power, power - _FRACTION_BITS))
            found.append((bare if copies[bare] else checked, power))
        if self.fn.op(v) <= ops.FFMA:
            self._learn(v, self._derived(v, _DEPTH))
        return found

    def _learn(self, v: Value, bounds: Bounds) -> None:
        before = self._known.get(v, (UNKNOWN, UNKNOWN))
        self._replaced.append((v, before))
        self._known[v] = _best(before, bounds)

    def _is_safe(self, v: Value) -> bool:
        fn = self.fn
        for position in range(fn.count(v)):
            if self._size(fn.arg(v, position)) < _LOWEST:
                return False
        return fn.op(v) > ops.FFMA or self._derived(v, _DEPTH)[0] >= _LOWEST

    def _next_check(self, v: Value, copies: vec[i64]) -> tuple[Value, i64]:
        """An operand that may be denormal goes first, and then the smaller factor."""
        fn = self.fn
        factors: i64 = 2 if fn.op(v) == ops.FMUL or fn.op(v) == ops.FFMA else 0
        weakest, power, lowest = ops.NONE, TERM, ZERO_GRAIN
        for position in range(fn.count(v)):
            operand, wanted = fn.arg(v, position), FACTOR if position < factors else TERM
            size = self._size(operand)
            rank = size if position < factors or size < _LOWEST else i64(0)
            if size < wanted and rank < lowest and not fn.is_const(operand):
                weakest, power, lowest = operand, wanted, rank
        for source in self._stand_ins(v, self._without_sign(weakest)):
            if copies[source] and not fn.is_const(source) and self._size(source) < FACTOR:
                return source, FACTOR
        return weakest, power

    def _stand_ins(self, v: Value, operand: Value) -> list[Value]:
        """A square, and the residual that corrects an estimate, are often tiny. What they are made of is not."""
        fn = self.fn
        if fn.op(operand) == ops.FMUL and fn.arg(operand, 0) == fn.arg(operand, 1):
            return [fn.arg(operand, 0)]
        if fn.op(v) == ops.FFMA and fn.op(operand) == ops.FFMA:
            sources = [fn.arg(operand, position) for position in range(3)]
            if fn.arg(v, 2) in (self._without_sign(sources[0]), self._without_sign(sources[1])):
                return sources
        return []

    def _without_sign(self, v: Value) -> Value:
        while self.fn.op(v) == ops.FNEG or self.fn.op(v) == ops.FABS:
            v = self.fn.arg(v, 0)
        return v

    def _size(self, v: Value) -> i64:
        return self._bounds(v, _DEPTH)[0]

    def _bounds(self, v: Value, depth: i64) -> Bounds:
        v = self._without_sign(v)
        grain, bits = self.grains.of(v), self.fn.bits(v)
        if bits >= 0 and grain != UNKNOWN and grain != ZERO_GRAIN:
            return (bits >> _FRACTION_BITS & 0xFF) - SINGLE.bias, grain
        bounds = _best(self._known.get(v, (UNKNOWN, UNKNOWN)), (_LOWEST if self.grains.flushed[v] else UNKNOWN, grain))
        return _best(bounds, self._derived(v, depth - 1)) if depth and bounds[0] < FACTOR else bounds

    def _derived(self, v: Value, depth: i64) -> Bounds:
        """From those of its operands."""
        fn = self.fn
        op = fn.op(v)
        if op == ops.SELECT:
            return _worst(self._bounds(fn.arg(v, 1), depth), self._bounds(fn.arg(v, 2), depth))
        if op < ops.FADD or op > ops.RSQRT or op == ops.FDOT or fn.detail(v) & ops.LOOSE:
            return UNKNOWN, UNKNOWN
        if op == ops.RSQRT or self._is_root(v):
            return _LEAST_ROOT, UNKNOWN
        size, grain = self._bounds(fn.arg(v, 0), depth)
        if op == ops.FMIN or op == ops.FMAX:
            return _worst((size, grain), self._bounds(fn.arg(v, 1), depth))
        if op == ops.FSAT:
            return min(size, 0), min(grain, 0)
        if op == ops.SQRT:
            return size // 2 - 1, UNKNOWN
        if op > ops.FFMA:
            return UNKNOWN, UNKNOWN
        if op >= ops.FMUL:
            factor = self._bounds(fn.arg(v, 1), depth)
            size, grain = size + factor[0], grain + factor[1]
        if op != ops.FMUL:
            addend = fn.arg(v, fn.count(v) - 1)
            size, grain = _sum((size, grain), self._bounds(addend, depth), self._is_never_zero(addend))
        return _best((size, grain), (UNKNOWN, self.grains.of(v)))

    def _is_root(self, v: Value) -> bool:
        """Whether it is `x * rsqrt(x)` with denormals flushed, which is NaN or an ordinary number."""
        fn = self.fn
        if fn.op(v) != ops.FMUL or fn.detail(v) != ops.FLUSH:
            return False
        x, y = min(fn.arg(v, 0), fn.arg(v, 1)), max(fn.arg(v, 0), fn.arg(v, 1))
        return fn.op(y) == ops.RSQRT and fn.arg(y, 0) == x and fn.detail(y) == ops.FLUSH

    def _is_never_zero(self, v: Value) -> bool:
        v = self._without_sign(v)
        return self._is_root(v) or (self.fn.is_const(v) and self.fn.bits(v) & SINGLE.exponent_mask != 0)


def _sum(first: Bounds, second: Bounds, second_is_never_zero: bool) -> Bounds:
    size = min(max(first[0], second[0]) - _CANCELLED_BITS, second[0])
    return size if second_is_never_zero else min(size, first[0]), min(first[1], second[1])


def _best(first: Bounds, second: Bounds) -> Bounds:
    """Of a value for which both hold."""
    grain = max(first[1], second[1])
    size = min(max(max(first[0], second[0]), grain), ZERO_GRAIN)
    return size, min(max(grain, size - _FRACTION_BITS), ZERO_GRAIN)


def _worst(first: Bounds, second: Bounds) -> Bounds:
    return min(first[0], second[0]), min(first[1], second[1])
