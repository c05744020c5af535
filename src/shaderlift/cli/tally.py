"""What a run over many shaders tells the user: progress, each failure, and the failures by cause."""

import re
import sys
from collections import Counter
from typing import NamedTuple

from shaderlift.cli.console import OK, REFUSED, describe, kind_of, printable, say
from shaderlift.errors import TranslationError

_CAUSES_SHOWN = 10
_CAUSES_KEPT = 1000
_PARTICULARS = re.compile(r"\b(?:0x[0-9a-fA-F]+|\d{3,})\b(?!-)|(?<=[ \[])'[^']*'|(?<=[ \[])\"[^\"]*\"")


class Failure(NamedTuple):
    message: str
    cause: str  # The message without what differs from shader to shader.


DIED = Failure("InternalError: the worker process died", "InternalError: the worker process died")


def failure_of(error: Exception) -> Failure:
    if isinstance(error, TranslationError):
        cause = _PARTICULARS.sub("...", error.cause)
    else:
        cause = (error.strerror if isinstance(error, OSError) else None) or type(error).__name__
    return Failure(describe(error), printable(f"{kind_of(error)}: {cause}")[:200])


class Tally:
    """Counts outcomes, with a progress bar when standard error is a terminal."""

    def __init__(self, total: int) -> None:
        self.done = self.failed = self.cached = self.repeated = 0
        self.causes: Counter[str] = Counter()
        self.bar = None
        if total > 1 and sys.stderr.isatty():
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # Its thread would be running when the workers are forked.
            self.bar = tqdm(total=total, unit=" shaders", leave=False)

    def succeed(self) -> None:
        self.done += 1
        if self.bar is not None:
            self.bar.update()

    def fail(self, name: str, failure: Failure) -> None:
        self.failed += 1
        self.causes[failure.cause if failure.cause in self.causes or len(self.causes) < _CAUSES_KEPT else "other"] += 1
        line = f"{printable(name)[:300]}: {failure.message}"
        if self.bar is None:
            say(line)
        else:
            self.bar.write(line, file=sys.stderr)
            self.bar.update()

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()

    def summarise(self) -> None:
        if self.failed > 1:
            say("Failures by cause:")
            for cause, count in self.causes.most_common(_CAUSES_SHOWN):
                say(f"{count:7}  {cause}")
            if len(self.causes) > _CAUSES_SHOWN:
                say(f"{'':7}  and {len(self.causes) - _CAUSES_SHOWN} more causes; `shaderlift info` ranks them all")
        saved = [(self.cached, "from the cache"), (self.repeated, "identical to another")]
        detail = ", ".join(f"{count} {how}" for count, how in saved if count)
        say(f"{self.done} translated{f' ({detail})' if detail else ''}, {self.failed} failed")

    def status(self) -> int:
        return REFUSED if self.failed else OK
