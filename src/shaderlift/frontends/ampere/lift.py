"""Lifts an Ampere program to the IR."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.flow import (
    CALLS,
    CONDITIONAL,
    ENDING,
    EXITS,
    MEETING,
    RETURNS,
    SWITCHES,
    TARGET_SHIFT,
    UNIFORM_TEST,
    Flow,
)
from shaderlift.frontends.ampere.handlers import lift_instruction
from shaderlift.frontends.ampere.operands import wide
from shaderlift.frontends.ampere.rendezvous import Masks, Scheduler, find_rendezvous
from shaderlift.frontends.ampere.routines import (
    ACTION,
    GATHERS,
    MAIN,
    RENDEZVOUS,
    SCHEDULES,
    SUBROUTINE,
    WAITS,
    Routine,
    survey_subroutines,
)
from shaderlift.frontends.ampere.templates import IMMEDIATE
from shaderlift.frontends.nvidia.program import Program, load
from shaderlift.frontends.nvidia.stage import Lessons
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE, REDUCE, ZERO
from shaderlift.ir.shader import Shader
from shaderlift.ir.structure import BlockLifter, structurize
from shaderlift.job import Job
from shaderlift.limits import MAX_CALL_DEPTH, too_large

_VALUES_PER_INSTRUCTION: Final = 4


def lift(code: bytes, job: Job) -> Shader:
    program = load(code, job, True)
    flow = Flow(program)
    flow.explore()
    if flow.entries:
        survey_subroutines(flow)
        if flow.recursive:
            program.allow_recursion()
    lessons = Lessons()
    while True:
        shader = _attempt(program, flow, job, lessons)
        if shader is not None:
            return shader


def _attempt(program: Program, flow: Flow, job: Job, lessons: Lessons) -> Shader | None:
    """None if it must be done again: with a rendezvous that it has found, or with what the stage has learnt."""
    shader = Shader(program.stage)
    builder = Builder(shader, _VALUES_PER_INSTRUCTION * (flow.length + flow.inlined) + 64)
    t = Thread(builder, shader, program, job, lessons)
    if flow.tables is not None:
        for bank in flow.tables.banks_read:
            shader.depend_on(bank)
    flow.work = 0
    t.stage.enter(t)
    main = Routine(flow, 0, MAIN)
    masks: Masks = []
    structurize(main.graph, builder, _Lifter(t, main, masks, 0))
    if len(masks) > 1 and program.stage == "cs" and not flow.rendezvous and find_rendezvous(flow, masks, builder):
        return None
    return t.finish()


@final
class _Lifter(BlockLifter):
    """Of the main program, of one call of a subroutine, or of a rendezvous."""

    def __init__(self, t: Thread, routine: Routine, masks: Masks, depth: i64) -> None:
        self.t: Final = t
        self.flow: Final = routine.flow
        self.routine: Final = routine
        self.masks: Final = masks
        self.depth = depth
        self.return_site: i64 = -1
        self.scheduler: Scheduler | None = None

    def lift_block(self, block: i64) -> Value:
        t, flow = self.t, self.flow
        i, b = flow.i, t.b
        place, end, action = self.routine.starts[block], self.routine.ends[block], self.routine.actions[block]
        last = end - 1 if flow.marks[end - 1] & ENDING else end
        if place < end and flow.marks[place] & MEETING and flow.operation(place) != operations.BSYNC:
            self._note_mask(place)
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
        if action & ACTION > GATHERS:
            return self._schedule(action, end)
        i.move_to(end - 1)
        b.origin = t.offset = i.offset
        if action == CONDITIONAL:
            return self._condition()
        if action == SWITCHES:
            return self._destination()
        if action == GATHERS:
            return self._gather(end - 1)
        if action == RETURNS:
            known = b.fn.bits(self._destination())
            if known >= 0 and i.start + known != flow.offset(self.return_site):
                if self.return_site - 1 not in flow.cases:
                    raise t.refusal("the subroutine does not return to the instruction after its call")
                b.return_()  # It expects another caller, so no pointer leads to it.
        elif action == EXITS:
            if self.routine.kind != MAIN:
                t.stage.leave(t)
                b.return_()
        else:
            self._call(action >> TARGET_SHIFT, end)
        return NONE

    def _condition(self) -> Value:
        t, i = self.t, self.flow.i
        holds = t.pred(i.get(F.GUARD))
        if i.form.operation != operations.BPT:
            holds = t.b.and_(holds, t.pred(i.get(F.PP)))
        if i.form.operation == operations.BRA and i.form.layout == UNIFORM_TEST:
            holds = t.b.and_(holds, t.uniform_pred(i.get(F.BRANCH_PREDICATE)))
        return holds

    def _destination(self) -> Value:
        """A BRX's register, or the offset that a CALL or a RET goes to."""
        t, i = self.t, self.flow.i
        v = t.uniform(i.get(F.URA)) if i.form.layout > 7 else t.reg(i.get(F.RA))
        return v if i.form.operation == operations.BRX else t.b.offset(v, i.target(F.TARGET) - i.start)

    def _inner(self, entry: i64, kind: i64) -> "_Lifter":
        if self.depth == MAX_CALL_DEPTH:
            raise too_large("calls inside one another", MAX_CALL_DEPTH, self.t.offset)
        return _Lifter(self.t, Routine(self.flow, entry, kind), self.masks, self.depth + 1)

    def _call(self, entry: i64, return_site: i64) -> None:
        callee, first = self._inner(entry, SUBROUTINE), len(self.masks)
        callee.return_site = return_site
        structurize(callee.routine.graph, self.t.b, callee)
        # To its caller, a call is one place with all the masks of the subroutine.
        if len(self.masks) > first:
            named = {mask for _, mask, _ in self.masks[first:]}
            self.masks.extend([(int(return_site) - 1, mask, int(self.t.b.scope)) for mask in named])

    def _note_mask(self, place: i64) -> None:
        t, i = self.t, self.flow.i
        if i.move_to(place).operation == operations.WARPSYNC:
            if i.form.wide != IMMEDIATE:  # Unoptimised code has no test before it, and its masks are in registers.
                self.masks.append((int(place), int(wide(t, i)), int(t.b.scope)))
            return
        mask = t.uniform(i.get(F.URA)) if i.form.layout > 7 else ZERO
        if t.b.fn.op(mask) == REDUCE:  # How a mask gets from a thread's register to the warp's.
            mask = t.b.fn.arg(mask, 0)
        inverts = i.form.layout <= 7 or i.flag(F.BRANCH_INVERT)
        self.masks.append((int(place), int(t.b.inot(mask) if inverts else mask), int(t.b.scope)))

    def _gather(self, entry: i64) -> Value:
        inner = self._inner(entry, RENDEZVOUS)
        scheduler = inner.scheduler = Scheduler(self.t.b, entry)
        structurize(inner.routine.graph, self.t.b, inner)
        return scheduler.finish()

    def _schedule(self, action: i64, place: i64) -> Value:
        t, i, scheduler = self.t, self.flow.i, self.scheduler
        assert scheduler is not None
        if action == SCHEDULES:
            return scheduler.choose()
        mask: Value = ZERO
        if action == WAITS:
            i.move_to(place)
            mask = t.b.select(self._condition(), wide(t, i), ZERO)
        scheduler.stop_at(place, mask)
        return NONE
