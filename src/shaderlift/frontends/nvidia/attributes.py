"""The inputs and outputs of the stages before the rasterizer."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia import addresses as at
from shaderlift.frontends.nvidia.addresses import default_at, location_of, may_be, patch_location_of
from shaderlift.frontends.nvidia.descriptors import number_type
from shaderlift.frontends.nvidia.header import Header
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder, RegisterFile
from shaderlift.ir.builder.floats import ONE_BITS
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ONE, ZERO
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import FLOAT
from shaderlift.job import Job

MOST_PATCH_VERTICES: Final = 32
_LOCATIONS: Final = 32


@final
class Varyings:
    """The ports that have locations, for any stage."""

    def __init__(self, b: Builder, job: Job) -> None:
        self.b: Final = b
        self.job: Final = job
        self._ports: Final[list[Port | None]] = [None] * (2 * _LOCATIONS)
        self._owners: Final = vec[i64]([0] * (2 * _LOCATIONS))

    def is_written(self, location: i64) -> bool:
        """Whether the previous stage gives this input."""
        written = self.job.inputs_written
        return written is None or location in written

    def known(self, location: i64, output: bool) -> Port | None:
        return self._ports[2 * location + (1 if output else 0)]

    def port(self, location: i64, output: bool, address: i64, patch: bool = False) -> Port:
        index = 2 * location + (1 if output else 0)
        owner: i64 = i64(-1) if patch else address >> 4
        port = self._ports[index]
        if port is None:
            port = self._ports[index] = self.b.shader.add_port(output, location)
            port.patch = patch
            self._owners[index] = owner
        elif self._owners[index] != owner:
            cause = f"location {location} is needed twice: also for a patch attribute or a fixed-function varying"
            raise TranslationError(cause, self.b.origin)
        return port


@final
class Attributes:
    def __init__(self, b: Builder, header: Header, job: Job, varyings: Varyings, vertices: i64) -> None:
        """`vertices` is the number in an input primitive, or 0 in a vertex shader."""
        self.b: Final = b
        self.shader: Final = b.shader
        self.header: Final = header
        self.job: Final = job
        self.varyings: Final = varyings
        self.vertices = vertices
        self.stage = header.stage
        self.reads_other_outputs = False
        # What a pass-through geometry shader writes, it writes for all its vertices at the end.
        self._held: Final = RegisterFile(b, 256 if header.passthrough else 0)

    def _refusal(self, address: i64, verb: str) -> TranslationError:
        return TranslationError(f"a host's {self.stage} cannot {verb} attribute {hex(address)}", self.b.origin)

    def write_defaults(self) -> None:
        """What the next stage reads if the code writes nothing there."""
        b, header = self.b, self.header
        if self.stage != "hs":
            position = self.shader.builtin(ports.POSITION, True)
            position.invariant = True  # A later pass over the same geometry may test for equal depth.
            for component in range(i64(4)):
                b.store_output(position, component, b.const(ONE_BITS) if component == 3 else ZERO)
        if self.stage == "vs" or self.shader.output_topology == "points" or self.shader.tess_output == "points":
            b.store_output(self.shader.builtin(ports.POINT_SIZE, True), 0, b.const(ONE_BITS))
        if self._clips():
            for plane in range(i64(8)):
                self._store(at.CLIP_DISTANCES + 4 * plane, ZERO)
        for location in range(i64(_LOCATIONS)):
            first = at.GENERIC + 16 * location
            written = header.written_components(first)
            for component in range(i64(4) if written else i64(0)):
                if not written >> component & 1:
                    self._store(first + 4 * component, b.const(ONE_BITS) if component == 3 else ZERO)

    def _clips(self) -> bool:
        header = self.header
        return header.written_components(at.CLIP_DISTANCES) | header.written_components(at.CLIP_DISTANCES + 16) != 0

    def load(self, address: Value, vertex: Value, output: bool, patch: bool) -> Value:
        b = self.b
        if b.fn.is_const(address):
            return self._load(b.fn.imm(address) & 0x3FC, vertex, output, patch)
        v = ZERO if patch else default_at(b, address)
        for candidate in self._candidates(address, output, patch):
            v = b.select(b.ieq(address, b.const(candidate)), self._load(candidate, vertex, output, patch), v)
        return v

    def store(self, address: Value, v: Value, patch: bool) -> None:
        """A computed address that is none of the stage's outputs stores nothing."""
        b = self.b
        if b.fn.is_const(address):
            self._store_anywhere(b.fn.imm(address) & 0x3FC, v, patch)
            return
        b.begin_switch(address)
        for candidate in self._candidates(address, True, patch):
            b.begin_case(vec[i64]([candidate]))
            self._store_anywhere(candidate, v, patch)
        b.begin_default()
        b.end_switch()

    def _candidates(self, address: Value, output: bool, patch: bool) -> list[i64]:
        header, fn = self.header, self.b.fn
        if patch:
            end = min(4 * header.patch_words if self.stage == "hs" else self._patch_end(), at.PATCH_END)
            return [word for word in range(i64(0), end, 4) if may_be(fn, address, word)]
        return [
            word
            for word in range(i64(at.POSITION), i64(at.VIEWPORT_MASK), 4)
            if (header.writes(word) if output else header.reads(word)) and may_be(fn, address, word)
        ]

    def _patch_end(self) -> i64:
        """Only the control stage's header says how large a patch is. Its locations stop short of the vertices' own."""
        written = self.job.inputs_written
        if written is None:
            cause = "the code indexes a patch's attributes, which needs the job field `inputs_written`"
            raise TranslationError(cause, self.b.origin)
        location: i64 = 0
        for word in range(i64(at.GENERIC), i64(at.COLOURS), 4):
            if self.header.reads(word):
                location = location_of(word) + 1
        while location in written and location < _LOCATIONS // 2:
            location += 1
        return 16 * (patch_location_of(0) + 1 - location)

    def _load(self, address: i64, vertex: Value, output: bool, patch: bool) -> Value:
        b, stage = self.b, self.stage
        if patch:
            if stage != "hs" and (stage != "ds" or output):
                raise self._refusal(address, "read the patch")
            if (
                stage == "ds"
                and address >= at.PATCH_GENERIC
                and not self.varyings.is_written(patch_location_of(address))
            ):
                return ZERO
            port, component = self._patch_port(address)
            self.reads_other_outputs = self.reads_other_outputs or stage == "hs"
            return b.load_output(port, component) if stage == "hs" else b.load_input(port, component)
        if stage == "ds" and at.TESS_COORD <= address < at.INSTANCE_ID:
            return b.builtin(ports.TESS_COORD, (address - at.TESS_COORD) >> 2)
        if not output:
            return self._load_input(address, vertex)
        if self.header.passthrough:
            raise self._refusal(address, "read back")
        port, component = self._port(address, True)
        if stage != "hs":
            return b.load_output(port, component)
        self.reads_other_outputs = True
        return b.load_output(port, component, b.umin(vertex, b.const(port.vertices - 1)))

    def _load_input(self, address: i64, vertex: Value) -> Value:
        b = self.b
        if self.stage == "vs":
            if address == at.VERTEX_ID:
                return b.builtin(ports.VERTEX_INDEX)
            if address == at.INSTANCE_ID:
                return b.isub(b.builtin(ports.INSTANCE_INDEX), b.builtin(ports.BASE_INSTANCE))
            if not at.GENERIC <= address < at.COLOURS:
                raise self._refusal(address, "read")
        elif address == at.PRIMITIVE_ID:
            return b.builtin(ports.PRIMITIVE_ID)
        location = location_of(address)
        if location >= 0 and not self.varyings.is_written(location):
            if address & 12 != 12:
                return ZERO
            return b.const(ONE_BITS) if self._input_type(location) == FLOAT else ONE
        port, component = self._port(address, False)
        return b.load_input(port, component, b.umin(vertex, b.const(self.vertices - 1)) if self.vertices else NONE)

    def _input_type(self, location: i64) -> i64:
        if self.stage != "vs":
            return FLOAT
        self.shader.depend_on(f"attr.{location}")
        return number_type(self.job.attr.get(location, "float"))

    def _port(self, address: i64, output: bool) -> tuple[Port, i64]:
        shader, location = self.shader, location_of(address)
        component = address >> 2 & 3
        if location >= 0:
            is_new = self.varyings.known(location, output) is None
            port = self.varyings.port(location, output, address)
            if is_new and not output:
                port.number = self._input_type(location)
        elif at.POSITION <= address < at.GENERIC:
            port = shader.builtin(ports.POSITION, output)
        elif at.CLIP_DISTANCES <= address < at.POINT_COORD:
            port, component = shader.builtin(ports.CLIP_DISTANCE, output), (address - at.CLIP_DISTANCES) >> 2
        elif address == at.POINT_SIZE:
            port, component = shader.builtin(ports.POINT_SIZE, output), 0
        elif output and self.stage != "hs" and address in (at.LAYER, at.VIEWPORT_INDEX):
            return shader.builtin(ports.LAYER if address == at.LAYER else ports.VIEWPORT_INDEX, True), 0
        elif output and self.stage == "gs" and address == at.PRIMITIVE_ID:
            return shader.builtin(ports.PRIMITIVE_ID, True), 0
        else:
            raise self._refusal(address, "write" if output else "read")
        port.vertices = self.vertices if not output else shader.max_vertices if self.stage == "hs" else i64(0)
        return port, component

    def _patch_port(self, address: i64) -> tuple[Port, i64]:
        output = self.stage == "hs"
        if address >= at.PATCH_END:
            raise self._refusal(address, "reach the patch")
        if address >= at.PATCH_GENERIC:
            port = self.varyings.port(patch_location_of(address), output, address, True)
        else:
            port = self.shader.builtin(ports.TESS_OUTER if address < at.TESS_INNER else ports.TESS_INNER, output)
            port.patch = True
        return port, address >> 2 & 3

    def _store_anywhere(self, address: i64, v: Value, patch: bool) -> None:
        if patch:
            if self.stage != "hs":
                raise self._refusal(address, "write the patch")
            port, component = self._patch_port(address)
            self.b.store_output(port, component, v)
            return
        if address == at.VIEWPORT_MASK:
            address, v = at.VIEWPORT_INDEX, self._only_viewport(v)
        if self.header.passthrough:
            self._held.write(address >> 2, v)
        elif not at.CLIP_DISTANCES <= address < at.POINT_COORD or self._clips():
            self._store(address, v)

    def _only_viewport(self, mask: Value) -> Value:
        fn = self.b.fn
        if fn.op(mask) == ops.SELECT and fn.arg(mask, 2) == ZERO:
            mask = fn.arg(mask, 1)  # A shift, which is guarded against counts that no viewport has.
        if fn.op(mask) == ops.SHL and fn.arg(mask, 0) == ONE:
            return fn.arg(mask, 1)
        if fn.bits(mask) <= 0 or fn.bits(mask) & (fn.bits(mask) - 1):
            raise TranslationError("a host draws a primitive in only one viewport of a mask", self.b.origin)
        return self.b.find_lsb(mask)

    def _store(self, address: i64, v: Value) -> None:
        b = self.b
        port, component = self._port(address, True)
        b.store_output(port, component, v, b.builtin(ports.INVOCATION_ID) if self.stage == "hs" else NONE)

    def emit(self, stream: Value, vertex: bool, cut: bool) -> None:
        """OUT."""
        b = self.b
        if self.stage != "gs" or self.header.passthrough:
            raise TranslationError("only a geometry shader that does not pass its input through emits", b.origin)
        stream = b.masked(stream, 3)
        b.begin_switch(stream)
        for number in range(i64(4)):
            # Only points can go to other streams than the first.
            if number == 0 or self.shader.output_topology == "points":
                b.begin_case(vec[i64]([number]))
                if vertex:
                    b.effect(ops.EMIT_VERTEX, number)
                if cut:
                    b.effect(ops.END_PRIMITIVE, number)
        b.begin_default()
        b.end_switch()
        if vertex:
            self.write_defaults()

    def pass_through(self) -> None:
        """Emit the input primitive, less any adjacent vertices, with what the code wrote."""
        b, header, written = self.b, self.header, self.job.inputs_written
        adjacent = self.shader.input_topology.endswith("adjacency")
        step: i64 = 2 if self.vertices == 6 else 1
        first: i64 = 1 if adjacent and step == 1 else 0
        copied: list[i64] = [at.POSITION, at.POSITION + 4, at.POSITION + 8, at.POSITION + 12]
        for address in range(i64(at.GENERIC), i64(at.COLOURS), 4):
            if header.reads(address) or header.writes(address) if written is None else location_of(address) in written:
                copied.append(address)
        for address in range(i64(at.CLIP_DISTANCES), i64(at.POINT_COORD), 4):
            if header.reads(address):
                copied.append(address)
        for vertex in range(first, self.vertices - first, step):
            self.write_defaults()
            for address in copied:
                self._store(address, self._load_input(address, b.const(vertex)))
            for word in range(i64(at.VIEWPORT_MASK >> 2)):
                if self._held.touched(word):
                    self._store(4 * word, self._held.read(word))
            b.effect(ops.EMIT_VERTEX)
        b.effect(ops.END_PRIMITIVE)
