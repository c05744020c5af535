"""What phis give in the lone program. Those at a loop's head are taken to be like their entry until proved less."""

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.ops import BOOL, NONE
from shaderlift.ir.rewrite import edge_index
from shaderlift.passes.masks.facts import AGREED, CHANGES, DIVERGES, INVALID, NOT_SCALAR, SCALAR, UNIFORM, Facts
from shaderlift.passes.masks.logic import ALWAYS, NEVER, VARYING, Truth
from shaderlift.passes.masks.lone import Lone


def arriving(facts: Facts, owner: Value) -> Truth:
    """The lanes on the edges to a marker."""
    lanes = NEVER
    marker = facts.outline.first_edge(owner)
    while marker:
        lanes = facts.logic.or_(lanes, facts.truths[marker])
        marker = facts.outline.next_edge(marker)
    return lanes


def diverges(facts: Facts, owner: Value, lanes: Truth) -> bool:
    """Whether lanes that are together at a marker may have come by different edges."""
    marker = facts.outline.first_edge(owner)
    while marker and not facts.logic.flags(facts.logic.given(facts.truths[marker], lanes)) & VARYING:
        marker = facts.outline.next_edge(marker)
    return marker != NONE or facts.doubts[owner] != NEVER


def _has_scalar_operands(facts: Facts, phi: Value) -> bool:
    """Over every edge, since the wave takes some that the lone lane does not."""
    for edge in range(facts.fn.count(phi)):
        if not facts.kind(facts.fn.arg(phi, edge)) & SCALAR:
            return False
    return True


def merge(lone: Lone, phi: Value, is_scalar: bool, is_divergent: bool, last_atom: Truth, aside: Truth) -> None:
    """A phi at a construct's end. The other arguments are as in `awake`, for the construct."""
    facts, fn, logic, truths = lone.facts, lone.fn, lone.logic, lone.facts.truths
    end = fn.imm(phi)
    truth, agreed, only = NEVER, AGREED, NONE
    first_edge: i64 = -1
    marker = facts.outline.first_edge(end)
    while marker:
        lanes = truths[marker]
        if lanes != NEVER:
            operand = fn.arg(phi, edge_index(fn, marker))
            sent = logic.given(truths[operand], lanes)
            agreed &= facts.kinds[operand]
            if first_edge < 0:
                truth, only, first_edge = sent, operand, edge_index(fn, marker)
            else:
                truth = logic.choose(lanes, sent, truth)
                only = only if operand == only else NONE
        marker = facts.outline.next_edge(marker)
    truth = logic.given(truth, lone.path)
    is_loop = fn.op(end) == ops.END_LOOP
    doubt = facts.doubts[phi]
    if doubt != NEVER:
        doubt = logic.given(doubt, logic.and_(lone.path, aside))
    scalar = UNIFORM if is_scalar and _has_scalar_operands(facts, phi) else i64(0)
    # What a loop's atoms say holds for one trip, and lanes leave on different trips.
    if is_loop and doubt != NEVER:
        doubt = ALWAYS
    is_stale = is_loop and logic.newest(truth) > last_atom
    if fn.type(phi) == BOOL:
        if is_stale:
            truth = logic.atom(logic.flags(truth) | (VARYING if is_divergent and not scalar else i64(0)))
        lone.set_truth(phi, truth, scalar, doubt)
        return
    truths[phi] = ALWAYS if is_stale or logic.is_large(truth) else logic.or_(truth, doubt)
    is_copy = only != NONE and (not is_loop or only < fn.imm(end))
    facts.kinds[phi] = scalar if scalar or (is_divergent and not is_copy) else agreed
    if is_copy and doubt == NEVER:
        facts.choices[phi] = first_edge + 1


def assume_head(lone: Lone, phi: Value) -> None:
    facts, fn = lone.facts, lone.fn
    verdict, first = facts.verdicts[phi], fn.arg(phi, 0)
    kind = lone.kind(first) & ~(SCALAR if verdict & NOT_SCALAR else i64(0))
    kind = kind if kind & SCALAR or not verdict & DIVERGES else i64(0)
    invalid = ALWAYS if verdict & INVALID else lone.invalid(first)
    if fn.type(phi) != BOOL:
        facts.truths[phi], facts.kinds[phi] = invalid, kind
    elif verdict & (CHANGES | INVALID):
        lone.set_truth(phi, lone.logic.atom(i64(0) if kind else VARYING), kind, invalid)
    else:
        lone.set_truth(phi, lone.truth(first), kind)


def check_head(lone: Lone, phi: Value, is_scalar: bool, is_divergent: bool) -> None:
    """Holds what was assumed against each way back to the head. Changes `lone.path`."""
    facts, fn, logic, truths = lone.facts, lone.fn, lone.logic, lone.facts.truths
    if facts.kinds[phi] & SCALAR and not (is_scalar and _has_scalar_operands(facts, phi)):
        facts.rule(phi, NOT_SCALAR)
    is_steady = fn.type(phi) == BOOL and not facts.verdicts[phi] & (CHANGES | INVALID)
    is_only_agreed = facts.kinds[phi] != 0 and not (facts.kinds[phi] & SCALAR and not facts.verdicts[phi] & NOT_SCALAR)
    marker = facts.outline.first_edge(fn.imm(phi))
    while marker:
        sent = fn.arg(phi, edge_index(fn, marker))
        lanes = lone.path = truths[marker]
        marker = facts.outline.next_edge(marker)
        if lanes == NEVER or (is_steady and logic.and_(logic.xor(truths[sent], truths[phi]), lanes) == NEVER):
            continue
        if is_steady:
            facts.rule(phi, CHANGES)
        if is_only_agreed and (is_divergent or not lone.kind(sent)):
            facts.rule(phi, DIVERGES)
        invalid = lone.invalid(sent)
        if invalid != NEVER and logic.and_(logic.without(invalid, lone.invalid(phi)), lanes) != NEVER:
            facts.rule(phi, INVALID)
