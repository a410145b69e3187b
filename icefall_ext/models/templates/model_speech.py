"""In the Model Speech Method, a word is its best similarities frame by frame, matched by DTW."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.templates.options import TemplateOptions

AVERAGING_PASSES = 3
WARPING_COST = 0.2  # of a step that is not diagonal, in similarity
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
    """Return the mean token. Tokens are aligned linearly at first, then by DTW to their mean."""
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
def _warp(similarity: np.ndarray, steps: np.ndarray) -> float:
    """Fill in the DTW steps, and return the best path's mean similarity.

    A diagonal step counts twice.
    """
    rows, columns = similarity.shape
    totals = np.full(columns + 1, -np.inf)
    for row in range(rows):
        diagonal = -np.inf if row else 0.0
        for column in range(columns):
            here, above = similarity[row, column], totals[column + 1]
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
    """Return each word's DTW score for a (units, frames) token."""
    scores = np.empty(len(offsets) - 1)
    for word in range(len(scores)):
        first, end = offsets[word], offsets[word + 1]
        similarity = np.zeros((end - first, token.shape[1]), np.float32)
        for frame in range(first, end):
            row = similarity[frame - first]
            for k in range(units.shape[1]):
                observed, value = token[units[frame, k]], values[frame, k]
                for t in range(len(row)):
                    row[t] += value * observed[t]
        scores[word] = _warp(similarity, np.empty(similarity.shape, np.int8))
    return scores


@kernel
def _aligned(similarity: np.ndarray) -> np.ndarray:
    """Return a matrix that is 1 on the best DTW path, and 0 elsewhere."""
    steps, path = np.empty(similarity.shape, np.int8), np.zeros_like(similarity)
    _warp(similarity, steps)
    row, column = similarity.shape[0] - 1, similarity.shape[1] - 1
    while row >= 0 and column >= 0:
        path[row, column], step = 1, steps[row, column]
        row -= step != _NEXT_TEMPLATE_FRAME
        column -= step != _NEXT_FRAME
    return path
