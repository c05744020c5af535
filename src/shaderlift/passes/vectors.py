"""Loads and stores of neighbouring words of a buffer, as vectors. NVIDIA's driver never merges them itself."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import ops
from shaderlift.ir.function import Function, Value, zeros
from shaderlift.ir.liveness import functions, liveness
from shaderlift.ir.resources import LOCAL, SHARED, STORAGE, TABLE, UNIFORM, Resource
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.job import Job

_MOST_WORDS: Final = 16  # In a run, all of which are in registers at once.
_MOST_RUNS: Final = 8  # That are open together.
_FARTHEST: Final = 1 << 28
_DEPTH: Final = 4
_ANY_ALIGNMENT: Final[i64] = 1 << 16


def use_vectors(shader: Shader, job: Job) -> None:
    if not job.vector_access or job.target != "spirv":
        return
    for fn in functions(shader):
        runs = _Finder(shader, fn).runs
        if runs:
            _Merger(shader, fn, runs).run()


@final
class _Run:
    """Loads, or stores, at constant distances from one index, that may all be done at one moment."""

    def __init__(self, op: i64, buffer: Resource, element: Value, base: Value) -> None:
        self.op: Final = op
        self.buffer: Final = buffer
        self.element: Final = element
        self.base: Final = base
        self.accesses: Final[dict[int, int]] = {}  # By distance, in order.
        self.vectors: Final[list[tuple[int, int]]] = []  # The distance and words of each.

    def choose_vectors(self, widest: i64) -> None:
        """At distances that are multiples of their size, since the index is most often aligned."""
        for start in sorted({distance & ~3 for distance in self.accesses}):
            present = [start + word in self.accesses for word in range(4)]
            if widest >= 4 and present.count(True) >= (3 if self.op == ops.LOAD else 4):
                self.vectors.append((start, 4))
            elif widest >= 2:
                self.vectors.extend([(start + word, 2) for word in (0, 2) if present[word] and present[word + 1]])

    def members(self) -> list[int]:
        """The distances that the vectors cover."""
        return [at for start, words in self.vectors for at in range(start, start + words) if at in self.accesses]


@final
class _Finder:
    def __init__(self, shader: Shader, fn: Function) -> None:
        self.fn: Final = fn
        self.runs: Final[list[_Run]] = []
        self.open: list[_Run] = []
        uses = liveness(shader, fn).uses
        for v in range(fn.size):
            op = fn.op(v)
            if op < ops.IF or not uses[v]:
                continue
            traits = shader.traits_of(fn, v)
            if op != ops.CALL and traits & ops.ON_RESOURCE:
                memory = shader.resources[fn.imm(v)]
                is_plain = (op == ops.LOAD or op == ops.STORE) and not fn.detail(v) & ops.VOLATILE
                if is_plain and memory.kind == STORAGE:
                    self._add(v, memory)
                elif memory.kind != UNIFORM and not (is_plain and memory.kind in (SHARED, LOCAL, TABLE)):
                    self._close(self.open)
            elif traits & (ops.EFFECT | ops.READS | ops.STRUCTURE | ops.ON_RESOURCE):
                self._close(self.open)

    def _add(self, v: Value, buffer: Resource) -> None:
        fn = self.fn
        op, element, base = fn.op(v), fn.arg(v, 0), fn.arg(v, 1)
        distance: i64 = 0
        if 0 <= fn.bits(base) < _FARTHEST:
            base, distance = ops.ZERO, fn.bits(base)
        elif fn.op(base) == ops.IADD and 0 <= fn.bits(fn.arg(base, 1)) < _FARTHEST:
            base, distance = fn.arg(base, 0), fn.bits(fn.arg(base, 1))
        own: _Run | None = None
        ended = self.open[:1] if len(self.open) >= _MOST_RUNS else []
        for run in self.open[len(ended) :]:
            if run.op == op and run.buffer is buffer and run.element == element and run.base == base:
                if distance in run.accesses or len(run.accesses) >= _MOST_WORDS:
                    ended.append(run)
                else:
                    own = run
            elif ops.STORE in (op, run.op) and (run.buffer is buffer or run.buffer.aliased or buffer.aliased):
                ended.append(run)
        self._close(ended)
        if own is None:
            own = _Run(op, buffer, element, base)
            self.open.append(own)
        own.accesses[distance] = v

    def _close(self, ended: list[_Run]) -> None:
        if ended:
            for run in ended:
                if len(run.accesses) > 1:
                    run.choose_vectors(_likely_alignment(self.fn, run.base, _DEPTH))
                    if run.vectors:
                        self.runs.append(run)
            self.open = [run for run in self.open if run not in ended]


def _likely_alignment(fn: Function, v: Value, depth: i64) -> i64:
    """A power of 2. An index that steps by an odd size is misaligned in some lanes of every subgroup."""
    op, ones = fn.op(v), fn.ones(v)
    if not depth or op not in (ops.IADD, ops.IMUL, ops.UMIN, ops.SHL, ops.SHR, ops.SAR):
        return _ANY_ALIGNMENT
    likely, constant = _likely_alignment(fn, fn.arg(v, 0), depth - 1), fn.bits(fn.arg(v, 1))
    if op == ops.IADD:
        likely = min(likely, _likely_alignment(fn, fn.arg(v, 1), depth - 1))
    elif op == ops.IMUL and constant > 0:
        likely = constant & -constant
    elif op != ops.UMIN and 0 <= constant < 32:
        likely = likely << constant if op == ops.SHL else likely >> constant
    return min(max(likely, ones & -ones), _ANY_ALIGNMENT)


@final
class _Merger(Rewriter):
    """Loads move up to the first of their run, and stores down to the last."""

    def __init__(self, shader: Shader, old: Function, runs: list[_Run]) -> None:
        super().__init__(shader, old)
        self.runs: Final = runs
        self.places: Final = zeros(old.size)  # A run's number from 1 where it is done, and -1 for the rest.
        for number in range(len(runs)):
            members = [runs[number].accesses[distance] for distance in runs[number].members()]
            for v in members:
                self.places[v] = -1
            self.places[min(members) if runs[number].op == ops.LOAD else max(members)] = number + 1

    def rewrite(self, v: Value) -> Value:
        place = self.places[v]
        if not place:
            return self.copy(v)
        if place > 0:
            self._merge(self.runs[place - 1])
        return self.copies[v]

    def _merge(self, run: _Run) -> None:
        b, members = self.b, run.members()
        element, base = self.new(run.element), self.new(run.base)
        variables = [b.temporary(ops.ZERO) for _ in members] if run.op == ops.LOAD else []
        b.begin_if(self._fits(run, element, base))
        for start, words in run.vectors:
            index = b.shr(b.offset(base, start), b.const(words // 2))
            if run.op == ops.STORE:
                stored = vec[i64]([self.operand(run.accesses[start + word], 2) for word in range(words)])
                parts = b.emit_many(ops.TUPLE, ops.PARTS, stored)
                b.emit(ops.STORE_VECTOR, ops.VOID, element, index, parts, run.buffer.index, words)
                continue
            parts = b.emit(ops.LOAD_VECTOR, ops.PARTS, element, index, -1, run.buffer.index, words)
            for word in range(words):
                if start + word in run.accesses:
                    b.set(variables[members.index(start + word)], b.extract(parts, word))
        b.begin_else()
        for at in range(len(members)):
            index = b.offset(base, members[at])
            if run.op == ops.STORE:
                b.store(run.buffer, index, self.operand(run.accesses[members[at]], 2), element)
            else:
                b.set(variables[at], b.load(run.buffer, index, element))
        b.end_if()
        for at in range(len(variables)):
            self.copies[run.accesses[members[at]]] = b.take(variables[at])

    def _fits(self, run: _Run, element: Value, base: Value) -> Value:
        """Whether the vectors are aligned, and in bounds where that matters: a host may drop all of one that is not."""
        b, shader = self.b, self.shader
        if all(self._is_the_guests(run, start, words) for start, words in run.vectors):
            return ops.TRUE
        widest = max([words for _, words in run.vectors])
        aligned = b.ieq(b.masked(base, widest - 1), ops.ZERO)
        has_gaps = sum([words for _, words in run.vectors]) > len(run.members())
        may_be_cut = has_gaps or shader.relies_on_robust_buffers or shader.loads_past_buffers
        if not may_be_cut or run.buffer.granule % widest == 0:
            return aligned
        last = b.offset(b.umin(base, b.const(1 << 31)), run.vectors[-1][0] + run.vectors[-1][1] - 1)
        return b.and_(aligned, b.ult(last, b.buffer_size(run.buffer, element)))

    def _is_the_guests(self, run: _Run, start: i64, words: i64) -> bool:
        """Whether a vector lies within one aligned access of the guest."""
        word: i64 = 0 if start in run.accesses else 1
        place = self.old.detail(run.accesses[start + word]) >> ops.PLACE_SHIFT
        return place >= words and place % words == word
