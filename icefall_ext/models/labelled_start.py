"""A start for monophones from a few labelled segments."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from icefall_ext.features.dataset import Frames
from icefall_ext.kernels.ragged import offsets_of
from icefall_ext.models.model import Model
from icefall_ext.models.trainer import Trainer
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import numbered_fields, parse_number
from icefall_ext.search.interface import Occupancy


def start_from_labels(trainer: Trainer, ctm: Path) -> None:
    """Phones without labels keep their flat start."""
    trainer.fix(_labelled_occupancy(ctm, trainer.frames, trainer.model))
    trainer.update()
    trainer.fix([])


def _labelled_occupancy(ctm: Path, frames: Frames, model: Model) -> list[Occupancy]:
    """For each shard, every labelled phone's frames dealt evenly to its states.

    A noisy copy takes its source's labels. Labels of other utterances are ignored,
    and frames past the end of the audio are dropped.
    """
    dataset, topology = frames.dataset, model.topology
    places = defaultdict(list)
    for place, utterance in enumerate(dataset.utterances):
        places[utterance.id].append((place, 0.0))
        if source := utterance.conditions.get("source_id"):
            places[source].append((place, float(utterance.conditions.get("onset", 0))))
    labelled = defaultdict(list)
    for where, fields in numbered_fields(ctm):
        if fields[0].startswith((";;", "#")):
            continue
        if len(fields) not in (5, 6):
            raise UserError(f"{where}: expected 'utterance channel start duration phone'.")
        start, duration = (parse_number(text, where) for text in fields[2:4])
        phone = topology.select(fields[4:5], where)[0]
        if start < 0 or duration < 0:
            raise UserError(f"{where}: a time is negative.")
        for place, onset in places.get(fields[0], ()):
            first, end = (
                round((onset + t) / dataset.kind.frame_shift) for t in (start, start + duration)
            )
            times = np.arange(first, min(end, dataset.lengths[place]))
            states = (times - first) * topology.sizes[phone] // max(end - first, 1)
            labelled[place].append((times, topology.first_state[phone] + states))
    if not any(len(times) for parts in labelled.values() for times, _ in parts):
        raise UserError(f"{ctm} labels no frame of {dataset.directory}. Are its times in seconds?")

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
