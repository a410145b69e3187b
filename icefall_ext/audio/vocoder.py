"""Synthesise audio from spectral envelopes, with the phases of Griffin and Lim (1984)."""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

_TINY = np.float32(1e-20)


class Stft:
    """This STFT has Hann windows of ``width`` samples every ``shift``, and gives power per sample.

    Frame t starts at sample t * shift, and only whole frames count.
    """

    def __init__(self, width: int, shift: int) -> None:
        window = np.hanning(width + 2)[1:-1]
        self._window = (window / np.linalg.norm(window)).astype(np.float32)
        self.width, self.shift = width, shift
        self.size = 1 << (width - 1).bit_length()

    def span(self, frames: int) -> int:
        """Return the number of samples that so many frames cover."""
        return (frames - 1) * self.shift + self.width

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        """Return the complex spectra (frames, bins)."""
        frames = sliding_window_view(samples, self.width)[:: self.shift]
        return np.asarray(scipy.fft.rfft(frames * self._window, self.size))

    def griffin_lim(self, magnitudes: np.ndarray, start: np.ndarray, iterations: int) -> np.ndarray:
        """Refine the signal ``start`` until its spectra approach ``magnitudes`` (frames, bins)."""
        samples, weight = start, self._weight(len(magnitudes))
        for _ in range(iterations):
            spectra = self(samples)
            spectra *= magnitudes / np.maximum(np.abs(spectra), _TINY)
            samples = self._weighted_sum(spectra) / weight
        return samples

    def inverse(self, spectra: np.ndarray) -> np.ndarray:
        """Return the signal whose spectra are nearest to these, in the least-squares sense."""
        return np.asarray(self._weighted_sum(spectra) / self._weight(len(spectra)))

    def _weighted_sum(self, spectra: np.ndarray) -> np.ndarray:
        frames = scipy.fft.irfft(spectra, self.size)[:, : self.width]
        return self._overlap_add(frames * self._window)

    def _weight(self, frames: int) -> np.ndarray:
        weight = self._overlap_add(np.tile(self._window**2, (frames, 1)))
        # At both ends a window's tip stands alone, and dividing by it would make a click.
        return np.maximum(weight, weight.max() / 10)

    def _overlap_add(self, frames: np.ndarray) -> np.ndarray:
        starts = range(0, self.width, self.shift)
        total = np.zeros((len(frames) + len(starts), self.shift), np.float32)
        for number, start in enumerate(starts):
            piece = frames[:, start : start + self.shift]
            total[number : number + len(frames), : piece.shape[1]] += piece
        return total.ravel()[: self.span(len(frames))]


def pulse_train(count: int, rate: int, pitch: float) -> np.ndarray:
    """Return pulses at ``pitch`` Hz with a power of 1.

    They are a sum of equal harmonics below the Nyquist frequency, so any period is exact.
    """
    from scipy.special import diric

    harmonics = int(np.ceil(rate / 2 / pitch)) - 1
    terms = 2 * harmonics + 1
    cosines = (terms * diric(2 * np.pi * (np.arange(count) * pitch / rate % 1), terms) - 1) / 2
    return np.asarray(cosines * np.sqrt(2 / harmonics), np.float32)
