"""Roundings that a host lacks, found from the error of one that it has."""

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.passes.floats import denormals, soft
from shaderlift.passes.floats.terms import SIGN, Detour, Real, Word, call_real


def sum_error(x: Real, y: Real) -> Real:
    """What `x + y` loses (Knuth's TwoSum)."""
    total = x + y
    from_y = total - x
    return (x - (total - from_y)) + (y - from_y)


def _is_inexact(error: Real) -> Word:
    return error.compare(ops.FNE, error.constant(0))


def _truncated(nearest: Real, error: Real) -> Real:
    bits = nearest.bits()
    return (bits - bits.small((_is_inexact(error) & (nearest.top() ^ error.top()).less(0)).count())).real()


def odd_sum(x: Real, y: Real) -> Real:
    """The sum truncated, with the last bit set if that lost anything. It rounds to two bits fewer as the exact one."""
    error = sum_error(x, y)
    bits = _truncated(x + y, error).bits()
    return bits.with_bottom(bits.words[0] | _is_inexact(error).count()).real()


def _in_middle(x: Real) -> Word:
    """Whether it is so far from both ends of the range that errors of sums and products are normal numbers."""
    form = x.format
    return ~x.size_below(form.lowest + 2 * form.fraction_bits + 4) & x.size_below(form.bias - 4)


def _is_middling_product(x: Real, y: Real) -> Word:
    """A host may flush a factor in `fma` and not in a product, so neither may be denormal."""
    return _in_middle(x * y) & ~x.size_below(x.format.lowest) & ~y.size_below(x.format.lowest)


def _directed(op: i64, operands: list[Real], nearest: Real, error: Real, trusted: Word, rounding: i64) -> Real:
    bits = _truncated(nearest, error).bits()
    bits = bits + bits.small((_is_inexact(error) & soft.rounds_away(nearest.top(), bits.top.number(rounding))).count())
    detour = Detour(~trusted, bits.real())
    return detour.gives(soft.arithmetic(op, [operand.bits() for operand in operands], rounding).real())


def _add(operands: list[Real], rounding: i64) -> Real:
    x, y = operands
    trusted = _in_middle(x) & _in_middle(y) & _in_middle(x + y)
    return _directed(ops.FADD, operands, x + y, sum_error(x, y), trusted, rounding)


def _multiply(operands: list[Real], rounding: i64) -> Real:
    x, y = operands
    product = x * y
    return _directed(ops.FMUL, operands, product, x.fma(y, -product), _is_middling_product(x, y), rounding)


def _fma(operands: list[Real], rounding: i64) -> Real:
    """The error is from Boldo and Muller, "Exact and approximated error of the FMA" (2011)."""
    x, y, z = operands
    product, result = x * y, x.fma(y, z)
    lost = x.fma(y, -product)
    small = z + lost
    error = (((product + small) - result) + sum_error(product, small)) + sum_error(z, lost)
    trusted = _is_middling_product(x, y) & _in_middle(z) & _in_middle(result)
    return _directed(ops.FFMA, operands, result, error, trusted, rounding)


def directed(op: i64, operands: list[Real], rounding: i64) -> Real:
    """FADD, FSUB, FMUL or FFMA, on a host whose `fma` is fused. Denormals are kept on any."""
    if op == ops.FSUB:
        op, operands = ops.FADD, [operands[0], operands[1].with_top(operands[1].top() ^ SIGN)]
    if op == ops.FADD:
        return call_real("add", _add, operands, rounding)
    if op == ops.FMUL:
        return call_real("multiply", _multiply, operands, rounding)
    return call_real("fma", _fma, operands, rounding)


def from_integer(x: Word, signed: bool, rounding: i64) -> Real:
    """An integer as a single, by a directed rounding."""
    b = x.b
    size, sign = (Word(b, b.iabs(x.v)), x & SIGN) if signed else (x, x.number(0))
    lost = size & x.number(0xFF) >> ((size | 1 << 23).top_bit() ^ 31)
    truncated = Word(b, b.to_float((size ^ lost).v, False))
    return Real(b, (truncated + (lost.differs(0) & soft.rounds_away(sign, x.number(rounding))).count() | sign).v)


def _fma_in_doubles(operands: list[Real], mode: i64) -> Real:
    b = operands[0].b
    wide = [denormals.widen(x) if mode & ops.KEEP else Real(b, b.widen(x.v)) for x in operands]
    total = wide[0] * wide[1]
    if len(wide) == 3:
        total = odd_sum(total, wide[2])
    return denormals.narrow(total) if mode & ops.KEEP else Real(b, b.narrow(total.v))


def in_doubles(operands: list[Real], keep: bool) -> Real:
    """FMUL or FFMA of singles, rounded once to nearest without the host's `fma`."""
    name = "fma_in_doubles" if len(operands) == 3 else "multiply_in_doubles"
    return call_real(name, _fma_in_doubles, operands, ops.KEEP if keep else i64(0))
