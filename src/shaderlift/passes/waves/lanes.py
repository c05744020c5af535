"""What both ways of lowering waves share: which lane a thread is, and which thread an invocation is."""

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir import ports as io
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import ONE, ZERO
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader


class LaneRewriter(Rewriter):
    """Vulkan does not say which threads share a subgroup, so threads are numbered by the subgroups that they are in."""

    def __init__(self, shader: Shader, old: Function, lanes: i64, splices: bool = False) -> None:
        super().__init__(shader, old, splices=splices)
        self.lanes = lanes  # In a host subgroup; 1 if none is used.
        self.wave = shader.wave
        self.grouped = shader.stage == "cs" or shader.stage == "ms"

    def _input(self, builtin: i64, largest: i64) -> Value:
        ones: i64 = 0
        while ones < largest:
            ones = ones * 2 + 1
        port = self.shader.builtin(builtin)
        return self.b.emit(ops.LOAD_INPUT, ops.U32, ops.NONE, -1, -1, port.index, 0, ones) if ones else ZERO

    def host_lane(self) -> Value:
        return self._input(io.SUBGROUP_LANE, self.lanes - 1)

    def thread(self) -> Value:
        """The guest's index in its workgroup."""
        b, last = self.b, self.shader.threads() - 1
        if self.lanes == 1:
            return self._input(io.LOCAL_INDEX, last)
        return b.ior(b.imul(self._input(io.SUBGROUP_ID, last // self.lanes), b.const(self.lanes)), self.host_lane())

    def lane(self) -> Value:
        in_subgroup = self.lanes >= self.wave or not self.grouped
        return self.b.masked(self.host_lane() if in_subgroup else self.thread(), self.wave - 1)

    def own_lane_op(self, v: Value) -> Value:
        """The new value of an op that involves no other lane."""
        old, b = self.old, self.b
        op = old.op(v)
        if op == ops.LANE_ID:
            return self.lane()
        if op == ops.LANE_BIT:
            lane = self.lane()
            word = b.select(b.ult(lane, b.const(32)), self.operand(v, 0), self.operand(v, 1))
            return b.ine(b.ubfe(word, b.masked(lane, 31), ONE), ZERO)
        if op == ops.LOAD_INPUT and self.grouped and self.lanes > 1:
            builtin, axis = self.shader.ports[old.imm(v)].builtin, old.detail(v)
            if builtin == io.LOCAL_INDEX:
                return self.thread()
            if builtin == io.LOCAL_ID:
                return self._local_id(axis)
            if builtin == io.GLOBAL_ID:
                start = b.imul(b.builtin(io.WORKGROUP_ID, axis), b.const(self.shader.workgroup[axis]))
                return b.iadd(start, self._local_id(axis))
        return self.copy(v)

    def _local_id(self, axis: i64) -> Value:
        b, size = self.b, self.shader.workgroup
        below: i64 = 1
        for lower in range(axis):
            below *= size[lower]
        index = b.udiv(self.thread(), b.const(below))
        if below * size[axis] == self.shader.threads() and size[axis] > 1:
            return index
        return b.urem(index, b.const(size[axis]))

    def first_lane(self, ballot: Value) -> Value:
        b = self.b
        low, high = b.extract(ballot, 0), b.extract(ballot, 1)
        if high == ZERO:
            return b.masked(b.find_lsb(low), 31)
        return b.masked(b.select(b.ine(low, ZERO), b.find_lsb(low), b.offset(b.find_lsb(high), 32)), 63)

    def any_bit(self, ballot: Value) -> Value:
        b = self.b
        return b.ine(b.ior(b.extract(ballot, 0), b.extract(ballot, 1)), ZERO)

    def host_quad_op(self, v: Value) -> Value:
        op = ops.HOST_QUAD_SWAP if self.old.op(v) == ops.QUAD_SWAP else ops.HOST_QUAD_READ
        return self.b.emit(op, ops.U32, self.operand(v, 0), -1, -1, self.old.imm(v))
