"""Compute the power-normalised cepstral coefficients of Kim and Stern (2016)."""

from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.features.options import band_limits
from icefall_ext.features.spectrum import Analysis, cosine_basis
from icefall_ext.features.transforms import moments_of, normalise
from icefall_ext.kernels.jit import inlined, reducing_kernel
from icefall_ext.kernels.ragged import Ragged

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import Pncc

CHANNELS, HIGHEST = 40, 8000.0
MEDIUM_TIME, SMOOTHING = 2, 4  # frames and channels on each side
RISING, FALLING = 0.999, 0.5  # the memory of the asymmetric filter
MASK_DECAY, MASK_LEVEL = 0.85, 0.2
EXCITATION = 2.0  # A channel holds speech from this many times its lower envelope.
MEAN_MEMORY, MEAN_POWER = 0.999, 1e10
TINY = 1e-12  # a power far below one 16-bit step's, which keeps digital silence finite and fast


class PnccExtractor:
    def __init__(self, options: "Pncc", rate: int) -> None:
        length, self.frame_shift = options.framing(rate, lambda samples: max(int(samples), 1))
        window = np.hamming(length).astype(np.float32)
        self._analysis = Analysis(window, self.frame_shift, 0.97, continuous=True, power=True)
        limits = band_limits(options.low_freq, options.high_freq or min(HIGHEST, rate / 2), rate)
        self._bank = gammatone_bank(self._analysis.frequencies(rate), *limits)
        near = np.abs(np.subtract.outer(range(CHANNELS), range(CHANNELS))) <= SMOOTHING
        self._smoothing = (near / near.sum(axis=0)).astype(np.float32)
        basis = cosine_basis(options.num_ceps, CHANNELS).T
        self._basis = (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)

    def __call__(self, signals: Ragged) -> Ragged:
        bands, _ = self._analysis.bands(signals, self._bank)
        powers = bands.values + np.float32(TINY)
        powers *= _suppression(powers, bands.offsets) @ self._smoothing
        powers *= _level_gains(powers.sum(axis=1), bands.offsets)[:, None]
        cepstra = bands.with_values(powers ** np.float32(1 / 15) @ self._basis)
        return normalise(cepstra, moments_of(cepstra), variance=False)


def gammatone_bank(hertz: np.ndarray, low: float, high: float) -> np.ndarray:
    """Return the squared responses (bins, channels) of fourth-order gammatones, each of area 1.

    The centres are evenly spaced in ERB, from ``low`` to one step below ``high``.
    """
    widths = np.geomspace(1 + 0.00437 * low, 1 + 0.00437 * high, CHANNELS + 1)[:-1]
    centres, bandwidths = (widths - 1) / 0.00437, 1.019 * 24.7 * widths
    above, below = ((1 + 1j * (hertz[:, None] - c) / bandwidths) ** -4 for c in (centres, -centres))
    squares = np.abs(above + below) ** 2
    bank = np.where(squares < 0.005**2 * squares.max(axis=0), 0, squares) / squares.sum(axis=0)
    return bank.astype(np.float32)


@inlined
def _lower_envelope(envelope: float, value: float) -> float:
    memory = RISING if value > envelope else FALLING
    return max(memory * envelope + (1 - memory) * value, TINY**2)


@reducing_kernel
def _suppression(powers: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the gains (frames, channels) of asymmetric noise suppression and temporal masking."""
    gains = np.empty_like(powers)
    medium, noise = np.empty(CHANNELS), np.empty(CHANNELS)
    floor, peak = np.empty(CHANNELS), np.empty(CHANNELS)
    for item in range(len(offsets) - 1):
        start, end = offsets[item], offsets[item + 1]
        for t in range(start, end):
            around = powers[max(t - MEDIUM_TIME, start) : min(t + MEDIUM_TIME + 1, end)]
            medium[:] = 0
            for frame in range(len(around)):
                for c in range(CHANNELS):
                    medium[c] += around[frame, c] * (1 / len(around))
            for c in range(CHANNELS):
                noise[c] = _lower_envelope(noise[c] if t > start else 0.9 * medium[c], medium[c])
                rest = max(medium[c] - noise[c], TINY**2)
                floor[c] = _lower_envelope(floor[c] if t > start else 0.9 * rest, rest)
                mask = MASK_DECAY * (peak[c] if t > start else rest)
                peak[c] = max(mask, rest)
                speech = rest if rest > mask else MASK_LEVEL * mask
                is_excited = medium[c] >= EXCITATION * noise[c]
                gains[t, c] = (max(speech, floor[c]) if is_excited else floor[c]) / medium[c]
    return gains


@reducing_kernel
def _level_gains(totals: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Return the gains that normalise a running mean of the frames' powers.

    It starts from the utterance's own mean, where the authors' starts from their corpus's.
    """
    gains = np.empty_like(totals)
    for item in range(len(offsets) - 1):
        start, end, mean = offsets[item], offsets[item + 1], 0.0
        for t in range(start, end):
            mean += totals[t] / (end - start)
        for t in range(start, end):
            mean = MEAN_MEMORY * mean + (1 - MEAN_MEMORY) * totals[t]
            gains[t] = MEAN_POWER / max(mean, TINY)
    return gains
