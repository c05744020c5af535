"""What the two walks know of each value, and what they have decided."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Value, zeros
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import BOOL, TRUE
from shaderlift.ir.shader import Shader
from shaderlift.passes.masks.logic import ALWAYS, NEVER, UNSURE, Logic, Truth
from shaderlift.passes.masks.outline import Outline

FIRST_LANE: Final[i64] = 1  # The detail of a LANE_BIT in a wave of one lane.

# `Facts.verdicts`, which last from one round to the next. For a wave op:
KEPT: Final[i64] = 1  # It stays a wave op.
OPEN: Final[i64] = 2  # Lanes that the lone program has elsewhere may take part in it.
BY_QUADS: Final[i64] = 4  # It becomes a vote in the quad, so that derivatives under it have all four lanes.
IN_CONTEXT: Final[i64] = 128  # A summary of its branch has proved too coarse.
# For a phi at a loop's head, how it has proved to be less than what enters the loop:
CHANGES: Final[i64] = 8
NOT_SCALAR: Final[i64] = 16
DIVERGES: Final[i64] = 32
INVALID: Final[i64] = 64

# `Facts.kinds`.
SCALAR: Final[i64] = 1  # The wave has it the same in every lane.
AGREED: Final[i64] = 2  # It is the same in the lanes that the lone program has here together.
UNIFORM: Final[i64] = 3  # Both.

# `Facts.choices` has the position of the operand that a value is a copy of, plus 1; for an IF, one of these.
TAKEN: Final[i64] = 1
SKIPPED: Final[i64] = 2

_STEPS_PER_VALUE: Final[i64] = 30
_STEPS_FOR_ANY: Final[i64] = 50_000
_LONGEST_CHAIN: Final[i64] = 64


@final
class Placeholders:
    """What the pass must know of a front end's GUEST ops. Sets have a bit for each detail.

    A boolean operand only says which lanes keep the result.
    """

    def __init__(self, uniform: i64 = 0, sampling: i64 = 0, lod: i64 = 0, gradient: i64 = 0) -> None:
        self.uniform: Final = uniform  # These are the same in lanes whose operands are.
        self.sampling: Final = sampling  # These take derivatives, unless they have one of the two operands.
        self.lod: Final = lod
        self.gradient: Final = gradient


@final
class Facts:
    def __init__(self, shader: Shader, placeholders: Placeholders) -> None:
        self.shader: Final = shader
        self.placeholders: Final = placeholders
        self.fn: Final = shader.main
        self.uses: Final = liveness(shader, shader.main).uses
        self.outline: Final = Outline(self.fn, self.uses)
        size = self.fn.size
        self.logic: Final = Logic(_STEPS_PER_VALUE * size + _STEPS_FOR_ANY, size // 4)
        self._is_pixel: Final = shader.stage == "ps"
        self._has_workgroup: Final = shader.stage == "cs" or shader.stage == "ms"

        self.verdicts: Final = zeros(size)
        self.settled = True  # No verdict that this round has relied on has changed.
        self.kept_more = False  # This round has kept a wave op, or asked for a closer look at one.

        # The rest is found anew in each round.
        # For a boolean, its function of the atoms. For other values, where the lone lane's may not be the wave's. For
        # a marker, the lanes that take its edge.
        self.truths: Final = zeros(size)
        self.kinds: Final = zeros(size)
        self.choices: Final = zeros(size)
        # For a vote, where the wave may go the other way. For a phi or its marker, where that shows.
        self.doubts: Final = zeros(size)
        self.known: Final = zeros(size)  # TRUE or FALSE for a boolean that is constant in the lone program.
        self.culprits = vec[i64]()  # In pairs: a phi, and a vote behind its doubt.
        self.truths[TRUE] = ALWAYS
        for constant in self.outline.constants:
            self.kinds[constant] = UNIFORM

    def forget(self, first: Value, end: Value) -> None:
        """Clears what a round has found from one placed value up to another, and of the phis that those own."""
        v = first
        while v < end:
            self._forget(v)
            phi = self.outline.next_phi(v)
            while phi:
                self._forget(phi)
                phi = self.outline.next_phi(phi)
            v = self.outline.after(v)

    def _forget(self, v: Value) -> None:
        self.truths[v] = self.kinds[v] = self.choices[v] = self.doubts[v] = self.known[v] = 0

    def begin_again(self) -> None:
        if self.kept_more:  # What made a phi less than its entry may be gone.
            verdicts = self.verdicts
            for v in range(len(verdicts)):
                verdicts[v] &= ~(OPEN | INVALID)
        self.forget(self.outline.after(ops.NONE), self.fn.size)
        self.culprits = vec[i64]()
        self.settled, self.kept_more = True, False

    def give_up(self) -> None:
        """Keeps every wave op."""
        for v in range(self.fn.size):
            self.verdicts[v] = KEPT
            self.choices[v] = self.known[v] = 0

    def has_decisions(self) -> bool:
        for v in range(self.fn.size):
            if self.choices[v] or self.known[v]:
                return True
            op = self.fn.op(v)
            if op >= ops.LANE_ID and (self.uses[v] or op == ops.READ_FIRST):
                if op == ops.LANE_BIT or self.is_masked_read(v) or self.is_unneeded(v):
                    return True
                if op == ops.VOTE_ANY and not self.verdicts[v] & KEPT:
                    return True
        return False

    def rule(self, v: Value, verdict: i64) -> None:
        """Record a verdict on something that this round has already passed."""
        if verdict & ~self.verdicts[v]:
            self.verdicts[v] |= verdict
            self.settled = False

    def keep(self, v: Value, verdict: i64 = KEPT) -> None:
        self.rule(v, verdict)
        self.kept_more = True

    def blame(self, phi: Value, culprit: Value) -> None:
        self.culprits = append(append(self.culprits, phi), culprit)

    def kind(self, v: Value) -> i64:
        return self.kinds[v]

    def is_tainted(self, v: Value) -> bool:
        truth = self.truths[v]
        return self.logic.flags(truth) & UNSURE != 0 if self.fn.type(v) == BOOL else truth != NEVER

    def origin(self, v: Value, where: Truth) -> Value:
        """The earliest value that `v` is a copy of in these lanes, for the wave as for the lone lane."""
        fn = self.fn
        for _ in range(_LONGEST_CHAIN):
            position = self.choices[v] - 1
            if position < 0 and fn.op(v) == ops.SELECT:
                chosen = self.logic.given(self.truths[fn.arg(v, 0)], where)
                position = 2 - chosen if chosen <= ALWAYS else i64(-1)
            if position < 0:
                break
            v = fn.arg(v, position)
        return v

    def is_masked_read(self, v: Value) -> bool:
        return self.fn.op(v) == ops.READ_FIRST and self.fn.count(v) == 2

    def is_unneeded(self, v: Value) -> bool:
        """Whether a wave op is taken to give junk that nothing looks at, as the unused bits of a register do."""
        op = self.fn.op(v)
        if op == ops.LANE_BIT or op == ops.LANE_ID:
            # In a workgroup these cost no subgroup operation.
            if self.fn.detail(v) == FIRST_LANE or self._has_workgroup:
                return False
        elif op != ops.BALLOT:
            return False
        return not self.verdicts[v] & KEPT

    def takes_derivatives(self, v: Value) -> bool:
        fn, op, forms = self.fn, self.fn.op(v), self.placeholders
        if not self._is_pixel:
            return False
        if ops.GUEST_VALUE <= op <= ops.GUEST_READ and forms.sampling >> fn.detail(v) & 1:
            return not fn.arg(v, forms.lod) and (fn.count(v) <= forms.gradient or not fn.arg(v, forms.gradient))
        return op == ops.DDX or op == ops.DDY or op == ops.QUAD_READ or op == ops.QUAD_SWAP

    def is_observed(self, v: Value, traits: i64) -> bool:
        """Whether it matters that a lane runs the op, and with what: an effect, or something that other lanes see."""
        if traits & ops.EFFECT:
            return self.fn.op(v) != ops.BARRIER or self.fn.detail(v) & (ops.WAIT_WORKGROUP | ops.WAIT_SUBGROUP) != 0
        return traits & ops.ON_WAVE != 0 and traits & ops.CONVERGENT != 0 and not self.takes_derivatives(v)
