"""IEEE arithmetic in integers, for either width: exact in every rounding mode, with denormals, infinity and NaN."""

from __future__ import annotations

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.passes.floats.terms import DOUBLE, SIGN, SINGLE, Format, Wide, Word, call_wide

_EXPONENT_OF_ZERO: Final = -0x4000  # So low that zero is the smaller term of any sum.


@final
class Unpacked:
    """`significand` * 2^`exponent`, with the point after the significand's top bit, which only zero lacks.

    Its lowest bit may stand for ones that were shifted out.
    """

    def __init__(self, sign: Word, exponent: Word, significand: Wide) -> None:
        self.sign = sign  # In the top bit, and nothing else.
        self.exponent: Final = exponent
        self.significand: Final = significand

    def is_zero(self) -> Word:
        return self.significand.top.equals(0)

    def resized(self, words: i64) -> Unpacked:
        return Unpacked(self.sign, self.exponent, self.significand.resized(words))


def magnitude(x: Wide) -> Wide:
    return x.with_top(x.top & SIGN - 1)


def is_zero(x: Wide) -> Word:
    if len(x.words) == 1:
        # LLVM makes a float comparison of the plain test, and on lavapipe a denormal then passes for zero.
        return Word(x.top.b, x.top.b.bitrev(x.top.v)).below(2)
    return magnitude(x).merged().equals(0)


def is_infinite(x: Wide) -> Word:
    return magnitude(x).sticky_top().equals(x.format().exponent_mask)


def is_nan(x: Wide) -> Word:
    return magnitude(x).sticky_top().above(x.format().exponent_mask)


def _with_specials(result: Wide, infinite: Word, sign: Word, invalid: Word) -> Wide:
    result = result.unless(infinite, result.filled(sign | result.format().exponent_mask))
    return result.unless(invalid, result.filled(SIGN - 1, -1))


def _normalized(sign: Word, exponent: Word, significand: Wide) -> Unpacked:
    shifted, count = significand.normalized()
    return Unpacked(sign, shifted.top.equals(0).pick(_EXPONENT_OF_ZERO, exponent - count), shifted)


def unpack(x: Wide) -> Unpacked:
    """Infinity and NaN come out as large numbers."""
    form = x.format()
    field = (x.top & form.exponent_mask) >> form.exponent_shift
    fraction = x << form.exponent_bits
    significand = fraction.with_top(fraction.top & SIGN - 1 | field.at_most(1) << 31)
    return _normalized(x.top & SIGN, field.at_least(1) - form.bias, significand)


def rounds_away(sign: Word, rounding: Word) -> Word:
    """Whether a directed rounding makes a magnitude larger."""
    return sign.less(0).pick(rounding.equals(ops.DOWNWARD), rounding.equals(ops.UPWARD))


def _is_nearest(rounding: Word) -> bool:
    return rounding.v == ops.ZERO


def pack(x: Unpacked, form: Format, rounding: Word) -> Wide:
    field = x.exponent + form.bias
    significand = x.significand.resized(form.words).shifted_down((-field + 1).at_least(0))
    kept = significand >> form.exponent_bits
    rest = significand.words[0] & (1 << form.exponent_bits) - 1
    largest = kept.filled(form.exponent_mask)
    if _is_nearest(rounding):
        up = (rest + (kept.words[0] & 1)).above(1 << (form.exponent_bits - 1))
    else:
        away = rounds_away(x.sign, rounding)
        up = rest.differs(0) & away
        largest = largest.unless(~away, kept.filled(form.exponent_mask - 1, -1))
    # The significand's top bit adds one to the exponent, and so does a carry out of the fraction.
    bits = kept.with_top(kept.top + ((field - 1).at_least(0) << form.exponent_shift)) + kept.small(up.count())
    bits = bits.unless(field.greater(2 * form.bias), largest)
    return bits.with_top(bits.top | x.sign)


def _sum(x: Unpacked, y: Unpacked, rounding: Word) -> Unpacked:
    """Both significands must end in two zeros or more."""
    swap = x.exponent.equals(y.exponent).pick(x.significand.below(y.significand), x.exponent.less(y.exponent))
    exponent = x.exponent.at_least(y.exponent)
    gap = swap.pick(y.exponent - x.exponent, x.exponent - y.exponent)
    large = x.significand.unless(swap, y.significand) >> 1
    small = y.significand.unless(swap, x.significand).shifted_down(gap + 1)
    total = _normalized(
        swap.pick(y.sign, x.sign), exponent + 1, (large + small).unless(x.sign.differs(y.sign), large - small)
    )
    total.sign = total.is_zero().pick(rounding.equals(ops.DOWNWARD).pick(x.sign | y.sign, x.sign & y.sign), total.sign)
    return total


def _product(x: Wide, y: Wide) -> Unpacked:
    first, second = unpack(x), unpack(y)
    whole = first.significand * second.significand
    short = whole.top.greater(-1)
    exponent = first.exponent + second.exponent + (~short).count()
    return Unpacked(first.sign ^ second.sign, exponent, whole.unless(short, whole << 1))


def _invalid_product(x: Wide, y: Wide) -> Word:
    return is_nan(x) | is_nan(y) | (is_infinite(x) & is_zero(y)) | (is_zero(x) & is_infinite(y))


def _add(operands: list[Wide], rounding: Word) -> Wide:
    x, y = operands
    result = pack(_sum(unpack(x), unpack(y), rounding), x.format(), rounding)
    invalid = is_nan(x) | is_nan(y) | (is_infinite(x) & is_infinite(y) & (x.top ^ y.top).less(0))
    return _with_specials(result, is_infinite(x) | is_infinite(y), is_infinite(x).pick(x.top, y.top) & SIGN, invalid)


def _multiply(operands: list[Wide], rounding: Word) -> Wide:
    x, y = operands
    product = _product(x, y)
    result = pack(product, x.format(), rounding)
    return _with_specials(result, is_infinite(x) | is_infinite(y), product.sign, _invalid_product(x, y))


def _fma(operands: list[Wide], rounding: Word) -> Wide:
    x, y, z = operands
    product, addend = _product(x, y), unpack(z).resized(2 * len(z.words))
    result = pack(_sum(product, addend, rounding), x.format(), rounding)
    infinite = is_infinite(x) | is_infinite(y)
    invalid = _invalid_product(x, y) | is_nan(z) | (infinite & is_infinite(z) & product.sign.differs(addend.sign))
    return _with_specials(result, infinite | is_infinite(z), infinite.pick(product.sign, addend.sign), invalid)


@final
class _LongDivision:
    """A loop that finds a result a bit at a time. The caller's code between the two calls is its body."""

    def __init__(self, remainder: Wide) -> None:
        b = self.b = remainder.top.b
        self.counter = b.temporary(ops.ZERO)
        self.variables: Final = [b.temporary(word.v) for word in remainder.words + remainder.filled(0).words]
        b.begin_loop()
        self.step = Word(b, b.get(self.counter))
        self.remainder, self.found = self._halves([b.get(variable) for variable in self.variables])

    def _halves(self, values: list[i64]) -> tuple[Wide, Wide]:
        words = [Word(self.b, v) for v in values]
        return Wide(words[: len(words) // 2]), Wide(words[len(words) // 2 :])

    def finish(self, remainder: Wide, trial: Wide, steps: i64) -> Wide:
        """The next bit says whether `trial` can be taken from `remainder`. Gives `steps` bits, then a sticky one."""
        b = self.b
        fits = ~remainder.below(trial)
        found = self.found << 1
        words = remainder.unless(fits, remainder - trial).words + found.with_bottom(found.words[0] | fits.count()).words
        for at in range(len(words)):
            b.set(self.variables[at], words[at].v)
        b.set(self.counter, (self.step + 1).v)
        b.break_if(self.step.equals(steps - 1).v)
        b.end_loop()
        b.take(self.counter)
        remainder, found = self._halves([b.take(variable) for variable in self.variables])
        found = found << 1
        return found.with_bottom(found.words[0] | remainder.merged().at_most(1))


def _divide(operands: list[Wide], rounding: Word) -> Wide:
    x, y = operands
    top, bottom = unpack(x), unpack(y)
    steps = x.format().fraction_bits + 4
    loop = _LongDivision(top.significand >> 3)
    quotient = loop.finish(loop.remainder << 1, bottom.significand >> 2, steps)
    exponent = is_infinite(y).pick(2 * _EXPONENT_OF_ZERO, top.exponent - bottom.exponent + (x.size - 1 - steps))
    sign = top.sign ^ bottom.sign
    result = pack(_normalized(sign, exponent, quotient.unless(is_infinite(y), x.filled(0))), x.format(), rounding)
    invalid = is_nan(x) | is_nan(y) | (is_infinite(x) & is_infinite(y)) | (is_zero(x) & is_zero(y))
    return _with_specials(result, is_infinite(x) | is_zero(y), sign, invalid)


def _square_root(operands: list[Wide], rounding: Word) -> Wide:
    x = operands[0]
    b, number = x.top.b, unpack(x)
    steps = x.format().fraction_bits + 3
    # Its top two bits are the part before the point, under an even exponent.
    radicand = number.significand.unless((number.exponent & 1).equals(0), number.significand >> 1)
    variables = [b.temporary(word.v) for word in radicand.words]
    loop = _LongDivision(x.filled(0))
    radicand = Wide([Word(b, b.get(variable)) for variable in variables])
    rest = radicand << 2
    for at in range(len(variables)):
        b.set(variables[at], rest.words[at].v)
    remainder, trial = loop.remainder << 2, loop.found << 2
    remainder = remainder.with_bottom(remainder.words[0] | radicand.top >> 30)
    root = loop.finish(remainder, trial.with_bottom(trial.words[0] | 1), steps)
    for variable in variables:
        b.take(variable)
    exponent = Word(b, b.sar(number.exponent.v, ops.ONE)) + (x.size - 1 - steps)
    result = pack(_normalized(number.sign, exponent, root), x.format(), rounding)
    return _with_specials(result, is_infinite(x), number.sign, is_nan(x) | (x.top.less(0) & ~is_zero(x)))


def _convert(operands: list[Wide], rounding: Word) -> Wide:
    x = operands[0]
    result = pack(unpack(x), SINGLE if x.format() is DOUBLE else DOUBLE, rounding)
    return _with_specials(result, is_infinite(x), x.top & SIGN, is_nan(x))


def _integral(operands: list[Wide], rounding: Word) -> Wide:
    x = operands[0]
    form, number = x.format(), unpack(x)
    quarters = number.significand.shifted_down(-number.exponent + (x.size - 3))
    whole, rest = quarters >> 2, quarters.words[0] & 3
    if _is_nearest(rounding):
        up = (rest + (whole.words[0] & 1)).above(2)
    else:
        up = rest.differs(0) & rounds_away(number.sign, rounding)
    rounded = _normalized(number.sign, rest.number(x.size - 1), whole + whole.small(up.count()))
    return x.unless(number.exponent.less(form.fraction_bits), pack(rounded, form, rest.number(ops.TOWARD_ZERO)))


def arithmetic(op: i64, operands: list[Wide], rounding: i64 = ops.NEAREST) -> Wide:
    """FADD, FSUB, FMUL, FFMA, FDIV or SQRT."""
    if op == ops.FSUB:
        op, operands = ops.FADD, [operands[0], operands[1].with_top(operands[1].top ^ SIGN)]
    if op == ops.FADD:
        return call_wide("soft_add", _add, operands, rounding)
    if op == ops.FMUL:
        return call_wide("soft_multiply", _multiply, operands, rounding)
    if op == ops.FFMA:
        return call_wide("soft_fma", _fma, operands, rounding)
    if op == ops.FDIV:
        return call_wide("soft_divide", _divide, operands, rounding)
    return call_wide("soft_sqrt", _square_root, operands, rounding)


def convert(x: Wide, rounding: i64 = ops.NEAREST) -> Wide:
    """To the other width."""
    return call_wide("soft_convert", _convert, [x], rounding)


def integral(x: Wide, rounding: i64) -> Wide:
    return call_wide("soft_integral", _integral, [x], rounding)


def from_integer(x: Word, signed: bool, form: Format, rounding: i64) -> Wide:
    size = Word(x.b, x.b.iabs(x.v)) if signed else x
    return pack(_normalized(x & (SIGN if signed else 0), x.number(31), Wide([size])), form, x.number(rounding))


def to_integer(x: Wide) -> Word:
    """A double truncated, where that fits a signed or an unsigned word."""
    exponent = (x.top >> DOUBLE.exponent_shift & 2 * DOUBLE.bias + 1) - DOUBLE.bias
    size = exponent.below(32).pick(((x << DOUBLE.exponent_bits).top | SIGN) >> (~exponent & 31), 0)
    return x.top.less(0).pick(-size, size)


def ordered_below(x: Wide, y: Wide) -> Word:
    """Whether `x < y`, of numbers that are not NaN, with -0 below +0."""
    return (x.top ^ y.top).less(0).pick(x.top.less(0), x.top.less(0).pick(y.below(x), x.below(y)))


def compare(op: i64, x: Wide, y: Wide) -> Word:
    """FEQ to FLEU."""
    unordered = is_nan(x) | is_nan(y)
    same = x.equals(y) | (is_zero(x) & is_zero(y))
    relation = op - (ops.FEQU - ops.FEQ) if op >= ops.FEQU else op
    if relation == ops.FEQ or relation == ops.FNE:
        holds = same if relation == ops.FEQ else ~same
    else:
        holds = ordered_below(x, y) & ~same if relation == ops.FLT else ordered_below(x, y) | same
    return holds | unordered if op >= ops.FEQU else holds & ~unordered


def extreme(op: i64, x: Wide, y: Wide) -> Wide:
    """FMIN or FMAX."""
    second_wins = ordered_below(y, x) if op == ops.FMIN else ordered_below(x, y)
    return x.unless(is_nan(x) | (second_wins & ~is_nan(y)), y)


def saturate(x: Wide) -> Wide:
    one = x.filled(x.format().power(0))
    return x.unless(~x.below(one), one).unless(x.top.less(0) | is_nan(x), x.filled(0))
