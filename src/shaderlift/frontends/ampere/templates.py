"""The notation of `tables/forms.py`: a template is an instruction's text with its fields marked.

    <FTZ:.FTZ>            text that is there when the bit is set
    <ROUNDING:/.RM/?>     a spelling for each value; `?` and values past the last are refused
    <FMZ,FTZ:...>         several fields read as one number, the first lowest
    <EXTENDED=1>          a value that this form requires
    <RD %R>               a number in the format that the letter names (`syntax.py`); `_` is a space
    <OFFSET +%s~0>        the same, left out when it has the value after `~`
    <RA %R!255>           the same, refused when it has the value after `!`
    $name                 an entry of `MACROS`
    {b:f}                 a source, placed by the layout and written in a style of `_STYLES`

Sources are `a`, `b` and `c`. `x` and `y` are the one that is not `a` in an instruction with two, which is always in B's
place; they differ in the reuse flag alone.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.ampere import fields
from shaderlift.frontends.ampere.tables.forms import MACROS, ROWS, UNIFORM_TWINS

# What is in B's place.
REGISTER: Final = 0
IMMEDIATE: Final = 1
CONSTANT: Final = 2
UNIFORM: Final = 3
BINDLESS_CONSTANT: Final = 4

_SWIZZLES: Final = "/?/.H0_H0/.H1_H1"
# Style: the sign that negates it, whether it has an absolute value, how an immediate is written, the parts to select.
_STYLES: Final = {
    "u": ("", False, "<IMMEDIATE %x>", ""),
    "v": ("", False, "<IMMEDIATE %x>", ""),
    "s": ("", False, "<IMMEDIATE %s>", ""),
    "n": ("-", False, "<IMMEDIATE %s>", ""),
    "N": ("-", False, "<IMMEDIATE %x>", ""),
    "t": ("~", False, "<IMMEDIATE %s>", ""),
    "T": ("~", False, "<IMMEDIATE %x>", ""),
    "f": ("-", True, "<IMMEDIATE %f>", ""),
    "F": ("", False, "<IMMEDIATE %f>", ""),
    "d": ("-", True, "<IMMEDIATE %D>", ""),
    "e": ("-", True, "<LOW_HALF %h>", "/.H1"),
    "i": ("", False, "<IMMEDIATE,SOURCE_SIGNED %i>", ""),
    "j": ("", False, "", "/.H1"),
    "k": ("", False, "", "/.B1/.B2/.B3"),
    "h": ("-", True, "<HIGH_HALF %h>, <LOW_HALF %h>", _SWIZZLES),
    "H": ("-", True, "<HIGH_HALF %h>, <LOW_HALF %h>", _SWIZZLES),
    "g": ("-", True, "<HIGH_HALF %b>, <LOW_HALF %b>", _SWIZZLES),
    "G": ("-", True, "<HIGH_HALF %b>, <LOW_HALF %b>", _SWIZZLES),
    "w": ("-", True, "<LOW_HALF %h>", _SWIZZLES),
    "S": ("", False, "", ".SIGN"),
    "P": ("", False, "<IMMEDIATE %f><PACK_HIGH:.H1>", "<PACK_HIGH:.H1>"),
    "m": ("-", True, "<HIGH_HALF %h>, <LOW_HALF %h>", ""),
}


@final
class Token:
    """A run of plain text, or one marked field."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.fields: list[int] = []
        self.spellings: list[str] = []
        self.required: i64 = -1
        self.hidden: i64 = -1
        self.forbidden: i64 = -1


def is_uniform(opcode: i64) -> bool:
    """Whether the registers and predicates that the instruction names are the uniform ones."""
    return opcode & 0x1C0 == 0x80


def is_swapped(layout: i64) -> bool:
    """Whether the third source has B's place and the second has C's."""
    top = layout & 7
    return top == 2 or top == 3 or top == 7


def wide_kind(opcode: i64, layout: i64) -> i64:
    top = layout & 7
    if top == 2 or top == 4:
        return IMMEDIATE
    if top == 3 or top == 5:
        return BINDLESS_CONSTANT if layout & 8 else CONSTANT
    return REGISTER if top == 1 and not is_uniform(opcode) else UNIFORM


def templates(opcode: i64, layout: i64) -> list[tuple[str, str]]:
    """The operation and template of each form with these nine opcode bits and this layout (bit 3 is bit 91)."""
    name = str(layout & 7) + ("u" if layout & 8 else "")
    twin = UNIFORM_TWINS.get(opcode)
    if twin is None:
        return [(row[0], row[2]) for row in ROWS.get(opcode, ()) if name in row[1].split()]
    if name not in twin[1].split():
        return []
    return [(row[0], "U" + row[2]) for row in ROWS[twin[0]] if name[0] in row[1].split()]


def tokens(template: str, opcode: i64, layout: i64) -> list[Token]:
    while "$" in template:
        start = template.rindex("$")
        end = start + 1
        while end < len(template) and "a" <= template[end] <= "z":
            end += 1
        template = template[:start] + MACROS[template[start + 1 : end]] + template[end:]
    while "{" in template:
        start = template.index("{")
        source = _source(template[start + 1], template[start + 3], opcode, layout)
        template = template[:start] + source + template[start + 5 :]
    if is_uniform(opcode):
        for place in "DABC":
            template = template.replace(f"<R{place} %R", f"<UR{place} %U")
        template = template.replace("%P", "%Q")
    parts = template.split("<")
    result = [Token(parts[0])]
    for part in parts[1:]:
        mark, _, text = part.partition(">")
        result.append(_token(mark))
        if text:
            result.append(Token(text))
    return result


def _token(mark: str) -> Token:
    end = 0
    while mark[end] not in ":= ":
        end += 1
    rest = mark[end + 1 :]
    token = Token("")
    token.fields = [getattr(fields, name) for name in mark[:end].split(",")]
    if mark[end] == "=":
        token.required = int(rest)
    elif mark[end] == ":":
        token.spellings = rest.split("/") if "/" in rest else ["", rest]
    else:
        text, _, hidden = rest.partition("~")
        text, _, forbidden = text.partition("!")
        token.text = text.replace("_", " ")
        if forbidden:
            token.forbidden = int(forbidden)
        if hidden:
            token.hidden = int(hidden)
    return token


def _source(name: str, style: str, opcode: i64, layout: i64) -> str:
    sign, has_absolute, immediate, parts = _STYLES[style]
    place = name.upper()
    if name in "xy":
        place = "B"
    elif name != "a" and is_swapped(layout):
        place = "C" if name == "b" else "B"
    kind = wide_kind(opcode, layout) if place == "B" else UNIFORM if is_uniform(opcode) else REGISTER
    if kind == IMMEDIATE:
        return immediate
    packed = style in "hHgGmw"
    flags = "HALF_" if packed and place == "C" else ""
    negate = f"<{flags}NEG_{place}:{sign}>" if sign else ""
    bar = f"<{flags}ABS_{place}:|>" if has_absolute else ""
    if style in "HG":
        parts = f"<SWIZZLE_{place},NEGATE_HIGH:{parts}/.H0_NH1>"
    elif "/" in parts:
        parts = f"<SWIZZLE_{place}:{parts}>" if packed else f"<SOURCE_PART:{parts}>"
    if kind == REGISTER:
        reuse = {"x": "B", "y": "C"}.get(name, name.upper())
        kept = f"<REUSE_{reuse}:.reuse>" if opcode < 0x80 else ""
        if style == "e":
            return f"{negate}{bar}<R{place} %R>{parts}{bar}"
        return f"{negate}{bar}<R{place} %R>{bar}{kept}{parts}"
    if kind == UNIFORM:
        return f"{negate}{bar}<UR{place} %U>{parts}{bar}"
    gap = " " if parts else ""
    if kind == CONSTANT:
        return f"{negate}{bar}c[<BANK %x>]{gap}[<BANK_WORD %r>]{parts}{bar}"
    return f"{negate}{bar}cx[<URB %U>]{gap}[<BANK_WORD %w>]{parts}{bar}"
