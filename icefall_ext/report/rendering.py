"""The writing of sections as HTML, with their tables as TSV files beside it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from icefall_ext import __version__
from icefall_ext.analysis.names import with_unit
from icefall_ext.analysis.table import Table
from icefall_ext.report import heat_maps, worst
from icefall_ext.report.files import FIGURES, PAGE, SYNTHETIC_WARNING, TABLES, Picture

MOST_ROWS = 400  # of a table on the page


@dataclass
class Section:
    title: str
    pictures: Iterable[Picture] = ()
    tables: Sequence[Table] = ()
    folded: Sequence[Table] = ()  # until the reader opens them
    comparisons: Sequence[heat_maps.Comparison] = ()
    examples: Sequence[worst.Example] = ()
    text: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.pictures = list(self.pictures)
        self.tables = [table for table in self.tables if table.rows]
        self.folded = [table for table in self.folded if table.rows]

    def __bool__(self) -> bool:
        return any([self.pictures, self.tables, self.folded, self.comparisons, self.examples])


def _heading(column: str) -> str:
    return " ".join(
        word.upper() if word in ("snr", "srt", "f") else word for word in column.split("_")
    )


def _typeset(cell: str, column: str, is_figure: bool) -> str:
    if column in ("condition", "heard"):
        return with_unit(cell)
    return cell.replace("-", "\N{MINUS SIGN}") if is_figure else cell


def write_page(
    title: str, notes: list[str], synthetic: bool, sections: list[Section], out: Path
) -> None:
    (out / TABLES).mkdir(parents=True)
    for table in (table for section in sections for table in (*section.tables, *section.folded)):
        table.marked(synthetic).write(out / TABLES)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"typeset": _typeset, "heading": _heading}
    page = environment.get_template(PAGE).render(
        title=title,
        notes=notes,
        warning=SYNTHETIC_WARNING if synthetic else "",
        sections=list(filter(None, sections)),
        figures=FIGURES,
        tables=TABLES,
        most_rows=MOST_ROWS,
        shades=heat_maps.SHADES,
        dark=heat_maps.DARK * heat_maps.LEVELS,
        version=__version__,
    )
    (out / PAGE).write_text(page, encoding="utf-8")
