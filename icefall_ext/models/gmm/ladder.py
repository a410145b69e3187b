"""This module trains Kaldi's stages: monophones, then delta, LDA+MLLT and SAT triphones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from icefall_ext.features.dataset import Frames
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.lang.dictionary import read_phone_sets
from icefall_ext.models.alignment import Alignments
from icefall_ext.models.gmm.fmllr import estimate_adaptation
from icefall_ext.models.gmm.mixtures import Gmm, allocate_gaussians
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.pool import Pool
from icefall_ext.models.gmm.projections import apply_mllt, estimate_lda
from icefall_ext.models.gmm.starts import after_flat_passes, flat_start, starting_subset
from icefall_ext.models.gmm.tree_building import build_tree, context_statistics
from icefall_ext.models.options import (
    DeltasOptions,
    EmOptions,
    LdaOptions,
    MonoOptions,
    SatOptions,
    TreeOptions,
)
from icefall_ext.models.trainer import Floors, Trainer, TrainingData, global_moments
from icefall_ext.pipeline.console import progress

Source = tuple[Model, Alignments]  # alignments, and the model that made them
Sizes = tuple[int, int]  # most leaves and Gaussians
# Viterbi training reads a sample with this many times --min-count frames for each Gaussian to come,
# and all frames only in its last passes.
SAMPLED_COUNTS, FULL_PASSES = 2, 2
REFITTING_ITERATIONS = 11


def _floors(options: EmOptions) -> Floors:
    return Floors(options.variance_floor, 0.01, options.min_count / 2, options.variance_smoothing)


def _iterate(
    trainer: Trainer,
    options: EmOptions,
    gaussians: int,
    first: int = 1,
    before_update: Callable[[int], None] = lambda iteration: None,
    before_alignment: Callable[[int], None] = lambda iteration: None,
) -> None:
    """Run iterations ``first`` to ``num_iters - 1``. As in Kaldi, the start counts as one."""
    initial = trainer.model.tree.num_pdfs
    last_growth = max(min(options.max_iter_inc, options.num_iters - 2), first)
    iterations = range(first, options.num_iters)
    if len(iterations) > FULL_PASSES:
        shares = np.maximum(trainer.pdf_counts, 1) ** options.power
        frames_each = SAMPLED_COUNTS * max(options.min_count, EmOptions.min_count)
        trainer.sample(frames_each * np.maximum(gaussians * shares / shares.sum(), 1))
    for iteration in progress(iterations, len(iterations), "training"):
        before_alignment(iteration)
        if options.training == "baum-welch":
            trainer.fix([])
        elif iteration in options.realign_iters or not trainer.fixed:
            trainer.realign(options.boost_silence)
        if iteration == options.num_iters - FULL_PASSES:
            trainer.sample(np.inf)
        before_update(iteration)
        trainer.update()
        if iteration <= last_growth and iteration + 1 < options.num_iters:
            share = (iteration - first + 1) / (last_growth - first + 1)
            total = round(initial + share * (gaussians - initial))
            counts, present = trainer.pdf_counts, trainer.model.gmm.sizes
            sizes = allocate_gaussians(counts, present, total, options.power, options.min_count)
            trainer.split(sizes)


def train_mono(data: TrainingData, options: MonoOptions) -> Trainer:
    trainer = flat_start(data, options, _floors(options))
    frames, keep = trainer.frames, starting_subset(data)
    # Best paths through identical states would be arbitrary, so a flat start sums over all.
    flat = min(max(options.flat_iters, 0 if options.init_segments else 1), options.num_iters)
    # The first half of the growth needs few examples of each phone.
    all_from = min(options.max_iter_inc, options.num_iters) // 2
    partly = all_from >= max(flat, 1) and keep.any() and not keep.all()
    if partly:
        trainer.use(data.subset(keep), frames.subset(keep))
    if options.init_segments:
        for _ in range(flat):
            trainer.update()
    else:
        trainer = after_flat_passes(trainer, flat)

    def widen(iteration: int) -> None:
        if partly and iteration == all_from:
            trainer.use(data, frames)

    _iterate(trainer, options, options.totgauss, max(flat, 1), before_alignment=widen)
    return trainer


def _start_triphones(
    data: TrainingData, frames: Frames, source: Source, leaves: int, options: TreeOptions
) -> Trainer:
    """Grow a tree, and give each leaf the Gaussian of its frames in the source's alignments."""
    aligner, alignments = source
    topology = aligner.topology
    sets = [[p for p in phones if p in topology.phones] for phones in data.lang.questions]
    sets += read_phone_sets(options.questions) if options.questions else []
    questions = [topology.select(phones, str(options.questions)) for phones in sets]
    statistics = context_statistics(frames, alignments, topology)
    tree = build_tree(statistics, topology, leaves, questions, options)
    gmm = Gmm.flat(tree.num_pdfs, statistics.moments.sum(axis=0))
    model = Model(data.dataset.kind, frames.pipeline, topology, tree, gmm)
    trainer = Trainer(data, frames, model, _floors(options))
    trainer.aligned = alignments.aligned
    trainer.fix(list(frames.map(partial(alignments.pdfs, data.dataset, model))))
    trainer.update()
    return trainer


def _pipeline(data: TrainingData, aligner: Model, options: DeltasOptions) -> FeaturePipeline:
    """Return the feature pipeline. It keeps the aligner's tandem network if the features match."""
    tandem = aligner.pipeline.tandem if aligner.features == data.dataset.kind else None
    norm_vars = aligner.pipeline.norm_vars if options.norm_vars is None else options.norm_vars
    cmvn = options.cmvn or aligner.pipeline.cmvn
    return FeaturePipeline(cmvn, norm_vars, options.delta_windows, tandem=tandem)


def train_deltas(
    data: TrainingData, source: Source, sizes: Sizes, options: DeltasOptions
) -> Trainer:
    frames = Frames(data.dataset, _pipeline(data, source[0], options), cached=True)
    trainer = _start_triphones(data, frames, source, sizes[0], options)
    _iterate(trainer, options, sizes[1])
    return trainer


def train_lda_mllt(
    data: TrainingData, source: Source, sizes: Sizes, options: LdaOptions
) -> Trainer:
    aligner, alignments = source
    spliced = replace(
        _pipeline(data, aligner, options), splice=(options.left_context, options.right_context)
    )
    occupancy = partial(alignments.pdfs, data.dataset, aligner)
    matrix = estimate_lda(
        Frames(data.dataset, spliced), occupancy, aligner.silence_pdfs, options.dim
    )
    frames = Frames(data.dataset, replace(spliced, matrix=matrix), cached=True)
    trainer = _start_triphones(data, frames, source, sizes[0], options)

    def rotate(iteration: int) -> None:
        if iteration in options.mllt_iters:
            apply_mllt(trainer)

    _iterate(trainer, options, sizes[1], before_update=rotate)
    return trainer


def train_sat(data: TrainingData, source: Source, sizes: Sizes, options: SatOptions) -> Trainer:
    aligner, alignments = source
    data.dataset.require_kind(aligner.features, aligner.stored_dim, "the aligning model")
    frames = Frames(data.dataset, aligner.pipeline, cached=True)
    occupancy = partial(alignments.pdfs, data.dataset, aligner)
    frames.adapt(estimate_adaptation(frames, aligner, occupancy, options))
    trainer = _start_triphones(data, frames, source, sizes[0], options)

    def adapt(iteration: int) -> None:
        if iteration in options.fmllr_iters:
            frames.adapt(estimate_adaptation(frames, trainer.model, trainer.occupancy, options))
            trainer.transform(frames)

    _iterate(trainer, options, sizes[1], before_update=adapt)
    trainer.model = replace(trainer.model, unadapted=_for_unadapted_features(trainer))
    return trainer


def refit(model: Model, data: TrainingData, gaussians: int, options: EmOptions) -> Trainer:
    """Grow new Gaussians on this data alone, with the model's tree, features and alignments."""
    frames = Frames(data.dataset, model.pipeline, cached=True)
    trainer = Trainer(
        data, frames, replace(model, gmm=model.unadapted or model.gmm), _floors(options)
    )
    trainer.realign(options.boost_silence)
    if isinstance(options, SatOptions):
        frames.adapt(estimate_adaptation(frames, model, trainer.occupancy, options))
    flat = Gmm.flat(model.tree.num_pdfs, global_moments(frames))
    trainer.model = replace(trainer.model, gmm=flat, variants={}, variant_field="")
    trainer.update()
    iterations = min(options.num_iters, REFITTING_ITERATIONS)
    quickly = replace(
        options,
        training="viterbi",
        num_iters=iterations,
        max_iter_inc=iterations // 2,
        realign_iters=(),
    )
    _iterate(trainer, quickly, gaussians)
    if isinstance(options, SatOptions):
        trainer.model = replace(trainer.model, unadapted=_for_unadapted_features(trainer))
    return trainer


def _for_unadapted_features(trainer: Trainer) -> Gmm:
    """Estimate the same Gaussians on unadapted features, for the first pass over a new speaker."""
    frames, gmm = trainer.frames, trainer.model.gmm
    pool = Pool(frames, trainer.occupancy, np.ones(len(gmm.sizes)), frames.unadapted)
    # A trace of the adapted model keeps every Gaussian defined.
    moments = pool.moments(gmm)[0] + gmm.own_moments(np.full(len(gmm.weights), 1e-3))
    smoothing = trainer.floors.variance_smoothing
    return gmm.reestimated(moments, trainer.variance_floor(moments), 0.0, smoothing)
