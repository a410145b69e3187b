"""Bootstrap intervals of anything that follows from counts of trials."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np

from icefall_ext.analysis.statistics import ratio
from icefall_ext.analysis.trials import Trials
from icefall_ext.scoring.bootstrap import FEWEST_SPEAKERS, RESAMPLES, percentile_interval, resamples
from icefall_ext.scoring.counts import Counts, Key

TOKEN = "Token"  # a column that Study adds
MOST_UNITS = 500  # More are split at random into so many blocks, which is as good and quicker.


@lru_cache(maxsize=8)
def _draws(units: int, seed: int) -> np.ndarray:
    """Return how often each unit is drawn: (1 + resamples, units). Row 0 is the sample itself."""
    return np.vstack([np.ones(units), *resamples(np.ones(units, int), seed)])


def same_tokens(first: Trials, second: Trials) -> tuple[Trials, Trials, int]:
    """Return both on the tokens that they share, and those tokens' number.

    Trials that share none, such as published scores, are returned whole.
    """
    ours, theirs = first.without(TOKEN, ""), second.without(TOKEN, "")
    shared = np.intersect1d(ours.codes(TOKEN), theirs.codes(TOKEN))
    if not len(shared):
        return first, second, 0
    first, second = (part.take(np.isin(part.codes(TOKEN), shared)) for part in (ours, theirs))
    return first, second, len(shared)


def counts_of(parts: Mapping[tuple[str, str], Trials]) -> Counts:
    """Return the counts that scoring gives these trials, which come by setting and SNR.

    So a score has the same interval whether it comes from trials or from a decode directory.
    """
    speakers = {name for part in parts.values() for name in part.values("speaker")}
    column = "speaker" if len(speakers) >= FEWEST_SPEAKERS else TOKEN
    rows = {}
    for condition, part in parts.items():
        codes, member = np.unique(part.codes(column), return_inverse=True)
        silent = ~part.correct & np.asarray(part["response"] == "")
        kinds = (True, ~part.correct & ~silent, silent, False)  # N, S, D and I
        sums = np.stack([np.bincount(member, part.counts * kind) for kind in kinds], axis=1)
        for name, row in zip(part[column].categories[codes], sums, strict=True):
            rows[Key(*condition, *((name, "") if column == "speaker" else ("", name)))] = row
    keys = sorted(rows)
    return Counts(keys, np.array([rows[key] for key in keys]))


class Resampler:
    """Draws the same speakers for several sets of trials, or tokens if there are few speakers.

    Trials that name neither, such as published scores, are not resampled.
    """

    def __init__(self, parts: Sequence[Trials], seed: int) -> None:
        self.unit, self._column = "", ""
        parts = [part for part in parts if len(part)]
        for unit, column in (("speakers", "speaker"), ("tokens", TOKEN)):
            named = [part.codes(column) for part in parts if part.first(column)]
            if named and min(len(np.unique(codes)) for codes in named) >= FEWEST_SPEAKERS:
                self.unit, self._column = unit, column
                self._units = np.unique(np.concatenate(named))
                self._blocks = np.arange(len(self._units)) % MOST_UNITS
                if len(self._units) > MOST_UNITS:
                    np.random.default_rng(seed).shuffle(self._blocks)
                self._draws = _draws(min(len(self._units), MOST_UNITS), seed)
                break

    def sums(self, part: Trials, bins: np.ndarray, size: int) -> np.ndarray:
        """Sum the trials' counts into ``size`` bins, given the bin of each trial.

        The shape is (1 + resamples, size), or (1, size) if these trials are not resampled.
        """
        if not (len(part) and part.first(self._column)):
            return np.bincount(bins, part.counts, size)[None]
        blocks = self._blocks[np.searchsorted(self._units, part.codes(self._column))]
        table = np.bincount(blocks * size + bins, part.counts, self._draws.shape[1] * size)
        return self._draws @ table.reshape(-1, size)

    def accuracy(self, part: Trials) -> np.ndarray:
        """Return the accuracy in percent of the sample, and then of each resample."""
        sums = self.sums(part, part.correct.astype(int), 2)
        return 100 * ratio(sums[:, 1], sums.sum(axis=1))


def estimate(values: np.ndarray) -> tuple[float, float, float]:
    """Return the sample's value and its 95% interval, from a statistic of ``Resampler.sums``.

    There is no interval if over a twentieth of the resamples leave the statistic undefined.
    """
    if not np.isfinite(values[0]):
        return float(values[0]), np.nan, np.nan
    return float(values[0]), *percentile_interval(values[1:], fewest=0.95 * RESAMPLES)
