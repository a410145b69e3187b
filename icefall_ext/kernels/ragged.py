"""A ragged array packs arrays of different lengths, so that one kernel call does a whole batch."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, DTypeLike


def offsets_of(lengths: ArrayLike) -> np.ndarray:
    """Return where consecutive rows of these lengths start, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def row_ids(offsets: np.ndarray) -> np.ndarray:
    """Return the row number of each element. k2 calls these the row ids."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Return the concatenation of ``arange(start, start + length)`` for each pair."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)


@dataclass(frozen=True)
class Ragged:
    """Item ``i`` is ``values[offsets[i]:offsets[i + 1]]``."""

    values: np.ndarray
    offsets: np.ndarray

    @classmethod
    def of(cls, items: Sequence[np.ndarray], dtype: DTypeLike = np.float32) -> "Ragged":
        joined = np.concatenate(items, dtype=dtype, casting="unsafe")
        return cls(np.ascontiguousarray(joined), offsets_of([len(item) for item in items]))

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        lengths = np.concatenate([part.lengths for part in parts])
        return cls(np.concatenate([part.values for part in parts]), offsets_of(lengths))

    def part(self, items: range) -> "Ragged":
        offsets = self.offsets[items.start : items.stop + 1]
        return Ragged(self.values[offsets[0] : offsets[-1]], offsets - offsets[0])

    def with_values(self, values: np.ndarray) -> "Ragged":
        return Ragged(values, self.offsets)

    def take(self, items: np.ndarray) -> "Ragged":
        lengths = self.lengths[items]
        return Ragged(self.values.take(ranges(self.offsets[items], lengths), 0), offsets_of(lengths))

    def where(self, keep: np.ndarray) -> "Ragged":
        """Return the same items with only the values at which ``keep`` is true."""
        places = np.flatnonzero(keep)
        return Ragged(self.values.take(places, 0), np.searchsorted(places, self.offsets))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, item: int) -> np.ndarray:
        return self.values[self.offsets[item] : self.offsets[item + 1]]

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.values[start:end] for start, end in pairwise(self.offsets.tolist()))
