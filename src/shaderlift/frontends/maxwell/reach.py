"""The first walk over a program: decodes all that control may reach, and marks where jumps land."""

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.code import Code, following, is_conditional, is_never_taken
from shaderlift.frontends.maxwell.decode import Instruction, form_of_row
from shaderlift.frontends.maxwell.flags import flags_read_by
from shaderlift.frontends.maxwell.targets import Targets


def decode_reachable(code: Code, targets: Targets) -> i64:
    """Gives the flags that the code reads. Ignoring the stack, this may stray into junk, so it refuses nothing."""
    i = Instruction(form_of_row(0), 0)
    flags: i64 = 0
    work = vec[i64]([1])
    while len(work):
        work, slot = pop(work)
        code.landings[slot] = 1
        while code.forms[slot] is None:
            form = code.decode(slot)
            if form is None:
                break
            if form.flow != F.FLOW_NONE or form.may_read_flags:
                i.form, i.word = form, code.word(slot)
                flags |= flags_read_by(i)
                if form.flow != F.FLOW_NONE and not is_never_taken(i):
                    work = _add_targets(work, slot, i, targets)
                    if form.flow != F.FLOW_PUSH and form.flow != F.FLOW_CALL and not is_conditional(i):
                        break
            slot = following(slot)
    targets.trim_tables()
    return flags


def _add_targets(work: vec[i64], slot: i64, i: Instruction, targets: Targets) -> vec[i64]:
    if i.form.flow == F.FLOW_POP:
        return work
    try:
        found = targets.of_table(slot, i).slots if i.form.flow == F.FLOW_TABLE else [targets.of_jump(slot, i)]
    except TranslationError:
        return work  # The second walk asks again if it really comes here.
    for target in found:
        work = append(work, target)
    return work
