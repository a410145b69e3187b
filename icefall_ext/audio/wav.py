"""Float WAV files, which neither round nor clip."""

import io

import numpy as np


def float_wav(samples: np.ndarray, rate: int) -> bytes:
    """Full scale is 1. Equal samples give equal bytes; libsndfile would add a time stamp."""
    from scipy.io import wavfile

    stream = io.BytesIO()
    wavfile.write(stream, rate, samples.astype(np.float32))
    return stream.getvalue()
