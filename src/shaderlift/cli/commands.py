"""The command line's grammar. A command's module is imported only when it runs."""

import argparse
from collections.abc import Callable
from importlib import import_module
from typing import NoReturn

from shaderlift.cli.console import OK, TRACEBACK_VARIABLE, UsageError
from shaderlift.cli.job_flags import add_job_flags, job_fields

Command = Callable[[argparse.Namespace], int]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message} (see {self.prog} --help)")


def run_command(words: list[str]) -> int:
    parser = _parser()
    arguments = parser.parse_args(words)
    if arguments.version:
        from shaderlift.cli.identity import version_line

        print(version_line())
        return OK
    if arguments.command is None:
        parser.error("name a command: translate, batch, serve, dis, info, run or host")
    command: Command = arguments.command
    return command(arguments)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="shaderlift",
        description="Recompiles Maxwell, Ampere, RDNA2 and DXBC shaders to SPIR-V, GLSL and Metal.",
        epilog=f"Exit status: 0 done, 1 a shader was refused, 2 a wrong call. {TRACEBACK_VARIABLE}=1 adds tracebacks.",
    )
    parser.add_argument("--version", action="store_true", help="the version, and whether it is compiled")
    parser.set_defaults(command=None)
    commands = parser.add_subparsers(metavar="COMMAND")

    def add(name: str, command: Command, summary: str) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(command=command)
        return added

    translate = add("translate", _in_module("translate"), "one file to a file, or files and folders into a folder")
    translate.add_argument("files", nargs="+", metavar="FILE")
    translate.add_argument("-o", "--out", required=True, help="a file, a folder, or - for standard output")
    translate.add_argument("--reflection", metavar="FILE", help="with one file: where to write its reflection")
    _add_batch_flags(translate)
    add_job_flags(translate)

    batch = add("batch", _batch, "a JSON array of jobs into a folder, on all cores; flags are the jobs' defaults")
    batch.add_argument("jobs", metavar="JOBS.json")
    batch.add_argument("out", metavar="OUTDIR")
    _add_batch_flags(batch)
    add_job_flags(batch)

    add_job_flags(add("serve", _serve, "answer a request on each line of standard input; flags are the jobs' defaults"))

    dis = add("dis", _in_module("dis"), "the guest's instructions, our IR, or the control flow")
    dis.add_argument("file", nargs="?", metavar="FILE")
    dis.add_argument("--ir", nargs="?", const="", metavar="PASS", help="print the IR after a pass, or after the last")
    dis.add_argument("--cfg", metavar="OUT.svg", help="draw the control flow")
    dis.add_argument("--offsets", action="store_true", help="start each line with its byte offset")
    add_job_flags(dis)

    info = add("info", _in_module("info"), "what shaders need and use, and what would be refused")
    info.add_argument("files", nargs="+", metavar="FILE", help="shaders, folders of them, or a JOBS.json")
    info.add_argument("--json", action="store_true", help="for programs")
    _add_workers_flag(info)
    add_job_flags(info)

    run = add("run", _in_module("device", "run_case"), "translate a case, run it, and write what it read back")
    run.add_argument("case", metavar="CASE.json")
    run.add_argument("-o", "--out", required=True, metavar="OUTDIR")
    run.add_argument("--on", type=str.lower, choices=["vulkan", "opengl", "reference"], default="vulkan")
    add_job_flags(run)

    host = add(
        "host", _in_module("device", "print_host"), "the host fields of a job for this machine's device, as JSON"
    )
    host.add_argument("--on", type=str.lower, choices=["vulkan", "opengl"], default="vulkan")
    return parser


def _add_workers_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-j", dest="workers", type=_count, default=0, metavar="N", help="processes; default: one a core"
    )


def _add_batch_flags(parser: argparse.ArgumentParser) -> None:
    _add_workers_flag(parser)
    parser.add_argument("--cache", default="", metavar="DIR", help="keep outputs here, and reuse what has not changed")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 up")
    return int(text)


def _in_module(module: str, function: str = "run") -> Command:
    return lambda arguments: getattr(import_module(f"shaderlift.cli.{module}"), function)(arguments)


def _batch(arguments: argparse.Namespace) -> int:
    from shaderlift.cli.batch import run_job_file

    tally = run_job_file(arguments.jobs, arguments.out, job_fields(arguments), arguments.workers, arguments.cache)
    tally.summarise()
    return tally.status()


def _serve(arguments: argparse.Namespace) -> int:
    from shaderlift.cli.serve import serve

    return serve(job_fields(arguments))
