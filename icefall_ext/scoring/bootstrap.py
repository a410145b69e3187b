"""The bootstrap behind every 95% interval (Bisani and Ney 2004).

Its units are speakers, or utterances where there are few speakers. A resample is the number of
times that each unit is drawn, so a statistic of sums takes the resamples as weights.
"""

from collections.abc import Iterator

import numpy as np

RESAMPLES = 1000
BATCH = 100  # resamples at a time, which bounds the memory for many units
FEWEST_SPEAKERS = 5  # for resampling speakers


def resamples(sizes: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """Yield batches (BATCH, groups) of draws from groups of ``sizes`` (groups,) equal units."""
    rng = np.random.default_rng(seed)
    for _ in range(RESAMPLES // BATCH):
        yield rng.multinomial(sizes.sum(), sizes / sizes.sum(), BATCH)


def percentile_interval(values: np.ndarray, fewest: float = 1) -> tuple[float, float]:
    """Return the central 95% of a statistic's finite values, or NaN if there are too few."""
    defined = values[np.isfinite(values)]
    if len(defined) < fewest:
        return np.nan, np.nan
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)
