"""Scalar and vector integer instructions against the manual's meaning, written out in Python."""

import numpy as np
import pytest

from rdna2.programs import integers, run_body

M32, M64 = (1 << 32) - 1, (1 << 64) - 1


def sx(x, bits=32):
    return ((x & (1 << bits) - 1) ^ 1 << bits - 1) - (1 << bits - 1)


def sat(x, bits, signed):
    return min(max(x, -(1 << bits - 1) if signed else 0), (1 << bits - signed) - 1) & (1 << bits) - 1


def parts(x, bits, signed=False):
    return [sx(x >> at, bits) if signed else x >> at & (1 << bits) - 1 for at in range(0, 32, bits)]


def join(values, bits):
    return sum((value & (1 << bits) - 1) << bits * index for index, value in enumerate(values))


def lowest(x):
    return (x & -x).bit_length() - 1


def leading(x, bits):
    return bits - x.bit_length() if x else -1


def field(x, offset, width, signed):
    return (sx(x >> offset, width) if signed else x >> offset & (1 << width) - 1) if width else 0


def sad(x, y, bits=8, masked=False):
    return sum(abs(p - q) for p, q in zip(parts(x, bits), parts(y, bits)) if q or not masked)


def dot(x, y, bits, signed):
    return sum(p * q for p, q in zip(parts(x, bits, signed), parts(y, bits, signed)))


def perm(high, low, choices):
    data = parts(low, 8) + parts(high, 8)
    return join([data[c] if c < 8 else -(data[2 * c - 15] >> 7) if c < 12 else -(c > 12) for c in parts(choices, 8)], 8)


def low_half(old, x):
    return old & 0xFFFF0000 | x & 0xFFFF


def with_scc(x, bits=32):
    return x, x & (1 << bits) - 1 != 0


def quads(x):
    return [x >> at & 15 != 0 for at in range(0, 64, 4)]


# The result is in s[20:21], which start as s[12:13]. SCC starts as bit 0 of s13.
# A meaning takes the pairs s[8:9], s[10:11] and s[12:13], with their low words, and gives the result, perhaps with SCC.
SCALAR = {
    "s_add_i32 s20, s8, s10": lambda a, b, **_: (a + b, sx(a) + sx(b) != sx(a + b)),
    "s_sub_i32 s20, s8, s10": lambda a, b, **_: (a - b, sx(a) - sx(b) != sx(a - b)),
    "s_addc_u32 s20, s8, s10": lambda a, b, scc, **_: (a + b + scc, a + b + scc > M32),
    "s_addc_u32 s20, -1, -1": lambda scc, **_: (2 * M32 + scc, True),
    "s_subb_u32 s20, s8, s10": lambda a, b, scc, **_: (a - b - scc, a < b + scc),
    "s_addk_i32 s20, 0x8000": lambda c, **_: (c - 0x8000, sx(c) - 0x8000 != sx(c - 0x8000)),
    "s_mulk_i32 s20, 0xfffd": lambda c, **_: c * -3,
    "s_cmovk_i32 s20, 0xfffd": lambda c, scc, **_: -3 if scc else c,
    "s_min_i32 s20, s8, s10": lambda a, b, **_: (min(sx(a), sx(b)), sx(a) < sx(b)),
    "s_max_u32 s20, s8, s10": lambda a, b, **_: (max(a, b), a > b),
    "s_absdiff_i32 s20, s8, s10": lambda a, b, **_: with_scc(abs(sx(a - b))),
    "s_lshl4_add_u32 s20, s8, s10": lambda a, b, **_: (a * 16 + b, a * 16 + b > M32),
    "s_pack_lh_b32_b16 s20, s8, s10": lambda a, b, **_: a & 0xFFFF | b & 0xFFFF0000,
    "s_pack_hh_b32_b16 s20, s8, s10": lambda a, b, **_: a >> 16 | b & 0xFFFF0000,
    "s_pack_ll_b32_b16 s20, s8, s10": lambda a, b, **_: a & 0xFFFF | b << 16,
    "s_nand_b32 s20, s8, s10": lambda a, b, **_: with_scc(~(a & b)),
    "s_nor_b64 s[20:21], s[8:9], s[10:11]": lambda x, y, **_: with_scc(~(x | y), 64),
    "s_xnor_b64 s[20:21], s[8:9], s[10:11]": lambda x, y, **_: with_scc(~(x ^ y), 64),
    "s_and_b64 s[20:21], s[8:9], 0x80000001": lambda x, **_: with_scc(x & 0x80000001, 64),
    "s_cmov_b64 s[20:21], -2": lambda z, scc, **_: -2 if scc else z,
    "s_mov_b64 s[20:21], 1.0": lambda **_: 0x3FF << 52,
    "s_lshl_b64 s[20:21], s[8:9], s10": lambda x, b, **_: with_scc(x << b % 64, 64),
    "s_ashr_i64 s[20:21], s[8:9], s10": lambda x, b, **_: with_scc(sx(x, 64) >> b % 64, 64),
    "s_bfm_b32 s20, s8, s10": lambda a, b, **_: (1 << a % 32) - 1 << b % 32,
    "s_bfm_b64 s[20:21], s8, s10": lambda a, b, **_: (1 << a % 64) - 1 << b % 64,
    "s_bfe_u32 s20, s8, s10": lambda a, b, **_: with_scc(field(a, b % 32, b >> 16 & 127, False)),
    "s_bfe_i32 s20, s8, s10": lambda a, b, **_: with_scc(field(sx(a), b % 32, b >> 16 & 127, True)),
    "s_bfe_u64 s[20:21], s[8:9], s10": lambda x, b, **_: with_scc(field(x, b % 64, b >> 16 & 127, False), 64),
    "s_bfe_i64 s[20:21], s[8:9], s10": lambda x, b, **_: with_scc(field(sx(x, 64), b % 64, b >> 16 & 127, True), 64),
    "s_bcnt0_i32_b32 s20, s8": lambda a, **_: with_scc(32 - a.bit_count()),
    "s_bcnt0_i32_b64 s20, s[8:9]": lambda x, **_: with_scc(64 - x.bit_count()),
    "s_ff0_i32_b32 s20, s8": lambda a, **_: lowest(a ^ M32),
    "s_ff0_i32_b64 s20, s[8:9]": lambda x, **_: lowest(x ^ M64),
    "s_flbit_i32 s20, s8": lambda a, **_: leading(max(sx(a), ~sx(a)), 32),
    "s_flbit_i32_i64 s20, s[8:9]": lambda x, **_: leading(max(sx(x, 64), ~sx(x, 64)), 64),
    "s_bitset0_b32 s20, s8": lambda a, c, **_: c & ~(1 << a % 32),
    "s_bitset1_b64 s[20:21], s8": lambda a, z, **_: z | 1 << a % 64,
    "s_bitcmp1_b64 s[8:9], s10": lambda x, b, c, **_: (c, x >> b % 64 & 1),
    "s_cmpk_ge_i32 s8, 0x8000": lambda a, c, **_: (c, sx(a) >= -0x8000),
    "s_cmpk_le_u32 s8, 0x8000": lambda a, c, **_: (c, a <= 0x8000),
    "s_wqm_b64 s[20:21], s[8:9]": lambda x, **_: with_scc(join([-q for q in quads(x)], 4), 64),
    "s_quadmask_b64 s[20:21], s[8:9]": lambda x, **_: with_scc(join(quads(x), 1), 64),
    "s_bitreplicate_b64_b32 s[20:21], s8": lambda a, **_: join([-bit for bit in parts(a, 1)], 2),
    "s_mov_b32 s20, src_scc": lambda scc, **_: scc,
    "s_mov_b64 vcc, s[8:9]; s_mov_b32 s20, src_vccz": lambda a, **_: a == 0,
    "s_mov_b32 vcc_hi, s8; v_cmp_eq_u32 vcc_lo, 0, v0; s_mov_b32 s20, vcc_hi": lambda a, **_: a,
    "s_bfm_b32 m0, 1, s13; s_min_u32 m0, m0, 2; s_movrels_b32 s20, s8; s_bitcmp1_b32 s13, 0": lambda x, b, z, **_: (
        b if z >> 32 & 31 else x >> 32
    ),
    "s_and_b32 m0, s13, 1; s_movreld_b32 s19, s8": lambda a, c, scc, **_: a if scc else c,
    "s_mov_b32 m0, 0x10002; s_movrelsd_2_b32 s19, s8": lambda b, **_: b,
}

# The result is in v[20:21], which start as v[5:6]. The words are v1, v3 and v5, and the pairs start there.
VECTOR = {
    "v_add_nc_u32 v20, v1, v3 clamp": lambda a, b, **_: sat(a + b, 32, False),
    "v_subrev_nc_u32 v20, v1, v3 clamp": lambda a, b, **_: sat(b - a, 32, False),
    "v_add_nc_i32 v20, v1, v3 clamp": lambda a, b, **_: sat(sx(a) + sx(b), 32, True),
    "v_sub_nc_i32 v20, v1, v3 clamp": lambda a, b, **_: sat(sx(a) - sx(b), 32, True),
    "v_subrev_co_u32 v20, vcc_lo, v1, v3; v_subrev_co_ci_u32 v[21:21], vcc_lo, v2, v4, vcc_lo": lambda x, y, **_: y - x,
    "v_add_nc_i16 v20, v1, v3 op_sel:[1,0,1] clamp": lambda a, b, c, **_: join(
        [c, sat(sx(a >> 16, 16) + sx(b, 16), 16, True)], 16
    ),
    "v_sub_nc_u16 v20, v1, v3 clamp": lambda a, b, c, **_: low_half(c, sat(a % 65536 - b % 65536, 16, False)),
    "v_mad_u16 v20, v1, v3, v5 clamp": lambda a, b, c, **_: low_half(
        c, sat(a % 65536 * (b % 65536) + c % 65536, 16, False)
    ),
    "v_mad_i16 v20, v1, v3, v5 clamp": lambda a, b, c, **_: low_half(
        c, sat(sx(a, 16) * sx(b, 16) + sx(c, 16), 16, True)
    ),
    "v_mad_i32_i16 v20, v1, v3, v5 op_sel:[0,1,0,0]": lambda a, b, c, **_: sx(a, 16) * sx(b >> 16, 16) + c,
    "v_mad_u32_u24 v20, v1, v3, v5 clamp": lambda a, b, c, **_: sat(a % 2**24 * (b % 2**24) + c, 32, False),
    "v_mad_i32_i24 v20, v1, v3, v5 clamp": lambda a, b, c, **_: sat(sx(a, 24) * sx(b, 24) + sx(c), 32, True),
    "v_mul_hi_i32 v20, v1, v3": lambda a, b, **_: sx(a) * sx(b) >> 32,
    "v_mad_u64_u32 v[20:21], null, v1, v3, v[5:6] clamp": lambda a, b, z, **_: sat(a * b + z, 64, False),
    "v_mad_i64_i32 v[20:21], null, v1, v3, v[5:6] clamp": lambda a, b, z, **_: sat(sx(a) * sx(b) + sx(z, 64), 64, True),
    "v_mad_u64_u32 v[22:23], s20, v1, v3, v[5:6]; v_cndmask_b32 v20, 0, 1, s20": lambda a, b, z, **_: a * b + z > M64,
    "v_min3_i16 v20, v1, v3, v5": lambda a, b, c, **_: low_half(c, min(sx(a, 16), sx(b, 16), sx(c, 16))),
    "v_max3_u32 v20, v1, v3, v5": lambda a, b, c, **_: max(a, b, c),
    "v_med3_u16 v20, v1, v3, v5": lambda a, b, c, **_: low_half(c, sorted(v % 65536 for v in (a, b, c))[1]),
    "v_ashrrev_i16 v20, v1, v3": lambda a, b, c, **_: low_half(c, sx(b, 16) >> a % 16),
    "v_ashrrev_i64 v[20:21], v1, v[3:4]": lambda a, y, **_: sx(y, 64) >> a % 64,
    "v_pk_mad_i16 v20, v1, v3, v5 op_sel:[1,0,0] op_sel_hi:[0,1,1] clamp": lambda a, b, c, **_: join(
        [sat(p * q + r, 16, True) for p, q, r in zip(parts(a, 16, True)[::-1], parts(b, 16, True), parts(c, 16, True))],
        16,
    ),
    "v_pk_mul_lo_u16 v20, v1, -2": lambda a, **_: join([a * -2, -(a >> 16)], 16),
    "v_dot2_i32_i16 v20, v1, v3, v5 clamp": lambda a, b, c, **_: sat(dot(a, b, 16, True) + sx(c), 32, True),
    "v_dot2_u32_u16 v20, v1, v3, v5 clamp": lambda a, b, c, **_: sat(dot(a, b, 16, False) + c, 32, False),
    "v_dot4_i32_i8 v20, v1, v3, v5": lambda a, b, c, **_: dot(a, b, 8, True) + c,
    "v_dot8_i32_i4 v20, v1, v3, v5": lambda a, b, c, **_: dot(a, b, 4, True) + c,
    "v_dot8_u32_u4 v20, v1, v3, v5": lambda a, b, c, **_: dot(a, b, 4, False) + c,
    "v_sad_u32 v20, v1, v3, v5": lambda a, b, c, **_: abs(a - b) + c,
    "v_sad_u16 v20, v1, v3, v5 clamp": lambda a, b, c, **_: sat(sad(a, b, 16) + c, 32, False),
    "v_sad_hi_u8 v20, v1, v3, v5": lambda a, b, c, **_: (sad(a, b) << 16) + c,
    "v_msad_u8 v20, v1, v3, v5": lambda a, b, c, **_: sad(a, b, masked=True) + c,
    "v_qsad_pk_u16_u8 v[20:21], v[1:2], v3, v[5:6]": lambda x, b, z, **_: join(
        [sad(x >> 8 * at, b) + (z >> 16 * at) for at in range(4)], 16
    ),
    "v_mqsad_u32_u8 v[18:21], v[1:2], v3, v[3:6]": lambda x, b, z, **_: join(
        [sad(x >> 16 + 8 * at, b, masked=True) + (z >> 32 * at) for at in range(2)], 32
    ),
    "v_lerp_u8 v20, v1, v3, v5": lambda a, b, c, **_: join(
        [p + q + r % 2 >> 1 for p, q, r in zip(parts(a, 8), parts(b, 8), parts(c, 8))], 8
    ),
    "v_and_b32 v22, 0x0f0f0f0f, v5; v_perm_b32 v20, v1, v3, v22": lambda a, b, c, **_: perm(a, b, c & 0x0F0F0F0F),
    "v_perm_b32 v20, v1, v3, 0xff0b0803": lambda a, b, **_: perm(a, b, 0xFF0B0803),
    "v_alignbyte_b32 v20, v1, v3, v5": lambda a, b, c, **_: (a << 32 | b) >> c % 4 * 8,
    "v_bfe_i32 v20, v1, v3, v5": lambda a, b, c, **_: field(sx(a), b % 32, c % 32, True),
    "v_bfm_b32 v20, v1, v3": lambda a, b, **_: (1 << a % 32) - 1 << b % 32,
    "v_cvt_pk_u16_u32 v20, v1, v3": lambda a, b, **_: join([min(a, 65535), min(b, 65535)], 16),
    "v_cvt_pk_i16_i32 v20, v1, v3": lambda a, b, **_: join([sat(sx(a), 16, True), sat(sx(b), 16, True)], 16),
    "v_sat_pk_u8_i16 v20, v1": lambda a, c, **_: low_half(c, join([sat(p, 8, False) for p in parts(a, 16, True)], 8)),
    "v_mov_b32 v22, v1; v_swap_b32 v22, v20; v_sub_nc_u32 v20, v20, v22": lambda a, c, **_: a - c,
    "s_mov_b32 m0, 0x10002; v_mov_b32 v24, v3; v_swaprel_b32 v19, v22": lambda b, **_: b,
    "s_mov_b32 m0, 2; v_movrelsd_b32 v18, v1": lambda b, **_: b,
    "s_mov_b32 s20, 0; v_cndmask_b32 v20, -v1, |v3|, s20": lambda a, **_: a ^ 1 << 31,
    "v_add_nc_u32_sdwa v20, sext(v1), v3 dst_sel:BYTE_1 dst_unused:UNUSED_SEXT "
    "src0_sel:BYTE_3 src1_sel:WORD_1": lambda a, b, **_: sx(sx(a >> 24, 8) + (b >> 16), 8) << 8,
    "v_mov_b32_sdwa v20, v1 dst_sel:BYTE_2 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_1": lambda a, c, **_: (
        c & 0xFF00FFFF | a << 8 & 0xFF0000
    ),
    "v_cmp_ge_i64 s20, v[1:2], v[3:4]; v_cndmask_b32 v20, 0, 1, s20": lambda x, y, **_: sx(x, 64) >= sx(y, 64),
    "v_cmp_le_u64 s20, v[1:2], 0x80000000; v_cndmask_b32 v20, 0, 1, s20": lambda x, **_: x <= 1 << 31,
    "v_cmp_t_u32 s20, v1, v3; v_cndmask_b32 v20, 0, 1, s20": lambda **_: 1,
}


def expected(table, row):
    a, a_high, b, b_high, c, c_high = map(int, row)
    known = {
        "a": a,
        "b": b,
        "c": c,
        "x": a | a_high << 32,
        "y": b | b_high << 32,
        "z": c | c_high << 32,
        "scc": c_high & 1,
    }
    for text, meaning in table.items():
        found = meaning(**known)
        value, scc = found if isinstance(found, tuple) else (found, known["scc"])
        yield text, [value & M32, value >> 32 & M32 if "21]" in text else c_high, int(scc)]


@pytest.mark.parametrize("table", [SCALAR, VECTOR], ids=["scalar", "vector"])
def test_instructions_mean_what_the_manual_says(table):
    before, after = (
        "v_mov_b32 v20, v5; v_mov_b32 v21, v6",
        "OUT {}, v20; OUT {}, v21; v_and_b32 v20, 1, v6; OUT {}, v20",
    )
    if table is SCALAR:
        before = "s_mov_b64 s[20:21], s[12:13]; s_bitcmp1_b32 s13, 0"
        after = "OUT {}, s20; OUT {}, s21; s_cselect_b32 s20, 1, 0; OUT {}, s20"
    body = "\n".join(
        f"{before}; {text}; {after.format(3 * at, 3 * at + 1, 3 * at + 2)}" for at, text in enumerate(table)
    )
    rows = integers(256)
    found = run_body(body, rows, 3 * len(table), threads=1 if table is SCALAR else 32).reshape(len(rows), -1, 3)
    wrong = {}
    for row, results in zip(rows, found):
        for (text, want), got in zip(expected(table, row), results.tolist()):
            if want != got:
                wrong[text] = [list(map(hex, values)) for values in (row, want, got)]
    assert wrong == {}


def test_a_wide_scalar_load_reads_its_base_before_it_overwrites_it():
    rows = np.arange(6, dtype=np.uint32)[None] + 10
    body = "s_mov_b64 s[16:17], s[0:1]; s_load_dwordx4 s[16:19], s[16:17], 4; OUT 0, s16; OUT 1, s19"
    assert run_body(body, rows, 2).tolist() == [[11, 14]]
