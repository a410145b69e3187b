"""Mix speech and noise at a signal-to-noise ratio."""

import numpy as np

from icefall_ext.audio.filters import MEMORY, filtered
from icefall_ext.audio.levels import active_power, power, speech_spans
from icefall_ext.audio.options import Settings
from icefall_ext.pipeline.errors import UserError


def looped(samples: np.ndarray, start: int, count: int) -> np.ndarray:
    """Return ``count`` samples from ``start``, as if the signal were repeated without end."""
    if 0 <= start <= len(samples) - count:
        return samples[start : start + count]
    return np.resize(np.roll(samples, -start), count)


def mix(speech: np.ndarray, noise: np.ndarray, settings: Settings) -> tuple[np.ndarray, np.ndarray]:
    """Return the speech and the scaled noise, whose sum is the mixture. Full scale is 1.

    The speech keeps its level, and gets ``onset`` zeros before it and ``tail`` after it. The noise
    runs from ``noise_start``, in a loop. ``snr`` is in dB, and ``rule`` says of which powers:

    file     both over the whole mixture
    speech   both over ``spans``, which count from the speech's start; found by energy if empty
    overlap  both from the speech's first sample to its last
    p56      the speech's active power and all of the noise's, both through G.712, as in FaNT

    The first three hold after ``filter``. FaNT's ignores it. With ``centred``, a DC offset is
    removed from the noise, and does not count as speech. A ``gain`` replaces the measurement.
    """
    padded, running, margin = _aligned(speech, noise, settings)
    masker = filtered(running, settings.rate, settings.filter)[margin:-margin]
    gain = settings.gain or noise_gain(speech, noise, settings)
    return filtered(padded, settings.rate, settings.filter) * settings.speech_gain, masker * gain


def with_gains(
    speech: np.ndarray, noise: np.ndarray, settings: Settings, noise_level: float = 0.0
) -> Settings:
    """Return the settings with the factors that give their SNR.

    With ``noise_level``, the noise lies so many dB below full scale, and the speech is scaled too.
    """
    settings = settings._replace(gain=noise_gain(speech, noise, settings))
    if not noise_level:
        return settings
    scale = float(10 ** (-noise_level / 20) / power(mix(speech, noise, settings)[1]) ** 0.5)
    return settings._replace(gain=scale * settings.gain, speech_gain=scale)


def _aligned(
    speech: np.ndarray, noise: np.ndarray, settings: Settings
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the padded speech, its noise, and the samples by which that is longer at each end."""
    count = settings.onset + len(speech) + settings.tail
    padded = np.zeros(count, np.result_type(speech, np.float32))
    padded[settings.onset : settings.onset + len(speech)] = speech
    margin = round(MEMORY * settings.rate)  # so that the filters have settled
    running = looped(noise, settings.noise_start - margin, count + 2 * margin)
    return padded, running - running.mean() if settings.centred else running, margin


def noise_gain(speech: np.ndarray, noise: np.ndarray, settings: Settings) -> float:
    """Return the factor for the noise that gives the SNR, by the rules that ``mix`` lists."""
    rate, rule, onset = settings.rate, settings.rule, settings.onset
    assert settings.snr is not None
    padded, running, margin = _aligned(speech, noise, settings)
    count = len(padded)
    if settings.centred:
        padded[onset : onset + len(speech)] -= speech.mean()
    if rule == "p56":
        speech_power = active_power(filtered(padded, rate, "g712"), rate)
        noise_power = power(filtered(running, rate, "g712")[margin:-margin])
    else:
        if rule == "speech":
            spans = settings.spans or speech_spans(speech, rate)
        else:
            spans = [{"file": (-onset, count - onset), "overlap": (0, len(speech))}[rule]]
        spans = [(onset + start, onset + end) for start, end in spans]
        speech_power = power(filtered(padded, rate, settings.filter), spans)
        noise_power = power(filtered(running, rate, settings.filter)[margin:-margin], spans)
    if not (speech_power and noise_power):
        silent = "noise" if speech_power else "speech"
        raise UserError(f"the {silent} is silent by the rule '{rule}', so no gain gives the SNR")
    return float((speech_power / noise_power / 10 ** (settings.snr / 10)) ** 0.5)
