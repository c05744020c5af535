"""Compiles snippets of PTX with NVIDIA's ptxas, and runs them as `kernels.py` runs assembly."""

from maxwell.kernels import INTEGERS, THREADS, compare, run_code
from support.nvidia import ptxas

_KERNEL = """
.version 8.0
.target sm_53
.address_size 64
{declarations}
.entry test(.param .u64 inputs, .param .u64 outputs, .param .u64 memory) {{
    .reg .b32 thread, a, b, c, d, r, s, x, y;
    .reg .b64 input, output, scratch, A, B, R, X;
    .reg .pred p, q;
    mov.u32 thread, %tid.x;
    ld.param.u64 input, [inputs];
    ld.param.u64 output, [outputs];
    ld.param.u64 scratch, [memory];
    mad.wide.u32 input, thread, 16, input;
    mad.wide.u32 output, thread, 8, output;
    ld.global.v4.b32 {{a, b, c, d}}, [input];
    mov.b64 A, {{a, b}};
    mov.b64 B, {{c, d}};
    {body}
}}
"""


def compile_ptx(snippets, declarations="", level=3):
    """A cubin. Each snippet reads a, b, c, d, or A and B, which pair them. It leaves r and s, which start at 0."""
    body = "\n".join(
        f"{{ mov.b32 r, 0; mov.b32 s, 0; {snippet} st.global.v2.b32 [output+{row * THREADS * 8}], {{r, s}}; }}"
        for row, snippet in enumerate(snippets)
    )
    return ptxas(_KERNEL.format(declarations=declarations, body=body), 53, level)


def check_ptx(meanings, inputs=INTEGERS, declarations="", level=3, **options):
    outputs, _ = run_code(compile_ptx(meanings, declarations, level), len(meanings), inputs, **options)
    compare(meanings, outputs, inputs)
