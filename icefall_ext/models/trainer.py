"""This module trains every kind of GMM-HMM by expectation and maximisation."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from icefall_ext.data.utterance import LONGEST_UTTERANCE
from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.lang.lang_dir import Lang
from icefall_ext.models.acoustic import AcousticModel
from icefall_ext.models.aligner import Aligner, by_transition
from icefall_ext.models.gmm.mixtures import (
    GaussianMoments,
    every_frame,
    sum_moments,
    unpack_moments,
)
from icefall_ext.models.gmm.model import Model
from icefall_ext.models.gmm.pool import Pool
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError, refuse
from icefall_ext.pipeline.executor import Executor
from icefall_ext.search.interface import Occupancy, Posteriors, as_posteriors
from icefall_ext.search.options import SearchOptions
from icefall_ext.search.types import NO_BAND

SETTLED_GAIN = 1.0  # per frame; a pass that gains less log likelihood hardly moves the alignments
FREE_EVERY = 3  # passes, in one of which an alignment may jump, however settled it seemed


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    lang: Lang
    transcripts: list[tuple[int, ...]]
    search: SearchOptions
    lang_dir: Path
    herest_beams: tuple[float, ...] = ()

    @classmethod
    def read(
        cls, data: Path, lang_dir: Path, search: SearchOptions, executor: Executor
    ) -> "TrainingData":
        dataset, lang = Dataset.read(data, executor, need_text=True), Lang.read(lang_dir)
        too_long = dataset.lengths * dataset.kind.frame_shift > LONGEST_UTTERANCE + 1
        refuse(
            [dataset.utterances[item].id for item in np.flatnonzero(too_long)],
            f"{data} has features of over {LONGEST_UTTERANCE:.0f} s. Cut these into utterances:",
        )
        transcripts = lang.numbered(u.words for u in dataset.utterances)
        return cls(dataset, lang, transcripts, search, lang_dir)

    def subset(self, keep: np.ndarray) -> "TrainingData":
        transcripts = [self.transcripts[item] for item in np.flatnonzero(keep)]
        return replace(self, dataset=self.dataset.subset(keep), transcripts=transcripts)

    def aligner(self, model: AcousticModel) -> Aligner:
        lang = self.lang.for_model(model.topology)
        return Aligner(
            self.transcripts, lang, model.topology, model.tree, self.search, self.herest_beams
        )


@dataclass(frozen=True)
class Floors:
    """These floors keep the estimates sound where data is scarce."""

    variance: float  # share of the global variance
    transition: float
    occupancy: float  # below which a Gaussian is removed
    variance_smoothing: float = 0.0
    whitened: bool = False  # the variance's floor is then a share of 1


def global_moments(frames: Frames) -> np.ndarray:
    def work(shard: range) -> list[np.ndarray]:
        values = frames[shard].values
        return [sum_moments(values, every_frame(np.zeros(len(values), int)), 1)[0]]

    return frames.total(work)[0]


def require_some_aligned(aligned: np.ndarray, dataset: Dataset) -> None:
    if not aligned.any():
        raise UserError(
            f"no utterance of {dataset.directory} has as many frames as its transcript has states. "
            "Check the transcripts and the sample rate, or use fewer states."
        )


class Trainer:
    """A trainer holds a model and improves it.

    After ``realign`` or ``fix``, passes use those alignments (Viterbi training). Otherwise each
    pass runs forward-backward with the present model (Baum-Welch).
    """

    def __init__(self, data: TrainingData, frames: Frames, model: Model, floors: Floors) -> None:
        self.data, self.frames, self.model, self.floors = data, frames, model, floors
        self.aligner = data.aligner(model)
        self.aligned = np.ones(len(data.transcripts), bool)
        self.pdf_counts = np.zeros(model.tree.num_pdfs)  # frames in the last pass
        self.log_likelihoods: list[float] = []  # per frame, before each update
        self.earlier: list[Model] = []  # after each iteration but the last, if they are to be kept
        self.fixed: dict[range, Occupancy] = {}  # by shard; empty for Baum-Welch
        self._most_frames = np.full(model.tree.num_pdfs, np.inf)
        self._pool: Pool | None = None
        self._bands: dict[range, np.ndarray] = {}  # of the last pass, once alignments have settled

    def sample(self, most_frames: np.ndarray | float) -> None:
        """Let passes over fixed alignments read only about this many frames of each pdf."""
        self._most_frames[:], self._pool = most_frames, None

    def transform(self, frames: Frames) -> None:
        """Continue training on these features, or on the same ones after a new adaptation."""
        self.frames, self._pool = frames, None

    def restructure(self, data: TrainingData, model: Model) -> None:
        """Continue training with other transcripts, arcs or beams."""
        self.data, self.model, self.aligner = data, model, data.aligner(model)
        self._bands = {}

    def use(self, data: TrainingData, frames: Frames) -> None:
        """Continue training on other utterances, which are yet to be aligned."""
        self.frames = frames
        self.restructure(data, self.model)
        self.fix([])

    def fix(self, occupancy: list[Occupancy]) -> None:
        """Use this occupancy of each shard from now on, or Baum-Welch if the list is empty."""
        self.fixed = dict(zip(self.frames.shards, occupancy, strict=False))
        self._pool = None

    def occupancy(self, shard: range) -> Occupancy:
        if self.fixed:
            return self.fixed[shard]
        return self._forward_backward(shard, self.frames[shard]).occupancy

    def _forward_backward(self, shard: range, features: Ragged) -> Posteriors:
        model = self.model
        band = self._bands.get(shard, NO_BAND)
        return self.aligner.forward_backward(shard, features, model.topology, model.gmm.score, band)

    def _update_transitions(self, counts: np.ndarray, totals: list[np.ndarray]) -> None:
        self.aligned = np.isfinite(np.concatenate(totals))
        require_some_aligned(self.aligned, self.data.dataset)
        topology = self.model.topology.reestimated(counts, self.floors.transition)
        self.model = replace(self.model, topology=topology)

    def realign(self, boost_silence: float = 1.0) -> None:
        gmm = self.model.gmm.boosted(self.model.silence_pdfs, boost_silence)
        topology = self.model.topology

        def search(shard: range) -> Posteriors:
            features = self.frames[shard]
            graphs, paths = self.aligner.viterbi(shard, features, topology, gmm.score)
            return by_transition(as_posteriors(graphs, paths, features.offsets), graphs, topology)

        self.fix([])
        totals, occupancy, counts, _ = zip(*self.frames.map(search), strict=True)
        self.fix(list(occupancy))
        self._update_transitions(np.sum(counts, axis=0), list(totals))

    def _pooled(self) -> Pool:
        if self._pool is None:
            size = len(self._most_frames)
            counts = sum(np.bincount(own.column, minlength=size) for own in self.fixed.values())
            shares = np.minimum(self._most_frames / np.maximum(counts, 1), 1)
            self._pool = Pool(self.frames, self.fixed.__getitem__, shares)
        return self._pool

    def accumulate(self) -> np.ndarray:
        """Return each Gaussian's moments from one pass. Baum-Welch also updates the transitions."""
        gmm, frames = self.model.gmm, self.frames

        def search_and_weigh(shard: range) -> tuple[np.ndarray, ...]:
            features = frames[shard]
            totals, occupancy, counts, band = self._forward_backward(shard, features)
            # With one Gaussian per pdf, the pdfs' posteriors are already the Gaussians'.
            if gmm.sizes.max() == 1:
                sums = sum_moments(features.values, occupancy, len(gmm.weights))
            else:
                sums = GaussianMoments(gmm).add(features.values, occupancy).sums
            return totals, sums, counts, band if self.data.herest_beams else NO_BAND

        bands = []
        if self.fixed:
            moments, likelihood = self._pooled().moments(gmm)
        else:
            moments, totals = np.zeros((len(gmm.weights), 1 + 2 * gmm.dim)), []
            counts = np.zeros(len(self.model.topology.probabilities))
            for own_totals, own_moments, own_counts, band in frames.map(search_and_weigh):
                totals.append(own_totals)
                bands.append(band)
                moments += own_moments
                counts += own_counts
            self._update_transitions(counts, totals)
            likelihood = np.concatenate(totals)[self.aligned].sum()
        self.pdf_counts = gmm.per_pdf(moments[:, 0])
        self.log_likelihoods.append(float(likelihood / self.pdf_counts.sum()))
        gains = np.diff(self.log_likelihoods)
        settled = len(gains) > 2 and gains[-1] < SETTLED_GAIN and len(gains) % FREE_EVERY
        self._bands = dict(zip(frames.shards, bands, strict=False)) if settled else {}
        console.log(
            f"pass {len(self.log_likelihoods)}: log likelihood {self.log_likelihoods[-1]:.5f} per "
            f"frame over {self.pdf_counts.sum():.0f} frames, {self.model.size}"
        )
        return moments

    def variance_floor(self, moments: np.ndarray) -> np.ndarray:
        whole = unpack_moments(moments.sum(axis=0))[2]
        return self.floors.variance * (np.ones_like(whole) if self.floors.whitened else whole)

    def update(self) -> None:
        self.maximise(self.accumulate())

    def maximise(self, moments: np.ndarray) -> None:
        gmm = self.model.gmm.reestimated(
            moments,
            self.variance_floor(moments),
            self.floors.occupancy,
            self.floors.variance_smoothing,
        )
        self.model = replace(self.model, gmm=gmm)

    def split(self, sizes: np.ndarray) -> None:
        self.model = replace(self.model, gmm=self.model.gmm.split(sizes))
