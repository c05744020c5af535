"""Guest memory as a module reaches it: by a pointer that was traced to a constant bank, or by the address map."""

from __future__ import annotations

import struct
from collections.abc import Callable

from shaderlift.reflection import Binding
from shaderlift.runner.case import Case, Heap
from shaderlift.runner.errors import RunError
from shaderlift.runner.guests.items import empty, uniform_block
from shaderlift.runner.stages import Stage
from shaderlift.runner.work import BufferView, Item

BankReader = Callable[[int], bytes]
"""The bytes of a constant bank, by its number."""

_RANGE_GAP = 64
_ALIGNMENT = 256  # The most that Vulkan lets a host ask of a binding.


def memory_items(case: Case, stage: Stage, binding: Binding, bank: BankReader) -> list[Item]:
    if binding.slot == "address_map":
        return [_address_map(case.heap, binding, stage.job.device_address)]
    if binding.slot == "guest_memory":
        return [BufferView(case.heap.buffer) if case.heap.ranges else empty(binding)]
    if binding.slot == "pointer_offsets":
        offsets = bytearray(binding.size)
        for buffer in stage.reflection.resources:
            if "offset_word" in buffer.origin:
                address = _address(buffer, bank)
                distance = address - _allocation(case.heap, address) // _ALIGNMENT * _ALIGNMENT
                struct.pack_into("<I", offsets, 4 * buffer.origin["offset_word"], distance)
        return [uniform_block(bytes(offsets), binding)]
    if "offset" not in binding.origin:
        raise RunError(f"the reflection does not say where {binding.slot} is")
    address = _address(binding, bank)
    if "offset_word" in binding.origin:
        view = case.heap.view(_allocation(case.heap, address), _ALIGNMENT)
    else:
        view = case.heap.view(address, stage.job.sbuf_align or 1)
    if view is None and address:
        case.notes.append(f"{stage.name}: {binding.slot} points to {address:#x}, where there is no memory")
    return [view or empty(binding)]


def _address(binding: Binding, bank: BankReader) -> int:
    at = binding.origin["offset"]
    return int.from_bytes(bank(binding.origin["bank"])[at : at + 8], "little")


def _allocation(heap: Heap, address: int) -> int:
    """Where the range starts that a pointer is in, or just past the end of."""
    return next((start for start, length, _ in heap.ranges if start <= address <= start + length), address)


def _address_map(heap: Heap, binding: Binding, by_address: bool) -> BufferView:
    rows: list[tuple[int, int, int]] = []
    for start, length, offset in heap.ranges:
        if rows and start < rows[-1][0] + rows[-1][1] + _RANGE_GAP:
            first, _, place = rows.pop()
            if offset - place != start - first:
                raise RunError(f"the buffers at {first:#x} and {start:#x} are less than {_RANGE_GAP} bytes apart")
            start, length, offset = first, start + length - first, place
        rows.append((start, length, offset))
    if (32 if by_address else 16) * len(rows) >= binding.size:
        raise RunError(f"the address map has no room for {len(rows)} ranges")
    header, layout = ("<I28x", "<QI4xQ8x") if by_address else ("<I12x", "<QII")
    table = uniform_block(struct.pack(header, len(rows)) + b"".join(struct.pack(layout, *row) for row in rows), binding)
    if by_address:
        table.buffer.links = [(32 * number + 16, heap.buffer) for number in range(len(rows) + 1)]
    return table
