"""The AURORA 2 tables: word accuracy by noise and SNR, its averages, and relative improvements."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from icefall_ext.analysis.comparison import accuracy_estimate
from icefall_ext.analysis.names import ALL
from icefall_ext.analysis.table import Table
from icefall_ext.corpora.aurora2 import improvement
from icefall_ext.corpora.aurora2.accuracy import (
    AVERAGE,
    COLUMNS,
    HEADINGS,
    ROWS,
    SETS,
    error_rates,
    is_complete,
)
from icefall_ext.corpora.aurora2.layout import AVERAGED_SNRS, NOISES
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.utterance import file_name
from icefall_ext.report.published import Score, read_scores, score_beside
from icefall_ext.report.results import Result, label_columns

AUTHOR = "Meyer (2009)"
# The subsets of published.tsv, in the order of a table's columns.
SUBSETS = [*(f"noise={name}{n}" for name, n in COLUMNS), *(f"set={name}" for name in NOISES), ALL]


def aurora_tables(
    results: list[Result], corpus: CorpusFacts, seed: int
) -> tuple[list[Table], list[Result]]:
    """Return the tables of the results that have all 70 test folders, and the other results."""
    complete = [result for result in results if is_complete(result.counts)]
    if not complete:
        return [], results
    scores = read_scores(Path(__file__).parent) if corpus.published_counts else []
    tables = [_noise_table(result, scores) for result in complete]
    if found := improvement.improvements(complete, seed):
        tables += [*map(improvement.noise_table, found), improvement.summary_table(found)]
    tables.append(_summary(complete, scores, seed))
    return tables, [result for result in results if not is_complete(result.counts)]


def _accuracies(result: Result) -> np.ndarray:
    return 100 - error_rates(result.counts, result.counts.totals())


def _figures(values: Iterable[float | None], digits: int = 2) -> list[str]:
    return ["" if value is None else f"{value:.{digits}f}" for value in values]


def _noise_table(result: Result, scores: Sequence[Score]) -> Table:
    table = Table(
        name=file_name("_".join(["results", *result.labels])),
        title=f"{result.title}: word accuracy in percent",
        header=["SNR", *HEADINGS],
        left=1,
    )
    for snr, row in zip(ROWS, _accuracies(result), strict=True):
        table.add(snr, *_figures(row))
    published = [score_beside(scores, result, subset, AVERAGE) for subset in SUBSETS]
    if None not in published:
        table.add(AUTHOR, *_figures(published, 1))
    return table


def _summary(results: Sequence[Result], scores: Sequence[Score], seed: int) -> Table:
    """Return the averages of all results. The front end is named where a system has several."""
    labels = label_columns(results)
    if len({(r.system, r.features) for r in results}) == len({r.system for r in results}):
        labels.remove("features")
    title = f"Word accuracy over 0 to 20 dB. Intervals resample {results[0].counts.unit}s."
    table = Table("results", title, [*labels, *SETS, "95% interval"], left=len(labels))
    for result in results:
        by_set = _accuracies(result)[-1, -len(SETS) :]
        _, low, high = accuracy_estimate(result.counts.where("snr", *AVERAGED_SNRS), seed)
        interval = f"{low:.1f} to {high:.1f}" if np.isfinite(low) else ""
        table.add(*result.row(labels), *_figures(by_set), interval)
    published = _figures([score_beside(scores, result, ALL, AVERAGE) for result in results], 1)
    if any(published):
        table.header.append(AUTHOR)
        table.rows = [[*row, figure] for row, figure in zip(table.rows, published, strict=True)]
        table.notes.append(f"{AUTHOR}: B. T. Meyer's own systems, from tables 4.3 and 4.6.")
    return table
