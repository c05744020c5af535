"""The four lanes of a quad, and gradients that code builds across them."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import TRAITS, Value
from shaderlift.ir.ops import FALSE, NONE, TRUE, ZERO

WHOLE_QUAD: Final = 15
_MOST_VALUES: Final = 400
_MOST_DEPTH: Final = 40


@final
class Quads:
    """TXD lacks 3D textures, cubes and comparisons, so for those compilers wake the whole quad (SAM), spread one lane's
    coordinates and gradients over it, sample, and move the result to that lane; four times over. A host cannot wake
    lanes, but each lane's result depends on its own values alone, and `move` recovers it in those terms.
    """

    def __init__(self, b: Builder) -> None:
        self.b: Final = b
        self.all_active = False
        self._region: Value = NONE  # The first value after the last SAM.
        self._earlier_region: Value = NONE
        self._lane_tests: dict[int, int] = {}
        self._partly_moved: dict[int, tuple[Value, i64]] = {}
        self._seen: dict[int, Value] = {}
        self._owner: i64 = 0
        self._first: Value = NONE  # Of the region that is being worked out.

    def begin(self) -> None:
        self.all_active = True
        self._earlier_region, self._region = self._region, self.b.fn.size

    def end(self) -> None:
        self.all_active = False

    def in_lanes(self, mask: i64) -> Value:
        """Whether this lane's bit is set in a mask of the quad."""
        b = self.b
        if mask in (0, WHOLE_QUAD):
            return TRUE if mask else FALSE
        test = b.ine(b.masked(b.shr(b.const(mask), b.masked(b.lane_id(), 3)), 1), ZERO)
        self._lane_tests[test] = mask
        return test

    def gradients(self, coordinates: list[Value]) -> list[Value]:
        """For each coordinate, its change across and its change down."""
        b = self.b
        return [
            b.fsub(b.quad(ops.QUAD_READ, v, lane), b.quad(ops.QUAD_READ, v, 0)) for v in coordinates for lane in (1, 2)
        ]

    def move(self, mask: i64, new: Value, old: Value) -> Value:
        """`new` in the lanes of the mask, and `old` in the others."""
        if mask == 2 and 0 < self._earlier_region <= old < self._region and old not in self._partly_moved:
            # The first lane's sample went straight to the register, with no move.
            old = self._merge(1, self._as_owner(old, 0, self._earlier_region), old)
        if self._region and mask in (1, 2, 4, 8):
            new = self._as_owner(new, i64(3) if mask == 8 else mask >> 1, self._region)
        return self._merge(mask, new, old)

    def _as_owner(self, v: Value, lane: i64, region: Value) -> Value:
        self._owner, self._first, self._seen = lane, region, {}
        return self._seen_from(v, lane, 0) or v

    def _merge(self, mask: i64, new: Value, old: Value) -> Value:
        earlier = self._partly_moved.get(old)
        covered = mask | earlier[1] if earlier is not None and earlier[0] == new else mask
        if covered == WHOLE_QUAD:
            return new
        moved = self.b.select(self.in_lanes(mask), new, old)
        if moved != old:
            self._partly_moved[moved] = (new, covered)
        return moved

    def _seen_from(self, v: Value, lane: i64, depth: i64) -> Value:
        """What `v` is in a lane, from the values of the owner lane alone; NONE if it needs others."""
        fn = self.b.fn
        if fn.is_const(v):
            return v
        known = self._seen.get(4 * v + lane)
        if known is None:
            known = self._work_out(v, lane, depth) if len(self._seen) < _MOST_VALUES and depth < _MOST_DEPTH else NONE
            if not known and lane == self._owner and self.b.in_scope(v):
                known = v
            self._seen[4 * v + lane] = known
        return known

    def _work_out(self, v: Value, lane: i64, depth: i64) -> Value:
        b, fn = self.b, self.b.fn
        op, count = fn.op(v), fn.count(v)
        if op in (ops.QUAD_READ, ops.QUAD_SWAP):
            return self._seen_from(fn.arg(v, 0), fn.imm(v) ^ (lane if op == ops.QUAD_SWAP else i64(0)), depth + 1)
        mask = self._lane_tests.get(v)
        if mask is not None:
            return b.boolean(mask >> lane & 1 != 0)
        if op <= ops.CALL or TRAITS[op] & (ops.EFFECT | ops.READS | ops.ON_PORT | ops.ON_WAVE):
            return NONE
        if TRAITS[op] & ops.CONVERGENT and not (op == ops.SAMPLE and fn.arg(v, ops.GRADIENT_X)):
            return NONE
        if v < self._first and lane == self._owner:
            return NONE
        operands = vec[i64]([0] * count)
        for position in range(count):
            if fn.arg(v, position):
                operands[position] = self._seen_from(fn.arg(v, position), lane, depth + 1)
                if not operands[position]:
                    return NONE
        if count > 3:
            return b.emit_many(op, fn.type(v), operands, fn.imm(v), fn.detail(v))
        x = operands[0] if count > 0 else i64(-1)
        y = operands[1] if count > 1 else i64(-1)
        z = operands[2] if count > 2 else i64(-1)
        return b.build(op, fn.type(v), x, y, z, fn.imm(v), fn.detail(v), fn.ones(v))
