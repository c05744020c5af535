"""What only an installed package has. `scripts/test` always installs it."""

import subprocess
import sysconfig
from importlib.metadata import distributions
from importlib.resources import files
from pathlib import Path

import pytest

import shaderlift
from shaderlift.cli.identity import source_digest

SCRIPTS = Path(sysconfig.get_path("scripts"))
pytestmark = pytest.mark.skipif(
    not any(distributions(name="shaderlift", path=[sysconfig.get_path("platlib")])), reason="not installed"
)


def test_the_id_file_and_the_launcher_follow_the_source():
    assert (SCRIPTS / "shaderlift-xlate.id").read_text(
        "utf-8"
    ) == f"shaderlift-{shaderlift.__version__}-{source_digest()}\n"
    assert source_digest().encode() in (SCRIPTS / "shaderlift-xlate").read_bytes()


def test_the_launcher_serves():
    done = subprocess.run([SCRIPTS / "shaderlift-xlate", "--serve"], input=b"{}\n", capture_output=True, check=True)
    assert done.stdout.startswith(b"fail ? ")


def test_type_hints_ship():
    assert files("shaderlift").joinpath("py.typed").is_file() and files("shaderlift").joinpath("job.py").is_file()
