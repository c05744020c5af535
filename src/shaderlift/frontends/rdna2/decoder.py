"""Decodes one instruction at a time, into a record that is used again for the next."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2 import opcodes, operands
from shaderlift.frontends.rdna2.code import MISSING, Code
from shaderlift.frontends.rdna2.opcodes import UNKNOWN, Opcode, find
from shaderlift.frontends.rdna2.operands import LITERAL, NULL, VCC, VGPR

# The forms of a vector ALU instruction. All others are SHORT.
SHORT: Final = 0
LONG: Final = 1  # VOP3 or VOP3P.
SDWA: Final = 2
DPP16: Final = 3
DPP8: Final = 4

_V_READFIRSTLANE: Final = 0x182
_V_SWAP: Final = 0x1E5
_V_SWAPREL: Final = 0x1E8
_V_DOT2C: Final = 0x102
_V_DOT4C: Final = 0x10D
_V_PK_FMAC: Final = 0x13C
_V_FMAC_F32: Final = 0x12B
_V_FMAC_F16: Final = 0x136
_V_MAC_F32: Final = 0x11F


@final
class Inst:
    """`word` has the first two dwords, for the fields of `fields.py`. ALU operands are unpacked, whatever the form."""

    def __init__(self, code: Code) -> None:
        self.code: Final = code
        self.opcode: Opcode = UNKNOWN
        self.offset: i64 = 0
        self.size: i64 = 4
        self.word: i64 = 0
        self.form: i64 = SHORT
        self.dst: i64 = 0  # A register number in the file that the opcode writes.
        self.sdst: i64 = NULL  # Where a compare or a carry goes.
        self.src0: i64 = 0  # Numbers from `operands.py`.
        self.src1: i64 = 0
        self.src2: i64 = 0
        self.literal: i64 = 0
        self.neg: i64 = 0  # A bit for each source.
        self.abs: i64 = 0  # VOP3P has `neg_hi` here.
        self.opsel: i64 = 0
        self.omod: i64 = 0
        self.clamp: bool = False
        self.truncated: bool = False

    def source(self, index: i64) -> i64:
        return self.src0 if index == 0 else self.src1 if index == 1 else self.src2

    def nsa(self, index: i64) -> i64:
        """The VGPR of address `index`, from 1, of an image instruction that lists them."""
        return (self.code.dword(self.offset + 8 + ((index - 1) & -4)) >> (((index - 1) & 3) * 8)) & 0xFF

    def branch_target(self) -> i64:
        return self.offset + 4 + 4 * f.SOP_IMMEDIATE.signed(self.word)

    def decode(self, offset: i64) -> bool:
        """False if there is no instruction at the offset; `truncated` then says whether the code ends too soon."""
        word = self.code.dword(offset)
        self.offset = offset
        self.size = 4
        self.word = word
        self.form = SHORT
        self.truncated = word == MISSING
        if self.truncated:
            self.opcode = UNKNOWN
        elif word < 0x80000000:
            self._short_vector(word)
        elif word < 0xC0000000:
            self._scalar(word)
        else:
            self._long(word)
        if self.truncated:
            self.opcode = UNKNOWN
        return self.opcode is not UNKNOWN

    def _next(self) -> i64:
        word = self.code.dword(self.offset + self.size)
        self.size += 4
        if word == MISSING:
            self.truncated = True
            return 0
        return word

    def _widen(self) -> i64:
        # Sign-extended first, so that the word is the same negative number compiled and interpreted.
        self.word |= ((self._next() ^ 0x80000000) - 0x80000000) << 32
        return self.word

    def _vector_opcode(self, key: i64) -> Opcode:
        if (key == opcodes.V_FMAC_LEGACY or key == opcodes.V_FMA_LEGACY) and not self.code.is_gfx1030:
            return find(opcodes.V_MAC_LEGACY if key == opcodes.V_FMAC_LEGACY else opcodes.V_MAD_LEGACY)
        return find(key)

    def _scalar(self, word: i64) -> None:
        self.dst = f.SOP_DST.of(word)
        self.src0 = f.SOP_SRC0.of(word)
        self.src1 = f.SOP_SRC1.of(word)
        selector = f.SOP2_OP.of(word)
        if selector < 0x60:
            opcode = find(opcodes.SOP2 + selector)
        elif selector == 0x7F:
            self.opcode = find(opcodes.SOPP + f.SOPC_OP.of(word))
            return
        elif selector == 0x7E:
            opcode = find(opcodes.SOPC + f.SOPC_OP.of(word))
        elif selector == 0x7D:
            opcode = find(opcodes.SOP1 + f.SOP1_OP.of(word))
        else:
            self.opcode = find(opcodes.SOPK + f.SOPK_OP.of(word))
            self.src0 = self.dst
            if self.opcode.takes_literal:
                self.literal = self._next()
            return
        self.opcode = opcode
        if (self.src0 == LITERAL and opcode.sources > 0) or (self.src1 == LITERAL and opcode.sources > 1):
            self.literal = self._next()

    def _short_vector(self, word: i64) -> None:
        selector = f.VOP2_OP.of(word)
        if selector == 0x3F:
            opcode = find(opcodes.VOP1 + f.VOP1_OP.of(word))
            if opcode.format != opcodes.VOP1:
                opcode = UNKNOWN
        elif selector == 0x3E:
            opcode = find(opcodes.VOPC + f.VOPC_OP.of(word))
        else:
            opcode = self._vector_opcode(opcodes.VOP2 + selector)
        self.opcode = opcode
        self.dst = f.VOP_DST.of(word)
        self.sdst = VCC
        self.src0 = source = f.VOP_SRC0.of(word)
        self.src1 = VGPR + f.VOP_SRC1.of(word)
        self.src2 = VCC
        self.neg = self.abs = self.opsel = self.omod = 0
        self.clamp = False
        if opcode.takes_literal:
            self.literal = self._next()
            self.src2 = self.src1 if opcode.literal_source == 1 else i64(LITERAL)
            self.src1 = i64(LITERAL) if opcode.literal_source == 1 else self.src1
        elif source < operands.DPP8 or source >= VGPR or opcode.sources == 0:
            return
        elif source == LITERAL:
            self.literal = self._next()
        elif source == operands.SDWA:
            self._sdwa(self._widen())
        elif source == operands.DPP16 or source <= operands.DPP8_FETCH_INACTIVE:
            self._dpp(self._widen(), source == operands.DPP16)

    def _sdwa(self, word: i64) -> None:
        self.form = SDWA
        self.src0 = f.SDWA_SRC0.of(word) + (0 if f.SDWA_SRC0_SCALAR.of(word) else VGPR)
        self.src1 -= VGPR if f.SDWA_SRC1_SCALAR.of(word) else 0
        self.neg = f.SDWA_SRC0_NEG.of(word) | f.SDWA_SRC1_NEG.of(word) << 1
        self.abs = f.SDWA_SRC0_ABS.of(word) | f.SDWA_SRC1_ABS.of(word) << 1
        if self.opcode.format == opcodes.VOPC:
            self.sdst = f.SDWA_SDST.of(word) if f.SDWA_HAS_SDST.of(word) else i64(VCC)
        else:
            self.clamp = f.SDWA_CLAMP.of(word) != 0
            self.omod = f.SDWA_OMOD.of(word)
        if not has_form(self.opcode, SDWA) or self.src0 == LITERAL or self.src1 == LITERAL:
            self.opcode = UNKNOWN

    def _dpp(self, word: i64, rows: bool) -> None:
        self.form = DPP16 if rows else DPP8
        self.src0 = VGPR + f.DPP_SRC0.of(word)
        if rows:
            self.neg = f.DPP_SRC0_NEG.of(word) | f.DPP_SRC1_NEG.of(word) << 1
            self.abs = f.DPP_SRC0_ABS.of(word) | f.DPP_SRC1_ABS.of(word) << 1
        if not has_form(self.opcode, self.form):
            self.opcode = UNKNOWN

    def _long_vector(self, word: i64, opcode: Opcode) -> None:
        self.form = LONG
        self.opcode = opcode if opcode.format >= opcodes.VOP3P or has_form(opcode, LONG) else UNKNOWN
        self.dst = self.sdst = f.VOP3_DST.of(word)
        self.src0 = f.VOP3_SRC0.of(word)
        self.src1 = f.VOP3_SRC1.of(word)
        self.src2 = f.VOP3_SRC2.of(word)
        self.neg = f.VOP3_NEG.of(word)
        self.abs = f.VOP3_ABS.of(word)
        self.opsel = f.VOP3_OPSEL.of(word)
        self.omod = i64(0) if opcode.format == opcodes.VOP3P else f.VOP3_OMOD.of(word)
        self.clamp = f.VOP3_CLAMP.of(word) != 0
        if opcode.has_carry:
            self.sdst = f.VOP3_SDST.of(word)
            self.abs = self.opsel = 0
        count = opcode.sources
        if opcode.type0 != opcodes.ADDRESS and (
            (self.src0 == LITERAL and count > 0)
            or (self.src1 == LITERAL and count > 1)
            or (self.src2 == LITERAL and count > 2)
        ):
            self.literal = self._next()

    def _long(self, word: i64) -> None:
        encoding = word >> 26
        if encoding == 0x32:
            self.opcode = find(opcodes.VINTRP + f.VINTRP_OP.of(word))
        elif encoding == 0x35:
            self._long_vector(self._widen(), self._vector_opcode(f.VOP3_OP.of(word)))
        elif encoding == 0x3D:
            self._widen()
            self.opcode = find(opcodes.SMEM + f.SMEM_OP.of(word))
        elif encoding == 0x37 and f.FLAT_SEGMENT.of(word) != 3:
            self._widen()
            self.opcode = find(opcodes.FLAT + 0x80 * f.FLAT_SEGMENT.of(word) + f.FLAT_OP.of(word))
        elif encoding == 0x38:
            self._widen()
            self.opcode = find(opcodes.MUBUF + f.MUBUF_OP.of(word))
        elif encoding == 0x3C:
            self._widen()
            self.opcode = find(opcodes.MIMG + f.MIMG_OP.of(word) + 0x80 * f.MIMG_OP_HIGH.of(word))
            for _ in range(f.MIMG_NSA.of(word)):
                self._next()
        elif encoding == 0x3E:
            self._widen()
            self.opcode = find(opcodes.EXP)
        elif encoding == 0x36:
            self._widen()
            self.opcode = find(opcodes.DS + f.DS_OP.of(word))
        elif encoding == 0x3A:
            self.opcode = find(opcodes.MTBUF + f.MTBUF_OP.of(word) + 8 * f.MTBUF_OP_HIGH.of(self._widen()))
        elif word >> 23 == 0x198:
            self._long_vector(self._widen(), find(opcodes.VOP3P + f.VOP3P_OP.of(word)))
        else:
            self.opcode = UNKNOWN


def has_form(opcode: Opcode, form: i64) -> bool:
    """Whether a VOP1, VOP2 or VOPC opcode also has a LONG, SDWA, DPP16 or DPP8 form."""
    key = opcode.key
    if opcode.takes_literal or key == _V_READFIRSTLANE or key == _V_SWAP or key == _V_SWAPREL:
        return False
    packed = key == _V_DOT2C or key == _V_DOT4C or key == _V_PK_FMAC
    if form == LONG:
        return not packed
    if opcodes.dwords(opcode.type0) != 1 or (opcode.dst != 1 and opcode.format != opcodes.VOPC):
        return False
    if key == opcodes.V_FMAC_LEGACY or key == opcodes.V_MAC_LEGACY:
        return False
    if form == SDWA:
        return not (packed or key == _V_FMAC_F32 or key == _V_FMAC_F16 or key == _V_MAC_F32)
    return opcode.format != opcodes.VOPC
