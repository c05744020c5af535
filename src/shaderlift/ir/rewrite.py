"""Copies a function through the builder, so that a pass only says what it changes."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.liveness import Liveness, liveness
from shaderlift.ir.shader import Shader
from shaderlift.ir.splice import Splicer


class Rewriter:
    """`MyPass(shader, fn).run()` replaces `fn` with a copy that is folded again and has no dead code.

    A pass overrides `rewrite`, and `control` if it changes control flow. Both may emit whole constructs.
    """

    def __init__(
        self, shader: Shader, old: Function, into: Builder | None = None, refolds: bool = True, splices: bool = False
    ) -> None:
        """A pass whose new code uncovers nothing to fold is quicker without `refolds`.

        One that also changes few ops, and no control flow around them, `splices`: it runs by `run_on`.
        """
        self.shader: Final = shader
        self.old = old
        self.live: Liveness = liveness(shader, old)
        self.splicer: Final = Splicer(shader, old) if splices else None
        if self.splicer is not None:
            into = self.splicer.b
        count = self.live.count
        self.b: Final = into or Builder(shader, 3 * count // 2 + 32, old.name, count if refolds else count // 8)
        self.copies = zeros(old.size)
        self.carriers = vec[i64]()  # The variables that take the operands of phis across an edge.
        self.refolds: Final = refolds

    def run(self) -> Function:
        old = self.old
        parameters = [self.b.parameter(self.new_type(kind)) for kind in old.parameters]
        self.begin()
        results = self.copy_body(parameters)
        new = self.b.finish(None if old.index < 0 else results)
        new.index, new.traits, new.outlined = old.index, old.traits, old.outlined
        if old.index < 0:
            self.shader.main = new
        else:
            self.shader.routines[old.index] = new
        return new

    def run_on(self, first_op: i64, last_op: i64) -> None:
        """Gives `rewrite` the live ops whose numbers are in this range, and leaves the others where they are."""
        old, uses, copies, splicer = self.old, self.live.uses, self.copies, self.splicer
        assert splicer is not None
        for v in range(len(copies)):
            op = old.op(v)
            if uses[v] and (first_op <= op <= last_op or (op == ops.EXTRACT and copies[old.arg(v, 0)])):
                splicer.before(v)
                if op == ops.EXTRACT:
                    new = self.b.extract(self.operand(v, 0), old.imm(v), old.type(v))
                else:
                    new = self.rewrite(v)
                if new != v:
                    copies[v] = new
                    splicer.replace(new)
        splicer.finish()

    def begin(self) -> None:
        """Emit what comes before the first op."""

    def new_type(self, kind: i64) -> i64:
        """The type that a parameter gets."""
        return kind

    def rewrite(self, v: Value) -> Value:
        """Emit what stands for a live op of the old function, and give its result. For parts, give a TUPLE."""
        return self.copy(v)

    def new(self, v: Value) -> Value:
        """What a value of the old function has become."""
        copy = self.copies[v]
        if not copy and self.splicer is not None:
            return v
        if copy or not v or not self.old.is_const(v):
            return copy
        copy = self.copies[v] = self.b.constant(self.old.type(v), self.old.imm(v))
        return copy

    def operand(self, v: Value, position: i64) -> Value:
        """What an operand of an old value has become."""
        return self.new(self.old.arg(v, position))

    def operands(self, v: Value) -> vec[i64]:
        found = vec[i64]([0] * self.old.count(v))
        for position in range(len(found)):
            found[position] = self.operand(v, position)
        return found

    def copy(self, v: Value) -> Value:
        """The op unchanged, on its new operands."""
        if self.splicer is not None:
            return v
        old = self.old
        op, count = old.op(v), old.count(v)
        if not self.refolds and op != ops.EXTRACT:
            return self._transcribe(v, count)
        if count > 3 or op == ops.CALL:
            operands = self.operands(v)
            if op == ops.BFI:
                return self.b.bfi(operands[0], operands[1], operands[2], operands[3])
            return self.b.emit_many(op, old.type(v), operands, old.imm(v), old.detail(v))
        first = old.first(v)
        x = self._new_at(first) if count > 0 else i64(-1)
        y = self._new_at(first + 1) if count > 1 else i64(-1)
        z = self._new_at(first + 2) if count > 2 else i64(-1)
        return self.b.build(op, old.type(v), x, y, z, old.imm(v), old.detail(v), old.ones(v))

    def _new_at(self, place: i64) -> Value:
        operand = self.old.operands[place]
        return self.copies[operand] or self.new(operand)

    def _transcribe(self, v: Value, count: i64) -> Value:
        old, b = self.old, self.b
        if not b.reachable:
            return b.zero(old.type(v))
        first, at = old.first(v), b.fn.operand_count
        new = b.last_placed = b.fn.add(old.head(v), old.imm(v), count, b.scope | b.origin << 32, old.ones(v))
        for position in range(count):
            operand = self._new_at(first + position)
            b.fn.operands[at + position] = operand
        return new

    def inline(self, call: Value) -> Value:
        """In place of a CALL, the routine's body, rewritten like the rest."""
        arguments = list(self.operands(call))
        caller, live, copies = self.old, self.live, self.copies
        self.old = self.shader.routines[caller.imm(call)]
        self.live, self.copies = liveness(self.shader, self.old), zeros(self.old.size)
        results = self.copy_body(arguments)
        self.old, self.live, self.copies = caller, live, copies
        return self.b.emit_many(ops.TUPLE, ops.PARTS, vec[i64](results))

    def copy_body(self, parameters: list[Value]) -> list[Value]:
        """Visit the old function's live values; gives a routine's results."""
        old, b, uses = self.old, self.b, self.live.uses
        for v in range(old.size):
            if not uses[v]:
                continue
            op = old.op(v)
            if op > ops.RETURN:
                if b.reachable:
                    origin = old.origin(v)
                    if origin >= 0:
                        b.origin = origin
                    self.copies[v] = self.rewrite(v)
                else:
                    self.copies[v] = b.zero(old.type(v))
            elif op == ops.RETURN and old.index >= 0:
                return list(self.operands(v))
            elif op > ops.PARAM:
                self.control(v)
            elif op == ops.PARAM:
                self.copies[v] = parameters[old.imm(v)]
        return []

    def control(self, v: Value) -> None:
        """Copy a marker, with the phis that it feeds and owns."""
        old, b = self.old, self.b
        op = old.op(v)
        if op == ops.IF:
            b.begin_if(self.operand(v, 0))
        elif op == ops.SWITCH:
            b.begin_switch(self.operand(v, 0))
        elif op == ops.RETURN:
            b.return_()
        else:
            sent = self.send(v)
            if op == ops.ELSE:
                b.begin_else()
            elif op == ops.END_IF:
                b.end_if()
            elif op == ops.LOOP:
                b.begin_loop()
            elif op == ops.BREAK:
                b.break_()
            elif op == ops.CONTINUE:
                b.continue_()
            elif op == ops.END_LOOP:
                b.end_loop()
            elif op == ops.CASE:
                b.begin_case(vec[i64]([old.imm(old.arg(v, position)) for position in range(old.count(v))]))
            else:
                b.end_switch()
            if op == ops.END_IF or op == ops.LOOP or op == ops.END_LOOP or op == ops.END_SWITCH:
                sent = max(sent, self.receive(v))
            for index in range(sent):
                b.forget(self.carriers[index])

    def send(self, marker: Value) -> i64:
        """Put what the marker's edge gives to live phis in the carriers; gives how many."""
        old = self.old
        edge = edge_index(old, marker)
        if edge < 0:
            return 0
        owner = edge_target(old, marker)
        sent: i64 = 0
        for position in range(old.count(owner)):
            phi = old.arg(owner, position)
            if self.live.uses[phi]:
                self.b.set(self._carrier(sent, old.type(phi)), self.incoming(phi, edge))
                sent += 1
        return sent

    def incoming(self, phi: Value, edge: i64) -> Value:
        """What an edge gives to an old phi."""
        return self.operand(phi, edge)

    def receive(self, owner: Value) -> i64:
        """Take a marker's live phis from the carriers; gives how many."""
        old, b = self.old, self.b
        received: i64 = 0
        for position in range(old.count(owner)):
            phi = old.arg(owner, position)
            if self.live.uses[phi]:
                kind = old.type(phi)
                self.copies[phi] = b.get(self._carrier(received, kind)) if b.reachable else b.zero(kind)
                received += 1
        return received

    def _carrier(self, index: i64, kind: i64) -> i64:
        if index == len(self.carriers):
            self.carriers = append(self.carriers, self.b.variable(kind))
        return self.carriers[index]


def edge_index(fn: Function, marker: Value) -> i64:
    """Which operand of the target's phis comes from this marker, or -1 if control does not reach it."""
    return i64(0) if fn.op(marker) == ops.LOOP else fn.detail(marker) - 1


def edge_target(fn: Function, marker: Value) -> Value:
    """The marker that owns the phis to which this marker's edge leads."""
    op = fn.op(marker)
    if op == ops.LOOP:
        return marker
    opener = fn.imm(marker)
    return opener if op == ops.CONTINUE or op == ops.END_LOOP else fn.imm(opener)
