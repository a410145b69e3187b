"""Read and write sets of Gabor filters as tables. This module loads without numpy."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.options import convert
from icefall_ext.pipeline.tables import Row, read_rows, write_rows

SHIPPED = Path(__file__).with_name("gabor_filters.tsv")
BANDS = 23
LONGEST = 101  # frames
FRAME_RATE = 100  # Hz
MOST_FILTERS = 1000
PARTS = ("real", "imaginary", "magnitude")


class GaborFilter(NamedTuple):
    band: int  # the centre, from 0
    temporal_hz: float
    cycles_per_band: float  # has the sign of temporal_hz for a falling sweep
    frames: float  # the envelope's width, of which the end points are not counted
    bands: float
    part: str


_LIMITS = {
    "band": (0, BANDS - 1),
    "temporal_hz": (-FRAME_RATE / 2, FRAME_RATE / 2),
    "cycles_per_band": (-0.5, 0.5),
    "frames": (1, LONGEST),
    "bands": (1, BANDS),
}


def _filter_in(row: Row) -> GaborFilter:
    band, temporal, spectral, frames, bands = values = [row.number(name) for name in _LIMITS]
    for (name, (least, most)), value in zip(_LIMITS.items(), values, strict=True):
        if not least <= value <= most:
            raise UserError(f"{row.where}: {name} '{row[name]}' is outside {least:g} to {most:g}.")
    if not band.is_integer():
        raise UserError(f"{row.where}: band '{row['band']}' is no whole number.")
    if not ((temporal and frames > 1) or (spectral and bands > 1)):
        raise UserError(
            f"{row.where}: nothing is left of this filter without its mean. "
            "It needs a modulation along which it is wider than 1."
        )
    part = convert(row["part"].lower(), Annotated[Literal[PARTS], ""], f"{row.where}: part")
    return GaborFilter(int(band), temporal, spectral, frames, bands, part)


def read_filters(path: Path) -> list[GaborFilter]:
    rows = read_rows(path, GaborFilter._fields)
    if len(rows) > MOST_FILTERS:
        raise UserError(f"{path} has {len(rows)} filters; the limit is {MOST_FILTERS}.")
    return list(map(_filter_in, rows))


def write_filters(path: Path, filters: Sequence[GaborFilter], relevance: Sequence[float]) -> None:
    rows = ([*one, f"{gain:.2e}"] for one, gain in zip(filters, relevance, strict=True))
    write_rows(path, [*GaborFilter._fields, "relevance"], rows)
