import numpy as np
import pytest

from ampere.kernels import cubin, program, run_code, run_ptx
from maxwell.kernels import INTEGERS, SCRATCH, THREADS, WORD
from maxwell.test_warps import GLOBAL_EXCHANGES

FIRST = np.array(INTEGERS, np.uint64)[:, 0].reshape(-1, 32)
LANES = np.arange(32)


def low_words(row):
    return (np.array(row, np.uint64) & WORD).reshape(-1, 32)


def test_reductions_and_matches_stay_within_each_lanes_own_mask():
    mask = "and.b32 u, t, 1; mov.u32 v, 0x55555555; shl.b32 v, v, u; "
    sums, matches, same = run_ptx(
        [
            mask + "redux.sync.add.u32 r, a, v;",
            mask + "and.b32 w, a, 3; match.any.sync.b32 r, w, v;",
            "shr.u32 w, t, 5; setp.eq.u32 yes, t, 7; selp.b32 x, 1, 0, yes; mov.b64 p, {w, x};"
            "match.all.sync.b64 r, p, -1;",
        ]
    )
    together = LANES[:, None] % 2 == LANES % 2
    assert (low_words(sums) == (FIRST[:, None, :] * together).sum(2) & WORD).all()
    alike = (FIRST[:, :, None] & 3 == FIRST[:, None, :] & 3) & together
    assert (low_words(matches) == (alike.astype(np.int64) << LANES).sum(2)).all()
    assert same == [0] * 32 + [WORD] * (THREADS - 32)


def test_a_uniform_register_that_one_lane_writes_is_read_by_all():
    one = "S2R R2, SR_LANEID; ISETP.EQ.AND P0, PT, R2, 0x5, PT; @P0 R2UR UR4, R4; MOV R0, UR4"
    (row,), _ = run_code(program([one]), 1)
    assert (low_words(row) == FIRST[:, 5:6]).all()


def test_r2ur_says_which_threads_differ_from_the_first():
    (row,), _ = run_code(program(["LOP3.LUT R2, R4, 0x1, RZ, 0xc0, !PT; R2UR P0, URZ, R2; @P0 MOV R0, 0x1"]), 1)
    assert (low_words(row) == (FIRST ^ FIRST[:, :1]) & 1).all()


def test_a_warp_barrier_that_compiles_to_a_nop_still_orders_shared_memory():
    swap = """mov.u32 u, cells; mad.lo.u32 v, t, 4, u; st.volatile.shared.u32 [v], a; bar.warp.sync -1;
        xor.b32 w, t, 31; mad.lo.u32 v, w, 4, u; ld.volatile.shared.u32 r, [v];"""
    (row,) = run_ptx([swap], before=f".shared .u32 cells[{THREADS}];")
    assert (low_words(row) == FIRST[:, ::-1]).all()


@pytest.mark.parametrize("exchange", GLOBAL_EXCHANGES)
def test_a_warp_barrier_orders_global_memory(exchange):
    own = "ld.param.u64 q, [scratch]; mad.wide.u32 p, t, 4, q; xor.b32 w, t, 31; mad.wide.u32 q, w, 4, q; "
    (row,) = run_ptx([own + exchange.format("p", "q")], subgroup=1)
    assert (low_words(row) == FIRST[:, ::-1]).all()


def test_a_barrier_for_32_threads_is_the_warps_own():
    swap = """mov.u32 u, cells; mad.lo.u32 v, t, 4, u; st.volatile.shared.u32 [v], a; shr.u32 w, t, 5; bar.sync w, 32;
        xor.b32 w, t, 31; mad.lo.u32 v, w, 4, u; ld.volatile.shared.u32 r, [v];"""
    (row,) = run_ptx([swap], before=f".shared .u32 cells[{THREADS}];")
    assert (low_words(row) == FIRST[:, ::-1]).all()


def test_a_matrix_is_transposed_between_lanes():
    (row,) = run_ptx(["movmatrix.sync.aligned.m8n8.trans.b16 r, a;"])
    before, after = (words.astype(np.uint32).view(np.uint16).reshape(-1, 8, 8) for words in (FIRST, low_words(row)))
    assert (after == before.transpose(0, 2, 1)).all()


@pytest.mark.parametrize(("kind", "depth"), [("bf16", 8), ("bf16", 16), ("tf32", 4), ("tf32", 8)])
def test_matrix_products_of_other_formats(kind, depth):
    per_word = 2 if kind == "bf16" else 1
    words = depth // (4 * per_word)
    numbers = np.random.default_rng(depth).integers(-9, 10, (THREADS, 4, per_word)).astype(np.float32)
    inputs = numbers.view(np.uint32)[..., 0] if per_word == 1 else (numbers.view(np.uint32) >> 16) @ [1, 1 << 16]
    left, right = ", ".join("abcd"[: 2 * words]), ", ".join("dc"[:words])
    product = f"""mov.u32 x, 0; mma.sync.aligned.m16n8k{depth}.row.col.f32.{kind}.{kind}.f32
        {{%s}}, {{{left}}}, {{{right}}}, {{x, x, x, x}};"""
    rows = run_ptx([product % "r, s, u, v", product % "u, v, r, s"], inputs.tolist())

    def tile(register):
        return numbers[:, register].reshape(-1, 8, 4 * per_word)

    b = np.concatenate([tile(3 - word) for word in range(words)], 2)
    for half, row in enumerate(rows):
        a = np.concatenate([tile(2 * word + half) for word in range(words)], 2)
        assert (np.array(row, np.uint64).view(np.float32).reshape(-1, 8, 8) == a @ b.transpose(0, 2, 1)).all()


def test_products_of_bytes_wrap_or_saturate():
    words = np.array(INTEGERS, np.uint32)
    small = "mma.sync.aligned.m8n8k16.row.col.s32.s8.u8.s32 {r, s}, {a}, {b}, {c, d};"
    large = (
        "mma.sync.aligned.m16n8k32.row.col.satfinite.s32.u8.s8.s32 {u, v, r, s}, {a, b, c, d}, {b, a}, {a, b, c, d};"
    )
    wrapped, saturated = (np.array(row, np.uint64).view(np.int32).reshape(-1, 8, 8) for row in run_ptx([small, large]))

    def tile(registers, kind):
        return np.concatenate([words[:, each].copy().view(kind).reshape(-1, 8, 16) for each in registers], 2).astype(
            int
        )

    added = words[:, 2:].copy().view(np.int32).reshape(-1, 8, 8)
    assert (wrapped == (tile([0], np.int8) @ tile([1], np.uint8).transpose(0, 2, 1) + added).astype(np.int32)).all()
    exact = tile([1, 3], np.uint8) @ tile([1, 0], np.int8).transpose(0, 2, 1) + added
    assert (saturated == exact.clip(-(2**31), 2**31 - 1)).all()
    assert (saturated != exact).any()


def in_branches(odd, even, after=""):
    """The store keeps the compiler from joining the two arms."""
    return f"""and.b32 u, b, 1; setp.eq.u32 yes, u, 0; @yes bra even;
        {odd}; st.global.u32 [results+{8 * THREADS}], r; bra both; even: {even}; both: {after}"""


ODD = np.array(INTEGERS, np.uint64)[:, 1].reshape(-1, 32) & 1 == 1
SHUFFLE = "shfl.sync.bfly.b32 r, {}, {}, 31, {}"
SENT = np.where(ODD, 3 * FIRST, FIRST + 7) & WORD
ONCE = np.where(ODD, SENT[:, LANES ^ 1], SENT[:, LANES ^ 2])
SEND_ODD, SEND_EVEN = "mul.lo.u32 v, a, 3; ", "add.u32 v, a, 7; "
HALF = "and.b32 x, t, 16; shl.b32 x, 0xffff, x; "
OWN_CELL = "mov.u32 w, cells; mad.lo.u32 v, t, 4, w; xor.b32 x, t, 31; mad.lo.u32 x, x, 4, w; "
EXCHANGE = "st.volatile.shared.u32 [v], {}; bar.warp.sync -1; ld.volatile.shared.u32 r, [x]"
RENDEZVOUS = {
    "shuffles": (in_branches(SEND_ODD + SHUFFLE.format("v", 1, -1), SEND_EVEN + SHUFFLE.format("v", 2, -1)), ONCE),
    "of half a warp each": (
        HALF + in_branches(SEND_ODD + SHUFFLE.format("v", 1, "x"), SEND_EVEN + SHUFFLE.format("v", 2, "x")),
        ONCE,
    ),
    "two in a row, and one after": (
        in_branches(
            SEND_ODD + SHUFFLE.format("v", 1, -1) + "; redux.sync.add.u32 r, r, -1",
            SEND_EVEN + SHUFFLE.format("v", 2, -1) + "; redux.sync.add.u32 r, r, -1; add.u32 r, r, 1",
            SHUFFLE.format("r", 4, -1) + ";",
        ),
        (ONCE.sum(1)[:, None] + ~ODD[:, LANES ^ 4]) & WORD,
    ),
    "one arm has its own first": (
        "and.b32 u, b, 1; setp.ne.u32 yes, u, 0; vote.sync.ballot.b32 x, yes, -1; "
        + in_branches(
            SEND_ODD + "shfl.sync.bfly.b32 v, v, 0, 31, x; " + SHUFFLE.format("v", 1, -1),
            SEND_EVEN + SHUFFLE.format("v", 2, -1),
        ),
        ONCE,
    ),
    "in a loop": (
        "ld.param.u32 x, [scratch+4]; again: "
        + in_branches(SEND_ODD + SHUFFLE.format("v", 1, -1), SEND_EVEN + SHUFFLE.format("v", 2, -1), "add.u32 s, s, r;")
        + "sub.u32 x, x, 1; setp.ne.u32 yes, x, 0; @yes bra again; mov.u32 r, s;",
        ONCE * (SCRATCH >> 32) & WORD,
    ),
    "after a loop of its own": (
        in_branches(
            "and.b32 x, c, 3; spin: st.volatile.shared.u32 [cells], x; sub.s32 x, x, 1; setp.ge.s32 yes, x, 0;"
            f"@yes bra spin; {SEND_ODD}{SHUFFLE.format('v', 1, -1)}",
            SEND_EVEN + SHUFFLE.format("v", 2, -1),
        ),
        ONCE,
    ),
    "votes": (
        in_branches(*[f"setp.gt.u32 yes, a, {limit}; vote.sync.ballot.b32 r, yes, -1" for limit in (9, 0x8000)]),
        (np.where(ODD, FIRST > 9, FIRST > 0x8000).astype(np.int64) << LANES).sum(1)[:, None],
    ),
    "barriers": (
        OWN_CELL + in_branches(EXCHANGE.format("a"), EXCHANGE.format("t")),
        np.where(ODD, FIRST, np.arange(THREADS).reshape(-1, 32))[:, ::-1],
    ),
    "in branches that follow each other": (
        f"""and.b32 u, b, 1; setp.eq.u32 yes, u, 0; @yes bra between; {SEND_ODD}{SHUFFLE.format("v", 1, -1)};
        st.global.u32 [results+{8 * THREADS}], r; between: ld.volatile.global.u32 u, [p+4];
        and.b32 u, u, 1; setp.ne.u32 yes, u, 0; @yes bra both; {SEND_EVEN}{SHUFFLE.format("v", 2, -1)};
        st.global.u32 [results+{8 * THREADS}], r; both: bar.sync 0;""",
        ONCE,
    ),
    "in a subroutine": (in_branches(SEND_ODD + "call (r), swap, (v, 1)", SEND_EVEN + "call (r), swap, (v, 2)"), ONCE),
}
DECLARATIONS = f""".shared .u32 cells[{THREADS}];
    .func (.reg .b32 r) swap(.reg .b32 v, .reg .b32 n) {{ {SHUFFLE.format("v", "n", -1)}; ret; }}"""


@pytest.mark.parametrize("host", [{}, {"subgroup": 32, "on": "reference"}], ids=["device", "whole warps"])
@pytest.mark.parametrize("name", RENDEZVOUS)
def test_the_threads_of_one_mask_meet_from_different_branches(name, host):
    source, wanted = RENDEZVOUS[name]
    rows, _ = run_code(cubin([source], DECLARATIONS), 2, **host)
    assert (low_words(rows[0]) == wanted).all()


def test_they_also_meet_in_unoptimised_code_which_has_no_test_for_being_apart():
    arms = """MOV R8, -0x1; R2P PR, R5, 0x1; BSSY B0, after; @!P0 BRA even
        IMAD R2, R4, 0x3, RZ; MOV R3, 0x1; MOV R10, one; CALL.REL.NOINC swap; one: BRA both
        even: IADD3 R2, R4, 0x7, RZ; MOV R3, 0x2; MOV R10, both; CALL.REL.NOINC swap; both: BSYNC B0; after: NOP"""
    swap = "swap: WARPSYNC R8; SHFL.BFLY PT, R0, R2, R3, 0x1f; RET.REL.NODEC R10 0x0"
    (row,), _ = run_code(program([arms], swap), 1)
    assert (low_words(row) == ONCE).all()
