"""The float fields of a job for a Vulkan device, found by running small shaders on it."""

from __future__ import annotations

import struct

from shaderlift import Job, pipeline
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.evaluate import evaluate
from shaderlift.ir.resources import STORAGE, Resource
from shaderlift.ir.shader import Shader
from shaderlift.runner.probes import probe_fma
from shaderlift.runner.stages import bound_module
from shaderlift.runner.vulkan.adapter import Adapter
from shaderlift.runner.vulkan.host import has_halves
from shaderlift.runner.work import Buffer, BufferView, Device, Dispatch, Module

_TINY, _TWO, _MINUS_130, _SIGN = 5, 0x40000000, 0xC3020000, 0x80000000

# Ops on singles, with what each must do with denormals, and operands on which that shows.
_Trial = tuple[int, int, list[int]]
_KEPT_WITH_HALVES: list[_Trial] = [
    (ops.FADD, ops.KEEP, [_TINY, _TINY]),
    (ops.FMUL, ops.KEEP, [_TINY, _TWO]),
    (ops.FLT, ops.KEEP, [0, _TINY]),
]
_SPLIT: list[_Trial] = [
    (ops.FNEG, 0, [_TINY]),
    (ops.FABS, 0, [_TINY | _SIGN]),
    (ops.FMIN, ops.KEEP, [_TINY, _TWO]),
    (ops.FMAX, ops.KEEP, [_TINY, 0]),
    (ops.FLOOR, ops.KEEP, [_TINY | _SIGN]),
    (ops.CEIL, ops.KEEP, [_TINY]),
    (ops.FFMA, ops.FLUSH, [_TINY, _TWO, _TINY]),
    (ops.FFMA, ops.FLUSH, [0x20000000, 0x1F000000, 0]),
    (ops.EXP2, ops.FLUSH, [_MINUS_130]),
    *[(op, ops.FLUSH, [_TINY]) for op in (ops.FSAT, ops.SQRT, ops.RSQRT, ops.LOG2, ops.SIN)],
]


def probe_floats(adapter: Adapter, device: Device) -> dict[str, object]:
    """A width keeps denormals only if the device both offers to and does."""
    offered = [width for width in (16, 32, 64) if adapter.has(f"shaderDenormPreserveFloat{width}")]
    widths = (32, 64) if adapter.has("shaderFloat64") else (32,)
    fused, kept = probe_fma(device, {width: _fma_module(width, width in offered) for width in widths})
    if adapter.has("shaderDenormFlushToZeroFloat32"):
        flush = "asked"
    else:
        unasked = probe_fma(device, {32: _fma_module(32, False)})[1] if 32 in offered else kept
        flush = "never" if 32 in unasked else "unasked"
    # A software device sets the processor's flushing stage by stage, so a compute shader does not speak for it.
    hardware = not adapter.is_software
    tied = hardware and 16 in offered and 32 not in offered and behaves(device, _KEPT_WITH_HALVES)
    return {
        "fused_fma": fused,
        "denormals": [width for width in offered if width == 16 or width in kept],
        "flush_denormals": flush,
        "keeps_doubles": hardware and 64 in kept and 64 not in offered,
        "halves_keep_singles": tied,
        "split_denormals": tied and behaves(device, _SPLIT),
        "float16": has_halves(adapter) and probe_fma(device, {16: _fma_module(16, True)}) == (True, [16]),
    }


def behaves(device: Device, trials: list[_Trial], kept: int = 16) -> bool:
    """Whether the device's own ops do as the trials say, in a module that asks to keep denormals of that width."""
    b, memory = _begin()
    words: list[int] = []
    wanted: dict[int, int] = {}
    for op, mode, operands in trials:
        kind = ops.BOOL if op == ops.FLT else ops.F32
        x, y, z = [*(b.load(memory, b.const(len(words) + at)) for at in range(len(operands))), -1, -1][:3]
        result = b.emit(op, kind, x, y, z, 0, ops.KEEP if mode else 0)
        b.store(memory, b.const(len(words)), b.as_integer(result) if kind == ops.BOOL else result)
        wanted[len(words)] = evaluate(op, kind, ops.F32, mode, operands)
        words += operands
    buffer = Buffer(struct.pack(f"<{len(words)}I", *words))
    data = device.run([Dispatch(_finish(b, kept, buffer), (1, 1, 1))], [buffer]).data[buffer]
    return all(struct.unpack_from("<I", data, 4 * at)[0] == bits for at, bits in wanted.items())


def _fma_module(width: int, keeps: bool) -> Module:
    """The shader that `probe_fma` describes."""
    b, memory = _begin()
    words = [b.load(memory, b.const(at)) for at in range(6 * width // 32)]
    if width == 16:
        x = [b.half(word, side) for word in words for side in range(2)]
        results = {0: b.pack_half(b.ffma_half(x[0], x[1], x[2]), x[1]), 1: b.pack_half(x[2], b.ffma_half(*x[3:]))}
    elif width == 32:
        results = {at: b.ffma(*words[at : at + 3]) for at in (0, 3)}
    else:
        x = [b.pack_f64(*words[at : at + 2]) for at in range(0, 12, 2)]
        results = {2 * at + side: b.f64_word(b.ffma(*x[at : at + 3]), side) for at in (0, 3) for side in range(2)}
    for at, result in results.items():
        b.store(memory, b.const(at), result)
    return _finish(b, width * keeps, Buffer(b""))


def _begin() -> tuple[Builder, Resource]:
    shader = Shader("cs")
    shader.special_floats = False
    return Builder(shader), shader.add_resource(STORAGE, "data")


def _finish(b: Builder, kept: int, buffer: Buffer) -> Module:
    """Lowered for a host that lacks nothing, so that no op is emulated."""
    shader, job = b.shader, Job(float16=True, bindings={"data": [0, 0]})
    shader.main = b.finish()
    pipeline.lower(shader, job)
    shader.kept_denormals = kept
    return bound_module(*pipeline.write(shader, job, "none"), lambda _: [BufferView(buffer)])
