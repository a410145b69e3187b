"""This module ranks the terms of an index for each utterance, by each method."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from icefall_ext.decoding.decode_dir import read_model_and_graph
from icefall_ext.decoding.options import Weights
from icefall_ext.decoding.recognition import Decoder, usual_passes
from icefall_ext.features.dataset import Dataset
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.lang.lang_dir import POSITIONS
from icefall_ext.lang.lexicon_tree import lexicon_tree
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.options import WEIGHTS
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.retrieval.index import Index, best_first
from icefall_ext.retrieval.matching import EditMatcher, TrigramMatcher
from icefall_ext.retrieval.options import (
    METHODS,
    PHONE_GRAPH,
    PHONE_TUNING,
    RankingOptions,
    phone_recogniser_files,
)
from icefall_ext.scoring.options import CONFUSIONS
from icefall_ext.scoring.phones import read_confusions, read_merges
from icefall_ext.search.interface import Scores
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import SearchOptions

T = TypeVar("T")


class Hit(NamedTuple):
    term: str
    score: float  # higher is better, on the method's own scale


class GraphMatcher:
    """This scores each term on the frames themselves, by decoding the index's lexicon tree.

    A term's score is the log likelihood of its best path, or -inf if the beam lost it.
    """

    def __init__(self, index: Index, topology: Topology, tree: Tree, beam: SearchOptions) -> None:
        phone, position = np.divmod(index.units.values, POSITIONS)
        numbers = np.array([topology.phones.index(name) for name in index.phones])
        units = index.units.with_values(numbers[phone] * POSITIONS + position)
        graphs, self._ends = lexicon_tree(units, topology, tree)
        self.graph, self._index = DecodingGraph(graphs, [], [], "", {}), index
        self._search = NativeSearch(graphs.weighted(topology.probabilities), beam)

    def __call__(self, scores: Scores, item: int) -> np.ndarray:
        return self._index.by_term(self._search.endings(scores, item, self._ends))

    def each(
        self, model: AcousticModel, dataset: Dataset, keep: Callable[[np.ndarray], T]
    ) -> list[T]:
        """Pass each utterance's scores to ``keep``. A term takes its best of the variants."""
        decoder = _decoder(model, self.graph, Weights(), dataset)

        def work(shard: range) -> list[T]:
            features = decoder.frames[shard]
            scores = [decoder.scores(shard, features, one) for one in decoder.scorers().values()]
            items = range(len(shard))
            return [keep(np.max([self(own, item) for own in scores], axis=0)) for item in items]

        label = "searching" if len(decoder.frames.shards) > 1 else ""
        return [kept for part in decoder.frames.map(work, label) for kept in part]


def _decoder(
    model: AcousticModel, graph: DecodingGraph, weights: Weights, dataset: Dataset
) -> Decoder:
    """Return a decoder. A speaker-adapted model adapts if a speaker has several queries."""
    passes = usual_passes(model)
    if len(dataset.speakers[1]) == len(dataset.utterances):
        passes = passes._replace(fmllr=None)
    return Decoder.prepared(model, graph, dataset, passes, weights)


class Ranker:
    def __init__(
        self, model_dir: Path, index_dir: Path, methods: Sequence[str], options: RankingOptions
    ) -> None:
        if not methods or not set(methods) <= set(METHODS):
            raise UserError(f"the method must be one of {', '.join(METHODS)}.")
        self.model = model = AcousticModel.read(model_dir)
        self.index = index = Index.read(index_dir)
        refuse(
            [phone for phone in index.phones if phone not in model.topology.phones],
            f"{index_dir} needs a lexicon in the phones of {model_dir}. For stress digits, make it "
            "with --strip-stress true. The model lacks:",
        )
        beam = SearchOptions(beam=options.beam, max_active=options.max_active)
        self._lexicon = (
            GraphMatcher(index, model.topology, model.tree, beam) if "graph" in methods else None
        )
        tuning, merged = model_dir / PHONE_TUNING, read_merges(options.merge, model.topology.phones)
        makers: dict[str, Callable[[], Callable[[Sequence[str]], np.ndarray]]] = {
            "trigram": lambda: TrigramMatcher(index, merged),
            "dp": lambda: EditMatcher.plain(index, merged),
            "learned": lambda: EditMatcher.learned(index, read_confusions(tuning / CONFUSIONS)),
        }
        if makers.keys() & methods:
            missing = [path for path in phone_recogniser_files(model_dir) if not path.exists()]
            refuse(
                [str(path) for path in missing if path.name != CONFUSIONS],
                "every method but graph needs a phone recogniser. Run the model's recipe with "
                "--phones true, for these files:",
            )
            if missing and "learned" in methods:
                raise UserError(
                    f"the method learned needs {missing[0]}, which tuning counts. "
                    "Run the model's recipe with --tune true."
                )
            self._phones = read_model_and_graph(model_dir, model_dir / PHONE_GRAPH)[1]
            self._weights = Weights.read(tuning / WEIGHTS)
        self._matchers = {method: makers[method]() for method in methods if method in makers}

    def rank(self, dataset: Dataset, count: int) -> dict[str, list[list[Hit]]]:
        """Return at most ``count`` terms for each utterance, by method."""
        found = {}
        if self._matchers:
            decoder = _decoder(self.model, self._phones, self._weights, dataset)
            strings = decoder.recognise(self._weights)[0].spelled(self._phones.words)
            for method, matcher in self._matchers.items():
                found[method] = [self._hits(matcher(s), count) if s else [] for s in strings]
        if self._lexicon:
            found["graph"] = self._lexicon.each(self.model, dataset, lambda s: self._hits(s, count))
        return found

    def _hits(self, scores: np.ndarray, count: int) -> list[Hit]:
        terms = self.index.terms
        return [Hit(terms[k], float(scores[k]) + 0.0) for k in best_first(scores, count).tolist()]
