"""Finds the shaders that a command line names."""

import os
from collections.abc import Iterator

from shaderlift.cli.console import UsageError

# What lies beside the shaders in a dump, our own outputs included.
_NOT_CODE = (
    *(".json", ".spv", ".glsl", ".metal", ".ir", ".svg", ".png", ".txt", ".md", ".log", ".csv", ".tsv", ".ini"),
    *(".hlsl", ".cu", ".ptx", ".sass", ".s", ".asm", ".db"),
)
# GLSL's source has these, and so have some emulators' dumps of code.
_STAGE_SUFFIXES = (".vert", ".frag", ".comp", ".geom", ".tesc", ".tese")


def find_shaders(paths: list[str]) -> list[tuple[str, str]]:
    """Each file's path, and its folder relative to the folder that was named."""
    found = [shader for path in paths for shader in (_walk(path) if os.path.isdir(path) else [(path, "")])]
    if not found:
        raise UsageError(f"no shaders in {', '.join(paths)}")
    if len(found) == 1:
        require_file(found[0][0])
    return found


def require_file(path: str) -> None:
    if os.path.isdir(path):
        raise UsageError(f"{path} is a folder, and this takes one file")
    if not os.path.exists(path):
        raise UsageError(f"{path}: no such file")


def _walk(top: str) -> Iterator[tuple[str, str]]:
    for folder, subfolders, names in os.walk(top, onerror=_unreadable):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        inside = os.path.relpath(folder, top)
        for name in sorted(names):
            path = os.path.join(folder, name)
            if not name.startswith(".") and _may_be_code(path):
                yield path, "" if inside == "." else inside


def _may_be_code(path: str) -> bool:
    if os.path.exists(path) and not os.path.isfile(path):
        return False  # Reading a pipe would wait for ever.
    if path.lower().endswith(_STAGE_SUFFIXES) and os.access(path, os.R_OK):
        with open(path, "rb") as file:
            return bytes(2) in file.read(1024)
    return not path.lower().endswith(_NOT_CODE)


def _unreadable(error: OSError) -> None:
    raise error


def stem_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
