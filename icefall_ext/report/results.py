"""A run's results, and ``results.tsv``."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from icefall_ext.analysis.comparison import as_one_test
from icefall_ext.data.facts import STAND_IN, CorpusFacts
from icefall_ext.pipeline.sheets import write_sheet
from icefall_ext.scoring.counts import COLUMNS, Counts, error_rate
from icefall_ext.scoring.options import SERIES, read_labels


@dataclass(frozen=True)
class Result:
    """The scores of one system with one masker and process, over all its folds and test sets."""

    system: str
    features: str
    train: str
    unit: str
    by: tuple[str, ...]  # the conditions that make up a test's name
    counts: Counts
    decode_dirs: list[Path]
    noise: str = ""
    process: str = ""

    @property
    def labels(self) -> list[str]:
        """The system, features and training set, then the masker and the process if it has any."""
        return [self.system, self.features, self.train, *filter(None, [self.noise, self.process])]

    @property
    def title(self) -> str:
        """A heading, such as 'mono, multi training, mfcc, noise babble'."""
        series = [f"{name} {value}" for name in SERIES if (value := getattr(self, name))]
        return ", ".join([self.system, f"{self.train} training", self.features, *series])

    @property
    def tests(self) -> Counts:
        """The counts by test set and SNR. The parts that ``by`` cuts from a test are no tests."""
        return as_one_test(self.counts) if self.by else self.counts

    def row(self, columns: Sequence[str]) -> list[str]:
        """Return its labels under the headings that ``label_columns`` gave."""
        return [getattr(self, column) for column in columns]


def label_columns(results: Sequence[Result]) -> list[str]:
    """Return the headings that identify these results, with noise and process only if in use."""
    used = [name for name in SERIES if any(getattr(result, name) for result in results)]
    return ["system", "features", "train", *used]


def read_results(decode_dirs: Sequence[Path]) -> list[Result]:
    """Read scored decode directories, and pool those with equal labels, such as folds."""
    groups: dict[tuple[Any, ...], list[Path]] = defaultdict(list)
    for decode in decode_dirs:
        labels = read_labels(decode)
        names = [labels[name] for name in ("system", "features", "train", "unit", *SERIES)]
        groups[(*names, tuple(labels["by"]))].append(decode)
    results = []
    for (system, features, train, unit, noise, process, by), folds in groups.items():
        counts = Counts.pooled([Counts.read(path) for path in folds])
        results.append(Result(system, features, train, unit, by, counts, folds, noise, process))
    return results


def of_first_unit(results: Sequence[Result]) -> list[Result]:
    """Leave out phones that were recognised beside words, which have a section of their own."""
    return [result for result in results if result.unit == results[0].unit]


def _noises(result: Result) -> dict[tuple[str, str], str]:
    """Return the condition 'noise' of each test set and SNR whose utterances all share one."""
    found = defaultdict(set)
    for decode in result.decode_dirs:
        for test, snr, noise in read_labels(decode)["noises"]:
            found[test, snr].add(noise)
    return {condition: names.pop() for condition, names in found.items() if len(names) == 1}


def write_results(path: Path, results: Sequence[Result], corpus: CorpusFacts) -> None:
    """Write results.tsv, with a row for each result, test set and SNR.

    A stand-in is named in a column that identifies the row, so it never pools with real rows.
    """
    mark = f" ({STAND_IN})" if corpus.synthetic else ""
    rows = []
    for result in results:
        names, noises = [result.system, result.features + mark, result.train], _noises(result)
        for condition, totals in zip(result.counts.conditions, result.counts.totals(), strict=True):
            scores = [*totals, f"{100 - error_rate(totals):.2f}"]
            noise = result.noise or noises.get(condition, "")
            rows.append([*names, *condition, result.unit, *scores, noise, result.process])
    header = ["system", "features", "train", "test", "snr", "unit", *COLUMNS, "accuracy", *SERIES]
    write_sheet(path, header, rows)
