"""Handlers of the vector ALU."""
