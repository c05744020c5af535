"""Compiles the translator with mypyc. Everything else about the package is in pyproject.toml."""

import os
import re
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from mypyc.build import mypycify
from setuptools import setup
from setuptools.command.build_ext import build_ext

PACKAGE = Path("src/shaderlift")
UNITS = 8
GCC_TUNING = [
    "-fno-plt",
    "--param=builtin-expect-probability=100",
    "--param=max-inline-insns-auto=100",
    "--param=inline-unit-growth=80",
]
# Only errors reach these, so gcc may move the code around them away from the rest.
ERROR_HELPERS = [
    "CPy_AddTraceback",
    "CPy_AttributeError",
    "CPy_TypeError",
    "CPy_TypeErrorTraceback",
    "PyErr_SetNone",
    "PyErr_SetString",
]

# What runs once, or not while translating, stays Python: compiling it would only make the build longer.
INTERPRETED_FOLDERS = {"cli", "runner", "tables"}
INTERPRETED_FILES = {"__main__.py", "reflection.py", "printer.py", "parser.py", "verify.py", "interpreter.py", "msl.py"}
INTERPRETED_FILES |= {"errors.py"}  # A compiled exception cannot be subclassed.


def is_compiled(path: Path) -> bool:
    """Whether a source file is on the path of a translation."""
    if INTERPRETED_FOLDERS & set(path.parts) or path.name in INTERPRETED_FILES or path.name.startswith("syntax"):
        return False
    return path != PACKAGE / "__init__.py" and (path.name != "__init__.py" or "def " in path.read_text("utf-8"))


def extensions() -> list:
    """One shared library, and a stub for each module."""
    sources = sorted(path.as_posix() for path in PACKAGE.rglob("*.py") if is_compiled(path))
    found = mypycify(sources, opt_level="2", debug_level="0", multi_file=True, group_name="shaderlift")
    shared = found[0]
    check_final_tuples(shared.sources)
    expect_indices_in_range(shared.sources)
    shared.sources = joined(shared.sources)
    if sys.platform != "win32":
        # Link-time optimisation inlines the IR's accessors across modules, if their error paths do not count.
        inlining = GCC_TUNING if sys.platform == "linux" else []
        shared.extra_compile_args = [*shared.extra_compile_args, "-flto", *inlining]
        shared.extra_link_args = [*shared.extra_link_args, "-flto=auto" if sys.platform == "linux" else "-flto"]
    return found


def check_final_tuples(sources: list[str]) -> None:
    """mypyc 2.5 inverts its test of whether a `Final` tuple of i64 has been set, and then raises NameError."""
    inverted = re.compile(r'!= -113 && PyErr_Occurred\(\)\)\) goto \w+;\s+\S+, "value for final name \\"(\w+)')
    if names := {name for source in sources for name in inverted.findall(Path(source).read_text("utf-8"))}:
        sys.exit(f"error: mypyc miscompiles these tuples; make them lists: {', '.join(sorted(names))}")


def expect_indices_in_range(sources: list[str]) -> None:
    """mypyc 2.5 gives a vec's bounds check no hint, and gcc then makes a good index jump over the error's code."""
    check = re.compile(r"( < \(uint64_t\)\w+;\s+if )\((\w+)\)")
    for path in [Path(source) for source in sources if is_module(source)]:
        path.write_text(check.sub(r"\1(likely(\2))", path.read_text("utf-8")), "utf-8")


def is_module(source: str) -> bool:
    return Path(source).name.startswith("__native_shaderlift___")


def joined(sources: list[str]) -> list[str]:
    """The modules' C files as a few larger ones, since each file spends a second on the same headers."""
    modules = [source for source in sources if is_module(source)]
    cold = [f"__typeof__({name}) {name} __attribute__((cold));\n" for name in ERROR_HELPERS if sys.platform == "linux"]
    units = [Path(f"build/unit{index}.c") for index in range(UNITS)]
    for index, unit in enumerate(units):
        unit.write_text("".join([f'#include "{Path(module).name}"\n' for module in modules[index::UNITS]] + cold))
    return [*(unit.as_posix() for unit in units), *(source for source in sources if source not in modules)]


class ParallelBuild(build_ext):
    """setuptools compiles the files of one extension in turn."""

    def build_extensions(self) -> None:
        compile_all = self.compiler.compile

        def compile_each(sources: list[str], **options: object) -> list[str]:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                return [each for made in pool.map(lambda one: compile_all([one], **options), sources) for each in made]

        self.compiler.compile = compile_each
        self.parallel = os.cpu_count()
        super().build_extensions()


def stamp_file(build: str) -> str:
    """The `.id` file that is installed beside `shaderlift-xlate`."""
    path = Path("build/shaderlift-xlate.id")
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"shaderlift-{runpy.run_path(str(PACKAGE / '__init__.py'))['__version__']}-{build}\n")
    return path.as_posix()


# Callers of totk_xlate key caches on a `.id` file beside the program, or else on its hash. Both follow the source.
BUILD = runpy.run_path(str(PACKAGE / "cli/identity.py"))["source_digest"]()
COMMANDS = ["shaderlift = shaderlift.cli.main:main", f"shaderlift-xlate = shaderlift.cli.xlate:main_{BUILD}"]

setup(
    ext_modules=[] if os.environ.get("SHADERLIFT_INTERPRETED") else extensions(),
    cmdclass={"build_ext": ParallelBuild},
    entry_points={"console_scripts": COMMANDS},
    scripts=[stamp_file(BUILD)],
)
