"""Decides, stage by stage, which port each input and output register is."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import REGISTERS, Container
from shaderlift.frontends.dxbc.interface import AT_EACH_SAMPLE, Interface, Register, add_attribute, add_varying, width
from shaderlift.ir import ports
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import FLOAT, NUMBER_NAMES, UINT
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.job_fields import bad_job
from shaderlift.job_state import FeedbackEntry

COLOUR_TARGETS: Final = 8
PATCH_LOCATIONS: Final = 30  # What every host has.
MAX_GEOMETRY_COMPONENTS: Final = 1024

# Sets of system values.
OF_VERTEX: Final = 1 << tk.SV_POSITION | 1 << tk.SV_CLIP_DISTANCE | 1 << tk.SV_CULL_DISTANCE
ROUTING: Final = 1 << tk.SV_LAYER | 1 << tk.SV_VIEWPORT
VERTEX_NUMBERS: Final = 1 << tk.SV_VERTEX_ID | 1 << tk.SV_INSTANCE_ID
OF_PRIMITIVE: Final = OF_VERTEX | ROUTING | 1 << tk.SV_PRIMITIVE_ID
TESS_FACTORS: Final = 0xFFF << tk.SV_FIRST_TESS_FACTOR


@final
class Capture:
    """A port that exists for stream output alone, and the first output slot that it repeats."""

    def __init__(self, port: Port, slot: i64) -> None:
        self.port = port
        self.slot = slot


@final
class Linkage:
    def __init__(self, container: Container, stage: i64, shader: Shader, job: Job) -> None:
        self.stage = stage
        self.shader: Final = shader
        self.job: Final = job
        self.inputs: Final = Interface(container.signature(container.inputs), 0)
        self.patch = Interface(container.signature(container.patch_constants), 0)
        elements = container.signature(container.outputs)
        self.streams = [Interface(elements, stream) for stream in range(4 if stage == tk.GEOMETRY else 1)]
        self.raster_stream: i64 = job.raster_stream if stage == tk.GEOMETRY else i64(0)
        self.outputs: Final = self.streams[self.raster_stream]
        self.input_vertices: i64 = 0
        self.point_size: Port | None = None
        self.captures: Final[list[Capture]] = []

    def add_ports(self) -> None:
        """Once all declarations have been read."""
        stage = self.stage
        shader = self.shader
        if stage == tk.VERTEX:
            self.inputs.assign_builtins(shader, False, VERTEX_NUMBERS, 0, 0)
            for register in self.inputs.plain_registers():
                self._retype(add_attribute(shader, register, False), "attr", self.job.attr)
            self._add_vertex_outputs()
        elif stage == tk.PIXEL:
            self._add_pixel_inputs()
            self._add_colour_targets()
        elif stage == tk.GEOMETRY:
            self._add_varying_inputs(OF_VERTEX, self.input_vertices)
            self._add_vertex_outputs()
        elif stage == tk.HULL:
            # Between the two tessellation stages, positions and distances are data like any other.
            self._add_varying_inputs(OF_VERTEX, self.input_vertices)
            self.outputs.assign_builtins(shader, True, 0, 0, 0)
            for register in self.outputs.plain_registers():
                add_varying(shader, register, True, register.number, shader.max_vertices)
            self._add_patch_constants(self.outputs, True)
        elif stage == tk.DOMAIN:
            self._add_varying_inputs(0, self.input_vertices)
            self._add_patch_constants(self.inputs, False)
            self._add_vertex_outputs()

    def _add_varying_inputs(self, builtins: i64, vertices: i64) -> None:
        self.inputs.assign_builtins(self.shader, False, builtins, 0, vertices)
        written = self.job.inputs_written
        widths = self.job.input_components
        for register in self.inputs.plain_registers():
            if written is None or register.number in written:
                port = add_varying(self.shader, register, False, register.number, vertices)
                if register.number < len(widths) and widths[register.number]:
                    port.components = widths[register.number]
        if written is not None:
            self.shader.depend_on("inputs_written")
        if widths:
            self.shader.depend_on("input_components")

    def _add_pixel_inputs(self) -> None:
        builtins = OF_PRIMITIVE | 1 << tk.SV_SAMPLE_INDEX
        if not self._facing_is_supplied():
            builtins |= 1 << tk.SV_FRONT_FACE
        self._add_varying_inputs(builtins, 0)
        for register in self.inputs.present():
            mode = register.interpolation
            if mode >= AT_EACH_SAMPLE or _holds(register, tk.SV_SAMPLE_INDEX):
                # Declaring it is what asks for an invocation for each sample, even if it is never read.
                self.shader.builtin(ports.SAMPLE_ID).keep = True
            port = register.port
            if port is not None:
                _interpolate(port, i64(1) if port.number != FLOAT else mode)
            for component in range(i64(4)):
                value = register.system_value(component)
                if value == tk.SV_CLIP_DISTANCE or value == tk.SV_CULL_DISTANCE:
                    _interpolate(
                        self.shader.ports[(self.inputs.builtins[4 * register.number + component] >> 4) - 1], mode
                    )

    def _facing_is_supplied(self) -> bool:
        """A geometry shader may write SV_IsFrontFace, which the job shows if it has a register to itself."""
        written = self.job.inputs_written
        if written is not None:
            for register in self.inputs.present():
                if register.number in written and register.mask == 1 and _holds(register, tk.SV_FRONT_FACE):
                    return True
        return False

    def _add_colour_targets(self) -> None:
        self.outputs.assign_builtins(self.shader, True, 0, 0, 0)
        if self.outputs.count > COLOUR_TARGETS:
            raise TranslationError(f"o{self.outputs.count - 1} is past the last colour target")
        for register in self.outputs.plain_registers():
            if self.job.dual_source and register.number > 1:
                continue  # Dual-source blending has one target.
            port = add_attribute(self.shader, register, True)
            if self.job.dual_source:
                port.location = 0
                port.blend_source = register.number
            self._retype(port, "fout", self.job.fout)

    def _retype(self, port: Port, field: str, types: dict[int, str]) -> None:
        """Direct3D passes the bits on when a format is not of the signature's type; a host wants the format's type."""
        self.shader.depend_on(f"{field}.{port.location}")
        stated = types.get(port.location)
        if stated is not None:
            port.number = NUMBER_NAMES.index(stated)

    def _add_vertex_outputs(self) -> None:
        shader = self.shader
        if self.stage == tk.GEOMETRY:
            self.outputs.assign_builtins(shader, True, OF_PRIMITIVE, 0, 0)
        else:
            # A later stage reads the layer and the viewport as plain data: hosts have no built-in input for them.
            self.outputs.assign_builtins(shader, True, OF_VERTEX | ROUTING, ROUTING, 0)
        for register in self.outputs.plain_registers():
            add_varying(shader, register, True, register.number, 0)
        components: i64 = 0
        for port in shader.ports:
            if port.output:
                port.stream = self.raster_stream
                components += port.components
        if components * shader.max_vertices > MAX_GEOMETRY_COMPONENTS and self.job.target == "spirv":
            self._drop_padding()
        if self._may_draw_points() and (components + 1) * shader.max_vertices <= MAX_GEOMETRY_COMPONENTS:
            self.point_size = shader.builtin(ports.POINT_SIZE, True)
            self.point_size.stream = self.raster_stream
        for entry in self.job.xfb:
            self._capture(entry)

    def _may_draw_points(self) -> bool:
        if self.stage == tk.VERTEX:
            return True
        made = self.shader.output_topology if self.stage == tk.GEOMETRY else self.job.tess.output
        return made == "points" and any(port.output and port.builtin == ports.POSITION for port in self.shader.ports)

    def _drop_padding(self) -> None:
        """Vulkan's limit on what a geometry shader emits is Direct3D's, and counts components that are not used."""
        for register in self.outputs.plain_registers():
            port = register.port
            if port is not None and width(register.plain) < 4:
                port.components = width(register.plain)
                self.shader.note("outputs are narrowed to fit the host's limit: give the next stage `input_components`")

    def _add_patch_constants(self, control_points: Interface, output: bool) -> None:
        """They count down from the last location, so that none depends on what else a signature has."""
        self.patch.assign_builtins(self.shader, output, TESS_FACTORS, 0, 0)
        # Where there is no room, they overlap the control points: drivers number patch variables apart.
        fits = control_points.count + self.patch.count <= PATCH_LOCATIONS
        for register in self.patch.plain_registers():
            location = PATCH_LOCATIONS - 1 - register.number if fits else register.number
            add_varying(self.shader, register, output, location, 0).patch = True

    def _capture(self, entry: FeedbackEntry) -> None:
        if entry.stream >= len(self.streams):
            raise bad_job("xfb", f"names stream {entry.stream}, and only a geometry shader has streams")
        register, first, count = _captured(self.streams[entry.stream], entry)
        port = register.port
        if port is None or port.xfb_buffer >= 0 or first or count != port.components or width(register.plain) != count:
            port = self.shader.add_port(True, self._free_location())
            port.number = FLOAT if register.component_type == 3 else UINT
            port.components = count
            port.stream = entry.stream
            port.keep = True
            self.captures.append(Capture(port, 4 * register.number + first))
        port.xfb_buffer = entry.buffer
        port.xfb_offset = entry.offset
        port.xfb_stride = entry.stride

    def _free_location(self) -> i64:
        """One that no input of the next stage can have."""
        taken = {port.location for port in self.shader.ports if port.output}
        for location in [*range(self.outputs.count, REGISTERS), *range(self.outputs.count)]:
            if location not in taken:
                return i64(location)
        raise bad_job("xfb", f"needs more than {REGISTERS} output locations")


def _captured(interface: Interface, entry: FeedbackEntry) -> tuple[Register, i64, i64]:
    """The register, first component and count. With a semantic, components count from the element's first."""
    for register in interface.present():
        if register.number == entry.location:
            return register, entry.component, entry.count
        for element in register.elements:
            if entry.location < 0 and element.name.upper() == entry.semantic and element.semantic_index == entry.index:
                first = width(element.mask & -element.mask) - 1 + entry.component
                if first < width(element.mask):
                    return register, first, min(entry.count, width(element.mask) - first)
    what = f"o{entry.location}" if entry.location >= 0 else f"{entry.semantic}{entry.index}"
    raise bad_job("xfb", f"names component {entry.component} of {what}, which stream {entry.stream} does not have")


def _holds(register: Register, system_value: i64) -> bool:
    for component in range(i64(4)):
        if register.system_value(component) == system_value:
            return True
    return False


def _interpolate(port: Port, mode: i64) -> None:
    port.interpolation = (
        ports.FLAT if mode == 1 else ports.LINEAR if mode == 4 or mode == 5 or mode == 7 else ports.SMOOTH
    )
    port.sampling = (
        ports.AT_SAMPLE if mode >= AT_EACH_SAMPLE else ports.AT_CENTROID if mode == 3 or mode == 5 else ports.AT_CENTRE
    )
