"""Alignment of hypotheses with references, error counts and their intervals."""
