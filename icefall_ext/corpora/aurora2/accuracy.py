"""Arrange error counts as AURORA 2 does: by SNR and noise, with averages over sets and SNRs."""

import numpy as np

from icefall_ext.analysis.names import ALL
from icefall_ext.corpora.aurora2.layout import AVERAGED_SNRS, NOISES, TEST_SNRS, folder_name
from icefall_ext.scoring.counts import Counts, error_rate

AVERAGE = "0-20"
COLUMNS = [
    (name, number) for name, noises in NOISES.items() for number in range(1, len(noises) + 1)
]
TESTS = [[folder_name(f"TEST{name}", number, snr) for name, number in COLUMNS] for snr in TEST_SNRS]
SETS = [*NOISES, ALL]
# The headings of the rows and the columns of ``error_rates``.
ROWS = [*TEST_SNRS, AVERAGE]
HEADINGS = [*(f"{name}{n}\n{NOISES[name][n - 1]}" for name, n in COLUMNS), *SETS]
_AVERAGED = [TEST_SNRS.index(snr) for snr in AVERAGED_SNRS]
_MEMBERS = [[n for n, column in enumerate(COLUMNS) if s in (column[0], ALL)] for s in SETS]


def is_complete(counts: Counts) -> bool:
    return {name for row in TESTS for name in row} <= {test for test, _ in counts.conditions}


def error_rates(counts: Counts, totals: np.ndarray) -> np.ndarray:
    """Turn totals (..., tests, 4) of these counts into percentages (..., ROWS, HEADINGS).

    The last column is the mean of the ten noises, which weights the sets 2:2:1. A folder that a
    resample leaves empty is left out of the means.
    """
    places = {test: place for place, (test, _) in enumerate(counts.conditions)}
    rates = error_rate(totals)[..., [[places[name] for name in row] for row in TESTS]]
    rates = np.concatenate([rates, _mean(rates[..., _AVERAGED, :], -2)], axis=-2)
    return np.concatenate([rates, *(_mean(rates[..., own], -1) for own in _MEMBERS)], axis=-1)


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    count = np.isfinite(values).sum(axis, keepdims=True)
    return np.asarray(np.nansum(values, axis, keepdims=True) / np.where(count, count, np.nan))
