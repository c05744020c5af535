"""What the rows of the encoding tables are made of. `template.py` describes the notation."""

# ruff: noqa: E501
from shaderlift.frontends.maxwell import fields

Row = tuple[str, str]

D = "<D@0:8 register>"
D_CC = f"{D}<.CC@47>"
D_CC32 = f"{D}<.CC@52>"
A = "<A@8:8 register>"
B = "<B@20:8 register>"
C = "<C@39:8 register>"
C_IS_D = "<C@0:8 register>"
CONSTANT = "<WORD@20:14+BANK@34:5 constant>"
INT20 = "<IMM@20:19+IMM_SIGN@56 signed>"
HEX20 = "<IMM@20:19+IMM_SIGN@56 hex>"
FLOAT20 = "<IMM@20:19+IMM_SIGN@56 float>"
DOUBLE20 = "<IMM@20:19+IMM_SIGN@56 double>"
P = "<P@3:3 predicate>"
PQ = f"{P}, <Q@0:3 predicate>"
PC = "<PC@39:4 predicate>"

ROUND = "<ROUND@39:2=,.RM,.RP,.RZ>"
COMBINE = "<COMBINE@45:2=.AND,.OR,.XOR>"
FLUSHES = ",.FTZ,.FMZ"
UNSIGNED = "<SIGNED@48=.U32,>"
FLOAT_RELATIONS = ".F,.LT,.EQ,.LE,.GT,.NE,.GE,.NUM,.NAN,.LTU,.EQU,.LEU,.GTU,.NEU,.GEU,.T"
INT_RELATIONS = ".F,.LT,.EQ,.LE,.GT,.NE,.GE,.T"
CONDITIONS = f"{FLOAT_RELATIONS},.OFF,.LO,.SFF,.LS,.HI,.SFT,.HS,.OFT,.CSM_TA,.CSM_TR,.CSM_MX,.FCSM_TA,.FCSM_TR,.FCSM_MX,.RLE,.RGT"
ATOMICS = ".ADD,.MIN,.MAX,.INC,.DEC,.AND,.OR,.XOR"
ATOMIC_TYPES = ",.S32,.U64,.F32.FTZ.RN,.F16x2.FTZ.RN,.S64"
SIZES = ".U8,.S8,.U16,.S16,,.64,.128"
LOAD_CACHES = ",.CG,.CI,.CV"
STORE_CACHES = ",.CG,.CS,.WT"

LOADS_BUFFER = f"SHARING={fields.SHARING_LOAD << fields.SHARING_BUFFERS}"
STORES_BUFFER = f"SHARING={fields.SHARING_STORE << fields.SHARING_BUFFERS}"
UPDATES_BUFFER = f"SHARING={fields.SHARING_ATOMIC << fields.SHARING_BUFFERS}"

FROM_CONSTANT = f"B_FORM={fields.FORM_CONSTANT}"
FROM_IMMEDIATE = f"B_FORM={fields.FORM_PLAIN}"
_IMMEDIATE_FORMS = {
    INT20: fields.FORM_INT20,
    HEX20: fields.FORM_INT20,
    FLOAT20: fields.FORM_HIGH20,
    DOUBLE20: fields.FORM_HIGH20,
}


def signs(operand: str, name: str, negate: int, absolute: int = -1) -> str:
    """An operand with its negation and absolute value, which are at the given bits."""
    if absolute >= 0:
        operand = f"<|ABS_{name}@{absolute}>{operand}<|ABS_{name}@{absolute}>"
    return f"<-NEG_{name}@{negate}>{operand}" if negate >= 0 else operand


def family(opcode: str, template: str, immediate: str = INT20, b: str = "$B", suffix: str = "") -> list[Row]:
    """The forms whose second source, `$B`, is a register, a constant or an immediate.

    `opcode` is the register form's. `b` is the operand with its modifiers, which an immediate shows as `suffix`.
    """
    tail = opcode[8:]
    immediate_head = {"01011100": "0011100-", "01011011": "0011011-", "01011010": "0011010-"}.get(opcode[:8])
    head = immediate_head or {"01011001": "0011001-", "01011000": "0011000-"}[opcode[:8]]
    form = _IMMEDIATE_FORMS.get(immediate, fields.FORM_PLAIN)
    return [
        (opcode, template.replace("$B", b.replace("$B", B)).replace("$C", C)),
        (f"0100{opcode[4:]} {FROM_CONSTANT}", template.replace("$B", b.replace("$B", CONSTANT)).replace("$C", C)),
        (f"{head}{tail} B_FORM={form}", template.replace("$B", immediate + suffix).replace("$C", C)),
    ]


def family_of_four(opcode: str, template: str, immediate: str = INT20, b: str = "$B", suffix: str = "") -> list[Row]:
    """A `family` with a further form whose third source, `$C`, is the constant."""
    swapped = template.replace("$B", b.replace("$B", "<B@39:8 register>")).replace("$C", CONSTANT)
    return [*family(opcode, template, immediate, b, suffix), (f"01010{opcode[5:]} C_CONSTANT=1", swapped)]
