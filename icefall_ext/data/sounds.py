"""A sound is one channel of audio, in a file or an array, that is read piece by piece."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from icefall_ext.data.loading import FULL_SCALE, load_samples, probe
from icefall_ext.data.utterance import Recording, Utterance
from icefall_ext.pipeline.errors import UserError

LONGEST_RECORDING = 3 * 3600 + 600.0  # seconds: three hours, and a little to spare
Audio = str | Path | ArrayLike  # a file, or samples


@dataclass(frozen=True)
class Sound:
    name: str  # for messages
    rate: int
    size: int  # in samples
    _read: Callable[[int, int], np.ndarray]

    def __post_init__(self) -> None:
        if self.seconds > LONGEST_RECORDING:
            raise UserError(
                f"{self.name}: lasts {self.seconds / 3600:.1f} hours, and the limit is 3. Split it."
            )

    @classmethod
    def of(cls, audio: Audio, sample_rate: int = 0, channel: str = "") -> "Sound":
        """Open a file, or take samples: floats with full scale at 1, or int16."""
        if isinstance(audio, str | Path):
            return cls.of_utterance(
                Utterance(str(audio), Recording("", "file", str(audio)), ""), channel
            )
        if sample_rate <= 0:
            raise UserError("give the sample_rate of the samples, in Hz.")
        signal = checked_samples(audio, "the audio")
        return cls("the audio", sample_rate, len(signal), lambda first, last: signal[first:last])

    @classmethod
    def of_utterance(cls, utterance: Utterance, channel: str = "") -> "Sound":
        probe(recording := utterance.audio)
        rate = recording.rate

        def read(first: int, last: int) -> np.ndarray:
            start, duration = utterance.start + first / rate, (last - first) / rate
            samples = load_samples(replace(utterance, start=start, duration=duration), channel)
            return samples / np.float32(FULL_SCALE)

        if not recording.num_samples or recording.num_channels > 1:
            read(0, 1)  # This refuses an empty file, or the lack of a channel, before any work.
        return cls(utterance.id, rate, round(utterance.seconds * rate), read)

    @property
    def seconds(self) -> float:
        return self.size / self.rate

    def read(self, start: float, end: float) -> np.ndarray:
        """Return the samples between two times, as int16 or as floats with full scale at 1."""
        return self._read(round(start * self.rate), min(round(end * self.rate), self.size))


def checked_samples(samples: ArrayLike, name: str) -> np.ndarray:
    """Return samples as an array, if they are one channel of int16 or of floats on their scale."""
    signal = np.asarray(samples)
    if signal.ndim != 1 or not (signal.dtype.kind == "f" or signal.dtype == np.int16):
        raise UserError(
            f"{name} must be one channel of floats or int16, not {signal.dtype} {signal.shape}."
        )
    if signal.dtype.kind == "f":
        peak = np.maximum(signal.max(initial=0), -signal.min(initial=0))
        if not np.isfinite(peak):
            raise UserError(f"{name} must be finite.")
        if peak > 100:
            raise UserError(f"{name} is far beyond full scale. Divide it by 32768, or pass int16.")
    return signal
