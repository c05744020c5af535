"""Translates damaged copies of Ampere programs and of cubins. Each must give a valid module, or a refusal.

From `tests`, python -m ampere.mutate COUNT [FIRST_SEED].
"""

import json
import random
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import shaderlift
from ampere.encodings import all_forms, place, sample
from ampere.kernels import cubin
from support.tools import spirv_val

_CASES = Path(__file__).parents[1] / "cases" / "ampere"
_LARGEST = 4096


@cache
def _programs():
    found = []
    for path in sorted(_CASES.glob("*/case.json")):
        code = path.with_name("cs.bin").read_bytes()
        if len(code) <= _LARGEST:
            found.append((code, shaderlift.Job.from_dict(json.loads(path.read_text())["jobs"][0])))
    return found


@cache
def _cubins():
    return [cubin(["div.u32 r, a, b;"], chip=chip) for chip in (53, 86)]


_forms = cache(all_forms)


def _any_instruction(rng):
    form = rng.choice(_forms())
    word = sample(form, rng)
    for token in form.tokens:
        if token.fields and not token.spellings and token.required < 0 and rng.random() < 0.6:
            word = place(word, token.fields, rng.choice([0, -1, -2, 7, rng.randrange(12), rng.getrandbits(32)]))
    return word.to_bytes(16, "little")


def mutant(seed):
    rng = random.Random(seed)
    is_cubin = rng.random() < 0.2
    original, job = (rng.choice(_cubins()), shaderlift.Job()) if is_cubin else rng.choice(_programs())
    code = bytearray(original)
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, other, roll = 16 * rng.randrange(len(code) // 16), 16 * rng.randrange(len(code) // 16), rng.random()
        if is_cubin:
            code[rng.randrange(len(code))] = rng.choice([0, 0xFF, 0x80, rng.getrandbits(8)])
        elif roll < 0.35:
            code[at + rng.randrange(12)] ^= 1 << rng.randrange(8)
        elif roll < 0.8:
            code[at : at + 16] = _any_instruction(rng)
        else:
            code[at : at + 16] = code[other : other + 16]
    return bytes(code[: rng.randrange(len(code))] if rng.random() < 0.03 else code), job


def outcome(seed, validate):
    code, job = mutant(seed)
    try:
        module = shaderlift.translate(code, job).output
    except shaderlift.TranslationError as error:
        if error.kind == "InternalError":
            raise
        return "refused"
    if validate:
        spirv_val(module)
    return "translated"


if __name__ == "__main__":
    first = int(sys.argv[2]) if len(sys.argv) > 2 else 0
    outcomes = Counter()
    for seed in range(first, first + int(sys.argv[1])):
        try:
            outcomes[outcome(seed, validate=seed % 16 == 0)] += 1
        except Exception as error:
            outcomes["failed"] += 1
            print(f"seed {seed}: {type(error).__name__}: {error}", flush=True)
    print(dict(outcomes))
    sys.exit(outcomes["failed"] > 0)
