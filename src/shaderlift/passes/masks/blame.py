"""After a round has failed, chooses what to keep for the next."""

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.passes.masks.facts import IN_CONTEXT, KEPT, Facts


def keep_culprits(facts: Facts, wrong: vec[i64]) -> None:
    """Follows invalid values back to the wave ops that they come from, and keeps those that are likeliest needed."""
    fn = facts.fn
    work = wrong[:]
    seen: set[int] = set()
    needed: list[int] = []
    culprits: list[int] = []
    while len(work):
        work, v = pop(work)
        if not facts.is_tainted(v) or v in seen:
            continue
        seen.add(v)
        if fn.op(v) == ops.VOTE_ANY or facts.is_masked_read(v):
            culprits.append(v)
        if facts.is_unneeded(v):
            needed.append(v)
        for position in range(fn.count(v)):
            work = append(work, fn.arg(v, position))
    for at in range(0, len(facts.culprits), 2):
        if facts.culprits[at] in seen:
            culprits.append(facts.culprits[at + 1])
    # The votes may be innocent, so they get another round.
    coarse = [vote for vote in culprits if fn.op(vote) == ops.VOTE_ANY and not facts.verdicts[vote] & IN_CONTEXT]
    for culprit in needed or coarse or culprits:
        facts.keep(culprit, IN_CONTEXT if coarse and not needed else KEPT)
