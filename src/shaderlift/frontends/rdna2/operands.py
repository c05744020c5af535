"""The numbers by which an instruction names its operands."""

from typing import Final

SGPR_COUNT: Final = 106
VCC: Final = 106
VCC_HI: Final = 107
TTMP0: Final = 108
M0: Final = 124
NULL: Final = 125
EXEC: Final = 126
EXEC_HI: Final = 127
NO_ADDRESS: Final = 0x7F  # As the base of a global or scratch access.
ZERO: Final = 128  # Up to 192, the integers 0 to 64.
MINUS_ONE: Final = 193  # Up to 208, -1 to -16.
LAST_INTEGER: Final = 208
DPP8: Final = 233
DPP8_FETCH_INACTIVE: Final = 234
SHARED_BASE: Final = 235
SHARED_LIMIT: Final = 236
PRIVATE_BASE: Final = 237
PRIVATE_LIMIT: Final = 238
FIRST_FLOAT: Final = 240  # 0.5, -0.5, 1, -1, 2, -2, 4, -4 and 1/2pi.
LAST_FLOAT: Final = 248
SDWA: Final = 249
DPP16: Final = 250
VCCZ: Final = 251
EXECZ: Final = 252
SCC: Final = 253
LDS_DIRECT: Final = 254
LITERAL: Final = 255
VGPR: Final = 256

# The bits of the inline floats at each width. A double's low word is 0, but for 1/2pi.
HALVES: Final = [0x3800, 0xB800, 0x3C00, 0xBC00, 0x4000, 0xC000, 0x4400, 0xC400, 0x3118]
FLOATS: Final = [
    0x3F000000,
    0xBF000000,
    0x3F800000,
    0xBF800000,
    0x40000000,
    0xC0000000,
    0x40800000,
    0xC0800000,
    0x3E22F983,
]
DOUBLES: Final = [
    0x3FE00000,
    0xBFE00000,
    0x3FF00000,
    0xBFF00000,
    0x40000000,
    0xC0000000,
    0x40100000,
    0xC0100000,
    0x3FC45F30,
]
INVERSE_TAU_LOW: Final = 0x6DC9C882
