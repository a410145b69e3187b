"""This module pools the aligned frames of many shards, for quick passes of EM.

One shard has too few frames of most tied states to fill a vector. A pool has enough, and may hold
only a sample of the states with far more frames than their Gaussians need.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from icefall_ext.features.dataset import Frames, sums_of
from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.models.gmm.kernels import Entries, by_pdf
from icefall_ext.models.gmm.mixtures import GaussianMoments, Gmm
from icefall_ext.pipeline.cache import BoundedCache
from icefall_ext.pipeline.executor import Executor, split_by_size
from icefall_ext.search.interface import Occupancy

OccupancyOf = Callable[[range], Occupancy]
PART_BYTES, CACHE_BYTES = 200 << 20, 600 << 20
TASKS_PER_THREAD = 4
GOLDEN_RATIO = np.uint32(2654435769)  # times 2³²; its multiples are spread most evenly


def sampled(occupancy: Occupancy, shares: np.ndarray) -> Occupancy:
    """Keep this share of each pdf's frames, spread evenly, with weights that make up for the rest."""
    frame, pdf, weight = occupancy
    own = shares.astype(np.float32)[pdf]
    places = frame.astype(np.uint32) * GOLDEN_RATIO >> 8
    kept = np.flatnonzero(places < own * np.float32(1 << 24))
    return Occupancy(frame[kept], pdf[kept], weight[kept] / own[kept])


class Part(NamedTuple):
    features: np.ndarray
    summed: np.ndarray
    entries: Entries

    @property
    def nbytes(self) -> int:
        return self.features.nbytes


class Pool:
    """This sums the moments of a sample of frames, which has ``shares`` of each pdf's.

    With ``summed``, the frames only decide the posteriors, and the moments are of those features.
    """

    def __init__(
        self,
        frames: Frames,
        occupancy: OccupancyOf,
        shares: np.ndarray,
        summed: Callable[[range], Ragged] | None = None,
    ) -> None:
        self._frames, self._occupancy, self._summed = frames, occupancy, summed
        self._shares, self._executor = shares, frames.dataset.executor
        sizes = [frames.dataset.lengths[s.start : s.stop].sum() for s in frames.shards]
        self._parts = split_by_size(sizes, PART_BYTES // (4 * frames.dim))
        self._cache: BoundedCache[range, Part] = BoundedCache(CACHE_BYTES)

    def moments(self, gmm: Gmm) -> tuple[np.ndarray, float]:
        """Return each Gaussian's moments, and the log likelihood of all frames."""
        local = self._executor.is_local
        threads = self._executor if local else Executor(1)

        def work(numbers: range) -> tuple[np.ndarray, float]:
            part = self._cache.get(numbers, lambda _: self._gathered(numbers, threads))
            found = GaussianMoments(gmm, part.summed.shape[1])
            costs = np.diff(part.entries.starts) * (gmm.sizes + 4)
            limit = costs.sum() // (TASKS_PER_THREAD * threads.threads)
            tasks = split_by_size(costs.tolist(), limit)
            list(threads.map(lambda pdfs: found.add_sorted(*part, pdfs), tasks))
            return found.sums, found.log_likelihoods.sum()

        moments, likelihood = sums_of((map if local else self._executor.map)(work, self._parts))
        return moments, float(likelihood)

    def _gathered(self, numbers: range, threads: Executor) -> Part:
        shards = self._frames.shards[numbers.start : numbers.stop]
        kept = list(threads.map(lambda s: sampled(self._occupancy(s), self._shares), shards))
        # A frame has several entries in Baum-Welch, so those that share it are listed once.
        used = [np.bincount(own.frame) > 0 for own in kept]
        offsets = offsets_of([np.count_nonzero(mask) for mask in used])

        def gather(source: Callable[[range], Ragged]) -> np.ndarray:
            out = np.empty((offsets[-1], source(shards[0]).values.shape[1]), np.float32)

            def copy(k: int) -> None:
                rows, values = np.flatnonzero(used[k]), source(shards[k]).values
                np.take(values, rows, 0, out[offsets[k] : offsets[k + 1]], "clip")

            list(threads.map(copy, range(len(shards))))
            return out

        features = gather(self._frames.__getitem__)
        rows = [np.cumsum(used[k])[own.frame] + (offsets[k] - 1) for k, own in enumerate(kept)]
        _, pdfs, weights = (np.concatenate(column) for column in zip(*kept, strict=True))
        entries = by_pdf(np.concatenate(rows, dtype="i"), pdfs, weights, len(self._shares))
        return Part(features, gather(self._summed) if self._summed else features, entries)
