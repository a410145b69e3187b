"""These are the inner loops of diagonal Gaussian mixtures."""

from typing import Any, NamedTuple

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.jit import LANES, inlined, kernel, reducing_kernel
from icefall_ext.search.interface import Scores

SMALLEST_POSTERIOR = np.float32(1e-5)
FLOATS_PER_LINE = 16
SUMMED_AT_ONCE = 3 * LANES  # columns of moments, kept in registers


class Densities(NamedTuple):
    """A Gaussian's weighted log density is ``constant - sum((x * scale + shift)**2)``.

    Unlike the form in x and x², this loses no precision in float32, at the same cost.
    """

    offsets: np.ndarray  # (pdfs + 1,) each pdf's Gaussians
    constant: np.ndarray  # (Gaussians,)
    scale: np.ndarray  # (Gaussians, dim padded with zeros to an even number)
    shift: np.ndarray


@kernel
def _workspace(densities: Densities) -> tuple[np.ndarray, int, int]:
    """Return room for a vector of frames and a vector per Gaussian, and where the two start."""
    most, padded = 0, densities.scale.shape[1]
    for pdf in range(len(densities.offsets) - 1):
        most = max(most, densities.offsets[pdf + 1] - densities.offsets[pdf])
    work = np.zeros((padded + most + 2) * LANES, np.float32)
    block = simd.aligned(work)
    return work, block, block + padded * LANES


@inlined
def _mixture(
    constant: np.ndarray,
    scale: np.ndarray,
    shift: np.ndarray,
    low: int,
    high: int,
    work: np.ndarray,
    block: int,
    parts: int,
) -> Any:
    """Return a vector of one pdf's log likelihoods. Leave its Gaussians' in the workspace."""
    best = simd.filled(-3e38)
    # Two Gaussians share each load of the frames; an odd one out takes two dimensions at a time.
    for g in range(low, high - 1, 2):
        one = other = simd.filled(0)
        for d in range(scale.shape[1]):
            frames = simd.load(work, block + d * LANES)
            x = simd.multiply_add(frames, scale[u64(g), u64(d)], shift[u64(g), u64(d)])
            y = simd.multiply_add(frames, scale[u64(g + 1), u64(d)], shift[u64(g + 1), u64(d)])
            one, other = simd.multiply_add(x, x, one), simd.multiply_add(y, y, other)
        one, other = (
            simd.subtract(constant[u64(g)], one),
            simd.subtract(constant[u64(g + 1)], other),
        )
        simd.store(work, parts + (g - low) * LANES, one)
        simd.store(work, parts + (g + 1 - low) * LANES, other)
        best = simd.maximum(best, simd.maximum(one, other))
    if (high - low) % 2:
        last, one, other = u64(high - 1), simd.filled(0), simd.filled(0)
        for d in range(0, scale.shape[1], 2):
            x, y = simd.load(work, block + d * LANES), simd.load(work, block + (d + 1) * LANES)
            x = simd.multiply_add(x, scale[last, u64(d)], shift[last, u64(d)])
            y = simd.multiply_add(y, scale[last, u64(d + 1)], shift[last, u64(d + 1)])
            one, other = simd.multiply_add(x, x, one), simd.multiply_add(y, y, other)
        one = simd.subtract(constant[last], simd.add(one, other))
        simd.store(work, parts + (high - 1 - low) * LANES, one)
        best = simd.maximum(best, one)
    if high - low > 1:
        total = simd.filled(0)
        for k in range(high - low):
            total = simd.add(
                total, simd.exp(simd.subtract(simd.load(work, parts + k * LANES), best))
            )
        best = simd.add(best, simd.log(total))
    return best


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
    work, block, parts = _workspace(densities)
    values = scores.values
    for item in range(len(scores.graph)):
        start, end = scores.frame_offsets[item], scores.frame_offsets[item + 1]
        number, stride = scores.graph[item], scores.strides[item]
        for first in range(start, end, LANES):
            for t in range(min(LANES, end - first)):
                for d in range(features.shape[1]):
                    work[u64(block + d * LANES + t)] = features[u64(first + t), u64(d)]
            out = scores.starts[item] + first - start
            for column in range(pdf_offsets[number], pdf_offsets[number + 1]):
                low, high = offsets[u64(pdfs[u64(column)])], offsets[u64(pdfs[u64(column)] + 1)]
                simd.store(
                    values, out, _mixture(constant, scale, shift, low, high, work, block, parts)
                )
                out += stride


@kernel
def _by_pdf(
    frames: np.ndarray, pdfs: np.ndarray, weights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sort entries by pdf, to fill vectors. Return each pdf's start, the frames and the weights.

    Two vectors of padding follow.
    """
    starts = np.zeros(count + 2, np.int64)
    for pdf in pdfs:
        starts[u64(pdf + 2)] += 1
    for pdf in range(2, len(starts)):
        starts[pdf] += starts[pdf - 1]
    rows = np.zeros(len(frames) + 2 * LANES, np.int32)
    amounts = np.zeros(len(rows), np.float32)
    for entry in range(len(pdfs)):
        place = u64(starts[u64(pdfs[entry] + 1)])
        rows[place], amounts[place] = frames[entry], weights[entry]
        starts[u64(pdfs[entry] + 1)] += 1
    return starts, rows, amounts


@inlined
def _weigh_lanes(
    densities: Densities,
    low: int,
    high: int,
    features: np.ndarray,
    rows: np.ndarray,
    amounts: np.ndarray,
    first: int,
    lanes: int,
    work: np.ndarray,
    block: int,
    parts: int,
) -> float:
    """Leave each Gaussian's posteriors in the workspace. Return the entries' log likelihood."""
    _, constant, scale, shift = densities
    dim = features.shape[1]
    for t in range(lanes):
        for d in range(0, dim + FLOATS_PER_LINE - 1, FLOATS_PER_LINE):
            simd.prefetch(features, rows[u64(first + t + LANES)] * dim + d)
        for d in range(dim):
            work[u64(block + d * LANES + t)] = features[u64(rows[u64(first + t)]), u64(d)]
    whole = _mixture(constant, scale, shift, low, high, work, block, parts)
    spare, likelihood = parts + (high - low) * LANES, 0.0
    for place in range(parts, spare, LANES):
        share = simd.exp(simd.subtract(simd.load(work, place), whole))
        simd.store(work, place, simd.multiply(share, simd.load(amounts, first)))
    simd.store(work, spare, whole)
    for t in range(lanes):
        likelihood += amounts[u64(first + t)] * work[u64(spare + t)]
    return likelihood


@inlined
def _worth_counting(work: np.ndarray, shares: int, lanes: int) -> int:
    """Return a bit mask of the lanes whose posteriors are large enough to count."""
    return simd.lanes_above(simd.load(work, shares), SMALLEST_POSTERIOR) & ((1 << lanes) - 1)


@kernel
def posteriors(
    densities: Densities,
    features: np.ndarray,
    frames: np.ndarray,
    pdfs: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the Gaussians' occupancy, given that of the pdfs, and the weighted log likelihood."""
    offsets = densities.offsets
    work, block, parts = _workspace(densities)
    starts, rows, amounts = _by_pdf(frames, pdfs, weights, len(offsets) - 1)
    room = 0
    for pdf in range(len(offsets) - 1):
        room += (starts[pdf + 1] - starts[pdf]) * (offsets[pdf + 1] - offsets[pdf])
    out_frame, out_gaussian = np.empty(room, np.int32), np.empty(room, np.int32)
    out_weight = np.empty(room, np.float32)
    used, likelihood = 0, 0.0
    for pdf in range(len(offsets) - 1):
        low, high = offsets[pdf], offsets[pdf + 1]
        for first in range(starts[pdf], starts[pdf + 1], LANES):
            lanes = min(LANES, starts[pdf + 1] - first)
            likelihood += _weigh_lanes(
                densities, low, high, features, rows, amounts, first, lanes, work, block, parts
            )
            for g in range(low, high):
                shares = parts + (g - low) * LANES
                left = _worth_counting(work, shares, lanes)
                while left:
                    t, left = simd.lowest_bit(left), left & (left - 1)
                    out_frame[u64(used)], out_gaussian[u64(used)] = rows[u64(first + t)], g
                    out_weight[u64(used)] = work[u64(shares + t)]
                    used += 1
    return out_frame[:used], out_gaussian[:used], out_weight[:used], likelihood


@kernel
def add_moments(
    densities: Densities,
    features: np.ndarray,
    summed: np.ndarray,
    frames: np.ndarray,
    pdfs: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Add the moments of ``summed`` under the Gaussians' posteriors, without listing those.

    ``sums`` is flat, and has SUMMED_AT_ONCE to spare. Return the weighted log likelihood.
    """
    offsets, dim = densities.offsets, summed.shape[1]
    work, block, parts = _workspace(densities)
    starts, rows, amounts = _by_pdf(frames, pdfs, weights, len(offsets) - 1)
    # Each frame's (1, x, x²), in whole vectors. Their padding adds zeros to the next Gaussian.
    width = 1 + 2 * dim
    padded = -(-width // SUMMED_AT_ONCE) * SUMMED_AT_ONCE
    powers = np.zeros((LANES + 1) * padded)
    origin, likelihood = simd.aligned(powers), 0.0
    for pdf in range(len(offsets) - 1):
        low, high = offsets[pdf], offsets[pdf + 1]
        for first in range(starts[pdf], starts[pdf + 1], LANES):
            lanes = min(LANES, starts[pdf + 1] - first)
            likelihood += _weigh_lanes(
                densities, low, high, features, rows, amounts, first, lanes, work, block, parts
            )
            for t in range(lanes):
                row, place = u64(rows[u64(first + t)]), origin + t * padded
                powers[u64(place)] = 1
                for d in range(dim):
                    x = np.float64(summed[row, u64(d)])
                    powers[u64(place + 1 + d)], powers[u64(place + 1 + dim + d)] = x, x * x
            for g in range(low, high):
                shares = parts + (g - low) * LANES
                for k in range(0, padded, SUMMED_AT_ONCE):
                    left, at = _worth_counting(work, shares, lanes), g * width + k
                    if not left:
                        break
                    a, b = simd.load(sums, at), simd.load(sums, at + LANES)
                    c = simd.load(sums, at + 2 * LANES)
                    while left:
                        t, left = simd.lowest_bit(left), left & (left - 1)
                        share, place = work[u64(shares + t)], origin + t * padded + k
                        a = simd.multiply_add(share, simd.load(powers, place), a)
                        b = simd.multiply_add(share, simd.load(powers, place + LANES), b)
                        c = simd.multiply_add(share, simd.load(powers, place + 2 * LANES), c)
                    simd.store(sums, at, a)
                    simd.store(sums, at + LANES, b)
                    simd.store(sums, at + 2 * LANES, c)
    return likelihood


@reducing_kernel
def sum_moments(
    features: np.ndarray, frames: np.ndarray, columns: np.ndarray, weights: np.ndarray, count: int
) -> np.ndarray:
    """Return each column's occupancy, weighted sum and sum of squares, as (count, 1 + 2 dim)."""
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


@kernel
def means_and_variances(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count, dim = len(moments), moments.shape[1] // 2
    means, variances = np.empty((count, dim)), np.empty((count, dim))
    for row in range(count):
        occupancy = max(moments[row, 0], 1e-20)
        for d in range(dim):
            means[row, d] = mean = moments[row, u64(1 + d)] / occupancy
            variances[row, d] = moments[row, u64(1 + dim + d)] / occupancy - mean * mean
    return means, variances


@reducing_kernel
def weighted_rows(
    frames: np.ndarray, columns: np.ndarray, weights: np.ndarray, table: np.ndarray, count: int
) -> np.ndarray:
    """Return the product of the sparse occupancy and a table, as (count, the table's width)."""
    out = np.zeros((count, table.shape[1]), np.float32)
    for entry in range(len(frames)):
        t, column = u64(frames[entry]), u64(columns[entry])
        for d in range(table.shape[1]):
            out[t, u64(d)] += weights[entry] * table[column, u64(d)]
    return out
