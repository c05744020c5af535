"""Damage to binaries. Most of it knows the encoding, so that it gets past the decoder."""

import struct
from functools import cache

from ampere.encodings import all_forms, place, sample
from maxwell.oracle import example
from shaderlift.frontends.dxbc.container import Container
from shaderlift.frontends.dxbc.decoder import OPCODE_COUNT, Decoder
from shaderlift.frontends.maxwell.decode import ROWS

EDGES = (0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 127, 128, 255, 4095, 4096, 65536, 2**31 - 1, 2**31, 2**32 - 1)
_DXBC_NOP = 0x0100003A
_ampere_forms = cache(all_forms)


def _editor(size):
    """Turns a change to a list of words of that size into a few changes to bytes, which are sometimes cut short."""

    def decorate(change):
        def mutate(code, rng, donor=b""):
            words = _words(code, size).copy()
            for _ in range(rng.choice((1, 1, 1, 2, 4))):
                change(words, rng, code, donor or code)
            mutant = b"".join([word.to_bytes(size, "little") for word in words])
            return mutant[: rng.randrange(len(mutant))] if rng.random() < 0.02 else mutant

        return mutate

    return decorate


@cache
def _words(code, size):
    return [int.from_bytes(code[at : at + size], "little") for at in range(0, len(code), size)]


@cache
def _filled(code):
    """The words that are not padding."""
    words = _words(code, 4)
    return [at for at in range(len(words)) if any(words[max(at - 1, 0) : at + 2])] or [0]


@_editor(4)
def container(words, rng, code, donor):
    at = rng.choice(_filled(code)[: rng.choice((32, None))])
    byte = rng.choice((0xFF, 0x80, rng.getrandbits(8))) << 8 * rng.randrange(4)
    words[at] = rng.choice((words[at] ^ 1 << rng.randrange(32), words[at] ^ byte, rng.choice(EDGES), rng.choice(words)))


@_editor(8)
def maxwell(words, rng, code, donor):
    at, roll = rng.randrange(len(words)), rng.random()
    if roll < 0.35:
        words[at] ^= 1 << rng.randrange(64)
    elif roll < 0.7:  # Any form: mostly unguarded and on the low registers, so that its result is likely to be used.
        word = example(rng.randrange(len(ROWS)), rng, restful=True)
        words[at] = word & ~0x8F0F0 | 0x70000 if rng.random() < 0.7 else word
    elif roll < 0.85:
        words[at] = rng.choice(_words(donor, 8))
    else:
        distance = 8 * (rng.randrange(len(words)) - at - 1)
        branch = rng.choice([0xE24, 0xE24, 0xE24, 0xE26, 0xE29, 0xE2A])
        words[at] = branch << 52 | distance % (1 << 24) << 20 | rng.randrange(4) << 16 | 15


@_editor(16)
def ampere(words, rng, code, donor):
    at, roll = rng.randrange(len(words)), rng.random()
    if roll < 0.35:
        words[at] ^= 1 << rng.randrange(96)
    elif roll < 0.8:
        form = rng.choice(_ampere_forms())
        word = sample(form, rng)
        for token in form.tokens:
            if token.fields and not token.spellings and token.required < 0 and rng.random() < 0.6:
                word = place(word, token.fields, rng.choice([0, -1, -2, 7, rng.randrange(12), rng.getrandbits(32)]))
        words[at] = word
    else:
        words[at] = rng.choice(_words(donor, 16))


@_editor(4)
def rdna2(words, rng, code, donor):
    at, roll = rng.randrange(len(words)), rng.random()
    if roll < 0.45:
        words[at] ^= 1 << rng.randrange(32)
    elif roll < 0.65:  # Where most formats have their opcode.
        words[at] ^= rng.getrandbits(7) << rng.choice((8, 9, 16, 17, 18, 23, 25))
    elif roll < 0.75:
        words[at] = rng.getrandbits(32)
    elif roll < 0.9:
        taken = _words(donor, 4)[rng.randrange(len(donor) // 4) :][: min(rng.choice((1, 2)), len(words) - at)]
        words[at : at + len(taken)] = taken
    else:
        words[at] = 0xBF800000 | rng.choice((2, 4, 5, 6, 7, 8, 9)) << 16 | rng.randrange(len(words)) - at - 1 & 0xFFFF


@cache
def _dxbc_instructions(code):
    """The span of each, in words."""
    program = Decoder(Container(code))
    starts = [at // 4 for at in program.starts()]
    return list(zip(starts, [*starts[1:], program.end // 4], strict=True))


@_editor(4)
def dxbc(words, rng, code, donor):
    start, end = rng.choice(_dxbc_instructions(code))
    at, how = rng.randrange(start, end), rng.randrange(8)
    if how < 2:
        words[at] ^= 1 << rng.randrange(32)
    elif how == 2:
        words[at] = rng.choice(EDGES)
    elif how == 3:
        words[start] = words[start] & ~0x7FF | rng.randrange(OPCODE_COUNT)
    elif how == 4:
        words[at] = words[at] & ~0xFF000 | rng.randrange(43) << 12  # The kind, if this is an operand.
    elif how == 5:
        words[start:end] = [_DXBC_NOP] * (end - start)
    elif how == 6:
        words[start] ^= 1 << rng.randrange(11, 24)
    else:
        first, last = rng.choice(_dxbc_instructions(donor))
        if last - first <= end - start:
            taken = struct.unpack_from(f"<{last - first}I", donor, 4 * first)
            words[start:end] = [*taken, *[_DXBC_NOP] * (end - start - len(taken))]
