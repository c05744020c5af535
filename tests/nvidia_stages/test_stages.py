"""Attributes, interpolation and outputs of Maxwell's vertex and fragment stages."""

import numpy as np
import pytest

from nvidia_stages.shaders import (
    FLAT,
    LINEAR,
    NEAREST,
    OUTPUT_ADDRESS,
    PERSPECTIVE,
    RGBA,
    X,
    Y,
    channels,
    close,
    fragment,
    job,
    load,
    paint,
    render,
    same,
    texels,
    texture,
    translate,
    triangle,
    unclipped,
    vertex,
    words,
)
from shaderlift import TranslationError
from support.tools import spirv_text, spirv_val

U, V = (X + 0.5) / 4, (Y + 0.5) / 4
SLANTED = triangle(w=(1, 2, 4))
ONE_OVER_W = (1 - U / 2 - V / 2) + U / 2 / 2 + V / 2 / 4
SHOW_1 = "".join(f"IPA R{index}, a[{0x90 + 4 * index:#x}], R20\n" for index in range(4))


def test_an_attribute_passes_divided_by_w():
    got = paint("IPA.PASS R0, a[0x80], RZ; MOV R1, R16; IPA.PASS R2, a[0x7c], RZ; IPA R3, a[0x88], R1", mesh=SLANTED)
    u = U / 2 / ONE_OVER_W
    close(got, channels(U / 2, u, ONE_OVER_W, 2 * ONE_OVER_W * u))


@pytest.mark.parametrize(
    "source",
    [
        "IPA R0, a[0x88], R20",
        "IPA.PASS R0, a[0x88], RZ; FMUL.FTZ R0, R0, R20",
        "IPA.PASS R0, a[0x88], RZ; FMUL R0, R20, R0",
        "IPA.CENTROID R0, a[0x88], R20",
        "IPA.PASS.CENTROID R8, a[0x7c], RZ; MUFU.RCP R8, R8; IPA.CENTROID R0, a[0x88], R8",
        "MOV R9, c[0x3][0x0]; IPA.PASS.OFFSET R8, a[0x7c], RZ, R9; MUFU.RCP R8, R8; IPA.OFFSET R0, a[0x88], R8, R9",
        "again: IPA R0, a[0x88], R20; IADD R9, R9, 0x1; ISETP.LT.AND P0, PT, R9, c[0x3][0x0], PT; @P0 BRA again",
        "MOV R9, c[0x3][0x0]; AL2P P0, R9, R9, 0x80; IPA.IDX R0, a[R9], R20, P0",
    ],
)
def test_the_multiplication_by_w_cancels(source):
    assert "FragCoord" not in spirv_text(translate(fragment(source)).output)


def test_a_multiplier_that_a_loop_changes_is_not_cancelled():
    source = """again: IPA R0, a[0x88], R20; FADD R20, R20, R20; IADD R9, R9, 0x1
    ISETP.LT.AND P0, PT, R9, 0x3, PT; @P0 BRA again"""
    close(paint(source, mesh=SLANTED)[..., 0], 8)


def test_linear_flat_and_saturated_inputs():
    stores = "AST.128 a[0x90], R4; IADD32I R5, R4, 0x7fc01234; AST a[0xa0], R5"
    source = "IPA.PASS R0, a[0x90], RZ; IPA.CONSTANT R1, a[0xa0], RZ; IPA.PASS.SAT R2, a[0x98], RZ"
    jobs = [vertex(stores, words(0x90, 0xA0)), fragment(source, {"inputs": {1: LINEAR, 2: FLAT}})]
    got = render(jobs, **unclipped(SLANTED))["colour"]
    close(got[..., [0, 2]], channels(U, 1))
    same(got[..., 1].view(np.uint32), 0x7FC01234)


def test_an_offset_moves_the_position_too():
    got = paint(
        load(9, 0xF800_0400) + "IPA.PASS.OFFSET R0, a[0x7c], RZ, R9; IPA.PASS.OFFSET R1, a[0x80], RZ, R9", mesh=SLANTED
    )
    close(got[..., :2], channels(ONE_OVER_W - 0.25 / 16 + 0.5 * 3 / 32, (U + 1 / 16) / 2))


def test_an_input_read_only_at_the_centroid_is_declared_so():
    only = "IPA.PASS.CENTROID R0, a[0x90], RZ"
    head = {"inputs": {1: LINEAR}}
    assert "InterpolateAt" not in spirv_text(translate(fragment(only, head)).output)
    assert " Centroid" in spirv_text(translate(fragment(only, head)).output)
    both = spirv_text(translate(fragment(only + "; IPA.PASS R1, a[0x90], RZ", head)).output)
    assert "InterpolateAtCentroid" in both
    assert " Centroid" not in both


def test_samples():
    source = """PIXLD.COVMASK R0, [RZ]; I2F.F32.U32 R0, R0; PIXLD R1, [RZ]; I2F.F32.U32 R1, R1; PIXLD.OFFSET R9, [0x2]
    IPA.PASS.OFFSET R8, a[0x7c], RZ, R9; MUFU.RCP R8, R8; IPA.OFFSET R2, a[0x80], R8, R9"""
    close(
        paint(source, samples=4, fields={"samples": 4}, **unclipped(triangle()))[..., :3],
        channels(15, 4, (X + 0.125) / 4),
    )
    own = "PIXLD.MY_INDEX R8, [RZ]; I2F.F32.U32 R0, R8; PIXLD.OFFSET R9, [R8]; I2F.F32.S16 R1, R9; FMUL R1, R1, R1"
    close(paint(own, samples=4)[..., :2], [1.5, np.mean(np.square([-512, 1536, -1536, 512]))])


def test_the_centroid_of_code_that_runs_for_each_sample_is_that_sample():
    source = """PIXLD.MY_INDEX R8, [RZ]; IPA.CENTROID R0, a[0x80], R20
    ISETP.NE.AND P0, PT, R8, 0x2, PT; @P0 MOV R0, RZ"""
    close(paint(source, samples=4, **unclipped(triangle()))[..., 0], (X + 0.125) / 16)


def test_the_sample_mask_and_the_depth_follow_the_colours():
    head = {"fields": {608: 1, 609: 1}}
    source = load(0, 3.0) + load(4, 0b0101, 0.25)
    close(paint(source, head=head, samples=4)[..., 0], 1)
    depth = {"name": "depth", "clear": 1, "compare": "less"}
    same(render(fragment(source, head), depth=depth)["depth"], 0.25)


def test_masked_components_keep_their_registers_and_missing_targets_take_none():
    targets = [{"name": name, "format": RGBA} for name in "abc"]
    shader = fragment(load(0, *map(float, range(1, 9))), {"colours": 0x608})
    found = render(shader, targets=targets)
    same(found["a"][..., 3], 4)
    same(found["c"][..., 1:3], [6, 7])
    assert translate(shader).reflection.frag_out_map == 0x608
    assert translate(job("ps", "", {"colours": 0x80000000})).reflection.frag_out_map == -(2**31)


def test_outputs_are_taken_at_the_end_and_not_at_a_return():
    same(paint("CAL callee; MOV32I R0, 0x40000000; EXIT\ncallee: MOV32I R0, 0x3f800000; RET")[..., 0], 2)


def test_components_that_the_vertex_shader_leaves_out_are_0_0_0_1():
    jobs = [vertex(load(8, 5.0) + "AST a[0x94], R8", [0x94]), fragment(SHOW_1, {"inputs": {1: PERSPECTIVE}})]
    close(render(jobs)["colour"], [0, 5, 0, 1])


def test_a_location_that_nothing_writes_is_0_0_0_1_and_is_not_declared():
    head = {"inputs": {1: PERSPECTIVE}}
    same(paint(SHOW_1, head=head, mesh=SLANTED), [0, 0, 0, 1])
    indexed = "LOP32I.AND R9, R18, 0x3; SHL R9, R9, 0x4; AL2P R9, R9, 0x8c; IPA.IDX R0, a[R9], R20, PT"
    close(paint(indexed, head=head)[..., 0], np.where(X == 0, 3, 1))
    assert [
        each.location
        for each in translate(fragment(SHOW_1 + "MOV R0, R16", head, inputs_written=[0])).reflection.inputs
    ] == [0]


@pytest.mark.parametrize(("index", "want"), [(0, [7, 8]), (1, [0, 0]), (5, [0, 0])])
def test_indexed_attributes_in_a_vertex_shader(index, want):
    source = (
        load(8, 7.0, 8.0)
        + """AST.128 a[0x90], RZ; AST.128 a[0xa0], RZ; MOV R10, c[0x3][0x0]; SHL R10, R10, 0x4
    AL2P.O R11, R10, 0x90; AST.PHYS.64 a[R11], R8; AL2P R11, R10, 0x8c; ALD.PHYS R12, a[R11]; AST a[0x98], R12
    ALD.O R12, a[0xa4]; AST a[0x9c], R12"""
    )
    jobs = [vertex(source, words(0x90, 0xA0)), fragment(SHOW_1, {"inputs": {1: PERSPECTIVE}})]
    got = render(jobs, {"c3": np.array([index], np.uint32)})["colour"]
    close(got, [*want, 3 if index == 1 else 1, 8 * (index == 1)])


def test_the_instance_id_leaves_out_the_base_and_the_vertex_id_does_not():
    source = "ALD.64 R8, a[0x2f8]; I2F.F32.S32 R8, R8; I2F.F32.S32 R9, R9; AST.64 a[0x90], R8"
    shader = fragment("IPA.CONSTANT R0, a[0x90], RZ; IPA.CONSTANT R1, a[0x94], RZ", {"inputs": {1: FLAT}})
    mesh = np.concatenate([np.zeros((5, 8), np.float32), triangle()])
    found = render(
        [vertex(source, [0x90, 0x94]), shader], mesh=mesh, vertices=3, first_vertex=5, first_instance=7, instances=2
    )
    same(found["colour"][..., :2], [1, 5])


def test_a_vertex_shader_starts_with_a_point_of_size_1_at_the_origin():
    got = render([job("vs", ""), job("ps", load(0, 9.0))], topology="points", vertices=1, size=[3, 3])["colour"]
    same(got[..., 0], [[-1, -1, -1], [-1, 9, -1], [-1, -1, -1]])


def test_one_clip_distance_leaves_the_others_harmless():
    jobs = [vertex("AST a[0x2c4], R0", [0x2C4]), fragment("IPA R0, a[0x2c4], R20")]
    close(render(jobs)["colour"][..., 0], np.where(X >= 2, 2 * U - 1, -1))


def test_opengl_s_fixed_varyings_pass_between_stages_translated_alone():
    source = "AST.128 a[0x280], R4; AST.128 a[0x310], R0; AST a[0x2e8], R7"
    shader = fragment("IPA.SC R0, a[0x280], R20; IPA R1, a[0x318], R20; IPA R2, a[0x2e8], R20")
    close(render([vertex(source), shader])["colour"][..., :3], channels(U, 0.5, 3))


def test_a_discarded_pixel_feeds_its_neighbours_and_then_calls_itself_a_helper():
    levels = [texels(4, 4), texels(2, 2, first=100)]
    source = """LOP.OR R6, R18, R19; LOP32I.AND R6, R6, 0x1; ISETP.EQ.AND P0, PT, R6, RZ, PT; S2R R10, SR_THREAD_KILL
    @P0 KIL; S2R R11, SR_THREAD_KILL; FMUL R8, R16, 2; FMUL R9, R17, 2; TEX R0, R8, 0x8, 2D, 0x1
    SHFL.IDX PT, R10, R10, RZ, 0x1c03; SHFL.IDX PT, R12, R11, RZ, 0x1c03
    I2F.F32.S32 R1, R10; I2F.F32.S32 R2, R12; I2F.F32.S32 R3, R11"""
    want = np.where(((X | Y) & 1)[..., None], channels(levels[1][Y % 2, X % 2, 0], 0, -1, 0), -1)
    same(paint(source, {}, [texture("c2+0x20", levels)], NEAREST, **unclipped(triangle())), want)


def test_stores_before_a_discard_land_and_those_after_it_do_not():
    driver = np.zeros(0x150, np.uint32)
    driver[0x144:0x147] = 0, OUTPUT_ADDRESS >> 32, 8
    source = (
        load(6, 1) + "MOV R4, c[0x0][0x510]; MOV R5, c[0x0][0x514]; RED.E.ADD [R4], R6; KIL; RED.E.ADD [R4+0x4], R6"
    )
    buffers = [{"name": "c0", "bind": "c0", "file": driver}, {"name": "out", "address": OUTPUT_ADDRESS, "size": 8}]
    same(render(fragment(source), buffers)["out"], [16, 0])


INTERLOCK = """CAL address; CAL begin; SULD.P.2D.IGN R0, [R18], 0x48; FADD R0, R0, 1
SUST.P.2D.IGN [R18], R0, 0x48; CAL end; EXIT
address: S2R R4, SR_AFFINITY; S2R R5, SR_ORDERING_TICKET; SHR.U32.W R10, R5, 0x10; LOP32I.AND R11, R5, 0xfe00
IADD32I R11, R11, 0x200; LOP32I.AND R5, R5, 0xff; BFI R4, R4, 0x808, R5; ISCADD R8.CC, R4, c[0x0][0x650], 0x2
IADD.X R9, RZ, c[0x0][0x654]; RET
elect: S2R R4, SR_THREAD_KILL; ISETP.EQ.AND P0, PT, R4, RZ, PT; VOTE.ANY R4, PT, P0; FLO.U32 R4, R4; S2R R5, SR_LANEID
ISETP.EQ.U32.AND P0, PT, R4, R5, PT; RET
begin: CAL elect; @!P0 RET
wait: LDG.E.CG R4, [R8]; SHR.U32.W R4, R4, 0x10; ISETP.EQ.U32.AND P1, PT, R4, R10, PT; @!P1 BRA wait; RET
end: CAL elect; @!P0 RET; MEMBAR.VC; RED.E.ADD [R8], R11; RET"""


def test_nvn_s_interlock_becomes_the_host_s():
    result = translate(fragment(INTERLOCK))
    spirv_val(result.output)
    text = spirv_text(result.output)
    places = [
        text.index(op)
        for op in ("OpBeginInvocationInterlock", "OpImageRead", "OpImageWrite", "OpEndInvocationInterlock")
    ]
    assert places == sorted(places)
    assert "GroupNonUniform" not in text
    assert (result.reflection.sbufs, result.reflection.cbufs) == ([], [])


@pytest.mark.parametrize(
    ("stage", "source", "cause"),
    [
        ("vs", "IPA.PASS R0, a[0x80], RZ", "only a fragment shader"),
        ("vs", "KIL", "only a fragment shader"),
        ("ps", "ALD R0, a[0x80]", "before the rasterizer"),
        ("vs", "ALD R0, a[0x70]", "cannot read attribute 0x70"),
        ("vs", "AST a[0x2f8], R0", "cannot write attribute 0x2f8"),
        ("vs", "AST.P a[0x20], R0", "patch"),
        ("vs", "OUT.EMIT R0, R0, RZ", "geometry shader"),
        ("ps", "IPA.PASS R0, a[0x6c], RZ", "cannot read attribute 0x6c"),
        ("ps", "PIXLD.OFFSET R0, [0x1]", "where it is"),
        ("ps", "S2R R0, SR_ORDERING_TICKET", "interlock"),
        ("ps", "PIXLD R0, [RZ]", "`samples`"),
    ],
)
def test_refusals_name_the_instruction(stage, source, cause):
    with pytest.raises(TranslationError, match=cause) as caught:
        translate(job(stage, source))
    assert (caught.value.offset, caught.value.instruction.split()[0]) == (0x58, source.split()[0])
