"""A vertex's exports as the host's outputs."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources.conversions import ONE_BITS
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.stages.exports import PARAMETER, POSITION, Exports
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import FALSE, NONE, TRUE, ZERO
from shaderlift.ir.ports import Port

# PA_CL_VS_OUT_CNTL.
_POINT_SIZE: Final = 0x10000
_LAYER: Final = 0x40000
_VIEWPORT: Final = 0x80000
_KILL_FLAG: Final = 0x100000
_MISCELLANY: Final = 0x200000
_FIRST_DISTANCES: Final = 0x400000

# PA_CL_VTE_CNTL, whose low bits enable each axis's scale and offset.
_USUAL_TRANSFORM: Final = 0x43F
_XY_DIVIDED: Final = 0x100
_Z_DIVIDED: Final = 0x200
_TRUE_W: Final = 0x400

_MOST_DISTANCES: Final = 8


@final
class Outputs:
    """Writes the outputs of vertex `vertex`, which is NONE outside mesh stages."""

    def __init__(self, guest: Guest, exports: Exports, vertex: Value) -> None:
        self.guest: Final = guest
        self.b: Final[Builder] = guest.b
        self.exports: Final = exports
        self.vertex = vertex
        self.control = guest.register("PA_CL_VS_OUT_CNTL")
        if self.control & _KILL_FLAG:
            raise TranslationError("the kill flag of PA_CL_VS_OUT_CNTL is not implemented")

    def _miscellany(self, flag: i64, channel: i64) -> Value:
        wanted = self.control & flag and self.control & _MISCELLANY
        return self.exports.read(POSITION + 1, channel, NONE) if wanted else NONE

    def layer(self) -> Value:
        word = self._miscellany(_LAYER, 2)
        return self.b.masked(word, 0x7FF) if word else NONE

    def viewport(self) -> Value:
        word = self._miscellany(_VIEWPORT, 2)
        return self.b.field(word, 16, 4) if word else NONE

    def _store(self, port: Port, values: list[Value]) -> None:
        port.vertices = self.b.shader.max_vertices if self.vertex else i64(0)
        for component in range(len(values)):
            self.b.store_output(port, component, values[component], self.vertex)

    def write(self, parameters: i64, points: bool) -> None:
        """All but the layer and the viewport. `parameters` has a bit for each that is a vertex's."""
        b, shader, exports = self.b, self.b.shader, self.exports
        if exports.targets >> POSITION & 1:
            position = [
                exports.read(POSITION, channel, b.const(ONE_BITS) if channel == 3 else ZERO) for channel in range(4)
            ]
            port = shader.builtin(ports.POSITION, True)
            port.invariant = True
            self._store(port, self._clip_space(position))
            self._write_distances(position)
        size = self._miscellany(_POINT_SIZE, 0)
        if size or points:
            self._store(shader.builtin(ports.POINT_SIZE, True), [size or self._fixed_point_size()])
        for location in range(32):
            if parameters >> location & 1:
                values = [exports.read(PARAMETER + location, channel) for channel in range(4)]
                self._store(shader.add_port(True, location), values)

    def _fixed_point_size(self) -> Value:
        """PA_SU_POINT_SIZE has half the width, in sixteenths."""
        b = self.b
        width = b.field(self.guest.live_register("PA_SU_POINT_SIZE", 0x80008), 16, 16)
        return b.fmul(b.to_float(width, False), b.number(0.125))

    def _clip_space(self, position: list[Value]) -> list[Value]:
        """Where the guest skips the viewport transform, the host's runs from 0 to the draw's viewport size."""
        b, guest = self.b, self.guest
        control = guest.register("PA_CL_VTE_CNTL", _USUAL_TRANSFORM)
        if control & 0x73F == _USUAL_TRANSFORM:
            return position
        w = position[3] if control & _TRUE_W else b.rcp(position[3])
        clip: list[Value] = []
        for axis in range(3):
            enabled = control >> 2 * axis & 3
            v = position[axis]
            if control & (_Z_DIVIDED if axis == 2 else _XY_DIVIDED):
                v = b.fmul(v, w)
            if enabled == 1:
                v = b.fmul(v, guest.live_register(f"PA_CL_VPORT_{'XYZ'[axis]}SCALE"))
            elif enabled == 2:
                v = b.ffma(guest.live_register(f"PA_CL_VPORT_{'XYZ'[axis]}OFFSET"), w, v)
            if enabled != 3 and axis < 2:
                size = b.to_float(guest.draw("viewport_height" if axis else "viewport_width"), False)
                v = b.fsub(b.fdiv(b.fadd(v, v), size), w)
                guest.window_space = True
            clip.append(v)
        return [*clip, w]

    def _at_origin(self, position: list[Value]) -> Value:
        b = self.b
        for v in position:
            if b.fn.is_const(v) and b.fn.imm(v) & 0x7FFFFFFF:
                return FALSE
        truth: Value = TRUE
        for v in position:
            if not b.fn.is_const(v):
                truth = b.and_(truth, b.fcompare(ops.FEQ, v, ZERO))
        return truth

    def _write_distances(self, position: list[Value]) -> None:
        b, control = self.b, self.control
        clips: list[Value] = []
        culls: list[Value] = []
        target = POSITION + (2 if control & _MISCELLANY else 1)
        for group in range(2):
            if control & _FIRST_DISTANCES << group:
                for channel in range(4):
                    if control >> (4 * group + channel) & 1:
                        clips.append(self.exports.read(target, channel))
                    elif control >> (8 + 4 * group + channel) & 1:
                        culls.append(self.exports.read(target, channel))
                target += 1
        # The guest drops a primitive that has a vertex at the origin of clip space, where hosts differ. A distance
        # that is negative there and 0 elsewhere clips all of it.
        at_origin = self._at_origin(position)
        if at_origin != FALSE and len(clips) + len(culls) < _MOST_DISTANCES:
            clips.append(b.select(at_origin, b.number(-1.0), ZERO))
        elif at_origin != FALSE and clips:
            clips[0] = b.select(at_origin, b.const(0xFF7FFFFF), clips[0])
        for builtin, values in ((ports.CLIP_DISTANCE, clips), (ports.CULL_DISTANCE, culls)):
            if values:
                port = b.shader.builtin(builtin, True)
                port.components = len(values)
                self._store(port, values)
