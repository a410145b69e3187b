"""This module reads and writes CTM files, which hold words or phones with their times."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from icefall_ext.data.kaldi_dir import write_table
from icefall_ext.data.phone_labels import Segment
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_lines, parse_number, to_nfc, write_lines

Timed = tuple[str, float, float, float]  # a recognised word, its start, end and confidence


class Mark(NamedTuple):
    utterance: str  # in Unicode NFC, so look it up as ``to_nfc(id)``
    start: float  # seconds
    end: float
    label: str
    where: str
    line: str


def read_marks(path: Path) -> Iterator[Mark]:
    """Yield the entries of a CTM file, in its order."""
    for number, line in numbered_lines(path):
        where, fields = f"{path}:{number}", to_nfc(line).split()
        if fields[0].startswith((";;", "#")):
            continue
        if len(fields) not in (5, 6):
            raise UserError(f"{where}: expected 'utterance channel start duration label'.")
        start, duration = (parse_number(text, where) for text in fields[2:4])
        if start < 0 or duration < 0:
            raise UserError(f"{where}: a time is negative.")
        yield Mark(fields[0], start, start + duration, fields[4], where, line)


def read_ctm(path: Path) -> dict[str, list[Segment]]:
    """Return each utterance's segments in order of time. One that the file lacks has none."""
    marks: dict[str, list[Segment]] = defaultdict(list)
    for mark in read_marks(path):
        marks[mark.utterance].append(Segment(mark.start, round(mark.end, 6), mark.label))
    for segments in marks.values():
        segments.sort()
    return marks


def write_ctm(
    path: Path, utterances: Iterable[tuple[str, Iterable[Segment]]], decimals: int = 3
) -> None:
    """Write each utterance's segments in the given order, on channel 1, with times in seconds."""
    lines = (
        f"{name} 1 {start:.{decimals}f} {end - start:.{decimals}f} {label}"
        for name, segments in utterances
        for start, end, label in segments
    )
    write_lines(path, lines)


def hypothesis_lines(utterances: Iterable[tuple[str, Iterable[Timed]]]) -> Iterator[str]:
    """Yield the lines of a CTM file of recognised words, with confidences in its sixth column."""
    for name, words in utterances:
        for word, start, end, confidence in words:
            yield f"{name} 1 {start:.3f} {end - start:.3f} {word} {confidence:.3f}"


def prefer_labels(aligned: Path, given: Path) -> None:
    """Replace aligned phones with the given ones, and write each one's origin to origins.txt."""
    lines: dict[str, list[str]] = defaultdict(list)
    origins: dict[str, str] = {}
    for path, origin in ((given, "corpus"), (aligned, "model-labelled")):
        for mark in read_marks(path):
            if origins.setdefault(name := mark.line.split()[0], origin) == origin:
                lines[name].append(mark.line)
    write_lines(aligned, (line for name in sorted(lines) for line in lines[name]))
    write_table(aligned.with_name("origins.txt"), origins)
