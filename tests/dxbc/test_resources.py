"""Buffers, textures, their ranges and their bindings."""

import struct
from pathlib import Path

import numpy as np
import pytest

import shaderlift
from dxbc.assembler import assemble
from dxbc.shaders import FLOATS, RGBA, UINTS, bits, buffer, cover, draw, evaluate, job
from shaderlift.frontends.dxbc.lift import lift
from support.running import dispatch
from support.tools import spirv_text, spirv_val


@pytest.fixture(params=["vulkan checked", "vulkan robust", "opengl checked"])
def host(request):
    on, how = request.param.split()
    return {"on": on, "robust_buffers": how == "robust", "robust_images": how == "robust"}


def texture(slot, values, size, texel="R32_SFLOAT", **fields):
    data = np.array(values, np.uint32 if "INT" in texel else np.float32)
    return {"name": slot, "bind": slot, "format": texel, "size": size, "file": data, **fields}


def test_constants_out_of_range_are_zero(host):
    code = ";".join(f"mov r0.{lane}, cb0[r1.{lane} + 1].y" for lane in "xyzw")
    declarations = "dcl_constantbuffer cb0[2], dynamicIndexed"
    got = evaluate(code, [-1, 0, 1, 2**28], declarations=declarations, buffers=[buffer("cb0", range(1, 9))], **host)
    assert got == [2, 6, 0, 0]


def test_immediate_constants_out_of_range_are_zero(on):
    code = "mov r0.x, icb[1].z; mov r0.y, icb[r1.x + 1].w; mov r0.z, icb[r1.y + 1].x; mov r0.w, icb[r1.z + 0].x"
    table = "dcl_immediateConstantBuffer { { 1, 2, 3, 4}, { 5, 6, 7, 8} }"
    assert evaluate(code, [-1, 1, 2**30], declarations=table, on=on) == [7, 4, 0, 0]


def test_a_write_past_an_indexable_temporary_vanishes(on):
    code = """mov x0[1].xy, l(7, 8, 0, 0); mov x0[r1.x + 0].xy, l(1); mov x0[r1.y + 0].xy, l(2)
        mov r0.xy, x0[r1.x + -1].xyxx; mov r0.z, x0[r1.x + 0].x"""
    assert evaluate(code, [2, -1], declarations="dcl_indexableTemp x0[2], 2", on=on) == [7, 8, 0, 0]


def test_a_write_past_shared_memory_vanishes(on):
    code = """store_raw g0.xy, l(0), l(1); store_structured g1.x, l(0), l(0), l(2); store_raw g0.xy, r1.x, l(3)
        store_structured g1.x, r1.y, l(0), l(4); atomic_iadd g1, r1.yzzz, l(5)
        ld_raw r0.xy, l(0), g0.xyxx; ld_structured r0.z, l(0), l(0), g1.xxxx"""
    declarations = "dcl_tgsm_raw g0, 8; dcl_tgsm_structured g1, 4, 1"
    assert evaluate(code, [4, 1], declarations=declarations, on=on) == [1, 3, 2, 0]


@pytest.mark.parametrize(("threads", "checked"), [(64, False), (65, True)])
def test_shared_memory_is_checked_only_if_a_thread_can_leave_it(threads, checked):
    text = f"""cs_5_0; dcl_tgsm_structured g0, 4, 64; dcl_thread_group {threads}, 1, 1; dcl_temps 1
        xor r0.x, vThreadIDInGroupFlattened, l(5); store_structured g0.x, r0.x, l(0), vThreadIDInGroup.x"""
    assert ("OpULessThan" in spirv_text(shaderlift.translate(assemble(text)).output)) == checked


def test_buffer_addresses_do_not_wrap(host):
    code = """ld_structured r0.x, r1.x, l(0), t0.xxxx; ld_structured r0.y, r1.y, l(4), t0.yyyy
        ld_raw r0.zw, r1.z, t1.xxxy"""
    declarations = "dcl_resource_structured t0, 16; dcl_resource_raw t1"
    buffers = [buffer("t0", range(1, 9)), buffer("t1", range(1, 9))]
    assert evaluate(code, [2**30, 1, -4], declarations=declarations, buffers=buffers, **host) == [0, 7, 0, 0]


def test_texels_out_of_range_are_zero_with_a_missing_alpha_of_one(host):
    code = """ld r0.xy, r1.xyzw, t0.xwxx; ld_aoffimmi(-1,0,0) r0.z, r1.xyzw, t0.xxxx; ld r0.w, r2.xyzw, t0.xxxx"""
    got = evaluate(
        code,
        [2, 0],
        [0, 0, 0, 1],
        declarations=f"dcl_resource_texture2d {FLOATS} t0",
        textures=[texture("t0", [5, 6], [2, 1, 1])],
        **host,
    )
    assert got == bits(0.0, 1.0, 6.0, 0.0)


@pytest.mark.parametrize("formatless_reads", [True, False])
def test_typed_views(host, formatless_reads):
    text = f"""cs_5_0; dcl_uav_typed_buffer {UINTS} u0; dcl_uav_typed_texture1darray (sint,sint,sint,sint) u1
        dcl_temps 1; dcl_thread_group 1, 1, 1
        ld_uav_typed r0.x, l(1), u0.xxxx; imm_atomic_imin r0.y, u1, l(0, 1, 0, 0), -r0.x
        atomic_imax u1, l(0, 2, 0, 0), r0.x
        store_uav_typed u0.xyzw, l(0), r0.yyyy; store_uav_typed u0.xyzw, l(2), r0.yyyy"""
    image = texture("u1", [3, 4], [1, 1, 2], "R32_SINT", type="1darray")
    got = dispatch(
        job(text),
        [buffer("u0", [0, 9], format="R32_UINT")],
        textures=[image],
        formatless_reads=formatless_reads,
        **host,
    )
    assert (got["u0"].tolist(), got["u1"].ravel().tolist()) == ([4, 9], [3, -9])


def test_a_gather_takes_six_bits_of_offset_from_a_register(on):
    code = "gather4_po r0.xyzw, l(0.25, 0.25, 0, 0), r1.xyxx, t0.xyzw, s0.x"
    got = evaluate(
        code,
        [64 + 2, 63],
        declarations=f"dcl_resource_texture2d {FLOATS} t0; dcl_sampler s0, mode_default",
        textures=[texture("t0", range(16), [4, 4, 1])],
        samplers=[{"name": "s", "bind": "s0"}],
        on=on,
    )
    assert got == bits(2.0, 3.0, 15.0, 14.0)


def test_a_level_clamp(on):
    code = "sample_d_cl_s r0.x, null, l(0.5), t0.xxxx, s0, l(0.0), l(0.0), r1.x"
    got = evaluate(
        code,
        [1.0],
        declarations=f"dcl_resource_texture2d {FLOATS} t0; dcl_sampler s0, mode_default",
        textures=[texture("t0", [1, 1, 1, 1, 2], [2, 2, 1], levels=2)],
        samplers=[{"name": "s", "bind": "s0"}],
    )
    assert got[:1] == bits(2.0)


def test_a_raw_buffer_tells_what_is_mapped_through_a_texel_buffer():
    """Not run: lavapipe crashes on residency queries of memory that is not sparse, glslang's too."""
    text = """cs_5_0; dcl_uav_raw u1; dcl_temps 1; dcl_thread_group 1, 1, 1
        ld_raw_s r0.x, r0.y, l(4), u1.xxxx; check_access_fully_mapped r0.y, r0.y; store_raw u1.xy, l(0), r0.xyxx"""
    result = shaderlift.translate(assemble(text))
    found = {each.slot: each.descriptor for each in result.reflection.resources}
    assert found == {"u1": "storage_buffer", "u1.residency": "uniform_texel_buffer"}
    assert "OpImageSparseTexelsResident" in spirv_text(result.output)


def test_ranges_in_spaces_with_an_index_for_each_thread(on):
    text = f"""cs_5_1; dcl_resource_texture2d {FLOATS} T0[4:*], space=2; dcl_uav_structured U3[1:2], 4, space=1
        dcl_constantbuffer CB1[6:7][1], immediateIndexed, space=0; dcl_input vThreadID.x; dcl_temps 2
        dcl_thread_group 2, 1, 1; mov r1.x, vThreadID.x
        ld r0.x, l(0), T0[r1.x + 4].xxxx {{nonuniform}}; add r0.x, r0.x, CB1[r1.x + 6][0].y {{nonuniform}}
        imm_atomic_alloc r0.y, U3[r1.x + 1] {{nonuniform}}
        store_structured U3[r1.x + 1].x {{nonuniform}}, r0.y, l(0), r0.x"""
    buffers = [buffer("cb6", [0, 10], "f"), buffer("cb7", [0, 20], "f")]
    for n in (1, 2):
        buffers += [buffer(f"u{n}:space1", [0, 0], "f"), buffer(f"u{n}:space1.counter", [2 - n])]
    got = dispatch(job(text), buffers, textures=[texture(f"t{n}:space2", [n], [1, 1, 1]) for n in (4, 5)], on=on)
    assert [got[f"u{n}:space1"].tolist() for n in (1, 2)] == [[0, 14], [25, 0]]
    assert [got[f"u{n}:space1.counter"][0] for n in (1, 2)] == [2, 1]
    assert "NonUniform" in spirv_text(shaderlift.translate(assemble(text)).output)


def test_array_length_bounds_a_range_that_has_no_end(on):
    options = {"declarations": "dcl_resource_raw T0[2:*], space=0", "model": "5_1", "array_length": 2, "on": on}
    options["buffers"] = [buffer(f"t{n}", [10 * n]) for n in (2, 3, 4)]
    code = "; ".join(f"ld_raw r0.{lane}, l(0), T0[r1.{lane} + 2].xxxx" for lane in "xyz")
    assert evaluate(code, [0, 1, 2], **options)[:3] == [20, 30, 30]
    with pytest.raises(shaderlift.TranslationError, match="t4 is outside the job's `array_length`"):
        evaluate("ld_raw r0.x, l(0), T0[4].xxxx", **options)


def test_bindings_by_register_space_and_stage():
    text = """cs_5_1; dcl_resource_raw T0[3:3], space=2; dcl_uav_structured U0[3:3], 4, space=0; dcl_temps 1
        dcl_thread_group 1, 1, 1; ld_raw r0.x, l(0), T0[3].xxxx; imm_atomic_alloc r0.y, U0[3]
        store_structured U0[3].x, r0.y, l(0), r0.x"""
    bindings = {
        "T3:Space2": [1, 7],
        "u3": [0, 1],
        "cs/u3": [2, 5],
        "ps/u3.counter": [0, 2],
        "u3:space0.counter": [2, 6],
    }
    result = shaderlift.translate(assemble(text), shaderlift.Job(bindings=bindings))
    found = {each.slot: (each.set, each.binding) for each in result.reflection.resources}
    assert found == {"t3:space2": (1, 7), "u3": (2, 5), "u3.counter": (2, 6)}


def test_names_come_from_rdef():
    name = b"a name\xe9\0"
    definitions = struct.pack("<7I", 0, 0, 1, 28, 0x43530500, 0, 0) + struct.pack("<8I", 60, 8, 0, 0, 0, 2, 1, 0) + name
    text = "cs_5_0; dcl_uav_raw u2; dcl_thread_group 1, 1, 1; store_raw u2.x, l(0), l(1)"
    result = shaderlift.translate(assemble(text, [(b"RDEF", definitions)]))
    assert [each.name for each in result.reflection.resources] == ["a name\xe9"]
    spirv_val(result.output)


def test_constants_are_named_as_in_the_source():
    code = (Path(__file__).parents[1] / "cases" / "dxbc" / "forward-uber" / "ps.dxbc").read_bytes()
    assert lift(code, shaderlift.Job(target="glsl")).resources[0].fields == [
        ("eye", 0, 3),
        ("fog", 3, 1),
        ("fogColour", 4, 4),
    ]


def test_ordered_views_see_pixels_in_the_order_of_their_primitives():
    text = """ps_5_1; dcl_uav_raw_rov U0[0:0], space=0; dcl_input_ps constant v1.x @uint; dcl_temps 1
        ld_raw r0.x, l(0), U0[0].xxxx; imad r0.x, r0.x, l(10), v1.x; store_raw U0[0].x, l(0), r0.x; retc_nz r0.x; ret"""
    vertices = cover("dcl_input_sgv v1.x, instance_id; dcl_output o1.x @uint", "iadd o1.x, v1.x, l(1)")
    assert draw(vertices, text, buffers={"u0": 4}, size=[1, 1], instances=3, targets=[])["u0"][0] == 123
    assert "fragmentShaderPixelInterlock" in shaderlift.translate(assemble(text)).reflection.requires.features


def test_the_size_of_a_cube_array(on):
    cubes = texture("t0", [0] * 4 * 5 * 12, [2, 2, 12], RGBA, type="cubearray", levels=2)
    declarations = f"dcl_resource_texturecubearray {FLOATS} t0"
    got = evaluate("resinfo_rcpfloat r0.xyzw, r1.x, t0.xyzw", [0], declarations=declarations, textures=[cubes], on=on)
    assert got == bits(0.5, 0.5, 2.0, 2.0)


@pytest.mark.parametrize(
    ("fields", "features", "want"),
    [
        ({}, 0, "Unknown"),
        ({"target": "glsl"}, 0, "R32Uint"),
        ({"target": "glsl"}, 0x800, "Unknown"),
        ({"formatless_reads": False}, 0, "R32Uint"),
        ({"img": {0: {"type": "2d", "fmt": "R8G8Uint"}}}, 0x800, "R8G8Uint"),
    ],
)
def test_the_format_of_a_view_that_is_read(fields, features, want):
    text = f"ps_5_0; dcl_uav_typed_texture2d {UINTS} u0; dcl_output o0.x; ld_uav_typed o0.x, l(0), u0.xxxx"
    code = assemble(text, [(b"SFI0", struct.pack("<Q", features))])
    assert shaderlift.translate(code, shaderlift.Job(**fields)).reflection.resources[0].format == want
