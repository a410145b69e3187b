"""This module builds the phone n-gram model that is the denominator of lattice-free MMI."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from icefall_ext.lang.phone_graph import EPSILON, Arc, PhoneGraph
from icefall_ext.pipeline.errors import UserError

HIGHEST_ORDER = 4
MOST_NGRAMS = 10_000
EDGE = -1  # before and after an utterance
Ngram = tuple[int, ...]


def _ngrams(units: Sequence[int], order: int) -> Iterator[Ngram]:
    padded = (*[EDGE] * (order - 1), *units, EDGE)
    return (padded[start : start + order] for start in range(len(units) + 1))


@dataclass(frozen=True)
class PhoneNgram:
    """This model is unsmoothed, so its graph is sparse. Each counted sequence has a path."""

    order: int
    weights: dict[Ngram, float]  # log probabilities

    @classmethod
    def of(cls, sequences: Sequence[Sequence[int]]) -> "PhoneNgram":
        """Estimate the model of the highest order that has at most MOST_NGRAMS n-grams."""
        for order in range(HIGHEST_ORDER, 1, -1):
            counts = Counter(ngram for units in sequences for ngram in _ngrams(units, order))
            if len(counts) <= MOST_NGRAMS:
                totals: Counter[Ngram] = Counter()
                for ngram, count in counts.items():
                    totals[ngram[:-1]] += count
                return cls(order, {n: math.log(c / totals[n[:-1]]) for n, c in counts.items()})
        raise UserError(f"LF-MMI takes at most {MOST_NGRAMS} pairs of phones. Use CTC.")

    def graph(self) -> PhoneGraph:
        """Return the denominator graph, which starts at the first history that was counted.

        Each history has one HMM, of its last phone, and a state before and after that.
        """
        histories = dict.fromkeys(ngram[:-1] for ngram in self.weights)
        states = {history: number for number, history in enumerate(histories)}
        before = len(states) - 1
        arcs: list[Arc] = [(before + s, s, h[-1], 0, 0.0, 0, 0) for h, s in states.items() if s]
        arcs += [
            (states[ngram[:-1]], before + states[ngram[1:]], EPSILON, 0, weight, 0, 0)
            for ngram, weight in self.weights.items()
            if ngram[-1] != EDGE
        ]
        ends = {states[n[:-1]]: weight for n, weight in self.weights.items() if n[-1] == EDGE}
        return PhoneGraph(before + len(states), arcs, ends)

    def path(self, units: Sequence[int]) -> PhoneGraph:
        """Return the numerator graph, which is the denominator's path for these units."""
        weight = sum(self.weights[ngram] for ngram in _ngrams(units, self.order))
        arcs: list[Arc] = [(k, k + 1, unit, 0, 0.0, 0, 0) for k, unit in enumerate(units)]
        return PhoneGraph(len(units) + 1, arcs, {len(units): weight})
