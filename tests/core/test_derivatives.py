"""Which derivatives are taken before their branch."""

import pytest

from shaderlift import Job
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.printer import print_shader
from shaderlift.ir.resources import COMBINED, UNIFORM
from shaderlift.ir.shader import Shader
from shaderlift.ir.verify import verify
from shaderlift.passes.derivatives import hoist_derivatives


@pytest.mark.parametrize(
    ("varying", "known", "expected"),
    [
        (True, True, "ddx ddx ddy ddy ddy if exp2 sample"),
        (False, True, "if sample ddy"),
        (True, False, "if sample ddy"),
    ],
)
def test_only_under_a_varying_branch_and_of_what_is_known_before_it(varying, known, expected):
    shader = Shader("ps")
    b, source, colour = Builder(shader), shader.add_port(False, 0), shader.add_port(True, 0)
    uniform = b.uniform_word(shader.add_resource(UNIFORM, "c0"), 0)
    b.begin_if(b.ieq(b.load_input(source, 3) if varying else uniform, ops.ZERO))
    u = b.fmul(b.load_input(source, 0), uniform) if known else b.unary(ops.SIN, b.load_input(source, 0))
    texel = b.sample(shader.add_resource(COMBINED, "t"), None, b.vector(u, b.load_input(source, 1)), bias=uniform)
    b.store_output(colour, 0, b.extract(texel, 0))
    b.store_output(colour, 1, b.derivative(ops.DDY, u, ops.FINE))
    b.end_if()
    shader.main = b.finish()
    hoist_derivatives(shader, Job())
    verify(shader)
    words = print_shader(shader).replace(".", " ").split()
    assert [word for word in words if word in ("ddx", "ddy", "if", "exp2", "sample")] == expected.split()
