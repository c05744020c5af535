"""Maxwell's geometry and tessellation stages."""

import numpy as np
import pytest

from nvidia_stages.shaders import FLAT, X, Y, close, fragment, job, load, render, same, translate, vertex, words
from shaderlift import TranslationError
from support.tools import spirv_text, spirv_val

BOTH = words(0x70, 0x80)
STRIP = {120: 7, 128: 3, 88: 1}
PASSTHROUGH = {24: 1, 88: 1}
SHOW_U = fragment("MOV R0, R16")
U = (X + 0.5) / 4
COPY = "ISBERD R9, [R8]; ALD.128 R0, a[0x70], R9; ALD.128 R4, a[0x80], R9; AST.128 a[0x70], R0; AST.128 a[0x80], R4\n"


def geometry(source, fields=STRIP, outputs=(), topology="triangles"):
    return job("gs", source, {"inputs": BOTH, "outputs": [*BOTH, *outputs], "fields": fields}, topology=topology)


def each_vertex(body):
    count = "S2R R10, SR_INVOCATION_INFO; BFE.U32 R10, R10, 0x810\n"
    return f"""{count}again: {COPY}{body}; OUT.EMIT R11, R11, RZ; IADD R8, R8, 0x1
    ISETP.LT.AND P0, PT, R8, R10, PT; @P0 BRA again"""


def test_each_invocation_draws_into_its_own_layer():
    source = each_vertex(
        "S2R R12, SR_INVOCATION_ID; AST a[0x64], R12; ALD R13, a[0x60]; IADD R13, R13, 0x5; AST a[0x60], R13"
    )
    shader = fragment(
        """MOV R0, R16; IPA.CONSTANT R1, a[0x64], RZ; I2F.F32.S32 R1, R1; IPA.CONSTANT R2, a[0x60], RZ
        I2F.F32.S32 R2, R2"""
    )
    got = render([vertex(), geometry(source, STRIP | {88: 2}), shader], layers=2)["colour"]
    close(got[..., 0], U)
    same(got[:, 0, 0, 1:3], [[0, 5], [1, 5]])


@pytest.mark.parametrize("write", ["AST a[0x68], R12", "MOV32I R13, 0x1; SHL R12, R13, R12; AST a[0x3a0], R12"])
def test_a_pass_through_shader_emits_its_input_with_what_it_wrote(write):
    jobs = [vertex(), geometry(f"MOV R12, c[0x3][0x0]; {write}", PASSTHROUGH), SHOW_U]
    got = render(jobs, {"c3": np.array([1], np.uint32)}, viewports=[[0, 0, 2, 4], [2, 0, 2, 4]])["colour"]
    close(got[..., 0], [-1, -1, 0.25, 0.75])


def test_a_pass_through_shader_leaves_out_adjacent_vertices():
    mesh = np.full((6, 8), 0.5, np.float32)
    mesh[::2] = [[-1, -1, 0, 1, 0, 0, 0, 0], [3, -1, 0, 1, 2, 0, 0, 0], [-1, 3, 0, 1, 0, 2, 0, 0]]
    jobs = [vertex(), geometry("", PASSTHROUGH, topology="triangles_adjacency"), SHOW_U]
    close(render(jobs, mesh=mesh, topology="triangles_adjacency")["colour"][..., 0], U)


def test_points_go_to_the_stream_that_a_register_names():
    result = translate(geometry("MOV R1, c[0x3][0x0]; OUT.EMIT_THEN_CUT R0, R0, R1", {120: 1, 128: 1}))
    spirv_val(result.output)
    assert spirv_text(result.output).count("OpEmitStreamVertex") >= 3


HULL = f"""S2R R8, SR_INVOCATION_ID; {COPY}{load(12, 1.0, 1.0, 1.0, 1.0)}AST.P.128 a[RZ], R12; AST.P a[0x10], R12
S2R R16, SR_LANEID; IADD R16, R16, -R8; ISETP.NE.AND P0, PT, R8, RZ, PT; @P0 EXIT
S2R R17, SR_INVOCATION_INFO; BFE.U32 R17, R17, 0x810; I2F.F32.S32 R17, R17; AST.P a[0x18], R17
IADD R16, R16, 0x1; ALD.O R17, a[0x80], R16; MOV R18, c[0x3][0x0]; AST.P a[R18+0x20], R17"""
DOMAIN = """S2R R8, SR_LANEID; ALD.O.64 R20, a[0x2f0], R8; FADD R22, R20, R21; FADD R22, -R22, 1
MOV R9, RZ; ALD.128 R0, a[0x70], R9; MOV32I R9, 0x1; ALD.64 R4, a[0x70], R9; MOV32I R9, 0x2; ALD.64 R6, a[0x70], R9
FMUL R0, R0, R20; FFMA R0, R4, R21, R0; FFMA R0, R6, R22, R0; FMUL R1, R1, R20; FFMA R1, R5, R21, R1
FFMA R1, R7, R22, R1
AST.128 a[0x70], R0; ALD.P R4, a[0x18]; MOV R18, c[0x3][0x0]; ALD.P R5, a[R18+0x20]; AST.64 a[0x90], R4"""


def test_patch_attributes_start_at_0x18_may_be_indexed_and_see_other_control_points():
    hull = job("hs", HULL, {"inputs": BOTH, "outputs": BOTH, "fields": {88: 3, 56: 16}})
    tess = {"domain": "triangles", "spacing": "equal", "output": "cw"}
    domain = job("ds", DOMAIN, {"inputs": BOTH, "outputs": [*words(0x70), 0x90, 0x94]}, tess=tess)
    shader = fragment("IPA.CONSTANT R0, a[0x90], RZ; IPA.CONSTANT R1, a[0x94], RZ", {"inputs": {1: FLAT}})
    found = render(
        [vertex(), hull, domain, shader], {"c3": np.array([0x14], np.uint32)}, topology="patches", patch_size=3
    )
    same(found["colour"][Y, X, :2], [3, 2])
    text = spirv_text(translate(hull).output)
    assert text.count("OpControlBarrier") == 1
    assert text.index("OpControlBarrier") < text.index("OpBranchConditional")


@pytest.mark.parametrize(
    ("shader", "cause"),
    [
        (geometry("", topology=""), "`topology`"),
        (geometry("", {120: 2, 128: 3}), "output topology"),
        (geometry("MOV R0, c[0x3][0x0]; AST a[0x3a0], R0"), "one viewport"),
        (geometry("ISBERD.PATCH R0, [R0]"), "between its stages"),
        (job("ds", ""), "`tess`"),
        (job("hs", ""), "0 threads"),
        (job("hs", "AST a[0x240], R0; AST.P a[0x20], R0", {"fields": {88: 1}}), "location 28 is needed twice"),
    ],
)
def test_refusals(shader, cause):
    with pytest.raises(TranslationError, match=cause):
        translate(shader)
