"""These options control how audio is read and features are normalised. They load without numpy."""

from dataclasses import dataclass
from typing import Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import Limits, Seed


@dataclass(frozen=True)
class AudioOptions:
    sample_frequency: Annotated[
        int, "Work at this rate in Hz. 0 means the first file's rate.", Limits(0, 384_000)
    ] = 0
    resample: Annotated[bool, "Resample audio at other rates, instead of refusing it."] = False
    channel: Channel = ""
    seed: Seed = 0


Normalisation = Annotated[
    Literal["speaker", "utterance", "none"], "Remove the mean per speaker, utterance, or none."
]


@dataclass(frozen=True)
class FeatureOptions:
    cmvn: Normalisation = "speaker"
    norm_vars: Annotated[bool, "Normalise the variance as well as the mean."] = False
    delta_windows: Annotated[
        tuple[int, ...], "Use so many frames each side for each order of deltas.", Limits(1, 50)
    ] = (2, 2)


def band_limits(low: float, high: float, rate: int) -> tuple[float, float]:
    """Return checked limits in Hz. A ``high`` of 0 or less counts from the Nyquist frequency."""
    high = high if high > 0 else rate / 2 + high
    if not low < high <= rate / 2:
        raise UserError(
            f"--low-freq and --high-freq give {low:g} to {high:g} Hz, "
            f"which audio at {rate} Hz does not have."
        )
    return low, high
