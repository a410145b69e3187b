"""A listening test as stored: its stimuli, alternatives and procedure (``test.json``)."""

import json
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

import xxhash

from icefall_ext.listening.options import PLAN, Procedure
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_versioned, write_json

FORMAT_VERSION = 1
PRACTICE = 0  # in place of a block's number
CALIBRATION = "calibration.wav"


@dataclass(frozen=True)
class Button:
    response: str
    label: str
    example: str = ""


@dataclass(frozen=True)
class Screen:
    buttons: dict[str, list[Button]]  # by closed set
    shuffled: bool
    typed: bool  # whether the keyboard chooses by label, or by number
    instructions: str


@dataclass(frozen=True)
class Stimulus:
    block: int  # from 1
    utterance: str
    speaker: str
    gender: str | None
    conditions: dict[str, str]
    closed_set: str
    presented: str
    digest: str  # of its WAV file


def audio_name(stimulus: int) -> str:
    return f"stimuli/{stimulus}.wav"


@dataclass(frozen=True)
class Plan:
    procedure: Procedure
    screen: Screen
    blocks: list[str]  # their names
    stimuli: list[Stimulus]
    playback: dict[str, object]  # how the audio was prepared, for the record

    @cached_property
    def digest(self) -> str:
        """A hash that responses carry, so that they are never read against another test."""
        return xxhash.xxh3_128_hexdigest(json.dumps(asdict(self), sort_keys=True).encode())

    def write(self, directory: Path) -> None:
        write_json(directory / PLAN, {"format_version": FORMAT_VERSION, **asdict(self)})

    @classmethod
    def read(cls, directory: Path) -> "Plan":
        remedy = "Run steps/prepare_listening_test.sh."
        stored = read_versioned(directory / PLAN, "listening test", FORMAT_VERSION, remedy)
        try:
            sets = stored["screen"]["buttons"].items()
            buttons = {name: [Button(**button) for button in own] for name, own in sets}
            return cls(
                Procedure(**stored["procedure"]),
                Screen(**{**stored["screen"], "buttons": buttons}),
                stored["blocks"],
                [Stimulus(**stimulus) for stimulus in stored["stimuli"]],
                stored["playback"],
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise UserError(f"{directory / PLAN} is damaged ({error}). Restore it.") from None
