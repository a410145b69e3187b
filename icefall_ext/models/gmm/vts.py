"""This module adapts clean GMMs to each utterance's noise and channel by a vector Taylor series.

It follows Li, Deng, Yu, Gong and Acero (2007). They estimate the noise from a first decoding, and
we from one small mixture of all speech, so the model needs no graph and no second search.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.features.front_ends import Mfcc
from icefall_ext.kernels.ragged import Ragged, row_ids
from icefall_ext.lang.graph import Graphs
from icefall_ext.models.acoustic import AcousticModel, Arrays
from icefall_ext.models.gmm.heavy_tails import score_into
from icefall_ext.models.gmm.mixtures import GaussianMoments, Gmm, every_frame, unpack_moments
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.pool import Pool
from icefall_ext.models.options import VtsOptions
from icefall_ext.models.trainer import global_moments
from icefall_ext.pipeline.errors import UserError
from icefall_ext.search.interface import Occupancy, Scores

QUIET_SHARE = 0.1  # of an utterance's frames, which give the first estimate of its noise
CENTRING_PASSES = 2  # for the first estimate of the channel; more would push speech under the noise
PRIOR_FRAMES = 50.0  # that hold each estimate near its start
# model.json holds these. A model that lacks one was made with the value here.
SETTINGS = {
    "exponent": 0.5,
    "iterations": 3,
    "edge_frames": 20,
    "variance_scale": 1.0,
    "degrees_of_freedom": 0.0,
}
FRAMES_PER_GAUSSIAN, PASSES_PER_SPLIT = 1000, 4  # in training the mixture of all speech
GAUSSIANS_AT_ONCE = 4000  # whose Jacobians stay in the cache


class Distortion(NamedTuple):
    """This holds the noise and the channel of some utterances."""

    noise: np.ndarray  # (utterances, cepstra)
    channel: np.ndarray  # the same shape
    variances: (
        np.ndarray
    )  # of the noise, as (utterances, cepstra, statics and each order of deltas)


@dataclass(frozen=True)
class VtsModel(AcousticModel):
    kind = "vts"
    gmm: Gmm
    speech: Gmm  # one mixture for all frames
    basis: np.ndarray  # (bands, cepstra): from log mel powers to the cepstra
    exponent: float  # speech and noise add in their powers to this
    iterations: int
    edge_frames: int  # of pause at each end of an utterance, or 0 if it may have none
    variance_scale: float  # of the noise's estimated variances
    degrees_of_freedom: float  # of the Student's t that replaces each Gaussian, or 0 for none

    @classmethod
    def of(cls, source: Model, dataset: Dataset, options: VtsOptions) -> "VtsModel":
        from icefall_ext.features.kaldi import cepstral_basis

        pipeline, kind = source.pipeline, source.features
        if kind.front_end != Mfcc.name or kind.options["use_energy"]:
            raise UserError("VTS needs a GMM on the front end mfcc, with --use-energy false.")
        is_projected = pipeline.matrix is not None or pipeline.tandem or any(pipeline.splice)
        if pipeline.norm_vars or is_projected or source.unadapted or source.variants:
            raise UserError("VTS needs one GMM on cepstra and deltas, with --norm-vars false.")
        own = {field.name: getattr(source, field.name) for field in fields(AcousticModel)}
        own["history"] = []  # its training cannot be repeated
        speech = _one_mixture(Frames(dataset, pipeline, cached=True), options.gaussians)
        basis = cepstral_basis(Mfcc(**kind.options))
        return cls(
            **own,
            gmm=source.gmm.boosted(source.silence_pdfs, options.boost_silence),
            speech=speech,
            basis=basis,
            exponent=options.exponent,
            iterations=options.num_iters,
            edge_frames=options.edge_frames,
            variance_scale=options.variance_scale,
            degrees_of_freedom=options.degrees_of_freedom,
        )

    @property
    def dim(self) -> int:
        return self.gmm.dim

    @property
    def size(self) -> str:
        return f"{self.tree.num_pdfs} pdfs, {len(self.gmm.weights)} Gaussians"

    def score(self, features: Ragged, graphs: Graphs, graph: np.ndarray) -> Scores:
        scores, gmm = Scores.empty(graphs, graph, features.offsets), self.gmm
        step = max(GAUSSIANS_AT_ONCE // len(self.speech.weights), 1)
        for first in range(0, len(features), step):
            items = range(first, min(first + step, len(features)))
            found = self.distortion(features.part(items))
            for k, item in enumerate(items):
                means, variances, _ = self._distorted(gmm, Distortion(*(a[[k]] for a in found)))
                adapted = Gmm(gmm.offsets, gmm.weights, _flat(means), _flat(variances))
                own = adapted.score(features.part(range(item, item + 1)), graphs, graph[[item]])
                score_into(scores, item, graphs, own, float(self.degrees_of_freedom))
        return scores

    def distortion(self, features: Ragged) -> Distortion:
        """Estimate each utterance's noise and channel by EM."""
        count, size, cepstra = len(features), len(self.speech.weights), self.basis.shape[1]
        spread = _stacked(self.speech.weights @ self.speech.variances, cepstra)
        found = start = self._first_estimate(features, spread)
        # Each utterance is one pdf, whose Gaussians are those of speech under its distortion.
        every = every_frame(row_ids(features.offsets))
        offsets, weights = size * np.arange(count + 1), np.tile(self.speech.weights, count)
        for _ in range(self.iterations):
            means, variances, by_noise = self._distorted(self.speech, found)
            gmm = Gmm(offsets, weights, _flat(means), _flat(variances))
            moments = GaussianMoments(gmm).add(features.values, every).sums
            frames, *seen = unpack_moments(moments.reshape(count, size, -1))
            frames = frames[..., None, None].astype("f")
            gaps, scatter = _stacked(seen[0], cepstra) - means, _stacked(seen[1], cepstra)

            # One Gauss-Newton step moves the noise and the channel together.
            both = np.concatenate([by_noise, np.eye(cepstra, dtype="f") - by_noise], axis=3)
            weighted = (both * (frames / variances)[..., :1]).reshape(count, -1, 2 * cepstra)
            weighted, both = weighted.swapaxes(1, 2), both.reshape(count, -1, 2 * cepstra)
            prior = np.tile(PRIOR_FRAMES / spread[:, 0], 2)
            moved = np.hstack([found.noise - start.noise, found.channel - start.channel])
            slopes = weighted @ gaps[..., 0].reshape(count, -1, 1) - (prior * moved)[..., None]
            steps = np.linalg.solve(weighted @ both + np.diag(prior), slopes)[..., 0].astype("f")

            # A variance grows by the ratio of the squared errors to those that it predicts.
            shares = np.square(by_noise).reshape(count, -1, cepstra).swapaxes(1, 2)
            had, expected = (
                shares @ (frames * part).reshape(count, size * cepstra, -1) * found.variances
                for part in ((scatter + gaps**2) / variances**2, 1 / variances)
            )
            had += PRIOR_FRAMES * start.variances / found.variances
            found = Distortion(
                found.noise + steps[:, :cepstra],
                found.channel + steps[:, cepstra:],
                found.variances * had / (expected + PRIOR_FRAMES),
            )
        return found._replace(variances=found.variances * np.float32(self.variance_scale))

    def _first_estimate(self, features: Ragged, spread: np.ndarray) -> Distortion:
        """Take each utterance's noise from its edges, or else from its quietest frames."""
        cepstra, edge, noise, variances = self.basis.shape[1], self.edge_frames, [], []
        for frames in features:
            frames = frames if len(frames) else self.speech.means
            quiet = np.argsort(frames[:, 0])[: 1 + int(QUIET_SHARE * len(frames))]
            pauses = np.vstack([frames[:edge], frames[-edge:]]) if edge else frames[quiet]
            pauses = _stacked(pauses, cepstra)
            noise.append(pauses[..., 0].mean(axis=0))
            pauses[..., 0] -= noise[-1]
            total = np.square(pauses).sum(axis=0) + PRIOR_FRAMES * spread
            variances.append(total / (len(pauses) + PRIOR_FRAMES))
        found = Distortion(np.array(noise), np.zeros_like(noise), np.array(variances))
        return found if self.pipeline.cmvn == "none" else self._centred(found)

    def _centred(self, by: Distortion) -> Distortion:
        """Move the channel so that distorted speech has the mean 0, as normalised features do."""
        for _ in range(CENTRING_PASSES):
            means = self._distorted(self.speech, by)[0][..., 0]
            by = by._replace(channel=by.channel - self.speech.weights.astype("f") @ means)
        return by

    def _distorted(self, gmm: Gmm, by: Distortion) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the means and variances, as (utterances, Gaussians, cepstra, orders).

        Also return how each mean of the cepstra changes with the noise's.
        """
        cepstra, (basis, inverse, products) = self.basis.shape[1], self._matrices
        clean, spread = _stacked(gmm.means, cepstra), _stacked(gmm.variances, cepstra)
        speech = clean[..., 0] + by.channel[:, None]
        excess = (by.noise[:, None] - speech) @ inverse * np.float32(self.exponent)
        added = np.maximum(excess, 0) + np.log(1 + np.exp(-np.abs(excess)))
        by_noise = (np.exp(excess - added) @ products).reshape(*speech.shape, cepstra)
        by_speech = np.eye(cepstra, dtype="f") - by_noise
        means = by_speech @ clean
        means[..., 0] = speech + added @ basis / np.float32(self.exponent)
        from_noise = np.square(by_noise).reshape(len(speech), -1, cepstra) @ by.variances
        return means, np.square(by_speech) @ spread + from_noise.reshape(means.shape), by_noise

    @cached_property
    def _matrices(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the basis, its inverse, and each band's part of the Jacobian in a row."""
        inverse = np.linalg.pinv(self.basis.astype(float)).astype("f")
        products = self.basis[:, :, None] * inverse.T[:, None, :]
        return self.basis, inverse, products.reshape(len(products), -1)

    def own_parts(self) -> tuple[dict[str, Any], Arrays]:
        arrays = {"basis": self.basis, **self.gmm.to_arrays("gmm")}
        settings = {name: getattr(self, name) for name in SETTINGS}
        return settings, arrays | self.speech.to_arrays("speech")

    @classmethod
    def own_fields(cls, stored: dict[str, Any], arrays: Arrays) -> dict[str, Any]:
        mixtures = {name: Gmm.from_arrays(arrays, name) for name in ("gmm", "speech")}
        settings = {name: stored.get(name, value) for name, value in SETTINGS.items()}
        return mixtures | settings | {"basis": arrays["basis"]}


def _stacked(values: np.ndarray, cepstra: int) -> np.ndarray:
    """Turn the last axis, of cepstra and then their deltas, into the two (cepstra, orders)."""
    return values.reshape(*values.shape[:-1], -1, cepstra).swapaxes(-1, -2).astype("f", order="C")


def _flat(values: np.ndarray) -> np.ndarray:
    """Undo ``_stacked``, with a row for each Gaussian of each utterance."""
    return values.swapaxes(-1, -2).reshape(values.shape[0] * values.shape[1], -1)


def _one_mixture(frames: Frames, size: int) -> Gmm:
    """Train one mixture on all frames, doubling its Gaussians up to ``size``."""

    def every(shard: range) -> Occupancy:
        count = frames.dataset.lengths[shard.start : shard.stop].sum()
        return every_frame(np.zeros(count, int))

    whole = global_moments(frames)
    pool = Pool(frames, every, np.array([min(FRAMES_PER_GAUSSIAN * size / whole[0], 1)]))
    gmm, floor = Gmm.flat(1, whole), 0.01 * unpack_moments(whole)[2]
    for power in range(1, (size - 1).bit_length() + 1):
        gmm = gmm.split(np.array([min(2**power, size)]))
        for _ in range(PASSES_PER_SPLIT):
            gmm = gmm.reestimated(pool.moments(gmm)[0], floor, 10.0)
    return gmm
