"""This module aligns utterances to the graphs of their transcripts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.expansion import expand
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.phone_graph import transcript_graph
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.acoustic import Scorer
from icefall_ext.pipeline.cache import BoundedCache
from icefall_ext.search import herest
from icefall_ext.search.interface import Paths, Posteriors, make_search
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import SearchOptions
from icefall_ext.search.trellis import HmmBeam

CACHE_BYTES = 300 << 20


class ShardGraphs(NamedTuple):
    graphs: Graphs
    graph: np.ndarray  # of each utterance; equal transcripts share one
    hmm_beam: HmmBeam = HmmBeam()

    @property
    def nbytes(self) -> int:
        return self.graphs.nbytes


class Aligner:
    """An aligner serves one topology and tree, whose probabilities and pdfs may change.

    With ``herest_beams`` it holds reversed graphs, and serves forward-backward alone.
    """

    def __init__(
        self,
        transcripts: list[tuple[int, ...]],
        lang: Lang,
        topology: Topology,
        tree: Tree,
        options: SearchOptions,
        herest_beams: Sequence[float] = (),
    ) -> None:
        self._transcripts, self._tree, self._options = transcripts, tree, options
        self._lang, self._topology = lang.for_model(topology), topology
        self._herest_beams = herest_beams
        self._cache: BoundedCache[range, ShardGraphs] = BoundedCache(CACHE_BYTES)

    def _compile(self, shard: range) -> ShardGraphs:
        numbers: dict[tuple[int, ...], int] = {}
        graph = [numbers.setdefault(self._transcripts[item], len(numbers)) for item in shard]
        phones = [transcript_graph(self._lang, words) for words in numbers]
        return ShardGraphs(expand(phones, self._topology, self._tree), np.array(graph))

    def _compile_reversed(self, shard: range) -> ShardGraphs:
        graphs, graph, _ = self._compile(shard[::-1])
        mirrored, hmm_beam = herest.reversed_graphs(graphs, self._topology, self._herest_beams)
        return ShardGraphs(mirrored, graph, hmm_beam)

    def viterbi(
        self, shard: range, features: Ragged, topology: Topology, scorer: Scorer
    ) -> tuple[Graphs, Paths]:
        graphs, graph, _ = self._cache.get(shard, self._compile)
        search = make_search(graphs.weighted(topology.probabilities), self._options)
        return graphs, search.viterbi(scorer.score(features, graphs, graph))

    def forward_backward(
        self, shard: range, features: Ragged, topology: Topology, scorer: Scorer
    ) -> Posteriors:
        """Return a shard's posteriors, with counts by transition, from the native engine."""
        backwards = bool(self._herest_beams)
        if backwards:
            features = herest.reversed_frames(features)
        compiler = self._compile_reversed if backwards else self._compile
        graphs, graph, hmm_beam = self._cache.get(shard, compiler)
        search = NativeSearch(graphs.weighted(topology.probabilities), self._options, hmm_beam)
        found = search.forward_backward(scorer.score(features, graphs, graph))
        found = herest.in_order(found, len(features.values)) if backwards else found
        return by_transition(found, graphs, topology)


def by_transition(found: Posteriors, graphs: Graphs, topology: Topology) -> Posteriors:
    """Return the posteriors with counts of the topology's transitions in place of the arcs'."""
    size = len(topology.probabilities) + 1
    counts = np.bincount(graphs.arcs.transition + 1, found.arc_counts, size)
    return found._replace(arc_counts=counts[1:])
