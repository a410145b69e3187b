"""What a step saw and what it wrote, kept in ``.steps/NAME.json`` beside its outputs."""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from icefall_ext.pipeline.errors import UserError

RECORDS = ".steps"
Record = dict[str, Any]
LARGE_FILE = 8 << 20


def read_record(path: Path) -> Record:
    """Read a step's record. A missing or damaged one is empty, so that the step runs again."""
    try:
        record: Record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return {}
    return record


def records_of(directory: Path) -> list[Record]:
    return [read_record(path) for path in (directory / RECORDS).glob("*.json")]


def content_digest(path: Path) -> str:
    import xxhash  # A recipe is planned before anything is installed.

    digest = xxhash.xxh3_128()
    with path.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def stamp(path: Path | str) -> str:
    """Return the size and modification time, a cheap sign that a file is untouched."""
    try:
        status = os.stat(path)  # noqa: PTH116 (called per audio file; Path costs more than the call)
    except (FileNotFoundError, NotADirectoryError):
        return "missing"
    return f"{status.st_size}:{status.st_mtime_ns}"


def stamps_digest(paths: Iterable[str]) -> str:
    """Return one digest of the sizes and times of more files than could be read on every run."""
    import xxhash

    return xxhash.xxh3_128_hexdigest(" ".join(map(stamp, paths)).encode())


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
