"""Telephone channel filters at 8 kHz."""

from functools import cache

import numpy as np
from scipy import signal

_G712_GAIN = 0.69529625
_G712_SECTIONS = [
    [1, 1.9714084, 1, 1, 1.5681495, 0.69044531],
    [1, -1.9930131, 1, 1, -1.797044, 0.8301293],
]


def g712(samples: np.ndarray) -> np.ndarray:
    """ITU-T G.712: flat from 300 to 3400 Hz. Causal, from rest."""
    return np.asarray(_G712_GAIN * signal.sosfilt(_G712_SECTIONS, samples))


@cache
def _mirs_taps() -> np.ndarray:
    hertz = [0, 100, 200, 300, 400, 600, 1000, 2000, 3000, 3500, 4000]
    decibels = np.array([-60, -35, -17, -10.5, -7.5, -5, -3.6, -0.5, 2.1, 0, -30])
    return np.asarray(signal.firwin2(365, hertz, 10 ** (decibels / 20), fs=8000))


def mirs(samples: np.ndarray) -> np.ndarray:
    """Like the modified IRS handset: a rising response without the lows. No delay."""
    return np.asarray(signal.fftconvolve(samples, _mirs_taps(), "same"))
