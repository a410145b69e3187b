"""Tandem networks, and the selection of their Gabor filters."""
