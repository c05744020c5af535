import json
import os
import re
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import shaderlift
from dxbc.assembler import assemble
from dxbc.shaders import evaluate
from shaderlift import Job, TranslationError, pipeline
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.shader import Shader
from shaderlift.runner.opengl.context import Objects
from shaderlift.runner.opengl.programs import link
from shaderlift.runner.work import Module
from support.devices import device
from support.kernels import Kernel

CASES = Path(__file__).parent.parent / "cases"
SNAPSHOTS = Path(__file__).parent / "snapshots"
STAGES = {"vs": "vert", "hs": "tesc", "ds": "tese", "gs": "geom", "ps": "frag", "cs": "comp"}
TWO_SAMPLERS = """ps_5_0; dcl_sampler s0, mode_default; dcl_sampler s1, mode_default; dcl_temps 2
    dcl_resource_texture2d (float,float,float,float) t3; dcl_input_ps linear v1.xy; dcl_output o0.xyzw
    sample r0.xyzw, v1.xyxx, t3.xyzw, s0; sample r1.xyzw, v1.xyxx, t3.xyzw, s1; add r0.xyzw, r0.xyzw, r1.xyzw
    resinfo r1.xyzw, l(0), t3.xyzw; add o0.xyzw, r0.xyzw, r1.xyzw; ret"""


def glsl(code, **fields):
    """The text and reflection of a shader, which Khronos's compiler has accepted."""
    result = shaderlift.translate(code, Job(target="glsl", **fields))
    command = ["glslangValidator", "--stdin", "-S", STAGES[result.reflection.host_stage]]
    done = subprocess.run(command, input=result.output, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
    return result.output.decode(), result.reflection


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("dxbc/skinning/vs.dxbc", {}),
        ("dxbc/derivatives-after-discard/ps.dxbc", {}),
        ("dxbc/gs-billboards/gs.dxbc", {}),
        ("maxwell/g_tonemap/ps.bin", {"abi": "deko3d", "reduced": True}),
    ],
)
def test_snapshots(path, fields):
    """Run with SHADERLIFT_UPDATE_SNAPSHOTS=1, and read the difference before committing it."""
    snapshot = SNAPSHOTS / f"{Path(path).parent.name}.glsl"
    text, _ = glsl((CASES / path).read_bytes(), **fields)
    if os.environ.get("SHADERLIFT_UPDATE_SNAPSHOTS"):
        snapshot.write_text(text)
    assert text == snapshot.read_text("utf-8")


def test_each_pair_of_texture_and_sampler_is_listed_once():
    text, reflection = glsl(assemble(TWO_SAMPLERS))
    slots = {resource.binding: resource.slot for resource in reflection.resources}
    pairs = reflection.backend["opengl"]["textures"]
    assert sorted((slots[pair["binding"]], slots[pair["sampler"]]) for pair in pairs) == [("t3", "s0"), ("t3", "s1")]
    assert all(f"layout(binding = {pair['unit']}) uniform sampler2D {pair['name']};" in text for pair in pairs)
    assert (reflection.requires.version, reflection.requires.extensions) == ("4.4", [])


def test_the_callers_bindings_are_units_and_further_pairs_follow_them():
    _, reflection = glsl(assemble(TWO_SAMPLERS), bindings={"t3": [0, 5], "s0": [1, 0], "s1": [1, 1]})
    assert [pair["unit"] for pair in reflection.backend["opengl"]["textures"]] == [5, 6]


@pytest.mark.parametrize("name", [b"a;}\n#x", b"gl___x", b"\xff\xfe\xfd\xfc\xfb\xfa", b"*/////"])
def test_a_name_inside_the_shader_stays_a_name(name):
    code = (CASES / "dxbc/skinning/vs.dxbc").read_bytes()
    plain, _ = glsl(code)
    renamed, _ = glsl(code.replace(b"Camera\0", name + b"\0").replace(b"Skeleton\0", name + b"\0\0\0"))
    assert renamed != plain and "__" not in renamed
    assert re.sub(r"vs_\w+", "name", renamed) == re.sub(r"vs_\w+", "name", plain)


def test_debug_info_ties_each_statement_to_an_instruction():
    code = (CASES / "dxbc/skinning/vs.dxbc").read_bytes()
    body = glsl(code, debug_info=True)[0].partition("void main() {\n")[2]
    offsets = {offset for offset, _ in shaderlift.frontends.listing(code, Job())}
    tied = [int(offset, 16) for offset in re.findall(r";  // (0x\w+)$", body, re.MULTILINE)]
    assert len(tied) >= body.count(";") - 1 > 10 and set(tied) <= offsets


def test_what_opengl_lacks_is_refused_by_name():
    many = "cs_5_1; dcl_uav_raw U0[0:999], space=0; dcl_thread_group 1, 1, 1; store_raw U0[5].x, l(0), l(1); ret"
    with pytest.raises(TranslationError, match="more than 80 storage buffers"):
        glsl(assemble(many))
    with pytest.raises(TranslationError, match="OpenGL lacks 64-bit atomics"):
        glsl((CASES / "ampere/k_global_atomic_wide/cs.bin").read_bytes(), isa="ampere", stage="cs", abi="cuda")


def test_every_guests_output_passes_the_reference_compiler(tmp_path, monkeypatch):
    """For the default host, which has the subgroup operations that llvmpipe lacks."""
    written, refusals = [], set()
    for case in sorted(CASES.glob("*/*/case.json"))[::3]:
        monkeypatch.chdir(case.parent)
        for fields in json.loads(case.read_text("utf-8"))["jobs"]:
            try:
                result = shaderlift.translate(
                    Path(fields["code"]).read_bytes(), Job.from_dict(fields | {"target": "glsl"})
                )
            except TranslationError as refusal:
                refusals.add(refusal.cause)
                continue
            written.append(tmp_path / f"{case.parent.name}_{len(written)}.{STAGES[result.reflection.host_stage]}")
            written[-1].write_bytes(result.output)
    done = subprocess.run(["glslangValidator", *written], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert len(written) > 60 and [cause for cause in refusals if not cause.startswith("OpenGL lacks")] == []


def tessellation_stage(stage, clip_distance):
    shader = Shader(stage)
    shader.max_vertices, shader.tess_domain = 3, "triangles"
    b, is_hull = Builder(shader), stage == "hs"
    for builtin in (ports.POSITION, ports.CLIP_DISTANCE) if clip_distance else (ports.POSITION,):
        port = shader.builtin(builtin, output=is_hull)
        port.vertices = 3
        if is_hull:
            b.store_output(port, 1, b.const(0), b.builtin(ports.INVOCATION_ID))
        else:
            b.store_output(shader.builtin(builtin, output=True), 0, b.load_input(port, 1, b.const(2)))
    shader.main = b.finish()
    job = Job(target="glsl")
    return Module(stage, pipeline.write(pipeline.lower(shader, job), job, "none")[0])


def test_a_hull_shaders_clip_distances_link_with_a_domain_shader_that_ignores_them():
    device("opengl").context.make_current()
    vertex = Module("vs", b"#version 440\nvoid main() {}")
    with closing(Objects()) as objects:
        assert link(objects, [vertex, tessellation_stage("hs", True), tessellation_stage("ds", False)])


@pytest.mark.parametrize("other", [1, 0xFFFFFFFF, 0x3F800000])
def test_a_choice_of_zero_by_a_comparison_sees_nan(other):
    kernel = Kernel((2, 1, 1))
    b = kernel.b
    kernel.store(0, b.select(b.emit(ops.FLT, ops.BOOL, kernel.load(0), kernel.load(1)), ops.ZERO, b.const(other)))
    assert kernel.finish().run([[0x7FC00000, 0], [0x3F800000] * 2], "opengl", denormals=[16, 32, 64]) == [[other, 0]]


def test_a_constant_index_of_2_to_the_31_or_more_compiles_and_is_outside_the_buffer():
    kernel = Kernel((1, 1, 1))
    kernel.store(0, kernel.load(0))
    kernel.b.store(kernel.target, kernel.b.const(0xC0000000), ops.ZERO)
    assert kernel.finish().run([[7]], "opengl") == [[7]]


@pytest.mark.parametrize("test", ["ult r1.y, l(2), r1.x; breakc_nz r1.y", "uge r1.y, l(2), r1.x; breakc_z r1.y"])
def test_a_counter_that_starts_at_minus_one_makes_every_trip(test):
    code = f"iadd r1.x, r1.x, l(-1); loop; iadd r1.x, r1.x, l(1); imad r0.x, r0.x, l(10), l(1); {test}; endloop"
    assert evaluate(code, [0], on="opengl")[0] == 1111
