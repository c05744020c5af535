"""Records a dispatch or a draw."""

from __future__ import annotations

from shaderlift.runner.formats import parse_format
from shaderlift.runner.vulkan.binding import NULL, Handle, Scope, Struct, constant, ffi, vk
from shaderlift.runner.vulkan.descriptors import Bound
from shaderlift.runner.vulkan.resources import GENERAL, Resources, attachment_usage
from shaderlift.runner.work import Dispatch, Draw, Image, ImageView, Pass, Target


class Recorder:
    def __init__(self, scope: Scope, resources: Resources, family: int) -> None:
        self._scope = scope
        self._resources = resources
        pool = scope.create("CommandPool", queueFamilyIndex=family)
        info = scope.new("VkCommandBufferAllocateInfo", commandPool=pool, commandBufferCount=1)
        self.commands: Handle = vk.vkAllocateCommandBuffers(scope.device, info)[0]
        vk.vkBeginCommandBuffer(self.commands, scope.new("VkCommandBufferBeginInfo"))

    def barrier(self) -> None:
        """Everything after, the host too, sees everything before."""
        barrier = self._scope.new(
            "VkMemoryBarrier",
            srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
            dstAccessMask=vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT,
        )
        stages = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
        waiting = stages | vk.VK_PIPELINE_STAGE_HOST_BIT
        vk.vkCmdPipelineBarrier(self.commands, stages, waiting, 0, 1, [barrier], 0, None, 0, None)

    def record(self, work: Pass, pipeline: Handle, bound: Bound) -> None:
        point = constant("PIPELINE_BIND_POINT", "compute" if isinstance(work, Dispatch) else "graphics")
        vk.vkCmdBindPipeline(self.commands, point, pipeline)
        if bound.sets:
            vk.vkCmdBindDescriptorSets(self.commands, point, bound.layout, 0, len(bound.sets), bound.sets, 0, None)
        if isinstance(work, Dispatch):
            vk.vkCmdDispatch(self.commands, *work.groups)
            return
        self._begin_rendering(work)
        if work.feedback:
            self._begin_feedback(work)
        self._draw(work)
        if work.feedback:
            self._scope.function("vkCmdEndTransformFeedbackEXT")(self.commands, 0, 0, NULL, NULL)
        self._scope.function("vkCmdEndRendering")(self.commands)

    def submit(self, queue: Handle) -> None:
        vk.vkEndCommandBuffer(self.commands)
        info = self._scope.new("VkSubmitInfo", commandBufferCount=1, pCommandBuffers=[self.commands])
        vk.vkQueueSubmit(queue, 1, [info], NULL)
        vk.vkQueueWaitIdle(queue)

    def _draw(self, draw: Draw) -> None:
        commands, handles = self.commands, self._resources.handles
        for index, attribute in enumerate(draw.attributes):
            vk.vkCmdBindVertexBuffers(commands, index, 1, [handles[attribute.buffer]], [attribute.offset])
        if draw.mesh_groups:
            self._scope.function("vkCmdDrawMeshTasksEXT")(commands, *draw.mesh_groups)
        elif draw.indices:
            kind = constant("INDEX_TYPE", "uint16" if draw.indices.format == "R16_UINT" else "uint32")
            vk.vkCmdBindIndexBuffer(commands, handles[draw.indices.buffer], draw.indices.offset, kind)
            vk.vkCmdDrawIndexed(commands, draw.vertices, draw.instances, 0, draw.first_vertex, draw.first_instance)
        else:
            vk.vkCmdDraw(commands, draw.vertices, draw.instances, draw.first_vertex, draw.first_instance)

    def _begin_feedback(self, draw: Draw) -> None:
        scope, views = self._scope, draw.feedback
        scope.function("vkCmdBindTransformFeedbackBuffersEXT")(
            self.commands,
            0,
            len(views),
            [self._resources.handles[view.buffer] for view in views],
            [view.offset for view in views],
            [view.length for view in views],
        )
        scope.function("vkCmdBeginTransformFeedbackEXT")(self.commands, 0, 0, NULL, NULL)

    def _begin_rendering(self, draw: Draw) -> None:
        depth = stencil = None
        if draw.depth:
            texel = parse_format(draw.depth.image.format)
            clear = None if draw.depth.clear is None else {"depthStencil": (draw.depth.clear, 0)}
            attachment = self._attachment(draw.depth.image, clear)
            depth, stencil = attachment if texel.depth else None, attachment if texel.stencil else None
        info = self._scope.new(
            "VkRenderingInfo",
            renderArea=((0, 0), draw.size),
            layerCount=draw.layers,
            colorAttachmentCount=len(draw.targets),
            pColorAttachments=[self._colour(target) for target in draw.targets],
            pDepthAttachment=depth,
            pStencilAttachment=stencil,
        )
        self._scope.function("vkCmdBeginRendering")(self.commands, ffi.addressof(info))

    def _view(self, image: Image) -> Handle:
        view = ImageView(image, "2darray" if image.layers > 1 else "2d", levels=1)
        return self._resources.image_view(view, attachment_usage(image))

    def _attachment(self, image: Image, clear: object) -> Struct:
        return self._scope.new(
            "VkRenderingAttachmentInfo",
            imageView=self._view(image),
            imageLayout=GENERAL,
            loadOp=constant("ATTACHMENT_LOAD_OP", "load" if clear is None else "clear"),
            clearValue=clear,
        )

    def _colour(self, target: Target | None) -> Struct:
        if target is None:
            return self._scope.new("VkRenderingAttachmentInfo")
        integer = parse_format(target.image.format).integer
        clear: object = None
        if target.clear is not None and integer:
            clear = {"color": {"uint32": [int(value) & 0xFFFFFFFF for value in target.clear]}}
        elif target.clear is not None:
            clear = {"color": {"float32": list(target.clear)}}
        attachment = self._attachment(target.image, clear)
        if target.resolve:
            attachment.resolveMode = constant("RESOLVE_MODE", "sample_zero_bit" if integer else "average_bit")
            attachment.resolveImageView = self._view(target.resolve)
            attachment.resolveImageLayout = GENERAL
        return attachment
