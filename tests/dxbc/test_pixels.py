"""Pixel shaders: discarding, samples, and the outputs besides colour."""

import numpy as np
import pytest

from dxbc.assembler import assemble
from dxbc.shaders import FLOATS, RGBA, buffer, cover, draw, job, pixel
from shaderlift.runner.work import Buffer, BufferView, Dispatch, Draw, Image, ImageView, Target
from support.devices import device
from support.modules import module, translate
from support.tools import spirv_text

POSITION = "dcl_input_ps_siv linear noperspective v0.xyzw, position"
CORNERS = cover("dcl_output o1.xy", "mov o1.xy, r0.xyxx")
# The standard pattern, in sixteenths of a pixel from its centre.
FOUR_SAMPLES = [[-2, -6], [6, -2], [-6, 2], [2, 6]]


def test_the_position_holds_w(on):
    vertices = cover(code="add o0.xyzw, r0.xyzw, r0.xyzw")
    assert pixel(vertices, f"ps_5_0; {POSITION}; dcl_output o0.xyzw; mov o0.xyzw, v0.xyzw", on=on) == [0.5, 0.5, 0.5, 2]


def test_a_discarded_pixel_feeds_derivatives_and_keeps_only_its_earlier_stores(on):
    text = f"""ps_5_0; {POSITION}; dcl_uav_raw u1; dcl_output o0.x; dcl_temps 1
        atomic_iadd u1, l(0), l(1); lt r0.x, v0.x, l(1.0); discard_nz r0.x; atomic_iadd u1, l(4), l(1)
        mul r0.x, v0.x, v0.x; deriv_rtx_fine o0.x, r0.x"""
    got = draw(cover(), text, buffers={"u1": 8}, size=[2, 1], on=on)
    assert (got["colour"][0, :, 0].tolist(), got["u1"].tolist()) == ([-1, 2], [2, 1])


@pytest.mark.parametrize(
    ("code", "want"),
    [
        ("sample o0.x, v1.xyxx, t0.xxxx, s0", 2),
        ("sample_b o0.x, v1.xyxx, t0.xxxx, s0, l(1.0)", 3),
        ("deriv_rty_fine o0.x, v1.y", -0.5),
    ],
)
def test_an_input_has_derivatives_under_a_checkerboard_branch(on, code, want):
    text = f"""ps_5_0; {POSITION}; dcl_input_ps linear v1.xy; dcl_resource_texture2d {FLOATS} t0
        dcl_sampler s0, mode_default; dcl_output o0.x; dcl_temps 1
        ftou r0.xy, v0.xyxx; xor r0.x, r0.x, r0.y; and r0.x, r0.x, l(1); mov o0.x, l(0.0)
        if_nz r0.x; {code}; endif"""
    levels = np.repeat(np.float32([1, 2, 3]), [16, 4, 1])
    texture = {"name": "t", "bind": "t0", "format": "R32_SFLOAT", "size": [4, 4, 1], "levels": 3, "file": levels}
    got = draw(CORNERS, text, textures=[texture], samplers=[{"name": "s", "bind": "s0"}], on=on)["colour"]
    assert got[:2, :2, 0].tolist() == [[0, want], [want, 0]]
    in_branch = spirv_text(translate(assemble(text)).output).partition("OpBranchConditional")[2]
    assert "ImplicitLod" not in in_branch and "OpDPd" not in in_branch


def test_a_sample_under_a_uniform_branch_takes_its_own_derivatives():
    text = f"""ps_5_0; dcl_input_ps linear v1.xy; dcl_resource_texture2d {FLOATS} t0; dcl_sampler s0, mode_default
        dcl_constantbuffer cb0[1], immediateIndexed; dcl_output o0.x; dcl_temps 1
        lt r0.x, cb0[0].x, l(2.0); if_nz r0.x; else; sample o0.x, v1.xyxx, t0.xxxx, s0; endif"""
    assert "ImplicitLod" in spirv_text(translate(assemble(text)).output)


def test_a_subroutine_does_not_end_the_pixel(on):
    text = "ps_5_0; dcl_output o0.xy; call label0; mov o0.y, l(3.0); ret; label label0; mov o0.xy, l(2.0); ret"
    assert pixel(cover(), text, on=on)[:2] == [2, 3]


@pytest.mark.parametrize(("swap", "want"), [("xyzw", 1), ("yxzw", 2)])
def test_facing_as_a_branch_and_as_data(on, swap, want):
    text = """ps_5_0; dcl_input_ps_sgv constant v1.x, is_front_face; dcl_output o0.xy
        if_nz v1.x; mov o0.x, l(1.0); else; mov o0.x, l(2.0); endif; itof o0.y, v1.x"""
    assert pixel(cover(code=f"mov o0.xyzw, r0.{swap}"), text, on=on)[:2] == [want, want - 2]


def test_two_sources_blend_into_one_target(on):
    text = "ps_5_0; dcl_output o0.xyzw; dcl_output o1.xyzw; mov o0.xyzw, l(1.0); mov o1.xyzw, l(0.5, 0.25, 0.0, 1.0)"
    target = {"name": "colour", "format": RGBA, "clear": [8] * 4, "blend": ["one", "src1_color", "one", "src1_alpha"]}
    assert pixel(cover(), job(text, dual_source=True), targets=[target], on=on) == [5, 3, 1, 9]


def test_stencil_is_exported_and_depth_is_clamped(on):
    text = "ps_5_0; dcl_output oStencilRef; dcl_output oDepth; mov oStencilRef, l(0x15a); mov oDepth, l(-3.0)"
    depth = {"name": "depth", "format": "D32_SFLOAT_S8_UINT"}
    assert draw(cover(), text, size=[1, 1], targets=[], depth=depth, on=on)["depth"].tolist() == [0, 0, 0, 0, 0x5A]


def samples_of(text, on, vertices=CORNERS, **fields):
    """Draws into one pixel of four samples, and reads each back with ldms, with its position and their count."""
    image, result = Image("2d", RGBA, (1, 1, 1), samples=4), Buffer(bytes(4 * 32))
    reader = f"""cs_5_0; dcl_resource_texture2dms(0) {FLOATS} t0; dcl_uav_structured u0, 32; dcl_input vThreadID.x
        dcl_temps 2; dcl_thread_group 4, 1, 1; ldms r0.xyzw, l(0), t0.xyzw, vThreadID.x
        samplepos r1.xy, t0.xyxx, vThreadID.x; sampleinfo r1.z, t0.x; resinfo r1.w, l(0), t0.wwww
        store_structured u0.xyzw, vThreadID.x, l(0), r0.xyzw; store_structured u0.xyzw, vThreadID.x, l(16), r1.xyzw"""
    slots = {"t0": ImageView(image), "u0": BufferView(result), "rasterizer": BufferView(Buffer(b"\4" + bytes(15)))}
    vs, ps, cs = (module(translate(assemble(each), on=on, **fields), slots) for each in (vertices, text, reader))
    passes = [Draw([vs, ps], (1, 1), 3, targets=[Target(image, [-1] * 4)], flip_y=True), Dispatch(cs, (1, 1, 1))]
    return np.frombuffer(device(on).run(passes, [result]).data[result], np.float32).reshape(4, 8)


def test_the_sample_index_runs_a_pixel_for_each_sample(on):
    got = samples_of("ps_5_0; dcl_input_ps_sgv constant v2.x, sampleIndex; dcl_output o0.x; utof o0.x, v2.x", on)
    assert got[:, 0].tolist() == [0, 1, 2, 3]
    assert (got[:, 4:6] * 16).tolist() == FOUR_SAMPLES
    assert got[0, 6:].tolist() == [4, 1]


@pytest.mark.parametrize(
    ("declaration", "code"),
    [
        ("dcl_input_ps linear sample v1.xy", "mul o0.xy, v1.xyxx, l(8.0, -8.0, 0, 0)"),
        ("dcl_input_ps_siv linear noperspective sample v0.xy, position", "mad o0.xy, v0.xyxx, l(16.0), l(-8.0)"),
    ],
)
def test_an_input_is_interpolated_at_each_sample(on, declaration, code):
    assert samples_of(f"ps_5_0; {declaration}; dcl_output o0.xy; {code}", on)[:, :2].tolist() == FOUR_SAMPLES


def test_an_input_is_evaluated_at_a_sample_and_at_an_offset(on):
    text = """ps_5_0; dcl_input_ps linear v1.xy; dcl_output o0.xyzw; dcl_temps 1
        eval_sample_index r0.xy, v1.xyxx, l(1); eval_snapped r0.zw, v1.xxxy, l(0x18, 3, 0, 0)
        mul o0.xyzw, r0.xyzw, l(8.0, -8.0, 8.0, -8.0)"""
    assert samples_of(text, on)[0, :4].tolist() == [*FOUR_SAMPLES[1], -8, 3]


@pytest.mark.parametrize("stated", [{"samples": 4}, {}])
def test_the_rasterizer_is_described_by_the_job_or_by_a_buffer(on, stated):
    text = """ps_5_0; dcl_output o0.xyzw
        sampleinfo o0.x, rasterizer.x; samplepos o0.yz, rasterizer.xxyx, l(3); samplepos o0.w, rasterizer.xxxx, l(4)"""
    assert samples_of(text, on, **stated)[0, :4].tolist() == [4, 2 / 16, 6 / 16, 0]


def test_coverage_comes_in_and_goes_out(on):
    left_half = cover(code="mad o0.x, r0.x, l(-1.0), l(-1.0)")
    reading = "ps_5_0; dcl_input vCoverage; dcl_output o0.x; utof o0.x, vCoverage"
    writing = "ps_5_0; dcl_output o0.x; dcl_output oMask; mov o0.x, l(1.0); mov oMask, l(6)"
    # A host may run the pixel once for each sample, and then gives each run its own bit.
    assert samples_of(reading, on, left_half)[:, 0].tolist() in ([5, -1, 5, -1], [1, -1, 4, -1])
    assert samples_of(writing, on, left_half)[:, 0].tolist() == [-1, -1, 1, -1]


def test_an_indexed_input_is_evaluated(on):
    vertices = cover("dcl_output o1.x; dcl_output o2.x", "mov o1.x, r0.x; add o2.x, r0.x, l(5.0)")
    text = """ps_5_0; dcl_constantbuffer cb0[1], immediateIndexed; dcl_input_ps linear v1.x; dcl_input_ps linear v2.x
        dcl_indexrange v1.x 2; dcl_output o0.x; dcl_temps 1
        mov r0.x, cb0[0].x; eval_snapped o0.x, -v[r0.x + 1].x, l(4, 0, 0, 0)"""
    assert pixel(vertices, text, buffers=[buffer("cb0", [1])], on=on)[0] == -5.5
