"""Generate noises. Each has an RMS of 1, and may be played in a loop."""

from collections.abc import Sequence

import numpy as np

from icefall_ext.audio.levels import power, speech_spans

_SPECTRUM_FRAME = 0.032  # seconds
_ENVELOPE_WINDOW = 0.03
_FADE = 0.005
# The bump noise of Osses and Varnet (2024).
_BUMP_DB, _BUMP_SECONDS, _BUMP_ERBS = 10.0, 0.02, 0.5  # a bump's height, and its widths at 1/e
_BUMP_INTERVAL = 0.82  # the mean number of seconds between the bumps of one ERB
_LOWEST_BUMP = 80.0  # Hz
_BUMP_FRAME = 0.048  # They have 0.064, and sharpen the bumps by iterating on the phases.


def _unit(samples: np.ndarray) -> np.ndarray:
    return samples / np.sqrt(power(samples))


def _shaped(count: int, gains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(count)) * gains, count)
    return noise / noise.std()


def _slope(hertz: np.ndarray, corner: float, slope: float) -> np.ndarray:
    return 10 ** (slope * np.log2(np.maximum(hertz, corner) / corner) / 20)


def white(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return Gaussian noise with a flat spectrum."""
    return _unit(rng.standard_normal(count))


def _erb_number(hertz: np.ndarray | float) -> np.ndarray:
    """Return the place on the ERB scale of Glasberg and Moore (1990)."""
    return 21.4 * np.log10(1 + 0.00437 * np.asarray(hertz))


def _bumps(frames: int, shift: float, hertz: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the gains in dB (frames, frequencies) of random bumps, on a loop of frames."""
    erbs, lowest = _erb_number(hertz), _erb_number(_LOWEST_BUMP)
    highest = erbs[-1] - 2 * _BUMP_ERBS
    count = round((highest - lowest) * frames * shift / _BUMP_INTERVAL)
    reach = round(3 * _BUMP_SECONDS / shift)
    gains = np.zeros((frames, len(hertz)), np.float32)
    for time, erb in rng.uniform(np.r_[0, lowest], np.r_[frames, highest], (count, 2)):
        near = np.arange(-reach, reach + 1) + round(time)
        bins = slice(*np.searchsorted(erbs, [erb - 3 * _BUMP_ERBS, erb + 3 * _BUMP_ERBS]))
        along, across = (near - time) * shift / _BUMP_SECONDS, (erbs[bins] - erb) / _BUMP_ERBS
        gains[near % frames, bins] += _BUMP_DB * np.exp(-np.add.outer(along**2, across**2))
    return gains


def bump(count: int, rate: int, rng: np.random.Generator) -> np.ndarray:
    """Return white noise whose spectrogram has Gaussian bumps at random times and frequencies."""
    from scipy.fft import irfft, rfft

    shift = round(_BUMP_FRAME * rate / 4)
    frames, window = -(-count // shift), np.hanning(4 * shift + 1)[:-1].astype(np.float32)
    looped = np.resize(rng.standard_normal(frames * shift, np.float32), (frames + 3) * shift)
    spectra = rfft(np.lib.stride_tricks.sliding_window_view(looped, 4 * shift)[::shift] * window)
    spectra *= 10 ** (_bumps(frames, shift / rate, np.fft.rfftfreq(4 * shift, 1 / rate), rng) / 20)
    quarters = (irfft(spectra) * window).reshape(frames, 4, shift)
    added = np.sum([np.roll(quarters[:, k], k, axis=0) for k in range(4)], axis=0, dtype=float)
    return _unit(added.ravel()[:count])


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
