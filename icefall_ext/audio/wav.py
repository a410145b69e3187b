"""Encode WAV files of 16-bit integers, and of floats, which neither round nor clip."""

import io
from pathlib import Path

import numpy as np


def float_wav(samples: np.ndarray, rate: int) -> bytes:
    """Encode samples with full scale at 1 as a float WAV file.

    Equal samples give equal bytes, whereas libsndfile would add a time stamp.
    """
    from scipy.io import wavfile

    stream = io.BytesIO()
    wavfile.write(stream, rate, samples.astype(np.float32))
    return stream.getvalue()


def pcm_wav(samples: np.ndarray, rate: int) -> bytes:
    """Encode int16 samples, or floats with full scale at 1, as a 16-bit WAV file.

    It returns bytes, since soundfile waits for the disk after each file that it writes.
    """
    import soundfile

    soundfile.write(stream := io.BytesIO(), samples, rate, "PCM_16", format="WAV")
    return stream.getvalue()


def scaled_pcm_wav(samples: np.ndarray, rate: int) -> bytes:
    """Round to 16 bits. What would overload is scaled down whole, which keeps its SNR."""
    steps = samples * (32768.0 / max(np.abs(samples).max() * 32768.0 / 32767, 1))
    return pcm_wav(np.round(steps).astype(np.int16), rate)


def write_wav(path: Path, samples: np.ndarray, rate: int) -> None:
    """Write samples with full scale at 1 as a 16-bit WAV file, with rounding."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pcm_wav(np.round(32767 * samples).astype(np.int16), rate))
