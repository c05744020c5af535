import math
import operator
from fractions import Fraction

import numpy as np
import pytest

from maxwell.kernels import WORD, check, clamp, inputs_from, pair, signed
from maxwell.ptx import check_ptx

FORMATS = {16: (np.float16, 10, -14, 15), 32: (np.float32, 23, -126, 127), 64: (np.float64, 52, -1022, 1023)}
DIRECTIONS = {"": round, ".RM": math.floor, ".RP": math.ceil, ".RZ": math.trunc}
WHOLE = {"": round, ".FLOOR": math.floor, ".CEIL": math.ceil, ".TRUNC": math.trunc}


def value(bits, width=32, flush=False):
    kind, _, least, _ = FORMATS[width]
    x = float(np.array(bits & (1 << width) - 1, f"u{width // 8}").view(kind))
    return math.copysign(0, x) if flush and abs(x) < 2.0**least else x


def bits_of(x, width=32, direction=round, flush=False):
    """A float or a fraction, rounded once. Every NaN is all ones below the sign."""
    kind, precision, least, greatest = FORMATS[width]
    if x != x:
        return (1 << width - 1) - 1
    if x and abs(x) != math.inf:
        x, sign = Fraction(x), math.copysign(1, x > 0 or -1)
        exponent = x.numerator.bit_length() - x.denominator.bit_length()
        unit = Fraction(2) ** (max(exponent - (abs(x) < Fraction(2) ** exponent), least) - precision)
        x = abs(direction(x / unit) * unit)
        if x >= 2 ** (greatest + 1):
            x = math.inf if abs(direction(sign * 0.75)) else np.finfo(kind).max
        x = sign * (0.0 if flush and x < 2.0**least else float(x))
    return int(np.array(x, kind).view(f"u{width // 8}"))


def fused(x, y, z):
    """Exact, except that a zero is only right for rounding to nearest."""
    exact = Fraction(x) * Fraction(y) + Fraction(z) if math.isfinite(x + y + z) else 0
    return exact or x * y + z


def same_as(width):
    def canonical(word):
        parts = [word >> shift & (1 << width) - 1 for shift in range(0, 64, width)]
        return [None if math.isnan(value(part, width)) else part for part in parts]

    return lambda got, want: canonical(got) == canonical(want)


def floor(x):
    return math.copysign(math.floor(x), x) if math.isfinite(x) else x


def saturate(x):
    return min(x, 1.0) if x > 0 else 0.0


NUMBERS = [
    0.0,
    -0.0,
    1.0,
    -1.5,
    0.5,
    2.5,
    1e-40,
    -1e-39,
    3e38,
    65520.0,
    2.0**31,
    -3e9,
    1e19,
    math.inf,
    -math.inf,
    math.nan,
]
SINGLES = inputs_from([bits_of(x) for x in NUMBERS], lambda rng: bits_of(rng.uniform(-9, 9) * 10 ** rng.randint(-6, 9)))


def on_singles(function, flush=False, direction=round):
    return lambda *words: bits_of(function(*(value(word, 32, flush) for word in words[:3])), 32, direction, flush)


def zero_wins(x, y):
    return (0.0, 0.0) if x == 0 or y == 0 else (x, y)


def extreme(choose, x, y):
    return y if x != x else x if y != y else choose(x, y, key=lambda v: (v, math.copysign(1, v)))


def test_arithmetic_on_singles():
    check(
        {
            "FADD R0, -|R4|, |R5|": on_singles(lambda x, y, z: abs(y) - abs(x)),
            "FADD.FTZ.SAT R0, R4, -R5": on_singles(lambda x, y, z: saturate(x - y), True),
            "FADD32I.FTZ R0, -R4, -0.75.ABS": on_singles(lambda x, y, z: 0.75 - x, True),
            "FMUL R0, R4, -R5": on_singles(lambda x, y, z: x * -y),
            "FMUL.FTZ R0, R4, R5": on_singles(lambda x, y, z: x * y, True),
            "FMUL.FMZ R0, R4, -R5": on_singles(lambda x, y, z: operator.mul(*zero_wins(x, -y)), True),
            "FMUL.FTZ.D4 R0, R4, 3": on_singles(lambda x, y, z: x / 4 * 3, True),
            "FMUL.FTZ.M2.SAT R0, R4, R5": on_singles(lambda x, y, z: saturate(x * y * 2), True),
            "FFMA R0, R4, -R5, -R6": on_singles(lambda x, y, z: fused(x, -y, -z)),
            "FFMA.FMZ R0, R4, R5, R6": on_singles(lambda x, y, z: fused(*zero_wins(x, y), z), True),
            "FFMA.RZ R0, R4, R5, R6": on_singles(fused, False, math.trunc),
            "FFMA.FTZ.RP R0, R4, 3, R6": on_singles(lambda x, y, z: fused(x, 3, z), True, math.ceil),
            "MOV R0, R6; FFMA32I R0, -R4, 1.25, -R0": on_singles(lambda x, y, z: fused(-x, 1.25, -z)),
            "FMNMX R0, R4, R5, PT": on_singles(lambda x, y, z: extreme(min, x, y)),
            "FMNMX.FTZ R0, R4, -R5, !PT": on_singles(lambda x, y, z: extreme(max, x, -y), True),
            "FMNMX.FTZ R0, R4, R5, PT": on_singles(lambda x, y, z: extreme(min, x, y), True),
            "FMNMX R0, RZ, R5, !PT": on_singles(lambda x, y, z: extreme(max, 0.0, y)),
            "F2F.FTZ.F32.F32 R0, -|R4|": on_singles(lambda x, y, z: -abs(x), True),
            "F2F.F16.F32 R0, R4; F2F.F32.F16 R0, R0": on_singles(lambda x, y, z: value(bits_of(x, 16), 16)),
            "F2F.F32.F32.SAT R0, R4": on_singles(lambda x, y, z: saturate(x)),
        },
        SINGLES,
        same_as(32),
    )


def test_a_denormal_that_other_ops_hand_on_is_not_taken_for_zero():
    source = "FMNMX R8, R4, -1.5, !PT; FMNMX R9, R4, 1.5, PT; FADD R0, R8, RZ; FADD R1, R9, RZ"
    inputs = inputs_from([1, 0x80000001, 0x007FFFFF, 0x00400000, 0x3F000000], lambda rng: rng.randrange(1, 1 << 24))
    check({source: lambda a, b, c, d: (a, a), "FMUL R0, R8, 1": lambda a, b, c, d: a}, inputs)


def outcome(x, y):
    return 1 if x < y else 2 if x == y else 4 if x > y else 8


def test_all_sixteen_relations():
    names = ["F", "LT", "EQ", "LE", "GT", "NE", "GE", "NUM", "NAN", "LTU", "EQU", "LEU", "GTU", "NEU", "GEU", "T"]
    meanings = {}
    for relation, name in enumerate(names):
        meanings[f"FSET.{name}.AND R0, R4, R5, PT; FSET.BF.{name}.FTZ.AND R1, -R4, |R5|, PT"] = (
            lambda a, b, c, d, relation=relation: (
                -bool(relation & outcome(value(a), value(b))),
                bits_of(float(bool(relation & outcome(-value(a, 32, True), abs(value(b, 32, True)))))),
            )
        )
        choose = "FCMP" if name == "GT" else f"FCMP.{name}"
        meanings[f"FADD RZ.CC, R4, RZ; CSET.{name}.AND R0, CC, PT; {choose} R1, R5, R6, R4"] = (
            lambda a, b, c, d, relation=relation: (-1, b) if relation & outcome(value(a), 0) else (0, c)
        )
    check(meanings, SINGLES)


def to_integer(x, direction, bits, is_signed, nan):
    return nan if x != x else clamp(direction(max(-1e30, min(x, 1e30))), bits, is_signed)


def test_floats_to_integers():
    meanings = {}
    for suffix, direction in WHOLE.items():
        for name in ("U16", "S16", "U32", "S32", "U64", "S64"):
            bits, is_signed = int(name[1:]), name[0] == "S"

            def meaning(a, b, c, d, direction=direction, bits=bits, is_signed=is_signed):
                result = to_integer(-value(a), direction, bits, is_signed, (bits == 64) << 63)
                return pair(result) if bits == 64 else result

            meanings[f"F2I.{name}.F32{suffix} R0, -R4"] = meaning
    meanings["F2I.FTZ.S32.F32.FLOOR R0, R4; F2I.S32.F16.CEIL R1, R5.H1"] = lambda a, b, c, d: (
        to_integer(value(a, 32, True), math.floor, 32, True, 0),
        to_integer(value(b >> 16, 16), math.ceil, 32, True, 0),
    )
    meanings["F2F.F64.F32 R8, R4; F2I.U32.F64 R0, R8; F2I.S32.F64.FLOOR R1, R8"] = lambda a, b, c, d: (
        to_integer(value(a), round, 32, False, 1 << 31),
        to_integer(value(a), math.floor, 32, True, 1 << 31),
    )
    check(meanings, SINGLES)


def test_integers_to_floats():
    sources = {
        "S32 R0, R4": lambda a, b: signed(a),
        "S32 R0, -|R4|": lambda a, b: -abs(signed(a)),
        "S32 R0, |R4|": lambda a, b: signed(abs(signed(a))),
        "U32 R0, -R4": lambda a, b: -a,
        "S8 R0, -R4.B2": lambda a, b: signed(-(a >> 16), 8),
        "U16 R0, R4.H1": lambda a, b: a >> 16,
        "U64 R0, -R4": lambda a, b: -(b << 32 | a),
        "U64 R0, R4": lambda a, b: b << 32 | a,
        "S64 R0, R4": lambda a, b: signed(b << 32 | a, 64),
        "S64 R0, |R4|": lambda a, b: signed(abs(signed(b << 32 | a, 64)), 64),
    }
    meanings = {}
    for text, source in sources.items():
        for width, suffix in [(32, ""), (32, ".RM"), (32, ".RP"), (64, ""), (64, ".RZ"), (16, ""), (16, ".RM")]:
            meanings[f"I2F.F{width}.{text.replace(' ', suffix + ' ', 1)}"] = (
                lambda a, b, c, d, source=source, width=width, suffix=suffix: pair(
                    bits_of(source(a, b), width, DIRECTIONS[suffix])
                )
            )
    check(meanings)


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
def test_an_integer_is_rounded_on_its_way_through_a_single(on):
    source = "I2F.F32.U32 R8, R4; F2I.U32.F32.TRUNC R0, R8"
    check({source: lambda a, b, c, d: min(int(np.float32(a)), WORD)}, on=on)


def test_integers_to_integers():
    meanings = {"I2I.U8.S32 R0, -R4; I2I.S32.S16 R1, |R5.H1|": lambda a, b, c, d: (-a & 255, abs(signed(b >> 16, 16)))}
    for result in ("U8", "S8", "U16", "S16", "U32", "S32"):
        for name, read in {"U32": int, "S32": signed, "S8": lambda x: signed(x, 8)}.items():
            meanings[f"I2I.{result}.{name}.SAT R0, R4; I2I.{result}.{name}.SAT R1, -R4"] = (
                lambda a, b, c, d, result=result, read=read: tuple(
                    clamp(x, int(result[1:]), result[0] == "S")
                    for x in (read(a), -a & WORD if read is int else signed(-read(a)))
                )
            )
    check(meanings)


def test_narrowing_to_a_half_clears_the_upper_half():
    meanings = {}
    for suffix, direction in DIRECTIONS.items():
        meanings[f"MOV32I R0, 0xffffffff; F2F.F16.F32{suffix} R0, R4"] = lambda a, b, c, d, direction=direction: (
            bits_of(value(a), 16, direction)
        )
        # The low word of the double decides ties.
        meanings[f"F2F.F64.F32 R8, R4; LOP32I.OR R8, R8, 0x1; F2F.F16.F64{suffix} R0, R8"] = (
            lambda a, b, c, d, direction=direction: bits_of(value(bits_of(value(a), 64) | 1, 64), 16, direction)
        )
    check(meanings, SINGLES, same_as(16))


HALF_BITS = [0, 0x8000, 0x3C00, 0xBE00, 0x0001, 0x83FF, 0x0400, 0x7BFF, 0x7C00, 0xFC00, 0x7E00, 0x3555, 0x3C01, 0x1234]
HALVES = inputs_from([high << 16 | low for high, low in zip(HALF_BITS, HALF_BITS[5:] + HALF_BITS[:5], strict=True)])


def on_halves(function, flush=False, lanes=((0, 16),) * 3):
    def half(words, lane):
        sources = [value(word >> shifts[lane], 16, flush) for word, shifts in zip(words, lanes, strict=False)]
        return bits_of(function(*sources), 16, round, flush)

    return lambda *words: half(words, 0) | half(words, 1) << 16


def test_arithmetic_on_halves():
    total = on_halves(lambda x, y, z: x + y)
    check(
        {
            "HADD2 R0, -|R4|, R5": on_halves(lambda x, y, z: y - abs(x)),
            "HADD2.FTZ R0, R4, -R5": on_halves(lambda x, y, z: x - y, True),
            "HADD2.SAT R0, R4.H1_H1, R5.H0_H0": on_halves(
                lambda x, y, z: saturate(x + y), False, ((16, 16), (0, 0), (0, 0))
            ),
            "MOV R0, R6; HADD2.MRG_H0 R0, R4, R5": lambda a, b, c, d: c & 0xFFFF0000 | total(a, b, c) & 0xFFFF,
            "MOV R0, R6; HADD2.MRG_H1 R0, R4, R5": lambda a, b, c, d: c & 0xFFFF | total(a, b, c) & 0xFFFF0000,
            "HADD2 R0, R4, -2, 1.5": lambda a, b, c, d: total(a, 0xC0003E00, 0),
            "HADD2_32I R0, -R4, 1.0009765625, -3": lambda a, b, c, d: total(a ^ 0x80008000, 0x3C01C200, 0),
            "HADD2.F32 R8, R4.H1_H1, -RZ.H0_H0; F2F.F16.F32 R0, R8": lambda a, b, c, d: a >> 16,
            "F2F.F32.F16 R8, R5; HMUL2 R0, R4, R8.F32": on_halves(
                lambda x, y, z: x * y, False, ((0, 16), (0, 0), (0, 0))
            ),
            "HMUL2.FMZ R0, R4, -R5": on_halves(lambda x, y, z: operator.mul(*zero_wins(x, -y)), True),
            "HFMA2 R0, R4, -R5, R6": on_halves(lambda x, y, z: fused(x, -y, z)),
            "HFMA2.FMZ R0, R4, R5, -R6": on_halves(lambda x, y, z: fused(*zero_wins(x, y), -z), True),
            "MOV R0, R6; HFMA2_32I R0, R4, 3, 3, -R0": on_halves(lambda x, y, z: fused(x, 3, -z)),
            "F2F.F16.F16.FLOOR R0, R4.H1": lambda a, b, c, d: bits_of(floor(value(a >> 16, 16)), 16),
        },
        HALVES,
        same_as(16),
    )


def test_a_zero_keeps_its_sign_where_the_host_cannot_be_asked_to():
    singles = {
        "FMUL.FMZ R0, R4, -R5": on_singles(lambda x, y, z: operator.mul(*zero_wins(x, -y)), True),
        "FFMA.FMZ R0, R4, R5, R6": on_singles(lambda x, y, z: fused(*zero_wins(x, y), z), True),
        "I2F.F32.U32 R0, -R4": lambda a, *_: bits_of(-a),
    }
    check(singles, SINGLES, same_as(32), on="opengl")
    halves = {
        "HMUL2.FMZ R0, R4, -R5": on_halves(lambda x, y, z: operator.mul(*zero_wins(x, -y)), True),
        "HFMA2.FMZ R0, R4, R5, -R6": on_halves(lambda x, y, z: fused(*zero_wins(x, y), -z), True),
    }
    check(halves, HALVES, same_as(16), on="opengl")


def test_comparisons_of_halves():
    def less(a, b, shift, flush=False):
        return not value(a >> shift, 16, flush) >= value(b >> shift, 16, flush)

    save = "P2R R0, PR, RZ, 0x3"
    check(
        {
            "HSET2.LTU.AND R0, R4, R5, PT; HSET2.BF.LTU.FTZ.AND R1, R4, R5, PT": lambda a, b, c, d: (
                0xFFFF * less(a, b, 0) | 0xFFFF0000 * less(a, b, 16),
                0x3C00 * less(a, b, 0, True) | 0x3C000000 * less(a, b, 16, True),
            ),
            f"HSETP2.LTU.AND P0, P1, R4, R5, PT; {save}": lambda a, b, c, d: less(a, b, 0) | less(a, b, 16) << 1,
            f"HSETP2.LTU.H_AND.AND P0, P1, R4, R5, PT; {save}": lambda a, b, c, d: (
                2 - (less(a, b, 0) and less(a, b, 16))
            ),
        },
        HALVES,
    )


def test_arithmetic_on_doubles():
    def on_doubles(function, direction=round):
        return lambda *words: pair(bits_of(function(*map(value, words[:3])), 64, direction))

    widen = "F2F.F64.F32 R8, R4; F2F.F64.F32 R10, R5; F2F.F64.F32 R12, R6;"
    constants = np.array([0, 0, 0x9999999A, 0x3FB99999], np.uint32)
    check(
        {
            f"{widen} DADD R0, -R8, |R10|": on_doubles(lambda x, y, z: abs(y) - x),
            f"{widen} DMUL R0, R8, 1.5.NEG": on_doubles(lambda x, y, z: x * -1.5),
            f"{widen} DFMA.RP R0, R8, c[0x3][0x8], -R12": on_doubles(lambda x, y, z: fused(x, 0.1, -z), math.ceil),
            f"{widen} DFMA R0, R8, -R10, c[0x3][0x8]": on_doubles(lambda x, y, z: fused(x, -y, 0.1)),
            f"{widen} DMUL R0, R8, c[0x3][0xc]": on_doubles(lambda x, y, z: x * value(0x3FB99999 << 32, 64)),
            f"{widen} DMNMX R0, R8, R10, PT": on_doubles(lambda x, y, z: extreme(min, x, y)),
            f"{widen} DMNMX R0, R8, RZ, !PT": on_doubles(lambda x, y, z: extreme(max, x, 0.0)),
            f"{widen} F2F.F64.F64.CEIL.SAT R0, R8": on_doubles(lambda x, y, z: float(x > 0)),
        },
        SINGLES,
        same_as(64),
        buffers={"c3": constants},
    )


def long_integer_constants():
    """ptxas puts the high word in an immediate if the low one is 0."""
    meanings = {}
    for number in (5, 1 << 32, 0x7000 << 32, -(1 << 32), 0x12345678 << 32):
        source = f"{{ .reg .f64 wide; cvt.rz.f64.s64 wide, {number}; mov.b64 {{r, s}}, wide; }}"
        meanings[source] = lambda *_, number=number: pair(bits_of(number, 64))
        meanings[f"cvt.rm.f32.u64 r, {number};"] = lambda *_, number=number: bits_of(number % 2**64, 32, math.floor)
    return meanings


def test_a_long_integer_constant_becomes_a_float():
    check_ptx(long_integer_constants())
