from collections import Counter

import pytest

from fuzzing.mutants import KINDS, mutant, outcome
from fuzzing.validators import glsl_complaint, spirv_complaint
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
