"""A noisy utterance as a recipe for mixing, written as a shell command that prints a WAV file.

Stock lhotse runs the command. We recognise it and mix in memory. Every path stands in single
quotes and the source's own command is not quoted again, so that a move can rewrite them all.
"""

import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from icefall_ext.data.headerless import QUOTED, cat_command, quoted, recording_of, unquoted
from icefall_ext.data.utterance import Recording, Utterance

_PIPE = " ) | PYTHONSAFEPATH=1 PYTHONPATH="
_MIXER = " -m icefall_ext.cli.mix "
_PYTHON = f"{quoted(str(Path(__file__).parents[2]))} {quoted(sys.executable)}"
_WORD = re.compile(QUOTED)


class Settings(NamedTuple):
    """Places and lengths are in samples. See ``audio.mixing.mix``."""

    rate: int
    first: int  # of the speech in its recording
    size: int
    channel: str
    filter: str
    snr: float | None = None  # None: no noise
    rule: str = "file"
    spans: Sequence[tuple[int, int]] = ()
    noise_start: int = 0
    onset: int = 0
    tail: int = 0

    @property
    def length(self) -> int:
        return self.onset + self.size + self.tail


class Mixture(NamedTuple):
    source: Recording
    settings: Settings
    noise: str = ""  # a mono file at the speech's rate
    process: tuple[str, ...] = ()  # the words of a hook

    @classmethod
    def of_arguments(cls, source: Recording, arguments: Sequence[str]) -> "Mixture":
        settings = Settings(**orjson.loads(arguments[0]))
        source.rate, source.num_samples = settings.rate, settings.first + settings.size
        return cls(source, settings, arguments[1], tuple(arguments[2:]))

    @property
    def speech(self) -> Utterance:
        return Utterance("", self.source, "", start=self.settings.first / self.settings.rate)

    def recording(self, name: str) -> Recording:
        source, settings = self.source.source, self.settings
        if self.source.kind == "file":
            source = cat_command(source)
        arguments = [orjson.dumps(settings._asdict()).decode(), self.noise, *self.process]
        command = f"( {source}{_PIPE}{_PYTHON}{_MIXER}{' '.join(map(quoted, arguments))}"
        return Recording(name, "command", command, settings.rate, settings.length)


def parse_mixture(recording: Recording) -> Mixture | None:
    """The recipe, if the recording is one of ``Mixture.recording``'s and nothing more."""
    if recording.kind != "command" or not recording.source.startswith("( "):
        return None
    start, mixer, arguments = recording.source.rpartition(_MIXER)
    if not mixer or _WORD.sub("", arguments).strip():
        return None
    source = recording_of("", start[2:].rpartition(_PIPE)[0])
    return Mixture.of_arguments(source, list(map(unquoted, _WORD.findall(arguments))))
