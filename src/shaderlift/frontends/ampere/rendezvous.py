"""Threads that reach one warp operation from different branches, as CUDA allows from Volta on.

Before such an operation, a compiler tests whether the threads of its mask are together. If not, they call a subroutine
that all uses share, and wait at its WARPSYNC. Structured code runs one arm after the other, so arms that name the same
mask become a rendezvous: a loop in which each thread runs until it waits, and goes on once its whole mask is there.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES
from shaderlift.frontends.ampere.flow import (
    ANNOUNCES,
    CALLS,
    CONDITIONAL,
    ENDING,
    GOES_ON,
    IF_APART,
    IF_TOGETHER,
    JUMPS,
    RETURNS,
    STARTS_BLOCK,
    SWITCHES,
    TARGET_SHIFT,
    Flow,
)
from shaderlift.frontends.ampere.routines import survey_subroutines
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.divergence import IN_WAVE, barriers_before, divergence
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import FALSE, TRUE, ZERO

# The place of each test or call that a lift came to, with the value of a mask that it names and its scope in the IR.
Masks = list[tuple[int, int, int]]

# A set of such places has a bit for each, shared if there are more, and this one for a way back to a loop's head.
_PLACE_BITS: Final = 60
_REPEATS: Final[i64] = 1 << 60
_NOWHERE: Final = -1


def find_rendezvous(flow: Flow, masks: Masks, b: Builder) -> bool:
    """Fills `flow.rendezvous`, and says whether there is any."""
    forks = dict.fromkeys(_forks(flow, masks), 0)
    forks.update(_successive_forks(flow, masks, b))
    if not forks:
        return False
    _explore_slow_paths(flow)
    covered: set[int] = set()
    for fork in sorted(forks):
        if fork not in covered:
            _try_rendezvous(flow, fork, forks[fork], covered)
    survey_subroutines(flow)
    return bool(flow.rendezvous)


def _forks(flow: Flow, masks: Masks) -> list[int]:
    """The branches with two arms that each name one mask, at a place which the other does not come to."""
    marks, count = flow.marks, len(flow.i.reached)
    bits: dict[int, int] = {}
    by_mask: dict[int, int] = {}
    for site, mask, _ in masks:
        by_mask[mask] = by_mask.get(mask, 0) | bits.setdefault(site, 1 << len(bits) % _PLACE_BITS)
    groups = vec[i64](list({group for group in by_mask.values() if group & (group - 1)})[:_PLACE_BITS])
    found: list[int] = []
    if not len(groups):
        return found
    # For each place, those that follow before the BSYNC that it lies under. Compilers lay code out in its order.
    ahead = vec[i64]([0] * (count + 1))
    for place in range(count - 1, -1, -1):
        operation, mark = flow.operation(place), marks[place]
        if operation < 0 or operation == operations.BSYNC:
            continue
        if mark & ANNOUNCES and place < mark >> TARGET_SHIFT <= count:
            ahead[place] = ahead[mark >> TARGET_SHIFT]
            continue
        forks = False
        for way in _ways(flow, place, False):
            arm = ahead[way] if way > place else _REPEATS
            forks = forks or _are_rivals(ahead[place], arm, groups)
            ahead[place] |= arm
        ahead[place] |= bits.get(place, 0)
        if forks:
            found.append(place)
    return found[::-1]


def _successive_forks(flow: Flow, masks: Masks, b: Builder) -> dict[int, int]:
    """Branches in a row, with no barrier between, that may each let other lanes name one mask: the first and last."""
    fn = b.fn
    nested = {(mask, scope) for _, mask, scope in masks if scope and fn.op(scope) != ops.LOOP}
    if len(nested) == len({mask for mask, _ in nested}):
        return {}
    differs, barriers = divergence(b.shader, fn), barriers_before(fn)
    rows: dict[tuple[int, int, int], list[int]] = {}
    seen: set[tuple[int, int]] = set()
    for _, mask, scope in masks:
        while scope and (mask, scope) not in seen:
            seen.add((mask, scope))
            opener = _opener(fn, scope)
            outer = int(fn.scope(opener))
            if fn.op(opener) != ops.LOOP and differs[opener] & IN_WAVE:
                rows.setdefault((mask, outer, int(barriers[opener])), []).append(scope)
            scope = outer
    found: dict[int, int] = {}
    for arms in rows.values():
        places = [(fn.origin(_opener(fn, arm)) - flow.i.start) // INSTRUCTION_BYTES for arm in arms]
        first, last = int(min(places)), int(max(places))
        conditions = {(int(fn.arg(_opener(fn, arm), 0)), int(fn.op(arm))) for arm in arms}
        if 0 <= first < last and len(conditions) > 1 and flow.marks[first] & ENDING in (JUMPS, SWITCHES):
            found[first] = max(found.get(first, 0), last)
    return found


def _opener(fn: Function, arm: Value) -> Value:
    return fn.imm(arm) if fn.op(arm) == ops.ELSE or fn.op(arm) == ops.CASE else arm


def _are_rivals(one: i64, other: i64, groups: vec[i64]) -> bool:
    if (one ^ other) & _REPEATS:
        return False  # A loop and what follows it.
    return any(one & ~other & group and other & ~one & group for group in groups)


def _ways(flow: Flow, place: i64, apart: bool) -> list[int]:
    """Where a thread may go next in the same routine, if it is or is not apart from its mask."""
    mark = flow.marks[place]
    if apart and mark & (IF_APART | IF_TOGETHER):
        mark = mark | JUMPS if mark & IF_APART else i64(GOES_ON)
    ending = mark & ENDING
    ways: list[int] = [place + 1] if ending == GOES_ON or ending == CALLS or mark & CONDITIONAL else []
    if ending == JUMPS:
        ways.append(mark >> TARGET_SHIFT)
    elif ending == SWITCHES:
        ways.extend(flow.cases[place].values())
    return ways


def _explore_slow_paths(flow: Flow) -> None:
    marks = flow.marks
    for place in range(len(marks)):
        if marks[place] & (IF_APART | IF_TOGETHER):
            flow.reach(place + 1)
            flow.reach(marks[place] >> TARGET_SHIFT)
    flow.explore()


def _try_rendezvous(flow: Flow, fork: i64, last: i64, covered: set[int]) -> None:
    """It ends at the BSYNC or the RET that the branch lies under, or the `last` one of a row.

    A host's barrier cannot be inside it.
    """
    marks = flow.marks
    own: set[int] = set()
    called: set[int] = set()
    announced: set[int] = set()
    exits: list[int] = []
    work = [(int(fork), False)]
    while work:
        place, in_callee = work.pop()
        seen = called if in_callee else own
        if place in seen:
            continue
        seen.add(place)
        flow.charge(1, fork)
        operation, mark = flow.operation(place), marks[place]
        if last and operation == operations.BAR and not in_callee:
            exits.append(place)
            continue
        through_pointer = mark & ENDING == CALLS and place in flow.cases
        if operation < 0 or operation == operations.BAR or through_pointer or (place in own and place in called):
            return
        closes = operation == operations.BSYNC and place not in announced and place > last
        if not in_callee and (mark & ENDING == RETURNS or closes):
            exits.append(place)
            continue
        if mark & ANNOUNCES and place > last:
            announced.add((mark >> TARGET_SHIFT) - 1)
        elif mark & ENDING == CALLS:
            work.append((mark >> TARGET_SHIFT, True))
        work += [(way, in_callee) for way in _ways(flow, place, True)]
    for place in exits:
        marks[place] |= STARTS_BLOCK
    covered.update(own)
    flow.rendezvous[fork] = exits


@final
class Scheduler:
    """Each thread of a rendezvous has the place where it has stopped, and the mask of those that it waits for."""

    def __init__(self, b: Builder, entry: i64) -> None:
        self.b: Final = b
        self.place = b.temporary(b.const(entry))
        self.mask = b.temporary(ZERO)

    def stop_at(self, place: i64, mask: Value) -> None:
        self.b.set(self.place, self.b.const(place))
        self.b.set(self.mask, mask)

    def choose(self) -> Value:
        """Its place for each thread of one mask that is all there, and no place for the others.

        Threads that have left count as there. If no mask is whole the guest would hang, and all go on.
        """
        b = self.b
        place, mask, present = b.get(self.place), b.get(self.mask), b.extract(b.ballot(TRUE), 0)
        chosen = b.temporary(FALSE)
        b.begin_loop()
        first_mask = b.read_first(mask)
        alike = b.and_(b.ieq(mask, first_mask), b.ieq(place, b.read_first(place)))
        missing = b.iand(b.iand(first_mask, present), b.inot(b.extract(b.ballot(alike), 0)))
        b.set(chosen, b.and_(alike, b.ieq(missing, ZERO)))
        b.break_if(b.or_(alike, b.ieq(missing, ZERO)))
        b.end_loop()
        goes = b.take(chosen)
        return b.select(b.or_(goes, b.not_(b.vote_any(goes))), place, b.const(_NOWHERE))

    def finish(self) -> Value:
        """The place at which the thread has left."""
        self.b.take(self.mask)
        return self.b.take(self.place)
