"""Writes one instruction as NVIDIA's nvdisasm does."""

from shaderlift.frontends.maxwell import fields
from shaderlift.frontends.maxwell.decode import Instruction, decode
from shaderlift.frontends.maxwell.syntax_operands import STYLES
from shaderlift.frontends.maxwell.template import Item

# The operand slot, and so the reuse flag, of a register at each bit.
_REUSE_FLAGS = {8: 1, 20: 2, 39: 4}
_ADDER_REUSE_FLAGS = {8: 1, 20: 4}
_REUSED = ".reuse"


def _item_text(item: Item, instruction: Instruction, address: int, reuse: int) -> str:
    value = item.value(instruction.word)
    if item.choices:
        return item.choices[value]
    if item.style == "target":
        value = address + 8 + instruction.signed(fields.OFFSET)
    text = STYLES[item.style](value, item.width)
    flags = _ADDER_REUSE_FLAGS if instruction.form.mnemonic in ("FADD", "DADD", "HADD2") else _REUSE_FLAGS
    if item.style == "register" and reuse & flags.get(item.parts[0].low, 0):
        return text + _REUSED
    return text


def _mark_reuse(operand: str) -> str:
    """The mark goes after all the operand's modifiers."""
    return operand.replace(_REUSED, "") + _REUSED if _REUSED in operand else operand


def instruction_text(word: int, address: int = 0, reuse: int = 0) -> str:
    """`address` counts from the first instruction, and `reuse` holds the flags from the scheduling word."""
    form = decode(word)
    if form is None:
        return f".unknown {word & (1 << 64) - 1:#018x}"
    instruction = Instruction(form, word)
    guard = instruction.get(fields.GUARD)
    # One entry for each open parenthesis, and whether an item inside it is away from rest.
    texts = ["" if guard == 7 else f"@{STYLES['predicate'](guard, 4)} "]
    needed = [True]
    for piece in form.pieces:
        if isinstance(piece, Item):
            texts[-1] += _item_text(piece, instruction, address, reuse)
            needed[-1] |= piece.value(word) != piece.rest
            continue
        for character in piece:
            if character == "(":
                texts.append("")
                needed.append(False)
            elif character != ")":
                texts[-1] += character
            else:
                text = texts.pop()
                if needed.pop():
                    texts[-1] += text
                    needed[-1] = True
    return ",".join(_mark_reuse(operand) for operand in texts[0].split(",")).rstrip()
