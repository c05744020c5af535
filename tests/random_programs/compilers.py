"""The real compilers: NVRTC and ptxas, and clang for AMD and for the CPU."""

import ctypes
import os
import subprocess
import tempfile
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from joblib import Memory

from rdna2.llvm import tool
from support.nvidia import ptxas

HERE = Path(__file__).parent
PRELUDE = (HERE / "prelude.h").read_text("utf-8")
_remembered = Memory(os.environ.get("RANDOM_PROGRAMS_CACHE"), verbose=0).cache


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


@_remembered
def cubin(source, chip, level):
    nvrtc, program = _nvrtc(), ctypes.c_void_p()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"program.cu", 0, None, None)
    options = [f"-arch=compute_{chip}".encode(), b"-fmad=false", b"-std=c++17", b"-w"]
    try:
        if nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options)):
            raise CompileError(_text(nvrtc, "ProgramLog", program))
        return ptxas(_text(nvrtc, "PTX", program), chip, level)
    finally:
        nvrtc.nvrtcDestroyProgram(ctypes.byref(program))


@_remembered
def code_object(source, wave, level):
    hip = ["-x", "hip", "--offload-device-only", "-nogpulib", "-nogpuinc", "--offload-arch=gfx1030", f"-DWAVE={wave}"]
    chip = [f"-O{level}", "-mcode-object-version=4", *["-mwavefrontsize64"] * (wave == 64), "-ffp-contract=off", "-w"]
    text = ["-fno-strict-aliasing", "-emit-llvm", "-S", "-o", "-", "-"]
    optimised = _run(tool("clang"), *hip, *chip, *text, data=source.encode())
    # LLVM 22 miscompiles gotos into loops in two ways. Its repair of them writes wrong phis unless edges are split.
    # And where a loop has two latches, a comparison clears the bits of lanes that have left by the first, so each
    # loop gets one, and CodeGenPrepare, which would undo that, is off.
    tidied = _run(tool("opt"), "-passes=lower-switch,break-crit-edges,fix-irreducible,loop-simplify", data=optimised)
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "program.co")
        target = ["-x", "ir", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx1030", "-nogpulib"]
        _run(
            tool("clang"),
            *target,
            *chip,
            "-Xclang",
            "-disable-llvm-passes",
            "-mllvm",
            "-disable-cgp",
            "-o",
            output,
            "-",
            data=tidied,
        )
        return output.read_bytes()


@cache
def _scheduler():
    folder = tempfile.TemporaryDirectory()
    _run(tool("clang"), "-c", "-O1", "-o", Path(folder.name, "cpu.o"), HERE / "cpu.cpp", data=b"")
    return folder


@_remembered
def on_cpu(source, inputs):
    """The bytes of `out` and then `totals`."""
    with tempfile.TemporaryDirectory() as folder:
        program, scheduler = Path(folder, "program"), Path(_scheduler().name, "cpu.o")
        flags = ["-w", "-ffp-contract=off", "-o", program, scheduler, "-x", "c++", "-", "-lm"]
        _run(tool("clang"), *flags, data=source.encode())
        return _run(program, data=inputs)
