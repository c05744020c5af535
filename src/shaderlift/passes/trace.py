"""Makes one pixel, vertex or thread write each value that it computes to a buffer, for the job's `trace`.

The buffer starts as zeros. Word 0 counts the records and word 1 the times that the lane ran. From word 4 on, a record
is `run << 16 | op << 8 | type`, the guest offset, and the value's low and high word.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops, ports, resources
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import NONE, ONE, TRUE, ZERO
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_RECORD_WORDS: Final = 4
_MOST_HELD: Final = 32  # Values that share one branch, and stay in registers until it.


def trace_lane(shader: Shader, job: Job) -> None:
    """Two numbers are a pixel, and one is a vertex or a thread. Other stages are left alone."""
    if not job.trace:
        return
    if shader.stage == "ps" if len(job.trace) == 2 else shader.stage == "vs" or shader.stage == "cs":
        _Tracing(shader, job.trace).run()


@final
class _Tracing(Rewriter):
    def __init__(self, shader: Shader, lane: list[int]) -> None:
        super().__init__(shader, shader.main)
        self.lane: Final = lane
        self.buffer: Final = shader.add_resource(resources.STORAGE, "trace")
        self.is_traced: Value = NONE
        self.run_number: Value = NONE
        self.held: list[tuple[int, int, int]] = []  # The op, its guest offset, and the value.

    def begin(self) -> None:
        b = self.b
        self.is_traced = self._is_the_lane()
        number = b.temporary(ZERO)
        b.begin_if(self.is_traced)
        b.set(number, b.atomic(ops.ATOMIC_ADD, self.buffer, ONE, ONE))
        b.end_if()
        self.run_number = b.shl(b.take(number), b.const(16))

    def _is_the_lane(self) -> Value:
        b = self.b
        if self.shader.stage == "ps":
            found: Value = TRUE
            for axis in range(i64(2)):
                place = b.emit(ops.F2U, ops.U32, b.builtin(ports.FRAG_COORD, axis))
                found = b.and_(found, b.ieq(place, b.const(self.lane[axis])))
            return found
        if self.shader.stage == "vs":
            return b.ieq(b.builtin(ports.VERTEX_INDEX), b.const(self.lane[0]))
        group: Value = ZERO
        for axis in range(i64(2), -1, -1):
            group = b.iadd(b.imul(group, b.builtin(ports.WORKGROUP_COUNT, axis)), b.builtin(ports.WORKGROUP_ID, axis))
        thread = b.iadd(b.imul(group, b.const(self.shader.threads())), b.builtin(ports.LOCAL_INDEX))
        return b.ieq(thread, b.const(self.lane[0]))

    def rewrite(self, v: Value) -> Value:
        old = self.old
        op = old.op(v)
        if op == ops.DEMOTE:  # Nothing is stored after it.
            self._hold(op, v, TRUE)
            self._write_held()
        new = self.copy(v)
        if op == ops.STORE or op == ops.STORE_OUTPUT:
            self._hold(op, v, self.operand(v, old.count(v) - 1))
        elif old.type(v) != ops.VOID and old.type(v) != ops.PARTS:
            self._hold(old.op(old.arg(v, 0)) if op == ops.EXTRACT else op, v, new)
        if len(self.held) >= _MOST_HELD:
            self._write_held()
        return new

    def control(self, v: Value) -> None:
        self._write_held()
        super().control(v)

    def _hold(self, op: i64, v: Value, shown: Value) -> None:
        self.held.append((op, self.old.origin(v), shown))

    def _write_held(self) -> None:
        if not self.held:
            return
        b, buffer = self.b, self.buffer
        b.begin_if(self.is_traced)
        first = b.atomic(ops.ATOMIC_ADD, buffer, ZERO, b.const(len(self.held)))
        b.begin_if(b.ult(b.offset(first, len(self.held)), b.udiv(b.buffer_size(buffer), b.const(_RECORD_WORDS))))
        word = b.imul(first, b.const(_RECORD_WORDS))
        for op, offset, v in self.held:
            word = b.offset(word, _RECORD_WORDS)
            kind = b.fn.type(v)
            b.store(buffer, word, b.ior(self.run_number, b.const(op << 8 | kind)))
            b.store(buffer, b.offset(word, 1), b.const(offset & ALL_BITS))
            if kind == ops.F64:
                b.store(buffer, b.offset(word, 2), b.f64_word(v, 0))
                b.store(buffer, b.offset(word, 3), b.f64_word(v, 1))
            else:
                b.store(buffer, b.offset(word, 2), b.as_integer(v) if kind == ops.BOOL else v)
        b.end_if()
        b.end_if()
        self.held = []
