"""These are the inner loops of training diagonal Gaussian mixtures."""

from typing import NamedTuple

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.gaussians import Densities, aligned_zeros, mixture, transpose
from icefall_ext.kernels.jit import LANES, TILE, inlined, kernel, reducing_kernel

SMALLEST_POSTERIOR = np.float32(1e-5)
FLOATS_PER_LINE = 16
SUMMED_AT_ONCE = 3 * LANES  # columns of moments, kept in registers
SUMMED_IN_FLOAT32 = 16 * LANES  # frames


class Entries(NamedTuple):
    """This is an occupancy, sorted by pdf to fill vectors. Two vectors of padding follow."""

    starts: np.ndarray  # (pdfs + 1,)
    rows: np.ndarray  # of the features
    weights: np.ndarray


class Workspace(NamedTuple):
    frames: np.ndarray  # a vector of frames for each dimension
    shares: np.ndarray  # a vector for each Gaussian of a pdf, and one to spare


@kernel
def by_pdf(frames: np.ndarray, pdfs: np.ndarray, weights: np.ndarray, count: int) -> Entries:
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
    return Entries(starts[:-1], rows, amounts)


@kernel
def _workspace(densities: Densities) -> Workspace:
    frames = aligned_zeros(densities.scale.shape[1] * LANES)
    return Workspace(frames, aligned_zeros((densities.most + 1) * LANES))


@inlined
def _weigh_lanes(
    densities: Densities,
    pdf: int,
    features: np.ndarray,
    entries: Entries,
    first: int,
    lanes: int,
    work: Workspace,
) -> float:
    """Leave each Gaussian's posteriors in the workspace. Return the entries' log likelihood."""
    (_, rows, weights), (frames, shares), dim = entries, work, features.shape[1]
    transpose(features, rows, first, lanes, frames, LANES)
    for t in range(lanes):
        for d in range(0, dim + FLOATS_PER_LINE - 1, FLOATS_PER_LINE):
            simd.prefetch(features, rows[u64(first + t + lanes)] * dim + d)
    whole = mixture(densities, pdf, frames, 0, LANES, shares)
    spare = (densities.offsets[u64(pdf + 1)] - densities.offsets[u64(pdf)]) * LANES
    factor = simd.divide(simd.load(weights, first), simd.load(shares, spare))
    for place in range(0, spare, LANES):
        simd.store(shares, place, simd.multiply(simd.load(shares, place), factor))
    simd.store(shares, spare, simd.multiply(whole, simd.load(weights, first)))
    likelihood = 0.0
    for t in range(lanes):
        likelihood += shares[u64(spare + t)]
    return likelihood


@inlined
def _worth_counting(shares: np.ndarray, gaussian: int, lanes: int) -> int:
    """Return a bit mask of the lanes whose posteriors are large enough to count."""
    above = simd.lanes_above(simd.load(shares, gaussian * LANES), SMALLEST_POSTERIOR)
    return above & ((1 << lanes) - 1)


@kernel
def posteriors(
    densities: Densities, features: np.ndarray, entries: Entries
) -> tuple[np.ndarray, np.ndarray, np.ndarray, float]:
    """Return the Gaussians' occupancy, given that of the pdfs, and the weighted log likelihood."""
    offsets, (starts, rows, _), work = densities.offsets, entries, _workspace(densities)
    room = 0
    for pdf in range(len(offsets) - 1):
        room += (starts[pdf + 1] - starts[pdf]) * (offsets[pdf + 1] - offsets[pdf])
    out_frame, out_gaussian = np.empty(room, np.int32), np.empty(room, np.int32)
    out_weight = np.empty(room, np.float32)
    used, likelihood = 0, 0.0
    for pdf in range(len(offsets) - 1):
        for first in range(starts[pdf], starts[pdf + 1], LANES):
            lanes = min(LANES, starts[pdf + 1] - first)
            likelihood += _weigh_lanes(densities, pdf, features, entries, first, lanes, work)
            for g in range(offsets[pdf + 1] - offsets[pdf]):
                left = _worth_counting(work.shares, g, lanes)
                while left:
                    t, left = simd.lowest_bit(left), left & (left - 1)
                    out_frame[u64(used)] = rows[u64(first + t)]
                    out_gaussian[u64(used)] = offsets[pdf] + g
                    out_weight[u64(used)] = work.shares[u64(g * LANES + t)]
                    used += 1
    return out_frame[:used], out_gaussian[:used], out_weight[:used], likelihood


@inlined
def _powers(
    features: np.ndarray, row: int, centre: int, out: np.ndarray, at: int, half: int
) -> None:
    """Write a frame's differences from another at ``at``, and their squares ``half`` later."""
    dim = features.shape[1]
    if dim < TILE:
        for d in range(dim):
            out[u64(at + d)] = x = features[u64(row), u64(d)] - features[u64(centre), u64(d)]
            out[u64(at + half + d)] = x * x
        return
    for tile in range(0, dim, TILE):
        d = min(tile, dim - TILE)
        xs = simd.load_tile(features, row * dim + d)
        xs = simd.subtract(xs, simd.load_tile(features, centre * dim + d))
        simd.store(out, at + d, xs)
        simd.store(out, at + half + d, simd.multiply(xs, xs))


@inlined
def _add_powers(
    shares: np.ndarray, count: int, lanes: int, powers: np.ndarray, width: int, sums: np.ndarray
) -> None:
    """Add the frames' rows of powers to the rows of ``count`` Gaussians, by their posteriors."""
    for g in range(count):
        for k in range(0, width, SUMMED_AT_ONCE):
            left, at = _worth_counting(shares, g, lanes), g * width + k
            a, b = simd.load(sums, at), simd.load(sums, at + LANES)
            c = simd.load(sums, at + 2 * LANES)
            while left:
                t, left = simd.lowest_bit(left), left & (left - 1)
                share, place = shares[u64(g * LANES + t)], t * width + k
                a = simd.multiply_add(share, simd.load(powers, place), a)
                b = simd.multiply_add(share, simd.load(powers, place + LANES), b)
                c = simd.multiply_add(share, simd.load(powers, place + 2 * LANES), c)
            simd.store(sums, at, a)
            simd.store(sums, at + LANES, b)
            simd.store(sums, at + 2 * LANES, c)


@kernel
def add_moments(
    densities: Densities,
    features: np.ndarray,
    summed: np.ndarray,
    entries: Entries,
    first_pdf: int,
    last_pdf: int,
    sums: np.ndarray,
    likelihoods: np.ndarray,
) -> None:
    """Add the moments of ``summed`` for a range of pdfs, under the Gaussians' posteriors.

    Each pdf's weighted log likelihood is added too. Runs of frames are summed in float32, which
    is precise enough because each is taken about its first frame.
    """
    offsets, (starts, rows, _), work = densities.offsets, entries, _workspace(densities)
    dim = summed.shape[1]
    half = -(-dim // TILE) * TILE  # a row of powers has (x, x², 1), each part in whole tiles
    width = -(-(2 * half + 1) // SUMMED_AT_ONCE) * SUMMED_AT_ONCE
    powers, partial = aligned_zeros(LANES * width), aligned_zeros(densities.most * width)
    for t in range(LANES):
        powers[t * width + 2 * half] = 1
    for pdf in range(first_pdf, last_pdf):
        low, count = offsets[pdf], offsets[pdf + 1] - offsets[pdf]
        for run in range(starts[pdf], starts[pdf + 1], SUMMED_IN_FLOAT32):
            centre, end = np.int64(rows[run]), min(run + SUMMED_IN_FLOAT32, starts[pdf + 1])
            for first in range(run, end, LANES):
                lanes = min(LANES, end - first)
                likelihoods[pdf] += _weigh_lanes(
                    densities, pdf, features, entries, first, lanes, work
                )
                for t in range(lanes):
                    _powers(summed, rows[u64(first + t)], centre, powers, t * width, half)
                _add_powers(work.shares, count, lanes, powers, width, partial)
            for g in range(count):
                at, row = g * width, u64(low + g)
                frames = np.float64(partial[at + 2 * half])
                sums[row, 0] += frames
                for d in range(dim):
                    c, linear = np.float64(summed[u64(centre), u64(d)]), partial[u64(at + d)]
                    square = partial[u64(at + half + d)]
                    sums[row, u64(1 + d)] += linear + c * frames
                    sums[row, u64(1 + dim + d)] += square + c * (2 * linear + c * frames)
            for at in range(0, count * width, LANES):
                simd.store(partial, at, simd.filled(0))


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


@reducing_kernel
def densities(
    weights: np.ndarray, means: np.ndarray, variances: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the constants, scales and shifts of ``Densities``."""
    count, dim = means.shape
    constant = np.empty(count, np.float32)
    scale = np.zeros((count, dim + dim % 2), np.float32)
    shift = np.zeros((count, dim + dim % 2), np.float32)
    for g in range(count):
        for d in range(dim):
            scale[g, u64(d)] = np.sqrt(np.float32(0.5) / np.float32(variances[g, u64(d)]))
            shift[g, u64(d)] = -means[g, u64(d)] * scale[g, u64(d)]
        volume, product = dim * np.log(2 * np.pi), 1.0
        for d in range(dim):
            product *= variances[g, u64(d)]
            if d % 8 == 7 or d == dim - 1:  # fewer logarithms, and still no overflow
                volume, product = volume + np.log(product), 1.0
        constant[g] = np.log(max(weights[g], 1e-30)) - volume / 2
    return constant, scale, shift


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
