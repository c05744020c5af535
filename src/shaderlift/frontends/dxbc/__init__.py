"""Direct3D shader models 4.0 to 5.1."""
