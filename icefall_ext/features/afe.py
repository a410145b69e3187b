"""Compute the features of the Advanced Front-End, ETSI ES 202 050, in its form for 8 kHz."""

import math
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.audio.filters import resampled
from icefall_ext.features.afe_dropping import detectors, speech_frames
from icefall_ext.features.afe_wiener import BLOCK, LEAD, RATE, WINDOW, WienerFilters
from icefall_ext.features.spectrum import Analysis, cosine_basis, floored_log, mel_points, triangles
from icefall_ext.kernels.jit import inlined, kernel, reducing_kernel
from icefall_ext.kernels.ragged import Ragged, offsets_of
from icefall_ext.pipeline.errors import UserError

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import Afe

BANDS, CEPSTRA = 23, 12
FEWEST_FRAMES = 16  # A whole-word model needs these, so an utterance is not cut down to fewer.
NEAREST, FARTHEST = 25, 79  # samples from one pitch pulse to the next
VELOCITY = np.linspace(-1, 1, 9, dtype=np.float32)
ACCELERATION = (np.array([28, 7, -8, -17, -20, -17, -8, 7, 28]) / 28).astype(np.float32)


class AfeExtractor:
    def __init__(self, options: "Afe", rate: int) -> None:
        if rate < RATE:
            raise UserError(f"afe needs audio of at least {RATE} Hz, not {rate} Hz.")
        self._options, self._rate, self.frame_shift = options, rate, rate * BLOCK / RATE
        self._wiener = WienerFilters()
        window = 0.54 - 0.46 * np.cos(2 * np.pi * (np.arange(WINDOW) + 0.5) / WINDOW)
        self._analysis = Analysis(window.astype(np.float32), WINDOW, preemphasis=0.0, power=True)
        size = self._analysis.fft_size
        corners = np.round(mel_points(64, RATE / 2, BANDS + 2) * size / RATE)
        self._bank = triangles(np.arange(size // 2 + 1), corners, overhang=1)
        self._basis = cosine_basis(CEPSTRA + 1, BANDS)[[*range(1, CEPSTRA + 1), 0]].T.astype("f")
        self._flat_cepstrum = np.log(self._bank.sum(axis=0)) @ self._basis

    def __call__(self, signals: Ragged) -> Ragged:
        parts = [_from_first_sound(resampled(signal, self._rate, RATE)) for signal in signals]
        denoised, *first_stage = self._wiener(Ragged.of([sound for _, sound in parts]))
        features = []
        for (silent, _), terminal, *blocks in zip(
            parts, self.cepstra(denoised), *first_stage, strict=True
        ):
            values = _server_features(terminal, silent)
            if self._options.drop_frames:
                kept = silent + np.flatnonzero(speech_frames(detectors(*blocks)))
                values = values[kept] if len(kept) >= FEWEST_FRAMES else values
            features.append(values if self._options.deltas else values[:, : CEPSTRA + 1])
        return Ragged.of(features)

    def cepstra(self, denoised: Ragged) -> Ragged:
        """Return the equalised c1 to c12, c0 and the log energy of signals after LEAD zeros."""
        offsets = offsets_of(np.maximum((denoised.lengths - LEAD - WINDOW) // BLOCK + 1, 0))
        frames, energies = _weighted_frames(denoised.values, denoised.offsets, offsets)
        bands, _ = self._analysis.bands(Ragged(frames.ravel(), offsets * WINDOW), self._bank)
        cepstra = floored_log(bands.values, math.exp(-10)) @ self._basis
        values = np.column_stack([cepstra, floored_log(energies, math.exp(-50))])
        _equalise_channel(values, offsets, self._flat_cepstrum)
        return Ragged(values, offsets)


def _from_first_sound(signal: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the number of leading blocks of zeros, and the other whole blocks after LEAD zeros."""
    blocks = signal[: len(signal) // BLOCK * BLOCK].reshape(-1, BLOCK)
    silent = next((m for m, block in enumerate(blocks) if block.any()), len(blocks))
    return silent, np.concatenate([np.zeros(LEAD, np.float32), blocks[silent:].ravel()])


@reducing_kernel
def _weighted_frames(
    samples: np.ndarray, offsets: np.ndarray, frames: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pre-emphasised frames after SNR-dependent waveform processing, and their energies.

    That raises the samples that follow each pitch pulse, and lowers the others.
    """
    out, energies = np.empty((frames[-1], WINDOW), np.float32), np.empty(frames[-1], np.float32)
    teager, contour = np.empty(WINDOW + 8), np.empty(WINDOW)
    peaks, weights = np.empty(WINDOW, np.int64), np.empty(WINDOW + 1, np.float32)
    weighted = np.empty(WINDOW + 1, np.float32)
    for item in range(len(frames) - 1):
        for t in range(frames[item], frames[item + 1]):
            start = offsets[item] + LEAD + (t - frames[item]) * BLOCK
            x, frame, energy = samples[start : start + WINDOW], out[t], np.float32(0)
            for i in range(WINDOW):
                energy += x[i] * x[i]
            weights[:] = 0.5
            if energy >= 100:
                _teager_contour(x, teager, contour)
                _weigh_pulses(peaks[: _find_peaks(contour, peaks)], weights)
            weighted[0], energy = samples[start - 1], np.float32(0)
            for i in range(WINDOW):
                weighted[i + 1] = x[i] * (weights[i] + weights[i + 1])
                energy += weighted[i + 1] * weighted[i + 1]
            for i in range(WINDOW):
                frame[i] = weighted[i + 1] - np.float32(0.9) * weighted[i]
            energies[t] = energy
    return out, energies


@inlined
def _teager(before: float, value: float, after: float) -> float:
    return np.floor(abs(np.float64(value) * value - np.float64(before) * after) / 4 + 0.5)


@inlined
def _teager_contour(x: np.ndarray, teager: np.ndarray, contour: np.ndarray) -> None:
    """Fill ``contour`` with the sums of nine Teager energies. The ends are repeated."""
    for i in range(WINDOW - 2):
        teager[i + 5] = _teager(x[i], x[i + 1], x[i + 2])
    for i in range(5):
        teager[i] = _teager(x[0], x[0], x[1])
        teager[WINDOW + 3 + i] = _teager(x[WINDOW - 2], x[WINDOW - 1], x[WINDOW - 1])
    for i in range(WINDOW):
        total = 0.0
        for k in range(9):
            total += teager[i + k]
        contour[i] = total


@inlined
def _last_maximum(contour: np.ndarray, first: int, last: int, step: int) -> int:
    best, height = first, -1.0
    for i in range(first, last + step, step):
        if contour[np.uint64(i)] >= height:
            best, height = i, contour[np.uint64(i)]
    return best


@inlined
def _find_peaks(contour: np.ndarray, peaks: np.ndarray) -> int:
    """Put the pitch pulses into ``peaks`` from left to right, and return their number."""
    peaks[0], count = _last_maximum(contour, WINDOW - 1, 0, -1), 1
    if contour[peaks[0]] == 0:
        return 0
    while peaks[0] > NEAREST:
        peak = peaks[0]
        for n in range(count, 0, -1):
            peaks[n] = peaks[n - 1]
        peaks[0] = _last_maximum(contour, peak - NEAREST, max(peak - FARTHEST, 0), -1)
        count += 1
    while peaks[count - 1] + NEAREST < WINDOW:
        peak = peaks[count - 1]
        peaks[count] = _last_maximum(contour, peak + NEAREST, min(peak + FARTHEST, WINDOW - 1), 1)
        count += 1
    return count


@inlined
def _weigh_pulses(peaks: np.ndarray, weights: np.ndarray) -> None:
    """Give the first four fifths of each pitch period the weight 0.6, and the rest 0.4."""
    for i in range(WINDOW):
        weights[i] = 0.4
    for n in range(len(peaks)):
        later = min(n + 1, len(peaks) - 1)
        start, period = peaks[n] - 4, peaks[later] - peaks[later - 1]
        for i in range(max(start, 0), min(start + (4 * period + 4) // 5, WINDOW)):
            weights[np.uint64(i)] = 0.6
    weights[WINDOW] = weights[WINDOW - 1]


@kernel
def _equalise_channel(values: np.ndarray, offsets: np.ndarray, flat: np.ndarray) -> None:
    """Blind equalisation: subtract a bias that pulls c1 to c12 towards a flat spectrum's."""
    bias = np.empty(CEPSTRA)
    for item in range(len(offsets) - 1):
        bias[:] = 0
        for t in range(offsets[item], offsets[item + 1]):
            step = 9 / 1024 * min(1.0, max(0.0, values[t, CEPSTRA + 1] - 211 / 64))
            for i in range(CEPSTRA):
                values[t, i] -= bias[i]
                bias[i] += step * (values[t, i] - flat[i])


@reducing_kernel
def _server_features(terminal: np.ndarray, silent: int) -> np.ndarray:
    """Return c1 to c12 and an energy, with their derivatives, after ``silent`` frames of zeros."""
    dim, frames = CEPSTRA + 1, silent + len(terminal)
    out = np.zeros((frames, 3 * dim), np.float32)
    for t in range(len(terminal)):
        for d in range(CEPSTRA):
            out[silent + t, d] = terminal[t, d]
        out[silent + t, CEPSTRA] = 0.6 / BANDS * terminal[t, CEPSTRA] + 0.4 * terminal[t, dim]
    for t in range(frames):
        for d in range(dim):
            velocity = acceleration = np.float32(0)
            for k in range(len(VELOCITY)):
                value = out[min(max(t + k - 4, 0), frames - 1), d]
                velocity += VELOCITY[k] * value
                acceleration += ACCELERATION[k] * value
            out[t, dim + d], out[t, 2 * dim + d] = velocity, acceleration
    return out
