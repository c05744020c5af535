"""The lists of instructions in docs/ampere.md. From `tests`, python -m ampere.coverage prints them."""

import re
import textwrap

from ampere.encodings import all_forms
from shaderlift.frontends.ampere.tables.forms import REFUSALS


def _paragraph(title, names):
    return textwrap.fill(f"**{title}:** {', '.join(sorted(set(names)))}.", 120)


def coverage():
    forms = all_forms()
    names = [re.match(r"\w+", form.tokens[0].text)[0] for form in forms]
    rows = [f"| {', '.join(sorted(set(names.values())))} | {cause} |" for cause, names in REFUSALS.items()]
    table = "\n".join(["| refused | because |", "| --- | --- |", *rows])
    return f"{_paragraph(f'Translated, in {len(forms)} forms', names)}\n\n{table}"


if __name__ == "__main__":
    print(coverage())
