"""Simulate Lombard speech: higher pitch and first formant, a flatter spectrum, longer vowels.

The speech is divided by its all-pole envelope. What is left, the excitation, is stretched and
resampled, which changes durations and pitch but no formant. Then the changed envelope is put back.
"""

from collections.abc import Sequence
from enum import Enum

import numpy as np
import scipy.fft

from icefall_ext.audio.filters import fitted
from icefall_ext.audio.options import LombardStyle
from icefall_ext.audio.vocoder import Stft

WINDOW, SHIFT = 0.025, 0.005  # seconds
GRAIN, LEEWAY = 0.02, 0.007  # seconds: the pieces of a stretch, and how far each may move
TRANSITION = 0.03  # seconds over which a change sets in
FIRST_FORMANT = (250, 750, 1600)  # Hz: F1 lies between the first two; above the third, no change
TILTED = (250, 4000)  # Hz


class Sound(Enum):
    """A class of phones is lengthened by the long vowels' factor to the power of its value."""

    LONG_VOWEL, SHORT_VOWEL, SONORANT, OBSTRUENT, SILENCE = 1.0, 0.5, -0.1, -0.2, 0.0


def simulate_lombard(
    samples: np.ndarray, rate: int, sounds: Sequence[tuple[float, Sound]], style: LombardStyle
) -> np.ndarray:
    """Return the samples in a Lombard style, at the same level.

    ``sounds`` gives the end in seconds and the class of each phone, in order.
    """
    stft = Stft(round(WINDOW * rate), round(SHIFT * rate))
    ends, kinds = np.array([end * rate for end, _ in sounds]), [kind for _, kind in sounds]
    ends[-1] = len(samples)
    factors = style.lengthening ** np.array([kind.value for kind in kinds])
    old, new = np.append(0, ends), np.append(0, np.cumsum(np.diff(ends, prepend=0) * factors))
    length = round(new[-1])

    spectra = _centred(stft, samples)
    envelopes = _log_envelopes(spectra, stft.size, rate)
    excitation = _uncentred(stft, spectra / np.exp(envelopes), len(samples))
    stretched = _stretched(excitation, rate, old, new * style.pitch)
    excitation = fitted(_played_faster(stretched, style.pitch), length)

    spectra = _centred(stft, excitation)
    origins = np.interp(np.arange(len(spectra)) * stft.shift, new, old)
    envelopes = envelopes[np.minimum(np.rint(origins / stft.shift).astype(int), len(envelopes) - 1)]
    sound = np.minimum(np.searchsorted(ends, origins), len(ends) - 1)
    speech = _ramped(np.array([kind is not Sound.SILENCE for kind in kinds])[sound])
    resonant = _ramped(np.array([k not in (Sound.SILENCE, Sound.OBSTRUENT) for k in kinds])[sound])
    hertz = scipy.fft.rfftfreq(stft.size, 1 / rate)
    envelopes = _raised(envelopes, hertz, style.first_formant * resonant)
    decibels = style.tilt * np.log2(np.clip(hertz, *TILTED) / TILTED[0])
    envelopes += np.outer(speech, decibels * np.log(10) / 20)
    changed = _uncentred(stft, spectra * np.exp(envelopes), length)
    return np.asarray(changed * samples.std() / max(changed.std(), 1e-12), np.float32)


def _centred(stft: Stft, samples: np.ndarray) -> np.ndarray:
    """Return spectra (frames, bins) in which frame t is centred on sample t * shift."""
    return stft(np.pad(samples, (stft.width // 2, stft.width)))


def _uncentred(stft: Stft, spectra: np.ndarray, length: int) -> np.ndarray:
    return stft.inverse(spectra)[stft.width // 2 :][:length]


def _log_envelopes(spectra: np.ndarray, size: int, rate: int) -> np.ndarray:
    """Return LPC envelopes as log magnitudes (frames, bins), with a pole per kHz and two more."""
    lags = np.arange(min(rate // 1000 + 2, 50) + 1)
    correlations = scipy.fft.irfft(np.abs(spectra).astype(float) ** 2, size)[:, : len(lags)]
    # Smoothing over 60 Hz keeps the poles off the harmonics of high voices.
    correlations *= np.exp(-0.5 * (2 * np.pi * 60 * lags / rate) ** 2)
    correlations[:, 0] = correlations[:, 0] * (1 + 1e-7) + 1e-14
    # The first column of the inverse is the inverse filter, over its residual power.
    unit = np.broadcast_to(np.eye(len(lags), 1), (len(spectra), len(lags), 1))
    filters = np.linalg.solve(correlations[:, np.abs(lags - lags[:, None])], unit)[..., 0]
    gains = np.abs(scipy.fft.rfft(filters, size)) / np.sqrt(filters[:, :1])
    return np.asarray(-np.log(gains), np.float32)


def _stretched(samples: np.ndarray, rate: int, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Move the times ``old`` to ``new`` without changing the pitch. Times are in samples.

    Each grain is taken from near its place, where it best continues the one before it (WSOLA).
    """
    half, leeway = round(GRAIN * rate / 2), round(LEEWAY * rate)
    window = np.hanning(2 * half + 1)[:-1]
    places = np.rint(np.interp(np.arange(0, new[-1] + half, half), new, old)).astype(int)
    padded = np.pad(samples, (half + leeway, 3 * half + leeway))
    out, following = np.zeros((len(places) + 1) * half), leeway
    for number, place in enumerate(places.tolist()):
        near = padded[place : place + 2 * (half + leeway)]
        likeness = np.correlate(near, padded[following : following + 2 * half])
        energies = np.convolve(near * near, np.ones(2 * half), "valid")
        start = place + int(np.argmax(likeness / np.sqrt(energies + 1e-12)))
        out[number * half : (number + 2) * half] += window * padded[start : start + 2 * half]
        following = start + half
    return out[half : half + round(new[-1])]


def _played_faster(samples: np.ndarray, factor: float) -> np.ndarray:
    """Resample by the FFT, as a resampler's filter would remove the highest frequencies."""
    spectrum = scipy.fft.rfft(samples)
    return np.asarray(scipy.fft.irfft(spectrum, max(round(len(samples) / factor), 2)), np.float32)


def _ramped(switch: np.ndarray) -> np.ndarray:
    reach = round(TRANSITION / SHIFT / 2)
    ramp = np.full(2 * reach + 1, 1 / (2 * reach + 1))
    return np.convolve(np.pad(switch.astype(float), reach, "edge"), ramp, "valid")


def _raised(envelopes: np.ndarray, hertz: np.ndarray, rises: np.ndarray) -> np.ndarray:
    """Return the envelopes with the first formant's range moved up by each frame's rise in Hz."""
    knots, moved = np.array([0, *FIRST_FORMANT, 1e6]), np.array([0, 1, 1, 0, 0])
    return np.array(
        [
            np.interp(np.interp(hertz, knots + rise * moved, knots), hertz, envelope)
            for envelope, rise in zip(envelopes, rises, strict=True)
        ]
    )
