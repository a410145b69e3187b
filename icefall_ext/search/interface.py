"""What goes into a search and what comes out, whichever engine runs it."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.kernels.simd import LANES
from icefall_ext.lang.graph import IMPOSSIBLE, Graphs
from icefall_ext.search.options import SearchOptions

POSTERIOR_FLOOR = 5e-5  # as in HERest


class Scores(NamedTuple):
    """Log likelihoods for a batch. Each utterance has a row for each pdf of its graph."""

    values: np.ndarray  # float32
    graph: np.ndarray  # (utterances,) the graph that each is searched in
    frame_offsets: np.ndarray  # (utterances + 1,)
    starts: np.ndarray  # (utterances + 1,) of the first row in ``values``
    strides: np.ndarray  # (utterances,) from row to row

    @classmethod
    def empty(cls, graphs: Graphs, graph: np.ndarray, frame_offsets: np.ndarray) -> "Scores":
        # Room for whole vectors, in an odd number of cache lines: a search reads down a column,
        # and rows a power of two apart would evict each other.
        strides = -(-np.diff(frame_offsets) // LANES) * LANES + 16
        starts = offsets_of(strides * np.diff(graphs.pdf_offsets)[graph])
        values = np.empty(starts[-1] + 16, np.float32)
        starts += -values.ctypes.data % 64 // 4
        return cls(values, np.asarray(graph, np.int64), frame_offsets, starts, strides)

    @classmethod
    def of(cls, graphs: Graphs, graph: np.ndarray, matrices: Sequence[np.ndarray]) -> "Scores":
        """From a (frames, all pdfs) matrix per utterance."""
        scores = cls.empty(graphs, graph, offsets_of([len(matrix) for matrix in matrices]))
        pdfs = Ragged(graphs.pdfs, graphs.pdf_offsets)
        for item, matrix in enumerate(matrices):
            scores.rows(item)[:] = np.maximum(matrix[:, pdfs[graph[item]]].T, IMPOSSIBLE)
        return scores

    def rows(self, item: int) -> np.ndarray:
        """A (pdfs of its graph, frames) view."""
        block = self.values[self.starts[item] : self.starts[item + 1]]
        frames = self.frame_offsets[item + 1] - self.frame_offsets[item]
        return block.reshape(-1, self.strides[item])[:, :frames]


class Paths(NamedTuple):
    totals: np.ndarray  # log score of each utterance; -inf where no path fits its frames
    arcs: Ragged  # in order; empty where there is no path


class Occupancy(NamedTuple):
    """A sparse (frames of the batch, pdfs or Gaussians) matrix of posteriors."""

    frame: np.ndarray  # int32
    column: np.ndarray  # int32
    weight: np.ndarray  # float32


class Posteriors(NamedTuple):
    totals: np.ndarray  # as in Paths, summed over all paths
    occupancy: Occupancy
    arc_counts: np.ndarray  # expected uses of each arc


class Search(Protocol):
    """An engine made ready for some weighted graphs. Threads may share it."""

    graphs: Graphs

    def viterbi(self, scores: Scores) -> Paths: ...

    def forward_backward(self, scores: Scores, floor: float = POSTERIOR_FLOOR) -> Posteriors:
        """Posteriors below ``floor`` may be dropped."""


def make_search(graphs: Graphs, options: SearchOptions) -> Search:
    if options.engine == "k2":
        from icefall_ext.search.k2_engine import K2Search

        return K2Search(graphs, options)
    from icefall_ext.search.native import NativeSearch

    return NativeSearch(graphs, options)


def emitted_nodes(graphs: Graphs, paths: Paths) -> Ragged:
    """The node of each frame, among those of all graphs. Empty where there is no path."""
    nodes = paths.arcs.with_values(graphs.entered()[paths.arcs.values])
    return nodes.where(graphs.nodes.pdf[nodes.values] >= 0)


def as_posteriors(graphs: Graphs, paths: Paths, frame_offsets: np.ndarray) -> Posteriors:
    """The best paths, as if they were the only ones."""
    pdfs = graphs.nodes.pdf[emitted_nodes(graphs, paths).values]
    found = np.repeat(np.isfinite(paths.totals), np.diff(frame_offsets))
    occupancy = Occupancy(np.flatnonzero(found).astype(np.int32), pdfs, np.ones(len(pdfs), "f"))
    counts = np.bincount(paths.arcs.values, minlength=len(graphs.arcs.word))
    return Posteriors(paths.totals, occupancy, counts)
