"""Compute Martin Cooke's ratemap, the smoothed envelopes of a gammatone filter bank."""

from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.data.loading import FULL_SCALE
from icefall_ext.features.spectrum import floored_log
from icefall_ext.kernels.jit import reducing_kernel
from icefall_ext.kernels.ragged import Ragged, offsets_of

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import Ratemap

LANES = 32  # channels filtered side by side; a constant, so that the compiler can use vectors
LOG_FLOOR = 1e-8
# Added to the samples. Without it the filters decay into subnormal numbers, which are very slow.
BIAS = np.float32(1e-10)


class RatemapExtractor:
    def __init__(self, options: "Ratemap", rate: int) -> None:
        self._options = options
        self.frame_shift = max(round(rate * options.frame_shift / 1000), 1)
        low, high = options.centre_limits(rate)
        # Even steps of ERB rate are even ratios of the bandwidth.
        widths = np.geomspace(1 + 0.00437 * low, 1 + 0.00437 * high, options.num_channels)
        centres, decay = (widths - 1) / 0.00437, 2 * np.pi * 1.019 * 24.7 * widths / rate
        # A complex pole does what shifting each channel to 0 Hz and a real pole would do.
        poles = np.exp(-decay + 2j * np.pi * centres / rate)
        poles = np.resize(poles, (-(-len(poles) // LANES), LANES))
        self._poles = np.hstack([poles.real, poles.imag]).astype(np.float32)
        self._smoothing = np.float32(np.exp(-1000 / (options.time_constant * rate)))
        gains = decay**4 / 3 * (1 - float(self._smoothing)) / self.frame_shift / FULL_SCALE
        self._gains = gains.astype(np.float32)

    def __call__(self, signals: Ragged) -> Ragged:
        frames = offsets_of(-(-signals.lengths // self.frame_shift))
        sums = _envelope_sums(
            signals.values, signals.offsets, frames, self.frame_shift, self._poles, self._smoothing
        )
        values = sums[:, : len(self._gains)] * self._gains
        if self._options.compression == "cuberoot":
            values **= np.float32(0.3)  # the original's exponent
        elif self._options.compression == "log":
            values = floored_log(values, LOG_FLOOR)
        return Ragged(values, frames)


@reducing_kernel
def _envelope_sums(
    samples: np.ndarray,
    offsets: np.ndarray,
    frames: np.ndarray,
    shift: int,
    poles: np.ndarray,
    smoothing: np.float32,
) -> np.ndarray:
    """Return the unscaled sum of the smoothed envelope in each frame, as (frames, channels).

    Each channel's filter is (1 + 4 p/z + (p/z)^2) / (1 - p/z)^4, with the complex pole p.
    """
    out = np.empty((frames[-1], len(poles) * LANES), np.float32)
    # Rows of LANES: the pole (0, 1), four sections (2 to 9), the last section's term from the
    # sample before (10, 11), each as real and imaginary part; the envelope (12) and its sum (13).
    s = np.empty(14 * LANES, np.float32)
    four = np.float32(4)
    for item in range(len(offsets) - 1):
        signal = samples[offsets[item] : offsets[item + 1]]
        for group in range(len(poles)):
            s[:] = 0
            s[: 2 * LANES] = poles[group]
            for t in range(frames[item + 1] - frames[item]):
                for n in range(t * shift, (t + 1) * shift):
                    x = signal[n] + BIAS if n < len(signal) else BIAS
                    for c in range(LANES):
                        pr, pi = s[c], s[LANES + c]
                        re, im = x, np.float32(0)
                        for row in range(2, 10, 2):
                            ur, ui = s[row * LANES + c], s[(row + 1) * LANES + c]
                            dr, di = pr * ur - pi * ui, pr * ui + pi * ur
                            re, im = re + dr, im + di
                            s[row * LANES + c], s[(row + 1) * LANES + c] = re, im
                        ur, ui = s[10 * LANES + c], s[11 * LANES + c]
                        s[10 * LANES + c], s[11 * LANES + c] = dr, di
                        re += four * dr + pr * ur - pi * ui
                        im += four * di + pr * ui + pi * ur
                        envelope = smoothing * s[12 * LANES + c] + np.sqrt(re * re + im * im)
                        s[12 * LANES + c] = envelope
                        s[13 * LANES + c] += envelope
                for c in range(LANES):
                    out[frames[item] + t, group * LANES + c] = s[13 * LANES + c]
                    s[13 * LANES + c] = 0
    return out
