"""An utterance holds the fields of a lhotse cut that the steps use, and needs no lhotse."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from icefall_ext.audio.options import CLEAN, Settings
from icefall_ext.pipeline.errors import UserError

ByteOrder = Literal["big", "little"]

# Features and trellises are held per utterance. Longer recordings need segments.
LONGEST_UTTERANCE = 600.0  # seconds


@dataclass(slots=True)
class Recording:
    """The audio comes from a file, a shell command of the user's, a mixture, or lhotse.

    A Kaldi directory states no rate or length. Those are 0 until the audio has been probed.
    """

    id: str
    kind: Literal["file", "command", "mixture", "lhotse"]
    source: str  # the path or the command; for a mixture or a cut, that of its first part
    rate: int = 0
    num_samples: int = 0
    num_channels: int = 1
    byte_order: ByteOrder | None = None  # set only for a headerless file of 16-bit samples
    mixture: "Mixture | None" = None
    cut: dict[str, Any] | None = None  # what lhotse computes the samples from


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
    spelling: str | None = None  # the words of ``text`` as they were before its normalisation

    @property
    def words(self) -> list[str]:
        return (self.text or "").split()

    @property
    def seconds(self) -> float:
        """Return the duration. Where none is stated, the recording must have been probed."""
        if self.duration is not None:
            return self.duration
        return self.audio.num_samples / self.audio.rate - self.start

    @property
    def snr(self) -> str:
        return self.conditions.get("snr", CLEAN)

    @property
    def audio(self) -> Recording:
        """Return the recording, and refuse an utterance that has none."""
        if self.recording is None:
            raise UserError("no audio: the data directory has no wav.scp")
        return self.recording

    def with_audio(self, recording: Recording) -> "Utterance":
        """Return a copy whose audio is the whole of a mono recording."""
        return replace(self, recording=recording, start=0.0, duration=None, channel=None)

    def field(self, name: str) -> str | None:
        """Return the value of a condition, or the speaker, the gender or the utterance's id."""
        known = {"speaker": self.speaker, "gender": self.gender, "utterance": self.id}
        return known[name] if name in known else self.conditions.get(name)


class Mixture(NamedTuple):
    """A segment of a recording goes through added noise, a filter and a hook, each optional.

    Its samples are computed whenever it is read, unless they are stored.
    """

    source: Recording
    settings: Settings
    noise: str = ""  # the path of a mono file at the mixture's rate
    process: tuple[str, ...] = ()  # the words of a Hook
    stored: str = ""  # the path of a WAV file with the result

    @property
    def speech(self) -> Utterance:
        """Return the segment of the source that goes into the mixture."""
        settings = self.settings
        rate, first = settings.source_rate or settings.rate, settings.first
        size = settings.source_size or settings.size
        length = self.source.num_samples or settings.source_length or first + size
        channels = settings.source_channels or self.source.num_channels
        source = replace(self.source, rate=rate, num_samples=length, num_channels=channels)
        return Utterance("", source, "", start=first / rate, duration=size / rate)

    @property
    def is_sum(self) -> bool:
        """Tell whether it is the sum of two pieces of audio, as a mixed cut of lhotse's is."""
        settings, source = self.settings, self.source
        if not settings.gain or self.process or settings.filter != "none" or settings.source_rate:
            return False
        begin, end = settings.noise_span
        is_looped = settings.noise_start + settings.length > end - begin
        is_one_channel = settings.source_channels == 1 or settings.channel.isdecimal()
        is_mixed = (source.mixture and source.mixture.is_sum) or "tracks" in (source.cut or ())
        return is_one_channel and not (is_looped or is_mixed)

    def recording(self, name: str) -> Recording:
        rate, length = self.settings.rate, self.settings.length
        return Recording(name, "mixture", self.source.source, rate, length, mixture=self)


def file_name(utterance_id: str) -> str:
    """Return an id as a name for one file. ``urllib.parse.unquote`` gives the id back."""
    return utterance_id.replace("%", "%25").replace("/", "%2F")
