"""The Model Speech Method: a word is its best similarities frame by frame, matched by DTW."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.templates.options import TemplateOptions

AVERAGING_PASSES = 3
WARPING_COST = 0.2  # of a step that is not diagonal, in likeness
_DIAGONAL, _NEXT_FRAME, _NEXT_TEMPLATE_FRAME = range(3)


@dataclass(frozen=True)
class ModelSpeech:
    units: np.ndarray  # (frames of all words, best)
    values: np.ndarray  # their similarities, of length 1 in each frame
    offsets: np.ndarray  # (words + 1,)

    @classmethod
    def train(
        cls, words: Sequence[Sequence[np.ndarray]], options: TemplateOptions
    ) -> "ModelSpeech":
        means = Ragged.of([_mean_token(tokens) for tokens in words])
        units = np.argsort(-means.values, axis=1, kind="stable")[:, : options.best]
        return cls(units, _of_length_one(np.take_along_axis(means.values, units, 1)), means.offsets)

    @property
    def parameters(self) -> np.ndarray:
        return 2 * self.units.shape[1] * np.diff(self.offsets)

    def scores(self, token: np.ndarray) -> np.ndarray:
        return _scores(np.ascontiguousarray(token.T), self.units, self.values, self.offsets)


def _of_length_one(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20))


def _mean_token(tokens: Sequence[np.ndarray]) -> np.ndarray:
    """Of the mean length. Tokens are aligned linearly at first, and then by DTW to their mean."""
    length = round(np.mean([len(token) for token in tokens]))
    places = (np.arange(length) + 0.5) / length
    mean = np.sum([token[(places * len(token)).astype(int)] for token in tokens], axis=0)
    for _ in range(AVERAGING_PASSES):
        reference, mean = _of_length_one(mean), np.zeros_like(mean)
        for token in tokens:
            pairs = _aligned(token @ reference.T)
            mean += (pairs / pairs.sum(axis=0)).T @ token
    return np.asarray(mean)


@kernel
def _warp(likeness: np.ndarray, steps: np.ndarray) -> float:
    """The best path's mean likeness, where a diagonal step counts twice. Fills in the steps."""
    rows, columns = likeness.shape
    totals = np.full(columns + 1, -np.inf)
    for row in range(rows):
        diagonal = -np.inf if row else 0.0
        for column in range(columns):
            here, above = likeness[row, column], totals[column + 1]
            best, step = diagonal + here, _DIAGONAL
            if above - WARPING_COST > best:
                best, step = above - WARPING_COST, _NEXT_FRAME
            if totals[column] - WARPING_COST > best:
                best, step = totals[column] - WARPING_COST, _NEXT_TEMPLATE_FRAME
            totals[column + 1], steps[row, column], diagonal = best + here, step, above
    return float(totals[columns] / (rows + columns))


@kernel
def _scores(
    token: np.ndarray, units: np.ndarray, values: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """``token`` is (units, frames)."""
    scores = np.empty(len(offsets) - 1)
    for word in range(len(scores)):
        first, end = offsets[word], offsets[word + 1]
        likeness = np.zeros((end - first, token.shape[1]), np.float32)
        for frame in range(first, end):
            row = likeness[frame - first]
            for k in range(units.shape[1]):
                heard, value = token[units[frame, k]], values[frame, k]
                for t in range(len(row)):
                    row[t] += value * heard[t]
        scores[word] = _warp(likeness, np.empty(likeness.shape, np.int8))
    return scores


@kernel
def _aligned(likeness: np.ndarray) -> np.ndarray:
    """1 on the best path, and 0 elsewhere."""
    steps, path = np.empty(likeness.shape, np.int8), np.zeros_like(likeness)
    _warp(likeness, steps)
    row, column = likeness.shape[0] - 1, likeness.shape[1] - 1
    while row >= 0 and column >= 0:
        path[row, column], step = 1, steps[row, column]
        row -= step != _NEXT_TEMPLATE_FRAME
        column -= step != _NEXT_FRAME
    return path
