"""Error counts by test condition and speaker, and their bootstrap intervals. Needs no numba."""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

COUNTS = "counts.tsv"
RESAMPLES = 1000
FEWEST_SPEAKERS = 5  # for resampling speakers; with fewer, utterances are resampled
COLUMNS = ("N", "S", "D", "I")


def error_rate(counts: np.ndarray) -> np.ndarray:
    """In percent, from N, S, D and I in the last axis. NaN where N is 0."""
    words = np.where(counts[..., 0] > 0, counts[..., 0], np.nan)
    return 100 * counts[..., 1:].sum(axis=-1) / words


@dataclass(frozen=True)
class Counts:
    conditions: list[tuple[str, str]]  # test and SNR
    unit: str  # what is resampled: speaker or utterance
    rows: list[tuple[int, str]]  # a condition's number, and a speaker or utterance
    values: np.ndarray  # (rows, 4): N, S, D, I

    @classmethod
    def gather(
        cls, conditions: list[tuple[str, str]], unit: str, names: list[str], values: np.ndarray
    ) -> "Counts":
        """Sum the values that have the same condition and name."""
        distinct = {condition: n for n, condition in enumerate(sorted(set(conditions)))}
        keys = [(distinct[c], name) for c, name in zip(conditions, names, strict=True)]
        rows = {key: n for n, key in enumerate(sorted(set(keys)))}
        sums = np.zeros((len(rows), 4), np.int64)
        np.add.at(sums, [rows[key] for key in keys], values)
        return cls(list(distinct), unit, list(rows), sums)

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(conditions, 4), or (resamples, conditions, 4) with weights (resamples, rows)."""
        weights = np.ones(len(self.rows), int) if weights is None else weights
        starts = np.flatnonzero(np.diff([condition for condition, _ in self.rows], prepend=-1))
        return np.add.reduceat(weights[..., None] * self.values, starts, axis=-2)

    def interval(
        self, statistic: Callable[[np.ndarray], np.ndarray], seed: int
    ) -> tuple[float, float]:
        """The 95% bootstrap interval of a function of ``totals`` (Bisani and Ney 2004).

        A speaker is drawn with all of their conditions, as those share voices and strings.
        """
        names, member = np.unique([name for _, name in self.rows], return_inverse=True)
        rng = np.random.default_rng(seed)
        values = []
        for _ in range(RESAMPLES // 50):
            draws = rng.multinomial(len(names), np.full(len(names), 1 / len(names)), 50)
            values.append(statistic(self.totals(draws[:, member])))
        defined = np.concatenate(values)
        defined = defined[np.isfinite(defined)]
        low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
        return float(low), float(high)

    def write(self, directory: Path) -> None:
        with (directory / COUNTS).open("w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, delimiter="\t", lineterminator="\n")
            writer.writerow(["test", "snr", self.unit, *COLUMNS])
            for (condition, name), values in zip(self.rows, self.values.tolist(), strict=True):
                writer.writerow([*self.conditions[condition], name, *values])

    @classmethod
    def read(cls, directory: Path) -> "Counts":
        with (directory / COUNTS).open(encoding="utf-8", newline="") as stream:
            header, *rows = csv.reader(stream, delimiter="\t")
        values = np.array([row[3:] for row in rows], np.int64)
        return cls.gather([(r[0], r[1]) for r in rows], header[2], [r[2] for r in rows], values)


def pooled_error_rate(totals: np.ndarray) -> np.ndarray:
    return error_rate(totals.sum(axis=-2))
