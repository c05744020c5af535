"""Doubles as pairs of words, for a host that has none."""

from typing import final

from librt.vecs import append
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.liveness import live_phis
from shaderlift.ir.rewrite import Rewriter, edge_index, edge_target
from shaderlift.ir.shader import Shader
from shaderlift.passes.floats import soft
from shaderlift.passes.floats.terms import DOUBLE, SIGN, Real, Wide, Word


def passes_doubles(routine: Function) -> bool:
    return ops.F64 in routine.parameters or ops.F64 in routine.results


@final
class DoubleLowering(Rewriter):
    """Each double becomes a PACK_F64 of its words, which the builder sees through, so that none stays live."""

    def __init__(self, shader: Shader, old: Function, reduced: bool) -> None:
        super().__init__(shader, old)
        self.reduced = reduced
        self.singles: dict[int, int] = {}  # With `reduced`, the single that each result was widened from.

    def rewrite(self, v: Value) -> Value:
        old, b = self.old, self.b
        op = old.op(v)
        if op == ops.CALL and passes_doubles(self.shader.routines[old.imm(v)]):
            return self.inline(v)
        if op == ops.SELECT and old.type(v) == ops.F64:
            return self._bits(v, 2).unless(Word(b, self.operand(v, 0)), self._bits(v, 1)).real().v
        if op < ops.FADD or op > ops.NARROW or ops.F64 not in (old.type(v), old.type(old.arg(v, 0))):
            return self.copy(v)
        x, rounding = self._bits(v, 0), old.detail(v) & ops.ROUNDING
        if op == ops.U2F or op == ops.S2F:
            return soft.from_integer(x.top, op == ops.S2F, DOUBLE, ops.TOWARD_ZERO).real().v
        if op == ops.F2U or op == ops.F2S:
            return soft.to_integer(x).v
        if op == ops.WIDEN or op == ops.NARROW:
            return soft.convert(x, rounding).real().v
        if op == ops.IS_NAN:
            return soft.is_nan(x).v
        if op >= ops.FEQ:
            return soft.compare(op, x, self._bits(v, 1)).v
        if self.reduced and (op <= ops.FDIV or op >= ops.SQRT):
            return self._in_singles(v)
        return _number(op, [self._bits(v, position) for position in range(old.count(v))], rounding).real().v

    def _bits(self, v: Value, position: i64) -> Wide:
        return Real(self.b, self.operand(v, position)).bits()

    def _in_singles(self, v: Value) -> Value:
        b = self.b
        operands: list[Value] = [-1, -1, -1]
        for position in range(self.old.count(v)):
            known = self.singles.get(self.operand(v, position), 0)
            operands[position] = (
                i64(known) if known and b.in_scope(known) else soft.convert(self._bits(v, position)).top.v
            )
        single = b.build(self.old.op(v), ops.F32, operands[0], operands[1], operands[2], 0, ops.LOOSE, 0xFFFFFFFF)
        result = soft.convert(Wide([Word(b, single)])).real().v
        self.singles[result] = single
        return result

    def send(self, marker: Value) -> i64:
        old, b = self.old, self.b
        edge = edge_index(old, marker)
        if edge < 0:
            return 0
        sent: i64 = 0
        for phi in live_phis(old, self.live, edge_target(old, marker)):
            incoming = self.incoming(phi, edge)
            for v in [b.f64_word(incoming, 0), b.f64_word(incoming, 1)] if old.type(phi) == ops.F64 else [incoming]:
                b.set(self._word_carrier(sent), v)
                sent += 1
        return sent

    def receive(self, owner: Value) -> i64:
        old, b = self.old, self.b
        received: i64 = 0
        for phi in live_phis(old, self.live, owner):
            v = b.get(self._word_carrier(received))
            if old.type(phi) == ops.F64:
                received += 1
                v = b.pack_f64(v, b.get(self._word_carrier(received)))
            self.copies[phi] = v if b.reachable else b.zero(old.type(phi))
            received += 1
        return received

    def _word_carrier(self, index: i64) -> i64:
        if index == len(self.carriers):
            self.carriers = append(self.carriers, self.b.variable())
        return self.carriers[index]


def _number(op: i64, operands: list[Wide], rounding: i64) -> Wide:
    """An op from FADD to RSQRT."""
    x = operands[0]
    if op == ops.FNEG:
        return x.with_top(x.top ^ SIGN)
    if op == ops.FABS:
        return soft.magnitude(x)
    if op == ops.FMIN or op == ops.FMAX:
        return soft.extreme(op, x, operands[1])
    if op == ops.FSAT:
        return soft.saturate(x)
    if op == ops.FRACT:
        return soft.arithmetic(ops.FSUB, [x, soft.integral(x, ops.DOWNWARD)])
    if ops.FLOOR <= op <= ops.ROUND:
        return soft.integral(x, (ops.DOWNWARD, ops.UPWARD, ops.TOWARD_ZERO, ops.NEAREST)[op - ops.FLOOR])
    if op == ops.RSQRT:
        return soft.arithmetic(ops.FDIV, [x.filled(DOUBLE.power(0)), soft.arithmetic(ops.SQRT, operands)])
    return soft.arithmetic(op, operands, rounding)
