"""Khronos's validator and GLSL compiler, called in this process: starting either costs more than all the rest."""

import shutil
from ctypes import CDLL, POINTER, Structure, byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache
from pathlib import Path

_GLSLANG_STAGES = ["vs", "hs", "ds", "gs", "ps", "cs"]


class _Diagnostic(Structure):
    _fields_ = [("position", c_size_t * 3), ("error", c_char_p)]


class _GlslangInput(Structure):
    _fields_ = [
        *[(name, c_int) for name in ("language", "stage", "client", "client_version", "target", "target_version")],
        ("code", c_char_p),
        *[(name, c_int) for name in ("version", "profile", "forced", "forward_compatible", "messages")],
        ("resource", c_void_p),
        ("callbacks", c_void_p * 4),
    ]


def _library(name, tool):
    """The one that was installed with a tool on the path."""
    return CDLL(Path(shutil.which(tool)).resolve().parents[1] / "lib" / f"lib{name}.so")


@cache
def _spirv_tools():
    library, environment = _library("SPIRV-Tools-shared", "spirv-val"), c_int()
    library.spvParseTargetEnv(b"vulkan1.3", byref(environment))
    library.spvContextCreate.restype = c_void_p
    return library, c_void_p(library.spvContextCreate(environment))


def spirv_complaint(module):
    """Empty for a valid module."""
    (library, context), diagnostic = _spirv_tools(), POINTER(_Diagnostic)()
    if library.spvValidateBinary(context, module, c_size_t(len(module) // 4), byref(diagnostic)) == 0:
        return ""
    complaint = diagnostic.contents.error.decode(errors="replace")
    library.spvDiagnosticDestroy(diagnostic)
    return complaint


@cache
def _glslang():
    library, limits = _library("glslang", "glslang"), _library("glslang-default-resource-limits", "glslang")
    library.glslang_initialize_process()
    library.glslang_shader_create.restype = limits.glslang_default_resource.restype = c_void_p
    library.glslang_shader_get_info_log.restype = c_char_p
    return library, limits.glslang_default_resource()


def glsl_complaint(text, stage):
    """Empty for text that compiles for OpenGL."""
    library, limits = _glslang()
    given = _GlslangInput(
        language=1, stage=_GLSLANG_STAGES.index(stage), code=text, version=100, profile=1, resource=limits
    )
    shader = c_void_p(library.glslang_shader_create(byref(given)))
    library.glslang_shader_set_preprocessed_code(shader, text)
    compiled = library.glslang_shader_parse(shader, byref(given))
    complaint = "" if compiled else library.glslang_shader_get_info_log(shader).decode(errors="replace")
    library.glslang_shader_delete(shader)
    return complaint
