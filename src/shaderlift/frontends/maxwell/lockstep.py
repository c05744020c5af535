"""Finds where code relies on a warp running in lockstep, by passing data through memory with no barrier."""

from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.code import GUARD_ALWAYS, following
from shaderlift.frontends.maxwell.decode import Instruction, form_of_row
from shaderlift.frontends.maxwell.flow import Flow

_SHARED: Final[i64] = F.SHARING_LOAD | F.SHARING_STORE | F.SHARING_ATOMIC
_BUFFERS: Final[i64] = _SHARED << F.SHARING_BUFFERS
_ACCESSES: Final[i64] = _SHARED | _BUFFERS
_LOADS: Final[i64] = F.SHARING_LOAD | F.SHARING_LOAD << F.SHARING_BUFFERS
_VOLATILE: Final = 3  # The cache modes CV and WT.

# A state has the kinds of access since the lanes last met, and above them those that a fence has followed.
_FENCED: Final = 8
_SEEN: Final = 1 << 16


def waits_of(flow: Flow) -> set[int]:
    """The slots before which the warp's lanes must meet.

    They meet between two accesses that a fence separates, unless both are loads. Shared and volatile memory need no
    fence, but most kernels load a word and store it back between two barriers, and must not pay for that. So those
    slots count only if something is read after it was written, or a fence has shown that the code relies on its warp.
    """
    waits: set[int] = set()
    code, graph = flow.code, flow.graph
    i = Instruction(form_of_row(0), 0)
    relied_on = False
    before = vec[i64]([0] * graph.size())
    before[0] = _SEEN
    work = vec[i64]([0])
    while len(work):
        work, block = pop(work)
        state = before[block]
        slot = flow.starts[block]
        while slot != flow.ends[block]:
            form = code.forms[slot]
            if form is not None and form.sharing:
                i.form, i.word = form, code.word(slot)
                if form.sharing == F.SHARING_BARRIER:
                    state = i64(0) if i.get(F.GUARD) == GUARD_ALWAYS else state
                elif form.sharing == F.SHARING_FENCE:
                    state |= (state & _ACCESSES) << _FENCED
                else:
                    kinds = _kinds(i)
                    fenced = state >> _FENCED & _conflicts(kinds)
                    unfenced = state & _SHARED & ~kinds if kinds & _SHARED else i64(0)
                    if fenced or unfenced:
                        waits.add(slot)
                        reads_back = unfenced & ~F.SHARING_LOAD != 0 and not kinds & F.SHARING_STORE
                        relied_on = relied_on or fenced != 0 or reads_back
                    # A wait that may yet be dropped must not hide the buffers' accesses from a later fence.
                    state = kinds if fenced else state & ~unfenced | kinds
            slot = following(slot)
        for edge in range(graph.edge_count[block]):
            target = graph.target(block, edge)
            if (state | _SEEN) & ~before[target]:
                before[target] |= state | _SEEN
                work = append(work, target)
    return waits if relied_on else set()


def _kinds(i: Instruction) -> i64:
    """A volatile access is kept in order as one in shared memory is."""
    kinds = i.form.sharing
    return kinds | kinds >> F.SHARING_BUFFERS if i.get(F.CACHE) == _VOLATILE else kinds


def _conflicts(kinds: i64) -> i64:
    """The kinds of access that must not change places with these."""
    same_memory = (_SHARED if kinds & _SHARED else i64(0)) | (_BUFFERS if kinds & _BUFFERS else i64(0))
    return same_memory & ~_LOADS if kinds & _LOADS else same_memory
