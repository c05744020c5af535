"""Recompiles GPU binaries (Maxwell, Ampere, RDNA2, DXBC) to SPIR-V, GLSL and Metal."""

__version__ = "0.1.0"
