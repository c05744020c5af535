"""Writes the statements that are not control flow: declarations, stores and other effects."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from shaderlift.backends.glsl.characters import CLOSE, NEWLINE, SPACE
from shaderlift.backends.glsl.facts import DIVERGENT, PRECISE, SPLIT
from shaderlift.backends.glsl.forms import LOOSEST
from shaderlift.backends.glsl.kinds import INT, UINT, kind_of_type, type_name, write_decimal, write_hex
from shaderlift.backends.glsl.module import Module, lacks
from shaderlift.backends.glsl.textures import TextureWriter
from shaderlift.ir import ops, resources
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE

_INDENTS: Final = [b"    " * depth for depth in range(25)]  # No deeper, so that size stays linear.


class StatementWriter(TextureWriter):
    def __init__(self, module: Module, fn: Function, out: BytesWriter) -> None:
        super().__init__(module, fn, out)
        self.depth: i64 = 1
        self.variables: i64 = 0
        self.at: Value = NONE  # The value that the line being written comes from.
        self.may_be_discarded = False
        self.has_returned = False

    def begin_line(self) -> None:
        self.out.write(_INDENTS[min(self.depth, len(_INDENTS) - 1)])

    def end_line(self, ending: bytes = b";") -> None:
        out = self.out
        out.write(ending)
        if self.module.debug_info and self.fn.origin(self.at) >= 0:
            out.write(b"  // ")
            write_hex(out, self.fn.origin(self.at))
        out.append(NEWLINE)

    def line(self, text: bytes) -> None:
        self.begin_line()
        self.end_line(text)

    def open_block(self, ending: bytes) -> None:
        self.end_line(ending)
        self.depth += 1

    def close_block(self) -> None:
        self.depth -= 1
        self.begin_line()
        self.out.write(b"}\n")

    def new_number(self) -> i64:
        self.variables += 1
        return self.variables

    def declare(self, source: Value) -> None:
        """`type name`, in a line that has been begun."""
        self.number[source] = self.new_number()
        if self.flags[source] & PRECISE:
            self.out.write(b"precise ")
        self.out.write(type_name(self.kind[source], self.width[source]))
        self.out.append(SPACE)
        self.name(source)

    def statement_for(self, v: Value, op: i64) -> None:
        if op < ops.LOAD_UNIFORM and op != ops.CALL:
            self._define(v)
        elif op == ops.STORE_OUTPUT:
            if self.fn.origin(v) < 0:  # Outputs are often stored after the guest's last instruction.
                self.at = self.fn.arg(v, 1)
            self.begin_line()
            self.component(v)
            self.out.write(b" = ")
            self.operands(v, 1, self.module.variables[self.fn.imm(v)].kind)
            self.end_line()
        elif op == ops.CALL:
            self._call_statement(v)
        elif self.traits(v) & ops.ON_RESOURCE:
            self._resource_statement(v, op)
        elif self.fn.type(v) != ops.VOID:
            self._define(v)
        else:
            self._effect(v, op)

    def _define(self, v: Value) -> None:
        self.begin_line()
        self.declare(v)
        self.out.write(b" = ")
        self.expression(v, LOOSEST)
        self.end_line()

    def _call_statement(self, v: Value) -> None:
        results = self.shader.routines[self.fn.imm(v)].results
        if len(results) == 1:
            self._define(v)
            return
        self.number[v] = self.new_number()
        for index in range(len(results)):
            self._declare_part(v, index, kind_of_type(results[index]))
        self.begin_line()
        self.expression(v, LOOSEST)
        self.end_line()

    def _declare_part(self, v: Value, index: i64, kind: i64) -> None:
        self.begin_line()
        self.out.write(type_name(kind, 1) + b" ")
        self.part_name(v, index)
        self.end_line()

    def _resource_statement(self, v: Value, op: i64) -> None:
        fn, out = self.fn, self.out
        kind = self.shader.resources[fn.imm(v)].kind
        writes = self.traits(v) & ops.WRITES != 0
        guarded = writes and self.may_be_discarded and kind != resources.LOCAL
        swaps = self.is_swap_loop(v)
        has_result = fn.type(v) != ops.VOID and (not writes or swaps or self.uses[v] > 1)
        # A shared variable cannot be declared volatile.
        if kind == resources.SHARED and op == ops.LOAD and fn.detail(v) & ops.VOLATILE:
            self.line(b"memoryBarrierShared();")
        if has_result and not (guarded or swaps or self.flags[v] & (DIVERGENT | SPLIT)):
            self._define(v)
            return
        depth = self.depth
        if has_result:
            self.begin_line()
            self.declare(v)
            self.end_line(b" = " + type_name(self.kind[v], self.width[v]) + b"(0);")
            if self.flags[v] & SPLIT:
                self._declare_part(v, 4, INT)
        if guarded:
            self.begin_line()
            self.open_block(b"if (!discarded) {")
        if self.flags[v] & DIVERGENT:
            self._try_each_element(v)
        if swaps:
            self._swap_loop(v)
        else:
            self.begin_line()
            if self.flags[v] & SPLIT:
                self.part_name(v, 4)
            elif has_result:
                self.name(v)
            if has_result:
                out.write(b" = ")
            if self.trying_elements and self.traits(v) & ops.CONVERGENT:
                out.write(b"texel")
            elif op == ops.STORE:
                self.word(v)
                out.write(b" = ")
                self.scalar(fn.arg(v, 2), self.kind[v])
            else:
                self.expression(v, LOOSEST)
            self.end_line()
        self.trying_elements = False
        while self.depth > depth:
            self.close_block()

    def _try_each_element(self, v: Value) -> None:
        """Opens a loop whose counter, unlike the lanes' own indices, is uniform."""
        out = self.out
        self.begin_line()
        out.write(b"for (uint e = 0u; e < ")
        write_decimal(out, self.element_count(v))
        self.open_block(b"u; e++) {")
        if self.traits(v) & ops.CONVERGENT:  # All lanes take part in its derivatives.
            if self.flags[v] & SPLIT:
                raise lacks("residency feedback through a non-uniform index", self.fn.origin(v))
            self.trying_elements = True
            self.begin_line()
            out.write(type_name(self.kind[v], self.width[v]) + b" texel = ")
            self.expression(v, LOOSEST)
            self.end_line()
        self.begin_line()
        out.write(b"if (e == ")
        self.chosen_element(v)
        self.open_block(b") {")
        self.trying_elements = True

    def _swap_loop(self, v: Value) -> None:
        """An atomic minimum or maximum of the other signedness than the memory's."""
        fn, out = self.fn, self.out
        operation = fn.detail(v)
        own = type_name(self.kind[v], 1)
        other = UINT if self.kind[v] == INT else INT
        self.begin_line()
        if self.shader.stage == "ps":  # A helper's atomics do nothing, so it would never leave.
            self.module.version = 450
            self.open_block(b"while (!gl_HelperInvocation) {")
        else:
            self.open_block(b"while (true) {")
        self.begin_line()
        out.write(own + b" expected = ")
        self.name(v)
        self.end_line()
        self.begin_line()
        self.name(v)
        out.write(b" = ")
        self.atomic(v, ops.ATOMIC_COMPARE_EXCHANGE)
        choice = b"min" if operation == ops.ATOMIC_SMIN or operation == ops.ATOMIC_UMIN else b"max"
        out.write(b", expected, " + own + b"(" + choice + b"(" + type_name(other, 1) + b"(expected)")
        self.argument(fn.arg(v, fn.count(v) - 2), other)
        self.end_line(b")));")
        self.begin_line()
        out.write(b"if (")
        self.name(v)
        self.end_line(b" == expected) break;")
        self.close_block()

    def _effect(self, v: Value, op: i64) -> None:
        fn, out = self.fn, self.out
        if op == ops.BARRIER:
            self._barrier(v, fn.detail(v))
        elif op == ops.EMIT_VERTEX or op == ops.END_PRIMITIVE:
            self.begin_line()
            if fn.imm(v):
                self.module.streams = True
                out.write(b"EmitStreamVertex(" if op == ops.EMIT_VERTEX else b"EndStreamPrimitive(")
                write_decimal(out, fn.imm(v))
            else:
                out.write(b"EmitVertex(" if op == ops.EMIT_VERTEX else b"EndPrimitive(")
            out.append(CLOSE)
            self.end_line()
        elif op == ops.BEGIN_INTERLOCK or op == ops.END_INTERLOCK:
            self._require_top_level(v, "a fragment interlock")
            self.module.interlock = True
            self.module.require("GL_ARB_fragment_shader_interlock")
            self.line(
                b"beginInvocationInterlockARB();" if op == ops.BEGIN_INTERLOCK else b"endInvocationInterlockARB();"
            )
        else:
            self.access(v, LOOSEST)

    def _require_top_level(self, v: Value, what: str) -> None:
        if self.fn.scope(v) or self.fn.index >= 0 or self.has_returned:
            raise lacks(f"{what} inside control flow or after a return", self.fn.origin(v))

    def _barrier(self, v: Value, detail: i64) -> None:
        is_compute = self.shader.stage == "cs"
        if detail & ops.ORDER_BUFFERS:
            self.line(b"groupMemoryBarrier();" if is_compute and not detail & ops.DEVICE_WIDE else b"memoryBarrier();")
        elif detail & ops.ORDER_SHARED and is_compute:
            self.line(b"memoryBarrierShared();")
        if detail & ops.WAIT_WORKGROUP:
            if not is_compute:
                self._require_top_level(v, "a hull shader's barrier")
            self.line(b"barrier();")
        elif detail & ops.WAIT_SUBGROUP:
            self.module.require("GL_KHR_shader_subgroup_basic")
            self.line(b"subgroupBarrier();")
