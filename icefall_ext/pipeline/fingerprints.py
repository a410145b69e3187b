"""What a step saw and what it wrote, kept in ``.steps/NAME.json`` beside its outputs."""

import json
import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import Any

from icefall_ext.pipeline.errors import UserError

RECORDS = ".steps"
Record = dict[str, Any]
LARGE_FILE = 8 << 20
MISSING = "missing"
FIRST_VERSION = "0.1.0"  # Its records name no version.
# Audio, and the archives in which corpora ship it. AURORA 2's files end in .08.
_AUDIO = {
    *"wav wave w64 rf64 flac mp3 mp4 m4a aac ogg oga opus webm wma sph nist shn wv aif".split(),
    *"aiff aifc au snd caf raw pcm 08 zip tar tgz".split(),
    *(f"wv{digit}" for digit in range(10)),
}
_parsed = lru_cache(maxsize=64)(json.loads)  # Each of a directory's files leads to its records.


def read_record(path: Path | str) -> Record:
    """Read a step's record, which must not be altered.

    A missing or damaged one is empty, so that the step runs again.
    """
    try:
        with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (called per input)
            record: Record = _parsed(stream.read())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return record


def records_of(directory: Path) -> list[Record]:
    folder = f"{directory}/{RECORDS}"
    names = os.listdir(folder) if os.path.isdir(folder) else []  # noqa: PTH112, PTH208
    return [read_record(f"{folder}/{name}") for name in names if name.endswith(".json")]


def content_digest(path: Path | str) -> str:
    import xxhash  # A recipe is planned before anything is installed.

    digest = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as stream:  # noqa: PTH123 (called per file of a corpus)
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def stamp(path: Path | str) -> str:
    """Return the size and modification time, a cheap sign that a file is untouched."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called per audio file; Path costs more than the call)
    except (FileNotFoundError, NotADirectoryError):
        return MISSING
    return f"{status.st_size}:{status.st_mtime_ns}"


def is_audio(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _AUDIO


def fingerprint(path: str) -> str:
    """Return the stamp of audio or of a folder, and the digest of any other file's content."""
    if is_audio(path) or not os.path.isfile(path):  # noqa: PTH113
        return stamp(path)
    try:
        return content_digest(path)
    except PermissionError:  # A corpus may hold files that nobody reads.
        return stamp(path)


def contents_digest(paths: Iterable[str]) -> str:
    """Return one digest of the fingerprints of many files."""
    return joint_digest(map(fingerprint, paths))


def joint_digest(marks: Iterable[str]) -> str:
    import xxhash

    return xxhash.xxh3_128_hexdigest(" ".join(marks).encode())


def watched_files(record_path: Path) -> list[str]:
    listing = record_path.with_suffix(".watched")
    return os.fsdecode(listing.read_bytes() if listing.exists() else b"").split("\0")[:-1]


def watched_files_changed(record_path: Path, record: Record) -> bool:
    """Tell whether a file has changed that a step discovered as it worked."""
    paths = watched_files(record_path)
    now = joint_digest(map(fingerprint if "version" in record else stamp, paths))
    return bool(record.get("watched", now) != now)


def input_digest(path: Path) -> str | None:
    """Return the digest of a file's content, or None if it is absent.

    A large output of another step is not read again while its stamp is the recorded one.
    """
    if not path.is_file():
        return None
    for record in records_of(path.parent):
        if output := record.get("outputs", {}).get(path.name):
            if not record["complete"]:
                raise UserError(f"{path} comes from an interrupted step. Run that step again.")
            if path.stat().st_size > LARGE_FILE and output["stamp"] == stamp(path):
                return str(output["digest"])
    return content_digest(path)
