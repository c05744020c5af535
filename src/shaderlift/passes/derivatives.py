"""Takes derivatives before a branch that may part a quad, since inside one Vulkan promises nothing.

Games sample under such branches and expect the level that the whole quad would get. That can be had if the coordinates
are known before the branch, or follow from the inputs in a few steps.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import NONE
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_MOST_STEPS: Final = 3


def hoist_derivatives(shader: Shader, job: Job) -> None:
    fn = shader.main
    if shader.stage != "ps" or not liveness(shader, fn).traits & ops.CONVERGENT:
        return
    uses = liveness(shader, fn).uses
    takers = [v for v in range(fn.size) if uses[v] and fn.scope(v) and _takes_derivatives(fn, v)]
    if not takers:
        return
    parting = _parting_branches(fn, uses)
    plan: dict[int, list[int]] = {}
    for v in takers:
        branch = parting[fn.scope(v)]
        if branch and all(_known_before(fn, x, branch, _MOST_STEPS) for x in _differentiated(shader, fn, v)):
            plan.setdefault(branch, []).append(v)
    if plan:
        _Hoisting(shader, fn, plan).run()


def _takes_derivatives(fn: Function, v: Value) -> bool:
    op = fn.op(v)
    if op == ops.SAMPLE:  # GLSL has no gradients for some comparisons, whose textures seldom have levels.
        return not fn.arg(v, ops.LOD) and not fn.arg(v, ops.GRADIENT_X) and not fn.arg(v, ops.REFERENCE)
    return op == ops.DDX or op == ops.DDY


def _differentiated(shader: Shader, fn: Function, v: Value) -> list[Value]:
    if fn.op(v) != ops.SAMPLE:
        return [fn.arg(v, 0)]
    return [fn.arg(fn.arg(v, ops.COORDINATES), axis) for axis in range(shader.resources[fn.imm(v)].axes())]


def _parting_branches(fn: Function, uses: vec[i64]) -> vec[i64]:
    """For each arm, the outermost if or switch around it on which lanes may disagree, or NONE."""
    varies, parting = zeros(fn.size), zeros(fn.size)
    for v in range(fn.size):
        op = fn.op(v)
        if not uses[v] or op <= ops.PARAM:
            continue
        if op > ops.RETURN or op == ops.IF or op == ops.SWITCH:
            varies[v] = 1 if TRAITS[op] & ops.PER_LANE else 0
            for position in range(fn.count(v)):
                varies[v] |= 1 if fn.op(fn.arg(v, position)) == ops.PHI else varies[fn.arg(v, position)]
        if op == ops.IF or op == ops.SWITCH or op == ops.LOOP:
            parting[v] = parting[fn.scope(v)] or (v if varies[v] else NONE)
        elif op == ops.ELSE or op == ops.CASE:
            parting[v] = parting[fn.imm(v)]
    return parting


def _is_before(fn: Function, v: Value, branch: Value) -> bool:
    return not v or fn.is_const(v) or (fn.imm(v) if fn.op(v) == ops.PHI else v) < branch


def _known_before(fn: Function, v: Value, branch: Value, steps: i64) -> bool:
    if _is_before(fn, v, branch):
        return True
    op = fn.op(v)
    if op == ops.LOAD_INPUT or op == ops.LOAD_UNIFORM:
        return all(not fn.arg(v, at) or fn.is_const(fn.arg(v, at)) for at in range(fn.count(v)))
    if not steps or not (ops.FADD <= op <= ops.FFMA or op == ops.FNEG):
        return False
    return all(_known_before(fn, fn.arg(v, at), branch, steps - 1) for at in range(fn.count(v)))


@final
class _Hoisting(Rewriter):
    """A sample stays in its branch, so that lanes may still skip it, and is given its gradients."""

    def __init__(self, shader: Shader, old: Function, plan: dict[int, list[int]]) -> None:
        super().__init__(shader, old)
        self.plan: Final = plan
        self.slopes: dict[int, list[Value]] = {}  # Of a sample: along x for each axis, then along y.

    def control(self, v: Value) -> None:
        old, b = self.old, self.b
        for taker in self.plan.get(v, []):
            values = [self._early(x, v) for x in _differentiated(self.shader, old, taker)]
            if old.op(taker) == ops.SAMPLE:
                self.slopes[taker] = [b.derivative(op, x) for op in range(ops.DDX, ops.DDY + 1) for x in values]
            else:
                self.slopes[taker] = [b.derivative(old.op(taker), values[0], old.detail(taker))]
        super().control(v)

    def _early(self, v: Value, branch: Value) -> Value:
        old = self.old
        if _is_before(old, v, branch):
            return self.new(v)
        operands = vec[i64]([self._early(old.arg(v, at), branch) for at in range(old.count(v))])
        self.b.origin = old.origin(v)
        x, y, z = [operands[at] if at < len(operands) else i64(-1) for at in range(3)]
        return self.b.build(old.op(v), old.type(v), x, y, z, old.imm(v), old.detail(v), old.ones(v))

    def rewrite(self, v: Value) -> Value:
        slopes = self.slopes.get(v)
        if slopes is None:
            return self.copy(v)
        old, b = self.old, self.b
        if old.op(v) != ops.SAMPLE:
            return slopes[0]
        operands = self.operands(v)
        if operands[ops.BIAS]:
            scale = b.unary(ops.EXP2, operands[ops.BIAS])
            slopes, operands[ops.BIAS] = [b.fmul(slope, scale, ops.LOOSE) for slope in slopes], NONE
        axes = len(slopes) // 2
        operands[ops.GRADIENT_X] = b.emit_many(ops.TUPLE, ops.PARTS, vec[i64](slopes[:axes]))
        operands[ops.GRADIENT_Y] = b.emit_many(ops.TUPLE, ops.PARTS, vec[i64](slopes[axes:]))
        return b.emit_many(ops.SAMPLE, ops.PARTS, operands, old.imm(v), old.detail(v))
