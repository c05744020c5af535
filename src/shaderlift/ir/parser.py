"""Reads the text that `printer` writes."""

import json
import re
from typing import Any

from shaderlift.errors import TranslationError
from shaderlift.ir import ops
from shaderlift.ir.function import ALL_BITS, TRAITS, Function
from shaderlift.ir.ports import GENERIC, Port
from shaderlift.ir.shader import Shader
from shaderlift.ir.tables.fields import PORT_FIELDS, RESOURCE_FIELDS, SHADER_FIELDS, TYPE_NAMES
from shaderlift.ir.tables.ops import ROWS
from shaderlift.ir.verify import BrokenIRError, verify

_STATEMENT = re.compile(
    r"(?:(?P<name>%\w+):\s*(?P<type>\w+)\s*=\s*)?(?P<op>\w+)(?:\.(?P<detail>\d{1,9}))?"
    r"(?:\s*\[(?P<imm>-?\d{1,18})\])?(?P<operands>[^@]*)(?:@(?P<origin>0x[0-9a-f]{1,7}))?"
)
_OPS = {row.name: row.op for row in ROWS if row.op > ops.CONST}
_OPENERS = (ops.IF, ops.LOOP, ops.SWITCH)
_ENDS = (ops.END_IF, ops.END_LOOP, ops.END_SWITCH)
# What text that is not IR runs into, on its way to a message that names the line.
_MALFORMED = (ValueError, LookupError, TypeError, OverflowError, RecursionError)


def parse_shader(text: str) -> Shader:
    """The shader, verified. Values may have any names, and `;` starts a comment on a line of code."""
    shader = Shader("cs")
    bodies: list[_FunctionParser] = []
    for number, line in enumerate(text.removeprefix("\ufeff").split("\n"), 1):
        keyword, _, rest = line.strip().partition(" ")
        try:
            if keyword in ("shader", "resource", "port"):
                _read_record(shader, keyword, *rest.strip().partition(" ")[::2])
            elif keyword in ("function", "routine"):
                bodies.append(_FunctionParser(shader, rest.strip(), keyword == "routine"))
            elif code := line.partition(";")[0].strip():
                bodies[-1].read(code)
        except _MALFORMED as error:
            raise TranslationError(f"line {number} is not IR ({error}): {line.strip()[:80]!r}") from None
    try:
        for body in bodies:
            body.finish()
        verify(shader, "parsing")
    except (*_MALFORMED, BrokenIRError) as error:
        raise TranslationError(f"the IR is not well formed: {error}") from None
    return shader


def _read_record(shader: Shader, keyword: str, label: str, fields: str) -> None:
    record: object
    if keyword == "shader":
        shader.stage = label
        record, allowed = shader, set(SHADER_FIELDS)
    elif keyword == "resource":
        record, allowed = shader.add_resource(0, ""), set(RESOURCE_FIELDS)
    else:
        shader.ports.append(Port(len(shader.ports), False, GENERIC, -1))
        record, allowed = shader.ports[-1], set(PORT_FIELDS)
    values: dict[str, Any] = dict(json.loads(fields or "{}"))
    for name, given in values.items():
        value = bytes.fromhex(given) if name == "data" else given
        if name not in allowed or type(value) is not type(getattr(record, name)):
            raise ValueError(f"a {keyword} has no field {name} of that type")
        setattr(record, name, value)


class _FunctionParser:
    def __init__(self, shader: Shader, name: str, is_routine: bool) -> None:
        self.shader = shader
        self.fn = Function(name)
        if is_routine:
            self.fn.index = len(shader.routines)
            shader.routines.append(self.fn)
        else:
            shader.main = self.fn
        self.values = {"_": ops.NONE, "false": ops.FALSE, "true": ops.TRUE}
        self.constants: dict[tuple[int, int], int] = {(ops.U32, 0): ops.ZERO, (ops.U32, 1): ops.ONE}
        self.operands: list[tuple[int, list[str]]] = []  # Resolved last, since a phi names later values.
        self.callees: list[int] = []  # Likewise, since a pass may add a routine after its caller.
        self.openers: list[int] = []
        self.loops: list[int] = []
        self.arms: list[int] = [ops.NONE]
        self.edges: dict[int, int] = {}
        self.phis: dict[int, list[int]] = {}
        self.owner = ops.NONE  # Of a phi that comes next.
        self.reachable = True

    def read(self, code: str) -> None:
        fn = self.fn
        match = _STATEMENT.fullmatch(code)
        if match is None:
            raise ValueError("no statement has this shape")
        op, kind = _OPS[match["op"]], TYPE_NAMES.index(match["type"] or "void")
        names = [name.strip() for name in match["operands"].split(",")] if match["operands"].strip() else []
        imm, origin = int(match["imm"] or 0), int(match["origin"] or "-1", 0)
        is_marker = ops.IF <= op <= ops.RETURN
        closed = self.arms.pop() if op in (ops.ELSE, ops.CASE, *_ENDS) else ops.NONE
        head = op | kind << 8 | int(match["detail"] or 0) << 16
        v = fn.add(head, imm, len(names), self.arms[-1] | origin << 32, 0 if is_marker else ALL_BITS)
        self.operands.append((v, names))
        if match["name"]:
            self.values[match["name"]] = v
        if op == ops.PHI:
            fn.set_imm(v, self.owner)
            self.phis[self.owner].append(v)
            return
        self.owner = v
        if op == ops.PARAM:
            fn.set_imm(v, len(fn.parameters))
            fn.parameters.append(kind)
        elif is_marker:
            if closed:
                fn.set_arm_end(closed, v)
            self._link(v, op)
        elif op == ops.CALL:
            self.callees.append(imm)
        else:
            fn.traits |= TRAITS[op]

    def _link(self, v: int, op: int) -> None:
        fn = self.fn
        if op in _OPENERS:
            self.openers.append(v)
        elif op != ops.RETURN:
            opener = self.loops[-1] if op in (ops.BREAK, ops.CONTINUE) else self.openers[-1]
            fn.set_imm(v, opener)
            # Edges are counted by opener, since the end may be still to come: even keys into it, odd into a head.
            key = 2 * opener + (op in (ops.CONTINUE, ops.END_LOOP))
            if self.reachable:
                self.edges[key] = self.edges.get(key, key & 1) + 1
            fn.set_head(v, op, ops.VOID, self.edges[key] if self.reachable else 0)
        if op == ops.LOOP:
            self.loops.append(v)
        elif op == ops.END_LOOP:
            self.loops.pop()
        if op == ops.LOOP or op in _ENDS:
            self.phis[v] = []
        if op in _ENDS:
            fn.set_imm(self.openers.pop(), v)
            self.reachable = 2 * fn.imm(v) in self.edges
        else:
            self.reachable = op in (ops.IF, ops.ELSE, ops.LOOP, ops.CASE)
            if self.reachable or op == ops.SWITCH:
                self.arms.append(v)

    def finish(self) -> None:
        for callee in self.callees:
            self.fn.traits |= self.shader.routines[callee].traits
        fn = self.fn
        for v, names in self.operands:
            for position, name in enumerate(names):
                fn.set_arg(v, position, self.values[name] if name in self.values else self._constant(name))
            if fn.op(v) == ops.RETURN and fn.index >= 0:
                fn.results = [fn.type(fn.arg(v, position)) for position in range(len(names))]
        for owner, phis in self.phis.items():
            fn.set_count(owner, len(phis))
            for position, phi in enumerate(phis):
                fn.set_arg(owner, position, phi)

    def _constant(self, text: str) -> int:
        kind, width = (ops.F64, 64) if text.startswith("d") else (ops.U32, 32)
        bits = int(text.removeprefix("d"), 0)
        if bits >> width:
            raise ValueError(f"{text} does not fit in {width} bits")
        if (kind, bits) not in self.constants:
            imm, ones = bits - (bits >> 63 << 64), ALL_BITS if kind == ops.F64 else bits
            self.constants[kind, bits] = self.fn.add(ops.CONST | kind << 8, imm, 0, -1 << 32, ones)
        return self.constants[kind, bits]
