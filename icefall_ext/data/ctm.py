"""Words or phones with their times, from a CTM file."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from icefall_ext.data.phone_labels import Segment
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import composed, numbered_lines, parse_number


class Mark(NamedTuple):
    utterance: str  # composed, so look it up as ``composed(id)``
    start: float  # seconds
    end: float
    label: str
    where: str
    line: str


def read_marks(path: Path) -> Iterator[Mark]:
    """In the file's order."""
    for number, line in numbered_lines(path):
        where, fields = f"{path}:{number}", composed(line).split()
        if fields[0].startswith((";;", "#")):
            continue
        if len(fields) not in (5, 6):
            raise UserError(f"{where}: expected 'utterance channel start duration label'.")
        start, duration = (parse_number(text, where) for text in fields[2:4])
        if start < 0 or duration < 0:
            raise UserError(f"{where}: a time is negative.")
        yield Mark(fields[0], start, start + duration, fields[4], where, line)


def read_ctm(path: Path) -> dict[str, list[Segment]]:
    """By utterance, in order of time; empty for one that the file lacks."""
    marks: dict[str, list[Segment]] = defaultdict(list)
    for mark in read_marks(path):
        marks[mark.utterance].append(Segment(mark.start, round(mark.end, 6), mark.label))
    for segments in marks.values():
        segments.sort()
    return marks
