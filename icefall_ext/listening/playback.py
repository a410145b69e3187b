"""The audio for the headphones: stimuli at their level and filtered, and a calibration signal."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import scipy

from icefall_ext.audio.filters import resampled
from icefall_ext.audio.levels import power
from icefall_ext.audio.noise import icra1_like
from icefall_ext.data.loading import FULL_SCALE, load_samples, opened
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.listening.options import PlaybackOptions
from icefall_ext.pipeline.errors import UserError

CALIBRATION_SECONDS = 4
LONGEST_FILTER = 1.0  # seconds
Sound = tuple[np.ndarray, int]  # (samples,) or (samples, ears) with full scale at 1, and the rate


@dataclass(frozen=True)
class Playback:
    options: PlaybackOptions
    headphones: Sound | None

    @classmethod
    def of(cls, options: PlaybackOptions) -> "Playback":
        path = options.headphone_filter
        return cls(options, _read_filter(path) if path else None)

    @property
    def rms(self) -> float:
        return float(10 ** (self.options.level / 20))

    def power_of(self, utterance: Utterance) -> float:
        return power(self._samples(utterance))

    def stimulus(self, utterance: Utterance, mean_power: float) -> Sound:
        """Return a scaled and filtered stimulus. ``mean_power`` is that of all stimuli."""
        samples = self._samples(utterance)
        if self.options.scaling != "none":
            own = power(samples) if self.options.scaling == "each" else mean_power
            samples = samples * (self.rms / np.sqrt(own))
        assert utterance.recording is not None
        rate = utterance.recording.rate
        if self.headphones is None:
            return samples, rate
        return self._filtered(resampled(samples, rate, self.headphones[1])), self.headphones[1]

    def calibration(self, rate: int) -> Sound:
        """Return a signal at the stimuli's level and in their band, which loops without a seam."""
        count = CALIBRATION_SECONDS * rate
        if self.options.calibration == "tone":
            period = np.sqrt(2) * np.sin(2 * np.pi * 1000 * np.arange(count) / rate)
        else:
            period = icra1_like(count, rate, np.random.default_rng(0))
        if self.headphones is None:
            return self.rms * period, rate
        new_rate = self.headphones[1]
        periods = self._filtered(resampled(np.tile(self.rms * period, 3), rate, new_rate))
        count = CALIBRATION_SECONDS * new_rate
        return periods[count : 2 * count], new_rate

    def _samples(self, utterance: Utterance) -> np.ndarray:
        samples = load_samples(utterance, self.options.channel) / FULL_SCALE
        if not power(samples):
            raise UserError("is digital silence")
        return samples

    def _filtered(self, samples: np.ndarray) -> np.ndarray:
        assert self.headphones is not None
        return np.asarray(scipy.signal.fftconvolve(samples[:, None], self.headphones[0], axes=0))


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
