"""This module computes phoneme similarities by linear discriminants over consecutive frames."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from icefall_ext.features.dataset import Dataset, Frames
from icefall_ext.features.index import FeatureKind
from icefall_ext.features.transforms import FeaturePipeline
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.models.labels import UNLABELLED, read_segments, unlabelled
from icefall_ext.models.templates.options import FORMAT_VERSION, PHONEMES, PhonemeOptions, files_of
from icefall_ext.pipeline.arrays import read_arrays, write_arrays
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import read_versioned, write_json

Unit = tuple[str, int]  # a phoneme, and which of its parts
MOST_EVIDENCE = 2.0  # nats for or against speech that one frame can give
MOST_PHONEMES = 500


@dataclass(frozen=True)
class PhonemeModels:
    """These Gaussians share a covariance. There is one for each unit, and the last is silence."""

    features: FeatureKind
    options: PhonemeOptions
    units: list[Unit]
    weights: np.ndarray  # (frames * dimensions, units + 1)
    biases: np.ndarray  # -inf for silence if the labels had none

    @property
    def stored_dim(self) -> int:
        return len(self.weights) // self.options.frames

    def similarities(self, spliced: Ragged) -> list[np.ndarray]:
        """Return, for each token, (frames of the word, units) similarities in rows of length 1."""
        scores = self.options.sharpness * (spliced.values @ self.weights + self.biases)
        best = scores[:, :-1].max(axis=1, keepdims=True)
        values = np.exp(scores[:, :-1] - best)
        values /= np.linalg.norm(values, axis=1, keepdims=True)
        speech = np.clip(best[:, 0] - scores[:, -1], -MOST_EVIDENCE, MOST_EVIDENCE)
        tokens = zip(spliced.with_values(values), spliced.with_values(speech), strict=True)
        nothing = np.zeros((1, len(self.units)), np.float32)
        return [own[word_span(evidence)] if len(own) else nothing for own, evidence in tokens]

    def write(self, directory: Path) -> None:
        description, arrays = files_of(directory, PHONEMES)
        stored = {"features": asdict(self.features), "options": asdict(self.options)}
        write_json(description, {"format_version": FORMAT_VERSION, **stored, "units": self.units})
        write_arrays(arrays, {"weights": self.weights, "biases": self.biases})

    @classmethod
    def read(cls, directory: Path) -> "PhonemeModels":
        description, arrays = files_of(directory, PHONEMES)
        stored = read_versioned(description, "phoneme models", FORMAT_VERSION, "Train them first.")
        features, options = FeatureKind(**stored["features"]), PhonemeOptions(**stored["options"])
        return cls(features, options, list(map(tuple, stored["units"])), **read_arrays(arrays))


def spliced_frames(dataset: Dataset, options: PhonemeOptions) -> Frames:
    before = (options.frames - 1) // 2
    return Frames(
        dataset, FeaturePipeline(options.cmvn, splice=(before, options.frames - 1 - before))
    )


def word_span(evidence: np.ndarray) -> slice:
    """Return the run of frames with the most evidence for speech, or all if none has any."""
    sums = np.append(0, np.cumsum(evidence))
    end = int(np.argmax(sums - np.minimum.accumulate(sums)))
    return slice(int(np.argmin(sums[:end])), end) if end else slice(None)


def train_phonemes(dataset: Dataset, ctm: Path, options: PhonemeOptions) -> PhonemeModels:
    segments = read_segments(ctm, dataset)
    phonemes = sorted({segment.label for segment in segments} - {options.silence})
    if not 0 < len(phonemes) <= MOST_PHONEMES:
        raise UserError(f"{ctm} labels {len(phonemes)} phonemes. Give 1 to {MOST_PHONEMES}.")
    units = [(phoneme, part) for phoneme in phonemes for part in range(options.parts)]
    first_unit = {phoneme: number * options.parts for number, phoneme in enumerate(phonemes)}
    frames, classes = spliced_frames(dataset, options), unlabelled(dataset)
    for segment in segments:
        times, part = segment.split_evenly(options.parts, dataset.lengths[segment.item], 0.5)
        first = first_unit.get(segment.label)
        classes[segment.item][times] = len(units) if first is None else first + part

    def moments(shard: range) -> list[np.ndarray]:
        unit = classes.part(shard).values
        values = frames[shard].values[unit != UNLABELLED].astype(float)
        members = np.eye(len(units) + 1)[unit[unit != UNLABELLED]]
        return [members.sum(axis=0), members.T @ values, values.T @ values]

    counts, sums, squares = frames.total(moments)
    means = sums / np.maximum(counts, 1)[:, None]
    covariance = (squares - sums.T @ means) / counts.sum()
    diagonal = np.diag(np.diag(covariance) + 1e-6)
    weights = np.linalg.solve(covariance + options.shrinkage * (diagonal - covariance), means.T)
    biases = np.where(counts > 0, -0.5 * (means.T * weights).sum(axis=0), -np.inf)
    return PhonemeModels(dataset.kind, options, units, weights.astype("f"), biases.astype("f"))
