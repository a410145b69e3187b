"""Compute the cepstra of plain linear prediction, by the autocorrelation method."""

from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.features.all_pole import AllPoleCepstrum
from icefall_ext.features.rastamat import rasta_filtered
from icefall_ext.features.spectrum import Analysis, cosine_basis, mel_points
from icefall_ext.kernels.ragged import Ragged

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import LpcCepstra

WARPED_POINTS = 512


def _mel_warping(count: int, rate: int) -> np.ndarray:
    """Return the matrix (cepstra, cepstra) that warps a cepstrum's spectrum to the mel scale."""
    hertz = mel_points(0, rate / 2, 2 * WARPED_POINTS + 1)[1::2]
    spectra = 2 * np.cos(np.outer(np.arange(count), 2 * np.pi * hertz / rate))
    spectra[0] = 1
    return (spectra @ cosine_basis(count, WARPED_POINTS).T / WARPED_POINTS).astype(np.float32)


class LpcExtractor:
    def __init__(self, options: "LpcCepstra", rate: int) -> None:
        length, self.frame_shift = options.framing(rate, round)
        window = np.hamming(length).astype(np.float32)
        emphasis = options.preemphasis_coefficient
        self._analysis = Analysis(
            window, self.frame_shift, emphasis, continuous=True, remove_mean=True, power=True
        )
        # The all-pole model fills in the bins at 0 and at the Nyquist frequency by itself.
        self._bins = np.eye(self._analysis.fft_size // 2 + 1, dtype=np.float32)[:, 1:-1].copy()
        self._floor = np.float32(window @ window / 12)  # of rounding to 16 bits
        order = options.lpc_order
        self._all_pole = AllPoleCepstrum(self._bins.shape[1], order, np.ones(order + 1))
        self._pole = options.rasta_pole
        self._warping = _mel_warping(order + 1, rate) if options.mel_scale else None

    def __call__(self, signals: Ragged) -> Ragged:
        powers, _ = self._analysis.bands(signals, self._bins)
        cepstra = self._all_pole(powers.values + self._floor)
        if self._warping is not None:
            cepstra = cepstra @ self._warping
        if self._pole:  # a cepstrum is linear in the log spectrum, which RASTA filters
            cepstra = rasta_filtered(cepstra, powers.offsets, self._pole)
        return powers.with_values(cepstra)
