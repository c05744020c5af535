"""The front end for NVIDIA Ampere (sm_86)."""
