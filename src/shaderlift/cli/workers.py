"""Maps a function over a stream of items on several processes, and survives the death of one."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")

_MOST_PER_TASK = 128
_TASKS_AHEAD = 3  # For each worker: enough to keep it busy, few enough to keep memory flat.
_MOST_WORKERS = 61  # Windows cannot wait on more.


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_on_workers(
    work: Callable[[Item], Answer], items: Iterable[Item], count: int, workers: int
) -> Iterator[tuple[Item, Answer | None]]:
    """Each of about `count` items with its answer, in order. An item that kills its process has `None`."""
    workers = min(workers, count, _MOST_WORKERS)
    if workers <= 1:
        yield from ((item, work(item)) for item in items)
        return
    stream = iter(items)
    size = max(1, min(_MOST_PER_TASK, count // (workers * 8)))
    while True:
        lost: list[Item] = []
        yield from _until_broken(work, stream, size, workers, _TASKS_AHEAD * workers, lost)
        if not lost:
            return
        # One at a time, the item in hand when a worker dies is the one that killed it.
        suspects = iter(lost)
        while True:
            fatal: list[Item] = []
            yield from _until_broken(work, suspects, 1, 1, 1, fatal)
            if not fatal:
                break
            yield fatal[0], None


def _until_broken(
    work: Callable[[Item], Answer], stream: Iterator[Item], size: int, workers: int, ahead: int, lost: list[Item]
) -> Iterator[tuple[Item, Answer]]:
    """Works through `stream`. If a worker dies, stops and leaves the unanswered items in `lost`."""
    chunks: deque[list[Item]] = deque()
    tasks: deque[Future[list[Answer]]] = deque()
    pool = ProcessPoolExecutor(workers, initializer=_start_worker)
    try:
        while True:
            while len(chunks) < ahead and (chunk := list(islice(stream, size))):
                chunks.append(chunk)
                tasks.append(pool.submit(_work_through, work, chunk))
            if not chunks:
                return
            answers = tasks.popleft().result()
            yield from zip(chunks.popleft(), answers)
    except BrokenExecutor:
        lost += [item for chunk in chunks for item in chunk]
    except BaseException:
        for child in multiprocessing.active_children():
            child.terminate()
        raise
    finally:
        pool.shutdown()


def _work_through(work: Callable[[Item], Answer], chunk: list[Item]) -> list[Answer]:
    return [work(item) for item in chunk]


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent hears Ctrl-C and ends the workers.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    if parent is not None:
        parent.join()
        os._exit(1)
