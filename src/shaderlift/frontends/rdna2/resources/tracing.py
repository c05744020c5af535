"""Finds the values that a host can work out before a draw, from user data and guest memory."""

from typing import Final, final

from librt.strings import read_u32_le
from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources import steps
from shaderlift.frontends.rdna2.resources.conditions import Conditions
from shaderlift.frontends.rdna2.resources.descriptors import BufferDescriptor
from shaderlift.frontends.rdna2.resources.planner import Planner
from shaderlift.frontends.rdna2.resources.steps import WORD
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value
from shaderlift.job import Job

# What `evaluate` gives, besides a word.
UNSTATED: Final = -1  # The host will know it, but the job does not say.
DYNAMIC: Final = -2  # Only the shader knows it. Lower numbers also name the select or phi that is to blame.
_UNSEEN: Final = 1 << 40
_MAX_DEPTH: Final = 100

_STEPS: Final = {
    ops.IADD: steps.ADD,
    ops.ISUB: steps.SUB,
    ops.IMUL: steps.MUL,
    ops.UMULHI: steps.MULHI,
    ops.IAND: steps.AND,
    ops.IOR: steps.OR,
    ops.IXOR: steps.XOR,
    ops.AND: steps.AND,
    ops.OR: steps.OR,
    ops.XOR: steps.XOR,
    ops.SHL: steps.SHL,
    ops.SHR: steps.SHR,
    ops.SAR: steps.SAR,
    ops.IEQ: steps.EQ,
    ops.INE: steps.NE,
    ops.ULT: steps.LTU,
    ops.ULE: steps.LEU,
    ops.SLT: steps.LTS,
    ops.SLE: steps.LES,
    ops.UMIN: steps.MINU,
    ops.UMAX: steps.MAXU,
    ops.SMIN: steps.MINS,
    ops.SMAX: steps.MAXS,
}


def placeholder(fn: Function, v: Value) -> i64:
    """The kind of placeholder that a value is, or -1."""
    return fn.detail(v) if ops.GUEST_VALUE <= fn.op(v) <= ops.GUEST_EFFECT else i64(-1)


def _worst(x: i64, y: i64) -> i64:
    """Of two outcomes, the one that says least; -1 or more only if the host knows both."""
    return x if x < DYNAMIC or (x < y and y >= DYNAMIC) else y


@final
class Tracer:
    """`assumed` says which operand a select or a phi takes, by its condition or by the marker that owns it."""

    def __init__(self, fn: Function, job: Job, planner: Planner, assumed: dict[int, int]) -> None:
        self.fn: Final = fn
        self.job: Final = job
        self.planner: Final = planner
        self.assumed = assumed
        self._unreadable: dict[int, int] = {}  # By load: an address that the job does not give.
        self.conditions: Conditions | None = None  # If set, merges that `lanes` do not see are ignored.
        self.lanes: i64 = 0
        self._outcomes: dict[int, int] = {}
        self._loaded: dict[int, bytes] = {}
        self._numbers: dict[int, int] = {}

    def assuming(self, choice: Value, position: i64) -> "Tracer":
        tracer = Tracer(self.fn, self.job, self.planner, self.assumed | {self._chooser(choice): position})
        if self.conditions is not None:
            tracer.conditions, tracer.lanes = self.conditions, self.conditions.taking(choice, position, self.lanes)
        return tracer

    def seen_by(self, conditions: Conditions, lanes: i64) -> "Tracer":
        tracer = Tracer(self.fn, self.job, self.planner, {})
        tracer.conditions, tracer.lanes = conditions, lanes
        return tracer

    def _chooser(self, choice: Value) -> Value:
        return self.fn.arg(choice, 0) if self.fn.op(choice) == ops.SELECT else self.fn.imm(choice)

    def peel(self, v: Value) -> Value:
        """What `v` copies, under the assumptions. NONE if they lead round a loop."""
        fn = self.fn
        for _ in range(_MAX_DEPTH):
            op = fn.op(v)
            if op == ops.PHI or op == ops.SELECT:
                v = fn.source(v) if self.conditions is None else self.conditions.as_seen(v, self.lanes)
                op = fn.op(v)
            if (op != ops.PHI and op != ops.SELECT) or not self.assumed:
                return v
            position: i64 = self.assumed.get(self._chooser(v), -1)
            if position < 0:
                return v
            v = fn.arg(v, position)
        return ops.NONE

    def evaluate(self, v: Value, depth: i64 = 0) -> i64:
        """The word in the job's state, UNSTATED, or DYNAMIC and below. For a load, 0 stands for all its words."""
        fn = self.fn
        v = self.peel(v)
        op = fn.op(v)
        if op == ops.CONST:
            return fn.imm(v) & WORD
        if op == ops.EXTRACT:
            load = self.peel(fn.arg(v, 0))
            outcome = self.evaluate(load, depth + 1)
            return outcome if outcome < 0 else i64(read_u32_le(self._loaded[load], 4 * fn.imm(v)))
        outcome = self._outcomes.get(v, _UNSEEN)
        if outcome == _UNSEEN:
            self._outcomes[v] = DYNAMIC  # For a loop that comes back here.
            outcome = self._outcomes[v] = i64(DYNAMIC) if depth > _MAX_DEPTH else self._compute(v, op, depth + 1)
        return outcome

    def _compute(self, v: Value, op: i64, depth: i64) -> i64:
        fn = self.fn
        if op == ops.GUEST_VALUE:
            return self._input(v, depth)
        if op == ops.PHI:
            return DYNAMIC - v
        if op == ops.READ_FIRST or op == ops.SHUFFLE:
            return self.evaluate(fn.arg(v, 0), depth)
        if op == ops.SELECT:
            condition = self.evaluate(fn.arg(v, 0), depth)
            x, y = self.evaluate(fn.arg(v, 1), depth), self.evaluate(fn.arg(v, 2), depth)
            if condition <= DYNAMIC or x <= DYNAMIC or y <= DYNAMIC:
                return DYNAMIC - v
            return i64(UNSTATED) if condition < 0 else x if condition else y
        if op == ops.GLOBAL_LOAD:
            return min(self.evaluate(fn.arg(v, 0), depth), DYNAMIC)
        if op == ops.NOT or op == ops.INOT or op == ops.INEG:
            x = self.evaluate(fn.arg(v, 0), depth)
            return x if x < 0 else x ^ 1 if op == ops.NOT else x ^ WORD if op == ops.INOT else -x & WORD
        if op == ops.UBFE or op == ops.BFI:
            return self._field(v, op, depth)
        operation: i64 = _STEPS.get(op, -1)
        if operation < 0:
            return DYNAMIC
        x, y = self.evaluate(fn.arg(v, 0), depth), self.evaluate(fn.arg(v, 1), depth)
        return _worst(x, y) if x < 0 or y < 0 else steps.apply(operation, x, y)

    def _field(self, v: Value, op: i64, depth: i64) -> i64:
        fn = self.fn
        low, count = fn.bits(fn.arg(v, fn.count(v) - 2)), fn.bits(fn.arg(v, fn.count(v) - 1))
        if low < 0 or count < 0 or low + count > 32:
            return DYNAMIC
        mask = WORD >> (32 - count)
        x = self.evaluate(fn.arg(v, 0), depth)
        if op == ops.UBFE:
            return x if x < 0 else x >> low & mask
        y = self.evaluate(fn.arg(v, 1), depth)
        return _worst(x, y) if x < 0 or y < 0 else x & ~(mask << low) | (y & mask) << low

    def _input(self, v: Value, depth: i64) -> i64:
        fn = self.fn
        kind = fn.detail(v)
        if kind == p.USER_WORD:
            return self.job.user_data[fn.imm(v)] if fn.imm(v) < len(self.job.user_data) else UNSTATED
        if kind == p.PARAMETER:
            parameter = self.planner.parameters[fn.imm(v)]
            given = self.job.regs.get(parameter.name, parameter.default) if parameter.source == "register" else None
            return UNSTATED if given is None else given >> int(parameter.shift) & WORD
        if kind == p.SCALAR_LOAD:
            return self._load(v, depth)
        return self._buffer_load(v, depth) if kind == p.SCALAR_BUFFER_LOAD else i64(DYNAMIC)

    def _load(self, v: Value, depth: i64) -> i64:
        fn = self.fn
        low, high = self.evaluate(fn.arg(v, 0), depth), self.evaluate(fn.arg(v, 1), depth)
        offset = self.evaluate(fn.arg(v, 2), depth)
        outcome = _worst(_worst(low, high), offset)
        if outcome >= 0:
            address = (int(low) | int(high) << 32) + int(offset + (fn.imm(v) >> p.OFFSET_SHIFT))
            outcome = self._read(v, address & 0xFFFFFFFFFFFFFFFC, fn.imm(v) & p.COUNT)
        if outcome != UNSTATED:
            return outcome
        # What user data points at is the draw's own. Anything further is the host's only if the job shows it.
        return UNSTATED if placeholder(fn, fn.arg(v, 0)) == p.USER_WORD and fn.is_const(fn.arg(v, 2)) else DYNAMIC

    def _buffer_load(self, v: Value, depth: i64) -> i64:
        fn = self.fn
        offset = outcome = self.evaluate(fn.arg(v, p.SCALAR_OFFSET), depth)
        words: list[int] = [0, 0, 0, 0]
        for index in range(3):
            word = self.evaluate(fn.arg(fn.arg(v, p.BUFFER), index), depth)
            outcome = _worst(outcome, word)
            words[index] = word
        if outcome < 0:
            return min(outcome, DYNAMIC)
        buffer = BufferDescriptor(words)
        start = int(offset + (fn.imm(v) >> p.OFFSET_SHIFT) & WORD & ~3)
        inside = max(0, min(int(fn.imm(v) & p.COUNT), (buffer.scalar_size - start + 3) // 4))
        return DYNAMIC if self._read(v, (buffer.address & ~3) + start, inside) else 0

    def _read(self, load: Value, address: int, count: i64) -> i64:
        size = 4 * (self.fn.imm(load) & p.COUNT)
        data = self.job.memory.read(address, 4 * count) if address >= steps.NULL_PAGE and count else b""
        if data is None:
            self._unreadable[load] = address
            return UNSTATED
        self._loaded[load] = data if len(data) == size else data + bytes(size - len(data))
        return 0

    def missing(self, v: Value) -> int:
        """The address of memory that the job lacks on the chain of pointers that leads to `v`, or -1."""
        fn = self.fn
        for _ in range(_MAX_DEPTH):
            v = self.peel(v)
            if v in self._unreadable:
                return self._unreadable[v]
            if (
                fn.op(v) != ops.EXTRACT
                and fn.op(v) != ops.IADD
                and not p.SCALAR_LOAD <= placeholder(fn, v) <= p.LAST_UNIFORM
            ):
                break
            v = fn.arg(v, 0)
        return -1

    def number(self, v: Value) -> i64:
        """The plan's value for one that is not DYNAMIC; for a load, the first."""
        fn = self.fn
        v = self.peel(v)
        op = fn.op(v)
        if op == ops.EXTRACT:
            return self.number(fn.arg(v, 0)) + fn.imm(v)
        number: i64 = self._numbers.get(v, -1)
        if number < 0:
            number = self._numbers[v] = self._plan(v, op)
        return number

    def _plan(self, v: Value, op: i64) -> i64:
        fn, planner = self.fn, self.planner
        if op == ops.CONST:
            return planner.const(fn.imm(v) & WORD)
        if op == ops.GUEST_VALUE:
            return self._plan_input(v)
        x = self.number(fn.arg(v, 0))
        if op == ops.READ_FIRST or op == ops.SHUFFLE:
            return x
        if op == ops.NOT or op == ops.INOT:
            return planner.binary(steps.XOR, x, planner.const(1 if op == ops.NOT else WORD))
        if op == ops.INEG:
            return planner.binary(steps.SUB, planner.const(0), x)
        if op == ops.UBFE:
            return planner.bits(x, fn.bits(fn.arg(v, 1)), fn.bits(fn.arg(v, 2)))
        y = self.number(fn.arg(v, 1))
        if op == ops.SELECT:
            return planner.add(["select", x, y, self.number(fn.arg(v, 2))])
        if op == ops.BFI:
            low, count = fn.bits(fn.arg(v, 2)), fn.bits(fn.arg(v, 3))
            kept = planner.binary(steps.AND, x, planner.const(WORD ^ WORD >> (32 - count) << low))
            placed = planner.binary(steps.SHL, planner.bits(y, 0, count), planner.const(low))
            return planner.binary(steps.OR, kept, placed)
        return planner.binary(_STEPS[op], x, y)

    def _plan_input(self, v: Value) -> i64:
        fn, planner = self.fn, self.planner
        kind = fn.detail(v)
        if kind == p.USER_WORD:
            return planner.user_word(fn.imm(v))
        if kind == p.PARAMETER:
            return planner.parameter_value(fn.imm(v))
        count, constant = fn.imm(v) & p.COUNT, fn.imm(v) >> p.OFFSET_SHIFT
        if kind == p.SCALAR_BUFFER_LOAD:
            words = [self.number(fn.arg(fn.arg(v, p.BUFFER), index)) for index in range(3)]
            offset = self.number(fn.arg(v, p.SCALAR_OFFSET))
            if constant:
                offset = planner.binary(steps.ADD, offset, planner.const(constant & WORD))
            return planner.add(["buffer_load", words[0], words[1], words[2], offset, count], count)
        low, high = self.number(fn.arg(v, 0)), self.number(fn.arg(v, 1))
        if fn.is_const(fn.arg(v, 2)):
            constant += fn.bits(fn.arg(v, 2))
        else:
            low, high = self.advance(low, high, self.number(fn.arg(v, 2)))
        return planner.load(low, high, constant, count)

    def advance(self, low: i64, high: i64, offset: i64) -> tuple[i64, i64]:
        """The plan's values for a pointer plus an unsigned offset."""
        planner = self.planner
        total = planner.binary(steps.ADD, low, offset)
        return total, planner.binary(steps.ADD, high, planner.binary(steps.LTU, total, offset))
