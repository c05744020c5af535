"""Finds where code relies on a wave's lanes making each LDS access together, before any makes the next.

Compilers write no barrier for that. We put one before each access that may conflict with the one before it.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes
from shaderlift.frontends.rdna2 import program as ends
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.function import Value

_READ: Final = 1
_WRITE: Final = 2
_NOBODY: Final = -1
_SEVERAL: Final = -2


@final
class History:
    """What the last LDS access may have been. `writer` is its offset, if only one instruction can have written."""

    def __init__(self, kinds: i64, writer: i64) -> None:
        self.kinds = kinds
        self.writer = writer

    def absorb(self, other: "History") -> bool:
        """Whether this changed."""
        kinds, writer = self.kinds, self.writer
        self.kinds |= other.kinds
        if other.writer != _NOBODY:
            self.writer = other.writer if writer == _NOBODY or writer == other.writer else i64(_SEVERAL)
        return self.kinds != kinds or self.writer != writer


def _kinds(inst: Inst) -> i64:
    opcode = inst.opcode
    if opcode.format == opcodes.DS:
        if f.DS_GDS.of(inst.word):
            return 0
        if opcode.role == opcodes.COUNTS_LANES or opcode.dst + opcode.data == 0:
            return _READ | _WRITE
        return (_READ if opcode.dst else 0) | (_WRITE if opcode.data else 0)
    if opcode.format != opcodes.FLAT:
        return _WRITE
    return (_READ if not opcode.data or f.FLAT_GLC.of(inst.word) else 0) | (_WRITE if opcode.data else 0)


def histories(program: Program) -> dict[int, History]:
    """The history at the start of each block, by its offset."""
    inst = Inst(program.code)
    accesses = sorted(program.lds_accesses, reverse=True)
    left: dict[int, History] = {}
    for start in sorted(program.block_at):
        block = program.block_at[start]
        while accesses and accesses[-1] < block.end:
            inst.decode(accesses.pop())
            if inst.offset < block.start:
                continue
            if inst.opcode.role == opcodes.BARRIER:
                left[block.start] = History(0, _NOBODY)
            elif _kinds(inst):
                left[block.start] = History(_kinds(inst), inst.offset if _kinds(inst) & _WRITE else i64(_NOBODY))
        if block.kind == ends.CALL:
            left[block.start] = History(_READ | _WRITE, _SEVERAL)
    found = {block.start: History(0, _NOBODY) for block in program.blocks}
    work = list(reversed(program.blocks))
    while work:
        block = work.pop()
        for successor in block.successors + block.targets:
            if found[successor].absorb(left.get(block.start, found[block.start])):
                work.append(program.block_at[successor])
    return found


def keep_in_step(wave: Wave, inst: Inst, address: Value) -> None:
    """Call this before an access. A run of writes from one address, or from one instruction, needs no barrier."""
    kinds, before = _kinds(inst), wave.lds_history
    if not kinds or not wave.has_workgroup():
        return
    continues = wave.lds_writer == inst.offset or (address != ops.NONE and wave.lds_address == address)
    if before and not (before == kinds and (kinds == _READ or (continues and kinds == _WRITE))):
        wave.b.wave_barrier(ops.ORDER_SHARED)
    wave.lds_history, wave.lds_writer, wave.lds_address = kinds, inst.offset, address
