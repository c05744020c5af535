"""How `shaderlift batch` scales: wall time on one core and on two, and memory as the count grows. Needs Linux."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from corpus import Shader, load_shaders, switch_shaders

ROUNDS = 3
# A child's peak starts from its parent's, so a small process stands between this one and the command.
_PEAK_OF_COMMAND = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def run_batch(shaders: list[Shader], count: int, workers: int) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    with tempfile.TemporaryDirectory() as scratch:
        # `serial` is no job field, but it keeps the batch from translating each shader only once.
        repeated = enumerate(islice(cycle(shaders), count))
        jobs = [shader.fields | {"key": f"{number:064x}", "serial": number} for number, shader in repeated]
        Path(scratch, "jobs.json").write_text(json.dumps(jobs))
        command = [sys.executable, "-m", "shaderlift", "batch", "jobs.json", "out", "-j", str(workers)]
        start = time.perf_counter()
        done = subprocess.run([sys.executable, "-c", _PEAK_OF_COMMAND, *command], cwd=scratch, capture_output=True)
        seconds = time.perf_counter() - start
    if done.returncode or b"identical" in done.stderr:
        raise SystemExit(done.stderr.decode())
    return seconds, int(done.stdout) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="cases; by default those for the Switch")
    parser.add_argument("--count", type=int, default=28_000)
    arguments = parser.parse_args()
    shaders = load_shaders(arguments.folders) if arguments.folders else switch_shaders()
    rounds = [[run_batch(shaders, arguments.count, workers) for workers in (1, 2)] for _ in range(ROUNDS)]
    (one, _), (two, memory) = (min(side) for side in zip(*rounds))
    print(f"{arguments.count} shaders: {one:.2f} s on one core, {two:.2f} s on two: {one / two:.2f} times as fast")
    _, less = run_batch(shaders, arguments.count // 10, 2)
    print(f"largest process: {less:.1f} MB for {arguments.count // 10} shaders, {memory:.1f} MB for {arguments.count}")


if __name__ == "__main__":
    main()
