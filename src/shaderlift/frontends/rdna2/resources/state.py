"""What the lifter knows of the guest's state: its registers, and placeholders for what changes with each draw."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.descriptors import BOUNDS_RAW
from shaderlift.frontends.rdna2.resources.planner import Planner
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ZERO
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

# Where code is taken to be if the job does not say. A V# can hold it, and ordinary constants are not near the low word.
CODE_LOW: Final[i64] = 0x5EC00000
CODE_HIGH: Final[i64] = 0x6C0D

_STATE_NAMES: Final[dict[str, str]] = {}


@final
class Guest:
    """One for each translation. `resolve` later replaces every placeholder."""

    def __init__(self, job: Job, shader: Shader, b: Builder) -> None:
        self.job: Final = job
        self.shader: Final = shader
        self.b: Final = b
        self.planner: Final = Planner(shader)
        self.program_register = "COMPUTE_PGM_{}"
        self.inputs: dict[int, object] = {}  # A pixel shader's, by attribute.
        self.primitive_id: Value = NONE  # A placeholder that only a mesh stage could fill.
        self.window_space = False
        self.solo = False  # The stage runs as waves of one lane.
        self.wakes_helpers = True
        self.scalar_cache_emptied = False  # After that, a scalar load may see what the shader itself stored.
        self.address_reads: Final[list[int]] = []  # Where `s_getpc_b64` is.

    def register(self, name: str, default: i64 = 0) -> i64:
        """A register that the module depends on."""
        state = _STATE_NAMES.get(name)
        if state is None:
            state = _STATE_NAMES[name] = "regs." + name
        self.shader.depend_on(state)
        return self.job.regs.get(name, default)

    def required(self, name: str) -> i64:
        if name not in self.job.regs:
            raise TranslationError(f"needs {name} in the job field `regs`")
        return self.register(name)

    def user_count(self, rsrc2: str) -> i64:
        """How many user SGPRs a stage has, by the name of its RSRC2."""
        word = self.register(rsrc2)
        count = word >> 1 & 31 if rsrc2.startswith("COMPUTE") else word >> 1 & 31 | (word >> 27 & 1) << 5
        if count == 0:
            self.shader.depend_on("user_data.length")
            count = len(self.job.user_data)
        if count > 32:
            raise TranslationError(f"a stage has at most 32 user SGPRs, and this one asks for {count}")
        return count

    def user_word(self, index: i64) -> Value:
        return self.b.emit(ops.GUEST_VALUE, ops.U32, -1, -1, -1, index, p.USER_WORD)

    def live_register(self, name: str, default: int | None = None) -> Value:
        """A register that is read at each draw."""
        return self.planner.parameter(self.b, "register", name, default)

    def draw(self, name: str, default: int | None = None, shift: i64 = 0) -> Value:
        return self.planner.parameter(self.b, "draw", name, default, shift)

    def dispatch_threads(self, axis: i64) -> Value:
        return self.draw("threads_" + "xyz"[axis])

    def shifted_address(self, low_name: str, high_name: str, default: int | None) -> tuple[Value, Value]:
        """The address that two registers hold from its bit 8 on."""
        b = self.b
        low, high = self.live_register(low_name, default), self.live_register(high_name, 0)
        return b.shl(low, b.const(8)), b.ior(b.shr(low, b.const(24)), b.shl(b.masked(high, 0xFF), b.const(8)))

    def raw_buffer(self, low: Value, high: Value, size: Value) -> Value:
        """A V# for memory that the fixed-function hardware reads."""
        b = self.b
        return descriptor(b, [low, b.masked(high, 0xFFFF), size, b.const(BOUNDS_RAW << 28)])

    def load(self, buffer: Value, offset: Value, form: i64) -> Value:
        """Parts, from a `raw_buffer`."""
        return emit(self.b, ops.GUEST_READ, p.BUFFER_LOAD, [buffer, NONE, offset, ZERO, ops.TRUE], form)


def emit(b: Builder, op: i64, kind: i64, operands: list[Value], form: i64) -> Value:
    """A placeholder whose result, unless it is a store, is parts."""
    result = ops.VOID if kind == p.BUFFER_STORE or kind == p.IMAGE_STORE else ops.PARTS
    return b.emit_many(op, result, vec[i64](operands), form, kind)


def descriptor(b: Builder, words: list[Value]) -> Value:
    return b.emit_many(ops.GUEST_VALUE, ops.U32, vec[i64](words), 0, p.DESCRIPTOR)


def parts(b: Builder, values: list[Value]) -> Value:
    return b.emit_many(ops.TUPLE, ops.PARTS, vec[i64](values))
