"""`run` and `host`: the commands that need a device, and so the `run` extra."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from shaderlift import frontends
from shaderlift.cli.console import OK, CommandError, UsageError, printable, say
from shaderlift.cli.files import make_folder, write_file
from shaderlift.cli.inputs import require_file
from shaderlift.cli.job_flags import job_fields
from shaderlift.cli.refusal import report_refusal
from shaderlift.errors import TranslationError
from shaderlift.runner.errors import CaseError, RunError, StageRefusedError
from shaderlift.runner.trace import MOST_STEPS, Trace


@contextmanager
def _runner_errors() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise CommandError(f"this command needs {error.name}: install shaderlift with its [run] extra") from error
    except RunError as error:
        raise (UsageError if isinstance(error, CaseError) else CommandError)(str(error)) from error


def run_case(arguments: argparse.Namespace) -> int:
    case = Path(arguments.case)
    case = case / "case.json" if case.is_dir() else case
    require_file(str(case))
    overrides = job_fields(arguments)
    with _runner_errors():
        from shaderlift.runner import commands

        try:
            outcome = commands.run_case(case, arguments.on, overrides)
        except StageRefusedError as error:
            return report_refusal(str(case.parent / error.job.code), error.code, error.job, error)
        except TranslationError as error:
            raise (UsageError if error.kind == "BadJob" else CommandError)(f"{case}: {error}") from error
    for note in outcome.notes:
        say(f"note: {printable(note)}")
    make_folder(arguments.out)
    for name, data in outcome.files.items():
        write_file(str(Path(arguments.out, name)), data)
    if outcome.trace is not None:
        _print_trace(outcome.trace)
    return OK


def _print_trace(trace: Trace) -> None:
    instructions = dict(frontends.listing(trace.code, trace.job))
    runs = trace.runs()
    for number, steps in enumerate(runs, 1):
        if len(runs) > 1:
            print(f"run {number} of {len(runs)}")
        for offset, values in groupby(steps, lambda step: step.offset):
            print(f"/*{offset:04x}*/ {printable(instructions.get(offset, '').strip())}" if offset >= 0 else "interface")
            print(*(f"    {step.text}" for step in values), sep="\n")
    if not runs:
        say("note: the traced lane did not run")
    elif trace.step_count() > MOST_STEPS:
        say(f"note: the trace stops after {MOST_STEPS} of {trace.step_count()} values")


def print_host(arguments: argparse.Namespace) -> int:
    with _runner_errors():
        from shaderlift.runner import commands

        print(json.dumps(commands.host_fields(arguments.on), indent=2))
    return OK
