#!/usr/bin/env python3
"""Write the SPIR-V back end's grammar.py: the numbers that it names, from Khronos's SPIRV-Headers.

scripts/generate_spirv.py PREFIX/include/spirv/unified1
"""

import argparse
import json
import re
from pathlib import Path

BACK_END = Path(__file__).resolve().parent.parent / "src" / "shaderlift" / "backends" / "spirv"
HEADER = '''"""SPIR-V's numbers, generated from Khronos's grammar by scripts/generate_spirv.py. Do not edit."""

from typing import Final

from mypy_extensions import i64

'''


def numbers(folder: Path) -> dict[str, int]:
    """Every opcode and enumerant, under its kind's name."""
    core = json.loads((folder / "spirv.core.grammar.json").read_text())
    glsl = json.loads((folder / "extinst.glsl.std.450.grammar.json").read_text())
    found = {row["opname"]: row["opcode"] for row in core["instructions"]}
    found |= {"Glsl" + row["opname"]: row["opcode"] for row in glsl["instructions"]}
    for kind in core["operand_kinds"]:
        for row in kind.get("enumerants", []):
            found[kind["kind"] + row["enumerant"]] = int(str(row["value"]), 0)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("grammar", type=Path)
    known = numbers(parser.parse_args().grammar)
    used = {name for path in BACK_END.rglob("*.py") for name in re.findall(r"\bspv\.(\w+)", path.read_text())}
    if unknown := used - known.keys():
        parser.error(f"not in the grammar: {', '.join(sorted(unknown))}")
    lines = [f"{name}: Final[i64] = {value}\n" for name, value in known.items() if name in used]
    (BACK_END / "grammar.py").write_text(HEADER + "".join(lines))


if __name__ == "__main__":
    main()
