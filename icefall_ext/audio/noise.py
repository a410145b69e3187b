"""Generated noises."""

import numpy as np


def coloured_noise(count: int, rate: int, slope: float, rng: np.random.Generator) -> np.ndarray:
    """Gaussian noise of RMS 1, flat to 200 Hz and then sloping by ``slope`` dB per octave."""
    octaves = np.log2(np.maximum(np.fft.rfftfreq(count, 1 / rate), 200) / 200)
    spectrum = np.fft.rfft(rng.standard_normal(count)) * 10 ** (slope * octaves / 20)
    noise = np.fft.irfft(spectrum, count)
    return noise / noise.std()
