"""Assembles Maxwell code for tests from nvdisasm's syntax, by matching text against the encoding tables."""

import functools
import re
import struct

from shaderlift.frontends.maxwell.decode import ROWS, decode, form_of_row, opcode_of
from shaderlift.frontends.maxwell.syntax_operands import STYLES
from shaderlift.frontends.maxwell.template import Item

NOP = 0x50B0000000070F00
SCHEDULING = 0x001F8000FC0007E0
_NUMBER = r"-?0x[0-9a-fA-F]+|-?\d+"
_FLOAT = r"[+-]INF|[+-]QNAN|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?"
_ADDRESS = rf"(?:R(\d+|Z)\+?)?({_NUMBER})?"
_CONSTANT = rf"c\[({_NUMBER})\]\[({_NUMBER})\]"


def signed_word(word):
    return word - (word >> 63 << 64)


def address_of(index):
    """Where the instruction with this index lies, counting the scheduling words."""
    return index // 3 * 32 + 8 + index % 3 * 8


def _fit(number, width, signed=None):
    low = 0 if signed is False else -(1 << width - 1)
    return number & (1 << width) - 1 if low <= number < 1 << width - (signed is True) else None


def _float(code):
    def read(match, width, _):
        size = 8 * struct.calcsize(code)
        bits = int.from_bytes(struct.pack(code, float(match[0].replace("QNAN", "nan"))), "little")
        return None if bits & (1 << size - width) - 1 else bits >> size - width

    return _FLOAT, read


def _address(scale):
    def read(match, width, _):
        offset = _fit(int(match[2] or "0", 0) // scale, width - 8)
        return None if offset is None else offset << 8 | (255 if match[1] in (None, "Z") else int(match[1]))

    return _ADDRESS, read


def _constant(scale):
    return _CONSTANT, lambda m, width, _: int(m[1], 0) << width - 5 | _fit(int(m[2], 0) // scale, width - 5)


_READERS = {
    "hex": (_NUMBER, lambda m, width, _: _fit(int(m[0], 0), width, None if width == 32 else False)),
    "signed": (_NUMBER, lambda m, width, _: _fit(int(m[0], 0), width, None if width == 32 else True)),
    "target": (_NUMBER, lambda m, width, address: _fit(int(m[0], 0) - address - 8, width)),
    "attribute": (f"RZ|{_NUMBER}", lambda m, width, _: 0 if m[0] == "RZ" else _fit(int(m[0], 0), width, False)),
    "half": _float("<e"),
    "float": _float("<f"),
    "double": _float("<d"),
    "constant": _constant(4),
    "byte_constant": _constant(1),
    "address": _address(1),
    "index": _address(1),
    "word_address": _address(4),
}


@functools.cache
def _spellings(style, width):
    return [STYLES[style](value, width) for value in range(1 << width)]


def _readings(item, text, address):
    """Each value of the item that the text can start with, and the text that follows it."""
    if item.style == "typed":
        if match := re.match(_NUMBER, text):
            for signed in (False, True):
                if (value := _fit(int(match[0], 0), item.width - 1, signed)) is not None:
                    yield value | signed << item.width - 1, text[match.end() :]
    elif item.style in _READERS:
        pattern, read = _READERS[item.style]
        match = re.match(pattern, text)
        if match and match[0] and (value := read(match, item.width, address)) is not None:
            yield value, text[match.end() :]
    else:
        for value, spelling in enumerate(item.choices or _spellings(item.style, item.width)):
            if spelling != "!" and text.startswith(spelling):
                yield value, text[len(spelling) :]


def _assign(state, item, value):
    """A state is the bits that are decided, and the word so far. None if the value contradicts it."""
    known, word = state
    for part in item.parts:
        mask, bits = part.mask << part.low, (value & part.mask) << part.low
        if (word ^ bits) & known & mask:
            return None
        known, word, value = known | mask, word | bits, value >> part.width
    return known, word


def _matches(tokens, text, state, address):
    if state is None:
        return
    if not tokens:
        if not text:
            yield state[1]
        return
    token, rest = tokens[0], tokens[1:]
    if isinstance(token, Item):
        for value, after in _readings(token, text, address):
            yield from _matches(rest, after, _assign(state, token, value), address)
    elif token == "(":
        skipped, depth, after = state, 1, rest
        while depth:
            if isinstance(after[0], Item):
                skipped = skipped and _assign(skipped, after[0], after[0].rest)
            depth += (after[0] == "(") - (after[0] == ")")
            after = after[1:]
        yield from _matches(after, text, skipped, address)
        yield from _matches(rest, text, state, address)
    elif token == ")":
        yield from _matches(rest, text, state, address)
    elif text.startswith(token):
        yield from _matches(rest, text[len(token) :], state, address)


@functools.cache
def _forms(mnemonic):
    found = []
    for number, (_, template) in enumerate(ROWS):
        if re.match(rf"{mnemonic}\b", template):
            form, tokens = form_of_row(number), []
            for piece in form.pieces:
                tokens += [piece] if isinstance(piece, Item) else re.findall(r"[()]|[^()]+", piece.replace(" ", ""))
            mask, match = opcode_of(number)
            found.append((tokens, (mask << 51 | form.mask, match << 51 | form.match)))
    return found


def encode(text, address=8):
    """The word of one instruction."""
    guard, body = re.fullmatch(r"(?:@(\S+)\s+)?(.*)", text.strip().replace(".reuse", "")).groups()
    guard_bits = _spellings("predicate", 4).index(guard or "PT") << 16
    for tokens, state in _forms(re.match(r"\w+", body)[0]):
        for word in _matches(tokens, body.replace(" ", ""), state, address):
            if decode(signed_word(word)) is not None:
                return word | guard_bits
    raise ValueError(f"cannot assemble {text!r}")


def pack(words):
    """Instruction words as code: with scheduling words, and padded to a whole group."""
    words = [*words, *[NOP] * (-len(words) % 3)]
    return b"".join(struct.pack("<4Q", SCHEDULING, *words[i : i + 3]) for i in range(0, len(words), 3))


def split(source):
    """The statements of a program, and the address of each label."""
    statements, labels = [], {}
    for line in re.split(r"[;\n]", re.sub(r"#.*", "", source)):
        *names, statement = line.split(":")
        labels |= {name.strip(): address_of(len(statements)) for name in names}
        if statement.strip():
            statements.append(statement)
    return statements, labels


def assemble(source):
    """Code without a header. `;` or a line break ends a statement, `#` starts a comment, and `name:` is a label."""
    statements, labels = split(source)

    def resolve(statement):
        return re.sub(r"\b[a-z_]\w+\b", lambda m: hex(labels[m[0]]) if m[0] in labels else m[0], statement)

    return pack([encode(resolve(statement), address_of(i)) for i, statement in enumerate(statements)])
