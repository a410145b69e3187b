"""Compute short-time spectra for a whole batch at once. All FFT front ends share this."""

from dataclasses import dataclass

import numpy as np

from icefall_ext.kernels.jit import reducing_kernel
from icefall_ext.kernels.ragged import Ragged, offsets_of, ranges
from icefall_ext.pipeline.errors import UserError

BLOCK = 512  # frames at a time, so that they stay in the cache


@dataclass(frozen=True)
class Analysis:
    window: np.ndarray  # float32
    shift: int  # in samples
    preemphasis: float
    # Whether a frame's first sample is emphasised against the one before it, or against itself.
    continuous: bool = False
    remove_mean: bool = False
    power: bool = False  # whether the bands sum powers, and not magnitudes

    @property
    def fft_size(self) -> int:
        return 1 << (len(self.window) - 1).bit_length()

    def frequencies(self, rate: int) -> np.ndarray:
        """Return the frequencies of the FFT bins in Hz."""
        return np.arange(self.fft_size // 2 + 1) * rate / self.fft_size

    def bands(self, signals: Ragged, bank: np.ndarray) -> tuple[Ragged, np.ndarray]:
        """Return the spectra times ``bank`` (bins, bands), and each frame's energy.

        Only whole frames count, and the energy is taken before pre-emphasis.
        """
        counts = np.maximum((signals.lengths - len(self.window)) // self.shift + 1, 0)
        positions = ranges(np.zeros_like(counts), counts) * self.shift
        starts = positions + np.repeat(signals.offsets[:-1], counts)
        bands = np.empty((-(-len(starts) // BLOCK) * BLOCK, bank.shape[1]), np.float32)
        energy = np.empty(len(starts), np.float32)
        frames = np.zeros((BLOCK, self.fft_size), np.float32)
        spectra = np.empty((BLOCK, self.fft_size // 2 + 1), np.float32)
        # numpy's FFT stays in float32 only if it divides by its size, which this undoes exactly.
        window = self.window * np.float32(self.fft_size)
        for first in range(0, len(starts), BLOCK):
            block = slice(first, first + BLOCK)
            _cut_frames(
                signals.values,
                starts[block],
                positions[block],
                window,
                np.float32(self.preemphasis),
                self.continuous,
                self.remove_mean,
                frames,
                energy[block],
            )
            bins = np.fft.rfft(frames, norm="forward").astype(np.complex64, copy=False)
            _modulus(bins.view(np.float32).ravel(), self.power, spectra.ravel())
            np.matmul(spectra, bank, out=bands[block])
        return Ragged(bands[: len(starts)], offsets_of(counts)), energy


@reducing_kernel
def _cut_frames(
    samples: np.ndarray,
    starts: np.ndarray,
    positions: np.ndarray,
    window: np.ndarray,
    preemphasis: np.float32,
    continuous: bool,
    remove_mean: bool,
    frames: np.ndarray,
    energy: np.ndarray,
) -> None:
    width = len(window)
    for index in range(len(starts)):
        x, frame = samples[starts[index] : starts[index] + width], frames[index]
        mean = np.float32(0)
        if remove_mean:
            for n in range(width):
                mean += x[n]
            mean /= np.float32(width)
        total = np.float32(0)
        for n in range(width):
            total += (x[n] - mean) * (x[n] - mean)
        energy[index] = total
        before = x[0]
        if continuous:
            before = samples[starts[index] - 1] if positions[index] else mean
        frame[0] = (x[0] - mean - preemphasis * (before - mean)) * window[0]
        for n in range(width - 1):
            frame[n + 1] = (x[n + 1] - mean - preemphasis * (x[n] - mean)) * window[n + 1]


@reducing_kernel
def _modulus(pairs: np.ndarray, power: bool, out: np.ndarray) -> None:
    for k in range(len(out)):
        square = pairs[2 * k] * pairs[2 * k] + pairs[2 * k + 1] * pairs[2 * k + 1]
        out[k] = square if power else np.sqrt(square)


def cosine_basis(cepstra: int, bands: int) -> np.ndarray:
    """Return the unscaled DCT-II as (cepstra, bands)."""
    return np.cos(np.pi * np.outer(np.arange(cepstra), np.arange(bands) + 0.5) / bands)


def sine_lifter(cepstra: int, length: float) -> np.ndarray:
    if not length:
        return np.ones(cepstra)
    return 1 + length / 2 * np.sin(np.pi * np.arange(cepstra) / length)


def floored_log(values: np.ndarray, floor: float) -> np.ndarray:
    return np.log(np.maximum(values, np.float32(floor)))


def hertz_to_mel(hertz: np.ndarray | float) -> np.ndarray:
    return 2595 * np.log10(1 + np.asarray(hertz) / 700)


def mel_to_hertz(mel: np.ndarray) -> np.ndarray:
    return 700 * (10 ** (mel / 2595) - 1)


def mel_points(low: float, high: float, count: int) -> np.ndarray:
    """Return frequencies in Hz that are evenly spaced in mel, with both ends included."""
    return mel_to_hertz(np.linspace(hertz_to_mel(low), hertz_to_mel(high), count))


def triangles(bins: np.ndarray, corners: np.ndarray, overhang: float = 0) -> np.ndarray:
    """Return triangular filters (bins, bands) of height 1, linear on the scale of the arguments.

    Each side reaches zero ``overhang`` beyond its corner.
    """
    low, centre, high = corners[:-2] - overhang, corners[1:-1], corners[2:] + overhang
    rising = (bins[:, None] - low) / (centre - low)
    falling = (high - bins[:, None]) / (high - centre)
    bank = np.maximum(np.minimum(rising, falling), 0).astype(np.float32)
    if not bank.any(axis=0).all():
        raise UserError(f"--num-mel-bins {len(centre)} leaves bands empty. Use fewer.")
    return bank


def htk_cosine_basis(lifter: np.ndarray, bands: int) -> np.ndarray:
    """Return the liftered DCT (bands, cepstra) with HTK's scale, which treats c0 like the rest."""
    if len(lifter) > bands:
        raise UserError("--num-ceps asks for more cepstra than --num-mel-bins gives.")
    return (cosine_basis(len(lifter), bands).T * lifter * np.sqrt(2 / bands)).astype(np.float32)
