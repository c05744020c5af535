"""Values that Direct3D defines and hosts leave open. Operands come from a buffer, so nothing is folded."""

import math
import struct

import pytest

import shaderlift
from dxbc.assembler import assemble
from dxbc.shaders import bits, evaluate
from support.tools import spirv_text

NAN, INF = 0x7FC00000, math.inf


def doubles(*values):
    return list(struct.unpack(f"<{2 * len(values)}I", struct.pack(f"<{len(values)}d", *values)))


RESULTS = [
    ("min r0.xyzw, r1.xyzw, r2.xyzw", [[NAN, 2.0, 1.0, -INF], [3.0, NAN, 2.0, 0.0]], [3.0, 2.0, 1.0, -INF]),
    ("max r0.xyzw, r1.xyzw, r2.xyzw", [[NAN, 2.0, 1.0, -INF], [3.0, NAN, 2.0, -5.0]], [3.0, 2.0, 2.0, -5.0]),
    ("mov_sat r0.xyzw, r1.xyzw", [[NAN, -2.0, INF, 0.25]], [0.0, 0.0, 1.0, 0.25]),
    ("ne r0.xyzw, r1.xyzw, r1.xyzw", [[NAN, INF, 0.0, 1.0]], [-1, 0, 0, 0]),
    ("mul [precise] r2.xy, r1.xyxx, l(0.0); ne r0.x, r2.x, r2.x; mov r0.y, r2.y", [[INF, -1.0]], [-1, -0.0]),
    ("add r0.xy, r1.xyxx, r1.xyxx; eq r0.z, r1.x, l(0.0); mov r0.w, r1.x", [[1, 0x80000001]], [0, -0.0, -1, 1]),
    ("mov r0.xyzw, l(0x7fc00123, 0x80000000, 1, 0xff800000)", [], [0x7FC00123, -0.0, 1, -INF]),
    ("ftoi r0.xyzw, r1.xyzw", [[NAN, 3e9, -3e9, -1.9]], [0, 2**31 - 1, -(2**31), -1]),
    ("ftou r0.xyzw, r1.xyzw", [[NAN, 5e9, -3.0, 3e9]], [0, -1, 0, 3_000_000_000]),
    ("f32tof16 r0.xyzw, r1.xyzw", [[65520.0, 1e5, INF, 1 + 3 * 2.0**-11]], [0x7BFF, 0x7BFF, 0x7C00, 0x3C01]),
    ("f32tof16 r0.x, r1.x; f16tof32 r0.x, r0.x", [[1 + 2.0**-12]], [1.0]),
    ("f16tof32 r0.x, r1.x; f32tof16 r0.y, r0.x", [[0xFFFF0001]], [2.0**-24, 1]),
    ("ishl r0.xyzw, l(1), r1.xyzw", [[31, 32, 33, -1]], [2**31, 1, 2, 2**31]),
    ("ishr r0.xyzw, l(-8), r1.xyzw", [[31, 32, 33, -1]], [-1, -8, -4, -1]),
    ("ushr r0.xyzw, r1.xxxx, l(31, 32, 33, -1)", [[-8]], [1, -8, 2**31 - 4, 1]),
    ("udiv r0.xy, r0.zw, l(7), r1.xyxy", [[0, 2]], [-1, 3, -1, 1]),
    ("udiv r1.x, r1.y, r1.x, r1.yyyy; mov r0.xy, r1.xyxx", [[17, 5]], [3, 2]),
    ("uaddc r0.xy, r0.zw, r1.xyxy, r1.xyxy", [[-1, 1]], [-2, 2, 1, 0]),
    ("umul r0.x, r0.y, r1.x, r1.x; imul r0.z, r0.w, -r1.x, r1.x", [[-1]], [-2, 1, -1, -1]),
    ("umad r0.x, r1.x, r1.y, r1.z; ineg r0.y, r1.y; iadd r0.z, -r1.y, r1.z", [[-1, 3, 5]], [2, -3, 2]),
    ("ubfe r0.xyzw, r1.xyzw, r2.xyzw, l(0xf2345678)", [[8, 0, 32, 31], [28, 4, 4, 33]], [15, 0, 0, 0x791A2B3C]),
    ("ibfe r0.xyz, r1.xyzw, r2.xyzw, l(0xf2345678)", [[8, 0, 4], [28, 4, 0]], [-1, 0, -8]),
    ("bfi r0.xyz, r1.xyzw, r2.xyzw, l(-1), l(1)", [[8, 0, 36], [28, 4, 36]], [0xF0000001, 1, 0xF1]),
    ("firstbit_hi r0.xy, r1.xyxx; firstbit_shi r0.zw, r1.zzzw", [[0, 2**28, -1, -2]], [-1, 3, -1, 31]),
    ("msad r0.xy, r1.x, r1.y, r1.zwzz", [[0x0A00FF01, 0x0F770003, 1, -9]], [263, -1]),
    ("dp2 r0.x, r1.xyzw, r1.zwxy; dp3_sat r0.y, -r1.xyzw, r1.xyzw", [[1.0, 2.0, 3.0, 4.0]], [11.0, 0.0]),
    ("mad r0.x {min16f}, r1.x {min16f}, l(2.0), -|r1.y|; iadd r0.y {min16i}, r1.z, l(1)", [[3.0, -1.0, -4]], [5.0, -3]),
    ("dadd r0.xy, r1.xyxy, r1.xyxy; dmul r0.zw, r1.zwzw, d(0.5l, 2.0l)", [[1, 0, 1, 0]], [2, 0, 2, 0]),
    ("dmov_sat r0.xyzw, -r1.xyzw", [doubles(-0.25, -7)], doubles(0.25, 1)),
    ("dfma r0.xy, r1.xyxy, r1.xyxy, -r1.zwzw", [doubles(1 + 2**-30, 1 + 2**-29)], doubles(2**-60)),
    ("ddiv r0.xy, r1.xyxy, r1.zwzw; drcp r0.zw, r1.xyzw", [doubles(3, 4)], doubles(0.75, 0.25)),
    ("ftod r0.zw, r1.y", [[1.0, 2.5]], doubles(0, 2.5)),
]


@pytest.mark.parametrize(("code", "operands", "want"), RESULTS, ids=[row[0] for row in RESULTS])
def test_result(on, code, operands, want):
    assert evaluate(code, *operands, on=on)[: len(want)] == bits(*want)


def test_refactoring_keeps_nan_and_the_sign_of_zero():
    code = "mul r2.xy, r1.xyxx, l(0.0); ne r0.x, r2.x, r2.x; mov r0.y, r2.y; add r0.z, r1.z, l(0.0)"
    assert evaluate(code, [INF, -1.0, -0.0])[:3] == bits(-1, -0.0, 0.0)


def module_text(code, flags="dcl_globalFlags refactoringAllowed"):
    text = f"vs_5_0; {flags}; dcl_input v0.xyzw; dcl_output_siv o0.xyzw, position; {code}; ret"
    return spirv_text(shaderlift.translate(assemble(text)).output)


def test_a_division_never_sees_zero():
    lines = [line.split() for line in module_text("udiv o0.x, null, v0.x, v0.y").splitlines()]
    made_by = {line[0]: line[2] for line in lines if line[1:2] == ["="]}
    assert [made_by[line[-1]] for line in lines if "OpUDiv" in line] == ["OpSelect"]


def test_arithmetic_may_be_refactored_only_where_the_shader_allows():
    assert "NoContraction" not in module_text("mul o0.x, v0.x, v0.y")
    assert "NoContraction" in module_text("mul [precise(x)] o0.x, v0.x, v0.y")
    assert "NoContraction" in module_text("mul o0.x, v0.x, v0.y", flags="")


def test_the_position_is_invariant():
    assert "Invariant" in module_text("mov o0.xyzw, v0.xyzw")
