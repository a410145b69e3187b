"""Compute Kaldi's MFCC and fbank.

The window and the mel bank come from kaldi-native-fbank. Its frame-by-frame extractor holds the
GIL and is slower than Kaldi, so the frames go through our batched spectrum; tests hold the two
equal.
"""

from typing import TYPE_CHECKING

import kaldi_native_fbank as knf
import numpy as np

from icefall_ext.features.options import band_limits
from icefall_ext.features.spectrum import Analysis, cosine_basis, floored_log, sine_lifter
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import KaldiSpectrum, Mfcc

EPSILON = float(np.finfo(np.float32).eps)


class FbankExtractor:
    """This gives log mel energies, after the frame's log energy if that is wanted."""

    def __init__(self, options: "KaldiSpectrum", rate: int) -> None:
        framing = knf.FrameExtractionOptions()
        framing.samp_freq, framing.window_type = rate, options.window_type
        framing.frame_length_ms, framing.frame_shift_ms = options.frame_length, options.frame_shift
        self._options = options
        _, self.frame_shift = options.framing(rate, int)
        self._analysis = Analysis(
            np.array(knf.FeatureWindowFunction(framing).window, np.float32),
            self.frame_shift,
            options.preemphasis_coefficient,
            remove_mean=options.remove_dc_offset,
            power=True,
        )
        self._bank = _mel_bank(options, framing, rate)

    def __call__(self, signals: Ragged) -> Ragged:
        if not self._options.snip_edges:
            signals = Ragged.of([self._reflected(signal) for signal in signals])
        bands, energy = self._analysis.bands(signals, self._bank)
        values = self._coefficients(floored_log(bands.values, EPSILON))
        if self._options.use_energy:
            log_energy = floored_log(energy, max(self._options.energy_floor, EPSILON))
            values = np.column_stack([log_energy, values])
        return bands.with_values(values)

    def _coefficients(self, log_mel: np.ndarray) -> np.ndarray:
        return log_mel

    def _reflected(self, signal: np.ndarray) -> np.ndarray:
        """Extend a signal by reflection, so that frame t is centred on sample (t + 1/2) * shift."""
        length, shift = len(self._analysis.window), self.frame_shift
        frames = (len(signal) + shift // 2) // shift
        if not frames:
            return signal[:0]
        padded = np.pad(signal, length + shift, "symmetric")
        start = length + shift + shift // 2 - length // 2
        return padded[start : start + (frames - 1) * shift + length]


class MfccExtractor(FbankExtractor):
    """This gives cepstra. The log energy, if it is wanted, takes the place of c0."""

    def __init__(self, options: "Mfcc", rate: int) -> None:
        super().__init__(options, rate)
        self._basis = cepstral_basis(options)

    def _coefficients(self, log_mel: np.ndarray) -> np.ndarray:
        cepstra = log_mel @ self._basis
        return cepstra[:, 1:] if self._options.use_energy else cepstra


def _mel_bank(options: "KaldiSpectrum", framing: object, rate: int) -> np.ndarray:
    mel = knf.MelBanksOptions()
    mel.num_bins = options.num_mel_bins
    mel.low_freq, mel.high_freq = band_limits(options.low_freq, options.high_freq, rate)
    too_many = UserError(f"--num-mel-bins {mel.num_bins} leaves bands empty. Use fewer.")
    try:
        bank = np.array(knf.MelBanks(mel, framing).get_matrix(), np.float32)
    except RuntimeError:
        raise too_many from None
    if not bank.any(axis=1).all():
        raise too_many
    return np.ascontiguousarray(bank.T)


def cepstral_basis(options: "Mfcc") -> np.ndarray:
    """Return the liftered DCT (mel bins, cepstra) that turns log mel energies into MFCCs."""
    if options.num_ceps > options.num_mel_bins:
        raise UserError("--num-ceps cannot exceed --num-mel-bins.")
    basis = cosine_basis(options.num_ceps, options.num_mel_bins)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    return (basis.T * sine_lifter(options.num_ceps, options.cepstral_lifter)).astype(np.float32)
