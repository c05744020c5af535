from collections import Counter
from pathlib import Path

from dxbc.fuzzing import check, check_listing, load_seeds, mutants


def test_a_mutant_is_refused_or_validates():
    outcomes, validated = Counter(), set()
    for _, code, job in mutants(load_seeds(Path(__file__).parents[1] / "cases" / "dxbc"), 0, 400):
        outcomes[check(code, job, validated)] += 1
        check_listing(code)
    assert min(outcomes["refused"], outcomes["translated"]) > 50
