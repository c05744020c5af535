"""Which barriers must go on ordering buffers."""

import pytest
from librt.vecs import vec
from mypy_extensions import i64

from shaderlift import Job
from shaderlift.ir import ops
from shaderlift.ir.builder import Builder
from shaderlift.ir.resources import SHARED, STORAGE
from shaderlift.ir.shader import Shader
from shaderlift.passes.barriers import lighten_barriers

ALL = ops.WAIT_WORKGROUP | ops.ORDER_SHARED | ops.ORDER_BUFFERS


@pytest.mark.parametrize(
    "program",
    [
        "shared light store heavy shared light",
        "store if heavy light else shared end heavy light",
        "if store else light end heavy",
        "store if heavy else heavy end light",
        "loop heavy light store repeat heavy",
        "store heavy loop shared light repeat light",
        "store loop heavy repeat heavy",
        "switch store case light close heavy",
        "device store device heavy",
        "load use light",
        "load heavy use light",
        "load if use end heavy",
        "volatile use heavy",
    ],
)
def test_a_barrier_orders_buffers_if_an_access_may_precede_it(program):
    shader = Shader("cs")
    shared, buffer = shader.add_resource(SHARED, "shared"), shader.add_resource(STORAGE, "buffer")
    b = Builder(shader)

    def unknown():
        return b.ieq(b.load(shared, ops.ZERO), ops.ZERO)

    loaded = []
    steps = {
        "load": lambda: loaded.append(b.inot(b.load(buffer, ops.ZERO))),
        "volatile": lambda: loaded.append(b.load(buffer, ops.ZERO, detail=ops.VOLATILE)),
        "use": lambda: b.store(shared, ops.ONE, loaded[-1]),
        "shared": lambda: b.store(shared, ops.ZERO, ops.ONE),
        "store": lambda: b.store(buffer, ops.ZERO, ops.ONE),
        "light": lambda: b.barrier(ALL),
        "heavy": lambda: b.barrier(ALL),
        "device": lambda: b.barrier(ALL | ops.DEVICE_WIDE),
        "if": lambda: b.begin_if(unknown()),
        "else": b.begin_else,
        "end": b.end_if,
        "loop": lambda: (b.begin_loop(), b.break_if(unknown())),
        "repeat": b.end_loop,
        "switch": lambda: (b.begin_switch(b.load(shared, ops.ZERO)), b.begin_case(vec[i64]([1]))),
        "case": b.begin_default,
        "close": b.end_switch,
    }
    for word in program.split():
        steps[word]()
        if word in ("light", "heavy", "device"):
            steps["shared"]()  # Or the builder would merge neighbouring barriers.
    fn = shader.main = b.finish()
    lighten_barriers(shader, Job())
    names = {ALL: "heavy", ALL & ~ops.ORDER_BUFFERS: "light", ALL | ops.DEVICE_WIDE: "device"}
    found = [names[fn.detail(v)] for v in range(fn.size) if fn.op(v) == ops.BARRIER]
    assert found == [word for word in program.split() if word in names.values()]
