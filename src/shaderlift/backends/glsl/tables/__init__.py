"""Declarations that stay interpreted: they run once, at import."""
