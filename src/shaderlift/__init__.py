"""Recompiles GPU binaries (Maxwell, Ampere, RDNA2, DXBC) to SPIR-V, GLSL and Metal."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = [
    "AgcHeader",
    "Bound",
    "BoundResource",
    "BufferDescriptor",
    "ImageDescriptor",
    "Job",
    "Reflection",
    "Result",
    "SamplerDescriptor",
    "TranslationError",
    "evaluate_plan",
    "translate",
    "translate_many",
]

if TYPE_CHECKING:
    from shaderlift.api import Result, translate, translate_many
    from shaderlift.errors import TranslationError
    from shaderlift.frontends.rdna2.agc import AgcHeader
    from shaderlift.frontends.rdna2.resources.descriptors import BufferDescriptor, ImageDescriptor, SamplerDescriptor
    from shaderlift.frontends.rdna2.resources.plan import Bound, BoundResource, evaluate_plan
    from shaderlift.job import Job
    from shaderlift.reflection import Reflection
else:
    _EXPORTS = {
        "api": ("Result", "translate", "translate_many"),
        "errors": ("TranslationError",),
        "frontends.rdna2.agc": ("AgcHeader",),
        "frontends.rdna2.resources.descriptors": ("BufferDescriptor", "ImageDescriptor", "SamplerDescriptor"),
        "frontends.rdna2.resources.plan": ("Bound", "BoundResource", "evaluate_plan"),
        "job": ("Job",),
        "reflection": ("Reflection",),
    }

    def __getattr__(name: str) -> object:
        """Imports on first use, so that a command pays only for what it needs."""
        for module, names in _EXPORTS.items():
            if name in names:
                globals()[name] = getattr(__import__(f"shaderlift.{module}", fromlist=[name]), name)
                return globals()[name]
        raise AttributeError(f"module 'shaderlift' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
