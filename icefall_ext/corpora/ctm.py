"""Words or phones with their times, from a CTM file."""

from collections import defaultdict
from pathlib import Path

from icefall_ext.corpora.phone_labels import Segment
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields, parse_number


def read_ctm(path: Path) -> dict[str, list[Segment]]:
    """By utterance, in order of time; empty for one that the file lacks."""
    marks: dict[str, list[Segment]] = defaultdict(list)
    for where, fields in numbered_fields(path):
        if fields[0].startswith((";;", "#")):
            continue
        if len(fields) not in (5, 6):
            raise UserError(f"{where}: expected 'utterance channel start duration label'.")
        start, duration = (parse_number(text, where) for text in fields[2:4])
        if start < 0 or duration < 0:
            raise UserError(f"{where}: a time is negative.")
        marks[fields[0]].append(Segment(start, round(start + duration, 6), fields[4]))
    for segments in marks.values():
        segments.sort()
    return marks
