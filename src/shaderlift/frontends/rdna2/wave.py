"""A wave's registers, as one lane sees them.

Every lane runs every instruction, and a vector write is a select on the lane's bit of EXEC. A mask is held twice: as
the integers that it is, and as this lane's bit of them. Whichever form nothing reads is dead code.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2 import operands
from shaderlift.frontends.rdna2.operands import EXEC, NULL, VCC
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder, RegisterFile
from shaderlift.ir.function import ALL_BITS, Value
from shaderlift.ir.ops import BOOL, FALSE, NONE, TRUE, ZERO
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.passes.masks.facts import FIRST_LANE

# The high words of the flat addresses that mean LDS and scratch. Guest memory ends below bit 48.
SHARED_APERTURE: Final = 0x10000
PRIVATE_APERTURE: Final = 0x20000

# The MODE register.
DEFAULT_MODE: Final = 0x1C0  # Round to nearest, flush f32 denormals only, clamp NaN to 0.
DX10_CLAMP: Final = 0x100
IEEE: Final = 0x200
FP16_OVERFLOW: Final = 0x800000
_ROUNDINGS: Final = [ops.NEAREST, ops.UPWARD, ops.DOWNWARD, ops.TOWARD_ZERO]

# How SCC follows from its two operands; it is only worked out if it is read.
SCC_KNOWN: Final = 0
SCC_NONZERO: Final = 1
SCC_ANY: Final = 2
SCC_ADD_OVERFLOW: Final = 3
SCC_SUBTRACT_OVERFLOW: Final = 4

_IMPLICATION_DEPTH: Final = 4


def mode_of(rsrc1: i64) -> i64:
    """The MODE register that a program starts with."""
    return rsrc1 >> 12 & 0xFF | (rsrc1 >> 21 & 1) << 8 | (rsrc1 >> 23 & 1) << 9


def builder_for(shader: Shader, program: Program) -> Builder:
    """With room for the values that such a program usually has."""
    values = 3 * program.instructions + 96
    return Builder(shader, values + 20 * len(program.blocks) + values // 4, "main", values)


def uses_absent_lanes(program: Program, stage: str) -> bool:
    """Whether the code may compute in lanes that the host does not run."""
    return program.crosses_lanes and program.enables_lanes and stage != "cs" and stage != "ms"


@final
class Wave:
    """Set the registers and EXEC, and then `lifter.run(wave)`.

    A `solo` wave has one lane. That is a wave that the hardware could launch in a graphics stage, and it needs no
    subgroup operation.
    """

    def __init__(
        self, program: Program, job: Job, b: Builder, guest: Guest, mode: i64 = DEFAULT_MODE, solo: bool = False
    ) -> None:
        self.program: Final = program
        self.job: Final = job
        self.b: Final = b
        self.fn: Final = b.fn
        self.shader: Final = b.shader
        self.guest: Final = guest
        self.size: Final[i64] = program.wave
        self.solo: Final = solo
        self.stage: object = None  # For the graphics stages' own state.
        self.lds_bytes: i64 = job.shared
        self.vgpr_count: i64 = 256
        self.lds: Resource | None = None
        self.scratch: Resource | None = None

        self.mode: i64 = -1
        self.mode32: i64 = 0  # The IR's modes for f32, and for f16 and f64.
        self.mode64: i64 = 0
        self.set_mode(mode)

        self.enabled: Value = FALSE  # The lanes that a vector write reaches: EXEC, less what DPP disables.
        self.fetched: Value = NONE  # What DPP brought for the first source.
        self.part: i64 = 0  # The half that a packed instruction is working on, and then the first one's result.
        self.first_part: Value = NONE
        self.kept: Value = NONE  # The result of the last scalar logic, if it was a mask, and the lanes it cleared.
        self.removed: Value = FALSE
        self.live: Final[set[int]] = set()  # Masks whose other lanes are all helpers.
        self.quad_reads: Final[dict[int, tuple[int, int]]] = {}  # A value's source and its pattern of lanes.
        self.lds_history: i64 = 0  # See `memory/lockstep.py`.
        self.lds_writer: i64 = -1
        self.lds_address: Value = NONE
        self.moving_pointers: Final[list[tuple[i64, Value, i64, i64]]] = []  # See `memory/alignment.py`.
        self.moving_pointers_seen: Final[set[int]] = set()
        self.terms_left: i64 = 0
        self.code_highs: Final[set[int]] = set()  # The high words that `s_getpc_b64` has given.
        self.spill_bases: Final[set[int]] = set()  # See `memory/spills.py`.

        self._scalars: Final = RegisterFile(b, 128)
        self._bits: Final = RegisterFile(b, 128, BOOL)
        self._vectors: Final = RegisterFile(b, 256)
        self._has_spills: Final = len(program.spills) > 0
        self._spills: Final[dict[int, int]] = {}
        self._stale_spills: Final[list[int]] = []
        self._masked: i64 = 0  # The depth of `begin_active`.
        self._scc: Final = b.variable(BOOL)
        self._scc_kind: i64 = SCC_KNOWN
        self._scc_x: Value = NONE
        self._scc_y: Value = NONE

    def refuse(self, cause: str) -> TranslationError:
        return TranslationError(cause, self.b.origin)

    def set_mode(self, mode: i64) -> None:
        if mode != self.mode:
            self.mode = mode
            loose: i64 = ops.LOOSE if self.job.reduced else i64(0)
            self.mode32 = _ROUNDINGS[mode & 3] | (ops.KEEP if mode & 0x30 else ops.FLUSH) | loose
            self.mode64 = _ROUNDINGS[mode >> 2 & 3] | (ops.KEEP if mode & 0xC0 else ops.FLUSH) | loose

    def begin_block(self) -> None:
        self.enabled = self._bits.read(EXEC)
        self.kept = NONE

    def end_block(self) -> None:
        self.scc()

    def has_workgroup(self) -> bool:
        return self.shader.stage == "cs" or self.shader.stage == "ms"

    # Scalar registers.

    def sgpr(self, register: i64) -> Value:
        if register >= operands.TTMP0:
            if register == NULL:
                return ZERO
            self._check_special(register)
        return self._scalars.read(register)

    def set_sgpr(self, register: i64, v: Value) -> None:
        if register >= operands.TTMP0:
            if register == NULL:
                return
            self._check_special(register)
        self._scalars.write(register, v)
        first = register & -2 if self.size == 64 else register
        if self.program.holds_masks[first]:
            self._set_bit(first, self._bit_of_registers(first))

    def _check_special(self, register: i64) -> None:
        if register < operands.M0 or register > operands.EXEC_HI:
            raise self.refuse("uses a trap handler's registers, or runs past the scalar registers")

    def scalar(self, code: i64) -> Value:
        """Any 32-bit scalar operand but a literal."""
        if code < operands.ZERO:
            return self.sgpr(code)
        b = self.b
        if code <= operands.LAST_INTEGER:
            return b.const(code - operands.ZERO if code < operands.MINUS_ONE else operands.MINUS_ONE - 1 - code)
        if operands.FIRST_FLOAT <= code <= operands.LAST_FLOAT:
            return b.const(operands.FLOATS[code - operands.FIRST_FLOAT])
        if operands.SHARED_BASE <= code <= operands.PRIVATE_LIMIT:
            return ZERO if code & 1 else b.const(-1)
        if code == operands.SCC:
            return b.as_integer(self.scc())
        if code == operands.VCCZ or code == operands.EXECZ:
            return b.as_integer(b.not_(self.any_set(VCC if code == operands.VCCZ else EXEC)))
        raise self.refuse(f"operand {code} is reserved, or not allowed here")

    def scalar_pair(self, code: i64, literal: i64, signed: bool) -> tuple[Value, Value]:
        """A 64-bit scalar operand."""
        b = self.b
        if code < operands.ZERO and code != NULL:
            if code & 1:
                raise self.refuse("a 64-bit operand starts at an odd scalar register")
            return self.sgpr(code), self.sgpr(code + 1)
        if code == operands.LITERAL:
            return b.const(literal), b.const(-(literal >> 31) if signed else i64(0))
        if operands.FIRST_FLOAT <= code <= operands.LAST_FLOAT:
            low = b.const(operands.INVERSE_TAU_LOW) if code == operands.LAST_FLOAT else ZERO
            return low, b.const(operands.DOUBLES[code - operands.FIRST_FLOAT])
        if operands.SHARED_BASE <= code <= operands.PRIVATE_LIMIT:
            return self.scalar(code), b.const(SHARED_APERTURE if code <= operands.SHARED_LIMIT else PRIVATE_APERTURE)
        return self.scalar(code), b.const(-1) if operands.MINUS_ONE <= code <= operands.LAST_INTEGER else ZERO

    def set_pair(self, register: i64, low: Value, high: Value) -> None:
        if register != NULL:
            if register & 1:
                raise self.refuse("a 64-bit result starts at an odd scalar register")
            self.set_sgpr(register, low)
            self.set_sgpr(register + 1, high)

    def scc(self) -> Value:
        b, kind, x, y = self.b, self._scc_kind, self._scc_x, self._scc_y
        if kind == SCC_KNOWN:
            return b.get(self._scc)
        if kind == SCC_NONZERO:
            truth = b.ine(b.ior(x, y), ZERO)
        elif kind == SCC_ANY:
            truth = self.any(x)
        elif kind == SCC_ADD_OVERFLOW:
            truth = b.xor(b.slt(b.iadd(x, y), x), b.slt(y, ZERO))
        else:
            truth = b.xor(b.slt(b.isub(x, y), ZERO), b.slt(x, y))
        self.set_scc(truth)
        return truth

    def set_scc(self, truth: Value) -> None:
        self._scc_kind = SCC_KNOWN
        self.b.set(self._scc, truth)

    def defer_scc(self, kind: i64, x: Value, y: Value = ZERO) -> None:
        self._scc_kind, self._scc_x, self._scc_y = kind, x, y

    # Masks.

    def lane_id(self) -> Value:
        return ZERO if self.solo else self.b.lane_id()

    def any(self, bit: Value) -> Value:
        return bit if self.solo else self.b.vote_any(bit)

    def any_set(self, register: i64) -> Value:
        """Whether VCC or EXEC is not zero."""
        bit = self._bits.read(register)
        if self.fn.op(bit) != ops.LANE_BIT:
            return self.any(bit)
        high = self._scalars.read(register + 1) if self.size == 64 else ZERO
        return self.b.ine(self.b.ior(self._scalars.read(register), high), ZERO)

    def lane_bit(self, low: Value, high: Value) -> Value:
        """This lane's bit of an integer."""
        if not self.solo:
            return self.b.lane_bit(low, high)
        if self.fn.is_const(low):
            return self.b.boolean(self.fn.imm(low) & 1 != 0)
        return self.b.emit(ops.LANE_BIT, BOOL, low, low, -1, 0, FIRST_LANE)

    def is_lane_mask(self, bit: Value) -> bool:
        """Whether a bit plainly comes from the lanes' own conditions, and not from a number."""
        op = self.fn.op(bit)
        return op != ops.LANE_BIT and op != ops.PHI and op != ops.CONST

    def _bit_of_registers(self, first: i64) -> Value:
        return self.lane_bit(self._scalars.read(first), self._scalars.read(first + 1) if self.size == 64 else ZERO)

    def mask_bit(self, code: i64, literal: i64 = 0) -> Value:
        """This lane's bit of a scalar operand."""
        if code < operands.ZERO and self.program.holds_masks[code] and (self.size == 32 or not code & 1):
            return self._bits.read(code)
        if self.size == 64:
            low, high = self.scalar_pair(code, literal, False)
            return self.lane_bit(low, high)
        return self.lane_bit(self.b.const(literal) if code == operands.LITERAL else self.scalar(code), ZERO)

    def set_mask(self, register: i64, bit: Value) -> None:
        """Write the mask that has each lane's bit."""
        if register == NULL:
            return
        b = self.b
        if self.solo:
            self.set_mask_as(register, bit, b.as_integer(bit), ZERO)
        else:
            # Nearly all of these are dead, so they keep no room for a later pass.
            ballot = b.vector(ZERO, ZERO) if bit == FALSE else b.emit(ops.BALLOT, ops.PARTS, bit)
            low, high = b.extract(ballot, 0), b.extract(ballot, 1) if self.size == 64 else ZERO
            if bit == TRUE and uses_absent_lanes(self.program, self.shader.stage):
                # Left unfolded, so that the next pass sees what the other lanes are given.
                bit = b.emit(ops.LANE_BIT, BOOL, low, high if self.size == 64 else low)
                self.live.add(bit)
            self.set_mask_as(register, bit, low, high)

    def set_mask_as(self, register: i64, bit: Value, low: Value, high: Value) -> None:
        """Write a mask of which both forms are known."""
        if register == NULL:
            return
        if register >= operands.TTMP0:
            self._check_special(register)
        self._scalars.write(register, low)
        if self.size == 64:
            if register & 1:
                raise self.refuse("a 64-bit mask starts at an odd scalar register")
            self._scalars.write(register + 1, high)
        if self.program.holds_masks[register]:
            self._set_bit(register, bit)

    def _set_bit(self, register: i64, bit: Value) -> None:
        self._bits.write(register, bit)
        if register == EXEC:
            self.enabled = bit

    def active(self) -> Value:
        """This lane's bit of EXEC."""
        return self._bits.read(EXEC)

    def set_exec(self, bit: Value) -> None:
        self.set_mask(EXEC, bit)

    def set_live(self, bit: Value) -> None:
        """Start a pixel shader with these lanes; the others are helpers."""
        self.set_exec(bit)
        self.live.add(bit)

    def is_active(self, lane: Value) -> Value:
        """Another lane's bit of EXEC."""
        b = self.b
        word = self._scalars.read(EXEC)
        if self.size == 64:
            word = b.select(b.ult(lane, b.const(32)), word, self._scalars.read(EXEC + 1))
        if self.fn.bits(word) == ALL_BITS or (self.active() == TRUE and self.has_workgroup()):
            return TRUE
        return b.ine(b.masked(b.shr(word, b.masked(lane, 31)), 1), ZERO)

    def begin_active(self, condition: Value = TRUE) -> None:
        """What follows, up to `end_active`, runs only in active lanes. It may write VGPRs but no SGPRs."""
        if self._masked == 0:
            condition = self.b.and_(self.enabled, condition)
        self._masked += 1
        self.b.begin_if(condition)

    def end_active(self) -> None:
        self.b.end_if()
        self._masked -= 1
        while self._masked == 0 and self._stale_spills:
            self._refresh_spills(self._stale_spills.pop())

    # Vector registers.

    def vgpr(self, register: i64) -> Value:
        """Right in the active lanes."""
        v = self.vgpr_all(register)
        fn = self.fn
        if fn.op(v) == ops.SELECT and self.enabled != TRUE:
            chooser = fn.arg(v, 0)
            if self._implies(self.enabled, chooser, _IMPLICATION_DEPTH):
                return fn.arg(v, 1)
            if self.b.opposite(self.enabled, chooser):
                return fn.arg(v, 2)
        return v

    def _implies(self, condition: Value, other: Value, depth: i64) -> bool:
        if condition <= other or depth == 0 or self.fn.op(condition) != ops.AND:
            return condition == other
        first, second = self.fn.arg(condition, 0), self.fn.arg(condition, 1)
        return self._implies(first, other, depth - 1) or self._implies(second, other, depth - 1)

    def vgpr_all(self, register: i64) -> Value:
        """Right in every lane."""
        if register > 255:
            raise self.refuse("runs past the last vector register")
        return self._vectors.read(register)

    def set_vgpr(self, register: i64, v: Value) -> None:
        if self.enabled != TRUE and self._masked == 0:
            v = self.b.select(self.enabled, v, self.vgpr_all(register))
        self.init_vgpr(register, v)
        if self._has_spills and register in self.program.spills:
            if self._masked:
                self._stale_spills.append(register)
            else:
                self._refresh_spills(register)

    def init_vgpr(self, register: i64, v: Value) -> None:
        """Write every lane."""
        if register > 255:
            raise self.refuse("runs past the last vector register")
        self._vectors.write(register, v)

    # Compilers spill scalars into lanes, which may not exist on the host, so those lanes are also held as scalars.

    def spill(self, register: i64, lane: i64) -> i64:
        """The variable that holds one lane of a VGPR."""
        key = register << 6 | lane
        if key not in self._spills:
            self._spills[key] = self.b.variable()
        return self._spills[key]

    def start_spills(self) -> None:
        """From what the stage has put in the registers."""
        for register, lanes in self.program.spills.items():
            for lane in lanes:
                self.b.set(self.spill(register, lane), self.read_lane(self.vgpr_all(register), self.b.const(lane)))

    def read_lane(self, v: Value, lane: Value) -> Value:
        return v if self.solo else self.b.shuffle(v, lane)

    def _refresh_spills(self, register: i64) -> None:
        b = self.b
        for lane in self.program.spills[register]:
            variable, index = self.spill(register, lane), b.const(lane)
            written = self.read_lane(self._vectors.read(register), index)
            b.set(variable, b.select(self.is_active(index), written, b.get(variable)))
