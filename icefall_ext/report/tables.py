"""The tables of any recipe: accuracy with its interval, and by each scored condition."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from icefall_ext.analysis.comparison import as_one_test
from icefall_ext.analysis.names import ALL, snr_order, with_unit
from icefall_ext.analysis.table import Table
from icefall_ext.data.utterance import file_name
from icefall_ext.report.published import Score, score_beside
from icefall_ext.report.results import Result, label_columns
from icefall_ext.scoring.counts import COLUMNS, Counts

MOST_CONDITIONS = 8  # that get a column each
References = dict[str, list[Score]]  # published or listeners' scores, by their column's heading


def _parts(result: Result) -> Iterator[tuple[str, str, Counts]]:
    """Yield the counts of each test set and SNR.

    Tests that are named by several conditions are grouped by the first, and also pooled as ALL.
    """
    groups: dict[tuple[str, str], list[int]] = defaultdict(list)
    for row, key in enumerate(result.counts.keys):
        for test in (key.test.partition("/")[0], ALL) if result.by else (key.test,):
            groups[test, key.snr].append(row)

    def order(group: tuple[str, str]) -> tuple[object, ...]:
        test, snr = group
        return (snr_order(snr), test == ALL, test) if result.by else (test, snr_order(snr))

    for test, snr in sorted(groups, key=order):
        yield test, snr, result.counts.rows(groups[test, snr])


def _figures(values: Iterable[float | None]) -> list[str]:
    return ["" if value is None else f"{value:.1f}" for value in values]


def accuracy_table(results: Sequence[Result], references: References, seed: int) -> Table:
    """Return the errors and the accuracy of each result, test set and SNR."""
    labels = label_columns(results)
    title = f"{results[0].unit.capitalize()} errors and accuracy in percent"
    header = [*labels, "test", "snr", *COLUMNS, "errors", "accuracy", "95% interval"]
    notes = [f"Intervals resample {results[0].counts.unit}s."]
    table = Table("results", title, header, notes=notes, left=len(labels) + 2)
    subsets = []
    for result in results:
        for test, snr, counts in _parts(result):
            accuracy, low, high = as_one_test(counts).accuracy_with_interval(seed)
            scores = [f"{100 - accuracy:.2f}", f"{accuracy:.2f}", f"{low:.1f} to {high:.1f}"]
            table.add(*result.row(labels), test, snr, *map(str, counts.values.sum(axis=0)), *scores)
            subsets.append((result, ALL if test == ALL else f"test={test}", snr))
    for heading, theirs in references.items():
        if any(column := _figures(score_beside(theirs, *subset) for subset in subsets)):
            table.header.append(heading)
            table.rows = [[*row, value] for row, value in zip(table.rows, column, strict=True)]
            sources = dict.fromkeys(score.source for score in theirs)
            table.notes.append(f"{heading}: {'; '.join(sources)}")
    return table


def grid_table(accuracies: Mapping[tuple[str, str, str], float], note: str) -> Table:
    """Lay out accuracies by system, noise and SNR, with a column for each SNR.

    A few conditions of different noises get a column each, as each may have an SNR of its own.
    """
    conditions = list(dict.fromkeys(key[1:] for key in accuracies))
    by_snr = len(conditions) > MOST_CONDITIONS or len({noise for noise, _ in conditions}) == 1
    conditions.sort(key=lambda condition: snr_order(condition[1]) if by_snr else (0, ""))
    columns = {c: with_unit(c[1] if by_snr else " ".join(c).strip()) for c in conditions}
    rows: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for (system, noise, snr), accuracy in accuracies.items():
        rows[system, noise if by_snr else ""][columns[noise, snr]] = accuracy
    header = list(dict.fromkeys(columns.values()))
    table = Table(
        "accuracy_grid", "Accuracy in percent", ["system", "noise", *header], notes=[note]
    )
    if len(header) > 1:
        for names in sorted(rows, key=lambda names: names[1]):
            table.add(*names, *(rows[names].get(column, np.nan) for column in header))
    return table


def condition_tables(results: Sequence[Result], references: References) -> Iterator[Table]:
    """Yield a table for each condition of --by after the first, with a column for each value.

    Results that were scored by other conditions appear only in the accuracy table.
    """
    by = max((result.by for result in results), key=len)
    results = [result for result in results if result.by == by]
    labels = label_columns(results)
    for place, name in list(enumerate(by))[1:]:
        values = sorted({key.test.split("/")[place] for r in results for key in r.counts.keys})
        file, header = f"results_by_{file_name(name)}", [*labels, by[0], "snr", *values]
        table = Table(file, f"Accuracy in percent by {name}", header, left=len(labels) + 2)
        table.notes.append(f"Each column of figures is one {name}.")
        for result in results:
            for first, snr, counts in _parts(result):
                own = np.array([key.test.split("/")[place] for key in counts.keys])
                parts = [counts.rows(np.flatnonzero(own == value).tolist()) for value in values]
                ours = _figures(part.accuracy if part.keys else None for part in parts)
                table.add(*result.row(labels), first, snr, *ours)
                for heading, scores in references.items() if first == ALL else ():
                    theirs = _figures(
                        score_beside(scores, result, f"{name}={v}", snr) for v in values
                    )
                    if any(theirs):
                        table.add(heading, *[""] * (len(labels) - 1), ALL, snr, *theirs)
        if len(values) > 1:
            yield table
