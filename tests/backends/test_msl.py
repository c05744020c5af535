import shutil
from pathlib import Path

import pytest

import shaderlift
from dxbc.assembler import assemble
from shaderlift import Job, TranslationError

CASES = Path(__file__).parent.parent / "cases"
needs_spirv_cross = pytest.mark.skipif(not shutil.which("spirv-cross"), reason="spirv-cross is not installed")


def metal(path, **fields):
    return shaderlift.translate((CASES / path).read_bytes(), Job(target="msl", **fields))


@needs_spirv_cross
@pytest.mark.parametrize(
    "path", ["dxbc/forward-uber/ps.dxbc", "dxbc/histogram/cs.dxbc", "maxwell/n_texture_types/ps.bin"]
)
def test_every_resource_has_its_argument_slot(path):
    result = metal(path)
    arguments = result.reflection.backend["metal"]["arguments"]
    wanted = {(each.slot, each.binding) for each in result.reflection.resources}
    assert (
        wanted - {("support", 0)} <= {(each["slot"], each["binding"]) for each in arguments if "slot" in each} <= wanted
    )
    assert len({(each["table"], each["index"]) for each in arguments}) == len(arguments) > 1
    assert all(f"{each['name']} [[{each['table']}({each['index']})]]" in result.output.decode() for each in arguments)


@needs_spirv_cross
@pytest.mark.parametrize(
    ("path", "fields", "function"),
    [
        ("ampere/k_mma_network/cs.bin", {"isa": "ampere", "stage": "cs", "abi": "cuda", "local": [32]}, " hmma_"),
        (
            "ampere/k_shared_narrow/cs.bin",
            {"isa": "ampere", "stage": "cs", "abi": "cuda", "local": [32]},
            "void store_shared_bits(",
        ),
    ],
)
def test_emulations_stay_functions_that_a_build_can_replace(path, fields, function):
    assert function in metal(path, **fields).output.decode()


def test_what_metal_lacks_is_refused_by_name():
    with pytest.raises(TranslationError, match="geometry"):
        metal("dxbc/gs-billboards/gs.dxbc")
    with pytest.raises(TranslationError, match="softfloat64"):
        metal("dxbc/spec-double-conversions/cs.dxbc")


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(TranslationError, match="needs the spirv-cross program"):
        metal("dxbc/skinning/vs.dxbc")


@needs_spirv_cross
def test_a_buffer_never_shares_its_index_with_the_table_of_sizes():
    def translate(count):
        declared = "".join(f"dcl_uav_raw u{n}; " for n in range(count))
        stores = "".join(f"store_raw u{n}.x, l(0), l(1); " for n in range(count))
        return shaderlift.translate(
            assemble(f"cs_5_0; {declared}dcl_thread_group 1, 1, 1; {stores}"), Job(target="msl")
        )

    assert len(translate(25).reflection.backend["metal"]["arguments"]) == 26
    with pytest.raises(TranslationError, match="beside SPIRV-Cross's own"):
        translate(26)
