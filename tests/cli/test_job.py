import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shaderlift import Job, TranslationError
from shaderlift.job_fields import PARSERS


def test_names_and_keys_are_normalised():
    job = Job.from_dict(
        {
            "stage": "PS",
            "tex": {
                "3": "CubeArray_Depth",
                "1": {"type": "3D", "fmt": "r32uint"},
                "2": {"type": "no such", "fmt": "Bc1Srgb"},
            },
            "attr": {"4": "SInt"},
            "local": [8],
            "c1": "0000803F",
            "regs": {"spi_ps_input_ena": "0x2"},
            "bindings": {"PS/T3:space0": [1, 2], "c2 + 32": {"binding": 5}},
            "depth_minus_w": True,
        }
    )
    assert job.stage == "ps"
    assert [(slot, t.type, t.fmt) for slot, t in job.tex.items()] == [
        (1, "3d", "R32Uint"),
        (2, "2d", ""),
        (3, "cubearray", ""),
    ]
    assert (job.attr, job.local, job.c1, job.regs) == ({4: "sint"}, [8, 1, 1], b"\0\0\x80?", {"SPI_PS_INPUT_ENA": 2})
    assert [job.binding("ps", "t3"), job.binding("vs", "t3"), job.binding("vs", "c2+0x20")] == [(1, 2), None, (0, 5)]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("stage", 3),
        ("stage", "pixel"),
        ("reduced", "yes"),
        ("shared", True),
        ("shared", -1),
        ("shared", 1 << 20000),
        ("local", [4, 0]),
        ("local", [1, 1, 1, 1]),
        ("c1", "abc"),
        ("tex", {"x": "2d"}),
        ("img", {"0": {"fmt": "R5G6B5"}}),
        ("attr", {"32": "float"}),
        ("subgroup", 48),
        ("sbuf_align", 12),
        ("bindings", {"t0": [0, 1], "T0": [0, 2]}),
        ("memory", [{"address": "0x10", "file": "no such file"}]),
        ("xfb", [{"stride": 16}]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_value_is_refused_by_its_field(field, value):
    with pytest.raises(TranslationError, match=f"^{field}") as refusal:
        Job.from_dict({field: value})
    assert refusal.value.kind == "BadJob"


def test_a_misspelt_keyword_is_refused():
    with pytest.raises(TranslationError, match="stgae"):
        Job(stgae="ps")


def test_memory_is_read_at_once_and_across_regions(tmp_path):
    (tmp_path / "table").write_bytes(b"abcd")
    job = Job(memory=[{"address": "0x100000000", "file": tmp_path / "table"}, {"address": 0x100000004, "data": b"ef"}])
    (tmp_path / "table").unlink()
    assert [job.memory.read(0x100000002, 4), job.memory.read(0x100000002, 5)] == [b"cdef", None]
    assert Job(memory=lambda address, size: bytes([address]) * size).memory.read(7, 2) == b"\7\7"


def test_a_job_survives_pickling_and_replace():
    job = Job(stage="vs", tex={0: "3d"}, tess={"domain": "quads"}, xfb=[{"location": 1, "stride": 16}], shared=4)
    assert repr(pickle.loads(pickle.dumps(job))) == repr(job)
    changed = job.replace(stage="DS", shared=None)
    assert (changed.stage, changed.shared, changed.tex[0].type, job.stage) == ("ds", 0, "3d", "vs")


WORDS = st.sampled_from(["0", "type", "fmt", "address", "data", "binding", "location", "stride", "compare", "ref"])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(JSON)
def test_any_json_gives_a_job_or_a_refusal(value):
    for field in PARSERS:
        try:
            assert isinstance(Job.from_dict({field: value}), Job)
        except TranslationError as refusal:
            assert refusal.kind == "BadJob"


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_memory_function_may_give_any_buffer(kind):
    memory = Job(memory=lambda address, size: kind(b"abcdef"[address:])).memory
    assert [memory.read(1, 2), memory.read(5, 2)] == [b"bc", None]


@pytest.mark.parametrize("reader", [lambda address, size: {}[address], lambda address, size: 4])
def test_a_memory_function_that_fails_is_the_jobs_fault(reader):
    with pytest.raises(TranslationError, match="`memory` failed at 0x10") as raised:
        Job(memory=reader).memory.read(16, 4)
    assert raised.value.kind == "BadJob"


def test_replace_takes_any_letter_case():
    assert Job(stage="vs").replace(STAGE="ps").stage == "ps"


def test_whole_doubles_are_numbers_and_a_null_entry_is_absent():
    loose = Job.from_dict({"local": [8.0, 2], "subgroup": 64.0, "shared": 1e3, "tex": {"0": None}, "attr": {"1": None}})
    assert repr(loose) == repr(Job(local=[8, 2], subgroup=64, shared=1000))


def test_a_slot_under_two_spellings_is_an_error():
    with pytest.raises(TranslationError, match=r"tex\[16\] is given twice"):
        Job(tex={"16": "2d", "0x10": "3d"})
