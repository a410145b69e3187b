"""``alternatives.npz``: a recogniser's score for every alternative of a closed set."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import refuse


class AlternativeScores(NamedTuple):
    utterances: list[str]
    alternatives: list[str]
    scores: np.ndarray  # (utterances, alternatives) float32, below each row's best; may be -inf

    @classmethod
    def of(
        cls, utterances: list[str], alternatives: list[str], rows: Sequence[np.ndarray]
    ) -> "AlternativeScores":
        scores = np.empty((len(utterances), len(alternatives)), np.float32)
        for stored, row in zip(scores, rows, strict=True):
            stored[:] = row - row.max() if row.max() > -np.inf else row
        return cls(utterances, alternatives, scores)

    @classmethod
    def read(cls, path: Path) -> "AlternativeScores":
        arrays = read_arrays(path)
        return cls(arrays["utterances"].tolist(), arrays["alternatives"].tolist(), arrays["scores"])

    def rows(self, utterances: Sequence[str]) -> np.ndarray:
        """Return the scores of these utterances."""
        known = {name: row for row, name in enumerate(self.utterances)}
        refuse([name for name in utterances if name not in known], "these were not decoded:")
        return self.scores[[known[name] for name in utterances]]

    def write(self, path: Path) -> None:
        write_arrays(path, {name: np.asarray(value) for name, value in self._asdict().items()})
