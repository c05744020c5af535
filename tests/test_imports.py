"""Imports follow the pipeline: front ends, passes and back ends meet only in the IR."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "src" / "shaderlift"
GUESTS = {"maxwell", "ampere", "rdna2", "dxbc"}
FORBIDDEN = {
    "ir": {"frontends", "passes", "backends", "pipeline", "api", "cli", "runner"},
    "frontends": {"backends", "pipeline", "api", "cli", "runner"},
    "passes": {"frontends", "backends", "pipeline", "api", "cli", "runner"},
    "backends": {"frontends", "pipeline", "api", "cli", "runner"},
    "cli": {"ir", "passes", "backends"},
    "runner": {"frontends", "passes", "backends", "cli"},
}


def imported_names(source):
    """Each import from the package, as its dotted parts after `shaderlift`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
        yield from (name.split(".")[1:] for name in names if name.startswith("shaderlift."))


def violations(parts, source):
    for name in imported_names(source):
        across_guests = parts[0] == name[0] == "frontends" and parts[1] in GUESTS and name[1:2] != [parts[1]]
        if name[0] in FORBIDDEN[parts[0]] or (across_guests and GUESTS & set(name[1:2])):
            yield f"{'/'.join(parts)} imports {'.'.join(name)}"


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_a_layer_imports_only_what_lies_below_it(layer):
    files = sorted((PACKAGE / layer).rglob("*.py"))
    assert files
    assert [
        fault for file in files for fault in violations(file.relative_to(PACKAGE).parts, file.read_text("utf-8"))
    ] == []


def test_the_check_sees_a_wrong_import():
    assert list(violations(("passes", "x.py"), "from shaderlift import backends"))
    assert list(violations(("frontends", "ampere", "x.py"), "import shaderlift.frontends.maxwell.lift"))
    assert not list(violations(("frontends", "ampere", "x.py"), "from shaderlift.frontends.nvidia import abi"))
