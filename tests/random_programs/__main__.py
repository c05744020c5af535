"""Compares random programs, compiled for each guest and translated, with the same source on the CPU."""

import argparse
import json
import os
import re
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from random_programs.check import GUESTS, compiled, expected, level_of, wave_of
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


def _failing_guests(seed, arguments, worker):
    tree = program(seed, arguments.size)
    wanted = expected(tree.source(), seed)
    for guest in arguments.guest or GUESTS:
        if found := worker.problem(tree.source(), seed, guest, wanted):
            print(f"seed {seed} {guest} wave{wave_of(seed, guest)} -O{level_of(seed, guest)} {found}", flush=True)
            if arguments.keep:
                source = (_smallest(tree, seed, guest, found, worker) if arguments.shrink else tree).source()
                arguments.keep.mkdir(parents=True, exist_ok=True)
                (arguments.keep / f"{seed}-{guest}.cpp").write_text(re.sub(r"\n+", "\n", source))
                (arguments.keep / f"{seed}-{guest}.elf").write_bytes(compiled(source, seed, guest)[0]["code"])
            yield guest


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
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="programs at a time")
    parser.add_argument("--seconds", type=int, default=600, help="after which a program counts as hung")
    arguments = parser.parse_args()
    fields = {name: json.loads(value) for name, _, value in (each.partition("=") for each in arguments.set)}
    own = threading.local()

    def start_worker():
        own.worker = Worker({"on": arguments.on, **fields}, arguments.seconds)

    seeds, failures = range(arguments.first, arguments.first + arguments.count), Counter()
    with ThreadPoolExecutor(arguments.jobs, initializer=start_worker) as pool:
        outcomes = pool.map(lambda seed: list(_failing_guests(seed, arguments, own.worker)), seeds)
        for done, guests in enumerate(outcomes, 1):
            failures.update(guests)
            if done % 100 == 0 and done < len(seeds):
                print(f"{done} of {len(seeds)} seeds done", file=sys.stderr)
    for guest in arguments.guest or GUESTS:
        print(f"{guest}: {len(seeds) - failures[guest]} passed, {failures[guest]} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
