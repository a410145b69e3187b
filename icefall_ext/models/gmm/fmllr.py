"""This module adapts to speakers by an affine transform of the features (fMLLR, or CMLLR)."""

from typing import NamedTuple

import numpy as np

from icefall_ext.features.dataset import Adaptation, Frames
from icefall_ext.features.transforms import transform_groups
from icefall_ext.kernels.ragged import ranges
from icefall_ext.models.gmm.kernels import weighted_rows
from icefall_ext.models.gmm.mixtures import Gmm
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.pool import OccupancyOf
from icefall_ext.models.gmm.projections import weigh_silence
from icefall_ext.models.gmm.row_updates import optimise_rows, weighted_scatters
from icefall_ext.models.options import FmllrOptions

SOLVED_AT_ONCE = 32


class Statistics(NamedTuple):
    quadratic: np.ndarray  # (dim, dim + 1, dim + 1)
    linear: np.ndarray  # (dim, dim + 1)
    frames: float

    def plus(self, other: "Statistics") -> "Statistics":
        return Statistics(*(a + b for a, b in zip(self, other, strict=True)))  # type: ignore[operator]


def _prior(gmm: Gmm, frames: float) -> Statistics:
    """Return the statistics of frames drawn from the model, whose best transform is the identity.

    With them a few seconds of speech give a small transform, where Kaldi gives none or a wild one.
    """
    counts = gmm.weights * frames / gmm.weights.sum()
    weights = counts[:, None] / gmm.variances
    extended = np.column_stack([gmm.means, np.ones(len(counts))])
    quadratic = weighted_scatters(extended.astype(np.float32), weights.astype(np.float32))
    diagonal = np.arange(gmm.dim)
    quadratic[:, diagonal, diagonal] += weights.T @ gmm.variances
    return Statistics(quadratic, (weights * gmm.means).T @ extended, frames)


def estimate_adaptation(
    frames: Frames, model: Model, occupancy: OccupancyOf, options: FmllrOptions
) -> Adaptation:
    """Estimate transforms of the unadapted features towards ``model.gmm``.

    The Gaussians' posteriors come from the features as they stand, adapted or not.
    """
    gmm, silence = model.gmm, model.silence_pdfs
    current = gmm if frames.adaptation else model.unadapted or gmm
    group = transform_groups(frames.dataset.utterances, options.adapt_by or ["speaker"])
    table = np.hstack([1 / gmm.variances, gmm.means / gmm.variances]).astype(np.float32)

    def work(shard: range) -> dict[int, Statistics]:
        features = frames.unadapted(shard)
        adapted = frames.adaptation.apply(features, shard) if frames.adaptation else features
        weighed = weigh_silence(occupancy(shard), silence, options.silence_weight)
        posteriors, _ = current.posteriors(adapted.values, weighed)
        size = len(features.values)
        precisions, scaled_means = np.split(weighted_rows(*posteriors, table, size), 2, axis=1)
        counts = np.bincount(posteriors.frame, posteriors.weight, size)
        extended = np.column_stack([features.values, np.ones(size, np.float32)])
        groups, found = group[shard.start : shard.stop], {}
        for number in np.unique(groups).tolist():
            own = groups == number
            rows = ranges(features.offsets[:-1][own], features.lengths[own])
            scatters = weighted_scatters(extended[rows], precisions[rows])
            found[number] = Statistics(
                scatters, scaled_means[rows].T @ extended[rows], counts[rows].sum()
            )
        return found

    last_utterance = np.zeros(group.max() + 1, int)
    np.maximum.at(last_utterance, group, np.arange(len(group)))
    matrices = np.empty((len(last_utterance), gmm.dim, gmm.dim + 1), np.float32)
    prior = _prior(gmm, options.fmllr_prior)
    # A group's statistics are large, so they are kept only until its last shard has passed.
    pending: dict[int, Statistics] = {}
    for shard, found in zip(frames.shards, frames.map(work), strict=True):
        for number, statistics in found.items():
            pending[number] = pending.get(number, prior).plus(statistics)
        complete = [number for number in pending if last_utterance[number] < shard.stop]
        if len(complete) >= SOLVED_AT_ONCE or shard.stop == len(group):
            ready = [pending.pop(number) for number in complete]
            solved = frames.dataset.executor.map(lambda sums: optimise_rows(*sums), ready)
            matrices[complete] = list(solved)
    return Adaptation(group, matrices)
