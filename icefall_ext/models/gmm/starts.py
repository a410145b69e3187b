"""This module initialises context-independent HMMs, flat or from a few labelled segments."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from icefall_ext.features.dataset import Frames
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.ragged import offsets_of
from icefall_ext.lang.lang_dir import POSITIONS
from icefall_ext.lang.tree import Tree
from icefall_ext.models.gmm.mixtures import Gmm
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.labels import read_segments
from icefall_ext.models.options import FlatStartOptions
from icefall_ext.models.trainer import Floors, Trainer, TrainingData, global_moments
from icefall_ext.pipeline import console
from icefall_ext.search.interface import Occupancy

STARTING_EXAMPLES = 50
# An edge is this share of an utterance. The wider one reaches past a recorder's clicks and zeros.
CHECKED_EDGE, STARTING_EDGE = 0.1, 0.25
EDGE_SHARDS = 8  # about so many are read for them
SILENT_EDGES = 0.55  # If this share of their frames has become silence, the flat start is sound.
CLEAR_GAIN = 0.02  # Another start must gain this log likelihood per frame and dimension.


def flat_start(data: TrainingData, options: FlatStartOptions, floors: Floors) -> Trainer:
    """Give every state the global mean and variance, unless segments of its phone are labelled."""
    tandem = None
    if options.tandem:
        from icefall_ext.models.tandem.directory import tandem_for

        tandem = tandem_for(data.dataset, options.tandem).first(options.tandem_dim)
    pipeline = FeaturePipeline(
        options.cmvn, options.norm_vars, options.delta_windows, tandem=tandem
    )
    frames = Frames(data.dataset, pipeline, cached=True)
    tree = Tree.context_independent(data.lang.topology)
    gmm = Gmm.flat(tree.num_pdfs, global_moments(frames))
    model = Model(data.dataset.kind, pipeline, data.lang.topology, tree, gmm)
    trainer = Trainer(data, frames, model, floors)
    if options.init_segments:
        trainer.fix(_labelled_occupancy(options.init_segments, frames, model))
        trainer.update()
        trainer.fix([])
    return trainer


def after_flat_passes(flat: Trainer, passes: int) -> Trainer:
    """Run the first passes. If the utterances' edges do not become silence, try another start.

    Where recordings have long pauses, a flat start spreads its first and last phones over them,
    and never recovers. Starting silence from the edges mends that, but harms trimmed recordings.
    """
    start = flat.model
    for _ in range(passes):
        flat.update()
    edges, is_silence = _edge_frames(flat.frames, CHECKED_EDGE), start.silence_pdfs
    if not (passes and len(edges) and is_silence.any()):
        return flat
    gmm = flat.model.gmm  # It has one Gaussian for each pdf.
    precisions = 1 / gmm.variances
    costs = edges**2 @ precisions.T - 2 * edges @ (gmm.means * precisions).T
    costs += (gmm.means**2 * precisions + np.log(gmm.variances)).sum(axis=1)
    if is_silence[costs.argmin(axis=1)].mean() >= SILENT_EDGES:
        return flat
    edges = _edge_frames(flat.frames, STARTING_EDGE)
    means, variances = start.gmm.means.copy(), start.gmm.variances.copy()
    means[is_silence] = edges.mean(axis=0)
    variances[is_silence] = np.maximum(edges.var(axis=0), 0.01 * variances[0])
    start = replace(start, gmm=replace(start.gmm, means=means, variances=variances))
    other = Trainer(flat.data, flat.frames, start, flat.floors)
    for _ in range(passes):
        other.update()
    gain = other.log_likelihoods[-1] - flat.log_likelihoods[-1]
    if gain < CLEAR_GAIN * gmm.dim:
        return flat
    console.log(f"silence starts from the utterances' edges, which gains {gain:.2f} per frame")
    return other


def _edge_frames(frames: Frames, share: float) -> np.ndarray:
    """Return a sample (frames, dimensions) of the utterances' first and last frames."""
    parts = []
    for shard in frames.shards[:: max(len(frames.shards) // EDGE_SHARDS, 1)]:
        for own in frames[shard]:
            count = int(share * len(own))
            parts += [own[:count], own[len(own) - count :]]
    return np.vstack(parts).astype(float)


def starting_subset(data: TrainingData) -> np.ndarray:
    """Return a mask of random utterances, with enough examples of each phone for a first model."""
    phones = [
        [unit // POSITIONS for unit in ways[0][1]] if ways else []
        for ways in data.lang.pronunciations
    ]
    counts: Counter[int] = Counter()
    keep = np.zeros(len(data.transcripts), bool)
    for item in np.random.default_rng(0).permutation(len(keep)).tolist():
        own = [phone for word in data.transcripts[item] for phone in phones[word]]
        if any(counts[phone] < STARTING_EXAMPLES for phone in own):
            counts.update(own)
            keep[item] = True
    return keep


def _labelled_occupancy(ctm: Path, frames: Frames, model: Model) -> list[Occupancy]:
    """Return each shard's occupancy, with each labelled phone split evenly among its states."""
    dataset, topology = frames.dataset, model.topology
    labelled = defaultdict(list)
    for segment in read_segments(ctm, dataset):
        phone = topology.select([segment.label], segment.where)[0]
        times, states = segment.split_evenly(topology.sizes[phone], dataset.lengths[segment.item])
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
