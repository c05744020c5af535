"""Device time of the larger programs, by timestamp queries, beside their source compiled by glslang or NVRTC.

Both must first give the case's expected result. Then a draw gets a larger target and more instances, and a dispatch
is repeated along axes that it does not use, or else run several times in a row, until the source takes a millisecond.
A time is the best of several rounds.
"""

import argparse
import json
import statistics
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from corpus import CASES
from cuda_peer import Kernel
from peer_modules import UnusableError, differences, from_source, tags, with_modules

from shaderlift import TranslationError
from shaderlift.runner.case import Case
from shaderlift.runner.errors import RunError
from shaderlift.runner.loading import load_case
from shaderlift.runner.running import execute, prepare
from shaderlift.runner.vulkan.device import VulkanDevice
from shaderlift.runner.work import Dispatch, Pass

ROUNDS = 5
LEAST_SECONDS = 1e-3
LEAST_CODE_BYTES = 2000
_MOST_GROUPS = 0xFFFF
_MOST_ZOOM = 64


class WrongError(Exception):
    """Our own result is not the expected one."""


def is_large(folder: Path) -> bool:
    if (folder / "source.cu").exists():
        return folder.parent.name != "rdna2" and "program" in tags(folder) and "pointer-chase" not in tags(folder)
    jobs = json.loads((folder / "case.json").read_text("utf-8"))["jobs"]
    largest = max(jobs, key=lambda job: (folder / job["code"]).stat().st_size)
    return (folder / largest["code"]).stat().st_size >= LEAST_CODE_BYTES and largest.get("stage") in ("ps", "cs")


def scaled(work: Pass, times: int) -> Pass:
    """About so many times the work, in `timed_runs` runs; `times` is a power of 4."""
    if isinstance(work, Dispatch):
        x, y, z = work.groups
        if z != 1:
            raise UnusableError("it uses the axis that it would be repeated along")
        more = max(1, times // (_MOST_GROUPS + 1))
        along_y, runs = (more, 1) if y == 1 else (y, more)
        return replace(work, groups=(x, along_y, min(times, _MOST_GROUPS)), timed_runs=runs)
    zoom = min(round(times**0.5), _MOST_ZOOM)
    size = work.size[0] * zoom, work.size[1] * zoom
    targets = [each and replace(each, image=replace(each.image, size=(*size, 1))) for each in work.targets]
    # Without a depth test, every instance is shaded.
    instances = work.instances * times // zoom**2
    return replace(work, size=size, targets=targets, depth=None, instances=instances, timed_runs=1)


def best_round(runs: list[float]) -> float:
    length = len(runs) // ROUNDS
    return min(sum(runs[first : first + length]) for first in range(0, len(runs), length))


def seconds(device: VulkanDevice, work: Pass) -> float:
    return best_round(device.run([replace(work, timed_runs=ROUNDS * work.timed_runs)], []).timings[0].runs)


def cuda_seconds(kernel: Kernel, work: Dispatch) -> float:
    return best_round(kernel.seconds(work.groups, ROUNDS * work.timed_runs))


def peer_timer(folder: Path, case: Case, work: Pass, device: VulkanDevice) -> Callable[[int], float]:
    if (folder / "source.cu").exists():
        kernel = Kernel(folder, case)
        results, timer = kernel.results(), lambda times: cuda_seconds(kernel, scaled(work, times))
    else:
        peer = with_modules(work, [from_source(folder, case, module) for module in work.modules], device)
        results, timer = execute(case, [peer], device), lambda times: seconds(device, scaled(peer, times))
    if wrong := differences(folder, results):
        raise UnusableError(f"the source's result is wrong: {wrong[0]}")
    return timer


def measure(folder: Path, device: VulkanDevice, overrides: dict[str, object]) -> tuple[float, float]:
    case = load_case(folder / "case.json", overrides)
    work = prepare(case, device)[0]
    timer = peer_timer(folder, case, work, device)
    if wrong := differences(folder, execute(case, [work], device)):
        raise WrongError(wrong[0])
    if case.draw and device.adapter.is_software:
        raise UnusableError("lavapipe's timestamps miss most of a large draw")
    times = 1
    while (theirs := timer(times)) < LEAST_SECONDS:
        if times >= 4**12:
            raise UnusableError("it cannot be made to take long enough")
        times *= 16 if theirs < LEAST_SECONDS / 16 else 4
    return seconds(device, scaled(work, times)), theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[CASES])
    parser.add_argument("--set", action="append", default=[], metavar="FIELD=JSON", help="as for `shaderlift run`")
    arguments = parser.parse_args()
    overrides = {name: json.loads(value) for name, value in (text.split("=", 1) for text in arguments.set)}
    device = VulkanDevice()
    print(device.adapter.name, json.dumps(device.stated_fields() | device.probed_fields() | overrides))
    ratios: dict[str, dict[str, float]] = {"glslang": {}, "CUDA": {}}
    wrong = []
    folders = sorted(case.parent for folder in arguments.folders for case in folder.rglob("case.json"))
    for folder in filter(is_large, folders):
        name = f"{folder.parent.name}/{folder.name}"
        try:
            ours, theirs = measure(folder, device, overrides)
        except WrongError as error:
            wrong.append(f"{name} IS WRONG: {error}")
            continue
        except (RunError, TranslationError, UnusableError) as error:
            print(f"{name:40} left out: {error}", flush=True)
            continue
        ratios["CUDA" if (folder / "source.cu").exists() else "glslang"][name] = ours / theirs
        print(f"{name:40} {1e3 * ours:8.2f} ms, source {1e3 * theirs:6.2f} ms, ratio {ours / theirs:.2f}", flush=True)
    for peer, found in ratios.items():
        if found:
            worst, mean = max(found, key=found.get), statistics.geometric_mean(found.values())
            print(
                f"against {peer}: {len(found)} programs, geometric mean {mean:.2f}, worst {found[worst]:.2f} ({worst})"
            )
    if wrong:
        raise SystemExit("\n".join(wrong))


if __name__ == "__main__":
    main()
