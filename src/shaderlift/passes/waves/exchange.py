"""Waves that are wider than the host's subgroups, whose lanes talk through shared memory."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir import resources as res
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.ops import FALSE, NONE, PARTS, TRUE, U32, ZERO
from shaderlift.ir.shader import Shader
from shaderlift.passes.memory import combined
from shaderlift.passes.waves.lockstep import Lockstep

_BARRIER: Final = ops.WAIT_WORKGROUP | ops.ORDER_SHARED
_BATCH_WORDS: Final = 512  # Values published at one barrier, times the threads, unless a single value needs more.
_MAX_BATCH: Final = 8
_LOOKAHEAD: Final = 200
# What leaves the other operand unchanged, for each kind of reduction.
_IDENTITIES: Final = (0, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF, 0, 0xFFFFFFFF, 0, 0)


@final
class ExchangedWaves(Lockstep):
    """An exchange costs one barrier: values take turns between two areas, and votes among three, one being cleared."""

    def __init__(self, shader: Shader, old: Function, lanes: i64) -> None:
        super().__init__(shader, old, lanes)
        self.slots = (shader.threads() + self.wave - 1) // self.wave * self.wave
        self.batch: i64 = max(min(_BATCH_WORDS // self.slots, _MAX_BATCH), 1)
        self.values: Final = shader.add_resource(res.SHARED, "wave_values")
        self.values.name, self.values.words = "wave_values", 2 * self.batch * self.slots
        self.votes: Final = shader.add_resource(res.SHARED, "wave_votes")
        self.votes.name, self.votes.words = "wave_votes", 3 * self.slots // 32
        self.value_area = self.b.variable()
        self.vote_area = self.b.variable()
        self.published: dict[int, int] = {}  # Where the new values of the last exchange are.

    def begin(self) -> None:
        b = self.b
        if not self._votes():
            return
        b.begin_if(b.ieq(self.lane(), ZERO))
        for area in range(3):
            for half in range(self.wave // 32):
                b.store(self.votes, b.offset(self._vote_word(), area * self.slots // 32 + half), ZERO)
        b.end_if()
        b.barrier(_BARRIER)

    def _votes(self) -> bool:
        """Whether anything might: a loop does, to decide on another trip."""
        for fn in [*self.shader.routines, self.old]:
            for v in range(fn.size):
                op = fn.op(v)
                if op == ops.LOOP or op == ops.READ_FIRST or ops.BALLOT <= op <= ops.VOTE_ALL:
                    return True
        return False

    def waits(self, fn: Function, v: Value) -> bool:
        op = fn.op(v)
        if op == ops.CALL:
            return self.shader.routines[fn.imm(v)].traits & ops.CONVERGENT != 0
        if op == ops.BARRIER:
            return fn.detail(v) & ops.WAIT_WORKGROUP != 0
        if op <= ops.LANE_BIT or not TRAITS[op] & ops.ON_WAVE:
            return False
        if self.lanes > 1 and op == ops.SHUFFLE:
            return not self._in_own_subgroup(fn, fn.arg(v, 1), 6)
        return self.lanes == 1 or (op != ops.QUAD_SWAP and op != ops.QUAD_READ)

    def _in_own_subgroup(self, fn: Function, lane: Value, depth: i64) -> bool:
        """Whether a lane number plainly has the upper bits of this lane's own."""
        op, upper = fn.op(lane), (self.wave - 1) & -self.lanes
        if op == ops.LANE_ID or not depth:
            return op == ops.LANE_ID
        if op == ops.SELECT:
            return self._in_own_subgroup(fn, fn.arg(lane, 1), depth - 1) and self._in_own_subgroup(
                fn, fn.arg(lane, 2), depth - 1
            )
        if op != ops.IAND and op != ops.IOR and op != ops.IXOR and op != ops.IADD:
            return False
        for side in range(2):
            own, other = fn.arg(lane, side), fn.arg(lane, 1 - side)
            if op == ops.IAND:
                keeps = fn.is_const(other) and fn.imm(other) & upper == upper
            else:
                keeps = not fn.ones(other) & upper and (op != ops.IADD or not fn.ones(own) & fn.ones(other))
            if keeps and self._in_own_subgroup(fn, own, depth - 1):
                return True
        return False

    def own_lane_op(self, v: Value) -> Value:
        op = self.old.op(v)
        if op == ops.SHUFFLE:
            return self.b.emit(
                ops.HOST_SHUFFLE, U32, self.operand(v, 0), self.b.masked(self.operand(v, 1), self.lanes - 1)
            )
        return self.host_quad_op(v) if op == ops.QUAD_SWAP or op == ops.QUAD_READ else super().own_lane_op(v)

    def control(self, v: Value) -> None:
        self.published.clear()
        super().control(v)

    def wait(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op == ops.BARRIER or op == ops.WAVE_BARRIER:
            b.barrier(ops.WAIT_WORKGROUP | old.detail(v))
            return NONE
        x = self.operand(v, 0)
        if op == ops.BALLOT:
            return self._ballot(x)
        if op == ops.VOTE_ANY:
            return self.any_bit(self._ballot(x))
        if op == ops.VOTE_ALL:
            return b.not_(self.any_bit(self._ballot(b.not_(x))))
        if op == ops.REDUCE:
            return self._reduce(old.detail(v), x)
        if op == ops.SHUFFLE:
            lane = b.masked(self.operand(v, 1), self.wave - 1)
        elif op == ops.READ_FIRST:
            lane = ZERO if self.mask == TRUE else self.first_lane(self._ballot(TRUE))
        elif op == ops.QUAD_SWAP:
            lane = b.ixor(self.lane(), b.const(old.imm(v)))
        else:
            lane = b.ior(b.masked(self.lane(), ~3), b.const(old.imm(v)))
        if x not in self.published:
            self._publish(self._wanted_soon(v))
        return self._read(x, lane)

    def _wanted_soon(self, first: Value) -> list[Value]:
        """This op's value, and those of the next exchanges that are ready too."""
        old = self.old
        wanted = [self.operand(first, 0)]
        for v in range(first + 1, min(first + _LOOKAHEAD, old.size)):
            op = old.op(v)
            if len(wanted) == self.batch or (ops.IF <= op <= ops.RETURN and self.live.uses[v]):
                break
            if (op == ops.SHUFFLE or op == ops.QUAD_SWAP or op == ops.QUAD_READ) and self.live.uses[v]:
                x = self.operand(v, 0)
                if x and x not in wanted and self.waits(old, v):
                    wanted.append(x)
        return wanted

    def _publish(self, values: list[Value]) -> None:
        b = self.b
        area = b.get(self.value_area)
        b.set(self.value_area, b.ixor(area, b.const(self.batch * self.slots)))
        self.published.clear()
        for index in range(len(values)):
            start = self.published[values[index]] = b.offset(area, index * self.slots)
            b.store(self.values, b.iadd(self.thread(), start), values[index])
        b.barrier(_BARRIER)

    def _read(self, x: Value, lane: Value) -> Value:
        b = self.b
        return b.load(self.values, b.iadd(b.ior(b.masked(self.thread(), -self.wave), lane), self.published[x]))

    def _reduce(self, kind: i64, x: Value) -> Value:
        b = self.b
        identity = b.const(_IDENTITIES[kind])
        x = b.select(self.mask, x, identity)
        self._publish([x])
        present = b.umin(
            b.isub(b.const(self.shader.threads()), b.masked(self.thread(), -self.wave)), b.const(self.wave)
        )
        total, lane = b.temporary(identity), b.temporary(ZERO)
        b.begin_loop()
        b.break_if(b.ieq(b.get(lane), present))
        b.set(total, combined(b, kind, b.get(total), self._read(x, b.get(lane)), NONE))
        b.set(lane, b.offset(b.get(lane), 1))
        b.end_loop()
        b.take(lane)
        return b.take(total)

    def _vote_word(self) -> Value:
        return self.b.shr(self.thread(), self.b.const(5))

    def _ballot(self, p: Value) -> Value:
        b = self.b
        p = b.and_(self.mask, p)
        if p == FALSE:
            return b.vector(ZERO, ZERO)
        area = self._vote(p, self._vote_word())
        first = b.iadd(b.masked(self._vote_word(), -(self.wave // 32)), area)
        return b.vector(b.load(self.votes, first), b.load(self.votes, b.offset(first, 1)) if self.wave == 64 else ZERO)

    def anyone(self, p: Value) -> Value:
        return self.b.ine(self.b.load(self.votes, self._vote(p, ZERO)), ZERO)

    def _vote(self, p: Value, word: Value) -> Value:
        """Set the lanes' bits in a word of the next area, and wait; gives the area."""
        b = self.b
        size = self.slots // 32
        area = b.get(self.vote_area)
        following = b.select(b.ieq(area, b.const(2 * size)), ZERO, b.offset(area, size))
        b.set(self.vote_area, following)
        place = b.masked(self.thread(), 31)
        bits = ops.ONE
        if self.lanes > 1:
            bits = b.extract(b.emit(ops.HOST_BALLOT, PARTS, p), 0)
            p = b.ieq(self.host_lane(), ZERO)
        b.begin_if(p)
        b.atomic(ops.ATOMIC_OR, self.votes, b.iadd(word, area), b.shl(bits, place))
        b.end_if()
        b.barrier(_BARRIER)
        # Everyone has read the area before this one, and nobody writes it until after the next barrier.
        previous = b.isub(b.const(3 * size), b.iadd(area, following))
        b.begin_if(b.ieq(place, ZERO))
        b.store(self.votes, b.iadd(self._vote_word(), previous), ZERO)
        b.end_if()
        return area
