"""Float instructions, modifiers and modes against NumPy."""

import math
from fractions import Fraction

import numpy as np
import pytest

from rdna2.programs import FLUSH_DENORMALS, KEEP_DENORMALS, run_body

F32, F16 = np.float32, np.float16
SPECIAL = [
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    -0.5,
    2.5,
    -2.5,
    0.49999997,
    -1e-10,
    65504,
    65520,
    1e5,
    3e9,
    -3e9,
    np.inf,
    -np.inf,
    np.nan,
]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def floats(count=256, dtype=F32):
    random = np.random.default_rng(0)
    noise = random.normal(size=(count, 6)) * 10.0 ** random.integers(-3, 4, (count, 6))
    return np.where(random.random((count, 6)) < 0.5, random.choice(SPECIAL, (count, 6)), noise).astype(dtype)


def legacy(a, b):
    return np.where((a == 0) | (b == 0), F32(0), a * b)


def integer(x, low, high):
    return np.clip(np.nan_to_num(x.astype(np.float64), nan=0), low, high).astype(np.int64).astype(np.uint32)


def norm(x, signed):
    scaled = np.clip(np.nan_to_num(x.astype(F32), nan=0), -signed, 1) * F32(32767 if signed else 65535)
    return np.rint(scaled).astype(np.int64).astype(np.uint32) & 0xFFFF


def toward_zero(x):
    near = x.astype(F16)
    return (
        np.where(np.abs(near.astype(F32)) > np.abs(x), np.nextafter(near, F16(0)), near)
        .view(np.uint16)
        .astype(np.uint32)
    )


def median(a, b, c):
    return np.where(np.isnan(a) | np.isnan(b) | np.isnan(c), np.fmin(np.fmin(a, b), c), np.median([a, b, c], 0)) + 0


def check(table, rows, arguments, **fields):
    """Each instruction writes v20, which starts as v3. Results are compared bit for bit, but NaNs are all alike."""
    body = "\n".join(f"v_mov_b32 v20, v3; {text}; OUT {at}, v20" for at, text in enumerate(table))
    found = run_body(body, rows, len(table), threads=32, **fields)
    wrong = {}
    for (text, meaning), got in zip(table.items(), found.T):
        want = meaning(*arguments)
        bits = want.view(f"u{want.itemsize}")
        got = got.astype(bits.dtype)
        same = (got == bits) | (np.isnan(want) & np.isnan(got.view(want.dtype)))
        if not same.all():
            at = same.argmin()
            wrong[text] = ([argument[at] for argument in arguments], want[at], got.view(want.dtype)[at])
    assert wrong == {}


def test_single_precision():
    rows = floats()
    table = {
        "v_mad_f32 v20, v1, -v2, |v3|": lambda a, b, c: a * -b + abs(c),
        "v_mac_f32 v20, v1, v2": lambda a, b, c: a * b + c,
        "v_madmk_f32 v20, v1, 0x40400001, v2": lambda a, b, c: a * F32(3.0000002) + b,
        "v_madak_f32 v20, v1, v2, 0x40400000": lambda a, b, c: a * b + F32(3),
        "v_mul_legacy_f32 v20, v1, v2": lambda a, b, c: legacy(a, b),
        "v_mad_legacy_f32 v20, v1, v2, v3": lambda a, b, c: legacy(a, b) + c,
        "v_mac_legacy_f32 v20, v1, v2": lambda a, b, c: legacy(a, b) + c,
        "v_mullit_f32 v20, v1, v2, v3": lambda a, b, c: np.where(
            (b > np.finfo(F32).min) & (c > 0), legacy(a, b), np.finfo(F32).min
        ),
        "v_add_f32 v20, v1, v2 mul:4": lambda a, b, c: (a + b) * 4 + 0,
        "v_mul_f32 v20, v1, v2 clamp div:2": lambda a, b, c: np.fmin(np.fmax(a * b / 2, 0), 1) + 0,
        "v_med3_f32 v20, v1, v2, v3; v_add_f32 v20, 0, v20": median,
        "v_med3_f32 v20, 2.0, v1, -1.0": lambda a, b, c: np.fmin(np.fmax(a, -1), 2),
        "v_min3_f32 v20, v1, v2, v3; v_add_f32 v20, 0, v20": lambda a, b, c: np.fmin(np.fmin(a, b), c) + 0,
        "v_fract_f32 v20, v1": lambda a, b, c: np.minimum(a - np.floor(a), F32(0.99999994)),
        "v_cvt_flr_i32_f32 v20, v1": lambda a, b, c: integer(np.floor(a), -(2**31), 2**31 - 1),
        "v_cvt_rpi_i32_f32 v20, v1": lambda a, b, c: integer(np.floor(a.astype(float) + 0.5), -(2**31), 2**31 - 1),
        "v_cvt_off_f32_i4 v20, v1": lambda a, b, c: (((a.view(np.int32) & 15) ^ 8) - 8).astype(F32) / 16,
        "v_cvt_pknorm_i16_f32 v20, v1, v2": lambda a, b, c: norm(a, True) | norm(b, True) << 16,
        "v_cvt_pknorm_u16_f32 v20, v1, v2": lambda a, b, c: norm(a, False) | norm(b, False) << 16,
        "v_cvt_pkrtz_f16_f32 v20, v1, 0": lambda a, b, c: toward_zero(a).astype(np.uint16).view(F16),
        "v_cmp_tru_f32 s20, v1, v2; v_cndmask_b32 v20, 0, 1, s20": lambda a, b, c: np.ones(len(a), np.uint32),
        "v_cmp_nlg_f32 s20, v1, v2; v_cndmask_b32 v20, 0, 1, s20": lambda a, b, c: (~((a < b) | (a > b))).astype(
            np.uint32
        ),
    }
    check(table, rows.view(np.uint32), rows.T[:3].copy(), processor="gfx1013", rsrc1=FLUSH_DENORMALS)


def test_half_precision():
    rows = floats(dtype=F16)
    table = {
        "v_subrev_f16 v20, v1, v2": lambda a, ah, b, bh, c, ch: b - a,
        "v_fmaak_f16 v20, v1, v2, 0x4200": lambda a, ah, b, bh, c, ch: (a.astype(float) * b + 3).astype(F16),
        "v_fma_f16 v20, v1, 0.5, -v3 op_sel:[1,0,1,0]": lambda a, ah, b, bh, c, ch: (ah.astype(float) / 2 - ch).astype(
            F16
        ),
        "v_add_f16 v20, v1, v2; v_lshrrev_b32 v20, 16, v20": lambda a, ah, b, bh, c, ch: ch,
        "v_pk_fmac_f16 v20, v1, v2; v_lshrrev_b32 v20, 16, v20": lambda a, ah, b, bh, c, ch: (
            ah.astype(float) * bh + ch
        ).astype(F16),
        "v_pk_add_f16 v20, v1, v2 op_sel:[1,0] neg_lo:[0,1] clamp": lambda a, ah, b, bh, c, ch: (
            np.fmin(np.fmax(ah - b, 0), 1) + 0
        ),
        "v_fma_mixhi_f16 v20, v1, 2.0, 0 op_sel_hi:[1,0,0]; v_lshrrev_b32 v20, 16, v20": lambda a, *_: a * 2 + 0,
        "v_pack_b32_f16 v20, -v1, v2 op_sel:[1,0,0]": lambda a, ah, *_: -ah,
        "v_med3_f16 v20, v1, v2, v3; v_add_f16 v20, 0, v20": lambda a, ah, b, bh, c, ch: median(a, b, c),
        "v_fract_f16 v20, v1": lambda a, *_: np.minimum(a - np.floor(a), F16(0.9995)),
        "v_ldexp_f16 v20, v1, -13": lambda a, *_: np.ldexp(a.astype(float), -13).astype(F16),
        "v_frexp_mant_f16 v20, v1": lambda a, *_: np.frexp(a)[0],
        "v_frexp_exp_i16_f16 v20, v1": lambda a, *_: np.where(np.isfinite(a), np.frexp(a)[1], 0).astype(np.uint16),
        "v_cvt_norm_i16_f16 v20, v1": lambda a, *_: norm(a, True).astype(np.uint16),
        "v_cvt_f16_u16 v20, v1": lambda a, *_: a.view(np.uint16).astype(F16),
        "v_div_fixup_f16 v20, 1.0, v2, v1": lambda a, ah, b, *_: np.where(
            np.isfinite(a) & np.isfinite(b) & (a != 0) & (b != 0), np.sign(a) * np.sign(b), a / b
        ),
    }
    check(table, rows.view(np.uint32), rows.T.copy())


def class_of(x):
    quiet = x.view(f"u{x.itemsize}") >> np.finfo(x.dtype).nmant - 1 & 1
    size = np.select([np.isinf(x), abs(x) >= np.finfo(x.dtype).tiny, x != 0], [3, 2, 1], 0)
    return np.where(np.isnan(x), quiet.astype(int), np.where(np.signbit(x), 5 - size, 6 + size))


@pytest.mark.parametrize(("dtype", "operand"), [(F16, "v1"), (F32, "v1"), (np.float64, "v[1:2]")])
def test_every_class(dtype, operand):
    info, unsigned = np.finfo(dtype), f"u{np.dtype(dtype).itemsize}"
    values = np.array([0, info.smallest_subnormal, info.tiny, info.max, np.inf, np.nan, np.inf, 1], dtype)
    values.view(unsigned)[6] += 1
    values = np.concatenate([values, -values])
    rows = np.zeros((160, 3), np.uint32)
    rows[:, :2] = np.repeat(values.view(unsigned).astype(np.uint64), 10).view(np.uint32).reshape(-1, 2)
    rows[:, 2] = 1 << np.arange(160) % 10
    body = f"v_cmp_class_f{info.bits} s20, {operand}, v3; v_cndmask_b32 v20, 0, 1, s20; OUT 0, v20"
    assert run_body(body, rows).reshape(16, 10).tolist() == np.eye(10, dtype=int)[class_of(values)].tolist()


@pytest.mark.parametrize("dtype", [F32, np.float64])
def test_exponents_across_the_whole_range(dtype):
    info, random = np.finfo(dtype), np.random.default_rng(1)
    x = np.ldexp(random.uniform(-2, 2, 256), random.integers(info.minexp - info.nmant, info.maxexp - 1, 256)).astype(
        dtype
    )
    x[:3] = 0, np.inf, -0.0
    power = random.integers(-3 * info.maxexp, 3 * info.maxexp, 256).astype(np.int32)
    power[128:] = info.minexp - np.frexp(x[128:])[1] - random.integers(0, info.nmant + 3, 128)
    rows = np.column_stack([x.view(np.uint32).reshape(256, -1)[:, [0, -1]], power.view(np.uint32)])
    source, target, width = ("v1", "v20", 32) if dtype is F32 else ("v[1:2]", "v[20:21]", 64)
    body = f"""v_ldexp_f{width} {target}, {source}, v3; OUT 0, v20; OUT 1, v21
        v_frexp_mant_f{width} {target}, {source}; OUT 2, v20; OUT 3, v21; v_frexp_exp_i32_f{width} v20, {source}
        OUT 4, v20"""
    found, words = run_body(body, rows, 5, threads=32), width // 32
    assert found[:, :words].tobytes() == np.ldexp(x, power).tobytes()
    assert found[:, 2 : 2 + words].tobytes() == np.frexp(x)[0].tobytes()
    assert found[:, 4].astype(np.int32).tolist() == np.where(np.isfinite(x), np.frexp(x)[1], 0).tolist()


DIVISION = """
    v_div_scale_f32 v10, null, v2, v2, v1; v_div_scale_f32 v11, vcc_lo, v1, v2, v1; v_rcp_f32 v12, v10
    v_fma_f32 v13, -v10, v12, 1.0; v_fmac_f32 v12, v13, v12; v_mul_f32 v14, v11, v12; v_fma_f32 v13, -v10, v14, v11
    v_fmac_f32 v14, v13, v12; v_fma_f32 v13, -v10, v14, v11; v_div_fmas_f32 v13, v13, v12, v14
    v_div_fixup_f32 v20, v13, v2, v1
"""


def test_the_steps_of_a_division_round_correctly_at_every_exponent():
    random = np.random.default_rng(2)
    rows = random.integers(0, 1 << 32, (8192, 2)).astype(np.uint32)
    edge = random.choice([0, 0, 1, 2, 23, 24, 126, 127, 128, 252, 253, 254, 255], (4096, 2)).astype(np.uint32)
    rows[:4096] = rows[:4096] & 0x807FFFFF | edge << 23
    rows[::5] &= 0xFFF00000
    check({DIVISION: lambda a, b: a / b}, rows, rows.view(F32).T.copy())


def test_the_bits_of_two_over_pi():
    rows = np.array([[0, 0x3FF00000, part] for part in range(3)], np.uint32)
    found = run_body("v_trig_preop_f64 v[20:21], v[1:2], v3; OUT 0, v20; OUT 1, v21", rows, 2).view(np.float64)[:, 0]
    assert found[0] == math.floor(Fraction(0xA2F9836E4E441529, 1 << 11)) / 2**53
    assert int(sum(map(Fraction, found)) * 2**128) == 0xA2F9836E4E441529FC2757D1F534DDC0


def test_a_clamp_turns_nan_into_zero_only_under_dx10_rules():
    rows, body = np.array([[0x7FC00000]]), "v_add_f32 v20, v1, v1 clamp; OUT 0, v20"
    assert run_body(body, rows)[0, 0] == 0
    assert np.isnan(run_body(body, rows, rsrc1=KEEP_DENORMALS & ~(1 << 21)).view(F32)[0, 0])


def test_modes_change_as_the_program_goes():
    tiny, third = 0x00000003, 0x3EAAAAAB
    body = """
        v_add_f32 v20, v1, v1; OUT 0, v20; v_add_f32 v20, 1.0, v1 mul:2; OUT 1, v20
        s_denorm_mode 12; v_add_f32 v20, v1, v1; OUT 2, v20; v_cmp_eq_f32 s20, 0, v1
        v_cndmask_b32 v20, 0, 1, s20; OUT 3, v20
        s_denorm_mode 14; v_add_f32 v20, v1, v1; OUT 4, v20; v_mul_f32 v20, 0.5, v3; OUT 5, v20
        s_denorm_mode 13; v_mul_f32 v20, 0x4b000000, v1; OUT 6, v20; v_mul_f32 v20, 0.5, v3; OUT 7, v20
        s_getreg_b32 s21, hwreg(HW_REG_MODE, 0, 4); s_round_mode 3; v_add_f32 v20, 1.0, v2; OUT 8, v20
        s_setreg_b32 hwreg(HW_REG_MODE, 0, 4), s21; v_add_f32 v20, 1.0, v2; OUT 9, v20
    """
    found = run_body(body, [[tiny, third, 0x00800000]], 10)[0].tolist()
    assert found == [6, 0x3F800000, 0, 1, 0, 0x00400000, 0x01400000, 0, 0x3FAAAAAA, 0x3FAAAAAB]
