"""Finds where code relies on a warp running in lockstep, by passing data through shared memory with no barrier."""

from typing import Final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.code import GUARD_ALWAYS, following
from shaderlift.frontends.maxwell.flow import Flow

_ACCESSES: Final = F.SHARING_LOAD | F.SHARING_STORE | F.SHARING_ATOMIC
_FENCED_LOAD: Final = 32
_SEEN: Final = 64


def waits_of(flow: Flow) -> set[int]:
    """The slots before which the warp's lanes must meet.

    Most kernels load a word and store it back between two barriers, and must not pay for that. So there are no slots
    unless something is read after it was written, or a store follows a load and a fence.
    """
    waits: set[int] = set()
    code, graph = flow.code, flow.graph
    relied_on = False
    # For each block, the kinds of access that may be the last before it.
    before = vec[i64]([0] * graph.size())
    before[0] = _SEEN
    work = vec[i64]([0])
    while len(work):
        work, block = pop(work)
        last = before[block]
        slot = flow.starts[block]
        while slot != flow.ends[block]:
            form = code.forms[slot]
            kind: i64 = i64(0) if form is None else form.sharing
            if kind == F.SHARING_BARRIER:
                last = i64(0) if code.instruction(slot).get(F.GUARD) == GUARD_ALWAYS else last
            elif kind == F.SHARING_FENCE:
                last |= _FENCED_LOAD if last & F.SHARING_LOAD else 0
            elif kind != 0:
                if last & _ACCESSES & ~kind:
                    waits.add(slot)
                    earlier: i64 = _FENCED_LOAD if kind == F.SHARING_STORE else F.SHARING_STORE | F.SHARING_ATOMIC
                    relied_on = relied_on or last & earlier & ~kind != 0
                last = kind
            slot = following(slot)
        for edge in range(graph.edge_count[block]):
            target = graph.target(block, edge)
            if (last | _SEEN) & ~before[target]:
                before[target] |= last | _SEEN
                work = append(work, target)
    return waits if relied_on else set()
