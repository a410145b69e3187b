"""Reduce noise with the two mel-warped Wiener filters of ETSI ES 202 050.

Audio is at 8 kHz on the 16-bit scale, and is filtered in blocks of 10 ms. A block's window starts
LEAD samples before it, so each signal starts with that many zeros. Each stage looks two blocks
ahead, and so returns two blocks fewer than it takes.
"""

import math
from typing import NamedTuple

import numpy as np

from icefall_ext.features.spectrum import Analysis, mel_points
from icefall_ext.kernels.jit import inlined, kernel, reducing_kernel
from icefall_ext.kernels.ragged import Ragged, offsets_of

RATE, BLOCK, WINDOW, LEAD = 8000, 80, 200, 20
BINS, BANDS, REACH = 65, 25, 8  # The filters have REACH taps on each side.
LEAST_NOISE = np.float32(math.exp(-10))
LEAST_SNR = np.float32(0.079432823)
SUSTAINED = 5  # blocks of speech in a row, from which a hangover follows
ZERO, ONE = np.float32(0), np.float32(1)


class Denoising(NamedTuple):
    """This holds the denoised signals, and what the first stage found in each of its blocks."""

    signals: Ragged
    gains: Ragged  # (blocks, BINS)
    mel_gains: Ragged  # (blocks, BANDS)
    runs: Ragged  # the number of loud blocks in a row


class WienerFilters:
    def __init__(self) -> None:
        window = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(WINDOW) + 0.5) / WINDOW)
        self._analysis = Analysis(window.astype(np.float32), BLOCK, preemphasis=0.0, power=True)
        pairs = np.arange(2 * BINS - 1)[:, None] // 2 == np.arange(BINS)
        self._halving = (pairs / pairs.sum(axis=0)).astype(np.float32)
        hertz = np.linspace(0, RATE / 2, BINS)
        centres = np.round(mel_points(0, RATE / 2, BANDS) / hertz[1]) * hertz[1]
        warping = np.column_stack([np.interp(hertz, centres, peak) for peak in np.eye(BANDS)])
        warping /= warping.sum(axis=0)
        centroids = np.array([0, *(hertz @ warping)[1:-1], RATE / 2])
        edged = np.pad(centroids, 1, "edge")
        widths, lags = (edged[2:] - edged[:-2]) / RATE, np.arange(-REACH, REACH + 1)
        taps = widths[:, None] * np.cos(2 * np.pi * np.outer(centroids, lags) / RATE)
        taps *= 0.5 + 0.5 * np.cos(2 * np.pi * lags / len(lags))
        self._warping, self._taps = warping.astype(np.float32), taps.astype(np.float32)

    def __call__(self, signals: Ragged) -> Denoising:
        """Denoise signals that start with LEAD zeros, and then hold whole blocks."""
        powers, _ = self._analysis.bands(signals, self._halving)
        blocks = powers.offsets
        is_speech, runs = _detect_speech(signals.values, signals.offsets, blocks)
        gains, speech, _ = _wiener_gains(powers.values, blocks, is_speech, False)
        mel_gains = gains @ self._warping
        signals = self._filtered(signals, mel_gains, powers)

        later, _ = self._analysis.bands(signals, self._halving)
        second_gains, _, noise = _wiener_gains(later.values, later.offsets, is_speech, True)
        depths = _gain_factors(speech, blocks, noise, later.offsets)[:, None]
        signals = self._filtered(
            signals, 1 - depths + depths * (second_gains @ self._warping), later
        )
        _remove_offset(signals.values, signals.offsets)
        return Denoising(signals, *map(powers.with_values, (gains, mel_gains, runs)))

    def _filtered(self, signals: Ragged, mel_gains: np.ndarray, blocks: Ragged) -> Ragged:
        offsets = offsets_of(LEAD + BLOCK * blocks.lengths)
        out = np.zeros(offsets[-1], np.float32)
        taps = mel_gains @ self._taps
        _convolve(signals.values, signals.offsets, taps, blocks.offsets, out, offsets)
        return Ragged(out, offsets)


@inlined
def _tracked_floor(floor: float, value: float, n: int, margin: float, falling: float) -> float:
    """Follow the low values of a level: by their mean at first, and then slowly."""
    if n < 10:
        return floor + (value - floor) / n
    if value - floor < margin:
        return floor + (falling if value < floor else 0.01) * (value - floor)
    return floor


@reducing_kernel
def _detect_speech(
    samples: np.ndarray, offsets: np.ndarray, blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return for each block whether it is speech by its energy, and the run of loud blocks."""
    is_speech, runs = np.zeros(blocks[-1], np.bool_), np.zeros(blocks[-1], np.int64)
    for item in range(len(blocks) - 1):
        floor, run, hangover = 0.0, 0, 0
        for m in range(blocks[item + 1] - blocks[item]):
            x, energy = samples[offsets[item] + LEAD + m * BLOCK :], ZERO
            for i in range(BLOCK):
                energy += x[i] * x[i]
            level = 0.5 + 16 * math.log2(1 + energy / 64)
            floor = max(80.0, _tracked_floor(floor, level, m + 1, 20.0, 0.03))
            if m >= 4 and level - floor > 15:
                run += 1
                is_speech[blocks[item] + m] = True
            else:
                hangover, run = 15 if run >= SUSTAINED else hangover, 0
                is_speech[blocks[item] + m] = hangover > 0
                hangover = max(hangover - 1, 0)
            runs[blocks[item] + m] = run
    return is_speech, runs


@reducing_kernel
def _wiener_gains(
    powers: np.ndarray, blocks: np.ndarray, is_speech: np.ndarray, is_second: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gains (blocks, BINS), and each block's summed speech and noise magnitudes.

    The first stage learns the noise where there is no speech, and the second in every block.
    """
    gains = np.empty_like(powers)
    speech_sums, noise_sums = np.empty(len(powers)), np.empty(len(powers))
    noise, speech = np.empty(BINS, np.float32), np.empty(BINS, np.float32)
    smoothed, previous = np.empty(BINS, np.float32), np.empty(BINS, np.float32)
    half, tenth, memory = np.float32(0.5), np.float32(0.1), np.float32(0.98)
    for item in range(len(blocks) - 1):
        noise[:], speech[:], previous[:] = LEAST_NOISE, 0, 0
        for block in range(blocks[item], blocks[item + 1]):
            power, gain, n = powers[block], gains[block], block - blocks[item] + 1
            step = ONE / np.float32(min(n, 100))
            for k in range(BINS):
                smoothed[k], previous[k] = half * (power[k] + previous[k]), power[k]
            if is_second:
                for k in range(BINS):
                    old, new = noise[k] * noise[k], smoothed[k]
                    pull = new / (new + old) * (ONE + old / (old + tenth * new))
                    new = (
                        old + step * (new - old) if n <= 10 else old * (ONE - tenth + tenth * pull)
                    )
                    noise[k] = max(LEAST_NOISE, np.sqrt(new))
            elif not is_speech[block]:
                for k in range(BINS):
                    noise[k] = max(LEAST_NOISE, noise[k] + step * (np.sqrt(smoothed[k]) - noise[k]))
            speech_sum, noise_sum = ZERO, ZERO
            for k in range(BINS):
                posterior = np.sqrt(smoothed[k]) / noise[k]
                prior = memory * speech[k] / noise[k] + (ONE - memory) * max(posterior - ONE, ZERO)
                snr = max(prior / (ONE + prior) * posterior, LEAST_SNR)
                gain[k] = snr / (ONE + snr)
                speech[k] = gain[k] * np.sqrt(power[k])
                speech_sum += speech[k]
                noise_sum += noise[k]
            speech_sums[block], noise_sums[block] = speech_sum, noise_sum
    return gains, speech_sums, noise_sums


@kernel
def _gain_factors(
    speech: np.ndarray, first_blocks: np.ndarray, noise: np.ndarray, blocks: np.ndarray
) -> np.ndarray:
    """Return the share of the second stage's gains that applies: 0.1 in speech, 0.8 in noise."""
    factors = np.empty(len(noise), np.float32)
    for item in range(len(blocks) - 1):
        floor, factor = 0.0, 0.8
        for m in range(blocks[item + 1] - blocks[item]):
            ahead, block = speech[first_blocks[item] + m :], blocks[item] + m
            ratio = ahead[0] * ahead[1] * ahead[2] / noise[block] ** 3
            snr = 20 / 3 * math.log10(max(1e-5, ratio))
            floor = _tracked_floor(floor, snr, m + 1, 10.0, 0.05)
            if ahead[2] > 100:
                factor = min(factor + 0.15, 0.8) if snr < floor + 3.5 else max(factor - 0.3, 0.1)
            factors[block] = factor
    return factors


@reducing_kernel
def _convolve(
    samples: np.ndarray,
    offsets: np.ndarray,
    taps: np.ndarray,
    blocks: np.ndarray,
    out: np.ndarray,
    out_offsets: np.ndarray,
) -> None:
    """Filter each block with its own symmetric taps."""
    for item in range(len(blocks) - 1):
        for m in range(blocks[item + 1] - blocks[item]):
            start, h = LEAD + m * BLOCK, taps[blocks[item] + m]
            x, y = samples[offsets[item] + start - REACH :], out[out_offsets[item] + start :]
            for i in range(BLOCK):
                total = ZERO
                for lag in range(2 * REACH + 1):
                    total += h[lag] * x[i + lag]
                y[i] = total


@kernel
def _remove_offset(samples: np.ndarray, offsets: np.ndarray) -> None:
    for item in range(len(offsets) - 1):
        x, previous, state = samples[offsets[item] : offsets[item + 1]], 0.0, 0.0
        for n in range(len(x)):
            state, previous = (x[n] - previous) + 1023 / 1024 * state, x[n]
            x[n] = state if abs(state) > 1e-15 else 0.0  # Subnormal numbers are very slow.
