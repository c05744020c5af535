"""AMD RDNA2: gfx1030, and the gfx1013 that is nearest to the PlayStation 5."""
