"""Ampere's textures and surfaces, from NVIDIA's compiler, and its graphics stages, which are assembled here."""

import shutil

import numpy as np
import pytest

from ampere.assembler import assemble
from ampere.encodings import ours, theirs
from nvidia_stages.shaders import (
    FLAT,
    NEAREST,
    OUTPUT_ADDRESS,
    PERSPECTIVE,
    X,
    Y,
    channels,
    close,
    header,
    image,
    render,
    same,
    texels,
    texture,
    translate,
    triangle,
    words,
)
from support.nvidia import ptxas
from support.running import dispatch
from support.tools import spirv_text, spirv_val

LEVELS, LAYERS, CUBES = [texels(4, 4), texels(2, 2, first=100)], texels(3, 4, 4), texels(12, 1, 1)
DEPTHS = np.linspace(0, 1, 48, dtype=np.float32).reshape(3, 4, 4, 1)
WORDS = np.arange(100, 124, dtype=np.uint32).reshape(3, 2, 4, 1)
PARAMETERS = {53: 0x140, 86: 0x160}
_KERNEL = """
.entry test(.param .u64 first, .param .u64 second, .param .u64 results) .reqntid 1 {{
    .reg .u64 h, other, out; .reg .b32 r, g, b, a; .reg .f32 x, y, z; .reg .s32 i, j; .reg .b16 half;
    ld.param.u64 h, [first]; ld.param.u64 other, [second]; ld.param.u64 out, [results];
    mov.b32 r, 0; mov.b32 g, 0; mov.b32 b, 0; mov.b32 a, 0;
    mov.f32 x, 0.6; mov.f32 y, 0.3; mov.f32 z, 0.8; mov.s32 i, 2; mov.s32 j, 1;
    {body}
    st.global.v4.b32 [out], {{r, g, b, a}};
}}
"""


def run_ptx(chip, body, data, kind="2d", texel="R32G32B32A32_SFLOAT", sampler=NEAREST[0], second=None):
    """`h` is the handle of `data`. With `second` it has no sampler, and `other` is one."""
    start = PARAMETERS[chip]
    parameters = np.zeros(start // 8 + 3, np.uint64)
    parameters[-1] = OUTPUT_ADDRESS
    samplers = [sampler | ({"bind": f"c0+{start + 8:#x}"} if second else {})] if sampler else []
    bound = texture(f"c0+{start:#x}", data, kind, texel, sampler["name"] if sampler and not second else None)
    shader = {"code": ptxas(_KERNEL.format(body=body), chip), "stage": "cs"}
    found = dispatch(shader, {"c0": parameters, OUTPUT_ADDRESS: 16}, textures=[bound], samplers=samplers)
    return found[OUTPUT_ADDRESS], found[bound["name"]]


@pytest.mark.parametrize("chip", [53, 86])
@pytest.mark.parametrize(
    ("form", "operands", "kind", "want"),
    [
        ("tex.2d.v4.f32.f32", "{x, y}]", "2d", LEVELS[0][1, 2]),
        ("tex.level.2d.v4.f32.f32", "{x, y}], 1.0", "2d", LEVELS[1][0, 1]),
        ("tex.level.2d.v4.f32.f32", "{x, y}], 0.0, {j, i}", "2d", LEVELS[0][3, 3]),
        ("tex.grad.2d.v4.f32.f32", "{x, y}], {0.0, 0.5}, {0.0, 0.0}, {j, j}", "2d", LEVELS[1][1, 0]),
        ("tex.grad.a2d.v4.f32.f32", "{i, x, y, y}], {0.0, 0.1}, {0.1, 0.0}", "2darray", LAYERS[2, 1, 2]),
        ("tex.a2d.v4.f32.f32", "{j, x, y, y}]", "2darray", LAYERS[1, 1, 2]),
        ("tex.3d.v4.f32.f32", "{x, y, z, z}]", "3d", LAYERS[2, 1, 2]),
        ("tex.acube.v4.f32.f32", "{j, x, y, z}]", "cubearray", CUBES[10, 0, 0]),
        ("tex.2d.v4.f32.s32", "{i, j}]", "2d", LEVELS[0][1, 2]),
        ("tex.a2d.v4.f32.s32", "{i, j, i, i}]", "2darray", LAYERS[2, 2, 1]),
        ("tld4.g.2d.v4.f32.f32", "{x, y}]", "2d", LEVELS[0][[1, 1, 0, 0], [1, 2, 2, 1], 1]),
        ("tld4.b.a2d.v4.f32.f32", "{j, x, y, y}], {j, i}", "2darray", LAYERS[1, [3, 3, 2, 2], [2, 3, 3, 2], 2]),
    ],
)
def test_textures_as_ptxas_compiles_them(chip, form, operands, kind, want):
    data = {"2d": LEVELS, "cubearray": CUBES}.get(kind, LAYERS)
    same(run_ptx(chip, f"{form} {{r, g, b, a}}, [h, {operands};", data, kind)[0].view(np.float32), want)


@pytest.mark.parametrize("chip", [53, 86])
def test_halves_a_comparison_a_size_and_a_joined_handle(chip):
    same(run_ptx(chip, "tex.2d.v2.f16x2.f32 {r, g}, [h, {x, y}];", LEVELS)[0][:2].view(np.float16), LEVELS[0][1, 2])
    for reference, passes in ((0.7, 1), (0.9, 0)):
        compare = f"tex.a2d.v4.f32.f32 {{r, g, b, a}}, [h, {{i, x, y, y}}], {reference};"
        assert (
            run_ptx(chip, compare, DEPTHS, "2darray", "D32_SFLOAT", {"name": "s", "compare": "less"})[0].view(
                np.float32
            )[0]
            == passes
        )
    same(run_ptx(chip, "txq.width.b32 r, [h]; txq.height.b32 g, [h];", texels(2, 3))[0][:2], [3, 2])
    joined = "or.b64 h, h, other; add.f32 x, x, 1.0; tex.2d.v4.f32.f32 {r, g, b, a}, [h, {x, y}];"
    got, _ = run_ptx(chip, joined, LEVELS, sampler={"name": "s", "wrap": "clamp"}, second=True)
    same(got.view(np.float32), LEVELS[0][1, 3])


@pytest.mark.parametrize("chip", [53, 86])
def test_surfaces_as_ptxas_compiles_them(chip):
    body = """suld.b.a2d.b32.zero r, [h, {i, 8, j, j}]; suld.b.a2d.b32.clamp g, [h, {j, 400, j, j}];
    suld.b.a2d.b32.zero b, [h, {j, 400, j, j}]; sust.b.a2d.b32.trap [h, {j, 4, 0, 0}], r;"""
    got, after = run_ptx(chip, body, WORDS, "2darray", "R32_UINT", None)
    same(got[:3], [WORDS[2, 1, 2, 0], WORDS[1, 1, 3, 0], 0])
    assert after[1, 0, 1, 0] == got[0]
    body = "sured.b.add.2d.u32.trap [h, {8, j}], 5; sured.b.min.2d.s32.trap [h, {4, j}], -3;"
    same(run_ptx(chip, body, WORDS[0], "2d", "R32_UINT", None)[1][1, :, 0], [104, 2**32 - 3, 111, 107])
    _, after = run_ptx(chip, "sust.p.2d.v4.b32.trap [h, {j, 0}], {x, y, z, z};", texels(1, 2), sampler=None)
    same(after[0, 1], np.float32([0.6, 0.3, 0.8, 0.8]))


ASSEMBLED = set()


@pytest.fixture(scope="module", autouse=True)
def nvdisasm_reads_what_was_assembled_as_we_do():
    yield
    assembled = sorted(ASSEMBLED)
    assert theirs(shutil.which("nvdisasm"), assembled) == list(ours(assembled))


def ampere(stage, source, head=None, **fields):
    code = assemble(source + "\nEXIT")
    ASSEMBLED.update(int.from_bytes(code[at : at + 16], "little") for at in range(0, len(code), 16))
    return {"isa": "ampere", "stage": stage, "code": header(stage, **head or {}, size=0x80) + code, **fields}


PASS_ON = "ALD.128 R0, a[0x80]; ALD.128 R4, a[0x90]; AST.128 a[0x70], R0; AST.128 a[0x80], R4; AST.128 a[0x90], R0"
VERTEX = ampere("vs", PASS_ON, {"inputs": words(0x80, 0x90), "outputs": words(0x70, 0x80, 0x90)})
PROLOGUE = """IPA.PASS R20, a[0x7c]; MUFU.RCP R20, R20; IPA.PASS R16, a[0x80]; IPA.PASS R17, a[0x84]
FMUL.FTZ R16, R16, R20; FMUL.FTZ R17, R20, R17; IPA.PASS R18, a[0x70]; F2I.TRUNC R18, R18
"""
U, V = (X + 0.5) / 4, (Y + 0.5) / 4


def fragment(source, **fields):
    return ampere("ps", PROLOGUE + source, {"inputs": {0: PERSPECTIVE, 1: FLAT}}, **fields)


def paint(source, *arguments, **state):
    return render([VERTEX, fragment(source)], *arguments, **state)["colour"]


def test_interpolation_cancels_w():
    source = """MOV R0, R16; IPA.PASS R1, a[0x88]; FFMA R1, R1, R20, R16; IPA.CONSTANT R2, a[0x98]
    IPA.CONSTANT R3, a[0x3fc]; I2F R3, R3"""
    u = U / 2 / (1 - U / 4 - 3 * V / 8)
    close(paint(source, mesh=triangle(w=(1, 2, 4))), channels(u, u + 2, 0.5, -1))
    assert "FragCoord" not in spirv_text(translate(fragment(source)).output)


def test_an_offset_and_an_index_in_a_uniform_register():
    source = """IPA.PASS.OFFSET R8, a[0x7c], 0x400; MUFU.RCP R8, R8; IPA.PASS.OFFSET R0, a[0x80], 0x400; FMUL R0, R0, R8
    ULDC UR4, c[0x3][0x0]; IPA.PASS R1, a[UR4+0x80]; FMUL R1, R1, R20"""
    close(paint(source, {"c3": np.array([4], np.uint32)})[..., :2], channels(U + 1 / 16, V))


def test_derivatives_and_a_discard():
    source = """FFMA R8, R17, 2, R16; LOP3.LUT P0, RZ, R18, 0x1, RZ, 0xc0, !PT; KILL P0
    SHFL.BFLY PT, R9, R8, 0x1, 0x1c03; FSWZADD R0, R9, R8, PNNPPNNP
    SHFL.BFLY PT, R9, R8, 0x2, 0x1c03; FSWZADD R1, R9, R8, PNPNNPNP"""
    close(paint(source)[..., :2], np.where((X & 1)[..., None], -1, [0.25, 0.5]))
    assert "GroupNonUniform" not in spirv_text(translate(fragment(source)).output)


@pytest.mark.parametrize(
    ("source", "level"),
    [
        ("TEX.SCR R2, R0, R16, R17, 0x2, 0x8, 2D", 0),
        ("MOV R4, c[0x2][0x20]; MOV R5, 0x3f800000; TEX.B.LB R2, R0, R16, R4, 2D", 1),
        ("MOV R4, 0x3f800000; TEX.LL R2, R0, R16, R4, 0x2, 0x8, 2D", 1),
    ],
)
def test_samples_under_the_nvn_abi(source, level):
    same(paint(source, {}, [texture("c2+0x20", LEVELS)], NEAREST), LEVELS[level][Y >> level, X >> level])


def test_a_level_query_and_an_image_load():
    source = "FMUL R8, R16, 2; FMUL R9, R17, 2; TMML.LOD RZ, R0, R8, 0x2, 0x8, 2D, 0x3; I2F R0, R0; I2F R1, R1\n"
    source += "MOV R19, RZ; SULD.P.2D.RG.IGN R2, [R18], 0x2, 0x48"
    got = paint(source, {}, [texture("c2+0x20", LEVELS), image("c2+0x120", LEVELS[0])], NEAREST)
    close(got, channels(256, 256, 4 * X, 4 * X + 1), 1)


@pytest.mark.parametrize(
    ("source", "word"),
    [
        ("TEX.LC R2, R0, R16, 0x2, 0x8, 2D", "MinLod"),
        ("LDTRAM.AB R0, a[0xa0]; LDTRAM.C R2, a[0xa0]", "PerVertex"),
        ("IPA.PASS R0, a[0x3b8]; FMUL R0, R0, R20", "BaryCoord"),
        ("PIXLD.INNER_COVERAGE R0", "FullyCovered"),
    ],
)
def test_what_the_test_device_lacks_is_at_least_valid(source, word):
    output = translate(fragment(source)).output
    spirv_val(output)
    assert word in spirv_text(output)


def test_a_geometry_shader():
    copy = "MOV R8, {0}; ISBERD R8, [R8]; ALD.128 R0, a[0x70], R8; ALD.128 R4, a[0x80], R8; FADD R4, R4, R4\n"
    copy += "AST.128 a[0x70], R0, R9; AST.128 a[0x80], R4, R9; OUT.EMIT R9, R9, RZ\n"
    both = words(0x70, 0x80)
    head = {"inputs": both, "outputs": both, "fields": {120: 7, 128: 3}}
    shader = ampere(
        "gs", "".join(copy.format(hex(index)) for index in range(3)) + "OUT.FINAL R9", head, topology="triangles"
    )
    close(render([VERTEX, shader, fragment("MOV R0, R16")])["colour"][..., 0], 2 * U)
