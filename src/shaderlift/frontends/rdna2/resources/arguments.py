"""A kernel whose only placeholders are its arguments is resolved in place, which saves a copy of all its code."""

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.selection import Selection
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value


def resolve_in_place(selection: Selection) -> bool:
    """For a finished selection. Changes nothing, and gives False, if a placeholder needs more than one op."""
    fn, tracer = selection.fn, selection.tracer
    words = vec[i64]()
    for v in range(fn.size):
        op = fn.op(v)
        if op < ops.EXTRACT or op > ops.GUEST_EFFECT or op == ops.SELECT or not selection.uses[v]:
            continue
        if op == ops.EXTRACT:
            if selection.hoisted[fn.arg(v, 0)]:
                words = append(words, v)
        elif fn.detail(v) <= p.PARAMETER:
            words = append(words, v)
        elif not selection.hoisted[v]:
            return False
    places = [tracer.planner.place(tracer.number(v)) for v in words]
    constants = vec[i64]([ops.NONE] * (len(words) // 4 + 4))
    constants[0], constants[1] = ops.ZERO, ops.ONE
    for index in range(len(words)):
        v, place = words[index], places[index]
        fn.set_head(v, ops.LOAD_UNIFORM, ops.F32, 0)
        fn.set_imm(v, tracer.planner.block().index)
        fn.set_count(v, 3)
        fn.set_arg(v, 0, ops.NONE)
        fn.set_arg(v, 1, _constant(fn, constants, place >> 2))
        fn.set_arg(v, 2, _constant(fn, constants, place & 3))
    fn.analysis = None
    return True


def _constant(fn: Function, made: vec[i64], bits: i64) -> Value:
    """It may repeat one that the function has, which is harmless for the place of a word."""
    if not made[bits]:
        made[bits] = fn.add(ops.CONST | ops.U32 << 8, bits, 0, -1 << 32, bits)
    return made[bits]
