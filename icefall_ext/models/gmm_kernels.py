"""The inner loops of diagonal Gaussian mixtures."""

from typing import NamedTuple

import numpy as np
from numba import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import kernel, reducing_kernel
from icefall_ext.kernels.simd import LANES
from icefall_ext.search.interface import Scores

SMALLEST_SHARE = np.float32(1e-6)


class Densities(NamedTuple):
    """A Gaussian's weighted log density is ``constant - sum((x * scale + shift)**2)``.

    Unlike the form in x and x², this loses no precision in float32, at the same cost.
    """

    offsets: np.ndarray  # (pdfs + 1,) each pdf's Gaussians
    constant: np.ndarray  # (Gaussians,)
    scale: np.ndarray  # (Gaussians, dim padded with zeros to an even number)
    shift: np.ndarray


@kernel
def score(
    densities: Densities,
    features: np.ndarray,
    pdfs: np.ndarray,
    pdf_offsets: np.ndarray,
    scores: Scores,
) -> None:
    """Fill in the scores, a vector of frames at a time."""
    offsets, constant, scale, shift = densities
    dim, padded = features.shape[1], scale.shape[1]
    most = 1
    for pdf in range(len(offsets) - 1):
        most = max(most, offsets[pdf + 1] - offsets[pdf])
    work = np.zeros((padded + most + 1) * LANES, np.float32)
    block = simd.aligned(work)  # the frames, transposed
    parts = block + padded * LANES  # one pdf's Gaussians
    values = scores.values
    for item in range(len(scores.graph)):
        start, end = scores.frame_offsets[item], scores.frame_offsets[item + 1]
        number = scores.graph[item]
        for first in range(start, end, LANES):
            for t in range(min(LANES, end - first)):
                for d in range(dim):
                    work[u64(block + d * LANES + t)] = features[u64(first + t), u64(d)]
            out = scores.starts[item] + first - start
            for column in range(pdf_offsets[number], pdf_offsets[number + 1]):
                low, high = offsets[u64(pdfs[u64(column)])], offsets[u64(pdfs[u64(column)] + 1)]
                best = simd.filled(-3e38)
                for g in range(low, high):
                    even = odd = simd.filled(0)
                    for d in range(0, dim, 2):
                        x = simd.load(work, block + d * LANES)
                        x = simd.multiply_add(x, scale[u64(g), u64(d)], shift[u64(g), u64(d)])
                        even = simd.multiply_add(x, x, even)
                        x = simd.load(work, block + (d + 1) * LANES)
                        x = simd.multiply_add(
                            x, scale[u64(g), u64(d + 1)], shift[u64(g), u64(d + 1)]
                        )
                        odd = simd.multiply_add(x, x, odd)
                    part = simd.subtract(constant[u64(g)], simd.add(even, odd))
                    simd.store(work, parts + (g - low) * LANES, part)
                    best = simd.maximum(best, part)
                if high - low > 1:
                    total = simd.filled(0)
                    for k in range(high - low):
                        part = simd.load(work, parts + k * LANES)
                        total = simd.add(total, simd.exp(simd.subtract(part, best)))
                    best = simd.add(best, simd.log(total))
                simd.store(values, out, best)
                out += scores.strides[item]


@reducing_kernel
def share_out(
    densities: Densities,
    features: np.ndarray,
    frames: np.ndarray,
    pdfs: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """The occupancy of pdfs as that of their Gaussians, and the weighted log likelihood."""
    offsets, constant, scale, shift = densities
    dim = features.shape[1]
    room, most = 1, 1
    for pdf in pdfs:
        size = offsets[u64(pdf + 1)] - offsets[u64(pdf)]
        room, most = room + size, max(most, size)
    out_frame, out_gaussian = np.empty(room, np.int32), np.empty(room, np.int32)
    out_weight = np.empty(room, np.float32)
    parts = np.zeros(most, np.float32)
    used, likelihood = 0, 0.0
    for entry in range(len(frames)):
        t, pdf = u64(frames[entry]), pdfs[entry]
        low, size = offsets[u64(pdf)], offsets[u64(pdf + 1)] - offsets[u64(pdf)]
        best = np.float32(-3e38)
        for k in range(size):
            g = u64(low + k)
            part = constant[g]
            for d in range(dim):
                x = features[t, u64(d)] * scale[g, u64(d)] + shift[g, u64(d)]
                part -= x * x
            parts[u64(k)] = part
            best = max(best, part)
        total = np.float32(0)
        for k in range(size):
            parts[u64(k)] = simd.exp(parts[u64(k)] - best)
            total += parts[u64(k)]
        likelihood += weights[entry] * (best + simd.log(total))
        for k in range(size):
            share = weights[entry] * parts[u64(k)] / total
            out_frame[u64(used)], out_gaussian[u64(used)], out_weight[u64(used)] = t, low + k, share
            used += share > SMALLEST_SHARE
    return out_frame[:used], out_gaussian[:used], out_weight[:used], likelihood


@reducing_kernel
def sum_moments(
    features: np.ndarray, frames: np.ndarray, columns: np.ndarray, weights: np.ndarray, count: int
) -> np.ndarray:
    """(count, 1 + 2 dim): each column's occupancy, weighted sum and weighted sum of squares."""
    dim = features.shape[1]
    sums = np.zeros((count, 1 + 2 * dim))
    for entry in range(len(frames)):
        t, column, weight = u64(frames[entry]), u64(columns[entry]), np.float64(weights[entry])
        sums[column, 0] += weight
        for d in range(dim):
            sums[column, u64(1 + d)] += weight * features[t, u64(d)]
        for d in range(dim):
            sums[column, u64(1 + dim + d)] += weight * features[t, u64(d)] * features[t, u64(d)]
    return sums


@reducing_kernel
def weighted_rows(
    frames: np.ndarray, columns: np.ndarray, weights: np.ndarray, table: np.ndarray, count: int
) -> np.ndarray:
    """The sparse occupancy times a table: (count, the table's width)."""
    out = np.zeros((count, table.shape[1]), np.float32)
    for entry in range(len(frames)):
        t, column = u64(frames[entry]), u64(columns[entry])
        for d in range(table.shape[1]):
            out[t, u64(d)] += weights[entry] * table[column, u64(d)]
    return out
