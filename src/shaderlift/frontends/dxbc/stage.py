"""A stage's input and output registers while it runs: v#, o#, their tessellation forms, and the special ones."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.derivatives import Derivatives
from shaderlift.frontends.dxbc.interface import AT_EACH_SAMPLE, SLOTS, Interface, Register
from shaderlift.frontends.dxbc.outline import Outline, Phase, special_output
from shaderlift.frontends.dxbc.tables.names import REGISTERS as REGISTER_NAMES
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder, RegisterFile
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO

FLOAT_ONE: Final = 0x3F800000
EMITTED: Final = SLOTS + tk.OPERAND_KINDS  # After the output registers and the special ones: a count of vertices.
SPECIAL_OUTPUTS: Final = vec[i64](
    [tk.DEPTH, tk.DEPTH_GREATER_EQUAL, tk.DEPTH_LESS_EQUAL, tk.COVERAGE_OUT, tk.STENCIL_REF]
)


@final
class StageRegisters:
    """Outputs are variables until the program ends or emits a vertex."""

    def __init__(self, outline: Outline, b: Builder) -> None:
        self.outline: Final = outline
        self.program: Final = outline.program
        self.linkage: Final = outline.linkage
        self.stage = outline.program.stage
        self.b: Final = b
        self.phase: Phase = outline.phases[0]
        self.instance: i64 = 0
        self.passes_through = True  # A hull shader's output control points are its input ones.
        self.outputs: Final = RegisterFile(b, EMITTED + 1)
        self.patch_constants: Final = RegisterFile(b, SLOTS if self.stage == tk.HULL else 0)
        self.inputs: Final = vec[i64]([0] * SLOTS)
        self.derivatives: Final = Derivatives(b, outline.late_derivatives)

    def load_inputs(self) -> None:
        for register in self.linkage.inputs.present():
            for component in range(i64(4)):
                if register.mask >> component & 1:
                    value = self._load(self.linkage.inputs, register, component, NONE)
                    self.inputs[4 * register.number + component] = value
                    if self.derivatives.details and register.interpolation:
                        self.derivatives.prepare(value, register.interpolation == 1)

    def interface(self, kind: i64) -> Interface:
        """The registers that a kind of operand means here."""
        linkage = self.linkage
        stage = self.stage
        in_patch_phase = self.phase.opcode >= op.HS_FORK_PHASE
        if kind == tk.OUTPUT and stage != tk.COMPUTE:
            return linkage.patch if in_patch_phase else linkage.outputs
        if kind == tk.INPUT and stage != tk.COMPUTE:
            return linkage.inputs
        if stage == tk.HULL or stage == tk.DOMAIN:
            if kind == tk.INPUT_CONTROL_POINT:
                return linkage.inputs
            if kind == tk.PATCH_CONSTANT:
                return linkage.patch
            if in_patch_phase:
                return linkage.inputs if self.passes_through else linkage.outputs
        raise self.program.refuse(f"{REGISTER_NAMES[kind]} is not a register of this stage")

    def vertices(self, kind: i64) -> i64:
        """How many vertices a kind of operand chooses from, or 0."""
        if kind == tk.OUTPUT_CONTROL_POINT:
            return self.outline.output_control_points
        return self.linkage.input_vertices if kind == tk.INPUT or kind == tk.INPUT_CONTROL_POINT else i64(0)

    def exists(self, kind: i64, number: i64) -> bool:
        if number >= SLOTS >> 2:
            return False
        if kind == tk.OUTPUT and self.stage == tk.GEOMETRY:
            for stream in self.linkage.streams:
                if stream.registers[number] is not None:
                    return True
        return self.interface(kind).registers[number] is not None

    def indexed_range(self, kind: i64, base: i64) -> i64:
        """end << 8 | first, of the registers that an index from `base` may reach."""
        first: i64 = SLOTS
        end: i64 = 0
        for packed in self.phase.ranges:
            if packed >> 16 == kind and packed & 0xFF <= base < packed >> 8 & 0xFF:
                first = min(first, packed & 0xFF)
                end = max(end, packed >> 8 & 0xFF)
        return end << 8 | first if end else i64(SLOTS >> 2 << 8)

    def read(self, kind: i64, number: i64, component: i64, vertex: Value) -> Value:
        if kind == tk.OUTPUT or (kind == tk.PATCH_CONSTANT and self.stage == tk.HULL):
            return self._variables(kind).read(4 * number + component)
        if self.stage <= tk.VERTEX:
            loaded = self.inputs[4 * number + component]
            return loaded if loaded else i64(ZERO)
        interface = self.interface(kind)
        register = interface.registers[number]
        return ZERO if register is None else self._load(interface, register, component, vertex)

    def write(self, number: i64, component: i64, v: Value) -> None:
        self._variables(tk.OUTPUT).write(4 * number + component, v)

    def write_special(self, kind: i64, v: Value) -> None:
        if self.outline.special_outputs >> kind & 1 == 0:
            raise self.program.refuse(f"{REGISTER_NAMES[kind]} is not declared")
        self.outputs.write(SLOTS + kind, v)

    def _variables(self, kind: i64) -> RegisterFile:
        return self.outputs if kind == tk.OUTPUT and self.phase.opcode < op.HS_FORK_PHASE else self.patch_constants

    def _load(self, interface: Interface, register: Register, component: i64, vertex: Value) -> Value:
        b = self.b
        builtin = interface.builtins[4 * register.number + component]
        if builtin == 0:
            plain = register.port
            if plain is None or component >= plain.components:
                return ZERO
            return b.load_output(plain, component, vertex) if plain.output else b.load_input(plain, component, vertex)
        port = b.shader.ports[(builtin >> 4) - 1]
        v = b.load_input(port, builtin & 15, vertex)
        if port.builtin == ports.FRAG_COORD and component == 3:
            return b.rcp(v)
        if port.builtin == ports.FRAG_COORD and component < 2 and register.interpolation >= AT_EACH_SAMPLE:
            # OpenGL need not move the fragment's coordinates to the sample.
            return b.fadd(b.unary(ops.FLOOR, v), b.builtin(ports.SAMPLE_POSITION, component))
        if port.builtin == ports.FRONT_FACING:
            return b.as_mask(v)
        if port.builtin == ports.VERTEX_INDEX:
            return b.isub(v, b.builtin(ports.BASE_VERTEX))
        if port.builtin == ports.INSTANCE_INDEX:
            return b.isub(v, b.builtin(ports.BASE_INSTANCE))
        return v

    def read_special(self, kind: i64, component: i64) -> Value:
        b = self.b
        stage = self.stage
        phase = self.phase.opcode
        if stage == tk.COMPUTE:
            if kind == tk.THREAD_INDEX_IN_GROUP:
                return self._below(ports.LOCAL_INDEX, 0, b.shader.threads())
            if kind == tk.THREAD_ID_IN_GROUP:
                return self._below(ports.LOCAL_ID, component, b.shader.workgroup[component]) if component < 3 else ZERO
            if kind == tk.THREAD_ID or kind == tk.THREAD_GROUP_ID:
                builtin = ports.GLOBAL_ID if kind == tk.THREAD_ID else ports.WORKGROUP_ID
                return b.builtin(builtin, component) if component < 3 else ZERO
        elif kind == tk.PRIMITIVE_ID and stage != tk.VERTEX:
            return b.builtin(ports.PRIMITIVE_ID)
        elif stage == tk.PIXEL and kind == tk.COVERAGE_IN:
            return b.builtin(ports.SAMPLE_MASK)
        elif stage == tk.PIXEL and kind == tk.INNER_COVERAGE:
            return b.as_integer(b.builtin(ports.FULLY_COVERED))
        elif stage == tk.DOMAIN and kind == tk.DOMAIN_POINT:
            return b.builtin(ports.TESS_COORD, component) if component < 3 else ZERO
        elif stage == tk.GEOMETRY and kind == tk.GS_INSTANCE_ID:
            return b.builtin(ports.INVOCATION_ID)
        elif phase == op.HS_CONTROL_POINT_PHASE and kind == tk.OUTPUT_CONTROL_POINT_ID:
            return b.builtin(ports.INVOCATION_ID)
        elif phase >= op.HS_FORK_PHASE and (kind == tk.FORK_INSTANCE_ID or kind == tk.JOIN_INSTANCE_ID):
            return b.const(self.instance)
        raise self.program.refuse(f"{REGISTER_NAMES[kind]} cannot be read here")

    def _below(self, builtin: i64, component: i64, bound: i64) -> Value:
        """A built-in with its known bits, which settle most bounds checks on shared memory."""
        ones: i64 = 0
        while ones < bound - 1:
            ones = 2 * ones + 1
        if ones == 0:
            return ZERO
        return self.b.emit(ops.LOAD_INPUT, ops.U32, NONE, -1, -1, self.b.shader.builtin(builtin).index, component, ones)

    def pass_control_point_through(self) -> None:
        vertex = self.b.builtin(ports.INVOCATION_ID)
        for register in self.linkage.outputs.present():
            for component in range(i64(4)):
                if register.mask >> component & 1:
                    self.write(register.number, component, self.read(tk.INPUT, register.number, component, vertex))

    def store_vertex(self, stream: i64, vertex: Value = NONE) -> None:
        """Store what a stream's output registers hold."""
        linkage = self.linkage
        if stream == linkage.raster_stream:
            self._store(linkage.outputs, self.outputs, vertex)
            if linkage.point_size is not None:  # Direct3D's points are one pixel wide; a host's are as the shader says.
                self.b.store_output(linkage.point_size, 0, self.b.const(FLOAT_ONE))
        for capture in linkage.captures:
            if capture.port.stream == stream:
                for component in range(capture.port.components):
                    self.b.store_output(capture.port, component, self.outputs.read(capture.slot + component))

    def store_patch_constants(self) -> None:
        self._store(self.linkage.patch, self.patch_constants, NONE)

    def store_special_outputs(self) -> None:
        b = self.b
        for kind in SPECIAL_OUTPUTS:
            if self.outline.special_outputs >> kind & 1:
                builtin = special_output(kind)
                v = self.outputs.read(SLOTS + kind)
                # Direct3D clamps depth to the viewport's range, which a host does only if it is asked to.
                b.store_output(b.shader.builtin(builtin, True), 0, b.fsat(v) if builtin == ports.FRAG_DEPTH else v)

    def count_vertex(self) -> None:
        """A geometry shader ends when it has emitted as many as it declares. A host's may do anything then."""
        b = self.b
        count = self.outputs.read(EMITTED)
        b.begin_if(b.ule(b.const(b.shader.max_vertices), count))
        b.return_()
        b.end_if()
        self.outputs.write(EMITTED, b.offset(count, 1))

    def _store(self, interface: Interface, variables: RegisterFile, vertex: Value) -> None:
        b = self.b
        for register in interface.present():
            first = 4 * register.number
            if register.system_values:
                for slot in range(first, first + 4):
                    builtin = interface.builtins[slot]
                    if builtin:
                        b.store_output(b.shader.ports[(builtin >> 4) - 1], builtin & 15, variables.read(slot), vertex)
            port = register.port
            if port is not None:
                for component in range(port.components):
                    v = variables.read(first + component) if register.plain >> component & 1 else ZERO
                    b.store_output(port, component, v, vertex)
