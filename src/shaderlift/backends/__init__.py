"""Back ends: each knows its language and the IR, and nothing of a guest."""
