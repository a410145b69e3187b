"""A table of results, for the console, the page and TSV files alike."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from icefall_ext.data.facts import STAND_IN
from icefall_ext.pipeline.sheets import write_sheet


def rounded(value: float, digits: int = 1) -> str:
    """Return a number as every table and sentence shows it. No zero has a minus sign."""
    return f"{round(float(value), digits) + 0.0:.{digits}f}"


def in_prose(value: float) -> str:
    """Return a rounded number for a sentence, with a true minus sign."""
    return rounded(value).replace("-", "\N{MINUS SIGN}")


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


@dataclass
class Table:
    name: str  # of its file
    title: str
    header: list[str]
    rows: list[Sequence[Any]] = field(default_factory=list)  # NaN where a number is undefined
    notes: list[str] = field(default_factory=list)
    digits: dict[str, int] = field(default_factory=dict)  # decimals shown, where not 1
    left: int = 0  # in a table of text, the columns before its figures
    headings: dict[str, str] = field(default_factory=dict)  # on the page, where not the header's

    def add(self, *row: Any) -> None:
        self.rows.append(row)

    def where(self, **values: Any) -> list[dict[str, Any]]:
        """Return the rows that have these values, each as a dictionary by column."""
        rows = self.rows
        for name, value in values.items():
            place = self.header.index(name)
            rows = [row for row in rows if row[place] == value]
        return [dict(zip(self.header, row, strict=True)) for row in rows]

    def marked(self, synthetic: bool) -> "Table":
        """Return the table with a further column that marks it, if it is a stand-in's."""
        if not synthetic:
            return self
        rows: list[Sequence[Any]] = [[*row, STAND_IN] for row in self.rows]
        return replace(self, header=[*self.header, "corpus"], rows=rows)

    @property
    def has_content(self) -> bool:
        """Whether it has rows, and any of their measured values is defined."""
        measured = (value for row in self.rows for value in row if isinstance(value, float))
        first = next(measured, 0.0)
        return bool(self.rows) and (math.isfinite(first) or any(map(math.isfinite, measured)))

    def columns_shown(self) -> dict[int, bool]:
        """Return the places of the columns that are not empty, and whether each holds numbers."""
        return {
            place: place >= self.left if self.left else not isinstance(values[0], str)
            for place, values in enumerate(zip(*self.rows, strict=True))
            if any(self._shown("", value) for value in values)
        }

    def shown(self, row: Sequence[Any]) -> list[str]:
        """Return a row as the text that the console and the page show."""
        return [self._shown(name, value) for name, value in zip(self.header, row, strict=True)]

    def _shown(self, column: str, value: Any) -> str:
        if not isinstance(value, float):
            return str(value)
        if not math.isfinite(value):
            return ""
        return p_text(value) if column == "p" else rounded(value, self.digits.get(column, 1))

    def write(self, folder: Path) -> None:
        def exact(value: Any) -> Any:
            if not isinstance(value, float):
                return value
            return f"{value:.7g}" if math.isfinite(value) else ""

        rows = (list(map(exact, row)) for row in self.rows)
        header = [" ".join(name.split()) for name in self.header]
        write_sheet(folder / f"{self.name}.tsv", header, rows)
