"""The valid input that mutants are made of."""

import json
import tempfile
from functools import cache
from itertools import accumulate
from pathlib import Path

from ampere.kernels import cubin
from nvidia_stages.test_programs import dksh
from rdna2.test_agc import header
from rdna2.test_containers import SOURCE, compiled

CASES = Path(__file__).parents[1] / "cases"
_LONGEST = 6000
_DKSH_KINDS = ["vs", "ps", "gs", "hs", "ds"]
_AGC_KINDS = {"cs": 0, "ps": 1, "vs": 2}


class Pool:
    """Samples of code and job fields. Short ones are drawn more often: a fault shows as well there, and sooner."""

    def __init__(self, samples):
        self.samples = [sample for sample in samples if len(sample[0]) <= _LONGEST]
        self._weights = list(accumulate(1 / max(len(code), 256) ** 1.5 for code, _ in self.samples))

    def draw(self, rng):
        return rng.choices(self.samples, cum_weights=self._weights)[0]


@cache
def cases():
    return [(path.parent, path.read_text("utf-8")) for path in sorted(CASES.glob("*/*/case.json"))]


def _jobs(isa):
    for folder, text in cases():
        for fields in json.loads(text)["jobs"] if folder.parent.name == isa else ():
            for region in fields.get("memory", []):
                region["data"] = (folder / region.pop("file")).read_bytes()
            yield (folder / fields.pop("code")).read_bytes(), fields


@cache
def shaders(isa):
    return Pool(_jobs(isa))


@cache
def dksh_files():
    found = [(path.read_bytes(), {}) for path in sorted(CASES.glob("maxwell/*/*.dksh"))]
    for code, fields in shaders("maxwell").samples:
        if fields.get("abi") == "deko3d" and fields.get("stage") in _DKSH_KINDS:
            found.append((dksh(_DKSH_KINDS.index(fields["stage"]), code, bytes.fromhex(fields.get("c1", ""))), fields))
    return Pool(found)


@cache
def cubins():
    return Pool((cubin([line], chip=chip), {}) for chip in (53, 86) for line in ("div.u32 r, a, b;", "not.b32 r, a;"))


@cache
def amdgpu_files():
    with tempfile.TemporaryDirectory() as folder:
        return Pool([(compiled(Path(folder), SOURCE, "-w", link=link), {}) for link in (False, True)])


@cache
def agc_headers():
    """Jobs that leave their stage, and some registers, to a header."""
    registers = [(0x207, 5), (0x208, 1), (0x209, 1), (0x213, 0x88), (0x8B, 6)]
    return Pool(
        (code, fields | {"stage": None, "header": header(_AGC_KINDS[fields["stage"]], registers, [(0x192, 0x401)])})
        for code, fields in shaders("rdna2").samples
        if fields["stage"] in _AGC_KINDS
    )
