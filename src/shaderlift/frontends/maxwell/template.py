"""The notation of the encoding tables. A row is a pattern and a template.

The pattern gives the leading bits, `-` for any, and then conditions and constants:

    31=0  20:11=0      these bits (lowest:width) have this value
    FROM@10:2=1        likewise, and they are a field
    BINDLESS=1         a field that has this value and no bits

The template is the instruction's text, with an item in angle brackets for each part that varies:

    <D@0:8 register>            a field, in one of the styles of `syntax_operands.py`
    <IMM@20:19+IMM_SIGN@56 …>   several fields joined, the low one first
    <ROUND@39:2=,.RM,.RP,.RZ>   a text for each value; `!` and values past the list are reserved
    <.SAT@50> <-NEG_A@48>       one bit that shows its name, or only the sign before its name

Text in parentheses is left out while each item in it is at rest: RZ, PT, 0, or the value after a closing `~`.
Bits that a row does not mention do not matter. Every form has a guard predicate unless its pattern fixes `GUARD`.
"""

from typing import Final, final

from mypy_extensions import i64


@final
class Bits:
    """A named run of bits in the instruction word."""

    def __init__(self, text: str) -> None:
        name, _, place = text.rpartition("@")
        low, _, width = place.partition(":")
        self.name = name
        self.low: i64 = int(low)
        self.width: i64 = int(width) if width else 1
        self.mask: i64 = (1 << self.width) - 1


@final
class Item:
    """A part of a template that depends on the instruction's bits."""

    def __init__(self, text: str) -> None:
        self.style = ""
        self.choices: list[str] = []
        self.rest: i64 = 0
        sign = text[0]
        if sign in ".-|~":
            text = text[1:]
            self.choices = ["", "." + text.partition("@")[0] if sign == "." else sign]
        text, _, rest = text.partition("~")
        if "=" in text:
            text, _, choices = text.partition("=")
            self.choices = choices.split(",")
        else:
            text, _, self.style = text.partition(" ")
        self.parts: Final = [Bits(part) for part in text.split("+")]
        self.width: i64 = 0
        for part in self.parts:
            self.width += part.width
        if self.choices:
            self.choices += ["!"] * ((1 << self.width) - len(self.choices))
        if rest:
            self.rest = int(rest)
        elif self.style == "register":
            self.rest = 255
        elif self.style == "predicate":
            self.rest = 7

    def value(self, word: i64) -> i64:
        value: i64 = 0
        width: i64 = 0
        for part in self.parts:
            value |= ((word >> part.low) & part.mask) << width
            width += part.width
        return value


def parse_template(template: str) -> list[str | Item]:
    """The template's plain text and items, in order."""
    pieces = template.split("<")
    parsed: list[str | Item] = [pieces[0]]
    for piece in pieces[1:]:
        item, _, text = piece.partition(">")
        parsed.append(Item(item))
        if text:
            parsed.append(text)
    return parsed
