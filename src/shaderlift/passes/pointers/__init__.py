"""Turns accesses at 64-bit guest addresses into accesses to storage buffers. docs/pointers.md is the host's side."""

from shaderlift.passes.pointers.lower import resolve_pointers

__all__ = ["resolve_pointers"]
