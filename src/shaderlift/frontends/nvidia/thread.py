"""One NVIDIA thread while it is lifted: registers, predicates, the guard of an instruction, and constant banks."""

from typing import Final, final

from librt.strings import read_u32_le
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia.arrays import Arrays
from shaderlift.frontends.nvidia.program import Program
from shaderlift.frontends.nvidia.stage import Lessons, Stage
from shaderlift.ir import ops, resources
from shaderlift.ir.builder import Builder, RegisterFile
from shaderlift.ir.function import Value
from shaderlift.ir.ops import BOOL, FALSE, NONE, TRUE, ZERO
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

RZ: Final = 255
PT: Final = 7
URZ: Final = 63
BANKS: Final = 18
BANK_BYTES: Final = 0x10000
# In bank 0, under the cuda ABI. It starts at the size of local memory.
_MAXWELL_STACK_POINTER: Final = 0x20
_AMPERE_STACK_POINTER: Final = 0x28


@final
class Thread:
    """A guarded instruction selects between its result and the old value, until `branch_on_guard` makes it an `if`."""

    def __init__(self, builder: Builder, shader: Shader, program: Program, job: Job, lessons: Lessons) -> None:
        self.b: Final = builder
        self.shader: Final = shader
        self.program: Final = program
        self.job: Final = job
        self.offset: i64 = -1
        self.registers: Final = RegisterFile(builder, RZ)
        self.predicates: Final = RegisterFile(builder, PT, BOOL)
        # Ampere's registers for the whole warp, of which each thread keeps a copy.
        self.uniforms: Final = RegisterFile(builder, URZ if program.ampere else 0)
        self.uniform_predicates: Final = RegisterFile(builder, PT if program.ampere else 0, BOOL)
        # Above 0 while enough instructions keep denormals for the host to be asked to, as CUDA code mostly does.
        self.keeping: i64 = 4 if program.abi.is_cuda else 0
        self.members: Value = NONE  # The lanes that Ampere's WARPSYNC.EXCLUSIVE has set apart.
        self.guard: Value = TRUE  # What writes still have to select on.
        self.branched: Value = NONE  # The condition of the open `if`.
        self.guard_predicate: i64 = -1
        self._barrier_result: i64 = -1
        # A generic address can be in shared or local memory only if the code reads where the window is.
        self.reads_shared_window = False
        self.reads_local_window = False
        # Maxwell's condition code, and a bit for each flag that the program reads.
        self.flags = RegisterFile(builder, 6, BOOL)
        self.flags_read: i64 = 0
        self.partial_products = vec[i64]()
        self.loose: i64 = ops.LOOSE if job.reduced else i64(0)
        self.banks: Final[list[Resource | None]] = [None] * BANKS
        self.arrays: Final = Arrays(builder, program)
        self.stage = Stage(builder, shader, program, job, lessons)

    def finish(self) -> Shader | None:
        """After the last block. None if the code must be lifted again, with what the stage has learnt."""
        self.stage.leave(self)
        self.shader.main = self.b.finish()
        return self.shader if self.stage.finish() else None

    def refusal(self, cause: str) -> TranslationError:
        return TranslationError(cause, self.offset)

    def guard_with(self, condition: Value) -> None:
        """Start an instruction that runs where `condition` holds."""
        if self.branched != NONE:
            if condition == self.branched:
                return
            self.end_guard()
        self.guard_predicate = -1
        self.guard = condition

    def guard_by(self, predicate: i64) -> None:
        """`guard_with` a predicate. This sees an `if` end before it reads one that was written inside."""
        if self.branched != NONE:
            if predicate == self.guard_predicate and self._predicate(predicate) == self.branched:
                return
            self.end_guard()
        self.guard_predicate = predicate
        self.guard = self._predicate(predicate)

    def branch_on_guard(self) -> None:
        """Call before a load, an effect or anything across lanes."""
        if self.guard != TRUE:
            self.b.begin_if(self.guard)
            self.branched = self.guard
            self.guard = TRUE

    def end_guard(self) -> None:
        if self.branched != NONE:
            self.b.end_if()
            self.branched = NONE
        self.guard = TRUE

    def guarded(self, new: Value, old: Value) -> Value:
        return self.b.select(self.guard, new, old)

    def seen(self, v: Value) -> Value:
        """A register's value, as the lanes that run the instruction have it."""
        if self.guard != TRUE:
            return self.b.assuming(self.guard, v)
        return v if self.branched == NONE else self.b.assuming(self.branched, v)

    def reg(self, number: i64) -> Value:
        if number >= RZ:
            return ZERO
        return self.seen(self.registers.read(number))

    def set_reg(self, number: i64, v: Value) -> None:
        if number < RZ:
            if self.guard != TRUE:
                v = self.b.select(self.guard, v, self.registers.read(number))
            self.registers.write(number, v)

    def double(self, number: i64) -> Value:
        return self.b.pack_f64(self.reg(number), self.reg(number + 1))

    def set_double(self, number: i64, v: Value) -> None:
        parts = self.b.unpack_f64(v)
        self.set_reg(number, self.b.extract(parts, 0))
        self.set_reg(number + 1, self.b.extract(parts, 1))

    def pred(self, number: i64) -> Value:
        """Bit 3 of the number negates."""
        return self.seen(self._predicate(number))

    def _predicate(self, number: i64) -> Value:
        if number & PT == PT:
            return TRUE if number == PT else FALSE
        v = self.predicates.read(number & PT)
        return self.b.not_(v) if number > PT else v

    def set_pred(self, number: i64, v: Value) -> None:
        if number < PT:
            if self.guard != TRUE:
                v = self.b.select(self.guard, v, self.predicates.read(number))
            self.predicates.write(number, v)

    def barrier_variable(self) -> i64:
        """The builder's variable for what the last barrier counted."""
        if self._barrier_result < 0:
            self._barrier_result = self.b.variable()
        return self._barrier_result

    def uniform(self, number: i64) -> Value:
        return ZERO if number >= URZ else self.seen(self.uniforms.read(number))

    def set_uniform(self, number: i64, v: Value) -> None:
        if number < URZ:
            self.uniforms.write(number, v if self.guard == TRUE else self.guarded(v, self.uniforms.read(number)))

    def uniform_pred(self, number: i64) -> Value:
        v = TRUE if number & PT == PT else self.seen(self.uniform_predicates.read(number & PT))
        return self.b.not_(v) if number > PT else v

    def set_uniform_pred(self, number: i64, v: Value) -> None:
        if number < PT:
            flags = self.uniform_predicates
            flags.write(number, v if self.guard == TRUE else self.guarded(v, flags.read(number)))

    def guard_by_uniform(self, predicate: i64) -> None:
        self.end_guard()
        self.guard = self.uniform_pred(predicate)

    def float_mode(self, flush: bool, rounding: i64 = ops.NEAREST) -> i64:
        """The mode of an arithmetic instruction, which keeps denormals unless it says to flush them."""
        return (ops.FLUSH if flush else ops.KEEP) | rounding | self.loose

    def bank(self, number: i64) -> Resource:
        if number >= BANKS:
            raise self.refusal(f"there is no constant bank {number}")
        bank = self.banks[number]
        if bank is None:
            if (number == 1 and self.program.owns_c1) or (number == 2 and self.program.owns_c2):
                bank = self.shader.add_resource(resources.TABLE, f"c{number}")
                data = self.program.c1 if number == 1 else self.program.c2
                # With a zero at the end, for reads past it.
                bank.data = data + bytes(4 + -len(data) % 4)
                bank.words = len(bank.data) >> 2
            else:
                bank = self.shader.add_resource(resources.UNIFORM, f"c{number}")
                bank.bank = number
                bank.words = BANK_BYTES >> 2
            self.banks[number] = bank
        return bank

    def constant(self, number: i64, offset: i64) -> Value:
        """The word at a fixed byte of a bank. Past its end there are zeros."""
        if number == 0 and self.program.abi.is_cuda and self.program.local_bytes > 0:
            if offset == (_AMPERE_STACK_POINTER if self.program.ampere else _MAXWELL_STACK_POINTER):
                return self.b.const(self.program.local_bytes)
        bank = self.bank(number)
        if offset < 0 or offset >> 2 >= bank.words:
            return ZERO
        if bank.kind == resources.TABLE:
            return self.b.const(i64(read_u32_le(bank.data, offset & -4)))
        return self.b.uniform_word(bank, offset >> 2)

    def constant_at(self, number: i64, base: Value, offset: i64 = 0) -> Value:
        """The word that holds byte `base + offset`."""
        b = self.b
        if b.fn.is_const(base):
            return self.constant(number, (b.fn.imm(base) + offset) & 0xFFFFFFFF)
        bank = self.bank(number)
        if bank.kind == resources.TABLE:
            return b.load(bank, b.umin(b.shr(b.offset(base, offset), b.const(2)), b.const(bank.words - 1)))
        if b.fn.ones(base) & 15 == 0:
            address, word = b.offset(base, offset & -16), b.const(offset >> 2 & 3)
        else:
            address = b.offset(base, offset)
            word = b.field(address, 2, 2)
        row = b.shr(address, b.const(4))
        if self.job.robust_buffers:
            self.shader.relies_on_robust_buffers = True
            return b.load_uniform(bank, row, word)
        rows: i64 = BANK_BYTES >> 4
        return b.select(b.ult(row, b.const(rows)), b.load_uniform(bank, b.masked(row, rows - 1), word), ZERO)

    def constant_in(self, number: Value, base: Value) -> Value:
        """The same, in a bank whose number is computed. One that is not bound reads as zeros."""
        b = self.b
        if b.fn.is_const(number):
            return self.constant_at(b.fn.imm(number), base) if b.fn.imm(number) < BANKS else ZERO
        self.shader.depend_on("banks")
        bound = self.job.banks
        if bound is None:
            raise self.refusal("the code computes a bank's number, which needs the job field `banks`")
        word: Value = ZERO
        for bank in bound:
            word = b.select(b.ieq(number, b.const(bank)), self.constant_at(bank, base), word)
        return word
