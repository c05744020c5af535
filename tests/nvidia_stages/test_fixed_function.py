"""Pipeline state that the job folds into a shader."""

from pathlib import Path

import numpy as np
import pytest

from nvidia_stages.shaders import (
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
    support,
    translate,
    triangle,
    vertex,
    words,
)
from shaderlift import TranslationError
from shaderlift.runner.loading import load_case
from shaderlift.runner.running import execute, prepare
from support.devices import device

V = (Y + 0.5) / 4
COLOUR = load(0, 1.0, 2.0, 3.0, 4.0)


@pytest.mark.parametrize(
    ("compare", "kept"),
    [
        ("never", [0, 0, 0, 0]),
        ("less", [1, 0, 0, 0]),
        ("equal", [0, 1, 0, 0]),
        ("lequal", [1, 1, 0, 0]),
        ("greater", [0, 0, 1, 0]),
        ("notequal", [1, 0, 1, 1]),
        ("gequal", [0, 1, 1, 0]),
        ("always", [1, 1, 1, 1]),
    ],
)
@pytest.mark.parametrize("on", ["vulkan", "opengl"])
def test_the_alpha_test_on_0_1_2_and_nan(compare, kept, on):
    source = load(0, 1.0) + "I2F.F32.S32 R3, R18; ISETP.EQ.AND P0, PT, R18, 0x3, PT; @P0 MOV32I R3, 0x7fc00000"
    same(paint(source, fields={"alpha_test": {"compare": compare, "ref": 1}}, on=on)[..., 0] == 1, kept)


def test_bgra_swaps_only_the_targets_named_and_after_the_alpha_test():
    shader = fragment(
        COLOUR + load(4, 5.0, 6.0, 7.0, 8.0), {"colours": 0xFF}, bgra=[0], alpha_test={"compare": "equal", "ref": 4}
    )
    found = render(shader, targets=[{"name": name, "format": RGBA} for name in "ab"])
    same(found["a"], [3, 2, 1, 4])
    same(found["b"], [5, 6, 7, 8])


@pytest.mark.parametrize(("origin", "y", "direction"), [("upper_left", Y + 0.5, 1), ("lower_left", 3.5 - Y, -1)])
def test_the_origin_turns_the_position_and_the_y_direction(origin, y, direction):
    source = "IPA.PASS R0, a[0x70], RZ; IPA.PASS R1, a[0x74], RZ; S2R R2, SR_Y_DIRECTION"
    same(paint(source, fields={"origin": origin})[..., :3], channels(X + 0.5, y, direction))
    doubled = support(2)
    doubled[10, :2] = 2
    same(paint(source, {"support": doubled}, fields={"origin": origin})[..., 1], y / 2)


def test_flip_y_turns_the_picture_and_not_what_the_shader_reads_back():
    shader = vertex("ALD.O R8, a[0x74]; AST a[0x80], R8", flip_y=True)
    close(render([shader, fragment("MOV R0, R16; MOV R1, R17")])["colour"][..., :2], channels(1 - 2 * V, 1 - V))


@pytest.mark.parametrize("again", ["", "AST a[0x7c], R3", "AST a[0x78], R2"])
def test_a_depth_range_of_minus_1_to_1(again):
    jobs = [vertex(again, depth_range="minus_one_to_one"), fragment("IPA.PASS R0, a[0x78], RZ")]
    close(render(jobs, mesh=triangle(w=(2, 2, 2), z=-0.5))["colour"][..., 0], 0.25)


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
@pytest.mark.parametrize("name", ["dxbc/skinning", "rdna2/g_vs_strip"])
def test_other_guests_take_the_same_state(name, on):
    def picture(**fields):
        case = load_case(Path(__file__).parents[1] / "cases" / name / "case.json", fields)
        colours = execute(case, prepare(case, device(on)), device(on))[case.draw.targets[0].image.name]
        return np.frombuffer(colours, np.float32).reshape(*case.draw.size[::-1], 4)

    plain, empty = picture(), picture(alpha_test={"compare": "never", "ref": 0})
    drawn = (plain != empty).any(-1, keepdims=True)
    assert drawn.any()
    same(picture(bgra=[0]), np.where(drawn, plain[..., [2, 1, 0, 3]], empty))
    close(picture(flip_y=True), plain[::-1], 1e-3)
    highest = float(plain[drawn[..., 0], 3].max())
    kept = picture(alpha_test={"compare": "equal", "ref": highest})
    assert set(kept[(kept != empty).any(-1), 3]) == {highest}


def capture(jobs, *sizes):
    buffers = [{"name": f"x{index}", "file": np.full(size, -1, np.float32)} for index, size in enumerate(sizes)]
    found = render([*jobs, fragment("")], buffers, feedback=[buffer["name"] for buffer in buffers])
    return [found[buffer["name"]].reshape(3, -1) for buffer in buffers]


def test_transform_feedback_captures_parts_and_the_position_as_the_guest_wrote_it():
    xfb = [
        {"location": 0, "buffer": 0, "offset": 0, "stride": 16},
        {"semantic": "position", "component": 1, "count": 2, "buffer": 1, "offset": 4, "stride": 24},
        {"location": 0, "component": 1, "count": 1, "buffer": 1, "offset": 12, "stride": 24},
        {"location": 6, "component": 2, "buffer": 1, "offset": 16, "stride": 24},
    ]
    whole, parts = capture([vertex(xfb=xfb, flip_y=True)], 12, 18)
    mesh = triangle()
    same(whole, mesh[:, 4:])
    same(parts[:, 1:4], mesh[:, [1, 2, 5]])
    same(parts[:, [0, 4, 5]], [-1, 0, 1])


def test_transform_feedback_from_a_geometry_shader():
    both = words(0x70, 0x80)
    xfb = [{"location": 0, "count": 2, "stride": 8}]
    shader = job("gs", "", {"inputs": both, "outputs": both, "fields": {24: 1}}, topology="triangles", xfb=xfb)
    same(capture([vertex(), shader], 6)[0], triangle()[:, 4:6])


def test_a_semantic_that_the_guest_lacks_is_named():
    with pytest.raises(TranslationError, match="TEXCOORD"):
        translate(vertex(xfb=[{"semantic": "texcoord", "stride": 16}]))
