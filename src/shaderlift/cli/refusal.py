"""Shows a person why one shader was refused."""

import sys

from shaderlift import frontends
from shaderlift.cli.console import REFUSED, printable, say, trace
from shaderlift.cli.job_flags import flag_hint
from shaderlift.errors import TranslationError
from shaderlift.job import Job

_NEIGHBOURS = 2


def report_refusal(path: str, code: bytes, job: Job, error: TranslationError) -> int:
    """A terminal gets the instruction among its neighbours. A log gets the same on one line."""
    trace(error)
    hint = flag_hint(error.cause, job) or _guest_hint(code, job, error)
    message = printable(f"{path}: {error}") + (f"; {hint}" if hint else "")
    nearby = _nearby(code, job, error.offset)
    if sys.stderr.isatty():
        say("\n".join([message, *(f"{'  >' if is_it else '   '} {line}" for is_it, line in nearby)]))
    else:
        others = " | ".join(line for is_it, line in nearby if not is_it)
        say(f"{message} [near {others}]" if others else message)
    return REFUSED


def _guest_hint(code: bytes, job: Job, error: TranslationError) -> str:
    if not job.isa and error.instruction.startswith(".unknown") and frontends.identify(code, job) == "maxwell":
        return "if this is not Maxwell's code, add --isa"
    return ""


def _nearby(code: bytes, job: Job, offset: int) -> list[tuple[bool, str]]:
    if offset < 0:
        return []
    try:
        lines = frontends.listing(code, job)
    except TranslationError:
        return []
    at = next((index for index, line in enumerate(lines) if line[0] == offset), None)
    if at is None:
        return []
    window = lines[max(0, at - _NEIGHBOURS) : at + _NEIGHBOURS + 1]
    return [(start == offset, f"{start:#06x} {printable(text.strip())}") for start, text in window]
