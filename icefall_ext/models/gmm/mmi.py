"""This module trains by boosted MMI, with extended Baum-Welch (Povey and others 2008).

The denominator has all paths through the decoding graph, so no lattices are needed.
"""

from dataclasses import replace

import numpy as np

from icefall_ext.features.dataset import Frames, sums_of
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.graph import Graphs
from icefall_ext.lang.graph_dir import DecodingGraph
from icefall_ext.models.acoustic import Scoring, shard_frames_for, training_stage
from icefall_ext.models.gmm.fmllr import estimate_adaptation
from icefall_ext.models.gmm.mixtures import Gmm, sum_moments, unpack_moments
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.whole_word import with_fillers
from icefall_ext.models.options import FmllrChanges, MmiOptions
from icefall_ext.models.trainer import Floors, Trainer, TrainingData
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError
from icefall_ext.search.interface import Occupancy, Scores
from icefall_ext.search.native import NativeSearch
from icefall_ext.search.windows import computed

DAMPING = 2.0  # Povey's E: frames of the old Gaussian for each frame of the denominator
LEAST_POSTERIOR = 1e-3


def _boosted_scoring(gmm: Gmm, aligned: Occupancy, options: MmiOptions) -> Scoring:
    """Scale the log likelihoods, and subtract the boost from each frame's aligned pdf."""

    def score(features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        scores = computed(gmm.score(features, graphs, graph), graphs)
        pdfs = Ragged(graphs.pdfs, graphs.pdf_offsets)
        entries = np.searchsorted(aligned.frame, features.offsets)
        for item, right in enumerate(Ragged(aligned.column, entries)):
            rows, own = scores.rows(item), pdfs[graph[item]]
            rows *= np.float32(options.acoustic_scale)
            places = np.minimum(np.searchsorted(own, right), len(own) - 1)
            rows[places, np.arange(len(right))] -= options.boost * (own[places] == right)
        return scores

    return score


def train_mmi(data: TrainingData, model: Model, options: MmiOptions) -> Trainer:
    """Update means and variances. No variance falls below the model's least in its dimension."""
    scale = options.acoustic_scale
    data.dataset.require_kind(model.features, model.stored_dim, "the model to start from")
    if model.variants:
        raise UserError("MMI starts from a model without variants, such as those of genders.")
    graph = DecodingGraph.compile(data.lang, data.lang_dir, model.topology, model.tree)
    graph_of = graph.graph_of(data.dataset.utterances)
    frames = Frames(data.dataset, model.pipeline, shard_frames_for(graph.graphs), cached=True)
    first_pass = replace(model, gmm=model.unadapted or model.gmm)
    trainer = Trainer(with_fillers(data, model), frames, first_pass, Floors(0, 0, 0))
    trainer.realign()
    if model.is_speaker_adapted:
        fmllr = FmllrChanges().for_model(model.history)
        frames.adapt(estimate_adaptation(frames, model, trainer.occupancy, fmllr))
        trainer.model = model
        trainer.realign()
    topology = replace(model.topology, matrices=tuple(m**scale for m in model.topology.matrices))
    den_search = NativeSearch(
        graph.graphs.weighted(topology.probabilities, options.lm_weight * scale), data.search
    )
    aligner, gmm = trainer.aligner, model.gmm

    def compare(pair: tuple[range, Occupancy]) -> list[np.ndarray | float]:
        shard, aligned = pair
        features, score = frames[shard], _boosted_scoring(gmm, aligned, options)
        num = aligner.forward_backward(shard, features, topology, score)
        scores = score(features, den_search.graphs, graph_of[shard.start : shard.stop])
        den = den_search.forward_backward(scores, LEAST_POSTERIOR)
        usable = np.isfinite(num.totals) & np.isfinite(den.totals)
        gaps = _differences(num.occupancy, den.occupancy, np.repeat(usable, features.lengths), gmm)
        shares, likelihoods = zip(
            *(gmm.posteriors(features.values, part) for part in (aligned, *gaps)), strict=True
        )
        return [
            *(sum_moments(features.values, part, len(gmm.weights)) for part in shares),
            likelihoods[0],
            (num.totals[usable] - den.totals[usable]).sum(),
        ]

    pairs = [(shard, trainer.occupancy(shard)) for shard in frames.shards]
    for number in console.progress(range(1, options.num_iters + 1), options.num_iters, "training"):
        own, num, den, likelihood, ratio = sums_of(data.dataset.executor.map(compare, pairs))
        count = own[:, 0].sum()
        trainer.log_likelihoods.append(float(likelihood / count))
        console.log(
            f"pass {number}: MMI objective {ratio / count:.5f} per frame, but for the grammar; "
            f"the denominator takes {den[:, 0].sum() / count:.2%} of the frames"
        )
        prior = own * (options.tau / np.maximum(own[:, :1], options.tau + 1))
        gmm = extended_update(gmm, num + prior, den, model.gmm.variances.min(axis=0))
        if number < options.num_iters:
            stage = training_stage("mmi", replace(options, num_iters=number))
            trainer.earlier.append(replace(model, gmm=gmm, history=[*model.history, stage]))
    trainer.model = replace(model, gmm=gmm)
    return trainer


def _differences(num: Occupancy, den: Occupancy, usable: np.ndarray, gmm: Gmm) -> list[Occupancy]:
    """Return by how much each of the two occupancies exceeds the other, in the usable frames."""
    from scipy import sparse  # slow to import, and every GMM step imports this module

    first, second = (
        sparse.csr_array((weight * usable[frame], (frame, pdf)), (len(usable), len(gmm.sizes)))
        for frame, pdf, weight in (num, den)
    )
    gap = (first - second).tocoo()
    masks = [(sign * gap.data > LEAST_POSTERIOR) for sign in (1, -1)]
    return [
        Occupancy(gap.row[k].astype("i"), gap.col[k].astype("i"), np.abs(gap.data[k]))
        for k in masks
    ]


def extended_update(gmm: Gmm, num: np.ndarray, den: np.ndarray, floor: np.ndarray) -> Gmm:
    """Return the extended Baum-Welch update from the numerator's and the denominator's moments.

    A Gaussian is damped by at least twice what keeps its variances positive.
    """
    net = num - den
    count, (sums, squares) = net[:, :1], np.split(net[:, 1:], 2, axis=1)
    # About the old means, a new variance is positive beyond the larger root of a D² + b D + c.
    first = sums - count * gmm.means
    second = squares - 2 * sums * gmm.means + count * gmm.means**2
    a, b, c = gmm.variances, second + count * gmm.variances, count * second - first**2
    roots = (np.sqrt(np.maximum(b**2 - 4 * a * c, 0)) - b) / (2 * a)
    damping = np.maximum(DAMPING * den[:, 0], 2 * roots.max(axis=1)) + 1
    _, means, variances = unpack_moments(net + gmm.own_moments(damping))
    return replace(gmm, means=means, variances=np.maximum(variances, floor))
