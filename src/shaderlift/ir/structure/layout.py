"""Decides where each block of a reducible graph goes: in which loop, and after which block."""

from typing import Final, final

from librt.vecs import append, pop, vec
from mypy_extensions import i64

from shaderlift.ir.structure.graph import Graph

_LONGEST_WAY_OUT: Final[i64] = 64  # In dominators, from a loop to where its lanes meet.
END_OF_LIST: Final = -1
_FLATTEN_DEPTH: Final = 250  # From about here, blocks follow one another under guards instead of nesting.


def _filled(size: i64, value: i64) -> vec[i64]:
    return vec[i64]([value] * size)


@final
class _Tree:
    """A tree that grows at its leaves, with ancestor queries in logarithmic time by skew-binary jumps."""

    def __init__(self, size: i64) -> None:
        self.parent: Final = _filled(size, 0)
        self.depth: Final = _filled(size, 0)
        self.jump: Final = _filled(size, 0)

    def add_root(self, node: i64) -> None:
        self.parent[node] = self.jump[node] = node

    def add(self, node: i64, parent: i64) -> None:
        depth, jump = self.depth, self.jump
        self.parent[node] = parent
        depth[node] = depth[parent] + 1
        far = jump[parent]
        jump[node] = jump[far] if depth[parent] - depth[far] == depth[far] - depth[jump[far]] else parent

    def ancestor(self, node: i64, depth: i64) -> i64:
        while self.depth[node] > depth:
            node = self.jump[node] if self.depth[self.jump[node]] >= depth else self.parent[node]
        return node

    def contains(self, outer: i64, node: i64) -> bool:
        return self.ancestor(node, self.depth[outer]) == outer

    def common(self, x: i64, y: i64) -> i64:
        x = self.ancestor(x, self.depth[y])
        y = self.ancestor(y, self.depth[x])
        while x != y:
            if self.jump[x] != self.jump[y]:
                x, y = self.jump[x], self.jump[y]
            else:
                x, y = self.parent[x], self.parent[y]
        return x


@final
class Layout:
    """Blocks follow the dominator tree. One with a single way in is inside its branch; others follow the branch.

    A loop's region is its cycle and the blocks that lanes run on their way out, before the guest has them meet. Regions
    are named by their first block, and `top` is the one around them all.
    """

    def __init__(self, graph: Graph, end: i64) -> None:
        size = graph.size()
        self.end = end  # The block in which all others end.
        self.graph: Final = graph
        self.top = size
        self.order = vec[i64](capacity=size)  # Reverse postorder of the blocks that can be reached.
        self.rank: Final = _filled(size, -1)
        self.first_source: Final = _filled(size, -1)  # Lists of the edges into each block.
        self.next_source: Final = _filled(len(graph.targets), -1)
        self.source: Final = _filled(len(graph.targets), 0)
        self.entries: Final = _filled(size, 0)  # Forward edges into each block.
        self.is_head: Final = _filled(size, 0)
        self.weight: Final = _filled(size, 1)  # Blocks that it dominates.
        self.dominators: Final = _Tree(size)
        self.cycles: Final = _Tree(size + 1)
        self.regions: Final = _Tree(size + 1)
        self.deepest: i64 = 0  # Of the regions.
        self.region: Final = _filled(size, size)  # The region that a block is placed in; for a head, around its own.
        self.first_follower: Final = _filled(size, END_OF_LIST)  # Lists of what follows a block's branch...
        self.first_after_loop: Final = _filled(size, END_OF_LIST)  # ... and a head's loop, in order.
        self.next_follower: Final = _filled(size, END_OF_LIST)
        self.follows: Final = _filled(size, 0)  # It is in one of those lists.
        self.reducible = True
        self._sort()
        self._find_dominators()
        if self.reducible:
            self._place()

    def inner_region(self, block: i64) -> i64:
        """The region that a block's own code is in."""
        return block if self.is_head[block] else self.region[block]

    def is_back_edge(self, source: i64, target: i64) -> bool:
        return self.rank[target] <= self.rank[source]

    def _sort(self) -> None:
        graph = self.graph
        done = _filled(graph.size(), -1)  # Edges followed so far.
        postorder = vec[i64](capacity=graph.size())
        stack = append(vec[i64](capacity=16), 0)
        done[0] = 0
        while len(stack):
            block = stack[len(stack) - 1]
            if done[block] == graph.edge_count[block]:
                stack, block = pop(stack)
                postorder = append(postorder, block)
                continue
            # A switch's last case first, so that the reverse keeps the guest's order.
            index = graph.edge_count[block] - 1 - done[block] if graph.is_switch[block] else done[block]
            edge = graph.first_edge[block] + index
            done[block] += 1
            target = graph.targets[edge]
            self.source[edge] = block
            self.next_source[edge] = self.first_source[target]
            self.first_source[target] = edge
            if done[target] < 0:
                done[target] = 0
                stack = append(stack, target)
        for index in range(len(postorder)):
            block = postorder[len(postorder) - 1 - index]
            self.order = append(self.order, block)
            self.rank[block] = index

    def _find_dominators(self) -> None:
        tree = self.dominators
        tree.add_root(0)
        for block in self.order:
            dominator: i64 = -1
            edge = self.first_source[block]
            while edge >= 0:
                source = self.source[edge]
                if self.is_back_edge(source, block):
                    self.is_head[block] = 1
                else:
                    self.entries[block] += 1
                    dominator = source if dominator < 0 else tree.common(dominator, source)
                edge = self.next_source[edge]
            if block:
                tree.add(block, dominator)
        for index in range(len(self.order) - 1, -1, -1):
            block = self.order[index]
            if block:
                self.weight[tree.parent[block]] += self.weight[block]
            edge = self.first_source[block] if self.is_head[block] else i64(-1)
            while edge >= 0:
                source = self.source[edge]
                if self.is_back_edge(source, block) and not tree.contains(block, source):
                    self.reducible = False
                edge = self.next_source[edge]

    def _find_cycles(self) -> vec[i64]:
        """For each block, the head of the innermost cycle that it is in, not counting its own."""
        size = self.graph.size()
        cycle = _filled(size, self.top)
        merged = _filled(size, -1)  # Union-find: a finished cycle stands for all its blocks.
        for index in range(len(self.order) - 1, -1, -1):
            head = self.order[index]
            if not self.is_head[head]:
                continue
            work = vec[i64]([head])
            while len(work):
                work, block = pop(work)
                edge = self.first_source[block]
                while edge >= 0:
                    source = self.source[edge]
                    edge = self.next_source[edge]
                    if self.is_back_edge(source, block) != (block == head):
                        continue
                    member = source
                    while merged[member] >= 0:
                        member = merged[member]
                    while source != member:
                        following = merged[source]
                        merged[source] = member
                        source = following
                    if member != head:
                        merged[member] = cycle[member] = head
                        work = append(work, member)
        return cycle

    def _cycle_left(self, cycle: vec[i64], block: i64) -> i64:
        """The outermost cycle that holds the block's dominator but not the block, or -1.

        For a meeting, the cycle may be further up, as long as it is below the block that announced the meeting.
        """
        announcer = self.graph.is_meeting[block] - 2
        dominator = block
        for _step in range(_LONGEST_WAY_OUT if announcer >= 0 else i64(1)):
            dominator = self.dominators.parent[dominator]
            inner = dominator if self.is_head[dominator] else cycle[dominator]
            if block and inner != cycle[block]:
                return self.cycles.ancestor(inner, self.cycles.depth[cycle[block]] + 1)
            if dominator == cycle[block] or self.rank[dominator] <= self.rank[max(announcer, 0)]:
                break
        return -1

    def _find_exits(self, cycle: vec[i64]) -> vec[i64]:
        """For each head, where lanes that have left its cycle should meet: the largest way out.

        It is -2 if the guest names a place itself.
        """
        chosen = _filled(self.top, -1)
        self.cycles.add_root(self.top)
        for block in self.order:
            if self.is_head[block]:
                self.cycles.add(block, cycle[block])
            left = self._cycle_left(cycle, block)
            if left < 0 or block == self.end:
                continue
            best = chosen[left]
            if self.graph.is_meeting[block]:
                chosen[left] = -2
            elif best == -1 or (best >= 0 and self.weight[block] >= self.weight[best]):
                chosen[left] = block
        return chosen

    def _find_waits(self) -> vec[i64]:
        """Not 0 for a block from which lanes come to a barrier with no earlier meeting's help."""
        graph = self.graph
        waits = _filled(self.top, 0)
        for block in graph.barriers:
            while block and not waits[block] and self.rank[block] >= 0:
                waits[block] = 1
                announcer = graph.is_meeting[block] - 2
                block = announcer if announcer >= 0 else self.dominators.parent[block]
        return waits

    def _place(self) -> None:
        regions = self.regions
        regions.add_root(self.top)
        cycle = self._find_cycles()
        exits, waits = self._find_exits(cycle), self._find_waits()
        for block in self.order:
            region: i64 = i64(-1) if block else self.top
            edge = self.first_source[block]
            while edge >= 0:
                source = self.source[edge]
                if not self.is_back_edge(source, block):
                    inner = self.inner_region(source)
                    region = inner if region < 0 else regions.common(region, inner)
                edge = self.next_source[edge]
            left = self._cycle_left(cycle, block)
            meets = self.graph.is_meeting[block] or self.entries[block] > 1 or waits[block]
            if left >= 0 and (meets or exits[left] == block):
                region = regions.common(region, regions.parent[left])
            self.region[block] = region
            if self.is_head[block]:
                regions.add(block, region)
                self.deepest = max(self.deepest, regions.depth[block])
        anchors = self._find_anchors()
        for index in range(len(self.order) - 1, 0, -1):
            block = self.order[index]
            parent = self._parent(block)
            if anchors[block] >= 0:
                self._follow(self.first_follower, anchors[block], block)
            elif self.inner_region(parent) != self.region[block]:
                self._follow(self.first_after_loop, parent, block)
            elif self.entries[block] > 1:
                self._follow(self.first_follower, parent, block)

    def _parent(self, block: i64) -> i64:
        """The block's dominator, or if that is in a loop that the block follows, the loop's head."""
        dominator = self.dominators.parent[block]
        inner, region = self.inner_region(dominator), self.region[block]
        return dominator if inner == region else self.regions.ancestor(inner, self.regions.depth[region] + 1)

    def _follow(self, lists: vec[i64], parent: i64, block: i64) -> None:
        self.next_follower[block] = lists[parent]
        lists[parent] = block
        self.follows[block] = 1

    def _find_anchors(self) -> vec[i64]:
        """For each block that would nest too deeply, the dominator that it follows instead; for the others -1."""
        anchors = _filled(self.top, -1)
        if len(self.order) < _FLATTEN_DEPTH:
            return anchors
        # Forward edges out of all that a block dominates. A child with as many as its parent is not nested in it.
        escapes = _filled(self.top, 0)
        for index in range(len(self.order) - 1, -1, -1):
            block = self.order[index]
            for edge in range(self.graph.edge_count[block]):
                if not self.is_back_edge(block, self.graph.target(block, edge)):
                    escapes[block] += 1
            if block:
                escapes[self.dominators.parent[block]] += escapes[block] - self.entries[block]
        depth = _filled(self.top, 0)
        for block in self.order:
            if not block:
                continue
            parent = self._parent(block)
            inside = self.inner_region(parent) == self.region[block]
            alone = self.graph.edge_count[parent] == 1 or not inside or self.entries[block] > 1
            depth[block] = depth[parent] + (0 if alone and escapes[block] == escapes[parent] else 1)
            if anchors[parent] >= 0 and not (inside and self.is_head[parent]):
                anchors[block] = anchors[parent]
            elif inside and depth[parent] >= _FLATTEN_DEPTH:
                anchors[block] = parent
        return anchors
