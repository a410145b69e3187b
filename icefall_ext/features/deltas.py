"""This module computes delta features by HTK's regression formula."""

from collections.abc import Sequence

import numpy as np

from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged


def add_deltas(features: Ragged, windows: Sequence[int], skipped: int = 0) -> Ragged:
    """Append a block of deltas for each window, each of the block before it.

    The end frames are repeated. The first ``skipped`` columns get no deltas.
    """
    blocks = [features.values[:, :skipped], np.ascontiguousarray(features.values[:, skipped:])]
    for window in windows:
        blocks.append(_deltas(blocks[-1], features.offsets, window))
    return features.with_values(np.hstack(blocks))


@kernel
def _deltas(values: np.ndarray, offsets: np.ndarray, window: int) -> np.ndarray:
    out = np.zeros_like(values)
    dim = values.shape[1]
    norm = window * (window + 1) * (2 * window + 1) / 3
    for item in range(len(offsets) - 1):
        start, end = offsets[item], offsets[item + 1]
        x, y = values[start:end].reshape(-1), out[start:end].reshape(-1)
        frames = end - start
        for k in range(1, window + 1):
            weight = np.float32(k / norm)
            inner, later = y[k * dim :], x[2 * k * dim :]
            for n in range(len(later)):
                inner[n] += weight * (later[n] - x[n])
            for t in range(frames):
                if t < k or t + k >= frames:
                    ahead, behind = min(t + k, frames - 1) * dim, max(t - k, 0) * dim
                    for d in range(dim):
                        y[t * dim + d] += weight * (x[ahead + d] - x[behind + d])
    return out
