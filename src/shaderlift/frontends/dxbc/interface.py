"""Maps the registers of a signature to ports, in such a way that stages translated alone link.

Direct3D links by register and lets a stage read any part of what the one before it wrote; Vulkan and OpenGL link
whole variables of equal type. So between stages every register is one four-component variable at the location of
its number, whatever is packed in it, and its type is that of its first element, which both sides know.
"""

from typing import Final, final

from librt.vecs import vec
from mypy_extensions import i64

from shaderlift.errors import TranslationError
from shaderlift.frontends.dxbc import tokens as tk
from shaderlift.frontends.dxbc.container import REGISTERS, Element
from shaderlift.ir import ports
from shaderlift.ir.ports import Port
from shaderlift.ir.resources import FLOAT, SINT, UINT
from shaderlift.ir.shader import Shader

SLOTS: Final = 128  # A slot is 4 * register + component.
MAX_DISTANCES: Final = 8
AT_EACH_SAMPLE: Final = 6  # The interpolation modes from this one on.

# A signature names an array of tessellation factors: the declaration's number of its first one, and how many.
FACTOR_ARRAYS: Final[list[tuple[i64, i64]]] = [(11, 4), (15, 2), (17, 3), (20, 1), (21, 0), (22, 0)]
# By a declaration's number, from the first: outer levels are 0 to 3, and inner ones 4 and 5.
FACTOR_LEVELS: Final = vec[i64]([0, 1, 2, 3, 4, 5, 0, 1, 2, 4, 1, 0])


@final
class Register:
    """What a signature and the declarations say of one register."""

    def __init__(self, number: i64) -> None:
        self.number = number
        self.mask: i64 = 0
        self.system_values: i64 = 0  # A byte for each component.
        self.component_type: i64 = 3
        self.interpolation: i64 = 0
        self.elements: Final[list[Element]] = []
        self.plain: i64 = 0  # The components that travel in `port`.
        self.port: Port | None = None

    def system_value(self, component: i64) -> i64:
        return self.system_values >> (8 * component) & 0xFF

    def add(self, mask: i64, system_value: i64) -> None:
        self.mask |= mask
        if system_value:
            for component in range(i64(4)):
                if mask >> component & 1:
                    self.system_values = self.system_values & ~(0xFF << 8 * component) | system_value << 8 * component

    def name(self) -> str:
        text = ""
        for element in self.elements:
            if element.mask & self.plain:
                text += ("_" if text else "") + element.name + str(element.semantic_index)
        return text


@final
class Interface:
    """The registers of one signature, or of one stream of it."""

    def __init__(self, elements: list[Element], stream: i64) -> None:
        self.registers: Final[list[Register | None]] = [None] * REGISTERS
        self.count: i64 = 0  # One more than the highest register.
        self.builtins: Final = vec[i64]([0] * SLOTS)  # By slot: (the port's index + 1) << 4 | its component.
        for element in elements:
            if element.stream == stream and element.register >= 0:
                register = self.register(element.register)
                if register.mask == 0 or element.mask & -element.mask < register.mask & -register.mask:
                    register.component_type = element.component_type
                register.add(element.mask, _declared_number(element))
                register.elements.append(element)

    def register(self, number: i64) -> Register:
        register = self.registers[number]
        if register is None:
            register = Register(number)
            self.registers[number] = register
            self.count = max(self.count, number + 1)
        return register

    def present(self) -> list[Register]:
        found: list[Register] = []
        for number in range(self.count):
            register = self.registers[number]
            if register is not None:
                found.append(register)
        return found

    def assign_builtins(self, shader: Shader, output: bool, wanted: i64, copied: i64, vertices: i64) -> None:
        """Give built-in ports to the system values that have a bit in `wanted`. All else is plain, as is `copied`."""
        clips: i64 = 0
        culls: i64 = 0
        for register in self.present():
            register.plain = register.mask
            if register.system_values == 0:
                continue
            for component in range(i64(4)):
                value = register.system_value(component)
                if wanted >> value & 1 == 0:
                    continue
                builtin = _builtin(value)
                if builtin == ports.POSITION and shader.stage == "ps":
                    builtin = ports.FRAG_COORD
                port = shader.builtin(builtin, output)
                port.vertices = vertices
                part: i64 = 0
                if value == tk.SV_POSITION:
                    part = component
                    port.invariant = output
                elif value == tk.SV_CLIP_DISTANCE:
                    part = clips
                    clips += 1
                    port.components = clips
                elif value == tk.SV_CULL_DISTANCE:
                    part = culls
                    culls += 1
                    port.components = culls
                elif value >= tk.SV_FIRST_TESS_FACTOR:
                    part = FACTOR_LEVELS[value - tk.SV_FIRST_TESS_FACTOR] & 3
                    port.patch = True
                if clips + culls > MAX_DISTANCES:
                    raise TranslationError(f"a signature has more than {MAX_DISTANCES} clip and cull distances")
                self.builtins[4 * register.number + component] = (port.index + 1) << 4 | part
                if copied >> value & 1 == 0:
                    register.plain &= ~(1 << component)

    def plain_registers(self) -> list[Register]:
        return [register for register in self.present() if register.plain]


def add_varying(shader: Shader, register: Register, output: bool, location: i64, vertices: i64) -> Port:
    """The port of a register that goes from one stage to another."""
    port = shader.add_port(output, location)
    port.name = register.name()
    port.number = UINT if register.component_type == 1 or register.component_type == 2 else FLOAT
    port.vertices = vertices
    port.keep = output  # The next stage may read it although this one never writes it.
    register.port = port
    return port


def add_attribute(shader: Shader, register: Register, output: bool) -> Port:
    """The port of a register that comes from a vertex buffer or goes to a colour target."""
    port = add_varying(shader, register, output, register.number, 0)
    port.keep = False
    if register.component_type == 2:
        port.number = SINT
    if output:
        port.components = width(register.plain)
    return port


def width(mask: i64) -> i64:
    """Components up to the last one in a mask."""
    return 4 if mask > 7 else 3 if mask > 3 else 2 if mask > 1 else 1


def _declared_number(element: Element) -> i64:
    """A signature's system value, as a declaration would number it."""
    value = element.system_value
    if value < tk.SV_FIRST_TESS_FACTOR:
        return value
    if value >= 64:  # Colour targets and the like: the operand says it all.
        return tk.SV_NONE
    if value - tk.SV_FIRST_TESS_FACTOR >= len(FACTOR_ARRAYS):
        raise TranslationError(f"system value {value} is unknown", element.offset)
    first, count = FACTOR_ARRAYS[value - tk.SV_FIRST_TESS_FACTOR]
    if count == 0:
        return first
    if element.semantic_index >= count:
        raise TranslationError(f"tessellation factor {element.semantic_index} is out of range", element.offset)
    return first + element.semantic_index


def _builtin(value: i64) -> i64:
    if value >= tk.SV_FIRST_TESS_FACTOR:
        return ports.TESS_OUTER if FACTOR_LEVELS[value - tk.SV_FIRST_TESS_FACTOR] < 4 else ports.TESS_INNER
    return BUILTINS[value]


BUILTINS: Final = vec[i64](
    [
        ports.GENERIC,
        ports.POSITION,
        ports.CLIP_DISTANCE,
        ports.CULL_DISTANCE,
        ports.LAYER,
        ports.VIEWPORT_INDEX,
        ports.VERTEX_INDEX,
        ports.PRIMITIVE_ID,
        ports.INSTANCE_INDEX,
        ports.FRONT_FACING,
        ports.SAMPLE_ID,
    ]
)
