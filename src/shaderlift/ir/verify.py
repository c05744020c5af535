"""Checks that a shader keeps the IR's rules. Tests run it after every pass."""

from shaderlift.ir import ops
from shaderlift.ir.function import Function
from shaderlift.ir.ops import BOOL, F32, F64, NONE, PARTS, U32, VOID
from shaderlift.ir.resources import ADDRESSED, IMAGE, LOCAL, SHARED, STORAGE
from shaderlift.ir.rewrite import edge_index, edge_target
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.ops import ROWS

_WORD = (U32, F32)
_ALLOWED: dict[str, tuple[int, ...]] = {
    "b": (BOOL,),
    "u": _WORD,
    "f": _WORD,
    "w": _WORD,
    "d": (F64,),
    "x": (*_WORD, F64),
    "y": (*_WORD, F64),
    "a": (*_WORD, F64, BOOL),
    "p": (PARTS,),
    "-": (VOID,),
}
_CLOSERS: dict[int, tuple[int, ...]] = {
    ops.ELSE: (ops.IF,),
    ops.END_IF: (ops.ELSE,),
    ops.END_LOOP: (ops.LOOP,),
    ops.CASE: (ops.SWITCH, ops.CASE),
    ops.END_SWITCH: (ops.CASE,),
}


class BrokenIRError(AssertionError):
    """A fault of ours, never of the input."""


def verify(shader: Shader, after: str = "") -> None:
    """Raise BrokenIRError, naming the pass, if any function breaks a rule."""
    for fn in [*shader.routines, shader.main]:
        _Verifier(shader, fn, after).run()


def _width(kind: int) -> int:
    return U32 if kind == F32 else kind


class _Verifier:
    def __init__(self, shader: Shader, fn: Function, after: str) -> None:
        self.shader = shader
        self.fn = fn
        self.after = after
        self.arms: list[int] = [NONE]
        self.loops: list[int] = []
        self.visible: set[int] = set()  # Arms that are open.
        self.edges: dict[int, int] = {}  # Into each marker, so far.
        self.reachable = True

    def require(self, holds: object, v: int, rule: str) -> None:
        if not holds:
            where = f"%{v} ({ROWS[self.fn.op(v)].name}) in {self.fn.name}, from offset {self.fn.origin(v):#x}"
            raise BrokenIRError(f"after {self.after}: {where}: {rule}")

    def run(self) -> None:
        fn = self.fn
        self.visible.add(NONE)
        for v in range(1, fn.size):
            if fn.op(v) > ops.RETURN:
                self.require(self.reachable, v, "cannot be reached")
                self.require(fn.scope(v) == self.arms[-1], v, "has the wrong scope")
                self.check_op(v)
            elif fn.op(v) > ops.PARAM:
                self.check_marker(v)
        self.require(self.arms == [NONE], self.arms[-1], "is never closed")
        self.require(not self.reachable, fn.size - 1, "runs off the end")

    def check_use(self, v: int, operand: int, at: int) -> None:
        fn = self.fn
        self.require(0 < operand < fn.size and fn.op(operand) != ops.NOP, v, f"uses %{operand}, which is no value")
        self.require(fn.type(operand) != VOID, v, f"uses %{operand}, which has no result")
        if fn.op(operand) not in (ops.CONST, ops.PARAM):
            defined = fn.imm(operand) if fn.op(operand) == ops.PHI else operand
            self.require(defined < at, v, f"uses %{operand} before it is defined")
            self.require(fn.scope(operand) in self.visible, v, f"uses %{operand} outside its scope")

    def check_op(self, v: int) -> None:
        fn = self.fn
        row = ROWS[fn.op(v)]
        letters, result = row.signature.split(">")
        operands = [fn.arg(v, position) for position in range(fn.count(v))]
        for operand in operands:
            if operand or (letters != "*" and not any(letter.isupper() for letter in letters)):
                self.check_use(v, operand, v)
        if row.traits & ops.PLACEHOLDER:
            return
        self.require(fn.type(v) in _ALLOWED[result], v, "has the wrong type")
        if letters == "*":
            self.check_variadic(v, operands)
            return
        if row.traits & ops.ON_RESOURCE and self.shader.resources[fn.imm(v)].kind == ADDRESSED:
            letters = "p" + letters[1:]
        self.require(len(operands) == len(letters), v, f"needs {len(letters)} operands")
        widths = {_width(fn.type(v))} if result in "xa" and row.op != ops.EXTRACT else set()
        for letter, operand in zip(letters, operands, strict=True):
            if operand or letter.islower():
                self.require(fn.type(operand) in _ALLOWED[letter.lower()], v, f"%{operand} has the wrong type")
                if letter in "xa":
                    widths.add(_width(fn.type(operand)))
        self.require(len(widths) <= 1, v, "mixes types")
        if row.traits & ops.ON_RESOURCE:
            resource = self.shader.resources[fn.imm(v)]
            self.require(bool(operands[0]) == (resource.array != 1), v, "needs an element exactly if on an array")
            if row.traits & ops.WRITES:
                self.require(resource.kind in (STORAGE, IMAGE, SHARED, LOCAL, ADDRESSED), v, "writes what is read-only")
        if row.traits & ops.ON_PORT:
            port = self.shader.ports[fn.imm(v)]
            self.require(fn.detail(v) < port.components, v, "has no such component")
            self.require(port.output == (row.op in (ops.LOAD_OUTPUT, ops.STORE_OUTPUT)), v, "goes the wrong way")
            if row.op != ops.INTERPOLATE:
                self.require(
                    bool(operands[0]) == (port.vertices != 0), v, "needs a vertex exactly if the port has them"
                )

    def check_variadic(self, v: int, operands: list[int]) -> None:
        if self.fn.op(v) == ops.CALL:
            wanted = [_width(kind) for kind in self.shader.routines[self.fn.imm(v)].parameters]
            self.require([_width(self.fn.type(x)) for x in operands] == wanted, v, "has the wrong arguments")

    def check_marker(self, v: int) -> None:
        fn = self.fn
        op = fn.op(v)
        if op in (ops.IF, ops.SWITCH, ops.RETURN):
            self.require(self.reachable, v, "cannot be reached")
            for position in range(fn.count(v)):
                self.check_use(v, fn.arg(v, position), v)
            if op != ops.RETURN:
                self.require((fn.type(fn.arg(v, 0)) == BOOL) == (op == ops.IF), v, "chooses by the wrong type")
        else:
            self.check_edge(v)
        if op in _CLOSERS:
            arm = self.arms.pop()
            self.visible.remove(arm)
            self.require(fn.op(arm) in _CLOSERS[op] and fn.arm_end(arm) == v, v, "does not close its arm")
        self.require(fn.scope(v) == self.arms[-1], v, "has the wrong scope")
        if op in (ops.IF, ops.ELSE, ops.LOOP, ops.SWITCH, ops.CASE):
            self.arms.append(v)
            self.visible.add(v)
            self.reachable = op != ops.SWITCH
        elif op in (ops.BREAK, ops.CONTINUE, ops.RETURN):
            self.require(op == ops.RETURN or self.loops[-1:] == [fn.imm(v)], v, "is not of the innermost loop")
            self.reachable = False
        else:
            self.require(fn.imm(fn.imm(v)) == v, v, "is not its opener's end")
            self.check_phis(v)
            self.reachable = v in self.edges
        if op == ops.LOOP:
            self.loops.append(v)
        elif op == ops.END_LOOP:
            self.check_phis(self.loops.pop())

    def check_edge(self, v: int) -> None:
        fn = self.fn
        edge = edge_index(fn, v)
        self.require((edge >= 0) == self.reachable, v, "is wrong about whether control reaches it")
        if edge >= 0:
            owner = edge_target(fn, v)
            self.require(edge == self.edges.get(owner, 0), v, "has the wrong edge number")
            self.edges[owner] = edge + 1
            for position in range(fn.count(owner)):
                phi = fn.arg(owner, position)
                self.require(fn.op(phi) == ops.PHI and edge < fn.count(phi), phi, f"lacks an operand for %{v}")
                self.check_use(phi, fn.arg(phi, edge), v)
                self.require(_width(fn.type(fn.arg(phi, edge))) == _width(fn.type(phi)), phi, "mixes types")

    def check_phis(self, owner: int) -> None:
        fn = self.fn
        for position in range(fn.count(owner)):
            phi = fn.arg(owner, position)
            self.require(fn.imm(phi) == owner and fn.type(phi) != PARTS, phi, "is not a scalar phi of its owner")
            self.require(fn.count(phi) == self.edges.get(owner), phi, "needs an operand for each edge")
