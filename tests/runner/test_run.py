"""`shaderlift run`: what it writes, and what it refuses."""

import io
import json
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image as Picture

from shaderlift.cli.main import main
from shaderlift.runner.loading import parse_case
from shaderlift.runner.pictures import png
from shaderlift.runner.work import Image
from support.cases import differences

DRAW = Path(__file__).parents[1] / "cases" / "maxwell" / "n_texture_types"


@pytest.fixture
def run(tmp_path, capfd):
    """Runs a copy of the case after `change` has edited its JSON; gives the status and the messages."""
    folder = shutil.copytree(DRAW, tmp_path / "case", copy_function=shutil.copyfile)

    def run(change=lambda case: None, *options, encoding="utf-8"):
        case = json.loads((DRAW / "case.json").read_text("utf-8"))
        change(case)
        (folder / "case.json").write_text(json.dumps(case, indent=1), encoding, newline="\r\n")
        status = main(["run", str(folder / "case.json"), "-o", str(tmp_path / "out"), *options])
        return status, capfd.readouterr().err.splitlines()

    return run


def shout(case):
    for texture in case["textures"]:
        texture.update(bind=texture["bind"].upper(), type=texture["type"].upper(), format=texture["format"].lower())


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
def test_a_case_as_users_save_it_gives_its_results_and_pictures(run, tmp_path, on):
    assert run(shout, "--on", on, encoding="utf-8-sig") == (0, [])
    written = {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()}
    assert set(written) == {f"{name}.{suffix}" for name in ("one", "two", "sizes") for suffix in ("bin", "png")}
    assert not differences(DRAW, {name[:-4]: data for name, data in written.items() if name.endswith("bin")})
    colours = np.frombuffer(written["one.bin"], np.float32).reshape(16, 16, 4)[..., :3]
    np.testing.assert_allclose(Picture.open(io.BytesIO(written["one.png"])), 255 * colours.clip(0, 1), atol=0.51)


def escape(case):
    case["draw"]["targets"][0]["name"] = case["read"][0] = "../one"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda case: case.pop("draw"), "either a dispatch or a draw"),
        (lambda case: case["draw"].pop("vertices"), "lacks 'vertices'"),
        (lambda case: case["draw"].update(vertices="3"), "vertices must be a whole number"),
        (lambda case: case["draw"].update(size=[1 << 20, 1 << 20]), "the bytes in 'one'"),
        (lambda case: case["draw"].update(topology="fans"), "'fans' is not"),
        (lambda case: case["draw"].update(topology="patches"), "go together"),
        (lambda case: case["draw"].update(vertices=4), "past the end of 'vertices'"),
        (lambda case: case["draw"]["attributes"][0].update(buffer="none"), "no buffer named 'none'"),
        (lambda case: case["read"].append("none"), "named 'none'"),
        (lambda case: case["jobs"].reverse(), "cannot run the stages ps, vs"),
        (lambda case: case["jobs"][0].update(code="none.bin"), "none.bin"),
        (lambda case: case["textures"][0].update(size=[4, 4, 4]), "has 2048 bytes, and its size needs 512"),
        (lambda case: case["textures"][0].update(format="RGBA"), "'RGBA' is not a texel format"),
        (lambda case: case["textures"][0].update(type="2darray"), "is used as a 3d texture"),
        (lambda case: case["samplers"][0].update(wrap="tile"), "'tile' is not"),
        (lambda case: case["buffers"].append(case["buffers"][0]), "more than one buffer"),
        (lambda case: case["jobs"][0].update(stage="vertex"), "stage must be one of"),
        (escape, "cannot be the name of an output file"),
    ],
)
def test_a_wrong_case_gets_one_line_and_writes_nothing(run, tmp_path, change, message):
    status, lines = run(change)
    assert (status, len(lines)) == (2, 1)
    assert message in lines[0]
    assert [path.name for path in tmp_path.iterdir()] == ["case"]


def test_set_goes_over_a_job_and_a_device_may_refuse(run):
    status, lines = run(lambda case: case["jobs"][0].update(isa="dxbc"), "--set", 'isa="maxwell"', "--on", "reference")
    assert (status, len(lines)) == (1, 1)
    assert "dispatches only" in lines[0]


def test_a_slot_left_empty_is_noted(run):
    status, lines = run(lambda case: (case["textures"].pop(), case["buffers"].pop()))
    assert status == 0
    assert any("c2+0x1b0" in line and "not bound" in line for line in lines)


def test_the_heap_keeps_alignment_and_joins_buffers_that_touch():
    places = {0x2_0000_0104: b"abcd", 0x2_0000_0108: b"efgh", 0x1_0000_0010: b"ijkl"}
    buffers = [{"name": hex(address), "address": hex(address), "file": data} for address, data in places.items()]
    heap = parse_case({"jobs": [{"code": b""}], "dispatch": [1], "buffers": buffers}).heap
    assert [(each.address, each.size) for each in heap.ranges] == [(0x1_0000_0010, 4), (0x2_0000_0104, 8)]
    assert all(each.offset % 256 == each.address % 256 for each in heap.ranges)
    assert (heap.read(0x2_0000_0106, 4), heap.read(0x2_0000_010A, 4)) == (b"cdef", None)
    view = heap.view(0x2_0000_0108, alignment=16)
    assert (view.offset % 16, view.length, heap.view(0x2_0000_010C)) == (0, 12, None)


@pytest.mark.parametrize(
    ("texel", "data", "colour"),
    [
        ("B8G8R8A8_UNORM", bytes([1, 2, 3, 4]), (3, 2, 1)),
        ("R16G16_SFLOAT", struct.pack("<2e", float("nan"), 9), (0, 255, 0)),
        ("R8G8_SNORM", struct.pack("2b", -5, 127), (0, 255, 0)),
        ("R32G32_SINT", struct.pack("<2i", 7, -7), (7, 0, 0)),
        ("B10G11R11_UFLOAT_PACK32", struct.pack("<I", 15 << 27 | 13 << 6), (64, 0, 255)),
    ],
)
def test_pictures_of_other_formats(texel, data, colour):
    assert Picture.open(io.BytesIO(png(Image("2d", texel, (1, 1, 1)), data))).getpixel((0, 0)) == colour


def test_a_refusal_names_the_file_and_shows_its_neighbours(run, tmp_path):
    path = tmp_path / "case" / "vs.bin"
    code = path.read_bytes()
    path.write_bytes(code[:0x60] + (0xFFFF_0000_0007_0000).to_bytes(8, "little") + code[0x68:])
    status, messages = run()
    assert status == 1 and messages[0].startswith(f"{path}: at 0x60") and "[near 0x0058" in messages[0]


def test_a_jobs_files_are_beside_the_case_and_code_may_be_in_memory(tmp_path):
    (tmp_path / "file").write_bytes(b"data")
    job = {"Header": "file", "code_address": 0x1000, "memory": [{"address": 0x1000, "file": "file"}]}
    ((code, fields),) = parse_case({"jobs": [job], "dispatch": [1]}, tmp_path).jobs
    assert (code, fields["header"], fields["memory"][0]["data"]) == (b"", b"data", b"data")
