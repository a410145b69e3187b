"""Word templates of phoneme similarities."""
