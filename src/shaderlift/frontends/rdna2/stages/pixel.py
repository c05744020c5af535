"""The pixel stage."""

from typing import Final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import lifter
from shaderlift.frontends.rdna2.program import Program
from shaderlift.frontends.rdna2.resources import placeholders as p
from shaderlift.frontends.rdna2.resources.conversions import ONE_BITS, one
from shaderlift.frontends.rdna2.resources.state import Guest
from shaderlift.frontends.rdna2.stages import exports as e
from shaderlift.frontends.rdna2.stages.exports import Exports
from shaderlift.frontends.rdna2.stages.waves import new_wave
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import TRUE, ZERO

# SPI_PS_INPUT_ADDR: the VGPRs that each bit claims.
_WIDTHS: Final = (2, 2, 2, 3, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1)
_CENTRE: Final = 1
_PULL_MODEL: Final = 3
_POSITION_X: Final = 8
_POSITION_Z: Final = 10
_POSITION_W: Final = 11
_FRONT_FACE: Final = 12
_ANCILLARY: Final = 13
_COVERAGE: Final = 14

# SPI_BARYC_CNTL.
_POSITION_AT_CORNER: Final = 0x100000
_INTEGER_FACE: Final = 0x1000000

# DB_SHADER_CONTROL.
_EXPORTS_DEPTH: Final = 0x1
_EXPORTS_STENCIL: Final = 0x2
_KILLS: Final = 0x40
_EXPORTS_MASK: Final = 0x100
_TESTS_FIRST: Final = 0x1000
_DEPTH_BOUNDS: Final = ("", "less", "greater", "")

_RED_GREEN: Final = 2
_RED_ALPHA: Final = 3
_TARGET_INFO: Final = [f"CB_COLOR{number}_INFO" for number in range(8)]


def lift_pixel(program: Program, guest: Guest) -> None:
    b = guest.b
    wave = new_wave(program, guest, "PS", 0, not (program.crosses_lanes or program.uses_wqm or program.uses_quads))
    exports = wave.stage = Exports(b)
    enabled = guest.register("SPI_PS_INPUT_ENA", guest.job.regs.get("SPI_PS_INPUT_ADDR", -1))
    if enabled < 0:
        guest.required("SPI_PS_INPUT_ENA")
    claimed = guest.register("SPI_PS_INPUT_ADDR", enabled)
    register: i64 = 0
    for bit in range(16):
        if claimed >> bit & 1:
            for part in range(_WIDTHS[bit] * (enabled >> bit & 1)):
                wave.init_vgpr(register + part, _input(guest, bit, part))
            register += _WIDTHS[bit]
    # Helpers can pass for covered pixels, since the host drops their stores, unless lanes act for one another
    # or wait for an atomic.
    shares = (
        not wave.solo and (program.crosses_lanes or (program.stores and program.counts_lanes))
    ) or program.has_atomics
    live = b.not_(b.is_helper()) if shares else TRUE
    wave.set_live(live)
    guest.wakes_helpers = not shares or program.uses_wqm or program.uses_quads
    b.set(exports.alive, live)
    lifter.run(wave)
    control = guest.register("DB_SHADER_CONTROL", _EXPORTS_DEPTH | _EXPORTS_STENCIL | _EXPORTS_MASK | _KILLS)
    if b.get(exports.alive) != live and control & _KILLS:
        b.begin_if(b.not_(b.get(exports.alive)))
        b.effect(ops.DEMOTE)
        b.end_if()
    _write_colours(guest, exports)
    _write_depth(guest, exports, control)


def _weight(b: Builder, bit: i64, part: i64) -> Value:
    return b.emit(ops.GUEST_VALUE, ops.F32, -1, -1, -1, 2 * bit + part, p.BARYCENTRIC)


def _input(guest: Guest, bit: i64, part: i64) -> Value:
    b = guest.b
    if bit == _PULL_MODEL:
        inverse_w = b.builtin(ports.FRAG_COORD, 3)
        return inverse_w if part == 2 else b.fmul(_weight(b, _CENTRE, part), inverse_w)
    if bit < _POSITION_X:
        return _weight(b, bit, part)
    if bit < _POSITION_Z:
        control = guest.register("SPI_BARYC_CNTL")
        centre = b.builtin(ports.FRAG_COORD, bit - _POSITION_X)
        if control >> 16 & 3 == 2:  # At the sample, which it is only when the host shades each one.
            b.shader.builtin(ports.SAMPLE_ID).keep = True
        return b.fsub(centre, b.number(0.5)) if control & _POSITION_AT_CORNER else centre
    if bit == _POSITION_Z:
        return b.builtin(ports.FRAG_COORD, 2)
    if bit == _POSITION_W:
        return b.rcp(b.builtin(ports.FRAG_COORD, 3))
    if bit == _FRONT_FACE:
        front = b.builtin(ports.FRONT_FACING)
        if guest.register("SPI_BARYC_CNTL") & _INTEGER_FACE:
            return b.as_integer(front)
        return b.select(front, b.const(ONE_BITS), b.number(-1.0))
    if bit == _ANCILLARY:
        sample = b.shl(b.masked(b.builtin(ports.SAMPLE_ID), 15), b.const(8))
        return b.ior(sample, b.shl(b.masked(b.builtin(ports.LAYER), 0x1FFF), b.const(16)))
    if bit == _COVERAGE:
        return b.builtin(ports.SAMPLE_MASK)
    x, y = (b.to_integer(b.builtin(ports.FRAG_COORD, axis), False) for axis in range(2))
    return b.ior(b.masked(x, 0xFFFF), b.shl(y, b.const(16)))


def _locations(guest: Guest, formats: i64) -> list[int]:
    """The target of each export. Unless the formats have gaps too, exports skip the targets that are masked off."""
    mask = guest.register("CB_SHADER_MASK")
    for index in range(7):
        if not formats >> 4 * index & 15 and formats >> 4 * index:
            mask = 0
    return [target for target in range(8) if not mask or mask >> 4 * target & 15]


def _write_colours(guest: Guest, exports: Exports) -> None:
    if not exports.targets & 0xFF:
        return
    b, job = guest.b, guest.job
    formats = guest.register("SPI_SHADER_COL_FORMAT", 0x99999999)
    locations = _locations(guest, formats)
    second = job.second_source or ("export" if job.dual_source else "")
    for state in ("channels", "second_source", "dual_source"):
        b.shader.depend_on(state)
    if second:
        locations = [0, 0] if second == "export" else [0]
    for index in range(len(locations)):
        layout = formats >> 4 * index & 15
        if not exports.targets >> index & 1 or not layout:
            continue
        number = _number(guest, locations[index], layout)
        opaque = one(b, number != resources.FLOAT)
        colour = [exports.read(index, channel, opaque if channel == 3 else ZERO) for channel in range(4)]
        if layout <= _RED_ALPHA:
            alpha = colour[1] if layout == _RED_ALPHA and exports.has(index, 1) else colour[3]
            colour = [
                colour[0],
                colour[1] if layout == _RED_GREEN else ZERO,
                ZERO,
                alpha if layout == _RED_ALPHA else opaque,
            ]
        mapping = job.channels.get(locations[index], "")
        mapped = [[*colour, ZERO, opaque]["rgba01".index(letter)] for letter in mapping] if mapping else colour
        _write_colour(b, locations[index], number, index if second else 0, mapped)
        if second == "alpha":
            _write_colour(b, 0, number, 1, [colour[3]] * 4)


def _number(guest: Guest, target: i64, layout: i64) -> i64:
    """Whether a target holds floats or integers."""
    if layout == e.UINT16 or layout == e.SINT16:
        return resources.UINT if layout == e.UINT16 else resources.SINT
    info = guest.register(_TARGET_INFO[target], -1)
    if info < 0:
        guest.shader.depend_on(f"fout.{target}")
        return resources.NUMBER_NAMES.index(guest.job.fout.get(target, "float"))
    return resources.UINT if info >> 8 & 7 == 4 else resources.SINT if info >> 8 & 7 == 5 else resources.FLOAT


def _write_colour(b: Builder, location: i64, number: i64, source: i64, colour: list[Value]) -> None:
    port = b.shader.add_port(True, location)
    port.number, port.blend_source = number, source
    b.shader.frag_out_map |= 15 << 4 * location
    for channel in range(4):
        b.store_output(port, channel, colour[channel])


def _write_depth(guest: Guest, exports: Exports, control: i64) -> None:
    b, shader = guest.b, guest.shader
    shader.early_fragment_tests = control & _TESTS_FIRST != 0 or guest.job.early_fragment_tests
    if exports.has(e.DEPTH, 0) and control & _EXPORTS_DEPTH:
        shader.depth_bound = _DEPTH_BOUNDS[control >> 13 & 3]
        b.store_output(shader.builtin(ports.FRAG_DEPTH, True), 0, exports.read(e.DEPTH, 0))
    if exports.has(e.DEPTH, 1) and control & _EXPORTS_STENCIL:
        b.store_output(shader.builtin(ports.STENCIL_REF, True), 0, b.masked(exports.read(e.DEPTH, 1), 0xFF))
    if exports.has(e.DEPTH, 2) and control & _EXPORTS_MASK:
        b.store_output(shader.builtin(ports.SAMPLE_MASK, True), 0, exports.read(e.DEPTH, 2))
