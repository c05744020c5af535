"""Writes the ops on ports, buffers, arrays and subgroups, and calls."""

from typing import Final

from librt.strings import BytesWriter
from mypy_extensions import i64

from shaderlift.backends.glsl.characters import (
    CLOSE,
    CLOSE_INDEX,
    DOT,
    LANE_LETTERS,
    OPEN,
    OPEN_INDEX,
    UNDERSCORE,
    UNSIGNED_SUFFIX,
)
from shaderlift.backends.glsl.expressions import ExpressionWriter
from shaderlift.backends.glsl.forms import PRODUCT
from shaderlift.backends.glsl.kinds import FLOAT, INT, INTEGER, UINT, kind_of_type, write_constant, write_decimal
from shaderlift.backends.glsl.module import Module, lacks
from shaderlift.errors import TranslationError
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE
from shaderlift.ir.tables.ops import ROWS

ATOMIC_NAMES: Final = [b"Add", b"Min", b"Max", b"Min", b"Max", b"And", b"Or", b"Xor", b"Exchange", b"CompSwap"]
_LAST_WORD: Final[i64] = 0x3FFFFFFF
_QUAD_SWAPS: Final = [b"", b"Horizontal(", b"Vertical(", b"Diagonal("]


class AccessWriter(ExpressionWriter):
    def __init__(self, module: Module, fn: Function, out: BytesWriter) -> None:
        super().__init__(module, fn, out)
        self.trying_elements = False  # Inside a loop over a descriptor array, whose counter is `e`.

    def subscript(self, index: Value) -> None:
        self.out.append(OPEN_INDEX)
        self.scalar(index, INTEGER)
        self.out.append(CLOSE_INDEX)

    def descriptor(self, v: Value) -> None:
        """The buffer, array or image of an op."""
        resource = self.shader.resources[self.fn.imm(v)]
        self.out.write(self.module.names[resource.index])
        if resource.array == 1:
            return
        if self.trying_elements:
            self.out.write(b"[e]")
        else:
            self.subscript(self.fn.arg(v, 0) or ops.ZERO)
        if resource.kind == resources.UNIFORM or resource.kind == resources.STORAGE:
            self.out.write(b".data")

    def word(self, v: Value) -> None:
        self.descriptor(v)
        index = self.fn.arg(v, 1)
        if self.fn.bits(index) > _LAST_WORD:
            self.out.write(b"[0x3fffffff]")  # As much outside any buffer; a negative constant would not compile.
        else:
            self.subscript(index)

    def place(self, v: Value) -> i64:
        fn, out = self.fn, self.out
        op = fn.op(v)
        if op == ops.LOAD_UNIFORM:
            return self._uniform_row(v)
        variable = self.module.variables[fn.imm(v)]
        if variable.needs:
            self.module.require(variable.needs)
        port = self.shader.ports[fn.imm(v)]
        if port.sampling == ports.AT_SAMPLE and op == ops.LOAD_INPUT and self.shader.stage == "ps" and not port.builtin:
            # Mesa links a `sample` input only to a `sample` output, and stages are translated alone.
            out.write(b"interpolateAtSample(" + variable.name + b", gl_SampleID)")
            return variable.width
        if self.shader.stage == "gs" and port.vertices and fn.arg(v, 0) and not fn.is_const(fn.arg(v, 0)):
            out.write(self.module.vertex_reader(port) + b"(")
            self.scalar(fn.arg(v, 0), INT)
            out.append(CLOSE)
            return variable.width
        out.write(variable.array or variable.name)
        if port.vertices:
            if op == ops.STORE_OUTPUT:
                out.write(b"[gl_InvocationID]")  # The only vertex that a hull shader may write, spelled the only way.
            else:
                self.subscript(fn.arg(v, 0) or ops.ZERO)
        if variable.array:
            out.append(DOT)
            out.write(variable.name)
        return variable.width

    def _uniform_row(self, v: Value) -> i64:
        member = self.module.member(self.fn, v)
        if member is None:
            self.word(v)
            return 4
        member.name = member.name or self.module.identifier(self.module.prefix, member.label)
        self.out.write(member.name)
        if member.rows > 1:
            self.out.append(OPEN_INDEX)
            write_decimal(self.out, self.fn.imm(self.fn.arg(v, 1)) - (member.first >> 2))
            self.out.append(CLOSE_INDEX)
        return member.width

    def component(self, v: Value) -> None:
        """The components of a port that a load, or a pack of stores, touches."""
        fn, out = self.fn, self.out
        width = self.place(v)
        if self.shader.ports[fn.imm(v)].is_array():
            out.append(OPEN_INDEX)
            write_decimal(out, fn.detail(v))
            out.append(CLOSE_INDEX)
        elif width > self.width[v]:
            out.append(DOT)
            for lane in range(self.width[v]):
                out.append(LANE_LETTERS[fn.detail(self.member(v, lane))])

    def access(self, v: Value, level: i64) -> None:
        fn, out = self.fn, self.out
        op = fn.op(v)
        if op == ops.LOAD:
            self.word(v)
        elif op == ops.LOAD_INPUT or op == ops.LOAD_OUTPUT:
            self.component(v)
        elif op == ops.LOAD_UNIFORM:
            self.word(v)
            self.subscript(fn.arg(v, 2))
        elif op == ops.EXTRACT:
            self.part_name(fn.arg(v, 0), fn.imm(v))
        elif op == ops.ORDINAL:
            write_constant(out, self.shader.resources[fn.imm(v)].ordinal, UINT)
        elif op == ops.CLOCK:
            self.module.require("GL_ARB_shader_clock")
            out.write(b"clock2x32ARB()")
        elif op == ops.BUFFER_SIZE:
            self.descriptor(v)
            out.write(b".length()")
        elif op == ops.ATOMIC:
            self.atomic(v, fn.detail(v))
            self.atomic_operands(v)
        elif op == ops.CALL:
            self._call(v)
        elif op == ops.INTERPOLATE:
            self._interpolate(v)
        elif op == ops.IS_HELPER:
            self.module.version = 450
            out.write(b"(gl_HelperInvocation || discarded)" if self.module.defers_discard else b"gl_HelperInvocation")
        elif op == ops.HOST_REDUCE or op == ops.HOST_QUAD_SWAP or op == ops.HOST_QUAD_READ:
            self._subgroup(v, op)
        elif op == ops.ATOMIC64:
            raise lacks("64-bit atomics", fn.origin(v))
        else:
            raise TranslationError(f"no pass lowered {ROWS[op].name} for GLSL", fn.origin(v), "", "InternalError")

    def part_name(self, parts: Value, index: i64) -> None:
        self.name(parts)
        self.out.append(UNDERSCORE)
        write_decimal(self.out, index)

    def atomic(self, v: Value, operation: i64) -> None:
        """An atomic's call, up to its values."""
        self.out.write(b"atomic")
        self.out.write(ATOMIC_NAMES[operation])
        self.out.append(OPEN)
        self.word(v)

    def atomic_operands(self, v: Value) -> None:
        fn = self.fn
        last = fn.count(v) - 1
        if fn.detail(v) == ops.ATOMIC_COMPARE_EXCHANGE:
            self.argument(fn.arg(v, last), self.kind[v])
        self.argument(fn.arg(v, last - 1), self.kind[v])
        self.out.append(CLOSE)

    def argument(self, v: Value, kind: i64) -> None:
        """A further argument of a call, unless it is NONE."""
        if v:
            self.out.write(b", ")
            self.value(v, kind)

    def _call(self, v: Value) -> None:
        fn, out = self.fn, self.out
        routine = self.shader.routines[fn.imm(v)]
        out.write(self.module.routine_names[routine.index])
        out.append(OPEN)
        for position in range(fn.count(v)):
            if position:
                out.write(b", ")
            self.scalar(fn.arg(v, position), kind_of_type(routine.parameters[position]))
        for index in range(len(routine.results) if len(routine.results) > 1 else 0):
            if index or fn.count(v):
                out.write(b", ")
            self.part_name(v, index)
        out.append(CLOSE)

    def _interpolate(self, v: Value) -> None:
        fn, out = self.fn, self.out
        sample, x, y = fn.arg(v, 0), fn.arg(v, 1), fn.arg(v, 2)
        if self.shader.ports[fn.imm(v)].builtin:
            raise lacks("interpolation of a built-in at another point", fn.origin(v))
        out.write(b"interpolateAtSample(" if sample else b"interpolateAtOffset(" if x else b"interpolateAtCentroid(")
        width = self.place(v)
        self.argument(sample, INT)
        if x:
            out.write(b", vec2(")
            self.scalar(x, FLOAT)
            self.argument(y, FLOAT)
            out.append(CLOSE)
        out.append(CLOSE)
        if width > 1:
            out.append(DOT)
            out.append(LANE_LETTERS[fn.detail(v)])

    def _subgroup(self, v: Value, op: i64) -> None:
        fn, out = self.fn, self.out
        number = fn.imm(v)
        if op == ops.HOST_REDUCE:
            self.module.require("GL_KHR_shader_subgroup_clustered" if number else "GL_KHR_shader_subgroup_arithmetic")
            out.write(b"subgroupClustered" if number else b"subgroup")
            out.write(ATOMIC_NAMES[fn.detail(v)] + b"(")
        else:
            self.module.require("GL_KHR_shader_subgroup_quad")
            out.write(
                b"subgroupQuadBroadcast(" if op == ops.HOST_QUAD_READ else b"subgroupQuadSwap" + _QUAD_SWAPS[number]
            )
        self.scalar(fn.arg(v, 0), self.kind[v])
        if op == ops.HOST_QUAD_READ or (op == ops.HOST_REDUCE and number):
            out.write(b", ")
            write_decimal(out, number)
            out.append(UNSIGNED_SUFFIX)
        out.append(CLOSE)

    def element_index(self, texture: Value, sampler: Value, samplers: i64) -> None:
        """Which of all the pairs of two descriptor arrays."""
        if texture != NONE:
            self.scalar(texture, UINT, PRODUCT)
            if samplers > 1:
                self.out.write(b" * ")
                write_decimal(self.out, samplers)
                self.out.write(b"u + ")
        if samplers > 1 or texture == NONE:
            self.scalar(sampler if sampler and samplers > 1 else ops.ZERO, UINT, PRODUCT)
