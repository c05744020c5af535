import json
import os
import re
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

import shaderlift
from dxbc.assembler import assemble
from shaderlift import Job
from shaderlift.cli.graph import _assign_lanes
from shaderlift.cli.survey import mnemonic_of

CASES = Path(__file__).parent.parent / "cases"


def translated(path, **fields):
    return shaderlift.translate(Path(path).read_bytes(), Job(**fields)).output


def test_version(cli):
    status, printed, _ = cli("--version")
    assert status == 0
    assert re.fullmatch(rf"shaderlift {shaderlift.__version__} (compiled|interpreted)\n", printed)


def test_one_file_to_a_file(cli, shaders, out):
    assert cli("translate", shaders.dxbc, "-o", out / "a.spv", "--reflection", out / "a.json") == (0, "", [])
    assert (out / "a.spv").read_bytes() == translated(shaders.dxbc)
    assert json.loads((out / "a.json").read_text("utf-8"))["isa"] == "dxbc"


def test_the_target_follows_the_suffix_or_the_flag(cli, shaders, out):
    glsl = translated(shaders.dxbc, target="glsl").decode()
    assert cli("translate", shaders.dxbc, "-o", "-", "--target", "GLSL") == (0, glsl, [])
    cli("translate", shaders.dxbc, "-o", out / "a.glsl")
    assert (out / "a.glsl").read_text("utf-8") == glsl


@pytest.mark.parametrize(
    "flags",
    [
        ["--attr", '{"0": "sint"}', "--reduced", "--local", "2,2"],
        ["--set", 'attr={"0": "sint"}', "--set", "reduced=true", "--set", "stage=VS", "--set", "local=[2, 2]"],
    ],
)
def test_flags_are_job_fields(cli, shaders, out, flags):
    assert cli("translate", shaders.vertex, "-o", out / "a.spv", *flags)[0] == 0
    expected = translated(shaders.vertex, attr={0: "sint"}, reduced=True)
    assert (out / "a.spv").read_bytes() == expected != translated(shaders.vertex)


def test_a_folder_is_mirrored(cli, shaders, out):
    (shaders.folder / "deep").mkdir()
    shutil.copy(shaders.dxbc, shaders.folder / "deep" / "ps.dxbc")
    shutil.copy(shaders.pixel, shaders.folder / "dumped.frag")
    (shaders.folder / "source.frag").write_text("void main() {}", "utf-16")
    os.mkfifo(shaders.folder / "pipe")
    (shaders.folder / "notes.txt").write_text("not a shader")
    shaders.with_unknown_instructions()
    status, _, messages = cli("translate", shaders.folder, shaders.pixel, "-o", out, "-j", 1)
    assert (status, messages[1:]) == (1, ["3 translated (1 identical to another), 1 failed"])
    written = sorted(path.relative_to(out).as_posix() for path in out.rglob("*.*"))
    assert written == ["deep/ps.res.json", "deep/ps.spv", "dumped.res.json", "dumped.spv", "ps.res.json", "ps.spv"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ([], "name a command"),
        (["translate", "{shader}"], "--out"),
        (["translate", "absent.bin", "-o", "{out}"], "absent.bin: no such file"),
        (["translate", "{shader}", "-o", "{shader}"], "overwrite"),
        (["translate", "{shader}", "-o", "{out}", "--stage", "pixel"], "stage must be one of"),
        (["translate", "{shader}", "-o", "{out}", "--set", "stgae=ps"], "stgae is not a job field"),
        (["translate", "{shader}", "-o", "{out}", "--tex", "{0: 2d"], "is not JSON"),
        (["translate", "{shader}", "-o", "{out}", "--reflection", "{out}"], "overwrite the output"),
        (["translate", "{shader}", "{shader}", "-o", "{out}", "--key", "k"], "--key takes one"),
        (["translate", CASES / "dxbc/histogram/case.json", "-o", "{out}"], "`run` takes a case"),
        (["batch", "absent.json", "{out}"], "absent.json"),
        (["batch", "absent.json", "{out}", "-j", "0"], "from 1 up"),
        (["run", "{shader}", "-o", "{out}", "--trace", "1,2,3"], "a pixel's x and y"),
        (["run", CASES / "dxbc/histogram", "-o", "{out}", "--trace", "1,2"], "no such stage"),
        (["run", CASES / "dxbc/histogram", "-o", "{out}", "--target", "glsl"], "only the target spirv"),
    ],
)
def test_a_wrong_call_gets_one_line(cli, shaders, out, words, cause):
    places = {"{shader}": shutil.copy(shaders.pixel, shaders.folder), "{out}": out}
    status, printed, messages = cli(*(places.get(word, word) for word in words))
    assert (status, printed, len(messages), out.exists()) == (2, "", 1, False)
    assert cause in messages[0]


def test_a_refusal_shows_the_neighbours_and_on_request_a_traceback(cli, shaders, out, monkeypatch):
    status, _, messages = cli("translate", shaders.with_unknown_instructions(), "-o", out)
    assert (status, len(messages), out.exists()) == (1, 1, False)
    assert re.search(r"at 0x60 .*\[near 0x0058 \w.* \| 0x0068 \w", messages[0])
    monkeypatch.setenv("SHADERLIFT_TRACEBACK", "1")
    assert "Traceback (most recent call last):" in cli("translate", shaders.with_unknown_instructions(), "-o", out)[2]


@pytest.mark.parametrize(
    ("words", "hint"),
    [
        (["maxwell/n_jump_table_vertex/vs.bin"], "; add --c1"),
        (["maxwell/n_jump_table_vertex/vs.bin", "--c1", "00"], "; check --c1"),
        (["ampere/k_histogram/cs.bin", "--stage", "cs"], "add --isa"),
    ],
)
def test_a_refusal_names_the_flag(cli, out, words, hint):
    status, _, messages = cli("translate", CASES / words[0], *words[1:], "-o", out)
    assert status == 1 and hint in messages[0]


def test_refusals_in_a_folder_name_their_flags(cli, out):
    assert cli("translate", CASES / "maxwell/n_jump_table_vertex/vs.bin", "-o", f"{out}/")[2][-1].endswith(": --c1")


def test_one_file_has_a_key_and_a_cache_too(cli, shaders, out):
    assert cli("translate", shaders.dxbc, "-o", out / "a.spv", "--cache", out / "cache")[0] == 0
    entries = {path: path.stat().st_ino for path in out.glob("cache/*/*")}
    assert cli("translate", shaders.dxbc, "-o", out, "--cache", out / "cache", "--key", "123")[0] == 0
    assert (out / "123.spv").read_bytes() == (out / "a.spv").read_bytes()
    assert {path: path.stat().st_ino for path in out.glob("cache/*/*")} == entries != {}


def test_dis_prints_a_line_for_each_instruction(cli, shaders):
    status, printed, _ = cli("dis", shaders.with_unknown_instructions(), "--offsets")
    assert status == 0
    assert re.search(r"^/\*0060\*/ \.unknown", printed, re.MULTILINE) and "EXIT" in printed


def test_dis_prints_the_ir_after_any_pass(cli, shaders):
    last = cli("dis", shaders.dxbc, "--ir")
    assert last[0] == 0 and "store_output" in last[1]
    assert cli("dis", "--ir", shaders.dxbc) == last
    assert "store_output" in cli("dis", shaders.dxbc, "--ir", "lift")[1]
    status, _, messages = cli("dis", shaders.dxbc, "--ir", "no-such-pass")
    assert status == 2 and "lift" in messages[0]


def test_dis_draws_each_block_and_edge(cli, shaders, out):
    assert cli("dis", shaders.branching, "--cfg", out / "graph.svg") == (0, "", [])
    picture = ElementTree.parse(out / "graph.svg")
    blocks = shaderlift.frontends.blocks(Path(shaders.branching).read_bytes(), Job())
    assert len(picture.findall("{*}g")) == len(blocks) > 3
    assert len(picture.findall("{*}path")) == sum(len(set(successors)) for _, _, successors in blocks)
    assert any("ret" in line.text for line in picture.findall("{*}g/{*}text"))


def test_overlapping_edges_get_their_own_lanes():
    assert _assign_lanes([(0, 9), (1, 3), (5, 7), (2, 6)]) == {(0, 9): 1, (5, 7): 2, (2, 6): 3, (1, 3): 2}


def test_mnemonics_lose_their_predicates_and_modifiers():
    lines = ["@!P0 FADD.FTZ R0, R1, R2;", "{ MOV R0, RZ;", "  sample_l r0, v0", "v_mov_b32 v0, 0", "// note", "label:"]
    lines += ["ps_5_0"]
    assert [mnemonic_of(line) for line in lines] == ["FADD", "MOV", "sample_l", "v_mov_b32", "", "", ""]


def test_info_ranks_refusals_by_the_shaders_that_they_block(cli, shaders):
    shaders.with_unknown_instructions("a.bin", offsets=(0x60, 0x68))
    shaders.with_unknown_instructions("b.bin")
    shutil.copy(shaders.dxbc, shaders.folder / "c.dxbc")
    (shaders.folder / "d.dxbc").write_bytes(b"DXBC")
    report = json.loads(cli("info", shaders.folder, "--json", "-j", 1)[1])
    totals, (a, _, c, _) = report["totals"], report["shaders"]
    assert (totals["shaders"], totals["translated"]) == (4, 1)
    assert [refusal["shaders"] for refusal in totals["refusals"]] == [2, 1]
    assert [refusal["offset"] for refusal in a["refusals"]] == [0x60, 0x68]
    assert (a["isa"], a["instructions"]["EXIT"]) == ("maxwell", 1)
    assert (c["isa"], c["stage"]) == ("dxbc", "ps") and "cb0" in [resource["slot"] for resource in c["resources"]]
    assert cli("info", shaders.folder, "-j", 1)[1].startswith("4 shaders: 1 translate, 3 would be refused\n")


def test_a_fault_in_a_disassembler_stops_no_other_shader(cli, shaders, monkeypatch):
    monkeypatch.setattr("shaderlift.frontends.dxbc.syntax.listing", lambda code, job: [][0])
    broken = shaders.folder / "broken.dxbc"
    broken.write_bytes(assemble("ps_5_0; mov r0.x, l(1)"))
    with pytest.raises(shaderlift.TranslationError, match="IndexError"):
        shaderlift.translate(broken.read_bytes())
    assert cli("info", broken, shaders.pixel, "-j", 1)[1].startswith("2 shaders: 1 translate")


def test_info_on_one_shader_or_a_job_file(cli, shaders):
    status, printed, _ = cli("info", shaders.dxbc)
    assert status == 0 and re.search(r"^cb0 +uniform_buffer", printed, re.MULTILINE)
    assert cli("info", shaders.job_file([{"key": "k", "code": shaders.pixel}]))[1].startswith("k: maxwell ps, ")


def test_host_prints_job_fields(cli):
    status, printed, _ = cli("host")
    fields = json.loads(printed)
    assert status == 0 and Job(**fields).subgroup == fields["subgroup"]
