"""An Ampere program as text and as blocks, for `dis`."""

from shaderlift.errors import TranslationError
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES, Instruction
from shaderlift.frontends.ampere.flow import CALLS, TARGET_SHIFT, Flow
from shaderlift.frontends.ampere.routines import ACTION, MAIN, SUBROUTINE, Routine, survey_subroutines
from shaderlift.frontends.ampere.syntax_text import instruction_text
from shaderlift.frontends.nvidia.program import load
from shaderlift.job import Job


def listing(code: bytes, job: Job) -> list[tuple[int, str]]:
    """Each instruction's byte offset and text. Targets count from the first instruction, as nvdisasm's do.

    It ends at the first word that is no instruction, after all that can run.
    """
    program = load(code, job, True)
    flow = Flow(program)
    try:
        flow.explore()
        last_run = flow.offset(max(place for place, form in enumerate(flow.i.reached) if form is not None))
    except TranslationError:
        last_run = len(code)
    i = Instruction(code, program.start)
    lines = []
    for offset in range(program.start, len(code) - INSTRUCTION_BYTES + 1, INSTRUCTION_BYTES):
        if i.try_decode(offset):
            lines.append((offset, instruction_text(i)))
        elif offset > last_run:
            break
        else:
            lines.append((offset, f".unknown {int.from_bytes(code[offset : offset + 16], 'little'):#034x}"))
    return lines


def blocks(code: bytes, job: Job) -> list[tuple[int, int, list[int]]]:
    """Start, end and successors. A block that calls leads both to the subroutine and to what follows."""
    flow = Flow(load(code, job, True))
    flow.explore()
    survey_subroutines(flow)
    found: dict[tuple[int, int], set[int]] = {}
    entries, seen = [0], {0}
    for entry in entries:
        routine = Routine(flow, entry, SUBROUTINE if entry else MAIN)
        graph = routine.graph
        spans = {routine.ends[block]: routine.starts[block] for block in reversed(range(graph.size()))}
        for block in range(graph.size()):
            end = routine.ends[block]
            if end == entry and routine.starts[block] == entry:
                continue
            reached = found.setdefault((spans[end], end), set())
            targets = [graph.target(block, edge) for edge in range(graph.edge_count[block])]
            reached.update(routine.starts[each] for each in targets if routine.starts[each] != routine.ends[each])
            if routine.actions[block] & ACTION == CALLS:
                reached.add(routine.actions[block] >> TARGET_SHIFT)
        entries += sorted(set(routine.callees) - seen)
        seen.update(routine.callees)
    return [
        (flow.offset(start), flow.offset(end), [flow.offset(place) for place in sorted(reached)])
        for (start, end), reached in sorted(found.items())
    ]
