"""Find the pauses of a signal, and tell whether it can hold speech at all."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

BLOCK, PAUSE_BLOCKS = 0.01, 25  # seconds, and the blocks over which a pause's level is taken
BAND_EDGES = (100, 500, 1000, 1700, 2600, 4000)  # Hz
SYLLABLE_BLOCKS, LEAST_SWING = 12, 5.0  # In dB. Steady noise stays below 4 for half a minute.


def _blocks(samples: np.ndarray, rate: int) -> np.ndarray:
    size = max(round(BLOCK * rate), 1)
    return samples[: len(samples) // size * size].reshape(-1, size).astype(np.float32)


def quietest_time(samples: np.ndarray, rate: int) -> float:
    """Return the middle of the quietest quarter of a second, in seconds from the start."""
    blocks = _blocks(samples, rate)
    # Differences favour the fricatives over hum and rumble.
    powers = np.square(np.diff(blocks, axis=1)).sum(axis=1)
    first = sliding_window_view(powers, PAUSE_BLOCKS).sum(axis=1).argmin()
    return float((first + PAUSE_BLOCKS // 2) * blocks.shape[1] / rate)


def may_hold_speech(samples: np.ndarray, rate: int) -> bool:
    """Tell whether the level varies in any band as syllables make it.

    It does not in silence, a steady noise or a hum. This is no test for other sounds, such as
    music. A signal too short to vary may be a trimmed word.
    """
    blocks = _blocks(samples, rate)
    if not blocks.size or blocks.min() == blocks.max():
        return False
    if len(blocks) < 4 * SYLLABLE_BLOCKS:
        return True
    blocks -= blocks.mean(axis=1, keepdims=True)
    spectra = np.abs(np.fft.rfft(blocks * np.hanning(blocks.shape[1]).astype(np.float32))) ** 2
    band = np.digitize(np.fft.rfftfreq(blocks.shape[1], 1 / rate), BAND_EDGES)
    powers = spectra @ (band[:, None] == np.arange(1, len(BAND_EDGES))).astype(np.float32)
    powers = sliding_window_view(powers, SYLLABLE_BLOCKS, axis=0).sum(axis=2)
    levels = 10 * np.log10(powers + 1e-5 * powers.sum(axis=1).mean() + 1e-30)
    low, middle = np.percentile(levels, [2, 50], axis=0)
    return bool(np.maximum(levels.max(axis=0) - middle, (middle - low) / 1.5).max() > LEAST_SWING)
