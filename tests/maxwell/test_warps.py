import pytest

from maxwell.kernels import INTEGERS, THREADS, WORD, check, job_of, program
from maxwell.ptx import check_ptx
from shaderlift import Job, translate
from support.tools import spirv_text

# The last input is the thread's number.
INPUTS = [(a, b, c, thread) for thread, (a, b, c, _) in enumerate(INTEGERS)]
HOSTS = [{}, {"subgroup": 1}]
# In PTX, from this thread's word and another lane's. Each leaves the other's `a` in `r`.
GLOBAL_EXCHANGES = [
    "st.global.u32 [{0}], a; bar.warp.sync -1; ld.global.u32 r, [{1}];",
    "red.global.add.u32 [{0}], a; bar.warp.sync -1; atom.global.add.u32 r, [{1}], 0;",
    "st.global.u32 [{0}], b; bar.warp.sync -1; st.global.u32 [{1}], a; bar.sync 0; ld.global.u32 r, [{0}];",
    "st.global.u32 [{0}], a; bar.sync 0; ld.global.u32 r, [{1}]; bar.warp.sync -1; st.global.u32 [{0}], b;",
]
# Only Maxwell promises these.
LOCKSTEP_EXCHANGES = [
    "st.global.u32 [{0}], a; membar.cta; ld.global.u32 r, [{1}];",
    "st.volatile.global.u32 [{0}], a; ld.volatile.global.u32 r, [{1}];",
]


def warp_of(thread):
    return INPUTS[thread & ~31 :][:32]


def shuffled(mode, thread, operand, control):
    lane, segment = thread & 31, control >> 8 & 31
    operand, bound = operand & 31, lane & segment | control & 31 & ~segment
    source = {
        "IDX": lane & segment | operand & ~segment,
        "UP": lane - operand,
        "DOWN": lane + operand,
        "BFLY": lane ^ operand,
    }[mode]
    in_range = source >= bound if mode == "UP" else source <= bound
    return warp_of(thread)[source if in_range else lane][0], in_range


@pytest.mark.parametrize("host", HOSTS)
def test_shuffles_with_their_clamps_and_predicates(host):
    meanings = {}
    for mode in ("IDX", "UP", "DOWN", "BFLY"):
        meanings[f"SHFL.{mode} P0, R0, R4, R5, R6; P2R R1, PR, RZ, 0x1"] = lambda a, b, c, thread, mode=mode: shuffled(
            mode, thread, b, c
        )
        for control in (0, 0x1F, 0x1C03, 0x181F):
            meanings[f"SHFL.{mode} P0, R0, R4, 0x1, {control:#x}; P2R R1, PR, RZ, 0x1"] = (
                lambda a, b, c, thread, mode=mode, control=control: shuffled(mode, thread, 1, control)
            )
    check(meanings, INPUTS, **host)


def ballot(thread, holds):
    return sum(bool(holds(*words)) << lane for lane, words in enumerate(warp_of(thread)))


@pytest.mark.parametrize("host", HOSTS)
def test_votes_count_only_the_lanes_that_run_them(host):
    bits, save = "R2P PR, R4, 0x3", "P2R R1, PR, RZ, 0x4"
    check(
        {
            f"{bits}; VOTE.ANY R0, PT, !P0": lambda a, b, c, thread: ballot(thread, lambda a, *_: ~a & 1),
            f"{bits}; @P1 VOTE.ALL R0, PT, P0": lambda a, b, c, thread: (
                a & 2 and ballot(thread, lambda a, *_: a & 3 == 3)
            ),
            f"ISETP.LT.AND P0, PT, R7, 0x28, PT; VOTE.EQ P2, P0; {save}": lambda a, b, c, thread: (
                0,
                4 * (thread >> 5 != 1),
            ),
            f"ISETP.LT.AND P0, PT, R7, 0x28, PT; VOTE.ALL P2, P0; {save}": lambda a, b, c, thread: (
                0,
                4 * (thread < 32),
            ),
            # Lanes that leave a loop at different times are together again at the target of its PBK.
            "LOP32I.AND R8, R4, 0x3; PBK done; again: IADD R8.CC, R8, -0x1; BRK CC.LT; BRA again;"
            "done: VOTE.ANY R0, PT, PT": lambda *_: WORD,
        },
        INPUTS,
        **host,
    )


def test_system_registers():
    check(
        {
            "S2R R0, SR_LANEID; S2R R1, SR_EQMASK": lambda a, b, c, n: (n % 32, 1 << n % 32),
            "S2R R0, SR_LTMASK; S2R R1, SR_LEMASK": lambda a, b, c, n: ((1 << n % 32) - 1, (2 << n % 32) - 1),
            "S2R R0, SR_GTMASK; S2R R1, SR_GEMASK": lambda a, b, c, n: (-2 << n % 32, -1 << n % 32),
            "S2R R0, SR_TID; S2R R1, SR_VIRTID; BFE.U32 R1, R1, 0x608": lambda a, b, c, n: (n, n >> 5),
        },
        INPUTS,
    )


def test_barriers_that_count():
    odd = sum(a & 1 for a, *_ in INPUTS)
    result = "B2R.RESULT RZ, P1; P2R R0, PR, RZ, 0x2"
    check(
        {
            "R2P PR, R4, 0x1; BAR.RED.POPC 0x0, P0; B2R.RESULT R0; BAR.RED.POPC 0x1, 0x100, !P0; B2R.RESULT R1": (
                lambda *_: (odd, THREADS - odd)
            ),
            f"BAR.RED.AND 0x0, P0; {result}": lambda *_: 0,
            f"BAR.RED.AND 0x0, PT; {result}": lambda *_: 2,
            f"BAR.RED.OR 0x0, P0; {result}": lambda *_: 2,
        },
        INPUTS,
    )


def test_threads_that_have_ended_do_not_spoil_a_barrier_s_and():
    text = "ISETP.GE.AND P0, PT, R7, 0x40, PT; @P0 EXIT; BAR.RED.AND 0x0, PT; B2R.RESULT RZ, P1; P2R R0, PR, RZ, 0x2"
    check({text: lambda a, b, c, thread: 2 if thread < 64 else 0}, INPUTS, on="reference")


@pytest.mark.parametrize("host", HOSTS)
def test_a_warp_needs_no_barrier_to_share_memory(host):
    reduction = """
        SHL R8, R20, 0x2; STS [R8], R4; LOP32I.AND R9, R20, 0x1f; MOV R10, 0x10
        halve: SSY added; ISETP.GE.AND P0, PT, R9, R10, PT; @P0 SYNC
        ISCADD R11, R10, R8, 0x2; LDS R11, [R11]; LDS R12, [R8]; IADD R12, R12, R11; STS [R8], R12; SYNC
        added: SHR.U32 R10.CC, R10, 0x1; BRA CC.NE, halve
        LOP32I.AND R8, R8, 0x380; LDS R0, [R8]
    """
    check({reduction: lambda a, b, c, thread: sum(words[0] for words in warp_of(thread))}, INPUTS, shared=1024, **host)


def test_a_barrier_for_32_threads_is_the_warps_own():
    swap = """
        SHL R8, R20, 0x2; STS [R8], R4; SHR.U32 R9, R20, 0x5; LOP32I.XOR R8, R8, 0x7c
        ISETP.EQ.AND P0, PT, R9, 0x2, PT; @!P0 BAR.SYNC R9, 0x20; @!P0 LDS R0, [R8]
    """
    check({swap: lambda a, b, c, thread: 0 if thread >> 5 == 2 else INPUTS[thread ^ 31][0]}, INPUTS, shared=1024)


def test_a_store_after_a_fence_waits_for_the_warps_loads():
    rotation = """
        SHL R8, R20, 0x2; STS [R8], R4; BAR.SYNC 0x0
        LOP32I.XOR R9, R8, 0x7c; LDS R10, [R9]; NOP; STS [R8], R10; BAR.SYNC 0x0; LDS R0, [R8]
    """
    check({rotation: lambda a, b, c, thread: INPUTS[thread ^ 31][0]}, INPUTS)


def test_code_with_barriers_does_not_depend_on_its_warp():
    source = "SHL R8, R20, 0x2; STS [R8], R4; BAR.SYNC 0x0; LDS R0, [R8+0x4]; STS [R8+0x800], R0"
    fields = job_of(program([source]))
    assert spirv_text(translate(fields.pop("code"), Job(**fields)).output).count("OpControlBarrier") == 1


@pytest.mark.parametrize("exchange", GLOBAL_EXCHANGES + LOCKSTEP_EXCHANGES)
def test_a_warp_passes_data_through_global_memory(exchange):
    own = "mad.wide.u32 A, thread, 4, scratch; xor.b32 x, thread, 31; mad.wide.u32 B, x, 4, scratch; "
    check_ptx({own + exchange.format("A", "B"): lambda a, b, c, thread: INPUTS[thread ^ 31][0]}, INPUTS, subgroup=1)


def test_plain_global_accesses_do_not_depend_on_the_warp():
    fields = job_of(program(["STG.E [R22+0x4000], R4; LDG.E R0, [R22+0x4008]"]))
    assert "OpControlBarrier" not in spirv_text(translate(fields.pop("code"), Job(**fields)).output)
