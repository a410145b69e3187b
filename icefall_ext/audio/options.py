"""These options control noise, mixing and Lombard simulation. They load without numpy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

from icefall_ext.pipeline.options import Limits, Seed

FROM_SPEECH = ("speech-shaped", "modulated", "talker", "babble")
GENERATED = ("icra1", "white", "bump", *FROM_SPEECH)
CLEAN = "clean"
AUDIO_SUFFIXES = (".wav", ".flac", ".sph", ".ogg", ".opus", ".mp3", ".aif", ".aiff", ".au")
# Training and test data get different parts of a noise. Data that is neither gets all of it.
Part = Literal["train", "test", "all"]
Channel = Annotated[str, "Read this channel of multi-channel audio: a number from 0, or sum."]


@dataclass(frozen=True)
class MixingOptions:
    snr_rule: Annotated[
        Literal["file", "speech", "overlap", "p56"],
        "Measure the SNR by the rule file, speech, overlap or p56.",
    ] = "speech"
    filter: Annotated[
        Literal["none", "g712", "mirs"], "Apply the telephone filter none, g712 or mirs."
    ] = "none"
    onsets: Annotated[
        tuple[float, ...], "Draw the seconds of noise before the speech from these.", Limits(0, 60)
    ] = (0.0,)
    balance_onsets: Annotated[bool, "Use the onsets equally often for each transcript."] = False
    tail: Annotated[float, "Add this many seconds of noise after the speech.", Limits(0, 60)] = 0.0
    min_duration: Annotated[float, "Pad mixtures to this many seconds.", Limits(0, 60)] = 0.0
    same_length: Annotated[bool, "Pad all mixtures to the length of the longest."] = False
    noise_level: Annotated[
        float,
        "Keep the noise at this level in dB below full scale, and scale the speech. "
        "With 0 the speech keeps its level.",
        Limits(0, 80),
    ] = 0.0
    talkers: Annotated[int, "Make babble from this many talkers.", Limits(1, 100)] = 8
    noise_seconds: Annotated[float, "Generate this many seconds of noise.", Limits(1, 600)] = 60.0
    rate: Annotated[
        int, "Convert the speech to this rate in Hz before mixing. 0 keeps it.", Limits(0, 384_000)
    ] = 0
    channel: Channel = ""
    seed: Seed = 0


class Settings(NamedTuple):
    """These say how one mixture is made. Positions and lengths are in samples."""

    rate: int
    first: int = 0  # where the speech starts in its recording
    size: int = 0
    channel: str = ""
    filter: str = "none"
    snr: float | None = None  # in dB; None adds no noise
    rule: str = "file"
    spans: Sequence[tuple[int, int]] = ()
    noise_start: int = 0
    onset: int = 0
    tail: int = 0
    centred: bool = False  # whether the noise loses its DC offset, and the speech's is not measured
    noise_span: Sequence[int] = ()  # the start and end of the part of the noise file that is used
    # Where the speech is converted to ``rate``, these are its own, and ``first`` counts in them.
    source_rate: int = 0
    source_size: int = 0
    gain: float = 0.0  # of the noise, as measured for ``snr``; 0 measures it on each reading
    # A mixed cut of lhotse's states the size of the speech's whole recording, and of the noise's.
    source_length: int = 0
    source_channels: int = 0
    noise_length: int = 0
    speech_gain: float = 1.0  # It is not 1 where the noise has a fixed level.

    def at_snr(self, snr: float) -> "Settings":
        """Return the same mixture at another SNR. What had a fixed level keeps it."""
        assert self.snr is not None
        rise = 10 ** ((snr - self.snr) / 20)
        if self.speech_gain == 1:
            return self._replace(snr=snr, gain=self.gain / rise)
        return self._replace(snr=snr, speech_gain=self.speech_gain * rise)

    @property
    def length(self) -> int:
        return self.onset + self.size + self.tail

    @property
    def snr_rate(self) -> int:
        """Return the lowest rate that keeps all of the band in which the SNR is measured."""
        is_telephone = self.rule == "p56" or self.filter != "none"
        return min(self.rate, 8000) if is_telephone else self.rate


@dataclass(frozen=True)
class LombardStyle:
    """These are the changes that simulated Lombard speech makes for the average talker."""

    pitch: Annotated[float, "Multiply the pitch by this factor.", Limits(0.7, 1.6)] = 1.25
    first_formant: Annotated[float, "Raise the first formant by this many Hz.", Limits(0, 300)] = (
        80.0
    )
    tilt: Annotated[float, "Tilt 250 to 4000 Hz by this many dB per octave.", Limits(-6, 6)] = 2.0
    lengthening: Annotated[float, "Lengthen long vowels by this factor.", Limits(1, 2)] = 1.25
    spread: Annotated[float, "Vary each change by this share between talkers.", Limits(0, 1)] = 0.4

    def of_talker(self, deviations: Iterable[float]) -> "LombardStyle":
        """Return a talker's style, given a deviation from -1 to 1 for each of the changes."""
        pitch, formant, tilt, length = (1 + self.spread * value for value in deviations)
        return LombardStyle(
            self.pitch**pitch,
            self.first_formant * formant,
            self.tilt * tilt,
            self.lengthening**length,
        )
