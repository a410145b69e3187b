"""Compute the static part of HTK's MFCC and PLP, as HCopy does."""

import math
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.features import spectrum
from icefall_ext.features.all_pole import Plp
from icefall_ext.features.options import band_limits
from icefall_ext.kernels.ragged import Ragged

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import HtkCepstra, HtkPlp

FLOOR = 1.0  # of a band's sum, and of a frame's energy
SILENCE_FLOOR = 5 * math.log(10)  # SILFLOOR, 50 dB
ENERGY_SCALE = 0.1  # ESCALE


class HtkExtractor:
    """MFCC and PLP share this filter bank, order of coefficients and energy."""

    def __init__(self, options: "HtkCepstra", rate: int) -> None:
        self._options = options
        length, self.frame_shift = options.framing(rate, int)
        self._analysis = spectrum.Analysis(
            np.hamming(length).astype(np.float32),
            self.frame_shift,
            options.preemphasis_coefficient,
            remove_mean=options.remove_dc_offset,
            power=options.use_power,
        )
        low, high = band_limits(options.low_freq, options.high_freq, rate)
        corners = spectrum.mel_points(low, high, options.num_mel_bins + 2)
        hertz = self._analysis.frequencies(rate)
        # HTK leaves out the bins nearest to the limits.
        hertz[(hertz <= low + hertz[1] / 2) | (hertz > high - hertz[1] / 2)] = 0
        self._bank = spectrum.triangles(
            spectrum.hertz_to_mel(hertz), spectrum.hertz_to_mel(corners)
        )
        self._centres = corners[1:-1]
        self._lifter = spectrum.sine_lifter(options.num_ceps + 1, options.cepstral_lifter)
        self._order = list(range(1, len(self._lifter)))
        if options.energy in ("c0", "both"):
            self._order.append(0)

    def _cepstra(self, bands: np.ndarray) -> np.ndarray:
        """Turn the band sums (frames, bands) into cepstra (frames, cepstra), with c0 first."""
        raise NotImplementedError

    def __call__(self, signals: Ragged) -> Ragged:
        options = self._options
        bands, energy = self._analysis.bands(signals, self._bank)
        cepstra = self._cepstra(bands.values).take(self._order, axis=1)
        if options.energy in ("log", "both"):
            energy = spectrum.floored_log(energy, FLOOR)
            if options.normalise_energy:
                for own in filter(len, bands.with_values(energy)):
                    own[:] = 1 - ENERGY_SCALE * np.minimum(own.max() - own, SILENCE_FLOOR)
            cepstra = np.column_stack([cepstra, energy])
        return bands.with_values(cepstra)


class MfccExtractor(HtkExtractor):
    def __init__(self, options: "HtkCepstra", rate: int) -> None:
        super().__init__(options, rate)
        self._basis = spectrum.htk_cosine_basis(self._lifter, options.num_mel_bins)

    def _cepstra(self, bands: np.ndarray) -> np.ndarray:
        return spectrum.floored_log(bands, FLOOR) @ self._basis


class PlpExtractor(HtkExtractor):
    def __init__(self, options: "HtkPlp", rate: int) -> None:
        super().__init__(options, rate)
        self._plp = Plp(
            self._centres, options.lpc_order, self._lifter, FLOOR, options.compress_factor
        )

    def _cepstra(self, bands: np.ndarray) -> np.ndarray:
        return self._plp(bands)
