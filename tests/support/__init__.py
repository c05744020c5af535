"""Helpers that run shaders from tests."""
