"""A graph directory holds the decoding graph of one lexicon, grammar and model structure."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import xxhash

from icefall_ext.data.data_dir import groups_of
from icefall_ext.data.utterance import Utterance
from icefall_ext.lang.closed_sets import ClosedSets
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.phone_graph import JoinedGraphs
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import POSITION, Tree
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import refuse
from icefall_ext.pipeline.files import read_versioned, write_json, write_lines

FORMAT_VERSION = 1


def structure_digest(topology: Topology, tree: Tree) -> str:
    """Return a digest that is equal for models which can share a decoding graph."""
    arrays = (topology.sizes, topology.arcs.values, *tree)
    content = b"".join(np.asarray(array, "<i8").tobytes() for array in arrays)
    return xxhash.xxh3_64_hexdigest(" ".join(topology.phones).encode() + content)


@dataclass(frozen=True)
class DecodingGraph:
    """This holds one decoding graph, or one for each closed set."""

    graphs: Graphs
    words: list[str]
    silent_words: list[str]
    structure: str
    closed_sets: ClosedSets

    @classmethod
    def compile(cls, lang: Lang, lang_dir: Path, topology: Topology, tree: Tree) -> "DecodingGraph":
        from icefall_ext.lang.expansion import expand
        from icefall_ext.lang.fst import compose_lexicon
        from icefall_ext.lang.grammar import read_grammars

        grammars, closed_sets = read_grammars(lang_dir, lang)
        if POSITION not in tree.key:  # The places then change no score, and tell words' times.
            lang = replace(lang, position_dependent=True)
        phones = JoinedGraphs.of(compose_lexicon(lang.for_model(topology), grammars))
        graphs, structure = expand(phones, topology, tree), structure_digest(topology, tree)
        return cls(graphs, lang.words, lang.silent_words, structure, closed_sets)

    def graph_of(self, utterances: Sequence[Utterance]) -> np.ndarray:
        """Return the number of the graph in which each utterance is decoded."""
        if len(self.closed_sets) <= 1:
            return np.zeros(len(utterances), int)
        numbers, names = groups_of(utterances, ["closed_set"])
        known = {name: number for number, name in enumerate(self.closed_sets)}
        refuse([name for name in names if name not in known], "the graph lacks these closed sets:")
        return np.array([known[name] for name in names])[numbers]

    def write(self, directory: Path) -> None:
        write_arrays(directory / "graph.npz", self.graphs.to_arrays())
        write_lines(directory / "words.txt", (f"{w} {n}" for n, w in enumerate(self.words)))
        description = {name: value for name, value in vars(self).items() if name != "graphs"}
        write_json(directory / "graph.json", {"format_version": FORMAT_VERSION, **description})

    @classmethod
    def read(cls, directory: Path) -> "DecodingGraph":
        remedy = "Run utils/mkgraph.sh."
        stored = read_versioned(directory / "graph.json", "graph", FORMAT_VERSION, remedy)
        del stored["format_version"]
        return cls(Graphs.from_arrays(read_arrays(directory / "graph.npz")), **stored)
