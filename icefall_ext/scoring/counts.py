"""Error counts by test set, SNR and speaker, with their intervals. This module needs no numba."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.pipeline.sheets import of_text_cell, write_sheet
from icefall_ext.scoring.bootstrap import FEWEST_SPEAKERS, percentile_interval, resamples
from icefall_ext.scoring.options import COUNTS

COLUMNS = ("N", "S", "D", "I")


def error_rate(counts: np.ndarray) -> np.ndarray:
    """Return the error rate in percent from counts (..., 4) of N, S, D and I. NaN if N is 0."""
    words = np.where(counts[..., 0] > 0, counts[..., 0], np.nan)
    return 100 * counts[..., 1:].sum(axis=-1) / words


def pooled_error_rate(totals: np.ndarray) -> np.ndarray:
    """Return the error rate in percent over all conditions of counts (..., conditions, 4)."""
    return error_rate(totals.sum(axis=-2))


class Key(NamedTuple):
    test: str
    snr: str
    speaker: str
    utterance: str  # empty where there are speakers enough


@dataclass(frozen=True)
class Counts:
    """Words and errors, summed within each unit that the bootstrap draws in each condition."""

    keys: list[Key]  # sorted
    values: np.ndarray  # (keys, 4): N, S, D, I

    @classmethod
    def gather(cls, keys: Sequence[Key], values: np.ndarray) -> "Counts":
        """Sum the values (keys, 4) of equal keys, and by speaker if there are enough speakers."""
        if len({key.speaker for key in keys}) >= FEWEST_SPEAKERS:
            keys = [Key(test, snr, speaker, "") for test, snr, speaker, _ in keys]
        rows = {key: n for n, key in enumerate(sorted(set(keys)))}
        sums = np.zeros((len(rows), 4), np.int64)
        np.add.at(sums, [rows[key] for key in keys], values)
        return cls(list(rows), sums)

    @classmethod
    def pooled(cls, parts: Sequence["Counts"]) -> "Counts":
        keys = [key for part in parts for key in part.keys]
        return cls.gather(keys, np.concatenate([part.values for part in parts]))

    def rows(self, rows: list[int]) -> "Counts":
        return Counts([self.keys[row] for row in rows], self.values[rows])

    def where(self, field: str, *values: str) -> "Counts":
        """Return the rows whose key has one of these values in a field."""
        return self.rows([n for n, key in enumerate(self.keys) if getattr(key, field) in values])

    @property
    def conditions(self) -> list[tuple[str, str]]:
        """The pairs of test set and SNR, in sorted order."""
        return list(dict.fromkeys(key[:2] for key in self.keys))

    @property
    def snrs(self) -> list[str]:
        return list(dict.fromkeys(key.snr for key in self.keys))

    @property
    def unit(self) -> str:
        """What the bootstrap draws: 'speaker' or 'utterance'."""
        return "utterance" if self.keys[0].utterance else "speaker"

    @property
    def accuracy(self) -> float:
        return float(100 - error_rate(self.values.sum(axis=0)))

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        """Return the sums (conditions, 4), or (resamples, conditions, 4) for weights.

        ``weights`` (resamples, keys) says how often each row is drawn.
        """
        weights = np.ones(len(self.keys), int) if weights is None else weights
        starts = {key[:2]: row for row, key in reversed(list(enumerate(self.keys)))}
        return np.add.reduceat(weights[..., None] * self.values, sorted(starts.values()), axis=-2)

    def interval(
        self, statistic: Callable[[np.ndarray], np.ndarray], seed: int
    ) -> tuple[float, float]:
        """Return the 95% bootstrap interval of a function of ``totals``.

        A speaker is drawn with all of their conditions, as those share voices and strings.
        """
        counts = self
        if self.unit == "utterance" and len(self.conditions) == 1:
            # Utterances with equal counts are drawn as one, which is the same and much quicker.
            _, rows, sizes = np.unique(self.values, return_index=True, return_counts=True, axis=0)
            counts, member = self.rows(rows.tolist()), np.arange(len(rows))
        else:
            units = [key.utterance or key.speaker for key in self.keys]
            names, member = np.unique(units, return_inverse=True)
            sizes = np.ones(len(names), int)
        values = [statistic(counts.totals(draws[:, member])) for draws in resamples(sizes, seed)]
        return percentile_interval(np.concatenate(values))

    def accuracy_with_interval(self, seed: int) -> tuple[float, float, float]:
        """Return the accuracy in percent, and the two ends of its 95% interval."""
        low, high = self.interval(pooled_error_rate, seed)
        return self.accuracy, 100 - high, 100 - low

    def write(self, directory: Path) -> None:
        rows = ([*key, *row] for key, row in zip(self.keys, self.values.tolist(), strict=True))
        write_sheet(directory / COUNTS, [*Key._fields, *COLUMNS], rows)

    @classmethod
    def read(cls, directory: Path) -> "Counts":
        with (directory / COUNTS).open(encoding="utf-8", newline="") as stream:
            _, *rows = csv.reader(stream, delimiter="\t")
        keys = [Key(*map(of_text_cell, row[:4])) for row in rows]
        return cls(keys, np.array([row[4:] for row in rows], np.int64))
