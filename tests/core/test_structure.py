"""Any graph comes out as structured code that takes the path that the graph does."""

import os
import random

import pytest

from shaderlift import Job, TranslationError, pipeline
from shaderlift.ir import ops
from shaderlift.ir.builder import RegisterFile
from shaderlift.ir.parser import parse_shader
from shaderlift.ir.printer import print_shader
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.structure import BlockLifter, Graph, structurize
from shaderlift.ir.verify import verify
from support.kernels import Kernel
from support.tools import spirv_val

SEEDS = int(os.environ.get("SHADERLIFT_SEEDS", "150"))
MASK = 0xFFFFFFFF
STATE, FUEL, REGISTERS = 0, 1, 6


class Program:
    """Each block stirs the state and one more register. An edge that leads back is taken only while there is fuel."""

    def __init__(self, edges, meetings=(), returns=()):
        self.edges, self.meetings, self.returns = edges, meetings, returns

    def spare(self, block):
        return 2 + block % 4, 2 + block * 7 // 3 % 4

    def forward(self, block):
        return self.edges[block].index(max(self.edges[block]))

    def follow(self, state):
        registers, block = [state, 40, 0, 0, 0, 0], 0
        while True:
            written, read = self.spare(block)
            registers[STATE] = (registers[STATE] * 0x01000193 + block + registers[read]) & MASK
            if block % 3:
                registers[written] = registers[STATE] >> 7 if block % 3 == 1 else block
            registers[FUEL] = max(registers[FUEL] - 1, 0)
            targets = self.edges[block]
            if not targets:
                return [*registers[:1], 0, 0, 0, 0, block] if block in self.returns else registers
            block = targets[(registers[STATE] >> 13) % len(targets) if registers[FUEL] else self.forward(block)]

    def kernel(self):
        kernel, graph = Kernel(), Graph()
        b, registers = kernel.b, RegisterFile(kernel.b, REGISTERS)
        for _ in self.edges:
            graph.add_block()
        for block, targets in enumerate(self.edges):
            if len(targets) == 1:
                graph.jump(block, targets[0])
            elif len(targets) == 2:
                graph.branch(block, *targets)
            elif targets:
                graph.switch(block, dict(enumerate(targets[:-1])), targets[-1])
        for block in self.meetings:
            graph.meet_at(block, block * 5 % len(self.edges) - 1)
        registers.write(STATE, kernel.load(0))
        registers.write(FUEL, b.const(40))
        structurize(graph, b, lifter(lambda block: self.lift(kernel, registers, block)))
        for register in range(REGISTERS):
            kernel.store(register, registers.read(register))
        return kernel.finish()

    def lift(self, kernel, registers, block):
        b, (written, read), targets = kernel.b, self.spare(block), self.edges[block]
        state = b.iadd(b.offset(b.imul(registers.read(STATE), b.const(0x01000193)), block), registers.read(read))
        registers.write(STATE, state)
        if block % 3:
            registers.write(written, b.shr(state, b.const(7)) if block % 3 == 1 else b.const(block))
        registers.write(FUEL, b.smax(b.offset(registers.read(FUEL), -1), ops.ZERO))
        if not targets and block in self.returns:
            kernel.store(0, state)
            kernel.store(5, b.const(block))
            b.return_()
        if len(targets) < 2:
            return ops.NONE
        choice = b.urem(b.shr(state, b.const(13)), b.const(len(targets)))
        choice = b.select(b.ine(registers.read(FUEL), ops.ZERO), choice, b.const(self.forward(block)))
        return b.ieq(choice, ops.ZERO) if len(targets) == 2 else choice

    def expected(self):
        return [list(row) for row in zip(*map(self.follow, INPUT[0]))]


def lifter(function):
    class Lifter(BlockLifter):
        def lift_block(self, block):
            return function(block)

    return Lifter()


INPUT = [[random.Random(thread).getrandbits(32) for thread in range(16)]]


def random_program(seed):
    rng = random.Random(seed)
    size, reach, backward = rng.randint(2, 30), rng.choice([2, 4, 30]), rng.choice([0, 0.15, 0.5])
    edges = []
    for block in range(size - 1):
        ahead = range(block + 1, min(block + 1 + reach, size))
        behind = range(max(block - reach, 0), block + 1)
        others = [rng.choice(behind if rng.random() < backward else ahead) for _ in range(rng.choice([0, 1, 1, 1, 4]))]
        targets = [] if block and rng.random() < 0.06 else [rng.choice(ahead), *others]
        edges.append(rng.sample(targets, len(targets)))
    return Program([*edges, []], rng.sample(range(size), rng.choice([0, size // 3])), range(0, size, 2))


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_random_graph_keeps_its_paths(seed):
    program = random_program(seed)
    kernel, expected = program.kernel(), program.expected()
    assert kernel.interpret(INPUT) == expected
    assert print_shader(parse_shader(kernel.text)) == kernel.text
    Rewriter(kernel.shader, kernel.shader.main).run()
    verify(kernel.shader, "copying")
    assert kernel.interpret(INPUT) == expected


@pytest.mark.parametrize("on", ["vulkan", "opengl"])
@pytest.mark.parametrize("seed", range(SEEDS // 4))
def test_a_random_graph_runs_on_a_device(seed, on):
    program = random_program(seed)
    assert program.kernel().run(INPUT, on) == program.expected()


def chain_of_exits(length):
    return Program([[block + 1, block + 1, length] for block in range(length)] + [[]])


def guarded_joins(count):
    edges = [row for at in range(0, 2 * count, 2) for row in ([at + 1, at + 2], [at + 2, at + 2, 2 * count])]
    return Program([*edges, []])


def exits_between_loops(count):
    edges = [row for at in range(0, 2 * count, 2) for row in ([at, at + 1], [at + 2, 2 * count])]
    return Program([*edges, []])


def nested_loops(depth):
    return Program([[at + 1] for at in range(depth)] + [[depth - 1 - at, depth + at + 1] for at in range(depth)] + [[]])


@pytest.mark.parametrize("make", [chain_of_exits, guarded_joins, exits_between_loops])
def test_a_chain_longer_than_the_nesting_limit_is_flattened(make):
    program = make(1100)
    kernel = program.kernel()
    assert kernel.interpret(INPUT) == program.expected()
    assert max(depths(kernel.shader.main)) < 600


def test_loops_nest_a_thousand_deep_and_no_further_than_the_limit():
    program = nested_loops(1000)
    kernel = program.kernel()
    assert kernel.interpret(INPUT) == program.expected()
    with pytest.raises(TranslationError, match="nested control flow"):
        nested_loops(1030).kernel()


def depths(fn):
    depth = 0
    for v in range(fn.size):
        depth += (fn.op(v) in (ops.IF, ops.LOOP, ops.SWITCH)) - (fn.op(v) in (ops.END_IF, ops.END_LOOP, ops.END_SWITCH))
        yield depth


def test_a_diamond_and_a_loop_need_no_selector():
    text = Program([[1, 2], [3], [3], [4], [4, 5], []]).kernel().text
    markers = [line.split()[0] for line in text.splitlines() if line.startswith(" ") and line.split()[0][0] != "%"]
    assert markers[:9] == ["if", "else", "end_if", "loop", "if", "break", "else", "end_if", "end_loop"]


@pytest.mark.parametrize(("meetings", "together"), [([3], [1, 2, 4, 8]), ([2], [15] * 4)])
def test_lanes_leave_a_loop_alone_until_the_guest_has_them_meet(meetings, together):
    """Lane n leaves block 0's loop on trip n, through block 2; block 1 has another way out, straight to block 3."""
    kernel, graph = Kernel((4, 1, 1)), Graph()
    b, trips = kernel.b, kernel.b.variable()
    for _ in range(4):
        graph.add_block()
    graph.branch(0, 2, 1)
    graph.branch(1, 0, 3)
    graph.jump(2, 3)
    for block in meetings:
        graph.meet_at(block)

    def lift(block):
        if block == 0:
            return b.ieq(b.get(trips), kernel.thread())
        if block == 1:
            b.set(trips, b.offset(b.get(trips), 1))
            return b.ult(b.get(trips), b.const(9))
        kernel.store(block - 2, b.extract(b.ballot(ops.TRUE), 0))
        return ops.NONE

    structurize(graph, b, lifter(lift))
    assert kernel.finish().interpret([[0]]) == [together, [15] * 4]


@pytest.mark.parametrize(("announcer", "together"), [(0, [1, 2, 4, 8]), (2, [15] * 4)])
def test_a_loops_only_way_out_is_in_the_loop_if_the_meeting_was_announced_before_it(announcer, together):
    kernel, graph = Kernel((4, 1, 1)), Graph()
    b, trips = kernel.b, kernel.b.variable()
    for _ in range(4):
        graph.add_block()
    graph.jump(0, 1)
    graph.branch(1, 2, 1)
    graph.jump(2, 3)
    graph.meet_at(3, announcer)

    def lift(block):
        if block == 1:
            b.set(trips, b.offset(b.get(trips), 1))
            return b.ult(kernel.thread(), b.get(trips))
        if block > 1:
            kernel.store(block - 2, b.extract(b.ballot(ops.TRUE), 0))
        return ops.NONE

    structurize(graph, b, lifter(lift))
    assert kernel.finish().interpret([[0]]) == [together, [15] * 4]


def test_a_loop_that_never_ends_is_valid():
    kernel = Program([[1, 2], [1], []]).kernel()
    spirv_val(pipeline.write(pipeline.lower(kernel.shader, Job()), Job(), "none")[0])


def test_a_counter_that_may_start_below_zero_runs_all_its_trips():
    kernel = Kernel((4, 1, 1))
    b = kernel.b
    counter, trips = b.temporary(b.offset(b.masked(kernel.load(0), 3), -1)), b.temporary(ops.ONE)
    b.begin_loop()
    b.set(counter, b.offset(b.get(counter), 1))
    b.set(trips, b.imul(b.get(trips), b.const(3)))
    b.break_if(b.slt(b.const(2), b.get(counter)))
    b.end_loop()
    kernel.store(0, b.take(trips))
    assert kernel.finish().run([[0, 1, 2, 3]]) == [[81, 27, 9, 3]]
