"""CUDA kernels whose pointers come from memory, or point into the middle of a buffer."""

import struct

import numpy as np
import pytest

import shaderlift.pipeline
from ampere.assembler import assemble
from ampere.kernels import cubin, parameters, run_code
from maxwell.kernels import SCRATCH, THREADS
from support.running import dispatch

POINTERS, OUT = 0x10_0000_0000, 0x20_0000_0000
START = "S2R R8, SR_TID.X; MOV R9, 0x8; IMAD.WIDE.U32 R2, R8, R9, c[0x0][0x160]; LDG.E.64 R4, [R2.64]\n"
FINISH = "\nIMAD.WIDE.U32 R2, R8, R9, c[0x0][0x168]; STG.E.64 [R2.64], R0; EXIT"
LOW, ASTRIDE, HIGH = 0x1000, 0x1_FFFF_FFF8, 0xFFFF_8000_0000_0000


def memory():
    return {start: np.arange(4, dtype=np.uint32) + 10 * number for number, start in enumerate((LOW, ASTRIDE, HIGH), 1)}


def job_of(text, threads):
    return {"isa": "ampere", "stage": "cs", "abi": "cuda", "local": [threads, 1, 1]}, assemble(START + text + FINISH)


def run(text, pointers, buffers, third=0, **fields):
    job, code = job_of(text, len(pointers))
    fixed = {"c0": bytes(0x160) + struct.pack("<3Q", POINTERS, OUT, third), POINTERS: np.array(pointers, np.uint64)}
    results = dispatch({**job, "code": code}, {**fixed, OUT: 8 * len(pointers), **buffers}, **fields)
    return results[OUT].reshape(-1, 2).tolist(), results


def test_an_address_outside_the_map_reads_zero():
    wanted = {
        0: [0, 0],
        LOW - 4: [0, 10],
        LOW + 12: [13, 0],
        LOW + (1 << 32): [0, 0],
        ASTRIDE + 4: [21, 22],
        ASTRIDE + 16: [0, 0],
        ASTRIDE & 0xFFFFFFFF: [0, 0],
        HIGH - 4: [0, 30],
        HIGH + 8: [32, 33],
        (1 << 64) - 4: [0, 0],
    }
    assert run("LDG.E R0, [R4.64]; LDG.E R1, [R4.64+0x4]", list(wanted), memory())[0] == list(wanted.values())


def test_an_address_outside_the_map_writes_nothing():
    text = "STG.E.U8 [R4.64+-0x3], R9; MOV R6, 0x100; MOV R7, 0x1; ATOMG.E.ADD.64.STRONG.GPU PT, R0, [R4.64], R6"
    old, results = run(text, [LOW, ASTRIDE + 16, 0x5000, HIGH + 8], memory())
    assert old == [[10, 11], [0, 0], [0, 0], [32, 33]]
    assert results[LOW].tolist() == [0x10A, 12, 12, 13]
    assert results[ASTRIDE].tolist() == [20, 21, 22, 0x817]
    assert results[HIGH].tolist() == [30, 0x81F, 0x120, 34]


def test_every_one_of_many_ranges_is_found():
    starts = [0x7_0000_0000 + 0x3000_0100 * number for number in range(37)]
    buffers = {start: np.array([number, 1], np.uint32) for number, start in enumerate(starts)}
    assert run("LDG.E.64 R0, [R4.64]", starts, buffers)[0] == [[number, 1] for number in range(37)]


def test_a_store_through_a_binding_is_seen_through_the_map():
    text = "LDG.E R1, [R4.64]; MOV R6, c[0x0][0x170]; MOV R7, c[0x0][0x174]; STG.E [R6.64], R9; LDG.E R0, [R4.64]"
    assert run(text, [ASTRIDE], memory(), third=ASTRIDE)[0] == [[8, 20]]


def test_accesses_at_one_address_share_a_look_up():
    job, code = job_of("LDG.E.128 R12, [R4.64]; LDG.E R1, [R4.64+0x30]; IADD3 R0, R12, R13, R15", 1)
    assert shaderlift.pipeline.ir_text(code, shaderlift.Job(**job), "pointers").count("= call") == 1


@pytest.mark.parametrize("sbuf_align", [None, 64])
def test_a_kernel_may_read_below_a_pointer_that_it_was_given(sbuf_align):
    text = (
        "IMAD.WIDE R6, R4, 0x4, RZ; IADD3 R6, P0, R6, c[0x0][0x170], RZ; IADD3.X R7, R7, c[0x0][0x174], RZ, P0, !PT\n"
    )
    steps = [(1 << 64) - 3, (1 << 64) - 1, 0]
    read, _ = run(text + "LDG.E R0, [R6.64]", steps, memory(), third=ASTRIDE + 12, sbuf_align=sbuf_align)
    assert [words[0] for words in read] == [20, 22, 23]


def test_a_pointer_plus_a_multiple_of_its_distance_to_another_reaches_the_other():
    text = """MOV R10, c[0x0][0x160]; MOV R11, c[0x0][0x164]
        IADD3 R12, P0, -R10, c[0x0][0x170], RZ; IADD3.X R13, ~R11, c[0x0][0x174], RZ, P0, !PT
        IMAD.WIDE.U32 R6, R12, R8, R10; IMAD R7, R13, R8, R7; LDG.E R0, [R6.64]"""
    read, _ = run(text, [5, 6], memory(), third=ASTRIDE)
    assert [words[0] for words in read] == [5, 20]


@pytest.mark.parametrize("scaling", ["mul.wide.u32 q, a, 256", "cvt.u64.u32 q, a; shl.b64 q, q, 12"])
def test_a_pointer_that_was_stored_without_its_low_bits_is_not_taken_for_an_index(scaling):
    shift = 8 if "256" in scaling else 12
    code = cubin([f"{scaling}; ld.param.u64 p, [scratch]; add.u64 q, q, p; ld.global.u32 r, [q];"])
    bank = parameters()
    struct.pack_into("<Q", bank, 0x170, 8)
    words = np.arange(2048, dtype=np.uint32)
    inputs = [((SCRATCH >> shift) + thread % 2, 0, 0, 0) for thread in range(THREADS)]
    (row,), _ = run_code(code, 1, inputs, {"c0": bank, SCRATCH: words})
    assert row == [2 + (thread % 2 << shift) // 4 for thread in range(THREADS)]
