"""This module trains codebooks (Linde, Buzo and Gray), and discrete densities by Baum-Welch."""

from dataclasses import replace

import numpy as np

from icefall_ext.features.dataset import Frames
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.lang.topology import Topology
from icefall_ext.lang.tree import Tree
from icefall_ext.models.discrete.model import DiscreteModel, Streams, nearest
from icefall_ext.models.discrete.options import DiscreteOptions
from icefall_ext.models.trainer import TrainingData, require_some_aligned
from icefall_ext.pipeline.console import progress
from icefall_ext.pipeline.errors import UserError

CODEBOOK_FRAMES = 100_000  # at most, evenly spread
PASSES_PER_SPLIT = 8
TRANSITION_FLOOR = 0.01


def train_codebook(vectors: np.ndarray, size: int) -> np.ndarray:
    """Return a (size, dim) codebook, grown by splitting the clusters with most distortion first.

    A codeword whose cluster ends up empty stays in place.
    """
    codebook, codes = vectors.mean(axis=0, keepdims=True), np.zeros(len(vectors), int)

    def by_cluster(values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(codes, own, len(codebook)) for own in values.T])

    while len(codebook) < size:
        scatter = by_cluster((vectors - codebook[codes]) ** 2)
        split = np.argsort(-scatter.sum(axis=1), kind="stable")[: size - len(codebook)]
        counts = np.maximum(np.bincount(codes, minlength=len(codebook)), 1)[:, None]
        step = (0.1 * np.sqrt(scatter / counts)[split]).astype(np.float32)
        codebook = np.concatenate([codebook, codebook[split] + step])
        codebook[split] -= step
        for _ in range(PASSES_PER_SPLIT):
            codes = nearest(vectors, codebook)
            counts = np.bincount(codes, minlength=len(codebook))
            codebook[counts > 0] = by_cluster(vectors)[counts > 0] / counts[counts > 0, None]
    return codebook


def _flat_start(frames: Frames, topology: Topology, options: DiscreteOptions) -> DiscreteModel:
    """Train the codebooks, and make all their codewords equally likely."""
    shift = 1000 * frames.dataset.kind.frame_shift
    reaches = tuple(round((window / shift - 1) / 2) for window in options.regressions)
    if any(2 * reach < order for order, reach in enumerate(reaches, 1)):
        raise UserError(f"--regressions: a window is too short for frames {shift:g} ms apart.")
    streams = Streams(reaches, options.use_c0)
    every = frames.dataset.lengths.sum() // CODEBOOK_FRAMES + 1
    parts = frames.map(lambda shard: [own[::every] for own in streams.of(frames[shard])])
    vectors = [np.concatenate(own) for own in zip(*parts, strict=True)]
    codebooks = [train_codebook(own, options.codewords) for own in vectors]
    kind, tree = frames.dataset.kind, Tree.context_independent(topology)
    shape = (len(codebooks), options.codewords, tree.num_pdfs)
    tables = np.full(shape, -np.log(options.codewords), np.float32)
    return DiscreteModel(kind, frames.pipeline, topology, tree, streams, codebooks, tables)


def train_discrete(
    data: TrainingData, options: DiscreteOptions
) -> tuple[DiscreteModel, list[float], np.ndarray]:
    """Train from a flat start, in which all codewords are equally likely.

    Return the model, the log likelihood per frame of each pass, and a mask of aligned utterances.
    """
    require_some_aligned(data.dataset.lengths > 0, data.dataset)
    frames = Frames(data.dataset, FeaturePipeline(options.cmvn))
    model = _flat_start(frames, data.lang.topology, options)
    codes = dict(zip(frames.shards, frames.map(lambda s: model.quantised(frames[s])), strict=True))
    shape = model.log_probabilities.shape
    aligner, log_likelihoods = data.aligner(model), []

    def count(shard: range) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found = aligner.forward_backward(shard, codes[shard], model.topology, model.score_quantised)
        frame, pdf, weight = found.occupancy
        entries = codes[shard].values[frame].T * model.tree.num_pdfs + pdf
        emitted = [np.bincount(own, weight, shape[1] * shape[2]) for own in entries]
        return found.totals, np.reshape(emitted, shape), found.arc_counts

    for _ in progress(range(options.num_iters), options.num_iters, "training"):
        parts, emitted, taken = zip(*frames.map(count), strict=True)
        totals, counts = np.concatenate(parts), np.sum(emitted, axis=0)
        require_some_aligned(aligned := np.isfinite(totals), data.dataset)
        log_likelihoods.append(float(totals[aligned].sum() / counts[0].sum()))
        counts += options.prior / options.codewords
        tables = np.log(counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)
        topology = model.topology.reestimated(np.sum(taken, axis=0), TRANSITION_FLOOR)
        model = replace(model, topology=topology, log_probabilities=tables)
    return model, log_likelihoods, aligned
