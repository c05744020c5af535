"""Control flow, subroutines and class linkage."""

import pytest

import shaderlift
from dxbc.assembler import assemble
from dxbc.shaders import FLOATS, RGBA, bits, buffer, evaluate


@pytest.mark.parametrize(("selector", "want"), [(0, 111), (1, 110), (2, 100), (-5, 1000), (7, 1000), (3, 10000)])
def test_a_switch_falls_through_and_breaks_from_inside_an_if(on, selector, want):
    code = """switch r1.x
        case l(0); iadd r0.x, r0.x, l(1)
        case l(1); iadd r0.x, r0.x, l(10)
        case l(2); iadd r0.x, r0.x, l(100); if_nz r1.y; break; endif
        default; case l(7); iadd r0.x, r0.x, l(1000); breakc_nz r1.y
        case l(3); iadd r0.x, r0.x, l(10000)
        endswitch"""
    assert evaluate(code, [selector, 1], on=on)[0] == want


def test_a_subroutine_returns_from_inside_loops_to_each_caller(on):
    search = """label label0
        loop; loop; iadd r0.x, r0.x, l(1); ieq r2.x, r0.x, r1.x; retc_nz r2.x; and r2.x, r0.x, l(3); breakc_z r2.x
        endloop; iadd r0.y, r0.y, l(1); endloop; ret"""
    code = "call label0; mov r0.z, r0.y; mov r1.x, r1.y; callc_nz r1.y, label0; callc_z r1.y, label0"
    assert evaluate(code, [6, 15], subroutines=search, on=on) == [15, 3, 1, 0]


def chain(depth, calls):
    bodies = (f"label label{n}; iadd r0.x, r0.x, r1.x; {f'call label{n + 1};' * calls} ret" for n in range(depth))
    return f"{';'.join(bodies)}; label label{depth}; ret"


def test_a_call_past_32_levels_is_skipped():
    assert evaluate("call label0", [1], subroutines=chain(40, 1))[0] == 32


def test_recursion_is_refused():
    with pytest.raises(shaderlift.TranslationError, match="call itself"):
        evaluate("call label0", subroutines="label label0; call label0; ret")


def test_nesting_is_translated_to_1000_levels_and_then_refused():
    def nested(depth):
        tests = "".join(f"ult r1.y, l({n}), r1.x; if_nz r1.y; iadd r0.x, r0.x, l(1);" for n in range(depth))
        return assemble(f"ps_5_0; dcl_input_ps constant v0.x; dcl_output o0.x; dcl_temps 2; mov r1.x, v0.x; {tests}"
                        f"{'endif;' * depth} mov o0.x, r0.x")  # fmt: skip

    assert len(shaderlift.translate(nested(1000)).output) > 50_000
    with pytest.raises(shaderlift.TranslationError, match="nested") as caught:
        shaderlift.translate(nested(1100))
    assert caught.value.kind == "Limit"


CLASSES = """dcl_function_body fb0; dcl_function_body fb1; dcl_function_body fb2
    dcl_function_table ft0 = {fb0, fb2}; dcl_function_table ft1 = {fb1, fb2}; dcl_function_table ft2 = {fb2, fb0}
    dcl_interface fp0[1][2] = {ft0, ft1}; dcl_interface_dynamicindexed fp1[2][2] = {ft0, ft1, ft2}"""
METHODS = """label fb0; imad r0.x, r0.x, l(10), l(1); ret; label fb1; imad r0.x, r0.x, l(10), l(2); ret
    label fb2; imad r0.x, r0.x, l(10), l(3); ret"""


@pytest.mark.parametrize(("index", "want"), [(0, 213), (1, 231)])
def test_an_interface_calls_the_class_that_the_host_chose(on, index, want):
    classes = buffer("classes", [[0, 0, 0, 0, table, 0, 0, 0] for table in (1, 0, 2)])
    code = "fcall fp0[0][0]; fcall fp1[r1.x + 0][0]; fcall fp1[r1.x + 0][1]"
    assert evaluate(code, [index], declarations=CLASSES, subroutines=METHODS, buffers=[classes], on=on)[0] == want


def test_a_class_instance_names_its_own_constants_texture_and_sampler():
    buffers = [buffer("classes", [[0] * 8, [3, 1, 5, 2, 0, 0, 0, 0], [0] * 8]), buffer("cb3", range(16))]
    texels = {"name": "t", "bind": "t6", "format": RGBA, "size": [2, 1, 1], "file": buffer("", range(8), "f")["file"]}
    code = f"""mov r2.xyzw, this[r1.x + 0].xyzw; mov r0.x, cb[r2.x + 0][r2.y + 1].y
        sample_l_indexable(texture2d){FLOATS} r0.y, l(1.2, 0.5, 0, 0), t[r2.z + 1].xxxx, s[r2.w + 0], l(0.0)"""
    samplers = [{"name": "s", "bind": "s2", "wrap": "clamp"}]
    got = evaluate(code, [1], declarations=CLASSES, buffers=buffers, textures=[texels], samplers=samplers)
    assert got[:2] == bits(9, 4.0)
