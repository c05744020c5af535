"""What a lift assumes before it has seen all the code, and what it tells the next lift when that was wrong.

While a loop is open, a register that it reads is a phi, although most such registers never change. Handles and texel
offsets have to be known on the spot, so we take them to be what they were before the loop and check afterwards.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.frontends.nvidia.handle import Handle
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value

# After so many lifts nothing more is guessed, which bounds the time.
_HOPEFUL_LIFTS: Final = 2


@final
class Lessons:
    """What earlier lifts of the same code found. Instructions are named by their offsets."""

    def __init__(self) -> None:
        self.lifts: i64 = 0
        self.misled: set[int] = set()
        self.handles: dict[int, list[Handle]] = {}  # All that an instruction may use; none if they cannot be traced.
        self.shapes: dict[int, int] = {}  # By `Handle.texture_key`, from the instructions that state one.

    def may_guess(self, offset: i64) -> bool:
        return self.lifts == 0 or (self.lifts < _HOPEFUL_LIFTS and offset not in self.misled)


def forwarded(fn: Function, v: Value) -> Value:
    """`v`, or what stands for it if it was a loop's phi that proved needless."""
    while v and fn.op(v) == ops.NOP:
        v = fn.imm(v)
    return v


def is_open_phi(fn: Function, v: Value) -> bool:
    return fn.op(v) == ops.PHI and fn.op(fn.imm(v)) == ops.LOOP and fn.arm_end(fn.imm(v)) == ops.NONE


@final
class Guesses:
    def __init__(self, fn: Function, lessons: Lessons) -> None:
        self.fn: Final = fn
        self.lessons: Final = lessons
        self.phis = vec[i64]()
        self.offsets = vec[i64]()

    def before_loops(self, v: Value, offset: i64) -> Value:
        """What `v` is unless an open loop changes it. Call `rely_on` if the answer is used."""
        fn = self.fn
        v = forwarded(fn, v)
        while is_open_phi(fn, v) and self.lessons.may_guess(offset):
            v = forwarded(fn, fn.arg(v, 0))
        return v

    def rely_on(self, v: Value, offset: i64) -> None:
        fn = self.fn
        v = forwarded(fn, v)
        while is_open_phi(fn, v):
            self.phis = append(self.phis, v)
            self.offsets = append(self.offsets, offset)
            v = forwarded(fn, fn.arg(v, 0))

    def as_constant(self, v: Value, offset: i64) -> Value:
        """The constant that `v` seems to be, or else `v`."""
        earlier = self.before_loops(v, offset)
        if not self.fn.is_const(earlier):
            return v
        self.rely_on(v, offset)
        return earlier

    def held(self) -> bool:
        """Once the function is whole: whether every guess was right."""
        right = True
        for index in range(len(self.phis)):
            if self.fn.op(self.phis[index]) != ops.NOP:
                self.lessons.misled.add(self.offsets[index])
                right = False
        return right
