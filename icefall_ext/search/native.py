"""The native engine: numba kernels on the CPU."""

import threading

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.search import trellis
from icefall_ext.search.interface import POSTERIOR_FLOOR, Occupancy, Paths, Posteriors, Scores
from icefall_ext.search.options import SearchOptions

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
        totals, arcs, offsets = trellis.viterbi(
            self.graphs, scores, *self._pruning(scores), self._hmm_beam
        )
        return Paths(totals, Ragged(arcs, offsets))

    def forward_backward(self, scores: Scores, floor: float = POSTERIOR_FLOOR) -> Posteriors:
        totals, frames, pdfs, weights, counts = trellis.forward_backward(
            self.graphs, scores, *self._pruning(scores), self._hmm_beam, floor
        )
        return Posteriors(totals, Occupancy(frames, pdfs, weights), counts)

    def endings(self, scores: Scores, item: int, nodes: np.ndarray) -> np.ndarray:
        """The best score of a path that ends in each of its graph's nodes; -inf where none does."""
        beams, max_active, outgoing = self._pruning(scores)
        room = trellis.room_for(self.graphs, scores, beams)
        _, filled, last, _ = trellis.forward(
            self.graphs,
            scores,
            item,
            beams[item],
            max_active,
            outgoing,
            self._hmm_beam,
            False,
            room,
        )
        row = filled.rows[last + nodes]
        return np.where(row > trellis.POSSIBLE / 2, row.astype(float) + filled.total, -np.inf)

    def _pruning(self, scores: Scores) -> tuple[np.ndarray, int, trellis.Outgoing]:
        """Each utterance's beam in nats, 0 for an exact search, and what a beam search needs."""
        beams = self._options.beams(self._sizes[scores.graph], np.diff(scores.frame_offsets))
        if not beams.any():
            arcs = self.graphs.arcs
            return beams, 0, trellis.Outgoing(self.graphs.first_arc, arcs.target, arcs.weight)
        with _sorting:
            if self._outgoing is None:
                self._outgoing = _by_source(self.graphs)
        return beams, self._options.max_active, self._outgoing


@kernel
def _by_source(graphs: Graphs) -> trellis.Outgoing:
    """A counting sort, which keeps each node's arcs in the order of their targets."""
    source, offsets = graphs.arcs.source, graphs.node_offsets
    first = np.zeros(offsets[-1] + 2, np.int64)
    target, weight = np.empty_like(graphs.arcs.target), np.empty_like(graphs.arcs.weight)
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
    return trellis.Outgoing(first[:-1], target, weight)
