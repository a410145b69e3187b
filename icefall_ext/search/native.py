"""The native engine: numba kernels on the CPU."""

import numpy as np

from icefall_ext.kernels.ragged import Ragged, offsets_of, owners
from icefall_ext.lang.graph import Graphs
from icefall_ext.search import trellis
from icefall_ext.search.interface import POSTERIOR_FLOOR, Occupancy, Paths, Posteriors, Scores
from icefall_ext.search.options import SearchOptions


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

    def _pruning(self, scores: Scores) -> tuple[np.ndarray, int, trellis.Outgoing]:
        """Each utterance's beam in nats, 0 for an exact search, and what a beam search needs."""
        beams = self._options.beams(self._sizes[scores.graph], np.diff(scores.frame_offsets))
        if not beams.any():
            arcs = self.graphs.arcs
            return beams, 0, trellis.Outgoing(self.graphs.first_arc, arcs.target, arcs.weight)
        if self._outgoing is None:
            self._outgoing = _by_source(self.graphs)
        return beams, self._options.max_active, self._outgoing


def _by_source(graphs: Graphs) -> trellis.Outgoing:
    bases = graphs.node_offsets[owners(graphs.node_offsets)]
    sources = bases[graphs.entered()] + graphs.arcs.source
    order = np.argsort(sources, kind="stable")
    first = offsets_of(np.bincount(sources, minlength=len(bases)))
    return trellis.Outgoing(first, graphs.arcs.target[order], graphs.arcs.weight[order])
