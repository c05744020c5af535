"""Declarative tables, expanded a row at a time when first met. Not compiled."""
