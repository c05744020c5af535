"""Translates every .dxbc file of a folder, and checks the SPIR-V with spirv-val and the GLSL with glslang.

Fails if any output is invalid, or if more than 1% of the shaders are refused.
"""

import argparse
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import shaderlift

GLSLANG_STAGES = {"vs": "vert", "hs": "tesc", "ds": "tese", "gs": "geom", "ps": "frag", "cs": "comp"}
FILES_PER_CALL = 200  # glslang takes longer to start than to check a shader.


def complaints(command: list[str], files: list[Path]) -> list[str]:
    """One line for each file that the validator rejects."""
    done = subprocess.run([*command, *files], capture_output=True, text=True, errors="replace")
    if done.returncode == 0:
        return []
    if len(files) > 1:
        half = len(files) // 2
        return complaints(command, files[:half]) + complaints(command, files[half:])
    lines = [line for line in (done.stdout + done.stderr).splitlines() if "error" in line.lower()]
    return [f"{files[0].name}: {lines[0] if lines else f'exit status {done.returncode}'}"]


def check(target: str, paths: list[Path]) -> tuple[list[str], list[str]]:
    """The causes of refusals, and the complaints about what was translated."""
    refusals, files = [], []
    with tempfile.TemporaryDirectory() as scratch:
        for path in paths:
            try:
                result = shaderlift.translate(path.read_bytes(), shaderlift.Job(target=target))
            except shaderlift.TranslationError as error:
                refusals.append(error.cause)
                continue
            suffix = GLSLANG_STAGES[result.reflection.host_stage] if target == "glsl" else "spv"
            files.append(Path(scratch, f"{path.stem}.{suffix}"))
            files[-1].write_bytes(result.output)
        if target == "glsl":
            return refusals, complaints(["glslangValidator"], files) if files else []
        return refusals, [
            line for file in files for line in complaints(["spirv-val", "--target-env", "vulkan1.3"], [file])
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--target", choices=["spirv", "glsl"], help="default: both")
    parser.add_argument("-j", dest="workers", type=int)
    arguments = parser.parse_args()
    paths = sorted(arguments.folder.rglob("*.dxbc"))
    if not paths:
        parser.error("no .dxbc files there")
    chunks = [paths[start : start + FILES_PER_CALL] for start in range(0, len(paths), FILES_PER_CALL)]
    failed = False
    for target in [arguments.target] if arguments.target else ["spirv", "glsl"]:
        with ProcessPoolExecutor(arguments.workers) as pool:
            outcomes = list(pool.map(partial(check, target), chunks))
        refusals = Counter(cause for causes, _ in outcomes for cause in causes)
        invalid = [line for _, lines in outcomes for line in lines]
        valid = len(paths) - refusals.total() - len(invalid)
        print(f"{target}: {valid} valid, {len(invalid)} invalid, {refusals.total()} refused")
        for line in [*invalid, *(f"{count} refused: {cause}" for cause, count in refusals.most_common())]:
            print(f"  {line}")
        failed |= bool(invalid) or refusals.total() * 100 > len(paths)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
