"""`shaderlift`: picks the command."""

import sys

from shaderlift.cli.console import guarded


def _dispatch(arguments: list[str]) -> int:
    if arguments == ["serve"]:  # A game is waiting, so this goes round argparse.
        from shaderlift.cli.serve import serve

        return serve({})
    from shaderlift.cli.commands import run_command

    return run_command(arguments)


def main(arguments: list[str] | None = None) -> int:
    return guarded("shaderlift", lambda: _dispatch(sys.argv[1:] if arguments is None else arguments))
