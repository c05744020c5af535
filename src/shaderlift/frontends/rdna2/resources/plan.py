"""Evaluates a module's plan for one draw or dispatch. docs/rdna2-resources.md defines the plan."""

from collections.abc import Callable, Mapping, Sequence
from struct import pack, unpack
from typing import Any, Final, NamedTuple

from shaderlift.errors import TranslationError
from shaderlift.frontends.rdna2.resources import pools, steps
from shaderlift.frontends.rdna2.resources.descriptors import BufferDescriptor, ImageDescriptor, view_can_show
from shaderlift.ir.resources import NUMBER_NAMES
from shaderlift.reflection import Binding, Reflection

Reader = Callable[[int, int], bytes | None]

_OPERATIONS: Final = {name: number for number, name in enumerate(steps.NAMES)}
_ADDRESS: Final = (1 << 64) - 1


class BoundResource(NamedTuple):
    """What to bind at one of the module's bindings."""

    binding: Binding
    descriptors: list[list[int] | None]
    """The guest's descriptor for each element, as dwords; None where nothing is to be bound."""
    address: int
    """A buffer's range starts here, and so does a table of descriptors."""
    size: int
    """The bytes of a buffer's range that the guest may reach, or that were read of a table."""
    data: bytes = b""
    """What a buffer holds that is not guest memory: the keys of a pool."""


class VertexInput(NamedTuple):
    """Where a vertex input is fetched from."""

    location: int
    format: str
    per_instance: bool
    address: int
    stride: int
    size: int


class Bound(NamedTuple):
    """A plan's outcome. Unless it `fits`, translate again with the present state."""

    fits: bool
    misfit: str
    """Why the module does not fit."""
    constants: bytes
    """The contents of the uniform buffer `c0`."""
    resources: list[BoundResource]
    vertex_inputs: list[VertexInput]


def _missing(what: str) -> TranslationError:
    return TranslationError(f"the plan needs {what}", kind="BadJob")


def _load(read: Reader, address: int, count: int) -> list[int]:
    if address < steps.NULL_PAGE or count == 0:
        return [0] * count
    data = read(address, 4 * count)
    if data is None or len(data) < 4 * count:
        raise _missing(f"{4 * count} bytes of guest memory at {address:#x}")
    return list(unpack(f"<{count}I", data[: 4 * count]))


def _run_steps(
    plan: Mapping[str, Any], user_data: Sequence[int], read: Reader, regs: Mapping[str, int], draw: Mapping[str, int]
) -> list[int]:
    values: list[int] = []
    for step in plan["steps"]:
        name: str = step[0]
        if name == "user":
            if step[1] >= len(user_data):
                raise _missing(f"user SGPR {step[1]}")
            values.append(user_data[step[1]])
        elif name == "load":
            values += _load(read, (values[step[1]] | values[step[2]] << 32) + step[3] & _ADDRESS & ~3, step[4])
        elif name == "const":
            values.append(step[1])
        elif name == "bits":
            values.append(values[step[1]] >> step[2] & ((1 << step[3]) - 1))
        elif name == "buffer_load":
            buffer = BufferDescriptor([values[step[1]], values[step[2]], values[step[3]], 0])
            offset = values[step[4]] & ~3
            inside = max(0, min(step[5], (buffer.scalar_size - offset + 3) // 4))
            values += _load(read, (buffer.address & ~3) + offset, inside) + [0] * (step[5] - inside)
        elif name == "select":
            values.append(values[step[2]] if values[step[1]] else values[step[3]])
        elif name == "register" or name == "draw":
            given = (regs if name == "register" else draw).get(step[1], step[2])
            if given is None:
                raise _missing(f"`{step[1]}` in `{'regs' if name == 'register' else 'draw'}`")
            values.append(given >> step[3] & steps.WORD)
        else:
            values.append(steps.apply(_OPERATIONS[name], values[step[1]], values[step[2]]))
    return values


class _Binder:
    """Turns each binding's `origin` into descriptors, and notes the first that the module was not made for."""

    def __init__(self, values: list[int], read: Reader, table_limit: int) -> None:
        self.values: Final = values
        self.read = read
        self.table_limit = table_limit
        self.misfit = ""

    def reject(self, binding: Binding, problem: str) -> None:
        self.misfit = self.misfit or f"`{binding.slot}` {problem}"

    def words(self, numbers: list[int]) -> list[int]:
        return [self.values[number] for number in numbers]

    def buffer(self, binding: Binding) -> BoundResource:
        origin = binding.origin
        buffer = BufferDescriptor(self.words(origin["buffer"]))
        size = buffer.scalar_size if origin["scalar"] else 0
        if size < origin["min_size"]:
            self.reject(binding, f"has {size} bytes, and the module reads {origin['min_size']} without a check")
        if origin["reach"]:
            size = max(size, buffer.vector_size(origin["reach"]))
        skew = buffer.address % origin["align"]
        return BoundResource(binding, [buffer.words if size else None], buffer.address - skew, size + skew + 3 & ~3)

    def image(self, binding: Binding) -> BoundResource:
        words = self.words(binding.origin["image"])
        image = ImageDescriptor(words)
        if not image.type:
            return BoundResource(binding, [None], 0, 0)
        any_texel = binding.compare or "level" in binding.origin  # A storage image's format has a check of its own.
        if not view_can_show(binding.view, image.type) or not (any_texel or image.texel == binding.texel):
            self.reject(
                binding, f"is a {image.texel} {image.type}, and the module has a {binding.texel} {binding.view}"
            )
        return BoundResource(binding, [words], 0, 0)

    def table(self, binding: Binding) -> BoundResource:
        origin = binding.origin
        count = origin["count"] or self.table_limit
        stride: int = origin["stride"]
        if len(origin["table"]) == 2:
            low, high = self.words(origin["table"])
            address = (low | high << 32) + origin["offset"] & _ADDRESS
        else:
            buffer = BufferDescriptor([*self.words(origin["table"]), 0])
            address = buffer.address + origin["offset"]
            count = min(count, max(0, (buffer.scalar_size - origin["offset"] + stride - 1) // stride))
        size = 4 * origin["dwords"]
        found: list[list[int] | None] = []
        for index in range(count if address >= steps.NULL_PAGE else 0):
            data = self.read(address + index * stride, size)
            if data is None or len(data) < size:
                break
            words = list(unpack(f"<{size // 4}I", data[:size]))
            found.append(words if not binding.view else self.table_image(binding, (words + [0] * 4)[:8]))
        entries = len(found)
        return BoundResource(binding, found + [None] * (max(binding.array, 1) - entries), address, entries * stride)

    def pool(self, binding: Binding, given: Mapping[str, Sequence[Sequence[int]]]) -> BoundResource:
        name = binding.origin.get("pool") or binding.origin["keys"]
        if name not in given:
            raise _missing(f"`{name}` in `pool`, since the shader has a descriptor that cannot be traced")
        listed = [list(words) for words in given[name]]
        if "keys" in binding.origin:
            data = pools.hash_table(listed)
            return BoundResource(binding, [], 0, len(data), data)
        found = [self.table_image(binding, words) if binding.view else words for words in listed]
        return BoundResource(binding, [None, *found], 0, 0)

    def table_image(self, binding: Binding, words: list[int]) -> list[int] | None:
        image = ImageDescriptor(words)
        if not image.type or not view_can_show(binding.view, image.type):
            return None
        origin = binding.origin
        stored = "level" in origin
        variant = image.format_number | (words[3] & 0xFFF) << 9 if stored else NUMBER_NAMES.index(image.texel)
        if origin["variants"] and variant not in origin["variants"]:
            self.reject(binding, f"is a table that now holds an image of format {image.format_number}")
        return words if variant == origin["variant"] else None

    def vertex_input(self, entry: Mapping[str, Any]) -> VertexInput:
        buffer = BufferDescriptor(self.words(entry["buffer"]))
        skipped = self.values[entry["first"]] * buffer.stride + self.values[entry["offset"]]
        size = max(buffer.vector_size(self.values[entry["offset"]] + entry["size"]) - skipped, 0)
        address = buffer.address + skipped
        return VertexInput(entry["location"], entry["format"], entry["per_instance"], address, buffer.stride, size)


def evaluate_plan(
    reflection: Reflection | Mapping[str, Any],
    user_data: Sequence[int],
    read: Reader,
    regs: Mapping[str, int] | None = None,
    draw: Mapping[str, int] | None = None,
    table_limit: int = 4096,
    pool: Mapping[str, Sequence[Sequence[int]]] | None = None,
) -> Bound:
    """What to bind for one draw or dispatch of an RDNA2 module, and whether the module still fits.

    `reflection` is a result's, or the contents of its `.res.json`. `read(address, size)` gives guest memory as the
    draw will find it, or None. A table of unknown length is read until `read` fails or `table_limit` is reached.
    `pool` has every descriptor that the draw may use under `images` and `samplers`, for a module that asks.
    """
    if isinstance(reflection, Reflection):
        plan, bindings = reflection.guest["plan"], reflection.resources
    else:
        plan, bindings = reflection["guest"]["plan"], [Binding(**entry) for entry in reflection["resources"]]
    values = _run_steps(plan, user_data, read, regs or {}, draw or {})
    binder = _Binder(values, read, table_limit)
    for number, mask, expected in plan["checks"]:
        if values[number] & mask != expected and not binder.misfit:
            binder.misfit = f"bits {mask:#x} of value {number} are {values[number] & mask:#x}, not {expected:#x}"
    resources = []
    for binding in bindings:
        if "buffer" in binding.origin:
            resources.append(binder.buffer(binding))
        elif "image" in binding.origin:
            resources.append(binder.image(binding))
        elif "sampler" in binding.origin:
            resources.append(BoundResource(binding, [binder.words(binding.origin["sampler"])], 0, 0))
        elif "table" in binding.origin:
            resources.append(binder.table(binding))
        elif "pool" in binding.origin or "keys" in binding.origin:
            resources.append(binder.pool(binding, pool or {}))
    constants = binder.words(plan["constants"])
    constants += [0] * (-len(constants) % 4)
    inputs = [binder.vertex_input(entry) for entry in plan.get("vertex_inputs", ())]
    return Bound(not binder.misfit, binder.misfit, pack(f"<{len(constants)}I", *constants), resources, inputs)
