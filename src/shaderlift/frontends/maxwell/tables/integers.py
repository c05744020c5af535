"""Encodings of integer arithmetic, logic, moves and the video instructions."""

# ruff: noqa: E501

from shaderlift.frontends.maxwell import fields
from shaderlift.frontends.maxwell.tables.parts import (
    C_IS_D,
    COMBINE,
    CONDITIONS,
    CONSTANT,
    D_CC,
    D_CC32,
    FROM_CONSTANT,
    FROM_IMMEDIATE,
    HEX20,
    INT20,
    INT_RELATIONS,
    PC,
    PQ,
    UNSIGNED,
    A,
    B,
    C,
    D,
    Row,
    family,
    family_of_four,
)


def _negations(low: int, second: str = "B") -> tuple[str, str, str]:
    """Two negations that, set together, mean "plus one" instead: the `.PO`, the first sign and the second."""
    both = f"<NEG_{second}@{low}+NEG_A@{low + 1}="
    return f"{both},,,.PO>", f"{both},,-,>", f"{both},-,,>"


_PO, _NEG_A, _NEG_B = _negations(48)
_NEGATED_B = (f"{_NEG_B}$B", _NEG_B.replace("-", ".NEG"))
_MAD = _negations(51, "C")
_MAD32 = _negations(55, "C")
_INT32 = "<IMM@20:32 signed>"
_BITS32 = "<IMM@20:32 hex>"
_FROM_INT20 = f"B_FORM={fields.FORM_INT20}"
_HALF = "=,.H0,.H1>"
_RELATION = f"<RELATION@49:3={INT_RELATIONS}>{UNSIGNED}"
_INVERTED_B = ("<~NEG_B@40>$B", "<NEG_B@40=,.INV>")
_P48 = "(<P@48:3 predicate>, )"
_LOGIC = ".AND,.OR,.XOR,.PASS_B"
_TESTS = ",.T,.Z,.NZ"
_FUNNEL = f"<.W@50><MODE@37:2=,!,.U64,.S64><EXTEND@48:2=,.HI,.X,.XHI> {D_CC}, {A}"
_BYTE = "<B_PART@41:2=,.B1,.B2,.B3>"
_XMAD = "XMAD(<SIGNED@48=.U16,.S16><B_SIGNED@49=.U16,.S16>)"
_XMAD_A = f"{D_CC}, {A}<A_PART@53=,.H1>"
_XMAD_MODES = "<.PSL@36><MODE@50:3=,.CLO,.CHI,.CSFU,.CBCC><.MRG@37><.X@38>"
_XMAD_CONSTANT = "<MODE@50:2=,.CLO,.CHI,.CSFU>"
_PREDICATES = f"<PA@12:4 predicate>, <PB@29:4 predicate>, {PC}"
_SPLIT_TYPES = (
    "<A_PART@48:3=.U32,.S32,.U24,.S24,.U16H0,.S16H0,.U16H1,.S16H1><B_PART@53:2=.U24,.S24,.U16H0,.S16H0>"
    "<SIGNED@48+B_SIGNED@53+C_PART@51:2=.U32,.S32,.S32,.S32,.U24,.S24,.S24,.S24,.U16H0,.S16H0,.S16H0,.S16H0>"
)


def _types(a: int, b: int) -> str:
    return f"(<SIGNED@{a}=.U32,.S32~1><B_SIGNED@{b}=.U32,.S32~1>)"


# fmt: off
ARITHMETIC: list[Row] = [
    *family("0101110000010", f"IADD{_PO}<.SAT@50><.X@43> {D_CC}, {_NEG_A}{A}, $B", INT20, *_NEGATED_B),
    (f"000111011 NEG_A=1 NEG_B=1 {FROM_IMMEDIATE}", f"IADD32I.PO<.SAT@54><.X@53> {D_CC32}, {A}, {_INT32}"),
    (f"0001110-0 {FROM_IMMEDIATE}", f"IADD32I<.SAT@54><.X@53> {D_CC32}, <-NEG_A@56>{A}, {_INT32}"),
    ("010111001100", f"IADD3<MODE@37:2=,.RS,.LS><.X@48> {D_CC}, <-NEG_A@51>{A}<A_PART@35:2{_HALF}, <-NEG_B@50>{B}<B_PART@33:2{_HALF}, <-NEG_C@49>{C}<C_PART@31:2{_HALF}"),
    (f"010011001100 {FROM_CONSTANT}", f"IADD3<.X@48> {D_CC}, <-NEG_A@51>{A}, <-NEG_B@50>{CONSTANT}, <-NEG_C@49>{C}"),
    (f"0011100-1100 {_FROM_INT20}", f"IADD3<.X@48> {D_CC}, <-NEG_A@51>{A}, {HEX20}<NEG_B@50=,.NEG>, <-NEG_C@49>{C}"),
    *family("0101110000011", f"ISCADD{_PO} {D_CC}, {_NEG_A}{A}, $B, <SHIFT@39:5 hex>", INT20, *_NEGATED_B),
    (f"000101 {FROM_IMMEDIATE}", f"ISCADD32I {D_CC32}, {A}, {_INT32}, <SHIFT@53:5 hex>"),
    *family("0101101111010", f"LEA<.X@46> {_P48}{D_CC}, <-NEG_A@45>{A}, $B(, <SHIFT@39:5 hex>)"),
    ("0101101111011 HI=1", f"LEA.HI<.X@38> {_P48}{D_CC}, <-NEG_A@37>{A}, {B}, {C}(, <SHIFT@28:5 hex>)"),
    (f"000110 HI=1 {FROM_CONSTANT}", f"LEA.HI<.X@57> {_P48}{D_CC}, <-NEG_A@56>{A}, {CONSTANT}, {C}(, <SHIFT@51:5 hex>)"),
    *family("0101110000111", f"IMUL{_types(40, 41)}<.HI@39> {D_CC}, {A}, $B"),
    (f"00011111 {FROM_IMMEDIATE}", f"IMUL32I{_types(54, 55)}<.HI@53> {D_CC32}, {A}, {_INT32}"),
    *family_of_four("010110100", f"IMAD{_types(48, 53)}<.HI@54>{_MAD[0]}<.SAT@50><.X@49> {D_CC}, {_MAD[1]}{A}, $B, {_MAD[2]}$C"),
    (f"000100 {FROM_IMMEDIATE}", f"IMAD32I{_types(54, 57)}<.HI@53>{_MAD32[0]} {D_CC32}, {_MAD32[1]}{A}, {_INT32}, {_MAD32[2]}{C_IS_D}"),
    *family_of_four("010110101", f"IMADSP{_SPLIT_TYPES} {D_CC}, {A}, $B, $C"),
    ("0101101100", f"{_XMAD}{_XMAD_MODES} {_XMAD_A}, {B}<B_PART@35=,.H1>, {C}"),
    (f"0011011-00 {FROM_IMMEDIATE}", f"{_XMAD}{_XMAD_MODES} {_XMAD_A}, <IMM@20:16+B_SIGNED@49 typed>, {C}"),
    (f"0100111 {FROM_CONSTANT}", f"{_XMAD}<.PSL@55>{_XMAD_CONSTANT}<.MRG@56><.X@54> {_XMAD_A}, {CONSTANT}<B_PART@52=,.H1>, {C}"),
    ("010100010 C_CONSTANT=1", f"{_XMAD}{_XMAD_CONSTANT}<.X@54> {_XMAD_A}, <B@39:8 register><B_PART@52=,.H1>, {CONSTANT}"),
    *family("0101110000100", f"IMNMX{UNSIGNED}<EXTEND@43:2=,.XLO,.XMED,.XHI> {D_CC}, {A}, $B, {PC}"),
    *family("010110110101", f"ISET<.BF@44>{_RELATION}<.X@43>{COMBINE} {D_CC}, {A}, $B, {PC}"),
    *family("010110110110", f"ISETP{_RELATION}<.X@43>{COMBINE} {PQ}, {A}, $B, {PC}"),
    *family_of_four("010110110100", f"ICMP{_RELATION} {D}, {A}, $B, $C"),
]

BITS: list[Row] = [
    *family("0101110001000", f"LOP<MODE@41:2={_LOGIC}><.X@43><TEST@44:2={_TESTS}> {_P48}{D_CC}, <~NEG_A@39>{A}, $B", INT20, *_INVERTED_B),
    (f"000001 P=7 {FROM_IMMEDIATE}", f"LOP32I<MODE@53:2={_LOGIC}><.X@57> {D_CC32}, <~NEG_A@55>{A}, {_BITS32}<NEG_B@56=,.INV>"),
    ("0101101111100", f"LOP3.LUT<.X@38><TEST@36:2={_TESTS}> {_P48}{D_CC}, {A}, {B}, {C}, <MASK@28:8 hex>"),
    (f"0000001 P=7 {FROM_CONSTANT}", f"LOP3.LUT<.X@56> {D_CC}, {A}, {CONSTANT}, {C}, <MASK@48:8 hex>"),
    (f"001111 P=7 {_FROM_INT20}", f"LOP3.LUT<.X@57> {D_CC}, {A}, {INT20}, {C}, <MASK@48:8 hex>"),
    *family("0101110001001", f"SHL<.W@39><.X@43> {D_CC}, {A}, $B"),
    *family("0101110000101", f"SHR{UNSIGNED}<.W@39><EXTEND@43:2=,!,.X,.XHI><.BREV@40> {D_CC}, {A}, $B"),
    ("0101101111111", f"SHF.L{_FUNNEL}, {B}, {C}"),
    (f"0011011-11111 {FROM_IMMEDIATE}", f"SHF.L{_FUNNEL}, <IMM@20:6 hex>, {C}"),
    ("0101110011111 RIGHT=1", f"SHF.R{_FUNNEL}, {B}, {C}"),
    (f"0011100-11111 RIGHT=1 {FROM_IMMEDIATE}", f"SHF.R{_FUNNEL}, <IMM@20:6 hex>, {C}"),
    *family("0101110000000", f"BFE{UNSIGNED}<.BREV@40> {D_CC}, {A}, $B"),
    *family_of_four("0101101111110", f"BFI {D_CC}, {A}, $B, $C"),
    *family("0101110000110", f"FLO{UNSIGNED}<.SH@41> {D_CC}, $B", INT20, *_INVERTED_B),
    *family("0101110000001", f"POPC {D}, $B", INT20, *_INVERTED_B),
    *family_of_four("010110111100", f"PRMT<MODE@48:4=,.F4E,.B4E,.RC8,.ECL,.ECR,.RC16> {D}, {A}, $B, $C"),
]

MOVES: list[Row] = [
    *family("0101110010011", f"MOV {D}, $B(, <MASK@39:4 hex~15>)"),
    (f"000000010000 {FROM_IMMEDIATE}", f"MOV32I {D}, {_BITS32}(, <MASK@12:4 hex~15>)"),
    *family("0101110010100", f"SEL {D}, {A}, $B, {PC}"),
    *family("0101110011101", f"P2R{_BYTE} {D}, <MODE@40=PR,CC>, {A}, $B"),
    *family("0101110011110", f"R2P <MODE@40=PR,CC>, {A}{_BYTE}, $B", HEX20),
    ("0101000010001", f"PSET<.BF@44><MODE@24:2=.AND,.OR,.XOR>{COMBINE} {D_CC}, {_PREDICATES}"),
    ("0101000010010", f"PSETP<MODE@24:2=.AND,.OR,.XOR>{COMBINE} {PQ}, {_PREDICATES}"),
    ("0101000010011", f"CSET<.BF@44><CONDITION@8:5={CONDITIONS}>{COMBINE} {D_CC}, CC, {PC}"),
    ("0101000010100", f"CSETP<CONDITION@8:5={CONDITIONS}>{COMBINE} {PQ}, CC, {PC}"),
]
# fmt: on

_VIDEO_TYPES = ".U8,.U8,.U8,.U8,.U16,.U16,.U32,!,.S8,.S8,.S8,.S8,.S16,.S16,.S32"
_TYPED16 = "<IMM@20:16+B_SIGNED@49 typed>"
_BITS16 = "<IMM@20:16 hex>"
_VIDEO_PARTS = ",.B1,.B2,.B3,,.H1,"
_VIDEO_A = f"{A}<A_PART@36:3={_VIDEO_PARTS}>"
_SECOND = "<MERGE@51:3=.MRG_16H,.MRG_16L,.MRG_8B0,.MRG_8B2,.ACC,.MIN,.MAX,>"
_SIGNED_RESULT = "<TO_SIGNED@54=.UD,>"
_VADD = _negations(56)
_VMAD = _negations(53, "C")
_LANES = "!,.X,.Y,.XY,.Z,.XZ,.YZ,.XYZ,.W,.XW,.YW,.XYW,.ZW,.XZW,.YZW,"
QUAD_A_BYTES = ".0000,.1111,.2222,.3333,,.4321,.5432,.6543,.3201,.3012,.0213,.3120,.1230,.2310"
QUAD_B_BYTES = ".4444,.5555,.6666,.7777,,.6543,.5432,.4321,.4567,.6745,.5476"
_QUAD = f"VABSDIFF4<TO_SIGNED@38=,.SD>(<SIGNED@48=.U8,.S8~1><B_SIGNED@49=.U8,.S8~1>)<.SAT@50><MERGE@53:2=,.ACC><MASK@51:2+MASK_HIGH@36:2={_LANES}>"


def _video(opcode: str, template: str, number: str = _TYPED16, signed_b: bool = True) -> list[Row]:
    """The register and immediate forms. `$T` stands for the types of the two sources."""
    first = f"<A_PART@36:3+SIGNED@48={_VIDEO_TYPES}~14>"
    if signed_b:
        types, short = f"<B_PART@28:3+B_SIGNED@49={_VIDEO_TYPES}~14>", "<B_SIGNED@49=.U16,.S16~1>"
    else:
        types, short = "<B_PART@28:3=.U8,.U8,.U8,.U8,.U16,.U16,.U32~6>", ".U16"
    register = template.replace("$T", f"({first}{types})").replace("$B", f"{B}<B_PART@28:3={_VIDEO_PARTS}>")
    optional = first + short if template.startswith("VSETP") else f"({first}{short})"
    immediate = template.replace("$T", optional).replace("$B", number)
    return [(f"{opcode} 50=1", register), (f"{opcode} 50=0 B_PART=4 {FROM_IMMEDIATE}", immediate)]


# fmt: off
VIDEO: list[Row] = [
    *_video("001000", f"VADD{_SIGNED_RESULT}$T{_VADD[0]}<.SAT@55>{_SECOND} {D_CC}, {_VADD[1]}{_VIDEO_A}, {_VADD[2]}$B, {C}", _BITS16),
    *_video("01010100", f"VABSDIFF<TO_SIGNED@54=,.SD>$T<.SAT@55>{_SECOND} {D_CC}, {_VIDEO_A}, $B, {C}"),
    *_video("0011101", f"VMNMX{_SIGNED_RESULT}$T<.MX@56><.SAT@55>{_SECOND} {D_CC}, {_VIDEO_A}, $B, {C}"),
    *_video("01011111", f"VMAD$T{_VMAD[0]}<SCALE@51:2=,.SHR_7,.SHR_15><.SAT@55> {D_CC}, {_VMAD[1]}{_VIDEO_A}, $B, {_VMAD[2]}{C}", _BITS16),
    *_video("01010111", f"VSHL{_SIGNED_RESULT}$T<.W@49><.SAT@55>{_SECOND} {D_CC}, {_VIDEO_A}, $B, {C}", _BITS16, False),
    *_video("01010110", f"VSHR{_SIGNED_RESULT}$T<.W@49><.SAT@55>{_SECOND} {D_CC}, {_VIDEO_A}, $B, {C}", _BITS16, False),
    *_video("0100000", f"VSET<RELATION@54:3={INT_RELATIONS}>$T{_SECOND} {D_CC}, {_VIDEO_A}, $B, {C}"),
    *_video("0101000011110", f"VSETP<RELATION@43:2+RELATION_HIGH@47={INT_RELATIONS}>$T{COMBINE} {PQ}, {_VIDEO_A}, $B, {PC}"),
    (f"010100000 28:4=15 {FROM_IMMEDIATE}", f"{_QUAD} {D_CC}, {A}<A_PART@32:4={QUAD_A_BYTES}>, <IMM@20:8+B_SIGNED@49 typed>, {C}"),
    ("010100000", f"{_QUAD} {D_CC}, {A}<A_PART@32:4={QUAD_A_BYTES}>, {B}<B_PART@28:4={QUAD_B_BYTES}>, {C}"),
]
# fmt: on

ROWS = ARITHMETIC + BITS + MOVES + VIDEO
