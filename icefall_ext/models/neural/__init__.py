"""This package holds the neural acoustic models, which use torch."""
