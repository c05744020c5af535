"""The image instructions and operands that the cases leave out."""

import numpy as np
import pytest

from rdna2.programs import translate
from rdna2.state import bits, compute, image, pixel, sampler, shade, texture

LEVELS = [np.arange(size * size, dtype=np.float32).reshape(size, size) + 100 * n for n, size in enumerate((8, 4, 2))]
PYRAMID = texture(0, np.concatenate([level.ravel() for level in LEVELS]), size=(8, 8, 1), levels=3)
FACES = texture(1, np.arange(48, dtype=np.float32).reshape(12, 2, 2), type="cubearray")
HOSTS = pytest.mark.parametrize("host", [{"robust_images": False}, {"robust_images": True}], ids=["checked", "robust"])


def run(instruction, address, entry=PYRAMID, results=1, descriptor=None, state=None, data=(), **options):
    """`instruction` has its address from v10 on and its data from v2 on; T# stands for the two descriptors.

    Operands are read from user data, so that they are not constants.
    """
    operands = [bits(word)[0] if isinstance(word, float) else word & 0xFFFFFFFF for word in (*address, *data)]
    registers = [*range(10, 10 + len(address)), *range(2, 2 + len(data))]
    moves = "".join(f"v_mov_b32 v{register}, s{16 + n};" for n, register in enumerate(registers))
    name, _, modifiers = instruction.partition(" ")
    used = "s[4:11], s[12:15]" if "sample" in name or "gather" in name else "s[4:11]"
    vectors = [f"v[{first}:{first + count - 1}]" for first, count in ((2, len(data) or results), (10, len(address)))]
    body = f"{moves} {name} {vectors[0]}, {vectors[1]}, {used} {modifiers.replace('dim:', 'dim:SQ_RSRC_IMG_')};"
    body += ";".join(f"OUT {n}, v{2 + n}" for n in range(results))
    user = [*(descriptor or image(entry)), *(state or sampler()), *operands]
    found, memory = compute(body, user, textures=[entry], threads=1, results=results, **options)
    return found[0].view(np.float32).tolist(), found[0].tolist(), memory[entry["name"]]


def centre(x, y, size=8):
    return [(x + 0.5) / size, (y + 0.5) / size]


def offsets(x, y):
    return x & 63 | (y & 63) << 8


def halves(low, high):
    return int(np.float16([low, high]).view(np.uint32)[0])


def test_offsets_from_a_register_count_texels_of_the_sampled_level():
    assert run("image_sample_lz_o dmask:1 dim:2D", [offsets(-2, 3), *centre(4, 1)])[0] == [LEVELS[0][4, 2]]
    assert run("image_sample_l_o dmask:1 dim:2D", [offsets(2, -1), *centre(1, 3, 4), 1.0])[0] == [LEVELS[1][2, 3]]
    gradients = [0.25, 0.0, 0.0, 0.25]
    assert run("image_sample_d_o dmask:1 dim:2D", [offsets(1, 0), *gradients, *centre(0, 0, 4)])[0] == [101]


def test_a_constant_offset_past_every_hosts_range():
    body = f"""v_mov_b32 v10, {offsets(-29, 0)}; v_mov_b32 v11, 0.0625; v_mov_b32 v12, 0.0625
        image_sample_lz_o v2, v[10:12], s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_2D; OUT 0, v2"""
    found, _ = compute(body, [*image(PYRAMID), *sampler(0)], textures=[PYRAMID], threads=1)
    assert found.view(np.float32).tolist() == [[3]]


def footprint(level, x, y):
    return [level[y + 1, x], level[y + 1, x + 1], level[y, x + 1], level[y, x]]


def test_gathers_with_offsets_from_a_register_and_from_other_levels():
    assert run("image_gather4_lz_o dmask:1 dim:2D", [offsets(2, -1), 0.375, 0.5], results=4)[0] == footprint(
        LEVELS[0], 4, 2
    )
    assert run("image_gather4_l dmask:1 dim:2D", [0.5, 0.25, 1.0], results=4)[0] == footprint(LEVELS[1], 1, 0)
    assert run("image_gather4_l_o dmask:1 dim:2D", [offsets(1, 2), 0.5, 0.25, 1.0], results=4)[0] == footprint(
        LEVELS[1], 2, 2
    )


def test_a_horizontal_gather():
    assert run("image_gather4h dmask:1 dim:2D", [0.375, 0.5], results=4)[0] == LEVELS[0][3, 1:5].tolist()


def test_the_consoles_adjusting_sample_binds_its_sampler_without_the_lane_mask():
    body = """s_quadmask_b32 s20, exec_lo; s_lshl_b32 s20, s20, 12; s_or_b32 s11, s11, s20
        v_mul_f32 v10, 0.25, v0; v_mul_f32 v11, 0.25, v1
        image_sample v4, v[10:11], s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D; exp mrt0 v4, v4, v4, v4 done vm"""
    job = pixel(body, (), 0x300, user=[*image(PYRAMID), *sampler()])
    code = bytearray(job["code"])
    code[-20] |= 1  # The opcode's high bit, which no assembler knows here.
    job["code"] = bytes(code)
    assert not any("pool" in each.origin for each in translate(job).reflection.resources)
    assert shade(job, textures=[PYRAMID])["colour"][..., 0].tolist() == LEVELS[1].tolist()


def test_half_gradients_and_a_clamp():
    gradients = [halves(0.25, 0), halves(0, 0.25)]
    assert run("image_sample_d_g16 dmask:1 dim:2D", [*gradients, *centre(1, 2, 4)])[0] == [LEVELS[1][2, 1]]
    assert run("image_sample_d_cl_g16 dmask:1 dim:2D", [*gradients, *centre(1, 0, 2), 2.0])[0] == [LEVELS[2][0, 1]]


def test_unnormalized_coordinates_by_instruction_or_by_sampler():
    assert run("image_sample_lz dmask:1 dim:2D unorm", [5.5, 2.5])[0] == [21]
    assert run("image_sample_lz dmask:1 dim:2D", [5.5, 2.5], state=sampler(unnormalized=True))[0] == [21]


def test_a_compute_shader_takes_its_level_from_the_quad():
    body = """v_and_b32 v10, 1, v0; v_bfe_u32 v11, v0, 1, 1; v_cvt_f32_u32 v10, v10; v_cvt_f32_u32 v11, v11
        v_fma_f32 v10, v10, 0.5, 0.25; v_fma_f32 v11, v11, 0.5, 0.25
        image_sample v2, v[10:11], s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_2D; OUT 0, v2"""
    found, _ = compute(body, [*image(PYRAMID), *sampler()], textures=[PYRAMID], threads=4)
    assert found.view(np.float32).ravel().tolist() == [200, 201, 202, 203]


@pytest.mark.parametrize(("s", "t"), [(1.0, 1.0), (2.0, 1.25), (1.25, 2.0), (1.75, 1.75)])
def test_cube_coordinates_that_no_cube_instruction_made(s, t):
    body = f"""v_mul_hi_u32 v1, v0, 0x2aaaaaab; v_lshl_add_u32 v12, v1, 1, v0; v_cvt_f32_u32 v12, v12
        v_mov_b32 v10, {s}; v_mov_b32 v11, {t}
        image_sample_lz v2, v[10:12], s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_CUBE; OUT 0, v2"""
    found, _ = compute(body, [*image(FACES), *sampler()], textures=[FACES], threads=12)
    assert found.view(np.float32).ravel().tolist() == FACES["file"][:, int(t > 1.5), int(s > 1.5)].tolist()


def test_the_instruction_says_whether_there_is_a_layer():
    layers = texture(2, np.float32([[[1]], [[2]], [[3]]]), type="2darray")
    body = """v_mov_b32 v10, 0; v_mov_b32 v11, 0; v_mov_b32 v12, 2.0; v_mov_b32 v13, 2
        image_sample_lz v2, v[10:11], s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_2D
        image_sample_lz v3, v[10:12], s[4:11], s[12:15] dmask:1 dim:SQ_RSRC_IMG_2D_ARRAY
        image_load v4, [v10, v11, v13], s[4:11] dmask:1 dim:SQ_RSRC_IMG_3D; OUT 0, v2; OUT 1, v3; OUT 2, v4"""
    found, _ = compute(body, [*image(layers), *sampler()], textures=[layers], threads=1, results=3)
    assert found.view(np.float32).tolist() == [[1, 3, 3]]


@HOSTS
@pytest.mark.parametrize("address", [[4, 0, 1], [0, -1, 0], [0, 0, 3]])
def test_a_load_outside_the_image_gives_zeros_and_selected_ones(host, address):
    found = run("image_load_mip dmask:9 dim:2D", address, results=2, descriptor=image(PYRAMID, "x001"), host=host)
    assert found[0] == [0, 1]


def test_a_short_descriptor_half_addresses_and_the_residency_word():
    assert run("image_load dmask:1 dim:2D r128 a16 tfe", [3 | 2 << 16], results=2)[0] == [19, 0]


def test_an_image_that_is_only_read_may_be_compressed():
    block = texture(3, np.uint16([0xF800, 0x001F, 0x5555, 0]), "BC1_RGBA_UNORM_BLOCK", size=(4, 4, 1))
    assert run("image_load dmask:5 dim:2D", [1, 1], block, 2)[0] == [0, 1]


def test_a_store_to_a_level_from_a_register():
    after = run("image_store_mip dmask:1 dim:2D", [1, 2, 1], data=[-5.0])[2]
    assert np.flatnonzero(after != PYRAMID["file"]).tolist() == [64 + 9] and after[64 + 9] == -5


def test_stores_undo_dst_sel_and_packed_forms_move_raw_bits():
    colour = texture(4, np.uint8([1, 2, 3, 0x84]), "R8G8B8A8_UNORM", size=(1, 1, 1))
    swapped = image(colour, "zyxw")
    stored = run("image_store dmask:15 dim:2D", [0, 0], colour, descriptor=swapped, data=[1.0, 0.2, 0.0, 0.4])
    assert stored[2].ravel().tolist() == [0, 51, 255, 102]
    stored = run("image_store dmask:15 dim:2D d16", [0, 0], colour, data=[halves(1, 0.2), halves(0, 0.4)])
    assert stored[2].ravel().tolist() == [255, 51, 0, 102]
    assert run("image_load_pck dmask:1 dim:2D", [0, 0], colour, descriptor=swapped)[1] == [0x84030201]
    assert run("image_store_pck dmask:1 dim:2D", [0, 0], colour, data=[0x09080706])[2].ravel().tolist() == [6, 7, 8, 9]
    narrow = texture(5, np.uint8([[0x80]]), "R8_UNORM")
    assert run("image_load_pck_sgn dmask:1 dim:2D", [0, 0], narrow)[1] == [0xFFFFFF80]


@HOSTS
@pytest.mark.parametrize(
    ("instruction", "data", "new"),
    [
        ("sub dmask:1", [1], np.nextafter(np.float32(2), 0)),
        ("fmax dmask:1", [3.0], 3),
        ("fcmpswap dmask:3", [7.0, 2.0], 7),
    ],
)
def test_image_atomics(host, instruction, data, new):
    cell = texture(6, np.float32([[2]]))
    old, _, after = run(f"image_atomic_{instruction} dim:2D glc", [0, 0], cell, data=data, host=host)
    assert (old, after.item()) == ([2], new)
    old, _, after = run(f"image_atomic_{instruction} dim:2D glc", [1, 0], cell, data=data, host=host)
    assert (old, after.item()) == ([0], 2)


def test_an_image_is_read_back_after_its_own_store():
    body = """v_mov_b32 v10, 0; v_mov_b32 v11, 0; v_mov_b32 v2, 4.0
        image_store v2, v[10:11], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D
        image_load v3, v[10:11], s[4:11] dmask:1 dim:SQ_RSRC_IMG_2D; OUT 0, v3"""
    found, _ = compute(body, image(PYRAMID), textures=[PYRAMID], threads=1)
    assert found.view(np.float32).tolist() == [[4]]


def test_fmask_says_that_each_sample_is_its_own_fragment():
    assert run("image_load dmask:1 dim:2D", [0, 0], descriptor=image(PYRAMID, format=160))[1] == [0x76543210]


def test_sizes_come_from_the_descriptor():
    assert run("image_get_resinfo dmask:15 dim:2D", [1], results=4)[1] == [4, 4, 1, 3]
    assert run("image_get_resinfo dmask:15 dim:CUBE", [0], FACES, 4)[1] == [2, 2, 12, 1]
    assert run("image_get_resinfo dmask:15 dim:2D", [0], results=4, descriptor=[0] * 8)[1] == [0, 0, 0, 0]


@pytest.mark.parametrize(
    ("instruction", "wanted"),
    [
        ("image_sample v4, v[10:11]", lambda x, y: LEVELS[1][y, x]),
        ("image_sample_cl v4, v[10:12]", lambda x, y: LEVELS[2][y // 2, x // 2]),
        ("image_gather4 v[4:7], v[10:11]", lambda x, y: LEVELS[1][min(y + 1, 3), x]),
    ],
)
def test_an_implicit_level_under_a_checkerboard_mask(instruction, wanted):
    body = f"""s_mov_b32 s20, exec_lo; s_wqm_b32 exec_lo, exec_lo; v_mov_b32 v4, -1.0; v_mov_b32 v12, 2.0
        v_mul_f32 v10, 0.25, v0; v_add_f32 v10, 0.0625, v10; v_mul_f32 v11, 0.25, v1; v_add_f32 v11, 0.0625, v11
        v_add_f32 v2, v0, v1; v_cvt_u32_f32 v2, v2; v_and_b32 v2, 1, v2; v_cmpx_eq_u32 1, v2; s_cbranch_execz skip
        {instruction}, s[0:7], s[8:11] dmask:1 dim:SQ_RSRC_IMG_2D
        skip: s_mov_b32 exec_lo, s20; exp mrt0 v4, v4, v4, v4 done vm"""
    job = pixel(body, (), 0x300, user=[*image(PYRAMID), *sampler()])
    colour = shade(job, textures=[PYRAMID])["colour"][..., 0]
    assert colour.tolist() == [[-1 if (x + y) % 2 else wanted(x, y) for x in range(4)] for y in range(4)]
