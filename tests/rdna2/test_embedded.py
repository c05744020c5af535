"""Constant data beside the code."""

import numpy as np
import pytest

import shaderlift
from rdna2.programs import kernel, run_job, translate
from rdna2.test_containers import compiled
from support.running import dispatch

WORDS = np.uint32([0x11223344, 0x55667788, 0x99AABBCC, 0xDDEEFF00])
ROWS = np.uint32([[index % 4, index // 4] for index in range(8)])
INDEX, FLAG = ROWS.T
SPARE = np.uint32([1, 2, 3, 4, 0, 0])
POINTER = "s_getpc_b64 s[20:21]; here:; s_add_u32 s20, s20, table - here; s_addc_u32 s21, s21, 0"
BUFFER = "s_or_b32 s21, s21, 4 << 16; s_mov_b32 s22, 3; s_mov_b32 s23, 0x11016fac"
IN_VECTORS = "v_add_co_u32 v8, vcc_lo, s20, v7; v_add_co_ci_u32 v9, vcc_lo, s21, 0, vcc_lo"
CHOSEN = "v_mov_b32 v8, s20; v_mov_b32 v9, s21; v_cmpx_eq_u32 1, v2; v_add_nc_u32 v8, s4, 0; v_mov_b32 v9, s5"
# Each leaves its result in v20.
LOADS = {
    "global_load_dword v20, v7, s[20:21]": WORDS[INDEX],
    "global_load_ubyte v20, v1, s[20:21] offset:2": WORDS.view(np.uint8)[INDEX + 2],
    "global_load_dword v20, v1, s[20:21] offset:1": [
        int.from_bytes(WORDS.tobytes()[i + 1 : i + 5], "little") for i in INDEX
    ],
    f"{IN_VECTORS}; flat_load_dword v20, v[8:9]": WORDS[INDEX],
    "s_load_dwordx2 s[22:23], s[20:21], 4; v_mov_b32 v20, s23": [WORDS[2]] * 8,
    "s_add_u32 s8, s8, 12; s_load_dword s22, s[20:21], s8; v_mov_b32 v20, s22": [WORDS[3]] * 8,
    f"{BUFFER}; s_buffer_load_dword s24, s[20:23], 8; v_mov_b32 v20, s24": [WORDS[2]] * 8,
    f"{BUFFER}; buffer_load_dword v20, v1, s[20:23], 0 idxen": np.where(INDEX < 3, WORDS[INDEX], 0),
    f"{CHOSEN}; s_mov_b32 exec_lo, 0xff; global_load_dword v20, v[8:9], off offset:4": np.where(FLAG, 2, WORDS[1]),
    f"""{IN_VECTORS}; v_lshlrev_b32 v7, 3, v0; ds_write_b64 v7, v[8:9]; v_xor_b32 v7, 8, v7
        ds_read_b64 v[8:9], v7; global_load_dword v20, v[8:9], off""": WORDS[INDEX ^ 1],
}


def with_table(body, **fields):
    table = ".long " + ", ".join(map(str, WORDS))
    text = f"v_lshlrev_b32 v7, 2, v1; {POINTER}; {body}; OUT 0, v20; s_endpgm; table:; {table}"
    return kernel(text, 1, 8, shared=64, **fields)


@pytest.mark.parametrize("body", LOADS)
def test_a_table_after_bare_code(body):
    assert run_job(with_table(body), ROWS, 1, SPARE)[0][:, 0].tolist() == list(LOADS[body])


def test_an_offset_from_the_host_into_a_table_may_be_unaligned():
    job = with_table("s_add_u32 s20, s20, s8; s_addc_u32 s21, s21, 0; global_load_dword v20, v7, s[20:21]")
    assert run_job(job, [[1]] * 8, 1)[0, 0] == int.from_bytes(WORDS.tobytes()[5:9], "little")


def test_a_subroutines_address_in_memory_is_no_table():
    body = """s_getpc_b64 s[20:21]; here:; s_add_u32 s20, s20, callee - here; s_addc_u32 s21, s21, 0
        v_mov_b32 v8, s21; ds_write_b32 v1, v8; s_swappc_b64 s[30:31], s[20:21]; OUT 0, v1; s_endpgm
        callee:; s_setpc_b64 s[30:31]"""
    assert run_job(kernel(body, 1, 8, shared=64), ROWS, 1)[:, 0].tolist() == INDEX.tolist()


def test_a_table_needs_no_address_map():
    resources = translate(with_table(next(iter(LOADS)))).reflection.resources
    assert "address_map" not in [each.slot for each in resources]


def test_code_at_a_guest_address_reads_guest_memory():
    job, address = with_table(next(iter(LOADS))), 0x13_0000_0004
    memory = [{"address": hex(address), "file": job["code"]}]
    located = job | {"code": b"", "code_address": hex(address), "memory": memory}
    buffers = {
        0x10_0000_0000: np.pad(ROWS, ((0, 0), (0, 4))),
        0x11_0000_0000: 32,
        address: np.frombuffer(job["code"], "u4"),
    }
    assert dispatch(located, buffers)[0x11_0000_0000].tolist() == WORDS[INDEX].tolist()
    assert any("its own address" in note for note in translate(located).reflection.notes)


def test_what_the_code_given_cannot_answer_is_refused():
    with pytest.raises(shaderlift.TranslationError, match="variables beside the code"):
        translate(with_table("global_store_dword v7, v1, s[20:21]"))
    job = with_table(next(iter(LOADS)))
    with pytest.raises(shaderlift.TranslationError, match="outside the code given"):
        translate(job | {"code": job["code"][:-20]})


SOURCE = """static {} uint table[] = {{5, 7, 11, 13, 17, 19, 23, 29}};
__attribute__((reqd_work_group_size(8, 1, 1))) kernel void look_up(global uint* data) {{
  uint thread = __builtin_amdgcn_workitem_id_x();
  data[thread] = table[data[thread]]{};
}}"""


def test_the_tables_of_a_linked_file(tmp_path):
    code = compiled(tmp_path, "global uint unused; " + SOURCE.format("constant", ""), "-cl-std=CL2.0", link=True)
    arguments, data = 0x20_0000_0000, 0x21_0000_0000
    buffers = {arguments: np.array([data], np.uint64), data: np.uint32([7, 0, 1, 6, 2, 5, 3, 4])}
    found = dispatch({"code": code, "user_data": [0, 0x80000000, 0xFFFFFFFF, 0x31E16FAC, 0, 0x20, 0, 0]}, buffers)
    assert found[data].tolist() == [29, 5, 7, 23, 11, 19, 13, 17]
    with pytest.raises(shaderlift.TranslationError, match="variables beside the code"):
        shaderlift.translate(compiled(tmp_path, SOURCE.format("global", "++"), "-cl-std=CL2.0", link=True))
