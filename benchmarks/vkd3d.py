"""The peer: libvkd3d-shader 1.2, a DXBC translator in C that does not optimise."""

import ctypes
import os
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from functools import cache

_DXBC, _SPIRV = 1, 1


class _Blob(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("size", ctypes.c_size_t))


class _Request(ctypes.Structure):
    """struct vkd3d_shader_compile_info"""

    _fields_ = (
        ("type", ctypes.c_int),
        ("next", ctypes.c_void_p),
        ("code", ctypes.c_char_p),
        ("size", ctypes.c_size_t),
        ("source_type", ctypes.c_int),
        ("target_type", ctypes.c_int),
        ("options", ctypes.c_void_p),
        ("option_count", ctypes.c_uint),
        ("log_level", ctypes.c_int),
        ("source_name", ctypes.c_char_p),
    )


@cache
def _library() -> ctypes.CDLL:
    os.environ["VKD3D_SHADER_DEBUG"] = "none"
    return ctypes.CDLL("libvkd3d-shader.so.1")


class Compilation:
    """One shader, set up so that a call does nothing but translate."""

    def __init__(self, code: bytes) -> None:
        self.request = ctypes.byref(_Request(code=code, size=len(code), source_type=_DXBC, target_type=_SPIRV))
        self.module = _Blob()
        self.reference = ctypes.byref(self.module)
        self.compile, self.free = _library().vkd3d_shader_compile, _library().vkd3d_shader_free_shader_code

    def __call__(self) -> bytes:
        """The SPIR-V module, which is empty if the shader is refused."""
        if self.compile(self.request, self.reference, None) < 0:
            return b""
        module = ctypes.string_at(self.module.data, self.module.size)
        self.free(self.reference)
        return module


def _translates(code: bytes) -> bool:
    return bool(Compilation(code)())


def accepted(codes: list[bytes]) -> list[bool]:
    """Which shaders it translates, tried in another process because some crash it."""
    verdicts: list[bool] = []
    while len(verdicts) < len(codes):
        with ProcessPoolExecutor(1, initializer=os.close, initargs=(2,)) as child:
            try:
                for code in codes[len(verdicts) :]:
                    verdicts.append(child.submit(_translates, code).result())
            except BrokenExecutor:
                verdicts.append(False)
    return verdicts
