"""The PS5's shader header."""

import struct

import pytest

import shaderlift
from rdna2.programs import translate
from rdna2.state import DATA, buffer, job
from support.running import dispatch


def header(kind, shader_registers=(), context_registers=(), stages=0, modifier=0, scratch=0):
    data = bytearray(0x60)

    def link(pointer, content):
        struct.pack_into("<Q", data, pointer, len(data) - pointer)
        data.extend(content)
        return len(data) - len(content)

    data[:8] = b"1234" + struct.pack("<I", 0x18)
    struct.pack_into("<IHHHBBB", data, 0x50, 1, scratch, 0, 48, kind, len(context_registers), len(shader_registers))
    link(0x18, b"".join(struct.pack("<II", *pair) for pair in context_registers))
    link(0x20, b"".join(struct.pack("<II", *pair) for pair in shader_registers))
    link(0x28, struct.pack("<12I", 0x25B, 0, 0x2D5, stages, modifier, 0, 0, 0, 0x29B, 2, 0x262, 0))
    link(0x30, struct.pack("<I", 7 | 2 << 8 | 3 << 16 | 1 << 22))
    layout = link(8, bytes(0x28) + struct.pack("<8H", 12, 5, 2, 0, 0, 2, 0, 0))
    link(layout, struct.pack("<2H", 0xFFFF, 4))
    link(layout + 24, struct.pack("<2H", 0x7FFF, 0x8008))
    return bytes(data)


def test_the_fields():
    read = shaderlift.AgcHeader(header(2, [(0x8B, 6)], [(0x207, 3), (0x192, 0x401)], 0x2020, scratch=3))
    assert (read.type, read.stage(read.regs), read.scratch_bytes) == ("gs", "gs", 12)
    assert read.regs == {
        "SPI_SHADER_PGM_RSRC2_GS": 6,
        "PA_CL_VS_OUT_CNTL": 3,
        "SPI_PS_INPUT_CNTL_1": 0x401,
        "VGT_SHADER_STAGES_EN": 0x2020,
        "VGT_GS_OUT_PRIM_TYPE": 2,
    }
    assert (read.direct, read.descriptors) == ({"resource_table": 4}, [("sampler", 1, 8, True)])
    assert [(each.semantic, each.slot, each.components, each.flat) for each in read.inputs] == [(7, 2, 3, True)]


def test_a_header_gives_the_stage_the_wave_and_the_registers():
    body = "s_bcnt1_i32_b32 s5, exec_lo; s_add_u32 s5, s5, s4; v_mov_b32 v1, s5; buffer_store_dword v1, off, s[0:3], 0"
    bare = {name: value for name, value in job("cs", body, buffer(DATA, 4)).items() if name not in ("stage", "wave")}
    given = header(0, [(0x207, 5), (0x208, 1), (0x209, 1), (0x213, 0x80 | 4 << 1)], modifier=0x8000)
    assert dispatch(bare | {"header": given}, {DATA: 4})[DATA].tolist() == [5]
    assert translate(bare, header=given).reflection.workgroup_size == [5, 1, 1]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"\0" * 96, "does not begin"),
        (header(1)[:100], "refers to byte"),
        (header(4), "gs_front"),
        (header(9), "type 9"),
    ],
)
def test_a_header_that_cannot_be_used(data, cause):
    with pytest.raises(shaderlift.TranslationError, match=cause):
        translate(job("cs", ""), stage=None, header=data)
