"""Maxwell's loads, stores and atomics on images."""

import numpy as np
import pytest

from nvidia_stages.shaders import compute, image, job, load, same, texels, translate
from shaderlift import TranslationError
from support.tools import spirv_text

SLOT = "c2+0x120"
WORDS = np.arange(100, 108, dtype=np.uint32).reshape(2, 4, 1)


def run(source, data=WORDS, texel="R32_UINT", kind="2d", **fields):
    found = compute(source, [image(SLOT, data, kind, texel)], **fields)
    return found["out"], found[SLOT]


@pytest.mark.parametrize(
    ("size", "dtype", "texel", "name"),
    [
        (".U8", np.uint8, "R8_UINT", "R8Uint"),
        (".S8", np.int8, "R8_SINT", "R8Sint"),
        (".U16", np.uint16, "R16_UINT", "R16Uint"),
        (".S16", np.int16, "R16_SINT", "R16Sint"),
        ("", np.uint32, "R32_UINT", "R32Uint"),
        (".64", np.uint32, "R32G32_UINT", "R32G32Uint"),
        (".128", np.uint32, "R32G32B32A32_UINT", "R32G32B32A32Uint"),
    ],
)
def test_raw_access_of_each_size_with_x_in_bytes(size, dtype, texel, name):
    count = texel.count("32") or 1
    data = (-np.arange(1, 8 * count + 1)).astype(dtype).reshape(2, 4, count)
    step = data[0, 0].nbytes
    values = np.array([0x123487F1, 2, 3, 4], np.uint32)
    source = load(8, 3 * step, 1, step, 0, *map(int, values))
    source += f"SULD.D.BA.2D{size}.IGN R0, [R8], 0x48; SUST.D.BA.2D{size}.IGN [R10], R12, 0x48"
    out, after = run(source, data, texel)
    same(out[:count], data[1, 3].astype(np.int64) & 0xFFFFFFFF)
    data[0, 1] = values[:count].astype(dtype)
    same(after, data)
    (entry,) = translate(job("cs", source)).reflection.images
    assert (entry.type, entry.format, entry.cbuf_slot, entry.handle, entry.flags) == (3, name, -1, 0x48, 7)


@pytest.mark.parametrize(
    ("dimension", "kind", "shape"),
    [("1D", "1d", (4,)), ("1D_ARRAY", "1darray", (3, 4)), ("2D_ARRAY", "2darray", (3, 4, 4)), ("3D", "3d", (3, 4, 4))],
)
def test_converted_loads_of_each_dimension(dimension, kind, shape):
    data, place = texels(*shape), (3, 2, 1)[: len(shape)]
    out, _ = run(load(8, *place) + f"SULD.P.{dimension}.IGN R0, [R8], 0x48", data, "R32G32B32A32_SFLOAT", kind)
    same(out.view(np.float32), data[place[::-1]])


def test_a_raw_load_sees_a_converted_store_to_the_same_image():
    raw = "SULD.D.2D.IGN R{}, [RZ], 0x48\n"
    source = raw.format(0) + load(8, 7) + "SUST.P.2D.R.IGN [RZ], R8, 0x48\n" + raw.format(1)
    same(run(source, img={0: {"fmt": "R32Uint"}})[0][:2], [100, 7])
    assert spirv_text(translate(job("ps", source)).output).count(" Aliased") == 2


def test_a_converted_access_packs_the_channels_of_its_mask():
    source = load(8, 1, 0) + "SULD.P.2D.GA.IGN R0, [R8], 0x48; SUST.P.2D.RG.IGN [RZ], R0, 0x48"
    out, after = run(source, texels(2, 2), "R32G32B32A32_SFLOAT")
    same(out.view(np.float32), [5, 7, 0, 0])
    same(after[0, 0, :2], [5, 7])


@pytest.mark.parametrize(("clamp", "want"), [(".IGN", 0), ("", 103)])
def test_outside_the_image_is_nothing_or_the_nearest_texel(clamp, want):
    source = load(8, 7, -2, 55) + f"SULD.D.2D{clamp} R0, [R8], 0x48; SUATOM.D.2D.EXCH{clamp} R1, [R8], R10, 0x48"
    out, after = run(source, robust_images=False)
    same(out[:2], want)
    same(after, np.where(want == WORDS, 55, WORDS))


def test_outside_a_buffer_is_nothing():
    buffer = {"name": "b", "bind": SLOT, "format": "R32_UINT", "file": np.array([5, 6], np.uint32)}
    source = load(8, 1, 1000000, 9)
    source += (
        "SULD.D.1D_BUFFER.IGN R0, [R8], 0x48; SULD.D.1D_BUFFER.IGN R1, [R9], 0x48; SUST.D.1D_BUFFER.IGN [R9], R10, 0x48"
    )
    found = compute(source, buffers=[buffer], robust_buffers=False)
    same(found["out"][:2], [6, 0])
    same(found["b"], [5, 6])


@pytest.mark.parametrize(
    ("operation", "operand", "want"),
    [
        ("ADD", 5, 105),
        ("MIN", -1, 100),
        ("MAX", -1, 0xFFFFFFFF),
        ("MIN.S32", -1, 0xFFFFFFFF),
        ("MAX.S32", -1, 100),
        ("INC", 100, 0),
        ("INC", 101, 101),
        ("DEC", 50, 50),
        ("DEC", 100, 99),
        ("AND", 6, 4),
        ("OR", 3, 103),
        ("XOR", 7, 99),
        ("EXCH", 7, 7),
        ("CAS", 100, 77),
        ("CAS", 101, 100),
    ],
)
def test_atomics(operation, operand, want):
    out, after = run(load(10, operand, 77) + f"SUATOM.D.2D.{operation}.IGN R0, [RZ], R10, 0x48")
    assert (out[0], after[0, 0, 0]) == (100, want)


def test_float_and_half_atomics():
    _, after = run(
        load(10, 0.25) + "SURED.D.2D.ADD.F32.FTZ.RN.IGN [RZ], R10, 0x48",
        np.full((1, 1, 1), 1.5, np.float32),
        "R32_SFLOAT",
    )
    same(after, 1.75)
    halves = np.array([[[1, 8]]], np.float16)
    _, after = run(load(10, 0x4000_4000) + "SURED.D.2D.MAX.F16x2.FTZ.RN.IGN [RZ], R10, 0x48", halves, "R16G16_SFLOAT")
    same(after, [2, 8])


@pytest.mark.parametrize("form", ["SUATOM.P.2D.MIN.IGN R0,", "SUATOM.D.2D.MIN.SD32.IGN R0,", "SURED.P.2D.MIN.IGN"])
@pytest.mark.parametrize(("stated", "name", "want"), [("r32uint", "R32Uint", 100), ("R32Float", "R32Sint", 0xFFFFFFFF)])
def test_a_formatted_atomic_takes_its_sign_from_img(form, stated, name, want):
    source, img = load(10, -1) + f"{form} [RZ], R10, 0x48", {0: {"type": "2d", "fmt": stated}}
    assert run(source, img=img)[1][0, 0, 0] == want
    reflection = translate(job("cs", source, img=img)).reflection
    assert ([entry.format for entry in reflection.images], reflection.img_queried) == ([name], [0])


@pytest.mark.parametrize("which", [0, 1])
def test_a_store_goes_only_to_the_image_that_was_chosen(which):
    source = (
        load(10, 7) + "ISETP.NE.AND P0, PT, RZ, c[0x3][0x0], PT; MOV R4, c[0x2][0x120]; @P0 MOV R4, c[0x2][0x128]\n"
    )
    source += "SUATOM.D.2D.ADD.IGN R0, [RZ], R10, R4; SULD.D.2D.IGN R1, [RZ], R4"
    images = [image("c2+0x120", WORDS, "2d", "R32_UINT"), image("c2+0x128", WORDS + 100, "2d", "R32_UINT")]
    found = compute(source, images, buffers=[{"name": "c3", "bind": "c3", "file": np.array([which], np.uint32)}])
    same(found["out"][:2], np.array([100, 107]) + 100 * which)
    assert [found[each["name"]][0, 0, 0] for each in images] == ([107, 200], [100, 207])[which]


def test_an_image_used_raw_and_converted_has_two_entries_and_coherence_is_a_flag():
    source = "SULD.D.2D.CG.IGN R0, [RZ], 0x48; SUST.P.2D.IGN [RZ], R0, 0x48"
    reflection = translate(job("cs", source)).reflection
    assert [(entry.format, entry.flags) for entry in reflection.images] == [("R32Uint", 10), ("Unknown", 7)]
    assert len({each.slot for each in reflection.resources}) == 3


def test_a_64_bit_atomic_is_refused():
    with pytest.raises(TranslationError, match="64-bit"):
        translate(job("cs", "SUATOM.D.2D.ADD.U64.IGN R0, [RZ], R10, 0x48"))
