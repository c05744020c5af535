from collections import Counter

import pytest

from fuzzing import samples
from fuzzing.mutants import KINDS, mutant, outcome
from fuzzing.validators import glsl_complaint, spirv_complaint
from shaderlift import Job, TranslationError, translate
from support.tools import glslang


def test_a_mutant_of_any_kind_validates_or_is_refused():
    tally = Counter()
    for seed in range(2500):
        kind, made = mutant(seed)
        try:
            tally[kind, outcome(made)] += 1
        except Exception as error:
            pytest.fail(f"seed {seed}, {kind}: {error!r}")
    for kind in KINDS:
        assert tally[kind, "refused"], kind
        assert tally[kind, "spirv"] + tally[kind, "loaded"], kind
    assert tally["dxbc code", "glsl"]


def test_the_validators_can_say_no():
    module = glslang("cs", "void main() {}")
    assert not spirv_complaint(module)
    assert "OpFunctionEnd" in spirv_complaint(module[:-4])
    assert not glsl_complaint(b"#version 440\nvoid main() { discard; }", "ps")
    assert "discard" in glsl_complaint(b"#version 440\nvoid main() { discard; }", "vs")


@pytest.mark.parametrize("local", [[1025], [64, 2**31], [2**32 - 1] * 3])
@pytest.mark.parametrize("isa", ["maxwell", "ampere", "rdna2"])
def test_a_jobs_workgroup_is_held_to_the_limit(isa, local):
    code, fields = next(sample for sample in samples.shaders(isa).samples if sample[1].get("local"))
    with pytest.raises(TranslationError, match="more than 1024 threads"):
        translate(code, Job.from_dict(fields | {"local": local}))
