"""Compute the Gabor filter bank of Schädler et al. (2012), and its separable form (2015)."""

from collections.abc import Iterator
from itertools import count, product, takewhile
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.features import spectrum
from icefall_ext.features.modulation import Templates, centred, hann, placed, without_mean
from icefall_ext.features.normalisation import equalised
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import Gbfb

HALF_WAVES = 3.5
LONGEST = 40  # frames
SPECTRAL_SPACING, TEMPORAL_SPACING = 0.3, 0.2
FULL_SCALE_LEVEL, LOWEST_LEVEL = 130.0, -20.0  # dB
Axis = list[tuple[float, np.ndarray]]  # each modulation frequency in radians, and its envelope


class FilterBankExtractor:
    def __init__(self, options: "Gbfb", rate: int) -> None:
        if rate < 8000:
            raise UserError(f"{options.name} needs audio of at least 8000 Hz, not {rate} Hz.")
        window, self.frame_shift = np.hamming(int(0.025 * rate + 0.5)), int(0.01 * rate + 0.5)
        window = (window / np.sqrt(np.mean(window**2))).astype(np.float32)
        self._analysis = spectrum.Analysis(window, self.frame_shift, preemphasis=0.0)
        self._bank = _mel_bank(rate, self._analysis.fft_size)
        design = _separable_templates if options.name == "sgbfb" else _templates
        self._templates = Templates(list(design(self._bank.shape[1])))
        self._equalise = options.heq

    def __call__(self, signals: Ragged) -> Ragged:
        bands, _ = self._analysis.bands(signals, self._bank)
        logs = spectrum.floored_log(bands.values, 1e-20)
        levels = logs * np.float32(20 / np.log(10)) + FULL_SCALE_LEVEL
        spectra = bands.with_values(np.clip(levels, LOWEST_LEVEL, FULL_SCALE_LEVEL))
        features = spectra.with_values(self._templates(spectra))
        return equalised(features, FULL_SCALE_LEVEL) if self._equalise else features


def _mel_bank(rate: int, fft_size: int) -> np.ndarray:
    """Return the mel filters (bins, bands) of 8 kHz audio, continued upwards at higher rates.

    Each lies one bin too low, as in the reference code.
    """
    low, usual, high = spectrum.hertz_to_mel(np.array([64, 4000, min(rate / 2, 12000)]))
    step = (usual - low) / 24
    corners = spectrum.mel_to_hertz(low + step * np.arange(int((high - low) / step + 1e-9) + 1))
    bank = spectrum.triangles(np.arange(fft_size // 2 + 1), np.round(corners * fft_size / rate) - 1)
    return bank / np.float32(32768 * fft_size)


def _axis(longest: int, spacing: float) -> Axis:
    overlap = 4 * spacing / HALF_WAVES
    falling = (np.pi / 2 * ((1 - overlap) / (1 + overlap)) ** n for n in count())
    omegas = sorted(takewhile(lambda omega: omega > np.pi * HALF_WAVES / longest, falling))
    return [(0.0, hann(longest)), *((w, hann(np.pi * HALF_WAVES / w)) for w in omegas)]


def _subsampled_bands(taps: int, bands: int) -> range:
    step = max(1, taps // 4)
    return range(bands // 2 % step, bands, step)


def _templates(bands: int) -> Iterator[np.ndarray]:
    upward = _axis(3 * bands, SPECTRAL_SPACING)
    both = [*((-omega, envelope) for omega, envelope in upward[:0:-1]), *upward]
    for temporal, along in _axis(LONGEST, TEMPORAL_SPACING):
        for spectral, across in both if temporal else upward:
            envelope, modulated = np.outer(along, across), bool(temporal or spectral)
            phase = np.add.outer(temporal * centred(len(along)), spectral * centred(len(across)))
            wave = envelope * np.exp(1j * phase)
            wave = without_mean(wave, envelope) if modulated else wave * (1 + 1j)
            wave /= np.abs(np.fft.fft2(wave)).max()
            for band in _subsampled_bands(len(across), bands):
                template = placed(wave[::-1, ::-1], band, bands)
                # Cut off at the edges, a filter would respond to the level again.
                if modulated:
                    template = template - template.sum() * np.abs(template) / np.abs(template).sum()
                yield template.real


def _separable_templates(bands: int) -> Iterator[np.ndarray]:
    def filters(axis: Axis, phase: float) -> Iterator[np.ndarray]:
        for omega, envelope in axis:
            wave = envelope * np.cos(omega * centred(len(envelope)) + phase)
            wave = without_mean(wave, envelope) if omega else envelope
            yield wave[::-1] / np.abs(np.fft.fft(wave)).max()

    axes = _axis(LONGEST, TEMPORAL_SPACING), _axis(3 * bands, SPECTRAL_SPACING)
    for phase in (0, np.pi / 2):
        for along, across in product(*(filters(axis, phase) for axis in axes)):
            for band in _subsampled_bands(len(across), bands):
                yield placed(np.outer(along, across), band, bands)
