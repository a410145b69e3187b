"""This module reads phones with their times from HTK's label files and master label files."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_lines, parse_number

SILENCE = "sil"
HTK_TICKS = 10_000_000  # per second
_PAUSES = {SILENCE, "sp", "pau", "#", "<", ">", "<p:>", "<p>", "<nib>", "<usb>"}
Span = tuple[float, float]  # start and end in seconds


class Segment(NamedTuple):
    start: float  # seconds
    end: float
    phone: str


def _segment(line: str, where: str) -> Segment:
    fields = line.split()
    if len(fields) < 3:
        raise UserError(f"{where}: expected 'start end phone', found '{line}'.")
    start, end = parse_number(fields[0], where), parse_number(fields[1], where)
    if not 0 <= start <= end:
        raise UserError(f"{where}: the times must be in order and not negative.")
    phone = SILENCE if fields[2].lower() in _PAUSES else fields[2]
    return Segment(start / HTK_TICKS, end / HTK_TICKS, phone)


def read_labels(path: Path) -> list[Segment]:
    """Read lines of start, end, phone and perhaps a score. Every kind of pause becomes SILENCE."""
    return [_segment(line, f"{path}:{number}") for number, line in numbered_lines(path)]


def read_mlf(path: Path, problems: list[str]) -> dict[str, list[Segment]]:
    """Return the segments of each entry, by its name without quotes and suffix."""
    entries: dict[str, list[Segment]] = {}
    segments: list[Segment] | None = None
    for number, line in numbered_lines(path):
        if name := re.fullmatch(r'"?(.+)\.(?:lab|rec)"?', line):
            segments = entries[name[1].replace("\\", "/")] = []
        elif line in (".", "#!MLF!#"):
            segments = None
        elif segments is None:
            problems.append(f'{path}:{number}: expected a name such as "*/f6aka1.lab"')
            break
        else:
            try:
                segments.append(_segment(line, f"{path}:{number}"))
            except UserError as error:
                problems.append(str(error))
    return entries


def spoken(segments: Iterable[Segment]) -> list[Segment]:
    return [segment for segment in segments if segment.phone != SILENCE]


def speech_span(segments: Sequence[Segment]) -> Span | None:
    speech = spoken(segments)
    return (speech[0].start, speech[-1].end) if speech else None


def within(segments: Iterable[Segment], start: float, end: float) -> list[Segment]:
    """Return the segments clipped to two times, in seconds from the first of those."""
    clipped = (
        Segment(max(s.start, start) - start, min(s.end, end) - start, s.phone) for s in segments
    )
    return [segment for segment in clipped if segment.end > segment.start]
