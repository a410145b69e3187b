"""Filter audio as a telephone channel does, and convert it between sample rates."""

from functools import cache
from pathlib import Path

import numpy as np

TELEPHONE_RATE = 8000
MEMORY = 0.04  # seconds beyond which no filter here remembers its input
_G712_GAIN = 0.69529625
_G712_SECTIONS = [
    [1, 1.9714084, 1, 1, 1.5681495, 0.69044531],
    [1, -1.9930131, 1, 1, -1.797044, 0.8301293],
]


@cache
def _mirs_taps() -> np.ndarray:
    return np.loadtxt(Path(__file__).with_name("mirs_taps.tsv"), np.float32).astype(np.float64)


def g712(samples: np.ndarray) -> np.ndarray:
    """Apply the causal filter of ITU-T G.712, flat from 300 to 3400 Hz, to 8 kHz audio."""
    from scipy import signal  # slow to import, and most mixing needs no filter

    return np.asarray(_G712_GAIN * signal.sosfilt(_G712_SECTIONS, samples))


def mirs(samples: np.ndarray) -> np.ndarray:
    """Filter 8 kHz audio by the modified IRS handset, which cuts the lows and rises with frequency.

    The filter adds no delay, and inverts the polarity.
    """
    delay = len(_mirs_taps()) // 2
    return np.convolve(samples, _mirs_taps())[delay:-delay]


def resampled(samples: np.ndarray, rate: int, new_rate: int) -> np.ndarray:
    if rate == new_rate:
        return samples
    import soxr

    return np.asarray(soxr.resample(samples, rate, new_rate))


def fitted(samples: np.ndarray, count: int) -> np.ndarray:
    """Return exactly ``count`` samples, by cutting the end or padding it with zeros."""
    return samples[:count] if len(samples) >= count else np.pad(samples, (0, count - len(samples)))


def filtered(samples: np.ndarray, rate: int, name: str) -> np.ndarray:
    """Apply the filter ``none``, ``g712`` or ``mirs``. Other rates go to 8 kHz and back."""
    if name == "none":
        return samples
    narrow = resampled(samples, rate, TELEPHONE_RATE)
    narrow = {"g712": g712, "mirs": mirs}[name](fitted(narrow, max(len(narrow), 1)))
    return fitted(resampled(narrow, TELEPHONE_RATE, rate), len(samples))
