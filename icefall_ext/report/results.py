"""A run's results, and ``results.tsv``."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from icefall_ext.data.facts import STAND_IN, CorpusFacts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json
from icefall_ext.pipeline.sheets import write_sheet
from icefall_ext.scoring.counts import COLUMNS, Counts, error_rate
from icefall_ext.scoring.options import LABELS


@dataclass(frozen=True)
class Result:
    """One system, with all its folds and test conditions."""

    system: str
    features: str
    train: str
    unit: str
    by: tuple[str, ...]  # the conditions that make up a test's name
    counts: Counts
    decode_dirs: list[Path]

    @property
    def labels(self) -> list[str]:
        return [self.system, self.features, self.train]


def read_results(decode_dirs: Sequence[Path]) -> list[Result]:
    parts: dict[tuple[str, str, str, str, tuple[str, ...]], list[Path]] = defaultdict(list)
    for decode in decode_dirs:
        if not (decode / LABELS).is_file():
            raise UserError(f"{decode} is not scored. Run steps/score.sh.")
        labels = read_json(decode / LABELS)
        names = labels["system"], labels["features"], labels["train"], labels["unit"]
        parts[(*names, tuple(labels["by"]))].append(decode)
    return [
        Result(*names, Counts.pooled([Counts.read(path) for path in own]), own)
        for names, own in parts.items()
    ]


def of_first_unit(results: Sequence[Result]) -> list[Result]:
    """Phones that were recognised beside words have a section of their own."""
    return [result for result in results if result.unit == results[0].unit]


def write_results(path: Path, results: Sequence[Result], corpus: CorpusFacts) -> None:
    """A stand-in is named in a column that identifies the row, so it never pools with real rows."""
    mark = f" ({STAND_IN})" if corpus.synthetic else ""
    rows = [
        [r.system, r.features + mark, r.train, *test, r.unit, *n, f"{100 - error_rate(n):.2f}"]
        for r in results
        for test, n in zip(r.counts.conditions, r.counts.totals(), strict=True)
    ]
    write_sheet(
        path, ["system", "features", "train", "test", "snr", "unit", *COLUMNS, "accuracy"], rows
    )
