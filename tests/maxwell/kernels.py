"""Runs snippets of Maxwell code on many inputs, and compares them with what Python says they mean."""

import itertools
import operator
import random
import struct
from functools import partial

import numpy as np

from maxwell.assembler import assemble
from support.running import dispatch

THREADS = 256
INPUTS, OUTPUTS, SCRATCH = 0x1_0000_0000, 0x2_0000_0000, 0x3_0000_0000
SHARED_WINDOW, LOCAL_WINDOW = 0x0100_0000, 0x0200_0000
WORD = 0xFFFFFFFF
EDGES = [0, 1, 2, 31, 32, 33, 64, 0x7F, 0x80, 0xFF, 0x8000, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFF0000, WORD]

# A thread has its number in R20, its four inputs in R4 to R7, and the address of its outputs in R22 and R23.
_PROLOGUE = """
    S2R R20, SR_TID.X
    ISCADD R22.CC, R20, c[0x0][0x140], 0x4; IADD.X R23, RZ, c[0x0][0x144]
    LDG.E.128 R4, [R22]
    ISCADD R22.CC, R20, c[0x0][0x148], 0x3; IADD.X R23, RZ, c[0x0][0x14c]
"""


def signed(x, bits=32):
    x &= (1 << bits) - 1
    return x - (x >> bits - 1 << bits)


def clamp(x, bits, is_signed):
    return max(-(1 << bits - 1), min(x, (1 << bits - 1) - 1)) if is_signed else max(0, min(x, (1 << bits) - 1))


def inputs_from(values, extra=lambda rng: rng.getrandbits(32)):
    """For each thread four words: pairs of the values first, and every other word at times a random one."""
    rng = random.Random(len(values))
    pairs = list(itertools.product(values, values))
    rng.shuffle(pairs)

    def any_word():
        return rng.choice(values) if rng.random() < 0.5 else extra(rng)

    rows = [(*pair, any_word(), any_word()) for pair in pairs[: THREADS * 3 // 4]]
    return rows + [tuple(any_word() for _ in range(4)) for _ in range(THREADS - len(rows))]


INTEGERS = inputs_from(EDGES)


def parameters():
    bank = bytearray(0x158)
    struct.pack_into("<II", bank, 0, SHARED_WINDOW, LOCAL_WINDOW)
    struct.pack_into("<QQQ", bank, 0x140, INPUTS, OUTPUTS, SCRATCH)
    return bank


def job_of(code, **fields):
    return {"isa": "maxwell", "stage": "cs", "abi": "cuda", "local": [THREADS, 1, 1], "code": code, **fields}


def run_job(job, bank, rows, inputs=INTEGERS, buffers=None, on="vulkan"):
    """The outputs by row and thread, each of 64 bits, and then all the buffers."""
    memory = {"c0": bank, INPUTS: np.array(inputs, np.uint32), OUTPUTS: rows * THREADS * 8, SCRATCH: 4096}
    results = dispatch(job, memory | (buffers or {}), on=on)
    return results[OUTPUTS].view(np.uint64).reshape(rows, THREADS).tolist(), results


def run_code(code, rows, inputs=INTEGERS, buffers=None, on="vulkan", **fields):
    return run_job(job_of(code, **fields), parameters(), rows, inputs, buffers, on)


def program(snippets, after=""):
    """Each snippet leaves a result in R0 and R1, which start at 0. `after` follows the end of the program."""
    stored = [
        f"MOV R0, RZ; MOV R1, RZ; {snippet}\n STG.E.64 [R22+{row * THREADS * 8:#x}], R0"
        for row, snippet in enumerate(snippets)
    ]
    return assemble("\n".join([_PROLOGUE, *stored, "EXIT", after]))


def check_on(run, assembled, meanings, inputs=INTEGERS, same=operator.eq, after="", **options):
    """Each snippet's meaning takes the four inputs. It gives R0, R0 and R1 as a pair, or None for "anything"."""
    outputs, _ = run(assembled(meanings, after), len(meanings), inputs, **options)
    compare(meanings, outputs, inputs, same)


check = partial(check_on, run_code, program)


def compare(meanings, outputs, inputs, same=operator.eq):
    wrong = []
    for (snippet, meaning), row in zip(meanings.items(), outputs, strict=True):
        wanted = [meaning(*words) for words in inputs]
        assert any(want is not None for want in wanted), snippet
        for words, got, want in zip(inputs, row, wanted, strict=True):
            if want is not None:
                want = want[0] & WORD | (want[1] & WORD) << 32 if isinstance(want, tuple) else want & WORD
                if not same(got, want):
                    wrong.append(f"{snippet} on {[hex(word) for word in words]}: {got:#x}, not {want:#x}")
                    break
    assert not wrong, "\n".join(wrong)


def pair(x):
    return x & WORD, x >> 32 & WORD
