"""Tessellation, whatever the layout of the guest's patch ring.

The hull stage runs as a compute shader and fills the guest's own rings. A draw then has one vertex for each patch: a
control stage of ours reads its factors from the factor ring, and the domain stage reads the patch ring as it would.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2 import lifter
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.stages import vertex, waves
from shaderlift.frontends.rdna2.stages.assembly import Assembly
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ONE, ZERO
from shaderlift.ir.resources import Resource

_ISOLINES: Final = 0
_DOMAINS: Final = ("isolines", "triangles", "quads")
_OUTER_FACTORS: Final = (2, 3, 4)
_POWERS_OF_TWO: Final = 1
_SPACINGS: Final = ("equal", "equal", "fractional_odd", "fractional_even")
_OUTPUTS: Final = ("points", "lines", "cw", "ccw")
_LARGEST_BLOCK: Final = 32768  # Of the patch ring, for one group.
_CAPTURED_WORDS: Final = 3


@final
class Patches:
    def __init__(self, guest: Guest) -> None:
        self.guest: Final = guest
        self.b: Final = guest.b
        config, mode = guest.required("VGT_LS_HS_CONFIG"), guest.required("VGT_TF_PARAM")
        self.per_group = config & 0xFF
        self.inputs, self.outputs = config >> 8 & 63, config >> 14 & 63
        self.domain, self.spacing, self.output = mode & 3, mode >> 2 & 7, mode >> 5 & 7
        if (
            not (self.per_group and self.inputs and self.outputs)
            or self.per_group * max(self.inputs, self.outputs) > 256
        ):
            raise TranslationError("VGT_LS_HS_CONFIG must give a group from 1 to 256 control points")
        if self.domain > 2 or self.spacing > 3 or self.output > 3:
            raise TranslationError("VGT_TF_PARAM has a reserved domain, spacing or topology")
        self.factors = 2 * self.domain + 2
        self._capture: Resource | None = None
        self.assembly: Final = Assembly(guest, 0, self.inputs, self.inputs)

    def _locate(self, group: Value) -> tuple[Value, Value]:
        """The instance of a group of this pass, and its first patch."""
        b = self.b
        groups = b.umax(b.udiv(b.offset(self.assembly.primitives(), self.per_group - 1), b.const(self.per_group)), ONE)
        number = b.iadd(group, self.guest.draw("first_group", 0))
        return b.udiv(number, groups), b.imul(b.urem(number, groups), b.const(self.per_group))

    def _block(self, group: Value) -> Value:
        return self.b.imul(group, self.b.masked(self.guest.draw("patch_ring_stride", _LARGEST_BLOCK), ~3))

    def _declare(self) -> None:
        shader = self.guest.shader
        shader.tess_domain, shader.tess_spacing = _DOMAINS[self.domain], _SPACINGS[self.spacing]
        shader.tess_output = _OUTPUTS[self.output]

    def lift_hull(self, program: Program) -> None:
        b, guest = self.b, self.guest
        wave = waves.new_wave(program, guest, "HS", waves.MERGED_USER_DATA, False)
        waves.begin_workgroup(wave, self.per_group * max(self.inputs, self.outputs))
        waves.give_lds(wave, guest.register("SPI_SHADER_PGM_RSRC2_HS") >> 18 & 0x1FF)
        group, lane = b.builtin(ports.WORKGROUP_ID, 0), b.builtin(ports.LOCAL_INDEX)
        instance, first = self._locate(group)
        patches = self.assembly.share(first, self.per_group)
        inputs, outputs = b.const(self.inputs), b.const(self.outputs)
        factor_stride = 4 * self.factors * self.per_group
        wave.set_sgpr(2, self._block(group))
        wave.set_sgpr(3, waves.merged_wave_info(wave, b.imul(patches, inputs), b.imul(patches, outputs)))
        wave.set_sgpr(4, b.imul(group, b.const(factor_stride)))
        patch = b.udiv(lane, outputs)
        wave.init_vgpr(0, b.iadd(first, patch))
        wave.init_vgpr(1, b.ior(b.masked(patch, 0xFF), b.shl(b.masked(b.urem(lane, outputs), 31), b.const(8))))
        wave.init_vgpr(2, self.assembly.vertex(first, lane))
        wave.init_vgpr(3, lane)
        wave.init_vgpr(5, instance)
        lifter.run(wave)
        guest.shader.guest["draw"] = self.assembly.describe("hull", self.per_group) | {"factor_stride": factor_stride}

    def lift_control(self) -> None:
        b, guest, shader = self.b, self.guest, self.guest.shader
        self._declare()
        shader.max_vertices = 1
        patch, per_group = b.builtin(ports.PRIMITIVE_ID), b.const(self.per_group)
        _, first = self._locate(b.udiv(patch, per_group))
        exists = b.ult(b.urem(patch, per_group), self.assembly.share(first, self.per_group))
        low, high = guest.shifted_address("VGT_TF_MEMORY_BASE", "VGT_TF_MEMORY_BASE_HI", None)
        ring = guest.raw_buffer(low, high, b.const(-1))
        # Past the ring's end there is nothing to read, and a patch whose factors are 0 is dropped.
        loaded = guest.load(ring, b.select(exists, b.imul(patch, b.const(4 * self.factors)), b.const(-1)), self.factors)
        outer = _OUTER_FACTORS[self.domain]
        for index in range(self.factors):
            factor = b.select(exists, self._level(b.extract(loaded, index)), ZERO)
            if index >= outer:
                b.store_output(shader.builtin(ports.TESS_INNER, True), index - outer, factor)
            else:
                # The hardware takes the detail of a line before their number.
                place = 1 - index if self.domain == _ISOLINES else index
                b.store_output(shader.builtin(ports.TESS_OUTER, True), place, factor)

    def _level(self, factor: Value) -> Value:
        b = self.b
        highest = self.guest.live_register("VGT_HOS_MAX_TESS_LEVEL", 0x42800000)
        level = b.select(b.fcompare(ops.FLT, highest, factor), highest, factor)
        if self.spacing == _POWERS_OF_TWO:
            raised = b.masked(b.offset(level, 0x7FFFFF), 0x7F800000)
            level = b.select(b.fcompare(ops.FLT, ZERO, level), raised, ZERO)
        return level

    def lift_capture(self) -> None:
        """A domain stage that only records its vertices, for a mesh stage: u, v, and the patch plus 1."""
        b, shader = self.b, self.guest.shader
        self._declare()
        port = shader.add_port(True, 0)
        port.components, port.number, port.xfb_buffer, port.xfb_stride = 3, resources.UINT, 0, 4 * _CAPTURED_WORDS
        for axis in range(2):
            b.store_output(port, axis, b.builtin(ports.TESS_COORD, axis))
        b.store_output(port, 2, b.offset(b.builtin(ports.PRIMITIVE_ID), 1))

    def corners(self) -> i64:
        """Of the primitives that the tessellator makes."""
        return 1 if self.output == 0 else 2 if self.domain == _ISOLINES else 3

    def _captured(self, index: Value, word: i64) -> Value:
        b, memory = self.b, self._capture
        if memory is None:
            memory = self._capture = b.shader.add_resource(resources.STORAGE, "tessellated")
        at = b.offset(b.imul(index, b.const(_CAPTURED_WORDS)), word)
        inside = b.ult(at, b.buffer_size(memory))
        return b.select(inside, b.load(memory, b.select(inside, at, ZERO)), ZERO)

    def captured_primitives(self, first: Value, most: i64) -> Value:
        """How many of the next primitives exist, by bisection: past the last, the buffer holds zeros."""
        b = self.b
        count: Value = ZERO
        step: i64 = 128
        while step:
            if step <= most:
                tried = b.umin(b.offset(count, step), b.const(most))
                last = b.imul(b.offset(b.iadd(first, tried), -1), b.const(self.corners()))
                count = b.select(b.ine(self._captured(last, 2), ZERO), tried, count)
            step >>= 1
        return count

    def captured_patch(self, index: Value) -> Value:
        """The id of a captured vertex's patch. Each pass has one group of patches."""
        return self.b.offset(self.b.iadd(self._locate(ZERO)[1], self._captured(index, 2)), -1)

    def give_captured(self, wave: Wave, index: Value) -> None:
        wave.init_vgpr(5, self._captured(index, 0))
        wave.init_vgpr(6, self._captured(index, 1))
        wave.init_vgpr(7, self.b.offset(self._captured(index, 2), -1))
        wave.init_vgpr(8, self.captured_patch(index))

    def lift_domain(self, program: Program, stages: i64) -> bool:
        """Gives whether the program passed its primitives on unchanged."""
        b, guest = self.b, self.guest
        self._declare()
        wave = vertex.vertex_wave(program, guest, stages)
        patch, per_group = b.builtin(ports.PRIMITIVE_ID), b.const(self.per_group)
        group, place = b.udiv(patch, per_group), b.urem(patch, per_group)
        number = b.iadd(self._locate(group)[1], place)
        values = [b.builtin(ports.TESS_COORD, 0), b.builtin(ports.TESS_COORD, 1), place, number]
        wave.init_vgpr(2, number)
        for index in range(4):
            wave.init_vgpr(5 + index if stages & waves.NGG else index, values[index])
        wave.set_sgpr(i64(4) if stages & waves.NGG else guest.user_count("SPI_SHADER_PGM_RSRC2_VS"), self._block(group))
        exports = vertex.run(wave)
        vertex.write_vertex(guest, exports, self.output == 0)
        guest.shader.guest["draw"] = {"kind": "domain", "window_space": guest.window_space}
        return not exports.changes_primitives
