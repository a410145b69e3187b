"""Decoding, tuning of weights, lattices, time marks and the Python API."""
