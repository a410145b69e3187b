"""The feature-finding neural network (Gramss and Strube 1990) selects Gabor filters.

A linear classifier is fitted by least squares. By the substitution rule (Gramss 1991), the filter
whose removal raises its error least gives way to a random new one, again and again.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.features.dataset import Dataset
from icefall_ext.features.gabor import GaborFilters
from icefall_ext.features.gabor_set import BANDS, FRAME_RATE, LONGEST, PARTS, GaborFilter
from icefall_ext.models.labels import MOST_CLASSES, UNLABELLED, frame_classes, sampled
from icefall_ext.models.options import SelectionOptions
from icefall_ext.pipeline import console
from icefall_ext.pipeline.errors import UserError

BATCH = 128  # candidates whose outputs are computed together
RIDGE = 1e-6  # keeps the fit defined when two filters are alike
HALF_WAVES = (1, 3)
EXAMPLES_PER_FILTER = 2


class Examples(NamedTuple):
    outputs: Callable[[Sequence[GaborFilter]], np.ndarray]  # (examples, filters)
    classes: np.ndarray


class Selection(NamedTuple):
    filters: list[GaborFilter]  # the most relevant first
    relevance: list[float]  # the rise in the RMS error without each
    errors: list[float]  # the RMS error at the start, and after each substitution


def find_filters(dataset: Dataset, ctm: Path | None, options: SelectionOptions) -> Selection:
    """Select filters on log mel spectra, from labelled frames or else from isolated words."""
    rng = np.random.default_rng(options.seed)
    if ctm:
        return select_filters(_labelled_frames(dataset, ctm, options, rng), options, rng)
    return select_filters(_isolated_words(dataset, options, rng), options, rng)


def _labelled_frames(
    dataset: Dataset, ctm: Path, options: SelectionOptions, rng: np.random.Generator
) -> Examples:
    classes, _ = frame_classes(ctm, dataset, options.parts)
    classes = sampled(classes, options.max_frames, rng)
    items = np.flatnonzero(classes.where(classes.values != UNLABELLED).lengths)
    spectra, labels = dataset.store.read(dataset.positions[items].tolist()), classes.take(items)
    frames = np.flatnonzero(labels.values != UNLABELLED)
    return Examples(lambda filters: GaborFilters(filters)(spectra, frames), labels.values[frames])


def _isolated_words(
    dataset: Dataset, options: SelectionOptions, rng: np.random.Generator
) -> Examples:
    """Return one example per utterance: the sum of its frames, with its transcript as the class."""
    order = rng.permutation(np.flatnonzero(dataset.lengths))
    items = np.sort(order[np.cumsum(dataset.lengths[order]) <= options.max_frames])
    texts, classes = np.unique(
        [str(dataset.utterances[i].text) for i in items], return_inverse=True
    )
    if not 2 <= len(texts) <= len(items) / 2:
        raise UserError(
            f"{len(items)} utterances of {dataset.directory} have {len(texts)} transcripts, so "
            "they are not a few isolated words. Give --labels, or raise --max-frames."
        )
    spectra = dataset.store.read(dataset.positions[items].tolist())
    return Examples(
        lambda filters: np.add.reduceat(GaborFilters(filters)(spectra), spectra.offsets[:-1]),
        classes,
    )


def random_filter(options: SelectionOptions, rng: np.random.Generator) -> GaborFilter:
    """Return a random filter. Temporal, spectral and spectro-temporal ones are equally likely."""

    def log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def axis(modulated: bool, limits: Sequence[float], most: int) -> tuple[float, float]:
        """Return the cycles per step, and the width in steps."""
        if not modulated:
            return 0.0, round(log_uniform(1, most), 1)
        cycles = log_uniform(*limits)
        return cycles, round(float(np.clip(rng.uniform(*HALF_WAVES) / (2 * cycles), 3, most)), 1)

    kind = rng.integers(3)
    temporal, frames = axis(kind != 0, [hz / FRAME_RATE for hz in options.temporal_hz], LONGEST)
    spectral, bands = axis(kind != 1, options.cycles_per_band, BANDS)
    spectral *= int(rng.choice([-1, 1])) if kind == 2 else 1
    band, part = int(rng.integers(BANDS)), PARTS[rng.integers(len(PARTS))]
    return GaborFilter(
        band, round(temporal * FRAME_RATE, 2), round(spectral, 4), frames, bands, part
    )


class LinearClassifier:
    """This classifier maps standardised features to classes. A feature can be replaced cheaply."""

    def __init__(self, classes: np.ndarray, size: int) -> None:
        _, self._classes, counts = np.unique(classes, return_inverse=True, return_counts=True)
        self._variance = 1 - ((counts / len(classes)) ** 2).sum()  # of all targets together
        self._features = np.zeros((size, len(classes)), np.float32)
        self._gram, self._cross = np.zeros((size, size)), np.zeros((size, len(counts)))

    def put(self, place: int, values: np.ndarray) -> None:
        values = (values - values.mean()) / max(values.std(), 1e-6)
        self._features[place] = values
        self._gram[place] = self._gram[:, place] = self._features @ values / len(values)
        self._cross[place] = np.bincount(self._classes, values) / len(values)

    def errors(self) -> tuple[float, np.ndarray]:
        """Return the RMS error, and what it would be after training again without each feature."""
        inverse = np.linalg.inv(self._gram + RIDGE * np.eye(len(self._gram)))
        weights = inverse @ self._cross
        squared = max(self._variance - (weights * self._cross).sum(), 0.0)
        without = squared + (weights**2).sum(axis=1) / np.abs(np.diag(inverse))
        return float(np.sqrt(squared)), np.sqrt(without)


def select_filters(
    examples: Examples, options: SelectionOptions, rng: np.random.Generator
) -> Selection:
    size, count = options.num_filters, len(examples.classes)
    if count < EXAMPLES_PER_FILTER * size:
        raise UserError(f"{count} examples are too few to choose {size} filters. Give more data.")
    if (classes := len(np.unique(examples.classes))) > MOST_CLASSES:
        raise UserError(f"the labels make {classes} classes; the limit is {MOST_CLASSES}.")
    candidates = [random_filter(options, rng) for _ in range(size + options.substitutions)]
    # One place more than is kept: the newcomer competes with the others.
    classifier, chosen = LinearClassifier(examples.classes, size + 1), candidates[:size] * 2
    spare, errors, starts = size, [], range(0, len(candidates), BATCH)
    for first in console.progress(starts, len(starts), "selecting"):
        outputs = np.ascontiguousarray(examples.outputs(candidates[first : first + BATCH]).T)
        for number, values in enumerate(outputs, first):
            place = number if number < size else spare
            classifier.put(place, values)
            chosen[place] = candidates[number]
            if number >= size - 1:
                error, without = classifier.errors()
                spare = int(without.argmin()) if number >= size else size
                errors.append(float(without[spare]))
    classifier.put(spare, np.zeros(count, np.float32))
    error, without = classifier.errors()
    order = [place for place in np.argsort(-without, kind="stable") if place != spare]
    return Selection([chosen[place] for place in order], (without[order] - error).tolist(), errors)
