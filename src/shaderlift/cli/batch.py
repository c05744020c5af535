"""`batch`: many jobs into a folder, on all cores."""

import hashlib
import json
import os
import sqlite3
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from shaderlift.api import translate
from shaderlift.cli.cache import Cache, with_key
from shaderlift.cli.files import REFLECTION_SUFFIX, SUFFIXES, check_key, code_of, make_folder, with_defaults, write_pair
from shaderlift.cli.job_file import open_jobs
from shaderlift.cli.tally import DIED, Failure, Tally, failure_of
from shaderlift.cli.workers import core_count, map_on_workers
from shaderlift.errors import TranslationError
from shaderlift.job import Job
from shaderlift.job_fields import bad_job

_IGNORES_CASE = sys.platform in ("darwin", "win32")  # Their file systems do, as they are usually set up.


class Order(NamedTuple):
    """A job as JSON has it, where its files go, and what messages call it."""

    name: str
    folder: str
    fields: object


class _Translation(NamedTuple):
    name: str
    folder: str
    key: str
    fields: dict[str, object]
    code: bytes
    digest: bytes


class _Repeat(NamedTuple):
    """A job identical to the one that wrote `<original><suffix>`."""

    name: str
    folder: str
    key: str
    original: str
    suffix: str


class _Written(NamedTuple):
    cached: bool


def run_job_file(path: str, folder: str, defaults: dict[str, object], workers: int = 0, cache: str = "") -> Tally:
    with open_jobs(path) as (count, jobs):
        orders = (_order(number, job, folder, defaults) for number, job in enumerate(jobs, 1))
        return run_orders(orders, count, folder, workers, cache)


def _order(number: int, job: object, folder: str, defaults: dict[str, object]) -> Order:
    if not isinstance(job, dict):
        return Order(f"job {number}", folder, job)
    fields = with_defaults(job, defaults)
    key = fields.get("key")
    return Order(key if key and isinstance(key, str) else f"job {number}", folder, fields)


def run_orders(orders: Iterable[Order], count: int, folder: str, workers: int, cache_folder: str) -> Tally:
    make_folder(folder)
    cache = Cache(cache_folder) if cache_folder else None
    workers = workers or core_count()
    with closing(Tally(count)) as tally, closing(_Ledger(tally)) as ledger:
        for task, outcome in map_on_workers(partial(_translate, cache), ledger.distinct(orders), count, workers):
            if isinstance(outcome, _Written):
                tally.cached += outcome.cached
                tally.succeed()
            else:
                ledger.fail(task, outcome or DIED)
        for repeat, outcome in map_on_workers(_copy, ledger.repeats(), ledger.repeat_count, workers):
            if isinstance(outcome, _Written):
                tally.repeated += 1
                tally.succeed()
            else:
                tally.fail(repeat.name, outcome or DIED)
    return tally


class _Ledger:
    """Which keys and jobs have been seen. It is a temporary database so that memory stays flat."""

    def __init__(self, tally: Tally) -> None:
        self.tally = tally
        self.repeat_count = 0
        self.db = sqlite3.connect("")
        self.db.executescript("""
            PRAGMA journal_mode = OFF;
            PRAGMA cache_size = -1024;
            CREATE TABLE stems (hash BLOB PRIMARY KEY) WITHOUT ROWID;
            CREATE TABLE originals (digest BLOB UNIQUE, stem BLOB, message TEXT, cause TEXT);
            CREATE TABLE repeats (digest BLOB, task TEXT);
        """)

    def close(self) -> None:
        self.db.close()

    def distinct(self, orders: Iterable[Order]) -> Iterator[_Translation]:
        """The first of each set of identical jobs. The others wait for `repeats`."""
        for order in orders:
            try:
                task = self._admit(order)
            except (TranslationError, OSError) as error:
                self.tally.fail(order.name, failure_of(error))
                continue
            row = (task.digest, os.fsencode(os.path.join(task.folder, task.key)))
            if self.db.execute("INSERT OR IGNORE INTO originals VALUES (?, ?, NULL, NULL)", row).rowcount:
                yield task
            else:
                self.repeat_count += 1
                waiting = json.dumps([task.name, task.folder, task.key, task.fields.get("target")])
                self.db.execute("INSERT INTO repeats VALUES (?, ?)", (task.digest, waiting))

    def _admit(self, order: Order) -> _Translation:
        if not isinstance(order.fields, dict):
            raise bad_job("a job", "must be an object")
        state = dict(order.fields)
        key = check_key(state.pop("key", None))
        stem = os.path.join(order.folder, key)
        name = os.fsencode(stem.casefold() if _IGNORES_CASE else stem)
        if not self.db.execute("INSERT OR IGNORE INTO stems VALUES (?)", (_digest(name),)).rowcount:
            raise bad_job("key", f"{key!r} is a duplicate: its files would overwrite an earlier shader's")
        code = code_of(state)
        state.pop("code", None)
        digest = _digest(repr(sorted(state.items())).encode() + b"\0" + code)
        return _Translation(order.name, order.folder, key, order.fields, code, digest)

    def fail(self, task: _Translation, failure: Failure) -> None:
        self.db.execute("UPDATE originals SET message = ?, cause = ? WHERE digest = ?", (*failure, task.digest))
        self.tally.fail(task.name, failure)

    def repeats(self) -> Iterator[_Repeat]:
        query = "SELECT task, stem, message, cause FROM repeats JOIN originals USING (digest) ORDER BY repeats.rowid"
        for waiting, original, message, cause in self.db.execute(query):
            name, folder, key, target = json.loads(waiting)
            if message is None:
                yield _Repeat(name, folder, key, os.fsdecode(original), SUFFIXES[Job(target=target).target])
            else:
                self.tally.fail(name, Failure(message, cause))


def _digest(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()[:16]


def _translate(cache: Cache | None, task: _Translation) -> _Written | Failure:
    try:
        job = Job.from_dict(task.fields)
        if cache is None:
            result = translate(task.code, job)
            output, reflection, cached = result.output, result.reflection.to_json().encode(), False
        else:
            output, reflection, cached = cache.translate(task.code, job)
        write_pair(task.folder, task.key, SUFFIXES[job.target], output, reflection)
    except Exception as error:
        return failure_of(error)
    return _Written(cached)


def _copy(task: _Repeat) -> _Written | Failure:
    try:
        with open(task.original + task.suffix, "rb") as module, open(task.original + REFLECTION_SUFFIX, "rb") as text:
            write_pair(task.folder, task.key, task.suffix, module.read(), with_key(text.read(), task.key))
    except Exception as error:
        return failure_of(error)
    return _Written(cached=False)
