"""The token format, as data."""
