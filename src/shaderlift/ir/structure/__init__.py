"""Turns any control-flow graph into ifs, loops and switches, while a front end lifts its blocks."""

from shaderlift.ir.structure.emit import BlockLifter, structurize
from shaderlift.ir.structure.graph import Graph

__all__ = ["BlockLifter", "Graph", "structurize"]
