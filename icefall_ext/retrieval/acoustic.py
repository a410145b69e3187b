"""This module scores each term on the frames themselves, by decoding the index's lexicon tree."""

import numpy as np

from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.lang.lang_dir import POSITIONS
from icefall_ext.lang.lexicon_tree import lexicon_tree
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.retrieval.index import Index
from icefall_ext.search.interface import Scores
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import BeamOptions, SearchOptions


class GraphMatcher:
    """A term's score is the log likelihood of its best path, or -inf if the beam lost it."""

    def __init__(self, index: Index, topology: Topology, tree: Tree, beam: BeamOptions) -> None:
        phone, position = np.divmod(index.units.values, POSITIONS)
        numbers = np.array([topology.phones.index(name) for name in index.phones])
        units = index.units.with_values(numbers[phone] * POSITIONS + position)
        graphs, self._ends = lexicon_tree(units, topology, tree)
        self.graph, self._index = DecodingGraph(graphs, [], [], "", {}), index
        self._search = NativeSearch(
            graphs.weighted(topology.probabilities), SearchOptions(**vars(beam))
        )

    def __call__(self, scores: Scores, item: int) -> np.ndarray:
        return self._index.by_term(self._search.endings(scores, item, self._ends))
