"""Finds the instructions that can run, and marks those that change where a thread goes.

Places are instruction numbers. The warp's own bookkeeping (BSSY, BSYNC, BREAK) never changes where a thread goes, so it
only tells the graph where threads meet.
"""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES, Instruction
from shaderlift.frontends.ampere.jump_tables import JumpTables
from shaderlift.frontends.ampere.subroutines import Subroutines
from shaderlift.frontends.nvidia.program import Program
from shaderlift.frontends.nvidia.thread import PT
from shaderlift.ir.function import zeros
from shaderlift.limits import MAX_INSTRUCTIONS, too_large

# How an instruction ends its block.
GOES_ON: Final = 0
JUMPS: Final = 1
CALLS: Final = 2
RETURNS: Final = 3
EXITS: Final = 4
SWITCHES: Final = 5
ENDING: Final = 7
# Other marks on an instruction. The bits from TARGET_SHIFT up are where it jumps or calls.
CONDITIONAL: Final = 8
STARTS_BLOCK: Final = 16
MEETING: Final = 32
ANNOUNCES: Final = 64
IF_APART: Final = 128  # BRA.DIV, which is taken only in a rendezvous...
IF_TOGETHER: Final = 256  # ... and BRA.CONV, which is taken only outside.
TARGET_SHIFT: Final = 9

_DIVERGED: Final = 2
UNIFORM_TEST: Final = 10  # The layout of a BRA that also tests a uniform predicate.
_BY_REGISTER: Final = 1  # That of a CALL through a pointer.


@final
class Flow:
    def __init__(self, program: Program) -> None:
        self.i = i = Instruction(program.code, program.start)
        count = min(max(len(program.code) - program.start, 0) // INSTRUCTION_BYTES, 16 * MAX_INSTRUCTIONS)
        i.reached = [None] * count
        self.marks: Final = zeros(count + 1)
        self.blocks: Final = zeros(count + 1)  # For the routine that is being built, the block at each place, plus 1.
        self.program: Final = program
        self.tables: JumpTables | None = None
        # For a BRX or a call through a pointer: each value of its register, and the place that it leads to.
        self.cases: Final[dict[int, dict[int, int]]] = {}
        # For each branch that starts a rendezvous, the places at which threads leave it.
        self.rendezvous: Final[dict[int, list[int]]] = {}
        self.subroutines: Subroutines | None = None
        self.length: i64 = 0
        self.inlined: i64 = 0  # A guess at the instructions that inlining adds.
        self.work: i64 = 0
        # Subroutines that call themselves, or one that does. Among them a call is a jump, and a return a switch.
        self.recursive: set[int] = set()
        self._pending = vec[i64]([0])
        self.entries: Final[list[int]] = []  # The callee of each call.

    def explore(self) -> None:
        """Decodes all that can run, into `i.reached`."""
        i, marks = self.i, self.marks
        reached = i.reached
        while len(self._pending):
            self._pending, place = pop(self._pending)
            while place >= len(reached) or reached[place] is None:
                form = i.decode(i.start + place * INSTRUCTION_BYTES)
                self.length += 1
                if self.length > MAX_INSTRUCTIONS or place >= len(reached):
                    raise too_large("instructions", MAX_INSTRUCTIONS, i.offset)
                reached[place] = form
                if operations.BSYNC <= form.operation <= operations.BPT:
                    mark = self._classify(place)
                    marks[place] |= mark
                    if mark & ENDING:
                        if mark & CONDITIONAL or mark & ENDING == CALLS:
                            self.reach(place + 1)
                        break
                place += 1

    def offset(self, place: i64) -> i64:
        return self.i.start + place * INSTRUCTION_BYTES

    def target(self, place: i64) -> i64:
        return self.marks[place] >> TARGET_SHIFT

    def operation(self, place: i64) -> i64:
        """-1 for an instruction that cannot run."""
        form = self.i.reached[place]
        return i64(-1) if form is None else form.operation

    def _place(self, offset: i64) -> i64:
        place = (offset - self.i.start) // INSTRUCTION_BYTES
        if not self.i.holds(offset) or place >= len(self.i.reached):
            raise TranslationError("the target is outside the code, or between instructions", self.i.offset)
        return place

    def reach(self, place: i64) -> None:
        if place >= len(self.i.reached):
            raise TranslationError("the code ends before the program does", self.i.offset)
        self.marks[place] |= STARTS_BLOCK
        self._pending = append(self._pending, place)

    def _classify(self, place: i64) -> i64:
        i = self.i
        operation = i.form.operation
        tests = i.get(F.GUARD) != PT or (operation != operations.BPT and i.get(F.PP) != PT)
        conditional: i64 = CONDITIONAL if tests else 0
        if operation == operations.BRA:
            return self._classify_branch(i64(CONDITIONAL) if i.form.layout == UNIFORM_TEST else conditional)
        if operation == operations.CALL:
            return self._classify_call(place) | conditional
        if operation == operations.BRX:
            if self.tables is None:
                self.tables = JumpTables(self.program)
            cases = {value: self._place(offset) for value, offset in self.tables.read(i.offset).items()}
            self.cases[place] = {value: int(case) for value, case in cases.items()}
            for case in cases.values():
                self.reach(case)
            return SWITCHES | conditional
        if operation == operations.EXIT or operation == operations.BPT:
            return EXITS | conditional
        if operation == operations.RET:
            return RETURNS | conditional
        if operation == operations.BSSY:
            return ANNOUNCES | max((i.target(F.MERGE_TARGET) - i.start) // INSTRUCTION_BYTES, 0) << TARGET_SHIFT
        if operation == operations.BSYNC or operation == operations.WARPSYNC:
            return STARTS_BLOCK | MEETING
        return GOES_ON

    def _classify_branch(self, conditional: i64) -> i64:
        """The threads that a warp operation names are together in structured code, so its slow path seldom runs."""
        test, target = self.i.get(F.BRANCH_TEST), self._place(self.i.target(F.TARGET))
        mark = conditional | target << TARGET_SHIFT
        if test == _DIVERGED:
            return mark | STARTS_BLOCK | MEETING | IF_APART
        self.reach(target)
        return mark | JUMPS | (STARTS_BLOCK | MEETING | IF_TOGETHER if test > _DIVERGED else 0)

    def _classify_call(self, place: i64) -> i64:
        i, subroutines = self.i, self.subroutines
        if subroutines is None:
            subroutines = self.subroutines = Subroutines(i.code, i.start)
        if i.form.layout == _BY_REGISTER:
            callees = subroutines.starts()
            self.charge(len(callees), place)
            self.cases[place] = {entry * INSTRUCTION_BYTES: entry for entry in callees}
            self.entries.extend(callees)
            for entry in callees:
                self.reach(entry)
            return CALLS
        target = self._place(i.target(F.TARGET))
        self.reach(target)
        if not subroutines.is_call(i.offset):
            return JUMPS | target << TARGET_SHIFT
        self.entries.append(target)
        return CALLS | target << TARGET_SHIFT

    def charge(self, instructions: i64, place: i64) -> None:
        self.work += instructions
        if self.work > MAX_INSTRUCTIONS:
            what = "instructions, counting a subroutine once for each call"
            raise too_large(what, MAX_INSTRUCTIONS, self.offset(place))
