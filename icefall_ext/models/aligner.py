"""This module aligns utterances to the graphs of their transcripts."""

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.expansion import expand
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.phone_graph import WordGraphs
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.acoustic import Scoring
from icefall_ext.pipeline.cache import BoundedCache
from icefall_ext.search import herest
from icefall_ext.search.interface import Paths, Posteriors, make_search
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import AlignmentOptions, SearchOptions
from icefall_ext.search.trellis import HmmBeam

CACHE_BYTES = 300 << 20
LONG_UTTERANCE = 6000  # frames
_long_search = threading.Lock()


def _in_turn(features: Ragged) -> AbstractContextManager[object]:
    """Let one thread at a time align long utterances, so that more jobs need no more memory."""
    return _long_search if features.lengths.max(initial=0) > LONG_UTTERANCE else nullcontext()


class ShardGraphs(NamedTuple):
    graphs: Graphs
    graph: np.ndarray  # of each utterance; equal transcripts share one
    hmm_beam: HmmBeam

    @property
    def nbytes(self) -> int:
        return self.graphs.nbytes


@dataclass
class Aligner:
    """An aligner serves one topology and tree, whose probabilities and pdfs may change.

    With ``herest_beams`` it holds reversed graphs, and serves forward-backward alone.
    """

    transcripts: list[tuple[int, ...]]
    lang: Lang  # with the topology's numbering of the phones
    topology: Topology
    tree: Tree
    options: SearchOptions
    herest_beams: Sequence[float]

    def __post_init__(self) -> None:
        self._cache: BoundedCache[range, ShardGraphs] = BoundedCache(CACHE_BYTES)
        self._words = WordGraphs.of(self.lang, set(chain.from_iterable(self.transcripts)))

    def _compile(self, shard: range) -> ShardGraphs:
        numbers: dict[tuple[int, ...], int] = {}
        items = shard[::-1] if self.herest_beams else shard
        graph = np.array([numbers.setdefault(self.transcripts[n], len(numbers)) for n in items])
        phones = self._words.transcripts(numbers)
        graphs, hmm_beam = expand(phones, self.topology, self.tree), HmmBeam()
        if self.herest_beams:
            graphs, hmm_beam = herest.reversed_graphs(graphs, self.topology, self.herest_beams)
        return ShardGraphs(graphs, graph, hmm_beam)

    def viterbi(
        self, shard: range, features: Ragged, topology: Topology, score: Scoring
    ) -> tuple[Graphs, Paths]:
        graphs, graph, _ = self._cache.get(shard, self._compile)
        options = AlignmentOptions(**vars(self.options))
        search = make_search(graphs.weighted(topology.probabilities), options)
        with _in_turn(features):
            return graphs, search.viterbi(score(features, graphs, graph))

    def forward_backward(
        self, shard: range, features: Ragged, topology: Topology, score: Scoring
    ) -> Posteriors:
        """Return a shard's posteriors, with counts by transition, from the native engine."""
        if self.herest_beams:
            features = herest.reversed_frames(features)
        graphs, graph, hmm_beam = self._cache.get(shard, self._compile)
        search = NativeSearch(graphs.weighted(topology.probabilities), self.options, hmm_beam)
        with _in_turn(features):
            found = search.forward_backward(score(features, graphs, graph))
        found = herest.in_order(found, len(features.values)) if self.herest_beams else found
        return by_transition(found, graphs, topology)


def by_transition(found: Posteriors, graphs: Graphs, topology: Topology) -> Posteriors:
    """Return the posteriors with counts of the topology's transitions in place of the arcs'."""
    size = len(topology.probabilities) + 1
    counts = np.bincount(graphs.arcs.transition + 1, found.arc_counts, size)
    return found._replace(arc_counts=counts[1:])
