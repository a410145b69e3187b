"""The listeners' answers as a matrix of stimuli by words, and how well a prediction fits them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy import sparse

from icefall_ext.corpora.misperceptions.corpus import ANSWER_COLUMNS
from icefall_ext.pipeline.tables import read_rows
from icefall_ext.retrieval.index import Index
from icefall_ext.retrieval.matching import EditMatcher

OUTSIDE = -1  # in place of the number of a word that the vocabulary lacks


@dataclass(frozen=True)
class Answers:
    """The arrays have a row for each stimulus. Words are numbers in the index's terms."""

    index: Index
    row_of: dict[str, int]  # by utterance
    speaker: np.ndarray
    masker: np.ndarray
    text: np.ndarray  # the word that was said, as it is written
    said: np.ndarray
    counts: sparse.csr_array  # (stimuli, words)
    most: np.ndarray  # the count of the commonest answer, which may lie outside the vocabulary

    @classmethod
    def read(cls, path: Path, index: Index) -> "Answers":
        rows, number = read_rows(path, ANSWER_COLUMNS), {w: n for n, w in enumerate(index.terms)}
        stimuli = {row["utterance"]: row for row in rows}
        row_of = {name: place for place, name in enumerate(stimuli)}
        stimulus, word, count = np.array(
            [
                (row_of[row["utterance"]], number.get(row["response"], OUTSIDE), int(row["count"]))
                for row in rows
            ]
        ).T
        known, most = word != OUTSIDE, np.zeros(len(stimuli), int)
        np.maximum.at(most, stimulus, count)
        shape = len(stimuli), len(number)
        counts = sparse.csr_array((count[known], (stimulus[known], word[known])), shape, np.float32)
        speaker, masker, text = (
            np.array([row[name] for row in stimuli.values()])
            for name in ("speaker", "noise", "presented")
        )
        said = np.array([number.get(word, OUTSIDE) for word in text])
        return cls(index, row_of, speaker, masker, text, said, counts, most)

    def phones(self, word: int) -> list[str]:
        """Return a word's first pronunciation."""
        return [self.index.phones[phone] for phone in self.index.strings[self.index.first[word]]]

    @cached_property
    def distances(self) -> np.ndarray:
        """Return (words, words): the phone edits from the first to the second's nearest variant."""
        matcher, words = EditMatcher.plain(self.index, {}), range(len(self.index.terms))
        return np.array([(-matcher(self.phones(word))).astype(np.uint8) for word in words])

    def ranks(self, rows: np.ndarray, log_probs: np.ndarray) -> np.ndarray:
        """Return the place of each stimulus's commonest answer in a prediction (rows, words).

        Any of equally common answers counts, and so does a homophone. A tie takes its last place.
        """
        ranks = np.full(len(rows), np.inf)
        for item, (counts, own) in enumerate(
            zip(self.counts[rows].toarray(), log_probs, strict=True)
        ):
            right = (self.distances[counts == self.most[rows[item]]] == 0).any(axis=0)
            if (best := own[right].max(initial=-np.inf)) > -np.inf:
                ranks[item] = 1 + np.count_nonzero(own[~right] >= best)
        return ranks
