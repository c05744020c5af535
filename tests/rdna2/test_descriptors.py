"""Descriptors are found however the code comes by them, and the plan serves other draws than the first."""

import json
from dataclasses import replace

import numpy as np
import pytest

import shaderlift
from rdna2.state import (
    DATA,
    OUTPUT,
    TABLE,
    bits,
    buffer,
    compute,
    compute_job,
    image,
    pixel,
    pointer,
    sampler,
    shade,
    texture,
    words,
)
from shaderlift.runner.guests.rdna2 import bind
from shaderlift.runner.loading import parse_case
from shaderlift.runner.running import execute
from shaderlift.runner.stages import Translator
from support.devices import device

PAGES = [texture(number, np.full((1, 1), 10 + number, np.uint32), "R32_UINT") for number in range(6)]
FETCH = "v_mov_b32 v8, 0; v_mov_b32 v9, 0; image_load v2, v[8:9], s[16:23] dmask:1 dim:SQ_RSRC_IMG_2D unorm;"
PAGE_TABLE = words(*map(image, PAGES))


def loaded(job, buffers, textures=()):
    entries = [{"name": hex(at), "address": at, "file": data.tobytes()} for at, data in buffers.items()]
    textures = [entry | {"file": entry["file"].tobytes()} for entry in textures]
    case = {
        "jobs": [job],
        "buffers": entries,
        "textures": textures,
        "dispatch": [1, 1, 1],
        "read": [entries[0]["name"]],
    }
    return parse_case(case)


def translated(job):
    case_job = loaded(job, {OUTPUT: words([0])}).jobs[0]
    return shaderlift.translate(case_job.code, shaderlift.Job.from_dict(case_job.fields))


def reader(regions):
    return shaderlift.Job(memory=[{"address": at, "data": data.tobytes()} for at, data in regions.items()]).memory.read


def test_one_translation_runs_with_other_addresses_strides_sizes_and_constants():
    body = f"""s_load_dwordx2 s[8:9], s[4:5], 8; s_load_dwordx4 s[12:15], s[8:9], 0; s_load_dwordx8 s[16:23], s[8:9], 16
        s_load_dword s7, s[4:5], 0; buffer_load_dword v1, v0, s[12:15], 0 idxen; {FETCH}
        again: v_add_nc_u32 v1, v1, v2; s_sub_u32 s6, s6, 1; s_cmp_lg_u32 s6, 0; s_cbranch_scc1 again
        v_add_nc_u32 v1, s7, v1; OUT 0, v1"""
    stage = None
    for table, data, stride, records, page, trips, addend in [
        (TABLE, DATA, 4, 8, 0, 2, 1000),
        (TABLE + 0x7_0000_0040, DATA + 0x1_0000_0014, 12, 5, 3, 7, 2000),
    ]:
        tables = {table: words([addend, 0], pointer(table + 16), buffer(data, records, stride, 1), image(PAGES[page]))}
        job = compute_job(body, [*pointer(table), trips], tables)
        case = loaded(job, {OUTPUT: np.zeros(8, np.uint32), **tables, data: np.arange(24, dtype=np.uint32)}, PAGES)
        translator = Translator(case, device())
        stage = stage or translator.stage(case.jobs[0])
        present = replace(stage, job=stage.job.replace(user_data=job["user_data"], memory=[]))
        (found,) = execute(case, bind(translator, [present]), device()).values()
        wanted = [(lane * stride // 4 if lane < records else 0) + trips * (10 + page) + addend for lane in range(8)]
        assert np.frombuffer(found, np.uint32).tolist() == wanted


@pytest.mark.parametrize(
    ("change", "fits"),
    [
        ({"vertices": buffer(DATA + 64, 99, 20, 1, 77)}, True),
        ({"vertices": buffer(DATA, 4, 16, 1, 56)}, False),
        ({"vertices": buffer(DATA, 4, 16, 1, 77, "1yzw")}, False),
        ({"vertices": buffer(DATA, 4, 16, 3, 77)}, False),
        ({"vertices": buffer(DATA + 2, 4, 16, 1, 77)}, False),
        ({"constants": buffer(DATA, 36)}, True),
        ({"constants": buffer(DATA, 32)}, False),
        ({"image": image(PAGES[1], format=60)}, True),
        ({"image": [0] * 8}, True),
        ({"image": image(PAGES[1], format=22)}, False),
        ({"image": image(PAGES[1], type="3d")}, False),
    ],
)
def test_the_plan_says_whether_the_module_still_fits(change, fits):
    body = f"""s_load_dwordx16 s[8:23], s[4:5], 0; buffer_load_format_x v1, v0, s[8:11], 0 idxen
        s_buffer_load_dword s6, s[12:15], 32; {FETCH} v_add3_u32 v1, v1, v2, s6; OUT 0, v1"""
    first = {"vertices": buffer(DATA, 4, 16, 1, 77), "constants": buffer(DATA, 64), "image": image(PAGES[0])}
    job = compute_job(body, [*pointer(TABLE), 5], {TABLE: words(*first.values())})
    plain = json.loads(translated(job).reflection.to_json())
    assert plain["guest"]["plan"]["user_data"] == [0, 1, 2, 3, 4, 5]
    bound = shaderlift.evaluate_plan(plain, job["user_data"], reader({TABLE: words(*(first | change).values())}))
    assert (bound.fits, bool(bound.misfit)) == (fits, not fits)


def test_two_levels_with_a_computed_offset_and_a_missing_range():
    body = f"""s_lshl_b32 s6, s6, 3; s_load_dwordx2 s[4:5], s[4:5], s6; s_mul_i32 s7, s7, 32
        s_add_u32 s4, s4, s7; s_addc_u32 s5, s5, 0; s_load_dwordx8 s[16:23], s[4:5], 0; {FETCH} OUT 0, v2"""
    straddling = 0x21_FFFF_FFC0
    tables = {TABLE: words([0, 0], pointer(straddling)), straddling: PAGE_TABLE}
    user = [*pointer(TABLE), 1, 4]
    assert compute(body, user, tables, textures=PAGES)[0].tolist() == [[14]] * 8
    with pytest.raises(shaderlift.TranslationError, match="guest memory at 0x2200000040"):
        translated(compute_job(body, user, {TABLE: tables[TABLE]}))
    job = compute_job(body, user, tables)
    with pytest.raises(shaderlift.TranslationError, match="guest memory at 0x2200000040"):
        shaderlift.evaluate_plan(translated(job).reflection, job["user_data"], reader({TABLE: tables[TABLE]}))


CHOOSERS = {
    "select": """s_load_dwordx16 s[24:39], s[4:5], 32; s_cmp_eq_u32 s12, 2
        s_cselect_b64 s[16:17], s[32:33], s[24:25]; s_cselect_b64 s[18:19], s[34:35], s[26:27]
        s_cselect_b64 s[20:21], s[36:37], s[28:29]; s_cselect_b64 s[22:23], s[38:39], s[30:31]""",
    "branch": """s_load_dwordx8 s[16:23], s[4:5], 32; s_cmp_eq_u32 s12, 1; s_cbranch_scc1 chosen
        s_load_dwordx8 s[16:23], s[4:5], 64; chosen:""",
    "pointer": """s_load_dwordx4 s[24:27], s[6:7], 0; s_cmp_eq_u32 s12, 1; s_cselect_b64 s[4:5], s[24:25], s[26:27]
        s_load_dwordx8 s[16:23], s[4:5], 0""",
    "index": "s_mul_i32 s12, s12, 32; s_load_dwordx8 s[16:23], s[4:5], s12",
    "index from the end": """s_sub_u32 s12, s12, 5; s_lshl_b32 s12, s12, 5; s_add_u32 s12, s12, 160
        s_load_dwordx8 s[16:23], s[4:5], s12""",
    "walk": f"""walk: s_add_u32 s4, s4, 32; s_addc_u32 s5, s5, 0; s_load_dwordx8 s[16:23], s[4:5], 0
        {FETCH} s_sub_u32 s12, s12, 1; s_cmp_lg_u32 s12, 0; s_cbranch_scc1 walk""",
    "buffer": """s_load_dwordx4 s[24:27], s[6:7], 16; s_lshl_b32 s12, s12, 5
        s_buffer_load_dwordx8 s[16:23], s[24:27], s12""",
    "pointer from a table": """s_lshl_b32 s12, s12, 3; s_load_dwordx2 s[4:5], s[6:7], s12 offset:-8
        s_load_dwordx8 s[16:23], s[4:5], 0""",
}


@pytest.mark.parametrize("page", [1, 2])
@pytest.mark.parametrize("chooser", CHOOSERS)
def test_an_image_chosen_by_what_only_the_gpu_knows(chooser, page):
    body = f"s_buffer_load_dword s12, s[8:11], 0; {CHOOSERS[chooser]}; {'' if chooser == 'walk' else FETCH}"
    others = TABLE + 0x1000
    tables = {TABLE: PAGE_TABLE, others: words(pointer(TABLE + 32), pointer(TABLE + 64), buffer(TABLE, 192))}
    user = [*pointer(TABLE), *pointer(others), *buffer(DATA, 4)]
    assert compute(body + "; OUT 0, v2", user, tables, {DATA: words([page])}, PAGES)[0].tolist() == [[10 + page]] * 8
    resources = translated(compute_job(body + "; OUT 0, v2", user, tables)).reflection.resources
    assert any("pool" in each.origin for each in resources) == (chooser == "pointer from a table")


def test_a_table_of_float_and_integer_images_indexed_by_lane():
    textures = [PAGES[0], texture(9, np.float32([[2.5]])), texture(10, np.int16([[-3]]), "R16_SINT"), PAGES[1]]
    compare = ";".join(f"v_cmp_eq_u32 s13, s{16 + n}, v{16 + n}; s_and_b32 s12, s12, s13" for n in range(8))
    body = f"""v_and_b32 v1, 3, v0; buffer_load_dwordx4 v[16:19], v1, s[4:7], 0 idxen offset:16
        buffer_load_dwordx4 v[20:23], v1, s[4:7], 0 idxen offset:32; s_mov_b32 s14, exec_lo
        next: {";".join(f"v_readfirstlane_b32 s{16 + n}, v{16 + n}" for n in range(8))}
        s_mov_b32 s12, -1; {compare}; s_and_saveexec_b32 s12, s12; {FETCH}
        s_xor_b32 exec_lo, exec_lo, s12; s_cbranch_execnz next; s_mov_b32 exec_lo, s14; OUT 0, v2"""
    table = words(*([0] * 4 + image(entry) for entry in textures))
    found, _ = compute(body, buffer(TABLE, 4, 48, 1), {TABLE: table}, textures=textures)
    assert found[:, 0].tolist() == [10, 0x40200000, 0xFFFFFFFD, 11] * 2


@pytest.mark.parametrize("chosen", [0, 1])
@pytest.mark.parametrize(
    "choice",
    [
        "s_lshl_b32 s12, s12, 4; s_load_dwordx4 s[24:27], s[4:5], s12",
        """s_load_dwordx4 s[24:27], s[4:5], 0; s_cmp_eq_u32 s12, 0; s_cbranch_scc1 on
        s_load_dwordx4 s[24:27], s[4:5], 16; on:""",
        "s_load_dwordx4 s[24:27], s[4:5], 0; s_lshl_b32 s12, s12, 1; s_andn2_b32 s24, s24, 7; s_or_b32 s24, s24, s12",
    ],
    ids=["table", "branch", "built"],
)
def test_a_sampler_chosen_at_run_time(choice, chosen):
    row = texture(0, np.float32([[1, 2]]))
    body = f"""s_buffer_load_dword s12, s[8:11], 0; {choice}; s_load_dwordx8 s[16:23], s[4:5], 32
        v_mov_b32 v8, 1.25; v_mov_b32 v9, 0.5
        image_sample_lz v2, v[8:9], s[16:23], s[24:27] dmask:1 dim:SQ_RSRC_IMG_2D; OUT 0, v2"""
    repeating = sampler(0)
    tables = {TABLE: words(repeating, [2, *repeating[1:]], image(row))}
    found, _ = compute(body, [*pointer(TABLE), 0, 0, *buffer(DATA, 4)], tables, {DATA: words([chosen])}, [row])
    assert found.view(np.float32).tolist() == [[1 + chosen]] * 8


@pytest.mark.parametrize("chosen", [0, 1, 2])
def test_a_buffer_chosen_by_a_branch_keeps_its_own_format(chosen):
    body = """s_buffer_load_dword s12, s[8:11], 0; s_load_dwordx4 s[16:19], s[4:5], 0; s_cmp_eq_u32 s12, 0
        s_cbranch_scc1 on; s_load_dwordx4 s[16:19], s[4:5], 16
        s_cmp_eq_u32 s12, 1; s_cbranch_scc1 on; s_load_dwordx4 s[16:19], s[4:5], 32
        on: buffer_load_format_x v2, off, s[16:19], 0 offset:4; OUT 0, v2"""
    tables = {TABLE: words(buffer(DATA, 8, format=5), buffer(DATA, 8, format=11), buffer(DATA, 8, format=20))}
    found, _ = compute(body, [*pointer(TABLE), 0, 0, *buffer(DATA, 4)], tables, {DATA: words([chosen, 0x12345678])})
    assert found.tolist() == [[[0x78, 0x5678, 0x12345678][chosen]]] * 8


def test_the_same_dwords_may_be_a_buffer_and_a_sampler():
    cell = texture(0, np.float32([[3]]))
    body = """v_mov_b32 v8, 0.5; image_sample_lz v2, [v8, v8], s[4:11], s[0:3] dmask:1 dim:SQ_RSRC_IMG_2D; OUT 0, v2"""
    assert compute(body, image(cell), textures=[cell])[0].view(np.float32).tolist() == [[3]] * 8


def test_a_null_pointer_in_a_branch_that_is_not_taken_is_harmless():
    body = f"""v_mov_b32 v2, 7; s_cmp_eq_u64 s[4:5], 0; s_cbranch_scc1 none
        s_load_dwordx8 s[16:23], s[4:5], 32; {FETCH} none: OUT 0, v2"""
    assert compute(body, [0, 0])[0].tolist() == [[7]] * 8


@pytest.mark.parametrize("rsrc2", [1 << 27, 0], ids=["sixth bit", "left 0"])
def test_thirty_two_user_sgprs(rsrc2):
    body = "v_mov_b32 v4, s31; v_mov_b32 v5, s0; exp mrt0 v4, v5, v4, v5 done vm"
    user = bits(*range(1, 33)) + [0] * bool(rsrc2)
    colour = shade(pixel(body, (), regs={"SPI_SHADER_PGM_RSRC2_PS": rsrc2}, user=user))["colour"]
    assert (colour == [32, 1, 32, 1]).all()
