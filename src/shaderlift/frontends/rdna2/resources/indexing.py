"""Recognises a descriptor that is loaded from a table at an offset that only the shader knows."""

from math import gcd
from typing import Any, Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources import steps
from shaderlift.frontends.rdna2.resources.descriptors import SWIZZLE_ENABLE, BufferDescriptor
from shaderlift.frontends.rdna2.resources.tracing import DYNAMIC, Tracer, placeholder
from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value

MAX_ENTRIES: Final = 4096  # A table that may be longer is declared without a length.
_MAX_TERMS: Final = 32
_MAX_VISITS: Final = 100


@final
class _Sum:
    """An address or offset, split into what is constant, what the host knows and what it does not."""

    def __init__(self, tracer: Tracer) -> None:
        self.tracer: Final = tracer
        self.constant: i64 = 0
        self.known: Final[list[Value]] = []
        self.moving: list[Value] = []
        self.carried: list[Value] = []  # Those of `known` that a loop's phi in `moving` starts from.

    def add(self, v: Value, started: bool = False) -> None:
        tracer, fn = self.tracer, self.tracer.fn
        pending = [v]
        for _ in range(_MAX_TERMS):
            if not pending:
                return
            term = tracer.peel(pending.pop())
            if fn.is_const(term):
                self.constant += i64(0) if started else (fn.imm(term) ^ 0x80000000) - 0x80000000
            elif fn.op(term) == ops.IADD:
                pending += [fn.arg(term, 1), fn.arg(term, 0)]
            elif tracer.evaluate(term) > DYNAMIC:
                self.known.append(term)
                if started:
                    self.carried.append(term)
            elif not started:
                self.moving.append(term)
                if fn.op(term) == ops.PHI and fn.op(fn.imm(term)) == ops.LOOP:
                    self.add(fn.arg(term, 0), True)
        self.moving += pending


@final
class Table:
    """Entry n is `offset + n * stride` bytes from the base; n is `(sum(moving) * scale + bias - carried) / stride`."""

    def __init__(self) -> None:
        self.pool = ""  # If set, this is no table of the guest's but the host's pool of that name.
        self.base: list[int] = []  # Values of the plan: a pointer, or the first three dwords of a V#.
        self.address = 0  # Of entry 0, in the job's state.
        self.offset: i64 = 0
        self.stride: i64 = 0
        self.count: i64 = 0  # 0 if nothing bounds it.
        self.available: i64 = MAX_ENTRIES  # Entries in the job's state, at most.
        self.moving: list[Value] = []
        self.scale: i64 = 1
        self.carried: list[Value] = []
        self.bias: i64 = 0
        self.broadcast: Value = ops.NONE  # The wave op that the descriptor went through, if any.
        self.divergent = True  # Lanes may have different indices.
        self.dwords: i64 = 0

    def needed(self, fn: Function) -> list[Value]:
        """The values from which the shader works out the index."""
        shuffled = fn.op(self.broadcast) == ops.SHUFFLE
        return [*self.moving, *self.carried] + ([fn.arg(self.broadcast, 1)] if shuffled else [])

    def origin(self) -> dict[str, Any]:
        if self.pool:
            return {"pool": self.pool}
        layout = {"offset": self.offset, "stride": self.stride, "count": self.count, "dwords": self.dwords}
        return {"table": self.base, **layout}


@final
class _Place:
    """Where one dword is loaded from."""

    def __init__(self, tracer: Tracer, word: Value) -> None:
        fn = tracer.fn
        self.low = _Sum(tracer)
        self.high: Value = ops.NONE
        self.buffer: Value = ops.NONE
        self.indexed = False
        self.vector = False  # The plan's own tracing does not follow vector loads.
        self.offset: i64 = 0
        self.broadcast: Value = ops.NONE
        word = tracer.peel(word)
        if fn.op(word) == ops.READ_FIRST or fn.op(word) == ops.SHUFFLE:
            self.broadcast = word
            word = tracer.peel(fn.arg(word, 0))
        if fn.op(word) == ops.GLOBAL_LOAD and fn.detail(word) & ops.ACCESS_BYTES == 4:
            self.low.add(fn.arg(word, 0))
            self.high, self.offset, self.vector = fn.arg(word, 1), fn.imm(word), True
        elif fn.op(word) == ops.EXTRACT:
            load = fn.arg(word, 0)
            self.offset = (fn.imm(load) >> p.OFFSET_SHIFT) + 4 * fn.imm(word)
            self._follow(fn, load)

    def _follow(self, fn: Function, load: Value) -> None:
        kind = placeholder(fn, load)
        if kind == p.SCALAR_LOAD:
            self.low.add(fn.arg(load, 0))
            self.low.add(fn.arg(load, 2))
            self.high = fn.arg(load, 1)
        elif kind == p.SCALAR_BUFFER_LOAD or (
            kind == p.BUFFER_LOAD and not fn.imm(load) & (p.FORMATTED | p.BYTE | p.SHORT)
        ):
            self.low.add(fn.arg(load, p.VECTOR_OFFSET))
            self.low.add(fn.arg(load, p.SCALAR_OFFSET))
            self.vector = kind == p.BUFFER_LOAD
            self.indexed = fn.arg(load, p.INDEX) != ops.NONE
            if not self.indexed or not self.low.moving:
                self.buffer = fn.arg(load, p.BUFFER)
            if self.indexed:
                self.low.moving.append(fn.arg(load, p.INDEX))

    def follows(self, first: "_Place", distance: i64) -> bool:
        return (
            self.buffer == first.buffer
            and (self.high != ops.NONE or self.buffer != ops.NONE)
            and sorted(self.low.moving) == sorted(first.low.moving)
            and sorted(self.low.known) == sorted(first.low.known)
            and self.low.constant + self.offset == first.low.constant + first.offset + distance
        )


def find_table(tracer: Tracer, words: list[Value]) -> Table | None:
    """The table that holds these dwords one after another, if there is one."""
    fn = tracer.fn
    first = _Place(tracer, words[0])
    if not first.low.moving and not first.vector:
        return None
    # The rest of a T# is about compression, and drivers patch it.
    for index in range(min(len(words), 5)):
        if not _Place(tracer, words[index]).follows(first, 4 * index):
            return None
    table = Table()
    table.moving, table.carried, table.broadcast = first.low.moving, first.low.carried, first.broadcast
    if not (_base_in_buffer(tracer, first, table) if first.buffer else _base_at_pointer(tracer, first, table)):
        return None
    table.divergent = not table.broadcast and not all(_is_uniform(fn, term) for term in table.moving)
    reach: i64 = 0
    granularity = 0
    for term in table.moving:
        reach += fn.ones(term) * table.scale
        granularity = gcd(granularity, _granularity(fn, term, table.carried, []) * int(table.scale))
    table.stride = granularity if granularity and granularity % 4 == 0 else 4
    table.offset = first.offset + first.low.constant
    if reach // table.stride < MAX_ENTRIES and (table.offset >= 0 or not reach):
        table.count = reach // table.stride + 1
    else:
        # The moving part may be negative, so the table starts as early as the constants allow.
        start = max(min(first.offset, table.offset), 0)
        table.bias = (table.offset - start) // table.stride * table.stride
        table.offset -= table.bias
    table.address += int(table.offset)
    if first.buffer:
        table.available = max(0, (table.available - table.offset + table.stride - 1) // table.stride)
    table.available = min(table.available, table.count or MAX_ENTRIES)
    return table


def _base_at_pointer(tracer: Tracer, place: _Place, table: Table) -> bool:
    fn = tracer.fn
    upper = _Sum(tracer)
    upper.add(place.high)
    # The rest of the upper half is carries and signs.
    highs = [term for term in upper.known if fn.ones(term) > 1]
    if not place.low.known or len(highs) > 1 or (not highs and not upper.constant):
        return False
    high = tracer.evaluate(highs[0]) if highs else upper.constant & steps.WORD
    lows = [tracer.evaluate(term) for term in place.low.known]
    if high < 0 or min(lows) < 0:
        return False
    low_number = tracer.number(place.low.known[0])
    high_number = tracer.number(highs[0]) if highs else tracer.planner.const(high)
    table.address = int(high) << 32
    for low in lows:
        table.address += int(low)
    for term in place.low.known[1:]:
        low_number, high_number = tracer.advance(low_number, high_number, tracer.number(term))
    table.base = [low_number, high_number]
    return True


def _base_in_buffer(tracer: Tracer, place: _Place, table: Table) -> bool:
    fn = tracer.fn
    values = [fn.arg(place.buffer, index) for index in range(3)]
    words = [int(tracer.evaluate(value)) for value in values]
    if min(words) < 0 or words[1] & SWIZZLE_ENABLE or (place.indexed and place.low.known):
        return False
    buffer = BufferDescriptor([*words, 0])
    table.base = [tracer.number(value) for value in values]
    table.address, table.available = buffer.address, buffer.scalar_size
    # Offsets that the host knows are simply part of the index.
    table.moving = table.moving + [term for term in place.low.known if term not in table.carried]
    table.carried = []
    if place.indexed:
        tracer.planner.check(table.base[1], 0xBFFF0000, words[1])
        table.scale = buffer.stride
    return True


def _is_uniform(fn: Function, v: Value) -> bool:
    """Whether a value plainly comes from user data and scalar loads alone."""
    pending = [v]
    for _ in range(_MAX_VISITS):
        if not pending:
            return True
        v = pending.pop()
        op = fn.op(v)
        if 0 <= placeholder(fn, v) <= p.LAST_UNIFORM or op == ops.EXTRACT or ops.IADD <= op <= ops.SLE:
            pending += [fn.arg(v, position) for position in range(fn.count(v))]
        elif v and op != ops.CONST:
            return False
    return False


def _granularity(fn: Function, v: Value, ignored: list[Value], path: list[Value]) -> int:
    """A number that divides every value of `v`, less the ignored terms; 0 where there is nothing left."""
    op = fn.op(v)
    if v in ignored or v in path:
        return 0
    if op == ops.CONST:
        return abs(int(fn.imm(v) ^ 0x80000000) - 0x80000000)
    if len(path) < 6:
        inner = [*path, v]
        if (op == ops.SHL or op == ops.IMUL) and fn.is_const(fn.arg(v, 1)):
            factor = int(fn.imm(fn.arg(v, 1)))
            return (_granularity(fn, fn.arg(v, 0), [], inner) or 1) * (factor if op == ops.IMUL else 1 << factor)
        if op == ops.IADD or op == ops.ISUB or op == ops.SELECT or (op == ops.PHI and fn.count(v) <= 4):
            common = 0
            for position in range(1 if op == ops.SELECT else 0, fn.count(v)):
                common = gcd(common, _granularity(fn, fn.arg(v, position), ignored, inner))
            return common
    return int(fn.ones(v) & -fn.ones(v))
