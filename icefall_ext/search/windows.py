"""The search reads frame scores through a window on each pdf, which holds a vector of frames.

A window is filled when the search first needs one of its frames. So a GMM is scored only for the
pdfs and times that the pruning keeps alive, and a long utterance needs no matrix of all scores.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint32 as u32
from numpy import uint64 as u64

from icefall_ext.kernels import simd
from icefall_ext.kernels.gaussians import Densities, aligned_zeros, mixture, transpose
from icefall_ext.kernels.jit import LANES, TILE, inlined, kernel, subroutine
from icefall_ext.lang.graph import Graphs
from icefall_ext.search.types import Scores


class Windows(NamedTuple):
    """This holds one utterance's windows, one for each column of its graph."""

    starts: np.ndarray  # (columns,) the frame at which each window starts
    values: np.ndarray  # (columns * LANES,)
    pdfs: np.ndarray  # (columns,)
    source: np.ndarray  # a row of frames for each column, or with densities for each dimension
    stride: int
    densities: Densities
    shares: np.ndarray


@kernel
def windows_on(graphs: Graphs, scores: Scores, item: int) -> Windows:
    number, densities = scores.graph[item], scores.densities
    pdfs = graphs.pdfs[graphs.pdf_offsets[number] : graphs.pdf_offsets[number + 1]]
    if densities.most:
        first, last = scores.frame_offsets[item], scores.frame_offsets[item + 1]
        # An odd number of cache lines, as rows a power of two apart would evict each other.
        stride = ((last - first) // LANES + 2) * LANES + 16
        source = aligned_zeros(densities.scale.shape[1] * stride)
        rows = np.empty(last - first + TILE, np.int32)
        for t in range(len(rows)):
            rows[t] = min(first + t, last - 1)
        transpose(scores.features, rows, np.int64(0), last - first, source, stride)
    else:
        source, stride = scores.values[scores.starts[item] :], scores.strides[item]
    starts, values = np.empty(len(pdfs), np.int32), aligned_zeros(len(pdfs) * LANES)
    shares = aligned_zeros((densities.most + 1) * LANES)
    windows = Windows(starts, values, pdfs, source, stride, densities, shares)
    for column in range(len(pdfs)):
        starts[column] = -LANES
    return windows


@subroutine
def _fill(windows: Windows, column: int, t: int) -> None:
    starts, values, pdfs, source, stride, densities, shares = windows
    if densities.most:
        found = mixture(densities, pdfs[u64(column)], source, t, stride, shares)
    else:
        found = simd.load(source, column * stride + t)
    simd.store(values, column * LANES, found)
    starts[u64(column)] = t


@inlined
def score_at(windows: Windows, column: int, t: int) -> np.float32:
    """Return a column's score for frame t."""
    lane = u32(t - windows.starts[u32(column)])
    if lane >= LANES:
        _fill(windows, np.int64(column), np.int64(t))
        lane = u32(0)
    return windows.values[u64(u32(column)) * u64(LANES) + u64(lane)]  # type: ignore[no-any-return]


def computed(scores: Scores, graphs: Graphs) -> Scores:
    """Return the scores as matrices, for code that reads or changes their ``rows``."""
    if not scores.densities.most:
        return scores
    out = Scores.empty(graphs, scores.graph, scores.frame_offsets)
    _compute(graphs, scores, out)
    return out


@kernel
def _compute(graphs: Graphs, scores: Scores, out: Scores) -> None:
    for item in range(len(scores.graph)):
        windows = windows_on(graphs, scores, item)
        for t in range(0, scores.frame_offsets[item + 1] - scores.frame_offsets[item], LANES):
            for column in range(len(windows.pdfs)):
                _fill(windows, column, t)
                place = out.starts[item] + column * out.strides[item] + t
                simd.store(out.values, place, simd.load(windows.values, column * LANES))
