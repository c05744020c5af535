"""How time and memory grow with a shader's size: each shape of code, for each guest, at one size and at ten times it.

A ratio near 10 is linear. A time is the best of three processes that each translate the code once, after a tiny
program of the same shape. The code is made by the tests' assemblers.
"""

import argparse
import itertools
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

# A second translation of the small size would reuse its memory, while the large one's goes back to the system.
_MEASURE = """
import json, sys, time, tracemalloc, shaderlift
tiny, code = (open(path, "rb").read() for path in sys.argv[1:3])
job = shaderlift.Job.from_dict(json.loads(sys.argv[3]))
shaderlift.translate(tiny, job)
start = time.process_time()
shaderlift.translate(code, job)
seconds = time.process_time() - start
tracemalloc.start()
shaderlift.translate(code, job)
print(seconds, tracemalloc.get_traced_memory()[1])
"""


class Dialect(NamedTuple):
    """In each text `{n}` is a number of the construct's own. The pairs go around a body."""

    assembler: str
    job: dict[str, Any]
    program: tuple[str, str]
    work: str
    branch: tuple[str, str]
    loop: tuple[str, str]
    switch: tuple[str, str]
    case: tuple[str, str]


_CUDA = {"stage": "cs", "abi": "cuda", "local": [64], "local_memory": 0}
DIALECTS = {
    "maxwell": Dialect(
        "maxwell.assembler",
        _CUDA,
        ("S2R R0, SR_TID.X; S2R R1, SR_CTAID.X; MOV R2, c[0x0][0x140]; MOV R3, c[0x0][0x144]", "STG.E [R2], R0; EXIT"),
        "ISCADD R0, R0, R1, 0x3; LOP.XOR R1, R1, R0",
        ("ISETP.LT.AND P0, PT, R0, R1, PT; SSY after{n}; @P0 SYNC", "SYNC; after{n}: IADD R0, R0, R1"),
        ("again{n}: IADD R0, R0, R1", "IADD R1, R1, R0; ISETP.LT.AND P0, PT, R0, R1, PT; @P0 BRA again{n}"),
        ("MOV R4, R0", "done: NOP"),
        ("ISETP.NE.AND P0, PT, R4, {n:#x}, PT; @P0 BRA next{n}", "BRA done; next{n}: NOP"),
    ),
    "ampere": Dialect(
        "ampere.assembler",
        _CUDA | {"isa": "ampere"},
        (
            "S2R R0, SR_TID.X; S2R R1, SR_CTAID.X; MOV R2, c[0x0][0x160]; MOV R3, c[0x0][0x164]",
            "STG.E [R2.64], R0; EXIT",
        ),
        "IMAD R0, R0, R1, R1; IADD3 R1, R1, R0, RZ",
        ("ISETP.LT.AND P0, PT, R0, R1, PT; @P0 BRA after{n}", "after{n}: IADD3 R0, R0, R1, RZ"),
        ("again{n}: IADD3 R0, R0, R1, RZ", "IADD3 R1, R1, R0, RZ; ISETP.LT.AND P0, PT, R0, R1, PT; @P0 BRA again{n}"),
        ("MOV R4, R0", "done: NOP"),
        ("ISETP.NE.AND P0, PT, R4, {n:#x}, PT; @P0 BRA next{n}", "BRA done; next{n}: NOP"),
    ),
    "rdna2": Dialect(
        "rdna2.programs",
        {
            "isa": "rdna2",
            "stage": "cs",
            "wave": 32,
            "local": [64],
            "user_data": [0, 1],
            "regs": {"COMPUTE_PGM_RSRC1": 0, "COMPUTE_PGM_RSRC2": 4},
        },
        ("v_add_nc_u32 v1, 7, v0; v_mov_b32 v2, 0", "global_store_dword v2, v0, s[0:1]; s_endpgm"),
        "v_mul_lo_u32 v0, v0, v1; v_xor_b32 v1, v1, v0",
        ("v_cmpx_lt_i32 v0, v1; s_cbranch_execz after{n}", "after{n}: s_mov_b32 exec_lo, -1; v_add_nc_u32 v0, v0, v1"),
        (
            "again{n}: v_add_nc_u32 v0, v0, v1",
            "v_add_nc_u32 v1, v1, v0; v_cmp_lt_i32 VCC, v0, v1; s_cbranch_vccnz again{n}",
        ),
        ("v_readfirstlane_b32 s4, v0", "done: s_nop 0"),
        ("s_cmp_lg_u32 s4, {n}; s_cbranch_scc1 next{n}", "s_branch done; next{n}: s_nop 0"),
    ),
    "dxbc": Dialect(
        "dxbc.assembler",
        {},
        (
            "cs_5_0; dcl_uav_raw u0; dcl_input vThreadID.xy; dcl_temps 1; dcl_thread_group 64, 1, 1; "
            "mov r0.xy, vThreadID.xyxx",
            "store_raw u0.x, l(0), r0.x; ret",
        ),
        "imad r0.x, r0.x, r0.y, r0.y; xor r0.y, r0.y, r0.x",
        ("ilt r0.z, r0.x, r0.y; if_nz r0.z", "endif; iadd r0.x, r0.x, r0.y"),
        ("loop; iadd r0.x, r0.x, r0.y", "iadd r0.y, r0.y, r0.x; ilt r0.z, r0.x, r0.y; breakc_nz r0.z; endloop"),
        ("switch r0.x", "endswitch"),
        ("case l({n})", "break"),
    ),
}

Shape = Callable[[Dialect, int], Iterator[str]]


def in_a_row(pair: tuple[str, str], work: str, count: int) -> Iterator[str]:
    return (text.format(n=n) for n in range(count) for text in (pair[0], work, pair[1]))


def nested(pair: tuple[str, str], work: str, depth: int) -> Iterator[str]:
    yield from (f"{pair[0].format(n=n)}; {work}" for n in range(depth))
    yield from (pair[1].format(n=n) for n in reversed(range(depth)))


# Each shape, and the larger of its two sizes.
SHAPES: dict[str, tuple[Shape, int]] = {
    "straight": (lambda d, size: itertools.repeat(d.work, size // 2), 250_000),
    "many ifs": (lambda d, size: in_a_row(d.branch, d.work, size), 10_000),
    "many loops": (lambda d, size: in_a_row(d.loop, d.work, size), 10_000),
    "nested ifs": (lambda d, size: nested(d.branch, d.work, size), 1000),
    "nested loops": (lambda d, size: nested(d.loop, d.work, size), 1000),
    "switch": (lambda d, size: iter([d.switch[0], *in_a_row(d.case, d.work, size), d.switch[1]]), 3000),
}


def assembled(guest: str, shape: str, size: int, folder: Path) -> Path:
    dialect, path = DIALECTS[guest], folder / f"{guest}-{shape.replace(' ', '-')}-{size}.bin"
    if not path.exists():
        text = "; ".join([dialect.program[0], *SHAPES[shape][0](dialect, size), dialect.program[1]])
        path.write_bytes(import_module(dialect.assembler).assemble(text))
    return path


def measure(guest: str, shape: str, size: int, target: str, folder: Path) -> tuple[float, float]:
    """Seconds, and the most bytes that were allocated at once."""
    paths = [str(assembled(guest, shape, each, folder)) for each in (4, size)]
    command = [sys.executable, "-c", _MEASURE, *paths, json.dumps(DIALECTS[guest].job | {"target": target})]
    figures = []
    for _ in range(3):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise RuntimeError(done.stderr.splitlines()[-1])
        seconds, peak = map(float, done.stdout.split())
        figures.append((seconds, peak))
    return min(figures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--guest", action="append", choices=DIALECTS)
    parser.add_argument("--shape", action="append", choices=SHAPES)
    parser.add_argument("--target", default="spirv")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the assembled code for the next run")
    arguments = parser.parse_args()
    refused = 0
    print(f"{'':22} {'size':>8} {'ms':>8} {'ratio':>6} {'MB':>7} {'ratio':>6}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        for guest, shape in itertools.product(arguments.guest or DIALECTS, arguments.shape or SHAPES):
            size, label = SHAPES[shape][1], f"{guest:8} {shape:13}"
            try:
                small, large = (measure(guest, shape, each, arguments.target, folder) for each in (size // 10, size))
            except RuntimeError as error:
                refused += 1
                print(label, error, flush=True)
                continue
            time, memory = large[0] / small[0], large[1] / small[1]
            print(f"{label} {size:8} {large[0] * 1e3:8.1f} {time:6.1f} {large[1] / 1e6:7.1f} {memory:6.1f}", flush=True)
    return int(refused > 0)


if __name__ == "__main__":
    sys.exit(main())
