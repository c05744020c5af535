"""Where a descriptor may come from: one place that the host can find, a choice of several, or a table."""

from struct import unpack
from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources.indexing import Table, find_table
from shaderlift.frontends.rdna2.resources.planner import Planner
from shaderlift.frontends.rdna2.resources.tracing import DYNAMIC, Tracer
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE, TRUE
from shaderlift.ir.resources import Resource
from shaderlift.ir.rewrite import Rewriter

MAX_CHOICES: Final = 16

BUFFER: Final = 0
IMAGE: Final = 1
SAMPLER: Final = 2


@final
class Source:
    """One place. Without a `table`, `numbers` are the plan's values for its dwords and `words` the job's."""

    def __init__(self, numbers: list[int], words: list[int], table: Table | None) -> None:
        self.numbers: Final = numbers
        self.words = words
        self.table = table
        self.written = False
        self.bindings: dict[int, Resource] = {}  # By how it is used.


@final
class Choice:
    """A source of one descriptor, and the selects and phis that lead to it: each with the operand that it takes."""

    def __init__(self, source: Source, path: list[tuple[Value, i64]]) -> None:
        self.source: Final = source
        self.path: Final = path
        self.compared = False  # The descriptor's own dwords say whether it holds, and not the path's conditions.


def visible(fn: Function, v: Value, at: Value) -> bool:
    """Whether the op `at` could use `v`."""
    scope = fn.scope(v)
    return fn.is_const(v) or (v < at and (scope == NONE or at < fn.arm_end(scope)))


def fixed_bits(b: Builder, planner: Planner, source: Source, index: i64, mask: i64) -> i64:
    """Bits of a descriptor's dword that the module is made for."""
    word: i64 = source.words[index]
    if word < 0:
        raise TranslationError("needs a descriptor that `user_data` and `memory` do not give", b.origin)
    planner.check(source.numbers[index], mask, word)
    return word & mask


def condition_of(copier: Rewriter, planner: Planner, descriptor: Value, choices: list[Choice], index: i64) -> Value:
    """In the copy: whether a descriptor is this one of its choices, given that it is no earlier one."""
    b, old = copier.b, copier.old
    condition: Value = TRUE
    if index == len(choices) - 1:
        return condition
    choice = choices[index]
    if not choice.compared:
        for select, position in choice.path:
            truth = copier.new(old.arg(select, 0))
            condition = b.and_(condition, truth if position == 1 else b.not_(truth))
        return condition
    numbers = choice.source.numbers
    for word in range(min(len(numbers), 5)):
        if any(later.source.numbers[word : word + 1] != [numbers[word]] for later in choices[index + 1 :]):
            condition = b.and_(condition, b.ieq(copier.operand(descriptor, word), planner.read(b, numbers[word])))
    return condition


@final
class Finder:
    """Traces descriptors. Two with the same dwords share a source, and so their bindings."""

    def __init__(self, fn: Function) -> None:
        self.fn: Final = fn
        self.missing = -1  # After a failure: the guest memory for want of which it failed, or -1.
        self._kind: i64 = BUFFER  # Of the descriptor being traced. The same dwords may serve as several kinds.
        self._sources: dict[object, Source] = {}

    def choices(self, start: Tracer, descriptor: Value, kind: i64) -> list[Choice]:
        """Nothing if it cannot be traced."""
        fn = self.fn
        self._kind = kind
        values = [fn.arg(descriptor, index) for index in range(fn.count(descriptor))]
        found: list[Choice] = []
        pending: list[tuple[Tracer, list[tuple[Value, i64]]]] = [(start, [])]
        for tracer, path in pending:
            if path and tracer.peel(values[0]) == NONE:
                continue  # A loop that passes the descriptor on unchanged.
            words = [int(tracer.evaluate(value)) for value in values]
            blame: i64 = DYNAMIC - min(words)
            if blame < 0:
                found.append(Choice(self._source([int(tracer.number(value)) for value in values], words), path))
                continue
            source = self._loaded(tracer, values, descriptor)
            if source is not None and (kind != BUFFER or source.table is None):
                found.append(Choice(source, path))
            elif blame == NONE or len(pending) + fn.count(blame) > 2 * MAX_CHOICES:
                self.missing = tracer.missing(values[0])
                return []
            else:
                for position in range(1 if fn.op(blame) == ops.SELECT else 0, fn.count(blame)):
                    pending.append((tracer.assuming(blame, position), [*path, (blame, position)]))
        return found

    def _loaded(self, tracer: Tracer, values: list[Value], descriptor: Value) -> Source | None:
        """The source of a descriptor that a table holds, or that a vector load takes from a known address."""
        fn = self.fn
        dwords = 4 if fn.is_const(values[-1]) else len(values)
        table = find_table(tracer, values[:dwords])
        if table is None or not all(visible(fn, v, descriptor) for v in table.needed(fn)):
            return None
        table.dwords = dwords
        data = None if table.moving or len(table.base) != 2 else tracer.job.memory.read(table.address, 4 * dwords)
        if data is None:
            return self._table_source(table)
        first = int(tracer.planner.load(table.base[0], table.base[1], table.offset, dwords))
        numbers = [*range(first, first + dwords), *[int(tracer.planner.const(0))] * (len(values) - dwords)]
        return self._source(numbers, [*unpack(f"<{dwords}I", data), *[0] * (len(values) - dwords)])

    def _source(self, numbers: list[int], words: list[int]) -> Source:
        key = (self._kind, *numbers)
        source = self._sources.get(key)
        if source is None:
            source = self._sources[key] = Source(numbers, words, None)
        return source

    def pool(self, kind: i64) -> list[Choice]:
        """The choice for a descriptor that cannot be traced."""
        table = Table()
        table.pool = "images" if kind == IMAGE else "samplers"
        return [Choice(self._table_source(table), [])]

    def _table_source(self, table: Table) -> Source:
        """Each access has its own index, but all those to one table share its bindings."""
        key = (self._kind, table.pool, tuple(table.base), table.offset, table.stride, table.count, table.dwords)
        source = Source([], [], table)
        source.bindings = self._sources.setdefault(key, source).bindings
        return source


@final
class Fork:
    """Does an access in one of several ways. Each way has an arm of its own, or with `eager` all run."""

    def __init__(self, b: Builder, eager: bool = False) -> None:
        self.b: Final = b
        self.eager = eager
        self._conditions: Final[list[Value]] = []
        self._results: Final[list[list[Value]]] = []
        self._variables: Final[list[i64]] = []

    def begin(self, condition: Value) -> None:
        """The first way whose condition holds is taken, and the last has TRUE. All are made before the first begins."""
        b = self.b
        if not self.eager:
            if self._conditions:
                b.begin_else()
            b.begin_if(condition)
        self._conditions.append(condition)

    def give(self, results: list[Value]) -> None:
        self._results.append(results)
        if not self.eager:
            while len(self._variables) < len(results):
                self._variables.append(self.b.variable())
            for index in range(len(results)):
                self.b.set(self._variables[index], results[index])

    def join(self) -> list[Value]:
        b = self.b
        if self.eager:
            joined = self._results.pop()
            while self._results:
                results = self._results.pop()
                condition = self._conditions[len(self._results)]
                joined = [b.select(condition, results[index], joined[index]) for index in range(len(joined))]
            return joined
        for _ in self._conditions:
            b.end_if()
        joined = [b.get(variable) for variable in self._variables]
        for variable in self._variables:
            b.forget(variable)
        return joined
