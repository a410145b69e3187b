"""Apply two-dimensional filters to a spectrogram. Every Gabor front end is a list of them."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from icefall_ext.kernels.ragged import Ragged, offsets_of, ranges

BLOCK = 256  # frames at a time
FEWEST_TEMPLATES = 32  # in one matrix product; fewer would not repay copying its input


def hann(width: float) -> np.ndarray:
    """Return a Hann window of odd length, at the integers within ``width / 2`` of its centre."""
    reach = int(np.ceil(width / 2)) - 1
    return 0.5 + 0.5 * np.cos(2 * np.pi * np.arange(-reach, reach + 1) / width)


def centred(length: int) -> np.ndarray:
    return np.arange(length) - length // 2


def without_mean(wave: np.ndarray, envelope: np.ndarray) -> np.ndarray:
    """Subtract a multiple of the envelope, so that the filter ignores the overall level."""
    return np.asarray(wave - envelope * wave.sum() / envelope.sum())


def placed(template: np.ndarray, centre: int, bands: int) -> np.ndarray:
    """Centre a filter (frames, odd width) on a band. Return (frames, bands), cut at the edges."""
    start = bands + template.shape[1] // 2 - centre
    return np.pad(template, ((0, 0), (bands, bands)))[:, start : start + bands]


def _as_matrix(templates: Sequence[np.ndarray]) -> np.ndarray:
    """Return a column for each template, padded on both sides to the length of the first."""
    margins = [(len(templates[0]) - len(template)) // 2 for template in templates]
    padded = [np.pad(t, ((n, n), (0, 0))).ravel() for t, n in zip(templates, margins, strict=True)]
    return np.column_stack(padded).astype(np.float32)


class Templates:
    """Each template has the shape (an odd number of frames, bands), and gives one value a frame.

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
        self._matrices = list(map(_as_matrix, groups))

    def __call__(self, spectra: Ragged, frames: np.ndarray | None = None) -> np.ndarray:
        """Return float32 (frames, templates), at all frames of the batch or at those given."""
        lengths, bands, reach = spectra.lengths, spectra.values.shape[1], self._reach
        padded = np.where(lengths > 0, lengths + 2 * reach, 0)
        times = ranges(np.full(len(lengths), -reach), padded)
        times = np.clip(times, 0, np.repeat(lengths - 1, padded))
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
