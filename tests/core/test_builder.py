"""The folder, the simplifier, the interpreter and both back ends agree with the ops table."""

import itertools
import os
import random

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.ir import idioms, ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.evaluate import evaluate
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.ieee import Mode
from shaderlift.ir.tables.ops import ROWS, signed
from support.kernels import Kernel

SEEDS = int(os.environ.get("SHADERLIFT_SEEDS", "150"))
MASK = 0xFFFFFFFF
INTEGERS = [0, 1, 2, 4, 8, 16, 31, 0xFF, 0xFFFF, 0xFFFF0000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFC, MASK, 0x12345678, 24]
SINGLE = Mode(32, 0)
FLOATS = [SINGLE.write(x) for x in (0.0, -0.0, 0.5, 1.0, -1.5, 2.5, 1e10, -3e9, 65504.0, 0.25, float("inf"))]
FLOATS += [SINGLE.infinity | SINGLE.sign, SINGLE.nan]
EXACT_OPS = [row for row in ROWS if ops.SELECT <= row.op <= ops.SLE and row.meaning]
KINDS = {"b": ops.BOOL, "u": ops.U32, "a": ops.U32}


def built(b, op, kind, operands, detail=0):
    if op == ops.BFI:
        return b.bfi(*operands)
    return b.build(op, kind, *[*operands, -1, -1][:3], 0, detail, MASK)


def test_the_table_has_a_row_for_each_op_in_order():
    assert [row.op for row in ROWS] == list(range(len(ROWS)))
    assert [getattr(ops, row.name.upper()) for row in ROWS] == list(range(len(ROWS)))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_simplifying_keeps_every_specified_result(seed):
    """Few inputs and a few ops at a time, so that the rules' patterns come up."""
    rng, kernel = random.Random(seed), Kernel()
    b = kernel.b
    rows = [[rng.choice([*INTEGERS, rng.getrandbits(32)]) for _ in range(16)] for _ in range(2)]
    pools = {ops.U32: [(kernel.load(row), rows[row]) for row in range(2)], ops.BOOL: [(ops.TRUE, [1] * 16)]}
    pools[ops.BOOL].append((b.ult(*[v for v, _ in pools[ops.U32]]), [int(x < y) for x, y in zip(*rows)]))
    constants = [(b.const(bits), [bits] * 16) for bits in [0, MASK, *rng.sample(INTEGERS, 3)]]
    chosen, expected = [*rng.sample(EXACT_OPS, 6), ROWS[ops.SELECT]], []
    for _ in range(120):
        row = rng.choice(chosen)
        kinds = KINDS | {"a": rng.choice([ops.U32, ops.U32, ops.BOOL])}
        *taken, _, result = [kinds.get(letter) for letter in row.signature]
        picks = [
            rng.choice(constants if k == ops.U32 and rng.random() < 0.45 else pools[k][-5:] + pools[k][:2])
            for k in taken
        ]
        wanted = [evaluate(row.op, result, taken[0], 0, list(bits)) for bits in zip(*[column for _, column in picks])]
        if None not in wanted:
            v = built(b, row.op, result, [v for v, _ in picks])
            assert result == ops.BOOL or not any(bits & ~b.fn.ones(v) for bits in wanted), row.name
            pools[result].append((v, wanted))
            kernel.store(len(expected), b.as_integer(v) if result == ops.BOOL else v)
            expected.append(wanted)
    assert kernel.finish().interpret(rows) == expected


def on_edges(on, rows, letters, edges):
    """Runs each op on every combination of edge values, and gives its row, the operands and the result."""
    combinations = list(itertools.product(edges, repeat=2))
    columns = [*zip(*combinations), *[[random.Random(n + seed).choice(edges) for n in range(256)] for seed in (1, 999)]]
    kernel = Kernel((len(combinations), 1, 1))
    columns = [list(column[: kernel.threads]) for column in columns]
    b, inputs = kernel.b, [kernel.load(row) for row in range(4)]
    for number, row in enumerate(rows):
        taken, result = row.signature.split(">")
        operands = inputs[: len(taken)]
        if row.op in (ops.UDIV, ops.UREM):
            operands[1] = b.umax(operands[1], ops.ONE)
        v = built(b, row.op, letters[result], operands)
        kernel.store(number, b.as_integer(v) if result == "b" else v)
    for row, results in zip(rows, kernel.finish().run(columns, on)):
        for thread, got in enumerate(results):
            operands = [column[thread] for column in columns[: row.signature.index(">")]]
            wanted = evaluate(row.op, letters[row.signature[-1]], ops.U32, 0, operands)
            if wanted is not None:
                yield row.name, operands, got, wanted


@pytest.mark.parametrize("on", ["vulkan", "opengl", "reference"])
def test_integer_ops_on_edge_values(on):
    rows = [row for row in EXACT_OPS if row.signature[0] == "u"]
    assert [each for each in on_edges(on, rows, KINDS, INTEGERS) if each[2] != each[3]] == []


@pytest.mark.parametrize("on", ["vulkan", "opengl", "reference"])
def test_float_ops_on_edge_values(on):
    inexact = (ops.FDOT, ops.FDIV, ops.FRACT, *range(ops.SQRT, ops.COS + 1))
    rows = [row for row in ROWS if ops.FADD <= row.op <= ops.F2S and row.op not in inexact]
    letters = KINDS | {"x": ops.F32, "y": ops.F32}

    def agree(name, got, wanted):
        either_zero = name in ("fmin", "fmax", "fsat") and not (got | wanted) & ~SINGLE.sign
        return got == wanted or either_zero or min(got & ~SINGLE.sign, wanted & ~SINGLE.sign) > SINGLE.infinity

    assert [each for each in on_edges(on, rows, letters, FLOATS) if not agree(each[0], *each[2:])] == []


@pytest.mark.parametrize("on", ["vulkan", "opengl", "reference"])
def test_a_saturating_conversion(on):
    numbers = [
        0.0,
        -0.75,
        1.5,
        -1.5,
        2.0**31,
        -(2.0**31),
        2.0**32,
        -1e20,
        1e20,
        float("inf"),
        float("nan"),
        2.0**31 - 128,
    ]
    kernel = Kernel((len(numbers), 1, 1))
    b, x = kernel.b, kernel.load(0)
    for row, (v, is_signed) in enumerate(itertools.product([x, b.widen(x)], [True, False])):
        kernel.store(row, idioms.saturating_integer(b, v, is_signed))
    results = kernel.finish().run([[SINGLE.write(number) for number in numbers]], on)
    top, bottom = 2**31 - 1, -(2**31)
    assert [signed(bits) for bits in results[0]] == [0, 0, 1, -1, top, bottom, top, bottom, top, top, 0, top - 127]
    assert results[1] == [0, 0, 1, 0, 2**31, 0, MASK, 0, MASK, MASK, 0, top - 127]
    assert results[2:] == results[:2]


def test_a_value_is_numbered_only_while_it_is_in_scope():
    kernel = Kernel()
    b, x = kernel.b, kernel.load(0)
    outer = b.inot(x)
    b.begin_if(b.ult(x, b.const(9)))
    inner = b.popcount(x)
    assert (b.inot(x), b.popcount(x)) == (outer, inner)
    b.end_if()
    assert b.popcount(x) != inner


def test_loads_and_votes_past_a_branch_are_not_numbered():
    kernel = Kernel()
    b, p = kernel.b, kernel.b.ieq(kernel.load(0), ops.ZERO)
    vote = b.vote_any(p)
    assert kernel.load(0) != kernel.load(0)
    assert b.vote_any(p) == vote
    b.begin_if(p)
    assert b.vote_any(p) != vote


def test_constant_conditions_leave_no_markers():
    kernel = Kernel()
    b, result = kernel.b, kernel.b.variable()
    b.begin_switch(b.const(7))
    for label in (3, 7):
        b.begin_case(vec[i64]([label]))
        b.begin_if(ops.FALSE)
        kernel.store(1, ops.ONE)
        b.begin_else()
        b.set(result, b.const(label * 10))
        b.end_if()
    b.begin_default()
    b.return_()
    b.end_switch()
    kernel.store(0, b.get(result))
    assert [line.split()[0] for line in kernel.finish().text.splitlines()[-3:]] == ["%0:", "store", "return"]
    assert kernel.interpret([[0]]) == [[70] * 16, [0] * 16]


def test_a_long_function_shares_all_its_constants_and_its_recent_values():
    b = Builder(Shader("cs"))
    x = b.parameter(ops.U32)
    constants = [b.const(number) for number in range(2, 20_000)]
    for constant in constants:
        before, x = x, b.imul(b.ixor(x, constant), x)
        assert b.imul(b.ixor(before, constant), before) == x
    assert [b.const(number) for number in range(2, 20_000)] == constants
