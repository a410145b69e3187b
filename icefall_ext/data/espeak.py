"""Speech and pronunciations from eSpeak NG's library, which a wheel provides."""

import ctypes
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import espeakng_loader
import numpy as np
import soxr

VARIANTS = {"m": ["m1", "m2", "m3", "m4", "m6", "m7"], "f": ["f1", "f2", "f3", "f4", "f5"]}
CHATTER = (
    "The last train leaves shortly after midnight from the far platform. Please keep your "
    "luggage with you, and ask at the desk about soup, bread or coffee while you wait."
)

# From speak_lib.h
_SYNCHRONOUS, _DONT_EXIT = 2, 0x8000
_RATE, _VOLUME, _PITCH, _RANGE = 1, 2, 3, 4
_UTF8, _PHONEMES = 1, 0x100
_IPA_WITH_SPACES = 2 | ord(" ") << 8
_END_OF_EVENTS, _PHONEME_EVENT = 0, 7
_CALLBACK = ctypes.CFUNCTYPE(
    ctypes.c_int, ctypes.POINTER(ctypes.c_short), ctypes.c_int, ctypes.c_void_p
)


class _Event(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_int) for name in ("type", "id", "place", "length", "ms", "sample")),
        ("user_data", ctypes.c_void_p),
        ("phoneme", ctypes.c_char * 8),
    )


@dataclass(frozen=True)
class Voice:
    """The settings of one eSpeak NG voice."""

    name: str  # language+variant, such as en-us+f3
    words_per_minute: int = 175
    pitch: int = 50  # 0 to 100
    pitch_range: int = 50


class Synthesiser:
    """A running eSpeak NG. It keeps state, so only the same calls in order sound the same."""

    def __init__(self, library: Any, rate: int) -> None:
        self._library = library
        self._rate = rate
        self._pieces: list[bytes] = []
        self._starts: list[int] = []  # of the phonemes, in ms
        self._callback = _CALLBACK(self._collect)
        library.espeak_SetSynthCallback(self._callback)
        library.espeak_ng_SetPhonemeEvents(1, 0)

    def _collect(self, samples: Any, count: int, events: int) -> int:
        listed: Any = ctypes.cast(events, ctypes.POINTER(_Event))
        for event in listed:
            if event.type == _END_OF_EVENTS:
                break
            # After a stress mark, the pauses and glides that eSpeak NG inserts have no letter.
            if event.type == _PHONEME_EVENT and event.phoneme.lstrip(b"',")[:1].isalpha():
                self._starts.append(event.ms)
        if samples and count > 0:
            self._pieces.append(ctypes.string_at(samples, 2 * count))
        return 0

    def say(self, text: str, voice: Voice, rate: int) -> np.ndarray:
        """Return samples with a full scale of 1, without silence at the ends.

        Text within ``[[...]]`` is read as phonemes.
        """
        library = self._library
        if library.espeak_SetVoiceByName(voice.name.encode()):
            raise RuntimeError(f"eSpeak NG has no voice {voice.name}")
        library.espeak_SetParameter(_RATE, voice.words_per_minute, 0)
        library.espeak_SetParameter(_VOLUME, 50, 0)
        library.espeak_SetParameter(_PITCH, voice.pitch, 0)
        library.espeak_SetParameter(_RANGE, voice.pitch_range, 0)
        self._pieces, self._starts = [], []
        encoded = text.encode()
        size = ctypes.c_size_t(len(encoded) + 1)
        if library.espeak_Synth(encoded, size, 0, 1, 0, _UTF8 | _PHONEMES, None, None):
            raise RuntimeError(f"eSpeak NG could not say {text!r}")
        samples = np.trim_zeros(np.frombuffer(b"".join(self._pieces), np.int16)) / 32768
        return np.asarray(soxr.resample(samples, self._rate, rate))

    def speaks(self, language: str) -> bool:
        """Switch to a language, such as de or en-us, and tell whether there is a voice for it."""
        if not re.fullmatch(r"[A-Za-z][\w-]{0,30}", language):
            return False
        name = ctypes.c_char_p(language.lower().encode())
        # A voice is known by its file's name, or else by the language in its properties.
        wanted = (ctypes.c_void_p * 8)(None, ctypes.cast(name, ctypes.c_void_p))
        library = self._library
        return not (
            library.espeak_SetVoiceByName(name) and library.espeak_SetVoiceByProperties(wanted)
        )

    def phonemes(self, text: str) -> list[str]:
        """Return the phonemes of a text in IPA, each with its stress, in the present language."""
        translate = self._library.espeak_TextToPhonemes
        translate.restype = ctypes.c_char_p
        encoded, clauses = text.encode(), []
        rest = ctypes.c_char_p(encoded)
        while ctypes.cast(rest, ctypes.c_void_p).value:
            clauses.append(translate(ctypes.byref(rest), _UTF8, _IPA_WITH_SPACES) or b"")
        # A word that it takes for foreign comes with marks such as (en).
        return re.sub(r"\([\w-]+\)", " ", b" ".join(clauses).decode(errors="ignore")).split()

    def phoneme_starts(self) -> np.ndarray:
        """Return the seconds at which the phonemes start in what ``say`` last returned."""
        trimmed = np.flatnonzero(np.frombuffer(b"".join(self._pieces), np.int16))[0] / self._rate
        return np.asarray(np.array(self._starts) / 1000 - trimmed)


@contextmanager
def synthesiser(seed: int) -> Iterator[Synthesiser]:
    """Start eSpeak NG with a random seed, and yield it."""
    library = ctypes.CDLL(espeakng_loader.get_library_path())
    # The library cuts the path of its data short, so it gets a short link.
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "espeak-ng-data").symlink_to(espeakng_loader.get_data_path())
        rate = library.espeak_Initialize(_SYNCHRONOUS, 0, folder.encode(), _DONT_EXIT)
        if rate <= 0:
            raise RuntimeError("eSpeak NG did not start")
        library.espeak_ng_SetRandSeed(ctypes.c_long(seed))
        yield Synthesiser(library, rate)
