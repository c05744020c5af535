"""HMMA on the host's cooperative matrices, whose layout over lanes is hidden: operands go through shared memory."""

from typing import Final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.liveness import mark_usage
from shaderlift.ir.ports import LOCAL_INDEX
from shaderlift.ir.resources import SHARED, Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_HOST_SHARED_WORDS: Final = 32 * 1024 // 4  # What every desktop GPU has.


def use_host_matrices(shader: Shader, job: Job) -> None:
    """Gives the routines for halves new bodies, if whole warps are subgroups and shared memory has room."""
    routines = [each for each in shader.routines if each.name.startswith(("hmma_1688_f16", "hmma_16816_f16"))]
    if not routines or shader.stage != "cs" or job.subgroup != 32 or shader.threads() % 32:
        return
    mark_usage(shader)
    words = shader.threads() // 32 * ops.MATRIX_WORDS
    if words + sum([each.words for each in shader.resources if each.kind == SHARED and each.used]) > _HOST_SHARED_WORDS:
        return
    scratch = shader.add_resource(SHARED, "matrices")
    scratch.words = words
    for old in routines:
        new = _through_memory(shader, scratch, old)
        shader.routines.pop()
        new.index = old.index
        shader.routines[old.index] = new
    shader.uses_matrices = True
    shader.main.analysis = None


def _through_memory(shader: Shader, scratch: Resource, old: Function) -> Function:
    b = Builder(shader, 96, old.name)
    depth = (len(old.parameters) - len(old.results)) // 3  # The words of B in a lane.
    singles = len(old.results) == 4
    start = b.imul(b.shr(b.builtin(LOCAL_INDEX), b.const(5)), b.const(ops.MATRIX_WORDS))
    factors, sums = _place(b, start, 4 * depth, 1), _place(b, start, 8 if singles else 4, 2 if singles else 1)
    for word in range(2 * depth):
        b.store(scratch, b.offset(factors, (word & 1) * 32 * depth + (word >> 1) * 4), b.parameter(ops.U32))
    for word in range(depth):
        b.store(scratch, b.offset(factors, ops.MATRIX_B + 4 * word), b.parameter(ops.U32))
    offsets = [0, 1, 64, 65] if singles else [0, 32]
    places = [b.offset(sums, ops.MATRIX_SUMS + offset) for offset in offsets]
    for place in places:
        b.store(scratch, place, b.parameter(ops.U32))
    b.wave_barrier(ops.ORDER_SHARED)
    b.emit(ops.MATRIX_FMA, ops.VOID, ops.NONE, start, -1, scratch.index, 8 * depth + int(singles))
    b.wave_barrier(ops.ORDER_SHARED)
    results = [b.load(scratch, place) for place in places]
    b.wave_barrier(ops.ORDER_SHARED)  # The other format puts other lanes' sums here.
    return b.finish_routine(results)


def _place(b: Builder, start: Value, row_words: i64, lane_words: i64) -> Value:
    """This lane's first word of a matrix: lane `4 * g + c` is in row `g`."""
    row, column = b.shr(b.lane_id(), b.const(2)), b.masked(b.lane_id(), 3)
    return b.iadd(start, b.iadd(b.imul(row, b.const(row_words)), b.imul(column, b.const(lane_words))))
