"""Single characters, which are quicker to append as numbers than to write as bytes."""

from typing import Final

OPEN: Final = 40  # "("
CLOSE: Final = 41  # ")"
OPEN_INDEX: Final = 91  # "["
CLOSE_INDEX: Final = 93  # "]"
DOT: Final = 46
UNDERSCORE: Final = 95
UNSIGNED_SUFFIX: Final = 117  # "u"
VARIABLE_PREFIX: Final = 118  # "v"
SPACE: Final = 32
NEWLINE: Final = 10
COMMA: Final = 44
MINUS: Final = 45
LANE_LETTERS: Final = b"xyzw"
