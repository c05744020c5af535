"""Stages that were translated alone, linked."""

import numpy as np
import pytest

import shaderlift
from dxbc.assembler import assemble
from dxbc.shaders import bits, buffer, cover, draw, job, pixel

ALONE = {"inputs_written": None, "input_components": None}
SHOW_V1 = "ps_5_0; dcl_input_ps constant v1.xyzw; dcl_output o0.xyzw; mov o0.xyzw, v1.xyzw"


def geometry(declarations, before_each, primitive="triangle", vertices=(0, 1, 2), most=3):
    """Passes a triangle on. `{}` in `before_each` is the vertex."""
    count = 6 if "adj" in primitive else 3
    emits = "".join(f"mov o0.xyzw, v[{n}][0].xyzw; {before_each.replace('{}', str(n))}; emit;" for n in vertices)
    return f"""gs_5_0; dcl_input_siv v[{count}][0].xyzw, position; dcl_inputprimitive {primitive}; dcl_temps 1
        dcl_outputtopology trianglestrip; dcl_output_siv o0.xyzw, position; dcl_maxout {most}
        {declarations}; {emits}"""


def test_a_stage_reads_part_of_a_packed_register(on):
    vertices = cover(
        "dcl_output o1.x; dcl_output o1.yz @uint; dcl_output o1.w @sint; dcl_output o2.xyzw; dcl_output o3.xyz",
        "mov o1.xyzw, l(1.5, 2, 3, -4); mov o2.xyzw, l(5.0, 6.0, 7.0, 8.0)",
    )
    text = """ps_5_0; dcl_input_ps constant v1.x; dcl_input_ps constant v1.y @uint; dcl_input_ps linear v2.xy
        dcl_input_ps linear v3.x; dcl_output o0.xyzw; mov o0.x, v1.x; utof o0.y, v1.y; mov o0.zw, v2.xxxy"""
    assert pixel(vertices, text, overrides=ALONE, on=on) == [1.5, 2, 5, 6]


def test_an_input_that_nothing_writes_is_zero_and_not_declared(on):
    assert pixel(cover(), SHOW_V1, on=on) == [0, 0, 0, 0]


# OpenGL does not tell a shader the first vertex of a draw without indices.
@pytest.mark.parametrize(("on", "indexed"), [("vulkan", False), ("vulkan", True), ("opengl", True)])
def test_vertex_and_instance_numbers_leave_out_their_bases(on, indexed):
    vertices = cover("dcl_input_sgv v1.x, instance_id; dcl_output o1.xyzw", "utof o1.x, v0.x; utof o1.y, v1.x")
    state = {"buffers": [buffer("i", [1, 2, 0])], "indices": {"buffer": "i", "format": "R32_UINT"}} if indexed else {}
    got = pixel(vertices, SHOW_V1, first_vertex=5, first_instance=7, instances=2, on=on, **state)
    assert got[:2] == [indexed, 1]


def test_the_job_gives_the_type_of_a_format_that_is_not_the_signatures(on):
    vertices = job(cover("dcl_input v1.x; dcl_output o1.xyzw", "utof o1.x, v1.x"), attr={1: "uint"})
    state = {
        "buffers": [{"name": "v", "file": np.uint32([7, 7, 7])}],
        "attributes": [{"location": 1, "format": "R32_UINT", "buffer": "v", "stride": 4}],
        "targets": [{"name": "colour", "format": "R32_UINT"}],
    }
    assert pixel(vertices, job(SHOW_V1, fout={0: "uint"}), on=on, **state) == bits(7.0)


POINTS = """gs_5_0; dcl_input_siv v[1][0].xyzw, position; dcl_inputprimitive point; dcl_outputtopology pointlist
    dcl_output_siv o0.xyzw, position; dcl_maxout 2; dcl_temps 1"""


@pytest.mark.parametrize("further", [[], [f"{POINTS}; mov o0.xyzw, v[0][0].xyzw; emit"]], ids=["vertex", "geometry"])
def test_a_point_is_one_pixel(on, further):
    stages = [cover(code="mov o0.xy, l(0.25)"), *further]
    got = draw(*stages, SHOW_V1, topology="points", vertices=1, on=on)["colour"]
    assert np.argwhere(got[..., 0] == 0).tolist() == [[1, 2]]
    assert "point_size" in [each.builtin for each in shaderlift.translate(assemble(stages[-1])).reflection.outputs]


def test_a_geometry_shader_ends_at_its_vertex_limit(on):
    text = f"""{POINTS}; dcl_uav_raw u0; mov r0.xyzw, v[0][0].xyzw
        loop; mov o0.xyzw, r0.xyzw; emit; atomic_iadd u0, l(0), l(1); add r0.x, r0.x, l(0.5); breakc_z r0.w; endloop"""
    vertices = cover(code="mov o0.xy, l(-0.75)")
    got = draw(vertices, text, SHOW_V1, buffers={"u0": 4}, topology="points", vertices=1, on=on)
    assert (np.argwhere(got["colour"][..., 0] == 0).tolist(), got["u0"][0]) == ([[3, 0], [3, 1]], 2)


ROUTES = "dcl_output_siv o1.x, rendertarget_array_index; dcl_output_siv o1.y, viewport_array_index"
SHOW_ROUTE = """ps_5_0; dcl_input_ps_siv constant v1.x, rendertarget_array_index
    dcl_input_ps_siv constant v1.y, viewport_array_index; dcl_output o0.x; dcl_temps 1
    imad r0.x, v1.x, l(10), v1.y; utof o0.x, r0.x"""
ROUTING_VERTICES = cover(f"dcl_input_sgv v1.x, instance_id; {ROUTES}", "mov o1.x, v1.x; xor o1.y, v1.x, l(1)")
ROUTED_INPUTS = ROUTES.replace("output_siv o1", "input_siv v[3][1]")
INSTANCED = "dcl_gsinstances 2; dcl_input vGSInstanceID"


@pytest.mark.parametrize(
    "stages",
    [
        [ROUTING_VERTICES],
        [ROUTING_VERTICES, geometry(f"{ROUTED_INPUTS}; {ROUTES}", "mov o1.xy, v[{}][1].xyxx")],
        [cover(), geometry(f"{INSTANCED}; {ROUTES}", "mov o1.x, vGSInstanceID; xor o1.y, vGSInstanceID, l(1)")],
    ],
    ids=["vertex", "through geometry", "geometry"],
)
def test_layers_and_viewports(on, stages):
    state = {"size": [2, 1], "layers": 2, "instances": 2, "viewports": [[0, 1, 1, -1], [1, 1, 1, -1]]}
    assert draw(*stages, SHOW_ROUTE, on=on, **state)["colour"][:, 0, :, 0].tolist() == [[-1, 1], [10, -1]]


def test_adjacent_vertices(on):
    vertices = cover("dcl_output o1.x", "utof o1.x, v0.x; ushr r1.x, v0.x, l(1)")
    vertices = vertices.replace("ieq r0.xy, v0.xxxx, l(2, 1", "ieq r0.xy, v0.xxxx, l(4, 2")
    copy = (
        "mov o1.x, v[5][1].x; mov o1.y, v[3][1].x; ftou r0.x, v[1][1].x; mov o1.z, v[r0.x + 0][1].x; utof o1.w, vPrim"
    )
    text = geometry("dcl_input v[6][1].x; dcl_input vPrim; dcl_output o1.xyzw", copy, "triangleadj", (0, 2, 4))
    assert pixel(vertices, text, SHOW_V1, topology="triangles_adjacency", vertices=6, on=on) == [5, 3, 1, 0]


def test_a_geometry_shader_supplies_the_primitive_number_and_the_facing(on):
    outputs = "dcl_output_sgv o1.x, primitive_id; dcl_output_sgv o2.x, is_front_face"
    text = f"ps_5_0; {outputs.replace('output_sgv o', 'input_ps_sgv constant v')}; dcl_output o0.xy"
    stages = [geometry(outputs, "mov o1.x, l(9); mov o2.x, l(0)"), f"{text}; utof o0.x, v1.x; utof o0.y, v2.x"]
    assert pixel(cover(), *stages, on=on)[:2] == [9, 0]


def test_a_geometry_shader_of_the_largest_size_stays_within_it(on):
    text = geometry("dcl_output o1.xy; dcl_output o2.xy", "mov o1.xy, l(3.0); mov o2.xy, l(4.0)", most=128)
    outputs = shaderlift.translate(assemble(text)).reflection.outputs
    assert sum(each.components for each in outputs) * 128 == 1024
    assert pixel(cover(), text, SHOW_V1.replace("v1.xyzw;", "v1.xy;"), on=on)[:2] == [3, 3]


def captured(*stages, on, **state):
    got = draw(*stages, buffers={"a": 32, "b": 32}, feedback=["a", "b"], topology="points", vertices=2, on=on, **state)
    return got["a"].tolist(), got["b"].tolist()


def test_stream_output_by_semantic_from_a_vertex_shader(on):
    signature = ".output SV_Position 0 o0.xyzw float position; .output A 0 o1.x float; .output b 3 o1.yzw uint"
    text = cover(f"{signature}; dcl_output o1.xyzw", "mov o1.xyz, l(1.0, 2, 3, 0); mov o1.w, v0.x")
    xfb = [
        {"semantic": "B", "index": 3, "component": 1, "count": 2, "offset": 4, "stride": 16},
        {"semantic": "sv_position", "buffer": 1, "stride": 16},
    ]
    first, second = captured(job(text, xfb=xfb), on=on)
    assert first == [0, 3, 0, 0, 0, 3, 1, 0]
    assert second == bits(-1.0, -1.0, 0.5, 1.0, -1.0, 3.0, 0.5, 1.0)


def test_streams_share_registers_and_one_is_rasterized(on):
    text = """gs_5_0; dcl_inputprimitive point; dcl_input vPrim; dcl_maxout 3
        dcl_stream m0; dcl_outputtopology pointlist; dcl_output o0.xy @uint
        dcl_stream m1; dcl_outputtopology pointlist; dcl_output o0.xyzw; dcl_output_siv o1.xyzw, position
        mov o0.x, vPrim; mov o0.y, l(7); emit_stream m0; mov o0.xy, l(8); emit_then_cut_stream m0
        mov o0.xyzw, l(2.0); mov o1.xyzw, l(0, 0, 0, 1.0); emit_stream m1"""
    xfb = [{"location": 0, "count": 2, "stride": 8}, {"location": 0, "stream": 1, "buffer": 1, "stride": 16}]
    assert captured(cover(), job(text, xfb=xfb), on=on) == ([0, 7, 8, 8, 1, 7, 8, 8], bits(2.0) * 8)
    outputs = shaderlift.translate(assemble(text), shaderlift.Job(raster_stream=1)).reflection.outputs
    assert sorted(each.builtin for each in outputs) == ["", "point_size", "position"]
    with pytest.raises(shaderlift.TranslationError, match="OpenGL lacks a `raster_stream`"):
        shaderlift.translate(assemble(text), shaderlift.Job(raster_stream=1, target="glsl"))


def test_stream_output_of_what_the_shader_lacks_is_refused():
    with pytest.raises(shaderlift.TranslationError, match="COLOR0"):
        shaderlift.translate(assemble(cover()), shaderlift.Job(xfb=[{"semantic": "color", "stride": 16}]))


def hull(points, phases):
    return f"""hs_5_0; hs_decls; dcl_input_control_point_count 3; dcl_output_control_point_count {points}
        dcl_tessellator_domain domain_tri; dcl_tessellator_partitioning partitioning_pow2
        dcl_tessellator_output_primitive output_triangle_cw; {phases}"""


FACTORS = """hs_fork_phase; dcl_hs_fork_phase_instance_count 4; dcl_input vForkInstanceID; dcl_temps 1
    dcl_output_siv o0.x, finalTriUeq0EdgeTessFactor; dcl_output_siv o1.x, finalTriVeq0EdgeTessFactor
    dcl_output_siv o2.x, finalTriWeq0EdgeTessFactor; dcl_output_siv o3.x, finalTriInsideTessFactor
    dcl_indexrange o0.x 4; mov r0.x, vForkInstanceID; mov o[r0.x + 0].x, l(1.0); ret"""


def domain(points, declarations, code):
    return f"""ds_5_0; dcl_input_control_point_count {points}; dcl_tessellator_domain domain_tri; dcl_input vDomain.xyz
        dcl_output_siv o0.xyzw, position; dcl_output o1.xyzw; dcl_temps 1; {declarations}
        mad o0.xy, vDomain.xyxx, l(4.0), l(-1.0); mov o0.zw, l(0, 0, 0.5, 1.0); {code}"""


def tessellated(*stages, on):
    return pixel(*stages, SHOW_V1, topology="patches", patch_size=3, on=on)


def test_patch_constants_read_every_control_point_and_distances_are_data(on):
    vertices = cover("dcl_output_siv o1.x, clip_distance", "utof r1.x, v0.x; add o1.x, -r1.x, l(-1.0)")
    phases = f"""hs_control_point_phase; dcl_input vOutputControlPointID; dcl_input_siv v[3][1].x, clip_distance
        dcl_output_siv o0.x, clip_distance; dcl_output o1.xyzw; dcl_temps 1
        mov r0.x, vOutputControlPointID; mul o0.x, v[r0.x + 0][1].x, l(2.0); ret; {FACTORS}
        hs_fork_phase; dcl_input vocp[3][0].x; dcl_output o0.y; dcl_temps 1
        add r0.x, vocp[0][0].x, vocp[1][0].x; add o0.y, r0.x, vocp[2][0].x; ret
        hs_join_phase; dcl_hs_join_phase_instance_count 2; dcl_input vJoinInstanceID; dcl_input vpc0.y
        dcl_output o4.x; dcl_output o5.x; dcl_indexrange o4.x 2; dcl_temps 1
        mov r0.x, vJoinInstanceID; mov o[r0.x + 4].x, vpc0.y; retc_z r0.x; mov o5.x, -vpc0.y; ret"""
    inputs = """dcl_input_siv vicp[3][0].x, clip_distance; dcl_input_siv vpc0.x, finalTriUeq0EdgeTessFactor
        dcl_input vpc0.y; dcl_input vpc4.x; dcl_input vpc5.x"""
    code = "mov o1.x, vicp[2][0].x; add o1.y, vpc0.x, vpc0.y; mov o1.z, vpc4.x; mov o1.w, vpc5.x"
    assert tessellated(vertices, hull(3, phases), domain(3, inputs, code), on=on) == [-6, -11, -12, 12]


def test_a_domain_shader_that_makes_points_gives_their_size():
    code = assemble(domain(3, "", "ret"))
    jobs = [shaderlift.Job(tess={"output": output}) for output in ("points", "cw")]
    outputs = [[each.builtin for each in shaderlift.translate(code, job).reflection.outputs] for job in jobs]
    assert ["point_size" in names for names in outputs] == [True, False]


def test_a_hull_shader_without_control_points(on):
    phases = f"{FACTORS}; hs_fork_phase; dcl_input_siv vicp[3][0].xyzw, position; dcl_output o4.xyzw"
    stages = [
        hull(0, f"{phases}; mov o4.xyzw, vicp[1][0].xyzw"),
        domain(0, "dcl_input vpc4.xyzw", "mov o1.xyzw, vpc4.xyzw"),
    ]
    assert tessellated(cover(), *stages, on=on) == [-1, 3, 0.5, 1]
