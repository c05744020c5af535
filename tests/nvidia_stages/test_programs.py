"""Program headers and DKSH files."""

import struct

import numpy as np
import pytest

import shaderlift
from maxwell.assembler import assemble
from nvidia_stages.shaders import compute, header, job, load, render, same, translate, vertex
from shaderlift import TranslationError


def dksh(kind, code, constants=b"", details=b"", programs=1):
    code += bytes(-len(code) % 256)
    program = struct.pack("<6I", kind, 0, 8, len(code), len(constants), 0) + details.ljust(40, b"\0")
    section = code + constants + bytes(-len(constants) % 256)
    return (struct.pack("<4s5I", b"DKSH", 24, 256, len(section), 24, programs) + program).ljust(256, b"\0") + section


def test_a_dksh_file_brings_its_constants_so_no_bank_1_is_bound():
    source = "MOV R0, c[0x1][0x4]; MOV R8, c[0x2][0x0]; LDC R1, c[0x1][R8]; LDC R2, c[0x1][R8+0x100]"
    code = dksh(1, job("ps", source)["code"], np.array([1, 2, 3], np.float32).tobytes(), b"\0\1")
    reflection = shaderlift.translate(code).reflection
    assert [bank.slot for bank in reflection.cbufs] == [2]
    assert reflection.execution["early_fragment_tests"]
    same(render([vertex(), {"stage": "ps", "code": code}], {"c2": np.array([8], np.uint32)})["colour"], [2, 3, 0, 0])


@pytest.mark.parametrize(
    ("mode", "tess"),
    [
        (0x211, ("triangles", "fractional_odd", "ccw")),
        (0x322, ("quads", "fractional_even", "cw")),
        (0x100, ("isolines", "equal", "lines")),
        (0x002, ("quads", "equal", "points")),
    ],
)
def test_a_dksh_file_states_the_tessellator_s_mode(mode, tess):
    code = dksh(4, job("ds", "")["code"], details=struct.pack("<I", mode))
    assert tuple(shaderlift.translate(code).reflection.execution["tess"].values()) == tess


def test_the_header_names_the_stage_unless_the_job_says_cs():
    reflection = translate(job("ps", load(0, 1.0)), stage="vs").reflection
    assert (reflection.stage, reflection.host_stage) == ("vs", "ps")


EXIT = assemble("EXIT")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (header("vs")[:40], "ends inside its 0x50-byte program header"),
        (EXIT * 4, "needs `stage` cs"),
        (struct.pack("<I", 0x12345678).ljust(0x30, b"\0") + header("vs") + EXIT, "starts at its byte 0x30"),
        (b"DKSH\x18", "ends inside its header"),
        (dksh(0, header("vs") + EXIT)[:300], "has 300 of its 512 bytes"),
        (dksh(0, header("vs") + EXIT, programs=2), "holds 2 programs"),
        (dksh(9, EXIT), "unknown type 9"),
        (dksh(1, header("vs") + EXIT), "a ps with a vs header"),
        (dksh(5, EXIT), "workgroup size"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_wrapping_is_refused_with_its_cause(code, cause):
    with pytest.raises(TranslationError, match=cause):
        shaderlift.translate(code)


@pytest.mark.parametrize(
    "source",
    [
        "STL.64 [0x0], R2; STL.64 [0x8], R2; LDL R0, [R8]",
        "STL [R8], R3; IADD R8, R8, 0x1000; STL [R8], R2; LDL R0, [0xc]",
    ],
)
def test_local_memory_is_bounded_by_its_loads_or_by_its_stores(source):
    source = "MOV R8, c[0x3][0x0]; MOV R2, 0x5; MOV R3, 0x7\n" + source
    assert compute(source, buffers=[{"name": "c3", "bind": "c3", "file": bytes([12, 0, 0, 0])}])["out"][0] == 7
    result = translate(job("ps", source, target="glsl"))
    assert result.reflection.notes == []
    assert b"local[8];" in result.output
