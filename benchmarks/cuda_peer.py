"""A case's CUDA source, compiled and timed through CuPy. It needs an NVIDIA GPU."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
from peer_modules import UnusableError

from shaderlift.runner.case import Case, bound_at

_PARAMETERS_AT = {"maxwell": 0x140, "ampere": 0x160}
_SCALARS = {"u32": np.uint32, "s32": np.int32, "f32": np.float32, "u64": np.uint64, "f64": np.float64}


class Kernel:
    def __init__(self, folder: Path, case: Case) -> None:
        try:
            import cupy
        except ImportError:
            raise UnusableError("CuPy is not installed") from None
        self.cupy, self.case = cupy, case
        source = (folder / "source.cu").read_text("utf-8")
        name, parameters = re.search(r"KERNEL (\w+)\((.*?)\)", source, re.DOTALL).groups()
        options = ("--fmad=false", "--std=c++17", f"-I{folder.resolve().parent.parent}")
        # Not through RawModule's own compiler call, which turns flushing on.
        program = cupy.cuda.nvrtc.createProgram(source, "source.cu", [], [])
        try:
            cupy.cuda.nvrtc.compileProgram(program, [*options, f"-arch=sm_{cupy.cuda.Device().compute_capability}"])
        except cupy.cuda.nvrtc.NVRTCError:
            raise UnusableError(cupy.cuda.nvrtc.getProgramLog(program).strip().splitlines()[0]) from None
        self.module = cupy.cuda.function.Module()
        self.module.load(cupy.cuda.nvrtc.getCUBIN(program))
        self.function = self.module.get_function(name)
        self.heap = cupy.asarray(np.frombuffer(case.heap.buffer.data, np.uint8))
        self.arguments = tuple(self._arguments(parameters.split(",")))

    def _arguments(self, parameters: list[str]) -> list[np.generic]:
        bank, at = bound_at(self.case.buffers, "c0", "cs").data, _PARAMETERS_AT[self.case.jobs[0].fields["isa"]]
        arguments = []
        for parameter in parameters:
            kind = np.uint64 if "*" in parameter else _SCALARS.get(parameter.split()[0])
            if kind is None:
                raise UnusableError(f"the parameter {parameter.strip()}")
            size = np.dtype(kind).itemsize
            at += -at % size
            value = np.frombuffer(bank, kind, 1, at)[0]
            at += size
            if "*" in parameter:
                value = np.uint64(self.heap.data.ptr + self.case.heap.view(int(value)).offset)
            arguments.append(value)
        return arguments

    def launch(self, groups: tuple[int, int, int]) -> None:
        self.function(groups, tuple(self.case.jobs[0].fields["local"]), self.arguments)

    def results(self) -> dict[str, bytes]:
        self.launch(self.case.dispatch)
        memory = self.heap.get().tobytes()
        return {name: memory[view.offset : view.offset + view.length] for name, view in self.case.read.items()}

    def seconds(self, groups: tuple[int, int, int], runs: int) -> list[float]:
        cuda = self.cupy.cuda
        events = [cuda.Event() for _ in range(runs + 1)]
        events[0].record()
        for event in events[1:]:
            self.launch(groups)
            event.record()
        events[-1].synchronize()
        return [cuda.get_elapsed_time(start, end) * 1e-3 for start, end in pairwise(events)]
