"""Sizes past which a shader is refused, so that time and memory stay bounded."""

from typing import Final

from shaderlift.errors import TranslationError

MAX_INSTRUCTIONS: Final = 500_000
"""Guest instructions, counting a subroutine once for each call."""
MAX_VALUES: Final = 4_000_000
"""IR values in one function; SPIR-V's ids end soon after."""
MAX_OPERANDS: Final = 16_000_000
MAX_NESTING: Final = 1020
"""Ifs, loops and switches inside one another; SPIR-V allows 1023."""
MAX_MERGE_WORK: Final = 60_000_000
"""Registers in use, summed over all branches."""
MAX_CALL_DEPTH: Final = 64
MAX_SWITCH_CASES: Final = 16_383
MAX_WORKGROUP_THREADS: Final = 1024
MAX_SHARED_BYTES: Final = 128 * 1024
MAX_LOCAL_BYTES: Final = 512 * 1024


def too_large(what: str, limit: int, offset: int = -1) -> TranslationError:
    """The refusal of a shader that has more than `limit` of `what`."""
    return TranslationError(f"more than {limit} {what}", offset, "", "Limit")


def limited_workgroup(sizes: list[int]) -> list[int]:
    """The three sizes, unless they make too many threads. A job's may multiply to more than 64 bits."""
    if sizes[0] * sizes[1] * sizes[2] > MAX_WORKGROUP_THREADS:
        raise too_large("threads in a workgroup", MAX_WORKGROUP_THREADS)
    return sizes
