"""The disassembler, and the tables that it shares with the decoder."""

import pytest

from dxbc.assembler import assemble
from shaderlift.frontends.dxbc import opcodes
from shaderlift.frontends.dxbc.container import Container
from shaderlift.frontends.dxbc.syntax import blocks, listing
from shaderlift.frontends.dxbc.tables.opcodes import OPCODES


def lines(text):
    return [line for _, line in listing(assemble(text))][1:]


def test_the_constants_are_the_table():
    constants = {name: value for name, value in vars(opcodes).items() if name.isupper()}
    assert constants == {name.upper(): number for number, name, *_ in OPCODES}


# The words were worked out from the token format's definition, not by the assembler.
@pytest.mark.parametrize(
    ("words", "text"),
    [
        ("0x06002036, 0x00100032, 1, 0x80101E46, 0xC1, 2", "mov_sat r1.xy, -|v2.xyzw|"),
        ("0x03040003, 0x0010003A, 7", "breakc_nz r7.w"),
        ("0x08000036, 0x00100012, 0, 0x0620801A, 2, 5, 0x0010002A, 1", "mov r0.x, cb2[r1.z + 5].y"),
        ("0x04001858, 0x00107000, 3, 0x5555", "dcl_resource_texture2d (float,float,float,float) t3"),
        ("0x04002064, 0x00101032, 0, 1", "dcl_input_ps_siv linear noperspective v0.xy, position"),
        ("0x010018BE", "sync_g_t"),
        ("0x8100007A", ".unknown 0x8100007a"),
        ("0x80000091, 6, 1, 2, 4, 5", "dcl_function_table ft1 = {fb4, fb5}"),
    ],
)
def test_words(words, text):
    assert lines(f"ps_5_0; .word {words}; ret") == [text, "ret"]


@pytest.mark.parametrize(
    "text",
    [
        "dcl_globalFlags refactoringAllowed | forceEarlyDepthStencil",
        "dcl_immediateConstantBuffer { { 1.000000, 0, -1, 7}, { 0, 0, 0, 0.500000} }",
        "dcl_resource_texture2dms(4) (uint,uint,uint,uint) t1",
        "dcl_uav_structured_glc_opc u2, 16",
        "dcl_interface_dynamicindexed fp3[3][1] = {ft6, ft7}",
        "dcl_indexrange v[4][0].xyzw 4",
        "dcl_hs_max_tessfactor l(15.000000)",
        "fcall fp3[r0.x + 0][1]",
        "mad [precise(xy)] r0.xy {min16f}, -r1.xyxx, l(0.500000, 2.000000, 0.000000, 0.000000), x1[r2.y + 3].xxxx",
        "and r0.x, r0.x, l(0x3f800000)",
        "dadd r0.xy, r0.xyxy, d(1.500000l, -2.000000l)",
        "sample_l_aoffimmi_indexable(-8,7,0)(texture2d)(float,float,float,float) r1.x, r4.xyxx, t4.wxyz, s4, r0.x",
        "resinfo_indexable(texture2d)(float,float,float,float)_uint r0.xyz, l(0), t0.xywz",
        "ld_structured_indexable(structured_buffer, stride=80)(mixed,mixed,mixed,mixed) r1.x, r3.w, l(0), t4.xyzw",
    ],
)
def test_text_survives_assembly(text):
    assert lines(f"ps_5_0; {text}") == [text]


def test_nesting_is_indented():
    text = ["loop", "  if_z r0.x", "    break", "  else", "  endif", "endloop"]
    assert lines(";".join(["ps_5_0", *text])) == text


def test_model_5_1_names_ranges():
    text = [
        "dcl_constantbuffer CB0[2:*][1], dynamicIndexed, space=1",
        "dcl_resource_raw T1[4:67], space=3",
        "ld_raw r0.x, l(0), T1[r0.x + 4].xxxx {nonuniform}",
    ]
    assert lines("; ".join(["ps_5_1", *text])) == text


def test_blocks_follow_the_structure():
    code = assemble("cs_5_0; loop; .word 0x0100001F; break; else; continue; endif; endloop; ret")
    start = Container(code).program + 16
    found = [((first - start) // 4, [(to - start) // 4 for to in successors]) for first, _, successors in blocks(code)]
    assert found == [(0, [2, 4]), (2, [7]), (3, [5]), (4, [0]), (5, [0]), (7, [])]
