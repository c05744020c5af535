"""NVIDIA Maxwell (sm_5x), the GPU of the Nintendo Switch."""
