"""Tables with a header row: CSV, TSV or semicolons, as programs and spreadsheets save them.

Every cell stays text, so ``NA``, ``007`` and ``S`` beside ``s`` remain what they are.
A TSV file either puts quotes around cells as CSV does, or has them as part of its text.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.files import decode_text, parse_number, to_nfc

DELIMITERS = "\t,;"
Cells = tuple[int, list[str]]  # the line on which a row starts, and its cells


@dataclass(frozen=True, slots=True)
class Row:
    where: str  # file:line
    cells: dict[str, str]  # by column, in the table's order
    delimiter: str

    def __getitem__(self, column: str) -> str:
        """Return a cell, which is empty where the table has no such column."""
        return self.cells.get(column, "")

    def number(self, column: str) -> float:
        """Read a number with a decimal point, or with a comma that cannot group thousands."""
        text = self[column].replace("\N{MINUS SIGN}", "-")
        where = f"{self.where}: {column}"
        if self.delimiter != ";" and re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
            raise UserError(
                f"{where}: '{text}' is ambiguous. "
                f"Write {text.replace(',', '.')} or {text.replace(',', '')}."
            )
        return parse_number(re.sub(r"^([-+]?\d*),(\d+)$", r"\1.\2", text), where)


def column_name(heading: str) -> str:
    """Normalise a heading: ``Outer Phoneme`` and ``outer-phoneme`` become ``outer_phoneme``."""
    return re.sub(r"[\s_-]+", "_", to_nfc(heading).strip().lower())


def read_rows(
    path: Path,
    required: Sequence[str],
    noted: list[str] | None = None,
    symbols: bool = False,
    may_be_empty: Sequence[str] = (),
) -> list[Row]:
    """Read the rows below the header, which is the first row that names all required columns.

    Those columns must be filled in every row, but for ``may_be_empty``. Empty rows and repeats of
    the header are skipped.
    Faulty rows are an error, or with ``noted`` are added to that and left out.
    With ``symbols``, headings after the required ones stay as they are written.
    """
    text = decode_text(path.read_bytes(), path)
    delimiter, first, header = _find_header(text, required, path)
    body = io.StringIO(text, newline=None).readlines()[first - 1 :]
    quoting = _quoting(body, delimiter, first, path)
    names = list(header)
    if symbols:
        after = max(map(header.index, required)) + 1
        names[after:] = next(_parsed(body[:1], delimiter, quoting, first, path))[1][after:]
    problems = [
        f"{path}:{first}: two columns are named '{name}'"
        for name in dict.fromkeys(names)
        if name and names.count(name) > 1
    ]
    rows = []
    for line, cells in _parsed(body, delimiter, quoting, first, path):
        if not any(cells) or _is_header(cells, header):
            continue
        padded = cells + [""] * (len(header) - len(cells))
        named = {name: cell for name, cell in zip(names, padded, strict=False) if name}
        row = Row(f"{path}:{line}", named, delimiter)
        if any(cells[len(header) :]):
            problems.append(
                f"{row.where}: {len(cells)} cells under {len(header)} headings. "
                f"Put quotes around a value with {delimiter!r} in it"
            )
        elif empty := [name for name in required if not row[name] and name not in may_be_empty]:
            problems.append(f"{row.where}: no {' and no '.join(empty)}")
        else:
            rows.append(row)
    if noted is None:
        refuse(problems, f"{path} has problems:")
    else:
        noted += problems
    if not rows and not problems:
        raise UserError(f"{path} has no rows below its header.")
    return rows


def _is_header(cells: list[str], header: list[str]) -> bool:
    pairs = zip_longest(cells, header, fillvalue="")
    return all(column_name(cell) == name for cell, name in pairs)


def _find_header(text: str, required: Sequence[str], path: Path) -> tuple[str, int, list[str]]:
    """Return the delimiter, and the header's line and columns."""
    closest: list[str] = []
    wanted = set(required)
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        # The delimiter that gives most columns goes first, for a header that several would fit.
        for delimiter in sorted(DELIMITERS, key=line.count, reverse=True):
            cells = next(_reader([line[: csv.field_size_limit()]], delimiter), [])
            names = [column_name(cell) for cell in cells]
            if wanted <= set(names):
                return delimiter, number, names
            if len(wanted & set(names)) > len(wanted & set(closest)) or not closest:
                closest = [name for name in names if name]
    raise UserError(
        f"{path} needs a header row with the columns {', '.join(required)}, separated by commas, "
        f"semicolons or tabs. The closest row has: {', '.join(closest)[:200] or 'nothing'}."
    )


def _reader(lines: Iterable[str], delimiter: str, quoting: bool = True) -> Iterator[list[str]]:
    quote = '"' if quoting else None
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, quotechar=quote)


def _quoting(lines: list[str], delimiter: str, first: int, path: Path) -> bool:
    """Tell whether quotes enclose cells. If any is part of the text of a TSV file, all are.

    ``lines`` start with the header. In other tables, a quote that would lose text is refused.
    """
    text, width = "".join(lines), lines[0].count(delimiter)
    if '"' not in text:
        return False
    may_be_text = delimiter == "\t" and not lines[0].lstrip().startswith('"')
    other = rf"[^{delimiter}\n]"
    pattern = rf'(?<!{other}) *(?P<opens>")(?:(?P<cell>[^"]*(?:""[^"]*)*)" *(?!{other}))?|"'
    for match in re.finditer(pattern, text):
        if match["cell"] is None:
            if may_be_text:
                return False
            if not match["opens"]:
                continue
        elif not _joins_cells(text, match, delimiter, width):
            continue
        elif may_be_text:
            return False
        line = first + text.count("\n", 0, match.start())
        raise UserError(
            f"{path}:{line}: a quote is not closed at the end of its cell. If it is part of the "
            "text, double it, and put quotes around the whole cell."
        )
    return True


def _joins_cells(text: str, quoted: re.Match[str], delimiter: str, width: int) -> bool:
    """Tell whether two quotes stand in different cells, in rows of ``width`` delimiters each."""
    cell = quoted["cell"]
    if delimiter == "\t" and "\n" in cell and ("\t" in cell or not width):
        return True
    if delimiter not in cell or (delimiter != "\t" and "\n" not in cell):
        return False
    start, end = text.rfind("\n", 0, quoted.start()) + 1, text.find("\n", quoted.end())
    lines = text[start : end if end >= 0 else None].split("\n")
    counts = [line.count(delimiter) for line in lines if line.strip()]
    return counts == [width] if len(lines) == 1 else min(counts) >= width


def _parsed(
    lines: list[str], delimiter: str, quoting: bool, first: int, path: Path
) -> Iterator[Cells]:
    line = first
    try:
        for cells in _reader(lines, delimiter, quoting):
            start, line = line, line + 1 + sum(cell.count("\n") for cell in cells)
            yield start, [to_nfc(cell).strip() for cell in cells]
    except csv.Error as error:
        raise UserError(f"{path}:{line}: {error}.") from None


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Write a TSV file, with quotes only around the cells that need them."""
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)
