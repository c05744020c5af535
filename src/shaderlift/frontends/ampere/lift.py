"""Lifts an Ampere program to the IR."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.flow import CALLS, CONDITIONAL, ENDING, EXITS, RETURNS, SWITCHES, Flow, Routine
from shaderlift.frontends.ampere.handlers import lift_instruction
from shaderlift.frontends.nvidia.program import Program, load
from shaderlift.frontends.nvidia.stage import Lessons
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE
from shaderlift.ir.shader import Shader
from shaderlift.ir.structure import BlockLifter, structurize
from shaderlift.job import Job
from shaderlift.limits import MAX_CALL_DEPTH, too_large

_VALUES_PER_INSTRUCTION: Final = 4
_UNIFORM_TEST: Final = 10
_MAIN: Final = -1


def lift(code: bytes, job: Job) -> Shader:
    program = load(code, job, True)
    flow = Flow(program)
    flow.explore()
    lessons = Lessons()
    while True:
        shader = _attempt(program, flow, job, lessons)
        if shader is not None:
            return shader


def _attempt(program: Program, flow: Flow, job: Job, lessons: Lessons) -> Shader | None:
    """None if the stage guessed wrongly about a handle. It then knows better, by the lessons."""
    shader = Shader(program.stage)
    builder = Builder(shader, _VALUES_PER_INSTRUCTION * (flow.length + flow.inlined) + 64)
    t = Thread(builder, shader, program, job, lessons)
    if flow.tables is not None:
        for bank in flow.tables.banks_read:
            shader.depend_on(bank)
    flow.work = 0
    t.stage.enter(t)
    main = flow.routine(0, True)
    structurize(main.graph, builder, _Lifter(t, flow, main, _MAIN, 0))
    t.stage.leave(t)
    shader.main = builder.finish()
    return shader if t.stage.finish() else None


@final
class _Lifter(BlockLifter):
    """Of the main program, or of one call of a subroutine, which returns to the instruction `return_site`."""

    def __init__(self, t: Thread, flow: Flow, routine: Routine, return_site: i64, depth: i64) -> None:
        self.t: Final = t
        self.flow: Final = flow
        self.routine: Final = routine
        self.return_site = return_site
        self.depth = depth

    def lift_block(self, block: i64) -> Value:
        t, flow = self.t, self.flow
        i, b = flow.i, t.b
        place, end, action = self.routine.starts[block], self.routine.ends[block], self.routine.actions[block]
        last = end - 1 if flow.marks[end - 1] & ENDING else end
        t.members = NONE
        while place < last:
            form = i.move_to(place)
            b.origin = t.offset = i.offset
            if form.uniform_guard:
                t.guard_by_uniform(i.get(F.GUARD))
            else:
                t.guard_by(i.get(F.GUARD))
            if t.guard != FALSE:
                lift_instruction(t, i)
            place += 1
        t.end_guard()
        if action < CALLS:
            return NONE
        i.move_to(end - 1)
        b.origin = t.offset = i.offset
        if action == CONDITIONAL:
            return self._condition()
        if action == SWITCHES:
            return self._destination()
        if action == CALLS:
            self._call(flow.target(end - 1), end)
        elif action == RETURNS:
            known = b.fn.bits(self._destination())
            if known >= 0 and i.start + known != flow.offset(self.return_site):
                raise t.refusal("the subroutine does not return to the instruction after its call")
        elif action == EXITS and self.return_site != _MAIN:
            t.stage.leave(t)
            b.return_()
        return NONE

    def _condition(self) -> Value:
        t, i = self.t, self.flow.i
        holds = t.pred(i.get(F.GUARD))
        if i.form.operation != operations.BPT:
            holds = t.b.and_(holds, t.pred(i.get(F.PP)))
        if i.form.operation == operations.BRA and i.form.layout == _UNIFORM_TEST:
            holds = t.b.and_(holds, t.uniform_pred(i.get(F.BRANCH_PREDICATE)))
        return holds

    def _destination(self) -> Value:
        """A BRX's register, or the offset that a RET goes to."""
        t, i = self.t, self.flow.i
        v = t.uniform(i.get(F.URA)) if i.form.layout > 7 else t.reg(i.get(F.RA))
        return t.b.offset(v, i.target(F.TARGET) - i.start) if i.form.operation == operations.RET else v

    def _call(self, entry: i64, return_site: i64) -> None:
        if self.depth == MAX_CALL_DEPTH:
            raise too_large("calls inside one another", MAX_CALL_DEPTH, self.t.offset)
        callee = self.flow.routine(entry, False)
        structurize(callee.graph, self.t.b, _Lifter(self.t, self.flow, callee, return_site, self.depth + 1))
