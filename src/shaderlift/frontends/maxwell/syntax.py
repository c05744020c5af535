"""A Maxwell program as text and as blocks, for `dis`."""

from shaderlift.errors import TranslationError
from shaderlift.frontends.maxwell.code import NOWHERE, Code, following
from shaderlift.frontends.maxwell.decode import decode
from shaderlift.frontends.maxwell.flow import Flow
from shaderlift.frontends.maxwell.reach import decode_reachable
from shaderlift.frontends.maxwell.syntax_instruction import instruction_text
from shaderlift.frontends.maxwell.targets import Targets
from shaderlift.frontends.nvidia.program import load
from shaderlift.job import Job


def _text(code: Code, slot: int) -> str:
    reuse = code.word(slot & ~3) >> 21 * ((slot & 3) - 1) + 17 & 15
    return instruction_text(code.word(slot), slot * 8, reuse)


def _last_slot(code: Code, job: Job) -> int:
    """Where the code seems to end: after all that can be reached, at the first word that is no instruction."""
    try:
        decode_reachable(code, Targets(code, job))
    except TranslationError:
        return code.slots - 1
    last = max((slot for slot in range(code.slots) if code.forms[slot] is not None), default=0)
    ends_properly = last and _text(code, last).partition(" ")[0] in ("EXIT", "BRA", "RET", "SYNC", "BRK", "CONT", "BRX")
    if not ends_properly:
        return code.slots - 1
    while following(last) < code.slots and decode(code.word(following(last))) is not None:
        last = following(last)
    return last


def listing(code: bytes, job: Job) -> list[tuple[int, str]]:
    """Each instruction's byte offset and text. Targets count from the first instruction, as nvdisasm's do."""
    found = Code(load(code, job, False))
    return [(found.offset(slot), _text(found, slot)) for slot in range(_last_slot(found, job) + 1) if slot & 3]


def instruction_at(code: bytes, job: Job, offset: int) -> str:
    """One line of the listing, without making the others."""
    found = Code(load(code, job, False))
    slot, stray = divmod(offset - found.start, 8)
    return _text(found, slot) if 0 < slot < found.slots and slot & 3 and not stray else ""


def blocks(code: bytes, job: Job) -> list[tuple[int, int, list[int]]]:
    """Start, end and successors. The copies of a block under different stacks are shown as one."""
    found = Code(load(code, job, False))
    flow = Flow(found, job)
    graph = flow.graph

    def is_real(block: int) -> bool:
        return flow.starts[block] != NOWHERE and not graph.is_switch[block]

    def successors(block: int) -> list[int]:
        return [graph.target(block, edge) for edge in range(graph.edge_count[block])]

    merged: dict[tuple[int, int], set[int]] = {}
    for block in filter(is_real, range(graph.size())):
        end = flow.ends[block]
        form = found.forms[end]
        runs_on = form is None or not form.flow or (found.landings[end] and end != flow.starts[block])
        reached = merged.setdefault((flow.starts[block], end if runs_on else end + 1), set())
        for target in successors(block):
            reached.update(flow.starts[real] for real in ([target] if is_real(target) else successors(target)))
    return [
        (found.offset(start), found.offset(end), [found.offset(slot) for slot in sorted(reached)])
        for (start, end), reached in sorted(merged.items())
    ]
