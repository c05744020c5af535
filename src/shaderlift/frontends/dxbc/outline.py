"""The first walk over a program: it reads the declarations, and finds the phases, subroutines and branches."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import REGISTERS, Container, word_at
from shaderlift.frontends.dxbc.decoder import BRANCH, DECLARE, FAMILY_SHIFT, OPCODE_COUNT, PROPERTIES, Decoder
from shaderlift.frontends.dxbc.interface import Interface
from shaderlift.frontends.dxbc.linkage import Linkage
from shaderlift.frontends.dxbc.views import MAX_ROWS, MAX_VIEWS, Views
from shaderlift.ir import ops, ports
from shaderlift.ir import resources as res
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.limits import MAX_INSTRUCTIONS, MAX_LOCAL_BYTES, MAX_WORKGROUP_THREADS, too_large

MAX_TEMPS: Final = 4096
TYPED_UAV_LOAD_FORMATS: Final = 0x800
MAX_GROUP_DEPTH: Final = 64
MAX_PHASES: Final = 256
MAX_CLASS_INSTANCES: Final = 253

INPUT_TOPOLOGIES: Final = ("", "points", "lines", "triangles", "", "", "lines_adjacency", "triangles_adjacency")
INPUT_VERTICES: Final = vec[i64]([0, 1, 2, 3, 0, 0, 4, 6])
OUTPUT_TOPOLOGIES: Final = ("", "points", "", "lines", "", "triangles", "", "")
DOMAINS: Final = ("", "isolines", "triangles", "quads")
# The compiler rounds pow2 factors in the shader, and the tessellator takes them as integers.
SPACINGS: Final = ("", "equal", "equal", "fractional_odd", "fractional_even", "", "", "")
TESSELLATOR_OUTPUTS: Final = ("", "points", "lines", "cw", "ccw", "", "", "")


@final
class Routine:
    """The body of a phase, or a subroutine."""

    def __init__(self, start: i64) -> None:
        self.start = start
        self.end = start
        self.branches = vec[i64]()  # The offsets of its control-flow instructions.
        self.running = False


@final
class Array:
    """An x#. After its rows come one of zeros, read for an index out of range, and one that takes such writes."""

    def __init__(self, resource: Resource, rows: i64, components: i64) -> None:
        self.resource: Final = resource
        self.rows = rows
        self.components = components


@final
class Phase:
    """One of a hull shader's programs, with the opcode that starts it. Any other stage has only the first."""

    def __init__(self, opcode: i64, start: i64) -> None:
        self.opcode = opcode
        self.body: Final = Routine(start)
        self.subroutines: dict[int, Routine] = {}
        self.instances: i64 = 1
        self.temps: i64 = 0
        self.arrays: dict[int, Array] = {}
        self.ranges = vec[i64]()  # Registers that may be indexed: kind << 16 | end << 8 | first.


@final
class Outline:
    def __init__(self, container: Container, program: Decoder, shader: Shader, job: Job) -> None:
        self.program: Final = program
        self.shader: Final = shader
        self.linkage: Final = Linkage(container, program.stage, shader, job)
        self.views: Final = Views(container, program, shader, job)
        self.phase = Phase(op.HS_DECLS, program.start)
        self.phases: Final = [self.phase]
        self.routine = self.phase.body
        self.instructions: i64 = 0
        self.flags: i64 = 0
        self.stream: i64 = 0
        self.special_outputs: i64 = 0  # A bit for each kind of operand.
        self.output_control_points: i64 = 0
        self.local_bytes: i64 = 0
        self.constants: Resource | None = None
        self.function_tables: dict[int, list[int]] = {}
        self.class_instances: Final[list[list[int]]] = []  # For each fp#, the function tables that it may have.
        self.late_derivatives: i64 = 0  # A bit for each kind that is taken after some branch.
        self.has_thread_group = False
        self.reads_control_points = False
        self.reads_more_formats = container.features & TYPED_UAV_LOAD_FORMATS != 0

    def read(self) -> None:
        program = self.program
        at = program.start
        while at < program.end:
            following = program.skip(at)
            opcode = word_at(program.code, at) & 0x7FF
            properties = PROPERTIES[opcode] if opcode < OPCODE_COUNT else i64(0)
            self.instructions += 1
            if self.instructions > MAX_INSTRUCTIONS:
                raise too_large("instructions", MAX_INSTRUCTIONS, at)
            if properties >> program.stage & 1 == 0:
                program.decode(at)
                raise program.refuse(f"a {self.shader.stage} program cannot have this instruction")
            if properties >> FAMILY_SHIFT == BRANCH:
                self.routine.branches = append(self.routine.branches, at)
            elif properties >> FAMILY_SHIFT == DECLARE:
                program.decode(at)
                if at == self.routine.start:
                    self.routine.start = following
                self._declare()
            elif properties & 63 == 1 << tk.PIXEL and (len(self.routine.branches) or self.phase.subroutines):
                self.late_derivatives |= 1 << derivative_detail(opcode)
            at = following
        self.routine.end = program.end
        self._check_stage()
        self.linkage.add_ports()

    def _declare(self) -> None:
        program = self.program
        opcode = program.opcode
        if op.DCL_INPUT <= opcode <= op.DCL_OUTPUT_SIV:
            self._declare_register()
        elif op.DCL_RESOURCE <= opcode <= op.DCL_SAMPLER or op.DCL_UAV_TYPED <= opcode <= op.DCL_RESOURCE_STRUCTURED:
            self.views.declare()
        elif opcode == op.DCL_TEMPS:
            self.phase.temps = self._count(program.word(0), 0, MAX_TEMPS, "temporary registers")
        elif opcode == op.DCL_GLOBALFLAGS:
            self.flags = program.token
            self.shader.early_fragment_tests = program.stage == tk.PIXEL and self.flags & tk.EARLY_DEPTH_STENCIL != 0
        elif opcode == op.CUSTOMDATA:
            if program.token >> 11 == tk.IMMEDIATE_CONSTANTS:
                self._declare_constants()
        elif opcode == op.DCL_INDEXABLETEMP:
            self._declare_array()
        elif opcode == op.DCL_INDEXRANGE:
            operand = program.operands[0]
            first = self._count(operand.index1 if operand.dimensions == 2 else operand.index0, 0, 31, "a register")
            end = first + self._count(program.word(0), 1, REGISTERS - first, "registers in the range")
            self._count(len(self.phase.ranges), 0, 16 * REGISTERS, "ranges")
            self.phase.ranges = append(self.phase.ranges, operand.kind << 16 | end << 8 | first)
        elif opcode == op.LABEL or op.HS_DECLS <= opcode <= op.HS_JOIN_PHASE:
            self._begin_routine()
        elif op.DCL_FUNCTION_BODY <= opcode <= op.DCL_INTERFACE:
            self._declare_linkage()
        elif opcode == op.DCL_THREAD_GROUP:
            sizes = [self._count(program.word(axis), 1, MAX_WORKGROUP_THREADS, "threads") for axis in range(3)]
            self._count(sizes[2], 1, MAX_GROUP_DEPTH, "threads in z")
            self.shader.workgroup = [int(size) for size in sizes]
            if self.shader.threads() > MAX_WORKGROUP_THREADS:
                raise too_large("threads in a workgroup", MAX_WORKGROUP_THREADS, program.offset)
            self.has_thread_group = True
        elif program.stage == tk.GEOMETRY:
            self._declare_geometry()
        elif program.stage == tk.HULL or program.stage == tk.DOMAIN:
            self._declare_tessellation()
        else:
            raise program.refuse(f"a {self.shader.stage} program cannot have this declaration")

    def _count(self, value: i64, least: i64, most: i64, what: str) -> i64:
        if value < least or value > most:
            raise self.program.refuse(f"{value} is out of range for {what}: {least} to {most}")
        return value

    def _named(self, name: str) -> str:
        if not name:
            raise self.program.refuse("the declaration's value is unknown")
        return name

    def _begin_routine(self) -> None:
        program = self.program
        self.routine.end = program.offset
        self.routine.start = min(self.routine.start, program.offset)
        if program.opcode == op.LABEL:
            key = program.operands[0].index0 << 5 | program.operands[0].kind
            if key in self.phase.subroutines:
                raise program.refuse("the label is defined twice")
            self.routine = Routine(program.next)
            self.phase.subroutines[key] = self.routine
            return
        if program.opcode < self.phase.opcode or self.phase.opcode == program.opcode == op.HS_CONTROL_POINT_PHASE:
            raise program.refuse("the phases are out of order")
        if len(self.phases) > MAX_PHASES:
            raise too_large("phases", MAX_PHASES, program.offset)
        self.phase = Phase(program.opcode, program.next)
        self.phases.append(self.phase)
        self.routine = self.phase.body

    def _interface(self, kind: i64) -> Interface:
        linkage = self.linkage
        if kind == tk.PATCH_CONSTANT or (kind == tk.OUTPUT and self.phase.opcode >= op.HS_FORK_PHASE):
            return linkage.patch
        return linkage.streams[self.stream] if kind == tk.OUTPUT or kind == tk.OUTPUT_CONTROL_POINT else linkage.inputs

    def _declare_register(self) -> None:
        program = self.program
        operand = program.operands[0]
        kind = operand.kind
        opcode = program.opcode
        if not (kind == tk.INPUT or kind == tk.OUTPUT or tk.INPUT_CONTROL_POINT <= kind <= tk.PATCH_CONSTANT):
            self._declare_special(kind)
            return
        if operand.dimensions == 0 or operand.dimensions == 3 or operand.is_relative() or program.stage == tk.COMPUTE:
            raise program.refuse("the operand is not a register of this stage")
        number = self._count(operand.index1 if operand.dimensions == 2 else operand.index0, 0, 31, "a register")
        system_value: i64 = 0
        if opcode != op.DCL_INPUT and opcode != op.DCL_INPUT_PS and opcode != op.DCL_OUTPUT:
            system_value = self._count(program.word(0) & 0xFFFF, 0, tk.SV_LAST_TESS_FACTOR, "a system value")
        self.reads_control_points |= kind == tk.OUTPUT_CONTROL_POINT
        register = self._interface(kind).register(number)
        register.add(operand.mask, system_value)
        # Elements of a register are interpolated alike, except for the integers that the rasterizer generates.
        if opcode == op.DCL_INPUT_PS or (opcode == op.DCL_INPUT_PS_SIV and system_value <= tk.SV_CULL_DISTANCE):
            register.interpolation = self._count(program.token >> 11 & 15, 1, 7, "an interpolation mode")
        elif opcode == op.DCL_INPUT_PS_SGV and register.interpolation == 0:
            register.interpolation = 1

    def _declare_special(self, kind: i64) -> None:
        if self.program.opcode < op.DCL_OUTPUT:
            return  # Special inputs are checked against the stage where they are read.
        builtin = special_output(kind)
        if builtin == ports.GENERIC or self.program.stage != tk.PIXEL:
            raise self.program.refuse("the operand is not an output of this stage")
        self.special_outputs |= 1 << kind
        if builtin == ports.FRAG_DEPTH and kind != tk.DEPTH:
            self.shader.depth_bound = "greater" if kind == tk.DEPTH_GREATER_EQUAL else "less"

    def _declare_constants(self) -> None:
        program = self.program
        words = program.word_count()
        if words & 3 or words > 4 * MAX_ROWS or self.constants is not None:
            raise program.refuse(f"there may be one icb, of up to {MAX_ROWS} whole rows")
        table = self.shader.add_resource(res.TABLE, "icb")
        table.data = program.code[program.words : program.next] + bytes(16)  # The row for an index out of range.
        table.words = words + 4
        self.constants = table

    def _declare_array(self) -> None:
        program = self.program
        rows = self._count(program.word(1), 1, MAX_LOCAL_BYTES, "rows")
        components = self._count(program.word(2), 1, 4, "components")
        if program.word(0) in self.phase.arrays:
            raise program.refuse(f"x{program.word(0)} is declared twice")
        self.local_bytes += 4 * rows * components
        if self.local_bytes > MAX_LOCAL_BYTES:
            raise too_large("bytes of indexable temporaries", MAX_LOCAL_BYTES, program.offset)
        if len(self.shader.resources) >= MAX_VIEWS:
            raise too_large("resources", MAX_VIEWS, program.offset)
        resource = self.shader.add_resource(res.LOCAL, f"x{program.word(0)}")
        resource.words = (rows + 2) * components
        self.phase.arrays[program.word(0)] = Array(resource, rows, components)

    def _declare_linkage(self) -> None:
        program = self.program
        if program.opcode == op.DCL_FUNCTION_TABLE:
            self.function_tables[program.word(0)] = [int(program.word(2 + n)) for n in range(program.word(1))]
        elif program.opcode == op.DCL_INTERFACE:
            first = program.word(0)
            end = self._count(first + (program.word(2) >> 16), first + 1, MAX_CLASS_INSTANCES, "class instances")
            tables = sorted({int(program.word(3 + n)) for n in range(program.word(2) & 0xFFFF)})
            while len(self.class_instances) < end:
                self.class_instances.append([])
            for instance in range(first, end):
                self.class_instances[instance] = tables

    def _declare_geometry(self) -> None:
        program, shader = self.program, self.shader
        opcode = program.opcode
        field = program.token >> 11 & 0x3F
        if opcode == op.DCL_INPUTPRIMITIVE:
            if field >= 8:
                raise program.refuse("neither Vulkan nor OpenGL can give a patch to a geometry shader")
            shader.input_topology = self._named(INPUT_TOPOLOGIES[field])
            self.linkage.input_vertices = INPUT_VERTICES[field]
        elif opcode == op.DCL_OUTPUTTOPOLOGY:
            topology = self._named(OUTPUT_TOPOLOGIES[min(field, 7)])
            if shader.output_topology and shader.output_topology != topology:
                raise program.refuse("all streams must have the same topology")
            shader.output_topology = topology
        elif opcode == op.DCL_MAXOUT:
            shader.max_vertices = max(self._count(program.word(0), 0, 1024, "vertices"), 1)
        elif opcode == op.DCL_GSINSTANCES:
            shader.invocations = self._count(program.word(0), 1, 32, "instances")
        elif opcode == op.DCL_STREAM:
            self.stream = stream_of(program)
        else:
            raise program.refuse("a gs program cannot have this declaration")

    def _declare_tessellation(self) -> None:
        program, shader = self.program, self.shader
        opcode = program.opcode
        field = program.token >> 11 & 0x3F
        if opcode == op.DCL_INPUT_CONTROL_POINT_COUNT:
            self.linkage.input_vertices = max(self._count(field, 0, 32, "control points"), 1)
        elif opcode == op.DCL_OUTPUT_CONTROL_POINT_COUNT:
            self.output_control_points = self._count(field, 0, 32, "control points")
            shader.max_vertices = max(field, 1)  # A host's patch cannot be empty.
        elif opcode == op.DCL_TESSELLATOR_DOMAIN:
            shader.tess_domain = self._named(DOMAINS[field & 3])
        elif opcode == op.DCL_TESSELLATOR_PARTITIONING:
            shader.tess_spacing = self._named(SPACINGS[field & 7])
        elif opcode == op.DCL_TESSELLATOR_OUTPUT_PRIMITIVE:
            shader.tess_output = self._named(TESSELLATOR_OUTPUTS[field & 7])
        elif opcode != op.DCL_HS_MAX_TESSFACTOR:  # That is a hint: the shader's own code does the clamping.
            if self.phase.opcode < op.HS_FORK_PHASE:
                raise program.refuse("only fork and join phases have instances")
            self.phase.instances = self._count(program.word(0), 1, 4 * REGISTERS, "instances")

    def _check_stage(self) -> None:
        shader = self.shader
        stage = self.program.stage
        missing = ""
        if stage == tk.COMPUTE and not self.has_thread_group:
            missing = "its thread group"
        elif stage == tk.GEOMETRY and not (shader.input_topology and shader.max_vertices):
            missing = "its input primitive and vertex count"
        elif (stage == tk.HULL or stage == tk.DOMAIN) and not (shader.tess_domain and self.linkage.input_vertices):
            missing = "its domain and input control points"
        elif stage == tk.HULL and not (shader.tess_spacing and shader.tess_output and shader.max_vertices):
            missing = "its partitioning, output primitive and output control points"
        if stage == tk.GEOMETRY and not shader.output_topology:
            shader.output_topology = "points"  # fxc declares none for a shader that emits nothing.
        if missing:
            raise TranslationError(f"a {shader.stage} program must declare {missing}", self.program.start - 8)


def stream_of(program: Decoder) -> i64:
    operand = program.operands[0]
    if operand.kind != tk.STREAM or operand.index0 > 3 or operand.is_relative():
        raise program.refuse("the operand is not a stream from m0 to m3")
    return operand.index0


def derivative_detail(opcode: i64) -> i64:
    if opcode == op.DERIV_RTX_FINE or opcode == op.DERIV_RTY_FINE:
        return ops.FINE
    return ops.COARSE if opcode == op.DERIV_RTX_COARSE or opcode == op.DERIV_RTY_COARSE else ops.ANY_DERIVATIVE


def special_output(kind: i64) -> i64:
    """The built-in that a pixel shader's output operand stands for, or GENERIC."""
    if kind == tk.DEPTH or kind == tk.DEPTH_GREATER_EQUAL or kind == tk.DEPTH_LESS_EQUAL:
        return ports.FRAG_DEPTH
    if kind == tk.COVERAGE_OUT:
        return ports.SAMPLE_MASK
    return ports.STENCIL_REF if kind == tk.STENCIL_REF else ports.GENERIC
