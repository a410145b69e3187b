"""Speech reception thresholds in dB from trials: of simulated experiments, and of listeners."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from icefall_ext.analysis.curves import Psychometric, snr_at
from icefall_ext.analysis.names import snr_order
from icefall_ext.analysis.reading import UNKNOWN
from icefall_ext.analysis.snr_search import crossing
from icefall_ext.data.repetitions import RUN
from icefall_ext.scoring.trials import Trial


class Estimate(NamedTuple):
    """A value in dB with its 95% interval. What is not known is NaN."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    @classmethod
    def around(cls, value: float, variance: float, units: int) -> "Estimate":
        """Return Student's interval, given the variance of a value that rests on so many units."""
        reach = float(scipy.special.stdtrit(units - 1, 0.975) * np.sqrt(variance))
        return cls(value, value - reach, value + reach)


def grouped(trials: Iterable[Trial], *columns: str) -> dict[tuple[str, ...], list[Trial]]:
    groups = defaultdict(list)
    for trial in trials:
        groups[tuple(trial.get(column, "") for column in columns)].append(trial)
    return dict(groups)


def curve(trials: Iterable[Trial]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the finite SNRs in rising order, and each one's accuracy in percent and trials."""
    sums: dict[float, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for trial in trials:
        if np.isfinite(snr := snr_order(trial.get("snr", ""))[0]):
            sums[snr][trial["presented"] == trial["response"]] += float(trial.get("count") or 1)
    wrong, right = np.array([sums[snr] for snr in sorted(sums)]).reshape(-1, 2).T
    return np.array(sorted(sums)), 100 * right / (wrong + right), wrong + right


def simulated(tests: Sequence[Trial], target: float) -> np.ndarray:
    """Return the threshold of all runs together, and then with each run left out in turn.

    The first is infinite if it lies beyond the SNRs that a search tries.
    """
    snrs, pooled, _ = curve(tests)
    runs = np.array([curve(own)[1] for _, own in sorted(grouped(tests, RUN).items())])
    if not np.isfinite(found := crossing(snrs.tolist(), pooled.tolist(), target)):
        return np.array([found, *[np.nan] * len(runs)])
    return np.array([found, *snr_at(snrs, (runs.sum(axis=0) - runs) / (len(runs) - 1), target)])


def jackknife(values: np.ndarray) -> Estimate:
    """Return the estimate from the values of ``simulated``, or from a difference of two such.

    With as few units as there are runs, a bootstrap's interval would be too narrow.
    """
    if not np.isfinite(values[0]):
        return Estimate()
    runs = len(values) - 1
    return Estimate.around(float(values[0]), (runs - 1) * float(values[1:].var()), runs)


def listener_threshold(trials: Sequence[Trial], target: float, chance: float) -> float:
    """Return the SNR for the target on a logistic fit, or NaN if it lies beyond the SNRs heard.

    An adaptive track leaves few trials at its outer SNRs, so neighbours that fall are pooled first.
    """
    snrs, accuracies, counts = curve(trials)
    if len(snrs) < 2:
        return np.nan
    rising = scipy.optimize.isotonic_regression(accuracies, weights=counts)
    starts = rising.blocks[:-1]
    centres = np.add.reduceat(snrs * counts, starts) / rising.weights
    fit = Psychometric.fit(centres, rising.x[starts], rising.weights, chance)
    found = fit.snr_at(target) if fit else np.nan
    return found if snrs[0] <= found <= snrs[-1] else np.nan


def mean_of(values: Sequence[float]) -> Estimate:
    """Return the mean of independent values, such as the thresholds of listeners."""
    if len(values) < 2:
        return Estimate(*values)
    variance = float(np.var(values, ddof=1)) / len(values)
    return Estimate.around(float(np.mean(values)), variance, len(values))


def closed_sets_of(trials: Iterable[Trial]) -> dict[str, list[str]]:
    """Return the words that were presented in each closed set. Mere scores name none."""
    return {
        name: sorted({trial["presented"] for trial in own} - {UNKNOWN})
        for (name,), own in sorted(grouped(trials, "closed_set").items())
    }
