"""A start for monophones from a few labelled segments."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icefall_ext.features.dataset import Frames
from icefall_ext.kernels.ragged import offsets_of
from icefall_ext.models.labels import read_segments
from icefall_ext.models.model import Model
from icefall_ext.models.trainer import Trainer
from icefall_ext.search.interface import Occupancy


def start_from_labels(trainer: Trainer, ctm: Path) -> None:
    """Phones without labels keep their flat start."""
    trainer.fix(_labelled_occupancy(ctm, trainer.frames, trainer.model))
    trainer.update()
    trainer.fix([])


def _labelled_occupancy(ctm: Path, frames: Frames, model: Model) -> list[Occupancy]:
    """For each shard, every labelled phone's frames dealt evenly to its states."""
    dataset, topology = frames.dataset, model.topology
    labelled = defaultdict(list)
    for segment in read_segments(ctm, dataset):
        phone = topology.select([segment.label], segment.where)[0]
        times, states = segment.dealt(topology.sizes[phone], dataset.lengths[segment.item])
        labelled[segment.item].append((times, topology.first_state[phone] + states))

    def of_shard(shard: range) -> Occupancy:
        offsets = offsets_of(dataset.lengths[shard.start : shard.stop])
        parts = [
            (times + offsets[item - shard.start], states)
            for item in shard
            for times, states in labelled[item]
        ]
        times, states = np.hstack([np.zeros((2, 0), int), *parts])
        pdfs = model.tree.pdf[model.tree.root[states]]
        return Occupancy(times.astype("i"), pdfs.astype("i"), np.ones(len(times), "f"))

    return [of_shard(shard) for shard in frames.shards]
