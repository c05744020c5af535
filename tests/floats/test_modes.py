"""Each float op in each mode, run on the device for each kind of host, against the ops table's exact meaning."""

import itertools
import random

import numpy as np
import pytest

from floats.operands import agree, edges, number, samples
from shaderlift import Job, pipeline
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.evaluate import evaluate
from shaderlift.ir.liveness import functions, liveness
from shaderlift.ir.ports import GLOBAL_ID
from shaderlift.ir.resources import STORAGE
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.ieee import Mode
from shaderlift.ir.tables.ops import ROWS
from shaderlift.runner.stages import bound_module
from shaderlift.runner.vulkan.device import VulkanDevice
from shaderlift.runner.work import Buffer, BufferView, Dispatch
from support.devices import device
from support.tools import spirv_val

HOSTS = {
    "device": {},
    "unfused": {"fused_fma": False},
    "no doubles": {"softfloat64": True},
    "neither": {"fused_fma": False, "softfloat64": True},
    "no flush": {"flush_denormals": "never"},
}
DIRECTED = (ops.TOWARD_ZERO, ops.UPWARD, ops.DOWNWARD)
ARITHMETIC = (ops.FADD, ops.FSUB, ops.FMUL, ops.FFMA)
COMPARISONS = tuple(range(ops.FEQ, ops.FLEU + 1))
INTEGRAL = (ops.FLOOR, ops.CEIL, ops.TRUNC, ops.ROUND)
GROUP = 64
CHAIN = 6


def job_for(**fields):
    return Job(**device().stated_fields() | device().probed_fields() | fields)


def run(build, rows, width, on=None, **host):
    """`build(b, operands)` gives values; this gives their bits, a list for each row."""
    shader = Shader("cs")
    shader.workgroup = [GROUP, 1, 1]
    source, target = shader.add_resource(STORAGE, "in"), shader.add_resource(STORAGE, "out")
    b = Builder(shader)
    thread = b.builtin(GLOBAL_ID)
    words = [b.load(source, b.offset(b.imul(thread, b.const(6)), index)) for index in range(6)]
    values = build(b, [b.pack_f64(*words[at : at + 2]) if width == 64 else words[at] for at in (0, 2, 4)])
    for index, v in enumerate(values):
        kind = b.fn.type(v)
        pair = [b.f64_word(v, 0), b.f64_word(v, 1)] if kind == ops.F64 else [b.as_integer(v) if kind == ops.BOOL else v]
        for half, word in enumerate(pair):
            b.store(target, b.offset(b.imul(thread, b.const(2 * len(values))), 2 * index + half), word)
    shader.main = b.finish()
    job = job_for(**host)
    output, reflection = pipeline.write(pipeline.lower(shader, job), job, "maxwell")
    assert not (job.softfloat64 and "shaderFloat64" in reflection.requires.features)
    assert job.fused_fma or not any(
        fn.op(v) == ops.FFMA and liveness(shader, fn).live(v) and not fn.detail(v) & ops.LOOSE
        for fn in functions(shader)
        for v in range(fn.size)
    )
    groups = -(-len(rows) // GROUP)
    buffers = {
        "in": Buffer(np.resize(np.array(rows, np.uint64), (groups * GROUP, 3)).tobytes()),
        "out": Buffer(bytes(8 * len(values) * groups * GROUP)),
    }
    module = bound_module(output, reflection, lambda binding: [BufferView(buffers[binding.slot])])
    if on:
        if job.target == "spirv":
            spirv_val(output)
        module.features = [feature for feature in module.features if "Denorm" not in feature]
    data = (on or device()).run([Dispatch(module, (groups, 1, 1))], [buffers["out"]]).data[buffers["out"]]
    return np.frombuffer(data, np.uint64).reshape(-1, len(values))[: len(rows)].tolist()


def result_type(op, width):
    letter = ROWS[op].signature[-1]
    return {"b": ops.BOOL, "u": ops.U32, "f": ops.F32, "d": ops.F64}.get(letter, ops.F64 if width == 64 else ops.F32)


def check(forms, width, rows=None, ulps=0, result_width=None, **host):
    """`forms` are pairs of an op and a mode."""
    rows = rows or samples(width)
    forms = [(op, mode, result_type(op, result_width or width), ROWS[op].signature.index(">")) for op, mode in forms]

    def build(b, operands):
        return [b.build(op, kind, *(operands[:count] + [-1, -1])[:3], 0, mode, -1) for op, mode, kind, count in forms]

    wrong = []
    for row, results in zip(rows, run(build, rows, width, **host), strict=True):
        for (op, mode, kind, count), got in zip(forms, results, strict=True):
            want = evaluate(op, kind, ops.F64 if width == 64 else ops.F32, mode, list(row[:count]))
            if not agree(op, kind, got, want, ulps):
                wrong.append(f"{ROWS[op].name}.{mode} {' '.join(map(hex, row[:count]))}: {got:#x}, not {want:#x}")
    assert not wrong, f"{len(wrong)} wrong:\n" + "\n".join(wrong[:: -(-len(wrong) // 12)])


@pytest.mark.parametrize("width", [32, 64])
@pytest.mark.parametrize("host", ["device", "unfused", "neither"])
def test_arithmetic_keeps_denormals(width, host):
    check([(op, ops.KEEP) for op in ARITHMETIC], width, **HOSTS[host])


@pytest.mark.parametrize(("width", "host"), [(32, "device"), (32, "unfused"), (64, "device"), (64, "no doubles")])
@pytest.mark.parametrize("rounding", DIRECTED)
def test_directed_rounding(width, host, rounding):
    check([(op, rounding | ops.KEEP) for op in (ops.FADD, ops.FMUL, ops.FFMA)], width, **HOSTS[host])


@pytest.mark.parametrize(("width", "host"), [(32, "device"), (64, "device"), (64, "no doubles")])
def test_other_ops_keep_denormals(width, host):
    others = (*COMPARISONS, *INTEGRAL, ops.FMIN, ops.FMAX, ops.FSAT, ops.FRACT)
    signs = [(op, 0) for op in (ops.FNEG, ops.FABS, ops.IS_NAN, ops.F2S, ops.F2U)]
    check([(op, ops.KEEP) for op in others] + signs, width, samples(width, 200), **HOSTS[host])


def away_from_the_smallest_normal(rows, width):
    """Whether a result that rounds up to the smallest normal number is flushed is the host's choice."""
    mode = Mode(width, 0)
    smallest = 1 << mode.fraction_bits
    return [row for row in rows if smallest not in (mode.fma(*row) & ~mode.sign, mode.multiply(*row[:2]) & ~mode.sign)]


@pytest.mark.parametrize(("width", "host"), [(32, "device"), (32, "no flush"), (32, "unfused"), (64, "no doubles")])
def test_flushing(width, host):
    forms = [(op, ops.FLUSH) for op in (*ARITHMETIC, ops.FMIN, ops.FMAX, ops.FSAT, ops.CEIL, ops.FLT, ops.FEQ)]
    rows = away_from_the_smallest_normal(samples(width, 200), width)
    check([*forms, (ops.FMUL, ops.FLUSH | ops.UPWARD)], width, rows, **HOSTS[host])


def test_multiplying_by_one_flushes():
    def build(b, operands):
        return [b.fmul(operands[0], b.number(1.0), ops.FLUSH), b.fadd(operands[0], b.number(-0.0), ops.FLUSH)]

    assert run(build, [(0x80000005, 0, 0), (0x800000, 0, 0)], 32) == [[0x80000000] * 2, [0x800000] * 2]


@pytest.mark.parametrize("host", ["device", "unfused"])
def test_a_product_with_a_constant_zero_keeps_its_sign_and_nan(host):
    def build(b, operands):
        return [b.fmul(operands[0], ops.ZERO, ops.KEEP), b.ffma(ops.ZERO, *operands[:2], ops.KEEP)]

    negative, infinite = run(build, [(0xBF800000, 5, 0), (0x7F800000, 5, 0)], 32, **HOSTS[host])
    assert negative == [0x80000000, 5]
    assert np.isnan(np.array(infinite, np.uint32).view(np.float32)).all()


def test_adding_a_constant_zero_changes_only_a_negative_zero():
    def build(b, operands):
        return [b.fadd(operands[0], ops.ZERO, ops.KEEP), b.fsub(operands[0], ops.ZERO, ops.KEEP)]

    assert run(build, [(0x80000000, 0, 0), (0x80000001, 0, 0)], 32) == [[0, 0x80000000], [0x80000001] * 2]


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
def test_zero_minus_zero_is_positive(on):
    def build(b, operands):
        difference = b.fsub(ops.ZERO, operands[0], ops.KEEP)
        return [b.unary(ops.CEIL, difference, ops.KEEP), b.fsub(ops.ZERO, operands[1], ops.KEEP)]

    fields = device(on).stated_fields() | device(on).probed_fields()
    assert run(build, [(0, 0x80000000, 0), (0x3F800000, 1, 0)], 32, device(on), **fields) == [
        [0, 0],
        [0xBF800000, 0x80000001],
    ]


def test_choosing_by_a_comparison_keeps_a_denormal():
    def build(b, operands):
        x, y, one = *operands[:2], b.number(1.0)
        return [b.select(b.fcompare(ops.FLT, x, bound, ops.KEEP), x, bound) for bound in (one, y)]

    assert run(build, [(5, 0x3F800000, 0), (7, 6, 0)], 32) == [[5, 5], [7, 6]]


def test_soft_division_and_square_root_are_exact():
    check([(ops.FDIV, ops.KEEP), (ops.SQRT, ops.KEEP)], 64, softfloat64=True)
    check([(ops.RSQRT, ops.KEEP)], 64, ulps=1, softfloat64=True)


@pytest.mark.parametrize("width", [32, 64])
def test_estimates_keep_denormals(width):
    check([(op, ops.KEEP) for op in (ops.FDIV, ops.SQRT, ops.RSQRT)], width, samples(width, 200), ulps=2)


def test_transcendentals_keep_denormals():
    tiny = [(bits, 0, 0) for bits in (1, 0x1234, 0x7FFFFF)]
    check([(ops.LOG2, ops.KEEP), (ops.SIN, ops.KEEP)], 32, tiny, ulps=3)
    powers = [(int(np.float32(x).view(np.uint32)), 0, 0) for x in (-130.5, -149, -140, -151, -np.inf, 0)]
    check([(ops.EXP2, ops.KEEP)], 32, powers, ulps=2)


@pytest.mark.parametrize("host", ["device", "no doubles"])
def test_conversions(host):
    rng = random.Random(1)
    fields = [1023 + exponent for exponent in (*range(-153, -122), 0, 1, 126, 127, 128)]
    doubles = [(bits, 0, 0) for bits in edges(64) + [number(rng, 64, rng.choice(fields)) for _ in range(900)]]
    roundings = (ops.NEAREST, *DIRECTED)
    check([(ops.NARROW, rounding | ops.KEEP) for rounding in roundings], 64, doubles, **HOSTS[host])
    check([(ops.NARROW, ops.UPWARD | ops.FLUSH)], 64, doubles, **HOSTS[host])
    check([(ops.WIDEN, ops.KEEP), (ops.WIDEN, ops.FLUSH)], 32, samples(32, 100), **HOSTS[host])
    integers = [(bits >> shift, 0, 0) for bits, _, _ in samples(32, 20)[::5] for shift in (0, 3, 7, 8)]
    for width in (32, 64):
        forms = list(itertools.product((ops.U2F, ops.S2F), roundings))
        check(forms, 32, integers, result_width=width, **HOSTS[host])


def as_single(half):
    return Mode(32, 0).convert(half, 16, 32)


@pytest.mark.parametrize("flush", [ops.KEEP, ops.FLUSH])
def test_half_precision(flush):
    rng = random.Random(2)
    singles = [(bits, 0, 0) for bits in edges(32) + [number(rng, 32, rng.randint(99, 145)) for _ in range(900)]]
    check([(ops.ROUND_HALF, rounding | flush) for rounding in range(4)], 32, singles)
    triples = [tuple(map(as_single, row)) for row in samples(16, 400)]
    check([(ops.FFMA_HALF, rounding | flush) for rounding in range(4)], 32, triples)


def test_the_hosts_own_halves():
    """lavapipe does not offer to keep denormal halves, though it does, so this runs without the validation layer."""
    host = {"float16": True, "denormals": [16], "on": VulkanDevice()}

    def build(b, operands):
        x, y = b.half(operands[0], 0), b.half(operands[1], 0)
        product = b.round_half(b.fmul(x, y))
        return [product, b.round_half(b.fsub(product, y)), b.round_half(b.fmul(x, b.number(0.1)))]

    rows = samples(16, 100)
    x, y = (np.array(rows, np.uint16).view(np.float16)[:, column] for column in (0, 1))
    with np.errstate(all="ignore"):
        want = np.stack([x * y, x * y - y, (x * np.float32(0.1)).astype(np.float16)], 1).astype(np.float32)
    np.testing.assert_array_equal(np.array(run(build, rows, 32, **host), np.uint32).view(np.float32), want)
    # Its half `fma` is not fused, which exact products do not show.
    triples = [(as_single(x), 0x40000000, as_single(z)) for x, _, z in samples(16, 100) if x & 0x7FFF < 0x7000]
    check([(ops.FFMA_HALF, ops.KEEP)], 32, triples, **host)
    assert not lowered(lambda b, x, y: b.ffma_half(x, y, x), float16=True).routines


def test_denormal_halves_are_packed_and_unpacked_on_any_host():
    def build(b, operands):
        return [b.pack_half(operands[0], operands[1]), b.half(operands[2], 0), b.half(operands[2], 1)]

    pairs = list(itertools.product(edges(16)[:-1], repeat=2))
    rows = [(as_single(low), as_single(high), low | high << 16) for low, high in pairs]
    assert run(build, rows, 32, denormals=[]) == [[word, low, high] for low, high, word in rows]


@pytest.mark.parametrize("seed", range(6))
def test_chains_of_ops_in_mixed_modes(seed):
    """Guards and flushes are left out where analysis says so, which only shows from one op to the next."""
    rng, single = random.Random(seed), Mode(32, 0)
    modes = [[ops.KEEP], [ops.FLUSH], [ops.KEEP, ops.FLUSH]][seed % 3]
    constants = [0, single.one, *(number(rng, 32, rng.choice([0, 1, 26, 64, 100, 127, 127])) for _ in range(9))]
    inputs, steps = range(len(constants), len(constants) + 3), []
    for known in range(inputs.stop, inputs.stop + 48):
        recent = [*inputs, *range(known - len(steps) % CHAIN, known), *range(known - len(steps) % CHAIN, known)]
        op = rng.choice([*ARITHMETIC * 3, ops.FMIN, ops.FMAX, ops.FLOOR, ops.FABS, ops.FSAT, ops.S2F])
        places = [rng.choice(recent), *(rng.choice([*recent, rng.randrange(inputs.start)]) for _ in range(2))]
        mode = 0 if op in (ops.FABS, ops.S2F) else rng.choice(modes)
        steps.append((op, mode, places[: ROWS[op].signature.index(">")]))

    def build(b, operands):
        values, ends = [b.const(bits) for bits in constants] + operands, []
        for index, (op, mode, places) in enumerate(steps):
            values.append(b.build(op, ops.F32, *([values[at] for at in places] + [-1, -1])[:3], 0, mode, -1))
            if index % CHAIN == CHAIN - 1:
                ends.append(b.pack_half(values[-1], values[-2]))  # This ends a stretch that shares a guard.
        return ends + values

    near_guard = [tuple(number(rng, 32, rng.choice([90, 91, 92, 93, 100, 127])) for _ in inputs) for _ in range(150)]
    rows = samples(32, 60)[::7] + near_guard
    for row, values in zip(rows, run(build, rows, 32, **HOSTS["device" if seed < 3 else "no flush"]), strict=True):
        for (op, mode, places), got in zip(steps, values[-len(steps) :], strict=True):
            operands = [values[len(steps) // CHAIN + at] for at in places]
            want = evaluate(op, ops.F32, ops.F32, mode, operands)
            # The bits of a NaN, and the flush of what rounds up to the smallest normal number, are the host's.
            open_to_host = (mode == ops.FLUSH and want & ~single.sign == 1 << 23) or (
                op == ops.S2F and operands[0] & ~single.sign > single.infinity
            )
            assert open_to_host or agree(op, ops.F32, got, want, 0), (ROWS[op].name, mode, operands, row)


def test_a_negation_may_be_all_that_leaves_a_stretch():
    def build(b, operands):
        negated = b.fneg(b.fmul(operands[0], operands[1], ops.KEEP))
        return [b.pack_half(negated, ops.ZERO), b.fmul(negated, operands[2], ops.KEEP)]

    assert run(build, [(3, 0x40000000, 0x40000000)], 32, denormals=[]) == [[0x8000, 0x8000000C]]


def doubles(*values):
    return tuple(np.array(values, np.float64).view(np.uint64).tolist())


def compound_interest(b, operands):
    """Doubles through a loop, a branch, a select and a routine."""
    inner = Builder(b.shader, name="grow")
    grow = inner.finish_routine([inner.ffma(*(inner.parameter(ops.F64) for _ in range(3)), ops.KEEP)])
    total, years = b.temporary(operands[0]), b.temporary(ops.ZERO)
    b.begin_loop()
    b.break_if(b.ieq(b.get(years), b.const(5)))
    b.begin_if(b.ine(b.get(years), b.const(2)))
    b.set(total, b.call(grow, [b.get(total), *operands[1:]])[0])
    b.end_if()
    b.set(years, b.offset(b.get(years), 1))
    b.end_loop()
    result = b.take(total)
    return [b.select(b.fcompare(ops.FLT, result, operands[0]), operands[0], result)]


def test_soft_doubles_cross_control_flow():
    rows = [doubles(100, 1.03, 0.1), doubles(7, 0.5, 0)]
    total = rows[0][0]
    for _ in range(4):
        total = Mode(64, 0).fma(total, *rows[0][1:])
    assert run(compound_interest, rows, 64, softfloat64=True) == [[total], [rows[1][0]]]


def test_reduced_soft_doubles_have_single_precision():
    def build(b, operands):
        return [b.fmul(b.fadd(operands[0], operands[1]), operands[2])]

    assert run(build, [doubles(1, 2**-30, 3)], 64, softfloat64=True, reduced=True) == [list(doubles(3))]
    assert run(build, [doubles(1, 2**-30, 3)], 64, softfloat64=True) == [list(doubles(3 + 3 * 2**-30))]


def lowered(build, **host):
    shader = Shader("cs")
    b = Builder(shader)
    memory = shader.add_resource(STORAGE, "data")
    b.store(memory, ops.ZERO, build(b, b.load(memory, ops.ZERO), b.load(memory, ops.ONE)))
    shader.main = b.finish()
    return pipeline.lower(shader, Job(**host))


def test_a_host_that_has_the_mode_pays_nothing():
    kept = lowered(lambda b, x, y: b.ffma(x, y, x, ops.KEEP))
    assert (kept.routines, kept.kept_denormals, kept.needs_fused_fma, kept.needs_flushing) == ([], 32, True, False)
    flushed = lowered(lambda b, x, y: b.fmul(x, y, ops.FLUSH), flush_denormals="asked")
    assert (flushed.routines, flushed.flushed_denormals, flushed.needs_flushing) == ([], 32, True)


def test_halves_are_asked_for_only_where_that_does_no_harm():
    tied = lowered(lambda b, x, y: b.fmul(x, y, ops.KEEP), denormals=[16], halves_keep_singles=True)
    assert (tied.routines, tied.kept_denormals) == ([], 16)
    assert lowered(lambda b, x, y: b.ffma(x, y, x, ops.KEEP), denormals=[16], halves_keep_singles=True).routines
    flushed = lowered(lambda b, x, y: b.fmul(b.half(x, 0), y, ops.FLUSH))
    assert (flushed.kept_denormals, flushed.assumed_denormals, flushed.needs_flushing) == (0, 16, True)


def test_numbers_that_cannot_be_denormal_need_no_guard():
    def scaled_integers(scale):
        return lambda b, x, y: b.ffma(b.to_float(x, True), b.number(scale), b.to_float(y, True), ops.KEEP)

    assert not lowered(scaled_integers(0.1), denormals=[]).routines
    assert lowered(scaled_integers(1e-39), denormals=[]).routines
