"""Masks are exact, and cost nothing where they only steer control flow."""

import os

import numpy as np
import pytest

from rdna2.programs import kernel, lifted_ops, run_job
from rdna2.wave_model import RESULTS, Generator, Wave

PROGRAMS = int(os.environ.get("SHADERLIFT_PROGRAMS", "12"))
WAVE_OPS = {"ballot", "vote_any", "shuffle", "read_first", "lane_id", "lane_bit"}


def check(seed, mischief):
    """Runs a random program against the model, and gives its job."""
    wave = (32, 64)[seed % 2]
    body = Generator(seed, wave, mischief).program()
    random = np.random.default_rng(seed)
    rows = random.integers(0, 1 << 32, (4, wave, 6)).astype(np.uint32)
    rows[1] = rows[1, random.integers(0, 2, wave)]  # So that whole waves skip blocks too.
    rows[2] = rows[2, 0]
    expected = [Wave(group).run(body) for group in rows]
    job = kernel(body, RESULTS, wave, wave)
    if all(results is not None for results in expected):
        assert run_job(job, rows.reshape(-1, 6), RESULTS).tolist() == np.concatenate(expected).tolist()
    return job


# The last three have a comparison that always holds, and loops whose guard is the same branch as their end.
@pytest.mark.parametrize("seed", sorted({*range(PROGRAMS), 88, 134, 191}))
def test_masks_that_only_steer_control_flow_leave_no_wave_op(seed):
    assert not WAVE_OPS & set(lifted_ops(check(seed, 0)))


@pytest.mark.parametrize("seed", range(PROGRAMS))
def test_programs_that_can_tell_what_the_wave_did_stay_exact(seed):
    check(seed, (0.03, 0.1, 0.3)[seed % 3])
