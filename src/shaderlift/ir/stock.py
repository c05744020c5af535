"""Routines that are the same in every shader, built once for the process and then copied."""

from collections.abc import Callable
from typing import Final

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.shader import Shader

# Each with the routines that it calls, in a shader of its own that never changes.
_built: Final[dict[str, Shader]] = {}


def stock_routine(shader: Shader, name: str, body: Callable[[Builder], list[Value]], outlined: bool) -> Function:
    """The shader's routine of that name. `body` depends on nothing but the name, and touches no resource or port."""
    known = shader.routine(name)
    if known is not None:
        return known
    home = _built.get(name)
    if home is None:
        home = Shader("cs")
        b = Builder(home, 128, name)
        b.finish_routine(body(b)).outlined = outlined
        for routine in home.routines:
            liveness(home, routine)
        _built[name] = home
    copies: list[Function] = []
    for routine in home.routines:
        copies.append(shader.routine(routine.name) or _adopt(shader, routine, copies))
    return copies[-1]


def _adopt(shader: Shader, routine: Function, callees: list[Function]) -> Function:
    copy = Function(routine.name)
    copy.parameters, copy.results, copy.traits = routine.parameters, routine.results, routine.traits
    copy.records, copy.operands = routine.records[:], routine.operands[:]
    copy.size, copy.capacity, copy.operand_count = routine.size, routine.capacity, routine.operand_count
    copy.outlined, copy.analysis, copy.index = routine.outlined, routine.analysis, len(shader.routines)
    if callees:
        for v in range(copy.size):
            if copy.op(v) == ops.CALL:
                copy.set_imm(v, callees[copy.imm(v)].index)
    shader.routines.append(copy)
    return copy
