"""The Python interface."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Final, final

from shaderlift import pipeline
from shaderlift.errors import TranslationError
from shaderlift.job import Job
from shaderlift.reflection import Reflection

if TYPE_CHECKING:
    from concurrent.futures import Executor

Code = bytes | bytearray | memoryview
Item = Code | tuple[Code, Job | None]

_DEFAULT_JOB: Final = Job()
# A shader takes less time than sending a task does, so tasks carry many; a short list is still spread out.
_MOST_PER_TASK: Final = 64
_FEWEST_TASKS: Final = 64


@final
class Result:
    """`output` is the SPIR-V module, or UTF-8 text for a text target. `reflection` says how to bind it."""

    def __init__(self, output: bytes, reflection: Reflection) -> None:
        self.output = output
        self.reflection = reflection

    def __reduce__(self) -> tuple[object, ...]:
        return Result, (self.output, self.reflection)

    def __repr__(self) -> str:
        return f"<Result of {len(self.output)} bytes>"


def translate(code: Code, job: Job | None = None) -> Result:
    """Translates one shader, or raises `TranslationError`. A container needs no job. Safe from any thread."""
    output, reflection = pipeline.run(bytes(code), _DEFAULT_JOB if job is None else job)
    return Result(output, reflection)


def translate_many(items: Iterable[Item], executor: "Executor | None" = None) -> list[Result | TranslationError]:
    """Translates each item, which is code or a (code, job) pair, on `executor` or else in this thread.

    The results are in the items' order. A refused shader has its error in its place and stops no other.
    """
    work = [(bytes(item[0]), item[1]) if isinstance(item, tuple) else (bytes(item), None) for item in items]
    if executor is None:
        return _translate_all(work)
    step = max(1, min(_MOST_PER_TASK, len(work) // _FEWEST_TASKS))
    tasks = [executor.submit(_translate_all, work[start : start + step]) for start in range(0, len(work), step)]
    return [result for task in tasks for result in task.result()]


def _translate_all(work: list[tuple[bytes, Job | None]]) -> list[Result | TranslationError]:
    results: list[Result | TranslationError] = []
    for code, job in work:
        try:
            results.append(translate(code, job))
        except TranslationError as error:
            results.append(error.with_traceback(None))  # A traceback would keep the whole IR alive.
    return results
