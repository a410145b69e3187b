"""The effects of speaking styles and dialects, each against its reference (Meyer 2009)."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd

from icefall_ext.analysis.confusions import (
    INFORMATION_COLUMNS,
    INFORMATION_DIGITS,
    Information,
    information,
    relative_information,
)
from icefall_ext.analysis.curves import INTERPOLATED
from icefall_ext.analysis.decibels import BASIS_NOTE, Curve
from icefall_ext.analysis.names import with_unit
from icefall_ext.analysis.resampling import Resampler, estimate
from icefall_ext.analysis.statistics import ratio
from icefall_ext.analysis.study import KIND, Study
from icefall_ext.analysis.table import Table
from icefall_ext.analysis.trials import Trials

OTHERS = "all others"
OTHERS_NOTE = f"'{OTHERS.capitalize()}' pools every value but the reference."


def by_value(trials: Trials, column: str, reference: str) -> dict[str, Trials]:
    """Split trials by their value in a column, with the reference first."""
    parts = {part.first(column): part for part in trials.without(column, "").groups(column)}
    return dict(sorted(parts.items(), key=lambda item: item[0] != reference))


def _others(trials: Trials, column: str, reference: str) -> dict[str, Trials]:
    """Return the trials of each value but the reference, and then all of those together."""
    parts = by_value(others := trials.without(column, reference, ""), column, reference)
    return parts | ({OTHERS: others} if len(parts) > 1 else {})


def _rise(accuracy: np.ndarray | float, reference: np.ndarray | float) -> np.ndarray:
    """Return the rise in errors, in percent of the reference's.

    The reference's errors are rounded, so that a perfect score has none.
    """
    return 100 * ratio(reference - accuracy, np.round(100 - reference, 10))


def rise_table(study: Study) -> Table:
    """Tabulate the rise in errors, as in figures 3.2 and 4.5 of Meyer (2009)."""
    table = Table(
        "rises",
        "The relative rise in errors by speaking style or dialect, in percent",
        "system condition factor value errors rise low high over_best".split(),
        notes=[
            "A rise of 100% means twice as many errors as the reference makes, which is the row "
            "without a rise, in the same condition. 'Over best' compares with the reference in "
            "quiet, or else at the highest SNR. A reference without errors gives no rise.",
            OTHERS_NOTE,
        ],
    )
    best = {c: series[-1] for series in study.series if len(series) > 1 for c in series}
    for (column, reference), condition in product(study.references, study.conditions):
        plain = condition.trials.where(column, reference)
        if not len(plain):
            continue
        others = _others(condition.trials, column, reference)
        base = best[condition].trials.where(column, reference) if condition in best else None
        resampler = Resampler([plain, *others.values()], study.options.seed)
        usual = resampler.accuracy(plain)
        for value, part in {reference: plain, **others}.items() if others or base else ():
            rise = (np.nan, np.nan, np.nan)
            if part is not plain:
                rise = estimate(_rise(resampler.accuracy(part), usual))
            over_best = float(_rise(part.accuracy, base.accuracy)) if base else np.nan
            table.add(*condition.labels, column, value, 100 - part.accuracy, *rise, over_best)
    return table


def information_table(study: Study) -> Table:
    """Tabulate the information by style, as in figure 2.5 of Meyer (2009)."""
    table = Table(
        "information_by_style",
        "Relative transmitted information by speaking style or dialect, in percent",
        "system condition factor value feature pooled mean standard_error".split(),
        notes=[
            "Pooled is from all answers together. Several listeners also have a mean with its "
            "standard error. Each value is corrected for the size of its sample."
        ],
    )
    for (column, reference), condition in product(study.references, study.focus):
        parts = by_value(condition.trials, column, reference)
        for value, part in parts.items() if len(parts) > 1 else ():
            pooled = relative_information(study, part)
            rows = [relative_information(study, own) for own in part.groups("responder")]
            for feature, each in pd.DataFrame(rows, columns=list(pooled)).items():
                mean = each.mean() if each.count() > 1 else np.nan
                table.add(
                    *condition.labels, column, value, feature, pooled[feature], mean, each.sem()
                )
    return table


def durations_by_value(study: Study, column: str, reference: str) -> dict[str, np.ndarray]:
    """Return the tokens' durations in ms for each value, or nothing if only one value has any."""
    parts = by_value(study.timed_tokens, column, reference)
    return {name: 1000 * p.numbers("duration") for name, p in parts.items() if len(parts) > 1}


def duration_table(study: Study) -> Table:
    """Tabulate the durations behind figure 3.4 of Meyer (2009)."""
    header = ["factor", "value", "tokens", "mean", "5%", "median", "95%"]
    title = f"The {study.noun}s' durations by speaking style or dialect, in ms"
    table = Table("durations_by_style", title, header, digits=dict.fromkeys(header, 0))
    table.notes.append("Each token counts once. Nine in ten lie between the columns 5% and 95%.")
    for column, reference in study.references:
        for value, own in durations_by_value(study, column, reference).items():
            table.add(column, value, len(own), own.mean(), *np.percentile(own, [5, 50, 95]))
    return table


def cost_table(study: Study) -> Table:
    table = Table(
        "costs",
        "The cost of a speaking style or dialect in dB",
        "system condition factor value accuracy equivalent_snr cost low high basis".split(),
        notes=[
            "At the equivalent SNR, the reference (normal speech, or no dialect) is recognised as "
            "well. The cost is how far that lies below the condition's own SNR.",
            OTHERS_NOTE,
            BASIS_NOTE,
        ],
    )
    for (column, reference), series in product(study.references, study.series):
        if len((curve := Curve.of(series).where(column, reference)).snrs) < 2:
            continue
        for condition in series:
            for value, part in _others(condition.trials, column, reference).items():
                found, rests_on = curve.reaches(part, study.options.seed)
                if np.isfinite(condition.snr) or rests_on.startswith(INTERPOLATED):
                    cost = estimate(condition.snr - found)
                    table.add(
                        *condition.labels, column, value, part.accuracy, found[0], *cost, rests_on
                    )
    return table


class Match(NamedTuple):
    """The other styles at the best SNR, and the reference in the noise that is equally hard."""

    system: str
    accuracy: float
    titles: tuple[str, str]
    matrices: dict[str, tuple[np.ndarray, np.ndarray]]  # by kind
    is_counted: bool


def style_against_noise(study: Study) -> Iterator[Match]:
    """Yield matches. The reference's confusions are interpolated between two SNRs."""
    for (column, reference), series in product(study.references, study.series):
        varied = series[-1].itemised.without(column, reference, "")
        plain = [(c, part) for c in series if len(part := c.itemised.where(column, reference))]
        for (lower, worse), (upper, better) in pairwise(plain):
            if not worse.accuracy <= varied.accuracy < better.accuracy:
                continue
            share = (varied.accuracy - worse.accuracy) / (better.accuracy - worse.accuracy)
            matrices = {}
            for kind, symbols, part in study.by_kind(varied):
                low = worse.where(KIND, kind).confusions(symbols) / worse.total
                high = better.where(KIND, kind).confusions(symbols) / better.total
                # The mixture is as noisy as a sample of this size, for which it is corrected.
                size = 1 / ((1 - share) ** 2 / worse.total + share**2 / better.total)
                matrices[kind] = part.confusions(symbols), size * ((1 - share) * low + share * high)
            ends = f"{with_unit(lower.name)} and {with_unit(upper.name)}"
            titles = (
                f"{column} other than {reference}, {with_unit(series[-1].name)}",
                f"{column} {reference}, between {ends}",
            )
            yield Match(lower.system, varied.accuracy, titles, matrices, varied.is_counted)
            break


def match_table(study: Study, matches: Sequence[Match]) -> Table:
    table = Table(
        "style_against_noise",
        "Transmitted information at equal accuracy: style against noise",
        ["system", "accuracy", "speech", *Information._fields],
        notes=[
            "Each pair of matrices is equally hard, so a difference shows which features a style "
            "harms more than noise does.",
            INFORMATION_COLUMNS,
        ],
        digits=INFORMATION_DIGITS,
    )
    for match in matches:
        for kind, pair in match.matrices.items():
            for title, matrix in zip(match.titles, pair, strict=True):
                rows = information(
                    matrix,
                    study.noun_of(kind),
                    study.symbols[kind],
                    study.phonetics,
                    match.is_counted,
                )
                table.rows += [(match.system, match.accuracy, title, *row) for row in rows]
    return table
