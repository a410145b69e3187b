"""This module trims the silence around a query, which would upset its mean normalisation."""

import numpy as np

BLOCK = 0.02  # seconds
MARGIN = 3  # blocks kept on either side, for weak consonants
BELOW_PEAK, ABOVE_FLOOR, SURELY_SPEECH = 45.0, 6.0, 20.0  # dB; the last is below the peak too


def speech_span(samples: np.ndarray, rate: int) -> slice:
    """Return the samples from the first to the last block that stands out of the background.

    Digital silence at either end is never counted.
    """
    sounding = np.flatnonzero(samples)
    if not len(sounding):
        return slice(0)
    first, end, size = sounding[0], sounding[-1] + 1, max(round(BLOCK * rate), 1)
    # Differences favour the fricatives over hum and rumble.
    differences = np.diff(samples[first:end].astype(float))
    blocks = differences[: len(differences) // size * size].reshape(-1, size)
    if not len(blocks):
        return slice(first, end)
    levels = 10 * np.log10(np.square(blocks).mean(axis=1) + 1e-30)
    peak, floor = levels.max(), np.percentile(levels, 10)
    threshold = np.clip(floor + ABOVE_FLOOR, peak - BELOW_PEAK, peak - SURELY_SPEECH)
    low, high = np.flatnonzero(levels >= threshold)[[0, -1]]
    return slice(first + max(low - MARGIN, 0) * size, min(first + (high + 1 + MARGIN) * size, end))
