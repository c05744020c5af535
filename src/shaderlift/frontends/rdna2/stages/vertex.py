"""Stages that run one vertex at a time: vertex and domain shaders, legacy or NGG."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import lifter
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.stages import assembly
from shaderlift.frontends.rdna2.stages.exports import POSITION, PROBE, Exports
from shaderlift.frontends.rdna2.stages.outputs import Outputs
from shaderlift.frontends.rdna2.stages.waves import MERGED_USER_DATA, NGG, PASSTHROUGH, new_wave
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.frontends.rdna2.wide import pick
from shaderlift.ir import ops, ports
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, ONE, ZERO

_QUAD_CORNERS: Final = 0x320210  # Of a rectangle's six vertices, four bits each. Both triangles begin with the first.


def vertex_wave(program: Program, guest: Guest, stages: i64) -> Wave:
    """A wave whose every lane has one vertex and, with NGG, one primitive that is only there to be passed on."""
    b, solo = guest.b, guest.solo
    if not stages & NGG:
        wave = new_wave(program, guest, "VS", 0, solo)
    else:
        wave = new_wave(program, guest, "GS", MERGED_USER_DATA, solo)
        lanes: i64 = i64(1) if solo else wave.size
        wave.set_sgpr(2, b.const(lanes << 12 | lanes << 22))
        wave.set_sgpr(3, b.const(lanes | lanes << 8 | 1 << 28))
        wave.init_vgpr(0, b.const(PROBE if stages & PASSTHROUGH else 1 | 2 << 16))
        wave.init_vgpr(1, b.const(3))
    guest.primitive_id = b.emit(ops.GUEST_VALUE, ops.U32, -1, -1, -1, 0, p.PRIMITIVE_ID)
    # Where the hardware does not fill v2, what lingers there must not look like a use.
    if (
        guest.register("SPI_SHADER_PGM_RSRC1_GS", -1) >> 29 & 2
        if stages & NGG
        else guest.register("VGT_PRIMITIVEID_EN") & 1
    ):
        wave.init_vgpr(2, guest.primitive_id)
    return wave


def run(wave: Wave) -> Exports:
    exports = wave.stage = Exports(wave.b)
    lifter.run(wave)
    return exports


def write_vertex(guest: Guest, exports: Exports, points: bool) -> None:
    b, outputs = guest.b, Outputs(guest, exports, NONE)
    outputs.write(exports.parameters, points)
    for builtin, v in ((ports.LAYER, outputs.layer()), (ports.VIEWPORT_INDEX, outputs.viewport())):
        if v:
            b.store_output(b.shader.builtin(builtin, True), 0, v)


def _run_vertex(program: Program, guest: Guest, stages: i64, vertex: Value) -> Exports:
    wave = vertex_wave(program, guest, stages)
    wave.init_vgpr(5 if stages & NGG else 0, vertex)
    b = guest.b
    # The hardware counts instances from 0, whatever the draw's first.
    wave.init_vgpr(8 if stages & NGG else 3, b.isub(b.builtin(ports.INSTANCE_INDEX), b.builtin(ports.BASE_INSTANCE)))
    return run(wave)


def lift_vertex(program: Program, guest: Guest, stages: i64) -> bool:
    """Gives whether the program passed its primitives on unchanged."""
    kind = guest.register("VGT_PRIMITIVE_TYPE") & 63
    guest.shader.depend_on("vertex_inputs")
    if kind in assembly.RECTANGLES:
        exports = _rectangle_corner(program, guest, stages)
    else:
        exports = _run_vertex(program, guest, stages, guest.b.builtin(ports.VERTEX_INDEX))
    write_vertex(guest, exports, kind == assembly.POINTS)
    drawn = "rectangles" if kind in assembly.RECTANGLES else "vertices"
    guest.shader.guest["draw"] = {"kind": drawn, "window_space": guest.window_space}
    return not exports.changes_primitives


def _rectangle_corner(program: Program, guest: Guest, stages: i64) -> Exports:
    """The host draws six vertices for each three. Each runs all three, since the fourth corner follows from them."""
    b = guest.b
    index = b.builtin(ports.VERTEX_INDEX)
    first = b.imul(b.udiv(index, b.const(6)), b.const(3))
    runs = [_run_vertex(program, guest, stages, assembly.vertex_id(guest, b.offset(first, n))) for n in range(3)]
    square = b.select(_is_square(b, runs, 0), ZERO, b.select(_is_square(b, runs, 1), ONE, b.const(2)))
    # Going round from the first vertex, the new corner comes second, third or first.
    corner = b.ubfe(b.const(_QUAD_CORNERS), b.shl(b.urem(index, b.const(6)), b.const(2)), b.const(2))
    new = b.ubfe(b.const(0x132), b.shl(square, b.const(2)), b.const(2))
    given = b.isub(corner, b.as_integer(b.ult(new, corner)))
    merged = Exports(b)
    merged.changes_primitives = runs[0].changes_primitives
    for key in runs[0].variables:
        values = [exports.read(key >> 2, key & 3) for exports in runs]
        centre = pick(b, values, square)
        left = b.select(b.ieq(square, ZERO), values[1], values[0])
        right = b.select(b.ieq(square, b.const(2)), values[1], values[2])
        # Where a value is the same along an edge, its bits are kept: it may be an integer.
        opposite = b.fadd(left, b.fsub(right, centre))
        opposite = b.select(b.ieq(left, centre), right, b.select(b.ieq(right, centre), left, opposite))
        merged.write(key >> 2, key & 3, b.select(b.ieq(corner, new), opposite, pick(b, values, given)), ops.TRUE)
    return merged


def _is_square(b: Builder, runs: list[Exports], vertex: i64) -> Value:
    """Whether the right angle is at this vertex: it shares x with one of the others and y with the other."""
    same = [
        [
            b.fcompare(ops.FEQ, runs[vertex].read(POSITION, axis), runs[(vertex + other) % 3].read(POSITION, axis))
            for axis in range(2)
        ]
        for other in range(1, 3)
    ]
    return b.or_(b.and_(same[0][0], same[1][1]), b.and_(same[0][1], same[1][0]))
