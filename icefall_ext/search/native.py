"""The native engine searches with numba kernels on the CPU.

What a search reads at random is allocated by numpy, which unlike numba asks for huge pages.
"""

import threading

import numpy as np

from icefall_ext.kernels.jit import LANES, kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.search import trellis
from icefall_ext.search.options import SearchOptions
from icefall_ext.search.types import POSTERIOR_FLOOR, Occupancy, Paths, Posteriors, Scores

_sorting = threading.Lock()  # or each thread would make its own copy of a large graph


class NativeSearch:
    def __init__(
        self, graphs: Graphs, options: SearchOptions, hmm_beam: trellis.HmmBeam = trellis.HmmBeam()
    ) -> None:
        self._hmm_beam = hmm_beam
        self.graphs = graphs
        self._options = options
        self._sizes = np.diff(graphs.node_offsets)
        self._outgoing: trellis.Outgoing | None = None

    def viterbi(self, scores: Scores) -> Paths:
        totals, arcs, offsets = trellis.viterbi(self.graphs, scores, self.pruning(scores))
        return Paths(totals, Ragged(arcs, offsets))

    def forward_backward(self, scores: Scores, floor: float = POSTERIOR_FLOOR) -> Posteriors:
        totals, frames, pdfs, weights, counts = trellis.forward_backward(
            self.graphs, scores, self.pruning(scores), floor
        )
        return Posteriors(totals, Occupancy(frames, pdfs, weights), counts)

    def endings(self, scores: Scores, item: int, nodes: np.ndarray) -> np.ndarray:
        """Return the best log score of a path that ends in each of these nodes, or -inf."""
        pruning = self.pruning(scores)
        _, _, filled, last, _ = trellis.forward(self.graphs, scores, item, pruning, False)
        row = filled.rows[last + nodes]
        return np.where(row > trellis.POSSIBLE / 2, row.astype(float) + filled.total, -np.inf)

    def pruning(self, scores: Scores) -> trellis.Pruning:
        sizes, frames = self._sizes[scores.graph], np.diff(scores.frame_offsets)
        beams, widths = self._options.beams(sizes, frames), sizes + LANES
        arcs, exact = self.graphs.arcs, beams == 0
        unused = trellis.Outgoing(self.graphs.first_arc, arcs.target, arcs.weight)
        return trellis.Pruning(
            beams,
            self._options.most_active,
            unused if exact.all() else self._arcs_by_source(),
            self._hmm_beam,
            np.empty((widths * (frames + 6))[exact].max(initial=0), np.float32),
            np.full(2 * widths[~exact].max(initial=0), trellis.NEVER),
            trellis.MOST_TOKENS,
        )

    def _arcs_by_source(self) -> trellis.Outgoing:
        with _sorting:
            if self._outgoing is None:
                arcs, first = self.graphs.arcs, np.zeros(len(self.graphs.first_arc) + 1, np.int64)
                target, weight = np.empty_like(arcs.target), np.empty_like(arcs.weight)
                _sort_by_source(self.graphs, first, target, weight)
                self._outgoing = trellis.Outgoing(first[:-1], target, weight)
            return self._outgoing


@kernel
def _sort_by_source(
    graphs: Graphs, first: np.ndarray, target: np.ndarray, weight: np.ndarray
) -> None:
    """Sort the arcs by source with a counting sort, which keeps the order of their targets."""
    source, offsets = graphs.arcs.source, graphs.node_offsets
    bounds = graphs.first_arc[offsets]
    for graph in range(len(offsets) - 1):
        for arc in range(bounds[graph], bounds[graph + 1]):
            first[offsets[graph] + source[arc] + 2] += 1
    for node in range(2, len(first)):
        first[node] += first[node - 1]
    for graph in range(len(offsets) - 1):
        for arc in range(bounds[graph], bounds[graph + 1]):
            node = offsets[graph] + source[arc] + 1
            target[first[node]] = graphs.arcs.target[arc]
            weight[first[node]] = graphs.arcs.weight[arc]
            first[node] += 1
