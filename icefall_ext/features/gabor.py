"""Apply Gabor filters with a Hann envelope to the log mel spectrogram (Meyer 2009, 4.1.1)."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.features.gabor_set import BANDS, FRAME_RATE, GaborFilter
from icefall_ext.features.modulation import Templates, centred, hann, placed, without_mean
from icefall_ext.features.options import band_limits
from icefall_ext.features.spectrum import Analysis, floored_log, mel_points, triangles
from icefall_ext.kernels.ragged import Ragged

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import MelBands

LEAST_POWER = 1.0  # on the 16-bit scale


class StreamsExtractor:
    """This computes 23 mel powers from Hamming windows of 25 ms, and joins streams of them."""

    def __init__(self, options: "MelBands", rate: int) -> None:
        low, high = band_limits(options.low_freq, options.high_freq, rate)
        window = np.hamming(round(0.025 * rate)).astype(np.float32)
        self.frame_shift, self._streams = round(rate / FRAME_RATE), options.streams()
        self._analysis = Analysis(window, self.frame_shift, 0.97, remove_mean=True, power=True)
        self._bank = triangles(self._analysis.frequencies(rate), mel_points(low, high, BANDS + 2))

    def __call__(self, signals: Ragged) -> Ragged:
        powers, _ = self._analysis.bands(signals, self._bank)
        return powers.with_values(np.hstack([stream(powers) for stream in self._streams]))


def log_mel(powers: Ragged) -> np.ndarray:
    return floored_log(powers.values, LEAST_POWER)


def template_of(one: GaborFilter) -> np.ndarray:
    """Return a filter's complex weights (frames, bands).

    Their mean is removed after the edges of the spectrum have cut them off.
    """
    envelope = placed(np.outer(hann(one.frames + 1), hann(one.bands + 1)), one.band, BANDS)
    cycles = np.add.outer(
        one.temporal_hz / FRAME_RATE * centred(len(envelope)),
        one.cycles_per_band * (np.arange(BANDS) - one.band),
    )
    wave = envelope * np.exp(2j * np.pi * cycles)
    return without_mean(wave, envelope) / envelope.sum()


class GaborFilters:
    def __init__(self, filters: Sequence[GaborFilter]) -> None:
        waves = list(map(template_of, filters))
        parts = [one.part for one in filters]
        self._moduli = np.flatnonzero(np.array(parts) == "magnitude")
        first = [w.imag if p == "imaginary" else w.real for w, p in zip(waves, parts, strict=True)]
        self._templates = Templates([*first, *(waves[number].imag for number in self._moduli)])
        self._count = len(filters)

    def __call__(self, spectra: Ragged, frames: np.ndarray | None = None) -> np.ndarray:
        """Filter log mel spectra. Return (frames, filters), at all frames or at those given."""
        values, imaginary = np.split(self._templates(spectra, frames), [self._count], axis=1)
        values[:, self._moduli] = np.sqrt(values[:, self._moduli] ** 2 + imaginary**2)
        return np.ascontiguousarray(values)

    def of_powers(self, powers: Ragged) -> np.ndarray:
        return self(powers.with_values(log_mel(powers)))
