"""The table of trials as arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from icefall_ext.scoring.trials import Trial


@dataclass(frozen=True)
class Column:
    codes: np.ndarray  # (all trials,), places in levels
    levels: list[str]

    @classmethod
    def of(cls, values: Sequence[str]) -> "Column":
        numbers = {value: number for number, value in enumerate(dict.fromkeys(values))}
        return cls(np.fromiter(map(numbers.__getitem__, values), np.int32), list(numbers))


@dataclass(frozen=True)
class Trials:
    """Some rows of a table. A column that the table lacks is empty."""

    columns: dict[str, Column]
    rows: np.ndarray
    counts: np.ndarray  # how many answers each row stands for
    right: np.ndarray  # bool

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Trials":
        names = {name for keys in {tuple(trial) for trial in trials} for name in keys} | {""}
        return cls(
            {name: Column.of([trial.get(name, "") for trial in trials]) for name in names},
            np.arange(len(trials)),
            np.array([float(trial.get("count") or 1) for trial in trials]),
            np.array([trial["presented"] == trial["response"] for trial in trials]),
        )

    def __len__(self) -> int:
        return len(self.rows)

    def _column(self, name: str) -> Column:
        return self.columns.get(name, self.columns[""])

    def codes(self, name: str) -> np.ndarray:
        return self._column(name).codes[self.rows]

    def values(self, name: str) -> list[str]:
        """Those that occur, in the table's order."""
        return [self._column(name).levels[code] for code in np.unique(self.codes(name))]

    def first(self, name: str) -> str:
        column = self._column(name)
        return column.levels[column.codes[self.rows[0]]]

    def places(self, name: str, values: Sequence[str]) -> np.ndarray:
        """Of each row's value among these, or one past their end."""
        place = {value: number for number, value in enumerate(values)}
        levels = self._column(name).levels
        return np.array([place.get(level, len(values)) for level in levels])[self.codes(name)]

    def numbers(self, name: str) -> np.ndarray:
        levels = self._column(name).levels
        return np.array([float(level or "nan") for level in levels])[self.codes(name)]

    def take(self, chosen: np.ndarray) -> "Trials":
        return Trials(self.columns, self.rows[chosen], self.counts[chosen], self.right[chosen])

    def where(self, name: str, *values: str) -> "Trials":
        return self.take(self.places(name, values) < len(values))

    def without(self, name: str, *values: str) -> "Trials":
        return self.take(self.places(name, values) == len(values))

    def crossed(self, names: Sequence[str]) -> np.ndarray:
        """For each row, the number of its combination of values."""
        numbers = np.zeros(len(self), np.int64)
        for name in names:
            combined = numbers * len(self._column(name).levels) + self.codes(name)
            numbers = np.unique(combined, return_inverse=True)[1]
        return numbers

    def groups(self, *names: str) -> Iterator["Trials"]:
        numbers = self.crossed(names)
        order = np.argsort(numbers, kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
        return (self.take(part) for part in parts if len(part))

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def accuracy(self) -> float:
        """In percent."""
        return 100 * float(self.counts @ self.right) / self.total if len(self) else np.nan

    def cells(self, symbols: Sequence[str]) -> np.ndarray:
        """Each row's place in the flattened ``confusions``. All presented must be in symbols."""
        return self.places("presented", symbols) * (len(symbols) + 1) + self.places(
            "response", symbols
        )

    def confusions(self, symbols: Sequence[str]) -> np.ndarray:
        """Counts (presented, response). A last column has all other responses, and none."""
        size = len(symbols)
        return np.bincount(self.cells(symbols), self.counts, size * (size + 1)).reshape(size, -1)
