"""Translates mutated shaders. Each must give a module that validates, or a refusal that is not our own fault.

python -m maxwell.fuzz SEED COUNT [CASES], from the tests folder, prints each input that does neither.
"""

import json
import random
import struct
import sys
from pathlib import Path

from maxwell.oracle import example
from shaderlift import Job, TranslationError, translate
from shaderlift.frontends.maxwell.decode import ROWS
from support.tools import spirv_val

CASES = Path(__file__).parents[1] / "cases" / "maxwell"
_LONGEST = 3000


def shaders(folder):
    for path in sorted(folder.glob("*/case.json")):
        for fields in json.loads(path.read_text())["jobs"]:
            code = path.with_name(fields["code"]).read_bytes()
            if len(code) <= _LONGEST:
                yield code, Job.from_dict(fields)


def _of_any_form(rng):
    """Mostly unguarded, and on the low registers, so that its result is likely to be used."""
    word = example(rng.randrange(len(ROWS)), rng, restful=True)
    return word & ~0x8F0F0 | 0x70000 if rng.random() < 0.7 else word


def mutated(code, rng):
    words = list(struct.unpack_from(f"<{len(code) // 8}Q", code))
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, kind = rng.randrange(len(words)), rng.random()
        if kind < 0.35:
            words[at] ^= 1 << rng.randrange(64)
        elif kind < 0.7:
            words[at] = _of_any_form(rng)
        elif kind < 0.85:
            words[at] = rng.choice(words)
        else:
            distance = 8 * (rng.randrange(len(words)) - at - 1)
            opcode = rng.choice([0xE24, 0xE24, 0xE24, 0xE26, 0xE29, 0xE2A])
            words[at] = opcode << 52 | distance % (1 << 24) << 20 | rng.randrange(4) << 16 | 15
    code = struct.pack(f"<{len(words)}Q", *words)
    return code[: rng.randrange(len(code))] if rng.random() < 0.02 else code


def faults(seed, count, folder=CASES):
    """What went wrong, by the number of the input, and how many inputs were translated."""
    corpus, found, translated = list(shaders(folder)), {}, 0
    for number in range(count):
        rng = random.Random(f"{seed} {number}")
        code, job = rng.choice(corpus)
        try:
            spirv_val(translate(mutated(code, rng), job).output)
            translated += 1
        except TranslationError as error:
            if error.kind == "InternalError":
                found[number] = str(error)
        except Exception as error:
            found[number] = repr(error)
    return found, translated


if __name__ == "__main__":
    found, translated = faults(int(sys.argv[1]), int(sys.argv[2]), *map(Path, sys.argv[3:]))
    print(*found.items(), f"{len(found)} faults; {translated} inputs were translated and the rest refused", sep="\n")
    sys.exit(bool(found))
