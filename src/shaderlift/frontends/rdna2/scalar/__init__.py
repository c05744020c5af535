"""Handlers of the scalar ALU and of program control."""
