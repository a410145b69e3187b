"""Describe a recording's audio as data, and derive a shell command from that.

We read the data. Stock lhotse and Kaldi know neither headerless files nor our mixtures, so they
run the command. Every path in it stands in single quotes, and a nested command is not quoted
again, so that relocation can rewrite them all.
"""

import sys
from pathlib import Path
from typing import Any

import orjson

from icefall_ext.audio.options import Settings
from icefall_ext.data.headerless import header_command, quoted, raw_recording
from icefall_ext.data.mixture import Mixture
from icefall_ext.data.utterance import Recording

Description = dict[str, Any]
_PYTHON = f"PYTHONPATH={quoted(str(Path(__file__).parents[2]))} {quoted(sys.executable)}"


def describe(recording: Recording) -> Description:
    """Return where a recording's samples come from, in the form that docs/formats.md gives."""
    if mixture := recording.mixture:
        return {
            "type": "mixture",
            "speech": describe(mixture.source),
            "noise": mixture.noise,
            "process": mixture.process,
            "settings": mixture.settings._asdict(),
        }
    if order := recording.byte_order:
        layout = {"byte_order": order, "rate": recording.rate, "num_samples": recording.num_samples}
        return {"type": "raw", "source": recording.source, **layout}
    return {"type": recording.kind, "source": recording.source}


def from_description(name: str, audio: Description) -> Recording:
    """Return the recording that ``describe`` described."""
    if audio["type"] == "mixture":
        speech, settings = from_description("", audio["speech"]), Settings(**audio["settings"])
        return Mixture(speech, settings, audio["noise"], tuple(audio["process"])).recording(name)
    if audio["type"] == "raw":
        size, rate = audio["num_samples"], audio["rate"]
        return raw_recording(name, audio["source"], size, rate, audio["byte_order"])
    return Recording(name, audio["type"], audio["source"])


def shell_command(recording: Recording) -> str:
    """Return a shell command that prints the recording as an audio file with a header."""
    if mixture := recording.mixture:
        words = [orjson.dumps(mixture.settings._asdict()).decode(), mixture.noise, *mixture.process]
        mixer = f"PYTHONSAFEPATH=1 {_PYTHON} -m icefall_ext.cli.mix {' '.join(map(quoted, words))}"
        return f"( {shell_command(mixture.source)} ) | {mixer}"
    if recording.kind == "command":
        return recording.source
    cat = f"cat {quoted(recording.source)}"
    if order := recording.byte_order:
        return f"{header_command(recording.num_samples, recording.rate, order)}; {cat}"
    return cat
