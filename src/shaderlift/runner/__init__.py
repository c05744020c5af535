"""Runs translated shaders on a real graphics API, bound from their reflection alone."""
