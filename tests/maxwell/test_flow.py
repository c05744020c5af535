import struct

import pytest

from maxwell.assembler import assemble, split
from maxwell.kernels import check, parameters, signed
from maxwell.ptx import check_ptx
from shaderlift import Job, TranslationError, translate
from shaderlift.frontends.maxwell.syntax import blocks
from support.tools import spirv_val

BITS = "R2P PR, R4, 0x7f"


def refusal(code, **fields):
    with pytest.raises(TranslationError) as caught:
        translate(assemble(code) if isinstance(code, str) else code, Job(stage="cs", **fields))
    assert caught.value.kind != "InternalError"
    return caught.value


def test_a_pop_unwinds_to_an_entry_of_its_own_kind():
    source = f"""{BITS}
        PBK broken; PCNT continued; SSY synced
        @P0 BRK; @P1 CONT; SYNC
        synced: IADD R0, R0, 0x1; CONT
        continued: IADD R0, R0, 0x10; BRK
        broken: IADD R0, R0, 0x100
    """
    returning = f"{BITS}; PRET back; SSY inner; @P2 RET; SYNC; inner: MOV R0, R5; RET; back: IADD R0, R0, 0x1"
    check(
        {
            source: lambda a, b, c, d: 0x100 if a & 1 else 0x110 if a & 2 else 0x111,
            returning: lambda a, b, c, d: 1 if a & 4 else b + 1,
        }
    )


@pytest.mark.parametrize(("push", "pop"), [("SSY", "SYNC"), ("PBK", "BRK"), ("PEXIT", "EXIT"), ("NOP #", "BRA")])
def test_negation_covers_the_predicate_and_not_the_condition(push, pop):
    meanings = {}
    for name, guard in {"plain": "@P0", "negated": "@!P0"}.items():
        target = f", {name}" if pop == "BRA" else ""
        last = f"{pop} {name}" if pop == "BRA" else pop
        source = (
            f"{BITS}; {push} {name}\n IADD RZ.CC, R5, -R6; {guard} {pop} CC.LT{target}; MOV R0, 0x1; {last}; {name}:"
        )
        meanings[source] = lambda a, b, c, d, name=name: not (a & 1 == (name == "plain") and signed(b) < signed(c))
    check(meanings)


def test_a_loop_may_leave_entries_for_its_break_to_unwind():
    source = """
        LOP32I.AND R8, R4, 0x7; PBK done
        again: SSY never; ISETP.EQ.AND P0, PT, R8, RZ, PT; @P0 BRK
        IADD R0, R0, R5; IADD R8, R8, -0x1; BRA again
        never: MOV R0, RZ; BRK
        done:
    """
    check({source: lambda a, b, c, d: (a & 7) * b})


def test_a_pop_to_what_a_loop_left_behind_is_refused():
    error = refusal("again: SSY join; @P0 BRA again; SYNC; join: SYNC")
    assert error.offset == 40


def test_a_subroutine_returns_to_each_caller_and_may_exit():
    routines = """
        twice: CAL once; CAL once; RET
        once: SSY joined; @P1 SYNC; IADD R0, R0, R5; @P2 RET; SYNC; joined: IADD R0, R0, 0x1; RET
        leave: @P3 EXIT; RET
    """

    def step(a, b):
        return 1 if a & 2 else b if a & 4 else b + 1

    check(
        {
            f"{BITS}; CAL twice; CAL once": lambda a, b, c, d: 3 * step(a, b),
            "CAL leave; MOV R0, 0x7": lambda a, b, c, d: 0 if a & 8 else 7,
        },
        after=routines,
    )


def test_recursion():
    fibonacci = """
        fib: ISETP.LT.AND P0, PT, R8, 0x2, PT; @P0 IADD R0, R0, R8; @P0 RET
        SSY joined; IADD R8, R8, -0x1; CAL fib; SYNC
        joined: IADD R8, R8, -0x1; CAL other; IADD R8, R8, 0x2; RET
        other: CAL fib; RET
    """
    numbers = [0, 1, 1, 2, 3, 5, 8, 13]
    check(
        {
            "LOP32I.AND R8, R4, 0x7; CAL fib": lambda a, b, c, d: numbers[a & 7],
            "LOP32I.AND R8, R5, 0x7; CAL other": lambda a, b, c, d: numbers[b & 7],
        },
        after=fibonacci,
    )


def test_a_thread_ends_where_its_recursion_overflows():
    descent = "down: IADD R8.CC, R8, -0x1; RET CC.EQ; CAL down; IADD R0, R0, 0x1; RET"
    source = "LOP32I.AND R8, R4, 0x3; IADD R8, R8, 0x3ff; CAL down"
    check({source: lambda a, b, c, d: [1022, 1023, 0, 0][a & 3]}, after=descent)


def test_calls_through_pointers_nest_and_recur():
    subroutines = """
        .func (.reg .b32 r) twice(.reg .b32 n) { add.u32 r, n, n; }
        .func (.reg .b32 r) bits(.reg .b32 n) {
            mov.b32 r, 0; .reg .pred more;
            again: add.u32 r, r, 1; shr.u32 n, n, 1; setp.ne.u32 more, n, 0; @more bra again;
        }
        .func (.reg .b32 r) either(.reg .b32 n) {
            .reg .b64 f, g; .reg .b32 m; .reg .pred odd;
            and.b32 m, n, 1; setp.ne.u32 odd, m, 0; mov.u64 f, either; mov.u64 g, twice; selp.b64 f, f, g, odd;
            kind: .callprototype (.reg .b32 _) _ (.reg .b32 _);
            shr.u32 m, n, 1; call (m), f, (m), kind; add.u32 r, m, 3;
        }
    """
    source = """
        setp.lt.s32 p, b, 0; mov.u64 X, either; mov.u64 R, bits; selp.b64 X, X, R, p;
        kind: .callprototype (.reg .b32 _) _ (.reg .b32 _);
        call (r), X, (a), kind; call (s), twice, (c);
    """

    def either(n):
        return 3 + (either(n >> 1) if n & 1 else n)

    meaning = {source: lambda a, b, c, d: (either(a) if b >> 31 else max(a.bit_length(), 1), 2 * c)}
    bank = parameters()
    struct.pack_into("<I", bank, 0x20, 1024)
    check_ptx(meaning, declarations=subroutines, local_memory=1024, buffers={"c0": bank})


SWITCH = """
    IMNMX.U32 R8, R4, 0x3, PT; SHL R8, R8, 0x2; LDC R8, c[0x1][R8+0x8]
    SSY done; jump: BRX R8 -0x8
    first: MOV R0, 0x1; second: IADD R0, R0, 0x2; SYNC
    third: MOV R0, 0x10; SYNC
    done:
"""


def table():
    _, labels = split(SWITCH)
    # The table is relative to the BRX, and the snippet starts at the same place in a group wherever it is put.
    entries = [labels[name] - labels["jump"] for name in ("third", "first", "third", "second")]
    return struct.pack("<II4iI", 0xDEAD, 0xBEEF, *entries, 0x7FFFFFF0)


def test_a_jump_table_with_shuffled_and_repeated_targets():
    bank = table()
    check({"NOP; " + SWITCH: lambda a, b, c, d: [16, 3, 16, 2][min(a, 3)]}, c1=bank.hex(), buffers={"c1": bank})


def test_a_jump_table_whose_index_is_biased():
    bank = table()
    source = SWITCH.replace("IMNMX.U32 R8, R4, 0x3, PT", "LOP32I.AND R8, R4, 0x3")
    source = source.replace("LDC R8, c[0x1][R8+0x8]", "IADD32I R8, R8, 0x8008; LDC R8, c[0x1][R8+-0x8000]")
    check({source: lambda a, b, c, d: [16, 3, 16, 2][a & 3]}, c1=bank.hex(), buffers={"c1": bank})


def test_a_table_whose_index_has_no_bound_ends_at_its_padding():
    bank = table()[:-4] + bytes(16)
    source = "NOP; " + SWITCH.replace("IMNMX.U32 R8, R4, 0x3, PT", "LOP32I.AND R8, R4, 0x3")
    check({source: lambda a, b, c, d: [16, 3, 16, 2][a & 3]}, c1=bank.hex(), buffers={"c1": bank})
    code = assemble(source + "EXIT")
    assert all(8 not in successors for *_, successors in blocks(code, Job(stage="cs", c1=bank)))


def test_junk_after_the_code_changes_nothing():
    code, job = assemble(SWITCH + "STG.E [R2], R0; EXIT"), Job(stage="cs", c1=table())
    assert translate(code + b"\xff" * 999, job).output == translate(code, job).output


@pytest.mark.parametrize("size", [0, 8, 20])
def test_a_jump_table_beyond_the_bank_is_refused(size):
    assert "`c1`" in refusal(SWITCH + "EXIT", c1=table()[:size]).cause


@pytest.mark.parametrize(
    ("source", "offset", "cause"),
    [
        ("NOP; SYNC", 16, "no SSY"),
        ("SSY end; BRK; end: EXIT", 16, "no PBK"),
        ("BRA 0x1000", 8, "outside the code"),
        ("BRA 0x14; EXIT", 8, "between instructions"),
        ("NOP; NOP; NOP", 32, "cut short"),
        ("BRX R0; EXIT", 8, "table"),
        ("LDC R0, c[0x3][R1]; BRX R0; EXIT", 16, "bank 3"),
        ("JMP 0x10; EXIT", 8, "absolute"),
        ("LEPC R0; EXIT", 8, "where the code was loaded"),
        ("CS2R R0, SR_PM0; EXIT", 8, "system register"),
        ("BAR.SYNC 0x1, 0x40; EXIT", 8, "`local` gives fewer"),
        ("S2R R0, SR_LANEID; BAR.SYNC 0x1, R0; EXIT", 16, "part of the workgroup"),
    ],
)
def test_a_refusal_names_the_place_and_the_cause(source, offset, cause):
    error = refusal(source)
    assert (error.offset, cause in error.cause) == (offset, True)


def test_subroutines_that_double_at_each_level_meet_the_limit():
    levels = [f"level{n}: {'NOP;' * 200} CAL level{n + 1}; CAL level{n + 1}; RET" for n in range(30)]
    assert refusal(";".join(["CAL level0; EXIT", *levels, "level30: RET"])).kind == "Limit"


def test_a_branch_may_land_on_a_scheduling_word():
    spirv_val(translate(assemble("@P0 BRA 0x20; NOP; NOP; EXIT"), Job(stage="cs")).output)


def test_lanes_vote_apart_between_a_loop_and_its_break():
    source = """
        LOP.AND R2, R20, 0x3; MOV R3, RZ; PBK met
        again: ISETP.NE.AND P0, PT, R2, R3, PT; IADD R3, R3, 0x1; @P0 BRA again
        VOTE.ANY R0, PT, PT; BRK
        met: SHR.U32 R0, R0, R2
    """
    check({source: lambda a, b, c, d: 0x11111111})


@pytest.mark.parametrize("between", ["NOP", "SSY joined; @P1 SYNC; IADD R1, R2, RZ; SYNC; joined: MOV R1, RZ"])
def test_lanes_that_leave_a_loop_apart_meet_at_a_barrier(between):
    """ptxas -O1 writes this, with no SSY around the loop."""
    source = f"""
        LOP.AND.NZ P1, R2, R20, 0x3; MOV R3, RZ; PBK met
        again: ISETP.NE.AND P0, PT, R2, R3, PT; IADD R3, R3, 0x1; @P0 BRA again
        {between}; BAR.SYNC 0x0; VOTE.ANY R0, PT, PT; BRK
        met: NOP
    """
    check({source: lambda a, b, c, d: 0xFFFFFFFF}, on="reference")


def test_lanes_that_leave_an_entry_behind_meet_the_others_at_a_barrier():
    """ptxas writes this where a goto leaves a loop."""
    source = """
        LOP.AND.NZ P0, RZ, R20, 0x1; LOP.AND.NZ P1, RZ, R20, 0x2; @P0 BRA shared
        SSY popped; @P1 SYNC; BRA shared
        popped: MOV32I R1, 0x7
        shared: BAR.SYNC 0x0; VOTE.ANY R0, PT, PT
    """
    inputs = [(thread, 0, 0, 0) for thread in range(256)]
    check({source: lambda a, b, c, d: (0xFFFFFFFF, 7 * (a & 3 == 2))}, inputs, on="reference")
