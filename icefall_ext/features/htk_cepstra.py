"""HTK's MFCC and PLP, as HCopy computes their static part."""

import math

import numpy as np

from icefall_ext.features.all_pole import AllPoleCepstrum, equal_loudness
from icefall_ext.features.front_ends import HtkCepstra, HtkPlp, band_limits
from icefall_ext.features.spectrum import (
    Analysis,
    floored_log,
    hertz_to_mel,
    htk_cosine_basis,
    mel_points,
    sine_lifter,
    triangles,
)
from icefall_ext.kernels.ragged import Ragged

FLOOR = 1.0  # of a band's sum, and of a frame's energy
SILENCE_FLOOR = 5 * math.log(10)  # SILFLOOR, 50 dB
ENERGY_SCALE = 0.1  # ESCALE


class HtkExtractor:
    def __init__(self, options: HtkCepstra, rate: int) -> None:
        self._options = options
        length, self.frame_shift = options.framing(rate, int)
        self._analysis = Analysis(
            np.hamming(length).astype(np.float32),
            self.frame_shift,
            options.preemphasis_coefficient,
            continuous=False,
            remove_mean=options.remove_dc_offset,
            power=options.use_power,
        )
        low, high = band_limits(options.low_freq, options.high_freq, rate)
        corners = mel_points(low, high, options.num_mel_bins + 2)
        hertz = self._analysis.frequencies(rate)
        # HTK leaves out the bins nearest to the limits.
        hertz[(hertz <= low + hertz[1] / 2) | (hertz > high - hertz[1] / 2)] = 0
        self._bank = triangles(hertz_to_mel(hertz), hertz_to_mel(corners))
        lifter = sine_lifter(options.num_ceps + 1, options.cepstral_lifter)
        if isinstance(options, HtkPlp):
            self._weights = equal_loudness(corners[1:-1]).astype(np.float32)
            self._all_pole = AllPoleCepstrum(options.num_mel_bins, options.lpc_order, lifter)
        else:
            self._basis = htk_cosine_basis(lifter, options.num_mel_bins)
        self._order = [*range(1, len(lifter)), *[0] * (options.energy in ("c0", "both"))]

    def __call__(self, signals: Ragged) -> Ragged:
        options = self._options
        bands, energy = self._analysis.bands(signals, self._bank)
        if isinstance(options, HtkPlp):
            weighted = np.maximum(bands.values, np.float32(FLOOR)) * self._weights
            cepstra = self._all_pole(weighted ** np.float32(options.compress_factor))
        else:
            cepstra = floored_log(bands.values, FLOOR) @ self._basis
        cepstra = cepstra.take(self._order, axis=1)
        if options.energy in ("log", "both"):
            energy = floored_log(energy, FLOOR)
            if options.normalise_energy:
                for own in filter(len, bands.with_values(energy)):
                    own[:] = 1 - ENERGY_SCALE * np.minimum(own.max() - own, SILENCE_FLOOR)
            cepstra = np.column_stack([cepstra, energy])
        return bands.with_values(cepstra)
