"""An utterance: the fields of a lhotse cut that the steps use, without lhotse's import time."""

from dataclasses import dataclass, field
from typing import Literal

from icefall_ext.audio.options import CLEAN

# Features and trellises are held per utterance. Longer recordings need segments.
LONGEST_UTTERANCE = 600.0  # seconds


@dataclass(slots=True)
class Recording:
    """A Kaldi directory states no rate or size; those are 0 until the audio has been probed."""

    id: str
    kind: Literal["file", "command"]
    source: str
    rate: int = 0
    num_samples: int = 0
    num_channels: int = 1


@dataclass(slots=True)
class Utterance:
    id: str
    recording: Recording | None
    speaker: str
    text: str | None = None
    start: float = 0.0  # seconds
    duration: float | None = None  # None: to the end of the recording
    channel: int | None = None
    gender: str | None = None
    conditions: dict[str, str] = field(default_factory=dict)

    @property
    def words(self) -> list[str]:
        return (self.text or "").split()

    @property
    def seconds(self) -> float:
        """The duration. Where none is stated, the recording must have been probed."""
        if self.duration is not None:
            return self.duration
        assert self.recording is not None
        return self.recording.num_samples / self.recording.rate - self.start

    @property
    def snr(self) -> str:
        return self.conditions.get("snr", CLEAN)

    def field(self, name: str) -> str | None:
        """A condition, or the speaker, gender or utterance id."""
        known = {"speaker": self.speaker, "gender": self.gender, "utterance": self.id}
        return known[name] if name in known else self.conditions.get(name)


def file_name(utterance_id: str) -> str:
    """An id as one file's name. ``urllib.parse.unquote`` gives it back."""
    return utterance_id.replace("%", "%25").replace("/", "%2F")
