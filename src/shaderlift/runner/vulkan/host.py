"""The host fields of a job for a Vulkan device."""

from __future__ import annotations

from array import array

from shaderlift.runner.probes import probe_fma
from shaderlift.runner.vulkan.adapter import Adapter
from shaderlift.runner.vulkan.descriptors import STAGES
from shaderlift.runner.work import Device, Module

_HALVES = ("shaderFloat16", "storageBuffer16BitAccess", "shaderRoundingModeRTEFloat16", "shaderDenormPreserveFloat16")


def stated_fields(adapter: Adapter) -> dict[str, object]:
    has, about = adapter.has, adapter.properties
    samplers = about["maxPerStageDescriptorSamplers"]
    waves = all(has(f"VK_SUBGROUP_FEATURE_{kind}_BIT") for kind in ("BASIC", "VOTE", "BALLOT", "SHUFFLE"))
    return {
        "target": "spirv",
        "subgroup": about["subgroupSize"] if waves else 1,
        "subgroup_stages": [stage for stage, bit in STAGES.items() if waves and about["subgroupSupportedStages"] & bit],
        "sbuf_align": about["minStorageBufferOffsetAlignment"],
        **({} if has("runtimeDescriptorArray") and samplers >= 1024 else {"array_length": min(32, samplers // 2)}),
        "uniform_buffers": min(32, about["maxPerStageDescriptorUniformBuffers"]) // 2,
        "storage_buffers": min(255, about["maxPerStageDescriptorStorageBuffers"]),
        "denormals": [width for width in (16, 32, 64) if has(f"shaderDenormPreserveFloat{width}")],
        "float_controls": has("shaderSignedZeroInfNanPreserveFloat32"),
        "softfloat64": not has("shaderFloat64"),
        "int64": has("shaderInt64"),
        "float16": all(map(has, _HALVES)),
        "vector_access": not adapter.is_software,
        "narrow_storage": all(has(f"storageBuffer{bits}BitAccess") and has(f"shaderInt{bits}") for bits in (8, 16)),
        # Lavapipe 26.2 reads zeros or crashes on a computed address, unless its subgroups have 4 lanes.
        "device_address": has("bufferDeviceAddress") and (not adapter.is_software or about["subgroupSize"] == 4),
        "robust_buffers": has("robustBufferAccess2"),
        "robust_images": has("robustImageAccess2"),
        "isolate_non_uniform": adapter.is_software,
        "formatless_reads": has("shaderStorageImageReadWithoutFormat"),
        "barycentrics": has("fragmentShaderBarycentric"),
        "mesh_shaders": has("meshShader"),
    }


def probe_floats(adapter: Adapter, device: Device) -> dict[str, object]:
    """A width keeps denormals only if the device both offers to and does."""
    offered = [width for width in (16, 32, 64) if adapter.has(f"shaderDenormPreserveFloat{width}")]
    modules = {32: Module("cs", _fma_module(32, 32 * (32 in offered)))}
    if adapter.has("shaderFloat64"):
        modules[64] = Module("cs", _fma_module(64, 64 * (64 in offered)), features=["shaderFloat64"])
    fused, kept = probe_fma(device, modules)
    if adapter.has("shaderDenormFlushToZeroFloat32"):
        flush = "asked"
    else:
        unasked = probe_fma(device, {32: Module("cs", _fma_module(32, 0))})[1] if 32 in offered else kept
        flush = "never" if 32 in unasked else "unasked"
    denormals = [width for width in offered if width == 16 or width in kept]
    # A software device sets the processor's flushing stage by stage, so a compute shader does not speak for it.
    unasked_doubles = 64 in kept and 64 not in offered and not adapter.is_software
    tied = 16 in offered and 32 not in offered and not adapter.is_software
    halves = {16: Module("cs", _fma_module(16, 16), features=_HALVES)}
    return {
        "fused_fma": fused,
        "denormals": denormals,
        "flush_denormals": flush,
        "keeps_doubles": unasked_doubles,
        "halves_keep_singles": tied and probe_fma(device, {32: Module("cs", _fma_module(32, 16, True))})[1] == [32],
        "float16": all(map(adapter.has, _HALVES)) and probe_fma(device, halves) == (True, [16]),
    }


def _fma_module(width: int, preserved: int, in_two_steps: bool = False) -> bytes:
    """The shader that `probe_fma` describes. It asks to keep denormals of the width `preserved`, unless that is 0."""
    words = array("I", [0x07230203, 0x00010400, 0, 64, 0])

    def op(opcode: int, *operands: int) -> None:
        words.extend([(len(operands) + 1) << 16 | opcode, *operands])

    def text(string: bytes) -> array[int]:
        return array("I", string + bytes(4 - len(string) % 4))

    glsl, main, void, signature, real, uint, reals, block, block_pointer, real_pointer, buffer, label = range(1, 13)
    numbers, pointers, values, results = range(20, 26), range(30, 36), range(40, 46), range(50, 52)
    # Shader; Float16 and StorageBuffer16BitAccess, or Float64; DenormPreserve
    for capability in [1, *{16: [9, 4433], 32: [], 64: [10]}[width]] + [4464] * bool(preserved):
        op(17, capability)
    op(11, glsl, *text(b"GLSL.std.450"))
    op(14, 0, 1)  # MemoryModel Logical GLSL450
    op(15, 5, main, *text(b"main"), buffer)  # EntryPoint GLCompute
    op(16, main, 17, 1, 1, 1)  # ExecutionMode LocalSize
    if preserved:
        op(16, main, 4459, preserved)  # ExecutionMode DenormPreserve
    for decoration in ((reals, 6, width // 8), (block, 2), (buffer, 34, 0), (buffer, 33, 0)):
        op(71, *decoration)  # ArrayStride, Block, DescriptorSet, Binding
    for result in range(results.start, results.stop + 2 * in_two_steps):
        op(71, result, 42)  # NoContraction
    op(72, block, 0, 35, 0)  # MemberDecorate Offset
    op(19, void)
    op(33, signature, void)
    op(22, real, width)
    op(21, uint, 32, 0)
    op(29, reals, real)  # TypeRuntimeArray
    op(30, block, reals)
    op(32, block_pointer, 12, block)  # TypePointer StorageBuffer
    op(32, real_pointer, 12, real)
    for value, number in enumerate(numbers):
        op(43, uint, number, value)  # Constant
    op(59, block_pointer, buffer, 12)  # Variable
    op(54, void, main, 0, signature)  # Function
    op(248, label)
    for number, pointer, value in zip(numbers, pointers, values, strict=True):
        op(65, real_pointer, pointer, buffer, numbers[0], number)  # AccessChain
        op(61, real, value, pointer)  # Load
    for first, result in zip((0, 3), results, strict=True):
        x, y, z = values[first : first + 3]
        if in_two_steps:
            op(133, real, result + 2, x, y)  # FMul
            op(129, real, result, result + 2, z)  # FAdd
        else:
            op(12, real, result, glsl, 50, x, y, z)  # ExtInst Fma
        op(62, pointers[first], result)  # Store
    op(253)  # Return
    op(56)  # FunctionEnd
    return words.tobytes()
