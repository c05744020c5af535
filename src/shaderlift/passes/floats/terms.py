"""IR values with operators, so that the emulation routines read as the arithmetic that they are."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.stock import stock_routine

SIGN: Final = 0x80000000


@final
class Format:
    """An IEEE format. Its masks are for the word that holds the sign."""

    def __init__(self, words: i64, exponent_bits: i64) -> None:
        self.words = words
        self.exponent_bits = exponent_bits
        self.fraction_bits: i64 = 32 * words - 1 - exponent_bits
        self.bias: i64 = (1 << (exponent_bits - 1)) - 1
        self.lowest: i64 = 1 - self.bias  # The exponent of the smallest normal number.
        self.exponent_shift: i64 = 31 - exponent_bits
        self.smallest_normal: i64 = 1 << self.exponent_shift
        self.exponent_mask: i64 = SIGN - self.smallest_normal

    def power(self, exponent: i64) -> i64:
        """The top word of 2 to that power."""
        return (exponent + self.bias) << self.exponent_shift


SINGLE: Final = Format(1, 8)
DOUBLE: Final = Format(2, 11)


@final
class Word:
    """A 32-bit integer or a boolean. `>>` fills with zeros."""

    def __init__(self, b: Builder, v: Value) -> None:
        self.b: Final = b
        self.v = v

    def of(self, other: Word | int) -> Value:
        return other.v if isinstance(other, Word) else self.b.const(other)

    def _is_boolean(self) -> bool:
        return self.b.fn.type(self.v) == ops.BOOL

    def __add__(self, other: Word | int) -> Word:
        return Word(self.b, self.b.iadd(self.v, self.of(other)))

    def __sub__(self, other: Word | int) -> Word:
        return Word(self.b, self.b.isub(self.v, self.of(other)))

    def __neg__(self) -> Word:
        return Word(self.b, self.b.ineg(self.v))

    def __and__(self, other: Word | int) -> Word:
        b = self.b
        return Word(b, b.and_(self.v, self.of(other)) if self._is_boolean() else b.iand(self.v, self.of(other)))

    def __or__(self, other: Word | int) -> Word:
        b = self.b
        return Word(b, b.or_(self.v, self.of(other)) if self._is_boolean() else b.ior(self.v, self.of(other)))

    def __xor__(self, other: Word | int) -> Word:
        b = self.b
        return Word(b, b.xor(self.v, self.of(other)) if self._is_boolean() else b.ixor(self.v, self.of(other)))

    def __invert__(self) -> Word:
        return Word(self.b, self.b.not_(self.v) if self._is_boolean() else self.b.inot(self.v))

    def __lshift__(self, count: Word | int) -> Word:
        return Word(self.b, self.b.shl(self.v, self.of(count)))

    def __rshift__(self, count: Word | int) -> Word:
        return Word(self.b, self.b.shr(self.v, self.of(count)))

    def equals(self, other: Word | int) -> Word:
        return Word(self.b, self.b.ieq(self.v, self.of(other)))

    def differs(self, other: Word | int) -> Word:
        return Word(self.b, self.b.ine(self.v, self.of(other)))

    def below(self, other: Word | int) -> Word:
        return Word(self.b, self.b.ult(self.v, self.of(other)))

    def above(self, other: Word | int) -> Word:
        return Word(self.b, self.b.ult(self.of(other), self.v))

    def less(self, other: Word | int) -> Word:
        """As signed numbers, like `greater` and `at_least`."""
        return Word(self.b, self.b.slt(self.v, self.of(other)))

    def greater(self, other: Word | int) -> Word:
        return Word(self.b, self.b.slt(self.of(other), self.v))

    def at_least(self, other: Word | int) -> Word:
        return Word(self.b, self.b.smax(self.v, self.of(other)))

    def at_most(self, other: Word | int) -> Word:
        """As unsigned numbers."""
        return Word(self.b, self.b.umin(self.v, self.of(other)))

    def top_bit(self) -> Word:
        """The place of the highest one, or -1."""
        return Word(self.b, self.b.find_umsb(self.v))

    def pick(self, if_true: Word | int, if_false: Word | int) -> Word:
        return Word(self.b, self.b.select(self.v, self.of(if_true), self.of(if_false)))

    def count(self) -> Word:
        """A boolean as 1 or 0."""
        return self.pick(1, 0)

    def number(self, value: int) -> Word:
        return Word(self.b, self.b.const(value))


@final
class Wide:
    """An unsigned integer of several words, the lowest first; also the bits of a float."""

    def __init__(self, words: list[Word]) -> None:
        self.words = words
        self.top: Final = words[-1]
        self.size: i64 = 32 * len(words)

    def format(self) -> Format:
        return SINGLE if self.size == 32 else DOUBLE

    def with_top(self, top: Word) -> Wide:
        return Wide(self.words[:-1] + [top])

    def with_bottom(self, bottom: Word) -> Wide:
        return Wide([bottom] + self.words[1:])

    def filled(self, top: Word | int, rest: int = 0) -> Wide:
        """A number of the same size."""
        return Wide([self.top.number(rest)] * (len(self.words) - 1) + [Word(self.top.b, self.top.of(top))])

    def small(self, bottom: Word) -> Wide:
        return self.filled(0).with_bottom(bottom)

    def merged(self) -> Word:
        """The OR of the words."""
        merged = self.top
        for word in self.words[:-1]:
            merged = merged | word
        return merged

    def sticky_top(self) -> Word:
        """The top word, with its lowest bit also standing for all the other words."""
        return self.resized(1).top

    def resized(self, count: i64) -> Wide:
        """The same top bits in more or fewer words. Ones that are cut off leave the lowest bit set."""
        cut: i64 = len(self.words) - count
        if cut <= 0:
            return Wide([self.top.number(0)] * -cut + self.words)
        return Wide([self.words[cut] | Wide(self.words[:cut]).merged().at_most(1)] + self.words[cut + 1 :])

    def unless(self, condition: Word, other: Wide) -> Wide:
        return Wide([condition.pick(other.words[at], self.words[at]) for at in range(len(self.words))])

    def __add__(self, other: Wide) -> Wide:
        words = []
        carry = Word(self.top.b, ops.FALSE)
        for at in range(len(self.words)):
            partial = self.words[at] + other.words[at]
            words.append(partial + carry.count())
            carry = partial.below(self.words[at]) | (carry & words[-1].equals(0))
        return Wide(words)

    def __sub__(self, other: Wide) -> Wide:
        words = []
        borrow = Word(self.top.b, ops.FALSE)
        for at in range(len(self.words)):
            partial = self.words[at] - other.words[at]
            words.append(partial - borrow.count())
            borrow = self.words[at].below(other.words[at]) | (borrow & partial.equals(0))
        return Wide(words)

    def __mul__(self, other: Wide) -> Wide:
        b, zero = self.top.b, self.top.number(0)
        count = len(self.words)
        total = Wide([zero] * (2 * count))
        for i in range(count):
            for j in range(count):
                x, y = self.words[i].v, other.words[j].v
                part = [Word(b, b.imul(x, y)), Word(b, b.umulhi(x, y))] + [zero] * (2 * count - 2 - i - j)
                total = Wide(total.words[: i + j] + (Wide(total.words[i + j :]) + Wide(part)).words)
        return total

    def below(self, other: Wide) -> Word:
        below = self.words[0].below(other.words[0])
        for at in range(1, len(self.words)):
            below = self.words[at].equals(other.words[at]).pick(below, self.words[at].below(other.words[at]))
        return below

    def equals(self, other: Wide) -> Word:
        same = self.top.equals(other.top)
        for at in range(len(self.words) - 1):
            same = same & self.words[at].equals(other.words[at])
        return same

    def __lshift__(self, count: i64) -> Wide:
        """By 1 to 31 bits, like `>>`."""
        words = [self.words[0] << count]
        return Wide(words + [self.words[at] << count | self.words[at - 1] >> (32 - count) for at in self._upper()])

    def __rshift__(self, count: i64) -> Wide:
        words = [self.words[at - 1] >> count | self.words[at] << (32 - count) for at in self._upper()]
        return Wide(words + [self.top >> count])

    def _upper(self) -> list[int]:
        return list(range(1, len(self.words)))

    def normalized(self) -> tuple[Wide, Word]:
        """Shifted left until the top bit is set, and by how much. Zero stays zero."""
        result, moved = self, self.top.number(0)
        step: i64 = len(self.words) // 2
        while step:
            empty = Wide(result.words[-step:]).merged().equals(0)
            result = result.unless(empty, Wide(result.words[:-step]).resized(len(self.words)))
            moved = moved | empty.pick(32 * step, 0)
            step //= 2
        rest = result.top.top_bit() & 31
        count = rest ^ 31
        words = [result.words[at] << count | result.words[at - 1] >> 1 >> rest for at in self._upper()]
        return Wide([result.words[0] << count] + words), moved | count

    def shifted_down(self, count: Word) -> Wide:
        """By any number of bits. Ones that fall off leave the lowest bit set."""
        count = count.at_most(self.size - 1)
        result, lost = self, count.number(0)
        step: i64 = len(self.words) // 2
        while step:
            moves = (count & 32 * step).differs(0)
            lost = lost | moves.pick(Wide(result.words[:step]).merged(), 0)
            result = result.unless(moves, Wide(result.words[step:] + [count.number(0)] * step))
            step //= 2
        count = count & 31
        rest = count ^ 31
        lost = lost | result.words[0] << 1 << rest
        words = [result.words[at - 1] >> count | result.words[at] << 1 << rest for at in self._upper()]
        words.append(result.top >> count)
        return Wide([words[0] | lost.at_most(1)] + words[1:])

    def real(self) -> Real:
        b = self.top.b
        return Real(b, self.top.v if self.size == 32 else b.pack_f64(self.words[0].v, self.top.v))


@final
class Real:
    """A float of either width. Its arithmetic is the host's, each op rounded to nearest on its own."""

    def __init__(self, b: Builder, v: Value) -> None:
        self.b: Final = b
        self.v = v
        self.format = DOUBLE if b.fn.type(v) == ops.F64 else SINGLE

    def bits(self) -> Wide:
        b = self.b
        if self.format is SINGLE:
            return Wide([Word(b, self.v)])
        return Wide([Word(b, b.f64_word(self.v, 0)), Word(b, b.f64_word(self.v, 1))])

    def top(self) -> Word:
        return self.bits().top

    def with_top(self, top: Word) -> Real:
        return self.bits().with_top(top).real()

    def constant(self, top: Word | int) -> Real:
        """The number of this width whose other bits are zeros."""
        return self.bits().filled(top).real()

    def power(self, exponent: i64) -> Real:
        return self.constant(self.format.power(exponent))

    def magnitude(self) -> Real:
        """By its bits, since a host may flush in `abs`."""
        return self.with_top(self.top() & SIGN - 1)

    def signed_like(self, sign: Word) -> Real:
        """A magnitude with the top bit of `sign`."""
        return self.with_top(self.top() | sign & SIGN)

    def __add__(self, other: Real) -> Real:
        return Real(self.b, self.b.fadd(self.v, other.v))

    def __sub__(self, other: Real) -> Real:
        return Real(self.b, self.b.fsub(self.v, other.v))

    def __mul__(self, other: Real) -> Real:
        return Real(self.b, self.b.fmul(self.v, other.v))

    def __neg__(self) -> Real:
        return Real(self.b, self.b.fneg(self.v))

    def __abs__(self) -> Real:
        return Real(self.b, self.b.fabs(self.v))

    def fma(self, factor: Real, addend: Real) -> Real:
        return Real(self.b, self.b.ffma(self.v, factor.v, addend.v))

    def apply(self, op: i64) -> Real:
        return Real(self.b, self.b.unary(op, self.v))

    def compare(self, op: i64, other: Real) -> Word:
        return Word(self.b, self.b.fcompare(op, self.v, other.v))

    def size_below(self, exponent: i64) -> Word:
        """Whether its magnitude is less than 2 to that power. Not so for NaN."""
        return (self.top() & SIGN - 1).below(self.format.power(exponent))

    def unless(self, condition: Word, other: Real) -> Real:
        return Real(self.b, self.b.select(condition.v, other.v, self.v))


@final
class Detour:
    """A branch that replaces a result. What is emitted before `gives` runs only where the condition holds."""

    def __init__(self, condition: Word, usual: Real) -> None:
        self.b: Final = usual.b
        self.variable = self.b.temporary(usual.v)
        self.b.begin_if(condition.v)

    def gives(self, result: Real) -> Real:
        self.b.set(self.variable, result.v)
        self.b.end_if()
        return Real(self.b, self.b.take(self.variable))


RealBody = Callable[[list[Real], i64], Real]
WideBody = Callable[[list[Wide], Word], Wide]
_ROUNDING_NAMES: Final = ("", "_toward_zero", "_upward", "_downward")


def _routine_name(name: str, width: i64, mode: i64) -> str:
    suffix = "_flush" if mode & ops.FLUSH else "_keep" if mode & ops.KEEP else ""
    return name + ("_f32" if width == 32 else "_f64") + _ROUNDING_NAMES[mode & ops.ROUNDING] + suffix


def call_real(name: str, body: RealBody, operands: list[Real], mode: i64 = 0, outlined: bool = False) -> Real:
    """Calls `body(operands, mode)` as a routine, which a shader gets once."""
    b = operands[0].b
    name = _routine_name(name, 32 * operands[0].format.words, mode)
    kind = ops.F32 if operands[0].format is SINGLE else ops.F64

    def build(inner: Builder) -> list[Value]:
        return [body([Real(inner, inner.parameter(kind)) for _ in operands], mode).v]

    routine = stock_routine(b.shader, name, build, outlined)
    return Real(b, b.call(routine, [operand.v for operand in operands])[0])


def call_wide(name: str, body: WideBody, operands: list[Wide], rounding: i64) -> Wide:
    """The same for a routine on bits, which a host without doubles can take.

    These are long, so the directed roundings share one, whose last parameter says which.
    """
    b = operands[0].top.b
    name = _routine_name(name, operands[0].size, 0) + ("_directed" if rounding else "")

    def build(inner: Builder) -> list[Value]:
        parameters = [Wide([Word(inner, inner.parameter(ops.U32)) for _ in operand.words]) for operand in operands]
        result = body(parameters, Word(inner, inner.parameter(ops.U32) if rounding else ops.ZERO))
        return [word.v for word in result.words]

    routine = stock_routine(b.shader, name, build, True)
    arguments = [word.v for operand in operands for word in operand.words]
    return Wide([Word(b, v) for v in b.call(routine, arguments + [b.const(rounding)] if rounding else arguments)])
