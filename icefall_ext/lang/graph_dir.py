"""A graph directory: the decoding graph of one lexicon, grammar and model structure."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.files import read_versioned, write_json, write_lines

FORMAT_VERSION = 1


def structure_digest(topology: Topology, tree: Tree) -> str:
    """Equal for models that can share a graph."""
    arrays = (topology.sizes, topology.arcs.values, *tree)
    content = b"".join(np.asarray(array, "<i8").tobytes() for array in arrays)
    return xxhash.xxh3_64_hexdigest(" ".join(topology.phones).encode() + content)


@dataclass(frozen=True)
class DecodingGraph:
    graphs: Graphs
    words: list[str]
    silent_words: list[str]
    structure: str

    @classmethod
    def compile(cls, lang: Lang, grammar: Path, topology: Topology, tree: Tree) -> "DecodingGraph":
        from icefall_ext.lang.expansion import expand
        from icefall_ext.lang.fst import compose_lexicon
        from icefall_ext.lang.grammar import read_grammar

        phones = compose_lexicon(lang.for_model(topology), read_grammar(grammar, lang))
        graphs = expand([phones], topology, tree)
        return cls(graphs, lang.words, lang.silent_words, structure_digest(topology, tree))

    def write(self, directory: Path) -> None:
        write_arrays(directory / "graph.npz", self.graphs.to_arrays())
        write_lines(directory / "words.txt", (f"{w} {n}" for n, w in enumerate(self.words)))
        description = {
            "format_version": FORMAT_VERSION,
            "structure": self.structure,
            "silent_words": self.silent_words,
            "words": self.words,
        }
        write_json(directory / "graph.json", description)

    @classmethod
    def read(cls, directory: Path) -> "DecodingGraph":
        remedy = "Run utils/mkgraph.sh."
        stored = read_versioned(directory / "graph.json", "graph", FORMAT_VERSION, remedy)
        graphs = Graphs.from_arrays(read_arrays(directory / "graph.npz"))
        return cls(graphs, stored["words"], stored["silent_words"], stored["structure"])
