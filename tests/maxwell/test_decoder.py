import random
from pathlib import Path

import pytest

from maxwell.assembler import assemble, encode, signed_word
from maxwell.manual import PAGE, current_page
from maxwell.oracle import differences, example, words_around_forms
from shaderlift import Job
from shaderlift.frontends.maxwell.decode import ROWS, form_of_row
from shaderlift.frontends.maxwell.handlers import HANDLERS, REFUSED
from shaderlift.frontends.maxwell.syntax import blocks, listing
from shaderlift.frontends.maxwell.syntax_instruction import instruction_text

ROOT = Path(__file__).parents[2]
LISTINGS = [
    path for folder in ("tests", "../shared") for path in sorted((ROOT / folder).glob("cases/maxwell/*/*.sass"))
]
COMPUTE = Job(stage="cs")


def test_every_bit_of_every_form_reads_as_in_nvdisasm():
    assert differences(words_around_forms(random.Random(1), 12)) == []


def test_listings_agree_with_those_of_the_cases():
    assert LISTINGS
    for path in LISTINGS:
        lines = [line.split(" ", 2) for line in path.read_text("utf-8").splitlines()]
        theirs = [(int(offset, 16), text.strip()) for offset, _, text in lines]
        assert listing(path.with_name("cs.bin").read_bytes(), COMPUTE) == theirs, path


def test_the_assembler_reads_back_what_is_printed():
    rng = random.Random(2)
    for number in range(len(ROWS)):
        text = instruction_text(signed_word(example(number, rng)), 8)
        assert instruction_text(signed_word(encode(text)), 8) == text


def test_each_instruction_is_lifted_or_refused_with_a_reason():
    forms = [form_of_row(number) for number in range(len(ROWS))]
    assert {form.mnemonic for form in forms if not form.flow} | REFUSED.keys() == HANDLERS.keys() | REFUSED.keys()


def test_the_manual_lists_the_instructions_of_the_tables():
    assert PAGE.read_text("utf-8") == current_page()


@pytest.mark.parametrize("junk", [b"", b"\xff" * 64, b"\xff" * 5])
def test_a_listing_stops_at_the_junk_after_the_code(junk):
    code = assemble("MOV R0, R1; NOP; EXIT") + junk
    assert listing(code, COMPUTE) == [(8, "MOV R0, R1"), (16, "NOP"), (24, "EXIT")]


def test_a_listing_goes_on_past_an_unknown_word():
    code = bytearray(assemble("NOP; NOP; EXIT"))
    code[16:24] = b"\xff" * 8
    assert [text for _, text in listing(bytes(code), COMPUTE)] == ["NOP", ".unknown 0xffffffffffffffff", "EXIT"]


def test_blocks_follow_the_stack():
    code = assemble("SSY join; @P0 SYNC; MOV R0, R1; SYNC; join: EXIT")
    assert blocks(code, COMPUTE) == [(8, 24, [24, 48]), (24, 48, [48]), (48, 56, [])]
