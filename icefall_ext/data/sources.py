"""Describe a recording's audio as data, and derive a shell command from that.

We read the data. Stock lhotse and Kaldi know neither headerless files nor our mixtures, so they
run the command. Every path in it stands in single quotes, and a nested command is not quoted
again, so that relocation can rewrite them all.
"""

import struct
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from icefall_ext.audio.options import Settings
from icefall_ext.data.utterance import ByteOrder, Mixture, Recording

Description = dict[str, Any]
WAV_HEADER = "4sI8sIHHIIHH4sI"  # a format for struct, without the byte order
_LATER = ("centred", "noise_span", "source_rate", "source_size", "noise_level")


def quoted(word: str) -> str:
    """Quote a word for the shell, always in single quotes, where relocation can find paths."""
    return "'" + word.replace("'", "'\\''") + "'"


_PYTHON = f"PYTHONPATH={quoted(str(Path(__file__).parents[2]))} {quoted(sys.executable)}"


@lru_cache(maxsize=1 << 16)
def header_command(num_samples: int, rate: int, order: ByteOrder) -> str:
    """Return a shell command that prints the WAV header which a headerless file lacks."""
    prefix, magic = (">", b"RIFX") if order == "big" else ("<", b"RIFF")
    size = 2 * num_samples
    mono_pcm = (16, 1, 1, rate, 2 * rate, 2, 16)
    header = struct.pack(
        prefix + WAV_HEADER, magic, size + 36, b"WAVEfmt ", *mono_pcm, b"data", size
    )
    escaped = (chr(byte) if bytes([byte]).isalpha() else f"\\{byte:o}" for byte in header)
    return f"printf '{''.join(escaped)}'"


def _stored(settings: Settings) -> Description:
    """Leave out the later fields where unset, so that earlier manifests keep their commands."""
    return {
        name: value for name, value in settings._asdict().items() if value or name not in _LATER
    }


def describe(recording: Recording) -> Description:
    """Return where a recording's samples come from, in the form that docs/formats.md gives."""
    if mixture := recording.mixture:
        return {
            "type": "mixture",
            "speech": describe(mixture.source),
            "noise": mixture.noise,
            "process": mixture.process,
            "settings": _stored(mixture.settings),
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
        return Recording(name, "file", audio["source"], rate, size, byte_order=audio["byte_order"])
    return Recording(name, audio["type"], audio["source"])


def shell_command(recording: Recording, pcm: bool = False) -> str:
    """Return a shell command that prints the recording as an audio file with a header.

    With ``pcm`` a mixture comes as 16-bit integers, and not as floats.
    """
    if mixture := recording.mixture:
        words = [orjson.dumps(_stored(mixture.settings)).decode(), mixture.noise, *mixture.process]
        mixer = f"PYTHONSAFEPATH=1 {_PYTHON} -m icefall_ext.cli.mix{' --pcm' if pcm else ''}"
        return f"( {shell_command(mixture.source)} ) | {mixer} {' '.join(map(quoted, words))}"
    if recording.kind == "command":
        return recording.source
    cat = f"cat {quoted(recording.source)}"
    if order := recording.byte_order:
        return f"{header_command(recording.num_samples, recording.rate, order)}; {cat}"
    return cat
