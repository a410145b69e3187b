"""The table of trials as a pandas frame, with the selections and counts that analyses need."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from icefall_ext.scoring.trials import Trial

# Headings are read in lower case, so these numeric columns cannot be a user's.
COUNT, CORRECT = "Count", "Correct"


@dataclass(frozen=True, eq=False)
class Trials:
    """Some rows of a table of trials, indexed by their places in the whole table.

    The table's own columns are categories of text, in the order in which they first appear.
    """

    frame: pd.DataFrame

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Trials":
        text = pd.DataFrame(trials, dtype=object).fillna("")
        text[""] = ""
        frame = pd.DataFrame({n: pd.Categorical(own, own.unique()) for n, own in text.items()})
        frame[COUNT] = [float(trial.get("count") or 1) for trial in trials]
        frame[CORRECT] = frame[COUNT] * (text["presented"] == text["response"])
        return cls(frame)

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, name: str) -> pd.Series:
        """Return a column. One that the table lacks has empty cells."""
        return self.frame[name if name in self.frame else ""]

    @cached_property
    def counts(self) -> np.ndarray:
        """The number of answers that each row stands for."""
        return self.frame[COUNT].to_numpy()

    @cached_property
    def correct(self) -> np.ndarray:
        """Whether each row's response is what was presented."""
        return self.frame[CORRECT].to_numpy() > 0

    @cached_property
    def total(self) -> float:
        return float(self.counts.sum())

    @cached_property
    def accuracy(self) -> float:
        """The percentage of correct answers."""
        return 100 * float(self.counts @ self.correct) / self.total if len(self) else np.nan

    def codes(self, name: str) -> np.ndarray:
        """Return a number for each row's value, which is the same throughout the whole table."""
        return self[name].array.codes

    def values(self, name: str) -> list[str]:
        """Return the values that occur in a column, in the whole table's order."""
        return list(self[name].unique().sort_values())

    def first(self, name: str) -> str:
        return self[name].array[0]

    def places(self, name: str, values: Sequence[str]) -> np.ndarray:
        """Return the place of each row's value among ``values``, or one past their end."""
        return pd.Index(values).get_indexer(self[name]) % (len(values) + 1)

    def numbers(self, name: str) -> np.ndarray:
        """Return a column as numbers, with NaN for its empty cells."""
        return self[name].map(lambda text: float(text or "nan")).to_numpy(float)

    def take(self, places: np.ndarray) -> "Trials":
        return Trials(self.frame.take(places))

    def where(self, name: str, *values: str) -> "Trials":
        return self._select(self[name].array.isin(values))

    def without(self, name: str, *values: str) -> "Trials":
        return self._select(~self[name].array.isin(values))

    def _select(self, chosen: np.ndarray) -> "Trials":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def by(self, *names: str) -> "pd.api.typing.DataFrameGroupBy":
        """Group the rows by the combinations of these columns' values that occur."""
        return self.frame.groupby([self[name] for name in names or [""]], observed=True)

    def groups(self, *names: str) -> Iterator["Trials"]:
        return (Trials(frame) for _, frame in self.by(*names))

    def accuracy_by(self, *names: str) -> pd.Series:
        """Return the percentage of correct answers in each group of rows."""
        sums = self.by(*names)[[CORRECT, COUNT]].sum()
        return 100 * sums[CORRECT] / sums[COUNT]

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
