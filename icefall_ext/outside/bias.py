"""A model prefers words that were common in its training. This measures that in a closed set."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, zip_longest

import numpy as np

from icefall_ext.data.utterance import Utterance

MOST_TOKENS = 1000
PRIOR_SPREAD = 2.0  # nats by which the fitted bias may be expected to differ from the mean score


def balanced_sample(
    utterances: Sequence[Utterance], each: int, seed: int, most: int = MOST_TOKENS
) -> list[Utterance]:
    """Draw up to ``each`` utterances of every transcript, and up to ``most`` in all."""
    by_text = defaultdict(list)
    ordered = sorted(utterances, key=lambda utterance: utterance.id)
    for item in np.random.default_rng(seed).permutation(len(ordered)):
        by_text[ordered[item].text].append(ordered[item])
    rounds = zip_longest(*(own[:each] for own in by_text.values()))
    return list(filter(None, chain.from_iterable(rounds)))[:most]


def fit_bias(scores: np.ndarray, presented: Sequence[int]) -> np.ndarray:
    """Return what to subtract from each alternative's log likelihood.

    ``scores`` are (tokens, alternatives), and ``presented`` is each token's right alternative.
    The bias starts as an alternative's mean score. Logistic regression then moves it, with one
    common scale, to where the tokens' right answers are likeliest if all are presented equally.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    counts = np.bincount(presented, minlength=scores.shape[1])
    weights = len(scores) / np.count_nonzero(counts) / counts[presented]
    mean = np.average(scores - scores.mean(axis=1, keepdims=True), axis=0, weights=weights)
    # An alternative that was never presented keeps its mean, and is no rival in the regression.
    seen, rows = counts > 0, np.arange(len(scores))
    centred, right = (scores - mean)[:, seen], (np.cumsum(seen) - 1)[presented]

    def cost(values: np.ndarray) -> tuple[float, np.ndarray]:
        scale, shifts = values[0], values[1:]
        log_probs = log_softmax(scale * centred - shifts, axis=1)
        errors = np.exp(log_probs)
        errors[rows, right] -= 1
        errors *= weights[:, None]
        total = shifts @ shifts / PRIOR_SPREAD**2 / 2 - weights @ log_probs[rows, right]
        gradients = shifts / PRIOR_SPREAD**2 - errors.sum(axis=0)
        return total, np.append(np.vdot(errors, centred), gradients)

    start, bounds = np.append(1.0, np.zeros(seen.sum())), [(0.1, 3), *[(None, None)] * seen.sum()]
    fitted = minimize(cost, start, jac=True, bounds=bounds).x
    mean[seen] += fitted[1:] / fitted[0]
    return np.asarray(mean - mean.mean())
