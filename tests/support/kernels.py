"""Compute shaders that a test writes in IR, with one buffer in and one out."""

import numpy as np

from shaderlift import Job, pipeline
from shaderlift.ir.builder import Builder
from shaderlift.ir.interpreter import dispatch
from shaderlift.ir.parser import parse_shader
from shaderlift.ir.ports import LOCAL_INDEX
from shaderlift.ir.printer import print_shader
from shaderlift.ir.resources import STORAGE
from shaderlift.ir.rewrite import Rewriter
from shaderlift.ir.shader import Shader
from shaderlift.ir.verify import verify
from shaderlift.runner.stages import bound_module
from shaderlift.runner.work import Buffer, BufferView, Dispatch
from support.devices import device


class Kernel:
    """One workgroup. Row n of a buffer has a word for each thread."""

    def __init__(self, workgroup=(16, 1, 1), wave=32):
        self.shader = Shader("cs")
        self.shader.workgroup, self.shader.wave = list(workgroup), wave
        self.threads = self.shader.threads()
        self.source = self.shader.add_resource(STORAGE, "in")
        self.target = self.shader.add_resource(STORAGE, "out")
        self.b = Builder(self.shader)
        self.rows = 0

    def thread(self):
        return self.b.builtin(LOCAL_INDEX)

    def load(self, row):
        return self.b.load(self.source, self.b.offset(self.thread(), row * self.threads))

    def store(self, row, v):
        self.rows = max(self.rows, row + 1)
        self.b.store(self.target, self.b.offset(self.thread(), row * self.threads), v)

    def finish(self):
        self.shader.main = self.b.finish()
        verify(self.shader, "building")
        self.text = print_shader(self.shader)
        return self

    def interpret(self, rows):
        """The rows that the shader stores as it was built, before any pass."""
        source, target = np.array(rows, np.uint32).ravel(), np.zeros(max(self.rows, 1) * self.threads, np.uint32)
        dispatch(self.shader, {0: [memoryview(source)], 1: [memoryview(target)]}, (1, 1, 1))
        return target.reshape(-1, self.threads).tolist()

    def translate(self, on="vulkan", **fields):
        job = Job(**device(on).stated_fields() | device(on).probed_fields() | fields)
        shader = parse_shader(self.text)
        Rewriter(shader, shader.main).run()  # The text does not say which bits are known.
        pipeline.lower(shader, job)
        verify(shader, "lowering")
        return pipeline.write(shader, job, "none")

    def run(self, rows, on="vulkan", **fields):
        """The same, translated from its text and run on a device."""
        target = Buffer(bytes(4 * max(self.rows, 1) * self.threads))
        buffers = {"in": Buffer(np.array(rows, np.uint32).tobytes()), "out": target}
        module = bound_module(*self.translate(on, **fields), lambda binding: [BufferView(buffers[binding.slot])])
        data = device(on).run([Dispatch(module, (1, 1, 1))], [target]).data[target]
        return np.frombuffer(data, np.uint32).reshape(-1, self.threads).tolist()
