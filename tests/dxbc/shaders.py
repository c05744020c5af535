"""Runs shaders that are written in fxc's syntax."""

import numpy as np

from dxbc.assembler import assemble
from support import running

RGBA = "R32G32B32A32_SFLOAT"
FLOATS = "(float,float,float,float)"
UINTS = "(uint,uint,uint,uint)"

# Leaves a corner of a triangle that covers the target in r0, and in o0 as the position.
COVER_DECLARATIONS = "dcl_input_sgv v0.x, vertex_id; dcl_output_siv o0.xyzw, position; dcl_temps 4"
COVER_CODE = """ieq r0.xy, v0.xxxx, l(2, 1, 0, 0); movc r0.xy, r0.xyxx, l(3.0), l(-1.0)
    mov r0.zw, l(0, 0, 0.5, 1.0); mov o0.xyzw, r0.xyzw"""


def cover(declarations="", code=""):
    return f"vs_5_0; {COVER_DECLARATIONS}; {declarations}; {COVER_CODE}; {code}; ret"


def job(text, **fields):
    return {"isa": "dxbc", "stage": text.strip()[:2], "code": assemble(text), **fields}


def bits(*values):
    """Words of integers and floats."""
    return [int(np.float32(value).view(np.uint32)) if isinstance(value, float) else value % 2**32 for value in values]


def evaluate(code, *operands, declarations="", subroutines="", buffers=(), model="5_0", **options):
    """r0 after `code`, which finds the operands, of up to four words each, in r1 and on."""
    words = [word for operand in operands or [[]] for word in [*bits(*operand), 0, 0, 0, 0][:4]]
    source, result = ("t9", "u9") if model == "5_0" else ("T9[9]", "U9[9]")
    declared = ("t9", "u9") if model == "5_0" else ("T9[9:9], space=0", "U9[9:9], space=0")
    loads = "".join(f"ld_raw r{n + 1}.xyzw, l({16 * n}), {source}.xyzw;" for n in range(len(operands)))
    text = f"""cs_{model}; dcl_globalFlags refactoringAllowed; dcl_resource_raw {declared[0]}; dcl_uav_raw {declared[1]}
        {declarations}; dcl_temps 8; dcl_thread_group 1, 1, 1
        {loads}; {code}; store_raw {result}.xyzw, l(0), r0.xyzw; ret; {subroutines}"""
    ours = [{"name": "in", "bind": "t9", "file": np.array(words, np.uint32)}, {"name": "r0", "bind": "u9", "size": 16}]
    return running.dispatch(job(text), [*ours, *buffers], **options)["r0"].tolist()


def buffer(slot, values, dtype=np.uint32, **fields):
    return {"name": slot, "bind": slot, "file": np.array(values, dtype), **fields}


def draw(*stages, **state):
    return running.draw([job(stage) if isinstance(stage, str) else stage for stage in stages], **state)


def pixel(*stages, **state):
    """The colour of a target of one pixel."""
    return draw(*stages, size=[1, 1], **state)["colour"].ravel().tolist()
