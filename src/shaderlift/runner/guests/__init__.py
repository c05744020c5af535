"""For each guest, how a reflection's resources are found in a case."""
