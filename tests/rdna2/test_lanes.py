"""Cross-lane instructions, and masks as numbers."""

import numpy as np
import pytest

from rdna2.programs import INPUT, OUTPUT, integers, kernel, lifted_ops, run_body, run_job
from support.running import run

WAVES = pytest.mark.parametrize("wave", [32, 64])
# Lanes whose v2 is even are switched off.
SOME_LANES = "v_and_b32 v7, 1, v2; v_cmpx_ne_u32 0, v7"
ALL_LANES = "s_mov_bW EXEC, -1"


def pair(wave, first):
    return f"s{first}" if wave == 32 else f"s[{first}:{first + 1}]"


def reverse5(lane):
    return int(f"{lane & 31:05b}"[::-1], 2)


# Each writes v20, which starts as v3, from v1. Then come the source lane, and what an inactive source gives.
MOVES = {
    "v_mov_b32_dpp v20, v1 row_shl:3 fi:1": (lambda lane: lane + 3 if lane % 16 < 13 else None, "value"),
    "v_mov_b32_dpp v20, v1 row_share:5": (lambda lane: lane & ~15 | 5, "old"),
    "v_mov_b32_dpp v20, v1 row_xmask:9 bound_ctrl:1": (lambda lane: lane ^ 9, "zero"),
    "v_mov_b32_dpp v20, v1 quad_perm:[3,3,0,1]": (lambda lane: lane & ~3 | (3, 3, 0, 1)[lane % 4], "old"),
    "v_mov_b32_dpp v20, v1 dpp8:[7,0,1,1,2,6,5,4]": (
        lambda lane: lane & ~7 | (7, 0, 1, 1, 2, 6, 5, 4)[lane % 8],
        "zero",
    ),
    "v_mov_b32_dpp v20, v1 dpp8:[1,0,3,2,5,4,7,6] fi:1": (lambda lane: lane ^ 1, "value"),
    "v_permlane16_b32 v20, v1, 0x11111111, 2": (
        lambda lane: lane & ~15 | (1 if lane % 16 < 8 else 2 * (lane % 16 == 8)),
        "old",
    ),
    "v_permlanex16_b32 v20, v1, -1, -1 op_sel:[0,1]": (lambda lane: lane ^ 16 | 15, "zero"),
    "v_permlanex16_b32 v20, v1, 0, 0 op_sel:[1,0]": (lambda lane: lane & ~15 ^ 16, "value"),
    "ds_swizzle_b32 v20, v1 offset:swizzle(ROTATE,0,3)": (lambda lane: lane & 32 | lane + 3 & 31, "zero"),
    "ds_swizzle_b32 v20, v1 offset:swizzle(ROTATE,1,1)": (lambda lane: lane & 32 | lane - 1 & 31, "zero"),
    "ds_swizzle_b32 v20, v1 offset:swizzle(FFT,16)": (lambda lane: lane & 48 | reverse5(lane) >> 1, "zero"),
    "v_mul_u32_u24 v7, 12, v0; ds_bpermute_b32 v20, v7, v1 offset:8": (
        lambda lane: lane & 32 | 3 * lane + 2 & 31,
        "zero",
    ),
}


@WAVES
def test_moves_between_lanes_of_which_some_are_off(wave):
    rows = integers(wave)
    body = "\n".join(
        f"v_mov_b32 v20, v3; {SOME_LANES}; {text}; {ALL_LANES}; OUT {at}, v20" for at, text in enumerate(MOVES)
    )
    found, active = run_body(body, rows, len(MOVES), wave=wave), rows[:, 1] & 1
    for (text, (source, missing)), got in zip(MOVES.items(), found.T):
        want = rows[:, 2].copy()
        for lane in np.flatnonzero(active):
            if (other := source(lane)) is not None and (active[other] or missing != "old"):
                want[lane] = rows[other, 0] if active[other] or missing == "value" else 0
        assert got.tolist() == want.tolist(), text


@WAVES
def test_of_lanes_that_send_to_one_the_highest_wins(wave):
    rows = integers(wave)
    found = run_body(f"{SOME_LANES}; ds_permute_b32 v20, v3, v1; OUT 0, v20", rows, wave=wave)[:, 0]
    want, active = np.zeros(wave, np.uint32), rows[:, 1] & 1
    for lane in np.flatnonzero(active):
        want[lane & 32 | int(rows[lane, 2]) >> 2 & 31] = rows[lane, 0]
    assert found.tolist() == (want * active).tolist()


@WAVES
def test_masks_are_numbers_to_which_inactive_lanes_add_nothing(wave):
    rows = integers(wave)
    active = (rows[:, 1] & 1).astype(bool)
    body = f"""{SOME_LANES}; v_add_co_u32 v20, VCC, -1, v1; s_bcnt1_i32_bW s20, VCC; s_lshr_bW {pair(wave, 22)}, EXEC, 3
        v_mbcnt_lo_u32_b32 v21, exec_lo, v3; v_mbcnt_hi_u32_b32 v21, exec_hi, v21
        s_mov_bW EXEC, {pair(wave, 22)}; OUT 0, s20; {ALL_LANES}; OUT 1, v21"""
    found = run_body(body, rows, 2, wave=wave)
    assert found[:, 0].tolist() == (np.append(active[3:], [0] * 3) * (active & (rows[:, 0] > 0)).sum()).tolist()
    assert found[active, 1].tolist() == (rows[:, 2] + (np.cumsum(active) - active).astype(np.uint32))[active].tolist()


@pytest.mark.parametrize("subgroup", [1, 8])
def test_a_wave64_has_one_mask_and_takes_one_branch(subgroup):
    body = "v_cmp_eq_u32 vcc, 40, v0; s_mov_b32 s20, 1; s_cbranch_vccz none; s_mov_b32 s20, 2; none:; OUT 0, s20"
    found = run_job(kernel(body, 1, 128, 64), integers(128), 1, subgroup=subgroup)
    assert found[:, 0].tolist() == [2] * 64 + [1] * 64


@WAVES
def test_scalars_run_and_first_lanes_are_read_whatever_exec_holds(wave):
    rows = integers(wave)
    body = f"s_mov_bW EXEC, 0; s_add_u32 s20, s8, 1; v_readfirstlane_b32 s21, v3; v_mov_b32 v1, 0; {ALL_LANES}"
    found = run_body(body + "; OUT 0, s20; OUT 1, s21; OUT 2, v1", rows, 3, wave=wave)
    assert found.tolist() == [[(int(rows[0, 0]) + 1) % 2**32, rows[0, 2], value] for value in rows[:, 0]]


def test_a_scalar_spilled_to_a_lane_that_has_no_thread_needs_no_other_lane():
    body = """v_writelane_b32 v9, s8, 63; s_mov_b32 s20, 3; again:; v_readlane_b32 s21, v9, 63; s_add_u32 s21, s21, s20
        v_writelane_b32 v9, s21, 63; s_sub_u32 s20, s20, 1; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 again
        v_readlane_b32 s22, v9, 63; OUT 0, s22"""
    job = kernel(body, 1, 1, 64)
    assert run_job(job, [[100]], 1).tolist() == [[106]]
    assert "shuffle" not in lifted_ops(job)


def test_a_vector_write_replaces_a_spilled_scalar_only_in_active_lanes():
    rows = integers(32)
    body = """v_writelane_b32 v9, 5, 1; v_writelane_b32 v9, 6, 2; s_mov_b32 exec_lo, 2; v_mov_b32 v9, v1
        s_mov_b32 exec_lo, -1
        v_readlane_b32 s20, v9, 1; v_readlane_b32 s21, v9, 2; OUT 0, s20; OUT 1, s21"""
    assert run_body(body, rows, 2).tolist() == [[rows[1, 0], 6]] * 32


def test_lanes_without_a_thread_can_be_switched_on():
    body = """s_or_saveexec_b32 s20, -1; v_mov_b32 v9, 7; v_readlane_b32 s21, v9, 31; s_mov_b32 exec_lo, s20
        OUT 0, s21; OUT 1, s20"""
    assert run_body(body, integers(5), 2).tolist() == [[7, 31]] * 5


def test_subvector_loops_run_each_half_once():
    body = """s_mov_b32 s21, 0; s_subvector_loop_begin s20, end; start:; s_add_u32 s21, s21, 1; v_mov_b32 v9, s21
        s_subvector_loop_end s20, start; end:; OUT 0, v9"""
    assert run_body(body, integers(64), wave=64)[:, 0].tolist() == [1] * 32 + [2] * 32


@pytest.mark.parametrize("counts", ["", "v_mbcnt_lo_u32_b32 v9, -1, 0"])
def test_the_last_group_of_a_dispatch_in_threads_is_partial(counts):
    job = kernel(f"{counts}; s_bcnt1_i32_b32 s20, exec_lo; OUT 0, s20", 1, 32, partial_groups=True)
    buffers = [{"name": "in", "address": INPUT, "size": 24 * 64}, {"name": "out", "address": OUTPUT, "size": 4 * 64}]
    found = run({"jobs": [job], "buffers": buffers, "dispatch": [2, 1, 1], "threads": [37, 1, 1]})["out"]
    assert found.tolist() == [32] * 32 + [5] * 5 + [0] * 27


def test_a_lane_that_is_later_spilled_to_has_its_first_value_until_then():
    body = "v_readlane_b32 s20, v0, 3; v_writelane_b32 v0, 9, 3; v_readlane_b32 s21, v0, 3; OUT 0, s20; OUT 1, s21"
    assert run_body(body, integers(32), 2).tolist() == [[3, 9]] * 32


def test_relative_moves_with_dpp_and_sdwa():
    rows = integers(32)
    body = """s_and_b32 m0, s8, 1; s_or_b32 m0, m0, 2; v_movrels_b32_dpp v20, v1 row_xmask:1; OUT 0, v20
        v_mov_b32 v22, -1; v_mov_b32 v23, -1
        v_movrelsd_b32_sdwa v20, v1 dst_sel:BYTE_0 dst_unused:UNUSED_PRESERVE src0_sel:BYTE_3
        v_and_b32 v20, v22, v23; OUT 1, v20"""
    chosen = rows[:, 2 + (rows[0, 0] & 1)]
    wanted = np.column_stack([chosen[np.arange(32) ^ 1], chosen >> 24 | 0xFFFFFF00])
    assert run_body(body, rows, 2).tolist() == wanted.tolist()


def test_a_first_lane_that_nothing_uses_leaves_well_formed_ir():
    assert "read_first" not in lifted_ops(kernel("v_readfirstlane_b32 s20, v1; OUT 0, v2", 1, 32))
