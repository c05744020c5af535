"""Compares the decoder with NVIDIA's nvdisasm around every form.

python -m maxwell.oracle SEED WORDS_PER_FORM, from the tests folder, prints what differs.
"""

import random
import re
import subprocess
import sys
import tempfile

from maxwell.assembler import NOP, address_of, pack, signed_word
from shaderlift.frontends.maxwell.decode import ROWS, decode, form_of_row, opcode_of
from shaderlift.frontends.maxwell.syntax_instruction import instruction_text
from shaderlift.frontends.maxwell.template import Item

# How nvdisasm shows a reserved value. It gives a number for a texture query that has no name.
_RESERVED = re.compile(r"INVALID|\?\?\?|TXQ.*, \d+, 0x")


def example(number, rng, restful=False):
    """A random word of one form. A restful one has many fields at the values that are printed specially."""
    form, (mask, match) = form_of_row(number), opcode_of(number)
    while True:
        word = rng.getrandbits(64)
        for item in form.pieces:
            if restful and isinstance(item, Item) and rng.random() < 0.6:
                addressed = "address" in item.style or item.style == "index"
                value = rng.choice([255, 255 | rng.getrandbits(40) << 8, 3]) if addressed else item.rest
                for part in item.parts:
                    word = word & ~(part.mask << part.low) | (value & part.mask) << part.low
                    value >>= part.width
        word = word & ~(mask << 51 | form.mask) | match << 51 | form.match
        if decode(signed_word(word)) is form:
            return word


def words_around_forms(rng, per_form):
    """Examples of each form, one of them with each bit flipped in turn, and then every opcode."""
    words = []
    for number in range(len(ROWS)):
        examples = [example(number, rng, restful=index % 2 == 1) for index in range(per_form)]
        words += examples + [examples[0] ^ 1 << bit for bit in range(64)]
    return words + [opcode << 51 | rng.getrandbits(51) for opcode in range(1 << 13)]


def nvdisasm(words):
    """Its text for each word, or None. It prints nothing while any word is illegal, so those become NOPs."""
    words, illegal = list(words), set()
    index_of = {address_of(index): index for index in range(len(words))}
    with tempfile.NamedTemporaryFile() as file:
        while True:
            file.seek(0)
            file.write(pack(words))
            file.flush()
            command = ["nvdisasm", "--binary", "SM53", "--no-dataflow", "--no-vliw", file.name]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode == 0:
                break
            found = {index_of[int(address, 16)] for address in re.findall(r"at address (0x\w+)", done.stderr)}
            assert found, done.stderr
            illegal |= found
            words = [NOP if index in illegal else word for index, word in enumerate(words)]
    texts = {int(address, 16): text for address, text in re.findall(r"/\*(\w{4,})\*/\s+(.*?);", done.stdout)}
    return [None if index in illegal else texts[address] for address, index in index_of.items()]


def _plain(text):
    """Without spaces, which nvdisasm places unevenly. It also drops the sign of a negated immediate 0 in VADD."""
    text = text and text.replace("???255", "RZ").replace(" ", "").replace(",-0x0,", ",0x0,")
    return None if text is None or text.startswith(".unknown") or _RESERVED.search(text.replace(",", ", ")) else text


def differences(words):
    """The word, our text and theirs, wherever we read a word otherwise, accept what they refuse, or the reverse."""
    ours = [instruction_text(signed_word(word), address_of(index)) for index, word in enumerate(words)]
    triples = zip(words, ours, nvdisasm(words), strict=True)
    return [(f"{word:016x}", mine, theirs) for word, mine, theirs in triples if _plain(mine) != _plain(theirs)]


if __name__ == "__main__":
    chosen = words_around_forms(random.Random(int(sys.argv[1])), int(sys.argv[2]))
    found = differences(chosen)
    print(*found, f"{len(found)} of {len(chosen)} words differ", sep="\n")
    sys.exit(bool(found))
