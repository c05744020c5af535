"""Shared and local memory as arrays of words, sized as stated, as the code provably needs, or as the guest allows."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia.program import Program
from shaderlift.ir import ops, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.idioms import word_index
from shaderlift.ir.resources import Resource
from shaderlift.limits import MAX_LOCAL_BYTES, MAX_SHARED_BYTES, too_large

_MAXWELL_SHARED_BYTES: Final = 48 * 1024
_AMPERE_SHARED_BYTES: Final = 99 * 1024
_WIDEST_ACCESS: Final = 4  # Words.
_SEARCH_DEPTH: Final = 6


def upper_bound(fn: Function, v: Value, depth: i64 = _SEARCH_DEPTH) -> i64:
    """A number that `v` never exceeds; often lower than its possible bits suggest."""
    bound = fn.ones(v)
    op = fn.op(v)
    if depth == 0:
        return bound
    if op == ops.SELECT:
        return min(bound, max(upper_bound(fn, fn.arg(v, 1), depth - 1), upper_bound(fn, fn.arg(v, 2), depth - 1)))
    if op != ops.IADD and op != ops.IMUL and op != ops.SHL and op != ops.UMIN:
        return bound
    x, y = upper_bound(fn, fn.arg(v, 0), depth - 1), upper_bound(fn, fn.arg(v, 1), depth - 1)
    if op == ops.UMIN:
        return min(x, y)
    if op == ops.IADD:
        return min(bound, x + y)
    if op == ops.SHL:
        return min(bound, x << y) if y < 31 else bound
    return min(bound, x * y) if (x | y) < 0x80000000 else bound


@final
class Arrays:
    def __init__(self, builder: Builder, program: Program) -> None:
        self.b: Final = builder
        self.program: Final = program
        self._shared: Resource | None = None
        self._local: Resource | None = None
        self._counter: Resource | None = None

    def shared(self) -> Resource:
        memory = self._shared
        if memory is None:
            if self.program.stage != "cs":
                raise TranslationError("only a compute shader has shared memory", self.b.origin)
            if self.program.shared_bytes > MAX_SHARED_BYTES:
                raise too_large("bytes of shared memory", MAX_SHARED_BYTES)
            memory = self._shared = self.b.shader.add_resource(resources.SHARED, "shared")
            memory.words = (self.program.shared_bytes + 3) >> 2
            self.b.shader.depend_on("shared")
        return memory

    def local(self) -> Resource:
        memory = self._local
        if memory is None:
            if self.program.local_bytes > MAX_LOCAL_BYTES:
                raise too_large("bytes of local memory", MAX_LOCAL_BYTES)
            memory = self._local = self.b.shader.add_resource(resources.LOCAL, "local")
        return memory

    def counter(self) -> Resource:
        """A shared word that the guest cannot see."""
        memory = self._counter
        if memory is None:
            memory = self._counter = self.b.shader.add_resource(resources.SHARED, "barrier_count")
            memory.words = 1
        return memory

    def shared_word(self, address: Value, size: i64) -> Value:
        """The index of the first word of an access. Past the end, where the guest would fault, it is the last."""
        memory = self.shared()
        stated = self.program.shared_bytes
        most: i64 = _AMPERE_SHARED_BYTES if self.program.ampere else _MAXWELL_SHARED_BYTES
        end = upper_bound(self.b.fn, address) + size
        if stated == 0:
            if end > most:
                self.b.shader.note(f"no `shared` size was given and the code sets no bound: assumed {most} bytes")
            memory.words = max(memory.words, (min(end, most) + 3) >> 2)
        if end <= memory.words * 4:
            return word_index(self.b, address)
        if self.b.fn.is_const(address) or size > memory.words * 4:
            raise TranslationError(f"an access past the {memory.words * 4} bytes of shared memory", self.b.origin)
        return self.b.umin(word_index(self.b, address), self.b.const(memory.words - ((size + 3) >> 2)))

    def local_word(self, address: Value, size: i64, stores: bool) -> Value:
        """Likewise. An access past the end goes to spare words, where it harms nothing."""
        memory = self.local()
        limit = self.program.local_bytes
        end = upper_bound(self.b.fn, address) + size
        if limit == 0:
            limit = MAX_LOCAL_BYTES
            if stores:
                self.program.local_stored = max(self.program.local_stored, end)
            else:
                self.program.local_loaded = max(self.program.local_loaded, end)
            if end > limit:
                self.b.shader.note(
                    f"no `local_memory` size was given and the code sets no bound: assumed {limit} bytes"
                )
        words = (min(end, limit) + 3) >> 2
        if end <= limit:
            memory.words = max(memory.words, words)
            return word_index(self.b, address)
        memory.words = max(memory.words, words + _WIDEST_ACCESS)
        return self.b.umin(word_index(self.b, address), self.b.const(words))
