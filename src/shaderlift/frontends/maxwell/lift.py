"""Lifts a Maxwell program to the IR."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell import flow as endings
from shaderlift.frontends.maxwell.code import CONDITION_ALWAYS, GUARD_ALWAYS, Code, following
from shaderlift.frontends.maxwell.decode import Instruction, form_of_row
from shaderlift.frontends.maxwell.flags import condition
from shaderlift.frontends.maxwell.flow import Flow
from shaderlift.frontends.maxwell.handlers import lift_instruction
from shaderlift.frontends.maxwell.lockstep import waits_of
from shaderlift.frontends.maxwell.memory import LOCAL_WINDOW, SHARED_WINDOW
from shaderlift.frontends.maxwell.operands import source_a
from shaderlift.frontends.nvidia.program import Program, load
from shaderlift.frontends.nvidia.stage import Lessons
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.frontends.nvidia.warp import warp_barrier
from shaderlift.ir import resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.ir.structure import BlockLifter, structurize
from shaderlift.job import Job

MAX_RECURSION: Final = 1024
_VALUES_PER_INSTRUCTION: Final = 3


def lift(code: bytes, job: Job) -> Shader:
    program = load(code, job, False)
    lessons = Lessons()
    while True:
        shader = _attempt(program, job, lessons)
        if shader is not None:
            return shader


def _attempt(program: Program, job: Job, lessons: Lessons) -> Shader | None:
    """None if the stage guessed wrongly about a handle. It then knows better, by the lessons."""
    code = Code(program)
    flow = Flow(code, job)
    shader = Shader(program.stage)
    builder = Builder(shader, _VALUES_PER_INSTRUCTION * flow.length + 32)
    t = Thread(builder, shader, program, job, lessons)
    t.flags_read = flow.flags_read
    if program.abi.is_cuda:
        t.reads_shared_window = code.reads_constant(0, SHARED_WINDOW >> 2)
        t.reads_local_window = code.reads_constant(0, LOCAL_WINDOW >> 2)
    for bank in flow.targets.banks_read:
        shader.depend_on(bank)
    t.stage.enter(t)
    structurize(flow.graph, builder, _Lifter(t, flow))
    return t.finish()


@final
class _Lifter(BlockLifter):
    def __init__(self, t: Thread, flow: Flow) -> None:
        self.t: Final = t
        self.flow: Final = flow
        self.i: Final = Instruction(form_of_row(0), 0)
        self.waits = waits_of(flow) if t.program.stage == "cs" else set()
        self.call_stack: Resource | None = None
        self.call_depth: i64 = -1

    def lift_block(self, block: i64) -> Value:
        t, i, flow = self.t, self.i, self.flow
        code, b = flow.code, t.b
        slot, end = flow.starts[block], flow.ends[block]
        while slot != end:
            form = code.forms[slot]
            if form is not None and form.flow == F.FLOW_NONE:
                i.form, i.word = form, code.word(slot)
                b.origin = t.offset = code.offset(slot)
                if form.sharing != 0 and slot in self.waits:
                    t.end_guard()
                    warp_barrier(t)
                t.guard_by(i.get(F.GUARD))
                if i.has(F.CONDITION) and form.mnemonic == "KIL" and i.get(F.CONDITION) != CONDITION_ALWAYS:
                    t.guard_with(self._guard_and_condition(i))
                if t.guard != FALSE:
                    lift_instruction(t, i)
            slot = following(slot)
        t.end_guard()
        ending = flow.endings[block]
        if ending == endings.GOES_ON:
            return NONE
        return self._end(block, ending, end)

    def _guard_and_condition(self, i: Instruction) -> Value:
        t = self.t
        t.end_guard()
        holds = condition(t, i.get(F.CONDITION))
        return holds if i.get(F.GUARD) == GUARD_ALWAYS else t.b.and_(t.pred(i.get(F.GUARD)), holds)

    def _end(self, block: i64, ending: i64, slot: i64) -> Value:
        t, flow = self.t, self.flow
        if ending == endings.CALLS or ending == endings.RETURNS:
            if not flow.frame_of[block].reentries:
                return NONE
            return self._push_call(flow.call_number[block]) if ending == endings.CALLS else self._pop_call()
        i = flow.code.instruction(slot)
        t.b.origin = t.offset = flow.code.offset(slot)
        if ending == endings.TESTS:
            return self._guard_and_condition(i)
        return (
            t.constant_at(i.get(F.BANK), source_a(t, i), i.signed(F.OFFSET)) if i.flag(F.INDIRECT) else source_a(t, i)
        )

    def _calls(self) -> Resource:
        """For a subroutine that calls itself: the number of each call that has not returned."""
        stack = self.call_stack
        if stack is None:
            self.t.program.allow_recursion()
            stack = self.call_stack = self.t.shader.add_resource(resources.LOCAL, "calls")
            stack.words = MAX_RECURSION
            self.call_depth = self.t.b.variable()
            self.t.shader.note(f"the code is recursive: a thread whose calls go over {MAX_RECURSION} deep ends there")
        return stack

    def _push_call(self, number: i64) -> Value:
        b, stack = self.t.b, self._calls()
        depth = b.get(self.call_depth)
        # An overflow is a trap on the guest.
        b.begin_if(b.ieq(depth, b.const(MAX_RECURSION)))
        b.return_()
        b.end_if()
        b.store(stack, depth, b.const(number))
        b.set(self.call_depth, b.offset(depth, 1))
        return NONE

    def _pop_call(self) -> Value:
        b, stack = self.t.b, self._calls()
        depth = b.offset(b.get(self.call_depth), -1)
        b.set(self.call_depth, depth)
        return b.load(stack, depth)
