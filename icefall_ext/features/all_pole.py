"""These are the last stages of perceptual linear prediction (PLP; Hermansky 1990)."""

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.pipeline.errors import UserError


class AllPoleCepstrum:
    """This fits an all-pole model to band values, and returns its cepstrum with c0 first.

    The bands are spread evenly from 0 to the Nyquist frequency, with a copy of the end band added
    on each side. c0 is the log of the residual power.
    """

    def __init__(self, bands: int, order: int, lifter: np.ndarray) -> None:
        if order > bands + 1:
            raise UserError(f"--lpc-order {order} is too high for this number of bands.")
        extended = np.eye(bands)[:, [0, *range(bands), -1]]
        self._autocorrelation = np.ascontiguousarray(np.fft.irfft(extended)[:, : order + 1])
        self._lifter = lifter

    def __call__(self, loudness: np.ndarray) -> np.ndarray:
        return _cepstra(loudness, self._autocorrelation, self._lifter)


class Plp:
    """This weights bands for equal loudness, compresses them, and fits the all-pole model.

    ``hertz`` holds the bands' centres, and ``floor`` is the least value of a band.
    """

    def __init__(
        self, hertz: np.ndarray, order: int, lifter: np.ndarray, floor: float, exponent: float
    ) -> None:
        square = hertz**2
        weights = (square / (square + 1.6e5)) ** 2 * (square + 1.44e6) / (square + 9.61e6)
        self._weights = weights.astype(np.float32)
        self._floor, self._exponent = np.float32(floor), np.float32(exponent)
        self._all_pole = AllPoleCepstrum(len(hertz), order, lifter)

    def __call__(self, bands: np.ndarray) -> np.ndarray:
        """Turn band sums (frames, bands) into cepstra (frames, cepstra), with c0 first."""
        return self._all_pole((np.maximum(bands, self._floor) * self._weights) ** self._exponent)


@kernel
def _cepstra(loudness: np.ndarray, autocorrelation: np.ndarray, lifter: np.ndarray) -> np.ndarray:
    lags, count = autocorrelation.shape[1], len(lifter)
    out = np.empty((len(loudness), count), np.float32)
    r, a, c = np.empty(lags), np.zeros(max(lags, count)), np.empty(count)
    for t in range(len(loudness)):
        r[:] = 0
        for band in range(len(autocorrelation)):
            for k in range(lags):
                r[k] += loudness[t, band] * autocorrelation[band, k]
        residual = r[0]
        for n in range(1, lags):  # Levinson and Durbin
            total = r[n]
            for k in range(1, n):
                total += a[k] * r[n - k]
            reflection = -total / residual
            for k in range(1, n // 2 + 1):
                a[k], a[n - k] = a[k] + reflection * a[n - k], a[n - k] + reflection * a[k]
            a[n] = reflection
            residual *= 1 - reflection * reflection
        c[0] = np.log(residual)
        for n in range(1, count):
            total = 0.0
            for k in range(1, n):
                total += k * c[k] * a[n - k]
            c[n] = -a[n] - total / n
        for n in range(count):
            out[t, n] = c[n] * lifter[n]
    return out
