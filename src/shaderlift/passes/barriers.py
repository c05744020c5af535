"""A guest's barrier orders all memory. One that no access to a buffer or an image can cross need only order shared."""

from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.liveness import liveness
from shaderlift.ir.resources import LOCAL, SHARED, TABLE, UNIFORM
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_ORDERING: Final[i64] = ops.WAIT_WORKGROUP | ops.ORDER_BUFFERS


def lighten_barriers(shader: Shader, job: Job) -> None:
    if not any(resource.kind == SHARED for resource in shader.resources):
        return
    fn = shader.main
    live = liveness(shader, fn)
    finished = _finished_early(shader, fn, live.uses)
    before = zeros(fn.size + 1)  # How many accesses come before each value.
    for v in live.accesses:
        if _reaches_buffers(shader, fn, v) and not (
            finished[v] and fn.op(v) == ops.LOAD and not fn.detail(v) & ops.VOLATILE
        ):
            before[v + 1] = 1
    for v in range(fn.size):
        before[v + 1] += before[v]
    unordered: i64 = 0  # 1 if some access may have happened since the last barrier that ordered buffers.
    constructs = vec[i64]()  # That at the start of each, and twice that at the end of any of its arms so far.
    for v in range(fn.size):
        op = fn.op(v)
        if before[v + 1] > before[v]:
            unordered = 1
        elif op == ops.BARRIER and fn.detail(v) & (_ORDERING | ops.DEVICE_WIDE) == _ORDERING:
            if not unordered:
                fn.set_head(v, op, ops.VOID, fn.detail(v) & ~ops.ORDER_BUFFERS)
            unordered = 0
        elif op == ops.WAVE_BARRIER and not unordered:
            fn.set_head(v, op, ops.VOID, fn.detail(v) & ~ops.ORDER_BUFFERS)
        elif op == ops.IF or op == ops.SWITCH:
            constructs = append(constructs, unordered)
        elif op == ops.LOOP:
            if before[fn.imm(v)] > before[v]:
                unordered = 1
            constructs = append(constructs, 3 * unordered)  # It may be left from anywhere.
        elif op == ops.ELSE or op == ops.CASE:
            constructs[-1] |= 2 * unordered
            unordered = constructs[-1] & 1
        elif op == ops.END_IF or op == ops.END_SWITCH or op == ops.END_LOOP:
            constructs, state = pop(constructs)
            unordered |= state >> 1


def _finished_early(shader: Shader, fn: Function, uses: vec[i64]) -> vec[i64]:
    """Not 0 for a value that an effect or a wave op needs before the next barrier or branch.

    Such a load is over before any thread passes the barrier, so no later store can reach it.
    """
    needed = zeros(fn.size)  # By the straight run of code that needs it.
    run: i64 = 1
    for v in range(fn.size - 1, ops.ONE, -1):
        op = fn.op(v)
        if ops.IF <= op <= ops.RETURN or op == ops.BARRIER or op == ops.WAVE_BARRIER:
            run += 1
        elif op > ops.RETURN and uses[v]:
            if needed[v] != run:
                needed[v] = 0
            traits = shader.traits_of(fn, v)
            if needed[v] or traits & (ops.EFFECT | ops.CONVERGENT):
                for position in range(fn.count(v)):
                    needed[fn.arg(v, position)] = run
    return needed


def _reaches_buffers(shader: Shader, fn: Function, v: Value) -> bool:
    if fn.op(v) == ops.CALL:
        return shader.routines[fn.imm(v)].traits & ops.ON_RESOURCE != 0
    if not TRAITS[fn.op(v)] & ops.ON_RESOURCE:
        return False
    return shader.resources[fn.imm(v)].kind not in (UNIFORM, SHARED, LOCAL, TABLE)
