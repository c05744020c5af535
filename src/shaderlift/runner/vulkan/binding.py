"""The `vulkan` package, with structures whose pointers stay alive."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

from shaderlift.runner.errors import CaseError, UnsupportedError

Handle: TypeAlias = Any
Struct: TypeAlias = Any

try:
    vk: Any = importlib.import_module("vulkan")
except ImportError:
    raise UnsupportedError("running needs the optional packages: pip install 'shaderlift[run]'") from None
except OSError:
    raise UnsupportedError("no Vulkan loader is installed") from None

ffi: Any = vk.ffi
NULL: Any = ffi.NULL

# The package gives this one the number of its extension's properties.
_STRUCTURE_TYPES = {"VkPhysicalDeviceFragmentShaderBarycentricFeaturesKHR": 1000203000}


def constant(prefix: str, word: str) -> int:
    """The value of `VK_<prefix>_<WORD>`."""
    value = getattr(vk, f"VK_{prefix}_{word.upper()}", None)
    if not isinstance(value, int):
        raise CaseError(f"{word!r} is not a {prefix.lower().replace('_', ' ')}")
    return value


@cache
def _layout(name: str) -> tuple[dict[str, Any], dict[str, int]]:
    fields = {field: member.type for field, member in ffi.typeof(name).fields}
    return fields, {"sType": _STRUCTURE_TYPES.get(name) or getattr(vk, name)().sType} if "sType" in fields else {}


class Scope:
    """Owns C memory and Vulkan objects until it is closed.

    The package's own constructors let go of a structure's arrays once it is copied into another.
    """

    def __init__(self, device: Handle = None) -> None:
        self.device = device
        self._memory: list[object] = []
        self._cleanups: list[Callable[[], object]] = []

    def new(self, name: str, /, **values: object) -> Struct:
        """A structure. A pointer member takes a structure, a list or a string; other members start as zero."""
        fields, initial = _layout(name)
        pointer = ffi.new(f"{name}*", initial)
        self._memory.append(pointer)
        for field, value in values.items():
            if value is not None:
                kind = fields[field]
                setattr(pointer, field, self._pointer(kind, value) if kind.kind == "pointer" else value)
        return pointer[0]

    def array(self, item: str, values: Sequence[object]) -> Any:
        array = ffi.new(f"{item}[]", [self._text(value) if isinstance(value, str) else value for value in values])
        self._memory.append(array)
        return array

    def _text(self, text: str) -> Any:
        self._memory.append(ffi.new("char[]", text.encode()))
        return self._memory[-1]

    def _pointer(self, kind: Any, value: object) -> Any:
        if isinstance(value, str):
            return self._text(value)
        if isinstance(value, list):
            return self.array(kind.item.cname, value) if value else NULL
        return ffi.addressof(value) if ffi.typeof(value).kind == "struct" else value

    def create(self, kind: str, /, **values: object) -> Handle:
        """Calls `vkCreate<kind>` with a `Vk<kind>CreateInfo`."""
        handle = getattr(vk, f"vkCreate{kind}")(self.device, self.new(f"Vk{kind}CreateInfo", **values), None)
        return self.own(f"vkDestroy{kind}", handle)

    def own(self, destructor: str, handle: Handle) -> Handle:
        self._cleanups.append(lambda: getattr(vk, destructor)(self.device, handle, None))
        return handle

    def function(self, name: str) -> Any:
        """A device function that the loader need not export."""
        return ffi.cast(f"PFN_{name}", vk.lib.vkGetDeviceProcAddr(self.device, name.encode()))

    def close(self) -> None:
        while self._cleanups:
            self._cleanups.pop()()
        self._memory.clear()
