"""The audio for the headphones: stimuli at their level and filtered, and a calibration signal."""

from pathlib import Path

import numpy as np
import scipy

from icefall_ext.audio.filters import resampled
from icefall_ext.audio.levels import power
from icefall_ext.audio.noise import icra1_like
from icefall_ext.data.audio_files import opened
from icefall_ext.data.loading import FULL_SCALE, load_samples
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.listening.options import PlaybackOptions
from icefall_ext.pipeline.errors import UserError

CALIBRATION_SECONDS = 4
LONGEST_FILTER = 1.0  # seconds
Sound = tuple[np.ndarray, int]  # (samples,) or (samples, ears) with full scale at 1, and the rate


class Playback:
    def __init__(self, options: PlaybackOptions) -> None:
        path = options.headphone_filter
        self.options, self.headphones = options, _read_filter(path) if path else None
        self.rms = float(10 ** (options.level / 20))

    def power_of(self, utterance: Utterance) -> float:
        return power(self._samples(utterance))

    def stimulus(self, utterance: Utterance, mean_power: float) -> Sound:
        """Return a scaled and filtered stimulus. ``mean_power`` is that of all stimuli."""
        samples = self._samples(utterance)
        if self.options.scaling != "none":
            own = power(samples) if self.options.scaling == "each" else mean_power
            samples = samples * (self.rms / np.sqrt(own))
        return self._filtered(samples, utterance.audio.rate)

    def calibration(self, rate: int) -> Sound:
        """Return a signal at the stimuli's level and in their band, which loops without a seam."""
        count = CALIBRATION_SECONDS * rate
        if self.options.calibration == "tone":
            period = np.sqrt(2) * np.sin(2 * np.pi * 1000 * np.arange(count) / rate)
        else:
            period = icra1_like(count, rate, np.random.default_rng(0))
        if self.headphones is None:
            return self.rms * period, rate
        periods, new_rate = self._filtered(np.tile(self.rms * period, 3), rate)
        count = CALIBRATION_SECONDS * new_rate
        return periods[count : 2 * count], new_rate

    def _samples(self, utterance: Utterance) -> np.ndarray:
        samples = load_samples(utterance, self.options.channel) / FULL_SCALE
        if not power(samples):
            raise UserError("is digital silence")
        return samples

    def _filtered(self, samples: np.ndarray, rate: int) -> Sound:
        """Apply the headphone filter, if there is one, at its own rate."""
        if self.headphones is None:
            return samples, rate
        taps, new_rate = self.headphones
        samples = resampled(samples, rate, new_rate)
        return scipy.signal.fftconvolve(samples[:, None], taps, axes=0), new_rate


def _read_filter(path: Path) -> Sound:
    with opened(Recording("", "file", str(path))) as sound:
        if sound.channels > 2 or sound.frames > LONGEST_FILTER * sound.samplerate:
            raise UserError(
                f"{path} is no headphone filter. Give an impulse response of up to "
                f"{LONGEST_FILTER:g} s, with one channel or two."
            )
        taps = sound.read(always_2d=True)
        if not (np.isfinite(taps).all() and taps.any()):
            raise UserError(f"{path} is silent, or has samples that are not finite numbers.")
        return taps, sound.samplerate
