"""The AURORA 2 tables: word accuracy by noise and SNR, and its averages."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from icefall_ext.analysis.names import ALL
from icefall_ext.analysis.table import Table
from icefall_ext.corpora.aurora2.layout import AVERAGED_SNRS, NOISES, TEST_SNRS, folder_name
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.utterance import file_name
from icefall_ext.report.published import Score, read_scores, score_beside
from icefall_ext.report.results import Result, label_columns
from icefall_ext.scoring.counts import error_rate

AUTHOR, AVERAGE = "Meyer (2009)", "0-20"
COLUMNS = [
    (name, number) for name, noises in NOISES.items() for number in range(1, len(noises) + 1)
]
TESTS = [[folder_name(f"TEST{name}", number, snr) for name, number in COLUMNS] for snr in TEST_SNRS]
# The subsets of published.tsv, in the order of a table's columns.
SUBSETS = [*(f"noise={name}{n}" for name, n in COLUMNS), *(f"set={name}" for name in NOISES), ALL]
SETS = np.array([name for name, _ in COLUMNS])
AVERAGED = [TEST_SNRS.index(snr) for snr in AVERAGED_SNRS]


def aurora_tables(
    results: list[Result], corpus: CorpusFacts, seed: int
) -> tuple[list[Table], list[Result]]:
    """Return the tables of the results that have all 70 test folders, and the other results."""
    complete = [result for result in results if _is_complete(result)]
    if not complete:
        return [], results
    scores = read_scores(Path(__file__).parent) if corpus.published_counts else []
    tables = [*(_noise_table(r, scores) for r in complete), _summary(complete, scores, seed)]
    return tables, [result for result in results if not _is_complete(result)]


def _is_complete(result: Result) -> bool:
    return {name for row in TESTS for name in row} <= {test for test, _ in result.counts.conditions}


def accuracies(result: Result, totals: np.ndarray) -> np.ndarray:
    """Turn counts of shape (..., tests, 4) into percentages of shape (..., SNRs, noises)."""
    places = {test: place for place, (test, _) in enumerate(result.counts.conditions)}
    return 100 - error_rate(totals)[..., [[places[name] for name in row] for row in TESTS]]


def set_averages(by_noise: np.ndarray) -> list[float]:
    """Return the means of A, B and C, and that of the ten noises, which weights the sets 2:2:1."""
    return [*(by_noise[name == SETS].mean() for name in NOISES), by_noise.mean()]


def _overall(result: Result, totals: np.ndarray) -> np.ndarray:
    return np.nanmean(accuracies(result, totals)[..., AVERAGED, :], axis=(-2, -1))


def _figures(values: Iterable[float | None], digits: int = 2) -> list[str]:
    return ["" if value is None else f"{value:.{digits}f}" for value in values]


def _noise_table(result: Result, scores: Sequence[Score]) -> Table:
    by_snr = accuracies(result, result.counts.totals())
    noises = [f"{name}{number}\n{NOISES[name][number - 1][:7]}" for name, number in COLUMNS]
    table = Table(
        name=file_name("_".join(["results", *result.labels])),
        title=f"{result.title}: word accuracy in percent",
        header=["SNR", *noises, *NOISES, ALL],
        left=1,
    )
    for snr, row in zip([*TEST_SNRS, AVERAGE], [*by_snr, by_snr[AVERAGED].mean(0)], strict=True):
        table.add(snr, *_figures([*row, *set_averages(row)]))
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
    table = Table("results", title, [*labels, *NOISES, ALL, "95% interval"], left=len(labels))
    for result in results:
        by_noise = accuracies(result, result.counts.totals())[AVERAGED].mean(axis=0)
        low, high = result.counts.interval(partial(_overall, result), seed)
        table.add(
            *result.row(labels), *_figures(set_averages(by_noise)), f"{low:.1f} to {high:.1f}"
        )
    published = _figures([score_beside(scores, result, ALL, AVERAGE) for result in results], 1)
    if any(published):
        table.header.append(AUTHOR)
        table.rows = [[*row, figure] for row, figure in zip(table.rows, published, strict=True)]
        table.notes.append(f"{AUTHOR}: B. T. Meyer's own systems, from tables 4.3 and 4.6.")
    return table
