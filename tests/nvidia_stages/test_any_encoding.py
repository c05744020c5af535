"""Whatever its bits, an attribute, texture or surface instruction gives a valid module or a refusal."""

import random
from functools import cache

import pytest

import shaderlift
from ampere import assembler as ampere_assembler
from ampere import encodings
from maxwell.assembler import encode, pack, signed_word
from nvidia_stages.shaders import FLAT, LINEAR, PERSPECTIVE, header, words
from shaderlift.frontends.ampere import attributes, surfaces, textures
from shaderlift.frontends.ampere import fields as ampere_fields
from shaderlift.frontends.maxwell.decode import ROWS, decode, form_of_row, opcode_of
from shaderlift.frontends.maxwell.tables import graphics
from support.tools import spirv_val

VECTORS = words(0x70, 0x80, 0x90, 0x2C0)
HEADERS = {
    "ps": {"inputs": {0: PERSPECTIVE, 1: FLAT, 2: LINEAR}, "colours": 0xFF},
    "vs": {"inputs": VECTORS[4:12], "outputs": VECTORS},
    "hs": {"inputs": VECTORS, "outputs": VECTORS, "fields": {88: 3, 56: 16}},
    "ds": {"inputs": VECTORS, "outputs": VECTORS},
    "gs": {"inputs": VECTORS, "outputs": VECTORS, "fields": {120: 1, 128: 3}},
}
TYPES = ["1d", "1darray", "buffer", "2d", "2darray", "2dms", "2dmsarray", "3d", "cube", "cubearray"]


def random_word(rng, number):
    """Registers are among the first eight, or RZ, so that instructions feed one another."""
    form, (mask, match) = form_of_row(number), opcode_of(number)
    while True:
        word = rng.getrandbits(64) & rng.getrandbits(64) | 7 << 16
        word = word & ~0x8FFFF | rng.randrange(8) | rng.choice([*range(8), 255]) << 8 | 7 << 16
        if form.mnemonic == "IPA":
            word = word & ~(8 << 47) | 7 << 47
        word = (word & ~(mask << 51) | match << 51) & ~form.mask | form.match
        if decode(signed_word(word)) is not None:
            return word


def maxwell_code(rng, stage, start, end):
    middle = [random_word(rng, ROWS.index(rng.choice(graphics.ROWS))) for _ in range(2)]
    return header(stage, **HEADERS[stage]) + pack([*map(encode, start), *middle, *map(encode, end)])


@cache
def ampere_forms():
    ours = attributes.HANDLERS | surfaces.HANDLERS | textures.HANDLERS
    return [form for form in encodings.all_forms() if form.operation in ours]


def ampere_code(rng, stage, start, end):
    word = encodings.sample(rng.choice(ampere_forms()), rng)
    word = encodings.place(word, [ampere_fields.RD], rng.randrange(4))
    ends = [ampere_assembler.assemble("\n".join(lines)) for lines in (start, end)]
    return header(stage, **HEADERS[stage], size=0x80) + ends[0] + encodings.to_bytes([word]) + ends[1]


def random_job(rng, isa, stage):
    def table():
        return {
            slot: {"type": rng.choice(TYPES), "fmt": rng.choice(["R32Uint", "R8Sint", "R16Float"])}
            for slot in range(32)
        }

    fields = {
        "isa": isa,
        "stage": stage,
        "topology": "lines",
        "tess": {"domain": "quads"},
        "inputs_written": [0, 1, 2, 27, 28],
    }
    return shaderlift.Job(
        **fields, tex=table(), img=table(), samples=4, gather_bias=rng.choice([0, 8]), mvprev=rng.random() < 0.2
    )


def check(isa, seed):
    """Whether the shader was translated."""
    rng = random.Random(seed)
    stage = rng.choice(["ps", "ps", *HEADERS])
    start = [f"MOV R{register}, c[0x2][{rng.randrange(0x20, 0x200, 8):#x}]" for register in range(8)]
    end = ["EXIT"] if stage == "ps" else ["AST.128 a[0x70], R0", "AST.128 a[0x80], R4", "EXIT"]
    code = (maxwell_code if isa == "maxwell" else ampere_code)(rng, stage, start, end)
    try:
        result = shaderlift.translate(code, random_job(rng, isa, stage))
    except shaderlift.TranslationError as error:
        assert error.kind == "Refused"
        assert error.offset >= 0x50
        return False
    spirv_val(result.output)
    return True


@pytest.mark.parametrize("isa", ["maxwell", "ampere"])
def test_random_encodings(isa):
    assert sum(check(isa, seed) for seed in range(150)) > 25
