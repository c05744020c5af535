"""The vertex stage."""

import numpy as np
import pytest

from rdna2.programs import translate
from rdna2.state import COVERING, DATA, TABLE, bits, buffer, job, listed_vertices, ngg_vertex, show_parameter
from shaderlift import evaluate_plan
from support.running import draw

Y, X = np.mgrid[0.5:4, 0.5:4]
WHITE = np.ones((3, 4), np.float32)


def covered(found):
    return found["colour"][..., 0] != -1


def with_vectors(positions, control, *vectors, **state):
    """Draws white, with each of `vectors` exported as one more position."""
    more = "".join(
        f"exp pos{n + 1} " + ", ".join(f"v{18 + 4 * n + channel}" for channel in range(4)) + ";"
        for n in range(len(vectors))
    )
    regs = {"PA_CL_VS_OUT_CNTL": control, **state.pop("regs", {})}
    data = np.hstack([np.float32(positions), np.ones((len(positions), 4), np.float32), *vectors])
    program = listed_vertices(2 + len(vectors), regs, more)
    return draw([program, show_parameter()], {DATA: data}, vertices=len(positions), **state)


def test_clip_and_cull_distances_follow_the_miscellany():
    nothing, distances = np.zeros((3, 4), np.float32), np.zeros((3, 4), np.float32)
    distances[:, 1], distances[:, 2], distances[:, 3] = COVERING[:, 0], [-1, -1, 1], -1
    assert (covered(with_vectors(COVERING, 0xA00000 | 0x20 | 0x4000, nothing, distances)) == (X > 2)).all()
    assert not covered(with_vectors(COVERING, 0xA00000 | 0x20 | 0x8000, nothing, distances)).any()


def test_point_size_layer_and_viewport():
    miscellany = np.uint32([[bits(2)[0], 0, 1 | 1 << 16, 0]]).view(np.float32)
    viewports = [[0, 0, 4, 4], [2, 0, 2, 2]]
    found = with_vectors([[0, 0, 0.5, 1]], 0x2D0000, miscellany, topology="points", layers=2, viewports=viewports)
    assert not covered(found)[0].any() and (covered(found)[1] == (X > 2) & (Y < 2)).all()


def test_points_take_their_size_from_the_register():
    regs = {"VGT_PRIMITIVE_TYPE": 1, "PA_SU_POINT_SIZE": 0x100010}
    found = with_vectors([[0, 0, 0.5, 1]], 0, topology="points", regs=regs)
    assert (covered(found) == (abs(X - 2) < 1) & (abs(Y - 2) < 1)).all()


@pytest.mark.parametrize(("control", "w"), [(0x300, 1), (0x300, 0.25), (0x700, 4)])
def test_window_coordinates(control, w):
    positions = [[1, 2, 0.25, w], [41, 2, 0.25, w], [1, 42, 0.25, w]]
    depth = {"name": "depth", "clear": 1, "compare": "less"}
    found = with_vectors(positions, 0, regs={"PA_CL_VTE_CNTL": control}, depth=depth)
    np.testing.assert_allclose(found["depth"][..., 0], np.where((X > 1) & (Y > 2), 0.25, 1), rtol=1e-6)


def test_an_all_zero_position_drops_its_primitive():
    line = [[-1, 0.25, 0.5, 1], [0, 0, 0, 0]]
    assert not covered(with_vectors(line, 0, topology="lines")).any()
    assert not covered(with_vectors([*COVERING[:2], [0, 0, 0, 0]], 0)).any()
    outputs = translate(listed_vertices()).reflection.outputs
    assert [each.components for each in outputs if each.builtin == "clip_distance"] == [1]


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
@pytest.mark.parametrize("flat", [False, True])
def test_rectangle_lists(order, flat):
    corners = np.float32([[-0.5, -1], [1, -1], [-0.5, 0.5]])
    data = np.hstack([corners, np.tile(np.float32([0.5, 1]), (3, 1)), 2 * corners + 2, np.ones((3, 2), np.float32)])
    program = listed_vertices(2, {"VGT_PRIMITIVE_TYPE": 7})
    buffers = {DATA: data, TABLE: np.uint16([9, 9, 9, *order])}
    indices = {"buffer": str(TABLE), "format": "R16_UINT"}
    colour = draw([program, show_parameter(flat)], buffers, vertices=6, indices=indices)["colour"]
    wanted = np.broadcast_to(data[order[0], 4:6], (4, 4, 2)) if flat else np.stack([X, Y], -1)
    np.testing.assert_allclose(colour[..., :2], np.where(((X > 1) & (Y < 3))[..., None], wanted, -1), rtol=1e-6)


def test_a_full_screen_rectangle_without_a_buffer():
    body = """v_and_b32 v0, 1, v5; v_lshrrev_b32 v1, 1, v5; v_cvt_f32_u32 v0, v0; v_cvt_f32_u32 v1, v1
        v_fma_f32 v2, v0, 2.0, -1.0; v_fma_f32 v3, v1, 2.0, -1.0; v_mov_b32 v4, 1.0
        exp pos0 v2, v3, v4, v4 done; exp param0 v0, v1, off, off"""
    colour = draw([ngg_vertex(body, regs={"VGT_PRIMITIVE_TYPE": 17}), show_parameter()])["colour"]
    np.testing.assert_allclose(colour[..., :2], np.stack([X, Y], -1) / 4, rtol=1e-6)


def test_plain_fetches_become_vertex_inputs_on_request():
    body = """v_add_nc_u32 v5, s16, v5; buffer_load_dwordx4 v[0:3], v5, s[8:11], 0 idxen
        s_cmp_eq_u32 s17, 1; s_cselect_b64 vcc, -1, 0; v_cndmask_b32 v4, v5, v8, vcc
        buffer_load_format_xyzw v[10:13], v4, s[12:15], s18 idxen offset:2
        v_xor_b32 v6, 1, v8; buffer_load_dword v12, v6, s[8:11], 0 idxen offset:8
        exp pos0 v0, v1, v2, v3 done; exp param0 v10, v11, v12, v13"""
    user = [*buffer(DATA, 4, 16, 1), *buffer(TABLE, 2, 8, 1, 14, "yx01"), 1, 1, 2]
    buffers = {DATA: np.vstack([7 * WHITE[:1], COVERING]), TABLE: np.uint8([0] * 12 + [51, 255, 0, 0])}
    program = ngg_vertex(body, user, vertex_inputs=True)
    reflection = translate(program).reflection
    inputs = [(each["format"], each["per_instance"]) for each in reflection.guest["plan"]["vertex_inputs"]]
    assert inputs == [("R32G32B32A32_UINT", False), ("R8G8_UNORM", True)]
    assert [each.descriptor for each in reflection.resources].count("storage_buffer") == 1
    for request in (True, False):
        colour = draw([program | {"vertex_inputs": request}, show_parameter()], buffers, instances=2)["colour"]
        np.testing.assert_allclose(colour, np.broadcast_to([1, 0.2, 7, 1], (4, 4, 4)), rtol=1e-6)
    later = draw([program | {"vertex_inputs": False}, show_parameter()], buffers, instances=2, first_instance=1)
    assert (later["colour"] == colour).all()
    assert not evaluate_plan(reflection, user, lambda *_: None, draw={"first_instance": 1}).fits


def test_a_legacy_stage_has_its_user_data_from_s0_and_counts_from_the_first_vertex():
    body = """buffer_load_dwordx4 v[4:7], v0, s[0:3], 0 idxen; v_cvt_f32_u32 v3, v3
        exp pos0 v4, v5, v6, v7 done; exp param0 v3, v3, v3, v3"""
    program = job("vs", body, buffer(DATA, 5, 16, 1), regs={"VGT_SHADER_STAGES_EN": 0})
    found = draw(
        [program, show_parameter()],
        {DATA: np.vstack([WHITE[:2], COVERING])},
        first_vertex=2,
        instances=3,
        first_instance=4,
    )
    assert (found["colour"] == 2).all()
