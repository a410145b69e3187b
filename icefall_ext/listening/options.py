"""The options and file names of resynthesis and listening tests. This module loads no numpy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from icefall_ext.audio.options import Channel
from icefall_ext.pipeline.options import Limits, Seed

INVERSE_FILES = ("inverse.json", "inverse.npz")
PLAN = "test.json"
RESPONSES = "responses"
# Tables of buttons for particular closed sets, in the form that --labels takes.
LAYOUT_TABLES = {p.stem: p for p in sorted(Path(__file__).parent.glob("layout_tables/*.tsv"))}
LAYOUTS = ("shuffled", "fixed", *LAYOUT_TABLES)


@dataclass(frozen=True)
class SynthesisOptions:
    excitation: Annotated[Literal["pulses", "noise"], "Excite with pulses or noise."] = "pulses"
    pitch: Annotated[float, "The rate of the pulses in Hz.", Limits(50, 500)] = 130.0
    iterations: Annotated[int, "Iterations of Griffin and Lim's algorithm.", Limits(1, 1000)] = 10
    corrections: Annotated[
        int, "Analyse the result and correct its features' error so many times.", Limits(0, 100)
    ] = 4
    gain: Annotated[float, "The gain in dB. 0 keeps the features' level.", Limits(-100, 100)] = 0.0
    seed: Seed = 0


@dataclass(frozen=True)
class Procedure:
    """The order, breaks and practice of a listening test."""

    shuffle_blocks_from: Annotated[
        int, "From this block on, each listener has their own order. 0 means none.", Limits(0, 1e6)
    ] = 0
    break_every: Annotated[int, "Pause after so many trials. 0 means never.", Limits(0, 1e6)] = 100
    gap: Annotated[float, "Seconds from a response to the next sound.", Limits(0, 60)] = 0.5
    pass_mark: Annotated[float, "The percent correct that passes practice.", Limits(0, 100)] = 85.0
    practice_attempts: Annotated[int, "Allow so many rounds of practice.", Limits(1, 100)] = 3
    seed: Seed = 0


@dataclass(frozen=True)
class PlaybackOptions:
    level: Annotated[float, "The RMS level in dB relative to full scale.", Limits(-90, 0)] = -30.0
    scaling: Annotated[
        Literal["each", "common", "none"],
        "Scale each stimulus to --level, or all by one common gain, or none.",
    ] = "each"
    calibration: Annotated[
        Literal["noise", "tone"], "Calibrate with ICRA1-like noise or with a 1 kHz tone."
    ] = "noise"
    headphone_filter: Annotated[Path | None, "Apply this impulse response to the audio."] = None
    channel: Channel = ""


@dataclass(frozen=True)
class ScreenOptions:
    layout: Annotated[
        str, f"The buttons are {', '.join(LAYOUTS)}, or auto: the set's own table, else shuffled."
    ] = "auto"
    labels: Annotated[Path | None, "A table of the buttons: response, label, example."] = None
    instructions: Annotated[Path | None, "Show this text file on the first screen."] = None
