import random
import shutil
from pathlib import Path

import pytest

import shaderlift
from ampere.assembler import assemble, encode
from ampere.coverage import coverage
from ampere.encodings import all_forms, differences, ours, sample, to_bytes
from shaderlift.frontends import blocks, listing
from shaderlift.frontends.ampere import operations
from shaderlift.frontends.ampere.handlers import HANDLERS, refuse

JOB = shaderlift.Job(isa="ampere", stage="cs", abi="cuda")
CASES = sorted((Path(__file__).parents[1] / "cases" / "ampere").glob("*/source.sass"))


def test_every_bit_of_every_form_is_read_as_nvdisasm_reads_it_or_refused():
    count, found = differences(shutil.which("nvdisasm"), all_forms())
    assert count > 90_000
    assert found == []


def test_the_listings_of_the_cases_are_reproduced():
    assert CASES
    for path in CASES:
        theirs = [(int(line[:4], 16), line.split(" ", 3)[3].rstrip()) for line in path.read_text("utf-8").splitlines()]
        assert listing(path.with_name("cs.bin").read_bytes(), JOB)[: len(theirs)] == theirs


def test_the_assembler_reads_back_every_form():
    words = [sample(form, random.Random(1)) for form in all_forms()]
    texts = list(ours(words))
    assert list(ours([encode(text, 16 * at) for at, text in enumerate(texts)])) == texts


def test_every_operation_that_decodes_has_a_handler_or_ends_a_block():
    names = {number: name for name, number in vars(operations).items() if isinstance(number, int)}
    unhandled = {names[form.operation] for form in all_forms() if HANDLERS[form.operation] is refuse}
    assert unhandled == {"BPT", "BRX", "CALL", "EXIT", "RET"}


@pytest.mark.parametrize(
    ("word", "cause"),
    [
        (0x71FF, "unknown instruction"),
        (0x723D, "BMMA is not supported"),
        (encode("FMUL R0, R1, R2") & ~(7 << 84), "this form of FMUL is not supported"),
        (encode("LDG.E R0, [R2.64]") | 7 << 73, "this form of LDG is not supported"),
        (encode("S2R R0, SR_PM0"), "system register"),
        (encode("BAR.SYNC 0x1, 0x40"), "part of the workgroup"),
        (encode("RET.REL.NODEC R2 0x0", 16), "no call"),
        (encode("BRA 0x1000", 16), "outside the code"),
    ],
)
def test_a_refusal_names_the_offset_and_the_cause(word, cause):
    with pytest.raises(shaderlift.TranslationError, match=cause) as refusal:
        shaderlift.translate(assemble("NOP") + to_bytes([word]) + assemble("EXIT"), JOB.replace(local=[96, 1, 1]))
    assert refusal.value.offset == 16
    assert refusal.value.instruction


@pytest.mark.parametrize("length", [0, 7, 16, 31])
def test_code_that_is_cut_short_is_refused(length):
    with pytest.raises(shaderlift.TranslationError, match="ends before"):
        shaderlift.translate(assemble("NOP; EXIT")[:length], JOB)


def test_what_follows_the_code_is_not_read():
    code = assemble("S2R R2, SR_TID.X; STS [R2.X4], R2; EXIT")
    for padding in (bytes(50), b"\xff" * 64):
        assert shaderlift.translate(code + padding, JOB).output == shaderlift.translate(code, JOB).output
        assert len(listing(code + padding, JOB)) == 3


def test_blocks_show_branches_and_calls():
    code = assemble("@P0 BRA skip; MOV R2, back; CALL.REL.NOINC sub; back: NOP; skip: EXIT; sub: RET.REL.NODEC R2 0x0")
    assert blocks(code, JOB) == [(0, 16, [16, 64]), (16, 48, [48, 80]), (48, 64, [64]), (64, 80, []), (80, 96, [])]


def test_the_manual_lists_the_instructions_of_the_tables():
    assert coverage() in (Path(__file__).parents[2] / "docs" / "ampere.md").read_text("utf-8")
