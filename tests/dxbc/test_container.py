"""Malformed containers and token streams are refused with the offset of the fault."""

import struct

import pytest

import shaderlift
from dxbc.assembler import assemble, container
from shaderlift.frontends.dxbc.container import Container

SHADER = "ps_5_0; dcl_input_ps linear v0.xy; dcl_output o0.xyzw; dcl_temps 1; mov o0.xyzw, v0.xyxy; ret"
GOOD = assemble(SHADER)
INPUTS, PROGRAM = Container(GOOD).inputs, Container(GOOD).program
DXBC = shaderlift.Job(isa="dxbc")


def patched(offset, value):
    return GOOD[:offset] + struct.pack("<I", value) + GOOD[offset + 4 :]


def refusal(code):
    with pytest.raises(shaderlift.TranslationError) as caught:
        shaderlift.translate(code, DXBC)
    assert caught.value.kind != "InternalError"
    return caught.value


@pytest.mark.parametrize(
    ("code", "offset", "cause"),
    [
        (b"DXBC", 4, "cut short"),
        (GOOD[:-1], 24, "states a size"),
        (patched(24, len(GOOD) + 4), 24, "states a size"),
        (patched(24, len(GOOD) - 4), PROGRAM + 4, "runs past"),
        (patched(20, 2), 20, "version"),
        (patched(28, 1 << 30), 28, "256 chunks"),
        (patched(28, 200), 28, "runs past"),
        (patched(32, len(GOOD)), 32, "starts past"),
        (patched(32, 36), 36, "overlaps"),
        (patched(36, INPUTS), INPUTS, "overlaps"),
        (patched(INPUTS + 8, 9), INPUTS + 8, "run past"),
        (patched(INPUTS + 20, 999), INPUTS + 20, "name"),
        (patched(INPUTS + 36, 32), INPUTS + 36, "register 32"),
        (patched(PROGRAM + 8, 0x60), PROGRAM + 8, "shader model 6.0"),
        (patched(PROGRAM + 8, 0xFFF00050), PROGRAM + 8, "program type"),
        (patched(PROGRAM + 12, 999), PROGRAM + 12, "999 words"),
        (patched(PROGRAM + 16, 0x3A), PROGRAM + 16, "no length"),
        (patched(len(GOOD) - 4, 0x0200003E), len(GOOD) - 4, "past the end"),
        (patched(len(GOOD) - 4, 0x0100006B), len(GOOD) - 4, "opcode 107"),
        (container([(b"DXIL", bytes(24))]), 36, "DXIL"),
        (container([(b"RTS0", bytes(24))]), 32, "root signature"),
        (struct.pack("<2I", 0xFFFF0300, 0xFFFF), 0, "shader model 3 (ps_3_0)"),
        (struct.pack("<2I", 0xFFFE0101, 0xFFFF), 0, "shader model 1 (vs_1_1)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_container(code, offset, cause):
    error = refusal(code)
    assert cause in error.cause
    assert error.offset == offset


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("mov r1.x, l(0)", "r1"),
        ("mov r0.x, r4000000000.x", "r4000000000"),
        ("mov r0.x, v32.x", "v32"),
        ("mov r0.x, v1.x", "v1"),
        ("mov o3.x, l(0)", "o3"),
        ("mov r0.x, cb1[0].x", "cb1"),
        ("mov r0.x, cb0[2].x", "row 2"),
        ("mov r0.x, x0[0].x", "x0"),
        ("mov r0.x, icb[0].x", "icb"),
        ("mov r0.x, vThreadID.x", "vThreadID"),
        ("mov v0.x, l(0)", "operand 1"),
        ("mov r0.x, s0", "operand 2"),
        ("iadd r0.x, |r0.x|, l(1)", "modifier"),
        ("iadd_sat r0.x, r0.x, l(1)", "saturate"),
        ("ld r0.x, l(0,0,0,0), t0.xyzw", "t0"),
        ("emit", "ps"),
        ("endif", "endif"),
        ("break", "break"),
        ("call label3", "label3"),
        ("dcl_temps 5000", "4096"),
    ],
)
def test_an_instruction_that_makes_no_sense(line, cause):
    text = SHADER.replace("dcl_temps", "dcl_constantbuffer cb0[2], immediateIndexed; dcl_temps")
    before = len(assemble(text.removesuffix("ret")))
    error = refusal(assemble(text.replace("ret", f"{line}; ret")))
    assert cause in error.cause
    assert error.offset == before
    assert error.instruction.split()[0] in (line.split()[0], ".unknown")


@pytest.mark.parametrize("size", ["0, 1, 1", "1, 1, 65", "64, 32, 1"])
def test_a_thread_group_past_direct3ds_limits(size):
    assert "threads" in refusal(assemble(f"cs_5_0; dcl_thread_group {size}")).cause


def test_padding_unknown_chunks_and_a_damaged_rdef_change_nothing():
    want = shaderlift.translate(GOOD).output
    assert shaderlift.translate(GOOD + bytes(13)).output == want
    assert shaderlift.translate(assemble(SHADER, [(b"XYZW", b"abc"), (b"RDEF", b"\xff" * 64)])).output == want


@pytest.mark.parametrize(("tag", "before", "after"), [(b"OSGN", 0, 0), (b"OSG5", 1, 0), (b"OSG1", 1, 1)])
def test_each_form_of_signature(tag, before, after):
    size = 8 + 2 * 4 * (6 + before + after)
    rows = [[2] * before + [size, index, 0, 1, 5 + index, 6] + [0] * after for index in range(2)]
    data = struct.pack(f"<{size // 4}I", 2, 8, *rows[0], *rows[1]) + b"NAME\0"
    parsed = Container(container([(tag, data), (b"SHEX", bytes(8))]))
    found = [(e.name, e.semantic_index, e.register, e.mask, e.stream) for e in parsed.signature(parsed.outputs)]
    assert found == [("NAME", 0, 5, 6, 2 * before), ("NAME", 1, 6, 6, 2 * before)]
