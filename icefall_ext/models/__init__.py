"""This package holds the acoustic models and their training."""
