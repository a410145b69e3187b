"""This module turns a lattice of frames into one whose arcs are whole words and silences.

Kaldi's programs take a word's times from its arc. A decoding graph has the label wherever the word
becomes certain, so the arcs are cut by the phones' places in their words instead. A word keeps its
best start after each word that may precede it, which is the word pair approximation.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from icefall_ext.decoding.options import Weights
from icefall_ext.lang.epsilon_free import FINAL, EpsilonFree
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.lang_dir import BEGIN, SINGLE
from icefall_ext.lang.topology import Topology

Words = tuple[int, ...]
# source, target, arc of the epsilon-free graph, grammar cost, acoustic and transition cost
FrameArc = tuple[int, int, int, float, float]


class Span(NamedTuple):
    """This is a path from the start of a word or a silence."""

    total: float  # the weighted cost since the utterance's start
    origin: int  # a state of the word lattice
    grammar: float
    acoustic: float
    frames: Any  # the last frame's label and the frames before it, as nested pairs


class WordAligner:
    def __init__(
        self, flat: EpsilonFree, graphs: Graphs, topology: Topology, weights: Weights
    ) -> None:
        self._weights, self._words = weights, flat.words(graphs)
        emits = flat.entered != FINAL
        self._labels = np.where(emits, graphs.nodes.pdf[flat.entered] + 1, 0)
        last = np.zeros(len(emits), int)
        last[emits] = flat.route.values[flat.route.offsets[1:][emits] - 1]
        phone, row, _ = topology.cells[graphs.arcs.transition[last]].T
        self._own_word = np.where(emits, graphs.arcs.word[last], 0)
        if (graphs.nodes.position > SINGLE).any():
            begins = np.isin(graphs.nodes.position[flat.entered], (SINGLE, BEGIN))
        else:  # The phones do not tell their places, and the labels must do.
            begins = topology.is_silence[phone] | (self._own_word > 0)
        self._begins = (begins & (row == 0)) | ~emits

    def _meaning(self, arc: int) -> tuple[Words, Words, bool, int]:
        """Return the words before an arc's frame and at it, if a word begins, and its label."""
        words = tuple(self._words[arc].tolist())
        cut = len(words) - int(self._own_word[arc] > 0)
        return words[:cut], words[cut:], bool(self._begins[arc]), int(self._labels[arc])

    def text(self, arcs: Iterable[FrameArc]) -> str:
        """Return Kaldi's text of the compact lattice. The arcs must be in order of time."""
        lm_weight, penalty = self._weights
        # By state of the frame lattice, and then by the words before a span and in it.
        spans: dict[int, dict[tuple[Words, Words], Span]] = defaultdict(dict)
        spans[0][(), ()] = Span(0.0, 0, 0.0, 0.0, None)
        states: dict[tuple[int, Words, bool], int] = {}
        into: list[list[tuple[Words, Span]]] = [[]]  # each state's arcs, the best first
        meanings: dict[int, tuple[Words, Words, bool, int]] = {}
        endings = []
        for source, target, arc, grammar, acoustic in arcs:
            if arc not in meanings:
                meanings[arc] = self._meaning(arc)
            before, own, begins, label = meanings[arc]
            ended, going = [], []
            for (previous, words), span in spans[source].items():
                if begins or (own and words + before):
                    ended.append((words + before, span))
                else:
                    going.append(((previous, words + before + own), span))
            if ended:
                state = states.setdefault((source, before, begins), len(into))
                if state == len(into):
                    into.append(sorted(ended, key=lambda pair: pair[1].total))
                words, best = into[state][0]
                going.append(((words, own), Span(best.total, state, 0.0, 0.0, None)))
                if not label:
                    endings.append((state, grammar, acoustic))
            cost = acoustic + lm_weight * (grammar + penalty * len(before + own))
            reached = spans[target]
            for key, (total, origin, g, a, frames) in going:
                if key not in reached or total + cost < reached[key].total:
                    reached[key] = Span(
                        total + cost, origin, g + grammar, a + acoustic, (label, frames)
                    )
        return "".join(_lines(into, endings))


def _lines(
    into: list[list[tuple[Words, Span]]], endings: list[tuple[int, float, float]]
) -> Iterator[str]:
    """Yield the arcs that lead to an ending, those from the start first."""
    final, alive = len(into), {state for state, _, _ in endings}
    arcs = [(state, final, 0, grammar, acoustic, "") for state, grammar, acoustic in endings]
    spare = final + 1
    for state in reversed(range(len(into))):
        for words, span in into[state] if state in alive else ():
            alive.add(span.origin)
            labels, frames = [], span.frames
            while frames:
                label, frames = frames
                labels.append(str(label))
            first, *later = words or (0,)
            chain = [*range(spare, spare + len(later)), state]
            spare += len(later)
            string = "_".join(reversed(labels))
            arcs.append((span.origin, chain[0], first, span.grammar, span.acoustic, string))
            arcs += [(chain[k], chain[k + 1], word, 0.0, 0.0, "") for k, word in enumerate(later)]
    numbers = {s: n for n, s in enumerate(sorted({state for arc in arcs for state in arc[:2]}))}
    for source, target, word, grammar, acoustic, string in sorted(arcs):
        weight = f"{grammar:.7g},{acoustic:.7g},{string}"
        yield f"{numbers[source]}\t{numbers[target]}\t{word}\t{weight}\n"
    yield f"{numbers[final]}\n"
