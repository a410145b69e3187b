"""The alignment of hypotheses with references, as HResults makes it."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged, offsets_of, row_ids

# The costs of a substitution, an insertion and a deletion.
COSTS = {"htk": (10, 7, 7), "nist": (4, 3, 3), "levenshtein": (1, 1, 1)}
CORRECT, SUBSTITUTION, DELETION, INSERTION = range(4)
GAP = -1


class Edits(NamedTuple):
    """Alignments. Each utterance has rows of (ref, hyp): indices into ``words``, or GAP."""

    pairs: Ragged
    words: list[str]

    @classmethod
    def between(
        cls,
        references: Sequence[Sequence[str]],
        hypotheses: Sequence[Sequence[str]],
        costs: str = "htk",
    ) -> "Edits":
        """Align each hypothesis with its reference at the least cost."""
        words = list(dict.fromkeys(chain(*references, *hypotheses)))
        number = {word: index for index, word in enumerate(words)}.__getitem__
        sides = [
            (
                np.fromiter(map(number, chain(*side)), np.int32),
                offsets_of(list(map(len, side))),
            )
            for side in (references, hypotheses)
        ]
        return cls(Ragged(*_align(*sides[0], *sides[1], *COSTS[costs])), words)

    @property
    def counts(self) -> np.ndarray:
        """N, S, D and I of each utterance, with the shape (utterances, 4)."""
        ref, hyp = self.pairs.values.T
        kinds = np.select([ref == GAP, hyp == GAP, ref != hyp], [INSERTION, DELETION, SUBSTITUTION])
        bins = row_ids(self.pairs.offsets) * 4 + kinds
        table = np.bincount(bins, minlength=4 * len(self.pairs)).reshape(-1, 4)
        table[:, CORRECT] += table[:, SUBSTITUTION] + table[:, DELETION]
        return table


@kernel
def _align(
    ref: np.ndarray,
    ref_offsets: np.ndarray,
    hyp: np.ndarray,
    hyp_offsets: np.ndarray,
    substitution: int,
    insertion: int,
    deletion: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return all pairs and their offsets. At equal costs the diagonal wins, then the deletion."""
    pairs = np.empty((len(ref) + len(hyp), 2), np.int32)
    offsets = np.zeros(len(ref_offsets), np.int64)
    for item in range(len(offsets) - 1):
        a = ref[ref_offsets[item] : ref_offsets[item + 1]]
        b = hyp[hyp_offsets[item] : hyp_offsets[item + 1]]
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
