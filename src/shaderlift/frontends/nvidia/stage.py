"""What a shader's stage adds to a thread: how it starts and ends, its attributes, and its textures."""

from typing import TYPE_CHECKING, Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia import header as sph
from shaderlift.frontends.nvidia.attributes import MOST_PATCH_VERTICES, Attributes, Varyings
from shaderlift.frontends.nvidia.descriptors import Descriptors
from shaderlift.frontends.nvidia.guesses import Guesses, Lessons
from shaderlift.frontends.nvidia.header import Header
from shaderlift.frontends.nvidia.hull import InsertBarriers
from shaderlift.frontends.nvidia.interlock import use_host_interlock
from shaderlift.frontends.nvidia.motion import add_previous_position
from shaderlift.frontends.nvidia.pixels import Pixels
from shaderlift.frontends.nvidia.program import Program
from shaderlift.frontends.nvidia.quad_lanes import Quads
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.builder.floats import ONE_BITS, SIGN_BIT
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.ir.support import support_buffer
from shaderlift.job import Job
from shaderlift.limits import limited_workgroup

if TYPE_CHECKING:
    from shaderlift.frontends.nvidia.thread import Thread

__all__ = ["Lessons", "Stage"]

# System registers.
_LANE: Final = 0
_ORDERING_TICKET: Final = 15
_PRIMITIVE_TYPE: Final = 16
_INVOCATION_ID: Final = 17
_Y_DIRECTION: Final = 18
_THREAD_KILL: Final = 19
_AFFINITY: Final = 28
_INVOCATION_INFO: Final = 29
_W_SCALE_XY: Final = 30
_W_SCALE_Z: Final = 31

_INPUT_VERTICES: Final = {"points": 1, "lines": 2, "triangles": 3, "lines_adjacency": 4, "triangles_adjacency": 6}
_OUTPUT_TOPOLOGIES: Final = {sph.POINT_LIST: "points", sph.LINE_STRIP: "lines", sph.TRIANGLE_STRIP: "triangles"}
_MOST_OUTPUT_VERTICES: Final = 1024


@final
class Stage:
    def __init__(self, builder: Builder, shader: Shader, program: Program, job: Job, lessons: Lessons) -> None:
        self.b: Final = builder
        self.shader: Final = shader
        self.program: Final = program
        self.job: Final = job
        self.lessons: Final = lessons
        self.support: Resource | None = None
        if not program.abi.is_cuda:
            buffer = self.support = support_buffer(shader)
            buffer.keep = True
            buffer.binding = 0
        self.guesses: Final = Guesses(builder.fn, lessons)
        self.descriptors = Descriptors(builder, program, job, lessons)
        self.quads: Final = Quads(builder)
        self.passes_w = False  # Some attribute is still divided by w, so a multiplication may cancel that.
        self._ticket_read_at: i64 = -1
        self._attributes: Attributes | None = None
        self._pixels: Pixels | None = None

        shader.guest.update(program.details)
        shader.guest["abi"] = program.abi.name
        shader.guest["storage_base"] = program.abi.storage_base
        header = program.header
        if header is None:
            shader.workgroup = limited_workgroup(program.local)
            return
        varyings = Varyings(builder, job)
        if header.stage == "ps":
            shader.early_fragment_tests = program.early_fragment_tests
            shader.guest_reads_frag_coord = False
            shader.frag_out_map = header.colour_mask - (header.colour_mask >> 31 << 32)
            self._pixels = Pixels(builder, program, header, job, varyings, self.guesses, self.support)
        else:
            self._attributes = Attributes(builder, header, job, varyings, self._describe_primitives(header))

    def _describe_primitives(self, header: Header) -> i64:
        """Gives the number of input vertices."""
        shader, threads = self.shader, header.threads_per_primitive
        if header.stage == "vs":
            shader.vertex_block = True
            if self.job.xlate_layout and self.job.target == "spirv":
                shader.scalar_inputs = True
                shader.builtin(ports.CLIP_DISTANCE, True).keep = True
                cull = shader.builtin(ports.CULL_DISTANCE, True)
                cull.keep, cull.components = True, 1
            return 0
        if threads > MOST_PATCH_VERTICES or (threads == 0 and header.stage == "hs"):
            raise TranslationError(f"the header asks for {threads} threads a primitive")
        if header.stage == "hs":
            shader.max_vertices = threads
            return MOST_PATCH_VERTICES
        if header.stage == "ds":
            tess = self.program.tess
            if not tess.domain:
                raise TranslationError("a tessellation evaluation shader needs the job field `tess`")
            shader.depend_on("tess")
            shader.tess_domain = tess.domain
            shader.tess_spacing = tess.spacing or "equal"
            shader.tess_output = tess.output or ("lines" if tess.domain == "isolines" else "ccw")
            if not tess.spacing or not tess.output:
                shader.note(f"tess is incomplete: assumed {shader.tess_spacing} and {shader.tess_output}")
            return MOST_PATCH_VERTICES
        topology = self.job.topology
        if topology not in _INPUT_VERTICES:
            raise TranslationError("a geometry shader needs the job field `topology`")
        shader.depend_on("topology")
        shader.input_topology = topology
        shader.invocations = max(threads, 1)
        if header.passthrough:
            shader.output_topology = topology.removesuffix("_adjacency")
            shader.max_vertices = _INPUT_VERTICES[shader.output_topology]
        else:
            shader.output_topology = _OUTPUT_TOPOLOGIES.get(header.output_topology, "")
            shader.max_vertices = header.max_output_vertices
            if not shader.output_topology or not 1 <= shader.max_vertices <= _MOST_OUTPUT_VERTICES:
                raise TranslationError("the header's output topology or vertex count is impossible")
        return _INPUT_VERTICES[topology]

    def attributes(self) -> Attributes:
        if self._attributes is None:
            raise TranslationError("only the stages before the rasterizer have this instruction", self.b.origin)
        return self._attributes

    def pixels(self) -> Pixels:
        if self._pixels is None:
            raise TranslationError("only a fragment shader has this instruction", self.b.origin)
        return self._pixels

    def enter(self, t: "Thread") -> None:
        attributes = self._attributes
        if attributes is not None and not attributes.header.passthrough:
            attributes.write_defaults()

    def leave(self, t: "Thread") -> None:
        if self._pixels is not None:
            self._pixels.write_outputs(t.registers)
        elif self._attributes is not None and self._attributes.header.passthrough:
            self._attributes.pass_through()

    def finish(self) -> bool:
        """Call once `shader.main` is set. False if the code must be lifted again, with what this lift found."""
        shader = self.shader
        values_held, handles_held = self.guesses.held(), self.descriptors.held()
        if not (values_held and handles_held):
            self.lessons.lifts += 1
            return False
        if self.program.bound_local_memory() or (self._pixels is not None and self._pixels.finds_sample_rate()):
            return False
        self.descriptors.mark_aliases()
        if self._pixels is not None:
            self._pixels.finish()
        if self._ticket_read_at >= 0:
            use_host_interlock(shader, self._ticket_read_at)
        if self._attributes is not None and self._attributes.reads_other_outputs:
            InsertBarriers(shader, shader.main).run()
        if self.job.mvprev and shader.stage == "vs":
            add_previous_position(shader)
        return True

    def cancel_w(self, x: Value, y: Value) -> Value:
        return self.pixels().cancel_w(x, y)

    def discard(self) -> None:
        self.pixels()
        self.b.effect(ops.DEMOTE)

    def system_register(self, number: i64) -> Value:
        """The value of a register that only graphics stages have, or -1."""
        b, stage = self.b, self.program.stage
        if number == _THREAD_KILL:
            return b.as_mask(b.is_helper()) if stage == "ps" else ZERO
        if stage == "cs":
            return -1
        if number == _Y_DIRECTION:
            return b.const(ONE_BITS | (SIGN_BIT if self.job.origin == "lower_left" else 0))
        if number in (_W_SCALE_XY, _W_SCALE_Z):
            return b.const(ONE_BITS)
        if number == _AFFINITY:
            return ZERO
        if number == _ORDERING_TICKET and stage == "ps" and self.program.abi.is_nvn:
            self._ticket_read_at = b.origin
            return ZERO
        if stage in ("vs", "ps"):
            return -1
        # Each primitive has a warp to itself, so that it is number 0 and its vertices are numbered from 0.
        if number == _INVOCATION_ID or (number == _LANE and stage == "hs"):
            return ZERO if stage == "ds" else b.builtin(ports.INVOCATION_ID)
        if number in (_INVOCATION_INFO, _PRIMITIVE_TYPE):
            count = (
                b.const(self.attributes().vertices) if stage == "gs" else b.masked(b.builtin(ports.PATCH_VERTICES), 63)
            )
            return b.shl(count, b.const(16 if number == _INVOCATION_INFO else 8))
        return -1
