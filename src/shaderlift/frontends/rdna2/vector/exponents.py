"""Instructions that take floats apart or scale them, among them the steps of an exact division.

The long ones are routines, so that a shader has each once.
"""

from collections.abc import Callable
from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import opcodes, wide
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.memory.arrays import only_array
from shaderlift.frontends.rdna2.operands import VCC
from shaderlift.frontends.rdna2.vector.operands import mode_for, number, result, source, write_mask
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import BOOL, F32, F64, FALSE, FEQ, FLT, ROUNDING, U32, ZERO
from shaderlift.ir.resources import TABLE
from shaderlift.ir.stock import stock_routine

_SIGN: Final = 0x80000000
_TWO_OVER_PI_BITS: Final = 1201


@final
class _Floats:
    """A builder's floats of one width, seen through the word that has the sign and the exponent."""

    def __init__(self, b: Builder, kind: i64, mode: i64) -> None:
        self.b: Final = b
        self.kind: Final = kind
        self.mode: Final = mode
        self.exact: Final[i64] = mode & ~ROUNDING & ~ops.LOOSE
        self.bias: Final[i64] = 1023 if kind == F64 else 127
        self.precision: Final[i64] = 53 if kind == F64 else 24
        self.shift: Final[i64] = 20 if kind == F64 else 23
        self.scale: Final[i64] = 128 if kind == F64 else 64  # What a division's operands may be scaled by.

    def top(self, x: Value) -> Value:
        return self.b.f64_word(x, 1) if self.kind == F64 else x

    def with_top(self, x: Value, top: Value) -> Value:
        return self.b.pack_f64(self.b.f64_word(x, 0), top) if self.kind == F64 else top

    def from_top(self, top: Value) -> Value:
        return self.b.pack_f64(ZERO, top) if self.kind == F64 else top

    def exponent(self, x: Value) -> Value:
        """Biased."""
        return self.b.field(self.top(x), self.shift, 31 - self.shift)

    def power(self, exponent: Value) -> Value:
        """2 to a power that gives a normal number."""
        return self.from_top(self.b.shl(self.b.offset(exponent, self.bias), self.b.const(self.shift)))

    def times_power(self, x: Value, exponent: i64) -> Value:
        return self.b.fmul(x, self.power(self.b.const(exponent)), self.mode & ~ops.LOOSE)

    def is_zero(self, x: Value) -> Value:
        return self.b.fcompare(FEQ, x, self.b.zero(self.kind), self.exact)

    def is_infinite(self, x: Value) -> Value:
        return self.b.fcompare(FEQ, self.b.fabs(x), self.power(self.b.const(self.bias + 1)))


def _call(
    wave: Wave, name: str, body: Callable[[_Floats, list[Value]], list[Value]], operands: list[Value]
) -> list[Value]:
    kind: i64 = F64 if wave.fn.type(operands[0]) == F64 else F32
    mode = wave.mode64 if kind == F64 else wave.mode32
    name = f"{name}_f{64 if kind == F64 else 32}_mode{mode}"
    types = [wave.fn.type(operand) for operand in operands]

    def build(b: Builder) -> list[Value]:
        return body(_Floats(b, kind, mode), [b.parameter(type if type in (BOOL, F64) else U32) for type in types])

    return wave.b.call(stock_routine(wave.shader, name, build, False), operands)


def _scaled_by_power(floats: _Floats, operands: list[Value]) -> list[Value]:
    """In up to three products. Those that go down stop short of the denormals, so that only the last one rounds."""
    b, x, power = floats.b, operands[0], operands[1]
    highest, lowest = floats.bias, 1 - floats.bias
    for _ in range(2):
        down = b.select(b.slt(power, b.const(lowest)), b.const(lowest + floats.precision), ZERO)
        step = b.select(b.slt(b.const(highest), power), b.const(highest), down)
        x, power = b.fmul(x, floats.power(step), floats.mode & ~ops.LOOSE), b.isub(power, step)
    power = b.smin(b.smax(power, b.const(lowest)), b.const(highest))
    return [b.fmul(x, floats.power(power), floats.mode & ~ops.LOOSE)]


def load_exponent(wave: Wave, inst: Inst) -> None:
    b, fn, kind = wave.b, wave.fn, inst.opcode.result
    x, power = source(wave, inst, 0), source(wave, inst, 1)
    floats = _Floats(b, F64 if kind == opcodes.F64 else F32, mode_for(wave, kind))
    if kind == opcodes.F16:
        power = b.smin(b.smax(power, b.const(-64)), b.const(64))
    choices = [fn.arg(power, 1), fn.arg(power, 2)] if fn.op(power) == ops.SELECT else [power]
    fits = all(fn.bits(v) >= 0 and (fn.bits(v) + floats.bias - 1) & 0xFFFFFFFF < 2 * floats.bias for v in choices)
    if fits and len(choices) == 2:
        factor = b.select(fn.arg(power, 0), floats.power(choices[0]), floats.power(choices[1]))
        result(wave, inst, b.fmul(x, factor, floats.mode))
    elif fits or kind == opcodes.F16:
        result(wave, inst, b.fmul(x, floats.power(power), floats.mode))
    else:
        result(wave, inst, _call(wave, "ldexp", _scaled_by_power, [x, power])[0])


def take_apart(wave: Wave, inst: Inst) -> None:
    """v_frexp_mant and v_frexp_exp."""
    b, kind = wave.b, inst.opcode.type0
    floats = _Floats(b, F64 if kind == opcodes.F64 else F32, mode_for(wave, kind) & ~ROUNDING)
    x = source(wave, inst, 0)
    is_tiny = FALSE if kind == opcodes.F16 else b.ieq(floats.exponent(x), ZERO)
    x = b.select(is_tiny, floats.times_power(x, 64), x)
    exponent = floats.exponent(x)
    is_ordinary = b.ult(b.offset(exponent, -1), b.const(2 * floats.bias))
    if inst.opcode.result == kind:
        top = b.ior(b.masked(floats.top(x), _SIGN | (1 << floats.shift) - 1), b.const(floats.bias - 1 << floats.shift))
        result(wave, inst, b.select(is_ordinary, floats.with_top(x, top), x), True)
    else:
        unbiased = b.iadd(exponent, b.select(is_tiny, b.const(-63 - floats.bias), b.const(1 - floats.bias)))
        result(wave, inst, b.select(is_ordinary, unbiased, ZERO))


def _division_scale(floats: _Floats, operands: list[Value]) -> list[Value]:
    """Scales the first operand, which is one of the other two, so that no step of dividing them meets a denormal."""
    b, x, denominator, numerator = floats.b, operands[0], operands[1], operands[2]
    below, above = floats.exponent(denominator), floats.exponent(numerator)
    difference = b.isub(above, below)
    up, down = floats.times_power(x, floats.scale), floats.times_power(x, -floats.scale)
    is_denominator = b.fcompare(FEQ, x, denominator, floats.exact)
    near_overflow = b.sle(b.const(768 if floats.kind == F64 else 96), difference)
    tiny_denominator = b.ieq(below, ZERO)
    tiny_reciprocal = b.ult(b.const(2 * floats.bias - 2), below)
    tiny_quotient = b.sle(difference, b.const(1 - floats.bias))
    v = b.select(b.ule(above, b.const(53 if floats.kind == F64 else 23)), up, x)
    v = b.select(tiny_quotient, b.select(is_denominator, x, up), v)
    v = b.select(tiny_reciprocal, b.select(b.and_(tiny_quotient, b.not_(is_denominator)), x, down), v)
    v = b.select(tiny_denominator, up, v)
    v = b.select(near_overflow, b.select(is_denominator, up, x), v)
    has_zero = b.or_(floats.is_zero(numerator), floats.is_zero(denominator))
    rescales = b.and_(b.or_(near_overflow, tiny_quotient), b.not_(has_zero))
    return [b.select(has_zero, floats.from_top(b.const(0x7FF80000 if floats.kind == F64 else 0x7FC00000)), v), rescales]


def division_scale(wave: Wave, inst: Inst) -> None:
    found = _call(wave, "div_scale", _division_scale, [source(wave, inst, index) for index in range(3)])
    result(wave, inst, found[0])
    write_mask(wave, inst, found[1])


def _division_fma(floats: _Floats, operands: list[Value]) -> list[Value]:
    """A fused multiply-add that undoes the scaling before it rounds, even to a denormal."""
    b, x, y, z = floats.b, operands[0], operands[1], operands[2]
    exact, scale = floats.exact, floats.scale
    total = b.temporary(b.ffma(x, y, z, floats.mode & ~ops.LOOSE))
    b.begin_if(operands[3])
    rounded = b.get(total)
    small = floats.times_power(rounded, -scale)
    if floats.mode & ROUNDING == ops.NEAREST and floats.mode & ops.KEEP:
        # Rounding twice goes wrong only when the first result is halfway between two denormals.
        back = floats.times_power(small, scale)
        lost = b.fsub(rounded, back, exact)
        is_tie = b.fcompare(FEQ, b.fabs(lost), number(b, z, scale + 1 - floats.bias - floats.precision), exact)
        residue = b.ffma(x, y, b.fsub(z, rounded, exact), exact)
        agrees = b.and_(b.sle(ZERO, b.ixor(floats.top(residue), floats.top(lost))), b.not_(floats.is_zero(residue)))
        small = b.select(b.and_(is_tie, agrees), floats.times_power(b.fadd(rounded, lost, exact), -scale), small)
    is_large = b.ule(b.const(floats.bias), floats.exponent(z))
    b.set(total, b.select(is_large, floats.times_power(rounded, scale), small))
    b.end_if()
    return [b.take(total)]


def division_fma(wave: Wave, inst: Inst) -> None:
    operands = [source(wave, inst, index) for index in range(3)]
    result(wave, inst, _call(wave, "div_fmas", _division_fma, operands + [wave.mask_bit(VCC)])[0])


def _division_fixup(floats: _Floats, operands: list[Value]) -> list[Value]:
    b, quotient, denominator, numerator = floats.b, operands[0], operands[1], operands[2]
    infinity = floats.power(b.const(floats.bias + 1))
    rounding = floats.mode & ROUNDING
    sign = b.masked(b.ixor(floats.top(denominator), floats.top(numerator)), _SIGN)
    away = b.boolean(False)
    if rounding >= ops.UPWARD:
        away = b.ieq(sign, ZERO) if rounding == ops.UPWARD else b.ine(sign, ZERO)
    smallest, largest = (
        (b.const64(1, 0), b.const64(-1, 0x7FEFFFFF)) if floats.kind == F64 else (b.const(1), b.const(0x7F7FFFFF))
    )
    difference = b.isub(floats.exponent(numerator), floats.exponent(denominator))
    # The steps before give NaN for a quotient that overflows.
    overflow = b.select(b.or_(away, b.boolean(rounding == ops.NEAREST)), infinity, largest)
    v = b.select(b.fcompare(FLT, b.fabs(quotient), infinity), b.fabs(quotient), overflow)
    underflows = b.slt(difference, b.const(1 - floats.bias - floats.precision))
    v = b.select(underflows, b.select(away, smallest, b.zero(floats.kind)), v)
    gives_zero = b.or_(floats.is_infinite(denominator), floats.is_zero(numerator))
    gives_infinity = b.or_(floats.is_zero(denominator), floats.is_infinite(numerator))
    v = b.select(gives_infinity, infinity, b.select(gives_zero, b.zero(floats.kind), v))
    v = floats.with_top(v, b.ior(floats.top(v), sign))
    quiet = b.const(1 << floats.shift - 1)
    v = b.select(b.and_(gives_zero, gives_infinity), floats.from_top(b.const(-1 << floats.shift - 1)), v)
    for operand in (denominator, numerator):
        v = b.select(b.is_nan(operand), floats.with_top(operand, b.ior(floats.top(operand), quiet)), v)
    return [v]


def division_fixup(wave: Wave, inst: Inst) -> None:
    operands = [source(wave, inst, index) for index in range(3)]
    result(wave, inst, _call(wave, "div_fixup", _division_fixup, operands)[0], True)


def _two_over_pi() -> int:
    """Its first bits, by Machin's formula."""
    unit = 1 << _TWO_OVER_PI_BITS + 64
    quarter = 0
    for weight, inverse in ((4, 5), (-1, 239)):
        power, divisor = unit // inverse, 1
        while power:
            quarter += weight * (power // divisor) * (1 if divisor % 4 == 1 else -1)
            power, divisor = power // (inverse * inverse), divisor + 2
    return (unit << _TWO_OVER_PI_BITS) // (2 * quarter)


def bits_of_two_over_pi(wave: Wave, inst: Inst) -> None:
    """v_trig_preop_f64: the 53 bits of 2/pi that a step of reducing a large angle needs."""
    b = wave.b
    # The most significant first, and then zeros for as far as any shift reaches.
    table = only_array(wave.shader, TABLE, "two_over_pi", 4 * 96)
    if not table.data:
        bits = _two_over_pi() << 96 * 32 - _TWO_OVER_PI_BITS
        table.data = b"".join([(bits >> 32 * (95 - word) & 0xFFFFFFFF).to_bytes(4, "little") for word in range(96)])
    floats = _Floats(b, F64, wave.mode64)
    exponent = floats.exponent(source(wave, inst, 0))
    skipped = b.iadd(b.imul(b.masked(source(wave, inst, 1), 31), b.const(53)), b.smax(b.offset(exponent, -1077), ZERO))
    first = b.shr(skipped, b.const(5))
    words = [b.load(table, b.offset(first, index)) for index in range(3)]
    high = wide.shift64(b, ops.SHL, words[1], words[0], b.masked(skipped, 31))[1]
    low = wide.shift64(b, ops.SHL, words[2], words[1], b.masked(skipped, 31))[1]
    upper = floats.times_power(b.to_float(high, False, 0, F64), 21)
    whole = b.fadd(upper, b.to_float(b.shr(low, b.const(11)), False, 0, F64))
    power = b.isub(b.select(b.ule(b.const(1968), exponent), b.const(128 - 53), b.const(-53)), skipped)
    result(wave, inst, _call(wave, "ldexp", _scaled_by_power, [whole, power])[0])
