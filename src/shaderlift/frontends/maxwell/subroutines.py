"""Finds where a function pointer may lead. Bare code has no symbols, so this goes by its layout."""

from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.code import Code, following, is_conditional
from shaderlift.frontends.maxwell.decode import Instruction, decode


def subroutine_starts(code: Code) -> list[int]:
    """The slots that a CAL names, and those that no earlier instruction runs on or jumps to."""
    starts: set[int] = set()
    jumped_to: set[int] = set()
    runs_on = True
    slot: i64 = 1
    while slot < code.slots:
        form = decode(code.word(slot))
        if form is None:
            break
        i = Instruction(form, code.word(slot))
        if form.flow in (F.FLOW_BRANCH, F.FLOW_CALL, F.FLOW_PUSH) and not i.flag(F.INDIRECT):
            target = code.slot_at(slot * 8 + 8 + i.signed(F.OFFSET))
            if target == slot:
                break  # Compilers end code with a branch to itself.
            (starts if form.flow == F.FLOW_CALL else jumped_to).add(target)
        if not runs_on and slot not in jumped_to:
            starts.add(slot)
        runs_on = form.flow not in (F.FLOW_BRANCH, F.FLOW_TABLE, F.FLOW_POP) or is_conditional(i)
        slot = following(slot)
    return sorted([start for start in starts if start > 0])
