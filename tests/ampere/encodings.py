"""Compares the decoder with nvdisasm, around every form: each bit flipped, each modifier, special registers.

From `tests`, python -m ampere.encodings NVDISASM [MNEMONIC...] prints what differs.
"""

import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from shaderlift.errors import TranslationError
from shaderlift.frontends.ampere.decoder import KEY_COUNT, Instruction, first_form
from shaderlift.frontends.ampere.syntax_text import instruction_text

# No scoreboards, a stall of one cycle, and the warp kept.
SCHEDULING = 0x000FE2 << 104
NOP = SCHEDULING | 0x7918
# The bits above these are performance counters, scoreboards, stalls and reuse flags: they change no result.
MEANINGFUL_BITS = 102


def all_forms():
    found = []
    for form in map(first_form, range(KEY_COUNT)):
        while form:
            found.append(form)
            form = form.next
    return found


def place(word, fields, value):
    for field in fields:
        mask = (2 << (field >> 8)) - 1
        word = word & ~(mask << (field & 0xFF)) | (value & mask) << (field & 0xFF)
        value >>= (field >> 8) + 1
    return word


def opcode_word(form):
    return SCHEDULING | 7 << 12 | form.key & 0xFFF | (form.key >> 12) << 91


def allowed(token):
    return [value for value, text in enumerate(token.spellings) if text != "?"]


def sample(form, rng):
    word = opcode_word(form)
    for token in form.tokens:
        if token.spellings and token.spellings[-1] != ".reuse":
            word = place(word, token.fields, rng.choice(allowed(token)))
        elif token.fields and not token.spellings and token.required < 0:
            word = place(word, token.fields, 4 * rng.randrange(1, 8))
    for token in form.tokens:
        if token.required >= 0:
            word = place(word, token.fields, token.required)
    return word


def neighbours(form, rng, flips=True):
    word = sample(form, rng)
    yield word
    if flips:
        yield from (word ^ 1 << bit for bit in range(MEANINGFUL_BITS))
    for token in form.tokens:
        if token.spellings:
            yield from (place(word, token.fields, value) for value in range(len(token.spellings)))
        elif token.fields and token.required < 0:
            yield place(word, token.fields, 0)
            yield place(word, token.fields, -1)
            yield place(word, token.fields, 7)


def to_bytes(words):
    return b"".join(word.to_bytes(16, "little") for word in words)


def theirs(nvdisasm, words):
    """nvdisasm's text for each word, or None. It prints nothing while any is illegal, so those become NOPs."""
    illegal = set()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "code.bin")
        while True:
            path.write_bytes(to_bytes(NOP if at in illegal else word for at, word in enumerate(words)))
            done = subprocess.run([nvdisasm, "-b", "SM86", path], capture_output=True, text=True)
            found = {int(address, 16) // 16 for address in re.findall(r"at address 0x(\w+)", done.stderr)}
            if not found - illegal:
                break
            illegal |= found
    assert done.returncode == 0, done.stderr
    texts = [None] * len(words)
    for address, text in re.findall(r"/\*(\w{4,})\*/\s+(.*?)\s*;", done.stdout):
        if int(address, 16) // 16 not in illegal:
            texts[int(address, 16) // 16] = " ".join(text.split())
    return texts


def ours(words):
    inst = Instruction(to_bytes(words), 0)
    for at in range(len(words)):
        try:
            inst.decode(16 * at)
            yield instruction_text(inst)
        except TranslationError:
            yield None


def differences(nvdisasm, chosen, seed=0, flips=True):
    """(word, our text, their text) wherever we accept a word and read it otherwise than nvdisasm does."""
    rng = random.Random(seed)
    words = [word for form in chosen for word in neighbours(form, rng, flips)]
    pairs = zip(words, ours(words), theirs(nvdisasm, words), strict=True)
    return len(words), [(word, mine, other) for word, mine, other in pairs if mine and mine != other]


if __name__ == "__main__":
    names = tuple(sys.argv[2:]) or ("",)
    count, found = differences(sys.argv[1], [form for form in all_forms() if form.tokens[0].text.startswith(names)])
    for word, mine, other in found:
        print(f"{word:032x}\t{mine}\t{other}")
    print(f"{len(found)} of {count} words differ", file=sys.stderr)
    sys.exit(bool(found))
