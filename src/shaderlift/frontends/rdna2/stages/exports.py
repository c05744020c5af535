"""Exports and messages. They fill variables, which each stage writes out when the program has ended."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2 import fields as f
from shaderlift.frontends.rdna2.decoder import Inst
from shaderlift.frontends.rdna2.operands import M0
from shaderlift.frontends.rdna2.resources import conversions, formats
from shaderlift.frontends.rdna2.wave import Wave
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE, TRUE, ZERO
from shaderlift.ir.resources import Resource

DEPTH: Final = 8
_NULL: Final = 9
POSITION: Final = 12
PRIMITIVE: Final = 20
PARAMETER: Final = 32

# The packed formats of SPI_SHADER_COL_FORMAT and SPI_SHADER_Z_FORMAT.
UNORM16: Final = 5
SNORM16: Final = 6
UINT16: Final = 7
SINT16: Final = 8
_PACKED_KINDS: Final = {UNORM16: formats.UNORM, SNORM16: formats.SNORM, UINT16: formats.UINT, SINT16: formats.SINT}

# A vertex stage is given the primitive of lanes 1, 2 and 3, to see whether it comes out again.
PROBE: Final = 1 | 2 << 10 | 3 << 20
_EDGE_FLAGS: Final = 1 << 9 | 1 << 19 | 1 << 29

_GS_DONE: Final = 3
_ALLOCATE: Final = 9
_INTERRUPT: Final = 1


@final
class Exports:
    """A wave's `stage`."""

    def __init__(self, b: Builder) -> None:
        self.b: Final = b
        self.variables: dict[int, int] = {}  # By target times 4, plus the channel.
        self.targets: i64 = 0  # A bit for each target below the parameters...
        self.parameters: i64 = 0  # ... and for each of those.
        self.alive = b.variable(ops.BOOL)
        self.changes_primitives = False
        self.counts: Resource | None = None  # Where a mesh stage keeps the request for vertices and primitives.

    def read(self, target: i64, channel: i64, default: Value = ZERO) -> Value:
        variable: i64 = self.variables.get(target << 2 | channel, -1)
        return default if variable < 0 else self.b.get(variable)

    def has(self, target: i64, channel: i64) -> bool:
        return target << 2 | channel in self.variables

    def write(self, target: i64, channel: i64, v: Value, active: Value) -> None:
        b, key = self.b, target << 2 | channel
        variable: i64 = self.variables.get(key, -1)
        if variable < 0:
            variable = self.variables[key] = b.variable()
            # A lane that exports nothing has undefined outputs, so the first export needs no mask unless it repeats.
            active = active if b.loops else TRUE
        b.set(variable, v if active == TRUE else b.select(active, v, b.get(variable)))
        if target < PARAMETER:
            self.targets |= 1 << target
        else:
            self.parameters |= 1 << (target - PARAMETER)


def _exports(wave: Wave) -> Exports:
    exports = wave.stage
    if not isinstance(exports, Exports):
        raise wave.refuse("the job's `stage` has nothing to export to")
    return exports


def lift_export(wave: Wave, inst: Inst) -> None:
    exports, word, b = _exports(wave), inst.word, wave.b
    target, enabled, registers = f.EXP_TARGET.of(word), f.EXP_ENABLE.of(word), f.EXP_SOURCES.of(word)
    pixel = wave.shader.stage == "ps"
    if target != _NULL and not (
        target <= DEPTH if pixel else POSITION <= target <= POSITION + 3 or target == PRIMITIVE or target >= PARAMETER
    ):
        raise wave.refuse(f"the job's `stage` has no export target {target}")
    if not b.reachable:
        return
    active = wave.active()
    if pixel and f.EXP_VALID_MASK.of(word):
        b.set(exports.alive, active)
    if target == _NULL:
        return
    packed = f.EXP_COMPRESSED.of(word) != 0
    kind = _packed_kind(wave, target) if packed else i64(formats.FLOAT)
    for channel in range(4):
        v: Value = NONE
        if packed and enabled >> (channel & 2) & 3:
            pair = wave.vgpr(registers >> 4 * (channel & 2) & 0xFF)
            v = conversions.decode_channel(b, kind, pair, b.const(16 * (channel & 1)), b.const(16))
        elif not packed and enabled >> channel & 1:
            v = wave.vgpr(registers >> 8 * channel & 0xFF)
        if v:
            exports.write(target, channel, v, active)
    if target == PRIMITIVE:
        bits = b.fn.bits(exports.read(PRIMITIVE, 0)) & ~_EDGE_FLAGS
        unchanged = enabled == 1 and (bits == PROBE or bits == PROBE & 0xFFFFF or bits == PROBE & 0x3FF)
        exports.changes_primitives |= not unchanged or (wave.solo and (active != TRUE or b.scope != NONE))


def _packed_kind(wave: Wave, target: i64) -> i64:
    if target > DEPTH:
        return formats.FLOAT
    name = "SPI_SHADER_Z_FORMAT" if target == DEPTH else "SPI_SHADER_COL_FORMAT"
    return _PACKED_KINDS.get(wave.guest.register(name) >> 4 * (target & 7) & 15, formats.FLOAT)


def lift_message(wave: Wave, inst: Inst) -> None:
    message = f.SOP_IMMEDIATE.of(inst.word) & 15
    if inst.opcode.name.endswith("halt") or message not in (_ALLOCATE, _GS_DONE, _INTERRUPT):
        raise wave.refuse("this message is for a debugger, or for a geometry shader that is not NGG")
    if message == _ALLOCATE:
        exports, b = _exports(wave), wave.b
        if exports.counts is not None:
            b.store(exports.counts, ZERO, wave.sgpr(M0))
        elif b.reachable:
            lanes: i64 = i64(1) if wave.solo else wave.size
            exports.changes_primitives |= b.fn.bits(wave.sgpr(M0)) != lanes | lanes << 12
