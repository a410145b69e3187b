"""This module matches a recognised phone string with each term of an index. Higher is better."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged, offsets_of, ranges, row_ids
from icefall_ext.retrieval.index import Index
from icefall_ext.scoring.phones import NOTHING, Confusions

# Learned costs start from so many tokens of each phone, half of which are recognised correctly.
PRIOR_TOKENS = 10.0


class _Symbols:
    """This table numbers phones. Merged ones share a number, and unknown ones share ``other``."""

    def __init__(self, index: Index, merged: Mapping[str, str]) -> None:
        self._merged = merged
        names = dict.fromkeys(merged.get(phone, phone) for phone in index.phones)
        self._numbers, self.other = {name: n for n, name in enumerate(names)}, len(names)
        self.strings = index.strings.with_values(self.of(index.phones)[index.strings.values])

    def of(self, phones: Sequence[str]) -> np.ndarray:
        names = (self._merged.get(phone, phone) for phone in phones)
        return np.array([self._numbers.get(name, self.other) for name in names], np.int32)


class TrigramMatcher:
    """The score is Dice's coefficient of the sets of trigrams, with two marks at either end."""

    def __init__(self, index: Index, merged: Mapping[str, str]) -> None:
        self._index, self._symbols = index, _Symbols(index, merged)
        count = len(index.units)
        trigrams = self._trigrams(self._symbols.strings)
        pairs = np.sort(trigrams.values * count + row_ids(trigrams.offsets))
        pairs = pairs[np.diff(pairs, prepend=-1) > 0]  # np.unique would hash them, far more slowly
        self._keys, self._postings = np.divmod(pairs, count)
        self._sizes = np.bincount(self._postings, minlength=count)

    def _trigrams(self, strings: Ragged) -> Ragged:
        mark, lengths = self._symbols.other + 1, strings.lengths
        offsets = offsets_of(lengths + 2)
        padded = np.full(offsets[-1] + 2, mark, np.int64)
        padded[ranges(offsets[:-1] + 2, lengths)] = strings.values
        return Ragged((padded[:-2] * (mark + 1) + padded[1:-1]) * (mark + 1) + padded[2:], offsets)

    def __call__(self, hyp: Sequence[str]) -> np.ndarray:
        """Return each term's score, which is -inf if it shares no trigram with the hypothesis."""
        wanted = np.unique(self._trigrams(Ragged.of([self._symbols.of(hyp)], np.int32)).values)
        low, high = np.searchsorted(self._keys, [wanted, wanted + 1])
        shared = np.bincount(self._postings[ranges(low, high - low)], minlength=len(self._sizes))
        dice = 2 * shared / (self._sizes + len(wanted))
        return self._index.by_term(np.where(shared, dice, -np.inf))


class EditMatcher:
    """The score is minus the cost of the cheapest edits from a term to the hypothesis."""

    def __init__(self, index: Index, symbols: _Symbols, *costs: np.ndarray) -> None:
        """The costs are those of substitutions (ref, hyp), of deletions and of insertions."""
        self._index, self._symbols = index, symbols
        self._costs = [np.ascontiguousarray(part, np.float32) for part in costs]

    @classmethod
    def plain(cls, index: Index, merged: Mapping[str, str]) -> "EditMatcher":
        """Every substitution, deletion and insertion costs 1."""
        symbols = _Symbols(index, merged)
        ones = np.ones(symbols.other + 1)
        return cls(index, symbols, 1 - np.diag(ones), ones, ones)

    @classmethod
    def learned(cls, index: Index, confusions: Confusions) -> "EditMatcher":
        """An edit costs minus the log of how often the recogniser makes it."""
        symbols = _Symbols(index, {})
        size = symbols.other + 1
        counts = np.zeros((size + 1, size + 1))  # the last row and column are NOTHING
        for pair, count in confusions.items():
            ref, hyp = (size if p == NOTHING else symbols.of([p])[0] for p in pair)
            counts[ref, hyp] += count
        usual = (counts.sum(axis=0) + 1) / (counts.sum() + size + 1)
        counts[size, size] = counts[:size].sum() + 1  # the places where nothing was inserted
        counts += PRIOR_TOKENS / 2 * (np.eye(size + 1) + usual)
        costs = -np.log(counts / counts.sum(axis=1, keepdims=True))
        ref_costs = costs[:size] + costs[size, size]
        return cls(index, symbols, ref_costs[:, :size], ref_costs[:, size], costs[size, :size])

    def __call__(self, hyp: Sequence[str]) -> np.ndarray:
        strings = self._symbols.strings
        costs = _edit_costs(strings.values, strings.offsets, self._symbols.of(hyp), *self._costs)
        return self._index.by_term(-costs)


@kernel
def _edit_costs(
    ref: np.ndarray,
    offsets: np.ndarray,
    hyp: np.ndarray,
    substitution: np.ndarray,
    deletion: np.ndarray,
    insertion: np.ndarray,
) -> np.ndarray:
    totals = np.empty(len(offsets) - 1, np.float32)
    row = np.empty(len(hyp) + 1, np.float32)  # from the phones so far to hyp[:j]
    for item in range(len(totals)):
        row[0] = 0
        for j in range(len(hyp)):
            row[u64(j + 1)] = row[u64(j)] + insertion[u64(hyp[u64(j)])]
        for place in range(offsets[item], offsets[item + 1]):
            phone = u64(ref[u64(place)])
            diagonal = row[0]
            row[0] = left = diagonal + deletion[phone]
            for j in range(len(hyp)):
                other, above = u64(hyp[u64(j)]), row[u64(j + 1)]
                best = min(diagonal + substitution[phone, other], above + deletion[phone])
                row[u64(j + 1)] = left = min(best, left + insertion[other])
                diagonal = above
        totals[item] = row[-1]
    return totals
