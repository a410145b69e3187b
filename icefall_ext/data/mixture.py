"""A noisy or processed utterance is described by its parts, and computed whenever it is read."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from icefall_ext.data.utterance import Recording, Utterance


class Settings(NamedTuple):
    """These are the arguments of ``audio.mixing.mix``. Positions and lengths are in samples."""

    rate: int
    first: int  # where the speech starts in its recording
    size: int
    channel: str
    filter: str
    snr: float | None = None  # in dB; None adds no noise
    rule: str = "file"
    spans: Sequence[tuple[int, int]] = ()
    noise_start: int = 0
    onset: int = 0
    tail: int = 0

    @property
    def length(self) -> int:
        return self.onset + self.size + self.tail


class Mixture(NamedTuple):
    """A segment of a recording goes through added noise, a filter and a hook, each optional."""

    source: Recording
    settings: Settings
    noise: str = ""  # the path of a mono file at the speech's rate
    process: tuple[str, ...] = ()  # the words of a Hook

    @property
    def speech(self) -> Utterance:
        """Return the segment of the source that goes into the mixture."""
        rate, first, size = self.settings[:3]
        source = replace(
            self.source, rate=rate, num_samples=self.source.num_samples or first + size
        )
        return Utterance("", source, "", start=first / rate, duration=size / rate)

    def recording(self, name: str) -> Recording:
        rate, length = self.settings.rate, self.settings.length
        return Recording(name, "mixture", self.source.source, rate, length, mixture=self)
