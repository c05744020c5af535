"""The control-flow graph. Maxwell's reconvergence stack is followed while translating, so none is left at run time.

A block is a place in the code together with the stack there. Pushes name fixed targets, so each pop has one target,
and a subroutine comes out once for each chain of calls that leads to it. Only recursion needs state at run time.
"""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.code import NOWHERE, Code, following, is_conditional, is_never_taken
from shaderlift.frontends.maxwell.decode import Instruction
from shaderlift.frontends.maxwell.leaks import join_copies
from shaderlift.frontends.maxwell.reach import decode_reachable
from shaderlift.frontends.maxwell.targets import JumpTable, Targets
from shaderlift.ir.structure import Graph
from shaderlift.job import Job
from shaderlift.limits import MAX_INSTRUCTIONS, MAX_NESTING, too_large

# What a block does after its plain instructions.
GOES_ON: Final = 0
TESTS: Final = 1  # The guard and condition of the instruction at its end.
LOOKS_UP: Final = 2  # Switches on the BRX at its end.
CALLS: Final = 3
RETURNS: Final = 4

_EMPTY: Final = 0
_ANY_CALLEE: Final = -2  # Of a call through a pointer.
# Entries that a loop pushed and did not pop. Their `target` is a bit for each kind among them.
_STALE: Final = 7
_PUSHERS: Final = ["SSY", "PBK", "PCNT", "PRET", "PLONGJMP", "PEXIT"]


@final
class Frame:
    """One inlined copy of a subroutine."""

    def __init__(self, callee: i64) -> None:
        self.callee = callee
        self.return_block: i64 = NOWHERE
        # The blocks after the calls that come back into this copy. The first has the number 1.
        self.reentries: Final[list[int]] = []


@final
class Flow:
    def __init__(self, code: Code, job: Job) -> None:
        self.code: Final = code
        self.targets = Targets(code, job)
        self.flags_read = decode_reachable(code, self.targets)
        self.graph: Final = Graph()
        # For each block.
        self.starts = vec[i64]()
        self.ends = vec[i64]()
        self.endings = vec[i64]()
        self.stacks = vec[i64]()
        # For blocks that call or return: the frame, and a call's number there, which is 0 for the first.
        self.frame_of: dict[int, Frame] = {}
        self.call_number: dict[int, int] = {}
        self.length: i64 = 0
        # For each entry of any stack. A stack is its top entry, and equal stacks are one.
        self._below = vec[i64]([_EMPTY])
        self._kinds = vec[i64]([NOWHERE])
        self._entry_targets = vec[i64]([NOWHERE])
        self._depths = vec[i64]([0])
        self._entries: dict[int, int] = {}
        self._frames: dict[int, Frame] = {}
        self._pushed: set[int] = set()
        self._pushing_blocks: dict[int, int] = {}
        self._popping_blocks: dict[int, list[int]] = {}
        self._blocks: dict[int, int] = {}
        self._work = vec[i64]()
        self._block_at(1, _EMPTY)
        while len(self._work):
            self._work, block = pop(self._work)
            self._trace(block)
        for frame in self._frames.values():
            if frame.reentries and frame.return_block != NOWHERE:
                cases = {index + 1: block for index, block in enumerate(frame.reentries)}
                self.graph.switch(frame.return_block, cases, self.graph.target(frame.return_block, 0))
        if len(self._below) > 1:
            self._join_leaked_copies()

    def _join_leaked_copies(self) -> None:
        """A branch may leave an entry behind that nothing pops. Its lanes then share the code of those without it.

        In a copy of their own they would not meet the others at a barrier.
        """
        twins: dict[int, dict[int, int]] = {}
        for block in range(len(self.stacks)):
            entry = self.stacks[block]
            if entry != _EMPTY and self.endings[block] != LOOKS_UP:
                twin = self._blocks.get(self._below[entry] << 24 | self.starts[block])
                if twin is not None and entry not in self._frames and self._kinds[entry] != _STALE:
                    twins.setdefault(entry, {})[block] = twin
        if twins:
            join_copies(self.graph, twins, self._popping_blocks, self._pushing_blocks)

    def _new_block(self, slot: i64, stack: i64, ending: i64) -> i64:
        self.starts = append(self.starts, slot)
        self.ends = append(self.ends, slot)
        self.endings = append(self.endings, ending)
        self.stacks = append(self.stacks, stack)
        return self.graph.add_block()

    def _block_at(self, slot: i64, stack: i64) -> i64:
        key = stack << 24 | slot
        block: i64 = self._blocks.get(key, NOWHERE)
        if block == NOWHERE:
            block = self._new_block(slot, stack, GOES_ON)
            self._blocks[key] = block
            self._work = append(self._work, block)
        return block

    def _trace(self, block: i64) -> None:
        code = self.code
        slot, stack = self.starts[block], self.stacks[block]
        while True:
            form = code.forms[slot]
            if form is None:
                raise code.not_an_instruction(slot)
            self.length += 1
            if form.flow == F.FLOW_PUSH:
                i = code.instruction(slot)
                stack = self._push(slot, stack, i.get(F.TOKEN), self.targets.of_jump(slot, i))
                self._pushing_blocks[stack] = block
            elif form.flow != F.FLOW_NONE and not is_never_taken(code.instruction(slot)):
                self.ends[block] = slot
                self._end(block, slot, stack, code.instruction(slot))
                break
            elif form.sharing == F.SHARING_BARRIER:
                self.graph.has_barrier(block)
            slot = following(slot)
            if code.landings[slot]:
                self.ends[block] = slot
                self.graph.jump(block, self._block_at(slot, stack))
                break
        if self.length > MAX_INSTRUCTIONS:
            raise too_large("instructions, counting a subroutine for each call", MAX_INSTRUCTIONS, code.offset(slot))

    def _end(self, block: i64, slot: i64, stack: i64, i: Instruction) -> None:
        conditional = is_conditional(i)
        if i.form.flow == F.FLOW_CALL:
            callee = self.targets.of_jump(slot, i)
            taken = self._block_at(callee, self._call(block, slot, stack, callee))
        elif i.form.flow == F.FLOW_POP:
            taken = self._pop(block, slot, stack, i.get(F.TOKEN))
        elif i.form.flow == F.FLOW_TABLE:
            table = self.targets.of_table(slot, i)
            if table.is_call():
                stack = self._call(block, slot, self._below[stack], _ANY_CALLEE)
            taken = self._look_up(slot, stack, table)
        else:
            target = self.targets.of_jump(slot, i)
            # Compilers end code with a branch to itself, which only a killed pixel or a trapped thread comes to.
            taken = i64(NOWHERE) if target == slot and not conditional else self._block_at(target, stack)
        if conditional:
            self.endings[block] = TESTS
            if taken == NOWHERE:
                taken = self._new_block(NOWHERE, _EMPTY, GOES_ON)
            self.graph.branch(block, taken, self._block_at(following(slot), stack))
        elif taken != NOWHERE:
            self.graph.jump(block, taken)

    def _look_up(self, slot: i64, stack: i64, table: JumpTable) -> i64:
        block = self._new_block(slot, stack, LOOKS_UP)
        self.length += len(table.slots)
        cases: dict[int, int] = {}
        for index in range(len(table.slots)):
            cases[table.entries[index]] = self._block_at(table.slots[index], stack)
        # A pointer to no subroutine ends the thread, as a trap does.
        default = self._new_block(NOWHERE, _EMPTY, GOES_ON) if table.is_call() else i64(cases[table.entries[-1]])
        self.graph.switch(block, cases, default)
        return block

    def _entry(self, slot: i64, below: i64, kind: i64, target: i64) -> i64:
        key = below << 27 | target << 3 | kind
        entry: i64 = self._entries.get(key, NOWHERE)
        if entry == NOWHERE:
            if self._depths[below] >= MAX_NESTING:
                raise too_large("entries on the reconvergence stack", MAX_NESTING, self.code.offset(slot))
            entry = len(self._below)
            self._entries[key] = entry
            self._below = append(self._below, below)
            self._kinds = append(self._kinds, kind)
            self._entry_targets = append(self._entry_targets, target)
            self._depths = append(self._depths, self._depths[below] + 1)
        return entry

    def _push(self, slot: i64, stack: i64, kind: i64, target: i64) -> i64:
        if slot in self._pushed:
            stack = self._without_earlier_trip(slot, stack, kind, target)
        self._pushed.add(slot)
        return self._entry(slot, stack, kind, target)

    def _without_earlier_trip(self, slot: i64, stack: i64, kind: i64, target: i64) -> i64:
        """A loop may leave entries behind for a later pop to unwind. One mark stands for any number of them."""
        entry = stack
        kinds: i64 = 0
        while entry != _EMPTY and entry not in self._frames:
            kinds |= self._entry_targets[entry] if self._kinds[entry] == _STALE else 1 << self._kinds[entry]
            below = self._below[entry]
            if self._kinds[entry] == kind and self._entry_targets[entry] == target:
                if self._kinds[below] == _STALE:
                    kinds |= self._entry_targets[below]
                    below = self._below[below]
                return self._entry(slot, below, _STALE, kinds)
            entry = below
        return stack

    def _pop(self, popper: i64, slot: i64, stack: i64, kind: i64) -> i64:
        """The block that the nearest entry of this kind names, or NOWHERE for the end of the program."""
        entry = stack
        while entry != _EMPTY and self._kinds[entry] != kind:
            if self._kinds[entry] == _STALE and self._entry_targets[entry] >> kind & 1:
                raise TranslationError("the stack's depth here depends on a loop's trips", self.code.offset(slot))
            entry = self._below[entry]
        if entry == _EMPTY:
            if kind == F.TOKEN_EXIT or kind == F.TOKEN_RETURN:
                return NOWHERE
            raise TranslationError(f"no {_PUSHERS[kind]} comes before it", self.code.offset(slot))
        self._popping_blocks.setdefault(entry, []).append(popper)
        block = self._block_at(self._entry_targets[entry], self._below[entry])
        frame = self._frames.get(entry)
        if frame is not None:
            if frame.return_block == NOWHERE:
                frame.return_block = self._new_block(NOWHERE, _EMPTY, RETURNS)
                self.frame_of[frame.return_block] = frame
                self.graph.jump(frame.return_block, block)
            block = frame.return_block
        self.graph.meet_at(block, self._pushing_blocks.get(entry, -1))
        return block

    def _call(self, block: i64, slot: i64, stack: i64, callee: i64) -> i64:
        """Gives the stack that the callee starts with."""
        self.endings[block] = CALLS
        entry = stack
        while entry != _EMPTY and not (entry in self._frames and self._frames[entry].callee == callee):
            entry = self._below[entry]
        if entry == _EMPTY:
            entry = self._entry(slot, stack, F.TOKEN_RETURN, following(slot))
            frame = self._frames.setdefault(entry, Frame(callee))
            self.call_number[block] = 0
        else:
            frame = self._frames[entry]
            frame.reentries.append(self._block_at(following(slot), stack))
            self.call_number[block] = len(frame.reentries)
        self.frame_of[block] = frame
        return entry
