"""Masks and lanes in pixel shaders, where a wave may be part full and helpers take part."""

import numpy as np
import pytest

import shaderlift
from rdna2.programs import lifted_ops, translate
from rdna2.state import buffer, pixel, shade
from support.tools import spirv_text

Y, X = np.mgrid[0:4, 0:4]
POSITION = 0x300  # v0 and v1 are the pixel's x and y.
SHOW = "exp mrt0 v20, v20, v20, v20 done vm"
# v2 and v3 are the position as integers.
WHOLE_QUADS = "s_mov_bW LIVE, EXEC; s_wqm_bW EXEC, EXEC; v_cvt_u32_f32 v2, v0; v_cvt_u32_f32 v3, v1"
CHECKERBOARD = "v_xor_b32 v4, v2, v3; v_and_b32 v4, 1, v4; v_cmp_eq_u32 VCC, 0, v4"


def program(body, wave=32, **fields):
    text = f"{WHOLE_QUADS}; {body}; s_and_bW EXEC, EXEC, LIVE; {SHOW}"
    for name, first in (("LIVE", 20), ("SAVED", 22)):
        text = text.replace(name, f"s{first}" if wave == 32 else f"s[{first}:{first + 1}]")
    return pixel(text, (), POSITION, wave=wave, **fields)


def red(job):
    return shade(job)["colour"][..., 0]


def uses_subgroups(job):
    return "GroupNonUniform" in spirv_text(translate(job).output)


def test_a_derivative_under_a_divergent_branch_has_its_whole_quad():
    job = program(f"""v_mul_f32 v5, v0, v0; v_mov_b32 v20, 0; {CHECKERBOARD}; s_and_saveexec_bW SAVED, VCC
        s_cbranch_execz skip; v_mov_b32_dpp v6, v5 quad_perm:[0,0,2,2] fi:1
        v_sub_f32_dpp v20, v5, v6 quad_perm:[1,1,3,3] fi:1; skip:; s_mov_bW EXEC, SAVED""")
    assert red(job).tolist() == np.where((X ^ Y) & 1, 0, 2 * (X | 1)).tolist()
    assert not uses_subgroups(job)


def test_a_killed_pixel_still_feeds_its_neighbours():
    job = program(f"""{CHECKERBOARD}; s_andn2_bW LIVE, LIVE, VCC; s_cbranch_scc0 none; s_wqm_bW SAVED, LIVE
        s_and_bW EXEC, EXEC, SAVED; v_mul_f32 v5, v1, v1; v_mov_b32_dpp v6, v5 quad_perm:[0,1,0,1]
        v_sub_f32_dpp v20, v5, v6 quad_perm:[2,3,2,3]; s_branch go_on
        none:; s_mov_bW EXEC, 0; exp null off, off, off, off done vm; s_endpgm; go_on:""")
    assert red(job).tolist() == np.where((X ^ Y) & 1, 2 * (Y | 1), -1).tolist()
    assert not uses_subgroups(job)


def test_a_vote_whose_result_shows_stays_a_vote():
    job = program(f"{CHECKERBOARD}; v_mov_b32 v20, 0; s_cbranch_vccz none; v_mov_b32 v20, 1.0; none:")
    assert "vote_any" in lifted_ops(job)
    assert red(job)[(X ^ Y) & 1 == 1].max() == 1


def test_lds_as_spill_space_in_both_arms_of_a_branch():
    job = program(f"""v_mbcnt_lo_u32_b32 v7, -1, 0; v_lshlrev_b32 v7, 2, v7; {CHECKERBOARD}
        s_and_saveexec_bW SAVED, VCC
        ds_write_b32 v7, v0 offset:256; s_xor_bW EXEC, EXEC, SAVED; s_mov_b32 m0, 0; ds_write_addtid_b32 v1 offset:256
        s_mov_bW EXEC, SAVED; ds_read_b32 v20, v7 offset:256""")
    assert red(job).tolist() == (np.where((X ^ Y) & 1, Y, X) + 0.5).tolist()
    assert not uses_subgroups(job)


def reduction(op, identity):
    rows = "".join(f"v_{op}_dpp v5, v5, v5 row_xmask:{by};" for by in (1, 2, 4, 8))
    return f"""s_or_saveexec_b64 SAVED, -1; v_cndmask_b32 v5, {identity}, v4, SAVED; {rows}
        v_permlanex16_b32 v6, v5, 0, 0; v_{op} v5, v5, v6; v_readlane_b32 s8, v5, 0; v_readlane_b32 s9, v5, 32
        s_mov_b64 exec, SAVED; v_mov_b32 v5, s8; v_{op} v5, s9, v5"""


# The host chooses which pixels share a wave, so each result is compared with the same sum taken from ballots.
COUNT = "v_cmp_ne_u32 vcc, 0, v4; s_bcnt1_i32_b64 s10, vcc; v_mov_b32 v6, s10"
BELOW = "v_cmp_ne_u32 vcc, 0, v4; v_mbcnt_lo_u32_b32 v6, vcc_lo, v4; v_mbcnt_hi_u32_b32 v6, vcc_hi, v6"
PREFIX = (
    "s_or_saveexec_b64 SAVED, -1; v_cndmask_b32 v5, 0, v4, SAVED;"
    + "".join(f"v_add_nc_u32_dpp v5, v5, v5 row_shr:{by} bound_ctrl:1;" for by in (1, 2, 4, 8))
    + """v_permlanex16_b32 v6, v5, -1, -1; v_add_nc_u32_dpp v5, v6, v5 quad_perm:[0,1,2,3] row_mask:0xa
        v_readlane_b32 s8, v5, 31; v_mov_b32 v6, s8; v_add_nc_u32_dpp v5, v6, v5 quad_perm:[0,1,2,3] row_mask:0xc
        s_mov_b64 exec, SAVED"""
)
SUMS = {
    "integers": f"{reduction('add_nc_u32', 0)}; {COUNT}",
    "floats": f"v_cvt_f32_u32 v4, v4; {reduction('add_f32', 0)}; v_cvt_u32_f32 v5, v5; {COUNT}",
    "prefix": f"{PREFIX}; {BELOW}",
}


@pytest.mark.parametrize("name", SUMS)
def test_sums_over_a_wave64_need_only_the_lanes_that_the_host_has(name):
    body = f"""v_min_u32 v4, 1, v2; {SUMS[name]}; v_sub_nc_u32 v6, v5, v6; v_lshl_add_u32 v5, v6, 8, v5
        v_cvt_f32_u32 v20, v5"""
    found = red(program(body, 64))
    assert 2 <= found.max() <= 12


def test_an_integer_reduction_becomes_one_operation():
    ops = lifted_ops(program(f"v_mov_b32 v4, v2; {reduction('min_u32', -1)}; v_mov_b32 v20, v5", 64))
    assert ("reduce" in ops, "shuffle" in ops) == (True, False)


def test_other_work_in_idle_lanes_is_refused_on_a_narrower_host():
    job = program("s_or_saveexec_b64 SAVED, -1; v_mov_b32_dpp v20, v0 row_mirror; s_mov_b64 exec, SAVED", 64)
    with pytest.raises(shaderlift.TranslationError, match="all 64 lanes"):
        translate(job, subgroup=32)
    assert "waves are full" in " ".join(translate(job, subgroup=64).reflection.notes)


def test_a_full_exec_has_the_bits_of_lanes_that_the_host_lacks():
    body = """s_mov_b32 s8, exec_lo; s_mov_b32 exec_lo, -1; s_and_b32 s9, exec_lo, s0; s_cselect_b32 s9, 1.0, 0
        s_mov_b32 exec_lo, s8; v_mov_b32 v20, s9"""
    assert (red(program(body, user=[1 << 31])) == 1).all()


SCRATCH_FORMS = [
    ("scratch_store_dword off, v40, s32", "scratch_load_dword v40, off, s32", 4),
    ("buffer_store_dword v40, off, s[0:3], s32", "buffer_load_dword v40, off, s[0:3], s32", 128),
]


@pytest.mark.parametrize("whole_quads", ["", "s_wqm_b32 exec_lo, exec_lo"])
@pytest.mark.parametrize(("save", "restore", "frame"), SCRATCH_FORMS)
def test_spilled_scalars_survive_recursion_in_lanes_that_the_host_lacks(save, restore, frame, whole_quads):
    in_all_lanes = "s_or_saveexec_b32 s24, -1; {}; s_mov_b32 exec_lo, s24".format
    text = f"""{whole_quads}; s_mov_b32 s32, 0; s_mov_b32 s9, 0; s_call_b64 s[30:31], sum; v_cvt_f32_u32 v20, s9
        {SHOW}; s_endpgm
        sum:; {in_all_lanes(save)}; s_addk_i32 s32, {frame}; v_writelane_b32 v40, s30, 0; v_writelane_b32 v40, s4, 29
        s_sub_u32 s4, s4, 1; s_cbranch_scc1 back; s_call_b64 s[30:31], sum
        back:; v_readlane_b32 s30, v40, 0; v_readlane_b32 s8, v40, 29; s_add_u32 s9, s9, s8
        s_addk_i32 s32, -{frame}; {in_all_lanes(restore)}; s_setpc_b64 s[30:31]"""
    user = [*buffer(0, 0xFFFFFFFF, interleave=2, add_lane=True), 4]
    assert (red(pixel(text, (), POSITION, user=user, local_memory=32)) == 4 + 3 + 2 + 1).all()


def test_weights_that_stay_in_sleeping_helpers_need_no_barycentrics():
    text = """v_interp_p1_f32 v2, v0, attr0.x; v_interp_p2_f32 v2, v1, attr0.x; v_cvt_u32_f32 v0, v2
        s_mov_b32 s4, exec_lo; s_mov_b32 s5, 0
        next:; s_ff1_i32_b32 s6, s4; v_readlane_b32 s7, v0, s6; s_max_u32 s5, s5, s7; s_bitset0_b32 s4, s6
        s_cmp_lg_u32 s4, 0; s_cbranch_scc1 next; v_cvt_f32_u32 v20, s5"""
    found = shade(pixel(f"{text}; {SHOW}"), [np.full((3, 4), 7.5)], overrides={"barycentrics": False})
    assert (found["colour"] == 7).all()
