"""This module groups utterances of similar length into padded micro-batches."""

from collections.abc import Iterator

import numpy as np

from icefall_ext.kernels.ragged import Ragged

# Steps of the network: about 20 s, whose activations stay in the processor's cache.
MICRO_BATCH_STEPS = 512
# Past about a minute, an utterance's activations are computed twice instead of being kept.
LONG_STEPS = 1536
ROUNDING = 4  # steps; torch compiles its kernels anew for each shape


def padded_length(longest: int, stride: int) -> int:
    return -(-longest // (ROUNDING * stride)) * ROUNDING * stride


def micro_batches_of(lengths: np.ndarray, order: np.ndarray, stride: int) -> Iterator[np.ndarray]:
    """Yield micro-batches as runs of ``order``, which lists utterances from long to short."""
    start = 0
    while start < len(order):
        count = max(MICRO_BATCH_STEPS * stride // padded_length(lengths[order[start]], stride), 1)
        yield order[start : start + count]
        start += count


def stretched(items: Ragged, lengths: np.ndarray, count: int) -> np.ndarray:
    """Return (items, count, ...), with each item stretched to its length and then padded.

    Stretching repeats or drops rows, and padding repeats the last row.
    """
    places = (np.arange(count) + 0.5) * (items.lengths / lengths)[:, None]
    rows = np.minimum(places.astype(int), items.lengths[:, None] - 1)
    return np.asarray(items.values[items.offsets[:-1, None] + rows])
