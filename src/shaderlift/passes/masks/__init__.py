"""Turns a wave's votes into each lane's own control flow, where no lane can tell the difference.

A front end lifts `if (any(e))` with the effects under `e`. If a lane without `e` does nothing whichever way the wave
goes, the vote may as well be `e` itself. `awake` follows the lanes of that simpler program, `idle` checks what happens
to a lane that the wave takes another way, and `rewrite` makes the program. What is not proved stays as it is.
"""

from shaderlift.ir import ops
from shaderlift.ir.liveness import liveness
from shaderlift.ir.shader import Shader
from shaderlift.passes.masks.awake import analyse
from shaderlift.passes.masks.facts import Facts, Placeholders
from shaderlift.passes.masks.rewrite import LaneRewriter

__all__ = ["Placeholders", "do_without_idle_lanes", "simplify_masks"]


def simplify_masks(shader: Shader, placeholders: Placeholders, lanes_branch: bool) -> None:
    """Also lowers the front end's two forms: READ_FIRST among the lanes of a mask, and LANE_BIT of FIRST_LANE.

    `lanes_branch` says that the code branches on masks with no vote, as a wave of one lane does.
    """
    if _has_masks(shader, lanes_branch):
        facts = Facts(shader, placeholders)
        if not analyse(facts):
            facts.give_up()
        if facts.has_decisions():
            LaneRewriter(shader, facts).run()


def _has_masks(shader: Shader, lanes_branch: bool) -> bool:
    fn, uses = shader.main, liveness(shader, shader.main).uses
    for v in range(fn.size):
        op = fn.op(v)
        if op == ops.READ_FIRST:  # Even a dead one must not be left in the front end's form.
            return True
        if uses[v]:
            if op == ops.VOTE_ANY or op == ops.BALLOT or op == ops.LANE_BIT:
                return True
            if (op == ops.PHI and fn.type(v) == ops.BOOL) or (op == ops.IF and lanes_branch):
                return True
            if op == ops.LANE_ID and shader.stage != "cs":
                return True
    return False


def do_without_idle_lanes(shader: Shader) -> None:
    """For a stage whose waves may be part full, and whose code switches on the lanes that have no work."""
    from shaderlift.passes.masks.scans import ScanFinder

    finder = ScanFinder(shader)
    live = liveness(shader, finder.run())
    if any(live.live(shuffle) and shader.main.op(shuffle) == ops.SHUFFLE for shuffle in finder.copied_shuffles):
        shader.needs_every_lane = True
        shader.note("the code computes in lanes that have no work, so it is right only where the host's waves are full")
