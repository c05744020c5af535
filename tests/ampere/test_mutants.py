from collections import Counter

from ampere.mutate import outcome


def test_damaged_code_gives_a_valid_module_or_a_refusal():
    outcomes = Counter(outcome(seed, validate=seed % 4 == 0) for seed in range(300))
    assert min(outcomes["refused"], outcomes["translated"]) > 30
