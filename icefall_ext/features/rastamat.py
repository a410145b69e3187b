"""Compute ``melfcc``, in its HTK-like settings, and ``rastaplp`` of Dan Ellis's rastamat."""

import math
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.features import spectrum
from icefall_ext.features.all_pole import Plp
from icefall_ext.features.options import band_limits
from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import BarkPlp, Framed, MelCepstra, RastamatPlp

# Of a band's power, far below 16-bit rounding noise. rastamat has none, and gives infinities.
FLOOR = 1e-6
COMPRESSION = 0.33
INNER = slice(1, -1)  # rastamat's PLP replaces the two edge bands by copies of their neighbours


def _analysis(options: "Framed", rate: int, preemphasis: float, power: bool) -> spectrum.Analysis:
    length, shift = options.framing(rate, lambda samples: int(samples + 0.5))
    window = np.hanning(length + 2)[1:-1].astype(np.float32)  # MATLAB's has no zeros
    return spectrum.Analysis(window, shift, preemphasis, continuous=True, power=power)


class MelExtractor:
    """The MFCC and the PLP of ``melfcc`` share this analysis and filter bank."""

    def __init__(self, options: "MelCepstra", rate: int, power: bool) -> None:
        self._analysis = _analysis(options, rate, options.preemphasis_coefficient, power)
        self.frame_shift = self._analysis.shift
        low, high = band_limits(options.low_freq, options.high_freq, rate)
        corners = spectrum.mel_points(low, high, options.num_mel_bins + 2)
        self._bank = spectrum.triangles(self._analysis.frequencies(rate), corners)
        self._lifter = spectrum.sine_lifter(options.num_ceps, options.cepstral_lifter)


class MfccExtractor(MelExtractor):
    def __init__(self, options: "MelCepstra", rate: int) -> None:
        super().__init__(options, rate, power=False)
        # The factor is 2 because rastamat squares the band sums before the logarithm.
        self._basis = 2 * spectrum.htk_cosine_basis(self._lifter, options.num_mel_bins)

    def __call__(self, signals: Ragged) -> Ragged:
        bands, _ = self._analysis.bands(signals, self._bank)
        return bands.with_values(spectrum.floored_log(bands.values, FLOOR**0.5) @ self._basis)


class MelPlpExtractor(MelExtractor):
    def __init__(self, options: "RastamatPlp", rate: int) -> None:
        super().__init__(options, rate, power=True)
        # rastamat weights for these frequencies, and not for the triangles' centres.
        hertz = spectrum.mel_points(0, rate / 2, options.num_mel_bins)
        self._plp = Plp(hertz[INNER], options.lpc_order, self._lifter, FLOOR, COMPRESSION)

    def __call__(self, signals: Ragged) -> Ragged:
        bands, _ = self._analysis.bands(signals, self._bank)
        return bands.with_values(self._plp(bands.values[:, INNER]))


class BarkExtractor:
    def __init__(self, options: "BarkPlp", rate: int) -> None:
        self._pole: float | None = getattr(options, "rasta_pole", None)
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
        hertz = 600 * np.sinh(centres / 6)
        self._plp = Plp(hertz[INNER], options.lpc_order, lifter, FLOOR, COMPRESSION)

    def __call__(self, signals: Ragged) -> Ragged:
        bands, _ = self._analysis.bands(signals, self._bank)
        powers = bands.values + self._offset
        if self._pole is not None:
            powers = np.exp(rasta_filtered(np.log(powers), bands.offsets, self._pole))
        return bands.with_values(self._plp(powers[:, INNER]))


@kernel
def rasta_filtered(logs: np.ndarray, offsets: np.ndarray, pole: float) -> np.ndarray:
    """Apply RASTA's band-pass along time. Each item's first four frames only fill its memory."""
    out = np.zeros_like(logs)
    for item in range(len(offsets) - 1):
        for t in range(offsets[item] + 4, offsets[item + 1]):
            for b in range(logs.shape[1]):
                outer, inner = logs[t, b] - logs[t - 4, b], logs[t - 1, b] - logs[t - 3, b]
                out[t, b] = pole * out[t - 1, b] + (0.2 * outer + 0.1 * inner)
    return out
