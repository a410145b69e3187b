"""This module gives the words of the best paths their times and confidences."""

from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged, row_ids
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.lang.lang_dir import BEGIN, SINGLE
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.search.competitors import LEAST_ALTERNATIVE_WEIGHT, Suffixes, paths_and_competitors
from icefall_ext.search.interface import Paths, Scores, Search
from icefall_ext.search.native import NativeSearch

# These were chosen on held-out training speakers. docs/confidences.md has the figures.
SCALE = 1 / 24
SLOPE, BIAS, MARGIN = 0.82, 0.33, 0.0065
LABEL_SLACK = 10  # frames by which a competing path's word may lie outside the best path's
# Times are in frames of the features.
MARK = np.dtype([("start", "f4"), ("end", "f4"), ("confidence", "f4")])
POSTERIOR = np.dtype([("alternative", "i4"), ("posterior", "f4")])


class Details(NamedTuple):
    marks: Ragged  # of MARK, one for each word
    posteriors: Ragged  # of POSTERIOR, for a closed set's alternatives that are not negligible


class Confidences:
    """This searches as the decoder does, and also returns the details. Threads may share it."""

    def __init__(
        self, model: AcousticModel, graph: DecodingGraph, search: Search, native: NativeSearch
    ) -> None:
        self._search, self._native = search, native
        self._is_speech = np.append(~model.silence_pdfs, False)  # by pdf, and then for NULL
        self._enters = np.append(model.topology.cells[:, 1] == 0, False)  # by transition
        numbers = {word: n for n, word in enumerate(graph.words) if word not in graph.silent_words}
        self._sets = [
            [[numbers[word] for word in text.split() if word in numbers] for text in own]
            for own in graph.closed_sets.values()
        ]
        self._suffixes = Suffixes.of(self._sets)

    def search(self, scores: Scores, lengths: np.ndarray) -> tuple[Paths, Details]:
        """Search utterances whose features have these lengths. Their scores may have others."""
        paths, found = paths_and_competitors(self._native, scores, self._suffixes, SCALE)
        if self._search is not self._native:
            paths = self._search.viterbi(scores)
        graphs = self._native.graphs
        words, offsets = _timed_words(
            graphs,
            scores.graph,
            paths.arcs.values,
            paths.arcs.offsets,
            self._enters,
            self._is_speech,
        )
        marks = Ragged(np.empty(len(words), MARK), offsets)
        stretch = np.repeat(lengths / np.maximum(np.diff(scores.frame_offsets), 1), marks.lengths)
        marks.values["start"], marks.values["end"] = words[:, 2] * stretch, words[:, 3] * stretch
        if not self._sets:
            posteriors = _word_posteriors(words, offsets, found.values, found.offsets)
            marks.values["confidence"] = calibrated(posteriors)
            return paths, Details(marks, Ragged(np.empty(0, POSTERIOR), np.zeros_like(offsets)))
        alternatives = _alternative_posteriors(found)
        shares = self._agreeing(Ragged(words[:, 0], offsets), alternatives, scores.graph)
        marks.values["confidence"] = calibrated(shares)
        return paths, Details(marks, alternatives)

    def _agreeing(self, words: Ragged, alternatives: Ragged, sets: np.ndarray) -> np.ndarray:
        """Return for each word the posterior of the alternatives that have it in its place."""
        shares, labels, offsets = [0.0] * len(words.values), words.values.tolist(), words.offsets
        items = row_ids(alternatives.offsets)
        columns = sets[items].tolist(), offsets[items].tolist(), offsets[items + 1].tolist()
        rows = zip(alternatives.values.tolist(), *columns, strict=True)
        for (number, posterior), own, first, last in rows:
            for place, word in zip(range(first, last), self._sets[own][number], strict=False):
                shares[place] += posterior * (labels[place] == word)
        return np.array(shares)


def calibrated(posteriors: np.ndarray) -> np.ndarray:
    """Return the probabilities that words with these posteriors are right.

    A posterior knows only the competitors that the model and the search allow, so it is too sure.
    """
    posteriors = np.clip(posteriors, 0, 1)
    odds = np.exp(BIAS) * ((posteriors + MARGIN) / (1 - posteriors + MARGIN)) ** SLOPE
    return np.asarray(odds / (1 + odds))


def _alternative_posteriors(found: Ragged) -> Ragged:
    """Return each utterance's alternatives with their posteriors, the likeliest first."""
    items, labels, weights = row_ids(found.offsets), found.values["label"], found.values["weight"]
    order = np.lexsort((labels, -weights, items))
    _, first = np.unique((items << 32 | labels)[order], return_index=True)
    best = order[np.sort(first)]
    table = np.empty(len(best), POSTERIOR)
    table["alternative"] = labels[best]
    table["posterior"] = weights[best] / np.bincount(items[best], weights[best])[items[best]]
    rows = Ragged(table, np.searchsorted(items[best], np.arange(len(found) + 1)))
    return rows.where(table["posterior"] >= LEAST_ALTERNATIVE_WEIGHT)


@kernel
def _timed_words(
    graphs: Graphs,
    graph: np.ndarray,
    arcs: np.ndarray,
    offsets: np.ndarray,
    enters: np.ndarray,
    is_speech: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of each word's label, the label's frame, and its start and end, with offsets.

    A label lies wherever its word becomes certain, so the phones' places in their words give the
    times. A word spans its frames that are not silence or CTC's blank.
    """
    word, pdf, position = graphs.arcs.word, graphs.nodes.pdf, graphs.nodes.position
    bounds = np.zeros(len(offsets), np.int64)
    for item in range(len(graph)):
        bounds[item + 1] = bounds[item]
        for arc in arcs[offsets[item] : offsets[item + 1]]:
            bounds[item + 1] += word[arc] > 0
    words = np.zeros((bounds[-1], 4), np.int32)
    for item in range(len(graph)):
        own, base = words[bounds[item] : bounds[item + 1]], graphs.node_offsets[graph[item]]
        # In a graph whose phones do not tell their places, the labels must do.
        for by_label in range(2):
            t = labels = spans = 0
            begins = True
            for arc in arcs[offsets[item] : offsets[item + 1]]:
                node = base + graphs.arcs.target[arc]
                if word[arc]:
                    own[labels, 0], own[labels, 1] = word[arc], t
                    if by_label:
                        own[labels, 2] = own[labels, 3] = t
                    labels += 1
                if enters[graphs.arcs.transition[arc]]:
                    begins |= (position[node] == SINGLE) | (position[node] == BEGIN)
                if is_speech[pdf[node]]:
                    spans = labels if by_label else spans + begins
                    if 0 < spans <= len(own):
                        if begins and not by_label:
                            own[spans - 1, 2] = t
                        own[spans - 1, 3] = t + 1
                    begins = False
                t += pdf[node] >= 0
            if spans == labels:
                break
    return words, bounds


@kernel
def _word_posteriors(
    words: np.ndarray, offsets: np.ndarray, competitors: np.ndarray, bounds: np.ndarray
) -> np.ndarray:
    """Give each competitor's weight to the nearest word of the best path with its label."""
    posteriors = np.zeros(len(words))
    for item in range(len(offsets) - 1):
        first, last = offsets[item], offsets[item + 1]
        after = last  # the first word whose label lies after the competitor, which go back in time
        for other in competitors[bounds[item] : bounds[item + 1]]:
            while after > first and words[after - 1, 1] > other.frame:
                after -= 1
            nearest, least = -1, 1 << 30
            for k in range(max(after - 2, first), min(after + 2, last)):
                distance = abs(words[k, 1] - other.frame)
                is_near = distance <= words[k, 3] - words[k, 2] + LABEL_SLACK
                if words[k, 0] == other.label and is_near and distance < least:
                    nearest, least = k, distance
            if nearest >= 0:
                posteriors[nearest] += other.weight
    return posteriors
