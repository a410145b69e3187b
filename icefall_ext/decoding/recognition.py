"""This module finds the best words for each utterance of a data set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from icefall_ext.data.ctm import Timed
from icefall_ext.data.data_dir import groups_of
from icefall_ext.decoding.confidence import Confidences, Details
from icefall_ext.decoding.options import Passes, Weights
from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.models.acoustic import AcousticModel, Scorer, shard_frames_for
from icefall_ext.models.gmm.fmllr import estimate_adaptation
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.options import FmllrChanges, FmllrOptions
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.search.interface import (
    Occupancy,
    Paths,
    Scores,
    Search,
    as_posteriors,
    make_search,
)
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import BeamOptions, SearchOptions
from icefall_ext.search.sweep import Sweep, median_setting

ADAPTATION_PASSES = 2


class Hypotheses(NamedTuple):
    totals: np.ndarray  # -inf where no path fits
    words: Ragged  # numbers in the graph's words
    details: Details | None = None

    def spelled(self, words: Sequence[str]) -> list[list[str]]:
        return [[words[number] for number in numbers.tolist()] for numbers in self.words]

    def timed(self, words: Sequence[str], frame_shift: float) -> list[list[Timed]]:
        """Return each utterance's words from a detailed search, with their times in seconds."""
        assert self.details
        marks = self.details.marks.values
        start, end = (marks[name].astype(float) * frame_shift for name in ("start", "end"))
        spelled = [words[number] for number in self.words.values.tolist()]
        columns = start.tolist(), end.tolist(), marks["confidence"].tolist()
        rows = list(zip(spelled, *columns, strict=True))
        return [rows[first:last] for first, last in pairwise(self.words.offsets.tolist())]

    @property
    def posteriors(self) -> Ragged:
        assert self.details
        return self.details.posteriors


Decoded = tuple[Hypotheses, np.ndarray]  # with the index of the variant that won each utterance
Finder = Callable[[Scores, np.ndarray], Hypotheses]  # It also gets the lengths of the features.


@dataclass
class Decoder:
    model: AcousticModel
    graph: DecodingGraph
    dataset: Dataset
    options: SearchOptions
    known_variant: bool = False

    def __post_init__(self) -> None:
        self._graph_of = self.graph.graph_of(self.dataset.utterances)
        self.frames = Frames(self.dataset, self.model.pipeline, shard_frames_for(self.graph.graphs))

    @classmethod
    def prepared(
        cls,
        model: AcousticModel,
        graph: DecodingGraph,
        dataset: Dataset,
        passes: Passes,
        weights: Weights,
    ) -> "Decoder":
        """Return a decoder that has adapted, if it is to, by those fields that the data has."""
        decoder = cls(model, graph, dataset, passes.search)
        if fmllr := passes.fmllr:
            known = [by for by in fmllr.adapt_by if all(u.field(by) for u in dataset.utterances)]
            decoder.adapt(weights, replace(fmllr, adapt_by=tuple(known)))
        return decoder

    def search(self, weights: Weights, adapting: FmllrOptions | None = None) -> Search:
        """Return the search for these weights. One that estimates fMLLR prunes harder."""
        graphs = self.graph.graphs.weighted(self.model.topology.probabilities, *weights)
        return make_search(graphs, self._pruning(weights, adapting))

    def _pruning(self, weights: Weights, adapting: FmllrOptions | None = None) -> SearchOptions:
        nodes = int(np.diff(self.graph.graphs.node_offsets).max())
        rough = BeamOptions(adapting.adapt_beam, adapting.adapt_max_active) if adapting else None
        is_closed = bool(self.graph.closed_sets)
        return self.options.for_decoding(nodes, is_closed, weights.lm_weight, rough)

    def scorers(self) -> dict[str, Scorer]:
        return self.model.scorers(adapted=bool(self.frames.adaptation))

    def scores(self, shard: range, features: Ragged, scorer: Scorer) -> Scores:
        return scorer.score(features, self.graph.graphs, self._graph_of[shard.start : shard.stop])

    def adapt(self, weights: Weights, options: FmllrOptions) -> None:
        """Estimate fMLLR transforms from the decoder's own hypotheses, in two passes."""
        model, search = self.model, self.search(weights, options)
        if not isinstance(model, Model):
            raise UserError(f"a {model.kind} model cannot adapt to speakers. Use --adapt auto.")

        def occupancy(shard: range) -> Occupancy:
            gmm = model.gmm if self.frames.adaptation else model.unadapted or model.gmm
            scores = self.scores(shard, self.frames[shard], gmm)
            paths = search.viterbi(scores)
            return as_posteriors(search.graphs, paths, scores.frame_offsets).occupancy

        for _ in range(ADAPTATION_PASSES):
            self.frames.adapt(estimate_adaptation(self.frames, model, occupancy, options))

    def recognise(self, weights: Weights, detailed: bool = False) -> Decoded:
        """Return each utterance's words, and the index of the model variant that won.

        The details are the words' times and confidences, and a closed set's posteriors.
        """
        return self._decoded([weights], detailed)[0]

    def sweep(self, settings: Sequence[Weights]) -> list[list[list[str]]]:
        """Return each utterance's words for each setting, from the lattice of one search."""
        return [found.spelled(self.graph.words) for found, _ in self._decoded(settings)]

    def _finder(self, weights: Weights, detailed: bool) -> Finder:
        search = self.search(weights)
        if not detailed:
            return lambda scores, _: _hypotheses(search, search.viterbi(scores))
        native = search
        if not isinstance(native, NativeSearch):
            native = NativeSearch(search.graphs, self._pruning(weights))
        confidences = Confidences(self.model, self.graph, search, native)
        return lambda scores, lengths: _hypotheses(search, *confidences.search(scores, lengths))

    def _decoded(self, settings: Sequence[Weights], detailed: bool = False) -> list[Decoded]:
        """Decode under each setting. Closed sets and k2 take a search for each."""
        sweep, finders = None, []
        if settings[1:] and self.options.engine == "native" and not self.graph.closed_sets:
            search = self.search(Weights(*median_setting(settings)))
            assert isinstance(search, NativeSearch)
            sweep = Sweep(self.graph.graphs, search, settings)
        else:
            finders = [self._finder(weights, detailed) for weights in settings]
        scorers = list(self.scorers().values())
        known = self._known_variants() if self.known_variant and scorers[1:] else None

        def decode(shard: range, features: Ragged, scorer: Scorer) -> list[Hypotheses]:
            scores = self.scores(shard, features, scorer)
            if sweep:
                return [Hypotheses(*pair) for pair in sweep.best_words(scores)]
            return [self._search_shard(one, shard, features, scorer, scores) for one in finders]

        def work(shard: range) -> list[Decoded]:
            features = self.frames[shard]
            choice = None if known is None else known[shard.start : shard.stop]
            by_scorer = [decode(shard, features, scorer) for scorer in scorers]
            return [_choose(candidates, choice) for candidates in zip(*by_scorer, strict=True)]

        return [
            (_joined([found for found, _ in parts]), np.concatenate([won for _, won in parts]))
            for parts in zip(*self.frames.map(work, "decoding"), strict=True)
        ]

    def _search_shard(
        self, find: Finder, shard: range, features: Ragged, scorer: Scorer, scores: Scores
    ) -> Hypotheses:
        """Search a shard. If a token is too short for its closed set, repeat its frames."""
        found = find(scores, features.lengths)
        for repeats in (2, 4, 16, 256, 4096) if self.graph.closed_sets else ():
            failed = np.isinf(found.totals)
            if not failed.any():
                break
            silence = np.zeros((1, scorer.dim))
            slower = [
                np.repeat(frames if len(frames) else silence, repeats if again else 0, axis=0)
                for frames, again in zip(features, failed, strict=True)
            ]
            retried = find(self.scores(shard, Ragged.of(slower), scorer), features.lengths)
            found = _choose([found, retried], failed.astype(int))[0]
        return found

    def _known_variants(self) -> np.ndarray:
        assert isinstance(self.model, Model)
        field, variants = self.model.variant_field, list(self.model.variants)
        numbers, names = groups_of(self.dataset.utterances, [field])
        refuse([name for name in names if name not in variants], f"the model has no such {field}:")
        return np.array([variants.index(name) for name in names])[numbers]


def usual_passes(model: AcousticModel, search: SearchOptions = SearchOptions()) -> Passes:
    """Return how steps/decode.sh decodes a model unless it is told otherwise."""
    fmllr = FmllrChanges().for_model(model.history) if model.is_speaker_adapted else None
    return Passes(search, fmllr)


def _hypotheses(search: Search, paths: Paths, details: Details | None = None) -> Hypotheses:
    labels = paths.arcs.with_values(search.graphs.arcs.word[paths.arcs.values])
    return Hypotheses(paths.totals, labels.where(labels.values > 0), details)


def _joined(parts: Sequence[Hypotheses]) -> Hypotheses:
    totals = np.concatenate([part.totals for part in parts])
    columns = zip(*(part.details or () for part in parts), strict=True)
    details = Details(*map(Ragged.joined, columns)) if parts[0].details else None
    return Hypotheses(totals, Ragged.joined([part.words for part in parts]), details)


def _choose(candidates: Sequence[Hypotheses], choice: np.ndarray | None) -> Decoded:
    if choice is None:
        choice = np.argmax([candidate.totals for candidate in candidates], axis=0)
    (totals, words, details), count = _joined(candidates), len(choice)
    rows = choice * count + np.arange(count)
    details = details and Details(*(column.take(rows) for column in details))
    return Hypotheses(totals[rows], words.take(rows), details), choice
