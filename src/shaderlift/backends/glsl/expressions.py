"""Writes columns of values: names, swizzles, constructors, casts and the ops of the table."""

from typing import Final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.backends.glsl import forms
from shaderlift.backends.glsl.characters import CLOSE, DOT, LANE_LETTERS, OPEN, VARIABLE_PREFIX
from shaderlift.backends.glsl.facts import INLINED, TRANSPARENT
from shaderlift.backends.glsl.forms import (
    ADDITION,
    FORMS,
    KIND_MASK,
    LOOSEST,
    MAY_BE_SCALAR,
    MUST_BE_SCALAR,
    PRIMARY,
    PRODUCT,
    UNARY,
    Form,
)
from shaderlift.backends.glsl.kinds import (
    BOOL,
    FLOAT,
    INT,
    INTEGER,
    OWN,
    REAL,
    UINT,
    is_integer,
    type_name,
    write_constant,
    write_decimal,
)
from shaderlift.backends.glsl.module import Module
from shaderlift.backends.glsl.plan import Plan
from shaderlift.ir import ops, ports
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE


class ExpressionWriter(Plan):
    """Every `level` is how tightly the text must bind; what binds more loosely gets parentheses."""

    def __init__(self, module: Module, fn: Function, out: BytesWriter) -> None:
        super().__init__(module, fn)
        self.out: Final = out
        self.number = vec[i64]([0] * fn.size)  # Of a source's variable.

    def access(self, v: Value, level: i64) -> None:
        """Writes an op that is not in the table."""
        raise NotImplementedError

    def place(self, v: Value) -> i64:
        """Writes the port or the row that a load reads, and gives its width."""
        raise NotImplementedError

    def name(self, source: Value) -> None:
        self.out.append(VARIABLE_PREFIX)
        write_decimal(self.out, self.number[source])

    def scalar(self, v: Value, kind: i64, level: i64 = LOOSEST) -> None:
        self._run(v, NONE, NONE, NONE, kind, level)

    def column(self, a: Value, b: Value, c: Value, d: Value, kind: i64, level: i64 = LOOSEST) -> None:
        """`kind` may carry MAY_BE_SCALAR or MUST_BE_SCALAR."""
        source, out = self.source, self.out
        wanted = kind & KIND_MASK
        same = b == a and (not c or c == a) and (not d or d == a)
        if not b or (same and kind & (MAY_BE_SCALAR | MUST_BE_SCALAR)):
            self._run(a, NONE, NONE, NONE, wanted, level)
            return
        ab, bc, cd = source[a] == source[b], source[b] == source[c], d != NONE and source[c] == source[d]
        if ab and (bc or not c) and (cd or not d) and not same:
            self._run(a, b, c, d, wanted, level)
            return
        if wanted == INTEGER:
            wanted = UINT if self.kind[a] == UINT and not self.fn.is_const(a) else INT
        out.write(type_name(wanted, 4 if d else 3 if c else 2))
        out.append(OPEN)
        if same:
            self._argument(a, NONE, NONE, wanted, True)
        else:
            self._argument(a, b if ab else NONE, c if ab and bc else NONE, wanted, True)
            if not ab:
                self._argument(b, c if bc else NONE, d if bc and cd else NONE, wanted, False)
            if c and not bc:
                self._argument(c, d if cd else NONE, NONE, wanted, False)
            if d and not cd:
                self._argument(d, NONE, NONE, wanted, False)
        out.append(CLOSE)

    def value(self, v: Value, kind: i64, level: i64 = LOOSEST) -> None:
        """A scalar or a tuple."""
        if self.fn.op(v) == ops.TUPLE:
            self.vector(v, kind)
        else:
            self._run(v, NONE, NONE, NONE, kind, level)

    def vector(self, parts: Value, kind: i64) -> None:
        self.column(self.fn.arg(parts, 0), self.element(parts, 1), self.element(parts, 2), self.element(parts, 3), kind)

    def operands(self, source: Value, position: i64, kind: i64, level: i64 = LOOSEST) -> None:
        """The column of a pack's operands at one position."""
        fn, members = self.fn, self.members[source]
        if not members:
            self.value(fn.arg(source, position), kind & KIND_MASK, level)
            return
        columns = self.columns
        a, b = fn.arg(columns[members], position), fn.arg(columns[members + 1], position)
        c, d = self.operand(columns[members + 2], position), self.operand(columns[members + 3], position)
        self.column(a, b, c, d, kind, level)

    def _argument(self, a: Value, b: Value, c: Value, kind: i64, is_first: bool) -> None:
        """Part of a constructor, which turns int into uint and back by itself."""
        if not is_first:
            self.out.write(b", ")
        if is_integer(kind) and is_integer(self.kind[a]) and not self.fn.is_const(a):
            kind = self.kind[a]
        self._run(a, b, c, NONE, kind, LOOSEST)

    def _run(self, a: Value, b: Value, c: Value, d: Value, kind: i64, level: i64) -> None:
        """Lanes of one source."""
        fn, out = self.fn, self.out
        count: i64 = 1 if not b else 2 if not c else 3 if not d else 4
        if fn.is_const(a):
            self._constant(a, i64(INT) if kind == INTEGER else kind, count)
            return
        has = self.kind[a]
        if kind == INTEGER:
            kind = has if is_integer(has) else i64(INT)
        if has != kind:
            self.open_cast(has, kind, count)
            level = LOOSEST
        source, lane = self.source[a], self.lane
        in_order = lane[a] == 0 and (not b or lane[b] == 1) and (not c or lane[c] == 2) and (not d or lane[d] == 3)
        width = self.place(a) if source < 0 else self.width[source]
        whole = in_order and count == width
        repeated = width == 1 and count > 1
        if repeated and source > 0:
            out.write(type_name(has, count))
            out.append(OPEN)
        if source > 0:
            if self.flags[source] & (INLINED | TRANSPARENT):
                self.expression(source, level if whole else LOOSEST if repeated else PRIMARY)
            else:
                self.name(source)
        if repeated and source > 0:
            out.append(CLOSE)
        elif not whole:
            out.append(DOT)
            out.append(LANE_LETTERS[lane[a]])
            if b:
                out.append(LANE_LETTERS[lane[b]])
                if c:
                    out.append(LANE_LETTERS[lane[c]])
                    if d:
                        out.append(LANE_LETTERS[lane[d]])
        if has != kind:
            out.append(CLOSE)

    def _constant(self, v: Value, kind: i64, count: i64) -> None:
        for lane in range(count):
            if lane:
                self.out.write(b", ")
            write_constant(self.out, self.fn.imm(v), kind)

    def open_cast(self, has: i64, kind: i64, width: i64) -> None:
        """Starts reading the same bits as another type."""
        out = self.out
        if kind == FLOAT:
            out.write(b"intBitsToFloat(" if has == INT else b"uintBitsToFloat(")
        elif has == FLOAT:
            out.write(b"floatBitsToInt(" if kind == INT else b"floatBitsToUint(")
        else:
            out.write(type_name(kind, width))
            out.append(OPEN)

    def expression(self, v: Value, level: i64) -> None:
        """The op that computes a source."""
        fn = self.fn
        op = fn.op(v)
        form = FORMS[op]
        if form is None:
            self.access(v, level)
        elif op == ops.NOT:
            self.negation(fn.arg(v, 0), level)
        elif op == ops.ISUB and self._is_instance_id(v):
            self.out.write(b"gl_InstanceID")
        elif not ((op == ops.FADD or op == ops.IADD or op == ops.FFMA) and self._write_as_subtraction(v, op, level)):
            self._fill(v, self._variant(v, op, form), level)

    def negation(self, condition: Value, level: i64) -> None:
        fn = self.fn
        form = FORMS[fn.op(condition)]
        if form is not None and self.flags[condition] & INLINED and not self.members[condition]:
            if fn.op(condition) == ops.NOT:
                self.scalar(fn.arg(condition, 0), BOOL, level)
                return
            if form.negation is not None and not self._tests_stepped_counter(condition):
                self._fill(condition, form.negation, level)
                return
        self.out.write(b"(!" if level > UNARY else b"!")
        self.scalar(condition, BOOL, PRIMARY)
        if level > UNARY:
            self.out.append(CLOSE)

    def _variant(self, v: Value, op: i64, form: Form) -> Form:
        fn = self.fn
        if op == ops.FFMA and fn.detail(v) & ops.LOOSE:
            addend = fn.arg(v, 2)
            is_sum = fn.op(addend) == ops.FFMA or fn.op(addend) == ops.FADD or fn.op(addend) == ops.FMUL
            return forms.ADDED_LAST if is_sum and self.flags[self.source[addend]] & INLINED else forms.NOT_FUSED
        if op == ops.SELECT and not self._is_splat(v, 0):
            return forms.CHOOSE if is_integer(self.kind[v]) else forms.MIX
        if ops.FMIN <= op <= ops.FSAT and not self.shader.special_floats:
            return forms.PLAIN_MIN if op == ops.FMIN else forms.PLAIN_MAX if op == ops.FMAX else forms.PLAIN_CLAMP
        if self._tests_stepped_counter(v):
            return forms.BELOW if op == ops.ULT else forms.NOT_ABOVE
        if (op == ops.DDX or op == ops.DDY) and fn.detail(v):
            return forms.DERIVATIVES[(op - ops.DDX) * 2 + fn.detail(v) - ops.FINE]
        return form

    def _tests_stepped_counter(self, v: Value) -> bool:
        """Mesa 26.2 would take such a counter not to start at -1, and unroll its loop too few times."""
        fn = self.fn
        if (fn.op(v) != ops.ULT and fn.op(v) != ops.ULE) or self.members[v]:
            return False
        for position in range(2):
            stepped = fn.arg(v, position)
            if fn.op(stepped) == ops.IADD and fn.is_const(fn.arg(stepped, 1)):
                phi = fn.arg(stepped, 0)
                if fn.op(phi) == ops.PHI and fn.op(fn.imm(phi)) == ops.LOOP and not fn.is_const(fn.arg(phi, 0)):
                    return True
        return False

    def _is_splat(self, v: Value, position: i64) -> bool:
        for lane in range(self.width[v]):
            if self.fn.arg(self.member(v, lane), position) != self.fn.arg(v, position):
                return False
        return True

    def _fill(self, v: Value, form: Form, level: i64) -> None:
        fn, out = self.fn, self.out
        packed = self.members[v] != 0
        template = form.vector if packed else form.mirrored if fn.is_const(fn.arg(v, 0)) else form.scalar
        own = self.kind[v]
        if own == BOOL and form.result != OWN and form.operands[0] == OWN:
            own = self.integer_kind(v, form)
        if template.level < level:
            out.append(OPEN)
        out.write(template.pieces[0])
        for index in range(len(template.holes)):
            hole = template.holes[index]
            position = hole & 15
            if position == forms.RESULT_TYPE:
                out.write(type_name(own, self.width[v]))
            else:
                kind = form.operands[position]
                if kind & KIND_MASK == OWN:
                    kind += own - OWN
                elif kind & KIND_MASK == REAL:
                    kind += self.real_kind(fn.arg(v, position)) - REAL
                self.operands(v, position, kind, hole >> 4)
            out.write(template.pieces[index + 1])
        if template.level < level:
            out.append(CLOSE)
        if form.needs:
            self.module.provide(
                fn.op(v), form.needs, self.real_kind(fn.arg(v, 0)) if own == BOOL else own, self.width[v]
            )

    def _write_as_subtraction(self, v: Value, op: i64, level: i64) -> bool:
        """`a + -b` is `a - b`."""
        fn, out = self.fn, self.out
        if op == ops.FFMA and not fn.detail(v) & ops.LOOSE:
            return False
        position: i64 = 2 if op == ops.FFMA else 1
        if op == ops.FADD and not self._is_negated(v, 1):
            position = 0
        if not self._is_negated(v, position):
            return False
        kind = self.kind[v] + MAY_BE_SCALAR
        if level > ADDITION:
            out.append(OPEN)
        if op == ops.FFMA:
            self.operands(v, 0, kind, PRODUCT)
            out.write(b" * ")
            self.operands(v, 1, kind, UNARY)
        else:
            self.operands(v, 1 - position, kind, ADDITION)
        out.write(b" - ")
        subtrahend = fn.arg(v, position)
        if not fn.is_const(subtrahend):
            self.operands(self.source[subtrahend], 0, kind, PRODUCT)
        else:
            bits = fn.imm(subtrahend)
            write_constant(out, 0x100000000 - bits if op == ops.IADD else bits ^ 0x80000000, self.kind[v])
        if level > ADDITION:
            out.append(CLOSE)
        return True

    def _is_negated(self, v: Value, position: i64) -> bool:
        fn = self.fn
        operand = fn.arg(v, position)
        if fn.is_const(operand):
            is_integer_sum = fn.op(v) == ops.IADD
            least: i64 = 0xFFFF0000 if is_integer_sum else 0x80800000
            return least <= fn.bits(operand) < (0x100000000 if is_integer_sum else 0xFF800000) and self._is_splat(
                v, position
            )
        source = self.source[operand]
        if fn.op(operand) != ops.FNEG or fn.op(v) == ops.IADD or not self.flags[source] & INLINED:
            return False
        if self.width[source] == 1:
            return self._is_splat(v, position)
        return self.is_whole(v, position, source)

    def is_whole(self, v: Value, position: i64, source: Value) -> bool:
        """Whether a pack's operands at `position` are exactly the lanes of `source`."""
        if self.width[source] != self.width[v]:
            return False
        for lane in range(self.width[v]):
            operand = self.fn.arg(self.member(v, lane), position)
            if self.source[operand] != source or self.lane[operand] != lane:
                return False
        return True

    def _is_instance_id(self, v: Value) -> bool:
        is_difference = self._is_input(self.fn.arg(v, 0), ports.INSTANCE_INDEX)
        return is_difference and self._is_input(self.fn.arg(v, 1), ports.BASE_INSTANCE) and not self.members[v]

    def _is_input(self, v: Value, builtin: i64) -> bool:
        return self.fn.op(v) == ops.LOAD_INPUT and self.shader.ports[self.fn.imm(v)].builtin == builtin
