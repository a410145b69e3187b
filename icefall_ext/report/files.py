"""The files that a report reads and writes. This module imports no numpy."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from icefall_ext.analysis.options import CORPORA
from icefall_ext.data.facts import STAND_IN, CorpusFacts
from icefall_ext.pipeline.files import read_json
from icefall_ext.scoring.options import LABELS

PAGE = "report.html"
FIGURES, TABLES = "report/figures", "report/tables"
SUMMARY = "report/summary.json"  # report.txt's answer and tables, for the page
ANSWER = "report/answer.txt"  # the first screen of analyse's page, for the console
RUN = ".run.json"  # how a recipe was called, in its folder exp
GLOSSARY = "glossary.tsv"  # the report's own terms, and in a corpus's folder that corpus's
ADDITIONS = "additions.json"  # a recipe's own sections, in the folder of --additions
PUBLISHED, CONFUSIONS = "published.tsv", "published_confusions.tsv"
SYNTHETIC_WARNING = f"These scores are of a {STAND_IN}, and say nothing about real speech."


class Picture(NamedTuple):
    """A figure as the page shows it."""

    name: str
    caption: str
    source: str  # a data URI, or '' for a figure that is only a PDF
    width: int  # in CSS pixels
    narrow: str = ""  # the data URI of its form for a phone, if it has one
    least: int = 0  # the narrowest width at which a phone's form can be read


class TrialFiles(NamedTuple):
    """The tables of trials to analyse, and the CTM file that times their phones."""

    machines: list[Path]
    listeners: list[Path]
    phones: Path | None

    @property
    def paths(self) -> list[Path]:
        return [*self.machines, *self.listeners, *filter(None, [self.phones])]


def published_folder(data: Path) -> Path:
    """Return the folder with the published scores: that of one of our corpora, or else ``data``."""
    ours = CORPORA / CorpusFacts.read(data).name
    return ours if (ours / PUBLISHED).exists() else data


def scored_data(decode_dirs: Sequence[Path]) -> list[Path]:
    """Return the data directories that these were scored on, as far as they still exist."""
    ways = [(path, read_json(path / LABELS).get("data")) for path in decode_dirs]
    folders = dict.fromkeys((path / way).resolve() for path, way in ways if way)
    return [folder for folder in folders if folder.is_dir()]
