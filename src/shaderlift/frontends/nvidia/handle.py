"""Where a texture's or an image's handle comes from.

A handle is one word: the texture's number in its low 20 bits, and the sampler's in the rest.
"""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE

TEXTURE_BITS: Final = 20
TEXTURE_MASK: Final = 0xFFFFF

# How the word is put together. These are the top bits of `handle` in the reflection.
ONE_WORD: Final = 0
ORED: Final = 1
SAMPLER_NUMBER_IN_BANK: Final = 2
SAMPLER_NUMBER: Final = 3
POOL: Final = 4  # From no known place: the numbers index the guest's pools.


@final
class Handle:
    def __init__(self, kind: i64, bank: i64, word: i64) -> None:
        self.kind = kind
        self.bank = bank
        self.word = word
        self.sampler_bank: i64 = 0
        self.sampler_word: i64 = 0  # For SAMPLER_NUMBER, the number.
        self.masked = False  # Only the texture's bits of the first word count, and only the sampler's of the second.
        self.in_instruction = False
        # The load of the texture's word if its place is computed, which makes it an array. For POOL, the handle.
        self.dynamic: Value = NONE
        # Where the code chooses among several handles: whether it chose this one.
        self.condition: Value = TRUE

    def texture_key(self) -> i64:
        """Equal for two handles of the same texture, whatever their samplers."""
        if self.kind == POOL:
            return -1
        return (self.bank << 14 | self.word) << 1 | (1 if self.dynamic else 0)

    def key(self) -> i64:
        """Equal for two handles that one descriptor, or one array of them, can serve."""
        if self.kind == POOL:
            return -1
        sampler = (self.sampler_bank << 14 | self.sampler_word) << 1 | (1 if self.masked else 0)
        return (self.texture_key() << 20 | sampler) << 2 | self.kind

    def slot(self) -> str:
        """The name in the reflection and in the job's `bindings`."""
        if self.kind == POOL:
            return "textures"
        texture = f"c{self.bank}+{hex(4 * self.word)}" + ("[]" if self.dynamic else "")
        if self.kind == ONE_WORD:
            return texture
        if self.kind == SAMPLER_NUMBER:
            return f"{texture}|s{self.sampler_word}"
        return f"{texture}|c{self.sampler_bank}+{hex(4 * self.sampler_word)}"

    def packed_banks(self) -> i64:
        """The reflection's `cbuf_slot`."""
        if self.in_instruction:
            return -1
        return self.bank if self.kind in (ONE_WORD, POOL) else self.bank | (self.sampler_bank + 1) << 16

    def packed_words(self, word: i64) -> i64:
        """The reflection's `handle`, with this word for the texture's."""
        return word | self.sampler_word << 14 | self.kind << 28


def pooled(word: Value) -> Handle:
    handle = Handle(POOL, 0, 0)
    handle.dynamic = word
    return handle
