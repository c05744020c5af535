"""Makes a failing program small, by deleting statements and simplifying expressions while it still fails."""

from random_programs.generate import VARIABLES, Node


def _simpler(node):
    if node.kind == "statement" and node.text:
        yield Node("statement", "")
        if node.text.startswith(("if", "switch")):
            yield from (Node("statement", "@", (child,)) for child in node.children if child.kind == "block")
    elif node.children and (node.kind in VARIABLES or node.kind == "bool"):
        yield Node(node.kind, VARIABLES[node.kind][0] if node.kind in VARIABLES else "(a & 1)")
        yield from (child for child in node.children if child.kind == node.kind)


def _replaced(node, path, new):
    if not path:
        return new
    children = list(node.children)
    children[path[0]] = _replaced(children[path[0]], path[1:], new)
    return node._replace(children=tuple(children))


def _at(node, path):
    for index in path:
        node = node.children[index]
    return node


def shrink(program, still_fails):
    """`still_fails` takes a program, and is false for one that does not compile."""
    for expressions in (False, False, True):
        paths = [()]
        for path in paths:
            node = _at(program, path)
            if (node.kind != "statement") == expressions:
                candidates = (_replaced(program, path, simpler) for simpler in _simpler(node))
                program = next(filter(still_fails, candidates), program)
            paths += [(*path, index) for index in range(len(_at(program, path).children))]
    return program
