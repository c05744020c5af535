"""IR text, and the verifier behind its parser."""

from pathlib import Path

import pytest

from shaderlift import Job, TranslationError, translate
from shaderlift.ir.parser import parse_shader
from shaderlift.ir.printer import print_shader

CASES = Path(__file__).parent.parent / "cases"
LOOP = """\
shader cs {}
resource 0 {"kind": 1, "slot": "out"}

function main
  loop
    %0: u32 = phi 0, %2
    %1: bool = ult %0, 9
    if %1
    else
      break
    end_if
    %2: u32 = iadd %0, 1  @0x10
  end_loop
  %3: u32 = phi %0
  store [0] _, 0, %3
  return
"""


def test_text_parses_back_to_itself_however_it_was_saved():
    assert print_shader(parse_shader(LOOP)) == LOOP
    typed = "\ufeff" + LOOP.replace("%2", "%next").replace("break", "break ; done").replace("\n", "\r\n\r\n")
    assert print_shader(parse_shader(typed)) == LOOP


@pytest.mark.parametrize("path", sorted((CASES / "dxbc").glob("*/*.dxbc"))[::4], ids=lambda path: path.parent.name)
def test_a_real_shader_parses_back(path):
    text = translate(path.read_bytes(), Job(target="ir")).output.decode()
    assert print_shader(parse_shader(text)) == text


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("_, 0, %3", "_, 0, %2", "outside its scope"),
        ("ult %0, 9", "ult %2, 9", "before it is defined"),
        ("iadd %0, 1", "iadd %1, 1", "wrong type"),
        ("iadd %0, 1", "iadd %0", "needs 2 operands"),
        ("phi 0, %2", "phi 0", "lacks an operand"),
        ("if %1", "if %0", "wrong type"),
        ("  return\n", "", "runs off the end"),
        ('"kind": 1', '"kind": 0', "read-only"),
        ("iadd", "isum", "line 12"),
    ],
)
def test_the_verifier_names_the_broken_rule(old, new, cause):
    with pytest.raises(TranslationError, match=cause):
        parse_shader(LOOP.replace(old, new))
