"""`shaderlift-xlate`: `serve` and `batch` under the arguments of totk_xlate."""

import sys
from collections.abc import Callable

from shaderlift.cli.console import OK, UsageError, guarded

# Its callers reject a binding that the protocol does not list, and so could not bind an address map.
# Some also edit a vertex shader's inputs and output block, and expect them as totk_xlate writes them.
_DEFAULTS: dict[str, object] = {"address_map": False, "array_length": 32, "xlate_layout": True}
_USAGE = "usage: shaderlift-xlate --serve | JOBS.json OUTDIR | --version"


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["--serve"]:
        from shaderlift.cli.serve import serve

        return serve(_DEFAULTS)
    if arguments == ["--version"]:
        from shaderlift.cli.identity import version_line

        print(version_line())
        return OK
    if arguments in (["-h"], ["--help"]):
        print(_USAGE)
        return OK
    if len(arguments) != 2 or any(argument.startswith("--") for argument in arguments):
        raise UsageError(_USAGE)
    from shaderlift.cli.batch import run_job_file

    tally = run_job_file(arguments[0], arguments[1], _DEFAULTS)
    print(f"{tally.done} done, {tally.failed} failed")
    return tally.status()


def main(arguments: list[str] | None = None) -> int:
    return guarded("shaderlift-xlate", lambda: _dispatch(sys.argv[1:] if arguments is None else arguments))


def __getattr__(name: str) -> Callable[[], int]:
    """The installed launcher calls `main_<build>`, so that its hash, which callers key caches on, follows the build."""
    if not name.startswith("main_"):
        raise AttributeError(name)
    return main
