"""A renderer in small: it draws two frames of a Direct3D tone-mapping pass, and translates each shader once.

    python examples/renderer/render.py OUTDIR

`shaderlift.runner.work` stands in for the renderer's own graphics layer. docs/renderer.md explains each step.
"""

import struct
import sys
from pathlib import Path

import shaderlift
from shaderlift.runner.pictures import png
from shaderlift.runner.vulkan.device import VulkanDevice
from shaderlift.runner.work import Buffer, BufferView, Descriptor, Draw, Image, ImageView, Module, Target

HERE = Path(__file__).parent
SIZE = 128

# The renderer has one layout for all its pipelines: a set for each stage, and a run of bindings for each register file.
FIRST_BINDINGS = {"cb": 0, "s": 16, "t": 32}
LAYOUT = {
    f"{stage}/{letters}{register}": [number, first + register]
    for number, stage in enumerate(["vs", "ps"])
    for letters, first in FIRST_BINDINGS.items()
    for register in range(16)
}


class Renderer:
    def __init__(self) -> None:
        self.device = VulkanDevice()
        self.host = self.device.stated_fields() | self.device.probed_fields()  # What `shaderlift host` prints.
        self.cache: dict[tuple[bytes, tuple[int, ...]], shaderlift.Result] = {}

    def translate(self, code: bytes, previous: shaderlift.Result | None = None) -> shaderlift.Result:
        written = tuple(each.location for each in previous.reflection.outputs if not each.builtin) if previous else ()
        if (code, written) not in self.cache:
            job = shaderlift.Job(**self.host, bindings=LAYOUT, inputs_written=written if previous else None)
            self.cache[code, written] = shaderlift.translate(code, job)
        return self.cache[code, written]

    def draw(self, vertex_code: bytes, pixel_code: bytes, bound: dict[str, bytes | Image], target: Image) -> bytes:
        vertex = self.translate(vertex_code)
        modules = [module(vertex, bound), module(self.translate(pixel_code, vertex), bound)]
        draw = Draw(modules, (SIZE, SIZE), vertices=3, targets=[Target(target)], flip_y=True)
        return self.device.run([draw], [target]).data[target]


def module(result: shaderlift.Result, bound: dict[str, bytes | Image]) -> Module:
    """Binds what the guest has at each slot that the reflection lists, and enables what it requires."""
    reflection = result.reflection
    descriptors = []
    for each in reflection.resources:
        resource = bound[each.slot]
        if isinstance(resource, Image):
            item = ImageView(resource, each.view)
        else:
            item = BufferView(Buffer(resource.ljust(each.size, b"\0")))
        descriptors.append(Descriptor(each.set, each.binding, each.descriptor, [item]))
    requires = reflection.requires
    features = [*requires.features, *requires.properties]
    return Module(reflection.host_stage, result.output, descriptors, features, requires.extensions, requires.subgroup)


def grade(exposure: float) -> bytes:
    """The constant buffer of source.hlsl: no mixing of channels, and a vignette around the middle."""
    return struct.pack("<16f", 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, exposure, 0.5, 0.5, 0.6, 0)


def main(out: Path) -> None:
    renderer = Renderer()
    codes = [(HERE / name).read_bytes() for name in ("vs.dxbc", "ps.dxbc")]
    ramp = b"".join(struct.pack("<4f", x / SIZE, y / SIZE, 0.25, 1) for y in range(SIZE) for x in range(SIZE))
    scene = Image("2d", "R32G32B32A32_SFLOAT", (SIZE, SIZE, 1), data=ramp)
    target = Image("2d", "R8G8B8A8_UNORM", (SIZE, SIZE, 1))
    out.mkdir(parents=True, exist_ok=True)
    for name, exposure in (("dusk", -2), ("noon", 1)):
        pixels = renderer.draw(*codes, {"cb0": grade(exposure), "t0": scene}, target)
        (out / f"{name}.png").write_bytes(png(target, pixels))
    print(f"2 frames, {len(renderer.cache)} translations")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
