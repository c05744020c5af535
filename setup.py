"""Compiles the translator with mypyc. Everything else about the package is in pyproject.toml."""

import os
import sys
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup

PACKAGE = Path("src/shaderlift")

# What runs once, or not while translating, stays Python: compiling it would only make the build longer.
INTERPRETED_FOLDERS = {"cli", "runner", "tables"}
INTERPRETED_FILES = {"__main__.py", "reflection.py", "printer.py", "parser.py", "verify.py", "interpreter.py", "msl.py"}


def is_compiled(path: Path) -> bool:
    """Whether a source file is on the path of a translation."""
    if INTERPRETED_FOLDERS & set(path.parts) or path.name in INTERPRETED_FILES or path.name.startswith("syntax"):
        return False
    return path != PACKAGE / "__init__.py" and (path.name != "__init__.py" or "def " in path.read_text("utf-8"))


def extensions() -> list:
    """One shared library, and a stub for each module."""
    sources = sorted(path.as_posix() for path in PACKAGE.rglob("*.py") if is_compiled(path))
    found = mypycify(sources, opt_level="2", debug_level="0", multi_file=True, group_name="shaderlift._compiled")
    if sys.platform != "win32":
        # Link-time optimisation inlines the IR's accessors across modules, and uses every core.
        shared = found[0]
        shared.extra_compile_args = [*shared.extra_compile_args, "-flto", "-fvisibility=hidden"]
        shared.extra_link_args = [*shared.extra_link_args, "-flto=auto" if sys.platform == "linux" else "-flto"]
    return found


setup(ext_modules=[] if os.environ.get("SHADERLIFT_INTERPRETED") else extensions())
