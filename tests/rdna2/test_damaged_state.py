"""Whatever the code, the registers and the descriptors hold, a graphics job gives a valid module or a refusal."""

import json
import random
from pathlib import Path

import pytest

import shaderlift
from support.tools import spirv_val

CASES = [
    case
    for case in sorted((Path(__file__).parents[1] / "cases" / "rdna2").glob("g_*/case.json"))
    if "long" not in case.parent.name
]
OTHER_REGISTERS = ["VGT_PRIMITIVE_TYPE", "PA_CL_VTE_CNTL", "VGT_GS_INSTANCE_CNT", "SPI_BARYC_CNTL", "SPI_VS_OUT_CONFIG"]


def flipped(data, count, chance):
    damaged = bytearray(data)
    for _ in range(count if data else 0):
        damaged[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    return bytes(damaged)


def damaged_job(case, chance):
    fields = chance.choice(json.loads(case.read_text())["jobs"])
    code = flipped((case.parent / fields.pop("code")).read_bytes(), chance.choice([0, 1, 3]), chance)
    for region in fields["memory"]:
        region["data"] = flipped((case.parent / region.pop("file")).read_bytes(), chance.choice([0, 8, 60]), chance)
    for name in chance.choices([*fields["regs"], *OTHER_REGISTERS], k=chance.choice([0, 1, 4])):
        fields["regs"][name] = fields["regs"].get(name, 0) ^ chance.choice(
            [1 << chance.randrange(32), chance.getrandbits(32)]
        )
    fields["user_data"] = fields["user_data"][: chance.choice([99, 99, 99, 1])]
    options = {name: chance.random() < 0.3 for name in ("vertex_inputs", "robust_images", "robust_buffers")}
    return code, shaderlift.Job.from_dict(fields | options)


def check(case, seed):
    """Gives whether it was translated."""
    try:
        result = shaderlift.translate(*damaged_job(case, random.Random(f"{case.parent.name} {seed}")))
    except shaderlift.TranslationError as error:
        assert error.kind != "InternalError", error
        return False
    spirv_val(result.output)
    json.loads(result.reflection.to_json())
    return True


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.parent.name)
def test_a_damaged_job(case):
    assert sum(check(case, seed) for seed in range(8))
