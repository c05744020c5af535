"""The fields of SPI_PS_INPUT_CNTL_n, which says what feeds a pixel shader's attribute n."""

from typing import Final, final

from mypy_extensions import i64

from shaderlift.frontends.rdna2.resources.state import Guest

_NAMES: Final = [f"SPI_PS_INPUT_CNTL_{number}" for number in range(64)]
_USE_DEFAULT: Final = 0x20
_FLAT: Final = 0x400
_POINT_SPRITE: Final = 0x20000
_HALVES: Final = 0x80000


@final
class Input:
    def __init__(self, guest: Guest, attribute: i64) -> None:
        word = guest.register(_NAMES[attribute], attribute & 31)
        counts = guest.register("SPI_PS_IN_CONTROL")
        self.location = word & 31
        self.default = word >> 8 & 3
        self.half_defaults = word >> 21 & 3 if word & _HALVES else i64(-1)
        self.point_coordinate = word & _POINT_SPRITE != 0
        # With both bits the hardware passes the three vertices' values on as they are.
        self.raw = word & (_USE_DEFAULT | _FLAT) == _USE_DEFAULT | _FLAT
        self.per_primitive = 0 <= attribute - (counts & 63) < counts >> 9 & 31
        self.flat = (word & _FLAT != 0 or self.per_primitive) and not self.raw
        written = guest.job.inputs_written
        guest.shader.depend_on("inputs_written")
        missing = written is not None and self.location not in written
        self.constant = (missing or (word & _USE_DEFAULT != 0 and not self.raw)) and not self.point_coordinate

    def is_one(self, channel: i64, upper_half: bool = False) -> bool:
        """Whether the constant is 1 in this channel, or else 0."""
        default = self.half_defaults if upper_half and self.half_defaults >= 0 else self.default
        return default & (1 if channel == 3 else 2) != 0


def input_of(guest: Guest, attribute: i64) -> Input:
    known = guest.inputs.get(attribute)
    if not isinstance(known, Input):
        known = guest.inputs[attribute] = Input(guest, attribute)
    return known
