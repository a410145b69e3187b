"""These kernels score diagonal Gaussian mixtures, for a vector of frames at a time.

The search and the training of GMMs share them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import LANES, TILE, inlined, kernel


class Densities(NamedTuple):
    """A Gaussian's weighted log density is ``constant - sum((x * scale + shift)**2)``.

    Unlike the form in x and x², this loses no precision in float32, at the same cost.
    """

    offsets: np.ndarray  # (pdfs + 1,) each pdf's Gaussians
    constant: np.ndarray  # (Gaussians,)
    scale: np.ndarray  # (Gaussians, dim padded with zeros to an even number)
    shift: np.ndarray
    most: int  # Gaussians in one pdf


@kernel
def aligned_zeros(size: int) -> np.ndarray:
    """Return float32 zeros that start on a cache line."""
    room = np.empty(size + 16, np.float32)
    for index in range(len(room)):
        room[u64(index)] = 0
    return room[simd.aligned(room) :]


@inlined
def transpose(
    features: np.ndarray, rows: np.ndarray, first: int, count: int, out: np.ndarray, stride: int
) -> None:
    """Write the frames ``rows[first : first + count]`` into ``out``, with a row per dimension.

    It writes whole tiles, so ``rows`` and ``out`` need room for up to TILE - 1 frames more.
    """
    dim = features.shape[1]
    if dim < TILE:
        for t in range(count):
            for d in range(dim):
                out[u64(d * stride + t)] = features[u64(rows[u64(first + t)]), u64(d)]
        return
    for t in range(0, count, TILE):
        for tile in range(0, dim, TILE):
            d = min(tile, dim - TILE)
            simd.transpose_tile(features, rows, first + t, d, out, d * stride + t, stride)


@inlined
def mixture(
    densities: Densities, pdf: int, frames: np.ndarray, first: int, stride: int, shares: np.ndarray
) -> Any:
    """Return a pdf's log likelihoods for a vector of transposed frames, from the frame ``first``.

    ``shares`` gets a vector for each Gaussian, in proportion to its posteriors, and then their sum.
    """
    offsets, constant, scale, shift, _ = densities
    low, high = offsets[u64(pdf)], offsets[u64(pdf + 1)]
    best = simd.filled(-3e38)
    # Two Gaussians share each load of the frames; an odd one out takes two dimensions at a time.
    for g in range(low, high - 1, 2):
        one = other = simd.filled(0)
        for d in range(scale.shape[1]):
            values = simd.load(frames, first + d * stride)
            x = simd.multiply_add(values, scale[u64(g), u64(d)], shift[u64(g), u64(d)])
            one = simd.multiply_add(x, x, one)
            y = simd.multiply_add(values, scale[u64(g + 1), u64(d)], shift[u64(g + 1), u64(d)])
            other = simd.multiply_add(y, y, other)
        one = simd.subtract(constant[u64(g)], one)
        other = simd.subtract(constant[u64(g + 1)], other)
        simd.store(shares, (g - low) * LANES, one)
        simd.store(shares, (g + 1 - low) * LANES, other)
        best = simd.maximum(best, simd.maximum(one, other))
    if (high - low) % 2:
        last, one, other = u64(high - 1), simd.filled(0), simd.filled(0)
        for d in range(0, scale.shape[1], 2):
            x = simd.load(frames, first + d * stride)
            y = simd.load(frames, first + (d + 1) * stride)
            x = simd.multiply_add(x, scale[last, u64(d)], shift[last, u64(d)])
            y = simd.multiply_add(y, scale[last, u64(d + 1)], shift[last, u64(d + 1)])
            one, other = simd.multiply_add(x, x, one), simd.multiply_add(y, y, other)
        one = simd.subtract(constant[last], simd.add(one, other))
        simd.store(shares, (high - 1 - low) * LANES, one)
        best = simd.maximum(best, one)
    if high - low == 1:
        simd.store(shares, 0, simd.filled(1))
        simd.store(shares, LANES, simd.filled(1))
        return best
    total = simd.filled(0)
    for place in range(0, (high - low) * LANES, LANES):
        share = simd.exp(simd.subtract(simd.load(shares, place), best))
        simd.store(shares, place, share)
        total = simd.add(total, share)
    simd.store(shares, (high - low) * LANES, total)
    return simd.add(best, simd.log(total))
