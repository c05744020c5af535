"""PyOpenGL, and a context without a window."""

from __future__ import annotations

import ctypes
import importlib
import os
from collections.abc import Callable
from typing import Any

from shaderlift.runner.errors import RunError, UnsupportedError

os.environ.setdefault("PYOPENGL_PLATFORM", "egl")
try:
    egl: Any = importlib.import_module("OpenGL.EGL")
    gl: Any = importlib.import_module("OpenGL.GL")
    errors: Any = importlib.import_module("OpenGL.error")
except ModuleNotFoundError:
    raise UnsupportedError("running needs the optional packages: pip install 'shaderlift[run]'") from None
except (ImportError, AttributeError):
    raise UnsupportedError("no EGL library is installed") from None

_PLATFORM_DEVICE = 0x313F
_MAX_DEVICES = 16


def constant(word: str) -> int:
    """The value of `GL_<WORD>`."""
    value = getattr(gl, f"GL_{word.upper()}", None)
    if not isinstance(value, int):
        raise RunError(f"OpenGL has no {word!r}")
    return value


def integer(query: Callable[..., object], *arguments: object) -> int:
    """The one number that a function writes through its last parameter."""
    result = (ctypes.c_int * 1)()
    query(*arguments, result)
    return int(result[0])


def _attributes(*values: int) -> Any:
    return (ctypes.c_int * (len(values) + 1))(*values, egl.EGL_NONE)


class Context:
    """On the first device that gives one; EGL lists hardware first."""

    def __init__(self) -> None:
        enumeration: Any = importlib.import_module("OpenGL.EGL.EXT.device_enumeration")
        platform: Any = importlib.import_module("OpenGL.EGL.EXT.platform_base")
        devices, count = (egl.EGLDeviceEXT * _MAX_DEVICES)(), ctypes.c_int()
        if enumeration.eglQueryDevicesEXT:
            enumeration.eglQueryDevicesEXT(_MAX_DEVICES, devices, ctypes.byref(count))
        for device in devices[: count.value]:
            try:
                self._open(platform.eglGetPlatformDisplayEXT(_PLATFORM_DEVICE, device, None))
                break
            except errors.Error:
                continue
        else:
            raise UnsupportedError("EGL has no device with OpenGL 4.5")
        self.name: str = f"{gl.glGetString(gl.GL_RENDERER).decode()}, {gl.glGetString(gl.GL_VERSION).decode()}"
        extensions = range(integer(gl.glGetIntegerv, gl.GL_NUM_EXTENSIONS))
        self.extensions: set[str] = {gl.glGetStringi(gl.GL_EXTENSIONS, index).decode() for index in extensions}

    def _open(self, display: Any) -> None:
        egl.eglInitialize(display, None, None)
        egl.eglBindAPI(egl.EGL_OPENGL_API)
        version = egl.EGL_CONTEXT_MAJOR_VERSION, 4, egl.EGL_CONTEXT_MINOR_VERSION, 5
        self._display = display
        self._context = egl.eglCreateContext(display, egl.EGLConfig(), egl.EGL_NO_CONTEXT, _attributes(*version))
        self.make_current()

    def make_current(self) -> None:
        egl.eglMakeCurrent(self._display, egl.EGL_NO_SURFACE, egl.EGL_NO_SURFACE, self._context)


class Objects:
    """OpenGL objects that are deleted together."""

    def __init__(self) -> None:
        self._cleanups: list[Callable[[], object]] = []

    def create(self, kind: str, *target: int, verb: str = "Create") -> int:
        """Calls `glCreate<kind>` for one object."""
        names = (ctypes.c_uint * 1)()
        getattr(gl, f"gl{verb}{kind}")(*target, 1, names)
        self.later(lambda: getattr(gl, f"glDelete{kind}")(1, names))
        return int(names[0])

    def later(self, cleanup: Callable[[], object]) -> None:
        self._cleanups.append(cleanup)

    def close(self) -> None:
        while self._cleanups:
            self._cleanups.pop()()
