"""Tables that people open in a spreadsheet, where a user's text must stay text."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from icefall_ext.pipeline.tables import write_rows

# A spreadsheet would compute these. Numbers, and a sign alone such as SAMPA's @, are harmless.
_FORMULA = r"(?![-+][\d.]+(?:e[-+]?\d+)?$)[-+=@]."


def as_text_cell(text: str) -> str:
    """Add the apostrophe that makes a spreadsheet take a cell for text, if it needs one."""
    return f"'{text}" if text[:1] in "-+=@" and re.match(_FORMULA, text) else text


def of_text_cell(text: str) -> str:
    return text[1:] if text[:1] == "'" and re.match(_FORMULA, text[1:]) else text


def write_sheet(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a TSV file in which no cell can be taken for a formula."""
    cells = ([as_text_cell(str(cell)) for cell in row] for row in rows)
    write_rows(path, list(map(as_text_cell, header)), cells)
