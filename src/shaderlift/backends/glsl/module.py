"""What the functions of one shader share: names, sampler pairs, helper functions and extensions."""

from typing import Final, final

from librt.strings import read_u32_le
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.backends.glsl import kinds
from shaderlift.backends.glsl.members import Member, member_at, members_of
from shaderlift.backends.glsl.tables.forms import HELPERS
from shaderlift.backends.glsl.tables.interface import BUILTIN_NAMES, CULL_DISTANCE_EXTENSION, LATE_EXTENSIONS
from shaderlift.errors import TranslationError
from shaderlift.ir import ops, ports, resources
from shaderlift.ir.function import TRAITS, Function, Value
from shaderlift.ir.liveness import liveness
from shaderlift.ir.ports import BUILTINS, Port
from shaderlift.ir.resources import Resource
from shaderlift.ir.shader import Shader

_LONGEST_NAME: Final = 48
_NAME_BYTES: Final = bytes([byte if byte < 128 and chr(byte).isalnum() else 32 for byte in range(256)])


def lacks(feature: str, offset: i64 = -1) -> TranslationError:
    return TranslationError(f"OpenGL lacks {feature}", offset)


@final
class Pair:
    """One sampler uniform: a texture, with the sampler that it is read through. Two arrays give all their pairs."""

    def __init__(self, texture: Resource, sampler: Resource | None, shadow: bool, name: bytes) -> None:
        self.texture: Final = texture
        self.sampler = sampler
        self.shadow = shadow
        self.name = name
        self.samplers: i64 = i64(1) if sampler is None else sampler.array
        self.count: i64 = texture.array * self.samplers


@final
class Variable:
    """A port as GLSL spells it: `array[vertex].name` for a member of gl_PerVertex, else `name[vertex]`."""

    def __init__(self, name: bytes, kind: i64, width: i64) -> None:
        self.name = name
        self.kind = kind
        self.width = width
        self.array = b""
        self.needs = ""


@final
class Module:
    def __init__(self, shader: Shader, functions: list[Function], debug_info: bool) -> None:
        self.shader: Final = shader
        self.debug_info = debug_info
        self.version: i64 = 440
        self.extensions: Final[list[str]] = []
        self.helpers: dict[int, str] = {}
        self.taken: set[bytes] = set()
        self.prefix: Final = shader.stage.encode() + b"_"  # The stages of a program share one name space.
        self.writes_coverage = False
        self.names: Final = [self._resource_name(resource) for resource in shader.resources]
        self.variables: Final = [self._variable(port) for port in shader.ports]
        self.routine_names: Final = [self.identifier(b"fn_", routine.name) for routine in shader.routines]
        self.pairs: Final[list[Pair]] = []
        self.pairs_by_use: dict[int, Pair] = {}
        self.word_kinds: Final = vec[i64]([_table_kind(resource.data) for resource in shader.resources])
        # Of each uniform buffer; none for one that is an array of rows.
        self.members = [members_of(each.fields if each.used and each.array == 1 else []) for each in shader.resources]
        self.volatile: Final = vec[i64]([0] * len(shader.resources))
        self.defers_discard = False  # A discarded fragment runs on, for its neighbours' derivatives.
        self.streams = False
        self.interlock = False
        for fn in functions:
            self._survey(fn)
        for fn in functions:
            self._survey_queries(fn)

    def identifier(self, prefix: bytes, text: str) -> bytes:
        """A fresh name from any text. The prefix keeps it clear of keywords and of our own names."""
        stem = prefix + (
            b"_".join(text[:_LONGEST_NAME].encode("ascii", "replace").translate(_NAME_BYTES).split()) or b"x"
        )
        name = stem
        number = len(self.taken)
        while name in self.taken:
            name = b"%s_%d" % (stem, number)
            number += 1
        self.taken.add(name)
        return name

    def require(self, extension: str) -> None:
        if extension in LATE_EXTENSIONS:
            self.version = 450
        if extension not in self.extensions and extension != CULL_DISTANCE_EXTENSION:
            self.extensions.append(extension)

    def provide(self, op: i64, needs: str, kind: i64, width: i64) -> None:
        """Makes the helper function or extension of an op's form available."""
        key = (op * 8 + kind) * 8 + width
        if key not in self.helpers:
            if needs in HELPERS:
                self.helpers[key] = _instantiate(HELPERS[needs], kind, width)
            else:
                self.require(needs)

    def vertex_reader(self, port: Port) -> bytes:
        """A function for a geometry shader's input at a computed vertex, which Mesa reads wrongly by subscript."""
        variable = self.variables[port.index]
        name = variable.name.decode()
        function = f"read_{name}"
        if -1 - port.index not in self.helpers:
            places = [f"gl_in[{at}].{name}" if variable.array else f"{name}[{at}]" for at in range(port.vertices)]
            returned = kinds.type_name(variable.kind, i64(1) if port.is_array() else variable.width).decode()
            if port.is_array():
                returned += f"[{port.components}]"
                lanes = range(port.components)
                places = [f"{returned}({', '.join([f'{place}[{lane}]' for lane in lanes])})" for place in places]
            choices = "".join([f"vertex == {at} ? {places[at]} : " for at in range(port.vertices - 1)])
            self.helpers[-1 - port.index] = f"{returned} {function}(int vertex) {{ return {choices}{places[-1]}; }}"
        return function.encode()

    def member(self, fn: Function, load: Value) -> Member | None:
        """The named member that a load from a uniform buffer reads."""
        members = self.members[fn.imm(load)]
        row, word = fn.bits(fn.arg(load, 1)), fn.bits(fn.arg(load, 2))
        return member_at(members, row * 4 + word) if members and row >= 0 and word >= 0 else None

    def pair(self, fn: Function, v: Value) -> Pair:
        return self.pairs_by_use[_use_of(fn, v)]

    def _resource_name(self, resource: Resource) -> bytes:
        return self.identifier(self.prefix, resource.name or resource.slot) if resource.used else b""

    def _variable(self, port: Port) -> Variable:
        builtin, stage = port.builtin, self.shader.stage
        if not port.used and not port.keep:
            return _UNUSED
        if builtin == ports.GENERIC:
            label = port.name or f"{'patch' if port.patch else 'attr'}{port.location}"
            return Variable(self.identifier(b"out_" if port.output else b"in_", label), port.number, port.components)
        if builtin not in BUILTIN_NAMES:
            raise lacks(f"the built-in {BUILTINS[builtin][0]}")
        name, needs = BUILTIN_NAMES[builtin]
        if not port.output and (builtin == ports.SAMPLE_MASK or (builtin == ports.PRIMITIVE_ID and stage == "gs")):
            name += "In"
        if (builtin == ports.LAYER or builtin == ports.VIEWPORT_INDEX) and port.output and stage != "gs":
            needs = "GL_ARB_shader_viewport_layer_array"
        self.writes_coverage = self.writes_coverage or (builtin == ports.SAMPLE_MASK and port.output and port.used != 0)
        variable = Variable(name.encode(), BUILTINS[builtin][1], BUILTINS[builtin][2])
        variable.needs = needs
        if port.vertices:
            if builtin > ports.CULL_DISTANCE:
                raise lacks(f"a {BUILTINS[builtin][0]} for each vertex")
            variable.array = b"gl_out" if port.output else b"gl_in"
        return variable

    def _survey(self, fn: Function) -> None:
        for v in liveness(self.shader, fn).accesses:
            op = fn.op(v)
            if TRAITS[op] & ops.SAMPLES:
                self._add_pair(fn, v)
            elif op == ops.LOAD_UNIFORM:
                if self.members[fn.imm(v)] and self.member(fn, v) is None:
                    self.members[fn.imm(v)] = []
            elif (op == ops.LOAD or op == ops.STORE or op == ops.IMAGE_LOAD) and fn.detail(v) & ops.VOLATILE:
                self.volatile[fn.imm(v)] = 1
        if fn.index < 0 and not self.shader.routines:
            self._type_arrays(fn)

    def _type_arrays(self, fn: Function) -> None:
        """A shared or local array that is given nothing but floats is declared as floats."""
        integers = vec[i64]([0] * len(self.word_kinds))
        for v in liveness(self.shader, fn).accesses:
            op = fn.op(v)
            if op == ops.STORE and fn.type(fn.arg(v, 2)) == ops.F32 and fn.op(fn.arg(v, 2)) != ops.LOAD_UNIFORM:
                if not integers[fn.imm(v)] and self.shader.resources[fn.imm(v)].kind != resources.STORAGE:
                    self.word_kinds[fn.imm(v)] = kinds.FLOAT
            elif TRAITS[op] & ops.WRITES and not (op == ops.STORE and fn.is_const(fn.arg(v, 2))):
                integers[fn.imm(v)] = 1
                self.word_kinds[fn.imm(v)] = kinds.UINT

    def _survey_queries(self, fn: Function) -> None:
        """Texture units are few, so an op that ignores the sampler goes through a pair that is there already."""
        for v in liveness(self.shader, fn).accesses:
            op = fn.op(v)
            if ops.FETCH <= op <= ops.IMAGE_SAMPLES and self.shader.resources[fn.imm(v)].kind != resources.IMAGE:
                use = _use_of(fn, v)
                if use not in self.pairs_by_use:
                    for pair in self.pairs:
                        if pair.texture.index == fn.imm(v) and pair.samplers == 1 and not pair.shadow:
                            self.pairs_by_use[use] = pair
                    self._add_pair(fn, v)

    def _add_pair(self, fn: Function, v: Value) -> None:
        use = _use_of(fn, v)
        if use in self.pairs_by_use:
            return
        texture = self.shader.resources[fn.imm(v)]
        sampler_index = (use >> 1 & 0xFFFFFF) - 1
        sampler = self.shader.resources[sampler_index] if sampler_index >= 0 else None
        name = self.names[texture.index]
        if sampler is not None:
            name = self.identifier(name + b"_", sampler.name or sampler.slot)
        elif use & 1:
            name = self.identifier(name + b"_", "shadow")
        self.pairs_by_use[use] = pair = Pair(texture, sampler, use & 1 != 0, name)
        self.pairs.append(pair)


_UNUSED: Final = Variable(b"", kinds.FLOAT, 4)


def _table_kind(data: bytes) -> i64:
    """FLOAT if every word looks like one, so that the table is written in decimals."""
    kind: i64 = kinds.UINT
    for at in range(0, len(data) - 3, 4):
        word = i64(read_u32_le(data, at))
        if word and not 90 < word >> 23 & 255 < 160:
            return kinds.UINT
        kind = i64(kinds.FLOAT) if word else kind
    return kind


def _instantiate(helper: str, kind: i64, width: i64) -> str:
    before, _, rest = helper.partition("[")
    repeated, _, after = rest.partition("]")
    lanes = ", ".join([repeated.replace("@", lane) for lane in "xyzw"[:width]]) if repeated else ""
    return (before + lanes + after).replace("$", kinds.type_name(kind, width).decode()).replace("#", str(width))


def _use_of(fn: Function, v: Value) -> i64:
    """The texture, the sampler plus one, and whether depths are compared."""
    op = fn.op(v)
    if not TRAITS[op] & ops.SAMPLES:
        return fn.imm(v) << 25
    compares: i64 = 1 if op != ops.QUERY_LOD and fn.arg(v, ops.REFERENCE) else 0
    return fn.imm(v) << 25 | fn.detail(v) >> ops.SAMPLER_SHIFT << 1 | compares
