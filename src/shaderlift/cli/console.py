"""What every command shares: one-line messages, exit statuses, and ending quietly."""

import io
import os
import sys
from collections.abc import Callable

from shaderlift.errors import TranslationError

OK, REFUSED, WRONG_CALL = 0, 1, 2
INTERRUPTED, PIPE_CLOSED = 130, 141  # What a shell reports for SIGINT and SIGPIPE.
TRACEBACK_VARIABLE = "SHADERLIFT_TRACEBACK"
_LONGEST_MESSAGE = 600  # Callers read a reply into a few kilobytes.


class CommandError(Exception):
    """A command failed, for the reason in the message."""


class UsageError(CommandError):
    """A wrong call."""


def printable(text: str) -> str:
    """`text` on one line, with what a terminal would act on spelled as an escape."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def kind_of(error: Exception) -> str:
    if isinstance(error, TranslationError):
        return error.kind
    return "IOError" if isinstance(error, OSError) else "InternalError"


def text_of(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        name = error.filename2 or error.filename
        return f"{name}: {error.strerror}" if name else error.strerror
    return str(error) if isinstance(error, (TranslationError, CommandError, OSError)) else repr(error)


def describe(error: Exception) -> str:
    """The protocol's `Kind: text`."""
    trace(error)
    return printable(f"{kind_of(error)}: {text_of(error)}")[:_LONGEST_MESSAGE]


def trace(error: Exception) -> None:
    if os.environ.get(TRACEBACK_VARIABLE, "") not in ("", "0"):
        import traceback

        traceback.print_exception(error)


def say(message: str) -> None:
    print(message, file=sys.stderr)


def guarded(program: str, command: Callable[[], int]) -> int:
    """The exit status of `command`, which shows no traceback unless the user asks for one."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:  # A game with no console may start us without it.
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        status = command()
        sys.stdout.flush()
        return status
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        return PIPE_CLOSED
    except Exception as error:
        trace(error)
        say(f"{program}: {printable(text_of(error))}")
        _drop_output()
        return WRONG_CALL if isinstance(error, UsageError) else REFUSED


def _drop_output() -> None:
    """Python flushes standard output again as it exits, and would complain if that failed."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
