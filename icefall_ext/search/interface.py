"""Choose a search engine, and read the paths that it finds."""

from typing import Protocol

import numpy as np

from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.search.options import SearchOptions
from icefall_ext.search.types import POSTERIOR_FLOOR, Occupancy, Paths, Posteriors, Scores


class Search(Protocol):
    """A search is an engine made ready for some weighted graphs. Threads may share it."""

    graphs: Graphs

    def viterbi(self, scores: Scores) -> Paths: ...

    def forward_backward(self, scores: Scores, floor: float = POSTERIOR_FLOOR) -> Posteriors:
        """Return the posteriors of pdfs and arcs. Those below ``floor`` may be dropped."""


def make_search(graphs: Graphs, options: SearchOptions) -> Search:
    if options.engine == "k2":
        from icefall_ext.search.k2_engine import K2Search

        return K2Search(graphs, options)
    from icefall_ext.search.native import NativeSearch

    return NativeSearch(graphs, options)


def emitted_nodes(graphs: Graphs, paths: Paths) -> Ragged:
    """Return each frame's node, numbered through all graphs. Without a path, an item is empty."""
    nodes = paths.arcs.with_values(graphs.entered()[paths.arcs.values])
    return nodes.where(graphs.nodes.pdf[nodes.values] >= 0)


def as_posteriors(graphs: Graphs, paths: Paths, frame_offsets: np.ndarray) -> Posteriors:
    """Return the posteriors that the best paths would have if they were the only ones."""
    pdfs = graphs.nodes.pdf[emitted_nodes(graphs, paths).values]
    found = np.repeat(np.isfinite(paths.totals), np.diff(frame_offsets))
    occupancy = Occupancy(np.flatnonzero(found).astype(np.int32), pdfs, np.ones(len(pdfs), "f"))
    counts = np.bincount(paths.arcs.values, minlength=len(graphs.arcs.word))
    return Posteriors(paths.totals, occupancy, counts)
