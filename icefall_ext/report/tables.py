"""The tables of any recipe: accuracy with its interval, and by each scored condition."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from icefall_ext.report.results import Result, aligned
from icefall_ext.scoring.counts import COLUMNS, Counts, Key, pooled_error_rate

LABELS = ["system", "features", "train"]


class Reference(NamedTuple):
    """Someone else's scores, to stand beside ours."""

    heading: str
    source: str
    accuracy: Callable[[Result, str, str], float | None]  # for a test and an SNR


def snr_order(snr: str) -> tuple[float, str]:
    try:
        return float(snr), ""
    except ValueError:
        return float("inf"), snr


def _parts(result: Result) -> Iterator[tuple[str, str, Counts]]:
    """By test and SNR. Of a test named by several conditions, only the first counts here."""

    def place(key: Key) -> tuple[str, str]:
        return key.test.partition("/")[0] if result.by[1:] else key.test, key.snr

    for test, snr in sorted(
        set(map(place, result.counts.keys)), key=lambda p: (p[0], snr_order(p[1]))
    ):
        yield test, snr, result.counts.where(lambda key, own=(test, snr): place(key) == own)  # type: ignore[misc]


def accuracy_table(
    results: Sequence[Result], references: Sequence[Reference], seed: int
) -> Iterator[str]:
    rows = [[*LABELS, "test", "snr", *COLUMNS, "errors", "accuracy", "95% interval"]]
    beside: list[list[float | None]] = []
    for result in results:
        parts = list(_parts(result))
        if result.by[1:]:
            snrs = sorted({snr for _, snr, _ in parts}, key=snr_order)
            parts += [("all", s, result.counts.where(lambda key, s=s: key.snr == s)) for s in snrs]  # type: ignore[misc]
        for test, snr, counts in parts:
            low, high = counts.interval(pooled_error_rate, seed)
            figures = [f"{100 - counts.accuracy:.2f}", f"{counts.accuracy:.2f}"]
            interval = f"{100 - high:.1f} to {100 - low:.1f}"
            rows.append(
                [
                    *result.labels,
                    test,
                    snr,
                    *map(str, counts.values.sum(axis=0)),
                    *figures,
                    interval,
                ]
            )
            beside.append([reference.accuracy(result, test, snr) for reference in references])
    notes = [f"Intervals resample {results[0].counts.unit}s."]
    for reference, column in zip(references, zip(*beside, strict=True), strict=True):
        if any(value is not None for value in column):
            cells = [reference.heading, *("" if v is None else f"{v:.1f}" for v in column)]
            rows = [[*row, cell] for row, cell in zip(rows, cells, strict=True)]
            notes.append(f"{reference.heading}: {reference.source}")
    yield f"{results[0].unit.capitalize()} errors and accuracy in percent"
    yield from aligned(rows, left=5)
    yield from notes


def condition_tables(results: Sequence[Result]) -> Iterator[str]:
    """A table for each condition after the first, whose values are its columns."""
    for place, name in list(enumerate(results[0].by))[1:]:

        def value(key: Key, place: int = place) -> str:
            return key.test.split("/")[place]

        values = sorted({value(key) for result in results for key in result.counts.keys})
        rows = [[*LABELS, results[0].by[0], "snr", *values]]
        for result in results:
            for first, snr, counts in _parts(result):
                cells = [counts.where(lambda key, own=own: value(key) == own) for own in values]  # type: ignore[misc]
                rows.append(
                    [
                        *result.labels,
                        first,
                        snr,
                        *(f"{c.accuracy:.1f}" if c.keys else "" for c in cells),
                    ]
                )
        yield f"Accuracy by {name}"
        yield from aligned(rows, left=5)
        yield ""
