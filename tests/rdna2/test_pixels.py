"""A pixel shader's inputs and exports."""

import numpy as np
import pytest

import shaderlift
from rdna2.programs import translate
from rdna2.state import COVERING, DATA, bits, buffer, pixel, shade
from support.devices import device
from support.tools import spirv_text, spirv_val

TILTED = COVERING * np.float32([[1], [2], [4]])
VALUES = np.float32([[1, 0, 0, 0], [10, 0, 0, 0], [100, 0, 0, 0]])
Y, X = np.mgrid[0.5:4, 0.5:4]
LINEAR = np.stack([1 - X / 8 - Y / 8, X / 8, Y / 8], -1)
PERSPECTIVE = LINEAR / [1, 2, 4] / (LINEAR / [1, 2, 4]).sum(-1, keepdims=True)
SHOW = "exp mrt0 v20, v21, v22, v23 done vm"


def interpolate(target, i, attribute="attr0.x"):
    return f"v_interp_p1_f32 v{target}, v{i}, {attribute}; v_interp_p2_f32 v{target}, v{i + 1}, {attribute};"


def constants(*values, first=20):
    return "".join(f"v_mov_b32 v{first + n}, {word};" for n, word in enumerate(bits(*values)))


def everywhere(*channels):
    return np.stack(np.broadcast_arrays(*channels, X)[:-1], -1)


# The body, its attributes, SPI_PS_INPUT_ENA, and the colour.
WITH_BARYCENTRICS = {
    "weights as data": (
        "v_mov_b32 v20, v0; v_mov_b32 v21, v1; v_mov_b32 v22, v2; v_mov_b32 v23, v3;",
        [0],
        0x22,
        np.concatenate([PERSPECTIVE[..., 1:], LINEAR[..., 1:]], -1),
    ),
    "weights at the sample and the centroid": (
        "v_mov_b32 v20, v0; v_mov_b32 v21, v3; v_mov_b32 v22, v4; v_mov_b32 v23, v7;",
        [0],
        0x47,
        everywhere(PERSPECTIVE[..., 1], PERSPECTIVE[..., 2], PERSPECTIVE[..., 1], LINEAR[..., 2]),
    ),
    "differences": (
        "v_interp_mov_f32 v20, p0, attr0.x; v_interp_mov_f32 v21, p10, attr0.x; v_interp_mov_f32 v22, p20, attr0.x;"
        + interpolate(23, 0),
        [0],
        0x2,
        everywhere(1, 9, 99, PERSPECTIVE @ VALUES[:, 0]),
    ),
    "raw vertices": (
        "v_interp_mov_f32 v20, p0, attr0.x; v_interp_mov_f32 v21, p10, attr0.x; v_interp_mov_f32 v22, p20, attr0.x;",
        [0x420],
        0x2,
        everywhere(1, 10, 100, 0),
    ),
    "one parameter in three ways": (
        interpolate(20, 0) + interpolate(21, 2) + interpolate(22, 0, "attr1.x"),
        [0, 0x400],
        0x22,
        everywhere(PERSPECTIVE @ VALUES[:, 0], LINEAR @ VALUES[:, 0], 1, 0),
    ),
    "weights of its own": (
        "v_mov_b32 v0, 0.5; v_mov_b32 v1, 0.25;" + interpolate(20, 0),
        [0],
        0x2,
        everywhere(30.25, 0, 0, 0),
    ),
    "pull model": (
        "v_mov_b32 v20, v0; v_mov_b32 v21, v1; v_mov_b32 v22, v2;",
        [0],
        0x8,
        everywhere(X / 16, Y / 32, (LINEAR / [1, 2, 4]).sum(-1), 0),
    ),
    "halves": (
        "v_interp_p1ll_f16 v4, v0, attr0.x high; v_interp_p2_f16 v20, v1, attr0.x, v4 high; v_cvt_f32_f16 v20, v20;",
        [0x80000],
        0x20,
        everywhere(LINEAR @ (VALUES[:, 0].copy().view(np.float16)[1::2]), 0, 0, 0),
    ),
}


@pytest.mark.parametrize("name", WITH_BARYCENTRICS)
def test_what_needs_barycentrics_validates_or_is_refused(name):
    body, inputs, enabled, _ = WITH_BARYCENTRICS[name]
    job = pixel(body + SHOW, inputs, enabled)
    result = translate(job)
    spirv_val(result.output)
    assert "fragmentShaderBarycentric" in result.reflection.requires.features
    with pytest.raises(shaderlift.TranslationError, match="no `barycentrics`"):
        translate(job, barycentrics=False)


@pytest.mark.parametrize("name", WITH_BARYCENTRICS)
def test_barycentrics_on_a_device_that_has_them(name):
    if not device().stated_fields()["barycentrics"]:
        pytest.skip("the device lacks VK_KHR_fragment_shader_barycentric")
    body, inputs, enabled, wanted = WITH_BARYCENTRICS[name]
    colour = shade(pixel(body + SHOW, inputs, enabled), [VALUES], TILTED)["colour"]
    np.testing.assert_allclose(colour, wanted, rtol=1e-3, atol=1e-4)


def test_interpolation_in_a_loop_and_in_both_arms_of_a_mask_is_built_in():
    body = f"""s_mov_b32 s8, 2; again: {interpolate(4, 0)} v_add_f32 v20, v20, v4
        s_sub_u32 s8, s8, 1; s_cmp_lg_u32 s8, 0; s_cbranch_scc1 again
        v_cmp_lt_f32 vcc_lo, 2.0, v2; s_and_saveexec_b32 s8, vcc_lo; s_cbranch_execz other
        {interpolate(0, 0)} v_mov_b32 v21, v0
        other: s_andn2_b32 exec_lo, s8, exec_lo; s_cbranch_execz joined; {interpolate(0, 0)} v_mov_b32 v22, v0
        joined: s_mov_b32 exec_lo, s8; {SHOW}"""
    colour = shade(pixel(body, [0], 0x102), [VALUES], TILTED, overrides={"barycentrics": False})["colour"]
    value = PERSPECTIVE @ VALUES[:, 0]
    np.testing.assert_allclose(colour, everywhere(2 * value, value * (X > 2), value * (X < 2), 0), rtol=1e-5)


def test_centre_centroid_and_sample_of_one_parameter():
    """The triangle covers the samples of the one pixel that are left of x = 0.5, and the parameter is x."""
    positions = np.float32([[0, -9, 0.5, 1], [0, 9, 0.5, 1], [-9, 0, 0.5, 1]])
    along = np.pad(positions[:, :1] / 2 + 0.5, ((0, 0), (0, 3)))
    target = [{"name": "colour", "format": "R32G32B32A32_SFLOAT", "clear": [0] * 4}]

    def resolved(body, enabled):
        return shade(pixel(body + SHOW, [0], enabled), [along], positions, size=[1, 1], samples=4, targets=target)

    centre, centroid, coverage, _ = resolved(
        interpolate(20, 0) + interpolate(21, 2) + "v_cvt_f32_u32 v22, v4;", 0x4006
    )["colour"][0, 0]
    assert centre == pytest.approx(0.25) and 0 < centroid < 0.25 and coverage == 0b0101 / 2
    sample, number, _, _ = resolved(interpolate(20, 0) + "v_bfe_u32 v21, v2, 8, 4; v_cvt_f32_u32 v21, v21;", 0x2001)[
        "colour"
    ][0, 0]
    assert sample == pytest.approx((0.375 + 0.125) / 4) and number == (0 + 2) / 4


def test_the_integer_position_and_reading_only_the_layer():
    body = "v_cvt_f32_ubyte0 v20, v1; v_cvt_f32_ubyte2 v21, v1; v_bfe_u32 v22, v0, 16, 11; v_cvt_f32_u32 v22, v22;"
    job = pixel(body + SHOW, (), 0xA000)
    assert (shade(job)["colour"] == everywhere(X - 0.5, Y - 0.5, 0, 0)).all()
    assert "sample_id" not in [each.builtin for each in translate(job).reflection.inputs]


def test_an_input_that_nothing_writes_reads_its_default():
    job = pixel(interpolate(20, 0) + interpolate(21, 0, "attr0.w") + SHOW, [0x107])
    assert (shade(job)["colour"] == [0, 1, 0, 0]).all()


def test_exports_of_two_channels_a_mapping_and_masked_off_targets():
    targets = [{"name": f"c{n}", "format": "R32G32B32A32_SFLOAT", "clear": [-1] * 4} for n in range(3)]
    body = constants(1, 2, 3, 4) + "exp mrt0 v20, v21, off, off; exp mrt1 v20, v21, v22, v23 done vm"
    job = pixel(body, (), regs={"SPI_SHADER_COL_FORMAT": 0x93, "CB_SHADER_MASK": 0xF09}, channels={"2": "bg0r"})
    found = shade(job, targets=[targets[0], None, targets[2]])
    assert (found["c0"] == [1, 0, 0, 2]).all() and (found["c2"] == [3, 2, 0, 1]).all()


@pytest.mark.parametrize(
    ("source", "wanted"), [("export", [4 * 0.25, 3 * 0.5, 2 * 0.5, 1 * 0.25]), ("alpha", [16, 12, 8, 4])]
)
def test_dual_source_blending(source, wanted):
    body = constants(1, 2, 3, 4) + constants(0.25, 0.5, first=24) + "exp mrt1 v24, v25, v25, v24;" + SHOW
    job = pixel(body, (), second_source=source, channels={"0": "abgr"})
    blend = ["src1_color", "zero", "src1_alpha", "zero"]
    target = {"name": "colour", "format": "R32G32B32A32_SFLOAT", "clear": [0] * 4, "blend": blend}
    assert (shade(job, targets=[target])["colour"] == wanted).all()


@pytest.mark.parametrize(
    ("export", "layout"),
    [("v_mov_b32 v4, 7; exp mrtz off, off, v4, off;", 9), ("v_mov_b32 v4, 7; exp mrtz off, off, v4, v4 compr;", 7)],
)
def test_the_sample_mask_is_exported(export, layout):
    job = pixel(
        constants(8, 0, 0, 0) + export + SHOW, (), regs={"DB_SHADER_CONTROL": 0x100, "SPI_SHADER_Z_FORMAT": layout}
    )
    target = {"name": "colour", "format": "R32G32B32A32_SFLOAT", "clear": [0] * 4}
    assert (shade(job, samples=4, targets=[target])["colour"] == [6, 0, 0, 0]).all()


def test_an_alpha_test_with_no_branch_and_no_colour():
    job = pixel("v_cmpx_lt_f32 2.0, v0; exp null off, off, off, off done vm", (), 0x100)
    depth = shade(job, targets=[], depth={"name": "depth", "clear": 1, "compare": "less"})["depth"]
    assert (depth[..., 0] == np.where(X > 2, 0.5, 1)).all()


def test_an_export_in_a_loop_leaves_the_inactive_lanes_what_they_had():
    body = f"""{constants(1, 1, 1, 1)} s_mov_b32 s20, 2; s_mov_b32 s21, exec_lo
        again:; exp mrt0 v20, v20, v20, v20; v_mov_b32 v20, 2.0; v_cmpx_lt_f32 2.0, v0
        s_add_i32 s20, s20, -1; s_cmp_lg_u32 s20, 0; s_cbranch_scc1 again
        s_mov_b32 exec_lo, s21; exp null off, off, off, off done vm"""
    assert (shade(pixel(body, (), 0x100))["colour"][..., 0] == np.where(X > 2, 2, 1)).all()


def test_a_shader_that_cannot_kill_does_not_demote():
    assert "Demote" not in spirv_text(translate(pixel(constants(1, 2, 3, 4) + SHOW, ())).output)


def test_a_helper_is_never_elected_to_store():
    """One pixel is covered, and it is not the first of its quad."""
    positions = np.float32([[-0.45, -0.45, 0.5, 1], [0.1, -0.45, 0.5, 1], [-0.45, 0.1, 0.5, 1]])
    body = f"""s_mov_b32 s8, exec_lo; s_wqm_b32 exec_lo, exec_lo; s_mov_b32 exec_lo, s8
        v_mbcnt_lo_u32_b32 v4, exec_lo, 0; s_bcnt1_i32_b32 s9, exec_lo; v_cmpx_eq_u32 0, v4
        v_mov_b32 v4, s9; buffer_atomic_add v4, off, s[0:3], 0; s_mov_b32 exec_lo, s8; {SHOW}"""
    found = shade(pixel(body, (), user=buffer(DATA + 0x1000, 4)), (), positions, {DATA + 0x1000: 4})
    assert found[DATA + 0x1000].tolist() == [1] == [(found["colour"][..., 0] == 0).sum()]
