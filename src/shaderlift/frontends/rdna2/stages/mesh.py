"""NGG programs whose lanes work together, as mesh shaders. A workgroup is one of the guest's subgroups."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2 import lifter
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.stages import waves
from shaderlift.frontends.rdna2.stages.assembly import Assembly, assembly_of
from shaderlift.frontends.rdna2.stages.exports import PARAMETER, PRIMITIVE, Exports
from shaderlift.frontends.rdna2.stages.outputs import Outputs
from shaderlift.frontends.rdna2.stages.tessellation import Patches
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import Resource

_PORTABLE_LANES: Final = 128  # The largest workgroup that every host has.
_MOST_LANES: Final = 256
_TOPOLOGIES: Final = ("points", "lines", "triangles")
_WITHOUT_NEIGHBOURS: Final = {4: [1, 2], 6: [0, 2, 4]}  # The corners of a primitive with adjacency.
_PAYLOAD: Final = 0x8  # In VGT_DRAW_PAYLOAD_CNTL: a primitive's second dword has its layer and viewport.


@final
class Mesh:
    def __init__(self, program: Program, guest: Guest, stages: i64) -> None:
        self.guest: Final = guest
        self.b: Final = guest.b
        self.stages = stages
        self.patches = Patches(guest) if stages & waves.TESSELLATION else None
        corners: i64 = i64(0) if self.patches is None else self.patches.corners()
        self.assembly: Final = Assembly(guest, 0, corners, corners) if corners else assembly_of(guest)
        self.wave: Wave = waves.new_wave(program, guest, "GS", waves.MERGED_USER_DATA, False)
        self.lane = self.b.builtin(ports.LOCAL_INDEX)
        self.instances: i64 = 1  # Of a geometry shader, for each primitive.
        self.emitted: i64 = 1  # Vertices, by each instance.
        self.corners: i64 = self.assembly.vertices // (2 if self.assembly.vertices > 3 else 1)
        if stages & waves.GEOMETRY:
            instancing = guest.register("VGT_GS_INSTANCE_CNT")
            self.instances = max(instancing >> 2 & 127, 1) if instancing & 1 else i64(1)
            self.emitted = max(guest.required("VGT_GS_MAX_VERT_OUT") & 0x7FF, 1)
            self.corners = (guest.required("VGT_GS_OUT_PRIM_TYPE") & 63) + 1
            if self.corners > 3:
                raise TranslationError("a geometry shader that emits rectangles is not implemented")
        self.per_group = self._size(program)

    def _size(self, program: Program) -> i64:
        """Declare the workgroup, and give the primitives that it takes."""
        guest, shader, vertices = self.guest, self.guest.shader, self.assembly.vertices
        outputs = self.instances * self.emitted
        per_group: i64 = 1
        primitives = outputs
        if self.stages & waves.FAST_LAUNCH:
            primitives = max(guest.register("GE_NGG_SUBGRP_CNTL") & 0x1FF, outputs)
        else:
            # The program's LDS has room for this many. With none, one wave is always right.
            name = "VGT_GS_ONCHIP_CNTL"
            limits = guest.required(name) if program.uses_lds else guest.register(name, program.wave * 0x801)
            per_group = min((limits & 0x7FF) // vertices, limits >> 11 & 0x7FF)
            per_group = min(per_group, (guest.register("GE_MAX_OUTPUT_PER_SUBGROUP") & 0x7FF or _MOST_LANES) // outputs)
            per_group = max(min(per_group, _PORTABLE_LANES // max(vertices, outputs)), 1)
            primitives *= per_group
        lanes = max(per_group * vertices, primitives)
        if lanes > _MOST_LANES:
            raise TranslationError(f"one primitive needs {lanes} lanes, and a subgroup has {_MOST_LANES}")
        waves.begin_workgroup(self.wave, lanes)
        shader.max_vertices = shader.max_primitives = shader.threads()
        shader.output_topology = _TOPOLOGIES[self.corners - 1]
        shader.guest["draw"] = self.assembly.describe("mesh" if self.patches is None else "domain_mesh", per_group)
        return per_group

    def lift(self) -> None:
        b, patches = self.b, self.patches
        first = b.imul(b.builtin(ports.WORKGROUP_ID, 0), b.const(self.per_group))
        primitives = self._assemble(first) if patches is None else self._take_captured(patches, first)
        self._enter(primitives)
        exports = self.wave.stage = Exports(b)
        shared = exports.counts = b.shader.add_resource(resources.SHARED, "exports")
        shared.words = 1
        # The hardware launches no empty subgroup, but after a tessellator or a restart the host may.
        b.begin_if(b.ine(primitives, ZERO) if patches is not None or self.assembly.restarts else ops.TRUE)
        lifter.run(self.wave)
        b.begin_else()
        b.store(shared, ZERO, ZERO)
        b.end_if()
        self._leave(exports, shared)
        self.guest.shader.guest["draw"]["window_space"] = self.guest.window_space

    def _own_primitive(self) -> Value:
        return self.b.udiv(self.lane, self.b.const(self.instances))

    def _assemble(self, first: Value) -> Value:
        """Give the lanes the ids of their vertices and primitives; gives the number of primitives."""
        b, wave, assembly = self.b, self.wave, self.assembly
        first = b.iadd(first, b.imul(self.guest.draw("first_group", 0), b.const(self.per_group)))
        # A fast launch gives every lane the group's first vertex.
        lane = ZERO if self.stages & waves.FAST_LAUNCH else self.lane
        if assembly.restarts:
            primitives, vertex, first = assembly.restarted(first, self.per_group, lane)
        else:
            primitives, vertex = assembly.share(first, self.per_group), assembly.vertex(first, lane)
        wave.init_vgpr(2, b.iadd(first, self._own_primitive()))
        wave.init_vgpr(5, vertex)
        wave.init_vgpr(8, b.builtin(ports.WORKGROUP_ID, 1))
        return primitives

    def _take_captured(self, patches: Patches, first: Value) -> Value:
        """The same, from what a tessellator made."""
        b, corners = self.b, self.b.const(self.assembly.vertices)
        patches.give_captured(self.wave, b.iadd(b.imul(first, corners), self.lane))
        self.wave.init_vgpr(2, patches.captured_patch(b.imul(b.iadd(first, self._own_primitive()), corners)))
        return patches.captured_primitives(first, self.per_group)

    def _enter(self, primitives: Value) -> None:
        b, guest, wave, assembly, lane = self.b, self.guest, self.wave, self.assembly, self.lane
        waves.give_lds(wave, guest.register("SPI_SHADER_PGM_RSRC2_GS") >> 19 & 0xFF)
        vertices, instances = (
            b.imul(primitives, b.const(assembly.vertices)),
            b.imul(primitives, b.const(self.instances)),
        )
        outputs = b.masked(b.imul(instances, b.const(self.emitted)), 0x1FF)
        counted = outputs if self.stages & waves.GEOMETRY else b.masked(vertices, 0x1FF)
        wave.set_sgpr(2, b.ior(b.shl(counted, b.const(12)), b.shl(outputs, b.const(22))))
        wave.set_sgpr(3, waves.merged_wave_info(wave, vertices, instances))
        wave.init_vgpr(3, b.urem(lane, b.const(self.instances)))
        self._give_corners(b.imul(self._own_primitive(), b.const(assembly.vertices)))

    def _give_corners(self, first: Value) -> None:
        b, wave, count = self.b, self.wave, self.assembly.vertices
        corners = list(range(count))
        if not self.stages & waves.GEOMETRY:
            corners = _WITHOUT_NEIGHBOURS.get(count, corners)
        if self.stages & waves.PASSTHROUGH:
            packed: Value = ZERO
            for place, corner in enumerate(corners[:3]):
                packed = b.ior(packed, b.shl(b.masked(b.offset(first, corner), 0x1FF), b.const(10 * place)))
            wave.init_vgpr(0, packed)
            return
        scale = b.const(self.guest.register("VGT_ESGS_RING_ITEMSIZE", 1) & 0x7FFF)
        lanes = [b.masked(b.imul(b.offset(first, corner), scale), 0xFFFF) for corner in corners] + [ZERO] * 5
        for pair, register in enumerate((0, 1, 4)):
            wave.init_vgpr(register, b.ior(lanes[2 * pair], b.shl(lanes[2 * pair + 1], b.const(16))))

    def _leave(self, exports: Exports, shared: Resource) -> None:
        b, guest, shader, lane = self.b, self.guest, self.guest.shader, self.lane
        outputs = Outputs(guest, exports, lane)
        # The guest's vertices have a layer and a viewport, and the host's primitives: the provoking vertex gives them.
        layer, viewport = outputs.layer(), outputs.viewport()
        if layer or viewport:
            shared.words += shader.threads()
            b.store(
                shared,
                b.offset(lane, 1),
                b.ior(b.shl(layer or ZERO, b.const(17)), b.shl(viewport or ZERO, b.const(28))),
            )
        b.barrier(ops.WAIT_WORKGROUP | ops.ORDER_SHARED)
        counts, most = b.load(shared, ZERO), b.const(shader.threads())
        vertices, primitives = b.umin(b.field(counts, 0, 11), most), b.umin(b.field(counts, 12, 11), most)
        b.emit(ops.SET_MESH_OUTPUTS, ops.VOID, vertices, primitives)
        config = guest.register("SPI_VS_OUT_CONFIG")
        of_vertices: i64 = 0xFFFFFFFF
        if config >> 8 & 31:
            of_vertices = i64(0) if config & 0x80 else (2 << (config >> 1 & 31)) - 1
        b.begin_if(b.ult(lane, vertices))
        outputs.write(exports.parameters & of_vertices, self.corners == 1)
        b.end_if()
        b.begin_if(b.ult(lane, primitives))
        provoking = self._write_primitive(exports, exports.parameters & ~of_vertices)
        if exports.has(PRIMITIVE, 1) and guest.register("VGT_DRAW_PAYLOAD_CNTL", _PAYLOAD) & _PAYLOAD:
            payload = exports.read(PRIMITIVE, 1)
            layer, viewport = b.field(payload, 17, 3), b.field(payload, 20, 4)
        elif layer or viewport:
            payload = b.load(shared, b.offset(b.umin(provoking, b.const(shader.threads() - 1)), 1))
            layer = b.field(payload, 17, 11) if layer else NONE
            viewport = b.field(payload, 28, 4) if viewport else NONE
        for builtin, v in ((ports.LAYER, layer), (ports.VIEWPORT_INDEX, viewport)):
            if v and v != ZERO:
                self._store(shader.builtin(builtin, True), [v])
        b.end_if()

    def _store(self, port: Port, values: list[Value]) -> None:
        port.vertices, port.per_primitive = self.b.shader.max_primitives, True
        for component in range(len(values)):
            self.b.store_output(port, component, values[component], self.lane)

    def _write_primitive(self, exports: Exports, parameters: i64) -> Value:
        """Gives its first vertex."""
        b, shader = self.b, self.b.shader
        word = exports.read(PRIMITIVE, 0, b.const(0x80000000))
        dropped = b.slt(word, ZERO)
        word = b.select(dropped, ZERO, word)
        corners = [b.field(word, 10 * corner, 9) for corner in range(self.corners)]
        indices = shader.builtin(ports.PRIMITIVE_INDICES, True)
        indices.components = self.corners
        self._store(indices, corners)
        if dropped != ops.FALSE:
            # Constants, since lavapipe 26.2 miscompiles the store of a computed truth.
            b.begin_if(dropped)
            self._store(shader.builtin(ports.CULL_PRIMITIVE, True), [ops.TRUE])
            b.begin_else()
            self._store(shader.builtin(ports.CULL_PRIMITIVE, True), [ops.FALSE])
            b.end_if()
        for location in range(32):
            if parameters >> location & 1:
                values = [exports.read(PARAMETER + location, channel) for channel in range(4)]
                self._store(shader.add_port(True, location), values)
        return corners[0]
