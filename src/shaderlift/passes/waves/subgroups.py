"""Waves that fit in the host's subgroups, or are part full."""

from typing import final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir import ops
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.ops import BOOL, NONE, ONE, PARTS, TRUE, U32, ZERO
from shaderlift.ir.ports import FRAG_COORD
from shaderlift.ir.shader import Shader
from shaderlift.passes.waves.lanes import LaneRewriter


@final
class NativeWaves(LaneRewriter):
    """A wider subgroup holds several waves, in order. With no subgroups a lane is alone, but for a pixel's quad."""

    def __init__(self, shader: Shader, old: Function, lanes: i64) -> None:
        super().__init__(shader, old, lanes, splices=True)
        self.by_derivatives = lanes < 4 and shader.stage == "ps"
        if self.by_derivatives:
            self.lanes = 1

    def lane(self) -> Value:
        if not self.by_derivatives:
            return super().lane()
        return self.b.ior(self._parity(0), self.b.shl(self._parity(1), ONE))

    def rewrite(self, v: Value) -> Value:
        op = self.old.op(v)
        if op <= ops.LANE_BIT or not TRAITS[op] & ops.ON_WAVE:
            return self.own_lane_op(v)
        if op == ops.WAVE_BARRIER:
            if self.lanes > 1:
                self.b.barrier(ops.WAIT_SUBGROUP | self.old.detail(v))
            return NONE
        if op == ops.SHUFFLE and not self.grouped:
            self._require_lane(v)
        return self._across_subgroup(v, op) if self.lanes > 1 else self._alone(v, op)

    def _require_lane(self, shuffle: Value) -> None:
        present: i64 = i64(4) if self.by_derivatives else self.lanes
        lane = self.b.fn.bits(self.operand(shuffle, 1))
        if present < self.wave and (lane >= present or self.shader.needs_every_lane):
            cause = f"this needs all {self.wave} lanes of a wave, and the host has {present} in this stage (`subgroup`)"
            raise TranslationError(cause, self.old.origin(shuffle))

    def _across_subgroup(self, v: Value, op: i64) -> Value:
        b, x = self.b, self.operand(v, 0)
        shared = self.lanes > self.wave
        if op == ops.BALLOT:
            return self._ballot(x)
        if op == ops.VOTE_ANY:
            return self.any_bit(self._ballot(x)) if shared else b.emit(ops.HOST_ANY, BOOL, x)
        if op == ops.VOTE_ALL:
            return b.not_(self.any_bit(self._ballot(b.not_(x)))) if shared else b.emit(ops.HOST_ALL, BOOL, x)
        if op == ops.SHUFFLE:
            return self._shuffle(x, self.operand(v, 1))
        if op == ops.READ_FIRST:
            return (
                self._shuffle(x, self.first_lane(self._ballot(TRUE))) if shared else b.emit(ops.HOST_READ_FIRST, U32, x)
            )
        if op == ops.REDUCE:
            return b.emit(ops.HOST_REDUCE, U32, x, -1, -1, self.wave if shared else i64(0), self.old.detail(v))
        return self.copy(v) if op == ops.MATRIX_FMA else self.host_quad_op(v)

    def _shuffle(self, x: Value, lane: Value) -> Value:
        b = self.b
        within = b.masked(lane, min(self.lanes, self.wave) - 1)
        return b.emit(ops.HOST_SHUFFLE, U32, x, b.ior(b.masked(self.host_lane(), -self.wave), within))

    def _ballot(self, p: Value) -> Value:
        b = self.b
        words = b.emit(ops.HOST_BALLOT, PARTS, p)
        low, high = b.extract(words, 0), b.extract(words, 1) if self.wave == 64 and self.lanes >= 64 else ZERO
        for first in range(self.wave, self.lanes, 32):
            if first % self.wave == 0:
                here = b.ule(b.const(first), self.host_lane())
                low = b.select(here, b.extract(words, first // 32), low)
                if self.wave == 64:
                    high = b.select(here, b.extract(words, first // 32 + 1), high)
        return b.vector(low, high)

    def _alone(self, v: Value, op: i64) -> Value:
        b, x = self.b, self.operand(v, 0)
        if op == ops.BALLOT:
            return b.vector(b.shl(b.as_integer(x), self.lane()), ZERO)
        if not self.by_derivatives or (op != ops.SHUFFLE and op != ops.QUAD_SWAP and op != ops.QUAD_READ):
            return x
        if op == ops.QUAD_SWAP:
            flips = b.const(self.old.imm(v))
        else:
            flips = b.ixor(self.lane(), self.operand(v, 1) if op == ops.SHUFFLE else b.const(self.old.imm(v)))
        beside, vertical = self._neighbour(x, 0), self._neighbour(x, 1)
        sideways = b.ine(b.masked(flips, 1), ZERO)
        other_row = b.select(sideways, self._neighbour(beside, 1), vertical)
        return b.select(b.ine(b.masked(flips, 2), ZERO), other_row, b.select(sideways, beside, x))

    def _parity(self, axis: i64) -> Value:
        return self.b.masked(self.b.to_integer(self.b.builtin(FRAG_COORD, axis), False), 1)

    def _neighbour(self, x: Value, axis: i64) -> Value:
        """Exactly, since a float holds the difference of two 16-bit numbers."""
        b = self.b
        change = ZERO
        for half in range(2):
            slope = b.derivative(ops.DDX + axis, b.to_float(b.field(x, 16 * half, 16), False), ops.FINE)
            change = b.iadd(change, b.shl(b.to_integer(slope, True), b.const(16 * half)))
        return b.select(b.ieq(self._parity(axis), ZERO), b.iadd(x, change), b.isub(x, change))
