"""`info`: what a shader or a whole dump needs and uses, and what we would refuse."""

import argparse
import json
from collections.abc import Iterable, Iterator, Sequence

from shaderlift.cli.console import OK, REFUSED, printable
from shaderlift.cli.files import with_defaults
from shaderlift.cli.inputs import find_shaders
from shaderlift.cli.job_file import open_jobs
from shaderlift.cli.job_flags import job_fields
from shaderlift.cli.survey import Record, Subject, Totals, blank_record, survey
from shaderlift.cli.tally import DIED
from shaderlift.cli.workers import core_count, map_on_workers


def run(arguments: argparse.Namespace) -> int:
    subjects = list(_subjects(arguments.files, job_fields(arguments)))
    totals, records = Totals(), []
    for subject, found in map_on_workers(survey, subjects, len(subjects), arguments.workers or core_count()):
        record = found or blank_record(subject.name, DIED)
        totals.add(record)
        if arguments.json or len(subjects) == 1:
            records.append(record)
    if arguments.json:
        print(json.dumps({"totals": totals.to_dict(), "shaders": records}, indent=2))
    elif len(subjects) == 1:
        _print_shader(records[0])
    else:
        _print_totals(totals.to_dict())
    return OK if totals.translated == totals.shaders else REFUSED


def _subjects(paths: list[str], flags: dict[str, object]) -> Iterator[Subject]:
    for path, _ in find_shaders(paths):
        if not path.lower().endswith(".json"):
            yield Subject(path, {**flags, "code": path})
            continue
        with open_jobs(path) as (_, jobs):
            for number, job in enumerate(jobs, 1):
                if isinstance(job, dict):
                    yield Subject(str(job.get("key", f"job {number}")), with_defaults(job, flags))
                else:
                    yield Subject(f"job {number}", job)


def _print_shader(record: Record) -> None:
    facts = [f"{record['isa']} {record['stage']}".strip(), f"{record['instruction_count']} instructions"]
    print(printable(f"{record['name']}: {', '.join(fact for fact in facts if fact)}"))
    _print_table(["Refused"], ([refusal["message"].removeprefix("Refused: ")] for refusal in record["refusals"]))
    columns = ["slot", "descriptor", "set", "binding", "name"]
    _print_table(["Resource", *columns[1:]], ([resource[name] for name in columns] for resource in record["resources"]))
    _print_table(["The host needs"], ([need] for need in record["requires"]))
    _print_table(["Assumed"], ([note] for note in record["notes"]))
    _print_table(["Instruction", "count"], record["instructions"].items())


def _print_totals(totals: Record) -> None:
    print(f"{totals['shaders']} shaders: {totals['translated']} translate, {totals['refused']} would be refused")
    causes = ([row["cause"].removeprefix("Refused: "), row["shaders"], row["example"]] for row in totals["refusals"])
    _print_table(["Refused for", "shaders", "example"], causes)
    _print_table(["Stage", "shaders"], totals["stages"].items())
    _print_table(["Resource", "shaders"], totals["resources"].items())
    _print_table(["The host needs", "shaders"], totals["requires"].items())
    _print_table(["Instruction", "count", "shaders"], (list(row.values()) for row in totals["instructions"]))


def _print_table(headings: list[str], content: Iterable[Sequence[object]]) -> None:
    rows = list(content)
    if not rows:
        return
    aligns = [">" if isinstance(cell, int) else "<" for cell in rows[0]]
    cells = [headings, *([printable(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells)]
    cells.insert(1, ["-" * min(width, 100) for width in widths])
    print()
    for line in cells:
        print("  ".join(f"{cell:{align}{width}}" for cell, align, width in zip(line, aligns, widths)).rstrip())
