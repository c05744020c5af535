"""The manual's examples run, its links lead somewhere, and its tables of fields are complete."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import shaderlift
from shaderlift.cli.main import main
from shaderlift.job_fields import PARSERS
from shaderlift.reflection import Binding, Requirements

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def commands_on_shipped_files():
    lines = (line for page in PAGES for block in blocks(page, "sh") for line in block.splitlines())
    calls = (found[1] for line in lines if (found := re.search(r"(?:^|bin/)shaderlift (\w.*)", line)))
    return [call for call in calls if re.search(r" (examples|tests)/", call)]


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    for folder in ("examples", "tests"):
        (tmp_path / folder).symlink_to(ROOT / folder)
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", commands_on_shipped_files())
def test_a_command(command, checkout):
    assert main(shlex.split(command, comments=True)) == 0


def test_the_python_example(checkout):
    (program,) = blocks(ROOT / "docs/python.md", "python")
    assert (
        "uniform_buffer"
        in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
    )


def test_the_readme_shows_real_input_and_output(capfd):
    shader = ROOT / "examples/shaders/bump.dxbc"
    main(["dis", str(shader)])
    listing = capfd.readouterr().out
    output = shaderlift.translate(shader.read_bytes(), shaderlift.Job(target="glsl")).output.decode()
    (before,), (after,) = blocks(ROOT / "README.md", "asm"), blocks(ROOT / "README.md", "glsl")
    assert before.removesuffix("...\n") in listing
    assert after.removesuffix("    ...\n") in output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]+))?\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_every_field_is_described():
    def missing(names, *pages):
        text = "".join((ROOT / "docs" / page).read_text("utf-8") for page in pages)
        return [name for name in names if f"`{name}`" not in text]

    assert missing(PARSERS, "jobs.md") == []
    fields = [*shaderlift.Reflection._fields, *Binding._fields, *Requirements._fields]
    assert missing(fields, "reflection.md", "totk_xlate.md") == []
