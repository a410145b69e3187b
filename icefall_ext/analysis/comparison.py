"""A system's mean accuracy over test conditions, and its paired comparison with another's.

Each condition counts equally, whatever its number of words. This module needs no pandas.
"""

from typing import NamedTuple

import numpy as np
import scipy

from icefall_ext.scoring.bootstrap import FEWEST_SPEAKERS
from icefall_ext.scoring.counts import Counts, Key, error_rate


class Difference(NamedTuple):
    """A lead in percentage points with its 95% interval. All else is NaN if nothing is paired."""

    lead: float
    low: float
    high: float
    p: float
    pairs: int  # of speakers, or of tokens where there are few speakers


def _units(counts: Counts) -> np.ndarray:
    """Return the number of each row's speaker, or of its token where there are few speakers."""
    return np.unique([key.utterance or key.speaker for key in counts.keys], return_inverse=True)[1]


def _mean_error_rate(totals: np.ndarray) -> np.ndarray:
    """Average over the conditions of counts (..., conditions, 4) that have any words."""
    rates = error_rate(totals)
    present = np.isfinite(rates).sum(axis=-1)
    return np.asarray(np.nansum(rates, axis=-1) / np.where(present, present, np.nan))


def as_one_test(counts: Counts) -> Counts:
    """Pool the test sets at each SNR, as for those that ``score --by`` cut from one."""
    keys = [key._replace(test="") for key in counts.keys]
    return Counts.gather(keys, counts.values)


def renamed(counts: Counts, prefix: str) -> Counts:
    """Put a word, such as the masker's name, before the name of each test set."""
    keys = [Key(f"{prefix} {test}".strip(), *rest) for test, *rest in counts.keys]
    return Counts.gather(keys, counts.values)


def mean_accuracy(counts: Counts) -> float:
    return float(100 - _mean_error_rate(counts.totals()))


def accuracy_estimate(counts: Counts, seed: int) -> tuple[float, float, float]:
    """Return the mean accuracy and its 95% interval, which needs five speakers or tokens."""
    if _units(counts).max() + 1 < FEWEST_SPEAKERS:
        return mean_accuracy(counts), np.nan, np.nan
    low, high = counts.interval(_mean_error_rate, seed)
    return mean_accuracy(counts), 100 - high, 100 - low


def _influences(counts: Counts) -> np.ndarray:
    """Return by how many points each row raises the mean accuracy."""
    places = {condition: place for place, condition in enumerate(counts.conditions)}
    totals = counts.totals()[[places[key[:2]] for key in counts.keys]]
    expected = counts.values[:, 0] * error_rate(totals)
    saved = np.nan_to_num(expected - 100 * counts.values[:, 1:].sum(axis=1))
    return np.asarray(saved / np.where(totals[:, 0] > 0, totals[:, 0], np.inf) / len(places))


def paired_difference(first: Counts, second: Counts) -> Difference:
    """Return the first's lead, with a two-sided paired t test over the speakers or tokens.

    A speaker counts once with all of their conditions, and weighs as much as they have words. With
    equal weights this is the textbook's test.
    """
    lead, units = mean_accuracy(first) - mean_accuracy(second), _units(first)
    pairs = int(units.max()) + 1
    if first.keys != second.keys or pairs < FEWEST_SPEAKERS:
        return Difference(lead, np.nan, np.nan, np.nan, 0)
    shares = np.bincount(units, _influences(first) - _influences(second))
    error = max(float(np.sqrt(shares @ shares * pairs / (pairs - 1))), 1e-9)
    margin = error * float(scipy.special.stdtrit(pairs - 1, 0.975))
    p = 2 * float(scipy.special.stdtr(pairs - 1, -abs(lead) / error))
    return Difference(lead, lead - margin, lead + margin, p, pairs)
