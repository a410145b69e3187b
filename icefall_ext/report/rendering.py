"""The writing of sections as HTML, with their tables as TSV files beside it."""

import gzip
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from icefall_ext.analysis.names import with_unit
from icefall_ext.analysis.table import Table
from icefall_ext.data.facts import STAND_IN
from icefall_ext.report import heat_maps, worst
from icefall_ext.report.answer import Answer
from icefall_ext.report.canvas import data_uri
from icefall_ext.report.files import FIGURES, PAGE, SYNTHETIC_WARNING, TABLES, Picture
from icefall_ext.report.glossary import Glossary

MOST_ROWS = 400  # of a table on the page
MOST_COLUMNS = 16  # side by side, which is what A4 holds
LARGEST_PLAIN = 200_000  # bytes of a download, beyond which it is compressed
MEDIA_TYPES = {"pdf": "application/pdf", "tsv": "text/tab-separated-values"}


@dataclass
class Section:
    title: str
    pictures: Iterable[Picture] = ()
    tables: Sequence[Table] = ()
    folded: Sequence[Table] = ()  # until the reader opens them
    comparisons: Sequence[heat_maps.Comparison] = ()
    examples: Sequence[worst.Example] = ()
    text: list[str] = field(default_factory=list)
    files: Sequence[Table] = ()  # only to download
    facts: Sequence[tuple[str, str]] = ()
    method: Sequence[str] = ()  # a paragraph, and then its references
    listings: dict[str, str] = field(default_factory=dict)  # folded, by title

    def __post_init__(self) -> None:
        self.pictures = list(self.pictures)
        self.tables, self.folded, self.files = (
            [table for table in own if table.has_content]
            for own in (self.tables, self.folded, self.files)
        )

    def __bool__(self) -> bool:
        parts = self.pictures, self.tables, self.folded, self.comparisons, self.examples, self.facts
        return any(parts)


def _heading(table: Table, place: int) -> str:
    column = table.header[place]
    words = table.headings.get(column, column).split("_")
    return " ".join(word.upper() if word in ("snr", "srt", "f") else word for word in words)


def _typeset(cell: str, column: str, is_figure: bool) -> str:
    if column in ("condition", "heard"):
        return with_unit(cell)
    return cell.replace("-", "\N{MINUS SIGN}") if is_figure else cell


def _column_groups(table: Table) -> list[dict[int, bool]]:
    """Split the columns of a wide table into several tables, which all start with its labels."""
    columns = list(table.columns_shown().items())
    if len(columns) <= MOST_COLUMNS:
        return [dict(columns)]
    labels = min([is_figure for _, is_figure in [*columns, (0, True)]].index(True), 6)
    groups = -(-(len(columns) - labels) // (MOST_COLUMNS - labels))
    step = -(-(len(columns) - labels) // groups)
    starts = range(labels, len(columns), step)
    return [dict(columns[:labels] + columns[start : start + step]) for start in starts]


def _explanations(glossary: Glossary, table: Table) -> list[str]:
    """Return the table's notes, and the meanings of its headings and codes."""
    columns = table.columns_shown()
    headings = [table.header[place] for place in columns]
    labels = [place for place, is_figure in columns.items() if not is_figure]
    texts = [str(row[place]) for row in table.rows[:MOST_ROWS] for place in labels]
    codes = glossary.of_codes([*(name for name in headings if name != "train"), *texts])
    return [*table.notes, *glossary.of_headings(headings), *codes]


def _download(path: Path) -> tuple[str, str, str]:
    """Return a file's name, label and content as a link, so that a page mailed alone has it."""
    content, kind = path.read_bytes(), path.suffix[1:]
    if kind == "tsv" and len(content) > LARGEST_PLAIN:
        packed = data_uri("application/gzip", gzip.compress(content, 6, mtime=0))
        return f"{path.name}.gz", "TSV (gzip)", packed
    return path.name, kind.upper(), data_uri(MEDIA_TYPES[kind], content)


def write_page(
    title: str,
    answer: Answer,
    synthetic: bool,
    sections: list[Section],
    out: Path,
    corpus: str = "",
    credit: str = "",
) -> None:
    """Write the page and its tables. ``corpus`` names the folder whose glossary applies."""
    (out / TABLES).mkdir(parents=True)
    tables = [t for part in sections for t in (*part.tables, *part.folded, *part.files)]
    for table in (answer.ranking, *tables):
        table.marked(synthetic).write(out / TABLES)
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"typeset": _typeset, "heading": _heading}
    glossary = Glossary(corpus)
    page = environment.get_template(PAGE).render(
        title=title,
        answer=answer,
        credit=credit,
        warning=SYNTHETIC_WARNING if synthetic else "",
        mark=STAND_IN if synthetic else "",
        sections=list(filter(None, sections)),
        pdf=lambda name: _download(out / FIGURES / f"{name}.pdf"),
        tsv=lambda name: _download(out / TABLES / f"{name}.tsv"),
        column_groups=_column_groups,
        explanations=lambda table: _explanations(glossary, table),
        glossary=glossary,
        most_rows=MOST_ROWS,
        shades=heat_maps.SHADES,
        scale=heat_maps.SCALE,
        dark=heat_maps.DARK * heat_maps.LEVELS,
    )
    (out / PAGE).write_text(page, encoding="utf-8")
