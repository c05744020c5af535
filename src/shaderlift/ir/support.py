"""The support buffer: a uniform block through which the host says how it draws. Its layout is totk_xlate's."""

from typing import Final

from shaderlift.ir.resources import UNIFORM, Resource
from shaderlift.ir.shader import Shader

SLOT: Final = "support"
# In rows of 16 bytes.
VIEWPORT_SIZE: Final = 10
FRAGMENT_SCALE_COUNT: Final = 11
RENDER_SCALE: Final = 12
ROWS: Final = 87
SCALES: Final = 73


def support_buffer(shader: Shader) -> Resource:
    """The shader's support buffer, added on first use."""
    for resource in shader.resources:
        if resource.slot == SLOT:
            return resource
    resource = shader.add_resource(UNIFORM, SLOT)
    resource.words = 4 * ROWS
    return resource
