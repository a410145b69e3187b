"""This module makes gender-dependent models and the like, by adapting a pooled model."""

from dataclasses import replace

import numpy as np

from icefall_ext.data.data_dir import groups_of
from icefall_ext.features.dataset import Frames
from icefall_ext.models.alignment import Alignments
from icefall_ext.models.gmm.ladder import Source
from icefall_ext.models.gmm.mixtures import Gmm
from icefall_ext.models.options import VariantOptions
from icefall_ext.models.trainer import Floors, Trainer, TrainingData
from icefall_ext.pipeline.errors import UserError

MOST_VARIANTS = 50


def train_variants(data: TrainingData, source: Source, options: VariantOptions) -> Trainer:
    """Make a MAP estimate for each group (Gauvain and Lee 1994), which is safe for small groups."""
    pooled, alignments = source
    data.dataset.require_kind(pooled.features, pooled.stored_dim, "the aligning model")
    if pooled.unadapted:
        raise UserError("a speaker-adapted model needs no variants. Start from an unadapted one.")
    numbers, names = groups_of(data.dataset.utterances, [options.by])
    if len(names) > MOST_VARIANTS:
        raise UserError(f"'{options.by}' has {len(names)} values; the limit is {MOST_VARIANTS}.")
    prior = pooled.gmm.own_moments(pooled.gmm.weights * pooled.gmm.sizes[pooled.gmm.pdf_of])
    variants: dict[str, Gmm] = {}
    for name in sorted(names):
        keep = np.array(numbers) == names.index(name)
        part, items = data.subset(keep), np.flatnonzero(keep)
        own = Alignments(alignments.states.take(items), alignments.segments.take(items))
        frames = Frames(part.dataset, pooled.pipeline, cached=True)
        trainer = Trainer(part, frames, pooled, Floors(0.001, 0.01, 0.0))
        trainer.fix([own.pdfs(part.dataset, pooled, shard) for shard in frames.shards])
        for _ in range(options.num_iters):
            moments = trainer.accumulate() + options.prior * prior
            gmm = pooled.gmm.reestimated(moments, trainer.variance_floor(moments), 0.0)
            trainer.model = replace(pooled, gmm=gmm)
        variants[name] = trainer.model.gmm
    trainer.model = replace(pooled, variant_field=options.by, variants=variants)
    trainer.aligned = alignments.aligned
    return trainer
