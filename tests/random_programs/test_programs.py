import pytest

from random_programs.check import GUESTS, expected, problem
from random_programs.generate import kernel_around, program
from random_programs.shrink import shrink


@pytest.mark.parametrize("guest", GUESTS)
@pytest.mark.parametrize("seed", [1, 2, 4])
def test_a_random_program_gives_what_the_cpu_gives(seed, guest):
    source = program(seed, 16).source()
    assert problem(source, seed, guest, expected(source, seed)) is None


def test_a_wrong_result_is_noticed():
    source = program(1, 4).source()
    wanted = expected(source.replace("results[5] = ", "results[5] = (THREAD == 9) + "), 1)
    assert problem(source, 1, "ampere", wanted).startswith("wrong: 2 words; word 5 of thread 9")


def test_shrinking_keeps_only_what_the_failure_needs():
    whole = program(7, 60)
    assert whole.source().count("lesser") > 1
    small = shrink(whole, lambda tree: "lesser" in tree.source())
    assert small.source().count("lesser") == 1
    assert len(small.source()) < len(whole.source()) / 2


@pytest.mark.parametrize("before", ["", "e += lanes_with(0xffffffffu, a & 1) == 0xffffffffu;"])
def test_a_counter_that_starts_at_minus_one_makes_all_its_trips(before):
    """clang counts this loop from `(e & 3) - 1`, which Mesa 26.2 unrolls once too few if it may."""
    source = kernel_around(before + "for (i0 = e & 3; i0 < 4; i0++) if (d & 2) e += 28;")
    assert problem(source, 3, "rdna2", expected(source, 3)) is None


def test_the_address_map_is_read_after_a_loop_that_some_lanes_skip():
    """Lavapipe 26.2 crashes on this unless the map is also read before the loop."""
    first = """
        m4 = lanes_with(0xffffffffu, a & 1);
        if (m4 >> (THREAD & 31) & 1)
          for (m2 = m4, i2 = 0; m2 = lanes_with(m2, i2 < 3 && THREAD < 50), m2 >> (THREAD & 31) & 1; i2++)
            a += shuffled(m2, a, *cursor);
    """
    last = """
        if (a & 1) { results[6] = b ^ own[e & 7]; return; }
        for (i4 = a & 3; i4 < 4; i4++) c += atomic_add(results + 4, a);
    """
    source = kernel_around(first, last)
    assert problem(source, 106, "rdna2", expected(source, 106)) is None
