"""`dis`: the guest's instructions, our IR, or the control-flow graph."""

import argparse
import sys

from shaderlift import frontends, pipeline
from shaderlift.cli.console import OK, UsageError, printable
from shaderlift.cli.files import read_code, write_file
from shaderlift.cli.inputs import require_file
from shaderlift.cli.job_flags import job_fields
from shaderlift.cli.refusal import report_refusal
from shaderlift.errors import TranslationError
from shaderlift.job import Job


def run(arguments: argparse.Namespace) -> int:
    path, after = arguments.file, arguments.ir
    if path is None:  # In `dis --ir FILE`, the file has been taken for the name of a pass.
        if not after:
            raise UsageError("dis needs a file")
        path, after = after, ""
    require_file(path)
    after = after and after.lower()
    if after and after not in pipeline.pass_names():
        raise UsageError(f"no pass is named {after!r}; there are {', '.join(pipeline.pass_names())}")
    job = Job.from_dict(job_fields(arguments))
    code = read_code(path)
    try:
        if arguments.cfg:
            _draw(code, job, arguments.cfg)
        if after is not None:
            print(pipeline.ir_text(code, job, after).rstrip("\n"))
        elif not arguments.cfg:
            for offset, text in frontends.listing(code, job):
                print(f"/*{offset:04x}*/ {printable(text)}" if arguments.offsets else printable(text))
    except TranslationError as error:
        return report_refusal(path, code, job, error)
    return OK


def _draw(code: bytes, job: Job, out: str) -> None:
    from shaderlift.cli.graph import draw_graph

    picture = draw_graph(frontends.listing(code, job), frontends.blocks(code, job))
    if out == "-":
        sys.stdout.buffer.write(picture)
    else:
        write_file(out, picture)
