"""Passes from IR to IR: find resources, simplify, and lower what the host lacks."""
