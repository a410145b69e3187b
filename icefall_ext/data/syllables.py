"""Synthetic syllables with the times of their phones, no two of them alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from icefall_ext.data.espeak import VARIANTS, Synthesiser, Voice
from icefall_ext.data.phone_labels import HTK_TICKS, Segment


@dataclass(frozen=True)
class Manner:
    """A way of speaking. A talker's manner times a style's gives the talker in that style."""

    tempo: float = 1.0  # the factors multiply
    pitch: float = 1.0
    formants: float = 1.0
    brightness: float = 0.0  # a first-order filter's coefficient; these two add
    breath: float = 0.0  # RMS of noise, relative to the speech

    def __mul__(self, other: "Manner") -> "Manner":
        return Manner(
            self.tempo * other.tempo,
            self.pitch * other.pitch,
            self.formants * other.formants,
            self.brightness + other.brightness,
            self.breath + other.breath,
        )

    @classmethod
    def random(cls, rng: np.random.Generator) -> "Manner":
        tempo, pitch, formants = np.exp(rng.normal(0, [0.08, 0.12, 0.025])).tolist()
        return cls(tempo, pitch, formants, rng.normal(0, 0.15), rng.uniform(0, 0.015))


class Talker:
    """A synthetic talker, with a random eSpeak NG voice and a random manner of speaking."""

    def __init__(self, language: str, gender: str, rng: np.random.Generator) -> None:
        self.voice = f"{language}+{rng.choice(VARIANTS[gender])}"
        self._manner, self._rng = Manner.random(rng), rng

    def utter(
        self, speech: Synthesiser, text: str, phones: Sequence[str], style: Manner, rate: int
    ) -> tuple[np.ndarray, list[Segment]]:
        """Return samples with an RMS of 1, and the phones with their times in seconds.

        There are no phones if eSpeak NG spoke another number of them.
        """
        manner = self._manner * style * Manner.random(self._rng)
        voice = Voice(self.voice, round(150 * manner.tempo), min(round(50 * manner.pitch), 99))
        # Played at ``rate``, what was sampled at a lower rate has higher formants.
        sampled = 100 * round(rate / manner.formants / 100)
        samples = speech.say(text, voice, sampled)
        samples = lfilter([1, -np.clip(manner.brightness, -0.95, 0.95)], 1, samples)
        samples = samples / samples.std() + self._rng.normal(0, manner.breath, len(samples))
        starts = speech.phoneme_starts() * sampled
        if len(starts) != len(phones):
            return samples, []
        times = (np.clip([0, *starts[1:], len(samples)], 0, len(samples)) / rate).tolist()
        return samples, list(map(Segment, times, times[1:], phones))


def label_lines(segments: Sequence[Segment], shift: float = 0.0) -> list[str]:
    """Return the lines of an HTK label file, with the times moved by ``shift`` seconds."""
    return [
        f"{round((start + shift) * HTK_TICKS)} {round((end + shift) * HTK_TICKS)} {phone}"
        for start, end, phone in segments
    ]
