"""A program's instructions, decoded as far as control can reach. What follows them is often not code at all."""

from typing import Final, final

from librt.strings import read_i64_le
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.maxwell import fields as F
from shaderlift.frontends.maxwell.decode import Form, Instruction, decode
from shaderlift.frontends.nvidia.program import Program
from shaderlift.ir.function import zeros
from shaderlift.limits import MAX_INSTRUCTIONS, too_large

NOWHERE: Final = -1

_CONDITION_NEVER: Final = 0
CONDITION_ALWAYS: Final = 15
GUARD_ALWAYS: Final = 7
GUARD_NEVER: Final = 15
_MOST_SLOTS: Final = 4 * MAX_INSTRUCTIONS


def following(slot: i64) -> i64:
    """The next instruction's slot. Every fourth word, from the first, only schedules the three after it."""
    return slot + 2 if slot & 3 == 3 else slot + 1


def is_conditional(i: Instruction) -> bool:
    """Whether control may go on past a branch."""
    return i.get(F.GUARD) != GUARD_ALWAYS or (i.has(F.CONDITION) and i.get(F.CONDITION) != CONDITION_ALWAYS)


def is_never_taken(i: Instruction) -> bool:
    return i.get(F.GUARD) == GUARD_NEVER or (i.has(F.CONDITION) and i.get(F.CONDITION) == _CONDITION_NEVER)


@final
class Code:
    """A slot is the number of a 64-bit word, counted from the start of the instructions."""

    def __init__(self, program: Program) -> None:
        self.program: Final = program
        self.data = program.code
        self.start = program.start
        self.slots: i64 = min(max(len(self.data) - self.start, 0) >> 3, _MOST_SLOTS)
        self.forms: Final[list[Form | None]] = [None] * (self.slots + 2)
        # Nonzero where a jump lands.
        self.landings: Final = zeros(self.slots + 2)
        self.count: i64 = 0

    def offset(self, slot: i64) -> i64:
        return self.start + slot * 8

    def word(self, slot: i64) -> i64:
        return read_i64_le(self.data, self.start + slot * 8)

    def decode(self, slot: i64) -> Form | None:
        if slot >= self.slots:
            return None
        form = decode(self.word(slot))
        self.forms[slot] = form
        self.count += 1
        if self.count > MAX_INSTRUCTIONS:
            raise too_large("instructions", MAX_INSTRUCTIONS, self.offset(slot))
        return form

    def instruction(self, slot: i64) -> Instruction:
        form = self.forms[slot]
        if form is None:
            raise self.not_an_instruction(slot)
        return Instruction(form, self.word(slot))

    def not_an_instruction(self, slot: i64) -> TranslationError:
        if slot >= self.slots:
            return TranslationError("the code is cut short: control runs past its end", self.offset(self.slots))
        return TranslationError("unknown instruction, or a reserved value in one of its fields", self.offset(slot))

    def reads_constant(self, bank: i64, word: i64) -> bool:
        """Whether some instruction has this word of a bank as an operand."""
        for slot in range(self.slots):
            if self.word(slot) >> 20 & 0x7FFFF == bank << 14 | word:
                form = self.forms[slot]
                if form is not None and form.places[F.WORD] != 0:
                    return True
        return False

    def slot_at(self, address: i64) -> i64:
        """The instruction that a jump to this address reaches, or NOWHERE."""
        if address < 0 or address & 7 != 0:
            return NOWHERE
        slot = address >> 3
        if slot & 3 == 0:
            slot += 1
        return slot if slot < self.slots else i64(NOWHERE)
