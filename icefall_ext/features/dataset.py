"""Read utterances with their features, in fixed shards.

Statistics are summed shard by shard in order, so that no result depends on the number of jobs.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from icefall_ext.data.data_dir import groups_of, read_data_dir
from icefall_ext.data.utterance import Utterance
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.store import FeatureStore, HeldFeatures
from icefall_ext.features.transforms import FeaturePipeline, moments_of, transform_groups
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.cache import BoundedCache
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.executor import Executor, split_by_size

SHARD_FRAMES = 16_384
CACHE_BYTES = 600 << 20  # beyond this, features are read again on each pass
R = TypeVar("R")


@dataclass(frozen=True)
class Dataset:
    """This holds a data directory's utterances, sorted by speaker, and their stored features."""

    directory: Path
    utterances: list[Utterance]
    store: FeatureStore | HeldFeatures
    positions: np.ndarray  # of the utterances in the store
    executor: Executor

    @classmethod
    def read(cls, data: Path, executor: Executor, need_text: bool = False) -> "Dataset":
        utterances = sorted(read_data_dir(data, need_text), key=lambda u: (u.speaker, u.id))
        store = FeatureStore(data, [utterance.id for utterance in utterances], utterances)
        return cls(data, utterances, store, np.arange(len(utterances)), executor)

    def subset(self, keep: Sequence[bool] | np.ndarray) -> "Dataset":
        chosen = np.flatnonzero(keep)
        utterances = [self.utterances[index] for index in chosen]
        return replace(self, utterances=utterances, positions=self.positions[chosen])

    @property
    def kind(self) -> FeatureKind:
        return self.store.kind

    @cached_property
    def lengths(self) -> np.ndarray:
        return self.store.lengths[self.positions]

    def require_kind(self, kind: FeatureKind, dim: int, model: Path | str) -> None:
        kind.require_same(self.kind, model, self.directory)
        if dim != self.store.dim:
            raise UserError(
                f"{model} needs stored features of {dim} dimensions, "
                f"and those of {self.directory} have {self.store.dim}."
            )

    def stored(self, shard: range) -> Ragged:
        return self.store.read(self.positions[shard.start : shard.stop].tolist())

    @cached_property
    def speakers(self) -> tuple[np.ndarray, list[str]]:
        """Return each utterance's speaker number, and the speakers' names."""
        numbers, names = groups_of(self.utterances, ["speaker"])
        return np.array(numbers), names

    @cached_property
    def cmvn_groups(self) -> np.ndarray:
        """Return each utterance's row of the moments: one for each speaker, noise and SNR."""
        return transform_groups(self.utterances, ["speaker"])

    @cached_property
    def group_moments(self) -> np.ndarray:
        return self.moments_after(FeaturePipeline(), self.cmvn_groups)

    @cached_property
    def speaker_moments(self) -> np.ndarray:
        return self.moments_after(FeaturePipeline(), self.speakers[0])

    def moments_after(self, pipeline: FeaturePipeline, numbers: np.ndarray) -> np.ndarray:
        """Return each group's CMVN statistics (groups, 2, dim + 1) after a pipeline."""
        sums = np.zeros((numbers.max() + 1, 2, pipeline.output_dim(self.store.dim) + 1))
        shards = split_by_size(self.lengths.tolist(), SHARD_FRAMES)
        parts = self.executor.map(lambda s: moments_of(pipeline.apply(self.stored(s))), shards)
        for shard, moments in zip(shards, parts, strict=True):
            np.add.at(sums, numbers[shard.start : shard.stop], moments)
        return sums


class Adaptation(NamedTuple):
    """This holds an affine feature transform (fMLLR) for each group of utterances."""

    group: np.ndarray  # (utterances,)
    matrices: np.ndarray  # (groups, dim, dim + 1) float32

    def apply(self, features: Ragged, shard: range) -> Ragged:
        groups = self.group[shard.start : shard.stop]
        starts = np.flatnonzero(np.diff(groups, prepend=-1))
        runs = Ragged(features.values, features.offsets[[*starts, len(groups)]])
        matrices = self.matrices[groups[starts]]
        parts = [run @ m[:, :-1].T + m[:, -1] for run, m in zip(runs, matrices, strict=True)]
        return features.with_values(np.concatenate(parts))


class Frames:
    """This gives a data set's features shard by shard, after one model's pipeline."""

    def __init__(
        self,
        dataset: Dataset,
        pipeline: FeaturePipeline,
        shard_frames: int = SHARD_FRAMES,
        cached: bool = False,
    ) -> None:
        self.dataset, self.pipeline = dataset, pipeline
        self.dim = pipeline.output_dim(dataset.store.dim)
        self.shards = split_by_size(dataset.lengths.tolist(), shard_frames)
        self._moments = None  # each group's, and each utterance's group
        if pipeline.cmvn == "speaker" and pipeline.tandem:
            tandem = FeaturePipeline(tandem=pipeline.tandem)
            self._moments = dataset.moments_after(tandem, dataset.cmvn_groups), dataset.cmvn_groups
        elif pipeline.cmvn == "speaker":
            self._moments = dataset.group_moments, dataset.cmvn_groups
        self.adaptation: Adaptation | None = None
        self._budget = CACHE_BYTES if cached else 0
        self._unadapted: BoundedCache[range, Ragged] = BoundedCache(self._budget)
        self._adapted: BoundedCache[range, Ragged] = BoundedCache(0)

    def subset(self, keep: np.ndarray) -> "Frames":
        """Return the unadapted features of some utterances, normalised as they are among all."""
        frames = Frames(self.dataset.subset(keep), FeaturePipeline(), cached=True)
        frames.pipeline, frames.dim = self.pipeline, self.dim
        frames._moments = self._moments and (self._moments[0], self._moments[1][keep])
        return frames

    def adapt(self, adaptation: Adaptation) -> None:
        """Apply fMLLR from now on. The unadapted features stay cached only if both kinds fit."""
        self.adaptation, self._adapted = adaptation, BoundedCache(self._budget)
        size = self.dataset.lengths.sum() * self.dim * np.float32().itemsize
        if 2 * size > self._budget or not self.dataset.executor.is_local:
            self._unadapted = BoundedCache(0)

    def unadapted(self, shard: range) -> Ragged:
        return self._unadapted.get(shard, self._compute)

    def _compute(self, shard: range) -> Ragged:
        moments = None
        if self._moments:
            sums, groups = self._moments
            moments = sums[groups[shard.start : shard.stop]]
        return self.pipeline.apply(self.dataset.stored(shard), moments)

    def __getitem__(self, shard: range) -> Ragged:
        if (adaptation := self.adaptation) is None:
            return self.unadapted(shard)
        return self._adapted.get(shard, lambda _: adaptation.apply(self.unadapted(shard), shard))

    def map(self, work: Callable[[range], R], label: str = "") -> Iterator[R]:
        return self.dataset.executor.map(work, self.shards, label)

    def total(self, work: Callable[[range], Sequence[np.ndarray | float]]) -> list[np.ndarray]:
        """Return, for each value that ``work`` returns, its sum over all shards."""
        return sums_of(self.map(work))


def sums_of(parts: Iterator[Sequence[np.ndarray | float]]) -> list[np.ndarray]:
    sums = [np.array(value, np.float64) for value in next(parts)]
    for values in parts:
        for total, value in zip(sums, values, strict=True):
            total += value
    return sums
