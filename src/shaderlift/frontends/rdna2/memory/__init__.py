"""Handlers of the memory instructions that take no descriptor: LDS, GDS, flat, global and scratch."""
