"""Options for making noise and mixing it. Light to import."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from icefall_ext.pipeline.options import Limits, Seed

FROM_SPEECH = ("speech-shaped", "modulated", "talker", "babble")
GENERATED = ("icra1", *FROM_SPEECH)
CLEAN = "clean"
Channel = Annotated[str, "of audio with several: a number from 0, or sum"]


@dataclass(frozen=True)
class MixingOptions:
    snr_rule: Annotated[
        Literal["file", "speech", "overlap", "p56"],
        "where the SNR holds: file, speech, overlap or p56",
    ] = "speech"
    filter: Annotated[
        Literal["none", "g712", "mirs"], "telephone channel for the mixture: none, g712 or mirs"
    ] = "none"
    onsets: Annotated[
        tuple[float, ...], "seconds of noise before the speech; one is drawn", Limits(0, 60)
    ] = (0.0,)
    balance_onsets: Annotated[bool, "use the onsets equally often for each transcript"] = False
    tail: Annotated[float, "seconds of noise after the speech", Limits(0, 60)] = 0.0
    min_duration: Annotated[float, "lengthen the tail to this many seconds", Limits(0, 60)] = 0.0
    talkers: Annotated[int, "in babble", Limits(1, 100)] = 8
    noise_seconds: Annotated[float, "length of a generated noise", Limits(1, 600)] = 60.0
    channel: Annotated[str, "of speech with several: a number from 0, or sum"] = ""
    seed: Seed = 0


@dataclass(frozen=True)
class LombardStyle:
    """What the simulation of Lombard speech changes, for the average talker."""

    pitch: Annotated[float, "factor on the pitch", Limits(0.7, 1.6)] = 1.25
    first_formant: Annotated[float, "rise of the first formant, in Hz", Limits(0, 300)] = 80.0
    tilt: Annotated[float, "gain from 250 to 4000 Hz, in dB per octave", Limits(-6, 6)] = 2.0
    lengthening: Annotated[float, "factor on the duration of long vowels", Limits(1, 2)] = 1.25
    spread: Annotated[float, "share by which talkers differ in each change", Limits(0, 1)] = 0.4

    def of_talker(self, deviations: Iterable[float]) -> "LombardStyle":
        """The deviations of the four changes lie between -1 and 1."""
        pitch, formant, tilt, length = (1 + self.spread * value for value in deviations)
        return LombardStyle(
            self.pitch**pitch,
            self.first_formant * formant,
            self.tilt * tilt,
            self.lengthening**length,
        )
