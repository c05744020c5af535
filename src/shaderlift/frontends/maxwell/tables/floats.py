"""Encodings of floating-point arithmetic, in all three widths, and of conversions."""

# ruff: noqa: E501

from shaderlift.frontends.maxwell import fields
from shaderlift.frontends.maxwell.tables.parts import (
    C_IS_D,
    COMBINE,
    CONSTANT,
    D_CC,
    D_CC32,
    DOUBLE20,
    FLOAT20,
    FLOAT_RELATIONS,
    FLUSHES,
    FROM_CONSTANT,
    FROM_IMMEDIATE,
    INT20,
    PC,
    PQ,
    ROUND,
    A,
    B,
    C,
    D,
    P,
    Row,
    family,
    family_of_four,
    signs,
)


def _b(negate: int, absolute: int = -1, part: str = "") -> tuple[str, str]:
    suffix = f"<NEG_B@{negate}=,.NEG>" + (f"<ABS_B@{absolute}=,.ABS>" if absolute >= 0 else "")
    return signs(f"$B{part}", "B", negate, absolute), suffix + part


_A = signs(A, "A", 48, 46)
_B = _b(45, 49)
_FTZ = "<FLUSH@44=,.FTZ>"
_RELATION = f"<RELATION@48:4={FLOAT_RELATIONS}>"
_SET = f"{COMBINE} {D_CC}, {signs(A, 'A', 43, 54)}, $B, {PC}"
_SETP = f"{COMBINE} {PQ}, {signs(A, 'A', 43, 7)}, $B, {PC}"
_FLOAT32 = "<IMM@20:32 float>"
_SCALE = "<SCALE@41:3=,.D2,.D4,.D8,.M8,.M4,.M2>"
_FUNCTIONS = ".COS,.SIN,.EX2,.LG2,.RCP,.RSQ,.RCP64H,.RSQ64H,.SQRT"
_FUSED = f"{D_CC}, {A}, $B, <-NEG_C@49>$C"

# fmt: off
SINGLES: list[Row] = [
    *family("0101110001011", f"FADD{_FTZ}{ROUND}<.SAT@50> {D_CC}, {_A}, $B", FLOAT20, *_B),
    *family("0101110001101", f"FMUL<FLUSH@44:2={FLUSHES}>{_SCALE}{ROUND}<.SAT@50> {D_CC}, {A}, $B", FLOAT20, *_b(48)),
    *family_of_four("010110011", f"FFMA<FLUSH@53:2={FLUSHES}><ROUND@51:2=,.RM,.RP,.RZ><.SAT@50> {_FUSED}", FLOAT20, *_b(48)),
    (f"000010 {FROM_IMMEDIATE}", f"FADD32I<FLUSH@55=,.FTZ> {D_CC32}, {signs(A, 'A', 56, 54)}, {_FLOAT32}{_b(53, 57)[1]}"),
    (f"00011110 {FROM_IMMEDIATE}", f"FMUL32I<FLUSH@53:2={FLUSHES}><.SAT@55> {D_CC32}, {A}, {_FLOAT32}"),
    (f"000011 {FROM_IMMEDIATE}", f"FFMA32I<FLUSH@53:2={FLUSHES}><.SAT@55> {D_CC32}, <-NEG_A@56>{A}, {_FLOAT32}, <-NEG_C@57>{C_IS_D}"),
    *family("0101110001100", f"FMNMX{_FTZ} {D_CC}, {_A}, $B, {PC}", FLOAT20, *_B),
    *family("01011000", f"FSET<.BF@52>{_RELATION}<FLUSH@55=,.FTZ>{_SET}", FLOAT20, *_b(53, 44)),
    *family("010110111011", f"FSETP{_RELATION}<FLUSH@47=,.FTZ>{_SETP}", FLOAT20, *_b(6, 44)),
    *family_of_four("010110111010", f"FCMP{_RELATION.replace('.GT,', ',')}<FLUSH@47=,.FTZ> {D}, {A}, $B, $C", FLOAT20),
    *family("0101110010001 39:6=0", f"FCHK.DIVIDE {P}, {_A}, $B", FLOAT20, *_B),
    *family("0101110010010", f"RRO<MODE@39=.SINCOS,.EX2> {D}, $B", FLOAT20, *_B),
    ("0101000010000", f"MUFU<MODE@20:4={_FUNCTIONS}><.SAT@50> {D}, {_A}"),
    ("0101000011111", f"FSWZADD{_FTZ}{ROUND}<.NDV@38> {D_CC}, {A}, {B}, <MASK@28:8 quad>"),
]

DOUBLES: list[Row] = [
    *family("0101110001110", f"DADD{ROUND} {D_CC}, {_A}, $B", DOUBLE20, *_B),
    *family("0101110010000", f"DMUL{ROUND} {D_CC}, {A}, $B", DOUBLE20, *_b(48)),
    *family_of_four("010110110111", f"DFMA<ROUND@50:2=,.RM,.RP,.RZ> {_FUSED}", DOUBLE20, *_b(48)),
    *family("0101110001010", f"DMNMX {D_CC}, {_A}, $B, {PC}", DOUBLE20, *_B),
    *family("010110010", f"DSET<.BF@52>{_RELATION}{_SET}", DOUBLE20, *_b(53, 44)),
    *family("010110111000", f"DSETP{_RELATION}{_SETP}", DOUBLE20, *_b(6, 44)),
]

_SWIZZLES = ",.F32,.H0_H0,.H1_H1"
_MERGE = "<MERGE@49:2=,.F32,.MRG_H0,.MRG_H1>"
_HA = f"{A}<A_PART@47:2={_SWIZZLES}>"
_HA32 = f"{A}<A_PART@53:2={_SWIZZLES}>"
_HA_SIGNS = signs(_HA, "A", 43, 44)
_HB = f"{B}<B_PART@28:2={_SWIZZLES}>"
_HB_SIGNS = signs(_HB, "B", 31, 30)
_HC = f"<-NEG_C@51>{C}<C_PART@53:2={_SWIZZLES}>"
_PAIR = "<IMM_HIGH@30:9+IMM_SIGN@56 half>, <IMM@20:10 half>"
_PAIR32 = "<IMM_HIGH@36:16 half>, <IMM@20:16 half>"
_SHORT = f"B_FORM={fields.FORM_SHORT_HALVES}"
_WHOLE = f"B_FORM={fields.FORM_HALVES}"
# A constant is one single-precision number that stands for both halves.
_SINGLE = f"{FROM_CONSTANT} B_PART=1"
_HADD = f"HADD2{_MERGE}<FLUSH@39=,.FTZ>"
_HMUL = f"HMUL2{_MERGE}<FLUSH@39:2={FLUSHES}>"
_HFMA = f"HFMA2{_MERGE}<FLUSH@57:2={FLUSHES}><.SAT@52> {D}, {_HA}"
_HSET = f"HSET2<.BF@53><RELATION@49:4={FLOAT_RELATIONS}><FLUSH@54=,.FTZ>{COMBINE} {D}, {_HA_SIGNS}"
_HSETP = f"HSETP2<RELATION@49:4={FLOAT_RELATIONS}><.H_AND@53><FLUSH@6=,.FTZ>{COMBINE} {PQ}, {_HA_SIGNS}"

HALVES: list[Row] = [
    ("0101110100010", f"{_HADD}<.SAT@32> {D}, {_HA_SIGNS}, {_HB_SIGNS}"),
    (f"0111101-1 {_SINGLE}", f"{_HADD}<.SAT@52> {D}, {_HA_SIGNS}, {signs(CONSTANT, 'B', 56, 54)}"),
    (f"0111101-0 {_SHORT}", f"{_HADD}<.SAT@52> {D}, {_HA_SIGNS}, {_PAIR}"),
    (f"0010110 {_WHOLE}", f"HADD2_32I<FLUSH@55=,.FTZ><.SAT@52> {D}, <-NEG_A@56>{_HA32}, {_PAIR32}"),
    ("0101110100001", f"{_HMUL}<.SAT@32> {D}, {signs(_HA, 'A', -1, 44)}, {_HB_SIGNS}"),
    (f"0111100-1 {_SINGLE}", f"{_HMUL}<.SAT@52> {D}, {signs(_HA, 'A', -1, 44)}, {signs(CONSTANT, 'B', 43, 54)}"),
    (f"0111100-0 {_SHORT}", f"{_HMUL}<.SAT@52> {D}, {_HA_SIGNS}, {_PAIR}"),
    (f"0010101 {_WHOLE}", f"HMUL2_32I<FLUSH@55:2={FLUSHES}><.SAT@52> {D}, {_HA32}, {_PAIR32}"),
    ("0101110100000", f"HFMA2{_MERGE}<FLUSH@37:2={FLUSHES}><.SAT@32> {D}, {_HA}, <-NEG_B@31>{_HB}, <-NEG_C@30>{C}<C_PART@35:2={_SWIZZLES}>"),
    (f"01110---1 {_SINGLE}", f"{_HFMA}, <-NEG_B@56>{CONSTANT}, {_HC}"),
    (f"01110---0 {_SHORT}", f"{_HFMA}, {_PAIR}, {_HC}"),
    ("01100---1 C_CONSTANT=1 C_PART=1", f"{_HFMA}, <-NEG_B@56><B@39:8 register><B_PART@53:2={_SWIZZLES}>, <-NEG_C@51>{CONSTANT}"),
    (f"0010100 {_WHOLE}", f"HFMA2_32I<FLUSH@55:2={FLUSHES}> {D}, {_HA32}, {_PAIR32}, <-NEG_C@52>{C_IS_D}"),
    ("0101110100011", f"HSET2<.BF@49><RELATION@35:4={FLOAT_RELATIONS}><FLUSH@50=,.FTZ>{COMBINE} {D}, {_HA_SIGNS}, {_HB_SIGNS}, {PC}"),
    (f"0111110-1 {_SINGLE}", f"{_HSET}, <-NEG_B@56>{CONSTANT}, {PC}"),
    (f"0111110-0 {_SHORT}", f"{_HSET}, {_PAIR}, {PC}"),
    ("0101110100100", f"HSETP2<RELATION@35:4={FLOAT_RELATIONS}><.H_AND@49><FLUSH@6=,.FTZ>{COMBINE} {PQ}, {_HA_SIGNS}, {_HB_SIGNS}, {PC}"),
    (f"0111111-1 {_SINGLE}", f"{_HSETP}, {signs(CONSTANT, 'B', 56, 54)}, {PC}"),
    (f"0111111-0 {_SHORT}", f"{_HSETP}, {_PAIR}, {PC}"),
]
# fmt: on

_TO_FLOAT = "<TO@8:2=!,.F16,.F32,.F64>"
_INTEGRAL = "<ROUND@39:2+INTEGRAL@42=,.PASS,.PASS,.PASS,.ROUND,.FLOOR,.CEIL,.TRUNC>"
_TO_INTEGER = "<TO@8:2+TO_SIGNED@12=!,.U16,.U32,.U64,!,.S16,.S32,.S64><FROM@10:2=!,.F16,.F32,.F64>"
_PART = "<B_PART@41:2+FROM@10:2=,.B1,.B2,.B3,,!,.H1,!,,.B1,.B2,.B3,,.B1,.B2,.B3>"


def _from_float(width: int, name: str, immediate: str) -> list[Row]:
    """`width` is the source's code: 1, 2 or 3 for 16, 32 or 64 bits."""
    source = f"FROM@10:2={width}"
    half = "<B_PART@41=,.H1>"
    selected = _b(45, 49, half if width == 1 else "")
    tail = f"<.SAT@50> {D_CC}, $B"
    return [
        *family(
            f"0101110010101 {source} TO@8:2={width}", f"F2F{_FTZ}{name}{name}{_INTEGRAL}{tail}", immediate, *selected
        ),
        *family(f"0101110010101 {source}", f"F2F{_FTZ}{_TO_FLOAT}{name}{ROUND}{tail}", immediate, *selected),
        *family(
            f"0101110010110 {source}",
            f"F2I{_FTZ}{_TO_INTEGER}<ROUND@39:2=,.FLOOR,.CEIL,.TRUNC> {D_CC}, $B",
            immediate,
            *_b(45, 49, half),
        ),
    ]


# fmt: off
CONVERSIONS: list[Row] = [
    *_from_float(1, ".F16", "<IMM@20:16 half>"),
    *_from_float(2, ".F32", FLOAT20),
    *_from_float(3, ".F64", DOUBLE20),
    *family("0101110010111", f"I2F{_TO_FLOAT}<FROM@10:2+SIGNED@13=.U8,.U16,.U32,.U64,.S8,.S16,.S32,.S64>{ROUND} {D_CC}, $B", INT20, *_b(45, 49, _PART)),
    *family("0101110011100", f"I2I<TO@8:2+TO_SIGNED@12=.U8,.U16,.U32,!,.S8,.S16,.S32><FROM@10:2+SIGNED@13=.U8,.U16,.U32,!,.S8,.S16,.S32><.SAT@50> {D_CC}, $B", INT20, *_b(45, 49, _PART)),
]
# fmt: on

ROWS = SINGLES + DOUBLES + HALVES + CONVERSIONS
