"""Accuracy in percent against SNR in dB: interpolation, shifts and the psychometric function."""

from typing import NamedTuple

import numpy as np
import scipy

from icefall_ext.analysis.statistics import ratio

REACH = 10.0  # dB by which a curve is extended at most
SHIFT_STEP = 0.01  # dB
INTERPOLATED, EXTRAPOLATED = "interpolated", "extrapolated"


def snr_at(snrs: np.ndarray, accuracies: np.ndarray, target: np.ndarray | float) -> np.ndarray:
    """Return the SNRs at which curves (..., SNRs) first rise through the targets (...).

    Points are joined by straight lines. A curve that never reaches its target has its nearer end
    extended by up to REACH. Beyond that the result is NaN.
    """
    above = accuracies - np.asarray(target)[..., None]
    crossing = (above[..., :-1] <= 0) & (above[..., 1:] >= 0) & (np.diff(above) > 0)
    end = np.where(above[..., 0] > 0, 0, len(snrs) - 2)
    left = np.where(crossing.any(axis=-1), crossing.argmax(axis=-1), end)
    low, high = (np.take_along_axis(above, left[..., None] + k, -1)[..., 0] for k in (0, 1))
    found = snrs[left] - low * ratio(snrs[left + 1] - snrs[left], np.maximum(high - low, 0))
    return np.where((found >= snrs[0] - REACH) & (found <= snrs[-1] + REACH), found, np.nan)


def basis(snrs: np.ndarray, found: float) -> str:
    """Return whether an SNR on a curve is interpolated, extrapolated or out of reach."""
    if not np.isfinite(found):
        return "out of reach"
    return INTERPOLATED if snrs[0] - 1e-9 <= found <= snrs[-1] + 1e-9 else EXTRAPOLATED


def least_rms_shift(
    snrs: np.ndarray, accuracies: np.ndarray, other_snrs: np.ndarray, others: np.ndarray
) -> tuple[float, float]:
    """Return by how many dB the other curve lies to the right, and the remaining RMS difference.

    The curves are compared only where they overlap, which must be half of the shorter one. A best
    shift at the edge of that range is no minimum, and gives NaN.
    """
    least = min(np.ptp(snrs), np.ptp(other_snrs)) / 2
    first, last = other_snrs[0] - snrs[-1] + least, other_snrs[-1] - snrs[0] - least
    shifts = np.linspace(first, last, min(round((last - first) / SHIFT_STEP), 20_000) + 1)
    starts = np.maximum(snrs[0], other_snrs[0] - shifts)
    places = np.linspace(starts, np.minimum(snrs[-1], other_snrs[-1] - shifts), 50)
    apart = np.interp(places, snrs, accuracies) - np.interp(places + shifts, other_snrs, others)
    rms = np.sqrt((apart**2).mean(axis=0))
    best = int(rms.argmin())
    return (float(shifts[best]), float(rms[best])) if 0 < best < len(rms) - 1 else (np.nan, np.nan)


class Psychometric(NamedTuple):
    """A logistic function that rises from chance to a ceiling."""

    midpoint: float  # dB
    width: float  # dB
    ceiling: float
    chance: float

    def __call__(self, snrs: np.ndarray) -> np.ndarray:
        rise = scipy.special.expit((snrs - self.midpoint) / self.width)
        return self.chance + (self.ceiling - self.chance) * rise

    @property
    def slope(self) -> float:
        """The slope at the midpoint, in percentage points per dB."""
        return (self.ceiling - self.chance) / (4 * self.width)

    def snr_at(self, accuracy: float) -> float:
        if not self.chance < accuracy < self.ceiling:
            return np.nan
        odds = (accuracy - self.chance) / (self.ceiling - accuracy)
        return float(self.midpoint + self.width * np.log(odds))

    @classmethod
    def fit(
        cls, snrs: np.ndarray, accuracies: np.ndarray, trials: np.ndarray, chance: float
    ) -> "Psychometric | None":
        """Fit by maximum likelihood. Quiet is an SNR of inf. With two points the ceiling is 100.

        Return None if the points do not rise, or do not say where the rise lies.
        """
        noisy = np.isfinite(snrs)
        if accuracies[noisy][-1] <= max(accuracies[0], chance):
            return None

        def loss(values: np.ndarray) -> float:
            p = np.clip(cls(values[0], values[1], values[2], chance)(snrs) / 100, 1e-9, 1 - 1e-9)
            log_likelihoods = accuracies * np.log(p) + (100 - accuracies) * np.log1p(-p)
            return -float(trials @ log_likelihoods / trials.sum())

        lowest = min(chance + 1, 100) if len(snrs) > 2 else 100
        bounds = [(snrs[0] - 3 * REACH, snrs[noisy][-1] + 3 * REACH), (0.1, 50), (lowest, 100)]
        start = [snrs[noisy].mean(), np.ptp(snrs[noisy]) / 4, max(accuracies.max(), lowest)]
        best = scipy.optimize.minimize(loss, start, bounds=bounds, options={"ftol": 1e-13}).x
        if np.isclose(best[:2, None], bounds[:2]).any():
            return None
        return cls(float(best[0]), float(best[1]), float(best[2]), chance)
