"""A noisy or processed utterance is described by its parts, and computed whenever it is read."""

from dataclasses import replace
from typing import NamedTuple

from icefall_ext.audio.options import Settings
from icefall_ext.data.utterance import Recording, Utterance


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
