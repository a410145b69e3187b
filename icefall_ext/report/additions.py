"""A recipe's own sections of the report, which ``steps/report.sh --additions FOLDER`` takes in.

    with styled():
        canvas = Canvas(out / FIGURES, corpus.synthetic)
        picture = canvas.save(figure, "ranks", "A caption.")
    write_additions(out, [Addition("Retrieval", tables=[rates], pictures=[picture], printed=True)])

Tables and figures become files, so their names must differ from those of the report's own.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from icefall_ext.analysis.table import Table
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json, write_json
from icefall_ext.report.files import ADDITIONS, Picture


@dataclass
class Addition:
    """One section of the report that a recipe adds."""

    title: str
    text: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    folded: list[Table] = field(default_factory=list)  # until the reader opens them
    printed: bool = False  # whether ``tables`` also end the run on the console
    answer: list[str] = field(default_factory=list)  # These sentences start the page.


def write_additions(folder: Path, additions: Sequence[Addition]) -> None:
    """Write sections into a folder, for ``steps/report.sh --additions``."""
    write_json(folder / ADDITIONS, list(map(asdict, additions)))


def read_additions(folder: Path | None) -> list[Addition]:
    """Return the sections in a folder, or none if no folder is given."""
    if folder is None:
        return []
    if not (folder / ADDITIONS).is_file():
        raise UserError(f"--additions: {folder} has no {ADDITIONS}. Run the step that writes it.")
    return [
        Addition(
            stored["title"],
            stored["text"],
            [Picture(*picture) for picture in stored["pictures"]],
            [Table(**table) for table in stored["tables"]],
            [Table(**table) for table in stored["folded"]],
            stored["printed"],
            stored.get("answer", []),
        )
        for stored in read_json(folder / ADDITIONS)
    ]
