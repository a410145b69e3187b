"""Use the user's own function or command as a front end."""

from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.data.loading import FULL_SCALE
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import UserFrontEnd

TOLERANCE = 0.5  # seconds by which frames may miss the duration, as long windows make them


class UserExtractor:
    def __init__(self, options: "UserFrontEnd", rate: int) -> None:
        self._hook, self._rate = options.hook, rate
        self.frame_shift = max(round(rate * options.frame_shift / 1000), 1)
        self._dims: set[int] = set()

    def __call__(self, signals: Ragged) -> Ragged:
        matrices = [self._features(signal) for signal in signals]
        dim = max(matrix.shape[1] for matrix in matrices)
        return Ragged.of([matrix.reshape(len(matrix), dim) for matrix in matrices])

    def _features(self, signal: np.ndarray) -> np.ndarray:
        matrix = self._hook(signal / np.float32(FULL_SCALE), self._rate, _rows)
        if matrix.size and matrix.ndim != 2:
            raise UserError(f"{self._hook} gave shape {matrix.shape}, not (frames, dimensions).")
        matrix = matrix if matrix.size else np.empty((0, 0), np.float32)
        missed = abs(len(matrix) * self.frame_shift - len(signal))
        if missed > TOLERANCE * self._rate + len(signal) / 20:
            raise UserError(
                f"{self._hook} gave {len(matrix)} frames for {len(signal) / self._rate:.2f} s. "
                "Give a row per frame, and their distance as --frame-shift."
            )
        self._dims.update(matrix.shape[1:] if len(matrix) else ())
        if len(self._dims) > 1:
            raise UserError(
                f"{self._hook} gave frames of {sorted(self._dims)} dimensions. "
                "Give a row per frame, always of one length."
            )
        return matrix


def _rows(content: bytes) -> list[list[float]]:
    return [list(map(float, line.split())) for line in content.splitlines() if line.strip()]
