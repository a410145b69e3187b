"""This module maps the labelled segments of a CTM file to the frames of a data set."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from icefall_ext.data.ctm import read_marks
from icefall_ext.data.speeds import SPEED
from icefall_ext.features.dataset import Dataset
from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.pipeline.errors import UserError
from icefall_ext.pipeline.files import to_nfc

UNLABELLED = -1
MOST_CLASSES = 1000


class Segment(NamedTuple):
    item: int  # the utterance's place in the data set
    first: int
    end: int  # may lie past the utterance's last frame
    label: str
    where: str

    def split_evenly(
        self, parts: int, length: int, point: float = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the segment's frames in an utterance of this length, and the part of each.

        The segment is split into equal parts. A frame belongs where its ``point`` lies, which is 0
        for its start and 0.5 for its middle.
        """
        times = np.arange(self.first, min(self.end, length))
        return times, ((times - self.first + point) * parts // (self.end - self.first)).astype(int)


def read_segments(ctm: Path, dataset: Dataset) -> list[Segment]:
    """Return the segments that label frames of the data set.

    A noisy or speed-perturbed copy takes its source's labels.
    """
    dataset.kind.require_all_frames(dataset.directory, f"use the times of {ctm}")
    places = defaultdict(list)
    for place, utterance in enumerate(dataset.utterances):
        places[to_nfc(utterance.id)].append((place, 0.0, 1.0))
        if source := utterance.conditions.get("source_id"):
            onset, speed = utterance.conditions.get("onset", 0), utterance.conditions.get(SPEED, 1)
            places[to_nfc(source)].append((place, float(onset), float(speed)))
    shift, segments = dataset.kind.frame_shift, []
    for mark in read_marks(ctm):
        for place, delay, pace in places.get(mark.utterance, ()):
            first, end = (round((delay + t / pace) / shift) for t in (mark.start, mark.end))
            if first < min(end, dataset.lengths[place]):
                segments.append(Segment(place, first, end, mark.label, mark.where))
    if not segments:
        raise UserError(f"{ctm} labels no frame of {dataset.directory}. Are its times in seconds?")
    return segments


def unlabelled(dataset: Dataset) -> Ragged:
    return Ragged(np.full(dataset.lengths.sum(), UNLABELLED), offsets_of(dataset.lengths))


def frame_classes(ctm: Path, dataset: Dataset, parts: int) -> tuple[Ragged, list[str]]:
    """Return each frame's class or UNLABELLED, and the class names, ``parts`` for each label."""
    segments = read_segments(ctm, dataset)
    labels = {label: n for n, label in enumerate(sorted({s.label for s in segments}))}
    if len(labels) < 2:
        raise UserError(f"{ctm} has only one label for {dataset.directory}: nothing to tell apart.")
    classes = unlabelled(dataset)
    for segment in segments:
        times, part = segment.split_evenly(parts, dataset.lengths[segment.item])
        classes[segment.item][times] = labels[segment.label] * parts + part
    return classes, [f"{label}.{part + 1}" for label in labels for part in range(parts)]


def sampled(classes: Ragged, most: int, rng: np.random.Generator) -> Ragged:
    """Return the classes with at most ``most`` frames left labelled, chosen at random."""
    labelled = np.flatnonzero(classes.values != UNLABELLED)
    values = classes.values.copy()
    values[rng.permutation(labelled)[most:]] = UNLABELLED
    return classes.with_values(values)
