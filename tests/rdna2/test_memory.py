"""LDS, GDS, scratch, global and flat memory."""

import numpy as np
import pytest

from rdna2.programs import integers, kernel, lifted_ops, run_body, run_job


def as_float(bits):
    return np.uint32(bits).view(np.float32)


# What is in memory afterwards, from the old word, v3 and v5.
UPDATES = {
    "ds_rsub_rtn_u32 v20, v7, v3": lambda old, x, y: x - old,
    "ds_sub_rtn_u32 v20, v7, v3": lambda old, x, y: old - x,
    "ds_dec_rtn_u32 v20, v7, v3": lambda old, x, y: x if old == 0 or old > x else old - 1,
    "ds_mskor_rtn_b32 v20, v7, v3, v5": lambda old, x, y: old & ~x | y,
    "ds_wrap_rtn_b32 v20, v7, v3, v5": lambda old, x, y: old - x if old >= x else old + y,
    "ds_cmpst_rtn_b32 v20, v7, v3, v5": lambda old, x, y: y if old == x else old,
    "ds_cmpst_rtn_f32 v20, v7, v3, v5": lambda old, x, y: y if as_float(old) == as_float(x) else old,
    "ds_wrxchg2_rtn_b32 v[20:21], v7, v3, v5 offset1:1": lambda old, x, y: x,
    "ds_condxchg32_rtn_b64 v[20:21], v7, v[3:4]": lambda old, x, y: x & 0x7FFFFFFF if x >> 31 else old,
    "ds_add_rtn_u64 v[20:21], v7, v[3:4]": lambda old, x, y: old + x,
    "ds_write_b32 v7, v3 offset:4; ds_read_b32 v20, v7; ds_xor_src2_b32 v7 offset:1": lambda old, x, y: old ^ x,
    "global_atomic_csub v20, v7, v3, s[4:5] glc": lambda old, x, y: max(old - x, 0),
    "v_mov_b32 v8, v5; v_mov_b32 v9, v3; global_atomic_fcmpswap v20, v7, v[8:9], s[4:5] glc": lambda old, x, y: (
        y if as_float(old) == as_float(x) else old
    ),
}


@pytest.mark.parametrize("processor", ["gfx1030", "gfx1013"])
def test_atomics_that_hosts_lack(processor):
    rows = integers(64)
    rows[::4, 2] = rows[::4, 0]
    rows[1, [0, 2]] = 0, 1 << 31
    updates = {text: new for text, new in UPDATES.items() if ("src2" in text) == (processor == "gfx1013")}
    body = "v_lshlrev_b32 v7, 3, v0\n"
    for at, text in enumerate(updates):
        put, get = "ds_write_b32 v7, v1", "ds_read_b32 v21, v7"
        if "global" in text:
            put, get = "global_store_dword v7, v1, s[4:5]", "global_load_dword v21, v7, s[4:5] glc"
        body += f"{put}; {text}; {get}; OUT {2 * at}, v20; OUT {2 * at + 1}, v21\n"
    found, _ = run_body(body, rows, 2 * len(updates), spare=512, shared=512, processor=processor)
    for at, (text, new) in enumerate(updates.items()):
        want = [[old, new(old, x, y) % 2**32] for old, x, y in rows[:, ::2].tolist()]
        assert found[:, 2 * at : 2 * at + 2].tolist() == want, text


MEMORIES = {
    "global": ("global_store_{} v7, {}, s[4:5]", "global_load_{} {}, v7, s[4:5]"),
    "scratch": ("scratch_store_{} v7, {}, off", "scratch_load_{} {}, v7, off"),
    "flat_lds": (
        "s_mov_b64 s[20:21], src_shared_base; v_mov_b32 v8, s21; flat_store_{} v[7:8], {}",
        "flat_load_{} {}, v[7:8]",
    ),
    "flat_scratch": (
        "s_mov_b64 s[20:21], src_private_base; v_mov_b32 v8, s21; flat_store_{} v[7:8], {}",
        "flat_load_{} {}, v[7:8]",
    ),
}


@pytest.mark.parametrize("memory", MEMORIES)
def test_halves_and_unaligned_addresses(memory):
    store, load = MEMORIES[memory]
    rows = integers(32)
    body = f"""v_lshlrev_b32 v7, 4, v0; {store.format("dwordx3", "v[1:3]")}
        {store.format("byte_d16_hi", "v4")} offset:9
        v_mov_b32 v20, v5; {load.format("sbyte_d16_hi", "v20")} offset:9; OUT 0, v20
        v_mov_b32 v20, v5; {load.format("short_d16", "v20")} offset:3; OUT 1, v20
        v_and_b32 v9, 3, v0; v_add_nc_u32 v7, v9, v7; {load.format("dword", "v20")}; OUT 2, v20
        {store.format("dword", "v6")}; v_lshlrev_b32 v7, 4, v0; {load.format("dwordx2", "v[20:21]")}; OUT 3, v20
        OUT 4, v21"""
    found, _ = run_body(body, rows, 5, spare=512, shared=512, local_memory=512)
    for lane, (row, got) in enumerate(zip(rows.tolist(), found.tolist())):
        data, at, byte = bytearray(rows[lane, :3].tobytes()), lane % 4, row[3] >> 16 & 255
        want = [row[4] & 0xFFFF | (byte | 0xFF00 * (byte >> 7)) << 16, row[4] & 0xFFFF0000 | data[3] | data[4] << 8]
        want.append(int.from_bytes(data[at : at + 4], "little"))
        data[at : at + 4] = row[5].to_bytes(4, "little")
        assert got == want + np.frombuffer(data[:8], np.uint32).tolist()


# Each leaves v1 in v7, plus the pointer in v10 if there is one, in a way that hides its low bits.
HIDDEN_OFFSETS = {
    "loaded": "v_add_nc_u32 v7, v10, v1",
    "chosen": "v_add_nc_u32 v7, v10, v1; v_cmp_eq_u32 vcc_lo, 0, v1; v_cndmask_b32 v7, v7, v10, vcc_lo",
    "branched": "v_mov_b32 v7, v10; s_cmp_eq_u32 s8, 99; s_cbranch_scc1 over; v_add_nc_u32 v7, v10, v1; over:",
    "looped": """v_mov_b32 v7, v10; s_mov_b32 s20, 2; again:; LOAD; v_add_nc_u32 v7, v10, v1
        s_sub_u32 s20, s20, 1; s_cmp_eq_u32 s20, 0; s_cbranch_scc0 again; OUT 0, v20; s_endpgm""",
    "spilled": "v_add_nc_u32 v7, v10, v1; scratch_store_dword off, v7, off; scratch_load_dword v7, off, off",
}


@pytest.mark.parametrize("how", HIDDEN_OFFSETS)
@pytest.mark.parametrize(
    ("start", "load"),
    [
        ("v_mov_b32 v10, s4; v_mov_b32 v8, s5", "global_load_dword v20, v[7:8], off"),
        ("v_mov_b32 v10, 0; s_mov_b32 s6, 64; s_mov_b32 s7, 0x31016fac", "buffer_load_dword v20, v7, s[4:7], 0 offen"),
        (
            "v_mov_b32 v10, 0; global_load_dwordx4 v[12:15], v10, s[4:5]; ds_write_b128 v10, v[12:15]",
            "ds_read_b32 v20, v7",
        ),
    ],
)
def test_an_address_whose_low_bits_are_unknown_may_be_unaligned(start, load, how):
    body = f"{start}; {HIDDEN_OFFSETS[how]}; LOAD; OUT 0, v20".replace("LOAD", load)
    job = kernel(body, 1, 8, shared=16, local_memory=4)
    found, _ = run_job(job, np.arange(8)[:, None], 1, bytes(range(64)), on="reference")
    assert found[:, 0].tolist() == [0x03020100 + 0x01010101 * offset for offset in range(8)]


def test_outside_lds_a_read_gives_zero_and_a_write_does_nothing():
    body = """v_lshlrev_b32 v7, 2, v0; ds_write_b32 v7, v1; ds_add_u32 v7, v1 offset:64; s_barrier
        ds_read_b32 v20, v7; OUT 0, v20"""
    rows = integers(32)
    assert run_body(body, rows, shared=64)[:, 0].tolist() == rows[:16, 0].tolist() + [0] * 16


@pytest.mark.parametrize("subgroup", [1, 8])
def test_a_wave_reduces_through_lds_with_no_barrier(subgroup):
    steps = "".join(
        f"ds_read_b32 v9, v7 offset:{4 * by}; v_add_nc_u32 v1, v1, v9; ds_write_b32 v7, v1;"
        for by in (32, 16, 8, 4, 2, 1)
    )
    body = f"v_lshlrev_b32 v7, 2, v0; ds_write_b32 v7, v1; v_cmpx_gt_u32 32, v0; {steps} OUT 0, v1"
    rows = integers(64)
    assert run_job(kernel(body, 1, 64, 64, shared=256), rows, 1, subgroup=subgroup)[0, 0] == rows[:, 0].sum(
        dtype=np.uint32
    )


def test_accesses_that_a_barrier_separates_get_no_other():
    body = """v_lshlrev_b32 v7, 3, v0; ds_write_b32 v7, v1; ds_write_b32 v7, v2 offset:4; s_barrier
        ds_read_b32 v9, v7; OUT 0, v9"""
    assert "wave_barrier" not in lifted_ops(kernel(body, 1, 64, shared=512))


def test_addresses_by_lane():
    rows = integers(32)
    body = """s_mov_b32 m0, 16; ds_write_addtid_b32 v1 offset:4; ds_read_addtid_b32 v20 offset:8; OUT 0, v20
        global_store_dword_addtid v2, s[4:5] offset:4; global_load_dword v60, s[0:1] offset:8 lds
        ds_read_addtid_b32 v20 offset:8; OUT 1, v20"""
    found, spare = run_body(body, rows, 2, spare=132, shared=256)
    assert found[:31, 0].tolist() == rows[1:, 0].tolist()
    assert found[:, 1].tolist() == rows[:, 2].tolist()
    assert spare[1:].tolist() == rows[:, 1].tolist()


@pytest.mark.parametrize("memory", ["", "gds"])
@pytest.mark.parametrize("wave", [32, 64])
def test_append_gives_each_active_lane_a_place_of_its_own(wave, memory):
    rows = integers(128)
    active = (rows[:, 1] & 1).astype(bool)
    body = f"""s_mov_b32 m0, {0x80100 if memory else 8}; v_mov_b32 v8, 0; ds_write_b32 v8, v8 offset:12; s_barrier
        v_and_b32 v7, 1, v2; v_cmpx_ne_u32 0, v7; ds_append v20 offset:4 {memory}
        v_mbcnt_lo_u32_b32 v20, exec_lo, v20; v_mbcnt_hi_u32_b32 v20, exec_hi, v20; OUT 0, v20
        s_barrier; ds_consume v21 offset:4 {memory}; s_barrier
        ds_read_b32 v21, v8 offset:{4 if memory else 12} {memory}; OUT 1, v21"""
    found = run_body(body, rows, 2, wave=wave, shared=16)
    assert sorted(found[active, 0]) == list(range(active.sum()))
    assert not found[:, 1].any()


def test_a_pointer_that_a_loop_moves_by_odd_steps():
    data = np.arange(32, dtype=np.uint8)
    body = """v_mov_b32 v7, s4; v_mov_b32 v8, s5; s_mov_b32 s20, 5; v_mov_b32 v20, 0
        again:; global_load_dword v9, v[7:8], off; v_add_nc_u32 v20, v9, v20; v_add_nc_u32 v7, 3, v7
        s_sub_u32 s20, s20, 1; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 again; OUT 0, v20"""
    found, _ = run_body(body, [[0]], spare=data)
    assert found[0, 0] == sum(int.from_bytes(data[at : at + 4].tobytes(), "little") for at in range(0, 15, 3))


def test_an_operand_read_straight_from_lds():
    body = """v_lshlrev_b32 v7, 2, v0; ds_write_b32 v7, v1; s_mov_b32 m0, 0x2007c; v_mov_b32 v20, src_lds_direct
        s_mov_b32 m0, 0x4007d; v_mov_b32 v21, src_lds_direct; OUT 0, v20; OUT 1, v21"""
    rows = np.arange(32)[:, None] + 0x8000
    assert run_body(body, rows, 2, shared=128).tolist() == [[0x801F, 0xFFFFFF80]] * 32


def test_a_scalar_load_in_a_loop_sees_a_store_once_the_cache_is_emptied():
    body = """s_mov_b32 s21, 3; v_mov_b32 v8, 0
        again:; s_load_dword s20, s[4:5], 0; v_add_nc_u32 v7, s20, 1; global_store_dword v8, v7, s[4:5]
        s_waitcnt_vscnt null, 0; s_dcache_inv; s_add_i32 s21, s21, -1; s_cmp_lg_u32 s21, 0; s_cbranch_scc1 again"""
    assert run_body(body, integers(1), spare=np.uint32([10]))[1].tolist() == [13]


def test_in_a_group_of_one_wave_a_fence_keeps_a_store_behind_the_other_lanes_loads():
    body = """v_mov_b32 v8, 0; global_load_dword v20, v8, s[4:5]; s_waitcnt vmcnt(0); buffer_gl0_inv
        global_store_dword v8, v0, s[4:5]; OUT 0, v20"""
    assert (run_body(body, integers(64), spare=np.uint32([99]), wave=64)[0] == 99).all()
