"""Data directories, the corpora that fill them, and synthetic stand-ins."""
