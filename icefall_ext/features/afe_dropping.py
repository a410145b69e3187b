"""Find the frames without speech, which ETSI ES 202 050 lets a recogniser drop."""

import numpy as np

from icefall_ext.features.afe_wiener import BANDS, BINS, SUSTAINED
from icefall_ext.kernels.jit import inlined, kernel, reducing_kernel

DELAY = 4  # blocks of the first Wiener stage before the first frame's
START_UP = 14  # blocks
LOOK_AHEAD = 7  # frames


@reducing_kernel
def detectors(gains: np.ndarray, mel_gains: np.ndarray, runs: np.ndarray) -> np.ndarray:
    """Return which of four detectors fire in each block of one utterance's first Wiener stage.

    They look at the gains of all bands, those of the pitch's bands, their variance, and the energy.
    """
    fired = np.empty((len(gains), 4), np.bool_)
    whole_usual = low_usual = variance_usual = mean = previous = 0.0
    is_noise = True
    for m in range(len(gains)):
        total = first = second = 0.0
        for j in range(BANDS):
            total += mel_gains[m, j]
        for k in range(BINS - 1):
            first += gains[m, k]
            second += np.float64(gains[m, k]) ** 2
        pitch = (mel_gains[m, 1] + mel_gains[m, 2] + mel_gains[m, 3]) / 3
        whole, low, previous = total**2 - 3, 0.75 * pitch + 0.25 * previous, pitch
        variance = second / (BINS - 1) - (first / (BINS - 1)) ** 2
        if m < START_UP:
            mean = 1.1 * (m * mean + whole) / (m + 1)
            is_noise = is_noise and whole / mean <= 2.5
            if m == 0 or (is_noise and whole > whole_usual):
                whole_usual = whole
            low_usual, variance_usual = max(low_usual, low), max(variance_usual, variance)
        whole_usual = _tracked(whole_usual, whole, 0.75, 0.5)
        low_usual = _tracked(low_usual, low, 0.75, 0.5)
        variance_usual = _tracked(variance_usual, variance, 0.85, 0.25)
        fired[m, 0] = whole > 1.65 * whole_usual
        fired[m, 1] = low > 3.25 * low_usual
        fired[m, 2] = variance > 1.65 * variance_usual
        fired[m, 3] = runs[m] >= SUSTAINED
    return fired


@inlined
def _tracked(usual: float, value: float, near: float, far: float) -> float:
    """Move a measure's value in noise towards values near it, and slowly to those far below."""
    if near * usual < value < 1.5 * usual:
        usual = 0.8 * usual + 0.2 * value
    return 0.97 * usual + 0.03 * value if value <= far * usual else usual


def speech_frames(fired: np.ndarray) -> np.ndarray:
    """Return whether each frame of one utterance is speech, from its blocks' detectors."""
    return _with_hangover(fired[DELAY:].sum(axis=1) > 0)


@kernel
def _with_hangover(active: np.ndarray) -> np.ndarray:
    is_speech = np.empty_like(active)
    long, short, long_hangover = 0, 0, 23
    for t in range(len(active)):
        longest = run = 0
        for ahead in range(t, t + LOOK_AHEAD):
            # At the end, the standard's ring buffer still holds earlier decisions.
            frame = ahead if ahead < len(active) else ahead - LOOK_AHEAD
            run = run + 1 if frame >= 0 and active[frame] else 0
            longest = max(longest, run)
        if longest >= 4:
            long = long_hangover
            if t <= 24:  # Speech this early may have spoilt the estimates of the noise.
                long_hangover = 50
        if longest >= 3:
            short = 5
        else:
            long, short = max(long - 1, 0), max(short - 1, 0)
        is_speech[t] = long > 0 or short > 0
    return is_speech
