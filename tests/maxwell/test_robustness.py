import random

from maxwell.assembler import assemble, pack, signed_word
from maxwell.oracle import example
from shaderlift import Job, TranslationError
from shaderlift.frontends.maxwell import attributes, surfaces, textures
from shaderlift.frontends.maxwell.decode import ROWS, decode, form_of_row
from shaderlift.frontends.maxwell.handlers import REFUSED
from shaderlift.frontends.maxwell.lift import lift
from shaderlift.frontends.maxwell.template import Item
from shaderlift.ir.printer import print_shader

IGNORED = [
    # Hints about caches and timing.
    *["ATOMS.SPIN", "CCTL.A", "CCTL.E", "CCTL.OFFSET", "CCTLL.A", "CCTLL.OFFSET"],
    *["CCTLT.C", "CCTLT.HANDLE", "LDL.CACHE", "LDS.UNIFORM"],
    *["STL.CACHE", "DEPBAR.IMM", "DEPBAR.MASK", "NOP.IMM", "NOP.MODE", "NOP.TRIG"],
    # Above the bits of the operand that count.
    *[f"{name}.IMM_SIGN" for name in ("BFE", "BFI", "FCHK", "P2R", "PRMT", "R2P")],
    # A trap's code, the clipper's hint, and which function a range is reduced for.
    *["BPT.IMM", "VOTE.IMM", "RRO.MODE"],
]
GRAPHICS = attributes.HANDLERS.keys() | surfaces.HANDLERS.keys() | textures.HANDLERS.keys()

_BEFORE = assemble("LDG.E.128 R0, [RZ]; LDG.E.128 R4, [R2]; R2P PR, R6, 0x7f; R2P CC, R7, 0xf; BAR.RED.POPC 0x0, P0")
_AFTER = assemble("P2R R6, PR, R6, 0x7f; P2R R7, CC, R7, 0xf; STG.E.128 [RZ], R0; STG.E.128 [RZ], R4; EXIT")


def lifted(word):
    """The IR of an instruction between loads and stores of all that it touches, or None if it is refused."""
    try:
        job = Job(stage="cs", abi="cuda", banks=[0, 1], shared=1 << 16, local_memory=1 << 16)
        return print_shader(lift(_BEFORE + pack([word]) + _AFTER, job))
    except TranslationError:
        return None


def tame(number, rng):
    """An unguarded word on registers that hold something, in a bank that exists and at a small offset."""
    form = form_of_row(number)
    word = example(number, rng) & ~0xF0000 | 0x70000
    for item in form.pieces:
        for part in item.parts if isinstance(item, Item) else []:
            kept = {"BANK": 1, "OFFSET": 0xF0, "IMM": 0x9F1F9F3F}.get(
                part.name, 3 if len(part.name) == 1 == part.width // 8 else -1
            )
            if part.name == "IMM" and form.mnemonic in ("SHL", "SHR"):
                kept = 31  # A larger count is too large whatever its sign.
            word &= ~((part.mask & ~kept) << part.low)
    return word if decode(signed_word(word)) is form else tame(number, rng)


def matters(number, part, rng, tries):
    """Whether changing the field changes the IR, or the form is refused whatever the field holds."""
    refused = True
    for _ in range(tries):
        word = tame(number, rng)
        if (plain := lifted(word)) is not None:
            refused = False
            if plain != lifted(word ^ 1 << part.low + rng.randrange(part.width)):
                return True
    return refused


def test_each_field_is_used_refused_or_known_not_to_matter():
    """Handlers read fields by name, so one form of an instruction speaks for the others."""
    rng, seen, used = random.Random(3), set(), set()
    for number in range(len(ROWS)):
        form = form_of_row(number)
        if form.flow or form.mnemonic in GRAPHICS or form.mnemonic in REFUSED:
            continue
        for part in [part for item in form.pieces if isinstance(item, Item) for part in item.parts]:
            name = f"{form.mnemonic}.{part.name}"
            seen.add(name)
            if name not in used and matters(number, part, rng, 40 if name not in IGNORED or "BPT" in name else 3):
                used.add(name)
    assert sorted(seen - used) == sorted(IGNORED)
