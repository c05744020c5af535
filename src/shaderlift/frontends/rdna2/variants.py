"""The parts of `Opcode.variant` that several families of handlers share. Its low byte is an IR op or a small number."""

from typing import Final

OPERATION: Final = 0xFF
SIGNED: Final = 0x100
SWAP: Final = 0x200  # The two sources change places.

# Memory accesses.
BYTE: Final = 0x400
SHORT: Final = 0x800
LOW_HALF: Final = 0x1000  # The data is in one half of the register.
HIGH_HALF: Final = 0x2000
BY_LANE: Final = 0x4000  # Each lane's address is 4 after the one before.
ATOMIC: Final = 0x8000  # The low byte is one of the IR's kinds, or one of these; all fit in five bits.
SUBTRACT: Final = 24
SUBTRACT_FROM: Final = 25
SUBTRACT_CLAMPED: Final = 26
MASK_OR: Final = 27
WRAP: Final = 28
FLOAT_COMPARE_EXCHANGE: Final = 29
CONDITIONAL_EXCHANGE: Final = 30
