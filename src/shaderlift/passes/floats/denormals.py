"""Denormals kept on a host that may flush them.

Each routine does the host's op, and under a cheap guard does it again on operands scaled into the normal range.
Some drivers inline every call, so the slow paths are written to be short.
"""

from typing import Final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.passes.floats import soft
from shaderlift.passes.floats.terms import DOUBLE, SIGN, SINGLE, Detour, Real, Word, call_real

_SCALE: Final = 64  # Small numbers are worked on times 2 to this power.
_SPLIT_SCALE: Final = 32


def flushed(x: Real) -> Real:
    if x.format is SINGLE:  # The same without the terms, as some shaders have this at every other op.
        b = x.b
        return Real(b, b.select(b.ieq(b.masked(x.v, SINGLE.exponent_mask), ops.ZERO), b.masked(x.v, SIGN), x.v))
    return x.unless(_is_tiny(x), x.constant(x.top() & SIGN))


def _is_tiny(x: Real) -> Word:
    """Zero or denormal."""
    return (x.top() & x.format.exponent_mask).equals(0)


def _rank(x: Real) -> Word:
    """A word that is below `_denormal_ranks` for a denormal alone."""
    return (x.bits().sticky_top() << 1) - 1


def _denormal_ranks(x: Real) -> int:
    return 2 * x.format.smallest_normal - 1


def is_denormal(x: Real) -> Word:
    return _rank(x).below(_denormal_ranks(x))


def visible(x: Real) -> Real:
    """A denormal as a small normal number, for ops to which only its sign matters."""
    return x.with_top(x.top() | is_denormal(x).pick(x.format.smallest_normal, 0))


def _edge(x: Real) -> Real:
    """The smallest normal number, scaled. Up to twice this, floats are as far apart as scaled denormals."""
    return x.power(x.format.lowest + _SCALE)


def _scaled_magnitude(size: Real) -> Real:
    edge = _edge(size)
    tiny = size.top().below(size.format.smallest_normal)
    return (size * size.power(_SCALE)).unless(tiny, size.with_top(size.top() | edge.top()) - edge)


def _scaled(x: Real) -> Real:
    return _scaled_magnitude(x.magnitude()).signed_like(x.top())


def _unscaled(size: Real, plus_edge: Real) -> Real:
    """A magnitude scaled back. Where it becomes denormal, its bits are the fraction of `size` plus the edge."""
    edge = _edge(size).top()
    return (size * size.power(-_SCALE)).unless(size.top().below(edge), plus_edge.with_top(plus_edge.top() - edge))


def _scaled_back(x: Real) -> Real:
    size = x.magnitude()
    return _unscaled(size, size + _edge(x)).signed_like(x.top())


def _add(operands: list[Real], mode: i64) -> Real:
    x, y = operands
    # Beside any larger operand, a denormal is under half a unit in the last place, and no sum is denormal.
    small_exponents: i64 = 32 * x.format.words
    large = x.format.exponent_mask & -(small_exponents << x.format.exponent_shift)
    detour = Detour(((x.top() | y.top()) & large).equals(0), x + y)
    return detour.gives(_scaled_back(_scaled(x) + _scaled(y)))


def _factors(x: Real, y: Real) -> tuple[Real, Real]:
    """Two magnitudes that are not denormal, whose product is the scaled one, or like it too small to matter."""
    first, second = x.magnitude(), y.magnitude()
    swap = second.bits().sticky_top().below(first.bits().sticky_top())
    larger = second.unless(swap, first)
    larger = larger.with_top(larger.top().at_least(x.format.smallest_normal))
    return _scaled_magnitude(first.unless(swap, second)), larger


def _multiply(operands: list[Real], mode: i64) -> Real:
    x, y = operands
    product = x * y
    # A flushed operand gives zero or NaN.
    detour = Detour(product.magnitude().compare(ops.FLTU, x.power(x.format.lowest)), product)
    smaller, larger = _factors(x, y)
    return detour.gives(_unscaled(smaller * larger, smaller.fma(larger, _edge(x))).signed_like(x.top() ^ y.top()))


def _edges(total: Real, addend: Real, scale: i64) -> Word:
    """The size of an offset that moves a sum to between one and two edges from zero, so that it rounds as a denormal.

    Against the addend's sign it is added exactly, unless the addend is so large that the sum needed no rounding.
    """
    edge = total.format.lowest + scale
    return (total.top() ^ addend.top()).less(0).pick(total.format.power(edge), total.format.power(edge + 1))


def _fma(operands: list[Real], mode: i64) -> Real:
    x, y, z = operands
    form, result = x.format, x.fma(y, z)
    detour = Detour(_rank(x).at_most(_rank(y)).at_most(_rank(z)).below(_denormal_ranks(x)) | _is_tiny(result), result)
    smaller, larger = _factors(x, y)
    larger, addend = larger.signed_like(x.top() ^ y.top()), _scaled(z)
    total = smaller.fma(larger, addend)
    may_round = addend.size_below(form.lowest + _SCALE + form.fraction_bits + 1)
    offset = x.constant(may_round.pick(_edges(total, z, _SCALE), 0) | z.top() & SIGN)
    rounded = (smaller.fma(larger, addend - offset) + offset).magnitude()
    exact = _unscaled(total.magnitude(), rounded + _edge(x)).signed_like(total.top())
    # Where scaling overflows, a denormal can only break a tie or multiply an infinity.
    overflowed = (total.top() & form.exponent_mask).equals(form.exponent_mask)
    return detour.gives(exact.unless(overflowed, visible(x).fma(visible(y), visible(z))))


def _split_fma(operands: list[Real], mode: i64) -> Real:
    x, y, z = operands
    swap, scale = abs(x).compare(ops.FLT, abs(y)), x.power(_SPLIT_SCALE)
    smaller, larger = y.unless(swap, x), x.unless(swap, y)

    def below(number: Real, exponent: i64) -> Word:
        return abs(number).compare(ops.FLT, x.power(exponent))

    def normal(number: Real) -> Real:
        return number.unless(below(number, SINGLE.lowest), number * scale)

    total = (smaller * scale).fma(normal(larger), z * scale)
    offset = x.constant(_edges(total, z, _SPLIT_SCALE) | z.top() & SIGN)
    rounded = (smaller * scale).fma(normal(larger), z * scale - offset) + offset
    rounds = below(total, SINGLE.lowest + _SPLIT_SCALE) & below(z, SINGLE.lowest + SINGLE.fraction_bits + 1)
    exact = (total.unless(rounds, rounded) * x.power(-_SPLIT_SCALE)).magnitude().signed_like(total.top())
    # Where scaling overflows, a denormal can only break a tie or multiply an infinity.
    return normal(smaller).fma(normal(larger), normal(z)).unless(below(total, SINGLE.bias + 1), exact)


def split_fma(operands: list[Real]) -> Real:
    """FFMA of singles where all else that it uses keeps denormals. It is short enough to need no branch and no call."""
    return call_real("split_fma", _split_fma, operands, ops.KEEP)


def arithmetic(op: i64, operands: list[Real]) -> Real:
    """FADD, FSUB, FMUL or FFMA, rounded to nearest. The last two need a host whose `fma` is fused."""
    if op == ops.FSUB:
        op, operands = ops.FADD, [operands[0], operands[1].with_top(operands[1].top() ^ SIGN)]
    seldom = operands[0].format is SINGLE  # Singles come here when the guard of a whole stretch has failed.
    if op == ops.FADD:
        return call_real("add", _add, operands, ops.KEEP, seldom)
    if op == ops.FMUL:
        return call_real("multiply", _multiply, operands, ops.KEEP, seldom)
    return call_real("fma", _fma, operands, ops.KEEP, seldom)


def _divide(operands: list[Real], mode: i64) -> Real:
    x, y = operands
    form, quotient = x.format, Real(x.b, x.b.fdiv(x.v, y.v))
    normal = ~_is_tiny(quotient) & quotient.size_below(form.bias + 1)
    detour = Detour(is_denormal(y) | ~(normal | soft.is_zero(x.bits())), quotient)
    return detour.gives(soft.arithmetic(ops.FDIV, [x.bits(), y.bits()]).real())


def divide(x: Real, y: Real) -> Real:
    return call_real("divide", _divide, [x, y], ops.KEEP)


def function(op: i64, x: Real) -> Real:
    """An op of one operand, from FSAT to COS, other than FRACT."""
    form = x.format
    if op == ops.FLOOR or op == ops.CEIL:
        return visible(x).apply(op)
    if op == ops.FSAT:
        return x.apply(op).unless(x.top().below(form.smallest_normal), x)
    if op == ops.SIN:
        return x.apply(op).unless(_is_tiny(x), x)
    if op == ops.EXP2:
        low = x.compare(ops.FLT, Real(x.b, x.b.number(float(form.lowest))))
        result = x.unless(low, x + Real(x.b, x.b.number(float(_SCALE)))).apply(op)
        return result.unless(low, _scaled_back(result))
    if op == ops.SQRT or op == ops.RSQRT or op == ops.LOG2:
        tiny = _is_tiny(x)
        result = x.unless(tiny, _scaled(x)).apply(op)
        if op == ops.LOG2:
            return result.unless(tiny, result - Real(x.b, x.b.number(float(_SCALE))))
        return result.unless(tiny, result * x.power((_SCALE if op == ops.RSQRT else -_SCALE) // 2))
    return x.apply(op)


def compare(op: i64, x: Real, y: Real) -> Word:
    if x.b.fn.is_const(x.v) or y.b.fn.is_const(y.v):
        # Or a driver would turn `x < c ? x : c` into a minimum, which flushes.
        return soft.compare(op, x.bits(), y.bits())
    # A flushed operand compares rightly with any normal one. Two tiny ones keep their order under one exponent.
    both = ((x.top() | y.top()) & x.format.exponent_mask).equals(0)
    return x.unless(both, visible(x)).compare(op, y.unless(both, visible(y)))


def widen(x: Real) -> Real:
    b, fraction = x.b, x.top() & SINGLE.smallest_normal - 1
    units = Real(b, b.to_float(fraction.v, False, 0, ops.F64))
    tiny = (units * units.power(SINGLE.lowest - SINGLE.fraction_bits)).signed_like(x.top())
    return Real(b, b.widen(x.v)).unless(_is_tiny(x), tiny)


def narrow(x: Real) -> Real:
    """Rounded to nearest."""
    b = x.b
    # From here to twice as much, doubles are as far apart as denormal singles, which the low word then counts.
    units = (x.magnitude() + x.power(SINGLE.lowest - SINGLE.fraction_bits + DOUBLE.fraction_bits)).bits().words[0]
    return Real(b, b.narrow(x.v)).unless(x.size_below(SINGLE.lowest), Real(b, (units | x.top() & SIGN).v))
