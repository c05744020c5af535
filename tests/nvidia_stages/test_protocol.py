"""Each job field of the totk_xlate protocol, by its effect, and what callers read from the two files."""

import json
import re

import numpy as np
import pytest

from nvidia_stages.shaders import (
    FLAT,
    NEAREST,
    OUTPUT_ADDRESS,
    PERSPECTIVE,
    X,
    Y,
    channels,
    close,
    compute,
    fragment,
    image,
    job,
    load,
    paint,
    render,
    same,
    support,
    texels,
    texture,
    translate,
    vertex,
    words,
)
from support.running import dispatch
from support.tools import spirv_text, spirv_val

SEPARATE = "MOV R4, c[0x2][0x180]; LOP.OR R4, R4, c[0x2][0x570]\n"
SIZE = SEPARATE + "MOV R5, RZ; TXQ.B R0, R4, TEX_HEADER_DIMENSION, 0x0, 0xf\n"
SHOW_1 = "".join(f"IPA.CONSTANT R{index}, a[{0x90 + 4 * index:#x}], RZ\n" for index in range(4))
FLAT_1 = {"inputs": {1: FLAT}}


def result(fields, **more):
    return json.loads(translate(fields, **more).reflection.to_json())


def bank(slot, *values, dtype=np.float32):
    return {"name": slot, "bind": slot, "file": np.array(values, dtype)}


def test_the_result_of_a_shader_as_a_game_has_it():
    source = f"""{SEPARATE}TEX.B.DC R0, R16, R4, 0x0, ARRAY_2D, 0x1; TLDS.LZ RZ, R1, R18, R19, 0x12, 2D, R
    MOV R6, c[0x0][0x530]; MOV R7, c[0x0][0x534]; LDG.E R2, [R6]; FMUL R2, R2, c[0x7][0x0]; FADD R3, R2, c[0x4][0x10]
    MOV R9, c[0x9][0x0]; TLD.LZ R8, R18, 0xe, 3D, 0x1; FADD R3, R3, R8; SUST.P.2D.IGN [R18], R0, 0x4a"""
    translation = translate(fragment(source), key="ab12", stage="vs")
    found = json.loads(translation.reflection.to_json())
    bindings = [entry.pop("binding") for table in ("cbufs", "sbufs", "textures", "images") for entry in found[table]]
    common = {"format": "Unknown", "array": 1, "separate": False}
    assert dict(list(found.items())[:11]) == {
        "key": "ab12",
        "stage": "vs",
        "notes": ["assumed float texels for the handle c2+0x128: img does not describe slot 1"],
        "cbufs": [{"slot": 4}, {"slot": 7}],
        "sbufs": [{"slot": 0, "cb_slot": 0, "cb_offset": 0x14C, "flags": 0}],
        "textures": [
            {"type": 0x503, "cbuf_slot": 196610, "handle": 274137184, "flags": 0, **common},
            {"type": 3, "cbuf_slot": -1, "handle": 18, "flags": 2, **common},
            {"type": 4, "cbuf_slot": -1, "handle": 14, "flags": 3, **common},
        ],
        "images": [{"type": 3, "cbuf_slot": -1, "handle": 0x4A, "flags": 7, **common}],
        "uses_frag_coord": True,
        "frag_out_map": 15,
        "tex_queried": [3, 5],
        "img_queried": [1],
    }
    spirv_val(translation.output)
    text = spirv_text(translation.output)
    assert sorted(map(int, re.findall(r"Binding (\d+)", text))) == [0, *sorted(bindings)]
    assert "Version: 1.3" in text
    assert "OriginUpperLeft" in text


def test_a_vertex_shader_has_the_block_and_the_support_buffer_whatever_it_does():
    text = spirv_text(translate(job("vs", "ALD R0, a[0xb4]; AST a[0xd8], R0", xlate_layout=True)).output)
    assert re.findall(r"OpMemberDecorate \S+ \d BuiltIn (\w+)", text) == [
        "Position",
        "PointSize",
        "ClipDistance",
        "CullDistance",
    ]
    assert sorted(re.findall(r"Location (\d+)", text)) == ["3", "5"]
    assert re.findall(r"Binding (\d+)", text) == ["0"]
    assert "Component" not in text
    assert re.findall(r"OpLoad (\S+)", text) == ["%float"]


@pytest.mark.parametrize(
    ("source", "uses"),
    [
        ("IPA.PASS R0, a[0x74], RZ", True),
        ("IPA.PASS R0, a[0x78], RZ; IPA.PASS R1, a[0x7c], RZ", False),
        ("TLD.LZ R0, RZ, 0x8, 2D, 0xf", False),
    ],
)
def test_uses_frag_coord_is_about_the_guest_s_x_and_y(source, uses):
    assert result(job("ps", source))["uses_frag_coord"] is uses


@pytest.mark.parametrize(
    ("kind", "data", "want"),
    [
        ("1d", texels(4), [4, 1, 1, 1]),
        ("1darray", texels(3, 4), [4, 3, 1, 1]),
        ("2d_depth", [texels(2, 4), texels(1, 2)], [4, 2, 1, 2]),
        ("2darray", texels(3, 2, 4), [4, 2, 3, 1]),
        ("3d", texels(3, 2, 4), [4, 2, 3, 1]),
        ("cube", texels(6, 2, 2), [2, 2, 1, 1]),
        ("cubearray", texels(12, 2, 2), [2, 2, 2, 1]),
    ],
)
def test_tex_gives_a_size_query_its_type(kind, data, want):
    bound = texture("c2+0x180", data, kind.removesuffix("_depth"), sampler=None)
    same(compute(SIZE, [bound], tex={3: kind})["out"], want)
    found = result(job("ps", SIZE), tex={3: kind})
    assert (found["tex_queried"], found["img_queried"], found["notes"]) == ([3], [], [])


def test_without_tex_a_query_is_2d_with_a_note_or_takes_the_type_of_img():
    found = result(job("ps", SIZE))
    assert (found["textures"][0]["type"], found["tex_queried"], len(found["notes"])) == (3, [3], 1)
    found = result(job("ps", SIZE), img={3: {"type": "3d", "fmt": "R32Float"}})
    assert (found["textures"][0]["type"], found["tex_queried"], found["img_queried"]) == (4, [3], [3])
    found = result(job("ps", SIZE.replace("[0x2][0x180]", "[0x5][0x0]")))
    assert (found["textures"][0]["type"], found["tex_queried"], len(found["notes"])) == (3, [], 1)


@pytest.mark.parametrize("tex", [{}, {3: "cube"}])
@pytest.mark.parametrize("query_first", [True, False])
def test_an_instruction_s_own_type_wins_also_for_a_query_of_the_same_texture(query_first, tex):
    sample = SEPARATE + "TEX.B.DC R8, R16, R4, 0x0, ARRAY_2D, 0x1\n"
    found = result(job("ps", (SIZE + sample if query_first else sample + SIZE) + "FADD R0, R0, R8"), tex=tex)
    assert [entry["type"] for entry in found["textures"]] == [0x503]
    assert found["notes"] == []


@pytest.mark.parametrize("fetch", [SEPARATE + "TLD.B.LZ R0, R8, R4, 0x0, 1D, 0xf", "TLDS.LZ R2, R0, R8, 0xe, 1D, RGBA"])
def test_tex_tells_a_buffer_from_a_1d_texture(fetch):
    slot, source, data = "c2+0x180" if "TLD.B" in fetch else "c2+0x38", load(8, 2) + fetch, texels(4)
    buffer = {"name": "b", "bind": slot, "format": "R32G32B32A32_SFLOAT", "file": data}
    same(compute(source, buffers=[buffer], tex={3: "buffer"})["out"].view(np.float32), data[2])
    same(compute(source, [texture(slot, data, "1d", sampler=None)], tex={3: "1d"})["out"].view(np.float32), data[2])
    found = result(job("ps", source))
    assert (found["tex_queried"], len(found["notes"])) == ([3], 1)


def test_a_fetch_is_from_a_1d_texture_if_the_code_also_samples_it():
    found = result(job("ps", SEPARATE + "TLD.B.LZ R0, R8, R4, 0x0, 1D, 0x1; TEX.B R1, R8, R4, 0x0, 1D, 0x1"))
    assert ([entry["type"] for entry in found["textures"]], found["notes"]) == ([1], [])


def test_an_integer_texture_is_listed_since_the_module_depends_on_it():
    source, data = "TLD.LZ R0, RZ, 0xe, 2D, 0xf", np.array([[[-1, 2, -3, 4]]], np.int16)
    tex = {3: {"type": "2d", "fmt": "R16G16B16A16Sint"}}
    same(
        compute(source, [texture("c2+0x38", data, "2d", "R16G16B16A16_SINT")], NEAREST, tex=tex)["out"].view(np.int32),
        data[0, 0],
    )
    assert result(job("ps", source), tex=tex)["tex_queried"] == [3]


def test_every_slot_that_could_change_the_module_is_listed():
    sample = job("ps", "TEX R0, RZ, 0xe, 2D, 0xf")
    assert result(sample)["tex_queried"] == [3]
    assert result(sample, xlate_layout=True, tex={3: "2d"})["tex_queried"] == []
    assert result(sample, xlate_layout=True, tex={3: {"type": "2d", "fmt": "R8Uint"}})["tex_queried"] == [3]
    assert result(job("ps", SIZE), xlate_layout=True)["img_queried"] == [3]


def test_img_gives_a_converting_store_its_type_and_a_size_query_its_shape():
    source = load(0, -1, 2, -3, 4) + "SUST.P.3D.IGN [RZ], R0, 0x4a; TXQ R0, RZ, TEX_HEADER_DIMENSION, 0x4a, 0x7"
    img = {1: {"type": "3d", "fmt": "R8G8B8A8Sint"}}
    found = compute(source, [image("c2+0x128", np.zeros((2, 3, 4, 4), np.int8), "3d", "R8G8B8A8_SINT")], img=img)
    same(found["c2+0x128"][0, 0, 0], [-1, 2, -3, 4])
    same(found["out"][:3], [4, 3, 2])
    reflected = result(job("ps", source), img=img)
    assert ([entry["format"] for entry in reflected["images"]], reflected["textures"]) == (["Unknown"], [])


@pytest.mark.parametrize(
    ("kind", "texel", "dtype"), [("sint", "R8G8B8A8_SINT", np.int8), ("uint", "R8G8B8A8_UINT", np.uint8)]
)
def test_attr_and_fout_carry_integers_unconverted(kind, texel, dtype):
    values = np.array([[-1, 2, -128, 4]] * 3).astype(dtype)
    attributes = [
        {"location": 0, "format": "R32G32B32A32_SFLOAT", "buffer": "mesh", "stride": 32},
        {"location": 1, "format": texel, "buffer": "values", "stride": 4},
    ]
    jobs = [vertex("AST.128 a[0x90], R4", words(0x90), attr={1: kind}), fragment(SHOW_1, FLAT_1, fout={0: kind})]
    targets = [{"name": "colour", "format": f"R32G32B32A32_{kind.upper()}"}]
    same(
        render(jobs, [{"name": "values", "file": values}], attributes=attributes, targets=targets)["colour"], values[0]
    )


@pytest.mark.parametrize(("early", "count"), [(False, 16), (True, 0)])
def test_early_fragment_tests_keep_hidden_pixels_from_storing(early, count):
    driver = np.zeros(0x150, np.uint32)
    driver[0x144:0x147] = 0, OUTPUT_ADDRESS >> 32, 4
    source = load(6, 1) + "MOV R4, c[0x0][0x510]; MOV R5, c[0x0][0x514]; RED.E.ADD [R4], R6"
    buffers = [{"name": "c0", "bind": "c0", "file": driver}, {"name": "out", "address": OUTPUT_ADDRESS, "size": 4}]
    depth = {"name": "depth", "clear": 0.25, "compare": "less"}
    same(render(fragment(source, early_fragment_tests=early), buffers, depth=depth)["out"], count)


def test_reduced_lets_the_host_contract():
    source = "FMUL.FTZ R0, R16, R17; FADD.FTZ R0, R0, R16"
    exact, loose = (spirv_text(translate(fragment(source, reduced=reduced)).output) for reduced in (False, True))
    assert (exact.count("NoContraction"), loose.count("NoContraction")) == (2, 0)
    u, v = (X + 0.5) / 4, (Y + 0.5) / 4
    close(paint(source, fields={"reduced": True})[..., 0], u * v + u)


def test_zero_locals_clears_local_memory():
    source = load(9, 7) + "MOV R8, c[0x3][0x0]; STL [R8], R9; LDL.128 R0, [RZ]"
    same(
        compute(source, buffers=[bank("c3", 4, dtype=np.uint32)], zero_locals=True, local_memory=16)["out"],
        [0, 7, 0, 0],
    )
    initialised = [
        bool(
            re.search(
                r"OpVariable \S+ (Function|Private) %",
                spirv_text(translate(job("ps", source), zero_locals=zero).output),
            )
        )
        for zero in (False, True)
    ]
    assert initialised == [False, True]


def test_local_and_shared_size_a_workgroup():
    source = """S2R R8, SR_TID.Y; SHL R9, R8, 0xc; STS [R9], R8; BAR.SYNC 0x0; LDS R0, [0x2000]; MOV R4, c[0x0][0x310]
    MOV R5, c[0x0][0x314]; RED.E.ADD [R4], R0"""
    driver = np.zeros(256, np.uint32)
    driver[0xC4:0xC7] = 0, OUTPUT_ADDRESS >> 32, 4
    same(
        dispatch(job("cs", source, local=[2, 3], shared=0x2004), {"c0": driver, OUTPUT_ADDRESS: 4})[OUTPUT_ADDRESS], 12
    )
    assert "LocalSize 2 3 1" in spirv_text(translate(job("cs", source, local=[2, 3])).output)


@pytest.mark.parametrize("alignment", [64, 256])
def test_sbuf_align_adds_what_rounding_the_address_took_away(alignment):
    address = 0x2_0000_0000 + 0x54
    source = "MOV R4, c[0x4][0x20]; MOV R5, c[0x4][0x24]; LDG.E R0, [R4+0x4]"
    buffers = [
        bank("c4", *[0] * 8, address & 0xFFFFFFFF, address >> 32, 12, dtype=np.uint32),
        {"name": "data", "address": address, "file": np.array([11, 22, 33], np.uint32)},
    ]
    assert compute(source, buffers=buffers, sbuf_align=alignment)["out"][0] == 22
    assert [entry["slot"] for entry in result(job("ps", source), sbuf_align=alignment)["cbufs"]] == [4]
    assert result(job("ps", source))["cbufs"] == []


MOTION = """FMUL R8, R0, c[0x3][0x0]; FADD R9, R1, c[0x10][0x4]; FADD R10, R2, c[0x1][0x0]; MOV R11, R3; MOV R12, RZ
again: FADD R11, R11, c[0x4][0x0]; IADD R12, R12, 0x1; ISETP.LT.AND P0, PT, R12, c[0x4][0x4], PT; @P0 BRA again
AST.128 a[0x70], R8; FADD R4, R4, c[0x5][0x0]; AST a[0x80], R4"""


def test_mvprev_outputs_the_position_that_the_previous_banks_give():
    shader = vertex(MOTION, mvprev=True, c1="0000803e")
    found = result(shader)
    assert (found["mvprev"], found["mvprev_banks"]) == (1, 1 << 1 | 1 << 3 | 1 << 4 | 1 << 16)
    assert [entry["slot"] for entry in found["cbufs"]] == [1, 3, 4, 5, 16, 18, 19, 31]
    three = np.array(3, np.uint32).view(np.float32)
    now = [bank("c3", 1), bank("c16", 0, 0), bank("c4", 0, 0), bank("c5", 0)]
    before = [bank("c18", 5), bank("c31", 0, 7), bank("c19", 2, three)]
    same(render([shader, fragment(SHOW_1, FLAT_1)], now + before)["colour"], [-5, 6, 0.75, 7])


def test_mvprev_repeats_no_effect_and_is_absent_or_minus_1_elsewhere():
    stores = "MOV R8, c[0x0][0x110]; MOV R9, c[0x0][0x114]; ATOM.E.ADD R10, [R8], R0"
    assert spirv_text(translate(vertex(stores, mvprev=True)).output).count("OpAtomic") == 1
    assert result(vertex(stores + "; AST a[0x70], R10", mvprev=True))["mvprev"] == -1
    assert result(fragment(""), mvprev=True)["mvprev"] == -1
    assert "mvprev" not in result(vertex())


def test_render_scale_divides_the_position():
    got = paint("IPA.PASS R0, a[0x70], RZ; IPA.PASS R1, a[0x74], RZ; IPA.PASS R2, a[0x78], RZ", {"support": support(2)})
    same(got[..., :3], channels((X + 0.5) / 2, (Y + 0.5) / 2, 0.5))


def test_render_scale_counts_live_textures_and_then_images():
    source = (
        load(8, 1, 2)
        + """TLD.LZ R0, R8, 0xe, 2D, 0x1; SULD.P.2D.R.IGN R0, [R8], 0x48; TEX.LZ R1, RZ, 0x8, 2D, 0x1
    TLD.LZ R2, R8, 0xa, 2D, 0x1; TLD.LZ R3, R8, 0xc, 3D, 0x1"""
    )
    flat, volume = texels(8, 8), texels(2, 4, 4)
    textures = [
        texture("c2+0x20", flat),
        texture("c2+0x28", flat),
        texture("c2+0x30", volume, "3d"),
        image("c2+0x120", flat),
    ]
    got = paint(source, {"support": support(1, 9, 1.5, 9, 3)}, textures, NEAREST)
    same(got, [flat[6, 3, 0], 0, flat[3, 1, 0], volume[0, 2, 1, 0]])


def test_a_negative_scale_adds_the_fragment_s_place():
    data = texels(8, 8)
    got = paint("TLD.LZ R0, R18, 0x8, 2D, 0xf", {"support": support(2, -2)}, [texture("c2+0x20", data)], NEAREST)
    same(got, data[:4, :4])


@pytest.mark.parametrize(("scale", "want"), [(3, [7, 2, 5]), (-3, [7, 2, 5]), (0.5, [42, 12, 5]), (2, [10, 3, 5])])
def test_render_scale_divides_a_queried_width_and_height(scale, want):
    buffers = [{"name": "support", "bind": "support", "file": support(1, scale)}]
    textures = [texture("c2+0x20", texels(5, 6, 21), "2darray")]
    got = compute("TXQ R0, RZ, TEX_HEADER_DIMENSION, 0x8, 0x7", textures, NEAREST, buffers, tex={0: "2darray"})
    same(got["out"][:3], want)


def test_a_vertex_shader_s_scales_follow_the_fragment_shader_s():
    data = texels(8, 8)
    jobs = [
        vertex(load(8, 1, 2) + "TLD.LZ R8, R8, 0x8, 2D, 0xf; AST.128 a[0x90], R8", words(0x90)),
        fragment(SHOW_1, FLAT_1),
    ]
    got = render(jobs, {"support": support(1, 9, 9, 2, fragment_count=2)}, [texture("c2+0x20", data)], NEAREST)
    same(got["colour"], data[4, 2])


def test_the_header_decides_flat_and_no_perspective():
    source = "IPA.CONSTANT R0, a[0x90], RZ; IPA.PASS R1, a[0xa0], RZ; IPA R2, a[0xb0], R20"
    inputs = result(fragment(source, {"inputs": {1: FLAT, 2: 3, 3: PERSPECTIVE}}))["inputs"]
    assert [(each["type"], each["components"], each["interpolation"]) for each in inputs] == [
        ("float", 4, mode) for mode in ("flat", "linear", "smooth")
    ]
