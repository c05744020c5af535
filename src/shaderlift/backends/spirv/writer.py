"""Puts a module together: the header, the entry point with its modes, and what it asks of Vulkan."""

from typing import Final

from librt.strings import BytesWriter
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.backends.spirv import grammar as spv
from shaderlift.backends.spirv.function import FunctionWriter
from shaderlift.backends.spirv.module import (
    GLSL_SET,
    Module,
    pair,
    put,
    put1,
    put2,
    put3,
    put_named,
    string_words,
    word,
)
from shaderlift.backends.spirv.tables.modes import DEPTH_BOUNDS, INPUTS, MESH_OUTPUTS, OUTPUTS, STAGES, TESSELLATION
from shaderlift.backends.spirv.tables.vulkan import CAPABILITIES
from shaderlift.backends.spirv.variables import Variables
from shaderlift.ir import ports as io
from shaderlift.ir.liveness import functions
from shaderlift.ir.shader import Shader
from shaderlift.job import Job
from shaderlift.limits import too_large
from shaderlift.reflection import Requirements

_MAGIC: Final = 0x07230203
_MAX_IDS: Final = 4_194_303
_GLSL_NAME: Final = string_words("GLSL.std.450")
_MAIN: Final = string_words("main")


def write_spirv(shader: Shader, job: Job) -> tuple[bytes, Requirements]:
    """The module of a shader that has been lowered, typed and given its bindings."""
    m = Module()
    if shader.uses_matrices:  # Cooperative matrices exist only in that model.
        m.vulkan_memory_model = True
        m.require(spv.CapabilityVulkanMemoryModel)
    source: i64 = 0
    if job.debug_info:
        source = m.new_id()
        put_named(m.debug, spv.OpString, source, "guest")
    variables = Variables(m, shader)
    routines = vec[i64]([0] * len(shader.routines))
    entry: i64 = 0
    for fn in functions(shader):
        entry = FunctionWriter(m, variables, fn, routines, source).write()
        if fn.index >= 0:
            routines[fn.index] = entry
    model, capability = STAGES[shader.stage]
    m.require(capability)
    modes = _Modes(m, entry)
    modes.add_stage(shader)
    modes.add_floats(shader, job)
    if m.bound > _MAX_IDS:
        raise too_large("ids in the module", _MAX_IDS)

    # Mesh shading needs SPIR-V 1.4, whose entry points list every variable.
    newer = spv.CapabilityMeshShadingEXT in m.capabilities
    out = BytesWriter()
    pair(out, _MAGIC, 0x10400 if newer else 0x10300)
    pair(out, 0, m.bound)
    word(out, 0)
    for capability in m.capabilities:
        put1(out, spv.OpCapability, capability)
    requirements = _requirements(m, shader, out, modes.properties, newer)
    pair(out, (2 + len(_GLSL_NAME) // 4) << 16 | spv.OpExtInstImport, GLSL_SET)
    out.write(_GLSL_NAME)
    addressed = spv.CapabilityPhysicalStorageBufferAddresses in m.capabilities
    addressing = spv.AddressingModelPhysicalStorageBuffer64 if addressed else spv.AddressingModelLogical
    put2(out, spv.OpMemoryModel, addressing, spv.MemoryModelVulkan if m.vulkan_memory_model else spv.MemoryModelGLSL450)
    interface = m.interface + m.other_variables if newer else m.interface
    pair(out, (3 + len(_MAIN) // 4 + len(interface)) << 16 | spv.OpEntryPoint, model)
    word(out, entry)
    out.write(_MAIN)
    for variable in interface:
        word(out, variable)
    return b"".join(
        [part.getvalue() for part in (out, modes.out, m.debug, m.decorations, m.declarations, m.code)]
    ), requirements


def _requirements(m: Module, shader: Shader, out: BytesWriter, properties: list[str], newer: bool) -> Requirements:
    """Writes the module's extensions on the way."""
    declared: list[str] = []
    extensions: list[str] = []
    for capability in m.capabilities:
        row = CAPABILITIES.get(capability)
        if row is None:
            continue
        own, extension, feature, offered = row
        if own and own not in declared:
            declared.append(own)
            name = string_words(own)
            word(out, (1 + len(name) // 4) << 16 | spv.OpExtension)
            out.write(name)
        if extension and extension not in extensions:
            extensions.append(extension)
        if feature:
            m.require_feature(feature)
        if offered:
            properties.append(offered)
    if shader.relies_on_robust_buffers:
        m.features += ["robustBufferAccess", "robustBufferAccess2"]
    elif shader.loads_past_buffers or shader.speculates_loads:
        m.require_feature("robustBufferAccess")
    if shader.relies_on_robust_images:
        m.features.append("robustImageAccess2")
    if shader.relies_on_robust_buffers or shader.relies_on_robust_images:
        extensions.append("VK_EXT_robustness2")
    kept = [width for width in (16, 32, 64) if (shader.kept_denormals | shader.assumed_denormals) & width]
    version = "1.2" if newer else "1.1"
    return Requirements(
        version,
        extensions,
        m.features,
        properties,
        shader.subgroup,
        shader.needs_fused_fma,
        kept,
        shader.needs_flushing,
    )


class _Modes:
    """The entry point's execution modes."""

    def __init__(self, module: Module, entry: i64) -> None:
        self.m: Final = module
        self.entry = entry
        self.out: Final = BytesWriter()
        self.properties: Final[list[str]] = []

    def add(self, mode: i64, operand: i64 = -1) -> None:
        if operand < 0:
            put2(self.out, spv.OpExecutionMode, self.entry, mode)
        else:
            put3(self.out, spv.OpExecutionMode, self.entry, mode, operand)

    def add_stage(self, shader: Shader) -> None:
        stage = shader.stage
        if stage == "ps":
            self._add_fragment(shader)
        elif stage == "cs" or stage == "ms":
            x, y, z = shader.workgroup
            put(self.out, spv.OpExecutionMode, vec[i64]([self.entry, spv.ExecutionModeLocalSize, x, y, z]))
        if stage == "gs" or stage == "hs" or stage == "ms":
            self.add(spv.ExecutionModeOutputVertices, max(shader.max_vertices, 1))
        if stage == "gs":
            self.add(INPUTS[shader.input_topology])
            self.add(OUTPUTS[shader.output_topology])
            self.add(spv.ExecutionModeInvocations, shader.invocations)
        elif stage == "ms":
            self.add(MESH_OUTPUTS[shader.output_topology])
            self.add(spv.ExecutionModeOutputPrimitivesEXT, max(shader.max_primitives, 1))
        elif stage == "hs" or stage == "ds":
            for choice in (shader.tess_domain, shader.tess_spacing, shader.tess_output):
                if choice in TESSELLATION:
                    self.add(TESSELLATION[choice])
        if spv.CapabilityTransformFeedback in self.m.capabilities:
            self.add(spv.ExecutionModeXfb)

    def _add_fragment(self, shader: Shader) -> None:
        self.add(spv.ExecutionModeOriginUpperLeft)
        if shader.early_fragment_tests:
            self.add(spv.ExecutionModeEarlyFragmentTests)
        for port in shader.ports:
            if port.builtin == io.FRAG_DEPTH and port.used:
                self.add(spv.ExecutionModeDepthReplacing)
                if shader.depth_bound:
                    self.add(DEPTH_BOUNDS[shader.depth_bound])
            elif port.builtin == io.STENCIL_REF and port.used:
                self.add(spv.ExecutionModeStencilRefReplacingEXT)
        if spv.CapabilityFragmentShaderSampleInterlockEXT in self.m.capabilities:
            self.add(spv.ExecutionModeSampleInterlockOrderedEXT)
        elif spv.CapabilityFragmentShaderPixelInterlockEXT in self.m.capabilities:
            self.add(spv.ExecutionModePixelInterlockOrderedEXT)

    def add_floats(self, shader: Shader, job: Job) -> None:
        if not job.float_controls:
            return
        if shader.kept_denormals & 16 or spv.CapabilityRoundingModeRTE in self.m.capabilities:
            self._add_float_width(shader, 16, "Float16")
        if spv.CapabilityRoundingModeRTE in self.m.capabilities:
            self.add(spv.ExecutionModeRoundingModeRTE, 16)
            self.properties.append("shaderRoundingModeRTEFloat16")
        self._add_float_width(shader, 32, "Float32")
        if spv.CapabilityFloat64 in self.m.capabilities:
            self._add_float_width(shader, 64, "Float64")

    def _add_float_width(self, shader: Shader, width: i64, suffix: str) -> None:
        if shader.special_floats:
            self.m.require(spv.CapabilitySignedZeroInfNanPreserve)
            self.add(spv.ExecutionModeSignedZeroInfNanPreserve, width)
            self.properties.append("shaderSignedZeroInfNanPreserve" + suffix)
        if shader.kept_denormals & width:
            self.m.require(spv.CapabilityDenormPreserve)
            self.add(spv.ExecutionModeDenormPreserve, width)
            self.properties.append("shaderDenormPreserve" + suffix)
        elif shader.flushed_denormals & width:
            self.m.require(spv.CapabilityDenormFlushToZero)
            self.add(spv.ExecutionModeDenormFlushToZero, width)
            self.properties.append("shaderDenormFlushToZero" + suffix)
