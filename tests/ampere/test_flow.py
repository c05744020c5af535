import struct

import pytest

import shaderlift
from ampere.assembler import assemble
from ampere.kernels import check, check_ptx, cubin, program

JOB = shaderlift.Job(isa="ampere", stage="cs", abi="cuda")
FIBONACCI = """
    .func (.reg .b32 r) fibonacci(.reg .b32 n) {
        .reg .b32 x, y; .reg .pred small;
        mov.b32 r, n; setp.lt.u32 small, n, 2; @small ret;
        sub.u32 x, n, 1; call (x), fibonacci, (x); sub.u32 y, n, 2; call (y), fibonacci, (y); add.u32 r, x, y; ret;
    }
"""


def test_both_predicates_of_a_branch_count_and_each_is_negated_alone():
    def meaning(guard, own):
        return lambda a, *_: not (a & 1 != guard and a >> 1 & 1 != own)

    jump = "R2P PR, R4, 0x3; @{0}P0 BRA {1}P1, over{2}; MOV R0, 0x1; over{2}: NOP"
    check({jump.format("!" * g, "!" * o, 2 * g + o): meaning(g, o) for g in (0, 1) for o in (0, 1)})


def test_a_branch_on_a_uniform_predicate():
    test = "ULDC UR4, c[0x0][0x178]; UISETP.NE.AND UP0, UPT, UR4, URZ, UPT; "
    check({test + "BRA.U !UP0, x; MOV R0, 0x1; x: BRA.U UP0, y; MOV R1, 0x1; y: NOP": lambda *_: (1, 0)})


def test_calls_that_are_conditional_nested_or_only_jumps():
    subroutines = """
        outer: MOV R12, resume; CALL.REL.NOINC inner; resume: @P1 RET.REL.NODEC R10 0x0; MOV R1, 0x7
        RET.REL.NODEC R10 0x0
        inner: IADD3 R0, R0, 0x3, RZ; RET.REL.NODEC R12 0x0
    """
    check(
        {
            "R2P PR, R4, 0x3; MOV R10, back; @P0 CALL.REL.NOINC outer; back: NOP": lambda a, *_: (
                3 * (a & 1),
                7 * (a & 3 == 1),
            ),
            "top: IADD3 R0, R0, 0x1, RZ; ISETP.GE.AND P0, PT, R0, 0x5, PT; @P0 CALL.REL.NOINC out; BRA top; out: NOP": (
                lambda *_: 5
            ),
        },
        after=subroutines,
    )


def test_a_return_offset_may_be_set_in_an_earlier_block_or_in_the_subroutine():
    early = (
        "MOV R10, back; R2P PR, R4, 0x1; @P0 BRA on; " + "DEPBAR; " * 9 + "on: CALL.REL.NOINC sub; back: MOV R1, 0x2"
    )
    check(
        {early: lambda *_: (3, 2), "CALL.REL.NOINC only; again: MOV R1, 0x4": lambda *_: (5, 4)},
        after="sub: MOV R0, 0x3; RET.REL.NODEC R10 0x0; only: MOV R0, 0x5; MOV R12, again; RET.REL.NODEC R12 0x0",
    )


def test_an_exit_inside_a_subroutine_ends_the_thread():
    check(
        {"R2P PR, R4, 0x1; MOV R10, back; CALL.REL.NOINC sub; back: MOV R0, 0x9": lambda a, *_: 0 if a & 1 else 9},
        after="sub: @P0 EXIT; RET.REL.NODEC R10 0x0",
    )


def test_a_jump_table_in_unoptimised_code():
    """Its index is biased, and its entry goes through copies."""
    jump = """LOP3.LUT R2, R4, 0x4, RZ, 0xc0, !PT; IADD3 R2, R2, 0x8000, RZ; LDC R2, c[0x2][R2+-0x8000]
        MOV R8, R2; MOV R9, RZ; BRX R8 0x0; IADD3 R0, R0, 0x1, RZ; IADD3 R0, R0, 0x2, RZ"""
    check(
        {jump: lambda a, *_: 2 if a & 4 else 3},
        c2=bytes([0, 0, 0, 0, 16, 0, 0, 0]),
        buffers={"c2": bytes([0, 0, 0, 0, 16, 0, 0, 0])},
    )


def test_recursion():
    numbers = [0, 1, 1, 2, 3, 5, 8, 13]
    call = "and.b32 u, a, 7; call (r), fibonacci, (u);"
    check_ptx({call: lambda a, *_: numbers[a & 7]}, before=FIBONACCI, local_memory=512)


def test_calls_through_pointers():
    functions = """
        .func (.reg .b32 r) triple(.reg .b32 n) { mul.lo.u32 r, n, 3; ret; }
        .func (.reg .b32 r) tenth(.reg .b32 n) { .reg .pred p; mov.u32 r, 7; setp.eq.u32 p, n, 0; @p ret;
            div.u32 r, 1000000, n; ret; }
        .func (.reg .b32 r) same(.reg .b32 n) { .reg .f32 x; cvt.rn.f32.u32 x, n; div.rn.f32 x, x, x; mov.b32 r, x;
            ret; }
        .func (.reg .b32 r) apply(.reg .b64 f, .reg .b32 n) {
            one: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (r), f, (n), one; add.u32 r, r, 1; ret; }
    """
    choose = "and.b32 u, b, 1; setp.eq.u32 yes, u, 0; mov.u64 p, triple; mov.u64 q, tenth; selp.b64 p, p, q, yes; "
    choose += "call (s), same, (7); xor.b32 s, s, 0x3f800000; "
    direct = "one: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (r), p, (a), one;"
    nested = (
        "mov.u64 q, apply; two: .callprototype (.reg .b32 _) _ (.reg .b64 _, .reg .b32 _); call (r), q, (p, a), two;"
    )

    def meaning(a, b, *_):
        return (1000000 // a if a else 7) if b & 1 else 3 * a

    meanings = {choose + direct: meaning, choose + nested: lambda *words: meaning(*words) + 1}
    check_ptx(meanings, before=functions, local_memory=64)


def test_a_cubin_whose_stack_has_no_size_is_refused_without_one():
    with pytest.raises(shaderlift.TranslationError, match="`local_memory`"):
        shaderlift.translate(cubin(["call (r), fibonacci, (a);"], FIBONACCI))


def test_a_return_to_another_place_is_refused():
    code = assemble("MOV R2, back; CALL.REL.NOINC sub; back: EXIT; sub: MOV R2, 0x0; RET.REL.NODEC R2 0x0")
    with pytest.raises(shaderlift.TranslationError, match="does not return"):
        shaderlift.translate(code, JOB)


def switch(bound):
    text = f"""LOP3.LUT R2, R4, 0x3, RZ, 0xc0, !PT; {bound}; SHF.L.U32 R2, R2, 0x2, RZ; LDC R2, c[0x2][R2+0x4]
        BRX R2; MOV R0, 0xa; BRA end; MOV R0, 0xb; BRA end; MOV R0, 0xc; end: MOV R1, c[0x2][0x14]"""
    return text, struct.pack("<6I", 0xBAD, 0x40, 0, 0x20, 0x40, 0x10)


@pytest.mark.parametrize("bound", ["NOP", "IMNMX.U32 R2, R2, 0x3, PT"])
def test_a_jump_table_is_shuffled_repeats_targets_and_is_followed_by_a_constant(bound):
    text, table = switch(bound)
    check({text: lambda a, *_: ([12, 10, 11, 12][a & 3], 0x10)}, c2=table.hex())


def test_a_jump_table_beyond_its_bank_is_refused():
    text, table = switch("IMNMX.U32 R2, R2, 0x3, PT")
    with pytest.raises(shaderlift.TranslationError, match="`c2` has 16 bytes"):
        shaderlift.translate(program([text]), JOB.replace(c2=table[:16].hex()))


def test_calls_that_multiply_are_refused_quickly():
    levels = [
        f"f{n}: MOV R{n}, a{n}; CALL.REL.NOINC f{n + 1}; a{n}: MOV R{n}, b{n}; CALL.REL.NOINC f{n + 1}\n"
        f"b{n}: {'RET.REL.NODEC R' + str(n - 1) + ' 0x0' if n else 'EXIT'}"
        for n in range(30)
    ]
    code = assemble("\n".join([*levels, "f30:" + "DEPBAR;" * 2000 + "RET.REL.NODEC R29 0x0"]))
    with pytest.raises(shaderlift.TranslationError, match="once for each call"):
        shaderlift.translate(code, JOB)


def test_threads_meet_after_a_loop_where_only_a_convergence_test_says_so():
    text = """LOP3.LUT R2, R20, 0x3, RZ, 0xc0, !PT
        top: ISETP.EQ.AND P0, PT, R2, 0x9, PT; @P0 BRA long
        IADD3 R2, R2, -0x1, RZ; ISETP.GE.AND P0, PT, R2, RZ, PT; @P0 BRA top
        BRA.DIV ~URZ, long; VOTE.ANY R0, PT, PT; STG.E.64 [R22.64], R0; EXIT
        long: @P1 BRA x; MOV R1, 0x1; x: @P2 BRA y; MOV R1, 0x2; y: NOP"""
    check({text: lambda *_: 0xFFFFFFFF})
