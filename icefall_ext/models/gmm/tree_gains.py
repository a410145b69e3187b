"""These kernels say how much likelihood a question gains by splitting a leaf of a context tree."""

import numpy as np
from numpy import uint64 as u64

from icefall_ext.kernels.jit import reducing_kernel

FACTORS_PER_LOGARITHM = 16  # few enough that their product cannot overflow


@reducing_kernel
def _log_likelihood(moments: np.ndarray, row: int, floor: np.ndarray) -> float:
    dim, count = len(floor), moments[u64(row), 0]
    share, total = 1 / max(count, 1e-20), 0.0
    for first in range(0, dim, FACTORS_PER_LOGARITHM):
        product = 1.0
        for d in range(first, min(first + FACTORS_PER_LOGARITHM, dim)):
            mean = moments[u64(row), u64(1 + d)] * share
            variance = moments[u64(row), u64(1 + dim + d)] * share - mean * mean
            ratio = variance / floor[u64(d)]
            product *= max(ratio, 1.0)
            total += min(ratio, 1.0)
        total += np.log(product)
    return -0.5 * count * total  # type: ignore[no-any-return]


@reducing_kernel
def log_likelihoods(moments: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return the log likelihood of each row's frames under their own Gaussian.

    A constant per frame is left out. ``floor`` holds the least variances.
    """
    found = np.empty(len(moments))
    for row in range(len(moments)):
        found[row] = _log_likelihood(moments, row, floor)
    return found


@reducing_kernel
def split_gains(
    moments: np.ndarray,
    contexts: np.ndarray,
    rows: np.ndarray,
    questions: np.ndarray,
    keys: np.ndarray,
    floor: np.ndarray,
    least_count: float,
) -> np.ndarray:
    """Return each question's gain for the leaf with these rows, or -inf if a part is too small.

    A question is a mask of the values of the context that its key names. Equal keys are adjacent.
    """
    width, gains = moments.shape[1], np.full(len(keys), -np.inf)
    by_value, parts = np.empty((questions.shape[1], width)), np.zeros((3, width))
    seen, count = np.empty(questions.shape[1], np.int64), 0
    for row in rows:
        for d in range(width):
            parts[2, u64(d)] += moments[u64(row), u64(d)]
    whole = _log_likelihood(parts, np.int64(2), floor)
    for question in range(len(keys)):
        if not question or keys[question] != keys[question - 1]:
            count = 0
            for row in rows:
                value, place = contexts[row, keys[question]], 0
                while place < count and seen[place] != value:
                    place += 1
                if place == count:
                    seen[place], count = value, count + 1
                    for d in range(width):
                        by_value[u64(place), u64(d)] = 0
                for d in range(width):
                    by_value[u64(place), u64(d)] += moments[u64(row), u64(d)]
        frames = 0.0
        for place in range(count):
            frames += by_value[u64(place), 0] * questions[u64(question), u64(seen[u64(place)])]
        if min(frames, parts[2, 0] - frames) < least_count:
            continue
        for d in range(width):
            parts[0, u64(d)] = 0
        for place in range(count):
            if questions[u64(question), u64(seen[u64(place)])]:
                for d in range(width):
                    parts[0, u64(d)] += by_value[u64(place), u64(d)]
        for d in range(width):
            parts[1, u64(d)] = parts[2, u64(d)] - parts[0, u64(d)]
        gains[question] = -whole
        for part in range(2):
            gains[question] += _log_likelihood(parts, part, floor)
    return gains
