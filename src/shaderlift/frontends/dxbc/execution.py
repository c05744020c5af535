"""Runs through routines, giving each instruction to its family's handler. Calls are inlined."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.dxbc import arithmetic, doubles, memory, sampling, texels
from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.decoder import (
    BRANCH,
    DECLARE,
    DOT,
    DOUBLES,
    EMIT,
    FAMILY_SHIFT,
    GATHER,
    LANES,
    LOAD,
    PAIR,
    PROPERTIES,
    SAMPLE,
    TESTS,
    TEXEL,
)
from shaderlift.frontends.dxbc.flow import Flow
from shaderlift.frontends.dxbc.outline import Routine, stream_of
from shaderlift.frontends.dxbc.thread import Thread
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ONE, TRUE, ZERO
from shaderlift.ir.structure import BlockLifter, structurize
from shaderlift.limits import MAX_INSTRUCTIONS, too_large

MAX_CALL_DEPTH: Final = 32


@final
class _Blocks(BlockLifter):
    def __init__(self, thread: Thread, flow: Flow) -> None:
        self.thread: Final = thread
        self.flow: Final = flow

    def lift_block(self, block: i64) -> Value:
        return _run_block(self.thread, self.flow.starts[block], self.flow.ends[block])


def run(t: Thread, routine: Routine) -> None:
    _charge(t, 1 + len(routine.branches))
    flow = Flow(t.program, routine)
    routine.running = True
    structurize(flow.graph, t.b, _Blocks(t, flow))
    routine.running = False


def _charge(t: Thread, instructions: i64) -> None:
    t.lifted += instructions
    if t.lifted > 2 * MAX_INSTRUCTIONS:
        raise too_large("instructions once subroutines are inlined", MAX_INSTRUCTIONS, t.program.offset)


def _run_block(t: Thread, at: i64, end: i64) -> Value:
    program = t.program
    while at < end and t.b.reachable:
        program.decode(at)
        t.b.origin = at
        at = program.next
        _charge(t, 1)
        opcode = program.opcode
        properties = PROPERTIES[opcode]
        family = properties >> FAMILY_SHIFT
        if family == BRANCH:
            if properties & TESTS:
                return t.test()
            if opcode == op.SWITCH:
                return t.scalar(0)
        elif family != DECLARE:
            _execute(t, opcode, family)
    return NONE


def _execute(t: Thread, opcode: i64, family: i64) -> None:
    if family == LANES:
        arithmetic.lift_lanes(t)
    elif family == DOT:
        arithmetic.lift_dot(t)
    elif family == SAMPLE:
        sampling.lift_sample(t)
    elif family == GATHER:
        sampling.lift_gather(t)
    elif family == PAIR:
        arithmetic.lift_pair(t)
    elif family == TEXEL:
        texels.lift_texel_load(t)
    elif family == LOAD:
        memory.lift_load(t)
    elif family == DOUBLES:
        doubles.lift_double(t)
    elif family == EMIT:
        _emit(t, opcode)
    elif op.ATOMIC_AND <= opcode <= op.IMM_ATOMIC_UMIN:
        memory.lift_atomic(t)
    elif opcode == op.STORE_RAW or opcode == op.STORE_STRUCTURED:
        memory.lift_store(t)
    elif opcode == op.STORE_UAV_TYPED:
        texels.lift_texel_store(t)
    elif opcode == op.RESINFO:
        texels.lift_resinfo(t)
    elif opcode == op.BUFINFO:
        memory.lift_buffer_info(t)
    elif opcode == op.SYNC:
        memory.lift_sync(t)
    elif opcode == op.LOD:
        sampling.lift_lod(t)
    elif opcode == op.SAMPLEINFO:
        sampling.lift_sample_info(t)
    elif opcode == op.SAMPLEPOS:
        sampling.lift_sample_position(t)
    elif op.EVAL_SNAPPED <= opcode <= op.EVAL_CENTROID:
        sampling.lift_evaluate(t)
    elif opcode == op.DISCARD:
        t.b.begin_if(t.test())
        t.b.effect(ops.DEMOTE)
        t.b.end_if()
    elif opcode == op.CALL or opcode == op.CALLC:
        label = t.program.operands[t.program.count - 1]
        t.b.begin_if(t.test() if opcode == op.CALLC else TRUE)
        _call(t, label.kind, label.index0)
        t.b.end_if()
    elif opcode == op.FCALL:
        _call_through_interface(t)
    elif opcode != op.NOP and opcode != op.ABORT and opcode != op.DEBUG_BREAK:  # These two act only under a debugger.
        raise t.program.refuse("the instruction is not implemented")


def _emit(t: Thread, opcode: i64) -> None:
    stream = stream_of(t.program) if t.program.count else i64(0)
    if opcode != op.CUT and opcode != op.CUT_STREAM:
        t.registers.count_vertex()
        t.registers.store_vertex(stream)
        t.b.effect(ops.EMIT_VERTEX, stream)
    if opcode != op.EMIT and opcode != op.EMIT_STREAM:
        t.b.effect(ops.END_PRIMITIVE, stream)


def _call(t: Thread, kind: i64, number: i64) -> None:
    at = t.program.offset
    routine = t.phase.subroutines.get(number << 5 | kind)
    if routine is None:
        raise t.program.refuse(f"{'label' if kind == tk.LABEL else 'fb'}{number} is not defined")
    if routine.running:
        raise t.program.refuse("a subroutine cannot call itself")
    if t.call_depth < MAX_CALL_DEPTH:  # Direct3D skips a call when its stack is full.
        t.call_depth += 1
        run(t, routine)
        t.call_depth -= 1
        t.program.offset = at


def _call_through_interface(t: Thread) -> None:
    """A switch over the function tables that the class instance may have."""
    b = t.b
    program = t.program
    operand = program.operands[0]
    instances = t.outline.class_instances
    if operand.kind != tk.INTERFACE or operand.dimensions != 2 or operand.relative0 or operand.index0 >= len(instances):
        raise program.refuse("the operand is not a declared interface")
    site = program.word(0)
    tables_by_body: dict[int, list[int]] = {}
    for number in instances[operand.index0]:
        table = t.outline.function_tables.get(number)
        if table is None or site >= len(table):
            raise program.refuse(f"ft{number} has no call site {site}")
        tables_by_body.setdefault(table[site], []).append(number)
    _charge(t, len(instances[operand.index0]))
    if not tables_by_body:
        raise program.refuse("no class implements the interface")
    row = t.class_row(t.index(operand.index0 + operand.index1, operand.relative1))
    b.begin_switch(b.load_uniform(t.class_table(), b.iadd(row, ONE), ZERO) if len(tables_by_body) > 1 else ZERO)
    remaining: i64 = len(tables_by_body)
    for body, numbers in tables_by_body.items():
        remaining -= 1
        b.begin_case(vec[i64](numbers if remaining else []))
        _call(t, tk.FUNCTION_BODY, body)
    b.end_switch()
