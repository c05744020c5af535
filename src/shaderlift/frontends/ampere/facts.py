"""What the program as a whole does, for the few instructions whose translation depends on it."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES, Instruction
from shaderlift.frontends.ampere.templates import CONSTANT

CROSSES_LANES: Final = 1
FINDS_SHARED_WINDOW: Final = 2
FINDS_LOCAL_WINDOW: Final = 4

# Where CUDA's bank 0 has the 64-bit addresses of the windows, and the system registers with their high words.
SHARED_WINDOW: Final = 0x18
LOCAL_WINDOW: Final = 0x20
LOCAL_WINDOW_HIGH: Final = 46
SHARED_WINDOW_HIGH: Final = 47

_ACROSS: Final = (operations.VOTE, operations.SHFL, operations.REDUX, operations.MATCH)


def program_does(i: Instruction, fact: i64) -> bool:
    if i.facts < 0:
        i.facts = 0
        other = Instruction(i.code, i.start)
        for index in range(len(i.reached)):
            form = i.reached[index]
            if form is not None:
                other.load(i.start + index * INSTRUCTION_BYTES)
                other.form = form
                i.facts |= _facts(other)
    return i.facts & fact != 0


def _facts(i: Instruction) -> i64:
    operation = i.form.operation
    if operation in _ACROSS:
        return CROSSES_LANES
    if operation == operations.S2R:
        return _window_facts(i.get(F.SYSTEM_REGISTER), SHARED_WINDOW_HIGH, LOCAL_WINDOW_HIGH)
    if i.form.wide == CONSTANT and i.get(F.BANK) == 0:
        return _window_facts(4 * i.get(F.BANK_WORD) & ~7, SHARED_WINDOW, LOCAL_WINDOW)
    return 0


def _window_facts(place: i64, shared: i64, local: i64) -> i64:
    return FINDS_SHARED_WINDOW if place == shared else FINDS_LOCAL_WINDOW if place == local else 0
