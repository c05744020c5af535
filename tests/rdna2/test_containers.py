"""AMDGPU ELF files and listings."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import shaderlift
from rdna2.llvm import tool
from shaderlift import frontends
from shaderlift.frontends.rdna2 import lifter, opcodes
from shaderlift.frontends.rdna2.tables.handlers import row_of
from support.running import dispatch

CASES = sorted((Path(__file__).parents[1] / "cases" / "rdna2").glob("*/case.json"))
SOURCE = """
__attribute__((noinline)) static uint mix(uint x) { return x * x + 3; }
__attribute__((reqd_work_group_size(8, 1, 1))) kernel void reverse(global uint* data) {
  local uint held[8];
  uint thread = __builtin_amdgcn_workitem_id_x();
  held[thread] = mix(data[thread]);
  __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "workgroup");
  __builtin_amdgcn_s_barrier();
  data[thread] = held[7 - thread];
}
"""
SECOND = "kernel void clear(global uint* data) { data[0] = 0; }"


def compiled(folder, source, *flags, link=False):
    command = [
        tool("clang"),
        "-x",
        "cl",
        "-cl-no-stdinc",
        "-Duint=unsigned",
        "-O2",
        "-nogpulib",
        "-target",
        "amdgcn-amd-amdhsa",
    ]
    subprocess.run(
        [*command, "-mcpu=gfx1030", *flags, "-c", "-", "-o", folder / "a.o"], input=source.encode(), check=True
    )
    if link:
        subprocess.run([tool("ld.lld"), "-shared", folder / "a.o", "-o", folder / "a.so"], check=True)
    return (folder / ("a.so" if link else "a.o")).read_bytes()


@pytest.mark.parametrize(("flags", "link"), [((), True), (("-mwavefrontsize64",), False)])
def test_an_elf_file_says_all_but_the_user_data(tmp_path, flags, link):
    code = compiled(tmp_path, SOURCE, *flags, link=link)
    assert shaderlift.translate(code).reflection.workgroup_size[0] == 8
    arguments, data = 0x20_0000_0000, 0x21_0000_0000
    user_data = [0, 0x80000000, 0xFFFFFFFF, 0x31A16FAC | bool(flags) << 22 | 1 << 22, 0, 0x20, 0, 0]
    buffers = {arguments: np.array([data], np.uint64), data: np.arange(8, dtype=np.uint32)}
    assert dispatch({"code": code, "user_data": user_data}, buffers)[data].tolist() == [
        x * x + 3 for x in range(7, -1, -1)
    ]


def test_one_of_several_kernels_is_chosen_by_name(tmp_path):
    code = compiled(tmp_path, SOURCE + SECOND)
    with pytest.raises(shaderlift.TranslationError, match=r"`kernel`.*reverse, clear"):
        shaderlift.translate(code)
    assert not any("ds_" in text for _, text in frontends.listing(code, shaderlift.Job(kernel="clear")))


def test_another_processor_is_refused(tmp_path):
    with pytest.raises(shaderlift.TranslationError, match="not RDNA2"):
        shaderlift.translate(compiled(tmp_path, SECOND, "-mcpu=gfx1100"))


def jobs(case):
    for fields in json.loads(case.read_text("utf-8"))["jobs"]:
        memory = [{**entry, "file": str(case.parent / entry["file"])} for entry in fields.get("memory", [])]
        yield (case.parent / fields["code"]).read_bytes(), shaderlift.Job.from_dict({**fields, "memory": memory})


def vendor_listings(case):
    """The processor and the lines of each stage."""
    listings = [] if case.parent.name.startswith("g_") else [("gfx1030", [])]
    for line in (case.parent / "source.s").read_text("utf-8").splitlines():
        if match := re.match(r"// \w+\.bin: (gfx\d+)", line):
            listings.append((match[1], []))
        elif match := re.match(r"([0-9a-f]{4}) (?:[0-9a-f]{8} )+ *(.*?)(?: //.*)?$", line):
            listings[-1][1].append((int(match[1], 16), match[2]))
        elif match := re.match(r"(\w.*?) *// ([0-9A-F]+):", line):
            listings[-1][1].append((int(match[2], 16), " ".join(match[1].split())))
    return listings


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.parent.name)
def test_the_listing_is_llvms(case):
    for (code, job), (processor, lines) in zip(jobs(case), vendor_listings(case), strict=True):
        assert frontends.listing(code, job.replace(processor=processor)) == lines


FORMATS = {
    "SOP1 SOP2 SOPC SOPK SOPP": "scalar ALU and control",
    "SMEM": "scalar memory",
    "VOP1 VOP2 VOPC VOP3 VOP3P": "vector ALU, with SDWA, DPP16 and DPP8",
    "DS": "LDS and GDS",
    "FLAT GLOBAL SCRATCH": "flat, global and scratch",
    "MUBUF MTBUF MIMG": "buffers and images",
    "VINTRP EXP": "interpolation and export",
}


def is_lifted(opcode):
    if opcodes.END <= opcode.role <= opcodes.SET_PC:
        return opcode.name not in ("s_rfe_b64", "s_endpgm_saved", "s_code_end")
    return bool(row_of(opcode.name)[0]) and callable(lifter.handler_of(opcode))


def coverage():
    lines = ["| encodings | | decoded | lifted |", "| --- | --- | --- | --- |"]
    for names, meaning in FORMATS.items():
        formats = [getattr(opcodes, name) for name in names.split()]
        found = [is_lifted(opcode) for opcode in opcodes.all_opcodes() if opcode.format in formats]
        lines.append(f"| {', '.join(names.split())} | {meaning} | {len(found)} | {sum(found)} |")
    return "\n".join(lines)


def test_the_manual_counts_the_opcodes_and_names_each_that_is_refused():
    manual = (Path(__file__).parents[2] / "docs" / "rdna2.md").read_text("utf-8")
    assert coverage() in manual
    assert [each.name for each in opcodes.all_opcodes() if not is_lifted(each) and f"`{each.name}`" not in manual] == []
