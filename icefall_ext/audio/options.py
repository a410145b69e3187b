"""Options for making noise and mixing it. Light to import."""

from dataclasses import dataclass
from typing import Annotated, Literal

from icefall_ext.pipeline.options import Limits, Seed

FROM_SPEECH = ("speech-shaped", "modulated", "talker", "babble")
GENERATED = ("icra1", *FROM_SPEECH)
CLEAN = "clean"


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
