"""The last resort for an image or sampler that cannot be traced: the shader looks its dwords up in a hash table.

The host lists every descriptor that the draw may use. An entry of the table is eight dwords: the descriptor's first
five, with 0 for a sampler's fifth, then its element of the array, which is 0 in an empty entry.
"""

from struct import pack
from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.memory.arrays import only_array
from shaderlift.frontends.rdna2.resources import steps
from shaderlift.ir import resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import TRUE, ZERO

KEY_DWORDS: Final = 5
_SAMPLER_SPARE_BITS: Final = 0x3FFFF000  # Of dword 3. The console's code keeps a quad's lane mask there.
_ENTRY_DWORDS: Final = 8
_MULTIPLIER: Final = 0x9E3779B1


def key_of(words: list[int]) -> tuple[int, ...]:
    """Of a T#, which has eight dwords, or an S#."""
    return tuple(words[:KEY_DWORDS]) if len(words) > 4 else (*words[:3], words[3] & ~_SAMPLER_SPARE_BITS, 0)


def hash_table(descriptors: list[list[int]]) -> bytes:
    """The table for descriptors that are elements 1, 2... of the array."""
    slots = 2 << len(descriptors).bit_length()
    words = [0] * (slots * _ENTRY_DWORDS)
    for element, descriptor in enumerate(descriptors, 1):
        key = key_of(descriptor)
        mixed: i64 = 0
        for word in key:
            mixed = steps.apply(steps.MUL, mixed ^ word, _MULTIPLIER)
        at = int(mixed >> 12) % slots * _ENTRY_DWORDS
        while words[at + KEY_DWORDS] and tuple(words[at : at + KEY_DWORDS]) != key:
            at = (at + _ENTRY_DWORDS) % len(words)
        words[at : at + KEY_DWORDS + 1] = [*key, element]
    return pack(f"<{len(words)}I", *words)


def look_up(b: Builder, words: list[Value]) -> Value:
    """The element that has this descriptor, or 0."""
    is_image = len(words) > 4
    pool = "images" if is_image else "samplers"
    keys = only_array(b.shader, resources.STORAGE, pool + "_keys")
    keys.origin = {"keys": pool}
    key = words[:KEY_DWORDS] if is_image else [*words[:3], b.masked(words[3], ~_SAMPLER_SPARE_BITS), ZERO]
    mixed: Value = ZERO
    for word in key:
        mixed = b.imul(b.ixor(mixed, word), b.const(_MULTIPLIER))
    last = b.offset(b.buffer_size(keys), -_ENTRY_DWORDS)
    place, found = b.temporary(b.shr(mixed, b.const(9))), b.temporary(ZERO)
    b.begin_loop()
    at = b.iand(b.get(place), last)
    b.set(found, b.load(keys, b.offset(at, KEY_DWORDS)))
    same: Value = TRUE
    for index in range(KEY_DWORDS):
        same = b.and_(same, b.ieq(b.load(keys, b.offset(at, index)), key[index]))
    b.break_if(b.or_(same, b.ieq(b.get(found), ZERO)))
    b.set(place, b.offset(at, _ENTRY_DWORDS))
    b.end_loop()
    b.take(place)
    return b.take(found)
