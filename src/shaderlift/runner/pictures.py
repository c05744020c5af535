"""A colour target as a PNG, for people to look at."""

from __future__ import annotations

import io
import math
import struct
from collections.abc import Iterator

from PIL import Image as Picture

from shaderlift.runner.formats import Format, parse_format
from shaderlift.runner.work import Image


def _number(bits: int, width: int, numeric: str) -> float:
    """A channel, on the scale from 0 to 1 that the picture shows. Integers count up to 255."""
    signed = bits - (bits >> (width - 1) << width)
    if numeric in ("SFLOAT", "UFLOAT"):
        # The small unsigned floats are halves without their sign and lowest bits.
        code, bits = {32: "<f", 64: "<d"}.get(width, "<e"), bits << max(0, 15 - width)
        return float(struct.unpack(code, bits.to_bytes(struct.calcsize(code), "little"))[0])
    if numeric == "SNORM":
        return signed / ((1 << width - 1) - 1)
    if numeric in ("UNORM", "SRGB"):
        return bits / ((1 << width) - 1)
    return (signed if numeric.startswith("S") else bits) / 255


def _rgb(texel: Format, data: bytes) -> Iterator[int]:
    channels = texel.channels[::-1] if texel.packed else texel.channels
    for at in range(0, len(data), texel.size):
        bits = int.from_bytes(data[at : at + texel.size], "little")
        colour = dict.fromkeys("RGB", 0.0)
        for letter, width in channels:
            colour[letter] = _number(bits & (1 << width) - 1, width, texel.numeric)
            bits >>= width
        for letter in "RGB":
            yield 0 if math.isnan(colour[letter]) else round(255 * min(1.0, max(0.0, colour[letter])))


def png(image: Image, data: bytes) -> bytes:
    """Red, green and blue, clamped; layers go one below the other. Alpha is left out, as it often holds data."""
    texel = parse_format(image.format)
    size = image.size[0], image.size[1] * image.layers
    file = io.BytesIO()
    Picture.frombytes("RGB", size, bytes(_rgb(texel, data[: image.plane()[0].size]))).save(file, "PNG")
    return file.getvalue()
