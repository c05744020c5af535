"""Runs passes on Vulkan."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from functools import cached_property

from shaderlift.runner.errors import RunError
from shaderlift.runner.formats import parse_format
from shaderlift.runner.vulkan.adapter import Adapter, LogicalDevice
from shaderlift.runner.vulkan.binding import Handle, Scope, ffi, vk
from shaderlift.runner.vulkan.commands import Recorder
from shaderlift.runner.vulkan.descriptors import bind
from shaderlift.runner.vulkan.floats import probe_floats
from shaderlift.runner.vulkan.host import stated_fields
from shaderlift.runner.vulkan.layout import share_layout
from shaderlift.runner.vulkan.matrices import SHAPES, matrices_match
from shaderlift.runner.vulkan.pipelines import create_pipeline
from shaderlift.runner.vulkan.resources import Resources
from shaderlift.runner.work import Combined, Draw, ImageView, Item, Pass, Resource, Results, Sampler, Timing

_STAGE_FEATURES = {"hs": "tessellationShader", "ds": "tessellationShader", "gs": "geometryShader", "ms": "meshShader"}


def _item_needs(item: Item) -> Iterator[str]:
    if isinstance(item, Combined):
        yield from _item_needs(item.view)
        yield from _item_needs(item.sampler)
    elif isinstance(item, ImageView):
        if item.view_type == "cubearray":
            yield "imageCubeArray"
        if parse_format(item.image.format).block > 1:
            yield "textureCompressionBC"
    elif isinstance(item, Sampler):
        if item.anisotropy > 1:
            yield "samplerAnisotropy"
        if "mirror_clamp_to_edge" in item.wrap:
            yield "samplerMirrorClampToEdge"


def _draw_needs(draw: Draw) -> Iterator[str]:
    yield from ("dynamicRendering", "independentBlend")
    if draw.feedback:
        yield "transformFeedback"
    if len(draw.viewports) > 1:
        yield "multiViewport"
    if "adjacency" in draw.topology:
        yield "geometryShader"
    if any(target and "src1" in repr(target.blend).lower() for target in draw.targets):
        yield "dualSrcBlend"


def _needs(work: Pass) -> Iterator[str]:
    """The features and extensions that the modules list, and those that the pass's own state takes."""
    if isinstance(work, Draw):
        yield from _draw_needs(work)
    for module in work.modules:
        yield from module.features
        yield from module.extensions
        if module.stage in _STAGE_FEATURES:
            yield _STAGE_FEATURES[module.stage]
        if module.subgroup > 1:
            yield from ("subgroupSizeControl", "computeFullSubgroups")
        for descriptor in module.descriptors:
            for item in descriptor.items:
                yield from _item_needs(item)


class VulkanDevice:
    """With `validate`, or with the layer turned on from outside, any validation error fails the run."""

    def __init__(self, validate: bool = False) -> None:
        self.adapter = Adapter(validate)
        self.clock = time.process_time if self.adapter.is_software else time.perf_counter
        """What pipeline creation is timed by. A software device shares its cores, so other work is left out."""
        self._probed: dict[str, object] = {}

    def stated_fields(self) -> dict[str, object]:
        return stated_fields(self.adapter) | {"cooperative_matrix": self._has_matrices}

    @cached_property
    def _has_matrices(self) -> bool:
        in_warps = self.adapter.properties["subgroupSize"] == 32
        return in_warps and self.adapter.matrix_shapes() >= SHAPES and matrices_match(self)

    def probed_fields(self) -> dict[str, object]:
        self._probed = self._probed or probe_floats(self.adapter, self)
        return self._probed

    def logical_device(self, passes: Sequence[Pass]) -> LogicalDevice:
        """The device for these passes, made on first use."""
        return self.adapter.device(need for work in passes for need in _needs(work))

    def run(self, passes: Sequence[Pass], read: Sequence[Resource]) -> Results:
        device = self.logical_device(passes)
        scope = Scope(device.handle)
        try:
            return self._run(scope, device.queue, passes, read)
        except (vk.VkError, vk.VkException) as error:
            raise RunError(f"Vulkan failed with {type(error).__name__}") from None
        finally:
            scope.close()
            self.adapter.check()

    def _run(self, scope: Scope, queue: Handle, passes: Sequence[Pass], read: Sequence[Resource]) -> Results:
        resources = Resources(self.adapter, scope, passes, read)
        recorder = Recorder(scope, resources, self.adapter.family)
        commands = recorder.commands
        resources.upload(commands)
        recorder.barrier()
        timings, pools = [], []
        for work in passes:
            modules = share_layout(work.modules)
            bound = bind(scope, resources, modules)
            start = self.clock()
            pipeline = create_pipeline(self.adapter, scope, work, modules, bound.layout)
            timings.append(Timing(self.clock() - start))
            self.adapter.check()
            recorder.record(work, pipeline, bound)
            recorder.barrier()
            if work.timed_runs:
                pool = scope.create("QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2 * work.timed_runs)
                pools.append((timings[-1], pool, work.timed_runs))
                vk.vkCmdResetQueryPool(commands, pool, 0, 2 * work.timed_runs)
                for run in range(work.timed_runs):
                    vk.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 2 * run)
                    recorder.record(work, pipeline, bound)
                    recorder.barrier()
                    vk.vkCmdWriteTimestamp(commands, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool, 2 * run + 1)
        for resource in dict.fromkeys(read):
            resources.download(commands, resource)
        recorder.barrier()
        self.adapter.check()
        recorder.submit(queue)
        for timing, pool, runs in pools:
            timing.runs = self._durations(scope, pool, runs)
        return Results({resource: resources.contents(resource) for resource in read}, timings)

    def _durations(self, scope: Scope, pool: Handle, runs: int) -> list[float]:
        ticks = ffi.new("uint64_t[]", 2 * runs)
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(scope.device, pool, 0, 2 * runs, ffi.sizeof(ticks), ticks, 8, flags)
        period = self.adapter.properties["timestampPeriod"] * 1e-9
        return [(ticks[2 * run + 1] - ticks[2 * run]) * period for run in range(runs)]
