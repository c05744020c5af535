"""Which ops and constructs can run on values that may be wrong, and then run again."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.liveness import liveness
from shaderlift.ir.resources import LOCAL, SHARED, STORAGE, TABLE
from shaderlift.ir.shader import Shader


def opens(op: i64) -> bool:
    return op == ops.IF or op == ops.LOOP or op == ops.SWITCH


def closes(op: i64) -> bool:
    return op == ops.END_IF or op == ops.END_LOOP or op == ops.END_SWITCH


@final
class Repeats:
    def __init__(self, shader: Shader, fn: Function, robust: bool) -> None:
        """`robust` is whether the host can make a load from anywhere in a buffer harmless."""
        self.shader: Final = shader
        self.fn: Final = fn
        self.robust: Final = robust
        self.uses: Final = liveness(shader, fn).uses
        self.last_uses: Final = zeros(fn.size)
        # For a construct, the start of the outermost one that it jumps out of; 0 if something in it cannot be repeated.
        self._reaches: Final = zeros(fn.size)
        self._sweep()

    def _sweep(self) -> None:
        fn, reaches = self.fn, self._reaches
        around: list[Value] = [ops.NONE]
        left: set[int] = set()
        for v in range(fn.size):
            op = fn.op(v)
            if op <= ops.PARAM or not self.uses[v]:
                continue
            for operand in self.operands(v):
                self.last_uses[operand] = max(self.last_uses[operand], fn.imm(v) if op == ops.LOOP else v)
            reach = v
            if opens(op):
                around.append(v)
                reaches[v] = v
            elif closes(op):
                opener = around.pop()
                reach = reaches[opener] = reaches[opener] if op != ops.END_LOOP or opener in left else i64(0)
            elif op == ops.BREAK or op == ops.CONTINUE:
                reach = fn.imm(v)
                if op == ops.BREAK:
                    left.add(reach)
            elif op >= ops.RETURN and not self.is_repeatable(v):
                reach = 0
            reaches[around[-1]] = min(reaches[around[-1]], reach)

    def operands(self, v: Value) -> list[Value]:
        """For a marker that owns phis, theirs."""
        fn = self.fn
        own = [fn.arg(v, position) for position in range(fn.count(v))]
        if fn.op(v) != ops.LOOP and not closes(fn.op(v)):
            return own
        return [fn.arg(phi, edge) for phi in own if self.uses[phi] for edge in range(fn.count(phi))]

    def is_repeatable(self, v: Value) -> bool:
        """Of an op, or of the whole construct that a marker opens."""
        fn = self.fn
        op = fn.op(v)
        if op <= ops.CALL:
            return self._reaches[v] == v
        if op <= ops.UNPACK_HALF:
            return True
        if op != ops.LOAD and op != ops.LOAD_UNIFORM and op != ops.LOAD_INPUT:
            return False
        if fn.arg(v, 0) and not fn.is_const(fn.arg(v, 0)):
            return False
        if op == ops.LOAD and fn.detail(v) & ops.VOLATILE:
            return False
        if op == ops.LOAD and self.shader.resources[fn.imm(v)].kind not in (STORAGE, SHARED, LOCAL, TABLE):
            return False
        return self.robust or not self.may_leave_buffer(v)

    def jumps_are_exact(self, loop: Value, doubtful: dict[int, int]) -> bool:
        """Whether its breaks and continues depend on no float op in it, and on no doubtful value before it."""
        fn, end = self.fn, self.fn.imm(loop)
        pending = [v for v in range(loop, end) if fn.op(v) in (ops.BREAK, ops.CONTINUE) and fn.imm(v) == loop]
        seen = {ops.NONE, loop}
        while pending:
            v = pending.pop()
            if v in seen:
                continue
            seen.add(v)
            op = fn.op(v)
            inside = loop <= (fn.imm(v) if op == ops.PHI else v) < end
            may_differ = ops.FADD <= op <= ops.UNPACK_HALF or (op == ops.PHI and fn.imm(v) != loop)
            if v in doubtful or (inside and may_differ):
                return False
            if inside and op != ops.CONST:
                pending += self.operands(v)
                if ops.IF <= op <= ops.END_SWITCH:
                    pending += [fn.scope(v), fn.imm(v)] if op == ops.ELSE or op == ops.CASE else [fn.scope(v)]
        return True

    def may_leave_buffer(self, v: Value) -> bool:
        """Whether it is a load that only the guest's own logic keeps in range."""
        fn = self.fn
        if fn.op(v) == ops.LOAD_UNIFORM:
            return not fn.is_const(fn.arg(v, 1))
        return fn.op(v) == ops.LOAD and self.shader.resources[fn.imm(v)].kind == STORAGE
