"""Compares random programs, compiled for each guest and translated, with the same source on the CPU."""

import argparse
import json
import re
import sys
from pathlib import Path

from random_programs.check import GUESTS, compiled, expected, inputs_of, level_of
from random_programs.compilers import CompileError
from random_programs.generate import program
from random_programs.shrink import shrink
from random_programs.worker import Worker


def _smallest(tree, seed, guest, found, worker):
    def still_fails(smaller):
        try:
            outcome = worker.problem(smaller.source(), seed, guest, expected(smaller.source(), seed))
        except CompileError:
            return False
        return outcome is not None and outcome.partition(":")[0] == found.partition(":")[0]

    return shrink(tree, still_fails)


def main():
    parser = argparse.ArgumentParser("python -m random_programs", description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--guest", choices=GUESTS, action="append", help="by default all")
    parser.add_argument("--size", type=int, default=30, help="roughly the statements in a program")
    parser.add_argument("--on", default="vulkan", help="the device, as for `shaderlift run`")
    parser.add_argument("--set", action="append", default=[], metavar="FIELD=JSON")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="write the source and code of each failure here")
    parser.add_argument("--shrink", action="store_true", help="make each failure small first")
    arguments = parser.parse_args()
    fields = {name: json.loads(value) for name, _, value in (each.partition("=") for each in arguments.set)}
    worker = Worker({"on": arguments.on, **fields})
    failures = dict.fromkeys(arguments.guest or GUESTS, 0)
    for seed in range(arguments.first, arguments.first + arguments.count):
        tree = program(seed, arguments.size)
        wanted = expected(tree.source(), seed)
        for guest in failures:
            if found := worker.problem(tree.source(), seed, guest, wanted):
                failures[guest] += 1
                print(f"seed {seed} {guest} -O{level_of(seed, guest)} {found}", flush=True)
                if arguments.keep:
                    source = (_smallest(tree, seed, guest, found, worker) if arguments.shrink else tree).source()
                    job, _ = compiled(source, guest, level_of(seed, guest), inputs_of(seed)[-1])
                    arguments.keep.mkdir(parents=True, exist_ok=True)
                    (arguments.keep / f"{seed}-{guest}.cpp").write_text(re.sub(r"\n+", "\n", source))
                    (arguments.keep / f"{seed}-{guest}.elf").write_bytes(job["code"])
    print(
        ", ".join(f"{guest}: {arguments.count - failed} passed, {failed} failed" for guest, failed in failures.items())
    )
    return any(failures.values())


if __name__ == "__main__":
    sys.exit(main())
