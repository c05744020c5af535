"""Decides which values get a variable, and which are written inside the one expression that reads them."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.backends.glsl.facts import (
    ALIASED,
    DIVERGENT,
    HOISTED,
    INLINED,
    MERGED,
    NEGATED,
    OUTLIVES,
    PRECISE,
    SPLIT,
    TRANSPARENT,
)
from shaderlift.backends.glsl.forms import FORMS
from shaderlift.backends.glsl.kinds import INT, is_integer
from shaderlift.backends.glsl.module import Module
from shaderlift.backends.glsl.packs import Packs
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE

_OPS_IN_A_STATEMENT: Final[i64] = 7  # Also bounds the writer's recursion.
_NEVER: Final[i64] = 2  # Added to a value's references, to keep it in a variable.

# Where in its statement a value is read.
_LAZY: Final[i64] = 1  # Not all lanes evaluate it.
_OPAQUE: Final[i64] = 2  # In a condition or an argument, which the statement's `precise` does not reach in Mesa.

# The words of a statement's record.
_DECLARES: Final[i64] = 0
_EPOCH: Final[i64] = 1
_ROOM: Final[i64] = 2
_RECORD: Final[i64] = 3


class Plan(Packs):
    def __init__(self, module: Module, fn: Function) -> None:
        super().__init__(module, fn)
        self.references: Final = vec[i64]([0] * fn.size)  # How many times the text would name it.
        self.reader: Final = vec[i64]([0] * fn.size)  # The statement that last did, times four, plus its `setting`.
        self.statements = vec[i64]()
        # Where the columns being read are.
        self.statement: i64 = 0
        self.scope: Value = NONE
        self.setting: i64 = 0
        self.pinned = False  # The text names each operand more than once.

    def sweep(self) -> None:
        fn, flags, uses = self.fn, self.flags, self.uses
        for v in range(fn.size - 1, 0, -1):
            if not uses[v] or flags[v] & MERGED:
                continue
            op = fn.op(v)
            if op <= ops.PARAM:
                continue
            if flags[v] & TRANSPARENT:
                for position in range(fn.count(v)):
                    self.unswept[fn.arg(v, position)] -= 1
            elif op <= ops.RETURN:
                self._sweep_marker(v, op)
            else:
                self._sweep_value(v, op)

    def _begin_statement(self, at: Value, declares: Value, scope: Value) -> None:
        self.statement = len(self.statements)
        self.statements = append(append(append(self.statements, declares), self.epoch[at]), _OPS_IN_A_STATEMENT)
        self.scope = scope
        self.setting = 0
        self.pinned = False

    def _sweep_value(self, v: Value, op: i64) -> None:
        fn = self.fn
        form = FORMS[op]
        if form is not None and form.packs:
            self.pack(v, form)
        elif op == ops.STORE_OUTPUT:
            self.pack_stores(v)
        elif op == ops.NOT:
            self.flags[fn.arg(v, 0)] |= NEGATED
        if op == ops.SELECT and (fn.type(v) == ops.BOOL or (fn.arg(v, 1) == ops.ZERO and fn.is_const(fn.arg(v, 2)))):
            self.flags[fn.arg(v, 0)] |= NEGATED  # To a driver, c ? 0 : 1 is !c.
        traits = self.traits(v)
        if self._can_inline(v, traits):
            self.flags[v] |= INLINED
            self.statement, self.setting = self.reader[v] >> 2, self.reader[v] & 3
            self.statements[self.statement + _ROOM] -= self._length(v)
            self.scope = fn.scope(v)
            self.pinned = False
        else:
            self._begin_statement(v, v if form is not None else i64(NONE), fn.scope(v))
            self.pinned = self.flags[v] & DIVERGENT != 0 or self.is_swap_loop(v)
            self.setting = _LAZY if traits & ops.EFFECT and op != ops.STORE_OUTPUT else i64(0)
        if self.is_exact(v):
            self.flags[self.statements[self.statement + _DECLARES]] |= PRECISE
        a, b, c, d = self.member(v, 0), self.member(v, 1), self.member(v, 2), self.member(v, 3)
        outer = self.setting | (_OPAQUE if op == ops.CALL or (form is not None and form.is_call) else i64(0))
        for position in range(fn.count(v)):
            self.setting = outer
            if op == ops.SELECT or op == ops.AND or op == ops.OR:
                is_choice = op == ops.SELECT and position > 0 and not (b and is_integer(self.kind[v]))
                self.setting |= (_LAZY if position else i64(0)) | (i64(0) if is_choice else _OPAQUE)
            self._consume(
                fn.arg(a, position), self.operand(b, position), self.operand(c, position), self.operand(d, position)
            )

    def _length(self, v: Value) -> i64:
        """Roughly how much of a line the op takes."""
        op = self.fn.op(v)
        if op == ops.FNEG:
            return 1 if self.fn.op(self.fn.arg(v, 0)) == ops.FNEG else 0
        if ops.SAMPLE <= op <= ops.IMAGE_LOAD:
            return 3
        return 2 if op == ops.SELECT or op == ops.FDOT or op == ops.FFMA else 1

    def is_swap_loop(self, v: Value) -> bool:
        """GLSL's atomic minimum and maximum take their signedness from the memory's type."""
        op, operation = self.fn.op(v), self.fn.detail(v)
        if (op != ops.ATOMIC and op != ops.IMAGE_ATOMIC) or not ops.ATOMIC_SMIN <= operation <= ops.ATOMIC_UMAX:
            return False
        return (operation <= ops.ATOMIC_SMAX) != (self.kind[v] == INT)

    def _can_inline(self, v: Value, traits: i64) -> bool:
        if self.references[v] != 1 or traits & ops.EFFECT or self.flags[v] & (SPLIT | DIVERGENT):
            return False
        fn = self.fn
        statement, setting = self.reader[v] >> 2, self.reader[v] & 3
        if self.statements[statement + _ROOM] < self._length(v):
            return False
        if self.is_exact(v) and (setting & _OPAQUE or not self.statements[statement + _DECLARES]):
            return False
        if traits & (ops.READS | ops.CONVERGENT):
            if self.statements[statement + _EPOCH] != self.epoch[v] or (traits & ops.CONVERGENT and setting & _LAZY):
                return False
            if traits & ops.READS and (fn.op(v) == ops.CALL or (fn.op(v) == ops.LOAD and fn.detail(v) & ops.VOLATILE)):
                return False
        return self._is_read_in_one_piece(v)

    def _is_read_in_one_piece(self, v: Value) -> bool:
        """Whether a pack's members are read by one column, side by side."""
        members = self.members[v]
        if not members:
            return True
        for lane in range(self.width[v]):
            u = self.columns[members + lane]
            if self.references[u] != 1 or self.wish[u] != self.wish[v] or not self.wish[u]:
                return False
        runs: i64 = 0
        previous: Value = NONE
        for lane in range(4):
            source = self.source[self.columns[self.wish[v] + lane]]
            if source == v and previous != v:
                runs += 1
            previous = source
        return runs == 1

    def _consume(self, a: Value, b: Value, c: Value, d: Value) -> None:
        unswept = self.unswept
        unswept[a] -= 1
        if b:
            unswept[b] -= 1
            unswept[c] -= 1
            unswept[d] -= 1
        self._read(a, b, c, d)

    def _read(self, a: Value, b: Value, c: Value, d: Value) -> None:
        """Counts the references that writing this column makes."""
        if not b or (b == a and (not c or c == a) and (not d or d == a)):
            self._refer(a, NONE, 0)
            return
        source = self.source
        is_one_vector = source[a] == source[b] and source[c or a] == source[a] and source[d or a] == source[a]
        column = i64(0) if is_one_vector and self.flags[a] & TRANSPARENT else self.add_column(a, b, c, d)
        self._refer(a, NONE, column)
        self._refer(b, a, column)
        self._refer(c, b, column)
        self._refer(d, c, column)

    def _refer(self, v: Value, previous: Value, column: i64) -> None:
        fn = self.fn
        if not v or v == previous:
            return
        if not self.flags[v] & TRANSPARENT:
            self.references[v] += _NEVER if self.pinned or fn.scope(v) != self.scope else 1
            self.reader[v] = self.statement << 2 | self.setting
            if column and self.column_width(column) > self.column_width(self.wish[v]):
                self.wish[v] = column
        elif fn.op(v) == ops.TUPLE:
            self._read(fn.arg(v, 0), self.element(v, 1), self.element(v, 2), self.element(v, 3))
        elif self.source[v] != self.source[previous]:
            for position in range(fn.count(v)):
                self._refer(fn.arg(v, position), NONE, 0)

    def element(self, parts: Value, index: i64) -> Value:
        return self.fn.arg(parts, index) if index < self.fn.count(parts) else i64(NONE)

    def _sweep_marker(self, v: Value, op: i64) -> None:
        fn = self.fn
        if op == ops.END_LOOP:
            self._pack_loop(fn.imm(v), v)
        elif op == ops.END_IF or op == ops.END_SWITCH:
            self.pack_phis(v)
            if op == ops.END_IF:
                self._hoist_empty_arm(v)
        if op == ops.IF:
            if self.is_empty(v, fn.arm_end(v)) and not self.is_empty(fn.arm_end(v), fn.imm(v)):
                self.flags[fn.arg(v, 0)] |= NEGATED
            for end in (fn.arm_end(v), fn.imm(v)):
                if self.flags[end] & HOISTED:
                    self._read_copies(v, fn.imm(v), fn.detail(end), fn.scope(v))
        if op == ops.IF or op == ops.SWITCH or op == ops.RETURN:
            self._begin_statement(v, NONE, fn.scope(v))
            for position in range(fn.count(v)):
                self._consume(fn.arg(v, position), NONE, NONE, NONE)
        elif op == ops.LOOP:
            self._read_copies(v, v, 1, fn.scope(v))
        elif fn.detail(v) and not self.flags[v] & HOISTED:
            arm = fn.scope(v) if op == ops.BREAK or op == ops.CONTINUE else self.link[v]
            self._read_copies(v, self.edge_target(v), fn.detail(v), arm)

    def edge_target(self, marker: Value) -> Value:
        """The marker whose phis are set on the way out through this one."""
        op = self.fn.op(marker)
        opener = self.fn.imm(marker)
        return opener if op == ops.CONTINUE or op == ops.END_LOOP else self.fn.imm(opener)

    def is_variable(self, phi: Value) -> bool:
        """Whether a phi is declared under its own name."""
        return self.uses[phi] != 0 and not self.flags[phi] & (MERGED | ALIASED)

    def _read_copies(self, at: Value, owner: Value, edge: i64, scope: Value) -> None:
        fn = self.fn
        for position in range(fn.count(owner)):
            phi = fn.arg(owner, position)
            if self.is_variable(phi):
                self._begin_statement(at, phi, scope)
                b, c, d = self.member(phi, 1), self.member(phi, 2), self.member(phi, 3)
                a = fn.arg(self.member(phi, 0), edge - 1)
                self._consume(a, self.operand(b, edge - 1), self.operand(c, edge - 1), self.operand(d, edge - 1))

    def _hoist_empty_arm(self, end: Value) -> None:
        fn = self.fn
        opener = fn.imm(end)
        middle = fn.arm_end(opener)
        if self.is_empty(middle, end):
            self.flags[end] |= HOISTED if fn.detail(end) else 0
        elif self.is_empty(opener, middle):
            self.flags[middle] |= HOISTED if fn.detail(middle) else 0

    def is_empty(self, start: Value, end: Value) -> bool:
        for v in range(start + 1, end):
            if self.uses[v] and self.fn.op(v) > ops.PARAM and not self.flags[v] & TRANSPARENT:
                return False
        return True

    def _pack_loop(self, loop: Value, end: Value) -> None:
        fn = self.fn
        for position in range(fn.count(end)):
            phi = fn.arg(end, position)
            if self.uses[phi] and self._only_carries(phi, loop):
                self.flags[phi] |= ALIASED
                self.flags[fn.arg(phi, 0)] |= OUTLIVES
        self.pack_phis(end)
        for position in range(fn.count(end)):
            self._wish_for_sources(fn.arg(end, position))
        self.pack_phis(loop)
        for position in range(fn.count(end)):
            phi = fn.arg(end, position)
            if self.flags[phi] & ALIASED:
                head = fn.arg(phi, 0)
                self.source[phi], self.lane[phi], self.kind[phi] = self.source[head], self.lane[head], self.kind[head]

    def _wish_for_sources(self, phi: Value) -> None:
        """A vector that leaves a loop should be one inside it, but the loop's copies are swept before its exits."""
        fn = self.fn
        column = self.wish[phi] if self.flags[phi] & ALIASED else self.members[phi]
        for edge in range(fn.count(phi) if column else i64(0)):
            found = self.found
            for lane in range(4):
                u = self.columns[column + lane]
                found[lane] = fn.arg(u, edge) if fn.op(u) == ops.PHI and fn.imm(u) == fn.imm(phi) else u
            head = fn.arg(phi, edge)
            if fn.op(head) == ops.PHI and not self.wish[head]:
                self.wish[head] = self.add_column(found[0], found[1], found[2], found[3])

    def _only_carries(self, phi: Value, loop: Value) -> bool:
        fn = self.fn
        head = fn.arg(phi, 0)
        for position in range(1, fn.count(phi)):
            if fn.arg(phi, position) != head:
                return False
        return fn.op(head) == ops.PHI and fn.imm(head) == loop and fn.type(head) == fn.type(phi)
