"""The Vulkan executor. It needs a Vulkan 1.3 device."""
