"""The support buffer, which any guest's module may bind."""

from __future__ import annotations

import struct

from shaderlift.reflection import Binding
from shaderlift.runner.case import Case, bound_at
from shaderlift.runner.guests.items import uniform_block
from shaderlift.runner.work import Item

SUPPORT_SLOT = "support"


def support_item(case: Case, stage: str, binding: Binding) -> Item:
    """The case's own, or that of a host that draws at the game's resolution."""
    if given := bound_at(case.buffers, SUPPORT_SLOT, stage):
        return uniform_block(given.data, binding)
    width, height = case.draw.size if case.draw else (1, 1)
    data = bytearray(1392)
    struct.pack_into("<8f", data, 144, 2 / width, 2 / height, 1, 0, width, height, 0, 0)
    for index in range(73):
        struct.pack_into("<f", data, 192 + 16 * index, 1)
    return uniform_block(bytes(data), binding)
