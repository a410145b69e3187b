"""Region Count and Target Congruence recognise words by their regions of high similarity."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.ragged import offsets_of, ranges, row_ids
from icefall_ext.models.templates.options import TemplateOptions

MOST_TOKENS = 500  # of a word, evenly spread, whose regions are all compared
THIRDS = np.linspace(0, 1, 4)
VARIANCE_FLOOR = 0.02
LEAST_CONGRUENCE = 0.2  # of a region with the one that a target grows from
TOLERANCE = 0.3  # share of the word by which regions and targets are widened on each side


class Regions(NamedTuple):
    """Regions are runs of frames where a unit's similarity is high. Times are shares of a word."""

    unit: np.ndarray
    peak: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, token: np.ndarray, threshold: float) -> "Regions":
        padded = np.zeros((token.shape[1], len(token) + 2), token.dtype)
        padded[:, 1:-1] = token.T
        padded *= padded > threshold
        edges = np.flatnonzero(np.diff(padded.ravel() > 0))
        (unit, left), right = np.divmod(edges[::2], padded.shape[1]), edges[1::2] % padded.shape[1]
        peak = np.maximum.reduceat(padded.ravel(), edges[::2])
        return cls(unit, peak, left / len(token), right / len(token))

    def counts(self, units: int) -> np.ndarray:
        """Return (units * 3,) counts. A region counts in each third of the word it overlaps."""
        shares = np.diff(np.clip(THIRDS, self.left[:, None], self.right[:, None]))
        counts = np.zeros((units, 3))
        np.add.at(counts, self.unit, shares / (self.right - self.left)[:, None])
        return counts.ravel()

    def take(self, places: np.ndarray) -> "Regions":
        return Regions(*(values[places] for values in self))

    def congruence(self, other: "Regions") -> np.ndarray:
        """Return each pair's overlap in time, times the ratio of its peaks, from 0 to 1."""
        _, peak, left, right = self
        shared = np.minimum(right, other.right) - np.maximum(left, other.left) + 2 * TOLERANCE
        spanned = np.maximum(right, other.right) - np.minimum(left, other.left) + 2 * TOLERANCE
        heights = np.minimum(peak, other.peak) / np.maximum(peak, other.peak)
        return np.asarray(np.maximum(shared, 0) / spanned * heights)


@dataclass(frozen=True)
class RegionCount:
    """Each word has the mean and inverse variance of its region counts, per unit and third."""

    means: np.ndarray  # (words, units * 3)
    precisions: np.ndarray

    @classmethod
    def train(
        cls, words: Sequence[Sequence[Regions]], units: int, options: TemplateOptions
    ) -> "RegionCount":
        counts = [np.array([token.counts(units) for token in tokens]) for tokens in words]
        means = np.array([own.mean(axis=0) for own in counts])
        scatter = np.array([own.var(axis=0) * len(own) for own in counts])
        tokens = np.array([[len(own)] for own in counts])
        pooled = scatter.sum(axis=0) / tokens.sum()
        variances = (scatter + options.variance_prior * pooled) / (tokens + options.variance_prior)
        return cls(means, 1 / (variances + VARIANCE_FLOOR))

    @property
    def parameters(self) -> np.ndarray:
        return np.full(len(self.means), 2 * self.means.shape[1])

    @cached_property
    def _logs(self) -> np.ndarray:
        return np.asarray(np.log(self.precisions))

    def scores(self, token: Regions) -> np.ndarray:
        """Return each word's Gaussian log likelihood, up to a scale and a constant."""
        deviations = token.counts(self.means.shape[1] // 3) - self.means
        return np.asarray((self._logs - self.precisions * deviations**2).mean(axis=1))


@dataclass(frozen=True)
class TargetCongruence:
    """Each word has targets, which are regions that many of its tokens have."""

    unit: np.ndarray  # (targets of all words,)
    peak: np.ndarray
    left: np.ndarray  # share of the word
    right: np.ndarray
    probability: np.ndarray  # share of the tokens that have it
    offsets: np.ndarray  # (words + 1,)
    seconds: np.ndarray  # (words,) mean duration
    norms: np.ndarray  # (words,) of their probabilities

    @classmethod
    def train(
        cls, words: Sequence[Sequence[Regions]], seconds: np.ndarray, options: TemplateOptions
    ) -> "TargetCongruence":
        sizes = np.ceil(seconds * options.targets_per_second).astype(int)
        targets = [_targets(tokens, size) for tokens, size in zip(words, sizes, strict=True)]
        unit, peak, left, right, probability = np.concatenate(targets).T
        offsets = offsets_of([len(own) for own in targets])
        norms = np.array([np.linalg.norm(own[:, 4]) for own in targets])
        return cls(unit.astype(int), peak, left, right, probability, offsets, seconds, norms)

    @property
    def parameters(self) -> np.ndarray:
        return 5 * np.diff(self.offsets) + 2

    @cached_property
    def _by_unit(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the order of the targets by unit, the units in that order, and each one's word."""
        order = np.argsort(self.unit)
        return order, self.unit[order], row_ids(self.offsets)

    def scores(self, token: Regions) -> np.ndarray:
        """Return each word's sum of its targets' probabilities times their best congruences."""
        order, units, word = self._by_unit
        low, high = np.searchsorted(units, [token.unit, token.unit + 1])
        target, region = order[ranges(low, high - low)], row_ids(offsets_of(high - low))
        targets, met = Regions(self.unit, self.peak, self.left, self.right), np.zeros(len(order))
        np.maximum.at(met, target, targets.take(target).congruence(token.take(region)))
        sums = np.bincount(word, self.probability * met, len(self.norms))
        return np.asarray(sums / np.maximum(self.norms, 1e-9))


def _targets(tokens: Sequence[Regions], most: int) -> np.ndarray:
    """Return a word's targets as (targets, 5), as in TargetCongruence, the most probable first.

    Of a unit's regions, the one that agrees best with the other tokens takes from each token the
    most congruent one. Those make a target, and the search goes on with the rest.
    """
    tokens = tokens[:: len(tokens) // MOST_TOKENS + 1]
    pooled = Regions(*map(np.concatenate, zip(*tokens, strict=True)))
    token_of = row_ids(offsets_of([len(token.unit) for token in tokens]))
    targets = []
    for unit in np.unique(pooled.unit):
        own = np.flatnonzero(pooled.unit == unit)
        regions, token_ids = pooled.take(own), token_of[own]
        congruence = pooled.take(own[:, None]).congruence(regions)
        congruence *= congruence > LEAST_CONGRUENCE
        while congruence.any():
            votes = congruence[np.argmax(congruence.sum(axis=1))]
            ranked = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
            members = ranked[np.unique(token_ids[ranked], return_index=True)[1]]
            means = [values[members].mean() for values in regions[1:]]
            targets.append([unit, *means, len(members) / len(tokens)])
            congruence[members], congruence[:, members] = 0, 0
    table = np.reshape(targets, (-1, 5))
    return table[np.argsort(-table[:, 4], kind="stable")[:most]]
