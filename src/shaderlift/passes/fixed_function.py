"""Pipeline state that a guest has and a host lacks, folded into the shader: the job's `alpha_test`, `bgra`, `origin`,
`flip_y`, `depth_range` and `xfb`. A stage that a field does not concern ignores it.
"""

from typing import Final, final

from shaderlift.ir import ops, ports, support
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import FLOAT
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.job_state import AlphaTest
from shaderlift.passes.feedback import capture_outputs

# The comparison, and whether the reference is its first operand.
_COMPARISONS: Final = {
    "less": (ops.FLT, False),
    "lequal": (ops.FLE, False),
    "equal": (ops.FEQ, False),
    "notequal": (ops.FNEU, False),
    "gequal": (ops.FLE, True),
    "greater": (ops.FLT, True),
}


def apply_fixed_function(shader: Shader, job: Job) -> None:
    if shader.stage == "ps":
        if job.alpha_test is not None or job.bgra or job.origin == "lower_left":
            _Fragment(shader, job).run()
    elif shader.stage not in ("cs", "hs"):
        if job.xfb and not any(port.xfb_buffer >= 0 for port in shader.ports):
            capture_outputs(shader, job.xfb)
        if job.flip_y or job.depth_range != "zero_to_one":
            _Position(shader, job).run()


@final
class _Position(Rewriter):
    """The guest's own values stay in variables, for code that reads its position back."""

    def __init__(self, shader: Shader, job: Job) -> None:
        super().__init__(shader, shader.main)
        self.flips = job.flip_y
        self.halves_depth = job.depth_range != "zero_to_one"
        self.own = [self.b.variable() for _ in range(4)]

    def rewrite(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op not in (ops.STORE_OUTPUT, ops.LOAD_OUTPUT) or self.shader.ports[old.imm(v)].builtin != ports.POSITION:
            return self.copy(v)
        port, component = self.shader.ports[old.imm(v)], old.detail(v)
        if op == ops.LOAD_OUTPUT:
            return b.get(self.own[component])
        vertex, stored = self.operand(v, 0), self.operand(v, 1)
        b.set(self.own[component], stored)
        if component != 2 or not self.halves_depth:
            b.store_output(port, component, b.fneg(stored) if component == 1 and self.flips else stored, vertex)
        if component >= 2 and self.halves_depth:
            depth = b.fmul(b.fadd(b.get(self.own[2]), b.get(self.own[3])), b.number(0.5))
            b.store_output(port, 2, depth, vertex)
        return NONE


@final
class _Fragment(Rewriter):
    def __init__(self, shader: Shader, job: Job) -> None:
        super().__init__(shader, shader.main)
        self.lower_left = job.origin == "lower_left"
        self.test = job.alpha_test
        self.alpha = self.b.variable()
        self.has_alpha = False
        self.swapped: dict[int, Port] = {}  # By the index of a port of the guest's.
        targets: dict[int, Port] = {}
        for port in shader.ports.copy():
            if not port.output or port.builtin != ports.GENERIC:
                continue
            if port.location == 0 and port.blend_source == 0 and port.first_component + port.components == 4:
                self.has_alpha = port.number == FLOAT
            if port.location in job.bgra:
                key = 2 * port.location + port.blend_source
                if key not in targets:
                    target = targets[key] = shader.add_port(True, port.location)
                    target.name, target.number, target.blend_source = port.name, port.number, port.blend_source
                self.swapped[port.index] = targets[key]
                port.keep = False

    def begin(self) -> None:
        self.b.set(self.alpha, self.b.number(1.0))

    def rewrite(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op not in (ops.LOAD_INPUT, ops.LOAD_OUTPUT, ops.STORE_OUTPUT):
            return self.copy(v)
        port = self.shader.ports[old.imm(v)]
        component = port.first_component + old.detail(v)
        if op == ops.LOAD_INPUT:
            flipped = self.lower_left and component == 1 and port.builtin == ports.FRAG_COORD
            return b.fsub(self._height(), self.copy(v)) if flipped else self.copy(v)
        if op == ops.STORE_OUTPUT and port.location == 0 and port.blend_source == 0 and component == 3:
            b.set(self.alpha, self.operand(v, 1))
        target = self.swapped.get(port.index)
        if target is None:
            return self.copy(v)
        if component & 1 == 0:
            component ^= 2
        if op == ops.LOAD_OUTPUT:
            return b.load_output(target, component)
        b.store_output(target, component, self.operand(v, 1))
        return NONE

    def _height(self) -> Value:
        """Of the viewport, in the host's pixels."""
        b, buffer = self.b, support.support_buffer(self.shader)
        return b.fmul(
            b.uniform_word(buffer, 4 * support.VIEWPORT_SIZE + 1), b.uniform_word(buffer, 4 * support.RENDER_SCALE)
        )

    def control(self, v: Value) -> None:
        test = self.test
        if self.old.op(v) == ops.RETURN and test is not None and test.compare != "always":
            b = self.b
            b.begin_if(b.not_(self._passes(test)))
            b.effect(ops.DEMOTE)
            b.end_if()
        super().control(v)

    def _passes(self, test: AlphaTest) -> Value:
        """As in OpenGL, an integer target is not tested. Nor is a shader that outputs no colour 0."""
        b = self.b
        if test.compare == "never":
            return FALSE
        if not self.has_alpha:
            return ops.TRUE
        comparison, is_reversed = _COMPARISONS[test.compare]
        alpha, reference = b.get(self.alpha), b.number(test.ref)
        return b.fcompare(comparison, reference, alpha) if is_reversed else b.fcompare(comparison, alpha, reference)
