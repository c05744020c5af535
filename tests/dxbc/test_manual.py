from pathlib import Path

from shaderlift.frontends.dxbc.tables.opcodes import OPCODES

TITLES = {
    "declare": "declarations",
    "branch": "control flow",
    "lanes": "arithmetic",
    "dot": "arithmetic",
    "pair": "arithmetic",
    "double": "doubles",
    "sample": "sampling",
    "gather": "sampling",
    "texel": "loads",
    "load": "loads",
    "emit": "geometry",
    "other": "the rest",
}


def coverage():
    rows = ["| kind | instructions |", "| --- | --- |"]
    for title in dict.fromkeys(TITLES.values()):
        rows.append(f"| {title} | `{' '.join(sorted(row[1] for row in OPCODES if TITLES[row[4]] == title))}` |")
    return "\n".join(rows)


def test_the_manual_lists_the_table():
    manual = (Path(__file__).parents[2] / "docs" / "dxbc.md").read_text(encoding="utf-8")
    assert coverage() in manual, f"docs/dxbc.md needs this table:\n{coverage()}"
