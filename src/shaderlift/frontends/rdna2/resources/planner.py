"""Writes the plan: the steps by which a host finds descriptors, and the words that it hands to the shader."""

from typing import Any, Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources import placeholders, steps
from shaderlift.ir import ops, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Value
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.limits import too_large

MAX_CONSTANTS: Final = 4096  # Words in the smallest uniform buffer that Vulkan guarantees.

_USER: Final = 32
_CONST: Final = 33
_BITS: Final = 34
_PARAMETER: Final = 35


@final
class Parameter:
    """A run-time input that is not user data: a `register` or a field of the `draw`."""

    def __init__(self, source: str, name: str, default: int | None, shift: i64) -> None:
        self.source = source
        self.name = name
        self.default = default
        self.shift = shift


@final
class Planner:
    """A step gives one value, or a load several, and values are numbered in that order."""

    def __init__(self, shader: Shader) -> None:
        self.shader: Final = shader
        self.steps: Final[list[list[Any]]] = []
        self.count: i64 = 0
        self.parameters: list[Parameter] = []
        self.user_data: Final[list[int]] = []
        self.constants: Final[list[int]] = []
        self.checks: Final[list[list[int]]] = []
        self.vertex_inputs: Final[list[dict[str, Any]]] = []
        self._numbers: dict[int, int] = {}
        self._loads: dict[tuple[int, int, int, int], int] = {}
        self._places: dict[int, int] = {}
        self._checks: dict[int, list[int]] = {}
        self._block: Resource | None = None

    def parameter(self, b: Builder, source: str, name: str, default: int | None = None, shift: i64 = 0) -> Value:
        """A placeholder for a parameter. With no default, the host must give it."""
        index = self.parameter_index(source, name, default, shift)
        return b.emit(ops.GUEST_VALUE, ops.U32, -1, -1, -1, index, placeholders.PARAMETER)

    def parameter_index(self, source: str, name: str, default: int | None, shift: i64) -> i64:
        for index, known in enumerate(self.parameters):
            if known.name == name and known.shift == shift:
                return index
        self.parameters.append(Parameter(source, name, default, shift))
        return len(self.parameters) - 1

    def add(self, step: list[Any], results: i64 = 1) -> i64:
        self.steps.append(step)
        self.count += results
        return self.count - results

    def _once(self, key: i64, step: list[Any]) -> i64:
        number: i64 = self._numbers.get(key, -1)
        if number < 0:
            number = self._numbers[key] = self.add(step)
        return number

    def user_word(self, index: i64) -> i64:
        if index not in self.user_data:
            self.user_data.append(index)
        return self._once(index << 6 | _USER, ["user", index])

    def parameter_value(self, index: i64) -> i64:
        given = self.parameters[index]
        return self._once(index << 6 | _PARAMETER, [given.source, given.name, given.default, given.shift])

    def const(self, bits: i64) -> i64:
        return self._once(bits << 6 | _CONST, ["const", bits])

    def bits(self, number: i64, low: i64, count: i64) -> i64:
        return self._once(number << 18 | low << 12 | count << 6 | _BITS, ["bits", number, low, count])

    def binary(self, operation: i64, x: i64, y: i64) -> i64:
        return self._once(x << 33 | y << 6 | operation, [steps.NAMES[operation], x, y])

    def load(self, low: i64, high: i64, offset: i64, count: i64) -> i64:
        key = (low, high, offset, count)
        number: i64 = self._loads.get(key, -1)
        if number < 0:
            number = self._loads[key] = self.add(["load", low, high, offset, count], count)
        return number

    def check(self, number: i64, mask: i64, value: i64) -> None:
        """Record that the module is made for these bits of a value."""
        known = self._checks.get(number)
        if known is None:
            known = self._checks[number] = [number, 0, 0]
            self.checks.append(known)
        known[1] |= mask
        known[2] |= value & mask

    def block(self) -> Resource:
        """The uniform buffer through which the host hands values to the shader."""
        block = self._block
        if block is None:
            block = self._block = self.shader.add_resource(resources.UNIFORM, "c0")
            block.bank = 0
        return block

    def place(self, number: i64) -> i64:
        """The word of the block that has a value of the plan."""
        place: i64 = self._places.get(number, -1)
        if place < 0:
            place = self._places[number] = len(self.constants)
            self.constants.append(number)
            self.block().words = (place | 3) + 1
        return place

    def read(self, b: Builder, number: i64) -> Value:
        return b.uniform_word(self.block(), self.place(number))

    def publish(self) -> None:
        if len(self.constants) > MAX_CONSTANTS:
            raise too_large("words of user data and descriptors", MAX_CONSTANTS)
        plan = {
            "user_data": sorted(self.user_data),
            "steps": self.steps,
            "constants": self.constants,
            "checks": self.checks,
            "vertex_inputs": self.vertex_inputs,
        }
        self.shader.guest["plan"] = plan
