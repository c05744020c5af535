"""The SPIR-V back end."""

from shaderlift.backends.spirv.writer import write_spirv

__all__ = ["write_spirv"]
