"""The state of a running program, and how operands read and write it.

A handler calls `load` for its sources, puts its result in `results` and calls `store`. So every source is read before
any destination is written.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import word_at
from shaderlift.frontends.dxbc.decoder import (
    DOUBLE,
    FLOAT,
    MAX_OPERANDS,
    PROPERTIES,
    SATURATES,
    SIGNED,
    UNTYPED,
    Operand,
)
from shaderlift.frontends.dxbc.outline import Array, Outline, Phase
from shaderlift.frontends.dxbc.stage import StageRegisters
from shaderlift.frontends.dxbc.tables.names import REGISTERS as REGISTER_NAMES
from shaderlift.frontends.dxbc.views import MAX_ROWS, View, letters
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder, RegisterFile
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE, ZERO
from shaderlift.ir.resources import Resource
from shaderlift.job import Job

INDEX_SCRATCH: Final = 4 * MAX_OPERANDS
ONE_IMMEDIATE_INDEX: Final = 1  # Bits 20 to 24 of an operand token.
PRECISE: Final = 0x780000


@final
class Thread:
    def __init__(self, outline: Outline, b: Builder, job: Job) -> None:
        self.outline: Final = outline
        self.program: Final = outline.program
        self.views: Final = outline.views
        self.b: Final = b
        self.job: Final = job
        self.registers: Final = StageRegisters(outline, b)
        self.phase = outline.phases[0]
        self.temps = RegisterFile(b, 0)
        self.sources: Final = vec[i64]([0] * (INDEX_SCRATCH + 1))  # 4 * operand + lane.
        self.results = vec[i64]([0] * 8)  # By lane; a second destination's follow.
        self.loaded: Final = vec[i64]([0] * 4)  # By component: a load is made once, however many lanes take it.
        self.float_mode: i64 = ops.FLUSH | (ops.LOOSE if outline.flags & tk.REFACTORING_ALLOWED else i64(0))
        self.lifted: i64 = 0
        self.call_depth: i64 = 0

    def enter(self, phase: Phase) -> None:
        self.phase = phase
        self.registers.phase = phase
        self.temps = RegisterFile(self.b, 4 * phase.temps)
        for array in phase.arrays.values():
            for component in range(array.components):
                self.b.store(array.resource, self.b.const(array.rows * array.components + component), ZERO)

    def is_precise(self) -> bool:
        return self.program.token & PRECISE != 0

    def mode(self) -> i64:
        """Of the current instruction's 32-bit float arithmetic."""
        return self.float_mode & ~ops.LOOSE if self.is_precise() else self.float_mode

    def mask(self, position: i64) -> i64:
        """The lanes that a destination takes."""
        operand = self.program.operands[position]
        return i64(0) if operand.kind == tk.NULL else operand.mask

    def source(self, position: i64, lane: i64) -> Value:
        return self.sources[4 * position + lane]

    def scalar(self, position: i64) -> Value:
        self.load(position, 1)
        return self.sources[4 * position]

    def test(self) -> Value:
        """The condition of an instruction that ends in _z or _nz."""
        v = self.scalar(0)
        return self.b.ine(v, ZERO) if self.program.token & tk.TEST_NONZERO else self.b.ieq(v, ZERO)

    def load(self, position: i64, lanes: i64) -> None:
        """Read some lanes of a source, swizzled and modified."""
        self._read(self.program.operands[position], 4 * position, lanes)

    def load_double(self, position: i64, index: i64) -> Value:
        self.load(position, 3 << 2 * index)
        v = self.b.pack_f64(self.source(position, 2 * index), self.source(position, 2 * index + 1))
        return self.modified(v, self.program.operands[position].modifier)

    def modified(self, v: Value, modifier: i64) -> Value:
        if modifier & tk.ABSOLUTE:
            v = self.b.fabs(v)
        return self.b.fneg(v) if modifier & tk.NEGATE else v

    def index(self, constant: i64, relative: i64) -> Value:
        if relative == 0:
            return self.b.const(constant)
        operand = self.program.relative(relative)
        operand.role = SIGNED
        self._read(operand, INDEX_SCRATCH, 1)
        return self.b.offset(self.sources[INDEX_SCRATCH], constant)

    def view(self, position: i64) -> View:
        return self._view(self.program.operands[position], 0)

    def class_table(self) -> Resource:
        """Two rows for each class instance: `this`, and then the number of its function table."""
        return self.views.host_table("classes", 2 * len(self.outline.class_instances))

    def class_row(self, instance: Value) -> Value:
        count: i64 = len(self.outline.class_instances)
        if self.b.fn.bits(instance) >= count or count == 0:
            raise self.program.refuse("the class instance is not declared")
        return self.b.shl(self.b.umin(instance, self.b.const(count - 1)), ops.ONE)

    def store(self, position: i64, first: i64 = 0) -> None:
        """Write `results`, from `first`, to a destination."""
        program = self.program
        operand = program.operands[position]
        kind = operand.kind
        if kind == tk.NULL:
            return
        mask = operand.mask
        if operand.modifier:
            raise program.refuse("a destination cannot have a modifier")
        if program.token & tk.SATURATE:
            self._saturate(first, mask)
        if kind == tk.TEMP:
            base = self._temp(operand)
            for lane in range(i64(4)):
                if mask >> lane & 1:
                    self.temps.write(base + lane, self.results[first + lane])
        elif kind == tk.OUTPUT:
            self._write_output(operand, first)
        elif kind == tk.INDEXABLE_TEMP:
            self._write_array(operand, first)
        else:
            self.registers.write_special(kind, self.results[first])

    def store_all(self, position: i64, v: Value) -> None:
        """Write one value to every lane of a destination."""
        for lane in range(i64(4)):
            self.results[lane] = v
        self.store(position)

    def _saturate(self, first: i64, mask: i64) -> None:
        if PROPERTIES[self.program.opcode] & SATURATES == 0:
            raise self.program.refuse("the instruction cannot saturate")
        for lane in range(i64(4)):
            if mask >> lane & 1:
                self.results[first + lane] = self.b.fsat(self.results[first + lane], self.mode())

    def _temp(self, operand: Operand) -> i64:
        if operand.token >> 20 & 0x1F != ONE_IMMEDIATE_INDEX:
            raise self.program.refuse("an r# takes one constant index")
        if operand.index0 >= self.phase.temps:
            raise self.program.refuse(f"r{operand.index0} is out of range: {self.phase.temps} are declared")
        return 4 * operand.index0

    def _read(self, operand: Operand, first: i64, lanes: i64) -> None:
        kind = operand.kind
        if kind == tk.TEMP:
            base = self._temp(operand)
            for lane in range(i64(4)):
                if lanes >> lane & 1:
                    self.sources[first + lane] = self.temps.read(base + operand.component(lane))
        elif kind == tk.IMMEDIATE32 or kind == tk.IMMEDIATE64:
            for lane in range(i64(4)):
                if lanes >> lane & 1:
                    self.sources[first + lane] = self.b.const(self.program.literal(operand, operand.component(lane)))
        elif kind == tk.CONSTANT_BUFFER:
            self._read_constants(operand, first, lanes)
        elif kind == tk.INPUT or kind == tk.OUTPUT or tk.INPUT_CONTROL_POINT <= kind <= tk.PATCH_CONSTANT:
            self._read_register(operand, first, lanes)
        elif kind == tk.IMMEDIATE_CONSTANT_BUFFER:
            self._read_table(operand, first, lanes)
        elif kind == tk.INDEXABLE_TEMP:
            self._read_array(operand, first, lanes)
        else:
            self._read_special(operand, first, lanes)
        if operand.modifier and operand.role != DOUBLE:
            self._modify(operand, first, lanes)

    def _modify(self, operand: Operand, first: i64, lanes: i64) -> None:
        is_float = operand.role == FLOAT or operand.role == UNTYPED
        if not is_float and operand.modifier != tk.NEGATE:
            raise self.program.refuse("an integer has no modifier but negation")
        for lane in range(i64(4)):
            if lanes >> lane & 1:
                v = self.sources[first + lane]
                self.sources[first + lane] = self.modified(v, operand.modifier) if is_float else self.b.ineg(v)

    def _need_indices(self, operand: Operand, count: i64) -> None:
        if operand.dimensions != count:
            raise self.program.refuse(f"{REGISTER_NAMES[operand.kind]} takes {count} indices here")

    def _view(self, operand: Operand, further_indices: i64) -> View:
        kind = operand.kind
        ranged = self.program.model == 0x51 and kind != tk.SHARED
        self._need_indices(operand, further_indices + (2 if ranged else 1))
        if operand.relative0:
            if ranged or kind == tk.SHARED or kind == tk.UAV:
                raise self.program.refuse(f"the number of a {letters(kind)}# must be a constant here")
            view = self.views.of_class(kind)
            element = self.index(operand.index0, operand.relative0)
            view.element = self.b.umin(element, self.b.const(view.resource.array - 1))
            return view
        view = self.views.find(operand)
        if ranged:
            count = view.resource.array
            if not operand.relative1 and (operand.index1 < view.first or 0 < count <= operand.index1 - view.first):
                bound = "the job's `array_length`" if view.is_cut else "its declared range"
                raise self.program.refuse(f"{letters(kind)}{operand.index1} is outside {bound}")
            if count != 1:
                view.element = self.index(operand.index1 - view.first, operand.relative1)
                if view.is_cut:
                    view.element = self.b.umin(view.element, self.b.const(count - 1))
                if operand.is_nonuniform():
                    view.resource.non_uniform = True
        return view

    def _read_constants(self, operand: Operand, first: i64, lanes: i64) -> None:
        b = self.b
        view = self._view(operand, 1)
        element = view.element
        constant = operand.index1 if operand.dimensions == 2 else operand.index2
        relative = operand.relative1 if operand.dimensions == 2 else operand.relative2
        row = self.index(constant, relative)
        inside: Value = TRUE
        if relative == 0:
            if constant >= view.rows:
                raise self.program.refuse(f"row {constant} is out of range: {view.resource.slot} has {view.rows}")
        elif self.job.robust_buffers and not b.fn.is_const(row):
            # The bound buffer's size decides. The cap keeps the host's byte offset from wrapping.
            view.resource.words = 4 * MAX_ROWS
            row = b.umin(row, b.const(MAX_ROWS))
            b.shader.relies_on_robust_buffers = True
        else:
            inside = b.ult(row, b.const(view.rows))
            row = b.umin(row, b.const(view.rows - 1))
        for lane in range(i64(4)):
            if lanes >> lane & 1:
                self.sources[first + lane] = b.load_uniform(
                    view.resource, row, b.const(operand.component(lane)), element
                )
        if inside != TRUE:
            for lane in range(i64(4)):
                if lanes >> lane & 1:
                    self.sources[first + lane] = b.select(inside, self.sources[first + lane], ZERO)

    def _read_table(self, operand: Operand, first: i64, lanes: i64) -> None:
        b = self.b
        table = self.outline.constants
        if table is None:
            raise self.program.refuse("icb is not declared")
        self._need_indices(operand, 1)
        rows = (table.words >> 2) - 1
        if not operand.relative0 and operand.index0 >= rows:
            raise self.program.refuse(f"row {operand.index0} is out of range: icb has {rows}")
        base = b.shl(b.umin(self.index(operand.index0, operand.relative0), b.const(rows)), b.const(2))
        wanted = operand.selected(lanes)
        for component in range(i64(4)):
            if wanted >> component & 1:
                word = b.offset(base, component)
                known = b.fn.bits(word)
                self.loaded[component] = b.load(table, word) if known < 0 else b.const(word_at(table.data, 4 * known))
        self._swizzle_loaded(operand, first, lanes)

    def _swizzle_loaded(self, operand: Operand, first: i64, lanes: i64) -> None:
        for lane in range(i64(4)):
            if lanes >> lane & 1:
                self.sources[first + lane] = self.loaded[operand.component(lane)]

    def _array(self, operand: Operand) -> Array:
        self._need_indices(operand, 2)
        array = None if operand.relative0 else self.phase.arrays.get(operand.index0)
        if array is None:
            raise self.program.refuse(f"x{operand.index0} is not declared")
        if not operand.relative1 and operand.index1 >= array.rows:
            raise self.program.refuse(f"row {operand.index1} is out of range: x{operand.index0} has {array.rows}")
        return array

    def _array_word(self, array: Array, row: Value, component: i64) -> Value:
        if component >= array.components:
            raise self.program.refuse(f"{array.resource.slot} has {array.components} components")
        return self.b.offset(self.b.imul(row, self.b.const(array.components)), component)

    def _read_array(self, operand: Operand, first: i64, lanes: i64) -> None:
        b = self.b
        array = self._array(operand)
        row = b.umin(self.index(operand.index1, operand.relative1), b.const(array.rows))
        wanted = operand.selected(lanes)
        for component in range(i64(4)):
            if wanted >> component & 1:
                self.loaded[component] = b.load(array.resource, self._array_word(array, row, component))
        self._swizzle_loaded(operand, first, lanes)

    def _write_array(self, operand: Operand, first: i64) -> None:
        b = self.b
        array = self._array(operand)
        row = self.index(operand.index1, operand.relative1)
        row = b.select(b.ult(row, b.const(array.rows)), row, b.const(array.rows + 1))
        for lane in range(i64(4)):
            if operand.mask >> lane & 1:
                b.store(array.resource, self._array_word(array, row, lane), self.results[first + lane])

    def candidates(self, operand: Operand) -> tuple[Value, i64, i64]:
        """The number of an input or output register, and the first and end of those that it may be."""
        kind = operand.kind
        constant = operand.index1 if operand.dimensions == 2 else operand.index0
        relative = operand.relative1 if operand.dimensions == 2 else operand.relative0
        if relative == 0:
            if not self.registers.exists(kind, constant):
                raise self.program.refuse(f"{REGISTER_NAMES[kind]}{constant} is not declared")
            return NONE, constant, constant + 1
        number = self.index(constant, relative)
        known = self.b.fn.bits(number)
        if known >= 0:
            return NONE, known, known + 1 if self.registers.exists(kind, known) else known
        packed = self.registers.indexed_range(kind, constant)
        return number, packed & 0xFF, packed >> 8

    def _read_register(self, operand: Operand, first: i64, lanes: i64) -> None:
        b = self.b
        kind = operand.kind
        vertices = self.registers.vertices(kind)
        self._need_indices(operand, 2 if vertices else 1)
        vertex: Value = NONE
        if vertices:
            if not operand.relative0 and operand.index0 >= vertices:
                raise self.program.refuse(f"vertex {operand.index0} is out of range: there are {vertices}")
            vertex = self.index(operand.index0, operand.relative0)
            if b.fn.is_const(vertex):
                vertex = b.umin(vertex, b.const(vertices - 1))
        elif kind == tk.INPUT_CONTROL_POINT or kind == tk.OUTPUT_CONTROL_POINT:
            raise self.program.refuse("there are no such control points")
        number, start, end = self.candidates(operand)
        for lane in range(i64(4)):
            if lanes >> lane & 1:
                v: Value = ZERO
                for register in range(start, end):
                    if not number:
                        v = self.registers.read(kind, register, operand.component(lane), vertex)
                    elif self.registers.exists(kind, register):
                        candidate = self.registers.read(kind, register, operand.component(lane), vertex)
                        v = b.select(b.ieq(number, b.const(register)), candidate, v)
                self.sources[first + lane] = v

    def _write_output(self, operand: Operand, first: i64) -> None:
        b = self.b
        self._need_indices(operand, 1)
        number, start, end = self.candidates(operand)
        for register in range(start, end):
            if number and not self.registers.exists(tk.OUTPUT, register):
                continue
            for lane in range(i64(4)):
                if operand.mask >> lane & 1:
                    v = self.results[first + lane]
                    if number:
                        old = self.registers.read(tk.OUTPUT, register, lane, NONE)
                        v = b.select(b.ieq(number, b.const(register)), v, old)
                    self.registers.write(register, lane, v)

    def _read_special(self, operand: Operand, first: i64, lanes: i64) -> None:
        row: Value = NONE
        clock = self.b.emit(ops.CLOCK, ops.PARTS) if operand.kind == tk.CYCLE_COUNTER else NONE
        if operand.kind == tk.THIS:
            self._need_indices(operand, 1)
            row = self.class_row(self.index(operand.index0, operand.relative0))
        for lane in range(i64(4)):
            if lanes >> lane & 1:
                component = operand.component(lane)
                if clock:
                    self.sources[first + lane] = self.b.extract(clock, component) if component < 2 else ZERO
                elif row:
                    self.sources[first + lane] = self.b.load_uniform(self.class_table(), row, self.b.const(component))
                else:
                    self.sources[first + lane] = self.registers.read_special(operand.kind, component)
