"""A case: the jobs, the guest state that they run in, and what to read back."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from shaderlift.runner.trace import Trace
from shaderlift.runner.work import Buffer, BufferView, Draw, Image, Sampler


class CaseJob(NamedTuple):
    code: bytes
    fields: dict[str, Any]


@dataclass
class Entry:
    name: str
    bind: str | None
    stage: str | None
    address: int | None


@dataclass
class CaseBuffer(Entry):
    view: BufferView
    """Part of the heap, if the buffer has an address. Its format is the case's."""
    stride: int

    @property
    def data(self) -> bytes:
        return self.view.buffer.data[self.view.offset : self.view.offset + self.view.length]


@dataclass
class CaseTexture(Entry):
    image: Image
    sampler: str | None


@dataclass
class CaseSampler(Entry):
    sampler: Sampler


class Range(NamedTuple):
    """Guest memory from `address` on lies in the heap from `offset` on."""

    address: int
    size: int
    offset: int


@dataclass
class Heap:
    """All guest memory that has an address, in one buffer, so that every way of reaching it sees the same bytes."""

    buffer: Buffer
    ranges: list[Range]
    """By rising address; none touch. An offset equals its address modulo any alignment that a host asks for."""

    def view(self, address: int, alignment: int = 1, size: int | None = None) -> BufferView | None:
        """From `address` rounded down, to `size` bytes past it or the end of its range. None outside guest memory."""
        for start, length, offset in self.ranges:
            if start <= address < start + length:
                before = address % alignment
                rest = -(-(start + length) // 4) * 4 - address
                return BufferView(self.buffer, offset + address - start - before, before + min(rest, size or rest))
        return None

    def read(self, address: int, size: int) -> bytes | None:
        """What memory holds before the run, or None unless all of it is there."""
        for start, length, offset in self.ranges:
            if start <= address and address + size <= start + length:
                return self.buffer.data[offset + address - start :][:size]
        return None


@dataclass
class Case:
    jobs: list[CaseJob]
    overrides: dict[str, Any]
    """Fields that go over those of every job and of the host."""
    buffers: list[CaseBuffer]
    textures: list[CaseTexture]
    samplers: list[CaseSampler]
    heap: Heap
    dispatch: tuple[int, int, int] | None
    draw: Draw | None
    """Without its modules."""
    read: dict[str, BufferView | Image]
    threads: tuple[int, int, int] | None = None
    """The dispatch's size, where its last workgroups are partial."""
    notes: list[str] = field(default_factory=list)
    """What binding had to assume, such as zeros for a slot that the case leaves empty."""
    trace: Trace | None = None
    """Set by binding, if a stage is traced."""


Found = TypeVar("Found", bound=Entry)


def bound_at(entries: Iterable[Found], slot: str, stage: str) -> Found | None:
    """The entry at a guest slot. One for the stage goes before one for all stages."""
    candidates = [entry for entry in entries if entry.bind == slot and entry.stage in (stage, None)]
    return min(candidates, key=lambda entry: entry.stage is None, default=None)
