"""Mutates DXBC containers. Each must be refused, or give a module that validates.

PYTHONPATH=tests python -m dxbc.fuzzing FOLDER --count 100000
"""

import argparse
import hashlib
import random
import struct
import sys
from collections import Counter
from functools import cache
from pathlib import Path

import shaderlift
from shaderlift.frontends.dxbc.container import Container
from shaderlift.frontends.dxbc.decoder import OPCODE_COUNT, Decoder
from shaderlift.frontends.dxbc.syntax import blocks, listing
from support.tools import spirv_val

EDGES = (0, 1, 2, 3, 4, 7, 8, 15, 16, 31, 32, 33, 127, 128, 255, 4095, 4096, 65536, 2**31 - 1, 2**31, 2**32 - 1)
JOBS = [shaderlift.Job(), shaderlift.Job(robust_buffers=True, robust_images=True, samples=4, dual_source=True)]


@cache
def instructions(code):
    """The span of each, in words."""
    program = Decoder(Container(code))
    starts = [at // 4 for at in program.starts()]
    return list(zip(starts, [*starts[1:], program.end // 4], strict=True))


def mutate(code, donor, chance):
    words = list(struct.unpack_from(f"<{len(code) // 4}I", code))
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        start, end = chance.choice(instructions(code))
        at = chance.randrange(start, end) if chance.random() < 0.8 else chance.randrange(len(words))
        how = chance.randrange(8)
        if how < 2:
            words[at] ^= 1 << chance.randrange(32)
        elif how == 2:
            words[at] = chance.choice(EDGES)
        elif how == 3:
            words[start] = words[start] & ~0x7FF | chance.randrange(OPCODE_COUNT)
        elif how == 4:
            words[at] = words[at] & ~0xFF000 | chance.randrange(43) << 12  # The kind, if this is an operand.
        elif how == 5:
            words[start:end] = [0x0100003A] * (end - start)  # nop
        elif how == 6:
            words[start] ^= 1 << chance.randrange(11, 24)
        else:
            first, last = chance.choice(instructions(donor))
            if last - first <= end - start:
                taken = struct.unpack_from(f"<{last - first}I", donor, 4 * first)
                words[start:end] = [*taken, *[0x0100003A] * (end - start - len(taken))]
    mutant = struct.pack(f"<{len(words)}I", *words)
    return mutant[: chance.randrange(len(mutant))] if chance.random() < 0.01 else mutant


def check(code, job, validated):
    """`refused` or `translated`. Raises on any fault."""
    try:
        module = shaderlift.translate(code, job).output
    except shaderlift.TranslationError as error:
        assert error.kind != "InternalError", error
        return "refused"
    if (digest := hashlib.sha256(module).digest()) not in validated:
        spirv_val(module)
        validated.add(digest)
    return "translated"


def check_listing(code):
    try:
        assert listing(code)
        blocks(code)
    except shaderlift.TranslationError:
        pass


def mutants(seeds, first, count):
    for number in range(first, first + count):
        chance = random.Random(number)
        code = chance.choice(seeds)
        yield number, mutate(code, chance.choice((code, chance.choice(seeds))), chance), chance.choice(JOBS)


def load_seeds(folder):
    """The short ones: a fault shows as well there, and sooner."""
    codes = (path.read_bytes() for path in sorted(folder.rglob("*.dxbc")))
    return [code for code in codes if len(instructions(code)) < 120]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the first mutant's number, which is its seed")
    parser.add_argument("--keep", type=Path, help="a folder for the mutants that fail")
    arguments = parser.parse_args()
    tally, validated = Counter(), set()
    for number, code, job in mutants(load_seeds(arguments.folder), arguments.first, arguments.count):
        try:
            tally[check(code, job, validated)] += 1
            if number % 16 == 0:
                check_listing(code)
        except Exception as error:
            tally["failed"] += 1
            print(f"{number}: {error!r:.300}", flush=True)
            if arguments.keep:
                (arguments.keep / f"{number}.dxbc").write_bytes(code)
    print(", ".join(f"{count} {outcome}" for outcome, count in tally.items()), f"({len(validated)} distinct modules)")
    return int("failed" in tally)


if __name__ == "__main__":
    sys.exit(main())
