"""``results.tsv``, and the plain table of a run."""

import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from icefall_ext.corpora.facts import STAND_IN, CorpusFacts
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_json
from icefall_ext.scoring.counts import COLUMNS, COUNTS, Counts, error_rate, pooled_error_rate


@dataclass(frozen=True)
class Result:
    """One model on one data directory."""

    system: str
    train: str
    features: str
    unit: str
    counts: Counts

    @classmethod
    def read(cls, decode: Path) -> "Result":
        """The model's directory is named SYSTEM, or SYSTEM_TRAIN."""
        if not (decode / COUNTS).is_file():
            raise UserError(f"{decode} is not scored. Run steps/score.sh.")
        facts = read_json(decode / "decode.json")
        system, _, train = decode.absolute().parent.name.partition("_")
        return cls(system, train or "train", facts["features"], "word", Counts.read(decode))


def write_results(path: Path, results: Sequence[Result], corpus: CorpusFacts) -> None:
    """A stand-in is named in a column that identifies the row, so it never pools with real rows."""
    mark = f" ({STAND_IN})" if corpus.synthetic else ""
    with path.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
        writer.writerow(
            ["system", "features", "train", "test", "snr", "unit", *COLUMNS, "accuracy"]
        )
        for result in results:
            for (test, snr), totals in zip(
                result.counts.conditions, result.counts.totals(), strict=True
            ):
                labels = [
                    result.system,
                    result.features + mark,
                    result.train,
                    test,
                    snr,
                    result.unit,
                ]
                writer.writerow([*labels, *totals, f"{100 - error_rate(totals):.2f}"])


def aligned(rows: Sequence[Sequence[str]], left: int = 1) -> Iterator[str]:
    """Columns of text: the first ``left`` flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = zip(row, widths, strict=True)
        padded = [c.ljust(w) if k < left else c.rjust(w) for k, (c, w) in enumerate(cells)]
        yield "  ".join(padded).rstrip()


def error_table(results: Sequence[Result], seed: int) -> Iterator[str]:
    rows = [["system", "train", "test", *COLUMNS, "WER", "95% interval"]]
    for result in results:
        counts = result.counts
        tests = {test for test, _ in counts.conditions}
        low, high = counts.interval(pooled_error_rate, seed)
        rows.append(
            [
                *(result.system, result.train, "all" if len(tests) > 1 else tests.pop()),
                *map(str, counts.totals().sum(axis=0)),
                *(f"{pooled_error_rate(counts.totals()):.2f}", f"{low:.1f} to {high:.1f}"),
            ]
        )
    yield from aligned(rows, left=3)
    yield f"Intervals resample {results[0].counts.unit}s."
