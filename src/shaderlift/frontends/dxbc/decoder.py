"""Decodes a program's tokens, one instruction at a time, into objects that are reused.

Positions are byte offsets in the container, so any of them can go into an error as it is.
"""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import Container, word_at
from shaderlift.frontends.dxbc.tables.opcodes import OPCODES

OPCODE_COUNT: Final = 235
MAX_OPERANDS: Final = 8
MAX_INDEX_NESTING: Final = 3
XYZW: Final = 0xE4

# Roles of operands: the place of the table's letter in ROLE_LETTERS. An opcode's roles are packed 5 bits each.
ROLE_LETTERS: Final = " dfFiumcvltsqrWow*"
DESTINATION: Final = 1
FLOAT: Final = 2
DOUBLE: Final = 3
SIGNED: Final = 4
UNSIGNED: Final = 5
UNTYPED: Final = 6
BARE_WORD: Final = 16
BARE_WORDS: Final = 17

# Properties of an opcode. The low six bits are the stages that allow it.
SATURATES: Final = 0x40
TESTS: Final = 0x80
FAMILY_SHIFT: Final = 8

# Families: the place of the table's word in FAMILIES.
FAMILIES: Final = (
    "lanes", "dot", "pair", "double", "sample", "gather", "texel", "load", "emit", "branch", "declare", "other",
)  # fmt: skip
LANES: Final = 0
DOT: Final = 1
PAIR: Final = 2
DOUBLES: Final = 3
SAMPLE: Final = 4
GATHER: Final = 5
TEXEL: Final = 6
LOAD: Final = 7
EMIT: Final = 8
BRANCH: Final = 9
DECLARE: Final = 10


def _kinds(*kinds: int) -> int:
    return sum(1 << kind for kind in kinds)


def _allowed_kinds() -> vec[i64]:
    """By role, a bit for each kind of operand that can play it."""
    outputs = _kinds(tk.DEPTH, tk.DEPTH_GREATER_EQUAL, tk.DEPTH_LESS_EQUAL, tk.COVERAGE_OUT, tk.STENCIL_REF)
    memory = _kinds(tk.UAV, tk.SHARED)
    labels = _kinds(tk.LABEL, tk.FUNCTION_BODY)
    others = _kinds(tk.SAMPLER, tk.RESOURCE, tk.RASTERIZER, tk.STREAM, tk.INTERFACE, 18, 20, 21)
    anything = (1 << tk.OPERAND_KINDS) - 1
    by_letter = {
        "d": _kinds(tk.TEMP, tk.OUTPUT, tk.INDEXABLE_TEMP, tk.NULL) | outputs,
        "c": _kinds(tk.IMMEDIATE32),
        "v": _kinds(tk.INPUT),
        "l": labels,
        "t": _kinds(tk.RESOURCE),
        "s": _kinds(tk.SAMPLER),
        "q": _kinds(tk.RESOURCE, tk.RASTERIZER),
        "r": _kinds(tk.RESOURCE) | memory,
        "W": memory,
        "o": anything,
    }
    values = anything & ~(outputs | memory | labels | others)
    return vec[i64]([by_letter.get(letter, values) for letter in ROLE_LETTERS])


def _packed_roles() -> vec[i64]:
    packed = vec[i64]([0] * OPCODE_COUNT)
    for number, _, letters, _, _ in OPCODES:
        for letter in reversed(letters):
            packed[number] = packed[number] << 5 | ROLE_LETTERS.index(letter)
    return packed


def _packed_properties() -> vec[i64]:
    packed = vec[i64]([0] * OPCODE_COUNT)
    for number, _, _, letters, family in OPCODES:
        stage = "PVGHDC".find(letters[-1]) if letters else -1
        packed[number] = (1 << stage if stage >= 0 else 63) | ("S" in letters) * SATURATES | ("T" in letters) * TESTS
        packed[number] |= FAMILIES.index(family) << FAMILY_SHIFT
    return packed


ALLOWED_KINDS: Final = _allowed_kinds()
ROLES: Final = _packed_roles()
PROPERTIES: Final = _packed_properties()


@final
class Operand:
    """An operand. Every form of component selection is given as both a `mask` and a `swizzle`."""

    def __init__(self) -> None:
        self.token: i64 = 0
        self.extension: i64 = 0
        self.role: i64 = 0
        self.kind: i64 = 0
        self.mask: i64 = 0
        self.swizzle: i64 = 0
        self.modifier: i64 = 0
        self.dimensions: i64 = 0
        # An index is a constant plus the operand at `relative`, unless that is 0. A literal's words are at `index0`.
        self.index0: i64 = 0
        self.index1: i64 = 0
        self.index2: i64 = 0
        self.relative0: i64 = 0
        self.relative1: i64 = 0
        self.relative2: i64 = 0

    def component(self, lane: i64) -> i64:
        return self.swizzle >> (lane + lane) & 3

    def selected(self, lanes: i64) -> i64:
        """A bit for each component that some of these lanes take."""
        components: i64 = 0
        for lane in range(i64(4)):
            if lanes >> lane & 1:
                components |= 1 << self.component(lane)
        return components

    def is_relative(self) -> bool:
        return self.relative0 | self.relative1 | self.relative2 != 0

    def is_nonuniform(self) -> bool:
        return self.extension & 0x20000 != 0


@final
class Decoder:
    """A program, and the instruction that was decoded last."""

    def __init__(self, container: Container) -> None:
        code = container.code
        chunk = container.program
        size = word_at(code, chunk + 4)
        if size < 8:
            raise TranslationError("the program is cut short", chunk)
        version = word_at(code, chunk + 8)
        words = word_at(code, chunk + 12)
        self.code: Final = code
        self.stage = version >> 16
        self.model = version & 0xFF  # 0x51 is 5.1.
        self.start = chunk + 16
        self.end = chunk + 8 + 4 * words
        if self.model != 0x40 and self.model != 0x41 and self.model != 0x50 and self.model != 0x51:
            model = f"{self.model >> 4}.{self.model & 15}"
            raise TranslationError(f"shader model {model} is not supported, only 4.0, 4.1, 5.0 and 5.1", chunk + 8)
        if self.stage > tk.COMPUTE:
            raise TranslationError(f"program type {self.stage:#x} is not one of the six stages", chunk + 8)
        if words < 2 or 4 * words > size:
            raise TranslationError(f"the program states {words} words in a chunk of {size} bytes", chunk + 12)

        self.offset = self.start
        self.next = self.start
        self.token: i64 = 0
        self.opcode: i64 = 0
        self.texel_offsets: i64 = 0  # The three extended opcode tokens, or 0.
        self.shape: i64 = 0
        self.return_types: i64 = 0
        self.count: i64 = 0
        self.words: i64 = 0  # Where the bare words are.
        self.operands: Final = [Operand() for _ in range(MAX_OPERANDS)]

    def refuse(self, cause: str) -> TranslationError:
        return TranslationError(cause, self.offset)

    def skip(self, at: i64) -> i64:
        """Where the instruction after the one at `at` starts."""
        token = word_at(self.code, at)
        length = token >> 24 & 0x7F
        if has_length_word(token):
            length = word_at(self.code, at + 4) if at + 8 <= self.end else i64(2)
            if length == 1:
                length = 0
        if length == 0:
            raise TranslationError("the instruction has no length", at)
        if at + 4 * length > self.end:
            raise TranslationError("the instruction runs past the end of the program", at)
        return at + 4 * length

    def starts(self) -> vec[i64]:
        found = vec[i64]()
        at = self.start
        while at < self.end:
            found = append(found, at)
            at = self.skip(at)
        return found

    def decode(self, at: i64) -> None:
        token = word_at(self.code, at)
        opcode = token & 0x7FF
        self.offset = at
        self.next = self.skip(at)
        self.token = token
        self.opcode = opcode
        if opcode >= OPCODE_COUNT or PROPERTIES[opcode] == 0:
            raise self.refuse(f"opcode {opcode} is unknown")
        self.texel_offsets = 0
        self.shape = 0
        self.return_types = 0
        at += 4
        if has_length_word(token):
            at += 4
        elif token >> 31:
            at = self._decode_extensions(at)
        roles = ROLES[opcode]
        count: i64 = 0
        while roles:
            role = roles & 31
            roles >>= 5
            if role >= BARE_WORD:
                self.words = at
                at = at + 4 if role == BARE_WORD else self.next
                continue
            operand = self.operands[count]
            at = self.decode_operand(operand, at, 0)
            operand.role = role
            count += 1
            if ALLOWED_KINDS[role] >> operand.kind & 1 == 0:
                raise self.refuse(f"operand {count} cannot be of that kind")
        self.count = count
        # fxc leaves a stray word after the operands of samplepos and sample_d_cl_s.
        if at + 4 < self.next:
            raise self.refuse("the instruction is longer than its operands")

    def word(self, index: i64) -> i64:
        """One of the instruction's bare words."""
        return self._read(self.words + 4 * index)

    def word_count(self) -> i64:
        return (self.next - self.words) >> 2

    def literal(self, operand: Operand, component: i64) -> i64:
        return word_at(self.code, operand.index0 + 4 * component)

    def relative(self, at: i64) -> Operand:
        """The operand inside an index of the current instruction."""
        operand = Operand()
        self.decode_operand(operand, at, 0)
        return operand

    def decode_operand(self, operand: Operand, at: i64, depth: i64) -> i64:
        token = self._read(at)
        at += 4
        kind = token >> 12 & 0xFF
        if kind >= tk.OPERAND_KINDS:
            raise self.refuse(f"operand type {kind} is unknown")
        operand.token = token
        operand.kind = kind
        selection = token & 15
        if selection == 6:
            operand.mask = 15
            operand.swizzle = token >> 4 & 0xFF
        elif selection == 2:
            operand.mask = token >> 4 & 15
            operand.swizzle = XYZW
        elif selection == 10:
            operand.mask = 1 << (token >> 4 & 3)
            operand.swizzle = (token >> 4 & 3) * 0x55
        elif selection & 2 == 0:
            operand.mask = 1
            operand.swizzle = 0
        else:
            raise self.refuse("an operand selects its components in an unknown way")
        operand.extension = 0
        operand.modifier = 0
        if token >> 31:
            extension = self._read(at)
            at += 4
            if extension & 0x80003F3E:
                raise self.refuse(f"operand extension {extension:#x} is unknown")
            if extension & 1:
                operand.extension = extension
                operand.modifier = extension >> 6 & 3
        dimensions = token >> 20 & 3
        operand.dimensions = dimensions
        operand.relative0 = 0
        operand.relative1 = 0
        operand.relative2 = 0
        if token >> 20 & 0x1F == 1 and kind != tk.IMMEDIATE32 and kind != tk.IMMEDIATE64:
            operand.index0 = self._read(at)
            return at + 4
        if kind == tk.IMMEDIATE32 or kind == tk.IMMEDIATE64:
            if dimensions or token & 3 == 0:
                raise self.refuse("a literal has an index, or no components")
            operand.index0 = at
            if token & 2:
                at += 16
            elif kind == tk.IMMEDIATE64:
                operand.swizzle = 0x44
                at += 8
            else:
                at += 4
            self._read(at - 4)
            return at
        return self._decode_indices(operand, at, depth)

    def _decode_indices(self, operand: Operand, at: i64, depth: i64) -> i64:
        operand.index0 = 0
        for axis in range(operand.dimensions):
            form = operand.token >> (22 + 3 * axis) & 7
            index: i64 = 0
            relative: i64 = 0
            if form == 1 or form == 4:
                if self._read(at) != 0:
                    raise self.refuse("a 64-bit index is out of range")
                at += 4
            elif form > 4:
                raise self.refuse(f"index representation {form} is unknown")
            if form != 2:
                index = self._read(at)
                at += 4
            if form >= 2:
                if depth == MAX_INDEX_NESTING:
                    raise self.refuse("indices are nested too deeply")
                relative = at
                inner = Operand()
                at = self.decode_operand(inner, at, depth + 1)
                if ALLOWED_KINDS[SIGNED] >> inner.kind & 1 == 0:
                    raise self.refuse("an index cannot be of that kind")
            if axis == 0:
                operand.index0 = index
                operand.relative0 = relative
            elif axis == 1:
                operand.index1 = index
                operand.relative1 = relative
            else:
                operand.index2 = index
                operand.relative2 = relative
        return at

    def _decode_extensions(self, at: i64) -> i64:
        while True:
            extension = self._read(at)
            at += 4
            kind = extension & 0x3F
            if kind == 1:
                self.texel_offsets = extension
            elif kind == 2:
                self.shape = extension
            elif kind == 3:
                self.return_types = extension
            elif kind != 0:
                raise self.refuse(f"opcode extension {kind} is unknown")
            if extension >> 31 == 0:
                return at

    def texel_offset(self, axis: i64) -> i64:
        return (self.texel_offsets >> (9 + 4 * axis) & 15 ^ 8) - 8

    def _read(self, at: i64) -> i64:
        if at >= self.next:
            raise self.refuse("the operands run past the instruction's length")
        return word_at(self.code, at)


def has_length_word(token: i64) -> bool:
    """Whether the length is the next word, because it may not fit the token's seven bits."""
    opcode = token & 0x7FF
    if token >> 31 == 0:
        return opcode == op.CUSTOMDATA
    return (
        op.DCL_FUNCTION_BODY <= opcode <= op.DCL_INTERFACE
        or opcode == op.CUSTOMDATA
        or opcode == op.FCALL
        or opcode == op.DCL_THREAD_GROUP
    )
