"""This module estimates LDA, and MLLT (Gales 1999, semi-tied covariances)."""

from dataclasses import replace

import numpy as np

from icefall_ext.features.dataset import Frames
from icefall_ext.models.gmm.kernels import weighted_rows
from icefall_ext.models.gmm.mixtures import Gmm, sum_moments
from icefall_ext.models.gmm.pool import OccupancyOf, Pool, sampled
from icefall_ext.models.gmm.row_updates import optimise_rows, weighted_scatters
from icefall_ext.models.trainer import Trainer
from icefall_ext.pipeline.errors import UserError
from icefall_ext.search.interface import Occupancy

MLLT_FRAMES = 50_000  # of speech, which are ample for one square matrix


def weigh_silence(occupancy: Occupancy, silence: np.ndarray, weight: float) -> Occupancy:
    factors = np.where(silence, np.float32(weight), np.float32(1))
    weights = occupancy.weight * factors[occupancy.column]
    keep = weights > 0
    return Occupancy(occupancy.frame[keep], occupancy.column[keep], weights[keep])


def estimate_lda(
    frames: Frames, classes: OccupancyOf, silence: np.ndarray, dim: int, smoothing: float = 0.0
) -> np.ndarray:
    """Return the (dim, input dim) LDA matrix for the pdfs of speech, which whitens within them.

    ``smoothing`` times each input's variance is added to its variance within the pdfs.
    """

    def work(shard: range) -> list[np.ndarray]:
        values, speech = frames[shard].values, weigh_silence(classes(shard), silence, 0.0)
        weights = np.bincount(speech.frame, speech.weight, len(values))
        rows = values[weights > 0] * np.sqrt(weights[weights > 0, None])
        return [sum_moments(values, speech, len(silence))[:, : 1 + frames.dim], rows.T @ rows]

    moments, scatter = frames.total(work)
    counts, sums = moments[moments[:, 0] > 0, 0], moments[moments[:, 0] > 0, 1:]
    if len(counts) < 2:
        raise UserError("LDA needs aligned speech, and the alignments hold almost none.")
    mean = sums.sum(axis=0) / counts.sum()
    explained = sums.T @ (sums / counts[:, None]) / counts.sum()
    within, between = scatter / counts.sum() - explained, explained - np.outer(mean, mean)
    within += smoothing * np.diag(np.diag(within + between))
    within += 1e-6 * (np.trace(within) / len(within) + 1e-6) * np.eye(len(within))
    whiten = np.linalg.inv(np.linalg.cholesky(within))
    _, directions = np.linalg.eigh(whiten @ between @ whiten.T)
    return with_fixed_signs(directions[:, ::-1][:, :dim].T @ whiten)


def with_fixed_signs(matrix: np.ndarray) -> np.ndarray:
    """Return the rows with their largest entries positive.

    An eigenvector's sign is arbitrary, and the direction of a Gaussian's split follows it.
    """
    return matrix * np.sign(matrix[np.arange(len(matrix)), np.abs(matrix).argmax(axis=1)])[:, None]


def apply_mllt(trainer: Trainer) -> None:
    """Rotate the features and the means, so that diagonal covariances fit speech best.

    The variances follow with the next update.
    """
    model, frames, gmm = trainer.model, trainer.frames, trainer.model.gmm
    precisions, silence = 1 / gmm.variances, model.silence_pdfs
    table = precisions.astype(np.float32)
    shares = ~silence * min(MLLT_FRAMES / max(trainer.pdf_counts[~silence].sum(), 1), 1)

    def work(shard: range) -> list[np.ndarray]:
        values, speech = frames[shard].values, sampled(trainer.occupancy(shard), shares)
        posteriors, _ = gmm.posteriors(values, speech)
        scatters = weighted_scatters(values, weighted_rows(*posteriors, table, len(values)))
        return [scatters, sum_moments(values, posteriors, len(gmm.weights))]

    scatters, moments = frames.total(work)
    counts, sums = moments[:, 0], moments[:, 1 : 1 + gmm.dim]
    # From scatter about the origin to scatter about each Gaussian's mean.
    halves = sums - counts[:, None] * gmm.means / 2
    for row, scatter in enumerate(scatters):
        cross = (precisions[:, row, None] * gmm.means).T @ halves
        scatter -= cross + cross.T
        scatter += 1e-4 * counts.sum() * np.diag(precisions[:, row].mean() * gmm.variances.mean(0))
    rotation = optimise_rows(scatters, np.zeros((gmm.dim, gmm.dim)), counts.sum())
    pipeline = replace(model.pipeline, matrix=rotation @ model.pipeline.matrix)
    gmm = replace(model.gmm, means=model.gmm.means @ rotation.T)
    trainer.model = replace(model, pipeline=pipeline, gmm=gmm)
    trainer.transform(Frames(trainer.data.dataset, pipeline, cached=True))


def apply_lda(trainer: Trainer, dim: int, context: int) -> None:
    """Continue training on spliced and projected features. Each Gaussian keeps its frames.

    The variance floor stands for noise that the training data lacks. So LDA counts it within the
    pdfs, and from here on the floor is that share of the variance within them.
    """
    model, before, dataset = trainer.model, trainer.frames, trainer.data.dataset
    spliced = replace(model.pipeline, splice=(context, context), matrix=None)
    occupancy = dict(zip(before.shards, before.map(trainer.occupancy), strict=True))
    matrix = estimate_lda(
        Frames(dataset, spliced),
        occupancy.__getitem__,
        model.silence_pdfs,
        dim,
        trainer.floors.variance,
    )
    after = Frames(dataset, replace(spliced, matrix=matrix), cached=True)

    pool = Pool(before, occupancy.__getitem__, np.ones(model.tree.num_pdfs), after.__getitem__)
    moments, _ = pool.moments(model.gmm)
    flat = Gmm.flat(len(moments), moments.sum(axis=0))
    gmm = replace(model.gmm, means=flat.means, variances=flat.variances)
    trainer.model = replace(model, pipeline=after.pipeline, gmm=gmm)
    trainer.transform(after)
    trainer.floors = replace(trainer.floors, whitened=True)
    trainer.maximise(moments)
