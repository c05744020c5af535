"""Scalar loads, buffers and images: their handlers, the tracing of descriptors, and the plan for the host."""
