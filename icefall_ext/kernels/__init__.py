"""What the numba kernels are made of."""
