"""Convert between recordings and the entries of Kaldi's wav.scp.

Some recordings can stand there only as a derived command. A second file says what each of those
commands stands for, so that we need not run it.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from icefall_ext.data import manifests
from icefall_ext.data.migration import migrated
from icefall_ext.data.sources import describe, from_description, shell_command
from icefall_ext.data.utterance import Recording
from icefall_ext.pipeline.errors import UserError


class Audio(NamedTuple):
    """An entry stands for a recording, or for one of its channels."""

    recording: Recording
    channel: int | None = None


def read_entries(entries: Mapping[str, str], path: Path) -> dict[str, Audio]:
    """Return the audio by id. A command that ``path`` does not describe is run as it is."""
    described = {}
    if path.exists():
        described = dict(
            manifests.converted(manifests.entries(path), lambda line, _: [(line["command"], line)])
        )
    found = {}
    for name, entry in entries.items():
        command = entry[:-1].strip()
        try:
            if not entry.endswith("|"):
                found[name] = Audio(Recording(name, "file", entry))
            elif line := described.get(command):
                channel = int(line["channel"]) if "channel" in line else None
                whole = name.removesuffix(entry_id("", channel))
                found[name] = Audio(from_description(whole, line["audio"]), channel)
            else:
                found[name] = Audio(migrated(name, command))
        except manifests.DAMAGE as error:
            raise UserError(
                f"{path.with_name('wav.scp')}: the command for '{name}', or its line in "
                f"{path.name}, is damaged ({error!r}). Write the directory again."
            ) from None
    return found


def entry_id(recording: str, channel: int | None) -> str:
    return recording if channel is None else f"{recording}-channel{channel}"


def as_entries(audio: Mapping[str, Audio], path: Path) -> dict[str, object]:
    """Return the entries of wav.scp by id, and describe any derived commands in ``path``."""
    entries: dict[str, object] = {}
    described: list[dict[str, object]] = []
    for name, (recording, channel) in audio.items():
        # Kaldi's scripts split lines at spaces, but hand commands to the shell.
        is_plain = len(recording.source.split()) <= 1
        if recording.kind == "file" and is_plain and not recording.byte_order and channel is None:
            entries[name] = recording.source
            continue
        command = shell_command(recording, pcm=True)
        if channel is not None:
            # Kaldi's validator allows no channel in segments. Its recipes choose one with sox.
            command = f"( {command} ) | sox -D - -t wav -b 16 -e signed - remix {channel + 1}"
            described.append({"command": command, "audio": describe(recording), "channel": channel})
        elif recording.kind != "command":
            described.append({"command": command, "audio": describe(recording)})
        entries[name] = f"{command} |"
    if described:
        manifests.write_manifest(path, described)
    return entries
