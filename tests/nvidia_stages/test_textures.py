"""Maxwell's texture instructions, in the forms and corners that the cases lack."""

import numpy as np
import pytest

from nvidia_stages.shaders import (
    NEAREST,
    X,
    Y,
    channels,
    close,
    compute,
    fragment,
    job,
    load,
    paint,
    render,
    same,
    texels,
    texture,
    translate,
    vertex,
)
from shaderlift import TranslationError
from support.tools import spirv_text, spirv_val

LEVELS = [texels(4, 4), texels(2, 2, first=100), texels(1, 1, first=200)]
LAYERS, VOLUME, CUBE, LINE = texels(3, 4, 4), texels(4, 4, 4), texels(6, 1, 1), [texels(4), texels(2, first=50)]
DEPTHS = np.linspace(0, 1, 48, dtype=np.float32).reshape(3, 4, 4, 1)
TEXTURES = {
    "1D": texture("c2+0x20", LINE, "1d"),
    "2D": texture("c2+0x20", LEVELS),
    "ARRAY_2D": texture("c2+0x20", LAYERS, "2darray"),
    "3D": texture("c2+0x20", VOLUME, "3d"),
    "CUBE": texture("c2+0x20", CUBE, "cube"),
}
SHADOW = [{"name": "nearest", "compare": "less"}]


def run(source, shape="2D", **more):
    return compute(source, [TEXTURES[shape]], NEAREST, **more)["out"].view(np.float32)


def bank(*values):
    return {"name": "c3", "bind": "c3", "file": np.array(values, np.int64).astype(np.uint32)}


@pytest.mark.parametrize(
    ("form", "shape", "first", "second", "want"),
    [
        ("TEXS.LZ", "1D", [0.6], [], LINE[0][2]),
        ("TEXS.LZ", "2D", [0.6], [0.3], LEVELS[0][1, 2]),
        ("TEXS.LL", "2D", [0.6, 0.3], [1.0], LEVELS[1][0, 1]),
        ("TEXS.LZ", "ARRAY_2D", [2, 0.6], [0.3], LAYERS[2, 1, 2]),
        ("TEXS.LZ", "3D", [0.6, 0.3], [0.8], VOLUME[3, 1, 2]),
        ("TEXS.LL", "CUBE", [0.1, -1.0], [0.2, 0.0], CUBE[3, 0, 0]),
        ("TLDS.LZ", "1D", [3], [], LINE[0][3]),
        ("TLDS.LL", "1D", [1], [1], LINE[1][1]),
        ("TLDS.LZ", "2D", [2], [1], LEVELS[0][1, 2]),
        ("TLDS.LZ.AOFFI", "2D", [2, 1], [0x2F], LEVELS[0][3, 1]),
        ("TLDS.LL", "2D", [1, 0], [1], LEVELS[1][0, 1]),
        ("TLDS.LL.AOFFI", "2D", [1, 0], [1, 0x1F], LEVELS[1][1, 0]),
        ("TLDS.LZ", "3D", [2, 1], [3], VOLUME[3, 1, 2]),
        ("TLDS.LZ", "ARRAY_2D", [2], [3, 1], LAYERS[2, 1, 3]),
    ],
)
def test_each_short_form_takes_its_sources_from_the_right_registers(form, shape, first, second, want):
    same(run(load(8, *first) + load(12, *second) + f"{form} R2, R0, R8, R12, 0x8, {shape}, RGBA", shape), want)


@pytest.mark.parametrize("mask", ["R", "G", "B", "A", "RG", "RA", "GA", "BA", "RGB", "RGA", "RBA", "GBA"])
def test_a_short_form_packs_the_components_that_it_names(mask):
    source = load(0, *[-1.0] * 4) + f"TLDS.LZ {'R2' if len(mask) > 2 else 'RZ'}, R0, RZ, RZ, 0x8, 2D, {mask}"
    same(run(source), ["RGBA".index(name) for name in mask] + [-1] * (4 - len(mask)))


@pytest.mark.parametrize(
    "form", ["TEXS.F16.LZ R2, R0, R8, R9, 0x8, 2D, RGBA", "TLDS.F16.LZ R2, R0, RZ, RZ, 0x8, 2D, RGBA"]
)
def test_half_results_are_rounded_to_nearest_and_packed_in_pairs(form):
    data = np.array([[[1 + 3 * 2**-12, 65520, -(2**-24), 0.1]]], np.float32)
    got = compute(load(1, 7) + form, [texture("c2+0x20", data)], NEAREST)["out"]
    with np.errstate(over="ignore"):
        same(got[[0, 2]], data.ravel().astype(np.float16).view(np.uint32))
    assert got[1] == 7


def test_a_gather_in_halves():
    got = run(load(8, 0.5, 0.5) + "TLD4S.F16.G R2, R0, R8, R9, 0x8")
    same(got[[0, 2]].view(np.float16), LEVELS[0][[2, 2, 1, 1], [1, 2, 2, 1], 1])


@pytest.mark.parametrize("reference", [0.7, 0.9])
def test_the_short_forms_that_compare_with_four_sources(reference):
    array = texture("c2+0x20", DEPTHS, "2darray", "D32_SFLOAT")
    source = load(8, 2, 0.6) + load(12, 0.3, reference) + "TEXS.LZ.DC RZ, R0, R8, R12, 0x8, ARRAY_2D, R"
    assert compute(source, [array], SHADOW)["out"].view(np.float32)[0] == (reference < DEPTHS[2, 1, 2, 0])
    flat = texture("c2+0x20", DEPTHS[2], "2d", "D32_SFLOAT")
    source = load(8, 0.6, 0.3) + load(12, 0.0, reference) + "TEXS.LL.DC RZ, R0, R8, R12, 0x8, 2D, R"
    assert compute(source, [flat], SHADOW)["out"].view(np.float32)[0] == (reference < DEPTHS[2, 1, 2, 0])


def test_sources_are_read_before_the_results_overwrite_them():
    same(run(load(0, 2, 1) + "TLD.LZ R0, R0, 0x8, 2D, 0xf"), LEVELS[0][1, 2])


def test_a_layer_is_the_low_half_of_its_register():
    same(run(load(8, 0x70001, 0.6, 0.3) + "TEX.LZ R0, R8, 0x8, ARRAY_2D, 0xf", "ARRAY_2D"), LAYERS[1, 1, 2])


@pytest.mark.parametrize(("x", "y", "level"), [(4, 0, 0), (0, -1, 0), (2, 0, 1), (0, 0, 3), (0, 0, -1)])
def test_a_fetch_outside_the_texture_is_zero_on_a_host_that_is_not_robust(x, y, level):
    source = load(0, 1, 1, 1, 1) + load(8, x, y, level) + "TLD.LL R0, R8, R10, 0x8, 2D, 0xf"
    same(run(source, robust_images=False), 0)


def test_a_fetch_may_clamp():
    same(run(load(8, 9, -3) + "TLD.LZ.CL R0, R8, 0x8, 2D, 0xf"), LEVELS[0][0, 3])


@pytest.mark.parametrize(
    ("form", "sources", "want"),
    [
        ("TEX.LZ.AOFFI", "R13", LEVELS[0][0, 3]),
        ("TEX.LL.AOFFI", "R12", LEVELS[1][1, 0]),
    ],
)
def test_a_sample_takes_its_offset_from_a_buffer(form, sources, want):
    source = load(8, 0.6, 0.3) + load(12, 1.0) + f"MOV R13, c[0x3][0x0]; {form} R0, R8, {sources}, 0x8, 2D, 0xf"
    same(run(source, buffers=[bank(0xF1)]), want)


@pytest.mark.parametrize("level", [0, 1])
def test_an_offset_from_a_buffer_counts_texels_of_the_level_that_is_read(level):
    scale = f"FMUL R8, R16, {1 + level}; FMUL R9, R17, {1 + level}; MOV R4, c[0x3][0x0]\n"
    got = paint(scale + "TEX.AOFFI R0, R8, R4, 0x8, 2D, 0xf", [bank(0x01)], [TEXTURES["2D"]], NEAREST)
    size = 4 >> level
    same(got, LEVELS[level][Y % size, (X + 1) % size])
    step = (1 + level) / 4
    source = load(8, 0.1, 0.1) + "MOV R10, c[0x3][0x0]\n" + load(12, step, 0.0, 0.0, step)
    same(run(source + "TXD.AOFFI R0, R8, R12, 0x8, 2D, 0xf", buffers=[bank(0x10000)]), LEVELS[level][0, 1])


def test_an_offset_made_before_a_loop_stays_a_constant():
    body = """again: TEX.AOFFI R0, R16, R4, 0x8, 2D, 0xf; {}; IADD R10, R10, 0x1
    ISETP.LT.AND P0, PT, R10, 0x2, PT; @P0 BRA again"""
    steady, changing = (load(4, 0x01) + body.format(step) for step in ("NOP", "IADD R4, R4, 0x10"))
    assert "ConstOffset" in spirv_text(translate(fragment(steady)).output)
    same(paint(changing, {}, [TEXTURES["2D"]], NEAREST), LEVELS[0][(Y + 1) % 4, (X + 1) % 4])


def test_a_gather_takes_one_offset_or_four_from_a_buffer():
    start = load(8, 0.25, 0.25) + "MOV R12, c[0x3][0x0]; MOV R13, c[0x3][0x4]\n"
    one = run(start + "TLD4.B.AOFFI R0, R8, R12, 0x8, 2D, 0xf", buffers=[bank(0x3F02, 0)])
    same(one, LEVELS[0][[0, 0, 3, 3], [2, 3, 3, 2], 2])
    four = run(start + "TLD4.R.PTP R0, R8, R12, 0x8, 2D, 0xf", buffers=[bank(0x0102_0001, 0x3F3F_0300)])
    same(four, LEVELS[0][[0, 1, 3, 3], [1, 2, 0, 3], 0])


@pytest.mark.parametrize(("bias", "column"), [(0, 0), (8, 0), (3, 1), (1, 1)])
def test_gather_bias_moves_a_gather_over_the_edge_between_texels(bias, column):
    just_before = (1.5 - 1 / 32) / 4
    got = run(load(8, just_before, just_before) + "TLD4.R R0, R8, 0x8, 2D, 0x8", gather_bias=bias)
    assert got[0] == LEVELS[0][column, column, 0]


def test_a_multisampled_texture_is_fetched_and_counted():
    entry = {"name": "t", "bind": "c2+0x20", "type": "2d", "format": "R8G8B8A8_UNORM", "size": [2, 2, 1], "samples": 4}
    source = """TXQ R0, RZ, TEX_HEADER_TEXTURE_TYPE, 0x8, 0x4; TXQ R1, RZ, TEX_HEADER_DIMENSION, 0x8, 0x9
    TLD.LZ.MS R3, RZ, RZ, 0x8, 2D, 0x1"""
    same(compute(source, [entry])["out"], [4, 2, 1, 0])


def test_a_quad_keeps_its_derivatives_when_a_predicate_splits_it():
    source = """FMUL R8, R16, 2; FMUL R9, R17, 2; LOP.XOR R6, R18, R19; LOP32I.AND R6, R6, 0x1
    ISETP.NE.AND P0, PT, R6, RZ, PT; @P0 TEX R0, R8, 0x8, 2D, 0xf"""
    same(paint(source, {}, [TEXTURES["2D"]], NEAREST), np.where(((X ^ Y) & 1)[..., None], LEVELS[1][Y % 2, X % 2], 0))


@pytest.mark.parametrize(("size", "face"), [("|R{}|", 1), ("R{}", 0)])
def test_a_cube_s_direction_loses_its_divisor_only_if_that_is_positive(size, face):
    x, y, z = (size.format(register) for register in (8, 9, 10))
    source = f"""LDC.64 R8, c[0x3][0x0]; MOV R10, c[0x3][0x8]
    FMNMX R11, {x}, {y}, !PT; FMNMX R11, {z}, R11, !PT; MUFU.RCP R11, R11
    FMUL R8, R8, R11; FMUL R9, R11, R9; FMUL R10, R10, R11; TEX.LZ R0, R8, 0x8, CUBE, 0xf"""
    faces, place = texels(6, 1, 1), np.array([-3, -1, -2], np.float32).view(np.uint32)
    got = compute(source, [texture("c2+0x20", faces, "cube")], NEAREST, [bank(*place)])["out"]
    same(got.view(np.float32), faces[face, 0, 0])
    assert ("OpFMul" in spirv_text(translate(job("ps", source)).output)) == (face == 0)


def gradients_by_hand(shape, first_moves=True):
    """What compilers make of textureGrad: coordinates in R8, a step across in R12 and a step down in R13."""
    text = ""
    for lane in range(4):
        spread = "".join(f"SHFL.IDX PT, R{24 + index}, R{8 + index}, {lane:#x}, 0x1c03\n" for index in range(6))
        steps = "FSWZADD.NDV R24, R28, R24, ZPPPZPPP; FSWZADD.NDV R25, R29, R25, ZPZPPPPP\n"
        back = "".join(f"SHFL.IDX PT, R{24 + index}, R{24 + index}, RZ, 0x1c03\n" for index in range(4) if lane)
        moves = "".join(f"MOV R{index}, R{24 + index}, {1 << lane:#x}\n" for index in range(4))
        target, moves = ("R24", moves) if lane or first_moves else ("R0", "")
        text += f"SAM\n{spread}{steps}TEX.NDV {target}, R24, 0x8, {shape}, 0xf\n{back}RAM\n{moves}"
    return text


@pytest.mark.parametrize("first_moves", [True, False])
def test_gradients_built_across_a_quad_need_no_other_lane(first_moves):
    levels = [VOLUME, texels(2, 2, 2, first=500)]
    source = "MOV R8, c[0x3][0x0]; MOV R9, c[0x3][0x4]; MOV R10, c[0x3][0x8]; MOV R12, c[0x3][0xc]; MOV R13, R12\n"
    source += gradients_by_hand("3D", first_moves)
    values = np.array([0.6, 0.3, 0.8, 0.5], np.float32).view(np.uint32)
    got = compute(source, [texture("c2+0x20", levels, "3d")], NEAREST, [bank(*values)])["out"]
    same(got.view(np.float32), levels[1][1, 0, 1])
    varying = "MOV R8, R16; MOV R9, R17; MOV R10, R17; MOV R12, R16; MOV R13, R17\n"
    text = spirv_text(translate(fragment(varying + gradients_by_hand("3D", first_moves))).output)
    assert "GroupNonUniform" not in text
    assert text.count("OpImageSample") == 1


@pytest.mark.parametrize(
    ("pattern", "across", "down"),
    [("PNNPPNNP", 0.25, 0), ("NPPNNPPN", -0.25, 0), ("PNPNNPNP", 0, 0.5), ("NPNPPNPN", 0, -0.5)],
)
def test_a_shuffle_and_a_swizzled_add_are_a_derivative(pattern, across, down):
    source = f"""FFMA R8, R17, 2, R16; SHFL.BFLY PT, R9, R8, {1 if across else 2}, 0x1c03
    FSWZADD R0, R9, R8, {pattern}; FSWZADD R1, R8, R9, {pattern}"""
    close(paint(source)[..., :2], [across + down, -across - down])
    assert "GroupNonUniform" not in spirv_text(translate(fragment(source)).output)


@pytest.mark.parametrize("pattern", ["PPNPPNZP", "ZPPNNPPP", "PNPNPNPP", "NPZPPPZP"])
@pytest.mark.parametrize("host", [{}, {"subgroup": 1}])
def test_each_lane_of_a_quad_has_its_own_operation(pattern, host):
    source = (
        f"I2F.F32.S32 R8, R18; I2F.F32.S32 R9, R19; FADD R8, R8, 10; FADD R9, R9, 100; FSWZADD R0, R8, R9, {pattern}"
    )
    signs = np.array([{"P": 1, "N": -1, "Z": 0}[letter] for letter in pattern]).reshape(4, 2)[(X & 1) + 2 * (Y & 1)]
    same(paint(source, overrides=host)[..., 0], signs[..., 0] * (X + 10) + signs[..., 1] * (Y + 100))


def test_shuffles_within_a_quad():
    source = """ISCADD R8, R19, R18, 0x2; I2F.F32.S32 R8, R8; SHFL.IDX PT, R0, R8, 0x2, 0x1c03
    SHFL.BFLY PT, R1, R8, 0x3, 0x1c03; MOV R2, R8, 0x6; SHFL.BFLY PT, R3, R8, 0x1, 0x1c03"""
    own = X + 4 * Y
    same(paint(source), channels((X & 2) + 4 * (Y | 1), own ^ 5, own * ((X ^ Y) & 1), own ^ 1))


def test_a_vertex_shader_samples_level_0():
    source = load(8, 0.6, 0.3) + "TEX R4, R8, 0x8, 2D, 0xf; AST.128 a[0x80], R4"
    close(
        render([vertex(source), fragment("MOV R0, R16")], {}, [TEXTURES["2D"]], NEAREST)["colour"][..., 0],
        LEVELS[0][1, 2, 0],
    )


def test_a_sparse_fault_is_a_predicate():
    result = translate(fragment("TEX P0, R0, R16, 0x8, 2D, 0xf; @P0 MOV R0, RZ"))
    spirv_val(result.output)
    assert "OpImageSparseTexelsResident" in spirv_text(result.output)


@pytest.mark.parametrize(
    ("stage", "source", "cause"),
    [
        ("ps", "TEX R0, R4, 0x8, ARRAY_3D, 0xf", "no layers"),
        ("ps", "TEX.LC R0, R4, 0x8, 2D, 0xf", "clamp"),
        ("ps", "TLD4.R R0, R4, 0x8, 3D, 0xf", "gathered"),
        ("ps", "TLD.LZ R0, R4, 0x8, CUBE, 0xf", "a cube"),
        ("ps", "TMML.LOD R0, R4, 0x8, 2D, 0x4", "two levels"),
        ("vs", "TMML.LOD R0, R4, 0x8, 2D, 0x1", "fragment shader"),
        ("ps", "TXQ R0, R4, TEX_SAMPLER_FILTER, 0x8, 0x1", "does not tell"),
    ],
)
def test_what_no_host_can_do_is_refused_with_its_offset(stage, source, cause):
    with pytest.raises(TranslationError, match=cause) as caught:
        translate(job(stage, source))
    assert caught.value.offset == 0x58
