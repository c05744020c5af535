"""The handles that a texture or surface instruction may use, each with the condition under which it does."""

from mypy_extensions import i64

from shaderlift.frontends.nvidia.handle import (
    ONE_WORD,
    SAMPLER_NUMBER,
    SAMPLER_NUMBER_IN_BANK,
    TEXTURE_BITS,
    TEXTURE_MASK,
    Handle,
    pooled,
)
from shaderlift.frontends.nvidia.thread import Thread
from shaderlift.frontends.nvidia.tracing import MOST_HANDLES, Trace, place_of
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, TRUE


def bound_handle(t: Thread, bank: i64, word: i64) -> list[Handle]:
    """The handle whose place the instruction itself holds."""
    handle = Handle(ONE_WORD, bank, word)
    handle.in_instruction = bank == 2 and t.program.abi.is_nvn
    return [handle]


def traced_handles(t: Thread, v: Value, textures_only: bool) -> list[Handle]:
    """The handles that `v` may be. Exactly one's condition holds."""
    b, lessons = t.b, t.stage.lessons
    trace = Trace(t.shader, b.fn, t.program, v, t.guard, b.scope, textures_only)
    if trace.open_phis and trace.paths:
        if not lessons.may_guess(t.offset):
            known = lessons.handles.get(t.offset) if lessons.lifts == 1 else None
            return _told_apart_by_value(t, v, known, textures_only) if known else [pooled(v)]
        t.stage.descriptors.guessed.append((t.offset, trace))
    handles = trace.handles()
    if not handles or len(handles) > MOST_HANDLES:
        return [pooled(v)]
    indexed = False
    for handle in handles:
        if handle.dynamic and (not b.in_scope(handle.dynamic) or t.stage.descriptors.needs_pool(handle)):
            return [pooled(v)]
        indexed = indexed or handle.dynamic != ops.NONE
    if len(handles) > 1 and not _set_conditions(t, trace, handles):
        return [pooled(v)] if indexed else _told_apart_by_value(t, v, handles, textures_only)
    return handles


def _set_conditions(t: Thread, trace: Trace, handles: list[Handle]) -> bool:
    """Choose as the code chose, which needs no bank to hold real handles."""
    b = t.b
    if not trace.by_conditions:
        return False
    for handle in handles:
        handle.condition = FALSE
    for path in trace.paths:
        condition: Value = TRUE
        for subject, way in path.choices:
            if not b.in_scope(subject):
                return False
            condition = b.and_(condition, b.not_(subject) if way else subject)
        handle = handles[place_of(handles, path.handle)]
        handle.condition = b.or_(handle.condition, condition)
    return True


def _told_apart_by_value(t: Thread, v: Value, handles: list[Handle], textures_only: bool) -> list[Handle]:
    b = t.b
    if textures_only:
        v = b.masked(v, TEXTURE_MASK)
    rest: Value = TRUE
    for handle in handles[:-1]:
        word = _word_of(t, handle)
        same = b.ieq(v, b.masked(word, TEXTURE_MASK) if textures_only else word)
        handle.condition = b.and_(rest, same)
        rest = b.and_(rest, b.not_(same))
    handles[-1].condition = rest
    return handles


def _word_of(t: Thread, handle: Handle) -> Value:
    b = t.b
    texture = t.constant(handle.bank, 4 * handle.word)
    if handle.kind == ONE_WORD:
        return texture
    if handle.kind == SAMPLER_NUMBER:
        sampler = b.const(handle.sampler_word << TEXTURE_BITS)
    else:
        sampler = t.constant(handle.sampler_bank, 4 * handle.sampler_word)
        if handle.kind == SAMPLER_NUMBER_IN_BANK:
            sampler = b.shl(sampler, b.const(TEXTURE_BITS))
    if handle.masked:
        texture, sampler = b.masked(texture, TEXTURE_MASK), b.masked(sampler, ~TEXTURE_MASK)
    return b.ior(texture, sampler)
