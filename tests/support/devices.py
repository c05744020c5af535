"""One device of each kind for the whole test run. Vulkan's runs under the validation layer."""

from functools import cache

from shaderlift.runner.running import open_device


@cache
def device(on="vulkan"):
    if on != "vulkan":
        return open_device(on)
    from shaderlift.runner.vulkan.device import VulkanDevice

    return VulkanDevice(validate=True)
