"""Tables for the console."""

from collections.abc import Iterator, Sequence

from icefall_ext.analysis.table import Table


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[str]:
    """Yield rows as lines, with the first ``left`` columns flush left and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        padded = [c.ljust(w) if k < left else c.rjust(w) for k, (c, w) in enumerate(cells)]
        yield "  ".join(padded).rstrip()


def as_text(table: Table) -> Iterator[str]:
    """Yield a table's lines. A heading with a line break takes two of them."""
    upper, _, lower = zip(*(name.rpartition("\n") for name in table.header), strict=True)
    yield table.title
    headings = [upper, lower] if any(upper) else [lower]
    yield from aligned([*headings, *map(table.shown, table.rows)], table.left or 1)
    yield from table.notes
