"""The AURORA 2 tables: word accuracy by noise and SNR, and its averages."""

from collections.abc import Iterator, Sequence

import numpy as np

from icefall_ext.analysis.table import Table
from icefall_ext.corpora.aurora2.layout import AVERAGED_SNRS, NOISES, TEST_SNRS, folder_name
from icefall_ext.data.facts import CorpusFacts
from icefall_ext.data.utterance import file_name
from icefall_ext.pipeline.errors import refuse
from icefall_ext.report.results import Result
from icefall_ext.scoring.counts import error_rate

# 0 to 20 dB, from B. T. Meyer's thesis (Oldenburg 2009), by system and training. Table 4.3 has the
# ten noises, then sets A, B and C and the average. Table 4.6 has only the average.
PUBLISHED: dict[tuple[str, str], tuple[list[float], list[float]]] = {
    ("baseline", "multi"): (
        [89.1, 88.4, 86.8, 88.0, 86.6, 87.8, 88.3, 86.2, 83.5, 85.7],
        [88.1, 87.2, 84.6, 87.0],
    ),
    ("baseline", "clean"): (
        [66.7, 47.8, 58.1, 62.4, 50.1, 60.7, 49.6, 53.1, 65.3, 66.7],
        [58.7, 53.4, 66.0, 58.1],
    ),
    ("gabor", "multi"): (
        [89.9, 89.1, 88.9, 89.3, 87.2, 88.7, 89.6, 87.8, 88.1, 87.3],
        [89.3, 88.3, 87.7, 88.6],
    ),
    ("gabor", "clean"): (
        [86.1, 79.1, 84.7, 83.9, 75.4, 83.4, 80.4, 82.5, 85.5, 82.7],
        [83.5, 80.4, 84.1, 82.4],
    ),
    ("denoised", "multi"): ([], [91.4]),
    ("denoised", "clean"): ([], [89.8]),
    ("combined", "multi"): ([], [93.4]),
    ("combined", "clean"): ([], [90.7]),
}
COLUMNS = [
    (name, number) for name, noises in NOISES.items() for number in range(1, len(noises) + 1)
]
SETS = np.array([name for name, _ in COLUMNS])
AVERAGED = [TEST_SNRS.index(snr) for snr in AVERAGED_SNRS]


def accuracies(result: Result, totals: np.ndarray) -> np.ndarray:
    """(..., SNRs, noises) in percent."""
    places = {test: place for place, (test, _) in enumerate(result.counts.conditions)}
    names = [[folder_name(f"TEST{s}", n, snr) for s, n in COLUMNS] for snr in TEST_SNRS]
    refuse([name for row in names for name in row if name not in places], "the scores lack:")
    return 100 - error_rate(totals)[..., [[places[name] for name in row] for row in names]]


def set_averages(by_noise: np.ndarray) -> list[float]:
    """A, B, C, and the mean of the ten noises, which weights the sets 2:2:1."""
    return [*(by_noise[name == SETS].mean() for name in NOISES), by_noise.mean()]


def _figures(values: Sequence[float], digits: int = 2) -> list[str]:
    return [f"{value:.{digits}f}" for value in values]


def _published(result: Result, corpus: CorpusFacts) -> tuple[list[float], list[float]] | None:
    return PUBLISHED.get((result.system, result.train)) if corpus.published_counts else None


def _noise_table(result: Result, corpus: CorpusFacts) -> Table:
    table = accuracies(result, result.counts.totals())
    noises = [f"{name}{number}\n{NOISES[name][number - 1][:7]}" for name, number in COLUMNS]
    rows: list[Sequence[str]] = []
    for label, row in zip(
        [*TEST_SNRS, "0-20"], [*table, table[AVERAGED].mean(axis=0)], strict=True
    ):
        rows.append([label, *_figures([*row, *set_averages(row)])])
    if (published := _published(result, corpus)) and published[0]:
        rows.append(["thesis", *_figures([*published[0], *published[1]], 1)])
    return Table(
        file_name("_".join(["results", *result.labels])),
        f"{result.system}, {result.train} training, {result.features}: word accuracy in percent",
        ["SNR", *noises, *NOISES, "all"],
        rows,
        left=1,
    )


def aurora_tables(results: Sequence[Result], corpus: CorpusFacts, seed: int) -> Iterator[Table]:
    rows = [["system", "train", *NOISES, "all", "95% interval", "thesis"]]
    for result in results:
        yield _noise_table(result, corpus)

        def overall(totals: np.ndarray, result: Result = result) -> np.ndarray:
            return np.nanmean(accuracies(result, totals)[..., AVERAGED, :], axis=(-2, -1))

        by_noise = accuracies(result, result.counts.totals())[AVERAGED].mean(axis=0)
        low, high = result.counts.interval(overall, seed)
        published = _published(result, corpus)
        rows.append(
            [
                *(result.system, result.train, *_figures(set_averages(by_noise))),
                *(f"{low:.1f} to {high:.1f}", f"{published[1][-1]:.1f}" if published else ""),
            ]
        )
    title = f"Word accuracy over 0 to 20 dB. Intervals resample {results[0].counts.unit}s."
    if any(_published(result, corpus) for result in results):
        notes = ["thesis: B. T. Meyer's own system (Oldenburg 2009), tables 4.3 and 4.6."]
        yield Table("results", title, rows[0], [*rows[1:]], notes, left=2)
    else:
        yield Table("results", title, rows[0][:-1], [row[:-1] for row in rows[1:]], left=2)
