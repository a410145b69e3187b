"""Convert between recordings and the entries of Kaldi's wav.scp.

Some recordings can stand there only as a derived command. A second file says what each of those
commands stands for, so that we need not run it.
"""

from collections.abc import Mapping
from pathlib import Path

from icefall_ext.data.cuts import read_manifest, write_cuts
from icefall_ext.data.migration import migrated
from icefall_ext.data.sources import describe, from_description, shell_command
from icefall_ext.data.utterance import Recording


def as_recordings(entries: Mapping[str, str], path: Path) -> dict[str, Recording]:
    """Return the recordings by id. A command that ``path`` does not describe is run as it is."""
    described = {}
    if path.exists():
        described = dict(read_manifest(path, lambda line, _: [(line["command"], line["audio"])]))
    recordings = {}
    for name, entry in entries.items():
        command = entry[:-1].strip()
        if not entry.endswith("|"):
            recordings[name] = Recording(name, "file", entry)
        elif command in described:
            recordings[name] = from_description(name, described[command])
        else:
            recordings[name] = migrated(name, command)
    return recordings


def as_entries(recordings: Mapping[str, Recording], path: Path) -> dict[str, object]:
    """Return the entries of wav.scp by id, and describe any derived commands in ``path``."""
    entries: dict[str, object] = {}
    described = []
    for name, recording in recordings.items():
        # Kaldi's scripts split lines at spaces, but hand commands to the shell.
        is_one_word = len(recording.source.split()) <= 1
        if recording.kind == "file" and is_one_word and not recording.byte_order:
            entries[name] = recording.source
            continue
        command = shell_command(recording)
        entries[name] = f"{command} |"
        if recording.kind != "command":
            described.append({"command": command, "audio": describe(recording)})
    if described:
        write_cuts(path, described)
    return entries
