"""The real compilers: NVRTC and ptxas, clang for AMD, and the system's for the CPU."""

import ctypes
import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from rdna2.llvm import tool
from support.nvidia import ptxas

HERE = Path(__file__).parent
PRELUDE = (HERE / "prelude.h").read_text("utf-8")


class CompileError(Exception):
    pass


def _run(*command, data):
    done = subprocess.run(command, input=data, capture_output=True, check=False, timeout=120)
    if done.returncode:
        raise CompileError(done.stderr.decode(errors="replace"))
    return done.stdout


@cache
def _nvrtc():
    folder = Path(find_spec("nvidia.cuda_nvrtc").submodule_search_locations[0], "lib")
    ctypes.CDLL(next(folder.glob("libnvrtc-builtins.so*")))
    return ctypes.CDLL(next(folder.glob("libnvrtc.so*")))


def _text(nvrtc, what, program):
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, buffer)
    return buffer.value.decode()


def cubin(source, chip, level):
    nvrtc, program = _nvrtc(), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), (PRELUDE + source).encode(), b"program.cu", 0, None, None)
    options = [f"-arch=compute_{chip}".encode(), b"-fmad=false", b"-std=c++17", b"-w"]
    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)):
            raise CompileError(_text(nvrtc, "ProgramLog", program))
        return ptxas(_text(nvrtc, "PTX", program), chip, level)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


def code_object(source, wave, level):
    device = ["-x", "hip", "--offload-device-only", "--no-gpu-bundle-output", "-nogpulib", "-nogpuinc"]
    chip = [
        "--offload-arch=gfx1030",
        "-mcode-object-version=4",
        f"-DWAVE={wave}",
        *["-mwavefrontsize64"] * (wave == 64),
    ]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "program.co")
        flags = [f"-O{level}", "-ffp-contract=off", "-fno-strict-aliasing", "-w", "-o", output, "-"]
        _run(tool("clang"), *device, *chip, *flags, data=(PRELUDE + source).encode())
        return output.read_bytes()


@cache
def _scheduler():
    folder = tempfile.TemporaryDirectory()
    _run("c++", "-c", "-O1", "-o", Path(folder.name, "cpu.o"), HERE / "cpu.cpp", data=b"")
    return folder


def on_cpu(source, inputs):
    """The bytes of `out` and then `totals`."""
    folder = Path(_scheduler().name)
    flags = ["-w", "-ffp-contract=off", "-o", folder / "program", folder / "cpu.o", "-x", "c++", "-"]
    _run("c++", *flags, data=(PRELUDE + source).encode())
    return _run(folder / "program", data=inputs)
