"""Which values cannot be denormal."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.passes.floats.survey import passes_denormal_on
from shaderlift.passes.floats.terms import DOUBLE, SINGLE, Format

UNKNOWN: Final[i64] = -2000
ZERO_GRAIN: Final[i64] = 2000
_HALF_GRAIN: Final[i64] = -24


@final
class Grains:
    """For each value, an exponent such that the value, if finite, is a multiple of 2 to that power.

    Integers, halves and most constants are so coarse that no short computation on them is denormal.
    """

    def __init__(self, fn: Function, needed: bool) -> None:
        self.fn: Final = fn
        self._above_unknown: Final = zeros(fn.size)
        self.flushed: Final = zeros(fn.size)
        if not needed:
            return
        for v in range(fn.size):
            if fn.is_const(v):
                self._above_unknown[v] = _constant_grain(fn, v) - UNKNOWN
        for v in range(fn.size):
            op = fn.op(v)
            if op == ops.SELECT or op == ops.EXTRACT or ops.FADD <= op <= ops.FFMA_HALF:
                self._above_unknown[v] = max(0, min(self._grain(v), ZERO_GRAIN) - UNKNOWN)
                self.flushed[v] = 1 if self._is_flushed(v) else 0

    def of(self, v: Value) -> i64:
        return self._above_unknown[v] + UNKNOWN

    def is_normal(self, v: Value, form: Format) -> bool:
        """Whether a value is known not to be denormal."""
        return self.flushed[v] != 0 or self.of(v) >= form.lowest

    def is_coarse(self, v: Value, form: Format) -> bool:
        """Whether an op gives no denormal, even before any flush."""
        return self.of(v) >= form.lowest

    def operands_are_normal(self, v: Value, form: Format) -> bool:
        for position in range(self.fn.count(v)):
            if not self.is_normal(self.fn.arg(v, position), form):
                return False
        return True

    def _is_flushed(self, v: Value) -> bool:
        fn = self.fn
        op, form = fn.op(v), DOUBLE if fn.type(v) == ops.F64 else SINGLE
        if op == ops.SELECT:
            return self.is_normal(fn.arg(v, 1), form) and self.is_normal(fn.arg(v, 2), form)
        if op == ops.FNEG or op == ops.FABS or passes_denormal_on(fn, v):
            return (op >= ops.FNEG or fn.detail(v) & ops.FLUSH != 0) and self.operands_are_normal(v, form)
        return TRAITS[op] & ops.HAS_MODE != 0 and fn.detail(v) & ops.FLUSH != 0

    def _grain(self, v: Value) -> i64:
        fn = self.fn
        op = fn.op(v)
        if op == ops.EXTRACT:
            return _HALF_GRAIN if fn.op(fn.arg(v, 0)) == ops.UNPACK_HALF else UNKNOWN
        if op == ops.SELECT:
            return min(self.of(fn.arg(v, 1)), self.of(fn.arg(v, 2)))
        if op == ops.U2F or op == ops.S2F or ops.FLOOR <= op <= ops.ROUND:
            return 0
        if op >= ops.ROUND_HALF:
            return _HALF_GRAIN
        form = DOUBLE if fn.type(fn.arg(v, 0)) == ops.F64 else SINGLE
        first = self._known(fn.arg(v, 0), form)
        if op == ops.SQRT or op == ops.RSQRT:
            return (form.lowest - form.fraction_bits) // 2 - form.fraction_bits - 1
        if op == ops.FNEG or op == ops.FABS or op == ops.WIDEN or op == ops.NARROW:
            return first
        if op == ops.FSAT or op == ops.FRACT:
            return min(first, 0)
        if op == ops.FMUL:
            return first + self._known(fn.arg(v, 1), form)
        if op == ops.FFMA:
            product = first + self._known(fn.arg(v, 1), form)
            return max(min(product, self.of(fn.arg(v, 2))), self._beside(fn.arg(v, 2), 2 * form.fraction_bits + 3))
        if op == ops.FADD or op == ops.FSUB:
            bits = form.fraction_bits + 2
            near = max(self._beside(fn.arg(v, 0), bits), self._beside(fn.arg(v, 1), bits))
            return max(min(first, self.of(fn.arg(v, 1))), near)
        return min(first, self.of(fn.arg(v, 1))) if op == ops.FMIN or op == ops.FMAX else UNKNOWN

    def _known(self, v: Value, form: Format) -> i64:
        return max(self.of(v), form.lowest - form.fraction_bits)

    def _beside(self, term: Value, bits: i64) -> i64:
        """The grain of a sum with a constant: the other term is either small beside it, or has few bits below it."""
        grain = self.of(term)
        return grain - bits if self.fn.is_const(term) and grain != ZERO_GRAIN else UNKNOWN


def _constant_grain(fn: Function, v: Value) -> i64:
    bits, form = fn.imm(v), DOUBLE if fn.type(v) == ops.F64 else SINGLE
    field = bits >> form.fraction_bits & (2 * form.bias + 1)
    fraction = bits & ((1 << form.fraction_bits) - 1)
    if field == 0:
        return UNKNOWN if fraction else ZERO_GRAIN
    fraction |= 1 << form.fraction_bits
    grain = field - form.bias - form.fraction_bits
    step: i64 = 32
    while step:
        if not fraction & ((1 << step) - 1):
            fraction >>= step
            grain += step
        step >>= 1
    return grain
