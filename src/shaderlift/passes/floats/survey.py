"""What a function's float ops ask for, and where a denormal can arise or be seen."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.resources import FLOAT
from shaderlift.ir.shader import Shader
from shaderlift.passes.floats.terms import DOUBLE, SINGLE, Format

_UNKNOWN: Final = -2000
_ZERO_GRAIN: Final = 2000
_HALF_GRAIN: Final = -24


def denormal_format(fn: Function, v: Value) -> Format:
    """The format whose denormals an op's mode speaks of."""
    return DOUBLE if fn.op(v) < ops.U2F and fn.type(fn.arg(v, 0)) == ops.F64 else SINGLE


def passes_denormal_on(fn: Function, v: Value) -> bool:
    """Whether a host may give an operand's bits as the result, and so not flush it."""
    op = fn.op(v)
    if ops.FMIN <= op <= ops.FSAT:
        return True
    if op < ops.FADD or op > ops.FMUL:
        return False
    identity = SINGLE.power(0) if op == ops.FMUL else 0
    for position in range(2):
        bits = fn.bits(fn.arg(v, position))
        if bits >= 0 and bits & 0x7FFFFFFF == identity:
            return True
    return False


@final
class Survey:
    """Counts of the live ops of a shader's functions. Those of flushing and keeping are of singles."""

    def __init__(self) -> None:
        self.flushing: i64 = 0
        self.keeping: i64 = 0
        self.passing_on: i64 = 0
        self.double_modes: i64 = 0
        self.rounds = False  # Some op has a directed rounding, or a half as its result.
        self.fused = False
        self.packs_halves = False
        self.has_doubles = False

    def add(self, shader: Shader, fn: Function) -> None:
        live = liveness(shader, fn)
        uses = live.uses
        self.has_doubles = self.has_doubles or live.has_doubles
        for v in range(fn.size):
            op = fn.op(v)
            if op < ops.FADD or op > ops.UNPACK_HALF or not uses[v]:
                continue
            mode = fn.detail(v)
            if op >= ops.PACK_HALF:
                self.packs_halves = True
            elif op >= ops.ROUND_HALF:
                self.rounds = True
            elif TRAITS[op] & ops.HAS_MODE:
                self.rounds = self.rounds or mode & ops.ROUNDING != 0
                self.fused = self.fused or (op == ops.FFMA and not mode & ops.LOOSE)
                if live.has_doubles and denormal_format(fn, v) is DOUBLE:
                    self.double_modes |= mode
                elif mode & ops.KEEP:
                    self.keeping += 1
                elif mode & ops.FLUSH:
                    self.flushing += 1
                    if passes_denormal_on(fn, v):
                        self.passing_on += 1


@final
class Grains:
    """For each value, an exponent such that the value, if finite, is a multiple of 2 to that power.

    Integers, halves and most constants are so coarse that no short computation on them is denormal.
    """

    def __init__(self, fn: Function) -> None:
        self.fn = fn
        self.grains = vec[i64]([_UNKNOWN] * fn.size)
        self.flushed = vec[i64]([0] * fn.size)
        for v in range(fn.size):
            if fn.is_const(v):
                self.grains[v] = _constant_grain(fn, v)
        for v in range(fn.size):
            op = fn.op(v)
            if op == ops.SELECT or op == ops.EXTRACT or ops.FADD <= op <= ops.FFMA_HALF:
                self.grains[v] = max(_UNKNOWN, min(self._grain(v), _ZERO_GRAIN))
                self.flushed[v] = 1 if self._is_flushed(v) else 0

    def is_normal(self, v: Value, form: Format) -> bool:
        """Whether a value is known not to be denormal."""
        return self.flushed[v] != 0 or self.grains[v] >= form.lowest

    def is_coarse(self, v: Value, form: Format) -> bool:
        """Whether an op gives no denormal, even before any flush."""
        return self.grains[v] >= form.lowest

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
        fn, grains = self.fn, self.grains
        op = fn.op(v)
        if op == ops.EXTRACT:
            return _HALF_GRAIN if fn.op(fn.arg(v, 0)) == ops.UNPACK_HALF else _UNKNOWN
        if op == ops.SELECT:
            return min(grains[fn.arg(v, 1)], grains[fn.arg(v, 2)])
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
            return max(min(product, grains[fn.arg(v, 2)]), self._beside(fn.arg(v, 2), 2 * form.fraction_bits + 3))
        if op == ops.FADD or op == ops.FSUB:
            bits = form.fraction_bits + 2
            near = max(self._beside(fn.arg(v, 0), bits), self._beside(fn.arg(v, 1), bits))
            return max(min(first, grains[fn.arg(v, 1)]), near)
        return min(first, grains[fn.arg(v, 1)]) if op == ops.FMIN or op == ops.FMAX else _UNKNOWN

    def _known(self, v: Value, form: Format) -> i64:
        return max(self.grains[v], form.lowest - form.fraction_bits)

    def _beside(self, term: Value, bits: i64) -> i64:
        """The grain of a sum with a constant: the other term is either small beside it, or has few bits below it."""
        grain = self.grains[term]
        return grain - bits if self.fn.is_const(term) and grain != _ZERO_GRAIN else _UNKNOWN


def _constant_grain(fn: Function, v: Value) -> i64:
    bits, form = fn.imm(v), DOUBLE if fn.type(v) == ops.F64 else SINGLE
    field = bits >> form.fraction_bits & (2 * form.bias + 1)
    fraction = bits & ((1 << form.fraction_bits) - 1)
    if field == 0:
        return _UNKNOWN if fraction else _ZERO_GRAIN
    grain = field - form.bias
    while fraction:
        fraction = (fraction << 1) & ((1 << form.fraction_bits) - 1)
        grain -= 1
    return grain


def exposed_values(shader: Shader, fn: Function) -> vec[i64]:
    """1 for each value whose bits reach something other than float ops that flush and float outputs."""
    uses = liveness(shader, fn).uses
    exposed = vec[i64]([0] * fn.size)
    pending = vec[i64]()
    for v in range(fn.size):
        if uses[v] and not _carries(fn, v) and not _reads_as_float(shader, fn, v):
            pending = append(pending, v)
    while len(pending):
        pending, v = pop(pending)
        for position in range(fn.count(v)):
            operand = fn.arg(v, position)
            if not exposed[operand]:
                exposed[operand] = 1
                if _carries(fn, operand):
                    pending = append(pending, operand)
    return exposed


def _carries(fn: Function, v: Value) -> bool:
    op = fn.op(v)
    return op == ops.PHI or op == ops.SELECT or op == ops.TUPLE or op == ops.FNEG or op == ops.FABS


def _reads_as_float(shader: Shader, fn: Function, v: Value) -> bool:
    op = fn.op(v)
    if op == ops.STORE_OUTPUT:
        return shader.ports[fn.imm(v)].number == FLOAT
    if TRAITS[op] & ops.HAS_MODE:
        return not fn.detail(v) & ops.KEEP and op != ops.U2F and op != ops.S2F
    return (op < ops.RETURN or ops.IS_NAN <= op <= ops.F2S or op == ops.DDX or op == ops.DDY) or (
        TRAITS[op] & ops.SAMPLES != 0
    )
