"""The shaders that the benchmarks work on."""

import json
from pathlib import Path
from typing import Any, NamedTuple

CASES = Path(__file__).resolve().parent.parent / "tests" / "cases"


class Shader(NamedTuple):
    code: bytes
    fields: dict[str, Any]
    """The job, with absolute paths."""


def load_shaders(folders: list[Path]) -> list[Shader]:
    """The jobs of all cases under `folders`. A folder without cases gives its .dxbc files."""
    jobs = []
    for folder in folders:
        cases = sorted(folder.resolve().rglob("case.json"))
        jobs += [_anchored(job, case.parent) for case in cases for job in json.loads(case.read_text("utf-8"))["jobs"]]
        if not cases:
            jobs += [{"isa": "dxbc", "code": str(path)} for path in sorted(folder.resolve().glob("*.dxbc"))]
    if not jobs:
        raise SystemExit(f"no shaders in {', '.join(map(str, folders))}")
    return [Shader(Path(job["code"]).read_bytes(), job) for job in jobs]


def switch_shaders() -> list[Shader]:
    """What callers of totk_xlate send: Maxwell code under the NVN ABI."""
    return load_shaders(sorted(CASES.glob("maxwell/n_*")))


def _anchored(job: dict[str, Any], folder: Path) -> dict[str, Any]:
    job = job | {name: str(folder / job[name]) for name in ("code", "header") if name in job}
    if "memory" in job:
        job["memory"] = [region | {"file": str(folder / region["file"])} for region in job["memory"]]
    return job
