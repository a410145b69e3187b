"""This module reads which utterances a step could not align. It loads without numpy."""

from pathlib import Path

from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import listing

UNALIGNED = "unaligned.txt"  # in a model or alignment directory, with an id on each line


def unaligned_in(directory: Path) -> list[str]:
    """Return the utterances that were left out of the model or the alignments in a directory."""
    path = directory / UNALIGNED
    return path.read_text(encoding="utf-8").splitlines() if path.is_file() else []


def warn_of_unaligned(directory: Path) -> None:
    if names := unaligned_in(directory):
        console.warn(
            f"{len(names)} utterances are too short for their transcripts or could not be aligned. "
            f"They are left out, and listed in {directory / UNALIGNED}:{listing(names, 5)}"
        )
