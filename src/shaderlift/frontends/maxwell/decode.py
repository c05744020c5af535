"""Finds the form of an instruction word, and reads its fields by name."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.frontends.maxwell import fields
from shaderlift.frontends.maxwell.tables import floats, graphics, integers, machine
from shaderlift.frontends.maxwell.template import Bits, Item, parse_template

ROWS: Final = floats.ROWS + integers.ROWS + machine.ROWS + graphics.ROWS
# No opcode is longer than this.
_OPCODE_BITS: Final = 13
_OPCODE_SHIFT: Final = 51


@final
class Form:
    """One row of the tables, expanded."""

    def __init__(self, number: i64) -> None:
        pattern, template = ROWS[number]
        self.number = number
        self.mnemonic = template.partition(" ")[0].partition("<")[0].partition(".")[0].partition("(")[0]
        self.pieces: Final = parse_template(template)
        # The conditions on the bits below the opcode.
        self.mask: i64 = 0
        self.match: i64 = 0
        # For each field: mask << 16 | constant << 8 | present << 6 | lowest bit.
        self.places: Final = vec[i64]([0] * fields.FIELD_COUNT)
        # For each field, bits of the word of which one is set unless the field is 0.
        self.nonzero: Final = vec[i64]([0] * fields.FIELD_COUNT)
        # For each small field with reserved values: a bit for each of those << 16 | mask << 8 | lowest bit.
        self.reserved = vec[i64]()
        self.with_reserved_values: Final[list[Item]] = []  # The items that do not fit that.
        self._place(Bits("GUARD@16:4"))
        for condition in pattern.split()[1:]:
            self._fix(condition)
        for piece in self.pieces:
            if isinstance(piece, Item):
                for part in piece.parts:
                    self._place(part)
                if "!" in piece.choices:
                    self._reserve(piece)
        self.flow: i64 = self.places[fields.FLOW] >> 8
        self.may_read_flags = self.mnemonic == "P2R" or (
            self.places[fields.X] | self.places[fields.EXTEND] | self.places[fields.CONDITION] != 0
        )
        self.sharing: i64 = self.places[fields.SHARING] >> 8
        self.b_form: i64 = self.places[fields.B_FORM] >> 8

    def _place(self, bits: Bits) -> None:
        field: i64 = getattr(fields, bits.name)
        self.places[field] = bits.mask << 16 | 64 | bits.low
        self.nonzero[field] = bits.mask << bits.low

    def _reserve(self, item: Item) -> None:
        if len(item.parts) > 1 or item.width > 5:
            self.with_reserved_values.append(item)
            return
        values: i64 = sum(1 << value for value, text in enumerate(item.choices) if text == "!")
        self.reserved = append(self.reserved, values << 16 | item.parts[0].mask << 8 | item.parts[0].low)

    def _fix(self, condition: str) -> None:
        subject, _, text = condition.partition("=")
        value: i64 = int(text)
        if subject[0].isalpha() and "@" not in subject:
            field: i64 = getattr(fields, subject)
            self.places[field] = value << 8 | 64
            self.nonzero[field] = -1 if value else 0  # No instruction is all zeros.
            return
        bits = Bits(subject)
        self.mask |= bits.mask << bits.low
        self.match |= value << bits.low
        if bits.name:
            self._place(bits)

    def accepts(self, word: i64) -> bool:
        if word & self.mask != self.match:
            return False
        for index in range(len(self.reserved)):
            check = self.reserved[index]
            if check >> 16 >> (word >> (check & 63) & check >> 8 & 255) & 1:
                return False
        for item in self.with_reserved_values:
            if item.choices[item.value(word)] == "!":
                return False
        return True


@final
class Instruction:
    """A word and its form. The lifter points one of these at each instruction in turn."""

    def __init__(self, form: Form, word: i64) -> None:
        self.form = form
        self.word = word

    def get(self, field: i64) -> i64:
        """The field's value, or 0 if this form lacks it."""
        place = self.form.places[field]
        return (self.word >> (place & 63)) & (place >> 16) | (place >> 8) & 255

    def flag(self, field: i64) -> bool:
        return self.word & self.form.nonzero[field] != 0

    def signed(self, field: i64) -> i64:
        sign = ((self.form.places[field] >> 16) + 1) >> 1
        return (self.get(field) ^ sign) - sign

    def has(self, field: i64) -> bool:
        return self.form.places[field] != 0


def opcode_of(number: i64) -> tuple[i64, i64]:
    """The mask and value of a row's leading bits, as the top 13 bits of a word."""
    bits = ROWS[number][0].partition(" ")[0].ljust(_OPCODE_BITS, "-")
    return int(bits.replace("0", "1").replace("-", "0"), 2), int(bits.replace("-", "0"), 2)


# Rows are expanded when they are first met, so that importing costs little.
_OPCODES: Final = [opcode_of(number) for number in range(len(ROWS))]
_FORMS: Final[list[Form | None]] = [None] * len(ROWS)
_CANDIDATES: Final[list[list[Form] | None]] = [None] * (1 << _OPCODE_BITS)


def form_of_row(number: i64) -> Form:
    form = _FORMS[number]
    if form is None:
        form = Form(number)
        _FORMS[number] = form
    return form


def _candidates(opcode: i64) -> list[Form]:
    found = [form_of_row(number) for number, (mask, match) in enumerate(_OPCODES) if opcode & mask == match]
    _CANDIDATES[opcode] = found
    return found


def decode(word: i64) -> Form | None:
    """The form of a word, or None if it is no instruction or has a reserved value in a field."""
    opcode = (word >> _OPCODE_SHIFT) & ((1 << _OPCODE_BITS) - 1)
    candidates = _CANDIDATES[opcode]
    if candidates is None:
        candidates = _candidates(opcode)
    for form in candidates:
        if form.accepts(word):
            return form
    return None
