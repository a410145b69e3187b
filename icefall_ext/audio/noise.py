"""Generate noises. Each has an RMS of 1, and may be played in a loop."""

from collections.abc import Sequence

import numpy as np

from icefall_ext.audio.levels import power, speech_spans

_SPECTRUM_FRAME = 0.032  # seconds
_ENVELOPE_WINDOW = 0.03
_FADE = 0.005


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / np.sqrt(power(samples))


def _shaped(count: int, gains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * gains, count)
    return noise / noise.std()


def _slope(hertz: np.ndarray, corner: float, slope: float) -> np.ndarray:
    return 10 ** (slope * np.log2(np.maximum(hertz, corner) / corner) / 20)


def coloured_noise(count: int, rate: int, slope: float, rng: np.random.Generator) -> np.ndarray:
    """Return Gaussian noise that is flat to 200 Hz, and then slopes by ``slope`` dB per octave."""
    return _shaped(count, _slope(np.fft.rfftfreq(count, 1 / rate), 200, slope), rng)


def icra1_like(count: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Return Gaussian noise like ICRA1: flat from 100 to 500 Hz, then -9.1 dB per octave.

    Below 100 Hz it falls by 12 dB per octave, which is our choice.
    """
    hertz = np.fft.rfftfreq(count, 1 / rate)
    return _shaped(count, _slope(hertz, 500, -9.1) * np.minimum(hertz / 100, 1) ** 2, rng)


def speech_shaped(
    count: int, rate: int, speech: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return Gaussian noise with the long-term spectrum of ``speech``."""
    width = 2 * round(_SPECTRUM_FRAME * rate / 2)
    padded = np.pad(speech - speech.mean(), width)
    frames = np.lib.stride_tricks.sliding_window_view(padded, width)[:: width // 2]
    spectrum = np.mean(np.abs(np.fft.rfft(frames * np.hanning(width))) ** 2, axis=0)
    gains = np.sqrt(np.interp(np.fft.rfftfreq(count), np.fft.rfftfreq(width), spectrum))
    return _shaped(count, gains, rng)


def speech_modulated(
    count: int, rate: int, speech: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return speech-shaped noise times the short-term envelope of ``speech``, which is looped."""
    window = np.hanning(round(_ENVELOPE_WINDOW * rate))
    rectified = np.abs(np.resize(speech, count))
    envelope = np.fft.irfft(np.fft.rfft(rectified) * np.fft.rfft(window, count), count)
    return _unit(speech_shaped(count, rate, speech, rng) * np.roll(envelope, -(len(window) // 2)))


def running_speech(samples: np.ndarray, rate: int) -> np.ndarray:
    """Return a competing talker: an utterance that is not silent, without its pauses."""
    centred = samples - samples.mean(dtype=np.float64)
    spans = speech_spans(centred, rate)
    level = np.sqrt(power(centred, spans))
    pieces = []
    for start, end in spans:
        to_edge = np.minimum(np.arange(end - start), np.arange(end - start)[::-1]) + 1
        pieces.append(centred[start:end] / level * np.minimum(to_edge / (_FADE * rate), 1))
    return _unit(np.concatenate(pieces))


def babble(count: int, talkers: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Return the sum of the talkers' speech at one level, each looped from a random place."""
    total = np.zeros(count)
    for talker in talkers:
        total += np.resize(np.roll(_unit(talker), rng.integers(len(talker))), count)
    return _unit(total)
