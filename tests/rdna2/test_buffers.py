"""Buffer instructions: bounds, layouts and formats, through bindings and through V#s that only the shader sees."""

import struct

import numpy as np
import pytest

from rdna2.programs import translate
from rdna2.state import DATA, TABLE, bits, buffer, compute, compute_job, pointer, words

COUNTING = np.arange(100, 356, dtype=np.uint32)
HOSTS = {
    "checked": {"robust_buffers": False, "sbuf_align": 256},
    "robust": {"robust_buffers": True},
    "unbound": {"storage_buffers": 4},
}


def through(how, body, descriptor, data=COUNTING, **options):
    """Runs `body` with the V# in s[8:11]: from user data, or from memory that the job does not show."""
    if how in HOSTS:
        return compute(body, [0] * 4 + descriptor, memory={DATA: data}, host=HOSTS[how], **options)
    hidden = {TABLE: words(pointer(TABLE + 16), [0, 0], descriptor), DATA: data}
    fetch = "s_load_dwordx2 s[4:5], s[4:5], 0; s_load_dwordx4 s[8:11], s[4:5], 0;"
    return compute(fetch + body, pointer(TABLE), memory=hidden, **options)


every_way = pytest.mark.parametrize("how", [*HOSTS, "hidden"])


@every_way
def test_raw_bounds_hold_dword_by_dword_and_count_the_scalar_offset(how):
    body = """v_lshlrev_b32 v1, 2, v0; buffer_load_dwordx3 v[2:4], v1, s[8:11], 4 offen offset:4
        OUT 0, v2; OUT 1, v3; OUT 2, v4"""
    found, _ = through(how, body, buffer(DATA + 20, 28), results=3)
    assert found.tolist() == [[105 + at if at < 7 else 0 for at in range(lane + 2, lane + 5)] for lane in range(8)]


@every_way
@pytest.mark.parametrize(
    ("mode", "records", "inside"),
    [
        (0, 5, lambda index, dword: index < 5 and dword < 3),
        (1, 5, lambda index, dword: index < 5),
        (2, 1, lambda index, dword: True),
        (2, 0, lambda index, dword: False),
        (3, 40, lambda index, dword: 3 * index + dword < 10),
    ],
)
def test_bounds_modes(how, mode, records, inside):
    body = "buffer_load_dwordx2 v[2:3], v0, s[8:11], 0 idxen offset:8; OUT 0, v2; OUT 1, v3"
    found, _ = through(how, body, buffer(DATA, records, 12, mode), results=2)
    assert found.tolist() == [[(100 + 3 * lane + at) * inside(lane, at) for at in (2, 3)] for lane in range(8)]


@every_way
def test_swizzled_records_are_interleaved_and_may_add_the_lane(how):
    body = "v_mov_b32 v1, 3; buffer_load_dwordx2 v[2:3], v1, s[8:11], 0 idxen offset:4; OUT 0, v2; OUT 1, v3"
    found, _ = through(how, body, buffer(DATA, 10, 12, 1, interleave=0, add_lane=True), results=2)
    wanted = [[(100 + index // 8 * 24 + 8 * at + index % 8) * (index < 10) for at in (1, 2)] for index in range(3, 11)]
    assert found.tolist() == wanted


@every_way
def test_bytes_and_halves_at_an_odd_base_and_stride(how):
    data = np.arange(120, 184, dtype=np.uint8)
    body = """v_mov_b32 v3, 0x11112222; v_mov_b32 v4, 0x33334444
        buffer_load_sbyte v2, v0, s[8:11], 0 idxen; buffer_load_ubyte_d16_hi v3, v0, s[8:11], 0 idxen offset:1
        buffer_load_sbyte_d16 v4, v0, s[8:11], 0 idxen; buffer_store_byte_d16_hi v4, v0, s[8:11], 0 idxen offset:2
        OUT 0, v2; OUT 1, v3; OUT 2, v4"""
    found, memory = through(how, body, buffer(DATA + 1, 8, 3, 1), data, results=3)
    signed = data[1:25:3].view(np.int8).astype(np.int64)
    assert found[:, 0].view(np.int32).tolist() == signed.tolist()
    assert found[:, 1].tolist() == [int(byte) << 16 | 0x2222 for byte in data[2:26:3]]
    assert found[:, 2].tolist() == (signed & 0xFFFF | 0x33330000).tolist()
    data[3:27:3] = 0x33
    assert memory[DATA].tolist() == data.tolist()


@every_way
def test_unaligned_dwords_and_halves(how):
    data = np.arange(100, 228, dtype=np.uint8)
    body = """v_mul_u32_u24 v1, 13, v0; buffer_load_dwordx2 v[2:3], v1, s[8:11], 0 offen
        buffer_load_sshort v4, v1, s[8:11], 0 offen offset:8; OUT 0, v2; OUT 1, v3; OUT 2, v4
        buffer_store_short v4, v1, s[8:11], 0 offen; buffer_store_dwordx2 v[2:3], v1, s[8:11], 0 offen offset:3"""
    found, memory = through(how, body, buffer(DATA, 128), data, results=3)
    rows = data[:104].reshape(8, 13)
    assert found.view(np.int32).tolist() == [list(struct.unpack("<iih", row[:10])) for row in rows]
    rows[:, :11] = rows[:, [8, 9, 2, *range(8)]]
    assert memory[DATA].tolist() == data.tolist()


# The first number of a run of formats, its channels' widths, and its kinds.
KINDS = ["unorm", "snorm", "uscaled", "sscaled", "uint", "sint", "float"]
RUNS = [
    (1, [8], KINDS[:6]),
    (7, [16], KINDS),
    (14, [8, 8], KINDS[:6]),
    (20, [32], KINDS[4:]),
    (23, [16, 16], KINDS),
    (30, [11, 11, 10], KINDS),
    (37, [10, 11, 11], KINDS),
    (44, [2, 10, 10, 10], KINDS[:6]),
    (50, [10, 10, 10, 2], KINDS[:6]),
    (56, [8] * 4, KINDS[:6]),
    (62, [32] * 2, KINDS[4:]),
    (65, [16] * 4, KINDS),
    (72, [32] * 3, KINDS[4:]),
    (75, [32] * 4, KINDS[4:]),
]
FORMATS = [(first + index, widths, kind) for first, widths, kinds in RUNS for index, kind in enumerate(kinds)]


def channel(field, width, kind):
    signed = field - (field >> width - 1 << width)
    if width == 32 or kind == "uint":
        return field
    if kind == "sint":
        return signed & 0xFFFFFFFF
    if kind == "float":
        return bits(np.uint16(field << max(15 - width, 0)).view(np.float16))[0]
    scaled = {"unorm": field / (2**width - 1), "snorm": max(signed / (2 ** (width - 1) - 1), -1), "uscaled": field}
    return bits(scaled.get(kind, signed))[0]


def sample_fields(widths, kind, random):
    """Fields that survive a round trip: no NaN, and not the second pattern for -1."""
    fields = [int(random.integers(1 << width)) for width in widths]
    if kind == "float":
        return [field & ~(1 << width - (2 if width >= 16 else 1)) for field, width in zip(fields, widths, strict=True)]
    return [field | (kind == "snorm") for field in fields]


@pytest.mark.parametrize("how", ["table", "hidden"])
def test_every_format_loads_and_stores(how):
    random = np.random.default_rng(5)
    count = len(FORMATS)
    fields = [sample_fields(widths, kind, random) for _, widths, kind in FORMATS]
    elements = [
        sum(field << sum(widths[:n]) for n, field in enumerate(row)).to_bytes(16, "little")
        for row, (_, widths, _) in zip(fields, FORMATS, strict=True)
    ]
    table = words(*(buffer(DATA + 16 * n, 2, 16 * count, 1, number) for n, (number, _, _) in enumerate(FORMATS)))
    step = """s_load_dwordx4 s[8:11], s[4:5], {at}; v_mov_b32 v1, 1
        buffer_load_format_xyzw v[2:5], off, s[8:11], 0; buffer_store_format_xyzw v[2:5], v1, s[8:11], 0 idxen
        buffer_store_dwordx4 v[2:5], off, s[96:99], {at}"""
    if how == "table":
        body = ";".join(f"s_movk_i32 s6, {16 * n};" + step.format(at="s6") for n in range(count))
    else:
        body = f"s_mov_b32 s6, 0; next: {step.format(at='s6')}; s_add_u32 s6, s6, 16"
        body += f"; s_cmp_lt_u32 s6, {16 * count}; s_cbranch_scc1 next"
    data = np.frombuffer(b"".join(elements) + bytes(16 * count), np.uint8)
    found, memory = compute(body, pointer(TABLE), {TABLE: table}, {DATA: data}, threads=1, results=4 * count)
    for got, row, (number, widths, kind) in zip(found.reshape(-1, 4), fields, FORMATS, strict=True):
        wanted = [channel(field, width, kind) for field, width in zip(row, widths, strict=True)]
        wanted += [0, 0, 0, 1 if "int" in kind else bits(1)[0]][len(widths) :]
        # A host's division may be off in the last two places.
        assert np.abs(got.astype(np.int64) - wanted).max() <= (2 if "norm" in kind else 0), number
    assert memory[DATA].tobytes() == 2 * b"".join(elements)


@every_way
def test_dst_sel_applies_to_loads_and_backwards_to_stores(how):
    body = """buffer_load_format_xyzw v[2:5], off, s[8:11], 0; OUT 0, v2; OUT 1, v3; OUT 2, v4; OUT 3, v5
        tbuffer_load_format_xy v[6:7], off, s[8:11], 0 format:[BUF_FMT_8_8_8_8_UINT]; OUT 4, v6; OUT 5, v7
        v_mov_b32 v3, 300; buffer_store_format_xyzw v[2:5], off, s[8:11], 0 offset:4"""
    descriptor = buffer(DATA, 8, format=60, swizzle="zyx1")
    found, memory = through(how, body, descriptor, np.uint8([1, 2, 3, 4, 9, 9, 9, 9]), threads=1, results=6)
    assert found.tolist() == [[3, 2, 1, 1, 1, 2]]
    assert memory[DATA][4:].tolist() == [1, 255, 3, 0]


@every_way
def test_d16_formats_pack_halves_and_keep_the_other_half(how):
    body = """v_mov_b32 v3, 0x12340000; v_mov_b32 v4, 0x5678
        buffer_load_format_d16_xyz v[2:3], off, s[8:11], 0; buffer_load_format_d16_hi_x v4, off, s[8:11], 0
        buffer_store_format_d16_xyzw v[2:3], off, s[8:11], 0 offset:16; OUT 0, v2; OUT 1, v3; OUT 2, v4"""
    data = np.float32([1, -2, 0.5, 7, 0, 0, 0, 0])
    found, memory = through(how, body, buffer(DATA, 32, format=77), data, threads=1, results=3)
    assert found.tolist() == [[0xC0003C00, 0x12343800, 0x3C005678]]
    assert memory[DATA][4:].tolist() == [1, -2, 0.5, float(np.uint16(0x1234).view(np.float16))]


@every_way
@pytest.mark.parametrize(
    ("name", "old", "data", "new"),
    [
        ("sub", [5], [7], [0xFFFFFFFE]),
        ("csub", [5], [7], [0]),
        ("csub", [9], [7], [2]),
        ("inc", [7], [7], [0]),
        ("dec", [0], [7], [7]),
        ("fmin", bits(2), bits(-3), bits(-3)),
        ("fcmpswap", bits(-0.0), bits(4, 0), bits(4)),
        ("fcmpswap", bits(np.nan), bits(4, np.nan), bits(np.nan)),
        ("sub_x2", [0, 5], [1, 1], [0xFFFFFFFF, 3]),
        ("smax_x2", [9, 0xFFFFFFFF], [1, 0], [1, 0]),
        ("cmpswap_x2", [3, 4], [8, 9, 3, 4], [8, 9]),
    ],
)
def test_atomics(how, name, old, data, new):
    moves = "".join(f"v_mov_b32 v{2 + n}, {word};" for n, word in enumerate(data))
    registers = f"v[2:{1 + len(data)}]" if len(data) > 1 else "v2"
    body = f"{moves} v_lshlrev_b32 v1, 3, v0; buffer_atomic_{name} {registers}, v1, s[8:11], 0 offen glc; OUT 0, v2"
    found, memory = through(how, body, buffer(DATA, 8), words(old, [6] * (4 - len(old))), threads=2)
    assert found[:, 0].tolist() == [old[0], 0]
    assert memory[DATA].tolist() == new + [6] * (4 - len(new))


@every_way
def test_a_scalar_load_stops_at_records_times_stride(how):
    body = "s_buffer_load_dwordx4 s[8:11], s[8:11], 0x10; OUT 0, s8; OUT 1, s9; OUT 2, s10; OUT 3, s11"
    found, _ = through(how, body, buffer(DATA + 4, 2, 12), threads=1, results=4)
    assert found.tolist() == [[105, 106, 0, 0]]


@pytest.mark.parametrize("count", [0, 1])
def test_constants_are_uniform_buffers_as_far_as_the_host_allows(count):
    body = "s_buffer_load_dwordx2 s[12:13], s[4:7], 12; s_buffer_load_dword s14, s[8:11], 0; OUT 0, s13; OUT 1, s14"
    user = [*buffer(DATA + 4, 20), *buffer(DATA + 40, 4)]
    found, _ = compute(body, user, memory={DATA: COUNTING}, threads=1, results=2, host={"uniform_buffers": count})
    assert found.tolist() == [[105, 110]]
    resources = translate(compute_job(body, user), uniform_buffers=count).reflection.resources
    assert sum(each.descriptor == "uniform_buffer" and each.slot != "c0" for each in resources) == count


def test_scalar_stores_and_atomics_happen_once_for_the_wave():
    body = """s_mov_b32 s8, 5; s_mov_b32 s9, 77
        s_atomic_add s8, s[4:5], 4 glc; s_store_dword s9, s[4:5], 8; s_dcache_wb; s_waitcnt lgkmcnt(0)
        s_load_dword s10, s[4:5], 8 glc; OUT 0, s8; OUT 1, s10"""
    found, memory = compute(body, pointer(DATA), memory={DATA: COUNTING[:4]}, results=2, processor="gfx1013")
    assert found.tolist() == [[101, 77]] * 8
    assert memory[DATA].tolist() == [100, 106, 77, 103]


def test_a_load_can_go_to_lds():
    body = """s_mov_b32 m0, 64; v_lshlrev_b32 v1, 2, v0; buffer_load_dword v1, s[4:7], 0 offen lds
        s_waitcnt vmcnt(0); v_xor_b32 v1, 4, v1; ds_read_b32 v2, v1 offset:64; OUT 0, v2"""
    found, _ = compute(body, buffer(DATA, 64), memory={DATA: COUNTING}, shared=512)
    assert found[:, 0].tolist() == [100 + (lane ^ 1) for lane in range(8)]
