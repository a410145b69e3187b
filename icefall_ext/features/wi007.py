"""Compute the features of WI007, the standard front end ETSI ES 201 108."""

import math
from typing import TYPE_CHECKING

import numpy as np

from icefall_ext.features.spectrum import Analysis, cosine_basis, floored_log, mel_points, triangles
from icefall_ext.kernels.jit import kernel
from icefall_ext.kernels.ragged import Ragged
from icefall_ext.pipeline.errors import UserError

if TYPE_CHECKING:
    from icefall_ext.features.front_ends import Wi007

FRAMING = {8000: (200, 80), 11000: (256, 110), 16000: (400, 160)}  # length and shift
BANDS = 23
FLOOR = math.exp(-50)


class Wi007Extractor:
    def __init__(self, options: "Wi007", rate: int) -> None:
        if rate not in FRAMING:
            raise UserError(
                f"WI007 is defined at 8000, 11000 and 16000 Hz, not at {rate} Hz. "
                "Give --sample-frequency with --resample true."
            )
        length, self.frame_shift = FRAMING[rate]
        window = np.hamming(length).astype(np.float32)
        self._analysis = Analysis(window, self.frame_shift, preemphasis=0.97, continuous=True)
        size = self._analysis.fft_size
        # The standard puts the corners on whole bins, and gives the outer ones weight too.
        corners = np.round(mel_points(64, rate / 2, BANDS + 2) * size / rate)
        self._bank = triangles(np.arange(size // 2 + 1), corners, overhang=1)
        orders = [*range(1, 13), *([] if options.energy == "log" else [0])]
        self._basis = cosine_basis(13, BANDS)[orders].T.astype(np.float32)
        self._log_energy = options.energy != "c0"

    def __call__(self, signals: Ragged) -> Ragged:
        signals = signals.with_values(_remove_offset(signals.values, signals.offsets))
        bands, energy = self._analysis.bands(signals, self._bank)
        cepstra = floored_log(bands.values, FLOOR) @ self._basis
        if self._log_energy:
            cepstra = np.column_stack([cepstra, floored_log(energy, FLOOR)])
        return bands.with_values(cepstra)


@kernel
def _remove_offset(samples: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    out = np.empty_like(samples)
    for item in range(len(offsets) - 1):
        x, y = samples[offsets[item] : offsets[item + 1]], out[offsets[item] : offsets[item + 1]]
        previous, state = 0.0, 0.0
        for n in range(len(x)):
            state = (x[n] - previous) + 0.999 * state
            previous = x[n]
            # In digital silence the state decays into subnormal numbers, which are very slow.
            y[n] = state if abs(state) > 1e-15 else 0.0
    return out
