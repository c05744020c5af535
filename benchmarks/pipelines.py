"""What our modules cost the driver, beside vkd3d's of the same DXBC, with the driver's disk cache off.

A driver may put off its work until a pipeline is first used, as lavapipe does, so that is timed too. A time is the best
of several rounds in which the two take turns. Drivers also remember what they compiled earlier in a process, so each
module gets a generator number that no other has had.
"""

import argparse
import gc
import itertools
import os
import statistics
from dataclasses import replace
from functools import partial
from pathlib import Path

from corpus import CASES
from peer_modules import UnusableError, cached, differences, from_vkd3d, tags, with_modules

from shaderlift import TranslationError
from shaderlift.runner.errors import RunError
from shaderlift.runner.loading import load_case
from shaderlift.runner.running import execute, prepare
from shaderlift.runner.vulkan.device import VulkanDevice
from shaderlift.runner.work import Module, Pass

ROBUSTNESS = ("robustBufferAccess2", "robustImageAccess2")  # As a Direct3D layer enables them, for both sides.
ROUNDS = 5
_GENERATORS = itertools.count(1)


def vkd3d_module(code: bytes) -> bytes:
    import vkd3d

    return vkd3d.Compilation(code)() if vkd3d.accepted([code])[0] else b""


def unseen(module: Module) -> Module:
    return replace(module, code=module.code[:8] + next(_GENERATORS).to_bytes(4, "little") + module.code[12:])


def seconds(device: VulkanDevice, work: Pass, modules: list[Module]) -> tuple[float, float]:
    """To create the pipeline, and to create it and run it once."""
    work = with_modules(work, [unseen(module) for module in modules], device, *ROBUSTNESS)
    device.logical_device([work])
    start = device.clock()
    timing = device.run([work], []).timings[0]
    return timing.pipeline, device.clock() - start


def measure(folder: Path, device: VulkanDevice) -> list[float]:
    """Our two times, and then vkd3d's."""
    case = load_case(folder / "case.json")
    (work,) = prepare(case, device)
    codes = [cached(job.code, partial(vkd3d_module, job.code)) for job in case.jobs]
    peer = [from_vkd3d(case, *pair) for pair in zip(work.modules, codes, strict=True)]
    if differences(folder, execute(case, [with_modules(work, peer, device, *ROBUSTNESS)], device)):
        raise UnusableError("vkd3d's result is wrong")
    rounds = [(*seconds(device, work, work.modules), *seconds(device, work, peer)) for _ in range(ROUNDS)]
    return [min(column) for column in zip(*rounds, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="*", type=Path, default=[CASES / "dxbc"])
    folders = sorted(case.parent for folder in parser.parse_args().folders for case in folder.rglob("case.json"))
    # These do what SPIR-V leaves undefined, and vkd3d's modules of them can crash a driver.
    folders = [folder for folder in folders if "spec" not in tags(folder)]
    os.environ.update(MESA_SHADER_CACHE_DISABLE="true", __GL_SHADER_DISK_CACHE="0")
    gc.disable()  # One collection takes longer than most pipelines.
    device = VulkanDevice()
    device.probed_fields()  # Also starts the driver's compiler.
    rows = {}
    for folder in folders:
        try:
            rows[folder.name] = measure(folder, device)
        except (RunError, TranslationError, UnusableError) as error:
            print(f"left out {folder.name}: {error}")
    print(f"{device.adapter.name}: {len(rows)} of {len(folders)} pipelines")
    for column, what in enumerate(("creation", "creation and first run")):
        ours, theirs = (sum(row[at] for row in rows.values()) for at in (column, column + 2))
        ratios = {name: row[column] / row[column + 2] for name, row in rows.items()}
        worst = max(ratios, key=ratios.get)
        print(
            f"{what}: {1e3 * ours:.0f} ms, vkd3d {1e3 * theirs:.0f} ms, ratio {ours / theirs:.2f}; geometric mean "
            f"{statistics.geometric_mean(ratios.values()):.2f}, worst {ratios[worst]:.2f} ({worst})"
        )


if __name__ == "__main__":
    main()
