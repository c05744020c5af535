"""`run` and `host`: the commands that need a device, and so the `run` extra."""

import argparse
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shaderlift.cli.console import OK, CommandError, UsageError
from shaderlift.cli.inputs import require_file
from shaderlift.cli.job_flags import job_fields
from shaderlift.runner.errors import RunError


@contextmanager
def _runner_errors() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise CommandError(f"this command needs {error.name}: install shaderlift with its [run] extra") from error
    except RunError as error:
        raise (UsageError if error.usage else CommandError)(str(error)) from error


def run_case(arguments: argparse.Namespace) -> int:
    case = Path(arguments.case)
    case = case / "case.json" if case.is_dir() else case
    require_file(str(case))
    if arguments.trace is not None and arguments.on != "reference":
        raise UsageError("--trace needs --on reference")
    overrides = job_fields(arguments)
    with _runner_errors():
        from shaderlift.runner import commands

        commands.run_case(case, Path(arguments.out), arguments.on, overrides, arguments.trace)
    return OK


def print_host(arguments: argparse.Namespace) -> int:
    with _runner_errors():
        from shaderlift.runner import commands

        print(json.dumps(commands.host_fields(arguments.on), indent=2))
    return OK
