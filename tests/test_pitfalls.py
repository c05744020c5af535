"""Mistakes that recompilers are known to make, on the guests whose own tests do not already show them."""

import re

import numpy as np
import pytest

from ampere import kernels
from ampere.assembler import assemble
from dxbc import shaders as dxbc
from fuzzing import samples
from nvidia_stages import shaders as nvidia
from nvidia_stages.shaders import FLAT, NEAREST, OUTPUT_ADDRESS, PERSPECTIVE, X, Y, channels, same, words
from rdna2 import state as rdna2
from shaderlift import Job, TranslationError, translate
from support.running import draw
from support.tools import spirv_text

BOTH_CHIPS = pytest.mark.parametrize("isa", ["maxwell", "ampere"])
BOTH_APIS = pytest.mark.parametrize("on", ["vulkan", "opengl"])
LEVELS = [nvidia.texels(4, 4), nvidia.texels(2, 2, first=100)]
CHECKERBOARD = (X ^ Y) & 1
# Covers pixel (1, 1) alone, which is the last of its quad.
ONE_PIXEL = np.float32([[-0.45, -0.45, 0.5, 1], [0.1, -0.45, 0.5, 1], [-0.45, 0.1, 0.5, 1]])

# As Maxwell's prologue leaves them: u and v in R16 and R17, and the column and row in R18 and R19.
AMPERE_PROLOGUE = """IPA.PASS R20, a[0x7c]; MUFU.RCP R20, R20; IPA.PASS R16, a[0x80]; IPA.PASS R17, a[0x84]
FMUL.FTZ R16, R16, R20; FMUL.FTZ R17, R20, R17
IPA.PASS R18, a[0x70]; F2I.TRUNC R18, R18; IPA.PASS R19, a[0x74]; F2I.TRUNC R19, R19
"""


def ampere(stage, source, head, **fields):
    code = nvidia.header(stage, **head, size=0x80) + assemble(source + "\nEXIT")
    return {"isa": "ampere", "stage": stage, "code": code, **fields}


def vertex(isa, source="", outputs=(), **fields):
    if isa == "maxwell":
        return nvidia.vertex(source, outputs, **fields)
    head = {"inputs": words(0x80, 0x90), "outputs": [*words(0x70, 0x80), *outputs]}
    return ampere("vs", nvidia.PASS_ON + source, head, **fields)


def stages(isa, inputs=None, fields=None, **sources):
    """A vertex shader, and the fragment shader that is given for this chip."""
    head = {"inputs": {0: PERSPECTIVE} | (inputs or {})}
    if isa == "maxwell":
        return [vertex(isa), nvidia.fragment(sources[isa], head, **fields or {})]
    return [vertex(isa), ampere("ps", AMPERE_PROLOGUE + sources[isa], head, **fields or {})]


def counters(isa):
    """Code that puts their address in R4 and R5 and 1 in R6, and the buffers."""
    driver = np.zeros(0x150, np.uint32)
    driver[0x144:0x147] = 0, OUTPUT_ADDRESS >> 32, 8
    code = f"MOV R4, c[0x0][0x510]; MOV R5, c[0x0][0x514]; {'MOV32I' if isa == 'maxwell' else 'MOV'} R6, 0x1; "
    return code, [{"name": "c0", "bind": "c0", "file": driver}, {"name": "out", "address": OUTPUT_ADDRESS, "size": 8}]


@pytest.mark.parametrize("reduced", [False, True])
@pytest.mark.parametrize("isa", ["maxwell", "ampere", "rdna2", "dxbc"])
def test_the_position_is_invariant(isa, reduced):
    if isa in ("maxwell", "ampere"):
        job = vertex(isa)
    else:
        job = rdna2.listed_vertices() if isa == "rdna2" else dxbc.job(dxbc.cover())
    assert "Invariant" in spirv_text(nvidia.translate(job, reduced=reduced).output)
    assert b"invariant gl_Position" in nvidia.translate(job, reduced=reduced, target="glsl").output


@BOTH_APIS
@BOTH_CHIPS
def test_a_sample_under_a_checkerboard_branch(isa, on):
    twice = "FMUL R8, R16, 2; FMUL R9, R17, 2; "
    jobs = stages(
        isa,
        maxwell=twice
        + """LOP.XOR R6, R18, R19; LOP32I.AND R6, R6, 0x1; ISETP.EQ.AND P0, PT, R6, RZ, PT
        SSY over; @P0 SYNC; TEX.NDV R0, R8, 0x8, 2D, 0xf; SYNC; over: NOP""",
        ampere=twice
        + """LOP3.LUT P0, RZ, R18, 0x1, R19, 0x48, !PT
        @!P0 BRA over; TEX.NDV R2, R0, R8, 0x2, 0x8, 2D; over: NOP""",
    )
    got = nvidia.render(jobs, {}, [nvidia.texture("c2+0x20", LEVELS)], NEAREST, on=on)["colour"]
    same(got, np.where(CHECKERBOARD[..., None], LEVELS[1][Y % 2, X % 2], 0))


def test_an_ampere_pixel_calls_itself_a_helper_after_a_discard():
    source = """LOP3.LUT P0, RZ, R18, 0x1, R19, 0xc8, !PT; S2R R10, SR_THREAD_KILL; KILL !P0; S2R R11, SR_THREAD_KILL
    SHFL.IDX PT, R10, R10, RZ, 0x1c03; SHFL.IDX PT, R12, R11, RZ, 0x1c03; I2F R0, R10; I2F R1, R12; I2F R2, R11"""
    got = nvidia.render(stages("ampere", ampere=source), **nvidia.unclipped(nvidia.triangle()))["colour"]
    same(got, np.where(((X | Y) & 1)[..., None], [0, -1, 0, 0], -1))


@BOTH_APIS
@BOTH_CHIPS
def test_nvidia_stores_before_a_discard_land_and_those_after_it_do_not(isa, on):
    start, buffers = counters(isa)
    jobs = stages(
        isa,
        maxwell=start + "ISETP.EQ.AND P0, PT, R18, RZ, PT; RED.E.ADD [R4], R6; @P0 KIL; RED.E.ADD [R4+0x4], R6",
        ampere=start
        + """ISETP.EQ.AND P0, PT, R18, RZ, PT; RED.E.ADD.STRONG.GPU [R4.64], R6; KILL P0
        RED.E.ADD.STRONG.GPU [R4.64+0x4], R6""",
    )
    same(nvidia.render(jobs, buffers, on=on)["out"], [16, 12])


@BOTH_APIS
def test_a_discarded_pixel_that_its_neighbours_still_read_stores_nothing_through_an_emulation(on):
    start, buffers = counters("maxwell")
    source = """ISETP.EQ.AND P0, PT, R18, RZ, PT; @P0 KIL; IADD R4, R4, R18; STG.E.U8 [R4], R6
        SHFL.BFLY PT, R0, R16, 0x1, 0x1c03"""
    jobs = stages("maxwell", fields={"narrow_storage": False}, maxwell=start + source)
    same(nvidia.render(jobs, buffers, on=on)["out"], [0x01010100, 0])


@BOTH_APIS
def test_rdna2_stores_before_a_discard_land_and_those_after_it_do_not(on):
    body = """v_mov_b32 v4, 1; buffer_atomic_add v4, off, s[0:3], 0; v_cmpx_lt_f32 1.0, v0
        buffer_atomic_add v4, off, s[0:3], 0 offset:4; exp mrt0 v0, v0, v0, v0 done vm"""
    job = rdna2.pixel(body, (), 0x300, user=rdna2.buffer(rdna2.OUTPUT, 8))
    found = rdna2.shade(job, memory={rdna2.OUTPUT: 8}, on=on)
    same(found[rdna2.OUTPUT], [16, 12])
    same(found["colour"][..., 0], np.where(X, X + 0.5, -1))


@BOTH_CHIPS
def test_a_helper_is_never_elected_to_store(isa):
    start, buffers = counters(isa)
    start += "S2R R7, SR_THREAD_KILL; ISETP.EQ.AND P0, PT, R7, RZ, PT; VOTE.ANY R8, PT, P0; S2R R9, SR_LANEID; "
    chosen = "ISETP.EQ.AND P1, PT, R8, R9, PT; @P1 RED.E.ADD"
    lowest = {
        "maxwell": "BFE.U32.BREV R8, R8, 0x2000; FLO.U32.SH R8, R8; ",
        "ampere": "BREV R8, R8; FLO.U32.SH R8, R8; ",
    }
    store = " [R4], R6" if isa == "maxwell" else ".STRONG.GPU [R4.64], R6"
    jobs = stages(isa, **{isa: start + lowest[isa] + chosen + store})
    same(nvidia.render(jobs, buffers, mesh=np.hstack([ONE_PIXEL, ONE_PIXEL]))["out"], [1, 0])


def test_a_loop_that_peels_off_one_value_a_trip_takes_its_helpers_along():
    """The only covered pixel needs the derivative of a value that its helpers compute in the loop."""
    body = """s_mov_b32 s20, exec_lo; s_wqm_b32 exec_lo, exec_lo; s_mov_b32 s21, exec_lo; v_cvt_u32_f32 v2, v0
        again: v_readfirstlane_b32 s4, v2; v_cmp_eq_u32 vcc_lo, s4, v2; s_and_saveexec_b32 s5, vcc_lo
        s_mul_i32 s4, s4, 5; v_cvt_f32_u32 v5, s4; s_xor_b32 exec_lo, exec_lo, s5; s_cbranch_execnz again
        s_mov_b32 exec_lo, s21; v_mov_b32_dpp v6, v5 quad_perm:[0,0,2,2]; v_sub_f32_dpp v4, v5, v6 quad_perm:[1,1,3,3]
        s_mov_b32 exec_lo, s20; exp mrt0 v4, v4, v4, v4 done vm"""
    got = rdna2.shade(rdna2.pixel(body, (), 0x300), (), ONE_PIXEL)["colour"][..., 0]
    same(got, np.where((X == 1) & (Y == 1), 5, -1))


@BOTH_APIS
@pytest.mark.parametrize(("order", "front"), [([0, 1, 2], True), ([0, 2, 1], False)])
class TestFacingAsABranchAndAsData:
    @BOTH_CHIPS
    def test_nvidia(self, isa, order, front, on):
        branch = "ISETP.EQ.AND P0, PT, R8, RZ, PT; @P0 EXIT; FADD R1, RZ, 2"
        jobs = stages(
            isa,
            maxwell="IPA.CONSTANT R8, a[0x3fc], RZ; I2F.F32.S32 R0, R8; " + branch,
            ampere="IPA.CONSTANT R8, a[0x3fc]; I2F R0, R8; " + branch,
        )
        same(nvidia.render(jobs, mesh=nvidia.triangle()[order], on=on)["colour"][..., :2], [-1, 2] if front else 0)

    def test_rdna2(self, order, front, on):
        body = "v_mov_b32 v4, 0; s_mov_b32 s8, exec_lo; v_cmpx_eq_u32 1, v2; v_mov_b32 v4, 2.0; s_mov_b32 exec_lo, s8"
        body += "; v_cvt_f32_u32 v5, v2; exp mrt0 v4, v5, v4, v4 done vm"
        job = rdna2.pixel(body, (), 0x1002, regs={"SPI_BARYC_CNTL": 1 << 24})
        same(rdna2.shade(job, (), rdna2.COVERING[order], on=on)["colour"][..., :2], [2, 1] if front else 0)


@pytest.mark.parametrize(("origin", "y"), [("upper_left", Y + 0.5), ("lower_left", 3.5 - Y)])
@pytest.mark.parametrize("isa", ["ampere", "rdna2", "dxbc"])
def test_the_window_origin(isa, origin, y):
    if isa == "ampere":
        source = "IPA.PASS R0, a[0x70]; IPA.PASS R1, a[0x74]"
        found = nvidia.render(stages(isa, fields={"origin": origin}, ampere=source))
    elif isa == "rdna2":
        found = rdna2.shade(rdna2.pixel("exp mrt0 v0, v1, v0, v0 done vm", (), 0x300, origin=origin))
    else:
        text = "ps_5_0; dcl_input_ps_siv linear noperspective v0.xy, position; dcl_output o0.xy; mov o0.xy, v0.xyxx"
        found = dxbc.draw(dxbc.cover(), dxbc.job(text, origin=origin))
    same(found["colour"][..., :2], channels(X + 0.5, y))


def test_amperes_instance_id_leaves_out_the_base_and_its_vertex_id_does_not():
    first = vertex("ampere", "ALD.64 R8, a[0x2f8]; I2F R8, R8; I2F R9, R9; AST.64 a[0x90], R8", [0x90, 0x94])
    _, second = stages("ampere", {1: FLAT}, ampere="IPA.CONSTANT R0, a[0x90]; IPA.CONSTANT R1, a[0x94]")
    mesh = np.concatenate([np.zeros((5, 8), np.float32), nvidia.triangle()])
    found = nvidia.render([first, second], mesh=mesh, vertices=3, first_vertex=5, first_instance=7, instances=2)
    same(found["colour"][..., :2], [1, 5])


def test_an_ngg_stage_counts_from_the_first_vertex_and_from_instance_0():
    body = """buffer_load_dwordx4 v[10:13], v5, s[8:11], 0 idxen; v_cvt_f32_u32 v8, v8; v_cvt_f32_u32 v5, v5
        exp pos0 v10, v11, v12, v13 done; exp param0 v8, v5, v8, v8"""
    jobs = [rdna2.ngg_vertex(body, rdna2.buffer(rdna2.DATA, 8, 16, mode=1)), rdna2.show_parameter(flat=True)]
    vertices = np.vstack([np.zeros((5, 4), np.float32), rdna2.COVERING])
    found = draw(jobs, {rdna2.DATA: vertices}, first_vertex=5, first_instance=7, instances=2)
    same(found["colour"][..., :2], [1, 5])


def test_an_ampere_pixel_reads_0_0_0_1_from_what_nothing_writes():
    source = "; ".join(f"IPA.CONSTANT R{n}, a[{0xA0 + 4 * n:#x}]" for n in range(4))
    same(nvidia.render(stages("ampere", {2: FLAT}, ampere=source))["colour"], [0, 0, 0, 1])


@pytest.mark.parametrize("robust", [False, True])
def test_ampere_past_the_end_of_local_memory_and_of_a_bank(robust):
    inputs = [(4 * index, *row[1:]) if index < 8 else row for index, row in enumerate(kernels.INTEGERS)]
    index = "LOP3.LUT R8, R4, 0xfffffffc, RZ, 0xc0, !PT; "
    meanings = {
        index + "STL [0xc], R5; STL [R8], R6; LDL R0, [0xc]": lambda a, b, c, d: c if a & ~3 == 12 else b,
        index + "LDC R0, c[0x3][R8]": lambda a, *_: 1 + (a >> 2) if a < 1 << 16 else 0,
    }
    bank = np.arange(1, 0x4001, dtype=np.uint32)
    kernels.check(meanings, inputs, buffers={"c3": bank}, banks=[3], local_memory=16, robust_buffers=robust)


def test_rdna2_past_the_end_of_scratch_and_of_its_registers():
    body = """v_lshlrev_b32 v1, 2, v0; v_mov_b32 v2, 7; v_mov_b32 v3, 9; s_mov_b32 s8, 0
        scratch_store_dword off, v2, s8 offset:12; scratch_store_dword v1, v3, off
        scratch_load_dword v4, off, s8 offset:12; scratch_load_dword v5, v1, off; OUT 0, v4; OUT 1, v5
        s_mov_b32 m0, s4; v_movreld_b32 v2, v3; OUT 2, v2"""
    found, _ = rdna2.compute(body, [300], results=3, local_memory=16)
    assert found.tolist() == [[9 if lane == 3 else 7, 9 if lane < 4 else 0, 7] for lane in range(8)]


@pytest.mark.parametrize("isa", ["maxwell", "ampere", "rdna2", "dxbc"])
def test_a_minimal_host_is_asked_for_nothing_that_it_lacks(isa):
    lacking = ["int64", "float16", "float_controls", "formatless_reads", "barycentrics", "mesh_shaders"]
    host = dict.fromkeys(lacking, False) | {"softfloat64": True, "denormals": []}
    declared = set()
    for code, fields in samples.shaders(isa).samples:
        try:
            text = spirv_text(translate(code, Job.from_dict(fields | host)).output)
            declared.update(re.findall(r"OpCapability (\w+)", text))
        except TranslationError as error:
            assert any(name in error.cause for name in lacking), error
    signs = ["Int8", "Int16", "Int64", "Float16", "Float64", "BitAccess", "Preserve", "ReadWithout", "Bary", "Mesh"]
    assert "Shader" in declared
    assert [name for name in declared if any(sign in name for sign in signs)] == []
