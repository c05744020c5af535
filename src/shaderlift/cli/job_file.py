"""Reads a JSON array of jobs an element at a time, so that memory does not grow with their number."""

import io
import json
import marshal
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

from shaderlift.cli.console import UsageError, text_of

MAX_JOB_CHARACTERS = 64 << 20
_PIECE = 1 << 16
_NOT_SPACE = re.compile(r"\S")


@contextmanager
def open_jobs(path: str) -> Iterator[tuple[int, Iterator[object]]]:
    """The number of jobs, and the jobs. The whole file is checked first, so that a broken one writes nothing."""
    with tempfile.TemporaryFile() as spool:
        count = 0
        try:
            with open(path, "rb") as file:
                text = io.TextIOWrapper(file, json.detect_encoding(file.peek(4)[:4]))
                for job in _ArrayReader(text):
                    record = marshal.dumps(job)
                    spool.write(len(record).to_bytes(4) + record)
                    count += 1
        except OSError as error:
            raise UsageError(text_of(error)) from error
        except (ValueError, RecursionError) as error:
            raise UsageError(f"{path} is not a JSON array of jobs: {error}") from error
        spool.seek(0)
        yield count, (marshal.loads(spool.read(int.from_bytes(spool.read(4)))) for _ in range(count))


class _ArrayReader:
    def __init__(self, file: TextIO) -> None:
        self.file = file
        self.decoder = json.JSONDecoder()
        self.text = ""
        self.at = 0
        self.first_line = 1

    def __iter__(self) -> Iterator[Any]:
        self._expect("[")
        while self._peek() != "]":
            yield self._value()
            if self._peek() != "]":
                self._expect(",")
        self._expect("]")
        if self._peek():
            raise self._error("text after the array", self.at)

    def _read_more(self) -> bool:
        more = self.file.read(max(_PIECE, len(self.text) - self.at))
        if more:
            self.first_line += self.text.count("\n", 0, self.at)
            self.text, self.at = self.text[self.at :] + more, 0
        return bool(more)

    def _peek(self) -> str:
        while not (found := _NOT_SPACE.search(self.text, self.at)):
            self.at = len(self.text)
            if not self._read_more():
                return ""
        self.at = found.start()
        return found.group()

    def _expect(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._error(f"expected {mark!r}", self.at)
        self.at += 1

    def _value(self) -> object:
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                if len(self.text) - self.at > MAX_JOB_CHARACTERS or not self._read_more():
                    raise self._error(error.msg, error.pos) from None
            else:
                if end < len(self.text) or not self._read_more():  # A number may go on in the next piece.
                    self.at = end
                    return value

    def _error(self, problem: str, at: int) -> ValueError:
        line = self.first_line + self.text.count("\n", 0, at)
        return ValueError(f"line {line}: {problem}")
