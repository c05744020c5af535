"""The graph of the main program, of a subroutine, or of a rendezvous."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES
from shaderlift.frontends.ampere.flow import (
    ANNOUNCES,
    CALLS,
    CONDITIONAL,
    ENDING,
    EXITS,
    GOES_ON,
    IF_APART,
    IF_TOGETHER,
    JUMPS,
    MEETING,
    RETURNS,
    STARTS_BLOCK,
    SWITCHES,
    TARGET_SHIFT,
    Flow,
)
from shaderlift.ir.structure import Graph
from shaderlift.limits import MAX_INSTRUCTIONS

# What a block may do besides an ending or a test. The others are those of `rendezvous.py`.
GATHERS: Final = 9  # Runs the rendezvous that starts at the branch that ends it.
SCHEDULES: Final = 10  # Chooses the threads that go on.
WAITS: Final = 11  # At the WARPSYNC where it stands.
LEAVES: Final = 12  # For the instruction where it stands.
ACTION: Final = 15  # The mask of these. A call has its callee from TARGET_SHIFT up.

MAIN: Final = 0
SUBROUTINE: Final = 1
RENDEZVOUS: Final = 2


@final
class Routine:
    """Blocks run from `starts` up to `ends`, and then act. An empty block acts for the instruction before it.

    Structuring changes a graph, so each call needs its own.
    """

    def __init__(self, flow: Flow, entry: i64, kind: i64) -> None:
        self.flow: Final = flow
        self.entry = entry
        self.kind = kind
        self.starts = vec[i64](capacity=16)
        self.ends = vec[i64](capacity=16)
        self.actions = vec[i64](capacity=16)
        self.graph: Final = Graph()
        self.callees: Final[list[int]] = []
        self.length: i64 = 0
        self._returns = vec[i64]()
        self._return_sites = vec[i64]()  # Of the calls that are jumps.
        if kind == RENDEZVOUS:
            self._build_rendezvous()
        else:
            self._block(entry)
            self._link_all(-1)
        self._link_returns()
        if self.graph.size() > 1:
            self._announce_meetings()
        for start in self.starts:
            flow.blocks[start] = 0
        flow.charge(self.length, entry)

    def _add(self, start: i64, end: i64, action: i64) -> i64:
        self.starts = append(self.starts, start)
        self.ends = append(self.ends, end)
        self.actions = append(self.actions, action)
        return self.graph.add_block()

    def _block(self, start: i64) -> i64:
        """The block that an edge to this place leads to."""
        known = self.flow.blocks[start]
        if known:
            return known - 1
        if self.kind == RENDEZVOUS and start in self.flow.rendezvous[self.entry]:
            block = self._add(start, start, LEAVES)
        elif self.kind == RENDEZVOUS and self.flow.operation(start) == operations.WARPSYNC:
            block = self._add(start, start, WAITS)
        else:
            block = self._run(start)
        self.flow.blocks[start] = block + 1
        return block

    def _run(self, start: i64) -> i64:
        marks, end = self.flow.marks, start + 1
        while not marks[end - 1] & ENDING and not marks[end] & STARTS_BLOCK:
            end += 1
        self.length += end - start
        block = self._add(start, end, GOES_ON)
        if marks[start] & MEETING:
            self.graph.meet_at(block)
        return block

    def _link_all(self, head: i64) -> dict[int, int]:
        """Adds blocks until all have their edges. Those that wait lead to `head`; gives where they go on."""
        resumed: dict[int, int] = {}
        block: i64 = 0
        while block < self.graph.size():
            if self.starts[block] != self.ends[block]:
                self._link(block, self.ends[block])
            elif self.actions[block] == WAITS:
                self.graph.jump(block, head)
                resumed[self.starts[block]] = self._run(self.starts[block])
            block += 1
        return resumed

    def _link(self, block: i64, end: i64) -> None:
        flow, graph = self.flow, self.graph
        mark = flow.marks[end - 1]
        if self.kind == RENDEZVOUS:
            # Here threads take the ways that compilers make for those that are apart.
            mark = mark | JUMPS if mark & IF_APART else i64(GOES_ON) if mark & IF_TOGETHER else mark
        elif flow.rendezvous and end - 1 in flow.rendezvous:
            self.actions[block] = GATHERS
            self._switch(block, {place: place for place in flow.rendezvous[end - 1]})
            return
        ending, target = mark & ENDING, mark >> TARGET_SHIFT
        if mark & CONDITIONAL and ending:
            self.actions[block] = CONDITIONAL
            taken = self._block(target) if ending == JUMPS else self._add(end, end, GOES_ON)
            graph.branch(block, taken, self._block(end))
            if ending == JUMPS:
                return
            block = taken
        self.actions[block] = ending
        if ending == GOES_ON or ending == JUMPS:
            graph.jump(block, self._block(target if ending == JUMPS else end))
        elif ending == SWITCHES:
            self._switch(block, flow.cases[end - 1])
        elif ending == CALLS:
            if end - 1 in flow.cases:
                self._call_through_pointer(block, end)
            else:
                self._call(block, target, end)
        elif ending == RETURNS:
            if self.kind == MAIN:
                raise TranslationError("a return with no call before it", flow.offset(end - 1))
            self._returns = append(self._returns, block)

    def _switch(self, block: i64, places: dict[int, int]) -> None:
        cases = {value: int(self._block(place)) for value, place in places.items()}
        if cases:
            self.graph.switch(block, cases, list(cases.values())[-1])

    def _call(self, block: i64, callee: i64, return_site: i64) -> None:
        following = self._block(return_site)
        if self.kind == RENDEZVOUS or (self.kind == SUBROUTINE and callee in self.flow.recursive):
            self.actions[block] = JUMPS
            self._return_sites = append(self._return_sites, return_site)
            following = self._block(callee)
        else:
            self.actions[block] = CALLS | callee << TARGET_SHIFT
            self.callees.append(callee)
        self.graph.jump(block, following)

    def _call_through_pointer(self, block: i64, return_site: i64) -> None:
        """A pointer to no subroutine ends the thread, as a trap does."""
        cases: dict[int, int] = {}
        for pointer, callee in self.flow.cases[return_site - 1].items():
            call = self._add(return_site, return_site, GOES_ON)
            self._call(call, callee, return_site)
            cases[pointer] = call
        self.length += len(cases)
        self.actions[block] = SWITCHES
        self.graph.switch(block, cases, self._add(return_site, return_site, EXITS))

    def _link_returns(self) -> None:
        if not len(self._return_sites) or not len(self._returns):
            return
        leave = self._add(self.entry, self.entry, GOES_ON)
        cases = {int(site) * INSTRUCTION_BYTES: int(self._block(site)) for site in self._return_sites}
        for block in self._returns:
            self.flow.charge(len(cases), self.entry)
            self.actions[block] = SWITCHES
            self.graph.switch(block, cases, leave)

    def _build_rendezvous(self) -> None:
        """A loop whose head switches on the place where each thread goes on, or keeps it waiting."""
        graph, entry = self.graph, self.entry
        start = self._add(entry, entry, GOES_ON)
        head, idle = self._add(entry, entry, SCHEDULES), self._add(entry, entry, GOES_ON)
        graph.jump(start, head)
        graph.jump(idle, head)
        first = self._run(entry)
        cases = self._link_all(head)
        cases[entry] = first
        graph.switch(head, cases, idle)

    def _announce_meetings(self) -> None:
        """A BSSY names the instruction after its BSYNC."""
        marks, blocks = self.flow.marks, self.flow.blocks
        for block in range(self.graph.size()):
            for place in range(self.starts[block], self.ends[block]):
                if marks[place] & ANNOUNCES:
                    meeting = (marks[place] >> TARGET_SHIFT) - 1
                    if 0 <= meeting < len(blocks) and blocks[meeting] and marks[meeting] & MEETING:
                        self.graph.meet_at(blocks[meeting] - 1, block)


def survey_subroutines(flow: Flow) -> None:
    """Sets `flow.recursive`, by taking away subroutines that call none of those that remain, and `flow.inlined`."""
    callers: dict[int, list[int]] = {entry: [] for entry in flow.entries}
    remaining: dict[int, int] = {}
    lengths: dict[int, int] = {}
    flow.recursive, flow.work = set(), 0
    for entry in callers:
        routine = Routine(flow, entry, SUBROUTINE)
        lengths[entry] = routine.length
        callees = set(routine.callees)
        remaining[entry] = len(callees)
        for callee in callees:
            callers[callee].append(entry)
    flow.inlined = min(sum([lengths[entry] for entry in flow.entries]) - flow.work, MAX_INSTRUCTIONS)
    leaves = [entry for entry, count in remaining.items() if not count]
    while leaves:
        for caller in callers[leaves.pop()]:
            remaining[caller] -= 1
            if not remaining[caller]:
                leaves.append(caller)
    flow.recursive, flow.work = {entry for entry, count in remaining.items() if count}, 0
