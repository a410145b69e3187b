"""The set-ups of the OLLO publications. Light to import.

All have a recogniser per outer phoneme, three states per phoneme, and matched training SNRs.
"""

from dataclasses import dataclass, field, replace
from typing import Literal

from icefall_ext.corpora.ollo_splits import Split

# The thesis quotes Set V's SNRs for the speech segments, by adding this to the file's (3.2.3).
FILE_TO_SPEECH_SNR = 3.8  # dB


@dataclass(frozen=True)
class Features:
    front_end: str
    options: dict[str, str] = field(default_factory=dict)  # that differ from its defaults
    # Frames each side for deltas and accelerations. No publication states them: these are HTK's.
    delta_windows: tuple[int, ...] = (2, 2)


@dataclass(frozen=True)
class Preset:
    source: str
    features: tuple[Features, ...]  # each is a system of its own
    gaussians: int  # per state
    split: Split
    snr_rule: Literal["file", "speech"]
    snrs: tuple[str, ...]  # in dB by that rule
    states: int = 3
    noise: str = "icra1"  # ICRA1-like, as the original is not public


# 12 cepstra and the energy, from Hann windows that overlap by half.
_CEPSTRA = Features("mfcc", {"frame_length": "25", "frame_shift": "12.5", "window_type": "hanning"})
_THESIS3 = Preset(
    "Meyer 2009, chapter 3",
    (_CEPSTRA,),
    gaussians=8,
    split="set_v",
    snr_rule="file",
    snrs=("-10", "-5", "0", "3", "5", "10", "15", "clean"),
)
PRESETS = {
    "thesis3": _THESIS3,
    "thesis3_set_d": replace(
        _THESIS3, split="set_d", snr_rule="speech", snrs=("-6.2", "3.8", "6.8", "13.8", "clean")
    ),
    # 13 cepstra from 20 bands.
    "thesis4": Preset(
        "Meyer 2009, chapter 4",
        (Features("rastamat-mfcc"),),
        gaussians=8,
        split="normal",
        snr_rule="speech",
        snrs=("-10", "-5", "0", "5", "10", "clean"),
    ),
    # The paper states no rule. Its listeners' -6 dB is the thesis's -6.2 dB over the speech.
    "meyer2010": Preset(
        "Meyer and Kollmeier 2010",
        (Features("rastamat-mfcc"), Features("rastamat-plp"), Features("rasta-plp")),
        gaussians=5,
        split="si",
        snr_rule="speech",
        snrs=("-5", "0", "5", "10", "15", "20", "30"),
    ),
}
