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


def pcm_wav(samples: np.ndarray, rate: int) -> bytes:
    """16 bits, from int16 or from floats with full scale at 1.

    As bytes, since soundfile waits for the disk after each file that it writes.
    """
    import soundfile

    soundfile.write(stream := io.BytesIO(), samples, rate, "PCM_16", format="WAV")
    return stream.getvalue()


def write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    """16 bits, rounded from unit scale."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pcm_wav(np.round(32767 * samples).astype(np.int16), rate))
