"""WAV files: of floats, which neither round nor clip, and of 16 bits."""

import io
from pathlib import Path

import numpy as np


def float_wav(samples: np.ndarray, rate: int) -> bytes:
    """Full scale is 1. Equal samples give equal bytes; libsndfile would add a time stamp."""
    from scipy.io import wavfile

    stream = io.BytesIO()
    wavfile.write(stream, rate, samples.astype(np.float32))
    return stream.getvalue()


def write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    """16 bits, from unit scale."""
    import soundfile

    path.parent.mkdir(parents=True, exist_ok=True)
    # Given a name, soundfile would wait for the disk after every file.
    content = io.BytesIO()
    soundfile.write(content, np.round(32767 * samples).astype(np.int16), rate, format="WAV")
    path.write_bytes(content.getvalue())
