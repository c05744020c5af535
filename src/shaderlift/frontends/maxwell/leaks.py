"""Joins the copies of code that differ only by an entry on the reconvergence stack which nothing will pop."""

from shaderlift.ir.structure import Graph
from shaderlift.limits import MAX_INSTRUCTIONS, too_large


def join_copies(
    graph: Graph, twins: dict[int, dict[int, int]], poppers: dict[int, list[int]], pushers: dict[int, int]
) -> None:
    """Each is by entry. `twins` has the blocks with it on top, and for each the same code without it."""
    sources: list[list[int]] = [[] for _block in range(graph.size())]
    for block in range(graph.size()):
        for edge in range(graph.edge_count[block]):
            sources[graph.target(block, edge)].append(block)
    joined: dict[int, int] = {}
    steps = 0
    for entry, copies in twins.items():
        needing = _blocks_between(sources, pushers[entry], poppers.get(entry, []))
        steps += len(needing)
        if steps > 4 * MAX_INSTRUCTIONS:
            raise too_large("steps to follow entries that stay on the reconvergence stack", 4 * MAX_INSTRUCTIONS)
        joined.update({copy: twin for copy, twin in copies.items() if copy not in needing})
    for edge in range(len(graph.targets)):
        while graph.targets[edge] in joined:
            graph.targets[edge] = joined[graph.targets[edge]]


def _blocks_between(sources: list[list[int]], pusher: int, poppers: list[int]) -> set[int]:
    found, work = set(poppers), list(poppers)
    while work:
        block = work.pop()
        for source in sources[block]:
            if block != pusher and source not in found:
                found.add(source)
                work.append(source)
    return found
