"""The explanations of headings, codes and names, from the report's glossary and a corpus's.

A row of ``glossary.tsv`` has ``terms``, with commas between those that share its ``meaning``.
"""

from collections.abc import Iterable
from pathlib import Path

from icefall_ext.analysis.options import CORPORA
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.report.files import GLOSSARY


def _meanings(path: Path) -> dict[str, str]:
    rows = read_rows(path, ["terms", "meaning"]) if path.exists() else []
    return {term.strip(): row["meaning"] for row in rows for term in row["terms"].split(",")}


class Glossary:
    """Headings are explained under every table. Codes are explained where they first come."""

    def __init__(self, corpus: str = "") -> None:
        self._headings = _meanings(Path(__file__).with_name("headings.tsv"))
        self._codes = _meanings(Path(__file__).with_name(GLOSSARY))
        self._codes |= _meanings(CORPORA / corpus / GLOSSARY)
        self._explained: set[str] = set()

    def of_headings(self, headings: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self._headings.get, headings))))

    def of_codes(self, texts: Iterable[str], again: bool = False) -> list[str]:
        """Return the meanings of the codes among the words of these texts."""
        words = (word.strip("(),") for text in dict.fromkeys(texts) for word in text.split())
        meanings = list(dict.fromkeys(filter(None, map(self._codes.get, words))))
        new = [meaning for meaning in meanings if again or meaning not in self._explained]
        self._explained.update(new)
        return new
