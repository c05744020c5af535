"""Following handles back to the banks, and what the reflection says of them."""

import numpy as np
import pytest

from nvidia_stages.shaders import NEAREST, X, fragment, paint, same, texels, texture, translate
from shaderlift import TranslationError

A, B = texels(4, 4), texels(4, 4, first=100)
SEPARATE = [texture("c2+0x180", A, sampler=None), texture("c2+0x188", B, sampler=None)]
SAMPLERS = [{**NEAREST[0], "name": bind, "bind": bind} for bind in ("c2+0x570", "c2+0x578")]
COMBINED = [texture("c2+0x20", A), texture("c2+0x28", B)]
SAMPLE = "TEX.B R0, R16, R4, 0x0, 2D, 0xf"
TEXTURE, SAMPLER = "MOV R4, c[0x2][0x180]\n", "MOV R5, c[0x2][0x570]\n"
JOIN = "LOP.OR R4, R4, c[0x2][0x570]\n"
ODD = "LOP32I.AND R6, R18, 0x1; ISETP.NE.AND P0, PT, R6, RZ, PT\n"
STRIPES = np.where((X & 1)[..., None], B, A)
PAIR = (196610, 274137184)


def places(source, **fields):
    return [(entry.cbuf_slot, entry.handle) for entry in translate(fragment(source, **fields)).reflection.textures]


def banks(source):
    return [entry.slot for entry in translate(fragment(source)).reflection.cbufs]


def loop(body, trips=2):
    return f"MOV R10, RZ\nagain: {body}\nIADD R10, R10, 0x1; ISETP.LT.AND P6, PT, R10, {trips:#x}, PT; @P6 BRA again\n"


def test_a_bound_texture_has_no_bank():
    assert places("TEX R0, R16, 0x12, 2D, 0xf") == [(-1, 18)]


@pytest.mark.parametrize(
    "join",
    [
        "LOP.OR R4, R4, R5",
        "LOP.OR R4, R5, R4",
        "LOP32I.AND R4, R4, 0xfffff; LOP32I.AND R5, R5, 0xfff00000; LOP.OR R4, R5, R4",
        "MOV32I R6, 0xfffff; LOP3.LUT R4, R4, R6, R5, 0xe2",
        "MOV32I R6, 0xfff00000; LOP3.LUT R4, R5, R6, R4, 0xe2",
        "BFI R4, R4, 0x1400, R5",
        "LOP.OR R4, R4, R5; SHFL.IDX PT, R4, R4, 0x1, 0x1c03",
    ],
)
def test_every_way_to_join_a_texture_and_a_sampler_is_one_pair(join):
    source = f"{TEXTURE}{SAMPLER}{join}\n{SAMPLE}"
    assert places(source) == [PAIR]
    assert banks(source) == []
    same(paint(source, {}, SEPARATE, SAMPLERS), A)


@pytest.mark.parametrize("c1", ["", "ffff0f000000f0ff"])
def test_masks_may_be_in_bank_1_whether_or_not_the_job_has_it(c1):
    masks = "LOP.AND R4, R4, c[0x1][0x0]; LOP.AND R5, R5, c[0x1][0x4]; LOP.OR R4, R4, R5\n"
    reflection = translate(fragment(TEXTURE + SAMPLER + masks + SAMPLE, c1=c1)).reflection
    assert [(entry.cbuf_slot, entry.handle) for entry in reflection.textures] == [PAIR]
    assert bool(reflection.notes) == (not c1)


def test_masks_take_the_texture_of_one_combined_handle_and_the_sampler_of_another():
    samplers = [*NEAREST, {"name": "clamp", "wrap": "clamp"}]
    textures = [texture("c2+0x20", A), texture("c2+0x28", B, sampler="clamp")]
    source = "MOV R4, c[0x2][0x20]; MOV R5, c[0x2][0x28]; BFI R4, R4, 0x1400, R5; FADD R16, R16, 1\n" + SAMPLE
    same(paint(source, {}, textures, samplers), A[:, 3:])


def test_a_sampler_may_be_at_offset_0_or_a_number():
    texture_word = "MOV R4, c[0x5][0x10]\n"
    assert places(texture_word + "LOP.OR R4, R4, c[0x6][0x0]\n" + SAMPLE) == [(5 | 7 << 16, 4 | 1 << 28)]
    shifted = "MOV R5, c[0x6][0x8]; SHL R5, R5, 0x14; LOP.OR R4, R5, R4\n"
    assert places(texture_word + shifted + SAMPLE) == [(5 | 7 << 16, 4 | 2 << 14 | 2 << 28)]
    scaled = "MOV R5, c[0x6][0x8]; ISCADD R4, R5, R4, 0x14\n"
    assert places(texture_word + scaled + SAMPLE) == [(5 | 7 << 16, 4 | 2 << 14 | 2 << 28)]
    assert places(texture_word + "LOP32I.OR R4, R4, 0x700000\n" + SAMPLE) == [(5 | 1 << 16, 4 | 7 << 14 | 3 << 28)]


@pytest.mark.parametrize(
    "choice",
    [
        "MOV R4, c[0x2][0x20]; @P0 MOV R4, c[0x2][0x28]",
        "MOV R4, c[0x2][0x28]; SEL R4, R4, c[0x2][0x20], P0",
        "MOV R4, c[0x2][0x20]; SSY join; @!P0 SYNC; MOV R4, c[0x2][0x28]; FADD R9, R16, R17; SYNC\njoin:",
    ],
)
def test_a_handle_chosen_by_a_predicate_needs_no_bank(choice):
    source = f"{ODD}{choice} {'' if choice.endswith(':') else ';'} {SAMPLE}"
    assert sorted(places(source)) == [(2, 8), (2, 10)]
    assert banks(source) == []
    same(paint(source, {}, COMBINED, NEAREST), STRIPES)


def test_a_chosen_texture_joins_a_fixed_sampler():
    source = f"{ODD}{TEXTURE}@P0 MOV R4, c[0x2][0x188]; LOP.OR R4, R4, c[0x2][0x570]; {SAMPLE}"
    same(paint(source, {}, SEPARATE, SAMPLERS), STRIPES)


@pytest.mark.parametrize("use", [f"@P0 {SAMPLE}", f"SSY end; @!P0 SYNC; {SAMPLE}; SYNC\nend: NOP"])
def test_what_a_register_held_where_the_predicate_is_false_does_not_count(use):
    source = f"{ODD}MOV R4, R16; @P0 {TEXTURE}@P0 LOP.OR R4, R4, c[0x2][0x570]; FADD R9, R16, R17\n{use}"
    assert places(source) == [PAIR]


def test_a_handle_made_before_a_loop_is_traced_inside_it():
    source = f"{TEXTURE}LOP.OR R4, R4, c[0x2][0x570]\n" + loop(SAMPLE)
    assert places(source) == [PAIR]
    assert banks(source) == []


@pytest.mark.parametrize(("trips", "want"), [(1, A), (2, B), (3, A)])
def test_a_handle_that_a_loop_changes_is_not_taken_for_its_first_value(trips, want):
    source = "MOV R4, c[0x2][0x20]; MOV R5, c[0x2][0x28]\n" + loop(
        f"{SAMPLE}; MOV R6, R4; MOV R4, R5; MOV R5, R6", trips
    )
    bank = np.zeros(16, np.uint32)
    bank[[8, 10]] = 1 | 1 << 20, 2 | 1 << 20
    assert sorted(places(source)) == [(2, 8), (2, 10)]
    same(paint(source, {"c2": bank}, COMBINED, NEAREST), want)


def test_a_handle_that_a_loop_computes_goes_to_the_pools():
    source = "MOV R4, c[0x2][0x20]\n" + loop(f"{SAMPLE}; IADD R4, R4, 0x1")
    bank = np.zeros(16, np.uint32)
    bank[8] = 1 | 1 << 20
    same(paint(source, {"c2": bank}, COMBINED, NEAREST), B)


@pytest.mark.parametrize("index", [0, 1])
def test_a_handle_at_a_computed_offset_is_an_array(index):
    source = f"MOV R6, c[0x3][0x0]; SHL R6, R6, 0x3; LDC R4, c[0x2][R6+0x180]; LOP.OR R4, R4, c[0x2][0x570]; {SAMPLE}"
    reflection = translate(fragment(source, array_length=32)).reflection
    (entry,) = reflection.textures
    assert (entry.cbuf_slot, entry.handle, entry.array, entry.separate) == (PAIR[0], PAIR[1] - 6, 32, False)
    assert [bank.slot for bank in reflection.cbufs] == [3]
    assert not any("NonUniform" in feature for feature in reflection.requires.features)
    same(paint(source, {"c3": np.array([index], np.uint32)}, SEPARATE, SAMPLERS), [A, B][index])


@pytest.mark.parametrize(
    "source",
    [
        f"MOV R6, c[0x3][0x0]; SHL R6, R6, 0x3; IADD R6, -R6, RZ; LDC R4, c[0x2][R6+0x188]; {JOIN}{SAMPLE}",
        "MOV32I R6, 0x188\n" + loop(f"LDC R4, c[0x2][R6]; {JOIN}{SAMPLE}; IADD R6, R6, -0x8"),
        "MOV32I R6, 0x178\n" + loop(f"LDC R4, c[0x2][R6]; {JOIN}{SAMPLE}; IADD R6, R6, 0x8"),
    ],
)
def test_an_array_may_be_indexed_downward_or_by_a_running_offset(source):
    same(paint(source, {"c3": np.array([1], np.uint32)}, SEPARATE, SAMPLERS), A)


def indexed(place):
    return f"MOV R6, c[0x3][0x0]; SHL R6, R6, 0x3; LDC R4, {place}\n"


@pytest.mark.parametrize(
    ("on", "slot", "fields"),
    [
        ("vulkan", 3, {"array_length": None}),
        ("vulkan", 3, {"array_length": 32, "tex": {3: "2d", 100: "2d"}}),
        ("opengl", 98, {"tex": {98: "2d", 100: "2d"}}),
    ],
)
def test_an_index_reaches_any_separate_texture(on, slot, fields):
    source = indexed(f"c[0x2][R6+{0x168 + 8 * slot:#x}]") + JOIN + SAMPLE
    far, index = texture("c2+0x488", B, sampler=None), np.array([100 - slot], np.uint32)
    same(paint(source, {"c3": index}, [*SEPARATE, far], SAMPLERS, on=on, overrides=fields), B)


def test_on_opengl_an_array_has_only_the_slots_of_its_type():
    tex = {1: "3d", 20: "2d", 22: "2d_depth", 23: "cube"}
    reflection = translate(fragment(indexed("c[0x2][R6+0xc8]") + SAMPLE, target="glsl", tex=tex)).reflection
    assert [(entry.handle, entry.array) for entry in reflection.textures] == [(0xC0 // 4, 3)]
    assert reflection.tex_queried == list(range(32))


def test_a_short_array_still_has_room_after_its_first_handle():
    source, textures = indexed("c[0x2][R6+0xc0]") + SAMPLE, [texture("c2+0xc0", A), texture("c2+0xd8", B)]
    same(paint(source, {"c3": np.array([3], np.uint32)}, textures, NEAREST, overrides={"array_length": 16}), B)


def test_handles_in_a_uniform_buffer_index_pools_of_any_size():
    source = indexed("c[0x4][R6]") + SAMPLE
    assert [(entry.handle, entry.array) for entry in translate(fragment(source)).reflection.textures] == [
        (4 << 28, 0)
    ] * 2
    textures = [texture(f"c9+{4 * index:#x}", A if index < 39 else B) for index in range(40)]
    banks = {"c3": np.array([50], np.uint32), "c4": np.full(128, 40 | 1 << 20, np.uint32)}
    same(paint(source, banks, textures, NEAREST, overrides={"array_length": None}), B)


def test_each_pixel_may_index_its_own_element():
    source = f"LOP32I.AND R6, R18, 0x1; SHL R6, R6, 0x3; LDC R4, c[0x2][R6+0x20]; {SAMPLE.replace('.B', '.B.LZ')}"
    same(paint(source, {}, COMBINED, NEAREST), STRIPES)


def test_a_handle_from_anywhere_else_indexes_the_pools():
    source = f"LOP32I.AND R4, R18, 0x1; IADD32I R4, R4, 0x100001; {SAMPLE.replace('.B', '.B.LZ')}"
    textures, samplers = translate(fragment(source, array_length=40)).reflection.textures
    assert textures[1:7] == (3, "Unknown", 0, 0x40000000, 40, True)
    assert samplers[1:7] == (0, "Unknown", 0, 0x40000000, 40, False)
    same(paint(source, {}, COMBINED, NEAREST), STRIPES)


def test_a_fixed_handle_past_a_short_pool_is_refused():
    with pytest.raises(TranslationError, match="number 40 of textures:2d, past the job's `array_length`"):
        translate(fragment(f"MOV32I R4, 0x28; {SAMPLE}", array_length=32))


def test_bindings_name_handles_by_their_words():
    bindings = {"support": [0, 9], "c2+0x180|c2+0x570": [1, 4], "c2+0x20": [1, 5]}
    source = f"{TEXTURE}LOP.OR R4, R4, c[0x2][0x570]; {SAMPLE}; TEX R0, R0, 0x8, 2D, 0x3"
    resources = translate(fragment(source, bindings=bindings)).reflection.resources
    assert {each.slot: [each.set, each.binding] for each in resources} == bindings
