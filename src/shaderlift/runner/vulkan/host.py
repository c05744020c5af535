"""The host fields of a job that a Vulkan device states."""

from __future__ import annotations

from shaderlift.runner.vulkan.adapter import Adapter
from shaderlift.runner.vulkan.descriptors import STAGES

_HALVES = ("shaderFloat16", "shaderRoundingModeRTEFloat16", "shaderDenormPreserveFloat16")


def has_halves(adapter: Adapter) -> bool:
    return all(map(adapter.has, _HALVES))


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
        "float16": has_halves(adapter),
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
