"""Pass audio through the user's own processing, such as an enhancer or a hearing aid."""

import io

import numpy as np

from icefall_ext.audio.filters import fitted
from icefall_ext.audio.hooks import Hook
from icefall_ext.pipeline.errors import UserError

LENGTH_TOLERANCE = 0.1  # seconds: processing in blocks drops or adds a little at the end


def processed(samples: np.ndarray, rate: int, hook: Hook) -> np.ndarray:
    """Return the hook's output, with as many samples as went in. Full scale is 1."""

    def decode(content: bytes) -> np.ndarray:
        import soundfile

        result, new_rate = soundfile.read(io.BytesIO(content), dtype="float32")
        if new_rate != rate:
            raise UserError(f"{hook} turned audio at {rate} Hz into {new_rate} Hz. Keep the rate")
        return np.asarray(result)

    result = hook(samples, rate, decode)
    if result.ndim != 1 or abs(len(result) - len(samples)) > LENGTH_TOLERANCE * rate:
        raise UserError(
            f"{hook} turned {len(samples)} samples into an array of shape {result.shape}. "
            f"It must give one channel of the same length, within {LENGTH_TOLERANCE} s"
        )
    return fitted(result, len(samples))
