"""The table of spellings, expanded into what the writer reads quickly."""

from typing import Final, final

from librt.vecs import append, vec
from mypy_extensions import i64

from shaderlift.backends.glsl import kinds
from shaderlift.backends.glsl.tables.forms import HELPERS, LEVELS, ROWS, SAME, VARIANTS, Row

# How tightly an expression binds, as in the table's LEVELS.
LOOSEST: Final[i64] = 0
CONJUNCTION: Final[i64] = 3
COMPARISON: Final[i64] = 5
ADDITION: Final[i64] = 6
PRODUCT: Final[i64] = 7
UNARY: Final[i64] = 8
PRIMARY: Final[i64] = 9

RESULT_TYPE: Final[i64] = 15  # In a template, in place of an operand's position.
# Added to the kind of an operand.
MAY_BE_SCALAR: Final[i64] = 8
MUST_BE_SCALAR: Final[i64] = 16
KIND_MASK: Final[i64] = 7

_LETTERS: Final = "fiubdknx"  # In the order of the kinds.


@final
class Template:
    """Text with holes. A hole is an operand's position, plus 16 times the level that it must have."""

    def __init__(self, text: str, level: i64) -> None:
        first, *others = text.split("{")
        self.level = level
        self.pieces: Final = [first.encode()]
        self.holes = vec[i64]()
        for other in others:
            hole, _, piece = other.partition("}")
            position = RESULT_TYPE if hole == "T" else int(hole[0])
            self.holes = append(self.holes, position + 16 * LEVELS.index(hole[2:] or " "))
            self.pieces.append(piece.encode())


@final
class Form:
    def __init__(self, row: Row) -> None:
        operands, _, result = row.signature.partition(">")
        level = LEVELS.index(row.level)
        self.result: i64 = _LETTERS.index(result)
        self.operands: Final = vec[i64]([_operand_kind(letter) for letter in operands])
        self.scalar: Final = Template(row.scalar, level)
        self.packs = row.vector != ""
        self.vector: Final = self.scalar if row.vector in ("", SAME) else Template(row.vector, PRIMARY)
        self.mirrored: Final = Template(row.mirrored, level) if row.mirrored else self.scalar
        self.needs = row.needs
        self.is_call: Final = row.needs in HELPERS
        self.negation: Form | None = None


def _operand_kind(letter: str) -> i64:
    if letter == "j":
        return kinds.INT + MUST_BE_SCALAR
    return _LETTERS.index(letter.lower()) + (MAY_BE_SCALAR if letter.isupper() else 0)


def _by_op() -> list[Form | None]:
    forms: list[Form | None] = [None] * 256
    negations = {row.op: Form(row) for name, row in VARIANTS.items() if name.startswith("not ") and row.level == "C"}
    for row in ROWS:
        forms[row.op] = form = Form(row)
        form.negation = negations.get(row.op)
    return forms


FORMS: Final = _by_op()
MIX: Final = Form(VARIANTS["mix"])
CHOOSE: Final = Form(VARIANTS["choose"])
NOT_FUSED: Final = Form(VARIANTS["not fused"])
ADDED_LAST: Final = Form(VARIANTS["added last"])
PLAIN_MIN: Final = Form(VARIANTS["min"])
PLAIN_MAX: Final = Form(VARIANTS["max"])
PLAIN_CLAMP: Final = Form(VARIANTS["clamp"])
BELOW: Final = Form(VARIANTS["below"])
NOT_ABOVE: Final = Form(VARIANTS["not above"])
DERIVATIVES: Final = [Form(VARIANTS[name]) for name in ("ddx fine", "ddx coarse", "ddy fine", "ddy coarse")]
