"""Tables for the console."""

from collections.abc import Iterator, Sequence

from icefall_ext.analysis.table import Table


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[str]:
    """Columns of text: the first ``left`` flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        padded = [c.ljust(w) if k < left else c.rjust(w) for k, (c, w) in enumerate(cells)]
        yield "  ".join(padded).rstrip()


def as_text(table: Table) -> Iterator[str]:
    """A heading with a line break takes two lines."""
    upper, _, lower = zip(*(name.rpartition("\n") for name in table.header), strict=True)
    yield table.title
    yield from aligned([upper] * any(upper) + [lower, *map(table.shown, table.rows)], table.left)
    yield from table.notes
