"""The builder's last layer: memory, textures, the stage's interface, waves and routines."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.builder.floats import FloatBuilder
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.ops import BOOL, F32, FALSE, NONE, PARTS, TRUE, U32, VOID, ZERO
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import BOOLEAN, FLOAT, Resource

# The values that the pointer pass commonly puts before a global access, to find its word and its bits.
_WORD_ROOM: Final[i64] = 4
_NARROW_ROOM: Final[i64] = 12
_WAVE_ROOM: Final[i64] = 3  # Likewise for an op on a wave that is a whole subgroup.


@final
class Builder(FloatBuilder):
    """`Builder(shader)`, emit, and then `shader.main = builder.finish()`.

    Wherever there is an `element`, it chooses from a descriptor array.
    """

    def load_uniform(self, buffer: Resource, row: Value, word: Value, element: Value = NONE) -> Value:
        return self.emit(ops.LOAD_UNIFORM, F32, element, row, word, buffer.index)

    def uniform_word(self, buffer: Resource, index: i64) -> Value:
        """A uniform buffer's word at a fixed place."""
        return self.load_uniform(buffer, self.const(index >> 2), self.const(index & 3))

    def load(self, memory: Resource, word: Value, element: Value = NONE, detail: i64 = 0) -> Value:
        """A word of a STORAGE, SHARED, LOCAL or TABLE."""
        return self.emit(ops.LOAD, U32, element, word, -1, memory.index, detail)

    def store(self, memory: Resource, word: Value, v: Value, element: Value = NONE, detail: i64 = 0) -> None:
        self.emit(ops.STORE, VOID, element, word, v, memory.index, detail)

    def store_bits(self, memory: Resource, word: Value, v: Value, mask: Value, element: Value = NONE) -> None:
        """Store the bits of `v` under `mask`, whatever other threads do to the rest of the word."""
        self.emit_many(ops.STORE_BITS, VOID, vec[i64]([element, word, v, mask]), memory.index)

    def atomic(
        self, kind: i64, memory: Resource, word: Value, v: Value, expected: Value = NONE, element: Value = NONE
    ) -> Value:
        return self.emit_many(ops.ATOMIC, U32, vec[i64]([element, word, v, expected]), memory.index, kind)

    def atomic64(
        self,
        kind: i64,
        memory: Resource,
        word: Value,
        low: Value,
        high: Value,
        expected_low: Value = NONE,
        expected_high: Value = NONE,
        element: Value = NONE,
    ) -> Value:
        """Gives the old low and high words as parts. The float kinds are on a double."""
        operands = vec[i64]([element, word, low, high, expected_low, expected_high])
        return self.emit_many(ops.ATOMIC64, PARTS, operands, memory.index, kind)

    def buffer_size(self, buffer: Resource, element: Value = NONE) -> Value:
        return self.emit(ops.BUFFER_SIZE, U32, element, -1, -1, buffer.index, 0, 0x3FFFFFFF)

    def global_load(self, low: Value, high: Value, offset: i64, detail: i64 = 4) -> Value:
        """`detail` is the size in bytes, perhaps with VOLATILE. The access is aligned to its size."""
        ones: i64 = (1 << 8 * (detail & ops.ACCESS_BYTES)) - 1
        self.leave_room(_WORD_ROOM if detail & 4 else _NARROW_ROOM)
        return self.emit(ops.GLOBAL_LOAD, U32, low, high, -1, offset, detail, ones)

    def global_store(self, low: Value, high: Value, offset: i64, v: Value, detail: i64 = 4) -> None:
        self.leave_room(_WORD_ROOM if detail & 4 else _NARROW_ROOM)
        self.emit(ops.GLOBAL_STORE, VOID, low, high, v, offset, detail)

    def global_atomic(self, kind: i64, low: Value, high: Value, offset: i64, v: Value, expected: Value = NONE) -> Value:
        self.leave_room(_WORD_ROOM)
        return self.emit_many(ops.GLOBAL_ATOMIC, U32, vec[i64]([low, high, v, expected]), offset, kind)

    def global_atomic64(
        self,
        kind: i64,
        low: Value,
        high: Value,
        offset: i64,
        value_low: Value,
        value_high: Value,
        expected_low: Value = NONE,
        expected_high: Value = NONE,
    ) -> Value:
        operands = vec[i64]([low, high, value_low, value_high, expected_low, expected_high])
        self.leave_room(_WORD_ROOM)
        return self.emit_many(ops.GLOBAL_ATOMIC64, PARTS, operands, offset, kind)

    def barrier(self, detail: i64) -> None:
        fn = self.fn
        if fn.op(self.last_placed) != ops.BARRIER or detail & ~fn.detail(self.last_placed):
            self.emit(ops.BARRIER, VOID, -1, -1, -1, 0, detail)

    def sample(
        self,
        texture: Resource,
        sampler: Resource | None,
        coordinates: Value,
        reference: Value = NONE,
        offset: Value = NONE,
        lod: Value = NONE,
        bias: Value = NONE,
        gradient_x: Value = NONE,
        gradient_y: Value = NONE,
        min_lod: Value = NONE,
        element: Value = NONE,
        sampler_element: Value = NONE,
        detail: i64 = 0,
    ) -> Value:
        """`sampler` is None for a COMBINED texture. `offset` is a vector of constants."""
        if not lod and not gradient_x and self.shader.stage != "ps":
            lod = ZERO  # Only pixels have derivatives.
            bias = min_lod = NONE
        operands = vec[i64](
            [element, sampler_element, coordinates, reference, offset, lod, bias, gradient_x, gradient_y, min_lod]
        )
        return self.emit_many(ops.SAMPLE, PARTS, operands, texture.index, detail | _sampler_bits(sampler))

    def gather(
        self,
        texture: Resource,
        sampler: Resource | None,
        coordinates: Value,
        channel: i64,
        reference: Value = NONE,
        offset: Value = NONE,
        element: Value = NONE,
        sampler_element: Value = NONE,
        detail: i64 = 0,
    ) -> Value:
        operands = vec[i64]([element, sampler_element, coordinates, reference, offset])
        return self.emit_many(ops.GATHER, PARTS, operands, texture.index, detail | channel | _sampler_bits(sampler))

    def query_lod(
        self,
        texture: Resource,
        sampler: Resource | None,
        coordinates: Value,
        element: Value = NONE,
        sampler_element: Value = NONE,
    ) -> Value:
        """These coordinates have no layer."""
        return self.emit(
            ops.QUERY_LOD, PARTS, element, sampler_element, coordinates, texture.index, _sampler_bits(sampler)
        )

    def fetch(
        self,
        texture: Resource,
        coordinates: Value,
        lod: Value = NONE,
        sample: Value = NONE,
        element: Value = NONE,
        detail: i64 = 0,
    ) -> Value:
        return self.emit_many(ops.FETCH, PARTS, vec[i64]([element, coordinates, lod, sample]), texture.index, detail)

    def image_size(self, image: Resource, lod: Value = NONE, element: Value = NONE) -> Value:
        return self.emit(ops.IMAGE_SIZE, PARTS, element, lod, -1, image.index)

    def image_levels(self, texture: Resource, element: Value = NONE) -> Value:
        return self.emit(ops.IMAGE_LEVELS, U32, element, -1, -1, texture.index)

    def image_samples(self, image: Resource, element: Value = NONE) -> Value:
        return self.emit(ops.IMAGE_SAMPLES, U32, element, -1, -1, image.index)

    def image_load(
        self, image: Resource, coordinates: Value, sample: Value = NONE, element: Value = NONE, detail: i64 = 0
    ) -> Value:
        """A cube's third coordinate counts faces, in a cube array too."""
        return self.emit(ops.IMAGE_LOAD, PARTS, element, coordinates, sample, image.index, detail)

    def image_store(
        self, image: Resource, coordinates: Value, texel: Value, sample: Value = NONE, element: Value = NONE
    ) -> None:
        self.emit_many(ops.IMAGE_STORE, VOID, vec[i64]([element, coordinates, sample, texel]), image.index)

    def image_atomic(
        self,
        kind: i64,
        image: Resource,
        coordinates: Value,
        v: Value,
        expected: Value = NONE,
        sample: Value = NONE,
        element: Value = NONE,
    ) -> Value:
        """The image's format is R32Uint or R32Sint."""
        operands = vec[i64]([element, coordinates, sample, v, expected])
        return self.emit_many(ops.IMAGE_ATOMIC, U32, operands, image.index, kind)

    def ordinal(self, image: Resource) -> Value:
        return self.emit(ops.ORDINAL, U32, -1, -1, -1, image.index)

    def load_input(self, port: Port, component: i64, vertex: Value = NONE) -> Value:
        return self.emit(ops.LOAD_INPUT, _port_type(port), vertex, -1, -1, port.index, component)

    def builtin(self, builtin: i64, component: i64 = 0) -> Value:
        """A component of a built-in input."""
        return self.load_input(self.shader.builtin(builtin), component)

    def load_output(self, port: Port, component: i64, vertex: Value = NONE) -> Value:
        return self.emit(ops.LOAD_OUTPUT, _port_type(port), vertex, -1, -1, port.index, component)

    def store_output(self, port: Port, component: i64, v: Value, vertex: Value = NONE) -> None:
        self.emit(ops.STORE_OUTPUT, VOID, vertex, v, -1, port.index, component)

    def interpolate(self, port: Port, component: i64, sample: Value = NONE, x: Value = NONE, y: Value = NONE) -> Value:
        """At a sample, at an offset from the pixel's centre, or with neither at the centroid."""
        return self.emit(ops.INTERPOLATE, F32, sample, x, y, port.index, component)

    def derivative(self, op: i64, x: Value, detail: i64 = ops.ANY_DERIVATIVE) -> Value:
        """DDX or DDY."""
        return self.emit(op, F32, x, -1, -1, 0, detail)

    def effect(self, op: i64, imm: i64 = 0) -> None:
        """DEMOTE, EMIT_VERTEX, END_PRIMITIVE, BEGIN_INTERLOCK or END_INTERLOCK."""
        self.emit(op, VOID, -1, -1, -1, imm)

    def is_helper(self) -> Value:
        return self.emit(ops.IS_HELPER, BOOL)

    def lane_id(self) -> Value:
        self.leave_room(_WAVE_ROOM)
        return self.emit(ops.LANE_ID, U32, -1, -1, -1, 0, 0, self.shader.wave - 1)

    def lane_bit(self, low: Value, high: Value = ZERO) -> Value:
        """This lane's bit of a mask."""
        fn = self.fn
        if self.shader.wave == 32:
            high = low
        if low == high and (low == ZERO or fn.bits(low) == 0xFFFFFFFF):
            return FALSE if low == ZERO else TRUE
        if fn.op(low) == ops.EXTRACT and fn.imm(low) == 0 and fn.op(fn.arg(low, 0)) == ops.BALLOT:
            ballot = fn.arg(low, 0)
            if self.shader.wave == 32 or (fn.op(high) == ops.EXTRACT and fn.imm(high) and fn.arg(high, 0) == ballot):
                return fn.arg(ballot, 0)
        return self.emit(ops.LANE_BIT, BOOL, low, high)

    def ballot(self, p: Value) -> Value:
        """Two parts: lanes 0 to 31, then 32 to 63."""
        self.leave_room(_WAVE_ROOM)
        return self.vector(ZERO, ZERO) if p == FALSE else self.emit(ops.BALLOT, PARTS, p)

    def vote_any(self, p: Value) -> Value:
        return p if p <= TRUE else self.emit(ops.VOTE_ANY, BOOL, p)

    def vote_all(self, p: Value) -> Value:
        return p if p <= TRUE else self.emit(ops.VOTE_ALL, BOOL, p)

    def shuffle(self, v: Value, lane: Value) -> Value:
        self.leave_room(_WAVE_ROOM)
        return v if self.fn.is_const(v) else self.emit(ops.SHUFFLE, U32, v, lane)

    def read_first(self, v: Value) -> Value:
        return v if self.fn.is_const(v) else self.emit(ops.READ_FIRST, U32, v)

    def reduce(self, kind: i64, v: Value) -> Value:
        return self.emit(ops.REDUCE, U32, v, -1, -1, 0, kind)

    def quad(self, op: i64, v: Value, lane: i64) -> Value:
        """QUAD_SWAP, with `lane` 1 to 3, or QUAD_READ."""
        return v if self.fn.is_const(v) else self.emit(op, U32, v, -1, -1, lane)

    def wave_barrier(self, detail: i64) -> None:
        """The wave's lanes have all come here, and see one another's stores of the kinds in `detail`."""
        self.emit(ops.WAVE_BARRIER, VOID, -1, -1, -1, 0, detail)

    def finish_routine(self, results: list[Value]) -> Function:
        """End a routine, begun as `Builder(shader, name=...)`, and add it to the shader."""
        routine = self.finish(results)
        for v in range(routine.size - 1):
            routine.traits |= self.shader.traits_of(routine, v)
        routine.traits &= ~ops.STRUCTURE
        routine.index = len(self.shader.routines)
        self.shader.routines.append(routine)
        return routine

    def call(self, routine: Function, arguments: list[Value]) -> list[Value]:
        parts = self.emit_many(ops.CALL, PARTS, vec[i64](arguments), routine.index)
        return [self.extract(parts, index, routine.results[index]) for index in range(len(routine.results))]

    def build(self, op: i64, kind: i64, x: Value, y: Value, z: Value, imm: i64, detail: i64, ones: i64) -> Value:
        """`emit`, through whichever method simplifies `op`."""
        if op >= ops.LOAD_UNIFORM:
            if TRAITS[op] & ops.ON_WAVE:
                return self._build_wave(op, kind, x, y, imm, detail, ones)
            if TRAITS[op] & ops.ON_GLOBAL:
                self.leave_room(_WORD_ROOM if detail & 4 else _NARROW_ROOM)
            return self.emit(op, kind, x, y, z, imm, detail, ones)
        if op >= ops.FADD:
            return self._build_float(op, kind, x, y, z, detail)
        if op >= ops.IADD:
            return self._build_integer(op, kind, x, y, z)
        if op == ops.SELECT:
            return self.select(x, y, z)
        if op == ops.EXTRACT:
            return self.extract(x, imm, kind)
        if op == ops.NOT:
            return self.not_(x)
        if op == ops.AND:
            return self.and_(x, y)
        if op == ops.OR:
            return self.or_(x, y)
        if op == ops.XOR:
            return self.xor(x, y)
        return self.emit(op, kind, x, y, z, imm, detail, ones)

    def _build_wave(self, op: i64, kind: i64, x: Value, y: Value, imm: i64, detail: i64, ones: i64) -> Value:
        if op == ops.LANE_BIT:
            return self.lane_bit(x, y)
        if op == ops.BALLOT:
            return self.ballot(x)
        if x > 0 and op != ops.REDUCE and self.fn.is_const(x):
            return x
        if op == ops.SHUFFLE or op == ops.LANE_ID:
            self.leave_room(_WAVE_ROOM)
        return self.emit(op, kind, x, y, -1, imm, detail, ones)

    def _build_float(self, op: i64, kind: i64, x: Value, y: Value, z: Value, mode: i64) -> Value:
        if op == ops.FFMA:
            return self.ffma(x, y, z, mode)
        if op == ops.FMUL:
            return self.fmul(x, y, mode)
        if op == ops.FADD:
            return self.fadd(x, y, mode)
        if op == ops.FNEG:
            return self.fneg(x)
        if op == ops.FABS:
            return self.fabs(x)
        if ops.FEQ <= op <= ops.FLEU:
            return self.fcompare(op, x, y, mode)
        if op == ops.U2F or op == ops.S2F:
            return self.to_float(x, op == ops.S2F, mode, kind)
        if op == ops.PACK_F64:
            return self.pack_f64(x, y)
        if op == ops.UNPACK_F64:
            return self.unpack_f64(x)
        if op == ops.ROUND_HALF:
            return self.round_half(x, mode)
        if op == ops.PACK_HALF:
            return self.pack_half(x, y)
        if op == ops.UNPACK_HALF:
            return self.unpack_half(x)
        return self.folded(op, kind, mode, x, y, z)

    def _build_integer(self, op: i64, kind: i64, x: Value, y: Value, z: Value) -> Value:
        if op == ops.IADD:
            return self.iadd(x, y)
        if op == ops.ISUB:
            return self.isub(x, y)
        if op == ops.INEG:
            return self.ineg(x)
        if op == ops.IMUL:
            return self.imul(x, y)
        if op == ops.UMULHI:
            return self.umulhi(x, y)
        if op == ops.SMULHI:
            return self.smulhi(x, y)
        if op == ops.IAND:
            return self.iand(x, y)
        if op == ops.IOR:
            return self.ior(x, y)
        if op == ops.IXOR:
            return self.ixor(x, y)
        if op == ops.INOT:
            return self.inot(x)
        if op == ops.SHL:
            return self.shl(x, y)
        if op == ops.SHR:
            return self.shr(x, y)
        if op == ops.SAR:
            return self.sar(x, y)
        if op == ops.UMIN:
            return self.umin(x, y)
        if op == ops.UBFE:
            return self.ubfe(x, y, z)
        if op == ops.SBFE:
            return self.sbfe(x, y, z)
        if op == ops.POPCOUNT:
            return self.popcount(x)
        if op == ops.IEQ:
            return self.ieq(x, y)
        if op == ops.INE:
            return self.ine(x, y)
        if op == ops.ULT:
            return self.ult(x, y)
        if op == ops.ULE:
            return self.ule(x, y)
        if op == ops.SLT:
            return self.slt(x, y)
        if op == ops.SLE:
            return self.sle(x, y)
        return self.folded(op, kind, 0, x, y, z)


def _sampler_bits(sampler: Resource | None) -> i64:
    return i64(0) if sampler is None else (sampler.index + 1) << ops.SAMPLER_SHIFT


def _port_type(port: Port) -> i64:
    return F32 if port.number == FLOAT else BOOL if port.number == BOOLEAN else U32
