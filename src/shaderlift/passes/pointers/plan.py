"""Decides which bases each access goes to, and which parts of its address are then no longer computed."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value, zeros
from shaderlift.passes.pointers.bases import Bases
from shaderlift.passes.pointers.trace import BACKWARD, BASES, UNPACKED, Trace

# What the rewrite makes for a low word, besides its copy.
NEEDS_OFFSET: Final = 1  # Its distance from its base.
NEEDS_KEY: Final = 2  # Which base that is.
NO_COPY: Final = 4  # Only these: nothing reads the word itself.


@final
class Plan:
    def __init__(self, fn: Function, bases: Bases, accesses: vec[i64], most_buffers: i64) -> None:
        self.fn: Final = fn
        self.accesses: Final = accesses
        self.needs = zeros(fn.size)
        self.work = vec[i64](capacity=8)
        self.bound: i64 = BASES  # The bases that get a binding.
        self.backward: i64 = 0  # The bases that an access may lie below.
        self.first_mapped: Value = ops.NONE
        self.is_straight = True  # No new code branches, merges, or reads the word that it stands beside.

        self.high = high = Trace(fn, bases, True, BASES)
        for v in accesses:
            high.want(fn.arg(v, 1), fn.scope(v))
        high.solve()
        self.bound &= ~high.scaled_bases()
        pointers: i64 = 0
        for v in accesses:
            pointers |= high.bases_of(fn.arg(v, 1))
        self.low = low = Trace(fn, bases, False, pointers)
        for v in accesses:
            if high.bases_of(fn.arg(v, 1)):
                low.want(fn.arg(v, 0), fn.scope(v))
        low.solve()
        if most_buffers:
            self._fit(accesses, most_buffers)

        for v in accesses:
            targets = self.targets(v)
            if targets:
                self._need(fn.arg(v, 0), NEEDS_OFFSET | NEEDS_KEY if targets & (targets - 1) else NEEDS_OFFSET)
                if fn.imm(v) < 0 or high.kinds[fn.arg(v, 1)] & BACKWARD:
                    self.backward |= targets
            elif not self.first_mapped:
                self.first_mapped = v
                self.is_straight = False

    def targets(self, access: Value) -> i64:
        """The set of bases that it may go to, or 0 if it takes the address map."""
        high = self.fn.arg(access, 1)
        found = self.high.bases_of(high)
        if self.high.kinds[high] & UNPACKED and found & ~self.high.bases.of_driver:
            return 0
        return found if found == self.low.bases_of(self.fn.arg(access, 0)) and not found & ~self.bound else i64(0)

    def _fit(self, accesses: vec[i64], most_buffers: i64) -> None:
        """On a host with few storage buffers, the address map takes one and serves the accesses that do not fit."""
        wanted: i64 = 0
        mapped: i64 = 0
        for v in accesses:
            wanted |= self.targets(v)
            if not self.targets(v):
                mapped = 1
        if int(wanted).bit_count() + mapped > most_buffers:
            kept: i64 = 0
            for v in accesses:
                if int(kept | self.targets(v)).bit_count() < most_buffers:
                    kept |= self.targets(v)
            self.bound = kept

    def has_base(self, v: Value) -> bool:
        return self.low.kinds[v] & BASES != 0

    def _follows(self, v: Value, position: i64) -> bool:
        """Whether the offset of `v` is made from the offset of this operand, and not from its copy."""
        op = self.fn.op(v)
        if op == ops.SELECT or op == ops.PHI:
            only = self.low.chosen(v)
            if (op == ops.SELECT and position == 0) or (only >= 0 and only != position):
                return False
        elif op != ops.IADD and op != ops.ISUB:
            return False
        return self.has_base(self.fn.arg(v, position))

    def _need(self, first: Value, need: i64) -> None:
        fn, needs = self.fn, self.needs
        self.work = append(self.work, first)
        while len(self.work):
            self.work, v = pop(self.work)
            if need & ~needs[v]:
                needs[v] |= need
                if need & NEEDS_KEY or not _is_arithmetic(fn.op(v)):
                    self.is_straight = False
                for position in range(fn.count(v)):
                    if self._follows(v, position):
                        self.work = append(self.work, fn.arg(v, position))

    def release(self, uses: vec[i64]) -> None:
        """Lowers the counts in `uses`, so that a rewrite skips the carry chains."""
        fn, needs = self.fn, self.needs
        for v in self.accesses:
            if self.targets(v):
                self.work = append(append(self.work, fn.arg(v, 0)), fn.arg(v, 1))
        while len(self.work):
            self.work, v = pop(self.work)
            op = fn.op(v)
            # An access stays even if only a carry chain read it: its address has been counted off already.
            if op <= ops.CALL or TRAITS[op] & (ops.EFFECT | ops.ON_GLOBAL):
                continue
            if uses[v] > 1:
                uses[v] -= 1
            elif not needs[v]:
                uses[v] = 0
                for position in range(fn.count(v)):
                    self.work = append(self.work, fn.arg(v, position))
            elif _is_arithmetic(op):
                needs[v] |= NO_COPY
                for position in range(fn.count(v)):
                    if self._follows(v, position):
                        self.work = append(self.work, fn.arg(v, position))


def _is_arithmetic(op: i64) -> bool:
    """Whether the offset of such a value is made from its operands alone."""
    return op == ops.IADD or op == ops.ISUB or op == ops.SELECT or op == ops.LOAD_UNIFORM
