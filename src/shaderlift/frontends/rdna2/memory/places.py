"""A byte address in one of the memories, with the loads, stores and atomics that reach it."""

from typing import Final, final

from mypy_extensions import i64, mypyc_attr

from shaderlift.frontends.rdna2 import wide
from shaderlift.frontends.rdna2.memory.alignment import is_aligned, is_beside_code
from shaderlift.frontends.rdna2.memory.arrays import only_array, scratch_array
from shaderlift.frontends.rdna2.memory.atomics import ArrayAtomics, GlobalAtomics
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value
from shaderlift.ir.idioms import add64, word_index
from shaderlift.ir.ops import NONE, TRUE, ZERO
from shaderlift.ir.resources import LOCAL, SHARED, STORAGE, Resource
from shaderlift.limits import MAX_SHARED_BYTES, too_large


@final
@mypyc_attr(acyclic=True)
class Place:
    """In an array of words, or with no `memory` at the guest address `low`, `high`; plus `offset`.

    Outside an array, a load gives 0 and a store does nothing.
    """

    def __init__(
        self, wave: Wave, memory: Resource | None, low: Value, high: Value, offset: i64, detail: i64 = 0
    ) -> None:
        self.wave: Final = wave
        self.b: Final = wave.b
        self.memory: Final = memory
        self.low: Final = low
        self.high: Final = high  # In an array, its size in words.
        self.offset: Final = offset
        self.detail: Final = detail

    def moved(self, by: i64) -> "Place":
        return Place(self.wave, self.memory, self.low, self.high, self.offset + by, self.detail)

    def _address(self) -> Value:
        return self.b.offset(self.low, self.offset)

    def _word(self) -> Value:
        return word_index(self.b, self._address())

    def _is_aligned(self, size: i64) -> bool:
        pointers: i64 = 1 if self.memory is None and not is_beside_code(self.wave, self.high) else 0
        return not self.offset & size - 1 and is_aligned(self.wave, self.low, size, pointers)

    def _shift(self) -> Value:
        return self.b.shl(self.b.masked(self._address(), 3), self.b.const(3))

    def load(self, size: i64 = 4) -> Value:
        """One, two or four bytes, filled with zeros."""
        b = self.b
        if not self._is_aligned(size):
            return b.field(
                wide.funnel_right(b, self._holder(), self.moved(size - 1)._holder(), self._shift()), 0, 8 * size
            )
        if self.memory is None:
            return b.global_load(self.low, self.high, self.offset, size | self.detail)
        return self._holder() if size == 4 else b.ubfe(self._holder(), self._narrow_shift(size), b.const(8 * size))

    def _narrow_shift(self, size: i64) -> Value:
        return self.b.shl(self.b.masked(self._address(), 4 - size), self.b.const(3))

    def _holder(self) -> Value:
        """The word that the address is in."""
        b, memory = self.b, self.memory
        if memory is None:
            low, high = add64(b, self.low, self.high, b.const(self.offset), b.const(self.offset >> 32))
            return b.global_load(b.masked(low, ~3), high, 0, 4 | self.detail)
        word = self._word()
        inside = b.ult(word, self.high)
        return b.select(inside, b.load(memory, b.select(inside, word, ZERO), NONE, self.detail), ZERO)

    def inside(self, size: i64 = 1) -> Value:
        """The condition under which to store or update so many bytes."""
        return TRUE if self.memory is None else self.b.ult(self.moved(size - 1 & -4)._word(), self.high)

    def store(self, v: Value, size: i64 = 4) -> None:
        b = self.b
        if self._is_aligned(size):
            self._store_aligned(v, size)
            return
        b.begin_if(b.ieq(b.masked(self._address(), size - 1), ZERO))
        self._store_aligned(v, size)
        b.begin_else()
        for byte in range(size):
            self.moved(byte)._store_aligned(b.field(v, 8 * byte, 8), 1)
        b.end_if()

    def _store_aligned(self, v: Value, size: i64) -> None:
        b, memory = self.b, self.memory
        if memory is None:
            b.global_store(self.low, self.high, self.offset, v, size | self.detail)
        else:
            inside = self.inside()
            if inside != TRUE:
                b.begin_if(inside)
            if size == 4:
                b.store(memory, self._word(), v, NONE, self.detail)
            else:
                shift = self._narrow_shift(size)
                b.store_bits(memory, self._word(), b.shl(v, shift), b.shl(b.const((1 << 8 * size) - 1), shift))
            if inside != TRUE:
                b.end_if()

    def atomic(self, kind: i64, data: list[Value], other: list[Value]) -> list[Value]:
        """As `Atomics.update`."""
        if self.memory is None:
            return GlobalAtomics(self.b, self.low, self.high, self.offset).update(kind, data, other, TRUE)
        return ArrayAtomics(self.b, self.memory, self._word()).update(kind, data, other, self.inside(4 * len(data)))


def scratch_place(wave: Wave, address: Value, offset: i64) -> Place:
    if wave.scratch is None:
        wave.scratch = scratch_array(wave.b, wave.job)
    return Place(wave, wave.scratch, address, wave.b.const(wave.scratch.words), offset)


def lds_place(wave: Wave, address: Value, offset: i64) -> Place:
    if not wave.has_workgroup():
        return _own_lds_place(wave, address, offset)
    if wave.lds is None:
        if wave.lds_bytes <= 0:
            raise wave.refuse("uses LDS, and so needs its size in RSRC2 or in the job field `shared`")
        if wave.lds_bytes > MAX_SHARED_BYTES:
            raise too_large("bytes of LDS", MAX_SHARED_BYTES)
        wave.lds = only_array(wave.shader, SHARED, "lds", wave.lds_bytes)
    return Place(wave, wave.lds, address, wave.b.const(wave.lds.words), offset)


def _own_lds_place(wave: Wave, address: Value, offset: i64) -> Place:
    """With no workgroup, LDS is spill space: rows of one word for each lane, which become a private array."""
    b, fn = wave.b, wave.fn
    address = b.offset(address, offset)
    row = fn.bits(b.isub(address, b.shl(wave.lane_id(), b.const(2))))
    if wave.lds is None:
        wave.lds = only_array(wave.shader, LOCAL, "lds", min(wave.lds_bytes, MAX_SHARED_BYTES) if wave.solo else i64(0))
    if wave.solo and (row < 0 or row < wave.lds_bytes):
        if wave.lds_bytes <= 0:
            raise wave.refuse("uses LDS, and so needs its size in the job field `shared`")
    elif row < 0 or row >= MAX_SHARED_BYTES or (row % (4 * wave.size) and not wave.solo):
        raise wave.refuse("in this stage LDS can only hold each lane's own words")
    else:
        address = b.const(row if wave.solo else row // wave.size)
        wave.lds.words = max(wave.lds.words, (fn.imm(address) >> 2) + 4)
    return Place(wave, wave.lds, address, b.const(wave.lds.words), 0)


def gds_place(wave: Wave, address: Value, offset: i64) -> Place:
    """GDS is a storage buffer that the host binds."""
    memory = only_array(wave.shader, STORAGE, "gds")
    memory.coherent = True
    return Place(wave, memory, address, wave.b.buffer_size(memory), offset, ops.VOLATILE)
