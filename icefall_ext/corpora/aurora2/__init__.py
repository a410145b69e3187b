"""AURORA 2."""
