"""The manual's tables of instructions, made from the encodings. Run as a module, this rewrites them."""

import re
from pathlib import Path

from shaderlift.frontends.maxwell.decode import ROWS, form_of_row
from shaderlift.frontends.maxwell.handlers import REFUSED
from shaderlift.frontends.maxwell.tables import floats, graphics, integers, machine

PAGE = Path(__file__).parents[2] / "docs" / "maxwell.md"
_GENERATED = re.compile(r"(?<=<!-- generated: python -m maxwell.manual -->\n).*?(?=<!-- end -->)", re.DOTALL)
_FAMILIES = {
    "singles": floats.SINGLES,
    "doubles": floats.DOUBLES,
    "halves": floats.HALVES,
    "conversions": floats.CONVERSIONS,
    "integers": integers.ARITHMETIC,
    "bits": integers.BITS,
    "moves and predicates": integers.MOVES,
    "video": integers.VIDEO,
    "control": machine.FLOW,
    "memory": machine.MEMORY,
    "threads": machine.THREADS,
    "attributes": graphics.ATTRIBUTES,
    "textures": graphics.TEXTURES,
    "surfaces": graphics.SURFACES,
}


def tables():
    lines = ["| family | forms decoded | instructions translated |", "| --- | --- | --- |"]
    for family, rows in _FAMILIES.items():
        names = {form_of_row(ROWS.index(row)).mnemonic for row in rows}
        lines.append(f"| {family} | {len(rows)} | `{' '.join(sorted(names - REFUSED.keys()))}` |")
    lines += ["", "| always refused | because |", "| --- | --- |"]
    for reason in dict.fromkeys(REFUSED.values()):
        lines.append(f"| `{' '.join(name for name in REFUSED if REFUSED[name] == reason)}` | {reason} |")
    return "\n".join(lines) + "\n"


def current_page():
    page, count = _GENERATED.subn(lambda _: tables(), PAGE.read_text("utf-8"))
    assert count == 1
    return page


if __name__ == "__main__":
    PAGE.write_text(current_page())
