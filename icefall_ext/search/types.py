"""These arrays go into a search and come out of it, whichever engine runs it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.gaussians import Densities
from icefall_ext.kernels.jit import LANES
from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs

POSTERIOR_FLOOR = 5e-5  # as in HERest
_NO_ROWS, _NO_INDICES = np.zeros((0, 0), np.float32), np.zeros(0, np.int64)
_NO_DENSITIES = Densities(_NO_INDICES, np.zeros(0, np.float32), _NO_ROWS, _NO_ROWS, 0)


class Scores(NamedTuple):
    """This holds a batch's log likelihoods. Each utterance has a row for each pdf of its graph.

    A GMM gives its densities and the features instead, and the search computes what it needs.
    """

    values: np.ndarray  # float32
    graph: np.ndarray  # (utterances,) the graph that each is searched in
    frame_offsets: np.ndarray  # (utterances + 1,)
    starts: np.ndarray  # (utterances + 1,) of the first row in ``values``
    strides: np.ndarray  # (utterances,) from row to row
    densities: Densities = _NO_DENSITIES
    features: np.ndarray = _NO_ROWS  # (frames, dim)

    @classmethod
    def on_demand(cls, densities: Densities, features: Ragged, graph: np.ndarray) -> "Scores":
        graph, values = np.asarray(graph, np.int64), np.require(features.values, "f", "CW")
        nothing = _NO_DENSITIES.constant
        return cls(nothing, graph, features.offsets, _NO_INDICES, _NO_INDICES, densities, values)

    @classmethod
    def empty(cls, graphs: Graphs, graph: np.ndarray, frame_offsets: np.ndarray) -> "Scores":
        strides = -(-np.diff(frame_offsets) // LANES) * LANES
        starts = offsets_of(strides * np.diff(graphs.pdf_offsets)[graph])
        values = np.empty(starts[-1] + 2 * LANES, np.float32)
        starts += -values.ctypes.data % 64 // 4
        return cls(values, np.asarray(graph, np.int64), frame_offsets, starts, strides)

    @classmethod
    def of(cls, graphs: Graphs, graph: np.ndarray, matrices: Sequence[np.ndarray]) -> "Scores":
        """Pack the scores from a matrix (frames, all pdfs) for each utterance."""
        scores = cls.empty(graphs, graph, offsets_of([len(matrix) for matrix in matrices]))
        pdfs = Ragged(graphs.pdfs, graphs.pdf_offsets)
        for item, matrix in enumerate(matrices):
            scores.rows(item)[:] = np.maximum(matrix[:, pdfs[graph[item]]].T, IMPOSSIBLE)
        return scores

    def rows(self, item: int) -> np.ndarray:
        """Return a view (pdfs of its graph, frames) of one utterance's scores."""
        block = self.values[self.starts[item] : self.starts[item + 1]]
        frames = self.frame_offsets[item + 1] - self.frame_offsets[item]
        return block.reshape(-1, self.strides[item])[:, :frames]


class Paths(NamedTuple):
    totals: np.ndarray  # log score of each utterance; -inf where no path fits its frames
    arcs: Ragged  # in order; empty where there is no path


class Occupancy(NamedTuple):
    """This is a sparse matrix of posteriors, shaped (frames of a batch, pdfs or Gaussians)."""

    frame: np.ndarray  # int32
    column: np.ndarray  # int32
    weight: np.ndarray  # float32


class Posteriors(NamedTuple):
    totals: np.ndarray  # as in Paths, summed over all paths
    occupancy: Occupancy
    arc_counts: np.ndarray  # expected uses of each arc
