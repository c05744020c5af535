"""Runs a compute shader on buffers, a subgroup at a time, by the meanings in the ops table.

It runs the IR before the passes as well as after, so it stands in for a host that is not at hand.
"""

import functools
import itertools
from collections.abc import Callable, Generator, Mapping, Sequence
from typing import Any

from shaderlift.errors import TranslationError
from shaderlift.ir import ops
from shaderlift.ir import ports as io
from shaderlift.ir import resources as res
from shaderlift.ir.evaluate import meaning_of
from shaderlift.ir.function import TRAITS, Function
from shaderlift.ir.liveness import liveness
from shaderlift.ir.rewrite import edge_index, edge_target
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.atomics import updated
from shaderlift.ir.tables.ieee import Mode
from shaderlift.ir.tables.ops import ROWS

UNSPECIFIED = 0xBAADF00D  # What "some value" is here, so that relying on one shows.
_MASK = 0xFFFFFFFF

Words = memoryview  # Of unsigned 32-bit words.
Lanes = list[int]
Column = list[Any]  # A value's bits in each lane.
# A subgroup yields True at a barrier, and False to let others run while it loops.
_Running = Generator[bool, None, list[Column]]


def dispatch(shader: Shader, buffers: Mapping[int, Sequence[Words]], groups: Sequence[int], lanes: int = 0) -> None:
    """`buffers` has each UNIFORM and STORAGE by index."""
    if shader.stage != "cs":
        raise TranslationError("the reference interpreter runs only compute shaders")
    lanes = lanes or shader.subgroup or shader.wave
    threads = shader.threads()
    programs = {fn.index: _Program(shader, fn) for fn in [*shader.routines, shader.main]}
    for z, y, x in itertools.product(*map(range, reversed(groups))):
        memory = dict(buffers)
        for resource in shader.resources:
            if resource.kind == res.SHARED:
                memory[resource.index] = [_words(resource.words, UNSPECIFIED)]
            elif resource.kind == res.TABLE:
                memory[resource.index] = [memoryview(resource.data).cast("I")]
        running = []
        for first in range(0, threads, lanes):
            subgroup = _Subgroup(shader, programs, memory, range(first, min(first + lanes, threads)), lanes)
            subgroup.group, subgroup.groups = (x, y, z), groups
            running.append(subgroup.run(programs[-1], [], list(range(len(subgroup.threads)))))
        waiting: list[_Running] = []
        while running:
            turns = [(each, next(each, None)) for each in running]
            waiting += [each for each, at_barrier in turns if at_barrier]
            running = [each for each, at_barrier in turns if at_barrier is False]
            if not running:
                running, waiting = waiting, []


def _words(count: int, fill: int) -> Words:
    return memoryview(bytearray(fill.to_bytes(4, "little") * count)).cast("I")


class _Program:
    """A function's live steps, each with its op, operands and meaning."""

    def __init__(self, shader: Shader, fn: Function) -> None:
        self.fn = fn
        self.live = liveness(shader, fn)
        self.steps: list[tuple[int, int, list[int], Callable[..., Any] | None]] = []
        self.step_of: dict[int, int] = {}
        for v in range(fn.size):
            op = fn.op(v)
            if op > ops.PARAM and self.live.live(v):
                operands = [fn.arg(v, position) for position in range(fn.count(v))]
                meaning = None
                if ROWS[op].meaning:
                    width = 64 if ops.F64 in (fn.type(v), fn.type(operands[0])) else 32
                    detail = fn.detail(v)
                    if shader.flushed_denormals & width and TRAITS[op] & ops.HAS_MODE and op < ops.ROUND_HALF:
                        detail |= ops.FLUSH
                    meaning = meaning_of(op, fn.type(v), fn.type(operands[0]), detail)
                self.step_of[v] = len(self.steps)
                self.steps.append((v, op, operands, meaning))


class _Construct:
    def __init__(self, lanes: Lanes) -> None:
        self.unclaimed = lanes  # For a loop, those that repeat it.
        self.arrived: Lanes = []


class _Subgroup:
    def __init__(
        self,
        shader: Shader,
        programs: dict[int, _Program],
        memory: dict[int, Sequence[Words]],
        threads: range,
        size: int,
    ) -> None:
        self.shader = shader
        self.programs = programs
        self.memory = memory
        self.threads = threads
        self.size = size
        self.group: Sequence[int] = ()
        self.groups: Sequence[int] = ()
        self.clock = itertools.count()
        fill = 0 if shader.zero_locals else UNSPECIFIED
        local = [each for each in shader.resources if each.kind == res.LOCAL]
        self.private = {each.index: [_words(each.words, fill) for _ in threads] for each in local}

    def run(self, program: _Program, arguments: list[Column], active: Lanes) -> _Running:
        fn, width = program.fn, len(self.threads)
        values = _Values(fn, arguments, width)
        constructs: dict[int, _Construct] = {}
        at = 0
        while at < len(program.steps):
            v, op, operands, meaning = program.steps[at]
            at += 1
            if op == ops.RETURN and fn.index >= 0:
                return [values[x] for x in operands]
            if op <= ops.RETURN:
                active = self._control(program, values, constructs, v, op, active)
                if op == ops.END_LOOP and constructs[fn.imm(v)].unclaimed:
                    active, constructs[fn.imm(v)].unclaimed = sorted(constructs[fn.imm(v)].unclaimed), []
                    at = program.step_of[fn.imm(v)] + 1
                    yield False
                elif not active and op in (ops.IF, ops.ELSE, ops.CASE, ops.LOOP):
                    at = program.step_of[fn.arm_end(v)]
                continue
            if not active:
                continue
            columns = [values[x] for x in operands]
            if op == ops.BARRIER:
                if fn.detail(v) & ops.WAIT_WORKGROUP:
                    yield True
                continue
            if op == ops.CALL:
                returned = yield from self.run(self.programs[fn.imm(v)], columns, active)
                results = [tuple(column[lane] for column in returned) for lane in active]
            else:
                rows = columns if len(active) == width else [[column[lane] for lane in active] for column in columns]
                results = list(map(meaning, *rows)) if meaning else self._special(fn, v, op, rows, columns, active)
                if meaning and None in results:
                    results = [UNSPECIFIED if result is None else result for result in results]
            values.write(v, active, results)
        return []

    def _control(
        self, program: _Program, values: "_Values", constructs: dict[int, _Construct], v: int, op: int, active: Lanes
    ) -> Lanes:
        """The lanes that go on after a marker."""
        fn = program.fn
        if op == ops.RETURN:
            return []
        if op == ops.IF:
            condition = values[fn.arg(v, 0)]
            constructs[v] = _Construct([lane for lane in active if not condition[lane]])
            return [lane for lane in active if condition[lane]]
        if op == ops.SWITCH:
            constructs[v] = _Construct(active)
            return []
        if active:
            owner, edge = edge_target(fn, v), edge_index(fn, v)
            phis = [fn.arg(owner, position) for position in range(fn.count(owner))]
            sent = {phi: [values[fn.arg(phi, edge)][lane] for lane in active] for phi in phis if program.live.live(phi)}
            for phi, column in sent.items():
                values.write(phi, active, column)
        if op == ops.LOOP:
            constructs[v] = _Construct([])
            return active
        construct = constructs[fn.imm(v)]
        if op in (ops.CONTINUE, ops.END_LOOP):
            construct.unclaimed += active
        else:
            construct.arrived += active
        if op == ops.ELSE or (op == ops.CASE and not fn.count(v)):
            return construct.unclaimed
        if op == ops.CASE:
            labels = {fn.imm(fn.arg(v, position)) for position in range(fn.count(v))}
            selector, waiting = values[fn.arg(fn.imm(v), 0)], construct.unclaimed
            construct.unclaimed = [lane for lane in waiting if selector[lane] not in labels]
            return [lane for lane in waiting if selector[lane] in labels]
        return [] if op in (ops.BREAK, ops.CONTINUE) else sorted(construct.arrived)

    def _special(self, fn: Function, v: int, op: int, rows: list[Column], whole: list[Column], active: Lanes) -> Column:
        """The results, for the active lanes, of an op that is more than a function of its operands."""
        imm = fn.imm(v)
        if op == ops.TUPLE:
            return list(zip(*rows, strict=True)) if rows else [()] * len(active)
        if op == ops.EXTRACT:
            return [parts[imm] for parts in rows[0]]
        if op == ops.LOAD_INPUT:
            return [self._input(self.shader.ports[imm].builtin, fn.detail(v), lane) for lane in active]
        if op == ops.CLOCK:
            return [(next(self.clock), 0)] * len(active)
        if op == ops.MATRIX_FMA:
            return [_matrix_sums(whole, imm, lane) for lane in active]
        if ops.LOAD_UNIFORM <= op <= ops.BUFFER_SIZE:
            return [self._access(op, imm, fn.detail(v), *row) for row in zip(active, *rows, strict=True)]
        if op >= ops.LANE_ID:
            size = self.shader.wave if TRAITS[op] & ops.ON_WAVE else imm if op == ops.HOST_REDUCE and imm else self.size
            first = self.threads.start
            peers = [list(lanes) for _, lanes in itertools.groupby(active, lambda lane: (first + lane) // size)]
            return [result for lanes in peers for result in _across(fn, v, whole, lanes, first, size)]
        raise TranslationError(f"the reference interpreter has no {ROWS[op].name}", fn.origin(v))

    def _input(self, builtin: int, axis: int, lane: int) -> int:
        thread, size = self.threads[lane], self.shader.workgroup
        local = (thread % size[0], thread // size[0] % size[1], thread // (size[0] * size[1]))
        return {
            io.WORKGROUP_COUNT: self.groups[axis],
            io.WORKGROUP_ID: self.group[axis],
            io.LOCAL_ID: local[axis],
            io.LOCAL_INDEX: thread,
            io.GLOBAL_ID: self.group[axis] * size[axis] + local[axis],
            io.SUBGROUP_LANE: lane,
            io.SUBGROUP_ID: thread // self.size,
        }[builtin]

    def _access(self, op: int, resource: int, kind: int, lane: int, element: int, word: int = 0, *rest: int) -> Any:
        """Out of range, a load gives 0 and a store does nothing, as on a robust host."""
        choices = self.private.get(resource) or self.memory[resource]
        chosen = lane if resource in self.private else element
        words = choices[chosen] if chosen < len(choices) else _words(0, 0)
        if op == ops.BUFFER_SIZE:
            return len(words)
        if op == ops.LOAD_UNIFORM:
            word = 4 * word + rest[0]
        elif op == ops.STORE_NARROW:
            word, shift = divmod(8 * kind * word, 32)
            op, rest = ops.STORE_BITS, (rest[0] << shift, (256**kind - 1) << shift)
        if word + (op == ops.ATOMIC64) >= len(words):
            return (0, 0) if op == ops.ATOMIC64 else 0
        before = words[word]
        if op == ops.STORE:
            words[word] = rest[0]
        elif op == ops.STORE_BITS:
            words[word] = before & ~rest[1] | rest[0] & rest[1]
        elif op == ops.ATOMIC:
            words[word] = updated(kind, 32, before, rest[0], rest[1])
        elif op == ops.ATOMIC64:
            high = words[word + 1]
            after = updated(kind, 64, before | high << 32, rest[0] | rest[1] << 32, rest[2] | rest[3] << 32)
            words[word], words[word + 1] = after & _MASK, after >> 32
            return before, high
        return before


def _matrix_sums(columns: list[Column], depth: int, lane: int) -> tuple[int, ...]:
    half, single = Mode(16, 0), Mode(32, 0)
    left, right, added = columns[: 2 * depth], columns[2 * depth : 3 * depth], columns[3 * depth :]

    def line(words: list[Column], first: int) -> list[float]:
        return [half.read(word[first + c] >> at & 0xFFFF) for word in words for c in range(4) for at in (0, 16)]

    totals = []
    for row, side in itertools.product(range(2), range(2)):
        pairs = zip(line(left[row::2], lane & ~3), line(right, 8 * (lane & 3) + 4 * side), strict=True)
        product = sum(x * y for x, y in pairs)
        if len(added) == 4:
            totals.append(single.write(product + single.read(added[2 * row + side][lane])))
        else:
            totals.append(half.write(product + half.read(added[row][lane] >> 16 * side & 0xFFFF)))
    return tuple(totals) if len(added) == 4 else (totals[0] | totals[1] << 16, totals[2] | totals[3] << 16)


def _across(fn: Function, v: int, columns: list[Column], lanes: Lanes, first: int, size: int) -> Column:
    """An op's results over the active lanes of one wave or subgroup. Lane 0 of the columns is thread `first`."""
    op, imm = fn.op(v), fn.imm(v)
    places = {(first + lane) % size: lane for lane in lanes}
    if op in (ops.LANE_ID, ops.WAVE_BARRIER):
        return list(places)
    x = columns[0]
    if op == ops.LANE_BIT:
        return [(x[lane] | columns[1][lane] << 32) >> place & 1 for place, lane in places.items()]
    result: Any
    if op in (ops.BALLOT, ops.HOST_BALLOT):
        bits = sum(x[lane] << place for place, lane in places.items())
        result = tuple(bits >> shift & _MASK for shift in range(0, 128, 32))
    elif op in (ops.VOTE_ANY, ops.HOST_ANY):
        result = max(x[lane] for lane in lanes)
    elif op in (ops.VOTE_ALL, ops.HOST_ALL):
        result = min(x[lane] for lane in lanes)
    elif op in (ops.READ_FIRST, ops.HOST_READ_FIRST):
        result = x[lanes[0]]
    elif op in (ops.REDUCE, ops.HOST_REDUCE):
        result = functools.reduce(lambda a, b: updated(fn.detail(v), 32, a, b, 0), [x[lane] for lane in lanes])
    else:
        if op in (ops.SHUFFLE, ops.HOST_SHUFFLE):
            sources = [columns[1][lane] for lane in lanes]
        else:
            sources = [
                place ^ imm if op in (ops.QUAD_SWAP, ops.HOST_QUAD_SWAP) else place & ~3 | imm for place in places
            ]
        return [x[places[source]] if source in places else UNSPECIFIED for source in sources]
    return [result] * len(lanes)


class _Values(dict[int, Column]):
    """Each value's column, made when it is first touched."""

    def __init__(self, fn: Function, arguments: list[Column], width: int) -> None:
        super().__init__()
        self.fn = fn
        self.arguments = arguments
        self.width = width

    def __missing__(self, v: int) -> Column:
        fn = self.fn
        bits = fn.imm(v) % (1 << 64) if fn.is_const(v) else 0
        column = self[v] = self.arguments[fn.imm(v)] if fn.op(v) == ops.PARAM else [bits] * self.width
        return column

    def write(self, v: int, active: Lanes, results: Column) -> None:
        if len(active) == self.width:
            self[v] = results
            return
        column = self[v]
        for lane, result in zip(active, results, strict=True):
            column[lane] = result
