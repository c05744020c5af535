"""Runs snippets of Ampere code, or of PTX, on many inputs, and compares them with what Python says they mean."""

import operator
import struct
from functools import partial

from ampere.assembler import assemble
from maxwell.kernels import INPUTS, INTEGERS, OUTPUTS, SCRATCH, THREADS, check_on, compare, run_job
from shaderlift.frontends.nvidia.cubin import Cubin
from support.nvidia import ptxas

SHARED_WINDOW, LOCAL_WINDOW = 0x7F00_0100_0000, 0x7F00_0200_0000

# A thread has its number in R20, its four inputs in R4 to R7, and the address of its outputs in R22 and R23.
_PROLOGUE = """
    S2R R20, SR_TID.X; MOV R21, 0x10; IMAD.WIDE.U32 R22, R20, R21, c[0x0][0x160]
    LDG.E.128 R4, [R22.64]
    LEA R22, P0, R20, c[0x0][0x168], 0x3; LEA.HI.X R23, R20, c[0x0][0x16c], RZ, 0x3, P0
"""
# The same in PTX: the inputs are a, b, c and d, the thread is t, and the results are r and s.
_KERNEL = """
    {before}
    .entry kernel(.param .u64 in, .param .u64 out, .param .u64 scratch) .reqntid {threads} {{
        .reg .b32 a, b, c, d, t, r, s, u, v, w, x; .reg .b64 p, q, results; .reg .pred yes; .reg .b16 h, k;
        mov.u32 t, %tid.x;
        ld.param.u64 p, [in]; mad.wide.u32 p, t, 16, p; ld.global.v4.u32 {{a, b, c, d}}, [p];
        ld.param.u64 results, [out]; mad.wide.u32 results, t, 8, results;
        {body}
    }}
"""


def parameters(stack=0):
    bank = bytearray(0x180)
    struct.pack_into("<QQI", bank, 0x18, SHARED_WINDOW, LOCAL_WINDOW, stack)
    struct.pack_into("<QQQII", bank, 0x160, INPUTS, OUTPUTS, SCRATCH, 0x12345678, 0x3FC00000)
    return bank


def job_of(code, **fields):
    return {"isa": "ampere", "stage": "cs", "abi": "cuda", "local": [THREADS, 1, 1], "code": code, **fields}


def run_code(code, rows, inputs=INTEGERS, buffers=None, on="vulkan", **fields):
    return run_job(job_of(code, **fields), parameters(), rows, inputs, buffers, on)


def program(snippets, after=""):
    """Each snippet leaves a result in R0 and R1, which start at 0. `after` follows the end of the program."""
    stored = [
        f"CS2R R0, SRZ; {snippet}\n STG.E.64 [R22.64+{row * THREADS * 8:#x}], R0"
        for row, snippet in enumerate(snippets)
    ]
    return assemble("\n".join([_PROLOGUE, *stored, "EXIT", after]))


check = partial(check_on, run_code, program)


def cubin(snippets, before="", level=3, chip=86):
    rows = [
        f"mov.u32 r, 0; mov.u32 s, 0; {{ {snippet} }}\n st.global.v2.u32 [results+{row * THREADS * 8}], {{r, s}};"
        for row, snippet in enumerate(snippets)
    ]
    return ptxas(_KERNEL.format(before=before, threads=THREADS, body="\n".join(rows)), chip, level)


def run_ptx(snippets, inputs=INTEGERS, before="", level=3, **fields):
    code = cubin(snippets, before, level)
    stack = fields.get("local_memory") or Cubin(code, "").stack_bytes
    return run_code(code, len(snippets), inputs, {"c0": parameters(stack)}, **fields)[0]


def check_ptx(meanings, inputs=INTEGERS, same=operator.eq, **options):
    compare(meanings, run_ptx(meanings, inputs, **options), inputs, same)
