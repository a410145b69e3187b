"""What speaking styles and dialects do, each against its reference (Meyer 2009)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from icefall_ext.analysis.bootstrap import estimate
from icefall_ext.analysis.confusions import INFORMATION_DIGITS, Information, information
from icefall_ext.analysis.curves import INTERPOLATED
from icefall_ext.analysis.decibels import BASIS_NOTE, Curve
from icefall_ext.analysis.names import with_unit
from icefall_ext.analysis.study import KIND, Study
from icefall_ext.analysis.table import Table

OTHERS = "all others"


def cost_table(study: Study) -> Table:
    table = Table(
        "costs",
        "The cost of a speaking style or dialect in dB",
        "system condition factor value accuracy equivalent_snr cost low high basis".split(),
        notes=[
            "At the equivalent SNR, the reference (normal speech, or no dialect) is recognised as "
            "well. The cost is how far that lies below the condition's own SNR.",
            BASIS_NOTE,
        ],
    )
    for (column, reference), series in product(study.references, study.series):
        if len((curve := Curve.of(series).where(column, reference)).snrs) < 2:
            continue
        for cell in series:
            others = cell.trials.without(column, reference, "")
            parts = {part.first(column): part for part in others.groups(column)}
            for value, part in (parts | ({OTHERS: others} if len(parts) > 1 else {})).items():
                found, rests_on = curve.reaches(part, study.options.seed)
                if np.isfinite(cell.snr) or rests_on.startswith(INTERPOLATED):
                    cost = estimate(cell.snr - found)
                    table.add(*cell.labels, column, value, part.accuracy, found[0], *cost, rests_on)
    return table


class Match(NamedTuple):
    """Other styles at the best SNR, and the reference in as much noise as makes it as hard."""

    system: str
    accuracy: float
    titles: tuple[str, str]
    matrices: dict[str, tuple[np.ndarray, np.ndarray]]  # by kind


def style_against_noise(study: Study) -> Iterator[Match]:
    """The reference's confusions are interpolated between two conditions, to equal accuracy."""
    for (column, reference), series in product(study.references, study.series):
        varied = series[-1].itemised.without(column, reference, "")
        plain = [(c, part) for c in series if len(part := c.itemised.where(column, reference))]
        for (lower, worse), (upper, better) in pairwise(plain):
            if not worse.accuracy <= varied.accuracy < better.accuracy:
                continue
            share = (varied.accuracy - worse.accuracy) / (better.accuracy - worse.accuracy)
            matrices = {}
            for kind, symbols, part in study.by_kind(varied):
                low, high = (
                    p.where(KIND, kind).confusions(symbols) / p.total for p in (worse, better)
                )
                matrices[kind] = part.confusions(symbols), (1 - share) * low + share * high
            ends = f"{with_unit(lower.condition)} and {with_unit(upper.condition)}"
            titles = (
                f"{column} other than {reference}, {with_unit(series[-1].condition)}",
                f"{column} {reference}, between {ends}",
            )
            yield Match(lower.system, varied.accuracy, titles, matrices)
            break


def match_table(study: Study, matches: Sequence[Match]) -> Table:
    table = Table(
        "style_against_noise",
        "Transmitted information at equal accuracy: style against noise",
        ["system", "accuracy", "speech", *Information._fields],
        digits=INFORMATION_DIGITS,
    )
    for match in matches:
        for kind, pair in match.matrices.items():
            for title, matrix in zip(match.titles, pair, strict=True):
                rows = information(matrix, kind, study.symbols[kind], study.phonetics)
                table.rows += [(match.system, match.accuracy, title, *row) for row in rows]
    return table
