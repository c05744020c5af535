"""Both executors give a description the same meaning. The shaders here are GLSL, not ours."""

from functools import partial

import numpy as np
import pytest

from shaderlift.runner.errors import RunError, UnsupportedError
from shaderlift.runner.work import (
    Attribute,
    Blend,
    Buffer,
    BufferView,
    Combined,
    DepthTarget,
    Descriptor,
    Dispatch,
    Draw,
    Image,
    ImageView,
    Sampler,
    Target,
    Viewport,
)
from support.devices import device
from support.modules import glsl_module

RGBA = "R32G32B32A32_SFLOAT"
ONE_THREAD = "layout(local_size_x = 1) in; layout(std430, binding = 0) buffer b0 { vec4 result[]; };"
CORNER = "vec4(gl_VertexIndex % 3 == 1 ? 3 : -1, gl_VertexIndex % 3 == 2 ? 3 : -1, 0.5, 1)"
COVER = f"void main() {{ gl_Position = {CORNER}; }}"
COLOUR = "layout(location = 0) out vec4 colour;"


@pytest.fixture(params=["vulkan", "opengl"])
def on(request):
    return request.param


@pytest.fixture
def shader(on):
    return partial(glsl_module, on=on)


def floats(*values):
    return np.array(values, np.float32).tobytes()


def read(on, passes, resource):
    return np.frombuffer(device(on).run(passes, [resource]).data[resource], np.float32)


def compute(on, source, descriptors=(), before=(), count=1):
    result = Buffer(bytes(16 * count))
    descriptors = [Descriptor(0, 0, "storage_buffer", [BufferView(result)]), *descriptors]
    dispatch = Dispatch(glsl_module("cs", ONE_THREAD + source, descriptors, on), (1, 1, 1))
    return read(on, [*before, dispatch], result).reshape(-1, 4).tolist()


def render(on, modules, size=(2, 2), vertices=3, **state):
    image = Image("2darray", RGBA, (*size, state.get("layers", 1)))
    draw = Draw(modules, size, vertices, targets=[Target(image, [-1] * 4)], **state)
    return read(on, [draw], image).reshape(-1, size[1], size[0], 4).squeeze()


def test_passes_see_what_earlier_ones_wrote_and_timed_runs_repeat(on, shader):
    buffer = Buffer(floats(*range(68)))
    view = Descriptor(0, 0, "storage_buffer", [BufferView(buffer, 256)])
    double = shader("cs", ONE_THREAD + "void main() { result[0] *= 2; }", [view])
    results = device(on).run([Dispatch(double, (1, 1, 1)), Dispatch(double, (1, 1, 1), timed_runs=2)], [buffer])
    assert results.data[buffer] == floats(*range(64), *(16 * value for value in range(64, 68)))
    assert [len(timing.runs) for timing in results.timings] == [0, 2]


def test_a_view_selects_levels_layers_and_channels(on):
    image = Image("2darray", "R32_SFLOAT", (2, 2, 3), 2, floats(*range(15)))
    view = Combined(ImageView(image, "2d", swizzle="1r0r", base_level=1, base_layer=2), Sampler())
    source = "layout(binding = 1) uniform sampler2D b1; void main() { result[0] = textureLod(b1, vec2(0), 0); }"
    assert compute(on, source, [Descriptor(0, 1, "combined_image_sampler", [view])]) == [[1, 14, 0, 14]]


def test_samplers_filter_wrap_and_compare(on):
    ramp = ImageView(Image("1d", "R32_SFLOAT", (2, 1, 1), data=floats(2, 4)))
    depth = ImageView(Image("2d", "D32_SFLOAT", (1, 1, 1), data=floats(0.5)))
    bordered = Sampler(wrap=("clamp_to_border",) * 3, border="float_opaque_white")
    pairs = [Combined(ramp, Sampler("linear", "linear")), Combined(ramp, bordered)]
    source = """layout(binding = 1) uniform sampler1D b1[2]; layout(binding = 3) uniform sampler2DShadow b3;
        void main() { result[0] = vec4(textureLod(b1[0], 0.5, 0).x, textureLod(b1[1], 2, 0).x,
                                       textureLod(b3, vec3(0, 0, 0.4), 0), textureLod(b3, vec3(0, 0, 0.6), 0)); }"""
    descriptors = [
        Descriptor(0, 1, "combined_image_sampler", pairs),
        Descriptor(0, 3, "combined_image_sampler", [Combined(depth, Sampler(compare="less_or_equal"))]),
    ]
    assert compute(on, source, descriptors) == [[3, 1, 1, 0]]


def test_an_image_and_a_buffer_are_seen_in_another_format(on):
    image = Image("2d", "R8G8B8A8_UNORM", (1, 1, 1), data=bytes([1, 2, 0, 0]))
    texels = BufferView(Buffer(bytes([0, 255, 255, 0])), format="R8G8_UNORM")
    source = """layout(binding = 1, r32ui) uniform readonly uimage2D b1; layout(binding = 2) uniform samplerBuffer b2;
        void main() { result[0] = vec4(imageLoad(b1, ivec2(0)).x, texelFetch(b2, 1).xy, textureSize(b2)); }"""
    descriptors = [
        Descriptor(0, 1, "storage_image", [ImageView(image, format="R32_UINT")]),
        Descriptor(0, 2, "uniform_texel_buffer", [texels]),
    ]
    assert compute(on, source, descriptors) == [[513, 1, 0, 2]]


@pytest.mark.parametrize(("flip_y", "rows", "front"), [(False, [-0.5, 0.5], 1), (True, [0.5, -0.5], 0)])
def test_rows_and_facing(on, shader, flip_y, rows, front):
    vs = f"layout(location = 0) out float y; void main() {{ gl_Position = {CORNER}; y = gl_Position.y; }}"
    ps = "layout(location = 0) in float y; void main() { colour = vec4(y, gl_FragCoord.yz, gl_FrontFacing); }"
    column = render(on, [shader("vs", vs), shader("ps", COLOUR + ps)], flip_y=flip_y)[:, 0]
    np.testing.assert_allclose(column, [[rows[0], 0.5, 0.5, front], [rows[1], 1.5, 0.5, front]], atol=1e-6)


def test_indices_instances_and_the_provoking_vertex(on, shader):
    vs = """layout(location = 0) in vec2 p; layout(location = 1) in uint tint; layout(location = 0) flat out vec4 v;
        void main() { gl_Position = vec4(p, 0, 1); v = vec4(p, tint, gl_VertexIndex); }"""
    ps = COLOUR + "layout(location = 0) flat in vec4 v; void main() { colour = v; }"
    attributes = [
        Attribute(0, "R32G32_SFLOAT", Buffer(floats(9, 9, -1, -1, 3, -1, -1, 3)), stride=8),
        Attribute(1, "R8_UINT", Buffer(bytes([5, 6, 7, 8])), stride=1, per_instance=True),
    ]
    indices = BufferView(Buffer(np.array([9, 1, 2, 0], np.uint16).tobytes()), 2, format="R16_UINT")
    state = {"attributes": attributes, "indices": indices, "first_vertex": 1, "first_instance": 1, "instances": 2}
    assert render(on, [shader("vs", vs), shader("ps", ps)], **state)[0, 0].tolist() == [3, -1, 7, 2]


def test_stages_may_use_the_same_binding():
    def uniform(value):
        return [Descriptor(0, 1, "uniform_buffer", [BufferView(Buffer(floats(value, 0, 0, 0)))])]

    block = "layout(binding = 1) uniform b1 { float value; };"
    vs = f"{block} layout(location = 0) flat out float v; void main() {{ gl_Position = {CORNER}; v = value; }}"
    ps = f"{block} {COLOUR} layout(location = 0) flat in float v; void main() {{ colour = vec4(v, value, 0, 0); }}"
    modules = [glsl_module("vs", vs, uniform(3)), glsl_module("ps", ps, uniform(4))]
    assert render("vulkan", modules)[0, 0].tolist() == [3, 4, 0, 0]


def test_layers_and_viewports_from_a_geometry_stage(on, shader):
    gs = """layout(triangles, invocations = 2) in; layout(triangle_strip, max_vertices = 3) out;
        void main() { for (int i = 0; i < 3; i++) {
            gl_Position = gl_in[i].gl_Position; gl_Layer = gl_ViewportIndex = gl_InvocationID; EmitVertex(); } }"""
    modules = [shader("vs", COVER), shader("gs", gs), shader("ps", COLOUR + "void main() { colour = vec4(1); }")]
    image = render(on, modules, layers=2, viewports=[Viewport(0, 0, 2, 1), Viewport(1, 0, 1, 2)])
    assert image[..., 0].tolist() == [[[1, 1], [-1, -1]], [[-1, 1], [-1, 1]]]


def test_tessellation_into_transform_feedback(on, shader):
    hs = "layout(vertices = 1) out; void main() { gl_TessLevelOuter[0] = 1; gl_TessLevelOuter[1] = 2; }"
    ds = """layout(isolines) in; layout(location = 0, xfb_buffer = 0, xfb_offset = 0) out float u;
        void main() { u = gl_TessCoord.x; }"""
    captured = Buffer(floats(*[-1] * 5))
    modules = [shader("vs", COVER), shader("hs", hs), shader("ds", ds)]
    state = {"topology": "patch_list", "patch_size": 1, "rasterize": False, "feedback": [BufferView(captured)]}
    assert sorted(read(on, [Draw(modules, (1, 1), 1, **state)], captured)) == [-1, 0, 0.5, 0.5, 1]


def test_samples_are_kept_apart_and_resolved(on, shader):
    samples, resolved = Image("2d", RGBA, (1, 1, 1), samples=4), Image("2d", RGBA, (1, 1, 1))
    ps = shader("ps", COLOUR + "void main() { colour = vec4(gl_SampleID); }", features=["sampleRateShading"])
    draw = Draw([shader("vs", COVER), ps], (1, 1), 3, targets=[Target(samples, resolve=resolved)])
    assert read(on, [draw], resolved).tolist() == [1.5] * 4
    source = "layout(binding = 1) uniform sampler2DMS b1; void main() { result[0] = texelFetch(b1, ivec2(0), 2); }"
    texture = Descriptor(0, 1, "combined_image_sampler", [Combined(ImageView(samples), Sampler())])
    assert compute(on, source, [texture], [draw]) == [[2] * 4]


def test_dual_source_blending_onto_what_a_target_holds(on, shader):
    ps = """layout(location = 0, index = 0) out vec4 first; layout(location = 0, index = 1) out vec4 second;
        void main() { first = vec4(1); second = vec4(0.5, 0.25, 0, 0); }"""
    image = Image("2d", RGBA, (1, 1, 1), data=floats(8, 8, 8, 8))
    target = Target(image, blend=Blend("one", "src1_color"), written="rgb")
    draw = Draw([shader("vs", COVER), shader("ps", ps)], (1, 1), 3, targets=[target])
    assert read(on, [draw], image).tolist() == [5, 3, 1, 8]


def test_depth_and_stencil_where_clip_distances_allow(on, shader):
    vs = f"out float gl_ClipDistance[1]; void main() {{ gl_Position = {CORNER}; gl_ClipDistance[0] = gl_Position.x; }}"
    image = Image("2d", "D32_SFLOAT_S8_UINT", (2, 1, 1))
    module = shader("vs", vs, features=["shaderClipDistance"], clip_distances=1)
    draw = Draw([module], (2, 1), 3, depth=DepthTarget(image, 0.75, stencil_reference=9))
    assert device(on).run([draw], [image]).data[image] == floats(0.75, 0.5) + bytes([0, 9])


def test_a_mesh_draw():
    ms = """#extension GL_EXT_mesh_shader : require
        layout(local_size_x = 1) in; layout(triangles, max_vertices = 3, max_primitives = 1) out;
        void main() { SetMeshOutputsEXT(3, 1); gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2);
            for (int i = 0; i < 3; i++)
                gl_MeshVerticesEXT[i].gl_Position = vec4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1); }"""
    modules = [glsl_module("ms", ms), glsl_module("ps", COLOUR + "void main() { colour = vec4(2); }")]
    assert (render("vulkan", modules, mesh_groups=(1, 1, 1)) == 2).all()


def test_a_feature_that_a_module_does_not_list_fails_validation():
    source = "void main() { result[0].x = float(double(result[0].y) / 3); }"
    with pytest.raises(RunError, match=r"validation.*Float64"):
        compute("vulkan", source)


@pytest.mark.parametrize(
    ("needs", "message"), [({"extensions": ["VK_EXT_absent"]}, "lacks VK_EXT_absent"), ({"subgroup": 2}, "of 2")]
)
def test_what_the_device_lacks_is_named(needs, message):
    module = glsl_module("cs", "layout(local_size_x = 1) in; void main() {}", **needs)
    with pytest.raises(UnsupportedError, match=message):
        device().run([Dispatch(module, (1, 1, 1))], [])


def test_a_binding_that_is_not_listed_is_an_error():
    with pytest.raises(RunError, match="binding 0, unlisted"):
        device().run([Dispatch(glsl_module("cs", ONE_THREAD + "void main() { result[0].x = 1; }"), (1, 1, 1))], [])


def test_the_probe_agrees_with_a_shader_of_our_own(on):
    operands = Descriptor(0, 1, "uniform_buffer", [BufferView(Buffer(floats(1 + 2**-12, -1 - 2**-11, 0, 0)))])
    source = """layout(binding = 1) uniform b1 { vec2 x; };
        void main() { precise float sum = fma(x.x, x.x, x.y); result[0].x = sum; }"""
    assert device(on).probed_fields()["fused_fma"] == (compute(on, source, [operands])[0][0] == 2**-24)
