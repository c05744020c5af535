"""Writes what comes before the functions: the stage's modes, its inputs and outputs, and its resources."""

from typing import Any, Final, final

from librt.strings import BytesWriter, read_u32_le
from mypy_extensions import i64

from shaderlift.backends.glsl.characters import COMMA
from shaderlift.backends.glsl.kinds import FLOAT, type_name, write_constant
from shaderlift.backends.glsl.members import Member
from shaderlift.backends.glsl.module import Module, Pair, lacks
from shaderlift.backends.glsl.tables.interface import FORMATS, OUTPUT_TOPOLOGIES, TESSELLATION_OUTPUTS
from shaderlift.ir import ports, resources
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import Resource
from shaderlift.job import Job
from shaderlift.job_fields import bad_job

_TEXEL_PREFIXES: Final = ["", "i", "u"]
_DIMENSIONS: Final = ["1D", "2D", "3D", "Cube", "Buffer"]
_INTERPOLATIONS: Final = ["", "flat ", "noperspective ", "pervertexEXT "]
_PATCH_VERTEX: Final = "gl_PerVertex { vec4 gl_Position; float gl_PointSize; float gl_ClipDistance[8]; }"
_MOST_UNITS: Final = 80  # Of one kind. Khronos's reference compiler takes no more.
_TABLE_WORDS_IN_A_LINE: Final = 8


@final
class Declarations:
    """Each paragraph is a list of lines. `units` is what the reflection says of OpenGL's binding points."""

    def __init__(self, module: Module, job: Job) -> None:
        self.module: Final = module
        self.shader: Final = module.shader
        self.job: Final = job
        self.counts: Final[dict[str, int]] = {}
        self.units: dict[str, list[dict[str, Any]]] = {
            "uniform_buffers": [],
            "storage_buffers": [],
            "textures": [],
            "images": [],
        }

    def paragraphs(self) -> list[list[str]]:
        used = [resource for resource in self.shader.resources if resource.used]
        for resource in used:
            if resource.array == 0:
                raise lacks(f"descriptor arrays of unbounded size, so {resource.slot!r} needs the job's `array_length`")
        descriptors = [self._block(resource) for resource in used if resource.kind <= resources.STORAGE]
        descriptors += [self._sampler(pair) for pair in self.module.pairs]
        descriptors += [self._image(resource) for resource in used if resource.kind == resources.IMAGE]
        arrays = [self._array(resource) for resource in used if resource.kind > resources.IMAGE]
        if self.module.defers_discard:
            arrays.append("bool discarded = false;  // The fragment runs on, so that its neighbours have derivatives.")
        return [self._modes(), self._ports(False) + self._ports(True), descriptors, arrays]

    def _modes(self) -> list[str]:
        shader = self.shader
        if shader.stage == "cs":
            x, y, z = shader.workgroup
            return [f"layout(local_size_x = {x}, local_size_y = {y}, local_size_z = {z}) in;"]
        if shader.stage == "hs":
            return [f"layout(vertices = {shader.max_vertices}) out;"]
        if shader.stage == "ds":
            return [self._tessellation()]
        if shader.stage == "gs":
            if self.module.streams and shader.output_topology != "points":
                raise lacks("several streams of lines or triangles")
            if any(port.builtin == ports.POSITION and port.stream for port in shader.ports):
                raise lacks("a `raster_stream` other than 0")
            invocations = f", invocations = {shader.invocations}" if shader.invocations > 1 else ""
            output = f"{OUTPUT_TOPOLOGIES[shader.output_topology]}, max_vertices = {max(shader.max_vertices, 1)}"
            return [f"layout({shader.input_topology}{invocations}) in;", f"layout({output}) out;"]
        modes = ["layout(early_fragment_tests) in;"] if shader.early_fragment_tests and shader.stage == "ps" else []
        return modes + (["layout(pixel_interlock_ordered) in;"] if self.module.interlock else [])

    def _tessellation(self) -> str:
        """OpenGL takes all the tessellator's state from this stage."""
        shader, stated = self.shader, self.job.tess
        domain = shader.tess_domain or stated.domain
        spacing = shader.tess_spacing or stated.spacing
        output = shader.tess_output or stated.output
        if not domain:
            raise bad_job("`tess`", "must give the domain, which OpenGL takes from this stage")
        shader.depend_on("tess")
        if not spacing or not (output or domain == "isolines"):
            shader.note("`tess` does not give the hull shader's spacing and output: equal and cw are assumed")
        return f"layout({domain}, {spacing or 'equal'}_spacing{TESSELLATION_OUTPUTS[output or 'cw']}) in;"

    def _ports(self, output: bool) -> list[str]:
        present = [port for port in self.shader.ports if port.output == output and (port.used or port.keep)]
        lines = [self._generic(port) for port in present if port.builtin == ports.GENERIC]
        builtins = [port for port in present if port.builtin != ports.GENERIC]
        if any(port.xfb_buffer >= 0 for port in builtins):
            lines.append(self._captured_builtins(builtins))
        per_vertex = [port.builtin for port in builtins if port.vertices]
        if per_vertex and self.shader.stage == ("hs" if output else "ds") and ports.CULL_DISTANCE not in per_vertex:
            # Mesa links these two stages only if their blocks agree, which sizes taken from use would not.
            lines.append(
                f"out {_PATCH_VERTEX} gl_out[];" if output else f"in {_PATCH_VERTEX} gl_in[gl_MaxPatchVertices];"
            )
        for port in builtins if output else []:
            if port.builtin == ports.POSITION and port.invariant and not port.vertices:
                lines.append("invariant gl_Position;")
            elif port.builtin == ports.FRAG_DEPTH and self.shader.depth_bound:
                lines.append(f"layout(depth_{self.shader.depth_bound}) out float gl_FragDepth;")
        return lines

    def _generic(self, port: Port) -> str:
        variable = self.module.variables[port.index]
        layout = f"location = {port.location}"
        if port.first_component:
            layout += f", component = {port.first_component}"
        if port.blend_source:
            layout += f", index = {port.blend_source}"
        if port.stream:
            layout += f", stream = {port.stream}"
        if port.xfb_buffer >= 0:
            layout += (
                f", xfb_buffer = {port.xfb_buffer}, xfb_stride = {port.xfb_stride}, xfb_offset = {port.xfb_offset}"
            )
        qualifiers = "patch " if port.patch else "invariant " if port.invariant and port.output else ""
        if self.shader.stage == "ps" and not port.output:
            interpolation = port.interpolation
            if interpolation == ports.PER_VERTEX:
                self.module.require("GL_EXT_fragment_shader_barycentric")
            elif port.number != resources.FLOAT:
                interpolation = ports.FLAT
            qualifiers = _INTERPOLATIONS[interpolation] + ("centroid " if port.sampling == ports.AT_CENTROID else "")
        declared = (type_name(variable.kind, variable.width) + b" " + variable.name).decode()
        return (
            f"layout({layout}) {qualifiers}{'out' if port.output else 'in'} {declared}{'[]' if port.vertices else ''};"
        )

    def _captured_builtins(self, builtins: list[Port]) -> str:
        captured = [port for port in builtins if port.xfb_buffer >= 0]
        first = captured[0]
        for port in captured:
            if port.builtin > ports.CULL_DISTANCE or port.xfb_buffer != first.xfb_buffer or port.stream:
                raise lacks("transform feedback of these built-ins, which must be gl_PerVertex's and share a buffer")
        lines = [f"layout(xfb_buffer = {first.xfb_buffer}, xfb_stride = {first.xfb_stride}) out gl_PerVertex {{"]
        for port in builtins:
            if port.builtin <= ports.CULL_DISTANCE:
                variable = self.module.variables[port.index]
                if variable.needs:
                    self.module.require(variable.needs)
                layout = f"layout(xfb_offset = {port.xfb_offset}) " if port.xfb_buffer >= 0 else ""
                declared = f"{'vec4' if port.builtin == ports.POSITION else 'float'} {variable.name.decode()}"
                lines.append(f"    {layout}{declared}{f'[{port.components}]' if port.is_array() else ''};")
        return "\n".join([*lines, "};"])

    def _bind(self, table: str, resource: Resource, name: str, count: i64) -> dict[str, Any]:
        """The caller's binding where that is free, and otherwise the next binding point of the kind."""
        entries = self.units[table]
        self.counts[table] = total = self.counts.get(table, 0) + count
        if total > _MOST_UNITS:
            advice = "; the job's `array_length` shortens arrays that have no stated size" if count > 1 else ""
            raise lacks(f"binding points for more than {_MOST_UNITS} {table.replace('_', ' ')}{advice}")
        unit: int = entries[-1]["unit"] + entries[-1]["count"] if entries else 0
        if self.job.bindings is not None:
            unit = resource.binding
            if count != resource.array or any(
                e["unit"] < unit + count and unit < e["unit"] + e["count"] for e in entries
            ):
                ends = [other.binding + other.array for other in self.shader.resources if other.used]
                unit = max(ends + [entry["unit"] + entry["count"] for entry in entries])
        entries.append({"set": resource.set, "binding": resource.binding, "name": name, "unit": unit, "count": count})
        return entries[-1]

    def _memory_qualifiers(self, resource: Resource) -> str:
        if self.module.volatile[resource.index]:
            return "coherent volatile "
        if resource.coherent:
            return "coherent "
        return "readonly " if not resource.written and not resource.aliased else ""

    def _block(self, resource: Resource) -> str:
        name = self.module.names[resource.index]
        block = self.module.identifier(name + b"_", "block").decode()
        words = name.decode() if resource.array == 1 else "data"
        instance = "" if resource.array == 1 else f" {name.decode()}[{resource.array}]"
        if resource.kind == resources.UNIFORM:
            unit = self._bind("uniform_buffers", resource, block, resource.array)["unit"]
            named = [_member_line(member) for member in self.module.members[resource.index] if member.name]
            if named:
                return "\n".join([f"layout(std140, binding = {unit}) uniform {block} {{", *named, "};"])
            rows = max((resource.words + 3) // 4, 1)
            return f"layout(std140, binding = {unit}) uniform {block} {{ vec4 {words}[{rows}]; }}{instance};"
        unit = self._bind("storage_buffers", resource, block, resource.array)["unit"]
        qualifiers = self._memory_qualifiers(resource)
        return f"layout(std430, binding = {unit}) {qualifiers}buffer {block} {{ uint {words}[]; }}{instance};"

    def _sampler(self, pair: Pair) -> str:
        texture, sampler = pair.texture, pair.sampler
        if pair.shadow and (texture.dim == resources.DIM_3D or texture.texel != resources.FLOAT):
            raise lacks("depth comparison on a 3D or integer texture")
        entry = self._bind("textures", texture, pair.name.decode(), pair.count)
        entry["sampler_set"] = i64(-1) if sampler is None else sampler.set
        entry["sampler"] = i64(-1) if sampler is None else sampler.binding
        entry["sampler_count"] = pair.samplers
        entry["compare"] = pair.shadow
        declared = f"{_opaque_type(texture, 'sampler')}{'Shadow' if pair.shadow else ''} {entry['name']}"
        return f"layout(binding = {entry['unit']}) uniform {declared}{_length(pair.count)};"

    def _image(self, image: Resource) -> str:
        entry = self._bind("images", image, self.module.names[image.index].decode(), image.array)
        layout = f"binding = {entry['unit']}"
        qualifiers = self._memory_qualifiers(image)
        if image.format != "Unknown":
            layout += ", " + FORMATS[image.format]
        elif image.read:
            self.module.require("GL_EXT_shader_image_load_formatted")
        else:
            qualifiers += "writeonly "
        declared = f"{_opaque_type(image, 'image')} {entry['name']}{_length(image.array)}"
        return f"layout({layout}) {qualifiers}uniform {declared};"

    def _array(self, array: Resource) -> str:
        name = self.module.names[array.index].decode()
        kind = self.module.word_kinds[array.index]
        word = type_name(kind, 1).decode()
        if array.kind != resources.TABLE:
            declared = f"{word} {name}[{max(array.words, 1)}];"
            return "shared " + declared if array.kind == resources.SHARED else declared
        words = BytesWriter()
        for index in range(len(array.data) // 4):
            if index:
                words.append(COMMA)
            words.write(b" " if index % _TABLE_WORDS_IN_A_LINE else b"\n    ")
            write_constant(words, i64(read_u32_le(array.data, index * 4)), kind)
        return f"const {word} {name}[] = {word}[]({words.getvalue().decode() or '0u'});"


def _member_line(member: Member) -> str:
    declared = (type_name(FLOAT, member.width) + b" " + member.name).decode()
    return f"    layout(offset = {member.first * 4}) {declared}{_length(member.rows)};"


def _opaque_type(image: Resource, family: str) -> str:
    shape = _DIMENSIONS[image.dim] + ("MS" if image.multisampled else "") + ("Array" if image.layered else "")
    return _TEXEL_PREFIXES[image.texel] + family + shape


def _length(count: i64) -> str:
    return "" if count == 1 else f"[{count}]"
