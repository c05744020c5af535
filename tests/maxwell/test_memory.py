import numpy as np
import pytest

from maxwell.assembler import assemble
from maxwell.kernels import INTEGERS, SCRATCH, THREADS, WORD, check, job_of, pair, program, run_code, signed
from maxwell.ptx import check_ptx
from shaderlift import Job, TranslationError, translate
from shaderlift.frontends.maxwell.lift import lift
from shaderlift.ir import resources

SIZES = {".U8": (1, False), ".S8": (1, True), ".U16": (2, False), ".S16": (2, True), "": (4, False), ".64": (8, False)}
# For each space: how to put the address of a thread's own 16 bytes in R8, the load and the store.
SPACES = {
    "global": ("ISCADD R8.CC, R20, c[0x0][0x150], 0x4; IADD.X R9, RZ, c[0x0][0x154]", "LDG.E", "STG.E"),
    "shared": ("SHL R8, R20, 0x4", "LDS", "STS"),
    "local": ("LOP32I.AND R8, R7, 0x30", "LDL", "STL"),
    "generic shared": ("ISCADD R8, R20, c[0x0][0x0], 0x4; MOV R9, RZ", "LD.E", "ST.E"),
    "generic local": ("MOV R8, c[0x0][0x4]; MOV R9, RZ", "LD.E", "ST.E"),
    "generic global": ("ISCADD R8.CC, R20, c[0x0][0x150], 0x4; IADD.X R9, RZ, c[0x0][0x154]", "LD.E", "ST.E"),
}


def as_bytes(*words):
    return bytearray(np.array(words, np.uint32).tobytes())


def read(data, offset, size, is_signed):
    number = int.from_bytes(data[offset : offset + size], "little", signed=is_signed)
    return pair(number) if size == 8 else number


@pytest.mark.parametrize("space", SPACES)
def test_every_width_in_every_space(space):
    address, load, store = SPACES[space]
    fill = f"{address}; {store}.128 [R8], R4; IADD R8, R8, 0x10"
    meanings = {}
    for suffix, (size, is_signed) in SIZES.items():
        offset = 16 - size if size > 2 else 8 + size

        def overwritten(a, b, c, d, size=size, offset=offset):
            data = as_bytes(a, b, c, d)
            data[offset : offset + size] = as_bytes(a, b)[:size]
            return read(data, 8, 8, False)

        meanings[f"{fill}; {load}{suffix} R0, [R8+{offset - 16:#x}]"] = lambda *words, at=(offset, size, is_signed): (
            read(as_bytes(*words), *at)
        )
        meanings[f"{fill}; {store}{suffix} [R8+{offset - 16:#x}], R4; {load}.64 R0, [R8+-0x8]"] = overwritten
    # The destination overlaps the address.
    meanings[f"{fill}; {load}.128 R8, [R8+-0x10]; MOV R0, R9; MOV R1, R11"] = lambda a, b, c, d: (b, d)
    check(meanings, shared=4096, local_memory=64)


def test_generic_pointers_from_the_compiler():
    source = """
        .shared .b32 common[256]; .local .b32 own[4]; .reg .b64 P<3>;
        cvta.shared.u64 P0, common; cvta.local.u64 P1, own;
        mul.wide.u32 X, thread, 4; add.u64 P0, P0, X; add.u64 P2, scratch, X; add.u64 P1, P1, 8;
        st.u32 [P0], 1; st.u32 [P1], 2; st.u32 [P2], 3;
        and.b32 x, a, 1; setp.ne.u32 p, x, 0; and.b32 x, a, 2; setp.ne.u32 q, x, 0;
        selp.b64 R, P0, P1, p; selp.b64 R, P2, R, q;
        ld.u32 r, [R]; st.u32 [R], b; ld.volatile.u32 s, [P1];
    """
    check_ptx({source: lambda a, b, c, d: (3, 2) if a & 2 else (1, 2) if a & 1 else (2, b)})


@pytest.mark.parametrize("robust", [False, True])
def test_constant_banks(robust):
    bank = np.arange(0x4000, dtype=np.uint32) * np.uint32(0x9E3779B1)
    data, other = bank.tobytes(), np.arange(64, dtype=np.uint32)
    meanings = {
        f"LOP32I.AND R8, R4, {0x7FFF & -size:#x}; LDC{suffix} R0, c[0x3][R8+0x18]": (
            lambda a, b, c, d, size=size, is_signed=is_signed: read(data, (a & 0x7FFF & -size) + 24, size, is_signed)
        )
        for suffix, (size, is_signed) in SIZES.items()
    }
    meanings["LOP32I.AND R8, R4, 0xfffffff0; LDC R0, c[0x3][R8+-0x14]"] = lambda a, b, c, d: read(
        data, (a & ~15) - 20 & WORD, 4, False
    )
    meanings["MOV R0, c[0x3][-0x4]; LDC.U16 R1, c[0x3][-0x2]"] = lambda *_: (int(bank[-1]), int(bank[-1]) >> 16)

    def banked(address, offset=0):
        return read([data, other.tobytes(), b"", b""][address >> 16], (address & 0xFFFF) + offset, 4, False)

    meanings["LOP32I.AND R8, R4, 0x3003c; LDC.IS R0, c[0x3][R8+0x4]"] = lambda a, b, c, d: banked(a & 0x3003C, 4)
    meanings["MOV32I R8, 0xfffc; LDC.IL R0, c[0x3][R8+0x8]"] = lambda *_: 1
    check(meanings, buffers={"c3": bank, "c4": other}, banks=[3, 4], robust_buffers=robust)


ATOMICS = {
    "ADD": lambda old, x: old + x,
    "MIN": min,
    "MAX": max,
    "INC": lambda old, x: 0 if old >= x else old + 1,
    "DEC": lambda old, x: x if old == 0 or old > x else old - 1,
    "AND": lambda old, x: old & x,
    "OR": lambda old, x: old | x,
    "XOR": lambda old, x: old ^ x,
    "EXCH": lambda old, x: x,
}


@pytest.mark.parametrize(("space", "atom"), [("global", "ATOM.E"), ("shared", "ATOMS")])
def test_atomics(space, atom):
    address, load, store = SPACES[space]
    start, end = f"{address}; {store}.64 [R8], R4", f"{load}.64 R0, [R8]"
    meanings = {}
    for name, operation in ATOMICS.items():
        meanings[f"{start}; {atom}.{name} R1, [R8], R5; {load} R0, [R8]"] = lambda a, b, c, d, f=operation: (f(a, b), a)
        if name in ("INC", "DEC"):
            continue
        for kind, number in {"U64": int, "S64": lambda x: signed(x, 64)}.items():
            meanings[f"{start}; {atom}.{name}.{kind} RZ, [R8], R6; {end}"] = lambda a, b, c, d, f=operation, n=number: (
                pair(f(n(b << 32 | a), n(d << 32 | c)))
            )
        meanings[f"{start}; {atom}.{name}.S32 RZ, [R8+0x4], R6; {end}"] = lambda a, b, c, d, f=operation: (
            a,
            f(signed(b), signed(c)),
        )
    meanings |= {
        f"{start}; {atom}.CAS RZ, [R8], R5, R6; {end}": lambda a, b, c, d: (c if a == b else a, b),
        f"{start}; {atom}.CAS RZ, [R8], R5, RZ; {end}": lambda a, b, c, d: (0 if a == b else a, b),
        f"{start}; {atom}.CAS RZ, [R8], RZ, R6; {end}": lambda a, b, c, d: (a or c, b),
        f"{start}; MOV R12, R5; MOV R13, R5; MOV R14, R6; MOV R15, R7; {atom}.CAS.64 RZ, [R8], R12, R14; {end}": (
            lambda a, b, c, d: (c, d) if a == b else (a, b)
        ),
    }
    if space == "shared":
        meanings[f"{start}; MOV R1, R7; ATOMS.CAST.SPIN R0, [R8], R5, R6"] = lambda a, b, c, d: (a == b, d)
    check(meanings, shared=4096)


def test_float_atomics_from_every_thread():
    source = """
        MOV R8, c[0x0][0x150]; MOV R9, c[0x0][0x154]; I2F.F32.U32 R10, R20; RED.E.ADD.F32.FTZ.RN [R8], R10
        MOV32I R11, 0xbc003800; RED.E.ADD.F16x2.FTZ.RN [R8+0x4], R11
        F2F.F16.F32 R11, R10; RED.E.MAX.F16x2.FTZ.RN [R8+0x8], R11
    """
    scratch = run_code(program([source]), 1)[1][SCRATCH]
    assert scratch.view(np.float32)[0] == sum(range(THREADS))
    assert scratch.view(np.float16)[2:6].tolist() == [THREADS / 2, -THREADS, THREADS - 1, 0]


def test_a_local_access_past_the_end_harms_nothing():
    source = "STL [0xc], R5; LOP32I.AND R8, R4, 0xfffffffc; STL [R8], R6; LDL R0, [0xc]"
    inputs = [(4 * index, *words[1:]) if index < 8 else words for index, words in enumerate(INTEGERS)]
    check({source: lambda a, b, c, d: c if a & ~3 == 12 else b}, inputs, local_memory=16)


@pytest.mark.parametrize(
    ("source", "kind", "size"),
    [
        ("S2R R0, SR_TID.X; SHL R0, R0, 0x3; STS.64 [R0+0x100], R2", resources.SHARED, 0x100 + 8 * THREADS),
        ("LDG.E R0, [R2]; STS [R0], R2", resources.SHARED, 48 * 1024),
        ("LDG.E R0, [R2]; IMNMX.U32 R0, R0, 0x9, PT; SHL R0, R0, 0x2; STL [R0], R2", resources.LOCAL, 40),
        ("LDG.E R0, [R2]; STL [R0], R2; LDL R4, [R0+0x4]; STG.E [R2], R4", resources.LOCAL, 512 * 1024 + 16),
    ],
)
def test_memory_of_unstated_size_is_what_the_code_needs_or_the_most_there_is(source, kind, size):
    shader = lift(assemble(f"{source}; EXIT"), Job(stage="cs", local=[THREADS, 1, 1]))
    assert [4 * resource.words for resource in shader.resources if resource.kind == kind] == [size]


def test_a_generic_load_needs_no_shared_memory_in_code_that_has_none():
    source = "LEA R8.CC, R4, RZ; LEA.HI.X P0, R9, R4, RZ, R5; LD.E R0, [R8], P0; ST.E [R8], R0; EXIT"
    assert resources.SHARED not in [each.kind for each in lift(assemble(source), Job(stage="cs", abi="cuda")).resources]


def test_a_computed_bank_needs_the_job_to_say_which_are_bound():
    fields = job_of(program(["LDC.IS R0, c[0x3][R4]"]))
    with pytest.raises(TranslationError, match="`banks`"):
        translate(fields.pop("code"), Job(**fields))
