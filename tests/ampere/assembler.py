"""Assembles nvdisasm's syntax for tests, by reading the decoder's templates backwards.

Instructions end at `;` or a line break. `name:` is a label, which stands for its offset wherever a number can.
"""

import re
import struct
from functools import cache

from ampere.encodings import all_forms, opcode_word, place, to_bytes
from shaderlift.frontends.ampere import fields
from shaderlift.frontends.ampere.tables.system_registers import NAMES

_INTEGER = r"-?0x[0-9a-f]+"
_FLOAT = r"[-+]?(?:\d[\d.]*(?:e[-+]?\d+)?|INF|QNAN)"
_PATTERNS = {
    "R": r"R(?:Z|\d+)",
    "U": r"UR(?:Z|\d+)",
    "P": r"!?P[T0-6]",
    "p": r"!?P[T0-6]",
    "Q": r"!?UP[T0-6]",
    "S": r"S[\w.]+",
    "L": r"\{[\d,]+\}",
    "d": r"\d+",
    **dict.fromkeys("xsiwrt", _INTEGER),
    **dict.fromkeys("fDhb", _FLOAT),
}
_SYSTEM_REGISTERS = {name: number for number, name in NAMES.items()}


def assemble(text):
    lines, labels = [], {}
    for line in re.split(r"[;\n]", text):
        while label := re.match(r"\s*(\w+):", line):
            labels[label[1]] = hex(16 * len(lines))
            line = line[label.end() :]
        if line.strip():
            lines.append(line)
    lines = [re.sub(r"\w+", lambda word: labels.get(word[0], word[0]), line) for line in lines]
    return to_bytes(encode(line, 16 * at) for at, line in enumerate(lines))


def encode(line, address=0):
    guard, mnemonic, rest = re.fullmatch(r"\s*(?:@(\S+)\s+)?(\w+)(.*)", line).groups()
    text = re.sub(r"^IMAD\.(MOV|IADD|SHL)\b", "IMAD", mnemonic + rest).replace(" ", "")
    before, bracket, after = text.rpartition("[")
    for spelled in [text, *(before + bracket + zero + after for zero in ("RZ+", "RZ.U32+") if bracket)]:
        for form in _by_mnemonic().get(mnemonic, []):
            if match := _pattern(form).fullmatch(spelled):
                word = _word(form, match.groups(), address)
                return place(word, [fields.GUARD], _number("P", guard or "PT", 0))
    raise ValueError(f"no form is written {line.strip()!r}")


@cache
def _by_mnemonic():
    found = {}
    for form in all_forms():
        found.setdefault(re.match(r"\w+", form.tokens[0].text)[0], []).append(form)
    return found


def _literal(text):
    return re.escape(text.replace(" ", ""))


@cache
def _pattern(form):
    parts = []
    for token in form.tokens:
        before, _, after = token.text.partition("%")
        if token.spellings:
            choices = sorted((text for text in token.spellings if text != "?"), key=len, reverse=True)
            parts.append("(" + "|".join(map(_literal, choices)) + ")")
        elif after:
            number = f"{_literal(before)}({_PATTERNS[after[0]]}){_literal(after[1:])}"
            parts.append(f"(?:{number})?" if token.hidden >= 0 else number)
        else:
            parts.append(_literal(token.text) + "()")
    return re.compile("".join(parts))


def _word(form, texts, address):
    word = opcode_word(form)
    for token, text in zip(form.tokens, texts, strict=True):
        if token.spellings:
            word = place(word, token.fields, [each.replace(" ", "") for each in token.spellings].index(text))
        elif token.required >= 0:
            word = place(word, token.fields, token.required)
        elif token.fields:
            kind = token.text.partition("%")[2][0]
            value = token.hidden if text is None else _number(kind, text, address)
            word = place(word, token.fields[:1] if kind == "i" else token.fields, value)
    return word


def _number(kind, text, address):
    if kind in "RU":
        return -1 if text.endswith("Z") else int(text.lstrip("UR"))
    if kind in "PpQ":
        return 8 * text.startswith("!") + (7 if text.endswith("T") else int(text[-1]))
    if kind == "S":
        return _SYSTEM_REGISTERS[text] if text in _SYSTEM_REGISTERS else int(text[2:])
    if kind == "L":
        return sum(1 << int(bit) for bit in text[1:-1].split(","))
    if kind in "fDhb":
        packed = struct.pack({"D": "<d", "h": "<e"}.get(kind, "<f"), float(text.replace("QNAN", "nan")))
        return int.from_bytes(packed, "little") >> {"D": 32, "b": 16}.get(kind, 0)
    value = int(text, 0)
    return (value - address - 16) >> 2 if kind == "t" else value >> 2 if kind in "wr" else value
