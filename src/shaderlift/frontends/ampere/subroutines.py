"""Tells calls from jumps, and finds where a function pointer may lead. Bare code has no symbols to say."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES, Instruction
from shaderlift.frontends.ampere.templates import IMMEDIATE
from shaderlift.frontends.nvidia.thread import PT

_LOOK_BACK: Final[i64] = 8


@final
class Subroutines:
    def __init__(self, code: bytes, start: i64) -> None:
        self.i: Final = Instruction(code, start)
        self._starts: Final[list[int]] = []
        self._immediates: Final[set[int]] = set()
        self._is_scanned = False

    def is_call(self, offset: i64) -> bool:
        """Compilers also use CALL to jump out of a long loop. Only a real one has its return offset as an immediate.

        That is mostly just before it, but may be in an earlier block, or in a subroutine that has no other caller.
        """
        i = self.i
        return_offset = offset + INSTRUCTION_BYTES - i.start
        for distance in range(1, _LOOK_BACK + 1):
            earlier = offset - distance * INSTRUCTION_BYTES
            if i.holds(earlier) and i.try_decode(earlier) and _moves(i, return_offset):
                return True
        i.decode(offset)
        following = offset + INSTRUCTION_BYTES
        if _is_conditional(i) and i.holds(following) and i.try_decode(following):
            if i.form.operation == operations.BRA and _always_leaves(i) and i.target(F.TARGET) <= offset:
                return False
        self._scan()
        return return_offset in self._immediates

    def starts(self) -> list[int]:
        """The places, with a RET after them, that no earlier instruction runs on or jumps to."""
        self._scan()
        return self._starts

    def _scan(self) -> None:
        if self._is_scanned:
            return
        self._is_scanned = True
        i = self.i
        unreturned: list[int] = []
        jumped_to: set[int] = set()
        runs_on, spins = True, False
        offset = i.start
        while i.holds(offset):
            if i.try_decode(offset):
                operation = i.form.operation
                if operation == operations.NOP and spins:
                    break  # Compilers end code with a branch to itself, and padding.
                spins = operation == operations.BRA and i.target(F.TARGET) == offset
                if not runs_on and offset not in jumped_to:
                    unreturned.append((offset - i.start) // INSTRUCTION_BYTES)
                if operation == operations.BRA:
                    jumped_to.add(i.target(F.TARGET))
                elif operation == operations.BSSY:
                    jumped_to.add(i.target(F.MERGE_TARGET) - INSTRUCTION_BYTES)
                elif operation == operations.RET:
                    self._starts.extend(unreturned)
                    unreturned.clear()
                elif i.form.wide == IMMEDIATE and i.form.result >= 0:
                    self._immediates.add(i.get(F.IMMEDIATE))
                runs_on = not _always_leaves(i)
            offset += INSTRUCTION_BYTES


def _moves(i: Instruction, bits: i64) -> bool:
    form = i.form
    is_move = form.operation == operations.MOV or (form.operation == operations.IMAD and form.swapped)
    return is_move and form.wide == IMMEDIATE and i.get(F.IMMEDIATE) == bits


def _is_conditional(i: Instruction) -> bool:
    return i.get(F.GUARD) != PT or i.get(F.PP) != PT


def _always_leaves(i: Instruction) -> bool:
    operation = i.form.operation
    if _is_conditional(i):
        return False
    if operation == operations.BRA:
        return i.form.layout < 8 and i.get(F.BRANCH_TEST) < 2
    return operation == operations.BRX or operation == operations.EXIT or operation == operations.RET
