"""Makes the guest's wave operations exact on any host."""

from shaderlift.passes.waves.choice import lower_waves

__all__ = ["lower_waves"]
