"""Finds the form of an instruction, and reads its fields."""

from typing import Final, final

from librt.strings import read_i64_le
from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.ampere import fields, operations
from shaderlift.frontends.ampere.tables.forms import REFUSALS, ROWS, UNIFORM_TWINS
from shaderlift.frontends.ampere.templates import Token, is_swapped, is_uniform, templates, tokens, wide_kind

INSTRUCTION_BYTES: Final = 16
KEY_COUNT: Final = 1 << 13
_S2UR: Final = 0x1C3


@final
class Form:
    """One row of the table in one layout."""

    def __init__(self, key: i64, operation: str, template: str) -> None:
        self.key = key
        self.opcode: i64 = key & 0x1FF
        # The opcode's top three bits, plus 8 for bit 91.
        self.layout: i64 = key >> 9
        self.operation: i64 = getattr(operations, operation)
        self.uniform = is_uniform(self.opcode)
        self.uniform_guard = (self.uniform and self.operation != operations.VOTE) or self.opcode == _S2UR
        self.wide: i64 = wide_kind(self.opcode, self.layout)
        self.swapped = is_swapped(self.layout)
        self.tokens: Final[list[Token]] = tokens(template, self.opcode, self.layout)
        named = [token.fields[0] for token in self.tokens if token.fields]
        # The field of the register that it writes, or -1.
        self.result: i64 = fields.URD if fields.URD in named else fields.RD if fields.RD in named else -1
        # Threes of a field, a second field above it or -1, and a bit for each value that is allowed.
        self.choices = vec[i64]()
        # Pairs of a field and the value that it must have, or the complement of one that it must not.
        self.required = vec[i64]()
        # The same for fields of the high word, where most are, all at once.
        self.high_mask: i64 = 0
        self.high_bits: i64 = 0
        self.next: Form | None = None  # With the same key.
        for token in self.tokens:
            if token.required >= 0 and token.fields[0] & 0xFF >= 64:
                position = (token.fields[0] & 0xFF) - 64
                self.high_mask |= ((2 << (token.fields[0] >> 8)) - 1) << position
                self.high_bits |= token.required << position
            elif token.required >= 0:
                self.required = append(append(self.required, token.fields[0]), token.required)
            elif token.forbidden >= 0:
                self.required = append(append(self.required, token.fields[0]), ~token.forbidden)
            elif token.spellings:
                self._restrict(token)

    def _restrict(self, token: Token) -> None:
        allowed = sum([1 << value for value, text in enumerate(token.spellings) if text != "?"])
        width = sum([(field >> 8) + 1 for field in token.fields])
        if allowed != (1 << (1 << width)) - 1:
            self.choices = append(self.choices, token.fields[0])
            self.choices = append(self.choices, token.fields[1] if len(token.fields) > 1 else -1)
            self.choices = append(self.choices, allowed)


_FIRST_FORMS: Final[list[Form | None]] = [None] * KEY_COUNT
_NOP: Final = Form(0x918, "NOP", "NOP")


def first_form(key: i64) -> Form | None:
    """The first of the forms with these twelve opcode bits and, above them, bit 91."""
    form = _FIRST_FORMS[key]
    return _read_forms(key) if form is None else form


def _read_forms(key: i64) -> Form | None:
    first: Form | None = None
    for operation, template in reversed(templates(key & 0x1FF, key >> 9)):
        form = Form(key, operation, template)
        form.next, first = first, form
    _FIRST_FORMS[key] = first
    return first


@final
class Instruction:
    """A cursor over the code: one object stands for each instruction in turn."""

    def __init__(self, code: bytes, start: i64) -> None:
        self.code: Final = code
        # Where the first instruction is. Branch targets and jump tables count from here.
        self.start = start
        self.offset: i64 = start
        self.low: i64 = 0
        self.high: i64 = 0
        self.form: Form = _NOP
        # The form of each instruction that can run, once the flow is known, and what `facts.py` has found in them.
        self.reached: list[Form | None] = []
        self.facts: i64 = -1

    def holds(self, offset: i64) -> bool:
        """Whether a whole instruction can start at this byte."""
        return self.start <= offset <= len(self.code) - INSTRUCTION_BYTES and (offset - self.start) & 15 == 0

    def move_to(self, place: i64) -> Form:
        """Goes to one of the instructions that can run, by its number."""
        form = self.reached[place]
        assert form is not None
        self._read(self.start + place * INSTRUCTION_BYTES)
        self.form = form
        return form

    def load(self, offset: i64) -> None:
        """Reads the bits alone, and leaves `form` as it was."""
        if offset < self.start or offset + INSTRUCTION_BYTES > len(self.code):
            raise TranslationError("the code ends before the program does", self.offset)
        self._read(offset)

    def _read(self, offset: i64) -> None:
        self.offset = offset
        self.low = read_i64_le(self.code, offset)
        self.high = read_i64_le(self.code, offset + 8)

    def try_decode(self, offset: i64) -> bool:
        self.load(offset)
        form = first_form((self.low & 0xFFF) | ((self.high >> 15) & 0x1000))
        while form is not None:
            if self.high & form.high_mask == form.high_bits and self._fits(form):
                self.form = form
                return True
            form = form.next
        return False

    def decode(self, offset: i64) -> Form:
        if self.try_decode(offset):
            return self.form
        opcode = self.low & 0x1FF
        for cause, names in REFUSALS.items():
            if opcode in names:
                raise TranslationError(f"{names[opcode]} is not supported: {cause}", offset)
        if opcode in ROWS or opcode in UNIFORM_TWINS:
            rows = ROWS[UNIFORM_TWINS[opcode][0] if opcode in UNIFORM_TWINS else opcode]
            raise TranslationError(f"this form of {rows[0][0].partition('_')[0]} is not supported", offset)
        raise TranslationError("unknown instruction", offset)

    def _fits(self, form: Form) -> bool:
        required = form.required
        at: i64 = 0
        while at < len(required):
            value = self.get(required[at])
            wanted = required[at + 1]
            if value != wanted and (wanted >= 0 or value == ~wanted):
                return False
            at += 2
        choices = form.choices
        at = 0
        while at < len(choices):
            value = self.get(choices[at])
            if choices[at + 1] >= 0:
                value |= self.get(choices[at + 1]) << ((choices[at] >> 8) + 1)
            if (choices[at + 2] >> value) & 1 == 0:
                return False
            at += 3
        return True

    def get(self, field: i64) -> i64:
        position = field & 0xFF
        width = (field >> 8) + 1
        one: i64 = 1
        if position >= 64:
            return (self.high >> (position - 64)) & ((one << width) - 1)
        if position + width <= 64:
            return (self.low >> position) & ((one << width) - 1)
        below = 64 - position
        return ((self.low >> position) & ((one << below) - 1)) | ((self.high & ((one << (width - below)) - 1)) << below)

    def flag(self, field: i64) -> bool:
        if field >= 64:
            return (self.high >> (field - 64)) & 1 != 0
        return (self.low >> field) & 1 != 0

    def signed(self, field: i64) -> i64:
        one: i64 = 1
        sign = one << (field >> 8)
        return (self.get(field) ^ sign) - sign

    def target(self, field: i64) -> i64:
        """The byte offset that a relative branch names."""
        return self.offset + INSTRUCTION_BYTES + 4 * self.signed(field)
