"""NVN compute shaders, in Maxwell's assembly, whose addresses must come out as bindings."""

import struct

import numpy as np
import pytest

import shaderlift
from maxwell.assembler import assemble
from support.running import dispatch

# Storage buffers 0 to 2. The first lies astride a 4 GiB line, and none starts on a multiple of 256.
FIRST, SECOND, OUT = 0x1_FFFF_FFC0, 0x3_0000_0010, 0x4_0000_0020
THREAD = np.arange(16)
START = "S2R R8, SR_TID.X; SHL R9, R8, 0x2; LOP.AND.NZ P0, RZ, R8, 0x1\n"
FINISH = "\nIADD R2.CC, R9, c[0x0][0x330]; IADD.X R3, RZ, c[0x0][0x334]; STG.E [R2], R0; EXIT"


def pointer(register, offset, bank=0, guard=""):
    low, high = f"c[{bank:#x}][{offset:#x}]", f"c[{bank:#x}][{offset + 4:#x}]"
    return f"{guard} IADD R{register}.CC, R9, {low}; {guard} IADD.X R{register + 1}, RZ, {high}\n"


def job_of(text, **fields):
    job = {"isa": "maxwell", "stage": "cs", "local": [16, 1, 1], "address_map": False, **fields}
    return assemble(START + text + FINISH), job


def reflect(text, **fields):
    code, job = job_of(text, **fields)
    return shaderlift.translate(code, shaderlift.Job(**job)).reflection


def run(text, second=SECOND, **fields):
    code, job = job_of(text, **fields)
    table = bytes(0x310) + b"".join(struct.pack("<QI4x", address, 256) for address in (FIRST, second, OUT))
    words = np.arange(64, dtype=np.uint32)
    buffers = {"c0": table, "c3": struct.pack("<QQ", 1, SECOND), FIRST: words + 100, SECOND: words + 200, OUT: 64}
    return dispatch({**job, "code": code}, buffers)[OUT].tolist()


def sources(reflection):
    return sorted((entry.cb_slot, 4 * entry.cb_offset, entry.flags) for entry in reflection.sbufs)


WALK = """MOV R0, RZ; MOV R1, R8
    top: LDG.E R6, [R4]; IADD R0, R0, R6; IADD R4.CC, R4, 0x8; IADD.X R5, RZ, R5
    IADD R1, R1, -0x4; ISETP.GE.AND P1, PT, R1, RZ, PT; @P1 BRA top"""
TRACED = {
    "plain": (pointer(4, 0x310) + "LDG.E R0, [R4+0x20]", 108 + THREAD),
    "negative until displaced": (
        "IADD R1, R9, -0x40; SHR R5, R1, 0x1f; IADD R4.CC, R1, c[0x0][0x310]; IADD.X R5, R5, c[0x0][0x314]\n"
        "LDG.E R0, [R4+0x44]",
        101 + THREAD,
    ),
    "offset wraps in 32 bits": (
        "IADD32I R1, R8, 0x40000001; SHL R1, R1, 0x2; IADD R4.CC, R1, c[0x0][0x310]; IADD.X R5, RZ, c[0x0][0x314]\n"
        "LDG.E R0, [R4]",
        101 + THREAD,
    ),
    "loop": (pointer(4, 0x310) + WALK, [sum(100 + t + 2 * step for step in range(t // 4 + 1)) for t in THREAD]),
    "chosen by a predicate": (
        pointer(4, 0x310) + pointer(4, 0x320, guard="@P0") + "LDG.E R0, [R4]",
        100 + THREAD + 100 * (THREAD & 1),
    ),
    "chosen by a branch, then a loop": (
        pointer(4, 0x310) + "@!P0 BRA top0\n" + pointer(4, 0x320) + "top0: " + WALK,
        [sum(100 + 100 * (t & 1) + t + 2 * step for step in range(t // 4 + 1)) for t in THREAD],
    ),
    "predicated over loaded data": (
        pointer(6, 0x320)
        + "LDG.E R4, [R6]; LDG.E R5, [R6]; MOV R0, RZ; @P0 LDG.E R1, [R6]\n"
        + pointer(4, 0x310, guard="@P0")
        + "MOV R7, RZ; @P0 LDG.E R0, [R4]",
        (100 + THREAD) * (THREAD & 1),
    ),
    "a byte": (pointer(4, 0x310) + "LDG.E.U8 R0, [R4+0x4]", 101 + THREAD),
}


@pytest.mark.parametrize("name", TRACED)
def test_the_base_is_cancelled_so_that_its_bank_is_not_bound(name):
    text, wanted = TRACED[name]
    assert reflect(text).cbufs == []
    assert run(text) == list(wanted)


@pytest.mark.parametrize("name", TRACED)
def test_a_binding_may_start_at_the_address_rounded_down(name):
    text, wanted = TRACED[name]
    assert run(text, sbuf_align=256) == list(wanted)


def test_the_entries_name_each_address_and_whether_it_is_written():
    assert sources(reflect(TRACED["plain"][0])) == [(0, 0x310, 0), (0, 0x330, 1)]


def test_a_pointer_from_a_uniform_block_is_followed_through_local_memory():
    text = "STL [0x8], R8\n" + pointer(4, 8, 3) + "STL.64 [0x8], R4; MOV R4, RZ; LDL.64 R6, [0x8]; LDG.E R0, [R6]"
    assert sources(reflect(text)) == [(0, 0x330, 1), (3, 8, 0)]
    assert run(text) == list(200 + THREAD)


def test_a_pointer_that_is_also_compared_keeps_its_own_value():
    text = pointer(4, 0x310) + "LDG.E R0, [R4+0x4]; IADD R0, R0, R4"
    assert run(text) == list((101 + THREAD + FIRST + 4 * THREAD) & 0xFFFFFFFF)


INDEXED = "LOP.AND R1, R8, 0x1; SHL R1, R1, 0x4; LDC.64 R4, c[0x0][R1+0x310]; IADD R4.CC, R4, R9; IADD.X R5, RZ, R5\n"


def test_an_indexed_descriptor_binds_only_the_entries_in_reach():
    text = INDEXED + "LDG.E R0, [R4]"
    assert sources(reflect(text)) == [(0, 0x310, 0), (0, 0x320, 0), (0, 0x330, 1)]
    assert run(text) == list(100 + THREAD + 100 * (THREAD & 1))


def test_a_host_with_too_few_storage_buffers_gets_the_address_map():
    text, fields = INDEXED + "LDG.E R0, [R4]", {"storage_buffers": 2, "address_map": True}
    assert sum(each.descriptor == "storage_buffer" for each in reflect(text, **fields).resources) == 2
    assert run(text, **fields) == list(100 + THREAD + 100 * (THREAD & 1))


def test_two_bindings_of_the_same_memory_see_each_other():
    text = pointer(4, 0x310) + pointer(6, 0x320) + "LDG.E R1, [R4]; STG.E [R6], R8; LDG.E R0, [R4]; IADD R0, R0, R1"
    assert run(text, second=FIRST) == list(100 + 2 * THREAD)


@pytest.mark.parametrize(
    "text",
    [
        pointer(4, 0x310) + "LDG.E.64 R6, [R4]; LDG.E R0, [R6]",
        # Either pair may be the pointer, and the other a 64-bit offset.
        pointer(4, 0x310) + "IADD R4.CC, R4, c[0x3][0x0]; IADD.X R5, R5, c[0x3][0x4]; LDG.E R0, [R4]",
        pointer(4, 0x310)
        + "LDG.E.64 R6, [R4]; IADD R6.CC, R6, c[0x3][0x0]; IADD.X R7, R7, c[0x3][0x4]; LDG.E R0, [R6]",
        "MOV R4, c[0x0][0x310]; MOV R5, c[0x0][0x324]; LDG.E R0, [R4]",
        pointer(4, 0x310) + "STL.64 [0x8], R4; STL [R9], RZ; LDL.64 R6, [0x8]; LDG.E R0, [R6]",
    ],
)
def test_an_address_that_cannot_be_traced_is_refused_without_the_map(text):
    with pytest.raises(shaderlift.TranslationError, match=r"LDG.*`address_map`"):
        reflect(text)
    assert "guest_memory" in [each.slot for each in reflect(text, address_map=True).resources]


def test_an_index_whose_high_word_is_loaded_only_for_the_carry_chain():
    text = (
        pointer(6, 0x320)
        + "LOP.AND R6, R6, -0x4; LDG.E R5, [R6]; LDG.E R1, [R6+0x4]; SHR.U32 R5, R5, 0x1e\n"
        + "IADD R4.CC, R9, c[0x0][0x310]; IADD.X R5, R5, c[0x0][0x314]; LDG.E R0, [R4]; IADD R0, R0, R1"
    )
    assert run(text) == list(301 + 2 * THREAD)
