"""Normalise each utterance of any front end, by MVA or by histogram equalisation."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import erfinv

from icefall_ext.features.transforms import moments_of, normalise
from icefall_ext.kernels.jit import kernel, reducing_kernel
from icefall_ext.kernels.ragged import Ragged

if TYPE_CHECKING:
    from icefall_ext.features.front_end import Extractor

ARMA_ORDER = 2
QUANTILES = 100
TABLE_STEP = 1 / 64


@dataclass
class NormalisingExtractor:
    plain: "Extractor"
    method: str

    @property
    def frame_shift(self) -> float:
        return self.plain.frame_shift

    def __call__(self, signals: Ragged) -> Ragged:
        return normalised(self.plain(signals), self.method)


def normalised(features: Ragged, method: str) -> Ragged:
    """Apply ``mva``, ``heq`` or ``none``."""
    if method == "none":
        return features
    if method == "heq":
        return equalised(features)
    standard = normalise(features, moments_of(features), variance=True)
    _smooth(standard.values, standard.offsets)
    return standard


@kernel
def _smooth(values: np.ndarray, offsets: np.ndarray) -> None:
    """Apply the ARMA filter of Chen, Bilmes and Kirchhoff (2002). The end frames stay as they are.

    Working in place makes each frame the mean of earlier outputs, itself and later inputs.
    """
    for item in range(len(offsets) - 1):
        for t in range(offsets[item] + ARMA_ORDER, offsets[item + 1] - ARMA_ORDER):
            for d in range(values.shape[1]):
                total = 0.0
                for k in range(-ARMA_ORDER, ARMA_ORDER + 1):
                    total += values[t + k, d]
                values[t, d] = total / (2 * ARMA_ORDER + 1)


def equalised(features: Ragged, scale: float = 0.0) -> Ragged:
    """Equalise histograms, so that each dimension of each item is Gaussian with variance 1/2.

    One that is constant, but for the rounding of its own values or of ``scale``, becomes 0.
    """
    out = np.zeros_like(features.values)
    for values, rows in zip(features, features.with_values(out), strict=True):
        if len(values) > 1:
            columns = np.ascontiguousarray(values.T)
            rows[:] = _inverse_erf(_centred_ranks(columns, np.sort(columns), scale)).T
    return features.with_values(out)


def _inverse_erf(x: np.ndarray) -> np.ndarray:
    """Return erfinv(x) from a table, within 1e-5 of scipy's and several times as fast."""
    places = np.log((1 - x) * (1 + x)) * np.float32(-1 / TABLE_STEP)
    whole = places.astype(np.intp)
    ratios, slopes = _erf_table()
    return x * (ratios[whole] + (places - np.trunc(places)) * slopes[whole])


@cache
def _erf_table() -> tuple[np.ndarray, np.ndarray]:
    """Tabulate erfinv(x) / x, which is smooth in -log(1 - x²), and its differences."""
    x = np.sqrt(-np.expm1(-np.arange(1e-12, 18, TABLE_STEP)))
    ratios = erfinv(x) / x
    return ratios.astype(np.float32), np.diff(ratios).astype(np.float32)


@reducing_kernel
def _centred_ranks(columns: np.ndarray, ordered: np.ndarray, scale: float) -> np.ndarray:
    """Return each value's rank from -1 to 1, by linear interpolation between the quantiles."""
    frames = columns.shape[1]
    shares = np.linspace(0, 1, QUANTILES)
    places = np.minimum(np.maximum(shares * frames - 0.5, 0), frames - 1)
    below = np.minimum(places.astype(np.int64), frames - 2)
    beyond = (places - below).astype(np.float32)
    ranks = ((2 * shares - 1) * (frames - 1) / (frames + 1)).astype(np.float32)
    quantiles, targets = np.empty(QUANTILES, np.float32), np.empty(QUANTILES, np.float32)
    out, limits = np.zeros_like(columns), np.empty(128, np.float32)
    for d in range(len(columns)):
        row, values, used = ordered[d], columns[d], 0
        if row[-1] - row[0] <= 1e-6 * (abs(row[0]) + scale):
            continue
        for n in range(QUANTILES):
            value = row[below[n]] + beyond[n] * (row[below[n] + 1] - row[below[n]])
            if not used or value > quantiles[used - 1]:
                quantiles[used], targets[used] = value, ranks[n]
                used += 1
        limits[:] = np.inf
        for n in range(used - 2):
            limits[n] = quantiles[n + 1]
        for t in range(frames):
            k = np.int32(0)
            for n in range(128):  # in vectors, counting beats a binary search
                k = np.int32(k + np.int32(limits[n] <= values[t]))
            share = min((values[t] - quantiles[k]) / (quantiles[k + 1] - quantiles[k]), 1)
            out[d, t] = targets[k] + share * (targets[k + 1] - targets[k])
    return out
