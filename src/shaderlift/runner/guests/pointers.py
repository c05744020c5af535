"""Guest memory as a module reaches it: by a pointer that was traced to a constant bank, or by the address map."""

from __future__ import annotations

from collections.abc import Callable

from shaderlift.reflection import Binding
from shaderlift.runner.case import Case
from shaderlift.runner.errors import RunError
from shaderlift.runner.guests.items import empty
from shaderlift.runner.stages import Stage
from shaderlift.runner.work import Item

BankReader = Callable[[int], bytes]
"""The bytes of a constant bank, by its number."""

_DESCRIPTOR_BYTES = 16


def memory_items(case: Case, stage: Stage, binding: Binding, bank: BankReader) -> list[Item]:
    entry = next((each for each in stage.reflection.sbufs if each.binding == binding.binding), None)
    if entry is None:
        raise RunError(f"the reflection does not say where {binding.slot} is")
    items: list[Item] = []
    for index in range(binding.array):
        at = 4 * entry.cb_offset + binding.origin.get("stride", _DESCRIPTOR_BYTES) * index
        address = int.from_bytes(bank(entry.cb_slot)[at : at + 8], "little")
        view = case.heap.view(address, stage.job.sbuf_align or 1)
        if view is None and binding.array == 1:
            case.notes.append(f"{stage.name}: {binding.slot} points to {address:#x}, where there is no memory")
        items.append(view or empty(binding))
    return items
