"""IEEE 754 arithmetic on bit patterns, exact in every rounding mode: what the float ops mean."""

import math
import struct
from collections.abc import Callable

from shaderlift.ir.ops import DOWNWARD, FLUSH, NEAREST, ROUNDING, TOWARD_ZERO, UPWARD

# Bits of fraction, the exponent's bias, and struct's codes for the float and its bits.
_FORMATS = {16: (10, 15, "<e", "<H"), 32: (23, 127, "<f", "<I"), 64: (52, 1023, "<d", "<Q")}


class Mode:
    """A float width, with an op's rounding and flushing."""

    def __init__(self, width: int, detail: int) -> None:
        self.width = width
        self.detail = detail
        self.rounding = detail & ROUNDING
        self.fraction_bits, self.bias, self._float_code, self._bits_code = _FORMATS[width]
        self.sign = 1 << (width - 1)
        self.one = self.bias << self.fraction_bits
        self.infinity = (2 * self.bias + 1) << self.fraction_bits
        self.nan = self.sign - 1

    def flushed(self, x: int) -> int:
        return x & self.sign if self.detail & FLUSH and not x & self.infinity else x

    def read(self, x: int) -> float:
        """An operand's value."""
        value: float = struct.unpack(self._float_code, struct.pack(self._bits_code, self.flushed(x)))[0]
        return value

    def write(self, value: float) -> int:
        """A result's bits."""
        if math.isnan(value):
            return self.nan
        sign = self.sign if math.copysign(1, value) < 0 else 0
        if math.isinf(value) or not value:
            return sign | (self.infinity if value else 0)
        return self.rounded(*value.as_integer_ratio())

    def rounded(self, numerator: int, denominator: int) -> int:
        """The bits of a ratio that is not zero, the denominator being positive."""
        negative, size = numerator < 0, abs(numerator)
        exponent = size.bit_length() - denominator.bit_length()
        if size << max(-exponent, 0) < denominator << max(exponent, 0):
            exponent -= 1
        exponent = max(exponent, 1 - self.bias)
        shift = self.fraction_bits - exponent
        units = _divide(size << max(shift, 0), denominator << max(-shift, 0), self.rounding, negative)
        bits = ((exponent + self.bias - 1) << self.fraction_bits) + units
        if bits >= self.infinity:
            away = self.rounding in (NEAREST, DOWNWARD if negative else UPWARD)
            bits = self.infinity if away else self.infinity - 1
        return self.flushed(bits | (self.sign if negative else 0))

    def from_integer(self, x: int) -> int:
        return self.rounded(x, 1) if x else 0

    def convert(self, x: int, source: int, target: int) -> int:
        # Only singles are flushed in a conversion.
        def mode(width: int) -> Mode:
            return Mode(width, self.detail if width == 32 else self.rounding)

        return mode(target).write(mode(source).read(x))

    def multiply(self, x: int, y: int) -> int:
        return self.sum_of(self.read(x), self.read(y), None)

    def fma(self, x: int, y: int, z: int) -> int:
        return self.sum_of(self.read(x), self.read(y), self.read(z))

    def half_fma(self, x: int, y: int, z: int | None) -> int:
        half = Mode(16, self.detail).sum_of(self.read(x), self.read(y), None if z is None else self.read(z))
        return Mode(32, 0).convert(half, 16, 32)

    def dot(self, xs: tuple[int, ...], ys: tuple[int, ...]) -> int:
        total = self.multiply(xs[0], ys[0])
        for x, y in zip(xs[1:], ys[1:], strict=True):
            total = self.fma(x, y, total)
        return total

    def sum_of(self, x: float, y: float, z: float | None) -> int:
        """`x * y + z`, rounded once."""
        product_sign = math.copysign(1, x) * math.copysign(1, y)
        if not (math.isfinite(x) and math.isfinite(y)):
            return self.write(x * y + (z or 0))
        if z is not None and not math.isfinite(z):
            return self.write(z)
        (a, b), (c, d), (e, f) = x.as_integer_ratio(), y.as_integer_ratio(), (z or 0.0).as_integer_ratio()
        if numerator := a * c * f + e * b * d:
            return self.rounded(numerator, b * d * f)
        if z is None or math.copysign(1, z) == product_sign:
            return self.sign if product_sign < 0 else 0
        return self.sign if self.rounding == DOWNWARD else 0

    def divide(self, x: int, y: int) -> int:
        top, bottom = self.read(x), self.read(y)
        if bottom == 0:
            return self.write(top * math.copysign(math.inf, bottom))
        if not (top and math.isfinite(top) and math.isfinite(bottom)):
            return self.write(top / bottom)
        (a, b), (c, d) = top.as_integer_ratio(), bottom.as_integer_ratio()
        return self.rounded(a * d * (1 if c > 0 else -1), b * abs(c))

    def choose(self, pick: Callable[..., int], x: int, y: int) -> int:
        """`min` or `max`, with -0 below +0."""
        numbers = [self.flushed(bits) for bits in (x, y) if not math.isnan(self.read(bits))]
        return pick(numbers, key=lambda bits: (self.read(bits), not bits & self.sign), default=self.nan)

    def integral(self, x: int, rounding: int) -> int:
        value = self.read(x)
        if not math.isfinite(value):
            return self.write(value)
        numerator, denominator = abs(value).as_integer_ratio()
        return self.from_integer(_divide(numerator, denominator, rounding, value < 0)) | x & self.sign

    def estimate(self, name: str, x: int) -> int:
        """A function that hosts only approximate, here to double precision."""
        value = self.read(x)
        if name in ("sin", "cos"):
            return self.write(getattr(math, name)(value) if math.isfinite(value) else math.nan)
        if name == "exp2":
            return self.write(math.inf if value > 1000 else math.exp2(value))
        if value == 0:
            return self.write({"sqrt": value, "rsqrt": math.copysign(math.inf, value), "log2": -math.inf}[name])
        if not value > 0:
            return self.nan
        root = math.sqrt(value)
        return self.write({"sqrt": root, "rsqrt": 1 / root, "log2": math.log2(value)}[name])


def _divide(size: int, divisor: int, rounding: int, negative: bool) -> int:
    """The size of a quotient, rounded to an integer."""
    whole, rest = divmod(size, divisor)
    if rounding == NEAREST:
        return whole + (2 * rest + (whole & 1) > divisor)
    return whole + (rest != 0 and rounding != TOWARD_ZERO and negative == (rounding == DOWNWARD))
