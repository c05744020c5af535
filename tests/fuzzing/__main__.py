"""Feeds shaderlift damaged input. Each must give output that validates, or a refusal that is not our own fault.

From `tests`: python -m fuzzing COUNT. A seed always gives the same input from the same cases.
"""

import argparse
import faulthandler
import mmap
import resource
import sys
from collections import Counter
from pathlib import Path

from fuzzing.mutants import KINDS, mutant, outcome

_OUTCOMES = ("spirv", "glsl", "loaded", "refused", "failed")
# A hang is a batch that takes this long. A watchdog for each input would cost as much as the input.
_BATCH, _SECONDS = 100, 60
_MEMORY = 2 << 30


def run(seeds, keep, tally):
    (keep / "last-seed").write_bytes(b" " * 20)
    with (keep / "last-seed").open("r+b") as file, mmap.mmap(file.fileno(), 0) as last_seed:  # Outlives a crash.
        for done, seed in enumerate(seeds):
            if done % _BATCH == 0:
                faulthandler.dump_traceback_later(_SECONDS, exit=True)
            last_seed[:] = b"%19d\n" % seed
            kind, made = mutant(seed)
            try:
                tally[kind, outcome(made)] += 1
            except Exception as error:
                tally[kind, "failed"] += 1
                print(f"seed {seed}, {kind}: {str(error)!a:.300} ({type(error).__name__})", flush=True)
                made.save(keep / str(seed))


def print_table(tally):
    print(f"{'':16}" + "".join(f"{name:>10}" for name in _OUTCOMES))
    for label, kinds in [*((kind, [kind]) for kind in KINDS), (f"all {tally.total()}", KINDS)]:
        print(f"{label:16}" + "".join(f"{sum(tally[kind, name] for kind in kinds):10}" for name in _OUTCOMES))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument(
        "--keep",
        type=Path,
        default=Path(__file__).parents[2] / "build" / "fuzzing",
        help="the folder for inputs that fail",
    )
    arguments, tally = parser.parse_args(), Counter()
    arguments.keep.mkdir(parents=True, exist_ok=True)
    faulthandler.enable()
    resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    try:
        run(range(arguments.first, arguments.first + arguments.count), arguments.keep.resolve(), tally)
    except KeyboardInterrupt:
        print(f"stopped; go on with --first {arguments.first + tally.total()}")
    print_table(tally)
    return tally.total() < arguments.count or any(tally[kind, "failed"] for kind in KINDS)


sys.exit(main())
