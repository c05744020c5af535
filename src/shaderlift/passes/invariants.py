"""Loads a uniform before a loop if a fragment shader reads it both in the loop and after it.

Drivers keep one load for both. Mesa 26.2's software ones give it zero on a trip that only lanes outside the
triangle make, and the lanes that had left the loop then go on with that zero.
"""

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.shader import Shader
from shaderlift.ir.splice import Splicer
from shaderlift.job import Job


def hoist_uniforms(shader: Shader, job: Job) -> None:
    if shader.stage != "ps":
        return
    fn = shader.main
    accesses = liveness(shader, fn).accesses
    in_loops = vec[i64]()
    for v in accesses:
        if fn.op(fn.scope(v)) == ops.LOOP and _is_fixed_load(fn, v):
            in_loops = append(in_loops, v)
    if not len(in_loops):
        return
    last: dict[int, int] = {}
    for v in accesses:
        if _is_fixed_load(fn, v):
            last[_row(fn, v)] = max(last.get(_row(fn, v), 0), v)
    # A load in an arm of the loop's body does not come before all that follows the loop, so no driver reuses it there.
    hoisted = sorted([v for v in in_loops if last[_row(fn, v)] > fn.imm(fn.scope(v))])
    if hoisted:
        _move(shader, fn, hoisted, job.target == "glsl")


def _is_fixed_load(fn: Function, v: Value) -> bool:
    return (
        fn.op(v) == ops.LOAD_UNIFORM
        and fn.arg(v, 0) == NONE
        and fn.is_const(fn.arg(v, 1))
        and fn.is_const(fn.arg(v, 2))
    )


def _row(fn: Function, load: Value) -> i64:
    """Drivers load a row whole."""
    return fn.imm(load) << 32 | fn.imm(fn.arg(load, 1))


def _outermost_loop(fn: Function, v: Value) -> Value:
    loop: Value = NONE
    while v:
        v = fn.scope(v)
        if fn.op(v) == ops.LOOP:
            loop = v
    return loop


def _move(shader: Shader, fn: Function, loads: list[Value], named: bool) -> None:
    """`named` is for GLSL, which would spell out a bare load again wherever it is used."""
    splicer = Splicer(shader, fn)
    b = splicer.b
    first: i64 = 0
    while first < len(loads):
        loop = _outermost_loop(fn, loads[first])
        splicer.before(loop)
        copies: list[Value] = []
        while first + len(copies) < len(loads) and loads[first + len(copies)] < fn.imm(loop):
            v = loads[first + len(copies)]
            copy = b.emit(ops.LOAD_UNIFORM, fn.type(v), NONE, fn.arg(v, 1), fn.arg(v, 2), fn.imm(v))
            copies.append(b.emit(ops.IOR, ops.U32, copy, ZERO) if named else copy)
        for copy in copies:
            splicer.before(loads[first])
            splicer.replace(copy)
            first += 1
    splicer.finish()
