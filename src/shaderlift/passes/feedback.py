"""Transform feedback, for guests in which it is pipeline state. A host wants it declared on whole output variables."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.ir import ops, ports
from shaderlift.ir.function import Value
from shaderlift.ir.ops import ZERO
from shaderlift.ir.ports import Port
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.job_state import FeedbackEntry

_LOCATIONS: Final = 32
_BUILT_INS: Final = {"POSITION": ports.POSITION, "POINT_SIZE": ports.POINT_SIZE, "CLIP_DISTANCE": ports.CLIP_DISTANCE}


@final
class _Copy:
    """An output of our own that repeats components of one of the guest's, from `first` on."""

    def __init__(self, source: Port | None, first: i64, port: Port) -> None:
        self.source = source
        self.first = first
        self.port = port


def capture_outputs(shader: Shader, entries: list[FeedbackEntry]) -> None:
    """An output that is captured whole is marked. Any other entry gets a copy at a location that is free."""
    if shader.stage == "ms":
        raise TranslationError("a mesh shader's outputs cannot be captured with `xfb`")
    copies: list[_Copy] = []
    location: i64 = max([port.location for port in shader.ports if port.output] + [entry.location for entry in entries])
    guests = shader.ports.copy()
    for entry in entries:
        source = _source(guests, entry)
        first = entry.component + (4 * entry.index if entry.semantic == "CLIP_DISTANCE" else 0)
        port = source
        if (
            port is None
            or port.builtin != ports.GENERIC
            or port.xfb_buffer >= 0
            or entry.stream
            or port.components != entry.count
        ):
            location += 1
            if location >= _LOCATIONS:
                raise TranslationError("`xfb` needs more free output locations than the shader has")
            port = shader.add_port(True, location)
            port.components = entry.count
            port.stream = entry.stream
            if source is not None:
                port.number = source.number
            copies.append(_Copy(source, first, port))
        port.keep = True
        port.xfb_buffer, port.xfb_offset, port.xfb_stride = entry.buffer, entry.offset, entry.stride
    if copies:
        _StoreCopies(shader, copies).run()


def _source(guests: list[Port], entry: FeedbackEntry) -> Port | None:
    if entry.location < 0 and entry.semantic not in _BUILT_INS:
        cause = f"`xfb` names the semantic {entry.semantic}; this guest has {', '.join(_BUILT_INS)}"
        raise TranslationError(cause, -1, "", "BadJob")
    builtin = _BUILT_INS[entry.semantic] if entry.location < 0 else ports.GENERIC
    for port in guests:
        if port.output and port.builtin == builtin and port.location == entry.location:
            return port
    return None


@final
class _StoreCopies(Rewriter):
    def __init__(self, shader: Shader, mirrors: list[_Copy]) -> None:
        super().__init__(shader, shader.main)
        self.mirrors = mirrors

    def begin(self) -> None:
        """What the shader does not output is captured as (0, 0, 0, 1)."""
        b = self.b
        for mirror in self.mirrors:
            if mirror.source is None:
                for component in range(mirror.port.components):
                    b.store_output(mirror.port, component, b.number(1.0) if mirror.first + component == 3 else ZERO)

    def rewrite(self, v: Value) -> Value:
        old = self.old
        result = self.copy(v)
        if old.op(v) == ops.EMIT_VERTEX:
            self.begin()
        elif old.op(v) == ops.STORE_OUTPUT:
            for mirror in self.mirrors:
                source = mirror.source
                if source is not None and source.index == old.imm(v):
                    component = source.first_component + old.detail(v) - mirror.first
                    if 0 <= component < mirror.port.components:
                        self.b.store_output(mirror.port, component, self.operand(v, 1))
        return result
