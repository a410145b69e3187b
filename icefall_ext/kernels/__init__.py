"""This package holds the building blocks of the numba kernels."""
