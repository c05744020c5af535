"""Finds the instructions that can run, and the graph of the main program and of each subroutine.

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
from shaderlift.frontends.ampere.templates import IMMEDIATE
from shaderlift.frontends.nvidia.program import Program
from shaderlift.frontends.nvidia.thread import PT
from shaderlift.ir.structure import Graph
from shaderlift.limits import MAX_INSTRUCTIONS, too_large

# How an instruction ends its block.
GOES_ON: Final = 0
JUMPS: Final = 1
CALLS: Final = 2
RETURNS: Final = 3
EXITS: Final = 4
SWITCHES: Final = 5
ENDING: Final = 7
# Other marks on an instruction. The bits from _TARGET_SHIFT up are where it jumps or calls.
CONDITIONAL: Final = 8
_STARTS_BLOCK: Final = 16
_MEETING: Final = 32
_ANNOUNCES: Final = 64
_TARGET_SHIFT: Final = 8

_DIVERGED: Final = 2
_UNIFORM_TEST: Final = 10  # The layout of a BRA that also tests a uniform predicate.


@final
class Routine:
    """Blocks run from `starts` up to `ends`. The last instruction of a block that ends in a test has a second, empty
    block, whose `starts` equals its `ends`, for what it does when the test holds."""

    def __init__(self) -> None:
        self.starts = vec[i64](capacity=16)
        self.ends = vec[i64](capacity=16)
        # What a block does after its instructions: an ending, or CONDITIONAL for a test.
        self.actions = vec[i64](capacity=16)
        self.graph: Final = Graph()
        self.callees: Final[list[int]] = []
        self.length: i64 = 0

    def add_block(self, start: i64, end: i64) -> i64:
        self.starts = append(self.starts, start)
        self.ends = append(self.ends, end)
        self.actions = append(self.actions, GOES_ON)
        return self.graph.add_block()


@final
class Flow:
    def __init__(self, program: Program) -> None:
        self.i = i = Instruction(program.code, program.start)
        count = min(max(len(program.code) - program.start, 0) // INSTRUCTION_BYTES, 16 * MAX_INSTRUCTIONS)
        i.reached = [None] * count
        self.marks: Final = vec[i64]([0] * (count + 1))
        self.program: Final = program
        self.tables: JumpTables | None = None
        self.cases: dict[int, dict[int, int]] = {}
        self.length: i64 = 0
        self.inlined: i64 = 0  # A guess at the instructions that inlining adds.
        self.work: i64 = 0
        # Subroutines that call themselves, or one that does. Among them a call is a jump, and a return a switch.
        self.recursive: set[int] = set()
        self._pending = vec[i64]([0])
        self._entries: Final[list[int]] = []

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
                            self._reach(place + 1)
                        break
                place += 1
        if self._entries:
            self._find_recursion()

    def offset(self, place: i64) -> i64:
        return self.i.start + place * INSTRUCTION_BYTES

    def target(self, place: i64) -> i64:
        return self.marks[place] >> _TARGET_SHIFT

    def _place(self, offset: i64) -> i64:
        place = (offset - self.i.start) // INSTRUCTION_BYTES
        if not self.i.holds(offset) or place >= len(self.i.reached):
            raise TranslationError("the target is outside the code, or between instructions", self.i.offset)
        return place

    def _reach(self, place: i64) -> None:
        if place >= len(self.i.reached):
            raise TranslationError("the code ends before the program does", self.i.offset)
        self.marks[place] |= _STARTS_BLOCK
        self._pending = append(self._pending, place)

    def _classify(self, place: i64) -> i64:
        i = self.i
        operation = i.form.operation
        tests = i.get(F.GUARD) != PT or (operation != operations.BPT and i.get(F.PP) != PT)
        conditional: i64 = CONDITIONAL if tests else 0
        meeting: i64 = 0
        if operation == operations.BRA or operation == operations.CALL:
            if operation == operations.BRA:
                # The lanes that a warp operation names are together in structured code, so its slow path never runs.
                if i.get(F.BRANCH_TEST) >= _DIVERGED:
                    meeting = _STARTS_BLOCK | _MEETING
                if i.get(F.BRANCH_TEST) == _DIVERGED:
                    return meeting
                if i.form.layout == _UNIFORM_TEST:
                    conditional = CONDITIONAL
            target = self._place(i.target(F.TARGET))
            self._reach(target)
            calls = operation == operations.CALL and self._has_return_address(place)
            if calls:
                self._entries.append(target)
            return (CALLS if calls else JUMPS) | conditional | meeting | target << _TARGET_SHIFT
        if operation == operations.BRX:
            if self.tables is None:
                self.tables = JumpTables(self.program)
            cases = {value: self._place(offset) for value, offset in self.tables.read(i.offset).items()}
            self.cases[place] = {value: int(case) for value, case in cases.items()}
            for case in cases.values():
                self._reach(case)
            return SWITCHES | conditional
        if operation == operations.EXIT or operation == operations.BPT:
            return EXITS | conditional
        if operation == operations.RET:
            return RETURNS | conditional
        if operation == operations.BSSY:
            return _ANNOUNCES | max(i.target(F.MERGE_TARGET) // INSTRUCTION_BYTES, 0) << _TARGET_SHIFT
        if operation == operations.BSYNC or operation == operations.WARPSYNC:
            return _STARTS_BLOCK | _MEETING
        return GOES_ON

    def _has_return_address(self, call: i64) -> bool:
        """Compilers also use CALL as a long jump. Before a real one, they put the address after it in a register."""
        other = Instruction(self.i.code, self.i.start)
        place = call - 1
        while place >= 0 and not self.marks[place] & ENDING and other.try_decode(self.offset(place)):
            if other.form.wide == IMMEDIATE and other.get(F.IMMEDIATE) == (call + 1) * INSTRUCTION_BYTES:
                if other.form.operation == operations.MOV or (
                    other.form.operation == operations.IMAD and other.form.swapped
                ):
                    return True
            if other.form.operation == operations.CALL:
                break
            place -= 1
        return False

    def _find_recursion(self) -> None:
        """Takes away subroutines that call none of those that remain."""
        callers: dict[int, list[int]] = {entry: [] for entry in self._entries}
        remaining: dict[int, int] = {}
        lengths: dict[int, int] = {}
        for entry in callers:
            routine = self.routine(entry, False)
            lengths[entry] = routine.length
            callees = set(routine.callees)
            remaining[entry] = len(callees)
            for callee in callees:
                callers[callee].append(entry)
        self.inlined = min(sum([lengths[entry] for entry in self._entries]) - self.work, MAX_INSTRUCTIONS)
        leaves = [entry for entry, count in remaining.items() if not count]
        while leaves:
            for caller in callers[leaves.pop()]:
                remaining[caller] -= 1
                if not remaining[caller]:
                    leaves.append(caller)
        self.recursive = {entry for entry, count in remaining.items() if count}
        self.work = 0

    def routine(self, entry: i64, is_main: bool) -> Routine:
        """A new graph, since structuring changes one."""
        routine, marks = Routine(), self.marks
        graph = routine.graph
        numbers: dict[int, int] = {}
        returns: list[int] = []
        return_sites: list[int] = []
        self._block(routine, numbers, entry)
        block: i64 = 0
        while block < graph.size():
            acting, end = block, routine.ends[block]
            block += 1
            if routine.starts[acting] == end:
                continue
            mark = marks[end - 1]
            ending, target = mark & ENDING, mark >> _TARGET_SHIFT
            if ending == CALLS and not is_main and target in self.recursive:
                ending = JUMPS
                return_sites.append(end)
                self._block(routine, numbers, end)
            if mark & CONDITIONAL and ending:
                routine.actions[acting] = CONDITIONAL
                taken = self._block(routine, numbers, target) if ending == JUMPS else routine.add_block(end, end)
                graph.branch(acting, taken, self._block(routine, numbers, end))
                if ending == JUMPS:
                    continue
                acting = taken
            routine.actions[acting] = ending
            if ending == GOES_ON or ending == CALLS or ending == JUMPS:
                graph.jump(acting, self._block(routine, numbers, target if ending == JUMPS else end))
                if ending == CALLS:
                    routine.callees.append(target)
            elif ending == SWITCHES:
                cases = {
                    value: int(self._block(routine, numbers, place)) for value, place in self.cases[end - 1].items()
                }
                graph.switch(acting, cases, list(cases.values())[-1])
            elif ending == RETURNS:
                if is_main:
                    raise TranslationError("a return with no call before it", self.offset(end - 1))
                returns.append(acting)
        if graph.size() > 1:
            self._announce_meetings(routine, numbers)
        if return_sites and returns:
            leave = routine.add_block(entry, entry)
            for returning in returns:
                routine.actions[returning] = SWITCHES
                self._charge(len(return_sites), entry)
                graph.switch(returning, {site * INSTRUCTION_BYTES: numbers[site] for site in return_sites}, leave)
        self._charge(routine.length, entry)
        return routine

    def _announce_meetings(self, routine: Routine, numbers: dict[int, int]) -> None:
        """A BSSY names the instruction after its BSYNC."""
        for start, block in numbers.items():
            for place in range(start, routine.ends[block]):
                if self.marks[place] & _ANNOUNCES:
                    meeting = (self.marks[place] >> _TARGET_SHIFT) - 1
                    if meeting in numbers and self.marks[meeting] & _MEETING:
                        routine.graph.meet_at(numbers[meeting], block)

    def _charge(self, instructions: i64, entry: i64) -> None:
        self.work += instructions
        if self.work > MAX_INSTRUCTIONS:
            raise too_large(
                "instructions, counting a subroutine once for each call", MAX_INSTRUCTIONS, self.offset(entry)
            )

    def _block(self, routine: Routine, numbers: dict[int, int], start: i64) -> i64:
        known = numbers.get(start)
        if known is not None:
            return known
        marks, end = self.marks, start + 1
        while not marks[end - 1] & ENDING and not marks[end] & _STARTS_BLOCK:
            end += 1
        routine.length += end - start
        block = routine.add_block(start, end)
        numbers[start] = block
        if marks[start] & _MEETING:
            routine.graph.meet_at(block)
        return block
