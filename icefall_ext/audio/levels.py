"""Measure the level of a signal, and find the speech in it."""

import math
from collections.abc import Sequence

import numpy as np

Span = tuple[int, int]  # the first sample, and the one after the last

_FRAME = 0.01  # seconds
_LONGEST_CLOSURE = 20  # frames: a shorter gap belongs to the speech
_LONGEST_CLICK = 2  # frames
_P56_MARGIN, _P56_TOLERANCE = 15.9, 0.5  # dB
_P56_TIME_CONSTANT, _P56_HANGOVER = 0.03, 0.2  # seconds
_P56_THRESHOLDS = 2.0 ** np.arange(-15, 0)


def power(samples: np.ndarray, spans: Sequence[Span] = ()) -> float:
    """Return the mean square of the samples, over the spans if there are any."""
    parts = [samples[start:end] for start, end in spans] or [samples]
    return sum(float(part @ part) for part in parts) / max(sum(map(len, parts)), 1)


def speech_spans(samples: np.ndarray, rate: int) -> list[Span]:
    """Find the speech in a recording without noise, by the energy of 10 ms frames.

    The threshold is 10 dB above the background (the quietest tenth of the frames), but from
    20 to 40 dB below the loudest frame.
    """
    width = max(round(_FRAME * rate), 2)
    count = len(samples) // width
    if not count:
        return [(0, len(samples))]
    frames = samples[: count * width].reshape(count, width)
    energy = np.einsum("ij,ij->i", frames, frames) - np.einsum("ij->i", frames) ** 2 / width
    ordered = np.sort(energy)
    peak, background = float(ordered[-1]), float(ordered[count // 10])
    threshold = max(peak / 1e4, min(10 * background, peak / 1e2))
    runs: list[list[int]] = []
    for frame in (energy >= threshold).nonzero()[0].tolist():
        if runs and frame - runs[-1][1] < _LONGEST_CLOSURE:
            runs[-1][1] = frame + 1
        else:
            runs.append([frame, frame + 1])
    runs = [run for run in runs if run[1] - run[0] > _LONGEST_CLICK] or runs or [[0, count]]
    return [(start * width, len(samples) if end == count else end * width) for start, end in runs]


def active_power(samples: np.ndarray, rate: int) -> float:
    """Return the mean square during active speech (ITU-T P.56, method B), or 0 if there is none.

    The meter's thresholds are absolute: full scale must be 1.
    """
    from scipy import ndimage, signal

    samples = samples.astype(np.float64)
    pole = math.exp(-1 / (_P56_TIME_CONSTANT * rate))
    envelope = signal.lfilter([(1 - pole) ** 2], [1, -2 * pole, pole**2], np.abs(samples))
    hangover = round(_P56_HANGOVER * rate)
    held = ndimage.maximum_filter1d(envelope, hangover + 1, mode="constant", origin=hangover // 2)
    energy = float(samples @ samples)
    below = None  # the level and its excess over the margin, at the threshold before
    for threshold in _P56_THRESHOLDS:
        if not (active := np.count_nonzero(held >= threshold)):
            break
        level = 10 * math.log10(energy / active)
        point = np.array([level, level - 20 * math.log10(threshold) - _P56_MARGIN])
        if point[1] <= 0:
            return 0.0 if below is None else 10 ** (_crossing(point, below) / 10)
        below = point
    return 0.0


def _crossing(upper: np.ndarray, lower: np.ndarray) -> float:
    """Find the level in dB at which the excess is zero, by the ITU voltmeter's coarse search."""
    tolerance = _P56_TOLERANCE
    for end in (upper, lower):
        if abs(end[1]) < tolerance:
            return float(end[0])
    point, passes = (upper + lower) / 2, 0
    while abs(point[1]) > tolerance:
        passes += 1
        tolerance *= 1.1 if passes >= 20 else 1
        if abs(point[1]) > tolerance:
            point = (point + (upper if point[1] > 0 else lower)) / 2
    return float(point[0])
