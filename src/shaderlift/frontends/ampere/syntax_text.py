"""One instruction as nvdisasm writes it."""

import math
import re
import struct

from shaderlift.frontends.ampere import fields as F
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.decoder import INSTRUCTION_BYTES, Instruction
from shaderlift.frontends.ampere.tables.system_registers import NAMES
from shaderlift.frontends.ampere.templates import IMMEDIATE, REGISTER, Token

# The reuse flags mean something else in an instruction that lets the scheduler switch warps.
_KEEPS_WARP = 109


def instruction_text(inst: Instruction) -> str:
    form = inst.form
    text = "".join(_token_text(inst, token) for token in form.tokens)
    if not inst.flag(_KEEPS_WARP):
        text = text.replace(".reuse", "")
    if form.opcode == 0x024:
        text = _alias_multiply_add(inst, text)
    if "[" in text:
        text = _shorten_addresses(inst, text)
    text = text.rstrip()
    guard = inst.get(F.GUARD)
    if guard == 7:
        return text
    return f"@{_predicate(guard, 'UP' if form.uniform_guard else 'P')} {text}"


def _token_text(inst: Instruction, token: Token) -> str:
    if not token.fields:
        return token.text
    value = width = 0
    for field in token.fields:
        value |= inst.get(field) << width
        width += (field >> 8) + 1
    if token.spellings:
        return token.spellings[value]
    if token.required >= 0 or value == token.hidden:
        return ""
    before, _, after = token.text.partition("%")
    return before + number_text(after[0], value, width, inst.offset - inst.start) + after[1:]


def number_text(kind: str, value: int, width: int, address: int) -> str:
    """A field's value in one of the formats that a template can name."""
    signed = value - (value >> (width - 1) << width)
    match kind:
        case "R":
            return "RZ" if value == 255 else f"R{value}"
        case "U":
            return "URZ" if value == 63 else f"UR{value}"
        case "P" | "p":
            return _predicate(value, "P")
        case "Q":
            return _predicate(value, "UP")
        case "S":
            return NAMES.get(value, f"SR{value}")
        case "L":
            return "{" + ",".join(str(bit) for bit in reversed(range(width)) if value >> bit & 1) + "}"
        case "d":
            return str(value)
        case "x":
            return hex(value)
        case "s":
            return hex(signed)
        case "i":
            return number_text("s" if value >> 32 else "x", value & 0xFFFFFFFF, 32, address)
        case "w":
            return hex(4 * value)
        case "r":
            return hex(4 * signed)
        case "t":
            return hex(address + INSTRUCTION_BYTES + 4 * signed)
        case "h":
            return _float_text(value, 16, 10, struct.unpack("<e", value.to_bytes(2, "little"))[0])
        case "b":
            return number_text("f", value << 16, 32, address)
        case "f":
            return _float_text(value, 32, 23, struct.unpack("<f", value.to_bytes(4, "little"))[0])
    return _float_text(value, 32, 20, struct.unpack("<d", (value << 32).to_bytes(8, "little"))[0])


def _predicate(value: int, prefix: str) -> str:
    return "!" * (value >> 3) + prefix + ("T" if value & 7 == 7 else str(value & 7))


def _float_text(bits: int, width: int, fraction_bits: int, value: float) -> str:
    sign = "-" if bits >> (width - 1) else "+"
    if math.isnan(value):
        return sign + ("QNAN" if bits >> (fraction_bits - 1) & 1 else "SNAN") + " "
    if math.isinf(value):
        return sign + "INF "
    if value == 0:
        return "-0.0 " if sign == "-" else "0"
    return f"{value:.20e}" if abs(value) >= 1e9 else f"{value:.20g}"


def _alias_multiply_add(inst: Instruction, text: str) -> str:
    """Names a multiply-add that is really a move, an addition or a shift."""
    form = inst.form
    if inst.flag(F.EXTENDED) or form.layout > 7:
        return text
    factor = inst.get(F.IMMEDIATE) if form.wide == IMMEDIATE and not form.swapped else None
    second_is_zero = inst.get(F.RC) == 255 if form.swapped else form.wide == REGISTER and inst.get(F.RB) == 255
    third_is_zero = not form.swapped and inst.get(F.RC) == 255
    alias = ""
    if inst.get(F.RA) == 255 or second_is_zero or factor == 0 or (factor == 1 and third_is_zero):
        alias = ".MOV"
    elif factor == 1:
        alias = ".IADD"
    elif factor and third_is_zero and factor & (factor - 1) == 0 and factor not in (0x10000, 0x80000000):
        alias = ".SHL"
    return "IMAD" + alias + text[4:]


def _shorten_addresses(inst: Instruction, text: str) -> str:
    """A zero register is left out of an address that has another part."""
    operation = inst.form.operation
    if operation == operations.LDTRAM:
        return text.replace("+0x0]", "]")
    if operation not in (operations.LDC, operations.ALD, operations.AST):
        mask = 0xFFFFFF if operation != operations.LDGSTS else 0xFFFFF
        text = re.sub(r"\[RZ(?:\.X\d+)?\+(-?0x\w+)\]", lambda match: f"[{int(match[1], 16) & mask:#x}]", text)
    return re.sub(r"\[RZ\+" if operation == operations.LDGSTS else r"\[RZ(\.U32|\.64)?\+", "[", text)
