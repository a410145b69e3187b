"""Options for reading audio and for what is done to stored features. Light to import."""

from dataclasses import dataclass
from typing import Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.pipeline.options import Limits, Seed


@dataclass(frozen=True)
class AudioOptions:
    sample_frequency: Annotated[int, "in Hz; 0 means the first file's", Limits(0, 384_000)] = 0
    resample: Annotated[bool, "convert audio at other rates instead of refusing it"] = False
    channel: Channel = ""
    seed: Seed = 0


Normalisation = Annotated[
    Literal["speaker", "utterance", "none"], "remove the mean per speaker, per utterance, or none"
]


@dataclass(frozen=True)
class FeatureOptions:
    cmvn: Normalisation = "speaker"
    norm_vars: Annotated[bool, "normalise the variance as well"] = False
    delta_windows: Annotated[
        tuple[int, ...], "frames each side for deltas, accelerations, ...", Limits(1, 50)
    ] = (2, 2)
