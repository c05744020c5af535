"""Assembles small compute programs and runs them on rows of inputs, one row for each thread."""

import numpy as np

import shaderlift
from rdna2.llvm import llvm_mc
from shaderlift import pipeline
from shaderlift.frontends.elf import Elf
from shaderlift.ir.liveness import liveness
from shaderlift.ir.tables.ops import ROWS
from support.running import dispatch

INPUT, OUTPUT, SPARE = 0x10_0000_0000, 0x11_0000_0000, 0x12_0000_0000
KEEP_DENORMALS = 0xF0 << 12 | 1 << 21 | 63
FLUSH_DENORMALS = 0xC0 << 12 | 1 << 21 | 63
EDGES = [0, 1, 2, 7, 31, 32, 33, 63, 64, 0xFF, 0x7FFF, 0x8000, 0xFFFF, 0x800000, 0x7FFFFFFF, 0x80000000, 0xFFFF8000]


def assemble(text, wave=32, processor="gfx1030"):
    """`_bW` is the suffix of the wave's width, and `VCC` and `EXEC` are the masks of that width."""
    for name, narrow, wide in (("_bW", "_b32", "_b64"), ("VCC", "vcc_lo", "vcc"), ("EXEC", "exec_lo", "exec")):
        text = text.replace(name, narrow if wave == 32 else wide)
    file = Elf(llvm_mc(text.replace(";", "\n"), processor, wave, "-filetype=obj", check=True))
    return file.contents(file.section(".text"))


def integers(count, seed=0):
    """Rows of six words: edge values, their negations and noise."""
    random = np.random.default_rng(seed)
    edges = random.choice(EDGES, (count, 6)) * random.choice([1, 1, -1], (count, 6))
    return np.where(random.random((count, 6)) < 0.6, edges, random.integers(0, 1 << 32, (count, 6))).astype(np.uint32)


def kernel(body, results, threads, wave=32, processor="gfx1030", rsrc1=KEEP_DENORMALS, **fields):
    """The job of a program whose thread has its row in v1 to v6, and its group's first row in s8 to s13.

    `OUT k, register` stores result k of the active lanes. s[4:5] point to spare memory, and v0 is the local id.
    """
    text = f"""
        .macro OUT index, register
        v_mov_b32 v63, \\register
        v_add_nc_u32 v62, 4 * \\index, v61
        global_store_dword v62, v63, s[2:3]
        .endm
        s_mul_i32 s7, s6, {threads}
        v_add_nc_u32 v60, s7, v0
        v_mul_u32_u24 v61, {4 * results}, v60
        v_mul_u32_u24 v60, 24, v60
        s_mul_i32 s7, s7, 24
        global_load_dwordx4 v[1:4], v60, s[0:1]
        global_load_dwordx2 v[5:6], v60, s[0:1] offset:16
        s_load_dwordx4 s[8:11], s[0:1], s7
        s_load_dwordx2 s[12:13], s[0:1], s7 offset:16
        {body}
        s_endpgm
    """
    user_data = [word for address in (INPUT, OUTPUT, SPARE) for word in (address & 0xFFFFFFFF, address >> 32)]
    return {
        "isa": "rdna2",
        "stage": "cs",
        "code": assemble(text, wave, processor),
        "wave": wave,
        "processor": processor,
        "local": [threads, 1, 1],
        "user_data": user_data,
        "regs": {"COMPUTE_PGM_RSRC1": rsrc1, "COMPUTE_PGM_RSRC2": 0x80 | 6 << 1},
        **fields,
    }


def run_job(job, rows, results, spare=None, **options):
    """A row of results for each thread; with `spare`, also what that memory holds afterwards."""
    rows = np.asarray(rows, np.uint32)
    padded = np.pad(rows, ((0, 0), (0, 6 - rows.shape[1])))
    buffers = {INPUT: padded, OUTPUT: 4 * results * len(rows), SPARE: 4 if spare is None else spare}
    found = dispatch(job, buffers, (len(rows) // job["local"][0], 1, 1), **options)
    table = found[OUTPUT].reshape(len(rows), results)
    return table if spare is None else (table, found[SPARE])


def run_body(body, rows, results=1, threads=None, spare=None, **fields):
    return run_job(kernel(body, results, threads or len(rows), **fields), rows, results, spare)


def translate(job, **overrides):
    fields = {**job, **overrides}
    return shaderlift.translate(fields.pop("code"), shaderlift.Job.from_dict(fields))


def lifted_ops(job):
    """The names of the live ops, as the front end leaves them."""
    fields = dict(job)
    shader = pipeline.lowered(fields.pop("code"), shaderlift.Job.from_dict(fields), "lift")
    live = liveness(shader, shader.main)
    return [ROWS[shader.main.op(v)].name for v in range(shader.main.size) if live.live(v)]
