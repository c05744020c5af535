"""Reads back the values that a module translated with the job's `trace` has written."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from shaderlift.ir import ops
from shaderlift.ir.tables.ops import ROWS
from shaderlift.job import Job
from shaderlift.runner.work import Buffer

TRACE_SLOT = "trace"
MOST_STEPS = 1 << 18
_USUAL_EXPONENTS = range(100, 155)
_RECORD = struct.Struct("<BBHiQ")


class Step(NamedTuple):
    offset: int
    """Of the guest's instruction, or -1 for the stage's own inputs and outputs."""
    text: str


@dataclass
class Trace:
    """`buffer` is bound to the traced stage, and holds its values after the run."""

    code: bytes
    job: Job
    buffer: Buffer = field(default_factory=lambda: Buffer(bytes(_RECORD.size * (MOST_STEPS + 1)), TRACE_SLOT))

    def step_count(self) -> int:
        """With those for which there was no room."""
        return int.from_bytes(self.buffer.data[:4], "little")

    def runs(self) -> list[list[Step]]:
        """The steps of each time that the lane ran: a pixel does so for each primitive that covers it."""
        found: dict[int, list[Step]] = {}
        records = self.buffer.data[_RECORD.size :][: _RECORD.size * self.step_count()]
        for kind, op, run, offset, bits in _RECORD.iter_unpack(records):
            if kind != ops.VOID:
                found.setdefault(run, []).append(Step(offset, f"{ROWS[op].name} = {_shown(kind, bits)}"))
        return [found[run] for run in sorted(found)]


def _shown(kind: int, bits: int) -> str:
    if kind == ops.BOOL:
        return "true" if bits else "false"
    data = bits.to_bytes(8, "little")
    if kind == ops.F64:
        return f"{bits:#x} ({struct.unpack('<d', data)[0]:.17g})"
    # A guest's registers have no types, so the bits are read in the way that is likelier.
    exponent = bits >> 23 & 0xFF
    if exponent in _USUAL_EXPONENTS or (kind == ops.F32 and exponent):
        return f"{bits:#x} ({struct.unpack_from('<f', data)[0]:.9g})"
    return f"{bits:#x} ({struct.unpack_from('<i', data)[0]})"
