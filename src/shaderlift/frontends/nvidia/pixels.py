"""The fragment stage: interpolation, samples and outputs.

The hardware interpolates in screen space. A perspective attribute comes out divided by w, and the code multiplies by
the reciprocal of the interpolated 1/w. A host does both steps itself, so the two are cancelled wherever they meet.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia import addresses as at
from shaderlift.frontends.nvidia import header as sph
from shaderlift.frontends.nvidia.addresses import default_at, location_of, may_be
from shaderlift.frontends.nvidia.attributes import Varyings
from shaderlift.frontends.nvidia.descriptors import number_type
from shaderlift.frontends.nvidia.guesses import Guesses, forwarded
from shaderlift.frontends.nvidia.header import Header
from shaderlift.frontends.nvidia.program import Program
from shaderlift.ir import ops, ports, support
from shaderlift.ir.builder import Builder, RegisterFile
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import Resource
from shaderlift.job import Job

# Where in the pixel, as IPA numbers it.
CENTRE: Final = 0
CENTROID: Final = 1
OFFSET: Final = 2

_W: Final = at.POSITION + 12
_OFFSET_UNIT: Final = 4096.0  # An offset is two 16-bit numbers with 12 bits after the point.
_TARGETS: Final = 8


@final
class Interpolation:
    """An IPA, as its front end decoded it."""

    def __init__(self, address: Value, place: i64, offset: Value) -> None:
        self.address = address
        self.place = place
        self.offset = offset if place == OFFSET else NONE
        self.constant = False  # It asks for the provoking vertex's value.
        self.multiplier: Value = NONE
        self.mode: i64 = 0  # Of the multiplication.


@final
class Pixels:
    def __init__(
        self,
        b: Builder,
        program: Program,
        header: Header,
        job: Job,
        varyings: Varyings,
        guesses: Guesses,
        scales: Resource | None,
    ) -> None:
        self.b: Final = b
        self.shader: Final = b.shader
        self.program: Final = program
        self.header: Final = header
        self.job: Final = job
        self.varyings: Final = varyings
        self.guesses: Final = guesses
        self.scales = scales
        self.divided: dict[int, tuple[Value, Value]] = {}  # An attribute over w, to the attribute and IPA's offset.
        self._w_offsets: dict[int, Value] = {}  # 1/w away from the centre, to the offset.
        self._sample_offsets: dict[int, Value] = {}  # A sample's offset, to its number.
        self._unknown_offsets: Final[list[Value]] = []
        self._at_centroid: Final[list[Value]] = []
        self._elsewhere: set[int] = set()  # Ports that are read at other places too.

    def interpolate(self, ipa: Interpolation) -> Value:
        b, header = self.b, self.header
        if b.fn.is_const(ipa.address):
            address = b.fn.imm(ipa.address) & 0x3FC
            mode = self._mode(address, ipa)
            return self._multiplied(self._attribute(address, mode, ipa), mode, ipa)
        # The elements of an array share their interpolation, so there is seldom more than one group.
        result: Value = NONE
        for mode in (sph.PERSPECTIVE, sph.SCREEN_LINEAR, sph.CONSTANT):
            v: Value = NONE
            chosen: Value = ops.FALSE
            for address in range(i64(at.GENERIC), i64(at.VIEWPORT_MASK), 4):
                if header.interpolation(address) == mode and may_be(b.fn, ipa.address, address):
                    here = b.ieq(ipa.address, b.const(address))
                    v = b.select(here, self._attribute(address, mode, ipa), v or default_at(b, ipa.address))
                    chosen = b.or_(chosen, here)
            if v:
                v = self._multiplied(v, mode, ipa) if mode == sph.PERSPECTIVE or not result else v
                result = b.select(chosen, v, result) if result else v
        return result or default_at(b, ipa.address)

    def _mode(self, address: i64, ipa: Interpolation) -> i64:
        """How the attribute is interpolated. The header gives a whole location one way, as hosts need."""
        if at.BARYCENTRICS <= address < at.BARYCENTRICS_END:
            return sph.PERSPECTIVE
        if location_of(address) < 0 and not at.CLIP_DISTANCES <= address < at.POINT_COORD:
            return sph.UNUSED
        for component in range(i64(4)):
            mode = self.header.interpolation(address & -16 | 4 * component)
            if mode != sph.UNUSED:
                if ipa.constant and mode != sph.CONSTANT:
                    raise TranslationError("the header says that this attribute is not flat", self.b.origin)
                return mode
        return sph.CONSTANT if ipa.constant else sph.PERSPECTIVE

    def _multiplied(self, v: Value, mode: i64, ipa: Interpolation) -> Value:
        b = self.b
        if mode == sph.PERSPECTIVE:
            if ipa.multiplier and self._is_w(ipa.multiplier, ipa.offset):
                return v
            attribute, v = v, b.fmul(v, self._one_over_w(ipa.offset))
            if not ipa.multiplier:
                self.divided[v] = (attribute, ipa.offset)
        return b.fmul(v, ipa.multiplier, ipa.mode) if ipa.multiplier else v

    def cancel_w(self, x: Value, y: Value) -> Value:
        """The attribute, if one of these is an attribute over w and the other is w; else -1."""
        divided = self.divided.get(x)
        if divided is None:
            divided, y = self.divided.get(y), x
        return divided[0] if divided is not None and self._is_w(y, divided[1]) else i64(-1)

    def _is_w(self, v: Value, offset: Value) -> bool:
        fn = self.b.fn
        earlier = self.guesses.before_loops(v, self.b.origin)
        if fn.op(earlier) != ops.FDIV or fn.bits(fn.arg(earlier, 0)) != ONE_BITS:
            return False
        if self._w_offsets.get(forwarded(fn, fn.arg(earlier, 1)), -1) != self._w_place(offset):
            return False
        self.guesses.rely_on(v, self.b.origin)
        return True

    def _w_place(self, offset: Value) -> Value:
        """A host has no w at the centroid or at a sample. The centre's serves, since it cancels."""
        return NONE if offset in self._sample_offsets else offset

    def _one_over_w(self, offset: Value) -> Value:
        offset = self._w_place(offset)
        v = self._position(3, offset)
        self._w_offsets[v] = offset
        return v

    def _position(self, component: i64, offset: Value) -> Value:
        """All four components are linear on the screen."""
        b = self.b
        v = b.builtin(ports.FRAG_COORD, component)
        if not offset:
            return v
        across = b.fmul(b.derivative(ops.DDX, v), self._offset_part(offset, 0))
        return b.fadd(v, b.fadd(across, b.fmul(b.derivative(ops.DDY, v), self._offset_part(offset, 1))))

    def _offset_part(self, offset: Value, axis: i64) -> Value:
        b = self.b
        return b.fmul(b.to_float(b.field(offset, 16 * axis, 16, True), True), b.number(1 / _OFFSET_UNIT))

    def _attribute(self, address: i64, mode: i64, ipa: Interpolation) -> Value:
        b, location = self.b, location_of(address)
        component = address >> 2 & 3
        if location >= 0:
            if not self.varyings.is_written(location):
                return b.const(ONE_BITS) if component == 3 else ZERO
            port = self.varyings.port(location, False, address)
            if port.vertices:
                raise TranslationError("a host cannot interpolate an input that it gives for each vertex", b.origin)
            port.interpolation = (
                ports.FLAT if mode == sph.CONSTANT else ports.SMOOTH if mode == sph.PERSPECTIVE else ports.LINEAR
            )
            return b.load_input(port, component) if mode == sph.CONSTANT else self._read(port, component, ipa)
        if address == _W:
            return self._one_over_w(ipa.offset)
        if at.POSITION <= address < _W:
            v = self._position(component, ipa.offset)
            if component == 2:
                return v
            self.shader.guest_reads_frag_coord = True
            return v if self.scales is None else b.fdiv(v, b.uniform_word(self.scales, 4 * support.RENDER_SCALE))
        if at.CLIP_DISTANCES <= address < at.POINT_COORD:
            return b.builtin(ports.CLIP_DISTANCE, (address - at.CLIP_DISTANCES) >> 2)
        if at.POINT_COORD <= address < at.FOG:
            return b.builtin(ports.POINT_COORD, component)
        if at.BARYCENTRICS_LINEAR <= address < at.BARYCENTRICS_END and self.program.ampere:
            component = (address - at.BARYCENTRICS_LINEAR) >> 2
            port = self.shader.builtin(ports.BARYCENTRICS_LINEAR if component < 3 else ports.BARYCENTRICS)
            return self._read(port, component % 3, ipa)
        if address == at.FRONT_FACING:
            return b.as_mask(b.builtin(ports.FRONT_FACING))
        if address == at.PRIMITIVE_ID:
            return b.builtin(ports.PRIMITIVE_ID)
        if address in (at.LAYER, at.VIEWPORT_INDEX):
            return b.builtin(ports.LAYER if address == at.LAYER else ports.VIEWPORT_INDEX)
        raise TranslationError(f"a host's fragment shader cannot read attribute {hex(address)}", b.origin)

    def _read(self, port: Port, component: i64, ipa: Interpolation) -> Value:
        b = self.b
        if ipa.place == CENTROID:
            if self.program.per_sample:
                return b.interpolate(port, component, b.builtin(ports.SAMPLE_ID))
            v = b.interpolate(port, component)
            self._at_centroid.append(v)
            return v
        if ipa.place == CENTRE:
            self._elsewhere.add(port.index)
            return b.load_input(port, component)
        sample = self._sample_offsets.get(ipa.offset)
        if sample is not None:
            return b.interpolate(port, component, sample)
        return b.interpolate(port, component, NONE, self._offset_part(ipa.offset, 0), self._offset_part(ipa.offset, 1))

    def at_vertex(self, address: i64, vertex: i64) -> Value:
        """An attribute as one of the triangle's vertices has it. The address is -1 if it is computed."""
        b, location = self.b, location_of(address)
        known = self.varyings.known(location, False) if location >= 0 else None
        if location < 0 or (known is not None and not known.vertices):
            raise TranslationError(
                "a host gives each vertex's value only of a fixed input that is not interpolated", b.origin
            )
        if not self.varyings.is_written(location):
            return default_at(b, b.const(address))
        port = self.varyings.port(location, False, address)
        port.interpolation, port.vertices = ports.PER_VERTEX, 3
        return b.load_input(port, address >> 2 & 3, b.const(vertex))

    def sample_count(self) -> Value:
        self.shader.depend_on("samples")
        if not self.job.samples:
            raise TranslationError(
                "the code asks for the sample count, which needs the job field `samples`", self.b.origin
            )
        return self.b.const(self.job.samples)

    def coverage(self) -> Value:
        if self.program.post_depth_coverage:
            raise TranslationError("coverage after the depth test is not supported", self.b.origin)
        return self.b.builtin(ports.SAMPLE_MASK)

    def sample_offset(self, sample: Value) -> Value:
        """From the centre to a sample. A host tells only the fragment's own, but it can interpolate at any."""
        b, fn = self.b, self.b.fn
        if fn.op(sample) == ops.LOAD_INPUT and self.shader.ports[fn.imm(sample)].builtin == ports.SAMPLE_ID:
            parts = [
                b.to_integer(
                    b.fmul(b.fsub(b.builtin(ports.SAMPLE_POSITION, axis), b.number(0.5)), b.number(_OFFSET_UNIT)), True
                )
                for axis in range(i64(2))
            ]
            offset = b.bfi(parts[0], parts[1], b.const(16), b.const(16))
        else:
            offset = b.emit(ops.GUEST_VALUE, ops.U32, sample)
            self._unknown_offsets.append(offset)
        self._sample_offsets[offset] = sample
        return offset

    def write_outputs(self, registers: RegisterFile) -> None:
        """Each target that has a component takes four registers; the sample mask and the depth follow."""
        b, header = self.b, self.header
        register: i64 = 0
        for target in range(i64(_TARGETS)):
            components = header.colour_mask >> 4 * target & 15
            if not components:
                continue
            port = self.varyings.port(target, True, 0)
            port.number = number_type(self.job.fout.get(target, "float"))
            self.shader.depend_on(f"fout.{target}")
            for component in range(i64(4)):
                if components >> component & 1:
                    b.store_output(port, component, registers.read(register + component))
            register += 4
        if header.writes_sample_mask:
            b.store_output(self.shader.builtin(ports.SAMPLE_MASK, True), 0, registers.read(register))
        if header.writes_depth:
            b.store_output(self.shader.builtin(ports.FRAG_DEPTH, True), 0, registers.read(register + 1))

    def finds_sample_rate(self) -> bool:
        """Code that asks for its sample runs once for each, and its centroid is then that sample."""
        if not self._at_centroid or not any(port.builtin == ports.SAMPLE_ID for port in self.shader.ports):
            return False
        self.program.per_sample = True
        return True

    def finish(self) -> None:
        fn = self.b.fn
        # An input that is read only at the centroid can say so, which asks less of the host than interpolating does.
        for v in self._at_centroid:
            if fn.op(v) == ops.INTERPOLATE and fn.imm(v) not in self._elsewhere:
                self.shader.ports[fn.imm(v)].sampling = ports.AT_CENTROID
                fn.set_head(v, ops.LOAD_INPUT, ops.F32, fn.detail(v))
                fn.set_count(v, 1)
                fn.set_arg(v, 0, NONE)
        for v in self._unknown_offsets:
            if fn.op(v) == ops.GUEST_VALUE and liveness(self.shader, fn).live(v):
                raise TranslationError(
                    "a host can interpolate at another sample, but not say where it is", fn.origin(v)
                )
