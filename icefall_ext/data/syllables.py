"""Synthetic syllables with the times of their phones, no two of them alike."""

import ctypes
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.signal import lfilter

from icefall_ext.data.espeak import VARIANTS, Synthesiser, Voice, synthesiser
from icefall_ext.data.phone_labels import HTK_TICKS, Segment

_END_OF_EVENTS, _PHONEME_EVENT = 0, 7  # from speak_lib.h


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "id", "place", "length", "ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("phoneme", ctypes.c_char * 8),
    )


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


@dataclass(frozen=True)
class Talker:
    """A synthetic talker, with an eSpeak NG voice and a manner of speaking."""

    voice: str
    manner: Manner

    @classmethod
    def random(cls, language: str, gender: str, rng: np.random.Generator) -> "Talker":
        return cls(f"{language}+{rng.choice(VARIANTS[gender])}", Manner.random(rng))


class Syllables(Synthesiser):
    """A synthesiser that also notes when each phoneme starts."""

    def __init__(self, plain: Synthesiser, rng: np.random.Generator) -> None:
        super().__init__(plain._library, plain._rate)
        self._library.espeak_ng_SetPhonemeEvents(1, 0)
        self._rng = rng
        self._starts: list[int] = []  # ms

    def _collect(self, samples: Any, count: int, events: int) -> int:
        listed: Any = ctypes.cast(events, ctypes.POINTER(_Event))
        for event in listed:
            if event.type == _END_OF_EVENTS:
                break
            # After a stress mark, the pauses and glides that eSpeak NG inserts have no letter.
            if event.type == _PHONEME_EVENT and event.phoneme.lstrip(b"',")[:1].isalpha():
                self._starts.append(event.ms)
        return super()._collect(samples, count, events)

    def utter(
        self, text: str, phones: Sequence[str], talker: Talker, style: Manner, rate: int
    ) -> tuple[np.ndarray, list[Segment]]:
        """Return samples with an RMS of 1, and the phones with their times in seconds.

        There are no phones if eSpeak NG spoke another number of them.
        """
        manner = talker.manner * style * Manner.random(self._rng)
        voice = Voice(talker.voice, round(150 * manner.tempo), min(round(50 * manner.pitch), 99))
        self._starts.clear()
        # Played at ``rate``, what was sampled at a lower rate has higher formants.
        sampled = 100 * round(rate / manner.formants / 100)
        samples = self.say(text, voice, sampled)
        samples = lfilter([1, -np.clip(manner.brightness, -0.95, 0.95)], 1, samples)
        samples = samples / samples.std() + self._rng.normal(0, manner.breath, len(samples))
        if len(self._starts) != len(phones):
            return samples, []
        trimmed = np.flatnonzero(np.frombuffer(b"".join(self._pieces), np.int16))[0] / self._rate
        inner = (np.array(self._starts[1:]) / 1000 - trimmed) * sampled
        times = (np.clip([0, *inner, len(samples)], 0, len(samples)) / rate).tolist()
        return samples, list(map(Segment, times, times[1:], phones))


@contextmanager
def syllables(seed: int, rng: np.random.Generator) -> Iterator[Syllables]:
    """Start eSpeak NG, and yield a synthesiser that times its phones."""
    with synthesiser(seed) as plain:
        yield Syllables(plain, rng)


def label_lines(segments: Sequence[Segment], shift: float = 0.0) -> list[str]:
    """Return the lines of an HTK label file, with the times moved by ``shift`` seconds."""
    return [
        f"{round((start + shift) * HTK_TICKS)} {round((end + shift) * HTK_TICKS)} {phone}"
        for start, end, phone in segments
    ]
