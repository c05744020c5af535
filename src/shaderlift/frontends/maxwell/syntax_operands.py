"""How each style of item in a template is written."""

import math
import struct
from collections.abc import Callable

from shaderlift.frontends.maxwell.tables.machine import SYSTEM_REGISTERS

_SYSTEM_NAMES = {
    first + step: name for first, names in SYSTEM_REGISTERS.items() for step, name in enumerate(names.split())
}


def _extend(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def _register(value: int, width: int = 8) -> str:
    return "RZ" if value >= 255 else f"R{value}"


def _predicate(value: int, width: int = 4) -> str:
    return "!" * (value >> 3) + ("PT" if value & 7 == 7 else f"P{value & 7}")


def _floating(code: str) -> Callable[[int, int], str]:
    """A field holds the top bits of the number."""
    size = struct.calcsize(code)

    def write(value: int, width: int) -> str:
        (number,) = struct.unpack(code, (value << (8 * size - width)).to_bytes(size, "little"))
        negative = value >> (width - 1)
        if not math.isfinite(number):
            signals = size == 8 and not value >> (width - 13) & 1
            return "+-"[negative] + ("INF " if math.isinf(number) else "SNAN " if signals else "QNAN ")
        if number == 0 and negative:
            return "-0.0 "
        return f"{number:.20e}" if abs(number) >= 1e9 else f"{number:.20g}"

    return write


def _address(value: int, width: int, scale: int = 1, signed_alone: bool = False) -> str:
    register, offset = value & 255, value >> 8
    displacement = _extend(offset, width - 8) * scale
    if offset == 0:
        return _register(register)
    if register == 255 and signed_alone:
        return hex(displacement)
    return hex(offset * scale) if register == 255 else f"R{register}+{displacement:#x}"


def _constant(value: int, width: int, scale: int) -> str:
    width -= 5
    return f"c[{value >> width:#x}][{_extend(value & ((1 << width) - 1), width) * scale:#x}]"


# Each takes the item's value and its width in bits. A `target` is given as the address that it reaches.
STYLES: dict[str, Callable[[int, int], str]] = {
    "register": _register,
    "next_register": lambda value, _: _register((value & 255) + 1 + (value >> 8)),
    "predicate": _predicate,
    "inverted_predicate": lambda value, _: _predicate(value ^ 7),
    "hex": lambda value, _: hex(value),
    "signed": lambda value, width: hex(_extend(value, width)),
    "typed": lambda value, width: hex(_extend(value & ~(1 << width - 1), width - 1) if value >> width - 1 else value),
    "target": lambda value, _: hex(value),
    "half": _floating("<e"),
    "float": _floating("<f"),
    "double": _floating("<d"),
    "constant": lambda value, width: _constant(value, width, 4),
    "byte_constant": lambda value, width: _constant(value, width, 1),
    "address": _address,
    "word_address": lambda value, width: _address(value, width, 4),
    "index": lambda value, width: _address(value, width, signed_alone=True),
    "attribute": lambda value, _: hex(value) if value else "RZ",
    "system": lambda value, _: _SYSTEM_NAMES.get(value, f"SR{value}"),
    "quad": lambda value, _: "".join(("PP", "NP", "PN", "ZP")[value >> shift & 3] for shift in (6, 4, 2, 0)),
    "set": lambda value, width: "{" + ",".join(str(bit) for bit in reversed(range(width)) if value >> bit & 1) + "}",
}
