"""Following control flow: tables, calls, junk, and what cannot be followed."""

import struct

import numpy as np
import pytest

import shaderlift
from rdna2.programs import assemble, kernel, lifted_ops, run_body, run_job, translate
from rdna2.state import listed_vertices
from shaderlift import frontends

CASES = "".join(f"case{index}:; s_mov_b32 s22, {100 + index}; s_branch done;" for index in range(3))
RELATIVE = "s_getpc_b64 s[20:21]; here:; s_add_u32 s20, s20, {}; s_addc_u32 s21, s21, 0"


def by_index(body, count=6, **fields):
    """The result of a program for s8 = 0, 1, 2 and so on."""
    return run_body(body, np.arange(count)[:, None], threads=1, **fields)[:, 0].tolist()


@pytest.mark.parametrize(
    "bound", ["s_min_u32 s8, s8, 3", "s_mov_b32 s22, 101; s_cmp_ge_u32 s8, 4; s_cbranch_scc1 done"]
)
def test_a_table_of_offsets_with_junk_around_it(bound):
    body = f"""{bound}; s_lshl_b32 s8, s8, 3; {RELATIVE.format("table - here")}; s_load_dwordx2 s[24:25], s[20:21], s8
        s_waitcnt lgkmcnt(0); s_getpc_b64 s[20:21]; base:; s_add_u32 s20, s20, s24; s_addc_u32 s21, s21, s25
        s_setpc_b64 s[20:21]; .long 0xffffffff; {CASES} table:
        .quad case2 - base, case0 - base, case2 - base, case1 - base
        .quad 0x7fffffff; done:; OUT 0, s22"""
    assert by_index(body) == [102, 100, 102, 101, 101, 101]


def test_a_jump_into_a_run_of_branches():
    body = f"""s_and_b32 s8, s8, 1; s_lshl_b32 s8, s8, 2; s_add_u32 s8, s8, first - here; {RELATIVE.format("s8")}
        s_setpc_b64 s[20:21]; first:; s_branch case2; s_branch case0; {CASES} done:; OUT 0, s22"""
    assert by_index(body, 4) == [102, 100, 102, 100]


def test_a_call_to_one_of_two_subroutines():
    body = f"""{RELATIVE.format("twice - here")}; s_add_u32 s24, s20, square - twice; s_cmp_lt_u32 s8, 4
        s_cselect_b32 s20, s20, s24; s_swappc_b64 s[30:31], s[20:21]; OUT 0, s8; s_endpgm
        twice:; s_add_u32 s8, s8, s8; s_setpc_b64 s[30:31]
        square:; s_mov_b64 s[32:33], s[30:31]; s_call_b64 s[30:31], times; s_setpc_b64 s[32:33]
        times:; s_mul_i32 s8, s8, s8; s_setpc_b64 s[30:31]"""
    assert by_index(body) == [0, 2, 4, 6, 16, 25]


def test_recursion_with_return_addresses_on_a_stack():
    body = """s_mov_b32 s32, 0; s_mov_b32 s22, 0; s_call_b64 s[30:31], leaves; OUT 0, s22; s_endpgm
        leaves:; s_cmp_lt_u32 s8, 2; s_cbranch_scc0 inner; s_add_u32 s22, s22, s8; s_setpc_b64 s[30:31]
        inner:; scratch_store_dword off, v40, s32; v_writelane_b32 v40, s30, 0; s_add_u32 s32, s32, 4
        s_sub_u32 s8, s8, 1; s_call_b64 s[30:31], leaves; s_sub_u32 s8, s8, 1; s_call_b64 s[30:31], leaves
        s_add_u32 s8, s8, 2; v_readlane_b32 s30, v40, 0; s_sub_u32 s32, s32, 4; scratch_load_dword v40, off, s32
        s_setpc_b64 s[30:31]"""
    assert by_index(body, 8, local_memory=64) == [0, 1, 1, 2, 3, 5, 8, 13]


def test_addresses_are_followed_through_one_lane_into_several_stack_slots():
    body = f"""s_mov_b32 s32, 0; s_call_b64 s[30:31], outer; OUT 0, s8; s_endpgm
        twice:; s_add_u32 s8, s8, s8; s_setpc_b64 s[30:31]
        square:; s_mul_i32 s8, s8, s8; s_setpc_b64 s[30:31]
        outer:; s_mov_b32 s33, s32; s_addk_i32 s32, 16; {RELATIVE.format("twice - here")}
        v_writelane_b32 v10, s30, 0; scratch_store_dword off, v10, s33
        v_writelane_b32 v10, s20, 0; scratch_store_dword off, v10, s33 offset:4
        s_add_u32 s20, s20, square - twice; v_writelane_b32 v10, s20, 0; scratch_store_dword off, v10, s33 offset:8
        s_add_i32 s22, s33, 4; scratch_load_dword v10, off, s22; v_readlane_b32 s20, v10, 0
        s_swappc_b64 s[30:31], s[20:21]
        scratch_load_dword v11, off, s32 offset:-16; v_readlane_b32 s30, v11, 0; s_setpc_b64 s[30:31]"""
    assert by_index(body, local_memory=16) == [0, 2, 4, 6, 8, 10]


def test_a_subroutine_may_end_the_program():
    body = """s_call_b64 s[30:31], check; OUT 0, 7; s_endpgm
        check:; s_bitcmp1_b32 s8, 0; s_cbranch_scc1 back; s_endpgm; back:; s_setpc_b64 s[30:31]"""
    assert by_index(body, 4) == [0, 7, 0, 7]


def test_a_loop_with_two_exits_that_have_different_tails():
    body = """s_mov_b32 s22, 0; again:; s_add_u32 s22, s22, 1; s_cmp_eq_u32 s22, s8; s_cbranch_scc1 found
        s_cmp_lt_u32 s22, 3; s_cbranch_scc1 again; s_add_u32 s22, s22, 10; s_branch done
        found:; s_mul_i32 s22, s22, 2; done:; OUT 0, s22"""
    assert by_index(body) == [13, 2, 4, 6, 13, 13]


def test_a_duplicated_tail_is_one_place_where_lanes_meet():
    tail = "s_or_b32 exec_lo, exec_lo, s20; v_add_nc_u32 v1, 1, v1; OUT 0, v1; s_endpgm"
    body = f"""v_cmp_gt_u32 vcc_lo, 2, v1; s_and_saveexec_b32 s20, vcc_lo; s_cbranch_execnz some; {tail}; some:
        v_mov_b32 v1, 9; {tail}"""
    assert run_body(body, np.arange(4)[:, None])[:, 0].tolist() == [10, 10, 3, 4]
    assert "vote_any" not in lifted_ops(kernel(body, 1, 32))


def test_code_is_read_from_guest_memory_with_callees_before_the_entry():
    job = kernel("s_call_b64 s[30:31], -200; OUT 0, s8", 1, 1)
    call = job["code"].index(struct.pack("<I", 0xBB1EFF38))
    before = assemble("s_add_u32 s8, s8, 5; s_setpc_b64 s[30:31]").ljust(800 - call - 4, b"\xff")
    memory, base = before + job["code"], 0x7000_0000_0100

    def read(address, size):
        return memory[address - base : address - base + size] if base <= address <= base + len(memory) - size else None

    fields = {**job, "code": None, "code_address": base + len(before), "memory": read}
    assert frontends.listing(b"", shaderlift.Job(**fields))[0] == (-len(before), "s_add_u32 s8, s8, 5")
    at_start = translate(
        job, code=assemble("s_add_u32 s8, s8, 5").join(job["code"].split(struct.pack("<I", 0xBB1EFF38)))
    )
    assert len(shaderlift.translate(b"", shaderlift.Job(**fields)).output) == len(at_start.output)


@pytest.mark.parametrize(
    ("text", "offset", "cause"),
    [
        ("s_nop 0", 4, "ends without"),
        ("s_nop 0; .long 0xffffffff", 4, "not an RDNA2 instruction"),
        ("s_cbranch_scc0 1; s_mov_b32 s0, 0x7e000280; s_endpgm", 8, "middle of an instruction"),
        ("s_nop 0; s_code_end", 4, "padding"),
        ("s_setpc_b64 s[0:1]", 0, "not an address in the code"),
        ("s_nop 0; s_sethalt 1; s_endpgm", 4, "debuggers"),
        ("s_mov_b32 s0, ttmp0; s_endpgm", 0, "trap"),
        ("s_getreg_b32 s0, hwreg(HW_REG_HW_ID1); s_endpgm", 0, "only MODE"),
        ("s_setreg_b32 hwreg(HW_REG_MODE), s0; s_endpgm", 0, "only known at run time"),
        ("s_cmp_eq_u32 s0, 0; s_cbranch_scc0 1; s_round_mode 1; s_endpgm", 8, "depends on the path"),
        ("ds_gws_barrier v0 gds; s_endpgm", 0, "workgroups"),
        ("ds_write_b32 v0, v0; s_endpgm", 0, "`shared`"),
        ("scratch_store_dword v0, v0, off; s_endpgm", 0, "`local_memory`"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(text, offset, cause):
    with pytest.raises(shaderlift.TranslationError, match=cause) as refusal:
        shaderlift.translate(assemble(text), shaderlift.Job(isa="rdna2", stage="cs", wave=32))
    assert refusal.value.offset == offset


def test_a_trap_does_nothing_unless_there_is_a_handler():
    job = kernel("s_trap 2; OUT 0, 7", 1, 1)
    assert run_job(job, [[0]], 1).tolist() == [[7]]
    with pytest.raises(shaderlift.TranslationError, match="trap handler"):
        translate(job, regs={"COMPUTE_PGM_RSRC2": 0xCC})


def test_a_table_of_backward_distances():
    body = f"""s_branch start; {CASES} table:; .long table - case1, table - case2
        start:; s_min_u32 s8, s8, 1; s_lshl_b32 s8, s8, 2; {RELATIVE.format("table - here")}
        s_load_dword s24, s[20:21], s8; s_sub_u32 s20, s20, s24; s_subb_u32 s21, s21, 0; s_setpc_b64 s[20:21]
        done:; OUT 0, s22"""
    assert by_index(body, 3) == [101, 102, 102]


@pytest.mark.parametrize("distance", [0x1000, -0x1000])
def test_the_first_half_of_a_merged_stage_jumps_to_the_second(distance):
    whole, first = listed_vertices(), 0x5000_0000_00
    addresses = {"SPI_SHADER_PGM_LO_ES": first >> 8, "SPI_SHADER_PGM_LO_GS": first + distance >> 8}
    memory = [{"address": hex(first + distance), "file": whole["code"]}]
    halves = translate(whole, code=assemble("s_setpc_b64 s[6:7]"), regs=whole["regs"] | addresses, memory=memory)
    assert halves.output == translate(whole).output
    assert "second half" in " ".join(halves.reflection.notes)


@pytest.mark.parametrize(("scc", "want"), [(1, [5, 7, 5, 7]), (0, [9, 5, 9, 5])])
def test_scc_of_a_path_that_ends_does_not_reach_the_other_path(scc, want):
    body = f"""s_bitcmp1_b32 s8, 0; s_cbranch_scc{scc} other; s_and_b32 s22, s8, {1 - scc}; OUT 0, 5; s_endpgm
        other:; s_cselect_b32 s22, 7, 9; s_cmp_eq_u32 s8, 99; s_cbranch_scc1 last; OUT 0, s22; last:"""
    assert by_index(body, 4) == want
