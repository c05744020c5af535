"""A whole shader: its code, what the code touches, and the stage's modes."""

from typing import Any, final

from mypy_extensions import i64

from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.ops import CALL
from shaderlift.ir.ports import GENERIC, Port
from shaderlift.ir.resources import Resource


@final
class Shader:
    """What a front end makes, passes change, and a back end writes out."""

    def __init__(self, stage: str) -> None:
        self.stage = stage  # The host's: vs hs ds gs ms ps cs.
        self.main = Function("main")
        self.routines: list[Function] = []
        self.resources: list[Resource] = []
        self.ports: list[Port] = []

        self.wave: i64 = 32  # Lanes in the guest's wave. Threads fill waves x first.
        self.needs_every_lane = False  # The result is wrong if a wave is part full.
        self.barriers_count = ""  # `threads` or `waves`, if they may wait for one another at different barriers.
        self.workgroup: list[int] = [1, 1, 1]
        self.input_topology = ""  # gs: points lines lines_adjacency triangles triangles_adjacency.
        self.output_topology = ""  # gs and ms: points lines triangles.
        self.max_vertices: i64 = 0  # gs and ms; for hs, the output control points.
        self.max_primitives: i64 = 0
        self.invocations: i64 = 1
        self.tess_domain = ""  # As in the job's `tess`; empty where the other stage says.
        self.tess_spacing = ""
        self.tess_output = ""
        self.early_fragment_tests = False
        self.depth_bound = ""  # `greater` or `less`: how written depth compares with the fragment's own.
        self.vertex_block = False  # Position, point size and the distances are output as one block.
        self.scalar_inputs = False  # Inputs are loaded a component at a time, for callers that retype them.
        self.uses_matrices = False  # MATRIX_FMA.
        self.zero_locals = False
        self.relies_on_robust_buffers = False  # Bounds checks were left to the host.
        self.loads_past_buffers = False  # A load whose result is not used may be out of range.
        self.speculates_loads = False  # So may the loads of a stretch that is then done again.
        self.relies_on_robust_images = False
        self.special_floats = True  # NaN, infinity and -0 matter.

        # Set by the passes that lower for a host. Float widths are a sum of 16, 32 and 64.
        self.subgroup: i64 = 0
        self.kept_denormals: i64 = 0
        self.assumed_denormals: i64 = 0  # Kept by the host although the module cannot ask.
        self.flushed_denormals: i64 = 0
        self.needs_fused_fma = False
        self.needs_flushing = False
        self.inlines_all = False  # Even the routines that are `outlined`.
        self.flushes_by_fma = False  # A sum or a product flushes singles only if it is written as an `fma`.

        # For the reflection.
        self.notes: list[str] = []
        self.depends_on: list[str] = []
        self.tex_queried: list[int] = []
        self.img_queried: list[int] = []
        self.guest_reads_frag_coord = True  # False if only our own additions read its x or y.
        self.frag_out_map: i64 = 0
        self.mvprev: i64 = -1
        self.mvprev_banks: i64 = 0
        self.guest: dict[str, Any] = {}
        self.backend: dict[str, Any] = {}

    def add_resource(self, kind: i64, slot: str) -> Resource:
        """A new resource, for the caller to fill in."""
        resource = Resource(len(self.resources), kind, slot)
        self.resources.append(resource)
        return resource

    def add_port(self, output: bool, location: i64) -> Port:
        """A new input or output of four floats, for the caller to change."""
        port = Port(len(self.ports), output, GENERIC, location)
        self.ports.append(port)
        return port

    def builtin(self, builtin: i64, output: bool = False) -> Port:
        """The port of a built-in, added on first use."""
        for port in self.ports:
            if port.builtin == builtin and port.output == output:
                return port
        port = Port(len(self.ports), output, builtin, -1)
        self.ports.append(port)
        return port

    def routine(self, name: str) -> Function | None:
        """The finished routine of that name, if there is one."""
        for routine in self.routines:
            if routine.name == name:
                return routine
        return None

    def traits_of(self, fn: Function, v: Value) -> i64:
        """An op's traits; for a call, those of all that it runs."""
        op = fn.op(v)
        return self.routines[fn.imm(v)].traits if op == CALL else TRAITS[op]

    def note(self, text: str) -> None:
        """Tell the user of a default that had to be assumed."""
        if text not in self.notes:
            self.notes.append(text)

    def depend_on(self, state: str) -> None:
        """Record that the output depends on a piece of guest state."""
        if state not in self.depends_on:
            self.depends_on.append(state)

    def threads(self) -> i64:
        """Threads in a workgroup."""
        return self.workgroup[0] * self.workgroup[1] * self.workgroup[2]
