"""This module finds the best words for each utterance of a data set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from icefall_ext.data.data_dir import groups_of
from icefall_ext.decoding.options import Passes, Weights
from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.models.acoustic import AcousticModel, Scorer, shard_frames_for
from icefall_ext.models.gmm.fmllr import estimate_adaptation
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.options import FmllrChanges, FmllrOptions
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.search.interface import Occupancy, Scores, Search, as_posteriors, make_search
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.options import (
    DECODING_BEAM,
    LARGEST_EXACT_GRAMMAR,
    LARGEST_EXACT_GRAPH,
    MOST_ACTIVE_IN_DECODING,
    NATS_PER_BEAM,
    SearchOptions,
)
from icefall_ext.search.sweep import Sweep, median_setting

ADAPTATION_PASSES = 2
ROUGH_BEAM, ROUGH_ACTIVE = 0.75, 0.25  # shares of the last pass's, in those passes


class Hypotheses(NamedTuple):
    totals: np.ndarray  # -inf where no path fits
    words: Ragged  # numbers in the graph's words

    def spelled(self, words: Sequence[str]) -> list[list[str]]:
        return [[words[number] for number in numbers.tolist()] for numbers in self.words]


Decoded = tuple[Hypotheses, np.ndarray]  # with the index of the variant that won each utterance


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
        largest = LARGEST_EXACT_GRAPH if self.graph.closed_sets else LARGEST_EXACT_GRAMMAR
        large = np.diff(graphs.node_offsets).max() > largest
        beam = self.options.beam or (DECODING_BEAM if large else 0.0)
        active = self.options.max_active or MOST_ACTIVE_IN_DECODING
        if adapting:
            beam = adapting.adapt_beam or beam * ROUGH_BEAM
            active = adapting.adapt_max_active or math.ceil(active * ROUGH_ACTIVE)
        # A heavier grammar needs a wider beam, or words would be pruned as they begin.
        beam *= max(weights.lm_weight / NATS_PER_BEAM, 1)
        return make_search(graphs, replace(self.options, beam=beam, max_active=active))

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

    def recognise(self, weights: Weights) -> Decoded:
        """Return each utterance's words, and the index of the model variant that won."""
        return self._decoded([weights])[0]

    def sweep(self, settings: Sequence[Weights]) -> list[list[list[str]]]:
        """Return each utterance's words for each setting, from the lattice of one search."""
        return [found.spelled(self.graph.words) for found, _ in self._decoded(settings)]

    def _decoded(self, settings: Sequence[Weights]) -> list[Decoded]:
        """Decode under each setting. Closed sets and k2 take a search for each."""
        sweep, searches = None, []
        if settings[1:] and self.options.engine == "native" and not self.graph.closed_sets:
            search = self.search(Weights(*median_setting(settings)))
            assert isinstance(search, NativeSearch)
            sweep = Sweep(self.graph.graphs, search, settings)
        else:
            searches = [self.search(weights) for weights in settings]
        scorers = list(self.scorers().values())
        known = self._known_variants() if self.known_variant and scorers[1:] else None

        def decode(shard: range, features: Ragged, scorer: Scorer) -> list[Hypotheses]:
            scores = self.scores(shard, features, scorer)
            if sweep:
                return [Hypotheses(*pair) for pair in sweep.best_words(scores)]
            return [self._search_shard(one, shard, features, scorer, scores) for one in searches]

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
        self, search: Search, shard: range, features: Ragged, scorer: Scorer, scores: Scores
    ) -> Hypotheses:
        """Search a shard. If a token is too short for its closed set, repeat its frames."""
        found = _best_words(search, scores)
        for repeats in (2, 4, 16, 256, 4096) if self.graph.closed_sets else ():
            failed = np.isinf(found.totals)
            if not failed.any():
                break
            silence = np.zeros((1, scorer.dim))
            slower = [
                np.repeat(frames if len(frames) else silence, repeats if again else 0, axis=0)
                for frames, again in zip(features, failed, strict=True)
            ]
            retried = _best_words(search, self.scores(shard, Ragged.of(slower), scorer))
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


def _best_words(search: Search, scores: Scores) -> Hypotheses:
    totals, arcs = search.viterbi(scores)
    labels = arcs.with_values(search.graphs.arcs.word[arcs.values])
    return Hypotheses(totals, labels.where(labels.values > 0))


def _joined(parts: Sequence[Hypotheses]) -> Hypotheses:
    totals = np.concatenate([part.totals for part in parts])
    return Hypotheses(totals, Ragged.joined([part.words for part in parts]))


def _choose(candidates: Sequence[Hypotheses], choice: np.ndarray | None) -> Decoded:
    if choice is None:
        choice = np.argmax([candidate.totals for candidate in candidates], axis=0)
    everything, rows = _joined(candidates), choice * len(choice) + np.arange(len(choice))
    return Hypotheses(everything.totals[rows], everything.words.take(rows)), choice
