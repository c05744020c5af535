"""The resources that a program declares, and the slot names by which a host binds them."""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.frontends.dxbc import opcodes as op
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import Container
from shaderlift.frontends.dxbc.decoder import Decoder, Operand
from shaderlift.frontends.dxbc.definitions import Definitions
from shaderlift.frontends.dxbc.tables.names import RETURN_TYPES, SHAPES
from shaderlift.ir import resources as res
from shaderlift.ir.function import Value
from shaderlift.ir.ops import NONE
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.limits import MAX_SHARED_BYTES, too_large

MAX_ROWS: Final = 4096
MAX_STRIDE: Final = 2048
MAX_VIEWS: Final = 4096
MAX_BOUNDED_ARRAY: Final = 1_000_000

DIMS: Final = vec[i64](
    [
        0, res.DIM_BUFFER, res.DIM_1D, res.DIM_2D, res.DIM_2D, res.DIM_3D, res.DIM_CUBE,
        res.DIM_1D, res.DIM_2D, res.DIM_2D, res.DIM_CUBE,
    ]
)  # fmt: skip


@final
class View:
    """A declared cb#, t#, s#, u# or g#, or in shader model 5.1 a range of them."""

    def __init__(self, resource: Resource, first: i64) -> None:
        self.resource: Final = resource
        self.first = first
        self.is_cut = False  # The job's `array_length` has made it shorter than the program may reach.
        self.shape: i64 = 0
        self.stride: i64 = 0  # In words, of a structured buffer.
        self.rows: i64 = 0  # Of a constant buffer.
        self.element: Value = NONE  # The one that the current instruction chose.
        self.counter: Resource | None = None
        self.residency: Resource | None = None


def letters(kind: i64) -> str:
    if kind == tk.CONSTANT_BUFFER:
        return "cb"
    return "t" if kind == tk.RESOURCE else "s" if kind == tk.SAMPLER else "u" if kind == tk.UAV else "g"


def slot_count(kind: i64) -> i64:
    """Before shader model 5.1."""
    return 15 if kind == tk.CONSTANT_BUFFER else 128 if kind == tk.RESOURCE else 16 if kind == tk.SAMPLER else 64


@final
class Views:
    def __init__(self, container: Container, program: Decoder, shader: Shader, job: Job) -> None:
        self.job: Final = job
        self.program: Final = program
        self.shader: Final = shader
        self.definitions: Final = Definitions(container)
        self.by_register: dict[int, View] = {}
        self.by_name: dict[str, View] = {}
        self.unordered: Final[list[View]] = []
        self.shared_bytes: i64 = 0
        self.rasterizer_ordered = False
        self.fenced = False
        self.latest: View | None = None  # Runs of instructions read the same constant buffer.
        self.latest_key: i64 = -1

    def find(self, operand: Operand) -> View:
        key = operand.index0 << 5 | operand.kind
        view = self.latest if key == self.latest_key else self.by_register.get(key)
        if view is None:
            raise self.program.refuse(f"{letters(operand.kind)}{operand.index0} is not declared")
        self.latest = view
        self.latest_key = key
        return view

    def declare(self) -> None:
        """The decoder is at a declaration of a resource."""
        program = self.program
        opcode = program.opcode
        if opcode == op.DCL_CONSTANTBUFFER:
            view = self._add(tk.CONSTANT_BUFFER, res.UNIFORM, 1)
            rows = program.word(0) if program.model == 0x51 else program.operands[0].index1
            if rows > MAX_ROWS:
                raise program.refuse(f"a constant buffer has at most {MAX_ROWS} rows, not {rows}")
            view.rows = rows if rows else i64(MAX_ROWS)
            view.resource.words = 4 * view.rows
            if self.job.target != "spirv":  # Only text has members by name.
                view.resource.fields = self.definitions.variables(view.resource.name, view.resource.words)
        elif opcode == op.DCL_SAMPLER:
            self._add(tk.SAMPLER, res.SAMPLER, 0).resource.compare = program.token >> 11 & 15 == 1
        elif opcode == op.DCL_RESOURCE:
            self._shape(self._add(tk.RESOURCE, res.TEXTURE, 1), program.token >> 11 & 31, program.word(0))
        elif opcode == op.DCL_UAV_TYPED:
            view = self._add(tk.UAV, res.IMAGE, 1)
            self._shape(view, program.token >> 11 & 31, program.word(0))
            if view.resource.multisampled or view.resource.dim == res.DIM_CUBE:
                raise program.refuse("a UAV cannot be a cube or multisampled")
        elif opcode == op.DCL_RESOURCE_RAW or opcode == op.DCL_UAV_RAW:
            self._add(tk.UAV if opcode == op.DCL_UAV_RAW else tk.RESOURCE, res.STORAGE, 0).shape = tk.RAW_BUFFER
        elif opcode == op.DCL_RESOURCE_STRUCTURED or opcode == op.DCL_UAV_STRUCTURED:
            view = self._add(tk.UAV if opcode == op.DCL_UAV_STRUCTURED else tk.RESOURCE, res.STORAGE, 1)
            self._structure(view, MAX_STRIDE)
            view.resource.origin["stride"] = 4 * view.stride
            view.resource.granule = view.stride
        else:
            self._declare_shared()

    def of_class(self, kind: i64) -> View:
        """All the slots of a kind, for an instruction that takes its slot from a class instance."""
        program = self.program
        name = f"{letters(kind)}0.classes"
        shape = program.shape >> 6 & 31
        if kind == tk.RESOURCE:
            if shape == 0:
                raise program.refuse("an instruction that computes its t# must state the resource's type")
            stride = program.shape >> 11 & 0xFFF
            returned = RETURN_TYPES[min(program.return_types >> 6 & 15, 9)]
            name += f".{SHAPES[min(shape, tk.STRUCTURED_BUFFER)]}.{stride if stride else returned}"
        view = self.by_name.get(name)
        if view is not None:
            return view
        if len(self.shader.resources) >= MAX_VIEWS:
            raise too_large("resources", MAX_VIEWS, program.offset)
        if kind == tk.CONSTANT_BUFFER:
            view = View(self.shader.add_resource(res.UNIFORM, name), 0)
            view.rows = MAX_ROWS
            view.resource.words = 4 * MAX_ROWS
        elif kind == tk.SAMPLER:
            view = View(self.shader.add_resource(res.SAMPLER, name), 0)
        elif shape == tk.RAW_BUFFER or shape == tk.STRUCTURED_BUFFER:
            view = View(self.shader.add_resource(res.STORAGE, name), 0)
            view.shape = shape
            view.stride = program.shape >> 13 & 0x3FF
        else:
            view = View(self.shader.add_resource(res.TEXTURE, name), 0)
            self._shape(view, shape, program.return_types >> 6)
        view.resource.array = i64(14) if kind == tk.CONSTANT_BUFFER else slot_count(kind)
        if self.job.array_length < view.resource.array:
            self._cut(view)
        view.resource.origin = {"register": 0, "space": 0}
        self.by_name[name] = view
        return view

    def host_table(self, slot: str, rows: i64) -> Resource:
        """A uniform buffer of state that Direct3D keeps outside the shader's own slots."""
        view = self.by_name.get(slot)
        if view is None:
            view = View(self.shader.add_resource(res.UNIFORM, slot), 0)
            view.resource.name = slot
            view.resource.words = 4 * rows
            self.by_name[slot] = view
        return view.resource

    def table(self, name: str, data: bytes) -> Resource:
        view = self.by_name.get(name)
        if view is None:
            view = View(self.shader.add_resource(res.TABLE, name), 0)
            view.resource.data = data
            view.resource.words = len(data) >> 2
            self.by_name[name] = view
        return view.resource

    def counter(self, view: View) -> Resource:
        counter = view.counter
        if counter is None:
            counter = self._companion(view, res.STORAGE, "counter")
            view.counter = counter
        counter.non_uniform = view.resource.non_uniform
        return counter

    def residency(self, view: View) -> Resource:
        """A raw or structured buffer as a texel buffer, through which alone Vulkan tells what is resident."""
        texels = view.residency
        if texels is None:
            texels = self._companion(view, res.TEXTURE, "residency")
            texels.dim = res.DIM_BUFFER
            texels.texel = res.UINT
            view.residency = texels
        texels.non_uniform = view.resource.non_uniform
        return texels

    def _companion(self, view: View, kind: i64, purpose: str) -> Resource:
        owner = view.resource
        resource = self.shader.add_resource(kind, f"{owner.slot}.{purpose}")
        resource.name = f"{owner.name}_{purpose}" if owner.name else ""
        resource.array = owner.array
        resource.origin = dict(owner.origin)
        return resource

    def _add(self, kind: i64, host_kind: i64, space_word: i64) -> View:
        program = self.program
        operand = self._declared(kind, 3 if program.model == 0x51 else 2 if kind == tk.CONSTANT_BUFFER else 1)
        first = operand.index0
        count: i64 = 1
        space: i64 = 0
        if program.model == 0x51:
            first = operand.index1
            count = i64(0) if operand.index2 == 0xFFFFFFFF else operand.index2 - first + 1
            space = program.word(space_word)
            if operand.index2 < first or count > MAX_BOUNDED_ARRAY:
                raise program.refuse(f"the range {first} to {operand.index2} is empty or too long")
        elif first >= slot_count(kind):
            raise program.refuse(f"{letters(kind)}{first} is out of range")
        slot = letters(kind) + str(first)
        resource = self.shader.add_resource(host_kind, f"{slot}:space{space}" if space else slot)
        resource.name = self.definitions.name(kind, first, space)
        resource.array = count
        resource.origin = {"register": first, "space": space}
        view = View(resource, first)
        if count == 0:
            self._cut(view)
        self.by_register[operand.index0 << 5 | kind] = view
        if kind == tk.UAV:
            resource.coherent = program.token & (tk.GLOBALLY_COHERENT | tk.RASTERIZER_ORDERED) != 0
            if program.token & tk.RASTERIZER_ORDERED:
                if program.stage != tk.PIXEL:
                    raise program.refuse("only a pixel shader has rasterizer-ordered views")
                self.rasterizer_ordered = True
            self.unordered.append(view)
        return view

    def _cut(self, view: View) -> None:
        length = self.job.array_length
        if length:
            view.resource.array = length
            view.is_cut = True
            self.shader.note(f"assumed that {view.resource.slot} is indexed within {length} descriptors (array_length)")

    def _declared(self, kind: i64, dimensions: i64) -> Operand:
        program = self.program
        operand = program.operands[0]
        if operand.kind != kind or operand.dimensions != dimensions or operand.is_relative():
            raise program.refuse(f"the operand is not a {letters(kind)}# of this shader model")
        if operand.index0 << 5 | kind in self.by_register:
            raise program.refuse(f"{letters(kind)}{operand.index0} is declared twice")
        if len(self.shader.resources) >= MAX_VIEWS:
            raise too_large("resources", MAX_VIEWS, program.offset)
        return operand

    def _shape(self, view: View, shape: i64, return_types: i64) -> None:
        returned = return_types & 15
        if shape < tk.BUFFER or shape > tk.TEXTURE_CUBE_ARRAY or returned < 1 or returned > 7:
            raise self.program.refuse(f"resource dimension {shape} with return type {returned} is unknown")
        view.shape = shape
        resource = view.resource
        resource.dim = DIMS[shape]
        resource.layered = shape >= tk.TEXTURE_1D_ARRAY
        resource.multisampled = shape == tk.TEXTURE_2DMS or shape == tk.TEXTURE_2DMS_ARRAY
        resource.texel = res.SINT if returned == 3 else res.UINT if returned == 4 or returned > 5 else res.FLOAT
        if returned <= 2:
            resource.origin["normalized"] = True

    def _structure(self, view: View, largest: i64) -> None:
        stride = self.program.word(0)
        if stride == 0 or stride & 3 or stride > largest:
            raise self.program.refuse(f"a stride of {stride} bytes is not a multiple of 4 from 4 to {largest}")
        view.shape = tk.STRUCTURED_BUFFER
        view.stride = stride >> 2

    def _declare_shared(self) -> None:
        program = self.program
        operand = self._declared(tk.SHARED, 1)
        view = View(self.shader.add_resource(res.SHARED, f"g{operand.index0}"), operand.index0)
        view.shape = tk.RAW_BUFFER
        size = program.word(0)
        if program.opcode == op.DCL_TGSM_STRUCTURED:
            self._structure(view, MAX_SHARED_BYTES)
            size *= program.word(1)
        if size == 0 or size & 3:
            raise program.refuse(f"shared memory of {size} bytes is not a whole number of words")
        self.shared_bytes += size
        if self.shared_bytes > MAX_SHARED_BYTES:
            raise too_large("bytes of shared memory", MAX_SHARED_BYTES, program.offset)
        view.resource.words = size >> 2
        self.by_register[operand.index0 << 5 | tk.SHARED] = view
