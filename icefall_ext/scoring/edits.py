"""The alignment of hypotheses with references, as HResults makes it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged, offsets_of, owners

# Of a substitution, an insertion and a deletion.
COSTS = {"htk": (10, 7, 7), "nist": (4, 3, 3), "levenshtein": (1, 1, 1)}
CORRECT, SUBSTITUTION, DELETION, INSERTION = range(4)
GAP = -1


class Edits(NamedTuple):
    """For each utterance, rows of (reference word, hypothesis word), either of which may be GAP."""

    pairs: Ragged
    words: list[str]

    @classmethod
    def between(
        cls,
        references: Sequence[Sequence[str]],
        hypotheses: Sequence[Sequence[str]],
        costs: str = "htk",
    ) -> "Edits":
        numbers: dict[str, int] = {}
        sides = [
            (
                np.array([numbers.setdefault(w, len(numbers)) for s in side for w in s], np.int32),
                offsets_of([len(words) for words in side]),
            )
            for side in (references, hypotheses)
        ]
        return cls(Ragged(*_align(*sides[0], *sides[1], *COSTS[costs])), list(numbers))

    @property
    def kinds(self) -> np.ndarray:
        said, heard = self.pairs.values.T
        return np.select(
            [said == GAP, heard == GAP, said != heard], [INSERTION, DELETION, SUBSTITUTION]
        )

    @property
    def counts(self) -> np.ndarray:
        """(utterances, 4): N, S, D and I."""
        cells = owners(self.pairs.offsets) * 4 + self.kinds
        table = np.bincount(cells, minlength=4 * len(self.pairs)).reshape(-1, 4)
        table[:, CORRECT] += table[:, SUBSTITUTION] + table[:, DELETION]
        return table


@kernel
def _align(
    said: np.ndarray,
    said_offsets: np.ndarray,
    heard: np.ndarray,
    heard_offsets: np.ndarray,
    substitution: int,
    insertion: int,
    deletion: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Of equal costs the diagonal wins, and then the deletion."""
    pairs = np.empty((len(said) + len(heard), 2), np.int32)
    offsets = np.zeros(len(said_offsets), np.int64)
    for item in range(len(offsets) - 1):
        a = said[said_offsets[item] : said_offsets[item + 1]]
        b = heard[heard_offsets[item] : heard_offsets[item + 1]]
        # The cost of aligning a[:i] with b[:j].
        cost = np.empty((len(a) + 1, len(b) + 1), np.int32)
        for i in range(len(a) + 1):
            for j in range(len(b) + 1):
                if i and j:
                    diagonal = cost[i - 1, j - 1] + substitution * (a[i - 1] != b[j - 1])
                    cost[i, j] = min(
                        diagonal, cost[i - 1, j] + deletion, cost[i, j - 1] + insertion
                    )
                else:
                    cost[i, j] = i * deletion + j * insertion
        i, j = len(a), len(b)
        end = place = offsets[item] + i + j
        while i or j:
            place -= 1
            if i and j and cost[i, j] == cost[i - 1, j - 1] + substitution * (a[i - 1] != b[j - 1]):
                i, j = i - 1, j - 1
                pairs[place, 0], pairs[place, 1] = a[i], b[j]
            elif i and cost[i, j] == cost[i - 1, j] + deletion:
                i -= 1
                pairs[place, 0], pairs[place, 1] = a[i], GAP
            else:
                j -= 1
                pairs[place, 0], pairs[place, 1] = GAP, b[j]
        for k in range(end - place):
            pairs[offsets[item] + k, 0] = pairs[place + k, 0]
            pairs[offsets[item] + k, 1] = pairs[place + k, 1]
        offsets[item + 1] = offsets[item] + end - place
    return pairs[: offsets[-1]], offsets
