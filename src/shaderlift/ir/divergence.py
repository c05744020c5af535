"""Which values and branches of a compute shader may differ between the threads of a workgroup."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir import ports as io
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.ir.resources import LOCAL
from shaderlift.ir.shader import Shader

ACROSS_WAVES: Final[i64] = 1
IN_WAVE: Final[i64] = 2
_BOTH: Final[i64] = 3
_SWEEPS: Final = 8  # Each carries what it finds once more around the loops.


def divergence(shader: Shader, fn: Function) -> vec[i64]:
    """For each value, among which threads it may differ. For an opening marker, among which the way taken may."""
    differs = zeros(fn.size)
    for _ in range(_SWEEPS):
        if not _sweep(shader, fn, differs):
            return differs
    return vec[i64]([_BOTH] * fn.size)


def waits_for_workgroup(fn: Function, v: Value) -> bool:
    return fn.op(v) == ops.BARRIER and fn.detail(v) & ops.WAIT_WORKGROUP != 0


def barriers_before(fn: Function) -> vec[i64]:
    """For each value and for the end, how many of the workgroup's barriers come before it."""
    before = zeros(fn.size + 1)
    for v in range(fn.size):
        before[v + 1] = before[v] + (1 if waits_for_workgroup(fn, v) else 0)
    return before


def _sweep(shader: Shader, fn: Function, differs: vec[i64]) -> bool:
    """Says whether a loop has changed."""
    changed = False
    control: list[i64] = [0]  # Of the branches around each construct, inside the innermost loop.
    for v in range(fn.size):
        op = fn.op(v)
        if op > ops.RETURN:
            differs[v] = _of_op(shader, fn, v, differs)
        elif op == ops.IF or op == ops.SWITCH:
            differs[v] = differs[fn.arg(v, 0)]
            control.append(control[-1] | differs[v])
        elif op == ops.LOOP:
            _merge(fn, v, 0, differs)
            control.append(0)
        elif op == ops.BREAK or op == ops.CONTINUE:
            differs[fn.imm(v)] |= control[-1]
        elif op == ops.END_IF or op == ops.END_SWITCH or op == ops.END_LOOP:
            opener = fn.imm(v)
            control.pop()
            if op == ops.END_LOOP and _merge(fn, opener, 0, differs):
                changed = True
            _merge(fn, v, differs[opener], differs)
    return changed


def _merge(fn: Function, owner: Value, control: i64, differs: vec[i64]) -> bool:
    changed = False
    for position in range(fn.count(owner)):
        phi = fn.arg(owner, position)
        found = differs[phi] | control | _of_operands(fn, phi, differs)
        changed = changed or found != differs[phi]
        differs[phi] = found
    return changed


def _of_operands(fn: Function, v: Value, differs: vec[i64]) -> i64:
    found: i64 = 0
    for position in range(fn.count(v)):
        found |= differs[fn.arg(v, position)]
    return found


def _of_op(shader: Shader, fn: Function, v: Value, differs: vec[i64]) -> i64:
    op = fn.op(v)
    if op == ops.LOAD_INPUT:
        builtin = shader.ports[fn.imm(v)].builtin
        if builtin == io.LOCAL_ID and fn.detail(v) and not shader.workgroup[0] % shader.wave:
            return ACROSS_WAVES
        return _BOTH if builtin == io.LOCAL_ID or builtin == io.LOCAL_INDEX or builtin == io.GLOBAL_ID else i64(0)
    if op == ops.LANE_ID or op == ops.LANE_BIT or op == ops.CLOCK or TRAITS[op] & ops.UPDATES:
        return _BOTH
    if op == ops.LOAD and shader.resources[fn.imm(v)].kind == LOCAL:
        return _BOTH
    found = _of_operands(fn, v, differs)
    if found & IN_WAVE and _is_alike_in_wave(shader, fn, v):
        return ACROSS_WAVES
    return found


def _is_alike_in_wave(shader: Shader, fn: Function, v: Value) -> bool:
    """Votes, broadcasts, and what compilers make of a wave's number."""
    op, lanes = fn.op(v), shader.wave - 1
    if ops.BALLOT <= op <= ops.REDUCE:
        return op != ops.SHUFFLE or fn.is_const(fn.arg(v, 1))
    if fn.count(v) != 2:
        return False
    side: i64 = 1 if fn.is_const(fn.arg(v, 0)) else 0
    thread, constant = fn.arg(v, side), fn.bits(fn.arg(v, 1 - side))
    if constant < 0 or fn.op(thread) != ops.LOAD_INPUT or shader.workgroup[0] & lanes:
        return False
    if op == ops.ULT or op == ops.SLT:
        return not (constant + side) & lanes
    if op == ops.ULE or op == ops.SLE:
        return not (constant + 1 - side) & lanes
    if op == ops.SHR or op == ops.SAR:
        return side == 0 and lanes >> min(constant, 31) == 0
    return op == ops.IAND and not constant & lanes
