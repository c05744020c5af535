"""Gives each cycle that has several entries a single one, which picks among them by a selector."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.ir.structure.graph import Graph
from shaderlift.limits import MAX_MERGE_WORK, too_large


@final
class Dispatch:
    """Makes a graph reducible, by blocks added after the guest's: setters of the selector, and switches on it."""

    def __init__(self, graph: Graph, reachable: list[int]) -> None:
        self.graph: Final = graph
        self.choices: dict[int, int] = {}  # What each setter sets.
        self.sources: dict[int, list[tuple[int, int]]] = {block: [] for block in reachable}  # Block and edge.
        for block in reachable:
            for edge in self._edges(block):
                self.sources[graph.targets[edge]].append((block, edge))
        work: i64 = 0
        regions = [reachable]
        while regions:
            region = regions.pop()
            work += 20 * len(region)
            if work > MAX_MERGE_WORK:
                raise too_large("steps to untangle loops that have several entries", MAX_MERGE_WORK // 20)
            for cycle in self._cycles(region):
                members = set(cycle)
                entries = [
                    block
                    for block in cycle
                    if block == 0 or any(source not in members for source, _ in self.sources[block])
                ]
                if len(entries) > 1:
                    self._add_head(sorted(entries))
                else:
                    cycle.remove(entries[0])
                regions.append(cycle)

    def _edges(self, block: int) -> range:
        first = self.graph.first_edge[block]
        return range(first, first + self.graph.edge_count[block])

    def _add_head(self, entries: list[int]) -> None:
        graph = self.graph
        head = graph.add_block()
        graph.switch(head, dict(enumerate(entries)), entries[-1])
        for choice, entry in enumerate(entries):
            # A setter for each edge, so that the new loop has no more entries and joins than it must.
            for _, edge in self.sources[entry]:
                setter = graph.add_block()
                graph.jump(setter, head)
                graph.targets[edge] = setter
                self.choices[setter] = choice
            self.sources[entry] = []

    def _cycles(self, region: list[int]) -> list[list[int]]:
        """The strongly connected components of more than one block, by Kosaraju's two searches."""
        unseen = set(region)
        finished: list[int] = []
        for root in region:
            stack = [(root, False)]
            while stack:
                block, expanded = stack.pop()
                if expanded:
                    finished.append(block)
                elif block in unseen:
                    unseen.remove(block)
                    stack.append((block, True))
                    stack += [(self.graph.targets[edge], False) for edge in self._edges(block)]
        unseen = set(region)
        cycles = []
        for root in reversed(finished):
            if root in unseen:
                unseen.remove(root)
                cycle = [root]
                for block in cycle:
                    for source, _ in self.sources[block]:
                        if source in unseen:
                            unseen.remove(source)
                            cycle.append(source)
                if len(cycle) > 1:
                    cycles.append(cycle)
        return cycles
