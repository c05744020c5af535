"""The bit fields of each encoding, within its first two dwords read as one little-endian word."""

from typing import Final, final

from mypy_extensions import i64


@final
class Field:
    def __init__(self, low: i64, width: i64 = 1) -> None:
        self.low: Final[i64] = low
        self.width: Final[i64] = width
        self.mask: Final[i64] = (1 << width) - 1

    def of(self, word: i64) -> i64:
        return (word >> self.low) & self.mask

    def signed(self, word: i64) -> i64:
        sign: i64 = (self.mask >> 1) + 1
        return (self.of(word) ^ sign) - sign


SOP_SRC0: Final = Field(0, 8)
SOP_SRC1: Final = Field(8, 8)
SOP_DST: Final = Field(16, 7)
SOP_IMMEDIATE: Final = Field(0, 16)
SOP1_OP: Final = Field(8, 8)
SOP2_OP: Final = Field(23, 7)
SOPK_OP: Final = Field(23, 5)
SOPC_OP: Final = Field(16, 7)

SMEM_SBASE: Final = Field(0, 6)
SMEM_SDATA: Final = Field(6, 7)
SMEM_DLC: Final = Field(14)
SMEM_GLC: Final = Field(16)
SMEM_OP: Final = Field(18, 8)
SMEM_OFFSET: Final = Field(32, 21)
SMEM_SOFFSET: Final = Field(57, 7)

VOP_SRC0: Final = Field(0, 9)
VOP_SRC1: Final = Field(9, 8)
VOP_DST: Final = Field(17, 8)
VOP1_OP: Final = Field(9, 8)
VOP2_OP: Final = Field(25, 6)
VOPC_OP: Final = Field(17, 8)

VOP3_DST: Final = Field(0, 8)
VOP3_ABS: Final = Field(8, 3)
VOP3_SDST: Final = Field(8, 7)
VOP3_OPSEL: Final = Field(11, 4)
VOP3_CLAMP: Final = Field(15)
VOP3_OP: Final = Field(16, 10)
VOP3_SRC0: Final = Field(32, 9)
VOP3_SRC1: Final = Field(41, 9)
VOP3_SRC2: Final = Field(50, 9)
VOP3_OMOD: Final = Field(59, 2)
VOP3_NEG: Final = Field(61, 3)
VOP3P_OPSEL_HI2: Final = Field(14)
VOP3P_OP: Final = Field(16, 7)
VOP3P_OPSEL_HI: Final = Field(59, 2)

SDWA_SRC0: Final = Field(32, 8)
SDWA_DST_SEL: Final = Field(40, 3)
SDWA_SDST: Final = Field(40, 7)
SDWA_DST_UNUSED: Final = Field(43, 2)
SDWA_CLAMP: Final = Field(45)
SDWA_OMOD: Final = Field(46, 2)
SDWA_HAS_SDST: Final = Field(47)
SDWA_SRC0_SEL: Final = Field(48, 3)
SDWA_SRC0_SEXT: Final = Field(51)
SDWA_SRC0_NEG: Final = Field(52)
SDWA_SRC0_ABS: Final = Field(53)
SDWA_SRC0_SCALAR: Final = Field(55)
SDWA_SRC1_SEL: Final = Field(56, 3)
SDWA_SRC1_SEXT: Final = Field(59)
SDWA_SRC1_NEG: Final = Field(60)
SDWA_SRC1_ABS: Final = Field(61)
SDWA_SRC1_SCALAR: Final = Field(63)

DPP_SRC0: Final = Field(32, 8)
DPP_CONTROL: Final = Field(40, 9)
DPP_FETCH_INACTIVE: Final = Field(50)
DPP_BOUND_CONTROL: Final = Field(51)
DPP_SRC0_NEG: Final = Field(52)
DPP_SRC0_ABS: Final = Field(53)
DPP_SRC1_NEG: Final = Field(54)
DPP_SRC1_ABS: Final = Field(55)
DPP_BANK_MASK: Final = Field(56, 4)
DPP_ROW_MASK: Final = Field(60, 4)
DPP8_LANES: Final = Field(40, 24)

VINTRP_VSRC: Final = Field(0, 8)
VINTRP_CHANNEL: Final = Field(8, 2)
VINTRP_ATTR: Final = Field(10, 6)
VINTRP_OP: Final = Field(16, 2)
VINTRP_VDST: Final = Field(18, 8)

DS_OFFSET: Final = Field(0, 16)
DS_OFFSET0: Final = Field(0, 8)
DS_OFFSET1: Final = Field(8, 8)
DS_GDS: Final = Field(17)
DS_OP: Final = Field(18, 8)
DS_ADDR: Final = Field(32, 8)
DS_DATA0: Final = Field(40, 8)
DS_DATA1: Final = Field(48, 8)
DS_VDST: Final = Field(56, 8)

FLAT_OFFSET: Final = Field(0, 12)
FLAT_DLC: Final = Field(12)
FLAT_LDS: Final = Field(13)
FLAT_SEGMENT: Final = Field(14, 2)
FLAT_GLC: Final = Field(16)
FLAT_SLC: Final = Field(17)
FLAT_OP: Final = Field(18, 7)
FLAT_ADDR: Final = Field(32, 8)
FLAT_DATA: Final = Field(40, 8)
FLAT_SADDR: Final = Field(48, 7)
FLAT_VDST: Final = Field(56, 8)

MUBUF_OFFSET: Final = Field(0, 12)
MUBUF_OFFEN: Final = Field(12)
MUBUF_IDXEN: Final = Field(13)
MUBUF_GLC: Final = Field(14)
MUBUF_DLC: Final = Field(15)
MUBUF_LDS: Final = Field(16)
MUBUF_OP: Final = Field(18, 8)
MUBUF_VADDR: Final = Field(32, 8)
MUBUF_VDATA: Final = Field(40, 8)
MUBUF_SRSRC: Final = Field(48, 5)
MUBUF_SLC: Final = Field(54)
MUBUF_TFE: Final = Field(55)
MUBUF_SOFFSET: Final = Field(56, 8)
# MTBUF has MUBUF's other fields, but for LDS.
MTBUF_OP: Final = Field(16, 3)
MTBUF_FORMAT: Final = Field(19, 7)
MTBUF_OP_HIGH: Final = Field(53)

MIMG_OP_HIGH: Final = Field(0)
MIMG_NSA: Final = Field(1, 2)
MIMG_DIM: Final = Field(3, 3)
MIMG_DLC: Final = Field(7)
MIMG_DMASK: Final = Field(8, 4)
MIMG_UNORM: Final = Field(12)
MIMG_GLC: Final = Field(13)
MIMG_R128: Final = Field(15)
MIMG_TFE: Final = Field(16)
MIMG_LWE: Final = Field(17)
MIMG_OP: Final = Field(18, 7)
MIMG_SLC: Final = Field(25)
MIMG_VADDR: Final = Field(32, 8)
MIMG_VDATA: Final = Field(40, 8)
MIMG_SRSRC: Final = Field(48, 5)
MIMG_SSAMP: Final = Field(53, 5)
MIMG_A16: Final = Field(62)
MIMG_D16: Final = Field(63)

EXP_ENABLE: Final = Field(0, 4)
EXP_TARGET: Final = Field(4, 6)
EXP_COMPRESSED: Final = Field(10)
EXP_DONE: Final = Field(11)
EXP_VALID_MASK: Final = Field(12)
EXP_SOURCES: Final = Field(32, 32)
