"""Two-dimensional filters on a spectrogram. Every Gabor front end is a list of such templates."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from icefall_ext.kernels.ragged import Ragged, offsets_of, ranges

BLOCK = 256  # frames at a time
FEWEST_TEMPLATES = 32  # in one matrix product; fewer would not repay copying its input


def hann(width: float) -> np.ndarray:
    """At the integers within ``width / 2`` of the centre, and so of an odd length."""
    reach = int(np.ceil(width / 2)) - 1
    return 0.5 + 0.5 * np.cos(2 * np.pi * np.arange(-reach, reach + 1) / width)


def centred(length: int) -> np.ndarray:
    return np.arange(length) - length // 2


def without_mean(wave: np.ndarray, envelope: np.ndarray) -> np.ndarray:
    """So that the filter does not respond to the level."""
    return np.asarray(wave - envelope * wave.sum() / envelope.sum())


def placed(template: np.ndarray, centre: int, bands: int) -> np.ndarray:
    """(frames, any odd number) -> (frames, bands) around a band. What lies outside is cut off."""
    start = bands + template.shape[1] // 2 - centre
    return np.pad(template, ((0, 0), (bands, bands)))[:, start : start + bands]


class Templates:
    """Each template is (an odd number of frames, bands), and gives one value for every frame.

    It is centred there and correlated with the spectrogram, whose end frames are repeated.
    """

    def __init__(self, templates: Sequence[np.ndarray]) -> None:
        lengths = np.array([len(template) for template in templates])
        self._reach = int(lengths.max()) // 2
        order = np.argsort(-lengths, kind="stable")
        self._places = np.argsort(order)
        # Templates of like length share a matrix, so that few of its weights are padding.
        groups: list[list[np.ndarray]] = []
        for template in (templates[number] for number in order):
            if not groups or (
                len(groups[-1]) >= FEWEST_TEMPLATES and len(template) < len(groups[-1][-1])
            ):
                groups.append([])
            groups[-1].append(template)
        self._matrices = [
            np.column_stack(
                [np.pad(t, (((len(group[0]) - len(t)) // 2,) * 2, (0, 0))).ravel() for t in group]
            ).astype(np.float32)
            for group in groups
        ]

    def __call__(self, spectra: Ragged, frames: np.ndarray | None = None) -> np.ndarray:
        """Float32 (frames, templates), at all frames of the batch or at those given."""
        lengths, bands, reach = spectra.lengths, spectra.values.shape[1], self._reach
        padded = (lengths + 2 * reach) * (lengths > 0)
        times = np.clip(
            ranges(np.full(len(lengths), -reach), padded), 0, np.repeat(lengths - 1, padded)
        )
        flat = spectra.values[times + np.repeat(spectra.offsets[:-1], padded)].ravel()
        centres = ranges(offsets_of(padded)[:-1] + reach, lengths)
        centres = centres if frames is None else centres[frames]
        out = np.empty((len(centres), len(self._places)), np.float32)
        for first in range(0, len(centres), BLOCK):
            # Whole blocks, so that the order of the sums never depends on the batch.
            block = np.resize(centres[first : first + BLOCK], BLOCK)
            parts = [
                sliding_window_view(flat, len(m))[(block - len(m) // bands // 2) * bands] @ m
                for m in self._matrices
            ]
            rows = out[first : first + BLOCK]
            np.take(np.hstack(parts)[: len(rows)], self._places, axis=1, out=rows, mode="clip")
        return out
