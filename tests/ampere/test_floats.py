import math
import struct
from fractions import Fraction

import numpy as np

from ampere.kernels import check, check_ptx
from maxwell.kernels import WORD, clamp, inputs_from, pair
from maxwell.test_floats import long_integer_constants


def bits(x):
    with np.errstate(over="ignore"):
        return int(np.float32(x).view(np.uint32))


def value(word):
    return struct.unpack("<f", struct.pack("<I", word & WORD))[0]


def half_bits(x):
    with np.errstate(over="ignore"):
        return int(np.float16(x).view(np.uint16))


def halves(word):
    return struct.unpack("<2e", struct.pack("<I", word))


def packed(low, high):
    return None if math.isnan(low) or math.isnan(high) else half_bits(low) | half_bits(high) << 16


def number(x):
    return None if math.isnan(x) else bits(x)


def flushed(x, least=2.0**-126):
    return math.copysign(0, x) if abs(x) < least else x


def lesser(x, y):
    return y if math.isnan(x) else x if math.isnan(y) else min(x, y, key=lambda v: (v, math.copysign(1, v)))


def bfloat_bits(exact):
    """To nearest, from a Fraction in the normal range."""
    step = Fraction(2) ** (math.frexp(exact)[1] - 8)
    return bits(float(round(exact / step) * step)) >> 16


SPECIAL = [0.0, -0.0, 1.0, -1.5, 0.5, 2.5, 1e-40, 127.5, -300.0, 65520.0, 3e38, math.inf, -math.inf, math.nan]
FLOATS = inputs_from([bits(x) for x in SPECIAL], lambda rng: bits(rng.uniform(-200, 200)))
HALVES = inputs_from(
    [0, 0x8000_3C00, 0x0001_83FF, 0x7C00_FC00, 0x7E00_4000, 0x7BFF_C500],
    lambda rng: packed(rng.uniform(-8, 8), rng.uniform(-2, 2)),
)


def on_floats(meaning):
    return lambda *words: meaning(*map(value, words))


def on_halves(meaning):
    return lambda *words: meaning(*map(halves, words))


def test_modifiers_of_f32():
    def legacy(x, y):
        return 0.0 if flushed(x) == 0 or flushed(y) == 0 else x * y

    check(
        {
            "FMUL.FMZ R0, R4, R5": on_floats(lambda a, b, *_: number(flushed(legacy(a, b)))),
            "FMUL.D4 R0, -|R4|, 0.5": on_floats(lambda a, *_: number(-abs(a) / 8) if not 0 < a < 1e-30 else None),
            "FADD.SAT R0, R4, -R5": on_floats(lambda a, b, *_: bits(min(a - b, 1)) if a - b > 0 else 0),
            "FFMA R0, R4, -R5, -|c[0x0][0x17c]|": on_floats(lambda a, b, *_: number(a * -b - 1.5)),
            "FSEL.FTZ R0, -R4, R5, PT": on_floats(lambda a, *_: number(flushed(-a))),
            "FMNMX R0, R4, R5, PT": on_floats(lambda a, b, *_: number(lesser(a, b))),
            "FMNMX.NAN R0, R4, R5, PT": on_floats(
                lambda a, b, *_: 0x7FFFFFFF if a != a or b != b else bits(lesser(a, b))
            ),
            "FSET.BF.GEU.FTZ.AND R0, R4, R5, PT": on_floats(lambda a, b, *_: bits(not flushed(a) < flushed(b))),
            "F2I.TRUNC R0, R4": on_floats(lambda a, *_: 0x80000000 if a != a else int(clamp(a, 32, True))),
        },
        FLOATS,
    )


def test_estimates():
    def close(got, want):
        return abs(value(got) - value(want)) <= 2e-4 * abs(value(want)) + 2e-6

    inputs = inputs_from([bits(x) for x in (0, 1e-4, -0.01, 0.25, 100, -1000)], lambda rng: bits(rng.uniform(-3, 3)))
    check(
        {
            "MUFU.TANH R0, R4": on_floats(lambda a, *_: bits(math.tanh(a))),
            "MUFU.SIN R0, R4": on_floats(lambda a, *_: bits(math.sin(a * 2 * math.pi))),
        },
        inputs,
        close,
    )


def test_pairs_of_halves():
    def small(x):
        return flushed(x, 2.0**-14)

    check(
        {
            "HADD2 R0, -R4.H1_H1, |R5|": on_halves(lambda a, b, *_: packed(abs(b[0]) - a[1], abs(b[1]) - a[1])),
            "HADD2.FTZ R0, R4, 2, -0.0": on_halves(lambda a, *_: packed(small(a[0]), small(a[1]) + 2)),
            "HMUL2.FMZ R0, R4, RZ": lambda *_: 0,
            "HFMA2 R0, R4, R5.H0_NH1, -R6.H0_H0": on_halves(
                lambda a, b, c, d: packed(a[0] * b[0] - c[0], a[1] * -b[1] - c[0])
            ),
            "HFMA2 R0, R4, -R5.H1_H1, 1, 3": on_halves(lambda a, b, *_: packed(a[0] * -b[1] + 3, a[1] * -b[1] + 1)),
            "HFMA2.MMA R0, -RZ, RZ, 1.875, 0": lambda *_: 0x3F800000,
            "HSET2.LT.AND R0, R4, R5, PT": on_halves(
                lambda a, b, *_: (a[0] < b[0]) * 0xFFFF + (a[1] < b[1]) * 0xFFFF0000
            ),
            "HSETP2.LE.H_AND.AND P0, PT, R4, R5, PT; SEL R0, RZ, 0x1, !P0": on_halves(
                lambda a, b, *_: a[0] <= b[0] and a[1] <= b[1]
            ),
            "F2F.F32.F16 R0, -R4.H1": on_halves(lambda a, *_: number(-a[1])),
            # The upper half is cleared, not kept.
            "MOV R0, 0xffffffff; F2F.F16.F32 R0, 1.5": lambda *_: 0x3E00,
        },
        HALVES,
    )


def test_a_bfloat_multiply_add_rounds_once():
    def fused(a, b, c, shift):
        x, y, z = (Fraction(value(word >> shift << 16)) for word in (a, b, c))
        return bfloat_bits(x * y + z) << shift if x * y + z else 0

    # The product of 0x3f90 and itself ends on a tie, which only the tiny addend breaks.
    inputs = inputs_from(
        [0x3F90_3F88, 0x3F88_3F90, 0x2000_A000], lambda rng: rng.getrandbits(32) & 0x81FF81FF | 0x3E003E00
    )
    inputs = [(a, b, c, d) if a >> 16 != 0x2000 else (0x3F883F90, b, a, d) for a, b, c, d in inputs]
    check_ptx({"fma.rn.bf16x2 r, a, b, c;": lambda a, b, c, d: fused(a, b, c, 0) | fused(a, b, c, 16)}, inputs)


def test_conversions_and_extremes_as_ptxas_compiles_them():
    def finite(x):
        return x if x != x else max(-65504, min(x, 65504))

    def double(word):
        return value(word) if word != bits(1e-40) else 0.0

    def greater_double(a, b, *_):
        result = -lesser(-double(a), -double(b))
        return None if result != result else pair(struct.unpack("<Q", struct.pack("<d", result))[0])

    check_ptx(
        {
            "cvt.rn.relu.f16x2.f32 r, a, b;": on_floats(lambda a, b, *_: packed(*(0 if x <= 0 else x for x in (b, a)))),
            "cvt.rn.satfinite.f16x2.f32 r, a, b;": on_floats(lambda a, b, *_: packed(finite(b), finite(a))),
            "cvt.rz.bf16x2.f32 r, a, b;": lambda a, b, *_: None if bits(math.nan) in (a, b) else a & ~0xFFFF | b >> 16,
            "cvt.rni.sat.u8.f32 r, a;": on_floats(lambda a, *_: 0 if a != a else round(clamp(a, 8, False))),
            "cvt.rzi.sat.s8.f32 r, a;": on_floats(lambda a, *_: 0 if a != a else int(clamp(a, 8, True))),
            "min.xorsign.abs.f32 r, a, b;": lambda a, b, *_: (
                None if a == b == bits(math.nan) else bits(lesser(abs(value(a)), abs(value(b)))) | (a ^ b) & 1 << 31
            ),
            "cvt.ftz.f64.f32 p, a; cvt.ftz.f64.f32 q, b; max.f64 p, p, q; mov.b64 {r, s}, p;": greater_double,
        },
        FLOATS,
    )


def test_a_long_integer_constant_becomes_a_float():
    check_ptx(long_integer_constants())
