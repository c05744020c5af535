"""Draws a control-flow graph as SVG: blocks in address order, jumps forward on the right and back on the left."""

import heapq
from bisect import bisect_left
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, tostring

from shaderlift.cli.console import printable

_CHARACTER, _LINE, _PADDING, _GAP, _LANE = 7.3, 16, 8, 28, 14
_STYLE = """
text { font: 12px monospace; white-space: pre; fill: #1f2328 }
.block rect { fill: #f6f8fa; stroke: #57606a }
.edge { fill: none; stroke-width: 1.5; marker-end: url(#head) }
.next { stroke: #57606a } .forward { stroke: #0969da } .back { stroke: #cf222e }
"""


class _Box(NamedTuple):
    top: int
    bottom: int
    lines: list[str]


def draw_graph(listing: list[tuple[int, str]], blocks: list[tuple[int, int, list[int]]]) -> bytes:
    blocks = sorted(blocks)
    boxes = _stack_boxes(listing, blocks)
    row = {start: index for index, (start, _, _) in enumerate(blocks)}
    edges = sorted({(row[start], row[to]) for start, _, successors in blocks for to in successors if to in row})
    forward = _assign_lanes([edge for edge in edges if edge[1] > edge[0] + 1])
    back = _assign_lanes([edge for edge in edges if edge[1] <= edge[0]])
    left = _GAP + _LANE * max(back.values(), default=0)
    right = left + round(_CHARACTER * max((len(line) for box in boxes for line in box.lines), default=0)) + 2 * _PADDING
    width = right + _GAP + _LANE * max(forward.values(), default=0)
    height = (boxes[-1].bottom if boxes else 0) + _GAP

    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(width), height=str(height))
    SubElement(svg, "style").text = _STYLE
    head = SubElement(svg, "marker", id="head", orient="auto", markerWidth="6", markerHeight="6", refX="6", refY="3")
    SubElement(head, "path", d="M0 0L6 3L0 6z", fill="#57606a")
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    for (start, _, _), box in zip(blocks, boxes):
        group = SubElement(svg, "g", {"class": "block", "id": f"block_{start:x}"})
        size = {"width": str(right - left), "height": str(box.bottom - box.top)}
        SubElement(group, "rect", size, x=str(left), y=str(box.top), rx="4")
        for number, line in enumerate(box.lines, 1):
            SubElement(
                group, "text", x=str(left + _PADDING), y=str(box.top + _PADDING // 2 + number * _LINE)
            ).text = line
    for edge in edges:
        leave, enter = boxes[edge[0]].bottom, boxes[edge[1]].top
        if edge in forward:
            kind, path = (
                "forward",
                f"M{right} {leave - _PADDING}h{_LANE * forward[edge] + 6}V{enter + _PADDING}H{right}",
            )
        elif edge in back:
            kind, path = "back", f"M{left} {leave - _PADDING}h{-_LANE * back[edge] - 6}V{enter + _PADDING}H{left}"
        else:
            kind, path = "next", f"M{(left + right) // 2} {leave}V{enter}"
        SubElement(svg, "path", {"class": f"edge {kind}"}, d=path)
    picture: bytes = tostring(svg, encoding="utf-8", xml_declaration=True)
    return picture + b"\n"


def _stack_boxes(listing: list[tuple[int, str]], blocks: list[tuple[int, int, list[int]]]) -> list[_Box]:
    listing = sorted(listing, key=lambda line: line[0])
    offsets = [offset for offset, _ in listing]
    boxes, top = [], _GAP
    for start, end, _ in blocks:
        inside = listing[bisect_left(offsets, start) : bisect_left(offsets, end)]
        lines = [f"{offset:04x}  {printable(text.strip())}" for offset, text in inside] or [f"{start:04x}"]
        boxes.append(_Box(top, top + len(lines) * _LINE + 2 * _PADDING, lines))
        top = boxes[-1].bottom + _GAP
    return boxes


def _assign_lanes(edges: list[tuple[int, int]]) -> dict[tuple[int, int], int]:
    """Numbers lanes from 1 so that edges which overlap never share one."""
    lanes: dict[tuple[int, int], int] = {}
    busy: list[tuple[int, int]] = []
    free: list[int] = []
    for edge in sorted(edges, key=lambda edge: (-max(edge), -min(edge))):
        while busy and -busy[0][0] > max(edge):
            heapq.heappush(free, heapq.heappop(busy)[1])
        lanes[edge] = heapq.heappop(free) if free else len(busy) + 1
        heapq.heappush(busy, (-min(edge), lanes[edge]))
    return lanes
