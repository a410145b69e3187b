"""Turn a recogniser's scores, or a baseline's knowledge, into a probability for each answer.

Every prediction is a softmax over the vocabulary of a weighted sum of features. The weights
maximise the likelihood of the answers to other talkers than the one who is tested.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from icefall_ext.corpora.misperceptions.answers import Answers

MOST_FITTED = 600  # stimuli, which are plenty for a few weights
HIGHEST_FLOOR = -10.0  # A word without a score gets its row's lowest, and no more than this.
UNSEEN = 0.1  # of the average word's count, is added to every word's
NEIGHBOURS = 10  # of a recogniser's best words lend probability to those that sound alike
NATS_PER_EDIT = 2.0
RIDGE = 1e-4  # It keeps the weights finite where a feature alone explains all answers.


class Scored(NamedTuple):
    """Some stimuli, with a recogniser's scores if there is one."""

    rows: np.ndarray  # of the answers
    scores: np.ndarray  # (rows, words)

    def take(self, chosen: np.ndarray) -> "Scored":
        return Scored(self.rows[chosen], self.scores[chosen])

    @classmethod
    def joined(cls, parts: Sequence["Scored"]) -> "Scored":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


# This gives arrays that broadcast to (rows, words) for one talker's stimuli. Its second argument
# marks the stimuli whose answers it may know.
Features = Callable[[Scored, np.ndarray], list[np.ndarray]]


def fit_weights(features: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the weights for features (features, stimuli, words) and counts (stimuli, words)."""
    spread = np.maximum(features.std(axis=(1, 2)), 1e-6)
    flat, shares = features.reshape(len(features), -1), counts / max(counts.sum(), 1)
    observed, totals = flat @ shares.ravel(), shares.sum(axis=1)

    def cost(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        weights = (scaled / spread).astype(np.float32)
        logits = (weights @ flat).reshape(counts.shape)
        highest = logits.max(axis=1, keepdims=True)
        odds = np.exp(np.maximum(logits - highest, -50))  # Smaller numbers would be slow.
        sums = odds.sum(axis=1, dtype=float)
        value = totals @ (np.log(sums) + highest[:, 0]) - observed.astype(float) @ weights
        expected = flat @ (odds * (totals / sums).astype(np.float32)[:, None]).ravel()
        return value + RIDGE * scaled @ scaled, (expected - observed) / spread + 2 * RIDGE * scaled

    return np.asarray(minimize(cost, np.zeros(len(flat)), jac=True, tol=1e-3).x / spread)


class Fold:
    """This predicts the answers to one talker. ``held_out`` has only other talkers' stimuli."""

    def __init__(self, answers: Answers, test: Scored, held_out: Scored, seed: int) -> None:
        self._answers, self._test, self._seed, self.rows = answers, test, seed, test.rows
        self._known = ~np.isin(answers.speaker, answers.speaker[test.rows])
        assert self._known[held_out.rows].all()
        chosen = np.random.default_rng(seed).permutation(len(held_out.rows))[:MOST_FITTED]
        self._held_out = held_out.take(np.sort(chosen))

    def without_recogniser(self) -> "Fold":
        """Return the baselines' fold, which holds out all other talkers whatever a system does."""
        test, others = (
            Scored(rows, np.zeros((len(rows), 0)))
            for rows in (self.rows, np.flatnonzero(self._known))
        )
        return Fold(self._answers, test, others, self._seed)

    def _fitted(self, features: Features) -> np.ndarray:
        """Each held-out talker's features are made without the answers to that talker."""
        speakers, blocks, counts = self._answers.speaker, [], []
        for talker in np.unique(speakers[self._held_out.rows]):
            own = self._held_out.take(speakers[self._held_out.rows] == talker)
            counts.append(self._answers.counts[own.rows].toarray())
            found = features(own, self._known & (speakers != talker))
            blocks.append(np.array([np.broadcast_to(f, counts[-1].shape) for f in found], "f"))
        return fit_weights(np.concatenate(blocks, axis=1), np.concatenate(counts))

    def _predicted(self, features: Features, weights: np.ndarray | None = None) -> np.ndarray:
        """Return log probabilities (test stimuli, words)."""
        weights = self._fitted(features) if weights is None else weights
        logits = np.zeros((len(self._test.rows), self._answers.counts.shape[1]))
        for weight, feature in zip(weights, features(self._test, self._known), strict=True):
            logits += weight * feature
        return np.asarray(log_softmax(logits, axis=1))

    def word_said(self) -> np.ndarray:
        return self._predicted(lambda own, _: [self._is_said(own)])

    def commonest_answers(self) -> np.ndarray:
        return self._predicted(lambda _, known: self._frequencies(known)[:1])

    def same_word(self) -> np.ndarray:
        """Predict from the word that was said, and the answers to it when other talkers said it."""
        answers = self._answers

        def features(own: Scored, known: np.ndarray) -> list[np.ndarray]:
            same = sparse.csr_array((answers.text[own.rows, None] == answers.text) & known)
            votes = (same @ answers.counts).toarray()
            return [np.log1p(votes), self._is_said(own), *self._frequencies(known)]

        return self._predicted(features)

    def as_it_is(self) -> np.ndarray:
        """Only scale the recogniser's scores, which leaves their order as it is."""
        return self._predicted(lambda own, _: [_floored(own.scores)], np.array([self._scale]))

    def perceptual(self) -> np.ndarray:
        """Weigh the scores with what the answers to other talkers say of listeners."""
        answers, scale = self._answers, np.float32(self._scale)
        bias = _floored(self._held_out.scores).mean(axis=0)
        lengths = answers.index.strings.lengths[answers.index.first[:-1]]
        likeness = np.exp(-NATS_PER_EDIT * np.minimum(np.arange(256, dtype=np.float32), 10))

        def features(own: Scored, known: np.ndarray) -> list[np.ndarray]:
            scores = _floored(own.scores)
            nearness = np.empty_like(scores)
            for item, row in enumerate(scores):
                best = np.argpartition(-row, min(NEIGHBOURS, len(row) - 1))[:NEIGHBOURS]
                nearness[item] = softmax(scale * row[best]) @ likeness[answers.distances[best]]
            return [scores, np.log(nearness), bias, lengths, *self._frequencies(known)]

        return self._predicted(features)

    @cached_property
    def _scale(self) -> float:
        return max(float(self._fitted(lambda own, _: [_floored(own.scores)])[0]), 1e-6)

    def _is_said(self, own: Scored) -> np.ndarray:
        words = np.arange(self._answers.counts.shape[1])
        return np.asarray(self._answers.said[own.rows, None] == words, np.float32)

    def _frequencies(self, known: np.ndarray) -> list[np.ndarray]:
        """Return the logs of how many listeners gave each word, and to how many stimuli."""
        counts = self._answers.counts[np.flatnonzero(known)]
        sums = counts.sum(axis=0), (counts > 0).sum(axis=0)
        return [np.log(own / own.mean() + UNSEEN).astype(np.float32) for own in sums]


def _floored(scores: np.ndarray) -> np.ndarray:
    lowest = np.min(scores, axis=1, where=scores > -np.inf, initial=HIGHEST_FLOOR, keepdims=True)
    return np.asarray(np.maximum(scores, lowest))
