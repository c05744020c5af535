"""Finds where a function pointer may lead. Bare code has no symbols, so this goes by its layout."""

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES, Instruction
from shaderlift.frontends.nvidia.thread import PT


def find_subroutines(code: bytes, start: i64) -> dict[int, int]:
    """For each place that no earlier instruction runs on or jumps to, the register of the first RET after it."""
    i = Instruction(code, start)
    found: dict[int, int] = {}
    starts: list[int] = []
    jumped_to: set[int] = set()
    runs_on = True
    offset = start
    while i.holds(offset) and i.try_decode(offset):
        operation = i.form.operation
        if operation == operations.BRA:
            if i.target(F.TARGET) == offset:
                break  # Compilers end code with a branch to itself.
            jumped_to.add(i.target(F.TARGET))
        elif operation == operations.BSSY:
            jumped_to.add(i.target(F.MERGE_TARGET) - INSTRUCTION_BYTES)
        if not runs_on and offset not in jumped_to:
            starts.append((offset - start) // INSTRUCTION_BYTES)
        if operation == operations.RET:
            found.update({place: i.get(F.RA) for place in starts})
            starts.clear()
        runs_on = not _always_leaves(i)
        offset += INSTRUCTION_BYTES
    return found


def _always_leaves(i: Instruction) -> bool:
    operation = i.form.operation
    if i.get(F.GUARD) != PT or i.get(F.PP) != PT:
        return False
    if operation == operations.BRA:
        return i.form.layout < 8 and i.get(F.BRANCH_TEST) < 2
    return operation == operations.BRX or operation == operations.EXIT or operation == operations.RET
