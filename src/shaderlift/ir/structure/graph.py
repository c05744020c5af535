"""A guest's control flow, as a front end finds it before lifting."""

from typing import final

from librt.vecs import append, vec
from mypy_extensions import i64


@final
class Graph:
    """Blocks and edges. Block 0 is the entry.

    A block with no edge leaves the graph. One with two, added by `branch`, takes the first if its condition holds. One
    made by `switch` takes the edge whose label equals its selector, or else the default.
    """

    def __init__(self) -> None:
        self.first_edge = vec[i64](capacity=16)
        self.edge_count = vec[i64](capacity=16)
        self.is_switch = vec[i64](capacity=16)
        self.is_meeting = vec[i64](capacity=16)  # If not 0, the block that announced the meeting, plus 2.
        self.barriers = vec[i64]()
        self.targets = vec[i64](capacity=16)
        self.labels: dict[int, list[list[int]]] = {}  # Of a switch, for each edge; the last is the default.

    def size(self) -> i64:
        return len(self.first_edge)

    def add_block(self) -> i64:
        self.first_edge = append(self.first_edge, 0)
        self.edge_count = append(self.edge_count, 0)
        self.is_switch = append(self.is_switch, 0)
        self.is_meeting = append(self.is_meeting, 0)
        return len(self.first_edge) - 1

    def jump(self, block: i64, target: i64) -> None:
        self.first_edge[block] = len(self.targets)
        self.edge_count[block] = 1
        self.targets = append(self.targets, target)

    def branch(self, block: i64, taken: i64, otherwise: i64) -> None:
        self.jump(block, taken)
        if otherwise != taken:
            self.edge_count[block] = 2
            self.targets = append(self.targets, otherwise)

    def switch(self, block: i64, cases: dict[int, int], default: i64) -> None:
        """`cases` maps unsigned labels to blocks."""
        by_target: dict[int, list[int]] = {}
        for label, target in cases.items():
            if target != default:
                by_target.setdefault(target, []).append(label)
        by_target[default] = []
        self.first_edge[block] = len(self.targets)
        self.edge_count[block] = len(by_target)
        self.is_switch[block] = 1
        for target in by_target:
            self.targets = append(self.targets, target)
        self.labels[block] = list(by_target.values())

    def meet_at(self, block: i64, announced_in: i64 = -1) -> None:
        """Say that the guest's lanes wait for one another at this block, as at the target of an SSY.

        With the block that has the SSY, lanes also stay apart on their way from a loop that begins after it.
        """
        self.is_meeting[block] = announced_in + 2

    def has_barrier(self, block: i64) -> None:
        """Say that the whole workgroup waits in this block, so lanes that leave a loop apart must meet before it."""
        self.barriers = append(self.barriers, block)

    def target(self, block: i64, edge: i64) -> i64:
        return self.targets[self.first_edge[block] + edge]
