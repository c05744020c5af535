"""Start-up, round trip and memory of `shaderlift-xlate --serve`, and of any other program with that protocol.

All times are CPU time. Start-up is compared with `python -c pass`, and a round trip with translating in this
process and writing the two files plainly. Needs Linux.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from corpus import Shader, load_shaders, switch_shaders

import shaderlift

STARTS = 15


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    failures: int


def converse(command: list[str], shaders: list[Shader], count: int) -> Usage:
    """Sends `count` requests, each after the last one's reply."""
    failures, peak = 0, 0.0
    with tempfile.TemporaryDirectory() as out:
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert server.stdin is not None and server.stdout is not None
        for number, shader in enumerate(islice(cycle(shaders), count)):
            job = shader.fields | {"key": f"{number:064x}", "debug": False}
            server.stdin.write(json.dumps({"job": job, "out": out}).encode() + b"\n")
            server.stdin.flush()
            failures += not server.stdout.readline().startswith(b"ok ")
        if count:  # The peak in `wait4` would include this process's, from before the exec.
            peak = int(Path(f"/proc/{server.pid}/status").read_text("utf-8").split("VmHWM:")[1].split()[0]) / 1024
        server.stdin.close()
        _, server.returncode, usage = os.wait4(server.pid, 0)
    return Usage(usage.ru_utime + usage.ru_stime, peak, failures)


def translate_and_write(shaders: list[Shader], count: int) -> float:
    work = [(shader.code, shaderlift.Job.from_dict(shader.fields)) for shader in shaders]
    shaderlift.translate_many(work)
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        for number, (code, job) in enumerate(islice(cycle(work), count)):
            result = shaderlift.translate(code, job)
            with open(f"{out}/{number:064x}.spv", "wb") as module, open(f"{out}/{number:064x}.res.json", "wb") as text:
                module.write(result.output)
                text.write(result.reflection.to_json().encode())
        return (time.process_time() - start) / count


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, help="cases; by default those for the Switch")
    parser.add_argument("--peer", action="append", default=[], metavar="COMMAND", help="as 'totk_xlate --serve'")
    parser.add_argument("--count", type=int, default=20_000)
    arguments = parser.parse_args()
    shaders = load_shaders(arguments.folders) if arguments.folders else switch_shaders()
    python = min(converse([sys.executable, "-c", "pass"], shaders, 0).seconds for _ in range(STARTS))
    floor = translate_and_write(shaders, arguments.count)
    print(f"python -c pass: {python * 1e3:.1f} ms; a translation and its two files: {floor * 1e6:.0f} us")
    ours = [str(Path(sys.executable).with_name("shaderlift-xlate")), "--serve"]
    for command in [ours, *map(shlex.split, arguments.peer)]:
        first = min(converse(command, shaders, 1).seconds for _ in range(STARTS))
        whole = converse(command, shaders, arguments.count + 1)
        trip = (whole.seconds - first) / arguments.count
        print(Path(command[0]).name)
        print(f"  first request  {first * 1e3:7.1f} ms, {first / python:.1f} times python -c pass")
        print(f"  round trip     {trip * 1e6:7.0f} us, {(trip - floor) * 1e6:+.0f} us on the translation and its files")
        print(f"  peak memory    {whole.megabytes:7.1f} MB after {arguments.count} shaders; {whole.failures} failed")


if __name__ == "__main__":
    main()
