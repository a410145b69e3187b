"""Compute cepstra after non-linear spectral subtraction (Lockwood and Boudy 1992) and masking."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.ndimage import correlate1d, uniform_filter1d

from icefall_ext.features.gabor import LEAST_POWER
from icefall_ext.features.gabor_set import BANDS
from icefall_ext.features.spectrum import htk_cosine_basis
from icefall_ext.kernels.ragged import Ragged

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import Denoised

SMOOTHED_FRAMES = 7  # for the local SNR
HIGH_SNR = 20.0  # dB, from where the noise is subtracted only once
LOUD_SHARE = 0.2  # of the frames, which give the level of speech


class Denoiser:
    def __init__(self, options: "Denoised") -> None:
        self._options = options
        self._basis = htk_cosine_basis(np.ones(options.num_ceps), BANDS)

    def __call__(self, powers: Ragged) -> np.ndarray:
        """Turn mel powers (frames, bands) into cepstra (frames, cepstra), with c0 first."""
        cleaned = powers.with_values(np.maximum(powers.values, np.float32(LEAST_POWER)))
        for own in cleaned:
            if len(own):
                own *= self._gains(own)
                own += self._masker(own)
        return np.log(cleaned.values) @ self._basis

    def _gains(self, powers: np.ndarray) -> np.ndarray:
        """Return power gains (frames, bands). The lower a bin's SNR, the more is subtracted."""
        options = self._options
        smooth = uniform_filter1d(powers, SMOOTHED_FRAMES, axis=0, mode="nearest")
        np.maximum(smooth, LEAST_POWER, out=smooth)  # a running sum leaves rounding errors
        quietest = np.argsort(np.log(smooth).sum(axis=1), kind="stable")
        noise = powers[quietest[: max(int(options.noise_share * len(powers)), 1)]].mean(axis=0)
        ratio = noise / smooth
        noisiness = np.clip(1 + 10 / HIGH_SNR * np.log10(ratio), 0, 1)
        factor = 1 + (options.over_subtraction - 1) * noisiness
        gains = np.maximum(1 - factor * ratio, options.spectral_floor)
        return np.asarray(correlate1d(gains, [0.25, 0.5, 0.25], axis=1, mode="nearest"))

    def _masker(self, powers: np.ndarray) -> np.ndarray:
        """Return a steady masking spectrum (bands,), half as steep as that of the speech.

        Under it, pauses in clean and in noisy speech look alike.
        """
        speech = np.sort(powers, axis=0)[-max(int(LOUD_SHARE * len(powers)), 1) :].mean(axis=0)
        shape = np.sqrt(speech)
        return shape * (speech.mean() / shape.mean() * 10 ** (-self._options.masking_db / 10))
