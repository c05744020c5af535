"""The instance, the physical device and what it offers, and logical devices with chosen features."""

from __future__ import annotations

import atexit
from collections.abc import Iterable
from typing import Any, NamedTuple

from shaderlift.runner.errors import RunError, UnsupportedError
from shaderlift.runner.vulkan.binding import NULL, Handle, Scope, Struct, ffi, vk

VERSION_1_3 = 1 << 22 | 3 << 12
VALIDATION_LAYER = "VK_LAYER_KHRONOS_validation"
_MAX_DEVICES = 8  # Drivers limit how many a process has, so only those used last are kept.

# Each structure of features, and the extension that brings it.
_FEATURE_STRUCTURES = {
    "VkPhysicalDeviceVulkan11Features": "",
    "VkPhysicalDeviceVulkan12Features": "",
    "VkPhysicalDeviceVulkan13Features": "",
    "VkPhysicalDeviceMeshShaderFeaturesEXT": "VK_EXT_mesh_shader",
    "VkPhysicalDeviceTransformFeedbackFeaturesEXT": "VK_EXT_transform_feedback",
    "VkPhysicalDeviceRobustness2FeaturesEXT": "VK_EXT_robustness2",
    "VkPhysicalDeviceFragmentShaderBarycentricFeaturesKHR": "VK_KHR_fragment_shader_barycentric",
    "VkPhysicalDeviceFragmentShaderInterlockFeaturesEXT": "VK_EXT_fragment_shader_interlock",
    "VkPhysicalDeviceShaderAtomicFloatFeaturesEXT": "VK_EXT_shader_atomic_float",
    "VkPhysicalDeviceShaderImageAtomicInt64FeaturesEXT": "VK_EXT_shader_image_atomic_int64",
    "VkPhysicalDeviceShaderClockFeaturesKHR": "VK_KHR_shader_clock",
    "VkPhysicalDeviceCooperativeMatrixFeaturesKHR": "VK_KHR_cooperative_matrix",
    "VkPhysicalDeviceFragmentShadingRateFeaturesKHR": "VK_KHR_fragment_shading_rate",
    "VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR": "VK_KHR_workgroup_memory_explicit_layout",
    "VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR": "VK_KHR_shader_subgroup_uniform_control_flow",
}
_PROPERTY_STRUCTURES = tuple(f"VkPhysicalDeviceVulkan1{minor}Properties" for minor in "123")

# Features that Vulkan wants enabled along with an extension or another feature.
_IMPLIED = {
    "VK_KHR_shader_draw_parameters": ("shaderDrawParameters",),
    "VK_EXT_descriptor_indexing": ("descriptorIndexing",),
    "VK_EXT_shader_viewport_index_layer": ("shaderOutputViewportIndex", "shaderOutputLayer"),
    "VK_EXT_shader_demote_to_helper_invocation": ("shaderDemoteToHelperInvocation",),
    "robustBufferAccess2": ("robustBufferAccess",),
}
_SUBGROUP_OPERATIONS = ("BASIC", "VOTE", "ARITHMETIC", "BALLOT", "SHUFFLE", "SHUFFLE_RELATIVE", "CLUSTERED", "QUAD")
_PREFERRED_TYPES = (
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER,
)


class LogicalDevice(NamedTuple):
    handle: Handle
    queue: Handle


def _members(structure: Struct) -> dict[str, Any]:
    names = (name for name, _ in ffi.typeof(structure).fields)
    return {name: getattr(structure, name) for name in names if name not in ("sType", "pNext")}


class Adapter:
    """The best device that the loader shows. Its standard environment variables choose drivers and layers."""

    def __init__(self, validate: bool = False) -> None:
        self._scope = Scope()
        self._errors: list[str] = []
        self._devices: dict[frozenset[str], LogicalDevice] = {}
        self._instance = self._create_instance(validate)
        self.physical = self._choose_device()
        self.extensions = {each.extensionName for each in vk.vkEnumerateDeviceExtensionProperties(self.physical, None)}
        self._read_features()
        self._read_properties()
        self._memory = vk.vkGetPhysicalDeviceMemoryProperties(self.physical)
        families = vk.vkGetPhysicalDeviceQueueFamilyProperties(self.physical)
        wanted = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
        self.family = max(range(len(families)), key=lambda index: families[index].queueFlags & wanted)

    def _create_instance(self, validate: bool) -> Handle:
        new = self._scope.new
        self._callback = ffi.callback("PFN_vkDebugUtilsMessengerCallbackEXT", self._report)
        messenger = new(
            "VkDebugUtilsMessengerCreateInfoEXT",
            messageSeverity=vk.VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
            messageType=vk.VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        )
        messenger.pfnUserCallback = self._callback
        info = new(
            "VkInstanceCreateInfo",
            pApplicationInfo=new("VkApplicationInfo", pApplicationName="shaderlift", apiVersion=VERSION_1_3),
            enabledLayerCount=int(validate),
            ppEnabledLayerNames=[VALIDATION_LAYER],
            enabledExtensionCount=1,
            ppEnabledExtensionNames=["VK_EXT_debug_utils"],
        )
        try:
            instance = vk.vkCreateInstance(info, None)
        except vk.VkErrorLayerNotPresent:
            raise UnsupportedError("a Vulkan layer that was asked for is not installed") from None
        except vk.VkError as error:
            raise UnsupportedError(f"no Vulkan driver works here ({type(error).__name__})") from None
        handle = vk.vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT")(instance, messenger, None)
        atexit.register(self._close, instance, handle)
        return instance

    def _close(self, instance: Handle, messenger: Handle) -> None:
        """A driver's threads must be gone before its library is unloaded."""
        for device in self._devices.values():
            vk.vkDestroyDevice(device.handle, None)
        vk.vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT")(instance, messenger, None)
        vk.vkDestroyInstance(instance, None)

    def _report(self, severity: int, kinds: int, data: Struct, user: object) -> int:
        name, text = (ffi.string(part).decode(errors="replace") for part in (data.pMessageIdName, data.pMessage))
        self._errors.append(" ".join(f"{name}: {text}".split()))
        return 0

    def check(self) -> None:
        """Raises the first error that a validation layer has reported since the last call."""
        errors, self._errors = self._errors, []
        if errors:
            raise RunError(f"Vulkan validation: {errors[0]}")

    def _choose_device(self) -> Handle:
        try:
            devices = vk.vkEnumeratePhysicalDevices(self._instance)
        except vk.VkError:
            devices = []
        described = [(vk.vkGetPhysicalDeviceProperties(device), device) for device in devices]
        usable = [(about, device) for about, device in described if about.apiVersion >= VERSION_1_3]
        if not usable:
            raise UnsupportedError("there is no Vulkan 1.3 device")
        return min(usable, key=lambda pair: _PREFERRED_TYPES.index(pair[0].deviceType))[1]

    def _chain(self, names: Iterable[str]) -> list[Struct]:
        """Structures that each point to the one before."""
        chain: list[Struct] = []
        for name in names:
            chain.append(self._scope.new(name, pNext=chain[-1] if chain else None))
        return chain

    def _read_features(self) -> None:
        names = [name for name, extension in _FEATURE_STRUCTURES.items() if extension in {"", *self.extensions}]
        chain = self._chain([*names, "VkPhysicalDeviceFeatures2"])
        vk.lib.vkGetPhysicalDeviceFeatures2(self.physical, ffi.addressof(chain[-1]))
        self._homes = {
            feature: name
            for name, structure in zip([*names, ""], [*chain[:-1], chain[-1].features], strict=True)
            for feature, present in _members(structure).items()
            if present
        }

    def _read_properties(self) -> None:
        chain = self._chain([*_PROPERTY_STRUCTURES, "VkPhysicalDeviceProperties2"])
        vk.lib.vkGetPhysicalDeviceProperties2(self.physical, ffi.addressof(chain[-1]))
        self.name: str = ffi.string(chain[-1].properties.deviceName).decode()
        self.is_software: bool = chain[-1].properties.deviceType == vk.VK_PHYSICAL_DEVICE_TYPE_CPU
        self.properties = _members(chain[-1].properties.limits)
        for structure in chain[:-1]:
            self.properties |= _members(structure)
        operations = self.properties["subgroupSupportedOperations"]
        for bit, operation in enumerate(_SUBGROUP_OPERATIONS):
            self.properties[f"VK_SUBGROUP_FEATURE_{operation}_BIT"] = operations >> bit & 1

    def matrix_shapes(self) -> set[tuple[int, int, int, bool]]:
        """M, N and K of the products of halves that a subgroup can make, and whether the sums are singles."""
        if not self.has("cooperativeMatrix"):
            return set()
        name = "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"
        query = ffi.cast(f"PFN_{name}", vk.lib.vkGetInstanceProcAddr(self._instance, name.encode()))
        count = ffi.new("uint32_t *")
        query(self.physical, count, ffi.NULL)
        kind = {"sType": vk.VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR}
        found = ffi.new("VkCooperativeMatrixPropertiesKHR[]", [kind] * count[0])
        query(self.physical, count, found)
        half, single = vk.VK_COMPONENT_TYPE_FLOAT16_KHR, vk.VK_COMPONENT_TYPE_FLOAT32_KHR
        return {
            (each.MSize, each.NSize, each.KSize, each.CType == single)
            for each in found
            if each.AType == each.BType == half and each.CType == each.ResultType in (half, single)
            if each.scope == vk.VK_SCOPE_SUBGROUP_KHR
        }

    def has(self, need: str) -> bool:
        """Whether an extension, a feature or a boolean property is there."""
        return need in self.extensions or need in self._homes or bool(self.properties.get(need))

    def device(self, needs: Iterable[str]) -> LogicalDevice:
        """A device with those extensions and features and no others, so that validation finds what a list omits."""
        wanted = set(needs)
        if missing := sorted(need for need in wanted if not self.has(need)):
            raise UnsupportedError(f"{self.name} lacks {', '.join(missing)}")
        wanted.update(*(_IMPLIED.get(need, ()) for need in list(wanted)))
        key = frozenset(need for need in wanted if need in self.extensions or need in self._homes)
        self._devices[key] = self._devices.pop(key) if key in self._devices else self._create_device(key)
        if len(self._devices) > _MAX_DEVICES:
            vk.vkDestroyDevice(self._devices.pop(next(iter(self._devices))).handle, None)
        return self._devices[key]

    def _create_device(self, needs: frozenset[str]) -> LogicalDevice:
        features = sorted(needs - self.extensions)
        names = sorted({self._homes[feature] for feature in features} - {""})
        chain = self._chain([*names, "VkPhysicalDeviceFeatures2"])
        structures = dict(zip([*names, ""], [*chain[:-1], chain[-1].features], strict=True))
        for feature in features:
            setattr(structures[self._homes[feature]], feature, 1)
        extensions = sorted((needs | {_FEATURE_STRUCTURES[name] for name in names}) & self.extensions)
        queue = self._scope.new(
            "VkDeviceQueueCreateInfo", queueFamilyIndex=self.family, queueCount=1, pQueuePriorities=[1.0]
        )
        info = self._scope.new(
            "VkDeviceCreateInfo",
            pNext=chain[-1],
            queueCreateInfoCount=1,
            pQueueCreateInfos=queue,
            enabledExtensionCount=len(extensions),
            ppEnabledExtensionNames=extensions,
        )
        handle = vk.vkCreateDevice(self.physical, info, NULL)
        return LogicalDevice(handle, vk.vkGetDeviceQueue(handle, self.family, 0))

    def memory_type(self, allowed: int, flags: int) -> int:
        for index in range(self._memory.memoryTypeCount):
            if allowed >> index & 1 and self._memory.memoryTypes[index].propertyFlags & flags == flags:
                return index
        raise UnsupportedError(f"{self.name} has no memory with the properties {flags:#x}")
