"""The table of trials as categorical columns, with the selections and counts that analyses need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from icefall_ext.scoring.trials import Trial


@dataclass(frozen=True, eq=False)
class Trials:
    """Some rows of a table of trials.

    All selections share the table's columns, as the analyses make thousands and copying a frame
    for each is slow. A column's categories are text, in the order in which they first appear.
    """

    columns: dict[str, pd.Categorical]
    rows: np.ndarray  # places in the whole table
    counts: np.ndarray  # how many answers each row stands for
    correct: np.ndarray  # whether each row's response is what was presented

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Trials":
        text = pd.DataFrame(trials, dtype=object).fillna("")
        text[""] = ""
        columns = {name: pd.Categorical(own, own.unique()) for name, own in text.items()}
        counts = np.array([float(trial.get("count") or 1) for trial in trials])
        correct = np.array(text["presented"] == text["response"])
        return cls(columns, np.arange(len(trials)), counts, correct)

    @classmethod
    def joined(cls, parts: Sequence["Trials"]) -> "Trials":
        """Return several selections from one table as one."""
        arrays = zip(*((part.rows, part.counts, part.correct) for part in parts), strict=True)
        return cls(parts[0].columns, *map(np.concatenate, arrays))

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> pd.Categorical:
        """Return a column. One that the table lacks has empty cells."""
        return self.columns.get(name, self.columns[""])[self.rows]

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def accuracy(self) -> float:
        """The percentage of correct answers."""
        return 100 * float(self.counts @ self.correct) / self.total if len(self) else np.nan

    @cached_property
    def is_counted(self) -> bool:
        """Whether the counts are numbers of answers. A matrix or a score may be in percent."""
        if self.first("utterance") or (self.counts == 1).all():
            return True
        sums = np.bincount(self.codes("presented"), self.counts)
        is_percent = np.isclose(sums[sums > 0] / 100, np.round(sums[sums > 0] / 100), atol=0.03)
        return bool(
            (self.counts % 1 == 0).all() and not is_percent.all() and not self.first("source")
        )

    def codes(self, name: str) -> np.ndarray:
        """Return a number for each row's value, which is the same throughout the whole table."""
        return self[name].codes

    def values(self, name: str) -> list[str]:
        """Return the values that occur in a column, in the whole table's order."""
        return list(self[name].unique().sort_values())

    def first(self, name: str) -> str:
        return self.columns.get(name, self.columns[""])[self.rows[0]]

    def places(self, name: str, values: Sequence[str]) -> np.ndarray:
        """Return the place of each row's value among ``values``, or one past their end."""
        return self[name].set_categories(values).codes.astype(int) % (len(values) + 1)

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as numbers, with NaN for its empty cells."""
        return np.array([float(text or "nan") for text in self[name].categories])[self.codes(name)]

    def take(self, chosen: np.ndarray) -> "Trials":
        return Trials(self.columns, self.rows[chosen], self.counts[chosen], self.correct[chosen])

    def where(self, name: str, *values: str) -> "Trials":
        return self.take(self[name].isin(values))

    def without(self, name: str, *values: str) -> "Trials":
        return self.take(~self[name].isin(values))

    def by(self, *names: str) -> "pd.api.typing.DataFrameGroupBy":
        """Group 'count', 'correct' (a count too) and 'presented' by these columns' values."""
        frame = pd.DataFrame({"count": self.counts, "correct": self.counts * self.correct})
        frame["presented"] = self["presented"]
        return frame.groupby([pd.Series(self[name]) for name in names or [""]], observed=True)

    def groups(self, *names: str) -> Iterator["Trials"]:
        return (self.take(part.index) for _, part in self.by(*names))

    def group_numbers(self, *names: str) -> np.ndarray:
        """Return the number of each row's group."""
        return self.by(*names).ngroup().to_numpy()

    def accuracy_by(self, *names: str) -> pd.Series:
        """Return the percentage of correct answers in each group of rows."""
        sums = self.by(*names)[["correct", "count"]].sum()
        return 100 * sums["correct"] / sums["count"]

    def confusion_indices(self, symbols: Sequence[str]) -> np.ndarray:
        """Return each row's place in the flattened matrix of ``confusions``."""
        rows, columns = self.places("presented", symbols), self.places("response", symbols)
        return rows * (len(symbols) + 1) + columns

    def confusions(self, symbols: Sequence[str]) -> np.ndarray:
        """Return the counts (symbols, symbols + 1) of each presented symbol's responses.

        The last column has all other responses, and no response.
        """
        size = len(symbols)
        flat = np.bincount(self.confusion_indices(symbols), self.counts, size * (size + 1))
        return flat.reshape(size, -1)
