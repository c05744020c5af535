"""Compute and graphics pipelines."""

from __future__ import annotations

from shaderlift.runner.errors import UnsupportedError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.vulkan.adapter import Adapter
from shaderlift.runner.vulkan.binding import NULL, Handle, Scope, Struct, constant, ffi, vk
from shaderlift.runner.vulkan.descriptors import STAGES
from shaderlift.runner.work import Blend, DepthTarget, Dispatch, Draw, Module, Pass, Target

_REQUIRE_FULL_SUBGROUPS = 0x2  # The binding lacks this flag.


def create_pipeline(adapter: Adapter, scope: Scope, work: Pass, modules: list[Module], layout: Handle) -> Handle:
    stages = [_stage(adapter, scope, module) for module in modules]
    adapter.check()  # A driver may crash on a module that is not valid.
    if isinstance(work, Dispatch):
        info = scope.new("VkComputePipelineCreateInfo", stage=stages[0], layout=layout)
        create = vk.vkCreateComputePipelines
    else:
        info = _graphics(scope, work, stages, layout)
        create = vk.vkCreateGraphicsPipelines
    return scope.own("vkDestroyPipeline", create(scope.device, NULL, 1, [info], None)[0])


def _stage(adapter: Adapter, scope: Scope, module: Module) -> Struct:
    code = ffi.from_buffer("uint32_t[]", module.code)
    stage = scope.new(
        "VkPipelineShaderStageCreateInfo",
        stage=STAGES[module.stage],
        module=scope.create("ShaderModule", codeSize=len(module.code), pCode=code),
        pName="main",
    )
    if module.subgroup > 1:
        _pin_subgroup(adapter, scope, module, stage)
    return stage


def _pin_subgroup(adapter: Adapter, scope: Scope, module: Module, stage: Struct) -> None:
    about = adapter.properties
    if not about["subgroupSupportedStages"] & stage.stage:
        raise UnsupportedError(f"{adapter.name} has no subgroup operations in the {module.stage} stage")
    can_pin = about["requiredSubgroupSizeStages"] & stage.stage
    low, high = (about["minSubgroupSize"], about["maxSubgroupSize"]) if can_pin else [about["subgroupSize"]] * 2
    if not low <= module.subgroup <= high:
        raise UnsupportedError(f"{adapter.name} has no subgroups of {module.subgroup} in the {module.stage} stage")
    if low < high:
        size = scope.new("VkPipelineShaderStageRequiredSubgroupSizeCreateInfo", requiredSubgroupSize=module.subgroup)
        stage.pNext = ffi.addressof(size)
    if module.workgroup and module.workgroup[0] % module.subgroup == 0:
        stage.flags = _REQUIRE_FULL_SUBGROUPS


def _graphics(scope: Scope, draw: Draw, stages: list[Struct], layout: Handle) -> Struct:
    new = scope.new
    depth = parse_format(draw.depth.image.format) if draw.depth else None
    rendering = new(
        "VkPipelineRenderingCreateInfo",
        colorAttachmentCount=len(draw.targets),
        pColorAttachmentFormats=[
            constant("FORMAT", each.image.format if each else "undefined") for each in draw.targets
        ],
        depthAttachmentFormat=constant("FORMAT", depth.name) if depth and depth.depth else 0,
        stencilAttachmentFormat=constant("FORMAT", depth.name) if depth and depth.stencil else 0,
    )
    viewports = [(each.x, each.y, each.width, each.height, each.near, each.far) for each in draw.all_viewports()]
    return new(
        "VkGraphicsPipelineCreateInfo",
        pNext=rendering,
        stageCount=len(stages),
        pStages=stages,
        pVertexInputState=_vertex_input(scope, draw),
        pInputAssemblyState=new(
            "VkPipelineInputAssemblyStateCreateInfo",
            topology=constant("PRIMITIVE_TOPOLOGY", draw.topology),
            primitiveRestartEnable=draw.primitive_restart,
        ),
        pTessellationState=new("VkPipelineTessellationStateCreateInfo", patchControlPoints=draw.patch_size or 1),
        pViewportState=new(
            "VkPipelineViewportStateCreateInfo",
            viewportCount=len(viewports),
            pViewports=viewports,
            scissorCount=len(viewports),
            pScissors=[((0, 0), draw.size)] * len(viewports),
        ),
        pRasterizationState=new(
            "VkPipelineRasterizationStateCreateInfo",
            rasterizerDiscardEnable=not draw.rasterize,
            cullMode=constant("CULL_MODE", "none" if draw.cull == "none" else f"{draw.cull}_bit"),
            frontFace=vk.VK_FRONT_FACE_CLOCKWISE,
            lineWidth=1.0,
        ),
        pMultisampleState=new("VkPipelineMultisampleStateCreateInfo", rasterizationSamples=draw.samples),
        pDepthStencilState=_depth_state(scope, draw.depth),
        pColorBlendState=new(
            "VkPipelineColorBlendStateCreateInfo",
            attachmentCount=len(draw.targets),
            pAttachments=[_blend_state(scope, target) for target in draw.targets],
        ),
        layout=layout,
    )


def _vertex_input(scope: Scope, draw: Draw) -> Struct:
    """Each attribute has a binding of its own, whose offset is given when the buffer is bound."""
    numbered = list(enumerate(draw.attributes))
    return scope.new(
        "VkPipelineVertexInputStateCreateInfo",
        vertexBindingDescriptionCount=len(numbered),
        pVertexBindingDescriptions=[(index, each.stride, int(each.per_instance)) for index, each in numbered],
        vertexAttributeDescriptionCount=len(numbered),
        pVertexAttributeDescriptions=[
            (each.location, index, constant("FORMAT", each.format), 0) for index, each in numbered
        ],
    )


def _depth_state(scope: Scope, depth: DepthTarget | None) -> Struct:
    if depth is None:
        return scope.new("VkPipelineDepthStencilStateCreateInfo")
    texel = parse_format(depth.image.format)
    stencil = scope.new(
        "VkStencilOpState",
        passOp=vk.VK_STENCIL_OP_REPLACE,
        compareOp=vk.VK_COMPARE_OP_ALWAYS,
        compareMask=0xFF,
        writeMask=0xFF,
        reference=depth.stencil_reference,
    )
    return scope.new(
        "VkPipelineDepthStencilStateCreateInfo",
        depthTestEnable=texel.depth,
        depthWriteEnable=texel.depth,
        depthCompareOp=constant("COMPARE_OP", depth.compare),
        stencilTestEnable=texel.stencil,
        front=stencil,
        back=stencil,
    )


def _blend_state(scope: Scope, target: Target | None) -> Struct:
    if target is None:
        return scope.new("VkPipelineColorBlendAttachmentState")
    blend = target.blend or Blend()
    return scope.new(
        "VkPipelineColorBlendAttachmentState",
        blendEnable=target.blend is not None,
        srcColorBlendFactor=constant("BLEND_FACTOR", blend.source),
        dstColorBlendFactor=constant("BLEND_FACTOR", blend.destination),
        srcAlphaBlendFactor=constant("BLEND_FACTOR", blend.source_alpha),
        dstAlphaBlendFactor=constant("BLEND_FACTOR", blend.destination_alpha),
        colorWriteMask=sum(1 << "rgba".index(letter) for letter in target.written),
    )
