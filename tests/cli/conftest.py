import json
import subprocess
import sys
from pathlib import Path

import pytest

from shaderlift.cli.main import main

CASES = Path(__file__).parent.parent / "cases"


class Shaders:
    """Real shaders, and spoilt copies of them in a scratch folder."""

    pixel = str(CASES / "maxwell/n_texture_types/ps.bin")
    vertex = str(CASES / "maxwell/n_texture_types/vs.bin")
    dxbc = str(CASES / "dxbc/forward-uber/ps.dxbc")
    branching = str(CASES / "dxbc/spec-calls-and-conditional-jumps/cs.dxbc")

    def __init__(self, folder):
        self.folder = folder

    def with_unknown_instructions(self, name="unknown.bin", offsets=(0x60,)):
        code = bytearray(Path(self.vertex).read_bytes())
        for offset in offsets:
            code[offset : offset + 8] = (0xFFFF_0000_0007_0000).to_bytes(8, "little")
        (self.folder / name).write_bytes(code)
        return str(self.folder / name)

    def job_file(self, jobs):
        (self.folder / "jobs.json").write_text(json.dumps(jobs))
        return str(self.folder / "jobs.json")


@pytest.fixture
def shaders(tmp_path):
    (tmp_path / "in").mkdir()
    return Shaders(tmp_path / "in")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def cli(capfd):
    """Runs a command in this process, and gives its status, output and the lines of its messages."""

    def run(*words):
        status = main([str(word) for word in words])
        printed, messages = capfd.readouterr()
        return status, printed, messages.splitlines()

    return run


@pytest.fixture
def start():
    """Starts `shaderlift`, or with xlate=True `shaderlift-xlate`, with pipes."""
    started = []

    def run(*words, xlate=False, **options):
        entry = ["-c", "import sys, shaderlift.cli.xlate as x; sys.exit(x.main())"] if xlate else ["-m", "shaderlift"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(subprocess.Popen([sys.executable, *entry, *map(str, words)], **pipes | options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.wait()
