"""Describe a recording's audio as data, and derive a shell command from that.

We read the data. Stock lhotse and Kaldi know neither headerless files nor our mixtures, so they
run the command. Every path in it stands in single quotes, and a nested command is not quoted
again, so that relocation can rewrite them all.
"""

import os
import re
import struct
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from icefall_ext.audio.options import Settings
from icefall_ext.data.lhotse_audio import as_recording
from icefall_ext.data.utterance import ByteOrder, Mixture, Recording
from icefall_ext.pipeline.errors import UserError

Description = dict[str, Any]
WAV_HEADER = "4sI8sIHHIIHH4sI"  # a format for struct, without the byte order
_LATER = frozenset(Settings._fields[Settings._fields.index("centred") :])
_ARCHIVE_ENTRY = re.compile(r"(.+):(\d+)")


def quoted(word: str) -> str:
    """Quote a word for the shell, always in single quotes, where relocation can find paths."""
    return "'" + word.replace("'", "'\\''") + "'"


_PYTHON = f"PYTHONPATH={quoted(str(Path(__file__).parents[2]))} {quoted(sys.executable)}"


def archive_entry(source: str) -> tuple[str, int] | None:
    """Return the file and the offset in bytes of a source such as Kaldi's ``wav.ark:12``."""
    match = _ARCHIVE_ENTRY.fullmatch(source) if source[-1:].isdecimal() else None
    return (match[1], int(match[2])) if match and not os.path.exists(source) else None  # noqa: PTH110


def archive_span(source: str) -> tuple[str, int, int]:
    """Return the file, the offset and the size in bytes of a WAV file in a Kaldi archive."""
    path, start = archive_entry(source) or (source, 0)
    try:
        with open(path, "rb") as archive:  # noqa: PTH123
            header = os.pread(archive.fileno(), 8, start)
    except (OSError, OverflowError) as error:
        raise UserError(f"{source}: {getattr(error, 'strerror', error)}") from None
    if not header.startswith(b"RIFF"):
        raise UserError(f"{source}: no WAV file starts at this byte of the archive")
    return path, start, 8 + int.from_bytes(header[4:], "little")


def span_command(path: str, start: int, size: int) -> str:
    """Return a shell command that prints ``size`` bytes of a file."""
    return f"tail -c +{start + 1} {quoted(path)} | head -c {size}"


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
        name: value
        for name, value in settings._asdict().items()
        if name not in _LATER or (value not in (Settings._field_defaults[name], []))
    }


def describe(recording: Recording, with_stored: bool = True) -> Description:
    """Return where a recording's samples come from, in the form that docs/formats.md gives.

    Without ``with_stored``, it is the same whether or not a mixture's samples are in a file.
    """
    if mixture := recording.mixture:
        return {
            "type": "mixture",
            "speech": describe(mixture.source, with_stored),
            "noise": mixture.noise,
            "process": mixture.process,
            "settings": _stored(mixture.settings),
        } | ({"stored": mixture.stored} if mixture.stored and with_stored else {})
    if recording.cut:
        return {"type": "lhotse", "cut": recording.cut}
    if order := recording.byte_order:
        layout = {"byte_order": order, "rate": recording.rate, "num_samples": recording.num_samples}
        return {"type": "raw", "source": recording.source, **layout}
    return {"type": recording.kind, "source": recording.source}


def from_description(name: str, audio: Description) -> Recording:
    """Return the recording that ``describe`` described."""
    if audio["type"] == "mixture":
        speech, settings = from_description("", audio["speech"]), Settings(**audio["settings"])
        process, stored = tuple(audio["process"]), audio.get("stored", "")
        return Mixture(speech, settings, audio["noise"], process, stored).recording(name)
    if audio["type"] == "lhotse":
        return as_recording(name, audio["cut"])
    if audio["type"] == "raw":
        size, rate = audio["num_samples"], audio["rate"]
        return Recording(name, "file", audio["source"], rate, size, byte_order=audio["byte_order"])
    return Recording(name, audio["type"], audio["source"])


def shell_command(recording: Recording, pcm: bool = False) -> str:
    """Return a shell command that prints the recording as an audio file with a header.

    With ``pcm`` a mixture or a cut comes as 16-bit integers, and not as floats.
    """
    if mixture := recording.mixture:
        if mixture.stored:
            whole = Settings(recording.rate, size=recording.num_samples)
            mixture = Mixture(Recording("", "file", mixture.stored), whole)
        words = [orjson.dumps(_stored(mixture.settings)).decode(), mixture.noise, *mixture.process]
        mixer = f"PYTHONSAFEPATH=1 {_PYTHON} -m icefall_ext.cli.mix{' --pcm' if pcm else ''}"
        return f"( {shell_command(mixture.source)} ) | {mixer} {' '.join(map(quoted, words))}"
    if recording.cut:
        words = [*(["--pcm"] if pcm else []), quoted(orjson.dumps(recording.cut).decode())]
        return f"PYTHONSAFEPATH=1 {_PYTHON} -m icefall_ext.cli.cut {' '.join(words)}"
    if recording.kind == "command":
        return recording.source
    if archive_entry(recording.source):
        return span_command(*archive_span(recording.source))
    cat = f"cat {quoted(recording.source)}"
    if order := recording.byte_order:
        return f"{header_command(recording.num_samples, recording.rate, order)}; {cat}"
    return cat
