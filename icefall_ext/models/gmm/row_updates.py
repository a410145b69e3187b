"""MLLT and fMLLR share these statistics and this row-by-row optimisation (Gales 1998)."""

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels.jit import reducing_kernel

BLOCK = 256  # frames whose outer products stay in the cache
SWEEPS = 20


def weighted_scatters(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return (K, D, D) sums of x xᵀ over (T, D) vectors, for each column of (T, K) weights."""
    used = np.flatnonzero(weights[:, 0])
    dim = vectors.shape[1]
    rows, columns = np.tril_indices(dim)
    packed = np.zeros((weights.shape[1], len(rows)), np.float32)
    products = np.empty((BLOCK, len(rows)), np.float32)
    for first in range(0, len(used), BLOCK):
        block = used[first : first + BLOCK]
        _outer_products(vectors, block, products)
        packed += weights[block].T @ products[: len(block)]
    place = np.empty((dim, dim), int)
    place[rows, columns] = place[columns, rows] = np.arange(len(rows))
    return packed.take(place, axis=1).astype(np.float64)


@reducing_kernel
def _outer_products(vectors: np.ndarray, chosen: np.ndarray, out: np.ndarray) -> None:
    """Write the lower triangle of each chosen vector's outer product into a row of ``out``."""
    for n in range(len(chosen)):
        t, start = u64(chosen[n]), 0
        for i in range(vectors.shape[1]):
            value = vectors[t, u64(i)]
            for j in range(i + 1):
                out[u64(n), u64(start + j)] = value * vectors[t, u64(j)]
            start += i + 1


def optimise_rows(quadratic: np.ndarray, linear: np.ndarray, count: float) -> np.ndarray:
    """Return the W that maximises count log|det A| + Σ_i (w_i·k_i - w_i G_i w_i / 2).

    W is (D, D), or (D, D + 1) with an offset after the square part A. ``quadratic`` holds the G_i
    and ``linear`` the k_i.
    """
    # The order of a kernel's sums follows the arrays' layout, which a cluster does not keep.
    inverses, linear = map(np.ascontiguousarray, (np.linalg.inv(quadratic), linear))
    return _sweep(inverses, linear, float(count))


@reducing_kernel
def _sweep(inverses: np.ndarray, linear: np.ndarray, count: float) -> np.ndarray:
    dim, width = linear.shape
    matrix, cofactors = np.zeros((dim, width)), np.zeros((dim, dim))  # the transposed inverse of A
    targets = np.zeros((dim, width))  # the optimum of each row without the determinant
    for i in range(dim):
        matrix[i, i] = cofactors[i, i] = 1
        for a in range(width):
            for b in range(width):
                targets[i, a] += inverses[i, a, b] * linear[i, b]
    direction = np.empty(width)
    for _ in range(SWEEPS):
        for i in range(dim):
            for a in range(width):
                total = 0.0
                for b in range(dim):
                    total += inverses[u64(i), u64(a), u64(b)] * cofactors[u64(i), u64(b)]
                direction[a] = total
            square, cross = 0.0, 0.0
            for a in range(dim):
                square += cofactors[i, a] * direction[a]
                cross += cofactors[i, a] * targets[i, a]
            # The root that keeps the determinant positive.
            step = (np.sqrt(cross * cross + 4 * square * count) - cross) / (2 * square)
            for a in range(width):
                matrix[i, a] = step * direction[a] + targets[i, a]
            # Sherman-Morrison for one changed row.
            for a in range(dim):
                cofactors[i, a] /= step * square + cross
            for j in range(dim):
                if j != i:
                    overlap = 0.0
                    for a in range(dim):
                        overlap += cofactors[u64(j), u64(a)] * matrix[u64(i), u64(a)]
                    for a in range(dim):
                        cofactors[u64(j), u64(a)] -= overlap * cofactors[u64(i), u64(a)]
    return matrix
