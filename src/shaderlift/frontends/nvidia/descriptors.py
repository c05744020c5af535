"""Makes a descriptor of each handle, and asks the job about what instructions leave unsaid."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.nvidia import abi
from shaderlift.frontends.nvidia.guesses import Lessons
from shaderlift.frontends.nvidia.handle import POOL, TEXTURE_BITS, TEXTURE_MASK, Handle
from shaderlift.frontends.nvidia.program import Program
from shaderlift.frontends.nvidia.tracing import MOST_HANDLES, Trace, place_of
from shaderlift.ir import ops, resources
from shaderlift.ir.builder import Builder
from shaderlift.ir.function import Function, Value
from shaderlift.ir.ops import NONE
from shaderlift.ir.resources import DIM_1D, DIM_2D, DIM_3D, DIM_BUFFER, DIM_CUBE, FLOAT, SINT, UINT, Resource
from shaderlift.job import Job
from shaderlift.job_state import TextureState

# A shape is a dimension and these bits.
DIMENSION: Final = 7
LAYERED: Final = 8
MULTISAMPLED: Final = 16

# The reflection's `flags`.
CANNOT_RESCALE: Final = 1
NEEDS_SCALE: Final = 2
WRITTEN: Final = 4
COHERENT: Final = 8

UNKNOWN_FORMAT: Final = "Unknown"
_WORD_MASK: Final = 0x3FFF  # The texture's word in the reflection's `handle`.

_SHAPES: Final = {
    "1d": DIM_1D,
    "1darray": DIM_1D | LAYERED,
    "buffer": DIM_BUFFER,
    "2d": DIM_2D,
    "2darray": DIM_2D | LAYERED,
    "2dms": DIM_2D | MULTISAMPLED,
    "2dmsarray": DIM_2D | MULTISAMPLED | LAYERED,
    "3d": DIM_3D,
    "cube": DIM_CUBE,
    "cubearray": DIM_CUBE | LAYERED,
}


def shape_of(resource: Resource) -> i64:
    return resource.dim | (LAYERED if resource.layered else 0) | (MULTISAMPLED if resource.multisampled else 0)


def axes_of(shape: i64) -> i64:
    dimension = shape & DIMENSION
    return 2 if dimension == DIM_2D else 3 if dimension in (DIM_3D, DIM_CUBE) else 1


def number_type(name: str) -> i64:
    """For the job's `float`, `sint` and `uint`."""
    return UINT if name == "uint" else SINT if name == "sint" else FLOAT


def is_uniform(fn: Function, v: Value, depth: i64 = 5) -> bool:
    """Whether `v` is plainly the same in a whole draw or dispatch."""
    op = fn.op(v)
    if v == NONE or op == ops.CONST:
        return True
    if depth == 0 or not (op == ops.SELECT or ops.NOT <= op <= ops.LOAD_UNIFORM):
        return False
    position: i64 = 0
    while position < fn.count(v) and is_uniform(fn, fn.arg(v, position), depth - 1):
        position += 1
    return position == fn.count(v)


@final
class Descriptors:
    def __init__(self, b: Builder, program: Program, job: Job, lessons: Lessons) -> None:
        self.b: Final = b
        self.shader: Final = b.shader
        self.program: Final = program
        self.job: Final = job
        self.lessons: Final = lessons
        self.guessed: Final[list[tuple[i64, Trace]]] = []  # By the instruction's offset.
        self._by_handle: dict[int, list[Resource]] = {}
        self._only_queried: Final[list[Resource]] = []
        self._assumed_shapes: Final[list[tuple[i64, i64]]] = []
        self._samplers: Resource | None = None
        self._images: i64 = 0

    def texture(self, handle: Handle, shape: i64, compare: bool) -> Resource:
        """For an instruction that states the texture's shape."""
        # No instruction says that a texture is a buffer, so any other shape goes before that one.
        if handle.kind != POOL and self.lessons.shapes.get(handle.texture_key(), DIM_BUFFER) == DIM_BUFFER:
            self.lessons.shapes[handle.texture_key()] = shape
        for known in self._known(handle):
            if known.kind != resources.IMAGE and shape_of(known) == shape:
                if known in self._only_queried and (known.texel == FLOAT or not compare):
                    self._only_queried.remove(known)
                    known.compare = compare
                if known.compare == compare:
                    return known
        return self._add_texture(handle, shape, compare)

    def image(self, handle: Handle, shape: i64, form: str) -> Resource:
        """`form` is the format of a raw access, or UNKNOWN_FORMAT for one that converts."""
        if handle.kind != POOL:
            self.lessons.shapes.setdefault(handle.texture_key(), shape)
        if form == UNKNOWN_FORMAT:
            state = self._image_state(handle, "float texels")
            texel = FLOAT if state is None else number_type(state.scalar)
        else:
            texel = SINT if form.endswith("Sint") else UINT
        for known in self._known(handle):
            if known.kind == resources.IMAGE and shape_of(known) == shape:
                if known in self._only_queried:
                    self._only_queried.remove(known)
                    known.format, known.texel = form, texel
                if known.format == form and known.texel == texel:
                    return known
        image = self._add(handle, resources.IMAGE, shape, form.lower())
        image.format, image.texel = form, texel
        return image

    def atomic_format(self, handle: Handle) -> str:
        """For an atomic that takes its sign from the image."""
        state = self._image_state(handle, "R32Sint")
        return "R32Uint" if state is not None and state.fmt == "R32Uint" else "R32Sint"

    def queried(self, handle: Handle, likely: i64) -> Resource:
        """For a query, which states no shape. Any other instruction on the same texture knows better than the job."""
        image = handle.kind != POOL and self.program.abi.role(handle.bank, 4 * handle.word) == abi.IMAGE
        shape = self._stated_shape(handle, image)
        used_as = self.lessons.shapes.get(handle.texture_key(), -1)
        if used_as >= 0:
            if shape < 0 or not self._is_used_as(handle, shape):
                shape = used_as
        else:
            if shape < 0:
                shape = likely
                self._note_default(handle, "img" if image else "tex", _name_of(likely))
            self._assumed_shapes.append((handle.texture_key(), shape))
        if image:
            shape = _as_surface(shape)
        for known in self._known(handle):
            if shape_of(known) == shape:
                return known
        if image:
            resource = self._add(handle, resources.IMAGE, shape, "size")
            state = self._image_state(handle, "float texels")
            resource.texel = FLOAT if state is None else number_type(state.scalar)
        else:
            resource = self._add_texture(handle, shape, False)
        self._only_queried.append(resource)
        return resource

    def is_buffer(self, handle: Handle) -> bool:
        """For a fetch that is the same instruction for a 1D texture and for a buffer."""
        shape = self._stated_shape(handle, False)
        if shape < 0 and self.lessons.shapes.get(handle.texture_key(), DIM_BUFFER) != DIM_BUFFER:
            return False
        if shape < 0:
            # The defaults are totk_xlate's.
            shape = DIM_1D if handle.in_instruction or not self.program.abi.is_nvn else DIM_BUFFER
            self._note_default(handle, "tex", _name_of(shape))
            self._assumed_shapes.append((handle.texture_key(), shape))
        return shape == DIM_BUFFER

    def element(self, handle: Handle, resource: Resource) -> Value:
        """Which of an array of descriptors the handle is."""
        b, load = self.b, handle.dynamic
        if not load:
            return NONE
        if not is_uniform(b.fn, load, 8):
            resource.non_uniform = True
        if handle.kind == POOL:
            index = b.masked(load, TEXTURE_MASK)
        else:
            first = resource.handle & _WORD_MASK
            word = b.offset(b.iadd(b.shl(b.fn.arg(load, 1), b.const(2)), b.fn.arg(load, 2)), -first)
            index = b.shr(word, b.const(self.program.abi.handle_stride >> 3))
        return self._within(index, resource)

    def sampler(self, handle: Handle) -> Resource | None:
        """The pool of samplers, for a handle that needs it."""
        if handle.kind != POOL:
            return None
        if self._samplers is None:
            self._samplers = self.shader.add_resource(resources.SAMPLER, "samplers")
            self._describe(self._samplers, handle)
        return self._samplers

    def sampler_element(self, handle: Handle, samplers: Resource | None) -> Value:
        b = self.b
        if samplers is None:
            return NONE
        if not is_uniform(b.fn, handle.dynamic, 8):
            samplers.non_uniform = True
        return self._within(b.shr(handle.dynamic, b.const(TEXTURE_BITS)), samplers)

    def _within(self, index: Value, resource: Resource) -> Value:
        """An index past a host's array may crash its device."""
        if 0 < resource.array <= self.b.fn.bits(index):
            cause = f"the handle is number {self.b.fn.imm(index)} of {resource.slot}, past the job's `array_length`"
            raise TranslationError(cause, self.b.origin)
        return self.b.umin(index, self.b.const(resource.array - 1)) if resource.array else index

    def needs_pool(self, handle: Handle) -> bool:
        """Whether nothing bounds the handles that a computed offset may reach."""
        return not self.job.array_length and not self.program.abi.table_length(handle.bank, 4 * handle.word)

    def mark_aliases(self) -> None:
        """Two descriptors may be of one image, and are if it is read raw and written with conversion."""
        if self._images > 1:
            images = [resource for resource in self.shader.resources if resource.kind == resources.IMAGE]
            written = any(image.flags & WRITTEN for image in images)
            for image in images:
                image.aliased = written

    def held(self) -> bool:
        """Once the function is whole: whether the handles and shapes that were guessed are right."""
        right = True
        for key, shape in self._assumed_shapes:
            if self.lessons.lifts == 0 and self.lessons.shapes.get(key, shape) != shape:
                right = False
        misled: set[int] = set()
        for offset, trace in self.guessed:
            if not _guess_held(trace):
                misled.add(offset)
        for offset, trace in self.guessed:
            if offset in misled:
                self._learn(offset, trace.again().handles())
        return right and not misled

    def _learn(self, offset: i64, found: list[Handle]) -> None:
        """A subroutine is lifted once for each call, so one instruction may teach several times."""
        lessons = self.lessons
        traced = bool(found) and (offset not in lessons.handles or bool(lessons.handles[offset]))
        handles = lessons.handles.setdefault(offset, [])
        lessons.misled.add(offset)
        for handle in found:
            traced = traced and not handle.dynamic
            if place_of(handles, handle) < 0:
                handles.append(handle)
        if not traced or len(handles) > MOST_HANDLES:
            handles.clear()

    def _known(self, handle: Handle) -> list[Resource]:
        key = handle.key()
        known = self._by_handle.get(key)
        if known is None:
            known = []
            self._by_handle[key] = known
        return known

    def _is_used_as(self, handle: Handle, shape: i64) -> bool:
        return any(shape_of(known) == shape and known not in self._only_queried for known in self._known(handle))

    def _add_texture(self, handle: Handle, shape: i64, compare: bool) -> Resource:
        alone = handle.kind == POOL or shape == DIM_BUFFER
        texture = self._add(handle, resources.TEXTURE if alone else resources.COMBINED, shape, "compare" * compare)
        texture.compare = compare
        texture.separate = handle.kind == POOL
        slot = self._slot(handle)
        if slot >= 0 and not compare:
            state = self.job.tex.get(slot)
            self.shader.depend_on(f"tex.{slot}")
            # totk_xlate's callers never give a format, and would miss their prebuilt caches if we listed the slot.
            if not self.job.xlate_layout or (state is not None and state.fmt):
                _include(self.shader.tex_queried, slot)
            if state is not None and state.fmt:
                texture.texel = number_type(state.scalar)
        return texture

    def _add(self, handle: Handle, kind: i64, shape: i64, variant: str) -> Resource:
        """A handle that is used in several ways has a descriptor for each, and all but the first say how."""
        known = self._known(handle)
        slot = "images" if handle.kind == POOL and kind == resources.IMAGE else handle.slot()
        if handle.kind == POOL or known:
            slot += f":{_name_of(shape)}:{variant}" if variant else f":{_name_of(shape)}"
        resource = self.shader.add_resource(kind, slot)
        resource.dim = shape & DIMENSION
        resource.layered = shape & LAYERED != 0
        resource.multisampled = shape & MULTISAMPLED != 0
        self._describe(resource, handle)
        if kind == resources.IMAGE:
            self._images += 1
        known.append(resource)
        return resource

    def _describe(self, resource: Resource, handle: Handle) -> None:
        resource.bank = handle.packed_banks()
        first = handle.word
        if handle.kind == POOL:
            resource.array = self._stated_length(resource)
        elif handle.dynamic:
            before, resource.array = self._extent(resource, handle)
            first -= before * (self.program.abi.handle_stride >> 2)
        resource.handle = handle.packed_words(first)
        if handle.kind == POOL:
            resource.origin = {"pool": "samplers" if resource.kind == resources.SAMPLER else "textures"}
            return
        resource.origin = {"bank": handle.bank, "offset": 4 * first}
        if handle.dynamic:
            resource.origin["stride"] = self.program.abi.handle_stride
        if handle.masked:
            resource.origin["masked"] = True

    def _extent(self, resource: Resource, handle: Handle) -> tuple[i64, i64]:
        """An array's descriptors before the handle's own, since an index may be negative, and in all."""
        table, stated = self.program.abi.table_length(handle.bank, 4 * handle.word), self.job.array_length
        own = self._slot(handle) if table else 4 * handle.word // self.program.abi.handle_stride
        frugal = self.job.target == "glsl"  # OpenGL has few texture units, and arrays do not share them.
        if table and (frugal or 0 < stated < table):
            slots = [slot for slot in range(table) if self._may_serve(slot, resource)]
            if slots:
                first = min(slots[0], own)
                return own - first, max(max(slots[-1], own) + 1 - first, i64(2) if frugal else stated)
        if table and not 0 < stated < table:
            return own, table if frugal else max(table, stated)
        return min(own, max(stated // 4, own + stated - table if table else i64(0))), self._stated_length(resource)

    def _may_serve(self, slot: i64, resource: Resource) -> bool:
        state = self._ask(slot, resource.kind == resources.IMAGE)
        if state is None:
            return False
        shape = _SHAPES[state.type]
        return (_as_surface(shape) if resource.kind == resources.IMAGE else shape) == shape_of(resource)

    def _stated_length(self, resource: Resource) -> i64:
        length = self.job.array_length
        if length:
            self.shader.note(f"assumed that {resource.slot} is indexed within {length} descriptors (array_length)")
        return length

    def _ask(self, slot: i64, image: bool) -> TextureState | None:
        """Callers key their caches on the slots that were asked about, whatever the answer."""
        _include(self.shader.img_queried if image else self.shader.tex_queried, slot)
        self.shader.depend_on(f"img.{slot}" if image else f"tex.{slot}")
        return (self.job.img if image else self.job.tex).get(slot)

    def _slot(self, handle: Handle) -> i64:
        return i64(-1) if handle.kind == POOL else self.program.abi.slot(handle.bank, 4 * handle.word)

    def _stated_shape(self, handle: Handle, image: bool) -> i64:
        """What the job says, or -1. An `img` entry stands in for a `tex` entry that is missing."""
        slot = self._slot(handle)
        if slot < 0:
            return -1
        state = None if image else self._ask(slot, False)
        if state is None:
            state = self._ask(slot, True)
        return i64(-1) if state is None else _SHAPES[state.type]

    def _image_state(self, handle: Handle, default: str) -> TextureState | None:
        slot = self._slot(handle)
        state = self._ask(slot, True) if slot >= 0 else None
        if state is None or not state.fmt:
            self._note_default(handle, "img", default)
            return None
        return state

    def _note_default(self, handle: Handle, table: str, default: str) -> None:
        slot = self._slot(handle)
        missing = f"{table} does not describe slot {slot}" if slot >= 0 else f"it has no slot in {table}"
        self.shader.note(f"assumed {default} for the handle {handle.slot()}: {missing}")


def _guess_held(trace: Trace) -> bool:
    for phi in trace.open_phis:
        if trace.fn.op(phi) != ops.NOP:
            guessed, found = trace.handles(), trace.again().handles()
            return len(guessed) == 1 and len(found) == 1 and place_of(found, guessed[0]) == 0
    return True


def _as_surface(shape: i64) -> i64:
    """Surface instructions see a cube's faces as layers."""
    return DIM_2D | LAYERED if shape & DIMENSION == DIM_CUBE else shape


def _name_of(shape: i64) -> str:
    name: str = resources.DIM_NAMES[shape & DIMENSION]
    return name + ("ms" if shape & MULTISAMPLED else "") + ("array" if shape & LAYERED else "")


def _include(slots: list[int], slot: int) -> None:
    if slot not in slots:
        slots.append(slot)
        slots.sort()
