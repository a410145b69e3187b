"""The features of Dan Ellis's rastamat: ``melfcc`` in its HTK-like settings, and ``rastaplp``."""

import math

import numpy as np

from icefall_ext.features.all_pole import AllPoleCepstrum, equal_loudness
from icefall_ext.features.front_ends import (
    BarkPlp,
    Framed,
    MelCepstra,
    RastamatPlp,
    RastaPlp,
    band_limits,
)
from icefall_ext.features.spectrum import (
    Analysis,
    floored_log,
    htk_cosine_basis,
    mel_points,
    sine_lifter,
    triangles,
)
from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged

# Of a band's power, far below 16-bit rounding noise. rastamat has none, and gives infinities.
FLOOR = 1e-6
COMPRESSION = np.float32(0.33)


def _analysis(options: Framed, rate: int, preemphasis: float, power: bool) -> Analysis:
    length, shift = options.framing(rate, lambda samples: int(samples + 0.5))
    window = np.hanning(length + 2)[1:-1].astype(np.float32)  # MATLAB's has no zeros
    return Analysis(window, shift, preemphasis, continuous=True, remove_mean=False, power=power)


class _Plp:
    """From band powers. The two edge bands give way to copies of their neighbours."""

    def __init__(self, hertz: np.ndarray, order: int, lifter: np.ndarray) -> None:
        self._weights = equal_loudness(hertz[1:-1]).astype(np.float32)
        self._all_pole = AllPoleCepstrum(len(hertz) - 2, order, lifter)

    def __call__(self, powers: np.ndarray) -> np.ndarray:
        weighted = np.maximum(powers[:, 1:-1], np.float32(FLOOR)) * self._weights
        return self._all_pole(weighted**COMPRESSION)


class MelExtractor:
    def __init__(self, options: MelCepstra, rate: int) -> None:
        is_plp = isinstance(options, RastamatPlp)
        self._analysis = _analysis(options, rate, options.preemphasis_coefficient, power=is_plp)
        self.frame_shift = self._analysis.shift
        limits, bands = band_limits(options.low_freq, options.high_freq, rate), options.num_mel_bins
        self._bank = triangles(self._analysis.frequencies(rate), mel_points(*limits, bands + 2))
        lifter = sine_lifter(options.num_ceps, options.cepstral_lifter)
        self._plp = None
        if isinstance(options, RastamatPlp):
            # Not the triangles' centres, and from 0 to the Nyquist frequency whatever the limits.
            self._plp = _Plp(mel_points(0, rate / 2, bands), options.lpc_order, lifter)
        else:
            self._basis = 2 * htk_cosine_basis(lifter, bands)  # the band sums count squared

    def __call__(self, signals: Ragged) -> Ragged:
        bands, _ = self._analysis.bands(signals, self._bank)
        if self._plp:
            return bands.with_values(self._plp(bands.values))
        return bands.with_values(floored_log(bands.values, FLOOR**0.5) @ self._basis)


class BarkExtractor:
    def __init__(self, options: BarkPlp, rate: int) -> None:
        self._options = options
        self._analysis = _analysis(options, rate, 0.0, power=True)
        self.frame_shift = self._analysis.shift
        barks = 6 * np.arcsinh(self._analysis.frequencies(rate) / 600)
        centres = np.linspace(0, barks[-1], math.ceil(barks[-1]) + 1)
        distance = barks[:, None] - centres
        slopes = np.minimum(0, np.minimum(distance + 0.5, -2.5 * (distance - 0.5)))
        # Weights below 1e-20 count for nothing, and would make slow subnormal products.
        self._bank = np.where(slopes > -20, 10**slopes, 0).astype(np.float32)
        # rastaplp adds the window's length to every bin.
        self._offset = len(self._analysis.window) * self._bank.sum(axis=0)
        lifter = np.maximum(np.arange(options.lpc_order + 1), 1) ** options.lifter_exponent
        self._plp = _Plp(600 * np.sinh(centres / 6), options.lpc_order, lifter)

    def __call__(self, signals: Ragged) -> Ragged:
        bands, _ = self._analysis.bands(signals, self._bank)
        powers = bands.values + self._offset
        if isinstance(self._options, RastaPlp):
            powers = np.exp(rasta_filtered(np.log(powers), bands.offsets, self._options.rasta_pole))
        return bands.with_values(self._plp(powers))


@kernel
def rasta_filtered(logs: np.ndarray, offsets: np.ndarray, pole: float) -> np.ndarray:
    """The band-pass along time. Each item's first four frames only fill its memory."""
    out = np.zeros_like(logs)
    for item in range(len(offsets) - 1):
        for t in range(offsets[item] + 4, offsets[item + 1]):
            for b in range(logs.shape[1]):
                slope = 0.2 * (logs[t, b] - logs[t - 4, b]) + 0.1 * (
                    logs[t - 1, b] - logs[t - 3, b]
                )
                out[t, b] = pole * out[t - 1, b] + slope
    return out
