"""The encodings, as data. These modules are not compiled."""
