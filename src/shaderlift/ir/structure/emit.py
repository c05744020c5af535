"""Walks a graph's layout, lifting each block once.

A jump to a block that is not inside the branch names its target in a selector and falls out of the enclosing arms, or
breaks out of the enclosing loops. The target is guarded by the selector only if lanes on their way elsewhere pass it.
"""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64, mypyc_attr

from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE, ZERO
from shaderlift.ir.structure.graph import Graph
from shaderlift.ir.structure.irreducible import Dispatch
from shaderlift.ir.structure.layout import END_OF_LIST, Layout
from shaderlift.limits import MAX_SWITCH_CASES, too_large

# Steps, kept on a stack with two operands each.
_BLOCK: Final = 0
_EDGE: Final = 1
_FOLLOWERS: Final = 2
_ELSE: Final = 3
_END_IF: Final = 4
_CASE: Final = 5
_END_SWITCH: Final = 6
_END_LOOP: Final = 7


@mypyc_attr(allow_interpreted_subclasses=True)
class BlockLifter:
    """What a front end gives to `structurize`."""

    def lift_block(self, block: i64) -> Value:
        """Emit a block's code. Gives the condition of a branch, the selector of a switch, or else NONE.

        It may end the invocation with `return_`, or structurize another graph, such as a subroutine's.
        """
        raise NotImplementedError


def structurize(graph: Graph, builder: Builder, lifter: BlockLifter) -> None:
    """Emit the graph, which this changes. Lanes that reach a block with no edge go on, together, after it all."""
    if graph.size() == 1 and graph.edge_count[0] == 0:
        lifter.lift_block(0)
    else:
        _Emitter(graph, builder, lifter).run()


@final
class _Emitter:
    def __init__(self, graph: Graph, builder: Builder, lifter: BlockLifter) -> None:
        self.graph: Final = graph
        self.b: Final = builder
        self.lifter: Final = lifter
        self.guest_blocks = graph.size()
        self.end = graph.add_block()
        for block in range(self.guest_blocks):
            if graph.edge_count[block] == 0:
                graph.jump(block, self.end)
        layout = Layout(graph, self.end)
        self.choices: dict[int, int] = {}
        self.entry_selector: i64 = -1
        if not layout.reducible:
            self.choices = Dispatch(graph, list(layout.order)).choices
            self.entry_selector = builder.temporary(ZERO)
            layout = Layout(graph, self.end)
        self.layout: Final = layout
        self.selector = builder.temporary(ZERO)
        self.steps = vec[i64](capacity=16)
        size = graph.size()
        self.falling: i64 = 0  # Jumps that have been emitted and have not yet come to their target.
        self.falling_to: Final = vec[i64]([0] * size)
        self.loops = vec[i64]([layout.top])  # The heads of the open regions.
        # For each head, the jumps out of its loop: all, those that land just outside, and those that repeat the next.
        self.leaving: Final = vec[i64]([0] * size)
        self.landing: Final = vec[i64]([0] * size)
        self.repeating = vec[i64]([0] * size)

    def run(self) -> None:
        b = self.b
        self._push(_BLOCK, 0, 0)
        while len(self.steps):
            self.steps, packed = pop(self.steps)
            step, block, extra = packed & 15, packed >> 4 & 0xFFFFFF, packed >> 28
            if step == _BLOCK:
                self._block(block)
            elif step == _EDGE:
                self._edge(block, self.graph.target(block, extra))
            elif step == _FOLLOWERS:
                self._follower(block, extra)
            elif step == _ELSE:
                b.begin_else()
            elif step == _END_IF:
                b.end_if()
            elif step == _CASE:
                b.begin_case(vec[i64](self.graph.labels[block][extra]))
            elif step == _END_SWITCH:
                b.end_switch()
            else:
                self._end_loop(block)
        b.take(self.selector)
        if self.entry_selector >= 0:
            b.take(self.entry_selector)

    def _push(self, step: i64, block: i64 = 0, extra: i64 = 0) -> None:
        self.steps = append(self.steps, step | block << 4 | extra << 28)

    def _push_followers(self, first: i64) -> None:
        if first != END_OF_LIST:
            self._push(_FOLLOWERS, first, self.falling)

    def _block(self, block: i64) -> None:
        layout = self.layout
        if layout.is_head[block]:
            self._push_followers(layout.first_after_loop[block])
            self._begin_loop(block)
        self._push_followers(layout.first_follower[block])
        self._lift(block)

    def _begin_loop(self, head: i64) -> None:
        self._push(_END_LOOP, head)
        self.loops = append(self.loops, head)
        self.b.forget(self.selector)
        self.b.begin_loop()

    def _lift(self, block: i64) -> None:
        graph, b = self.graph, self.b
        chooser: Value = NONE
        if block < self.end:
            chooser = self.lifter.lift_block(block) if b.reachable else NONE
        elif graph.is_switch[block]:
            chooser = b.get(self.entry_selector)
        elif block > self.end:
            b.set(self.entry_selector, b.const(self.choices[block]))
        count = graph.edge_count[block]
        if count == 1:
            self._push(_EDGE, block, 0)
        elif graph.is_switch[block]:
            if sum(len(labels) for labels in graph.labels[block]) > MAX_SWITCH_CASES:
                raise too_large("cases in a switch", MAX_SWITCH_CASES, b.origin)
            b.begin_switch(chooser if b.reachable else ZERO)
            self._push(_END_SWITCH)
            for edge in range(count - 1, -1, -1):
                self._push(_EDGE, block, edge)
                self._push(_CASE, block, edge)
        elif count == 2:
            first: i64 = 0 if self._priority(block, 0) < self._priority(block, 1) else 1
            b.begin_if(b.not_(chooser) if first and b.reachable else chooser)
            self._push(_END_IF)
            self._push(_EDGE, block, 1 - first)
            self._push(_ELSE)
            self._push(_EDGE, block, first)

    def _priority(self, block: i64, edge: i64) -> i64:
        """Lower for the arm that goes first: a break, or else the smaller. Nothing nests after one that leaves."""
        layout = self.layout
        target = self.graph.target(block, edge)
        if layout.is_back_edge(block, target):
            return 1 if target != layout.inner_region(block) else 1 << 30
        if layout.region[target] != layout.inner_region(block):
            return 0
        return i64(1 << 31) if layout.follows[target] else 2 + layout.weight[target]

    def _code(self, region: i64, block: i64) -> Value:
        """The selector's value for a block in a region, or with `top` for repeating it; further out is larger."""
        layout = self.layout
        return self.b.const((layout.deepest - layout.regions.depth[region]) * (layout.top + 1) + block)

    def _edge(self, source: i64, target: i64) -> None:
        layout, b = self.layout, self.b
        repeats = layout.is_back_edge(source, target)
        if not repeats and not layout.follows[target]:
            self._block(target)
            return
        if not b.reachable:
            return
        region = target if repeats else layout.region[target]
        innermost = self.loops[len(self.loops) - 1]
        if repeats and region == innermost:
            if not self._at_end_of_loop():
                b.forget(self.selector)
                b.continue_()
            return
        b.set(self.selector, self._code(region, layout.top if repeats else target))
        if not repeats:
            self.falling_to[target] += 1
        if region == innermost:
            self.falling += 1
            return
        b.break_()
        self.leaving[innermost] += 1
        outermost = self.loops[layout.regions.depth[region] + 1]
        if repeats:
            self.repeating[outermost] += 1
        else:
            self.landing[outermost] += 1

    def _at_end_of_loop(self) -> bool:
        """Whether only the ends of a few arms lie between here and the end of the loop."""
        for index in range(len(self.steps) - 1, max(len(self.steps) - 9, -1), -1):
            step = self.steps[index] & 15
            if step != _END_IF:
                return step == _END_LOOP
        return False

    def _end_loop(self, head: i64) -> None:
        b, layout = self.b, self.layout
        b.end_loop()
        self.loops, _ = pop(self.loops)
        region = self.loops[len(self.loops) - 1]
        landing, repeating = self.landing[head], self.repeating[head]
        further = self.leaving[head] - landing - repeating
        self.falling += landing
        if further:
            self.leaving[region] += further
            if landing or repeating:
                b.break_if(b.ult(self._code(region, layout.top), b.get(self.selector)))
            else:
                b.break_()
        if repeating and landing:
            b.begin_if(b.ieq(b.get(self.selector), self._code(region, layout.top)))
            b.continue_()
            b.end_if()
        elif repeating and not self._at_end_of_loop():
            b.continue_()

    def _follower(self, block: i64, falling_before: i64) -> None:
        following = self.layout.next_follower[block]
        if following != END_OF_LIST:
            self._push(_FOLLOWERS, following, falling_before)
        self.falling -= self.falling_to[block]
        if self.falling > falling_before:
            b = self.b
            meant = b.ieq(b.get(self.selector), self._code(self.layout.region[block], block))
            b.begin_if(meant if self.falling_to[block] else FALSE)
            self._push(_END_IF)
        self.b.forget(self.selector)
        self._block(block)
