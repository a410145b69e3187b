"""The options of resynthesis and of listening tests, and their files' names. Light to import."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.pipeline.options import Limits, Seed

INVERSE_FILES = ("inverse.json", "inverse.npz")
PLAN = "test.json"
RESPONSES = "responses"


@dataclass(frozen=True)
class SynthesisOptions:
    excitation: Annotated[Literal["pulses", "noise"], "pulses or noise"] = "pulses"
    pitch: Annotated[float, "of the pulses, in Hz", Limits(50, 500)] = 130.0
    iterations: Annotated[int, "of Griffin and Lim's algorithm", Limits(1, 1000)] = 10
    corrections: Annotated[
        int, "times to analyse the result and mend its features' error", Limits(0, 100)
    ] = 4
    gain: Annotated[float, "in dB; 0 keeps the level of the features", Limits(-100, 100)] = 0.0
    seed: Seed = 0


@dataclass(frozen=True)
class Procedure:
    """What a listener goes through."""

    shuffle_blocks_from: Annotated[
        int, "the first block whose place is drawn for each listener; 0 means none", Limits(0, 1e6)
    ] = 0
    break_every: Annotated[int, "trials of a block; 0 means never", Limits(0, 1e6)] = 100
    gap: Annotated[float, "seconds from a response to the next sound", Limits(0, 60)] = 0.5
    pass_mark: Annotated[float, "percent correct in the practice round", Limits(0, 100)] = 85.0
    practice_attempts: Annotated[int, "rounds in which to reach it", Limits(1, 100)] = 3
    seed: Seed = 0


@dataclass(frozen=True)
class PlaybackOptions:
    level: Annotated[float, "RMS in dB re full scale", Limits(-90, 0)] = -30.0
    scaling: Annotated[
        Literal["each", "common", "none"], "to that level: each stimulus, all in common, or none"
    ] = "each"
    calibration: Annotated[Literal["noise", "tone"], "ICRA1-like noise, or a 1 kHz tone"] = "noise"
    headphone_filter: Annotated[Path | None, "impulse response, for both ears or each"] = None
    channel: Channel = ""


@dataclass(frozen=True)
class ScreenOptions:
    layout: Annotated[
        Literal["auto", "shuffled", "fixed", "consonant-challenge"],
        "shuffled (OLLO), fixed, consonant-challenge, or auto: that for its set, else shuffled",
    ] = "auto"
    labels: Annotated[Path | None, "table of response, label and perhaps example"] = None
    instructions: Annotated[Path | None, "text file for the first screen"] = None
