"""Declarative tables, which are read a row at a time on first use and so are not compiled."""
