"""The search of utterances in the graphs of their transcripts."""

from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.expansion import expand
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.phone_graph import transcript_graph
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.gmm import Gmm
from icefall_ext.pipeline.cache import BoundedCache
from icefall_ext.search.interface import Scores, Search, make_search
from icefall_ext.search.options import SearchOptions

CACHE_BYTES = 300 << 20


class ShardGraphs(NamedTuple):
    graphs: Graphs
    graph: np.ndarray  # of each utterance; equal transcripts share one

    @property
    def nbytes(self) -> int:
        return self.graphs.nbytes


class Aligner:
    """For one structure of topology and tree, whose probabilities and pdfs may change."""

    def __init__(
        self,
        transcripts: list[tuple[int, ...]],
        lang: Lang,
        topology: Topology,
        tree: Tree,
        options: SearchOptions,
    ) -> None:
        self._transcripts, self._tree, self._options = transcripts, tree, options
        self._lang, self._topology = lang.for_model(topology), topology
        self._cache: BoundedCache[range, ShardGraphs] = BoundedCache(CACHE_BYTES)

    def _compile(self, shard: range) -> ShardGraphs:
        numbers: dict[tuple[int, ...], int] = {}
        graph = [numbers.setdefault(self._transcripts[item], len(numbers)) for item in shard]
        phones = [transcript_graph(self._lang, words) for words in numbers]
        return ShardGraphs(expand(phones, self._topology, self._tree), np.array(graph))

    def prepare(
        self, shard: range, features: Ragged, topology: Topology, gmm: Gmm
    ) -> tuple[Search, Scores]:
        graphs, graph = self._cache.get(shard, self._compile)
        search = make_search(graphs.weighted(topology.probabilities), self._options)
        return search, gmm.score(features, graphs, graph)
